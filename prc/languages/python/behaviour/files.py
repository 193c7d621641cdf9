"""A file that is parsed once, and of which each fix has only the statements that it touches parsed again."""

import ast
import bisect
import functools
import itertools
import re
from collections.abc import Sequence

from prc import pyast
from prc.languages.python.behaviour.names import ModuleNames
from prc.languages.python.behaviour.trees import Block, rebuilt
from prc.model.change import Splice, spliced

_OTHER_ENCODING = re.compile(rb"(?:.*\n)?.*coding[:=][ \t]*+(?!utf-?8)", re.I)


class File:
    """One file of the base."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data, self.module = path, data, pyast.parse(data)
        self._starts = [0, 0, *itertools.accumulate(map(len, data.splitlines(keepends=True)))]  # by line
        self._blocks: dict[int, list[int]] = {}  # by a block's identity, where each statement starts

    @functools.cached_property
    def names(self) -> ModuleNames:
        """What its top level binds."""
        return ModuleNames(self.module)

    def changed(self, splices: Sequence[Splice]) -> ast.Module:
        """The tree after a fix. The statements that it does not touch are the base's own nodes."""
        new = spliced(self.data, splices)
        if not (_OTHER_ENCODING.match(self.data) or _OTHER_ENCODING.match(new)):
            try:
                return ast.Module(self._block(self.module.body, splices, splices, len(self.data)), [])
            except pyast.UNPARSABLE:
                pass
        return pyast.parse(new)

    def _block(
        self, block: Block, splices: Sequence[Splice], every: Sequence[Splice], end: int
    ) -> list[ast.stmt]:
        """Raises `ValueError` if the changed text cannot be parsed in pieces."""
        starts = [*self._starts_of(block), end]
        if not block[0].col_offset:
            starts[0] = 0
        result: list[ast.stmt] = []
        done = 0
        for first, last, inside in _groups(starts, splices):
            result += block[done:first]
            done, node = last + 1, block[first]
            if first == last and isinstance(node, ast.ClassDef) and self._in_body(node, inside):
                copy = rebuilt(node, lambda part: part)
                copy.body = self._block(node.body, inside, every, starts[done])
                result.append(copy)
            else:
                result += self._piece(starts[first], starts[done], inside, every, node.col_offset)
        return [*result, *block[done:]]

    def _starts_of(self, block: Block) -> list[int]:
        if id(block) not in self._blocks:
            lines = [first_line(statement) for statement in block]
            if not block or any(
                line <= (before.end_lineno or 0) for before, line in zip(block, lines[1:], strict=False)
            ):
                raise ValueError("statements share a line")
            self._blocks[id(block)] = [self._starts[line] for line in lines]
        return self._blocks[id(block)]

    def _in_body(self, node: ast.ClassDef, splices: Sequence[Splice]) -> bool:
        first = node.body[0]
        start = self._starts[first_line(first)]
        own_line = not self.data[start : start + first.col_offset].strip()
        return own_line and all(splice.start >= start for splice in splices)

    def _piece(
        self, start: int, end: int, inside: Sequence[Splice], every: Sequence[Splice], column: int
    ) -> Block:
        text = spliced(self.data[start:end], (Splice(s.start - start, s.end - start, s.text) for s in inside))
        if end < len(self.data) and text and not text.endswith((b"\n", b"\r")):
            raise ValueError("the piece runs on into the next statement")
        module = pyast.parse(b"if 1:\n" + text if column else text)
        body = module.body[0].body if column else module.body  # type: ignore[attr-defined]
        if column and (len(module.body) > 1 or module.body[0].orelse or body[0].col_offset != column):  # type: ignore[attr-defined]
            raise ValueError("the piece has left its block")
        before = spliced(self.data[:start], (s for s in every if s.end <= start and s not in inside))
        ast.increment_lineno(module, len(before.splitlines()) - bool(column))
        return list(body)


def first_line(statement: ast.stmt) -> int:
    """Decorators included."""
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def _groups(starts: list[int], splices: Sequence[Splice]) -> list[tuple[int, int, list[Splice]]]:
    """The first and last statement of each run that splices touch, with those splices."""
    groups: list[tuple[int, int, list[Splice]]] = []
    for splice in sorted(splices):
        ends = (splice.start, max(splice.start, splice.end - 1))
        first, last = (min(bisect.bisect(starts, at), len(starts) - 1) - 1 for at in ends)
        if groups and first <= groups[-1][1]:
            groups[-1] = groups[-1][0], last, [*groups[-1][2], splice]
        else:
            groups.append((first, last, [splice]))
    return groups
