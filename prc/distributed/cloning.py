"""Getting a repository to a machine that shares no disk with the caller."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from prc import process, scratch
from prc.deliver.repository import TIMEOUT_SECONDS, environment
from prc.errors import UnavailableError
from prc.model.deadline import Deadline
from prc.secrets import redact
from prc.tree import git, snapshot

MAX_BUNDLE_BYTES = 1 << 30
_PROTOCOLS = "file:git:http:https:ssh"  # not `ext`, which runs a command
_NOBODY = {"NAME": "prc", "EMAIL": "", "DATE": "2000-01-01T00:00:00Z"}


def head_of(address: str, ref: str | None, deadline: Deadline) -> str:
    """The commit that a repository's branch is at."""
    name = _full(ref)
    rows = os.fsdecode(_git(deadline, "ls-remote", "--", address, name)).splitlines()
    if commit := next((row.split()[0] for row in rows if row.endswith(f"\t{name}")), None):
        return commit
    raise UnavailableError(f"it has no {f'branch {ref}' if ref else 'commit'}")


class Bundle(NamedTuple):
    """A folder's branch, with its tags, as one file that can be cloned."""

    data: bytes
    shallow: bytes = b""  # the commits at which a shallow clone's history ends


def bundle_of(folder: Path, ref: str | None, done_at: str | None, deadline: Deadline) -> Bundle | None:
    """None if the branch is still at the commit `done_at`."""
    if not folder.is_dir():
        raise UnavailableError("there is no such folder. A remote repository needs its whole URL")
    if (folder / ".git").exists() or ((folder / "HEAD").is_file() and (folder / "objects").is_dir()):
        return _bundled(folder, ref, done_at, deadline)
    if git.is_work_tree(folder):
        raise UnavailableError("it is not the top folder of its Git repository; list that")
    with scratch.folder() as repository:
        _commit_files(folder, repository, deadline)
        return _bundled(repository, ref, done_at, deadline)


def _bundled(repository: Path, ref: str | None, done_at: str | None, deadline: Deadline) -> Bundle | None:
    if done_at and done_at == head_of(str(repository), ref, deadline):
        return None
    there, store = ("-C", str(repository)), repository / ".git"
    try:
        data = _git(deadline, *there, "bundle", "create", "--quiet", "-", _full(ref), "--tags")
    except UnavailableError:
        if not deadline.expired:
            head_of(str(repository), ref, deadline)  # which words the usual cause
        raise
    if not store.is_dir():  # a linked work tree, a submodule, or no work tree
        store = repository / os.fsdecode(_git(deadline, *there, "rev-parse", "--git-common-dir")).strip()
    return Bundle(data, (store / "shallow").read_bytes() if (store / "shallow").is_file() else b"")


def _commit_files(folder: Path, repository: Path, deadline: Deadline) -> None:
    """Commit the inventory of a folder that has no Git. The same files give the same commit."""
    entries = snapshot.take(folder).inventory.entries
    paths = b"".join(os.fsencode(path) + b"\0" for path, e in entries.items() if e.kind != "folder")
    places = f"--git-dir={repository}/.git", f"--work-tree={folder}", "-C", str(folder)
    people = {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in _NOBODY.items()}
    _git(deadline, "init", "--quiet", "--template=", str(repository))
    _git(
        deadline, "-c", "core.autocrlf=false", *places, "update-index", "--add", "-z", "--stdin", stdin=paths
    )
    tree = _git(deadline, *places, "write-tree").decode().strip()
    commit = _git(deadline, *places, "commit-tree", "--no-gpg-sign", "-m", "Files", tree, env=people)
    _git(deadline, *places, "update-ref", "HEAD", commit.decode().strip())


def origin_of(folder: Path, deadline: Deadline) -> str:
    """Where a folder's branches are pushed."""
    address = os.fsdecode(_git(deadline, "-C", str(folder), "remote", "get-url", "--push", "origin")).strip()
    return str(folder / address) if address.startswith(".") else address


def clone(source: str | Bundle, ref: str | None, into: Path, deadline: Deadline) -> None:
    """Check a branch out, as it is stored: with no hook, template or line ends of this machine's."""
    with scratch.folder() as work:
        (work / "template").mkdir()
        if isinstance(source, Bundle):
            if source.shallow:
                (work / "template/shallow").write_bytes(source.shallow)
            (work / "bundle").write_bytes(source.data)
            source = str(work / "bundle")
        flags = ["--quiet", f"--template={work}/template", "--single-branch", "--config=core.autocrlf=false"]
        _git(deadline, "clone", *flags, *([f"--branch={ref}"] if ref else []), "--", source, str(into))


def go_back_to(commit: str, clone: Path, deadline: Deadline) -> None:
    """Put a clone's branch at a commit of its history, which may have grown since."""
    if git.head(clone) != commit:
        if commit not in _git(deadline, "-C", str(clone), "rev-list", "HEAD").decode().split():
            raise UnavailableError(
                f"its remote's branch lacks the proved commit {commit[:12]}; push that, or name its branch with --ref"
            )
        _git(deadline, "-C", str(clone), "reset", "--quiet", "--hard", commit)


def _full(ref: str | None) -> str:
    return f"refs/heads/{ref}" if ref else "HEAD"


def _git(deadline: Deadline, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
    done = process.run(
        ["git", *arguments],
        deadline=deadline,
        timeout=TIMEOUT_SECONDS,
        env={**environment(), "GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": _PROTOCOLS, **env},
        stdin=stdin,
        max_output_bytes=MAX_BUNDLE_BYTES,
    )
    if not done.ok:
        raise UnavailableError(f"git {redact(process.complaint(done, 500))}")
    return done.stdout
