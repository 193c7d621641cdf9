"""Python read by its own compiler, which knows more than a grammar does."""

import ast
import functools
import re
from types import CodeType

from prc import pyast
from prc.pyast import header_of

_CODING = re.compile(rb"^[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)", re.M)


def problem(source: bytes, oldest: tuple[int, int] | None) -> tuple[str, int | None] | None:
    """Why it does not compile, and where."""
    try:
        pyast.compiled(source)
        if oldest:
            pyast.parse(source, max(oldest, (3, 4)))
    except SyntaxError as error:
        return error.msg, error.lineno or None
    return None


@functools.lru_cache(maxsize=8)  # a search compares many drafts with one base
def shape(source: bytes) -> object:
    """All but comments, layout and a last `return None`."""
    head = source.split(b"\n", 2)[:2]
    shebang = head[0] if source.startswith(b"#!") else None
    coding = [name for name in _CODING.findall(b"\n".join(head)) if name.lower() not in (b"utf-8", b"utf8")]
    return shebang, coding, ast.dump(_without_last_returns(pyast.parse(source)))


def _without_last_returns(module: ast.Module) -> ast.Module:
    """A function that ends in `return None` would return that anyway."""
    for node in pyast.statements(module):
        match node:
            case ast.FunctionDef(body=[_, *_, ast.Return(value=None | ast.Constant(value=None))]):
                node.body.pop()
    return module


def statements(source: bytes) -> list[tuple[set[int], frozenset[int]]]:
    """The lines that each is written on, and those of them that a tracer reports."""
    traced = _traced(pyast.compiled(source))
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


def _traced(module: CodeType) -> set[int]:
    lines, pending = set(), [module]
    while pending:
        code = pending.pop()
        lines |= {line for _, _, line in code.co_lines() if line}
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return lines
