"""Differences that single calls are unlikely to show, so that agreement on them clears nothing."""

import ast
import itertools
import re
from collections.abc import Iterator

from prc.languages.python.behaviour.changes import ChangedFunction
from prc.languages.python.behaviour.mutants import tokens_of
from prc.languages.python.behaviour.trees import Block, blocks_of, bound_names, key, walk

_Simple = ast.Expr | ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Delete
_PLATFORM = re.compile(
    r"Name\('(?:sys|os|platform)'\),'(platform|name|linesep|pathsep|byteorder|maxsize|system)'"
)


def risk_in(function: ChangedFunction, shows_variables: bool) -> str | None:
    """For a function whose sides are not known to do the same operations."""
    old, new = (side.node.body for side in function)
    if shows_variables and bound_names(old) - bound_names(new):
        return "it removes a variable that other code may read by its name"
    if _awaited(old) != _awaited(new):
        return "it changes what is awaited, and so when other tasks run"
    if set(_PLATFORM.findall(key(old))) != set(_PLATFORM.findall(key(new))):
        return "it changes what depends on the platform"
    if _only_renumbers(old, new):
        return "it only puts one number in place of another"
    before, after = (dict(sorted(_depths(side, 0))) for side in (old, new))
    if any(after.get(statement, depth) < depth for statement, depth in before.items()):
        return "it takes a statement out of a `with` block, which may be a lock or a transaction"
    if _guarded_loops(old) > _guarded_loops(new):
        return "it replaces a loop in a `try`, whose work so far would outlast an exception"
    was, now = set(_orders(old)), set(_orders(new))
    if any((second, first) in now - was for first, second in was - now):
        return "it moves a call past another statement, which matters if either fails"
    return None


def _only_renumbers(old: Block, new: Block) -> bool:
    gone, come = tokens_of(old) - tokens_of(new), tokens_of(new) - tokens_of(old)
    return bool(gone and come) and all(str(value).isdigit() for _, value, *_ in gone + come)


def _awaited(block: Block) -> set[str]:
    """The last name in each awaited expression."""
    awaited = (getattr(node.value, "func", node.value) for node in walk(block) if isinstance(node, ast.Await))
    return {getattr(node, "attr", getattr(node, "id", "")) for node in awaited}


def _guarded_loops(block: Block) -> int:
    guarded = walk(part for node in walk(block) if isinstance(node, ast.Try) for part in node.body)
    return sum(isinstance(node, ast.For) and "Return(" not in key(node) for node in guarded)


def _depths(block: Block, depth: int) -> Iterator[tuple[str, int]]:
    """Each simple statement, and the number of context managers that it is under."""
    for node in block:
        if isinstance(node, _Simple):
            yield key(node), depth
        managers = sum("'suppress'" not in key(item) for item in getattr(node, "items", ()))
        for inner in blocks_of(node).values():
            yield from _depths(inner, depth + managers)


def _orders(block: Block) -> Iterator[tuple[str, str]]:
    """Pairs of statements of one block, of which one is there only for its effects."""
    for pair in itertools.combinations(block, 2):
        if any(isinstance(node, ast.Expr) for node in pair):
            yield key(pair[0]), key(pair[1])
    for node in block:
        for inner in blocks_of(node).values():
            yield from _orders(inner)
