"""Where each name of a file gets its values."""

import functools
from collections import Counter
from typing import NamedTuple

from prc.languages.base.dialect import CONTEXT, Dialect
from prc.languages.base.nodes import Node

_ASSIGNMENTS = {"assignment", "assignment_expression", "assignment_statement", "short_var_declaration"}
_DECLARATIONS = {"variable_declarator", "named_expression", "var_spec", "const_spec"}
_LOOPS = {"for_statement", "for_in_clause", "for_in_statement", "range_clause"}
_UPDATES = {"augmented_assignment", "augmented_assignment_expression", "update_expression"}
_UPDATES |= {"inc_statement", "dec_statement"}
_REBINDS = {"assignment_expression", "assignment_statement"} | _UPDATES - {"augmented_assignment"}


class Binding(NamedTuple):
    """One place where a name gets a value."""

    source: Node | None = None  # the expression that the value comes from
    exact: bool = False  # the value is `source` itself, or its member `dotted`
    dotted: str = ""  # without a source: what is imported


class Scopes:
    """The names of one file. Only functions, Python's classes and the file itself are scopes."""

    def __init__(self, nodes: list[Node], dialect: Dialect) -> None:
        """`nodes` are all those of the file, with the root first."""
        self.imports: list[tuple[str, Node]] = []  # what is loaded, and by which statement
        self.stars: list[str] = []  # the modules of wildcard imports
        self.methods: dict[str, Node] = {}
        self._nodes, self._dialect = nodes, dialect
        self._bindings: dict[tuple[Node, str], list[Binding]] = {}
        for node in sorted(nodes, key=lambda node: node.kind in _REBINDS):  # those need the declarations
            self._bind_all(node)

    @functools.cached_property
    def mentions(self) -> Counter[tuple[Node, str]]:
        """How often each name of each scope is written, apart from the `def` that defines it."""
        names = (n for n in self._nodes if n.role == "name" and n.field != "attribute")
        return Counter(
            (self.home(n), n.text) for n in names if not (n.field == "name" and n.parent is n.scope)
        )

    def bindings(self, name: Node) -> list[Binding]:
        """Where the name that this node spells gets its values."""
        return self._bindings.get((self.home(name), name.text), [])

    def home(self, name: Node) -> Node:
        """The scope that a name belongs to."""
        scope, text = name.scope, name.text
        while scope.parent and (scope, text) not in self._bindings:
            scope = scope.scope
            while scope.kind == "class_definition":
                scope = scope.scope
        return scope

    def _bind(self, scope: Node, name: str, binding: Binding) -> None:
        self._bindings.setdefault((scope, name), []).append(binding)

    def _bind_all(self, node: Node) -> None:
        kind = node.kind
        if node.role == "import":
            self._bind_imports(node)
        elif kind in _ASSIGNMENTS or kind in _DECLARATIONS:
            self._bind_assignment(node)
        elif kind in _LOOPS and (target := node["left"]):
            self._bind_pattern(target, Binding(node["right"]))
        elif kind == "as_pattern" and (target := node["alias"]):
            self._bind_pattern(target, Binding(node.children[0]))
        elif kind in _UPDATES or (kind == "unary_expression" and node.operator == "&"):
            self._bind_pattern(node.children[0], Binding(node.children[-1]), rebind=True)
        elif kind in ("global_statement", "nonlocal_statement"):
            for name in node.children:
                for scope in (node.scope, node.scope.scope, self._nodes[0]):
                    self._bind(scope, name.text, Binding())
        elif kind == "catch_clause" and (target := node["parameter"]):
            self._bind_pattern(target, Binding())
        elif node.role == "function" or kind in ("class_definition", "class_declaration"):
            self._bind_definition(node)

    def _bind_assignment(self, node: Node) -> None:
        value = node["right"] or node["value"]
        targets, values = self._dialect.sides(node)
        paired = len(targets) == len(values) and node.operator.split()[-1:] in (["="], [":="])
        for index, target in enumerate(targets):
            binding = Binding(values[index], exact=True) if paired else Binding(value)
            self._bind_pattern(target, binding, rebind=node.kind in _REBINDS)

    def _bind_pattern(self, target: Node, binding: Binding, *, rebind: bool = False) -> None:
        if target.kind in ("identifier", "shorthand_property_identifier_pattern"):
            self._bind(self.home(target) if rebind else target.scope, target.text, binding)
        elif target.kind == "object_pattern":
            for part in target.children:
                key = (part["key"] or part["left"] or part).text.strip("'\"")
                dotted = f"{binding.dotted}.{key}".lstrip(".") if binding.exact else ""
                member = binding._replace(dotted=dotted)
                self._bind_pattern(part["value"] or part["left"] or part, member, rebind=rebind)
        elif target.role not in ("member", "index") and target.kind != "composite_literal":
            for part in target.children:
                if part.field not in ("type", "value", "right"):
                    self._bind_pattern(part, Binding(binding.source), rebind=rebind)

    def _bind_definition(self, node: Node) -> None:
        if name := node.text_of("name"):
            if node.kind.startswith("method_") or node.scope.kind == "class_definition":
                self.methods[name] = node
            else:
                self._bind(node.scope, name, Binding(node, exact=True))
        listed = node["parameters"]
        for index, parameter in enumerate(listed.children if listed else filter(None, [node["parameter"]])):
            if self._dialect.means(parameter.text_of("type"), "context_type"):
                self._bind(node, parameter.text_of("name"), Binding(dotted=CONTEXT))
            else:  # the first remembers its function, which may turn out to be a JavaScript test
                self._bind_pattern(parameter, Binding(None if index else node))

    def _bind_imports(self, node: Node) -> None:
        for item in self._dialect.imports(node):
            self.imports.append((item.loaded, node))
            if item.bound == "*":
                self.stars = [*self.stars[-20:], item.target]
            else:
                self._bind(node.scope, item.bound, Binding(dotted=item.target))
