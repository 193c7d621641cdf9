"""Syntax trees for the languages that prc audits."""

import functools
import importlib
from collections.abc import Iterator

import tree_sitter
from tree_sitter import Node

from prc.paths import language_of, suffix_of


@functools.cache
def _grammar(package: str, function: str) -> tree_sitter.Language:
    return tree_sitter.Language(getattr(importlib.import_module(f"tree_sitter_{package}"), function)())


def parse(path: str, source: bytes) -> Node | None:
    """The root of the file's tree, errors included, or None if prc has no grammar for it."""
    language = language_of(path)
    if language is None:
        return None
    function = "language"
    if language == "typescript":
        function = "language_tsx" if suffix_of(path) == ".tsx" else "language_typescript"
    return tree_sitter.Parser(_grammar(language, function)).parse(source).root_node


def walk(node: Node) -> Iterator[Node]:
    """The node and everything below it in source order, to any depth."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def ancestors(node: Node) -> Iterator[Node]:
    """The nodes around this one, innermost first."""
    while (parent := node.parent) is not None:
        yield parent
        node = parent


def text_of(node: Node | None) -> str:
    """The source of a node, or an empty string."""
    return (node.text or b"").decode(errors="replace") if node else ""


def line_of(node: Node) -> int:
    """The node's first line, counted from 1."""
    return node.start_point[0] + 1
