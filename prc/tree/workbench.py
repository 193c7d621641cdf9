"""Throwaway copies, for searches and for tests that must not run in the original."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from prc import scratch
from prc.errors import UnavailableError
from prc.model.change import Change, Edit, Operation
from prc.model.tree import Tree
from prc.tree.copy import write_copy
from prc.tree.overlay import Overlay
from prc.tree.snapshot import Snapshot, digest_of


@contextlib.contextmanager
def scratch_copy(base: Tree, change: Change) -> Iterator[Tree]:
    """The changed tree in a private folder. Its inventory is what is expected, not what was read."""
    with scratch.folder() as folder:
        write_copy(base, change, folder / "tree")
        yield _expected(base, change, folder / "tree")


def _expected(base: Tree, change: Change, root: Path) -> Snapshot:
    inventory = Overlay(base, change).inventory
    return Snapshot(root, evolve(inventory, digest=digest_of(inventory.entries)))


class Workbench(contextlib.ExitStack):
    """One scratch copy of a base, rewritten in place for each change that a search wants scanned."""

    def __init__(self, base: Tree) -> None:
        super().__init__()
        self.base = base
        self._root: Path | None = None
        self._shown = Change(())

    def show(self, change: Change) -> Tree:
        """The base with this change, valid until the next call."""
        if self._root is None or _not_rewrites(change) != _not_rewrites(self._shown):
            self.close()
            self._root = self.enter_context(scratch_copy(self.base, change)).root
        else:
            old, new = ({edit.path: edit.content for edit in c.edits} for c in (self._shown, change))
            for path in old.keys() | new.keys():
                if old.get(path) != new.get(path):
                    _overwrite(self._root / path, new[path] if path in new else self.base.read(path))
        self._shown = change
        return _expected(self.base, change, self._root)

    def move(self, change: Change, destination: Path) -> bool:
        """Make the copy a new folder that holds this change, which spares writing one. False if that cannot be."""
        if self._root is None or _not_rewrites(change) != _not_rewrites(self._shown):
            return False
        root = self.show(change).root
        try:
            destination.mkdir(0o700)  # so that no one else's folder is replaced
        except OSError:
            return False
        try:
            root.rename(destination)
        except OSError:  # it is on another file system
            destination.rmdir()
            return False
        self._root = None
        self.close()
        return True


def _not_rewrites(change: Change) -> list[Operation | str]:
    """What overwriting a file's bytes cannot do or undo: additions, deletions and changes of mode."""
    added = [edit.path for edit in change.edits if edit.old_sha256 is None]
    return [*added, *(operation for operation in change.operations if not isinstance(operation, Edit))]


def _overwrite(file: Path, content: bytes) -> None:
    try:
        mode = file.stat().st_mode
        file.chmod(0o600)
        file.write_bytes(content)
        file.chmod(mode)
    except OSError as error:
        raise UnavailableError(f"cannot write {file}: {error.strerror}. Free space, or set TMPDIR") from error
