"""A tree with a change laid over it in memory, for judging a change before any folder exists."""

from pathlib import Path

from attrs import evolve

from prc.model.change import Change, sha256
from prc.model.tree import Entry, Inventory, Tree
from prc.paths import parents_of
from prc.tree.copy import NEW_FOLDER_MODE
from prc.tree.traits import traits_of


class Overlay:
    """Reads as the changed tree would. Its `root` is still the base's folder, and it has no digest."""

    def __init__(self, base: Tree, change: Change) -> None:
        self._base = base
        self._contents = {edit.path: edit.content for edit in change.edits if edit.content is not None}
        entries = dict(base.inventory.entries)  # a copy costs far less than one walk through a chained view
        for edit in change.edits:
            for parent in parents_of(edit.path):
                entries.setdefault(parent, Entry("folder", NEW_FOLDER_MODE, 0, ""))
            if edit.content is not None:
                entries[edit.path] = Entry("file", edit.mode, len(edit.content), sha256(edit.content))
            elif edit.path in entries:
                entries[edit.path] = entries[edit.path]._replace(mode=edit.mode)
        traits = {**base.inventory.traits, **{p: traits_of(p, data) for p, data in self._contents.items()}}
        self.root: Path = base.root
        self.inventory: Inventory = evolve(base.inventory, digest="", entries=entries, traits=traits)

    def read(self, path: str) -> bytes:
        """The bytes after the change."""
        return self._contents[path] if path in self._contents else self._base.read(path)
