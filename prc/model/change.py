"""What an author proposes."""

import functools
import hashlib
from collections.abc import Iterable
from typing import Literal

from attrs import field, frozen

from prc.model.tree import Tree

NEW_FILE_MODE = 0o644

# `safe` and `unsafe` are the author's claim that behaviour does or may not stay the same.
Safety = Literal["safe", "unsafe"]


@frozen(order=True)
class Splice:
    """Replace the bytes `start:end` of a file with `text`."""

    start: int
    end: int
    text: bytes


@frozen
class Suggestion:
    """A fix for one finding, as disjoint splices on the file that the finding is in."""

    splices: tuple[Splice, ...]
    safety: Safety
    author: str  # a scanner's name, or a fixer's ID


@frozen
class Edit:
    """Write a file with these bytes and this mode."""

    path: str
    old_sha256: str | None  # None adds the file
    content: bytes = field(repr=False)
    mode: int


@frozen
class Chmod:
    """Give a file another mode. Its bytes stay, and are never held in memory."""

    path: str
    old_sha256: str
    mode: int


@frozen
class Deletion:
    """Delete a file, and the folders that this leaves empty. With an `Edit` that adds one, a rename."""

    path: str
    old_sha256: str


Operation = Edit | Chmod | Deletion


def _by_path(operations: Iterable[Operation]) -> tuple[Operation, ...]:
    return tuple(sorted(operations, key=lambda operation: operation.path))


@frozen
class Change:
    """Operations on distinct files, sorted by path. Every kind of fix reduces to this."""

    operations: tuple[Operation, ...] = field(converter=_by_path)

    @functools.cached_property
    def paths(self) -> tuple[str, ...]:
        """Every file that it touches, the deleted ones included."""
        return tuple(operation.path for operation in self.operations)

    @functools.cached_property
    def edits(self) -> tuple[Edit, ...]:
        """The operations that write bytes."""
        return tuple(operation for operation in self.operations if isinstance(operation, Edit))

    @functools.cached_property
    def deleted(self) -> tuple[str, ...]:
        """The files that it deletes."""
        return tuple(operation.path for operation in self.operations if isinstance(operation, Deletion))


@frozen
class Refusal:
    """Why an author or an audit says no: a code for programs and a sentence for people."""

    code: str
    reason: str
    path: str | None = None
    line: int | None = None


def sha256(data: bytes) -> str:
    """The digest of some bytes, in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


def content_of(tree: Tree, path: str) -> bytes:
    """A file's bytes, or none if the tree has no such file."""
    return tree.read(path) if tree.inventory.has_file(path) else b""


def rewrite(tree: Tree, path: str, content: bytes) -> Edit:
    """The edit that gives `path` these bytes. An existing file keeps its mode."""
    entry = tree.inventory.entries.get(path)
    if entry is None:
        return Edit(path, None, content, NEW_FILE_MODE)
    return Edit(path, entry.sha256, content, entry.mode)


def delete(tree: Tree, path: str) -> Deletion:
    """The deletion of one of the tree's files."""
    return Deletion(path, tree.inventory.entries[path].sha256)


def spliced(data: bytes, splices: Iterable[Splice]) -> bytes:
    """Apply disjoint splices, all of them positioned on `data` as it is given."""
    parts, position = [], 0
    for splice in sorted(splices, key=lambda s: (s.start, s.end)):
        if not position <= splice.start <= splice.end <= len(data):
            raise ValueError(f"the splice {splice.start}:{splice.end} overlaps another or leaves the file")
        parts += [data[position : splice.start], splice.text]
        position = splice.end
    return b"".join([*parts, data[position:]])
