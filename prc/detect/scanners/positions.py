"""From the lines and columns that a scanner counts to offsets in a file's bytes."""

import bisect
import codecs
import functools
import itertools
import re
from collections.abc import Callable, Iterable
from typing import Literal

from prc.diffs import SourceText
from prc.model.change import Safety, Splice, Suggestion
from prc.model.finding import Location
from prc.model.tree import Tree

Unit = Literal["bytes", "code points", "utf-16"]

ANY_NEWLINE = rb"\r\n?|\n"
_MULTIBYTE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}")


class Positions:
    """One UTF-8 file as a scanner sees it: without its byte order mark, and counted in `unit`."""

    def __init__(self, path: str, data: bytes, unit: Unit, newline: bytes = ANY_NEWLINE) -> None:
        self.path, self.data = path, data
        self._source = SourceText(data)
        first = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
        breaks = [match.span() for match in re.finditer(newline, data)]
        self._starts = [first, *(end for _, end in breaks)]
        self._ends = [*(start for start, _ in breaks), len(data)]
        self.line_count = len(self._starts)  # with the empty line after a final newline
        # The two counts after each character that has more bytes than units.
        self._bytes, self._units = [first], [0]
        if unit != "bytes" and not data.isascii():
            for match in _MULTIBYTE.finditer(data, first):
                width = 2 if unit == "utf-16" and len(match[0]) == 4 else 1
                self._units.append(self._units[-1] + match.start() - self._bytes[-1] + width)
                self._bytes.append(match.end())

    def at_index(self, index: int) -> int:
        """The offset that lies `index` units into the file."""
        mark = max(0, bisect.bisect_right(self._units, index) - 1)
        return self._bytes[mark] + index - self._units[mark]

    def at(self, line: int, column: int = 1) -> int:
        """The offset of a line and column, both counted from 1. It may lie past the end of the file."""
        start = self._starts[line - 1] if line <= len(self._starts) else len(self.data)
        mark = bisect.bisect_right(self._bytes, start) - 1
        return self.at_index(self._units[mark] + start - self._bytes[mark] + column - 1)

    def end_of(self, line: int) -> int:
        """The offset of a line's ending."""
        return self._ends[min(line, len(self._ends)) - 1]

    def location(self, start: int, end: int) -> Location:
        """The bytes `start:end` in prc's own terms, where only LF ends a line."""
        start = max(0, min(start, len(self.data)))
        line = self._source.line_at(start)
        column = start - self._source.starts[line - 1] + 1
        return Location(self.path, line, column, self._source.line_at(max(start, end - 1)))

    def suggestion(
        self, edits: Iterable[tuple[int, int, str]], safety: Safety, author: str
    ) -> Suggestion | None:
        """The fix, unless it has no edits, or they overlap, leave the file or would not give UTF-8."""
        ordered = sorted(edits, key=lambda edit: edit[:2])
        edges = [0, *(edge for edit in ordered for edge in edit[:2]), len(self.data)]
        if not ordered or any(before > after for before, after in itertools.pairwise(edges)):
            return None
        if not self._is_utf8 or any(b"\x80" <= self.data[edge : edge + 1] <= b"\xbf" for edge in edges):
            return None
        try:
            return Suggestion(tuple(self._splice(*edit) for edit in ordered), safety, author)
        except UnicodeEncodeError:
            return None

    def _splice(self, start: int, end: int, text: str) -> Splice:
        """Lines that a fix adds to a file of CRLF lines end in CRLF, unless it only changes an ending."""
        if self._is_crlf and (self.data[start:end], text) != (b"\r\n", "\n"):
            text = re.sub(r"\r?\n", "\r\n", text)
        return Splice(start, end, text.encode())

    @functools.cached_property
    def _is_crlf(self) -> bool:
        return 0 < self.data.count(b"\r\n") == self.data.count(b"\n")

    @functools.cached_property
    def _is_utf8(self) -> bool:
        return self.data.decode(errors="replace").encode() == self.data


def positions_in(tree: Tree, unit: Unit, newline: bytes = ANY_NEWLINE) -> Callable[[str], Positions]:
    """From a path to its `Positions`, reading each file once."""
    return functools.cache(lambda path: Positions(path, tree.read(path), unit, newline))
