"""Lowering expressions to terms. Types are erased, and names are resolved to variables."""

from collections.abc import Callable

from tree_sitter import Node

from prc.languages.javascript.behaviour import nodes
from prc.languages.javascript.behaviour.nodes import NotLoweredError, bare, has, part, parts
from prc.languages.javascript.behaviour.operations import terms
from prc.languages.javascript.behaviour.operations.scopes import LEXICAL, LexicalScope
from prc.languages.javascript.behaviour.operations.terms import UNDEFINED, FunctionTerm, Name, Term, string
from prc.syntax import text_of, walk

_ACCESSES = ("member_expression", "subscript_expression")
_LINKS = {"member_expression": "object", "subscript_expression": "object", "call_expression": "function"}
_CONSTANTS = {
    "undefined": UNDEFINED,
    "NaN": terms.number(float("nan")),
    "Infinity": terms.number(float("inf")),
}
_TEXTS = ("binary", "template")
_LOGICAL = ("&&", "||", "??")
_MEANINGFUL = ("static", "async", "get", "set", "*", "accessor", "static get")


class ExpressionLowering:
    """Lowers the expressions of one scope."""

    def __init__(self, scope: LexicalScope) -> None:
        self.scope = scope

    def value(self, node: Node | None, name: str = "") -> Term:
        """The term of an expression. A function with no name of its own gets `name`."""
        if node is None:
            return UNDEFINED
        node = bare(node)
        if node.type in nodes.FUNCTION_VALUES:
            return self.function(node, name)
        if node.type in nodes.CLASSES:
            return self._class(node, name)
        if node.type in _LINKS:
            linked = self._link(node, name)
            return ("chain", linked) if _is_optional(node) else linked
        lower: Callable[[Node], Term] = getattr(self, f"_{node.type}", self.verbatim)
        return lower(node)

    def verbatim(self, node: Node) -> Term:
        """For syntax that is only equal to itself: its tokens, and what its names mean."""
        leaves = [leaf for leaf in walk(node) if not leaf.child_count and leaf.type != "comment"]
        names = [self.name(text_of(leaf), leaf) for leaf in leaves if leaf.type in ("identifier", "this")]
        return ("verbatim", self.scope.strict, tuple(leaf.text for leaf in leaves), *names)

    def name(self, name: str, at: Node) -> Term:
        """Reading a name."""
        variable = self.scope.resolve(name, at)
        if variable is None:
            if name == "eval":
                raise NotLoweredError("it uses eval")
            return _CONSTANTS.get(name, ("global", name))
        key = (*variable.key, variable.scope.strict) if variable.kind == "implicit" else variable.key
        return ("read", Name(key, variable.kind in LEXICAL and variable.used_early, variable))

    def function(self, node: Node, name: str = "", bound: bool = False) -> Term:
        """Making a function."""
        outer: list[Term] = []
        for free, writes in self.scope.free_names(node).items():
            outer.append(self.assign_name(free, node, UNDEFINED) if writes else self.name(free, node))
        own = text_of(node.child_by_field_name("name")) if node.type != "method_definition" else ""
        name = "bound " * bound + (own or name)
        return (
            "function",
            FunctionTerm(node.text, tuple(outer), self.scope.strict, name, bound, node, self.scope),
        )

    def assign_name(self, name: str, at: Node, value: Term, declaring: bool = False) -> Term:
        """Giving a variable a value."""
        read = self.name(name, at)
        if read[0] != "read":
            return ("set global", self.scope.strict, name, value)
        if read[1].variable.kind in ("const", "import", "self") and not declaring:
            return ("set constant", self.scope.strict, read, value)
        return ("initialise" if declaring and read[1].checked else "set", read[1], value)

    def assign(self, target: Node, value: Term, declaring: bool = False) -> Term:
        """Giving a value to a variable, a property or a pattern."""
        target = bare(target)
        if target.type in _ACCESSES:
            return ("put", self.scope.strict, *self._place(target), value)
        if target.type == "object_pattern":
            entries = tuple(self._entry(entry, declaring) for entry in parts(target))
            plain = entries and all(entry[0] == "entry" for entry in entries)
            return ("unpack" if plain else "unpack rest", value, *entries)
        if target.type == "array_pattern":
            items = [item and self.bind(item, declaring) for item in _with_holes(target)]
            return ("unpack items", value, *items)
        return self.assign_name(text_of(target), target, value, declaring)

    def bind(self, pattern: Node, declaring: bool = True) -> Term:
        """Giving the value at hand to a parameter, or to a part of a pattern."""
        if pattern.type == "rest_pattern":
            return ("rest", self.bind(parts(pattern)[0], declaring))
        fields = ("pattern", "value") if pattern.type in nodes.PARAMETERS else ("left", "right")
        target, default = map(pattern.child_by_field_name, fields)
        if target is None or default is None:
            return self.bind(target, declaring) if target else self.assign(pattern, ("given",), declaring)
        return self.assign(target, ("default", self.value(default, _name_for(target))), declaring)

    def _entry(self, entry: Node, declaring: bool) -> Term:
        if entry.type == "rest_pattern":
            return self.bind(entry, declaring)
        if entry.type == "pair_pattern":
            key, target = self._key(part(entry, "key")), part(entry, "value")
        else:
            key, target = string(text_of(entry.child_by_field_name("left") or entry)), entry
        bound = self.bind(target, declaring)
        simple = key[0] == "const" and bound[0] in ("set", "initialise", "unpack")
        return ("entry" if simple else "ordered entry", key, bound)

    def _key(self, node: Node) -> Term:
        if node.type == "computed_property_name":
            return self.value(parts(node)[0])
        if node.type == "private_property_identifier":
            return ("const", "private", text_of(node))
        return self.value(node) if node.type in ("string", "number") else string(text_of(node))

    def _place(self, access: Node) -> tuple[Term, Term]:
        target = self._before(access)
        if index := access.child_by_field_name("index"):
            return target, self.value(index)
        return target, self._key(part(access, "property"))

    def _before(self, link: Node) -> Term:
        """What a link of a chain applies to. Parentheses end the chain."""
        before = _previous(link)
        term = self._link(before) if before.type in _LINKS else self.value(before)
        return ("optional", term) if _asks(link) else term

    def _link(self, node: Node, name: str = "") -> Term:
        if node.type in _ACCESSES:
            return ("get", *self._place(node))
        callee, given = bare(part(node, "function")), part(node, "arguments")
        plain = given.type == "template_string" and not has(given, "template_substitution")
        if plain and self.value(callee) == ("get", ("global", "String"), string("raw")):
            return string(text_of(given)[1:-1].replace("\r\n", "\n"))
        if given.type == "template_string" or (callee != _previous(node) and _is_optional(callee)):
            return self.verbatim(node)
        arguments = tuple(map(self.value, parts(given)))
        if callee.type not in _ACCESSES:
            return ("call", self._before(node), *arguments)
        target, key = self._place(callee)
        if target[0] == "function" and key == string("bind") and len(arguments) == 1:
            function = target[1]
            own_this = self.scope.inner(function.node).variables.get("this", [])
            if arguments[0] == self.name("this", node) or (
                arguments[0][0] in ("read", "const") and not any(this.uses for this in own_this)
            ):
                return self.function(function.node, bound=True)
        return ("method", _asks(node), target, key, *arguments)

    def _identifier(self, node: Node) -> Term:
        return self.name(text_of(node), node)

    _this = _super = _undefined = _meta_property = _identifier

    def _null(self, _: Node) -> Term:
        return terms.NULL

    def _true(self, node: Node) -> Term:
        return terms.boolean(node.type == "true")

    _false = _true

    def _number(self, node: Node) -> Term:
        return terms.number_literal(text_of(node)) or self.verbatim(node)

    def _string(self, node: Node) -> Term:
        return terms.string_literal(text_of(node)[1:-1]) or self.verbatim(node)

    def _regex(self, node: Node) -> Term:
        return terms.pattern_literal(
            text_of(part(node, "pattern")), text_of(node.child_by_field_name("flags"))
        )

    def _template_string(self, node: Node) -> Term:
        source, at = node.text or b"", 1
        pieces: list[Term | None] = []
        for hole in (child for child in node.named_children if child.type == "template_substitution"):
            pieces.append(terms.string_literal(source[at : hole.start_byte - node.start_byte].decode()))
            pieces.append(self.value(parts(hole)[0]))
            at = hole.end_byte - node.start_byte
        pieces.append(terms.string_literal(source[at:-1].decode()))
        if None in pieces:
            raise NotLoweredError("a template has an octal escape")
        return ("template", *pieces) if at > 1 else pieces[0] or UNDEFINED

    def _array(self, node: Node) -> Term:
        return ("array", *(self.value(item) if item else ("hole",) for item in _with_holes(node)))

    def _spread_element(self, node: Node) -> Term:
        return ("spread", self.value(parts(node)[0]))

    def _object(self, node: Node) -> Term:
        return ("object", *map(self._property, parts(node)))

    def _property(self, node: Node) -> Term:
        if node.type == "spread_element":
            return self._spread_element(node)
        if node.type == "shorthand_property_identifier":
            return ("property", string(text_of(node)), self._identifier(node))
        named = part(node, "key" if node.type == "pair" else "name")
        key = self._key(named)
        name = str(key[2]) if key[0] == "const" else "[computed]"
        if node.type != "pair":
            kind = "getter" if has(node, "get") else "setter" if has(node, "set") else "property"
            return (kind, key, self.function(node, name))
        sets_prototype = name == "__proto__" and named.type != "computed_property_name"
        return ("prototype" if sets_prototype else "property", key, self.value(part(node, "value"), name))

    def _class(self, node: Node, name: str) -> Term:
        body = part(node, "body")
        if has(node, "decorator") or any(m.type == "decorator" or has(m, "decorator") for m in parts(body)):
            return self.verbatim(node)  # a decorator can be given the types
        heritage = [
            parts(child)[0] for child in parts(node) if child.type == "class_heritage" and parts(child)
        ]
        bases = [self.value(base.child_by_field_name("value") or base) for base in heritage]
        members = [self._member(m) for m in parts(body) if not has(m, "declare") and not has(m, "abstract")]
        return ("class", text_of(node.child_by_field_name("name")) or name, ("extends", *bases), *members)

    def _member(self, node: Node) -> Term:
        named = node.child_by_field_name("name") or node.child_by_field_name("property")
        key = self._key(named) if named else UNDEFINED
        special = key in (string("constructor"), string("prototype")) and named and named.type[0] == "c"
        marks = [child.type for child in node.children if child.type in _MEANINGFUL]
        return ("member", node.type, special, " ".join(marks), key, self.function(node))

    def _new_expression(self, node: Node) -> Term:
        given, maker = node.child_by_field_name("arguments"), part(node, "constructor")
        arguments = [self.value(argument) for argument in parts(given)] if given else []
        if nodes.holder(node).type == "throw_statement":
            arguments[:1] = [("message", first) if first[0] in _TEXTS else first for first in arguments[:1]]
        return ("new", self.value(maker), *arguments)

    def _await_expression(self, node: Node) -> Term:
        return ("await", self.value(parts(node)[0]))

    def _yield_expression(self, node: Node) -> Term:
        return ("yield", has(node, "*"), self.value(next(iter(parts(node)), None)))

    def _sequence_expression(self, node: Node) -> Term:
        return ("sequence", *map(self.value, parts(node)))

    def _ternary_expression(self, node: Node) -> Term:
        return ("choice", *(self.value(part(node, f)) for f in ("condition", "consequence", "alternative")))

    def _unary_expression(self, node: Node) -> Term:
        operator, operand = part(node, "operator").type, self.value(part(node, "argument"))
        if operator == "delete":
            by_name = operand[0] != "get"
            return self.verbatim(node) if by_name else ("delete", self.scope.strict, *operand[1:])
        if operator == "typeof" and operand[0] == "global":
            return ("unary", "typeof", ("global or undefined", operand[1]))
        if operator == "-" and operand[:2] == ("const", "number"):
            return terms.number(-float(operand[2]))
        return ("not", operand) if operator == "!" else ("unary", operator, operand)

    def _binary_expression(self, node: Node) -> Term:
        operator, left, right = part(node, "operator").type, part(node, "left"), part(node, "right")
        inner = {part(side, "operator").type for side in (left, right) if side.type == node.type}
        mixed = {operator, *inner} & {*_LOGICAL}
        if ("??" in mixed and len(mixed) > 1) or (operator == "**" and left.type == "unary_expression"):
            raise NotLoweredError("an operator lacks the parentheses that it needs")
        operands = self.value(left), self.value(right)
        return (operator, *operands) if operator in _LOGICAL else ("binary", operator, *operands)

    def _assignment_expression(self, node: Node) -> Term:
        target = part(node, "left")
        return self.assign(target, self.value(part(node, "right"), _name_for(target)))

    def _augmented_assignment_expression(self, node: Node) -> Term:
        operator, target = part(node, "operator").type[:-1], bare(part(node, "left"))
        value = self.value(part(node, "right"), _name_for(target) if operator in _LOGICAL else "")
        if target.type in _ACCESSES:
            kind = "put unless" if operator in _LOGICAL else "update"
            return (kind, self.scope.strict, operator, *self._place(target), value)
        if operator in _LOGICAL:
            return (operator, self.value(target), self.assign(target, value))
        return self.assign(target, ("binary", operator, self.value(target), value))

    def _update_expression(self, node: Node) -> Term:
        target, operator = part(node, "argument"), part(node, "operator")
        place = self.assign(target, UNDEFINED)
        if place[0] != "set":
            return ("step property", operator.type, node.children[0] == operator, place)
        return ("step", operator.type[0], node.children[0] == operator, place[1])

    def _jsx_element(self, node: Node) -> Term:
        def lowered(child: Node) -> object:
            if child.type == "jsx_expression":
                return ("embedded", *map(self.value, parts(child)))
            if child.type in ("identifier", "this"):
                return (child.text, self._identifier(child))
            leaf = child.type == "string" or not child.child_count
            return child.text if leaf else (child.type, *map(lowered, parts(child)))

        return ("jsx", self.name("React", node), lowered(node))

    _jsx_self_closing_element = _jsx_element


def _name_for(target: Node) -> str:
    return text_of(target) if target.type in ("identifier", "shorthand_property_identifier_pattern") else ""


def _with_holes(array: Node) -> list[Node | None]:
    items: list[Node | None] = [None]
    for child in array.children[1:-1]:
        if child.type == ",":
            items.append(None)
        elif child.type != "comment":
            items[-1] = child
    return items if items[-1] else items[:-1]


def _previous(link: Node) -> Node:
    before = part(link, _LINKS[link.type])
    while before.type == "non_null_expression":
        before = parts(before)[0]
    return before


def _asks(link: Node) -> bool:
    return has(link, "optional_chain") or has(link, "?.")


def _is_optional(link: Node) -> bool:
    return link.type in _LINKS and (_asks(link) or _is_optional(_previous(link)))
