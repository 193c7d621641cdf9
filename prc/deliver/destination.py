"""Which folder a run is delivered to, and what may be written there. The record decides neither."""

import contextlib
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from prc.deliver.files import ProjectFiles
from prc.errors import InputError, PolicyError
from prc.model.options import PathLike
from prc.model.run import FileChange, Run
from prc.policy.config import load_config, project_configs
from prc.policy.rules import guards_of
from prc.records import store
from prc.text import listing
from prc.tree.git import up_to_the_top

_NEVER_GAINED = 0o7022  # setuid, setgid, sticky, and writing by group and others


def given_folder(target: PathLike | None) -> Path:
    """The folder that the user named, or the current one."""
    folder = Path(target or ".").resolve()
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the folder of a project")
    return folder


def choose(state: Path, run: Run, target: PathLike | None) -> Path:
    """The folder named, or else the project around the current folder, or else that of the user's own run."""
    here = given_folder(target)
    if target is not None:
        return here
    in_repository, own = up_to_the_top(here), own_project(state, run)
    if own and own in (in_repository or [here, *here.parents]):
        return own
    return next((folder for folder in in_repository or [here] if _matches(folder, run)), own or here)


def own_project(state: Path, run: Run) -> Path | None:
    """The record's target, if this user's state folder lists the run under that very project."""
    listed = any(entry.resolve() == run.folder.resolve() for entry in store.listed(state, Path(run.target)))
    return given_folder(run.target) if listed else None


def _matches(folder: Path, run: Run) -> bool:
    modified = [change for change in run.changes if change.before_sha256]
    with contextlib.suppress(OSError, PolicyError):
        found = ((ProjectFiles(folder).state(change.path), change) for change in modified)
        return bool(modified) and all(now and now.sha256 == change.before_sha256 for now, change in found)
    return False


def refuse_forbidden(state: Path, changes: Sequence[FileChange], root: Path, config: PathLike | None) -> None:
    """Hold the changes to the built-in guards, the project's own config and the one that was named."""
    guards = guards_of(root, [*project_configs(root), *([load_config(Path(config))] if config else [])])
    protected = [
        change.path
        for change in changes
        if guards.protects(change.path)
        or guards.protects(_alias(change.path))
        or (root / change.path).is_relative_to(state)
    ]
    if protected:
        raise PolicyError(
            f"the run changes the protected {listing(protected)}; make a run that leaves those out"
        )
    if opened := [change.path for change in changes if _widens(change)]:
        raise PolicyError(f"the run widens the permissions of {listing(opened)}, which no fix may do")


def _widens(change: FileChange) -> bool:
    """Bits above the twelfth are no permissions, and so never pass."""
    return bool(change.after_mode & ~change.before_mode & _NEVER_GAINED or change.after_mode >> 12)


def _alias(path: str) -> str:
    """The path as HFS+ and NTFS may read it: they skip some characters, and have short names."""
    visible = "".join(c for c in path if unicodedata.category(c) != "Cf")
    names = (name.rstrip(". ") or name for name in visible.split("/"))
    return "/".join(re.sub(r"^(git|github)~\d$", r".\1", name, flags=re.I) for name in names)
