"""Differences that single calls are unlikely to show, so that agreement on them clears nothing."""

import ast
import itertools
from collections.abc import Iterator

from prc.languages.python.behaviour.changes import ChangedFunction
from prc.languages.python.behaviour.trees import Block, blocks_of, bound_names, key, walk

_Simple = ast.Expr | ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Delete


def risk_in(function: ChangedFunction, shows_variables: bool) -> str | None:
    """For a function whose sides are not known to do the same operations."""
    old, new = (side.node.body for side in function)
    if shows_variables and bound_names(old) - bound_names(new):
        return "it removes a variable that other code may read by its name"
    if _awaited(old) != _awaited(new):
        return "it changes what is awaited, and so when other tasks run"
    before, after = (dict(sorted(_depths(side, 0))) for side in (old, new))
    if any(after.get(statement, depth) < depth for statement, depth in before.items()):
        return "it takes a statement out of a `with` block, which may be a lock or a transaction"
    was, now = set(_orders(old)), set(_orders(new))
    if any((second, first) in now - was for first, second in was - now):
        return "it moves a call past another statement, which matters if either fails"
    return None


def _awaited(block: Block) -> set[str]:
    """The last name in each awaited expression."""
    awaited = (getattr(node.value, "func", node.value) for node in walk(block) if isinstance(node, ast.Await))
    return {getattr(node, "attr", getattr(node, "id", "")) for node in awaited}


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
