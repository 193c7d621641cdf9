"""A tree as the checks see it: paths sorted by kind, and files parsed once for a whole run."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from prc.detect.sources import SOURCE_EXTENSIONS, TEST_FOLDERS, Sources, folders_of, words
from prc.model.tree import Tree

T = TypeVar("T")
Memo = dict[Any, Any]

MAX_PARSED_BYTES = 4 * 2**20
EXCLUDED, SUPPORTING = "excluded by the config", "test, example or documentation"
_DOCUMENT_FOLDERS = (".github/", ".gitlab/", "docs/", "doc/", "documentation/")

_SUPPORTING_FOLDERS = TEST_FOLDERS | frozenset(
    words("doc docs documentation example examples _examples sample samples testing .devcontainer")
)
_MAX_LINK_HOPS = 8


class UnreadableError(Exception):
    """A file that a check cannot parse."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line


class OverLimitError(UnreadableError):
    """A file that may be valid, but is larger or deeper than a check reads."""


class _Index:
    """Paths by name, in one pass. It depends on nothing else, so a candidate can share its source's."""

    def __init__(self, paths: list[str]) -> None:
        self.paths = paths
        self.by_extension = by_extension = defaultdict[str, list[str]](list)
        self.at_root: list[str] = []
        self.documents = defaultdict[str, list[str]](list)  # by the name up to its first dot
        self.containers: list[str] = []
        self.named: dict[str, list[str]] = {}
        for path in paths:
            lower = path.lower()
            folder, _, name = lower.rpartition("/")
            _, dot, extension = name.rpartition(".")
            by_extension[dot and extension].append(path)
            if not folder:
                self.at_root.append(path)
            if not folder or lower.startswith(_DOCUMENT_FOLDERS):
                self.documents[name.partition(".")[0].replace("-", "_")].append(path)
            if "erfile" in name:  # Dockerfile or Containerfile
                self.containers.append(path)


class AssessedTree:
    """One tree under assessment."""

    def __init__(self, tree: Tree, excluded: Callable[[str], bool] | None, memo: Memo | None) -> None:
        self.tree, self.inventory = tree, tree.inventory
        self.sources = Sources(tree)
        self.excluded = excluded or (lambda path: False)
        self._memo = {} if memo is None else memo
        self._derived: Memo = {}
        paths = list(self.inventory.entries)
        index: _Index | None = self._memo.get(_Index)
        self.index = self._memo[_Index] = index if index and index.paths == paths else _Index(paths)

    def once(self, derive: Callable[["AssessedTree"], T]) -> T:
        """`derive(self)`, shared by the checks of this assessment."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        value: T = self._derived[derive]
        return value

    def with_extension(self, *extensions: str) -> Iterable[str]:
        """The regular files with one of these extensions, in any letter case."""
        entries, index = self.inventory.entries, self.index.by_extension
        return (path for key in extensions for path in index.get(key, ()) if entries[path].kind == "file")

    def source_files(self) -> Iterable[str]:
        """Every file with a source extension, whether or not it is the project's own."""
        return self.with_extension(*SOURCE_EXTENSIONS)

    def named(self, *names: str) -> list[str]:
        """The regular files, at any depth, with one of these lower-case names in any letter case."""
        known = self.index.named
        for name in names:
            if name not in known:
                _, dot, extension = name.rpartition(".")
                alike, ending = self.index.by_extension.get(dot and extension, ()), "/" + name
                known[name] = [p for p in alike if p[-len(ending) :].lower() in (name, ending)]
        return [path for name in names for path in known[name] if self.inventory.has_file(path)]

    def foreign(self, path: str) -> str | None:
        """Why the place of a file shows that it is not the project's to answer for."""
        return EXCLUDED if self.excluded(path) else self.sources.by_place(path)

    def not_shipped(self, path: str) -> str | None:
        """Like `foreign`, but a file that only supports tests, examples or documentation has a reason too."""
        supporting = not _SUPPORTING_FOLDERS.isdisjoint(folders_of(path))
        return self.foreign(path) or (SUPPORTING if supporting else None)

    def parsed(self, path: str, parse: Callable[..., T], *arguments: str, any_size: bool = False) -> T:
        """`parse(bytes, *arguments)`, remembered for the same bytes. Raises `UnreadableError`."""
        entry = self.inventory.entries[path]
        if entry.size > MAX_PARSED_BYTES and not any_size:
            raise OverLimitError(f"it is over {MAX_PARSED_BYTES >> 20} MiB")
        key = (parse, entry.sha256, arguments)
        if key not in self._memo:
            try:
                self._memo[key] = parse(self.tree.read(path), *arguments)
            except UnreadableError as error:
                self._memo[key] = error
        value: T | UnreadableError = self._memo[key]
        if isinstance(value, UnreadableError):
            raise value.with_traceback(None)
        return value

    def shows(self, path: str, test: Callable[..., object], *arguments: str) -> bool:
        """Whether the file can be parsed and `test` finds something in it."""
        try:
            return bool(self.parsed(path, test, *arguments))
        except UnreadableError:
            return False

    def lacks(self, path: str, test: Callable[..., object], *arguments: str) -> bool:
        """Whether the file can be parsed and `test` finds nothing in it. Only this may excuse a file."""
        try:
            return not self.parsed(path, test, *arguments)
        except UnreadableError:
            return False

    def has_content(self, path: str) -> bool:
        """Whether a file, or the file that a link names, holds more than white space."""
        for _ in range(_MAX_LINK_HOPS):
            entry = self.inventory.entries.get(path)
            if entry is None or entry.kind == "folder":
                return False
            if entry.kind == "file":
                return entry.size > 64 or bool(self.parsed(path, text_of).strip())
            try:
                path = posixpath.normpath(posixpath.join(path, "..", os.readlink(self.tree.root / path)))
            except OSError:
                return False
            if path.startswith("../"):  # a package of a larger repository, linking to the shared file
                return True
        return False


def text_of(data: bytes) -> str:
    """The text of a file, with LF line ends."""
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return data.decode(encoding, "replace").replace("\r\n", "\n")


def sift(paths: Iterable[str], reason_for: Callable[[str], str | None]) -> tuple[list[str], Counter[str]]:
    """The paths for which there is no reason to leave them out, and a count of the others by reason."""
    reasons = {path: reason_for(path) for path in sorted(paths)}
    return [path for path, why in reasons.items() if not why], Counter(filter(None, reasons.values()))
