"""The security pack's postcondition: two syntax trees that differ only by contracted changes to calls."""

import ast
import codecs
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from prc import pyast
from prc.model.change import Refusal

_HTTP = r"(requests|httpx)\..*"
_ABSENT = ""
_CALLEE = "()"
# An atomic group, since a possessive repeat around a lookahead goes wrong before Python 3.11.5.
_STRING_OR_COMMENT = re.compile(
    rb"""(\#[^\r\n]*)|("{3}|'{3}|"|')(?>(?:\\.|(?!\2)[^\\])*)\2|(\r\n|\r|\n)""", re.S
)


class _Move(NamedTuple):
    """One part of a call may go from `before` to `after`."""

    kind: str
    callee: str  # a pattern for its dotted name
    slots: tuple[str | int, ...]  # keywords, positions, or the called name itself
    before: tuple[str, ...]  # a literal's repr, or `.attribute` of an owner that stays the same
    after: str


_MOVES = (
    *(
        _Move("yaml-safe-load", r"yaml\.\w+", (_CALLEE,), names, f".safe_load{many}")
        for many in ("", "_all")
        for names in [(f".load{many}", f".full_load{many}", f".unsafe_load{many}")]
    ),
    *(
        _Move("yaml-safe-load", r"yaml\.load(_all)?", ("Loader", 1), names, f".{c}SafeLoader")
        for c in ("", "C")
        for names in [(f".{c}Loader", f".{c}FullLoader", f".{c}UnsafeLoader")]
    ),
    _Move("http-timeout", _HTTP, ("timeout",), (_ABSENT, "None"), "60"),
    _Move("tls-verify", _HTTP, ("verify",), ("False",), "True"),
    _Move("tls-verify", r"ssl\.\w+", (_CALLEE,), ("._create_unverified_context",), ".create_default_context"),
    _Move("flask-debug-off", r"flask\..*\.run", ("debug",), ("True",), "False"),
    _Move("jinja-autoescape", r"jinja2\.(\w+\.)?Environment", ("autoescape",), (_ABSENT, "False"), "True"),
    _Move("tar-data-filter", r"tarfile\..*\.extractall", ("filter",), (_ABSENT,), "'data'"),
)


class _Differs(Exception):
    """A difference that no contract allows."""


def check(kinds: Collection[str], path: str, old: bytes, new: bytes) -> Refusal | None:
    """Why the files differ by more than the moves of these kinds."""
    try:
        before, after = pyast.parse(old.decode("utf-8-sig")), pyast.parse(new.decode("utf-8-sig"))
    except pyast.UNPARSABLE:
        return Refusal("unparsable", "The file does not parse as Python in UTF-8.")
    comparison = _Comparison(before, [move for move in _MOVES if move.kind in kinds])
    try:
        comparison.run(before, after)
    except _Differs:
        return Refusal("other-change", "Code changed in a way that no fixer promises.", line=comparison.line)
    olds, news = ([pair[side] for pair in comparison.moved] for side in (0, 1))
    if not olds or _layout(old, olds) != _layout(new, news):
        return Refusal("other-change", "Comments, line endings or layout changed.")
    return None


