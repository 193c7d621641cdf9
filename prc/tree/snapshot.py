"""Inventories, always from freshly hashed bytes."""

import contextlib
import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from attrs import evolve, frozen

from prc.errors import InputError, SourceChangedError
from prc.model.change import sha256
from prc.model.tree import Entry, Inventory, Tree
from prc.paths import parents_of
from prc.records.ids import plain_id
from prc.tree import git
from prc.tree.files import WHOLE_FILE_BYTES, digest_files
from prc.tree.readers import Readers
from prc.tree.traits import traits_of
from prc.tree.walk import SPECIAL, Walk

HARD_LINKS = "hard links"


@frozen
class Snapshot:
    """A folder and its inventory."""

    root: Path
    inventory: Inventory

    def read(self, path: str) -> bytes:
        """The bytes of an inventoried file, checked against its digest."""
        entry = self.inventory.entries[path]
        with (
            _reading(),
            open(os.open(self.root / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file,
        ):
            data = file.read(entry.size + 1) or b""
        if sha256(data) != entry.sha256:
            raise SourceChangedError(_changed_message(str(self.root / path)))
        return data


def take(root: Path, readers: Readers | None = None) -> Snapshot:
    """Inventory a project: everything but Git data, dependencies, caches and what `.gitignore` names."""
    root = root.resolve()
    if not root.is_dir():
        raise InputError(f"{root} is not a folder; give the folder of a project")
    in_git = git.is_work_tree(root)
    walk = Walk(root)
    traits = _read(walk, walk.project_files(in_git), readers, inspect=True)
    entries = {path: walk.entries[path] for path in sorted(walk.entries)}
    omitted = {reason: tuple(sorted(paths)) for reason, paths in sorted(walk.omitted.items()) if paths}
    commit = git.head(root) if in_git else None
    return Snapshot(
        root, Inventory(digest_of(entries), entries, traits, commit, frozenset(walk.git_links), omitted, root)
    )


def take_copy(root: Path, source: Inventory | None = None, readers: Readers | None = None) -> Snapshot:
    """Inventory a copy of `source`, leaving out nothing. Special files and hard links go in `omitted`."""
    walk = Walk(root)
    linked = _read(walk, walk.files(), readers, inspect=False)
    known = source.entries if source else {}
    changed = differences(known, walk.entries)
    # Sharing the source's equal entries keeps a chain of large inventories small.
    entries = {**known, **{path: walk.entries[path] for path in changed if path in walk.entries}}
    if entries.keys() != known.keys() or len(entries) != len(walk.entries):
        entries = {path: entries[path] for path in sorted(walk.entries)}
    irregular = {SPECIAL: tuple(sorted(walk.omitted[SPECIAL])), HARD_LINKS: tuple(sorted(linked))}
    copy = Snapshot(root, Inventory(digest_of(entries), entries, {}, omitted=irregular))
    if source is None:
        return copy
    traits, omitted = _traits_of_copy(copy, source, changed), {**source.omitted, **irregular}
    return Snapshot(
        root, evolve(source, digest=copy.inventory.digest, entries=entries, traits=traits, omitted=omitted)
    )


def _traits_of_copy(copy: Snapshot, source: Inventory, changed: list[str]) -> dict[str, int]:
    """The source's, except for the files whose bytes are new."""
    traits = {path: bits for path, bits in source.traits.items() if copy.inventory.has_file(path)}
    for path in filter(copy.inventory.has_file, changed):
        old, new = source.entries.get(path), copy.inventory.entries[path]
        if (old is None or old.sha256 != new.sha256) and new.size <= WHOLE_FILE_BYTES:
            traits[path] = traits_of(path, copy.read(path))
    return {path: bits for path, bits in traits.items() if bits}


def part_of(tree: Tree, paths: Iterable[str]) -> Tree:
    """Only these entries and their folders, which is quicker to copy. A link among them could lead to any other."""
    entries = tree.inventory.entries
    kept = {step for path in paths for step in (*parents_of(path), path) if step in entries}
    if any(entries[path].kind == "link" for path in kept):
        return tree
    part = {path: entries[path] for path in sorted(kept)}
    return Snapshot(tree.root, evolve(tree.inventory, digest=digest_of(part), entries=part))


def changes_since(tree: Tree, readers: Readers | None = None, *, copy: bool = False) -> list[str]:
    """The paths at which a project, or with `copy` a copy of one, now differs from its inventory."""
    before = tree.inventory.entries
    walk = Walk(tree.root)
    skip = set() if copy else {path for paths in tree.inventory.omitted.values() for path in paths}
    _read(walk, walk.files(skip), readers, inspect=False)
    if walk.entries == before:
        return walk.omitted[SPECIAL] if copy else []
    now: Mapping[str, Entry] = walk.entries
    if not copy and now.keys() - before.keys():
        # What is new may be ignored, like an editor's swap file.
        now = take(tree.root, readers).inventory.entries
    return differences(before, now)


def differences(before: Mapping[str, Entry], after: Mapping[str, Entry]) -> list[str]:
    """The paths that were added, removed or changed."""
    changed = [path for path, entry in after.items() if before.get(path) != entry]
    return sorted([*changed, *(before.keys() - after.keys())])


def digest_of(entries: Mapping[str, Entry]) -> str:
    """The ID of an inventory: its rows of path bytes, kind, mode and digest, sorted."""
    rows = [(p.encode("utf-8", "surrogateescape"), e.kind, e.mode, e.sha256) for p, e in entries.items()]
    return plain_id(sorted(rows))


def _read(walk: Walk, files: Iterator[str], readers: Readers | None, *, inspect: bool) -> dict[str, int]:
    """Add the files to the walk's entries, and return the traits of those that have any."""
    entries, traits = walk.entries, {}
    with _reading(), Readers() as own:
        for paths, facts in (readers or own).map(digest_files, walk.root, files, inspect):
            for path, (mode, size, digest, bits) in zip(paths, facts, strict=True):
                entries[path] = tuple.__new__(Entry, ("file", mode, size, digest))
                if bits:
                    traits[path] = bits
    return traits


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ELOOP, errno.ENOTDIR, errno.EISDIR):
            raise SourceChangedError(_changed_message(error.filename)) from error
        raise InputError(
            f"cannot read {error.filename}: {error.strerror}. Make it readable, or have Git ignore it"
        ) from error


def _changed_message(path: str) -> str:
    return f"{path} changed while prc was working; run it again when nothing else is writing"
