"""The part of a project that a run is about, and the project that some paths are part of."""

import os
import stat
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from prc.errors import InputError
from prc.model.tree import Tree
from prc.paths import parents_of
from prc.tree import git

_ROOT_FILES = (
    ".git",
    "production-readiness.yaml",
    "pyproject.toml",
    "setup.py",
    "package.json",
    "go.mod",
    "pom.xml",
)


class Focus(NamedTuple):
    """The files of a project whose findings are selected."""

    original: Tree
    files: frozenset[str]
    scans_all: bool = False  # whether the findings of the other files are needed all the same


def root_above(paths: Sequence[Path]) -> Path:
    """The nearest folder that holds all the paths and looks like a project, or else the nearest that holds them.

    The search stops at a folder that Git ignores, and below the home folder or one that anyone may write to.
    """
    common = Path(
        os.path.commonpath([path.resolve() if path.is_dir() else path.parent.resolve() for path in paths])
    )
    is_ignored = bool(git.up_to_the_top(common)) and not git.is_work_tree(common)
    for folder in (common, *common.parents):
        if folder != common and (folder == Path.home() or folder.stat().st_mode & stat.S_ISVTX):
            break
        if any(os.path.lexists(folder / name) for name in _ROOT_FILES):
            return common if is_ignored and git.is_work_tree(folder) else folder
    return common


def focus_of(tree: Tree, paths: Sequence[str], since: str | None, staged: bool) -> Focus | None:
    """The files that meet every condition that is given, or None if none is."""
    if not (paths or since or staged):
        return None
    files = set(tree.inventory.files())
    if since or staged:
        if not git.is_work_tree(tree.root):
            raise InputError(
                f"{'--since' if since else '--staged'} needs Git, and {tree.root} is in no repository"
            )
        files &= (
            git.changed_since(tree.root, git.merge_base(tree.root, since)) if since else git.staged(tree.root)
        )
    return Focus(tree, frozenset(filter(_inside(_in_project(tree.root, paths)), files) if paths else files))


def _in_project(root: Path, paths: Iterable[str]) -> set[str]:
    found = set()
    for path in paths:
        whole = root / path
        place = whole.resolve() if whole.is_dir() else whole.parent.resolve() / whole.name
        if not (os.path.lexists(place) and place.is_relative_to(root)):
            raise InputError(f"{path} is no file or folder of the project {root}")
        found.add(str(place.relative_to(root)))
    return found


def _inside(places: set[str]) -> Callable[[str], bool]:
    return lambda path: "." in places or path in places or not places.isdisjoint(parents_of(path))
