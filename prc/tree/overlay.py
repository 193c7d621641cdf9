"""A tree with a change laid over it in memory, for judging a change before any folder exists."""

from collections.abc import Mapping
from pathlib import Path

from attrs import evolve

from prc.model.change import Change, Chmod, Edit, sha256
from prc.model.tree import Entry, Inventory, Tree
from prc.paths import parents_of
from prc.tree.traits import traits_of

NEW_FOLDER_MODE = 0o755


class Overlay:
    """Reads as the changed tree would. Its `root` is still the base's folder, and it has no digest."""

    def __init__(self, base: Tree, change: Change) -> None:
        self._base = base
        self._contents = {edit.path: edit.content for edit in change.edits}
        entries = dict(base.inventory.entries)  # a copy costs far less than one walk through a chained view
        traits = {**base.inventory.traits, **{p: traits_of(p, data) for p, data in self._contents.items()}}
        for path in removed_paths(entries, change):
            entries.pop(path, None)
            traits.pop(path, None)
        for operation in change.operations:
            path = operation.path
            if isinstance(operation, Edit):
                for parent in parents_of(path):
                    entries.setdefault(parent, Entry("folder", NEW_FOLDER_MODE, 0, ""))
                data = operation.content
                entries[path] = Entry("file", operation.mode, len(data), sha256(data))
            elif isinstance(operation, Chmod) and path in entries:
                entries[path] = entries[path]._replace(mode=operation.mode)
        self.root: Path = base.root
        self.inventory: Inventory = evolve(base.inventory, digest="", entries=entries, traits=traits)

    def read(self, path: str) -> bytes:
        """The bytes after the change."""
        if path not in self.inventory.entries:
            raise KeyError(path)
        return self._contents[path] if path in self._contents else self._base.read(path)


def removed_paths(entries: Mapping[str, Entry], change: Change) -> set[str]:
    """The deleted files, and the folders that they leave empty.

    A checkout would not have such a folder either, and Python would import it as a namespace package.
    """
    removed = {place for path in change.deleted for place in (*parents_of(path), path)}
    if removed:
        for path in (entries.keys() - removed).union(edit.path for edit in change.edits):
            removed.difference_update(parents_of(path))
    return removed
