"""Getting a repository to a machine that shares no disk with the caller."""

import os
from pathlib import Path

from prc import process
from prc.deliver.repository import TIMEOUT_SECONDS, environment
from prc.errors import UnavailableError
from prc.model.deadline import Deadline
from prc.secrets import redact

MAX_BUNDLE_BYTES = 1 << 30
_PROTOCOLS = "file:git:http:https:ssh"  # not `ext`, which runs a command


def head_of(address: str, ref: str | None, deadline: Deadline) -> str:
    """The commit that a repository's branch is at."""
    name = _full(ref)
    rows = os.fsdecode(_git(deadline, "ls-remote", "--", address, name)).splitlines()
    if commit := next((row.split()[0] for row in rows if row.endswith(f"\t{name}")), None):
        return commit
    raise UnavailableError(f"it has no {f'branch {ref}' if ref else 'commit'}")


def bundle_of(folder: Path, ref: str | None, deadline: Deadline) -> bytes:
    """A folder's branch, with its tags, as one file that can be cloned."""
    if not ((folder / ".git").exists() or (folder / "HEAD").is_file()):  # Git would look in the folders above
        raise UnavailableError("it is not the top folder of a Git repository")
    return _git(deadline, "-C", str(folder), "bundle", "create", "--quiet", "-", _full(ref), "--tags")


def origin_of(folder: Path, deadline: Deadline) -> str:
    """Where a folder's branches are pushed."""
    address = os.fsdecode(_git(deadline, "-C", str(folder), "remote", "get-url", "--push", "origin")).strip()
    return str(folder / address) if address.startswith(".") else address


def clone(address: str, ref: str | None, into: Path, deadline: Deadline) -> None:
    """Check a branch out, with no hook or template of this machine's."""
    branch = [f"--branch={ref}"] if ref else []
    _git(deadline, "clone", "--quiet", "--template=", "--single-branch", *branch, "--", address, str(into))


def _full(ref: str | None) -> str:
    return f"refs/heads/{ref}" if ref else "HEAD"


def _git(deadline: Deadline, *arguments: str) -> bytes:
    env = environment() | {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": _PROTOCOLS}
    done = process.run(
        ["git", *arguments],
        deadline=deadline,
        timeout=TIMEOUT_SECONDS,
        env=env,
        max_output_bytes=MAX_BUNDLE_BYTES,
    )
    if not done.ok:
        raise UnavailableError(f"git {redact(process.complaint(done, 500))}")
    return done.stdout
