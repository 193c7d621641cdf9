"""Lowering statements to terms.

Every variable becomes one of its function. A `let` or `const` that does not behave like one, because it can be
used too early or is captured in a loop, is marked "fresh" where its block begins.
"""

from collections.abc import Callable, Iterable

from tree_sitter import Node

from prc.languages.javascript.behaviour import nodes
from prc.languages.javascript.behaviour.nodes import NotLoweredError, has, part, parts
from prc.languages.javascript.behaviour.operations.expressions import ExpressionLowering
from prc.languages.javascript.behaviour.operations.scopes import LEXICAL
from prc.languages.javascript.behaviour.operations.terms import NOTHING, UNDEFINED, Term
from prc.syntax import ancestors, text_of

_INERT = ("const", "function", "regexp", "array", "object", "property")


class StatementLowering(ExpressionLowering):
    """Lowers the body of one scope."""

    def body(self) -> Term:
        """All that the scope runs."""
        node, body = self.scope.node, self.scope.body
        if node.type in nodes.FIELDS:
            return ("block", ("return", self.value(node.child_by_field_name("value"), "[field]")))
        if body.type not in ("statement_block", "program"):
            return ("block", ("return", self.value(body)))
        prologue = nodes.directives(body)
        said = {text_of(parts(directive)[0])[1:-1] for directive in prologue} - {"use strict"}
        first = [("directive", text) for text in sorted(said)]
        return _flat([*first, self._block(body, parts(body)[len(prologue) :])])

    def parameters(self) -> Term:
        """How the function takes its arguments."""

        def lowered(parameter: Node) -> Term:
            stored = any(has(parameter, mark) for mark in ("accessibility_modifier", "readonly"))
            names = [text_of(name) for name in nodes.bound_names(parameter)]
            return ("stored", *names, self.bind(parameter)) if stored else self.bind(parameter)

        return ("parameters", *map(lowered, nodes.parameters(self.scope.node)))

    def statement(self, node: Node | None) -> Term:
        """A statement, as a block."""
        if (
            node is None
            or node.type in nodes.ERASED
            or node.type in ("empty_statement", "debugger_statement")
        ):
            return NOTHING
        lower: Callable[[Node], Term] = getattr(self, f"_{node.type}", self.verbatim)
        return _flat([lower(node)])

    def _block(self, block: Node, statements: list[Node]) -> Term:
        if has(block, "using_declaration") or any(has(s, "using") for s in statements):
            return self.verbatim(block)
        declared = [node.child_by_field_name("declaration") or node for node in statements]
        hoisted = [self._hoisted(node) for node in declared if node.type in nodes.DECLARED_FUNCTIONS]
        loads = [self._load(node) for node in statements if node.child_by_field_name("source")]
        once = dict.fromkeys(load for load in loads if load != NOTHING)
        return _flat([*once, *self._fresh(block), *hoisted, *map(self.statement, statements)])

    def _fresh(self, block: Node) -> list[Term]:
        own = (v for same in self.scope.variables.values() for v in same if v.block == block)
        return [
            ("fresh", variable.key)
            for variable in own
            if (variable.kind in LEXICAL and variable.used_early)
            or (variable.kind != "var" and variable.captured and variable.in_loop)
        ]

    def _hoisted(self, node: Node) -> Term:
        if not self.scope.strict and self.scope.block_of(node) != self.scope.body:
            raise NotLoweredError("it declares a function in a block, outside strict mode")
        return self._declare(part(node, "name"), self.function(node))

    def _declare(self, target: Node, value: Term) -> Term:
        term = self.assign_name(text_of(target), target, value, True) if not target.child_count else None
        if term and term[0] == "set":
            variable = term[1].variable
            unread = not variable.uses and not variable.exported
            already = value == UNDEFINED and not variable.in_loop and variable.kind in LEXICAL
            if already or (unread and _is_inert(value)):
                return NOTHING
        return ("do", term or self.assign(target, value, declaring=True))

    def _variable_declaration(self, node: Node) -> Term:
        keyword, found = node.children[0].type, []
        for declarator in parts(node):
            target, value = part(declarator, "name"), declarator.child_by_field_name("value")
            if value or keyword == "let":
                found.append(self._declare(target, self.value(value, text_of(target))))
            elif keyword == "const":
                raise NotLoweredError("a constant has no value")
        if keyword == "var" and self.scope.parent is None and self.scope.is_script:
            found.append(("property of the global object",))
        return _flat(found)

    _lexical_declaration = _variable_declaration

    def _class_declaration(self, node: Node) -> Term:
        return self._declare(part(node, "name"), self.value(node))

    _abstract_class_declaration = _class_declaration

    def _function_declaration(self, _: Node) -> Term:
        return NOTHING

    _generator_function_declaration = _import_statement = _function_declaration

    def _load(self, node: Node) -> Term:
        """The loading of a module for `import` or `export from`, and what each imported name stands for."""
        if has(node, "type"):
            return NOTHING
        imported = [v for same in self.scope.variables.values() for v in same if v.kind == "import"]
        own = [v for v in imported if nodes.contains(node, v.declarations[0])]
        if self.scope.file.elides_imports and own and not any(variable.uses for variable in own):
            return NOTHING
        source = self.value(part(node, "source"))
        return ("load", source, *(child.text for child in parts(node) if child.type == "import_attribute"))

    def _export_statement(self, node: Node) -> Term:
        declaration = node.child_by_field_name("declaration")
        if has(node, "type") or (declaration and declaration.type in nodes.ERASED):
            return NOTHING
        if has(node, "decorator"):
            return self.verbatim(node)
        if declaration:
            targets = parts(declaration) if declaration.type in nodes.DECLARATIONS else [declaration]
            named = [part(target, "name") for target in targets]
            names = [name for n in named for name in (nodes.bound_names(n) if n.child_count else [n])]
            pairs = [("default" if has(node, "default") else text_of(name), name) for name in names]
            exports = [("export", public, self.name(text_of(name), name)) for public, name in pairs]
            return _flat([self.statement(declaration), *exports])
        clause = next((child for child in parts(node) if child.type == "export_clause"), None)
        if clause is None:
            value = node.child_by_field_name("value")
            return ("export", "default", self.value(value, "default")) if value else self.verbatim(node)
        source, exports = node.child_by_field_name("source"), []
        for specifier in (specifier for specifier in parts(clause) if not has(specifier, "type")):
            name = text_of(part(specifier, "name"))
            meant = ("from", self.value(source), name) if source else self.name(name, specifier)
            exports.append(("export", text_of(specifier.child_by_field_name("alias")) or name, meant))
        return _flat(sorted(exports, key=lambda export: export[1]))

    def _expression_statement(self, node: Node) -> Term:
        return ("do", self.value(parts(node)[0]))

    def _statement_block(self, node: Node) -> Term:
        return self._block(node, parts(node))

    def _branch(self, node: Node) -> Term:
        if node.type in ("lexical_declaration", "class_declaration", *nodes.DECLARED_FUNCTIONS):
            raise NotLoweredError("a declaration lacks the block that it needs")
        return self.statement(node)

    def _if_statement(self, node: Node) -> Term:
        other = node.child_by_field_name("alternative")
        branches = (
            self._branch(part(node, "consequence")),
            self._branch(parts(other)[0]) if other else NOTHING,
        )
        return ("if", self.value(part(node, "condition")), *branches)

    def _return_statement(self, node: Node) -> Term:
        value = next(iter(parts(node)), None)
        awaited = value and has(self.scope.node, "async") and has(self.scope.node, "*")
        return ("return", ("await", self.value(value)) if awaited else self.value(value))

    def _throw_statement(self, node: Node) -> Term:
        return ("throw", self.value(parts(node)[0]))

    def _break_statement(self, node: Node) -> Term:
        """A jump says how many loops, switches and labelled blocks it leaves, so that labels need not match."""
        label, kind = text_of(node.child_by_field_name("label")), node.children[0].type
        for left, target in enumerate(around for around in ancestors(node) if _is_target(around)):
            labels = [target] if target.type == "labeled_statement" else []
            while (outer := (labels[-1] if labels else target).parent) and outer.type == "labeled_statement":
                labels.append(outer)
            nearest = target.type in nodes.LOOPS or (kind, target.type) == ("break", "switch_statement")
            if label in (text_of(part(each, "label")) for each in labels) if label else nearest:
                return ("jump", kind, left)
        raise NotLoweredError("a jump has no target")

    _continue_statement = _break_statement

    def _labeled_statement(self, node: Node) -> Term:
        body = self._branch(part(node, "body"))
        return ("labelled", body) if _is_target(node) else body

    def _while_statement(self, node: Node) -> Term:
        first = node.type == "do_statement"
        return (
            "loop",
            first,
            self.value(part(node, "condition")),
            UNDEFINED,
            self._branch(part(node, "body")),
        )

    _do_statement = _while_statement

    def _for_statement(self, node: Node) -> Term:
        start, test, step = map(node.child_by_field_name, ("initializer", "condition", "increment"))
        declares = start is None or start.type in nodes.DECLARATIONS or start.type.endswith("_statement")
        first = self.statement(start) if declares else ("do", self.value(start))
        if test and test.type.endswith("_statement"):
            test = next(iter(parts(test)), None)
        condition = self.value(test) if test else ("const", "boolean", True)
        loop = ("loop", False, condition, self.value(step), self._branch(part(node, "body")))
        fresh = self._fresh(node)
        return ("each time", *fresh, first, loop) if fresh else _flat([first, loop])

    def _for_in_statement(self, node: Node) -> Term:
        kind = part(node, "operator").type, has(node, "await"), text_of(node.child_by_field_name("value"))
        target = self.bind(part(node, "left"), declaring=node.child_by_field_name("kind") is not None)
        source, body = self.value(part(node, "right")), self._branch(part(node, "body"))
        return ("each", kind, _flat(self._fresh(node)), target, source, body)

    def _switch_statement(self, node: Node) -> Term:
        body, cases = part(node, "body"), []
        for case in parts(body):
            test, statements = case.child_by_field_name("value"), case.children_by_field_name("body")
            if any(statement.type in nodes.DECLARED_FUNCTIONS for statement in statements):
                return self.verbatim(node)
            cases.append(("case", test and self.value(test), _flat(map(self.statement, statements))))
        return ("switch", self.value(part(node, "value")), _flat(self._fresh(body)), *cases)

    def _try_statement(self, node: Node) -> Term:
        handler, last = node.child_by_field_name("handler"), node.child_by_field_name("finalizer")
        caught = handler and handler.child_by_field_name("parameter")
        bound = caught and self.bind(caught)
        if bound and bound[0] == "set" and not bound[1].variable.uses:
            bound = None
        handling = handler and _flat([*self._fresh(handler), self.statement(part(handler, "body"))])
        ending = self.statement(last and part(last, "body"))
        return ("try", self.statement(part(node, "body")), bound, handling, ending)

    def _with_statement(self, _: Node) -> Term:
        raise NotLoweredError("it uses with")


def _flat(statements: Iterable[Term]) -> Term:
    return ("block", *(inner for s in statements for inner in (s[1:] if s[0] == "block" else [s])))


def _is_target(node: Node) -> bool:
    """Whether a jump can lead to it. A label on a loop or a switch adds no target."""
    if node.type != "labeled_statement":
        return node.type in nodes.LOOPS or node.type == "switch_statement"
    return not _is_target(part(node, "body")) and part(node, "body").type != "labeled_statement"


def _is_inert(term: Term) -> bool:
    return term[0] in _INERT and all(_is_inert(inner) for inner in term[1:] if isinstance(inner, tuple))
