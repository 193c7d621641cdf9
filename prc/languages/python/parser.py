"""Python read by its own compiler, which knows more than a grammar does."""

import ast
import hashlib
import re
from array import array
from types import CodeType
from typing import NamedTuple

from prc import pyast
from prc.memo import by_content
from prc.pyast import header_of

_CODING = re.compile(rb"^[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)", re.M)


class _Compiled(NamedTuple):
    lines: "array[int]"  # those that a tracer reports
    names: int  # a hash of the names that each function uses


def problem(source: bytes, oldest: tuple[int, int] | None) -> tuple[str, int | None] | None:
    """Why it does not compile, and where."""
    try:
        _compiled(source)
        if oldest:
            pyast.parse(source, max(oldest, (3, 4)))
    except SyntaxError as error:
        return error.msg, error.lineno or None
    return None


def same(old: bytes, new: bytes) -> bool:
    """Whether they differ only in comments, layout and a last `return None`. Most that differ use other names."""
    return _compiled(old).names == _compiled(new).names and _shape(old) == _shape(new)


@by_content
def _shape(source: bytes) -> object:
    head = source.split(b"\n", 2)[:2]
    shebang = head[0] if source.startswith(b"#!") else None
    coding = [name for name in _CODING.findall(b"\n".join(head)) if name.lower() not in (b"utf-8", b"utf8")]
    dump = ast.dump(_without_last_returns(pyast.parse(source)))
    return shebang, coding, hashlib.sha256(dump.encode()).digest()


def _without_last_returns(module: ast.Module) -> ast.Module:
    """A function that ends in `return None` would return that anyway."""
    for node in pyast.statements(module):
        match node:
            case ast.FunctionDef(body=[_, *_, ast.Return(value=None | ast.Constant(value=None))]):
                node.body.pop()
    return module


def statements(source: bytes) -> list[tuple[set[int], frozenset[int]]]:
    """The lines that each is written on, and those of them that a tracer reports."""
    traced = set(_compiled(source).lines)
    text = [b"", *source.splitlines()]
    statements = []
    for node in pyast.statements(pyast.parse(source)):
        if span := header_of(node):
            own = range(span[0], span[1] + 1)
            written = {n for n in own if text[n].lstrip()[:1] not in (b"#", b"")}
            statements.append((written | _inside_strings(node, span), frozenset(traced.intersection(own))))
    return statements


def _inside_strings(node: ast.AST, span: tuple[int, int]) -> set[int]:
    """The lines of a statement's literals, where a blank line or a `#` is content."""
    if span[0] == span[1]:
        return set()
    found: set[int] = set()
    pending = [node]
    while pending:
        part = pending.pop()
        if isinstance(part, ast.Constant):
            found.update(range(part.lineno, (part.end_lineno or 0) + 1))
        pending += [c for c in ast.iter_child_nodes(part) if not isinstance(c, ast.stmt | ast.ExceptHandler)]
    return found


@by_content
def _compiled(source: bytes) -> _Compiled:
    lines, names, pending = set(), set(), [pyast.compiled(source)]
    while pending:
        code = pending.pop()
        lines |= {line for _, _, line in code.co_lines() if line}
        names.add((code.co_names, code.co_varnames))
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return _Compiled(array("L", lines), hash(frozenset(names)))
