"""Python's own parser and compiler, used on foreign code without running it or warning about it."""

import ast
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


def statements(module: ast.Module) -> Iterator[ast.AST]:
    """Every statement, handler and case, outermost first. It is quick, since it enters no expression."""
    nodes: list[ast.AST] = list(module.body)
    for node in nodes:
        yield node
        for name in _BLOCKS:
            nodes += getattr(node, name, ())
