"""Asking Git which files belong to a project, such that no program named in its config can run."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from prc import process
from prc.errors import UnavailableError
from prc.model.deadline import Deadline
from prc.model.sandbox import Completed

_TIMEOUT_SECONDS = 300
# The commands used here run no hook, filter or pager. That leaves the file monitor and lazy fetches.
# With those off it is safe to read a repository of another owner, as CI containers do.
_INERT = ("core.fsmonitor=false", "core.untrackedCache=false", "protocol.allow=never", "safe.directory=*")
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")


class Listing(NamedTuple):
    """What Git counts as the project, relative to the folder that was asked about."""

    tracked: list[str]
    untracked: list[str]  # not ignored; a nested repository is listed as its folder
    links: list[str]


def environment() -> dict[str, str]:
    """Our environment without the variables that would point Git at another repository, as in a hook."""
    return {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _KEPT_VARIABLES}


def is_work_tree(folder: Path) -> bool:
    """Whether the folder is in a repository. One that a repository around it ignores is on its own."""
    if os.path.lexists(folder / ".git"):
        return True
    if not any(os.path.lexists(parent / ".git") for parent in folder.parents):
        return False
    return _git(folder, "check-ignore", "--quiet", ".").exit_code == 1


def is_repository(folder: Path) -> bool:
    """Whether the folder's own `.git` is one that Git can open."""
    return _git(folder, "rev-parse", "--resolve-git-dir", ".git").ok


def head(folder: Path) -> str | None:
    """The commit that HEAD names, if there is one."""
    answer = _git(folder, "rev-parse", "--verify", "--quiet", "HEAD^{commit}")
    return answer.stdout.decode().strip() if answer.ok else None


def listing(folder: Path, skipped_names: Iterable[str]) -> Listing:
    """The files of a work tree. Untracked files are not sought in folders with the given names."""
    skipped = [f"--exclude={name}/" for name in skipped_names]
    answer = _git(folder, "ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard", *skipped)
    if not answer.ok:
        raise UnavailableError(
            f"Git cannot list the files of {folder}, so prc cannot tell which are ignored. "
            f"Repair or remove its .git. git {process.complaint(answer)}"
        )
    rows = os.fsdecode(answer.stdout).split("\0")[:-1]
    return Listing(
        tracked=[row[row.index("\t") + 1 :] for row in rows if row[0] != "?"],
        untracked=[row[2:].rstrip("/") for row in rows if row[0] == "?"],
        links=[row.partition("\t")[2] for row in rows if row.startswith("120000", 2) and row[0] != "?"],
    )


def ignored(folder: Path, paths: list[str]) -> set[str]:
    """Those of the paths that an ignore rule matches."""
    question = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    answer = _git(folder, "check-ignore", "-z", "--no-index", "--stdin", stdin=question)
    return {path[2:] for path in os.fsdecode(answer.stdout).split("\0")[:-1]}


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> Completed:
    argv = ["git", "--no-pager", *(word for setting in _INERT for word in ("-c", setting)), *arguments]
    env = environment() | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    try:
        return process.run(argv, cwd=folder, env=env, stdin=stdin, deadline=Deadline(_TIMEOUT_SECONDS))
    except UnavailableError as error:
        raise UnavailableError(f"{folder} is a Git work tree, so Git must be installed: {error}") from error
