"""Python's own parser and compiler, used on foreign code without running it or warning about it."""

import ast
import importlib
import sys
import threading
import warnings
from collections.abc import Iterator
from types import CodeType

from prc.pyast import newer

# What the parser raises: for bad syntax, for a NUL or bad encoding, and for nesting that is too deep.
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)

_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_FILTERS = threading.Lock()  # `catch_warnings` swaps a list that all threads share


def parse(source: bytes | str, oldest: tuple[int, int] | None = None) -> ast.Module:
    """The tree of a module in any grammar up to the newest, or in that of `oldest` as far as prc can tell."""
    with _FILTERS, warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source, feature_version=oldest)
        except SyntaxError:
            if sys.version_info >= newer.NEWEST:
                raise
            return newer.parse(source, oldest)


def compiled(source: bytes) -> CodeType:
    """The code of a module, with its `assert` statements. It is for reading, and not for running."""
    try:
        return _compile(source)
    except SyntaxError:
        return _compile(parse(source))


def _compile(source: bytes | ast.Module) -> CodeType:
    with _FILTERS, warnings.catch_warnings(action="ignore"):
        return compile(source, "<source>", "exec", dont_inherit=True, optimize=0)


def pattern(text: str) -> object:
    """Equal for regular expressions that differ only in escapes and needless groups. Raises `re.error`."""
    with _FILTERS, warnings.catch_warnings(action="ignore"):
        parsed = importlib.import_module("re._parser").parse(text)
    return repr(parsed), parsed.state.flags, parsed.state.groupdict


def statements(module: ast.Module) -> Iterator[ast.AST]:
    """Every statement, handler and case, outermost first. It is quick, since it enters no expression."""
    nodes: list[ast.AST] = list(module.body)
    for node in nodes:
        yield node
        for name in _BLOCKS:
            nodes += getattr(node, name, ())


def header_of(node: ast.AST) -> tuple[int, int] | None:
    """The first and last line of a simple statement, or those of a compound one above its body."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Global() | ast.Nonlocal():
            return None
        case ast.match_case(pattern=pattern, guard=guard):
            return pattern.lineno, (guard or pattern).end_lineno or pattern.lineno
        case ast.Match(subject=subject):
            return node.lineno, subject.end_lineno or node.lineno
        case ast.stmt() | ast.ExceptHandler():
            if body := getattr(node, "body", None):
                return _first_line(node), max(node.lineno, _first_line(body[0]) - 1)
            return node.lineno, node.end_lineno or node.lineno
    return None


def _first_line(node: ast.stmt | ast.ExceptHandler) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
