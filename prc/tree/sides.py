"""The two sides of a change that exists already: in the work tree, or in a patch."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from prc.errors import InputError, UnavailableError
from prc.model.change import NEW_FILE_MODE, Change, Chmod, Edit, Operation, delete
from prc.model.tree import Entry, Tree
from prc.paths import parents_of
from prc.tree import git, snapshot
from prc.tree.readers import Readers
from prc.tree.snapshot import Snapshot
from prc.tree.workbench import scratch_copy

_LINK, _SUBMODULE, _EXECUTABLE = "120000", "160000", "100755"
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\r?\noid sha256:([0-9a-f]{64})")
_LONE_LF = re.compile(rb"(?<!\r)\n")


class Sides(NamedTuple):
    """A base on the disk, and the change to it."""

    original: Tree  # the project's folder, which has its dependencies
    base: Tree
    change: Change
    unjudged: tuple[str, ...] = ()  # links, submodules, and swaps of a file and a folder


@contextlib.contextmanager
def since_commit(project: Path, reference: str | None) -> Iterator[Sides]:
    """The work tree against HEAD, or against its merge base with `reference`.

    The base is a copy of the work tree with the change taken back, so it has what a checkout adds to a commit.
    """
    with Readers() as readers:
        original = snapshot.take(project, readers)
    commit = _base_commit(project, original.inventory.git_commit, reference)
    backwards, unjudged = _backwards(original, commit)
    if not backwards.operations:
        yield Sides(original, original, backwards, unjudged)
        return
    with scratch_copy(original, backwards) as copy:
        read = snapshot.take_copy(copy.root, original.inventory)
        base = Snapshot(read.root, evolve(read.inventory, git_commit=commit))
        yield Sides(original, base, _between(base, original, backwards.paths), unjudged)


@contextlib.contextmanager
def with_patch(project: Path, patch: bytes) -> Iterator[Sides]:
    """The work tree against what `git apply` makes of a copy of it."""
    with Readers() as readers:
        base = snapshot.take(project, readers)
    with scratch_copy(base, Change(())) as copy:
        git.apply(copy.root, patch)
        after = snapshot.take_copy(copy.root)
        old, new = base.inventory.entries, after.inventory.entries
        paths = snapshot.differences(old, new)
        unjudged = tuple(path for path in paths if _is_irregular(path, old, new))
        files = [p for p in paths if any(tree.inventory.has_file(p) for tree in (base, after))]
        change = _between(base, after, tuple(path for path in files if path not in unjudged))
    yield Sides(base, base, change, unjudged)


def fingerprint(project: Path, reference: str | None) -> str | None:
    """What tells one change of the work tree from another, or None if it has none. Nothing is copied."""
    with Readers() as readers:
        work = snapshot.take(project, readers)
    commit = _base_commit(project, work.inventory.git_commit, reference)
    backwards, unjudged = _backwards(work, commit)
    return f"{commit} {work.inventory.digest}" if backwards.operations or unjudged else None


def _base_commit(project: Path, head: str | None, reference: str | None) -> str:
    if head is None:
        raise InputError(
            f"{project} has no Git commit to compare with. Commit the code as it was, or give --patch FILE"
        )
    return head if reference is None else git.merge_base(project, reference)


def _is_irregular(path: str, *sides: Mapping[str, Entry]) -> bool:
    kinds = {side[path].kind for side in sides if path in side}
    above = (side[parent].kind for side in sides for parent in parents_of(path) if parent in side)
    return "link" in kinds or len(kinds) > 1 or any(kind != "folder" for kind in above)


def _between(base: Tree, after: Tree, paths: tuple[str, ...]) -> Change:
    operations: list[Operation] = []
    for path in paths:
        old, new = base.inventory.entries.get(path), after.inventory.entries.get(path)
        if new is None:
            operations.append(delete(base, path))
            continue
        # Git keeps one bit of a mode, so the others are the base's.
        mode = old.mode if old and not (old.mode ^ new.mode) & 0o100 else new.mode
        if old is None or old.sha256 != new.sha256:
            operations.append(Edit(path, old.sha256 if old else None, after.read(path), mode))
        elif mode != old.mode:
            operations.append(Chmod(path, old.sha256, mode))
    return Change(operations)


def _backwards(work: Tree, commit: str) -> tuple[Change, tuple[str, ...]]:
    """What turns the work tree into the commit, and the paths at which no `Change` can."""
    entries, committed = work.inventory.entries, git.commit_entries(work.root, commit)
    index = git.work_tree_entries(work.root)
    absent = {path for path, _, sparse in index if sparse and path not in entries}
    modules = {path for path, mode, _ in index if mode == _SUBMODULE}
    modules.update(path for path, (mode, _) in committed.items() if mode == _SUBMODULE)
    unjudged = {path for path in modules if not _is_at(work.root / path, committed.get(path))}
    own = {path for path, entry in entries.items() if entry.kind != "folder"} | committed.keys()
    differing = []
    for path in sorted(p for p in own - absent if modules.isdisjoint([*parents_of(p), p])):
        entry, (mode, blob) = entries.get(path), committed.get(path, ("", ""))
        if mode == _LINK or (entry and entry.kind != "file"):
            unjudged.update([] if entry and _has_blob(work, path, blob) else [path])
        elif _is_irregular(path, entries) or any(parent in committed for parent in parents_of(path)):
            unjudged.add(path)
        elif not (
            entry and _has_blob(work, path, blob) and bool(entry.mode & 0o100) == (mode == _EXECUTABLE)
        ):
            differing.append(path)
    stored = {path: committed[path] for path in differing if path in committed}
    added = (delete(work, path) for path in differing if path not in committed)
    return Change([*added, *_restored(work, stored)]), tuple(sorted(unjudged))


def _is_at(submodule: Path, committed: tuple[str, str] | None) -> bool:
    """One that is not checked out is in neither side."""
    return committed is not None and (
        not (submodule / ".git").exists() or git.head(submodule) == committed[1]
    )


def _has_blob(work: Tree, path: str, blob: str) -> bool:
    entry = work.inventory.entries[path]
    if not blob or entry.kind == "folder":
        return False
    data = work.read(path) if entry.kind == "file" else os.readlink(bytes(work.root / path))
    digest = hashlib.new(
        "sha1" if len(blob) == 40 else "sha256", b"blob %d\0" % len(data), usedforsecurity=False
    )
    digest.update(data)
    return digest.hexdigest() == blob


def _restored(work: Tree, stored: Mapping[str, tuple[str, str]]) -> Iterator[Edit]:
    """The files as a checkout writes them. No filter is run, since the repository's config names those."""
    converted, has_modes = git.with_crlf(work.root, list(stored)), git.keeps_modes(work.root)
    blobs = git.blobs(work.root, [blob for _, blob in stored.values()])
    for (path, (git_mode, _)), data in zip(stored.items(), blobs, strict=True):
        if data is None:
            raise UnavailableError(f"Git has not fetched the base's {path}; `git diff` against the base does")
        entry, executable = work.inventory.entries.get(path), git_mode == _EXECUTABLE
        now, mode = (work.read(path), entry.mode) if entry else (None, NEW_FILE_MODE)
        if (has_modes or not entry) and bool(mode & 0o100) != executable:
            mode = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
        if entry and now and (pointer := _LFS_POINTER.match(data)) and pointer[1].decode() == entry.sha256:
            data = now
        elif path in converted and now and b"\r\n" in now and b"\0" not in data:
            data = _LONE_LF.sub(b"\r\n", data)
        if not entry or (data, mode) != (now, entry.mode):
            yield Edit(path, entry.sha256 if entry else None, data, mode)