class _Comparison:
    def __init__(self, module: ast.Module, moves: list[_Move]) -> None:
        self.moves = moves
        self.origins = _origins(module)
        self.moved: list[tuple[ast.Call, ast.Call]] = []
        self.line: int | None = None

    def run(self, before: ast.AST, after: ast.AST) -> None:
        pending: list[tuple[object, object]] = [(before, after)]
        while pending:
            a, b = pending.pop()
            self.line = getattr(a, "lineno", self.line)
            if type(a) is not type(b):
                raise _Differs
            if isinstance(a, ast.Call) and isinstance(b, ast.Call):
                pending += self._unmoved_parts(a, b)
            elif isinstance(a, ast.AST):
                pending += [(getattr(a, field, None), getattr(b, field, None)) for field in a._fields]
            elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
                pending += zip(a, b, strict=True)
            elif a != b:
                raise _Differs

    def _unmoved_parts(self, a: ast.Call, b: ast.Call) -> Iterator[tuple[object, object]]:
        olds, news = _parts(a), _parts(b)
        if list(news)[: len(olds)] != list(olds) or len(news) != 1 + len(b.args) + len(b.keywords):
            raise _Differs
        for slot, new in news.items():
            old = olds.get(slot)
            if _shape(old) != _shape(new) and self._allows(a, slot, old, new):
                self.moved.append((a, b))
                if isinstance(old, ast.Attribute) and isinstance(new, ast.Attribute):
                    yield old.value, new.value
            else:
                yield old, new

    def _allows(self, call: ast.Call, slot: str | int, old: ast.expr | None, new: ast.expr) -> bool:
        if old is None and any(keyword.arg is None for keyword in call.keywords):
            return False  # the keyword could arrive twice
        if slot == _CALLEE and len(call.args) + len(call.keywords) > 1:
            return False  # the safe functions take no loader
        return any(
            re.fullmatch(move.callee, name)
            for move in self.moves
            if slot in move.slots and _shape(old) in move.before and _shape(new) == move.after
            for name in self._callees(call)
        )

    def _callees(self, call: ast.Call) -> set[str]:
        """Every dotted name that the callee could have, going back through assignments to imports."""
        names, seen, pending = set(), set(), [_chain(call.func)]
        while pending:
            head, tail = pending.pop()
            for origin in self.origins.get(head, ()):
                if isinstance(origin, str):
                    names.add(origin + tail)
                elif origin not in seen:
                    seen.add(origin)
                    pending.append((origin[0], origin[1] + tail))
        return names


def _parts(call: ast.Call) -> dict[str | int, ast.expr]:
    parts: dict[str | int, ast.expr] = {_CALLEE: call.func}
    parts.update(enumerate(call.args))
    parts.update((keyword.arg or f"**{i}", keyword.value) for i, keyword in enumerate(call.keywords))
    return parts


def _shape(node: ast.expr | None) -> str | None:
    match node:
        case None:
            return _ABSENT
        case ast.Constant(value=value) if not isinstance(value, int) or value.bit_length() < 64:
            return repr(value)
        case ast.Attribute(attr=name):
            return f".{name}"
    return None


def _chain(node: ast.expr) -> tuple[str, str]:
    """`a.b().c` gives `a` and `.b.c`."""
    tail = ""
    while isinstance(node, ast.Attribute | ast.Call):
        node, tail = (node.func, tail) if isinstance(node, ast.Call) else (node.value, f".{node.attr}{tail}")
    return getattr(node, "id", ""), tail


def _origins(module: ast.Module) -> dict[str, set[str | tuple[str, str]]]:
    """For each name in any scope, the imports and the chains that are assigned to it."""
    origins: dict[str, set[str | tuple[str, str]]] = defaultdict(set)
    for node in ast.walk(module):
        match node:
            case ast.Import(names=aliases):
                for alias in aliases:
                    name = alias.name if alias.asname else alias.name.split(".")[0]
                    origins[alias.asname or name].add(name)
            case ast.ImportFrom(module=package, names=aliases, level=0):
                for alias in aliases:
                    origins[alias.asname or alias.name].add(f"{package}.{alias.name}")
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
                | ast.withitem(optional_vars=ast.Name(id=name), context_expr=value)
            ):
                origins[name].add(_chain(value))
    return origins


def _layout(data: bytes, calls: list[ast.Call]) -> list[object]:
    """The bytes outside the changed calls, and the comments and kinds of line ending inside them."""
    bom = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)
    starts = list(itertools.accumulate(map(len, data[bom:].splitlines(keepends=True)), initial=bom))
    spans = {
        (starts[c.lineno - 1] + c.col_offset, starts[(c.end_lineno or 0) - 1] + (c.end_col_offset or 0))
        for c in calls
    }
    kept: list[object] = []
    position = 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= position:
            tokens = _STRING_OR_COMMENT.findall(data, start, end)
            kept += [data[position:start], [t[0] for t in tokens if t[0]], {t[2] for t in tokens if t[2]}]
            position = end
    return [*kept, data[position:]]
