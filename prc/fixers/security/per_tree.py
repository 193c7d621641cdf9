"""Answers about a whole project, kept from one finding to the next."""

import functools
from collections.abc import Callable
from typing import TypeVar

from prc.model.tree import Tree

T = TypeVar("T")


class _Same:
    """Makes a tree a cache key by its identity."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def __hash__(self) -> int:
        return id(self.tree)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.tree is self.tree


def once_per_tree(question: Callable[[Tree], T]) -> Callable[[Tree], T]:
    """Remember the answer for the latest tree, so that a project is not read again for each finding."""
    cached = functools.lru_cache(maxsize=1)(lambda same: question(same.tree))
    return lambda tree: cached(_Same(tree))
