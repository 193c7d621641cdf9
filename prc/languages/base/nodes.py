"""A syntax tree that is quick to walk in every direction."""

from collections.abc import Iterator, Mapping
from typing import Literal

import tree_sitter

from prc import syntax

NodeRole = Literal[
    "function", "call", "member", "index", "string", "name", "number", "absent", "binary", "raise", "import",
    "unexecuted",  # a statement or declaration that no tracer reports
    "part",  # named like a declaration, but a part of one
]  # fmt: skip

_WRAPPERS = {"parenthesized_expression", "await", "await_expression", "non_null_expression", "as_expression"}


class Node:
    """A named syntax node. Unlike tree-sitter's own, it reaches its parent in constant time."""

    __slots__ = ("children", "field", "kind", "parent", "raw", "role", "scope")

    def __init__(
        self, raw: tree_sitter.Node, parent: "Node | None", field: str | None, role: NodeRole | None
    ) -> None:
        self.raw, self.kind, self.parent, self.field = raw, raw.type, parent, field
        self.role = role
        self.children: list[Node] = []
        self.scope: Node = self  # the function, class or file around it
        if parent:
            opens_scope = parent.role == "function" or parent.kind == "class_definition"
            self.scope = parent if opens_scope else parent.scope

    def __getitem__(self, field: str) -> "Node | None":
        return next((child for child in self.children if child.field == field), None)

    @property
    def text(self) -> str:
        return syntax.text_of(self.raw)

    @property
    def line(self) -> int:
        return syntax.line_of(self.raw)

    @property
    def operator(self) -> str:
        """The tokens between or before the operands."""
        return " ".join(child.type for child in self.raw.children if not child.is_named)

    @property
    def bare(self) -> "Node":
        """The expression inside parentheses, `await` and casts."""
        node = self
        while node.kind in _WRAPPERS and node.children:
            node = node.children[0]
        return node

    @property
    def arguments(self) -> "list[Node]":
        """Of a call."""
        return found.children if (found := self["arguments"]) else []

    @property
    def member(self) -> str:
        """The `b` of `a.b`, or an empty string."""
        return self.children[-1].text if self.role == "member" else ""

    @property
    def is_import_name(self) -> bool:
        """Whether it is the `a` of `import a from` or `import * as a`."""
        return bool(self.parent and self.parent.kind in ("import_clause", "namespace_import"))

    def text_of(self, field: str) -> str:
        """The source of a field, or an empty string."""
        return child.text if (child := self[field]) else ""

    def walk(self) -> "Iterator[Node]":
        """This node and all below it, in source order."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    def ancestors(self) -> "Iterator[Node]":
        """The nodes around this one, innermost first."""
        node = self
        while node.parent:
            yield (node := node.parent)


def converted(raw: tree_sitter.Node, roles: Mapping[str, NodeRole]) -> Node:
    """The tree without its comments and punctuation."""
    pending = [root := Node(raw, None, None, None)]
    while pending:
        node = pending.pop()
        cursor = node.raw.walk()
        more = cursor.goto_first_child()
        while more:
            if (child := cursor.node) and child.is_named and not child.is_extra:
                node.children.append(Node(child, node, cursor.field_name, roles.get(child.type)))
            more = cursor.goto_next_sibling()
        pending += [child for child in node.children if child.raw.child_count]
    return root
