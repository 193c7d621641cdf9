"""Throwaway copies, for searches and for tests that must not run in the original."""

import contextlib
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import define, evolve

from prc import scratch
from prc.errors import UnavailableError
from prc.model.change import Change
from prc.model.tree import Entry, Tree
from prc.tree.copy import write_copy
from prc.tree.overlay import Overlay
from prc.tree.snapshot import Snapshot, differences, digest_of


@contextlib.contextmanager
def scratch_copy(base: Tree, change: Change) -> Iterator[Tree]:
    """The changed tree in a private folder. Its inventory is what is expected, not what was read."""
    with scratch.folder() as folder:
        write_copy(base, change, folder / "tree")
        yield _expected(base, change, folder / "tree")


def _expected(base: Tree, change: Change, root: Path) -> Snapshot:
    inventory = Overlay(base, change).inventory
    return Snapshot(root, evolve(inventory, digest=digest_of(inventory.entries)))


@define(eq=False)
class Copy:
    """A scratch copy that can be rewritten in place."""

    root: Path
    entries: Mapping[str, Entry]
    closing: contextlib.ExitStack  # removes it
    purpose: object = None
    prepared: Any = None  # its user's own note, of what it has added
    is_spoilt: bool = False

    @staticmethod
    def of(base: Tree, change: Change, purpose: object = None) -> "Copy":
        """A new one."""
        closing = contextlib.ExitStack()
        tree = closing.enter_context(scratch_copy(base, change))
        return Copy(tree.root, tree.inventory.entries, closing, purpose)

    def becomes(self, tree: Tree) -> bool:
        """Hold another tree, if that differs only in the bytes of some files."""
        old, new = self.entries, tree.inventory.entries
        paths = differences(old, new)
        if not all(
            p in old and p in new and old[p][:2] == new[p][:2] == ("file", new[p].mode) for p in paths
        ):
            return False
        for path in paths:
            _overwrite(self.root / path, tree.read(path))
        self.entries = new
        return True


class Copies(contextlib.ExitStack):
    """Keeps the latest few copies, since rewriting one is far quicker than making and removing another."""

    def __init__(self, kept: int = 3) -> None:
        super().__init__()
        self.kept, self._idle, self._lock = kept, list[Copy](), threading.Lock()
        self.callback(self._keep_no_more)

    @contextlib.contextmanager
    def changed(self, base: Tree, change: Change) -> Iterator[Tree]:
        """As `scratch_copy`, for a user that does not write in it."""
        with self.lent(base, change) as copy:
            yield _expected(base, change, copy.root)

    @contextlib.contextmanager
    def lent(self, base: Tree, change: Change, purpose: object = None) -> Iterator[Copy]:
        """A copy of the changed tree, new or last used for an equal purpose."""
        with self._lock:
            if copy := next((one for one in reversed(self._idle) if one.purpose == purpose), None):
                self._idle.remove(copy)
        with contextlib.ExitStack() as removing:
            if copy:
                removing.push(copy.closing)
            if not (copy and copy.becomes(Overlay(base, change))):
                removing.push((copy := Copy.of(base, change, purpose)).closing)
            yield copy
            if not copy.is_spoilt:
                copy.closing = copy.closing.pop_all()
                with self._lock:
                    self._idle.append(copy)
                    while len(self._idle) > self.kept:
                        removing.push(self._idle.pop(0).closing)

    def _keep_no_more(self) -> None:
        with contextlib.ExitStack() as removing, self._lock:
            self.kept = 0
            while self._idle:
                removing.push(self._idle.pop().closing)


class Workbench(contextlib.ExitStack):
    """One scratch copy of a base, rewritten in place for each change that a search wants scanned."""

    def __init__(self, base: Tree) -> None:
        super().__init__()
        self.base = base
        self._copy: Copy | None = None

    def show(self, change: Change) -> Tree:
        """The base with this change, valid until the next call."""
        if not (self._copy and self._copy.becomes(Overlay(self.base, change))):
            self.close()
            self._copy = Copy.of(self.base, change)
            self.push(self._copy.closing)
        return _expected(self.base, change, self._copy.root)

    def move(self, change: Change, destination: Path) -> bool:
        """Make the copy a new folder that holds this change, which spares writing one. False if that cannot be."""
        if not (self._copy and self._copy.becomes(Overlay(self.base, change))):
            return False
        try:
            destination.mkdir(0o700)  # so that no one else's folder is replaced
        except OSError:
            return False
        try:
            self._copy.root.rename(destination)
        except OSError:  # it is on another file system
            destination.rmdir()
            return False
        self._copy = None
        self.close()
        return True


def _overwrite(file: Path, content: bytes) -> None:
    try:
        mode = file.stat().st_mode
        file.chmod(0o600)
        file.write_bytes(content)
        file.chmod(mode)
    except OSError as error:
        raise UnavailableError(f"cannot write {file}: {error.strerror}. Free space, or set TMPDIR") from error
