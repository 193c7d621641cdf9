"""Splitting the rewrite of a file into fixes that stand alone.

This is a guess from the text. The gates judge each fix, so a wrong split loses good edits and admits no bad one.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from prc.diffs import SourceText, split_lines
from prc.model.change import Splice

_NAME = re.compile(rb"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*+(?![\"'])")
_STRING_OR_COMMENT = re.compile(rb"""("{3}|'{3}|`)(?s:\\.|.)*?\1|(["'])(?:\\.|.)*?\2|(?<!\S)(?:#|//\s).*""")
_BINDINGS = re.compile(
    rb"""(?mx)
    \bimport\s (\s*[({][^)}]* | .*)
    | \b(?:def|function|func)\s+ (\w*\s*\([^)]*)
    | \b(?:class|as|const|let|var)\s+ ([{[][^=]* | [\w$]+)
    | \b(?:for|lambda)\s ([\w\s,()*]+?) (?:\sin\b|:)
    | ^[ \t]* ([\w$.]+ (?:,[ ]*[\w$.]+)*) [ ]* (?::[^=\n]+)? =(?!=)
    """
)
_ANNOTATION_OR_DEFAULT = re.compile(rb"[:=](?:\[[^\]]*\]|[^,])*")


def independent_edits(old: bytes, new: bytes) -> list[tuple[Splice, ...]]:
    """Disjoint groups of whole-line splices, in order, which together turn `old` into `new`."""
    if b"\r\n" in old and old.count(b"\n") == old.count(b"\r\n") and b"\r" not in new:
        new = new.replace(b"\n", b"\r\n")  # the program read the file as text
    splices = [line for splice in SourceText(old).splices(new) for line in _line_by_line(splice, old)]
    groups = [{index} for index in range(len(splices))]
    for linked in (*_in_one_statement(old, splices), *_by_names(old, new, splices), *_moves(old, splices)):
        joined = set[int]().union(*(groups[index] for index in linked))
        for index in joined:
            groups[index] = joined
    firsts = (group for index, group in enumerate(groups) if index == min(group))
    return [tuple(splices[index] for index in sorted(group)) for group in firsts]


def _line_by_line(splice: Splice, data: bytes) -> Iterator[Splice]:
    """Neighbouring lines are separate edits if each keeps its indentation and its first word."""
    old, new = split_lines(data[splice.start : splice.end]), split_lines(splice.text)
    if len(old) != len(new) or any(_opening(a) != _opening(b) for a, b in zip(old, new, strict=True)):
        yield splice
        return
    start = splice.start
    for before, after in zip(old, new, strict=True):
        if before != after:
            yield Splice(start, start + len(before), after)
        start += len(before)


def _opening(line: bytes) -> bytes:
    return bytes(re.findall(rb"\s*\w*", line)[0])


def _in_one_statement(old: bytes, splices: Sequence[Splice]) -> Iterator[tuple[int, int]]:
    """Neighbours inside one pair of brackets, or with an open block or a change of indentation between them."""
    code, braces = _blanked(old), 0
    for index, (splice, following) in enumerate(pairwise(splices)):
        before = old[splice.start : splice.end]
        braces += _depth(_blanked(splice.text), b"([{", b")]}") - _depth(_blanked(before), b"([{", b")]}")
        between = code[splice.start : following.start]
        one_expression = _stays_open(between)
        one_block = not old[splice.end : following.start].strip() and bool(
            _indent(before) != _indent(splice.text)
            or before.rstrip().endswith(b":") != splice.text.rstrip().endswith(b":")
        )
        if braces or one_expression or one_block:
            yield index, index + 1


def _stays_open(code: bytes) -> bool:
    """Whether a round bracket that the first line opens is still open at the end, with no block in between."""
    depth = 0
    for line in split_lines(code):
        depth += _depth(line, b"([", b")]")
        if depth <= 0 or line.rstrip().endswith(b"{"):
            return False
    return depth > 0


def _depth(code: bytes, opening: bytes, closing: bytes) -> int:
    return sum(map(code.count, opening)) - sum(map(code.count, closing))


def _indent(text: bytes) -> int:
    return len(text) - len(text.lstrip())


def _blanked(data: bytes) -> bytes:
    """Without strings and comments, and with the same offsets and lines."""
    return _STRING_OR_COMMENT.sub(lambda match: re.sub(rb"[^\n]", b" ", match[0]), data)


def _by_names(old: bytes, new: bytes, splices: Sequence[Splice]) -> Iterator[list[int]]:
    """A binding that appears goes with the new uses of its name, and one that disappears with the old uses."""
    sides = [(_names(old[splice.start : splice.end]), _names(splice.text)) for splice in splices]
    bound = _bound(old), _bound(new)
    for name in (bound[0] - bound[1]) + (bound[1] - bound[0]):
        yield [index for index, (before, after) in enumerate(sides) if before[name] != after[name]]


def _names(code: bytes) -> Counter[bytes]:
    return Counter(_NAME.findall(code))


def _bound(data: bytes) -> Counter[bytes]:
    """How often each name is imported, defined or assigned."""
    places = (match[match.lastindex or 0] for match in _BINDINGS.finditer(_blanked(data)))
    return _names(b" ".join(_ANNOTATION_OR_DEFAULT.sub(b"", place) for place in places))


def _moves(old: bytes, splices: Sequence[Splice]) -> Iterator[list[int]]:
    """A line that one splice removes and another adds has moved."""

    def by_line(text_of: Callable[[Splice], bytes]) -> dict[bytes, list[int]]:
        found: dict[bytes, list[int]] = {}
        for index, splice in enumerate(splices):
            for line in filter(_NAME.search, text_of(splice).splitlines()):
                found.setdefault(line.strip(), []).append(index)
        return found

    removed, added = by_line(lambda s: old[s.start : s.end]), by_line(lambda s: s.text)
    return (removed[line] + added[line] for line in removed.keys() & added.keys())
