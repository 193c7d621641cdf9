"""The rules that hold for every proposed change, whichever format it came in."""

import functools

from prc.inputs import MIB
from prc.model.change import Change, Edit, Refusal, rewrite
from prc.model.tree import Tree
from prc.paths import folded, is_normal, is_too_long, parents_of
from prc.tree.traits import BINARY, traits_of

MAX_FILE_BYTES = 16 * MIB
_MAX_PATH = 1024


class RefusedError(Exception):
    """Carries a refusal out of a parser. It never leaves this package."""

    def __init__(self, code: str, reason: str, path: str | None = None, line: int | None = None) -> None:
        super().__init__(reason)
        self.refusal = Refusal(code, reason, path, line)


def ending_of(data: bytes) -> bytes | None:
    """LF or CRLF, if the text has line endings and they are all the same."""
    lines, with_cr = data.count(b"\n"), data.count(b"\r\n")
    if not lines or 0 < with_cr < lines:
        return None
    return b"\r\n" if with_cr else b"\n"


class Draft:
    """A change under construction, held in memory. Each method raises `RefusedError`."""

    def __init__(self, base: Tree) -> None:
        self._base = base
        self._edits: dict[str, Edit] = {}

    def read(self, path: str) -> bytes:
        """The bytes of a text file that is about to be modified."""
        self._check_path(path)
        entry = self._base.inventory.entries.get(path)
        if entry is None:
            raise RefusedError("missing_file", "the project has no such file", path)
        if entry.kind != "file" or path in self._base.inventory.git_links:
            raise RefusedError("not_a_file", "only regular files can be changed, not links or folders", path)
        _check_size(path, entry.size)
        return _text(path, self._base.read(path))

    def modify(self, path: str, old: bytes, new: bytes) -> None:
        """Give new bytes to a file that was read."""
        if old == new:
            raise RefusedError("no_change", "the edits leave the file as it is", path)
        if ending_of(old) and b"\n" in new and not ending_of(new):
            raise RefusedError("line_endings", "the edits would mix LF and CRLF line endings", path)
        self._keep(path, new)

    def add(self, path: str, content: bytes) -> None:
        """Add a file, and the folders above it."""
        self._check_path(path)
        if taken := self._taken.get(folded(path)):
            raise RefusedError("file_exists", f"the file is given as new, but {taken[0]} exists", path)
        for parent in parents_of(path):
            name, kind = self._taken.setdefault(folded(parent), (parent, "folder"))
            if parent in self._base.inventory.entries:
                name, kind = parent, self._base.inventory.entries[parent].kind
            if kind != "folder":
                raise RefusedError("not_a_file", f"{name} is a {kind}, so nothing can be added in it", path)
            if name != parent:
                raise RefusedError("file_exists", f"{parent} is {name} on some file systems", path)
        self._taken[folded(path)] = (path, "file")
        self._keep(path, content)

    def change(self) -> Change:
        """All the edits."""
        if not self._edits:
            raise RefusedError("no_change", "the proposal changes no file")
        return Change(self._edits.values())

    @functools.cached_property
    def _taken(self) -> dict[str, tuple[str, str]]:
        return {folded(path): (path, entry.kind) for path, entry in self._base.inventory.entries.items()}

    def _keep(self, path: str, content: bytes) -> None:
        _check_size(path, len(content))
        self._edits[path] = rewrite(self._base, path, _text(path, content))

    def _check_path(self, path: str) -> None:
        names = folded(path).split("/")
        if len(path) > _MAX_PATH or any(map(is_too_long, names)):
            raise RefusedError("unsafe_path", "the path is too long", path[:_MAX_PATH])
        if not is_normal(path) or ".git" in names or min(path) < " ":
            reason = "a path must be relative to the project, with no `..`, `.git` or control character"
            raise RefusedError("unsafe_path", reason, path)
        if path in self._edits:
            raise RefusedError("repeated_path", "the file is given twice; join its changes into one", path)


def _check_size(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise RefusedError("too_large", f"the file is over the limit of {MAX_FILE_BYTES // MIB} MiB", path)


def _text(path: str, data: bytes) -> bytes:
    if b"\0" in data or traits_of(path, data) & BINARY:
        raise RefusedError("binary", "binary and UTF-16 files cannot be changed or added", path)
    return data
