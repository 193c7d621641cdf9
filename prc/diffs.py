"""Lines, the differences between two versions of a file, and unified diffs that Git applies."""

import bisect
import itertools
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from prc.memo import by_content
from prc.model.change import Splice, content_of, spliced
from prc.model.tree import Tree

_CONTEXT = 3
_EXACT_CELLS = 250_000  # above this product of lengths, difflib's quadratic search is too slow


class Hunk(NamedTuple):
    """The old lines `start:end`, counted from 0, give way to `lines`."""

    start: int
    end: int
    lines: Sequence[bytes]


def split_lines(data: bytes) -> list[bytes]:
    """Lines with their endings. Only LF ends a line: not CR, a form feed or U+2028."""
    *whole, rest = data.split(b"\n")
    return [line + b"\n" for line in whole] + ([rest] if rest else [])


class SourceText:
    """A file's bytes, with conversions between offsets and lines."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.lines = split_lines(data)
        self.starts = [0, *itertools.accumulate(map(len, self.lines))]

    def line_at(self, offset: int) -> int:
        """The line, counted from 1, that holds the byte at `offset`."""
        last = len(self.lines) + self.data.endswith(b"\n")
        return max(1, min(bisect.bisect_right(self.starts, offset), last))

    def offset_of(self, line: int, column: int = 1) -> int:
        """The offset of a line and a byte column, both counted from 1."""
        return min(self.starts[min(line - 1, len(self.lines))] + column - 1, len(self.data))

    def hunks(self, splices: Sequence[Splice]) -> list[Hunk]:
        """The line changes that disjoint splices make, in time that does not grow with the file."""
        groups: list[tuple[int, int, list[Splice]]] = []
        for splice in sorted(splices, key=lambda s: (s.start, s.end)):
            first, last = self.line_at(splice.start) - 1, min(self.line_at(splice.end), len(self.lines))
            members: list[Splice] = []
            if groups and (first < groups[-1][1] or groups[-1][1] == len(self.lines)):
                first, _, members = groups.pop()
            members.append(splice)
            groups.append((first, last, members))
        found = []
        for first, last, members in groups:
            base = self.starts[first]
            shifted = [Splice(s.start - base, s.end - base, s.text) for s in members]
            new = split_lines(spliced(self.data[base : self.starts[last]], shifted))
            found += [
                Hunk(h.start + first, h.end + first, h.lines) for h in compare(self.lines[first:last], new)
            ]
        return found

    def splices(self, new: bytes) -> list[Splice]:
        """Whole-line splices that turn this file into `new`."""
        hunks = compare(self.lines, split_lines(new))
        return [Splice(self.starts[h.start], self.starts[h.end], b"".join(h.lines)) for h in hunks]


def compare(old: Sequence[bytes], new: Sequence[bytes]) -> list[Hunk]:
    """The hunks that turn `old` into `new`. Both are first cut at the lines that are unique."""
    hunks: list[Hunk] = []
    pending = [(0, len(old), 0, len(new))]
    while pending:
        a, a_end, b, b_end = pending.pop()
        while a < a_end and b < b_end and old[a] == new[b]:
            a, b = a + 1, b + 1
        while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
            a_end, b_end = a_end - 1, b_end - 1
        if a == a_end and b == b_end:
            continue
        if anchors := _anchors(old[a:a_end], new[b:b_end]):
            cuts = [(a - 1, b - 1), *((a + i, b + j) for i, j in anchors), (a_end, b_end)]
            pending += [(i + 1, k, j + 1, m) for (i, j), (k, m) in itertools.pairwise(cuts)]
        else:
            hunks.append(Hunk(a, a_end, new[b:b_end]))
    return sorted(hunks, key=lambda hunk: hunk[:2])


def _anchors(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int]]:
    """Positions of equal lines, rising on both sides."""
    if not old or not new or len(old) == len(new) == 1:
        return []
    in_old, in_new = Counter(old), Counter(new)
    where = {line: j for j, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    if pairs := [(i, where[line]) for i, line in enumerate(old) if line in where]:
        return _longest_rising(pairs)
    if in_old.keys().isdisjoint(in_new):
        return []
    if len(old) * len(new) <= _EXACT_CELLS:
        import difflib

        blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        return [(i + n, j + n) for i, j, size in blocks for n in range(size)]
    return [(i, i) for i, line in enumerate(old) if line == new[i]] if len(old) == len(new) else []


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    ends: list[int] = []  # for each length, the pair that ends the best run of that length
    before: list[int] = []
    for index, (_, j) in enumerate(pairs):
        length = bisect.bisect_left(ends, j, key=lambda end: pairs[end][1])
        before.append(ends[length - 1] if length else -1)
        ends[length : length + 1] = [index]
    run, index = [], ends[-1] if ends else -1
    while index >= 0:
        run.append(pairs[index])
        index = before[index]
    return run[::-1]


@by_content
def changed_lines(old: bytes, new: bytes) -> tuple[int, int]:
    """Lines added and lines removed. Ending the last line counts as one added line."""
    if old and not old.endswith(b"\n") and new in (old + b"\n", old + b"\r\n"):
        return 1, 0
    hunks = compare(split_lines(old), split_lines(new))
    return sum(len(hunk.lines) for hunk in hunks), sum(hunk.end - hunk.start for hunk in hunks)


def unified(path: str, old: Sequence[bytes] | None, hunks: Sequence[Hunk], *, deleted: bool = False) -> bytes:
    """A Git diff of one file, from its old lines (None for a new file) and its hunks in order."""
    if old is not None and not (hunks or deleted):
        return b""
    a, b = _quoted("a/" + path), _quoted("b/" + path)
    tab = b"\t" if b" " in b else b""
    out = [b"diff --git %s %s\n" % (a, b)]
    if old is None or deleted:
        out.append(b"%s file mode 100644\n" % (b"deleted" if deleted else b"new"))
    if hunks:
        out += [b"--- /dev/null\n" if old is None else b"--- %s%s\n" % (a, tab)]
        out += [b"+++ /dev/null\n" if deleted else b"+++ %s%s\n" % (b, tab)]
    old = old or []
    shift = 0
    for group in _neighbours(hunks):
        start, end = max(0, group[0].start - _CONTEXT), min(len(old), group[-1].end + _CONTEXT)
        growth = sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in group)
        out.append(
            b"@@ -%s +%s @@\n" % (_range(start, end - start), _range(start + shift, end - start + growth))
        )
        for hunk in group:
            out += _marked(b" ", old[start : hunk.start]) + _marked(b"-", old[hunk.start : hunk.end])
            out += _marked(b"+", hunk.lines)
            start = hunk.end
        out += _marked(b" ", old[start:end])
        shift += growth
    return b"".join(out)


def between(path: str, old: bytes | None, new: bytes | None) -> bytes:
    """A Git diff of one file, from its two versions. None is a side on which it does not exist."""
    lines = split_lines(old or b"")
    return unified(
        path, None if old is None else lines, compare(lines, split_lines(new or b"")), deleted=new is None
    )


class Diffs:
    """Diffs of splices on one tree. Each file is read once, however many diffs touch it."""

    def __init__(self, base: Tree) -> None:
        self.base = base
        self._sources: dict[str, SourceText] = {}

    def source(self, path: str) -> SourceText:
        """A file of the tree. A new file is empty."""
        if path not in self._sources:
            self._sources[path] = SourceText(content_of(self.base, path))
        return self._sources[path]

    def of(self, splices: Mapping[str, Sequence[Splice]], deleted: Sequence[str] = ()) -> bytes:
        """The Git diff for splices by path."""
        sources = ((path, self.source(path), self.base.inventory.has_file(path)) for path in sorted(splices))
        return b"".join(
            unified(p, old.lines if exists else None, old.hunks(splices[p]), deleted=p in deleted)
            for p, old, exists in sources
        )


def _neighbours(hunks: Sequence[Hunk]) -> Iterator[list[Hunk]]:
    group: list[Hunk] = []
    for hunk in hunks:
        if group and hunk.start - group[-1].end > 2 * _CONTEXT:
            yield group
            group = []
        group.append(hunk)
    if group:
        yield group


def _range(start: int, count: int) -> bytes:
    return b"%d,%d" % (start + 1 if count else start, count)


def _marked(mark: bytes, lines: Sequence[bytes]) -> list[bytes]:
    return [
        mark + (line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
        for line in lines
    ]


def _quoted(name: str) -> bytes:
    raw = os.fsencode(name)
    escaped = b"".join(
        b"\\%c" % byte if byte in b'"\\' else b"%c" % byte if 32 <= byte < 127 else b"\\%03o" % byte
        for byte in raw
    )
    return raw if escaped == raw else b'"%s"' % escaped
