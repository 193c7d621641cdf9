"""Walking tree-sitter's syntax trees."""

from collections.abc import Iterator

from tree_sitter import Node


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
