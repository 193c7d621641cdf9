"""Helpers that tests of every package share."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from prc import inputs
from prc.records.codec import to_data
from prc.tree import snapshot

REPOSITORY = Path(__file__).parents[1]
FIXTURES = REPOSITORY / "fixtures"


def missing(what):
    """Skip for want of an outside program. In CI, which installs them all, fail instead."""
    if os.environ.get("PRC_TEST_NO_SKIP"):
        pytest.fail(f"{what} is not available")
    pytest.skip(f"needs {what}")


def need(program):
    return shutil.which(program) or missing(program)


def write(root, files):
    """Create files from {path: text or bytes, or (that, mode)}."""
    root.mkdir(parents=True, exist_ok=True)
    for path, value in files.items():
        content, mode = value if isinstance(value, tuple) else (value, 0o644)
        file = root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        file.chmod(mode)
    return root


def tree_of(root, files):
    return snapshot.take(write(root, files))


def git(root, *arguments, stdin=None):
    identity = [
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
        "-c",
        "protocol.file.allow=always",
    ]
    done = subprocess.run(["git", *identity, *arguments], cwd=root, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return os.fsdecode(done.stdout)


def commit(root):
    """Make the folder a repository if it is none, and commit all that it holds."""
    if not (root / ".git").exists():
        git(root, "init", "--quiet", "--initial-branch=main")
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--allow-empty", "--message=work")
    return root


def picture(root):
    """Every path but `.git` with its mode and bytes, read without prc's help."""
    seen = {}
    for parent, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(parent, name) for name in [*folders, *files] if name != ".git"):
            mode = path.lstat().st_mode
            content = (
                os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
            )
            seen[str(path.relative_to(root))] = (mode, content)
    return seen


def valid(record, schema):
    """Return the record after checking it against `schemas/SCHEMA.schema.json`."""
    assert inputs.violation(to_data(record), schema) is None
    return record


def command(*arguments, unprivileged=False):
    """The argv of a prc command. `unprivileged` takes away root's power to ignore permission bits."""
    drop = unprivileged and os.geteuid() == 0
    prefix = [need("setpriv"), "--bounding-set=-all", "--inh-caps=-all"] if drop else []
    return [*prefix, sys.executable, "-m", "prc", *map(str, arguments)]


def run_prc(*arguments, unprivileged=False, **options):
    """Run the real command. No outcome may be a traceback."""
    argv = command(*arguments, unprivileged=unprivileged)
    done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
    assert "Traceback" not in done.stderr
    assert done.returncode != 6, done.stderr
    return done
