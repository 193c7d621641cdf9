"""The files of a project together with the rest of the Git work tree around it."""

import os
from collections.abc import Callable
from pathlib import Path

from prc.model.tree import Tree
from prc.tree import git
from prc.tree.walk import IGNORED, is_dependency_folder


def read_work_tree(tree: Tree, wanted: Callable[[str], bool]) -> dict[str, bytes | None]:
    """The wanted files, by their paths from the project. None is for one that cannot be read."""
    original = tree.inventory.origin or tree.root
    found: dict[str, bytes | None] = {}
    if git.is_work_tree(original):
        listed = _listed(git.up_to_the_top(original)[-1], original, tree, wanted)
        found = {path: data for path, data in listed.items() if path not in tree.inventory.entries}
    links = (path for path, entry in tree.inventory.entries.items() if entry.kind == "link")
    for path in filter(wanted, [*tree.inventory.omitted.get(IGNORED, ()), *links]):
        if (original / path).is_file():
            found[path] = _content(original / path)
    return {path: tree.read(path) for path in tree.inventory.files() if wanted(path)} | found


def _listed(top: Path, original: Path, tree: Tree, wanted: Callable[[str], bool]) -> dict[str, bytes | None]:
    found: dict[str, bytes | None] = {}
    sparse: dict[str, str] = {}
    for name, mode, blob in git.work_tree_entries(top):
        if not (mode == "160000" or name.endswith("/") or wanted(name)):
            continue
        path = os.path.relpath(top / name, original)
        is_installed = not mode and any(
            is_dependency_folder(p) or p == "site-packages" for p in name.split("/")
        )
        if is_installed or tree.inventory.has_file(path):
            continue
        if (top / name).is_file():
            found[path] = _content(top / name)
        elif os.path.exists(top / name / ".git") and git.is_repository(top / name):
            found |= _listed(top / name, original, tree, wanted)
        elif blob and mode.startswith("100"):
            sparse[path] = blob
    return found | dict(zip(sparse, git.blobs(top, list(sparse.values())), strict=True))


def _content(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except OSError:
        return None
