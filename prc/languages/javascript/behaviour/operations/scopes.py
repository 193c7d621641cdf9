"""The variables of one function: where each is declared and used, and whether it can be used too early."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from attrs import Factory, define, field
from tree_sitter import Node

from prc.languages.javascript.behaviour import nodes
from prc.languages.javascript.behaviour.nodes import NotLoweredError, bound_names, contains, part
from prc.syntax import ancestors, text_of

LEXICAL = ("let", "const", "class")
_OWN_SCOPE = nodes.FUNCTIONS | nodes.FIELDS | {"class_static_block"}
_BLOCKS = _OWN_SCOPE | {"statement_block", "switch_body", "for_statement", "for_in_statement", "program"}
_NAMES = frozenset(
    {"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}
    | {"this", "super", "meta_property", "undefined"}
)
_IMPLICIT = ("this", "super", "arguments", "new.target")
_TARGETS = {
    "assignment_expression": "left",
    "augmented_assignment_expression": "left",
    "update_expression": "argument",
}


class Use(NamedTuple):
    """A name where it is read or assigned, or the inner function that does so."""

    node: Node
    writes: bool


@define
class ScopedFile:
    """What all scopes of one version of a file share."""

    in_cycle: bool  # its exported functions can be called before its first statement has run
    elides_imports: bool  # TypeScript drops an import that is only used as a type
    by_position: bool = False  # tell variables apart by order of declaration, so that renaming is no change
    once_loaded: bool = False  # take for granted that no function meets a module's variable too early
    free: dict[bytes | None, dict[str, bool]] = Factory(dict)  # a function's text -> outer name -> assigned


@define(eq=False, slots=False)
class Variable:
    """One binding of a name."""

    name: str
    kind: str  # var, let, const, class, function, parameter, import, self or implicit
    scope: "LexicalScope" = field(repr=False)
    block: Node
    declarations: list[Node]
    uses: list[Use] = Factory(list)
    key: tuple[object, ...] = ()  # equal for the old and the new version of a variable
    inferred: dict[object, tuple[frozenset[str], list[str]]] = Factory(dict)  # kinds, and their assumptions

    @cached_property
    def exported(self) -> bool:
        """Whether other files can see it: by `export`, or as a global of a classic script."""
        if self.scope.parent or self.block != self.scope.node:
            return False
        holders = [*self.declarations, *(d.parent for d in self.declarations if d.parent)]
        return self.scope.is_script or any(h.parent and h.parent.type == "export_statement" for h in holders)

    @cached_property
    def captured(self) -> bool:
        """Whether code outside its own function can see it."""
        aliased = self.kind == "parameter" and self.scope.aliases_arguments
        return aliased or self.exported or any(use.node.type in _OWN_SCOPE for use in self.uses)

    @cached_property
    def reassigned(self) -> bool:
        """Whether it can get a second value."""
        aliased = self.kind == "parameter" and self.scope.aliases_arguments
        again = self.kind == "var" and (len(self.declarations) > 1 or self.in_loop or self.used_early)
        return aliased or again or self.kind == "import" or any(use.writes for use in self.uses)

    @cached_property
    def in_loop(self) -> bool:
        """Whether its declaration can run more than once in a call."""
        for node in (self.declarations[0], *ancestors(self.declarations[0])):
            if node == self.scope.node or node.type in nodes.LOOPS:
                return node != self.scope.node
        return False

    @cached_property
    def used_early(self) -> bool:
        """Whether a use can come before its declaration has run."""
        if self.scope.file.in_cycle and self.exported and not self.scope.file.once_loaded:
            return True
        return any(self._too_early(use.node, {self}) for use in self.uses)

    def _too_early(self, use: Node, seen: set["Variable"]) -> bool:
        declaration, scope = self.declarations[0], self.scope
        if use.type in _OWN_SCOPE and scope.parent is None and scope.file.once_loaded:
            return False
        ready, block = declaration.end_byte, scope.block_of(declaration)
        if declaration.type == "for_in_statement":
            ready, block = part(declaration, "body").start_byte, declaration
        elif block.type == "switch_body":
            block = next(node for node in ancestors(declaration) if node.parent == block)
        elif self.kind == "var" and declaration.parent and declaration.parent.parent != block:
            block = declaration.parent if not self.exported else block  # as in `if (a) var b = 1`
        if use.type not in nodes.DECLARED_FUNCTIONS and use.start_byte >= ready and contains(block, use):
            return False
        named = scope.variable_holding(use)
        if named is None or (named.exported and scope.file.in_cycle):
            return True
        if named in seen:
            return False
        seen.add(named)
        return any(self._too_early(other.node, seen) for other in named.uses)

    def references(self) -> Iterator[tuple["LexicalScope", Use]]:
        """Each place that names it, also in inner functions."""
        pending = [(self.scope, use) for use in self.uses]
        while pending:
            scope, use = pending.pop()
            if use.node.type in _OWN_SCOPE:
                inner = scope.inner(use.node)
                pending += [(inner, other) for other in inner.outer_uses[self.name]]
            else:
                yield scope, use


class LexicalScope:
    """A file, a function or a class field, without the functions in it."""

    def __init__(
        self, node: Node, parent: "LexicalScope | None", file: ScopedFile, bound: bool = False
    ) -> None:
        """A `bound` function has the `this` of its parent, as after `.bind(this)`."""
        self.node, self.parent, self.file = node, parent, file
        self.depth: int = parent.depth + 1 if parent else 0
        self.body = node.child_by_field_name("body") or node
        self.variables: dict[str, list[Variable]] = defaultdict(list)
        self.outer_uses: dict[str, list[Use]] = defaultdict(list)
        self.has_try = False
        self._inner: dict[int, LexicalScope] = {}
        self._declared: set[int] = set()
        self._written: set[int] = set()
        for name in _IMPLICIT if node.type != "arrow_function" else ():
            if name != "this" or not bound:
                self.variables[name].append(Variable(name, "implicit", self, node, [node]))
        for name, use in self._walk():
            variable = self._own(name, use.node)
            (variable.uses if variable else self.outer_uses[name]).append(use)
        self._number()

    @cached_property
    def strict(self) -> bool:
        """Whether its code is in strict mode."""
        if any(text_of(nodes.parts(d)[0])[1:-1] == "use strict" for d in nodes.directives(self.body)):
            return True
        if self.parent is None:
            return nodes.is_module(self.node)
        return self.parent.strict or any(node.type == "class_body" for node in ancestors(self.node))

    @cached_property
    def is_script(self) -> bool:
        """Whether this is a file that is no kind of module."""
        return not nodes.is_module(self.node) and not {"require", "module", "exports"} & {*self.outer_uses}

    @cached_property
    def aliases_arguments(self) -> bool:
        """Whether assigning to `arguments` would assign to a parameter."""
        return any(variable.uses for variable in self.variables.get("arguments", ())) and not self.strict

    def resolve(self, name: str, at: Node) -> Variable | None:
        """The variable that a name means at a place. None for a global."""
        return self._own(name, at) or (self.parent.resolve(name, self.node) if self.parent else None)

    def inner(self, function: Node) -> "LexicalScope":
        """The scope of a function in this one."""
        if function.id not in self._inner:
            self._inner[function.id] = LexicalScope(function, self, self.file)
        return self._inner[function.id]

    def free_names(self, function: Node) -> dict[str, bool]:
        """The outer names that an inner function uses, and whether it assigns each."""
        if (text := function.text) not in self.file.free:
            uses = self.inner(function).outer_uses
            self.file.free[text] = {name: any(use.writes for use in uses[name]) for name in uses}
        return self.file.free[text]

    def block_of(self, node: Node) -> Node:
        """The innermost block around a node."""
        return next(around for around in ancestors(node) if around.type in _BLOCKS)

    def variable_holding(self, function: Node) -> Variable | None:
        """The variable that is the only way to a function, if there is one."""
        named = function if function.type in nodes.DECLARED_FUNCTIONS else nodes.holder(function)
        if function.type in nodes.FUNCTIONS and (named == function or named.type == "variable_declarator"):
            return self._own(text_of(named.child_by_field_name("name")), named)
        return None

    def _own(self, name: str, at: Node) -> Variable | None:
        around = [v for v in self.variables.get(name, ()) if v.block == self.node or contains(v.block, at)]
        return max(around, key=_innermost, default=None)

    def _walk(self) -> list[tuple[str, Use]]:
        name = self.node.child_by_field_name("name")
        if name and self.node.type in nodes.FUNCTION_VALUES:
            self._declare(name, "self", self.node, self.node)
        for parameter in nodes.parameters(self.node):
            self._declare(parameter, "parameter", self.node, parameter)
        uses: list[tuple[str, Use]] = []
        pending = [child for child in reversed(self.node.named_children) if child != name]
        while pending:
            node = pending.pop()
            kind = node.type
            if kind in _NAMES:
                if node.id not in self._declared:
                    uses.append((text_of(node), Use(node, node.id in self._written)))
            elif kind in _OWN_SCOPE:
                if kind in nodes.DECLARED_FUNCTIONS:
                    self._declare(part(node, "name"), "function", self.block_of(node), node)
                uses += [(free, Use(node, writes)) for free, writes in self.free_names(node).items()]
                pending += [child for child in node.named_children if child.type == "computed_property_name"]
            elif kind not in nodes.ERASED:
                if kind in ("jsx_opening_element", "jsx_self_closing_element"):
                    uses.append(("React", Use(node, False)))
                self._note(node, kind)
                pending += reversed(node.named_children)
        return uses

    def _note(self, node: Node, kind: str) -> None:
        if kind in _TARGETS:
            self._written.update(name.id for name in bound_names(part(node, _TARGETS[kind])))
        elif kind == "variable_declarator" and node.parent:
            self._declare(part(node, "name"), node.parent.children[0].type, self.block_of(node), node)
        elif kind == "for_in_statement":
            if keyword := node.child_by_field_name("kind"):
                self._declare(part(node, "left"), keyword.type, node, node)
            else:
                self._written.update(name.id for name in bound_names(part(node, "left")))
        elif kind == "catch_clause" and (caught := node.child_by_field_name("parameter")):
            self._declare(caught, "parameter", node, node)
        elif kind in nodes.CLASSES and (name := node.child_by_field_name("name")):
            self._declare(name, "class", node if kind == "class" else self.block_of(node), node)
        elif kind == "enum_declaration":
            self._declare(part(node, "name"), "var", self.body, node)
        elif kind in ("import_specifier", "namespace_import", "import_clause"):
            names = [child for child in node.named_children if child.type == "identifier"]
            self._declared.update(name.id for name in names)
            for name in names[-1:]:
                self._declare(name, "import", self.node, node)
        elif kind in ("try_statement", "using_declaration"):
            self.has_try = True

    def _declare(self, pattern: Node, kind: str, block: Node, declaration: Node) -> None:
        for node in [pattern] if pattern.type == "type_identifier" else bound_names(pattern):
            name, home = text_of(node), self.body if kind == "var" else block
            self._declared.add(node.id)
            top = (self.body, self.node)
            for other in self.variables[name]:
                clash = other.block == home or (home in top and other.block in top)
                if other.kind in ("self", "implicit") or not clash:
                    continue
                if kind in LEXICAL or other.kind in LEXICAL:
                    raise NotLoweredError(f"{name} is declared twice")
                other.declarations.append(declaration)
                other.uses.append(Use(node, True))
                break
            else:
                self.variables[name].append(Variable(name, kind, self, home, [declaration]))

    def _number(self) -> None:
        declared = [v for same in self.variables.values() for v in same]
        declared.sort(key=lambda variable: variable.declarations[0].start_byte)
        counts: dict[object, int] = defaultdict(int)
        for variable in declared:
            name = variable.name
            if variable.kind == "var" and any(self._own(name, d) != variable for d in variable.declarations):
                raise NotLoweredError(f"{name} is declared twice")
            apart = variable.kind in ("implicit", "self")
            group = (name, variable.kind) if apart else "" if self.file.by_position else name
            if variable.kind == "import":
                variable.key = (self.depth, *_imported(variable.declarations[0]))
            else:
                variable.key = (self.depth, group, counts[group])
                counts[group] += 1


def _imported(specifier: Node) -> tuple[str, str]:
    statement = next(node for node in ancestors(specifier) if node.type == "import_statement")
    name = text_of(specifier.child_by_field_name("name"))
    whole = "*" if specifier.type == "namespace_import" else "default"
    return text_of(part(statement, "source"))[1:-1], name or whole


def _innermost(variable: Variable) -> tuple[int, int, bool]:
    return variable.block.start_byte, -variable.block.end_byte, variable.kind not in ("self", "implicit")
