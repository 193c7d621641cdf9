"""The examples of CONTRIBUTING.md, added to a copy of the package and run."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import REPOSITORY, need, run_prc, write

_EXAMPLE = re.compile(r"```\w+\n# ([^\s,]+)(?:, (at the end|in \w+))?\n(.*?)```", re.S)
FILES = {
    "app.py": "import os\n\n\ndef share(path):\n    os.chmod(path, 0o666)  # TODO\n",
    "test_app.py": "import app\n\n\ndef test(tmp_path):\n    (file := tmp_path / 'a').touch()\n"
    "    app.share(file)\n    assert file.stat().st_mode & 0o044\n",
}


def extended(folder, heading):
    """A copy of prc with the new files and the one entry under that heading."""
    for name in ("prc", "catalog", "schemas"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    section = (REPOSITORY / "CONTRIBUTING.md").read_text().split(f"### {heading}\n")[1].split("\n### ")[0]
    examples = _EXAMPLE.findall(section)
    for new, source in ((path, source) for path, where, source in examples if not where):
        assert not (folder / new).exists()
        write(folder, {new: source})
    ((path, where, entry),) = (example for example in examples if example[1])
    old = (folder / path).read_text()
    at = len(old) if where == "at the end" else old.index("\n)\n", old.index(f"\n{where[3:]} = (")) + 1
    write(folder, {path: old[:at] + entry + old[at:]})
    return folder


def record(copy, command, *flags):
    """`python -m prc` takes the package from the working folder."""
    project = write(copy.parent / "project", FILES)
    return json.loads(run_prc(command, project, *flags, "--format=json", cwd=copy).stdout)


def test_the_check(tmp_path):
    copy = extended(tmp_path / "copy", "A check")
    before = record(copy, "scan")["results"][-1]
    write(tmp_path / "project", {"CHANGELOG.md": "# 1.0\n"})
    after = record(copy, "scan")["results"][-1]
    assert (before["title"], before["assessment"], after["assessment"]) == ("Changelog", "fail", "pass")


REWRITES = """import sys, prc
from tests.engine.support import Rewriter, fates
rules = {"note": ("plain", "short"), "minus": (r"a \\+ b", "a - b"), "hide": ("(?m)^}$", "} # shellcheck disable=SC1")}
for rule in rules:
    print(*fates(prc.fix(sys.argv[1], scanners=[Rewriter(**{rule: rules[rule]})])).popitem()[1])
"""


def test_the_language(tmp_path):
    need("bwrap")
    copy = extended(tmp_path / "copy", "A language")
    registry = copy / "prc/languages/registry.py"
    registry.write_text("from prc.languages.shell import SHELL\n" + registry.read_text())
    shutil.copytree(REPOSITORY / "tests", copy / "tests", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(REPOSITORY / "pyproject.toml", copy)

    def python(*arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=copy, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert " passed" in python("-m", "pytest", "tests/languages/test_conformance.py", "-k", "shell")
    note, minus, hide = python("-c", REWRITES, "fixtures/languages/shell").splitlines()
    assert note.startswith("verified") and not minus.startswith("verified")
    assert hide == "rejected suppression"


def test_the_scanner(tmp_path):
    findings = record(extended(tmp_path / "copy", "A scanner"), "scan", "--scanner=todo")["findings"]
    found = [(one["rule"], one["locations"]) for one in findings if one["scanner"] == "todo"]
    assert found == [("T1", [{"path": "app.py", "line": 5}])]


@pytest.mark.parametrize(
    ("written", "fate"), [("0o644", ("verified", None)), ("0o640", ("rejected", "postcondition"))]
)
def test_the_fixer_is_held_to_its_promise(tmp_path, written, fate):
    need("bwrap"), need("ruff")
    copy = extended(tmp_path / "copy", "A fixer")
    fixer = copy / "prc/fixers/security/chmod.py"
    fixer.write_text(fixer.read_text().replace('"0o644"', f'"{written}"'))
    (fix,) = record(copy, "fix", "--scanner=ruff", "--rules=S103", "--unsafe-fixes")["fixes"]
    assert (fix["status"], fix.get("verdict", {}).get("gate")) == fate
