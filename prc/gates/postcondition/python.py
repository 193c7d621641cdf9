"""The postcondition for Python: two syntax trees that differ only by promised edits to calls."""

import ast
import codecs
import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from prc import pyast
from prc.model.change import Refusal
from prc.model.promise import ABSENT, CALLEE, CallEdit

# An atomic group, since a possessive repeat around a lookahead goes wrong before Python 3.11.5.
_STRING_OR_COMMENT = re.compile(
    rb"""(\#[^\r\n]*)|("{3}|'{3}|"|')(?>(?:\\.|(?!\2)[^\\])*)\2|(\r\n|\r|\n)""", re.S
)


class _Differs(Exception):
    """A difference that no promise allows."""


def check(edits: Collection[CallEdit], old: bytes, new: bytes) -> Refusal | None:
    """Why the files differ by more than these edits."""
    try:
        before, after = pyast.parse(old.decode("utf-8-sig")), pyast.parse(new.decode("utf-8-sig"))
    except pyast.UNPARSABLE:
        return Refusal("unparsable", "The file does not parse as Python in UTF-8.")
    comparison = _TreeDiff(before, edits)
    try:
        comparison.run(before, after)
    except _Differs:
        return Refusal("other-change", "Code changed in a way that no fixer promises.", line=comparison.line)
    olds, news = ([pair[side] for pair in comparison.moved] for side in (0, 1))
    if not olds or _layout(old, olds) != _layout(new, news):
        return Refusal("other-change", "Comments, line endings or layout changed.")
    return None


class _TreeDiff:
    """Walks both trees in step. It notes the calls with a promised edit, and the line that it has reached."""

    def __init__(self, module: ast.Module, edits: Collection[CallEdit]) -> None:
        self.edits = edits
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
        """The pairs of parts that no promise covers, and which must therefore be equal."""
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
        arguments = len(call.args) + len(call.keywords)
        return any(
            re.fullmatch(edit.callee, name)
            for edit in self.edits
            if slot in edit.slots and _shape(old) in edit.before and _shape(new) == edit.after
            if edit.max_arguments is None or arguments <= edit.max_arguments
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
    parts: dict[str | int, ast.expr] = {CALLEE: call.func}
    parts.update(enumerate(call.args))
    parts.update((keyword.arg or f"**{i}", keyword.value) for i, keyword in enumerate(call.keywords))
    return parts


def _shape(node: ast.expr | None) -> str | None:
    match node:
        case None:
            return ABSENT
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
