"""What a folder holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from attrs import field, frozen


class Entry(NamedTuple):
    """A file, folder or link. A tuple, because a large tree has 100,000 of them."""

    kind: Literal["file", "folder", "link"]
    mode: int  # all twelve permission bits; 0 for a link
    size: int
    sha256: str  # of the bytes, or of the link's text; empty for a folder


@frozen
class Inventory:
    """The entries of a project by relative path, and what one read of their bytes showed."""

    digest: str
    entries: Mapping[str, Entry] = field(repr=False)
    traits: Mapping[str, int] = field(repr=False)  # bits of `prc.tree.traits`; a file with none is absent
    git_commit: str | None = None
    git_links: frozenset[str] = field(default=frozenset(), repr=False)  # even if checked out as plain files
    omitted: Mapping[str, tuple[str, ...]] = field(factory=dict, repr=False)  # reason -> paths left out
    origin: Path | None = field(default=None, eq=False, repr=False)  # the project's folder, also in a copy

    def files(self) -> list[str]:
        """The regular files, in a stable order."""
        return [path for path, entry in self.entries.items() if entry.kind == "file"]

    def has_file(self, path: str) -> bool:
        """Whether `path` is a regular file."""
        return path in self.entries and self.entries[path].kind == "file"

    def with_trait(self, trait: int) -> list[str]:
        """The files that have any of the bits in `trait`."""
        return sorted(path for path, bits in self.traits.items() if bits & trait)


class Tree(Protocol):
    """An inventoried folder that can only be read."""

    @property
    def root(self) -> Path:
        """The absolute folder."""

    @property
    def inventory(self) -> Inventory:
        """What the folder held when it was read."""

    def read(self, path: str) -> bytes:
        """The bytes of an inventoried file. Raises `SourceChangedError` if they are no longer those."""
