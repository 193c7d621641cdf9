"""The kinds of value that a term can have, as the code pins them or as annotations say."""

import re
from collections.abc import Callable, Iterable, Iterator

from tree_sitter import Node

from prc.languages.javascript.behaviour import annotations, nodes
from prc.languages.javascript.behaviour.operations.expressions import ExpressionLowering
from prc.languages.javascript.behaviour.operations.scopes import LexicalScope, Variable
from prc.languages.javascript.behaviour.operations.terms import Term
from prc.syntax import text_of, walk

Kinds = frozenset[str]

STRING: Kinds = frozenset({"string", "empty string"})
NUMBER: Kinds = frozenset({"number", "zero or NaN"})
BIGINT: Kinds = frozenset({"bigint", "zero bigint"})
BOOLEAN: Kinds = frozenset({"true", "false"})
UNDEFINED: Kinds = frozenset({"undefined"})
NULL: Kinds = frozenset({"null"})
ARRAY: Kinds = frozenset({"array"})
REGEXP: Kinds = frozenset({"regexp"})
NULLISH = UNDEFINED | NULL
PLAIN = STRING | NUMBER | BIGINT | BOOLEAN | NULLISH  # converting these runs no code
FALSY = NULLISH | {"false", "empty string", "zero or NaN", "zero bigint"}
BY_TYPEOF: dict[str, Kinds] = {
    "string": STRING,
    "number": NUMBER,
    "bigint": BIGINT,
    "boolean": BOOLEAN,
    "undefined": UNDEFINED,
    "symbol": frozenset({"symbol"}),
    "function": frozenset({"function"}),
    "object": ARRAY | REGEXP | NULL | {"object"},
}
ANY: Kinds = frozenset().union(*BY_TYPEOF.values())
COMPARISONS = ("==", "!=", "===", "!==", "<", ">", "<=", ">=", "in", "instanceof")


def _table(*rows: tuple[Kinds, str]) -> dict[str, Kinds]:
    return {name: kinds for kinds, names in rows for name in names.split()}


_FUNCTIONS = _table(
    (STRING, "String encodeURI encodeURIComponent decodeURI decodeURIComponent escape unescape"),
    (STRING, "String.fromCharCode String.fromCodePoint"),
    (STRING | UNDEFINED, "JSON.stringify"),
    (NUMBER, "Number parseInt parseFloat Number.parseInt Number.parseFloat Date.now Math.*"),
    (BOOLEAN, "Boolean isNaN isFinite Array.isArray Number.isNaN Number.isInteger Object.is Object.hasOwn"),
    (ARRAY, "Array Array.from Array.of Object.keys Object.values Object.entries"),
    (BIGINT, "BigInt"),
    (REGEXP, "RegExp"),
)
_METHODS = _table(
    (STRING, "toString toFixed toPrecision toUpperCase toLowerCase toISOString trim trimStart trimEnd join"),
    (STRING, "charAt substring substr repeat padStart padEnd replace replaceAll"),
    (NUMBER, "indexOf lastIndexOf findIndex charCodeAt search localeCompare getTime"),
    (BOOLEAN, "includes startsWith endsWith test some every hasOwnProperty"),
    (ARRAY, "split map filter flat flatMap"),
)
_BUILT_IN = STRING | NUMBER | ARRAY | REGEXP | NULLISH
_DEPTH = 8


def of_constant(term: Term) -> Kinds:
    """The one kind of a literal."""
    kind, value = term[1:]
    if kind in ("null", "boolean"):
        return frozenset({kind if kind == "null" else str(value).lower()})
    kinds = BY_TYPEOF.get(kind, ANY)
    return (
        kinds & FALSY if value in (None, "", 0) or (kind == "number" and _is_falsy(value)) else kinds - FALSY
    )


def _is_falsy(number: str) -> bool:
    return number in ("0.0", "-0.0", "nan")


def of_operation(operator: str, left: Kinds, right: Kinds) -> Kinds:
    """The result of a binary operator."""
    if operator in COMPARISONS:
        return BOOLEAN
    numeric = NUMBER | (BIGINT if all(side - (PLAIN - BIGINT) for side in (left, right)) else frozenset())
    if operator != "+":
        return numeric
    if left <= STRING or right <= STRING:
        return STRING if left and right else frozenset()
    return numeric if left | right <= PLAIN - STRING else numeric | STRING


def global_path(term: Term) -> str:
    """Such as "Math.pow", for a global and its properties; else nothing."""
    if term[0] == "get" and term[2][:2] == ("const", "string") and (start := global_path(term[1])):
        return f"{start}.{term[2][2]}"
    return str(term[1]) if term[0] == "global" else ""


class Inference:
    """With `trusting`, it also takes annotations and the usual meaning of standard names, and notes each."""

    def __init__(self, trusting: bool) -> None:
        self.trusting = trusting
        self.assumed: list[str] = []
        self._open: dict[tuple[Variable, str], Kinds] = {}

    def of(self, term: Term) -> Kinds:
        """The kinds that a term can have."""
        match term:
            case ("const", *_):
                return of_constant(term)
            case ("read", name):
                return self._remembered(name.variable, self._variable)
            case ("binary", operator, left, right):
                return of_operation(operator, self.of(left), self.of(right))
            case ("unary", operator, operand):
                fixed = {"typeof": STRING - FALSY, "void": UNDEFINED, "+": NUMBER}
                return fixed.get(operator) or NUMBER | (BIGINT if self.of(operand) & BIGINT else NUMBER)
            case ("&&" | "||" | "??" as operator, left, right):
                kept = {"&&": FALSY, "||": ANY - FALSY, "??": ANY - NULLISH}[operator]
                return self.of(left) & kept | self.of(right)
            case ("choice", _, first, second):
                return self.of(first) | self.of(second)
            case ("set" | "initialise" | "put" | "sequence" | "optional", *_, last):
                return self.of(last)
            case ("chain", inner):
                return self.of(inner) | UNDEFINED
            case ("get" | "call" | "method" | "new", *_):
                return self._result(term)
        return _BY_HEAD.get(term[0], ANY)

    def _result(self, term: Term) -> Kinds:
        match term:
            case ("call" | "new", ("global", name), *_) if term[0] == "call" or name in ("Array", "RegExp"):
                return _FUNCTIONS.get(name, ANY)
            case ("call", ("read", name), *_):
                return self._remembered(name.variable, self._returned)
            case ("method", _, ("global", owner), ("const", _, name), *_):
                return _FUNCTIONS.get(f"{owner}.{name}") or _FUNCTIONS.get(f"{owner}.*", ANY)
            case ("method", _, target, ("const", _, "slice" | "concat"), *_):
                own = self.of(target) - NULLISH
                return STRING if own <= STRING else ARRAY if own <= ARRAY else ANY
            case ("method", _, target, ("const", _, name), *_) if name in _METHODS:
                return self._standard(target, f"`.{name}()`", _METHODS[name])
            case ("get", target, ("const", _, "length")):
                return self._standard(target, "`.length`", NUMBER)
            case ("get", target, key) if self.of(target) <= STRING and self.of(key) <= NUMBER | UNDEFINED:
                return STRING | UNDEFINED
        return ANY

    def _standard(self, target: Term, member: str, kinds: Kinds) -> Kinds:
        own = self.of(target)
        if own <= _BUILT_IN and (member != "`.length`" or own <= STRING | ARRAY | NULLISH):
            return kinds
        missing = UNDEFINED if member == "`.length`" else frozenset()
        return self._assume(f"{member} gives what the standard one does", kinds | missing)

    def _assume(self, assumption: str, kinds: Kinds) -> Kinds:
        if not self.trusting or kinds == ANY:
            return ANY
        self.assumed.append(assumption)
        return kinds

    def _written(self, subject: str, written: str | None) -> Kinds:
        members = annotations.alternatives(written or "any")
        kinds = frozenset().union(*map(_of_type, members))
        words = " or ".join(
            name for name, own in {**BY_TYPEOF, "object": ARRAY, "null": NULL}.items() if own & kinds
        )
        return self._assume(f"{subject} is {words.replace('object', 'array')}, as its annotation says", kinds)

    def _remembered(self, variable: Variable, find: Callable[[Variable], Kinds]) -> Kinds:
        """What depends on itself through something else can be anything."""
        key = (find.__name__, self.trusting)
        if key not in variable.inferred:
            if (variable, find.__name__) in self._open or len(self._open) > _DEPTH:
                innermost = next(reversed(self._open))
                return self._open[innermost] if innermost == (variable, find.__name__) else ANY
            noted = len(self.assumed)
            known: Kinds = frozenset()
            while self._open.get((variable, find.__name__)) != known != ANY:
                self._open[variable, find.__name__] = known
                known |= find(variable)
            del self._open[variable, find.__name__]
            variable.inferred[key] = known, self.assumed[noted:] if known != ANY else []
            del self.assumed[noted:]
        self.assumed += variable.inferred[key][1]
        return variable.inferred[key][0]

    def _variable(self, variable: Variable) -> Kinds:
        if variable.kind in ("import", "implicit"):
            return ANY
        written = annotations.declared_type(variable.declarations[0], variable.name)
        typed = variable.declarations[0].child_by_field_name("type")
        if typed and (pinned := self._written(f"`{variable.name}`", written)) != ANY:
            return pinned
        return _union(self._assigned(variable, written))

    def _assigned(self, variable: Variable, written: str | None) -> Iterator[Kinds]:
        if variable.scope.aliases_arguments and variable.kind == "parameter":
            yield ANY
        for node in variable.declarations:
            if node.type == "variable_declarator" and not nodes.part(node, "name").child_count:
                yield self._node(variable.scope, node.child_by_field_name("value"))
            elif node.type == "for_in_statement" and not nodes.part(node, "left").child_count:
                yield STRING if nodes.has(node, "in") else ANY
            elif node in nodes.parameters(variable.scope.node):
                passed = self._passed(variable, node)
                yield passed if passed != ANY else self._written(f"`{variable.name}`", written)
            else:
                yield ANY
        if variable.kind == "var" and (len(variable.declarations) > 1 or variable.used_early):
            yield UNDEFINED
        for scope, use in variable.references() if any(use.writes for use in variable.uses) else ():
            parent = nodes.holder(use.node)
            if use.writes and parent.type not in ("variable_declarator", "for_in_statement"):
                yield self._node(scope, parent) if parent.type.endswith("_expression") else ANY
            elif use.writes and parent not in variable.declarations:
                yield ANY

    def _node(self, scope: LexicalScope, node: Node | None) -> Kinds:
        return self.of(ExpressionLowering(scope).value(node))

    def _passed(self, parameter: Variable, node: Node) -> Kinds:
        """What every call gives a parameter of a function that is only ever called by name."""
        calls = direct_calls(parameter.scope)
        if calls is None or text_of(node.child_by_field_name("pattern") or node) != parameter.name:
            return ANY
        at = nodes.parameters(parameter.scope.node).index(node)
        known = (
            self._node(parameter.scope, value)
            if (value := node.child_by_field_name("value"))
            else frozenset()
        )
        for scope, call in calls:
            given = nodes.parts(nodes.part(call, "arguments"))
            if any(argument.type == "spread_element" for argument in given):
                return ANY
            if (known := known | self._node(scope, given[at] if at < len(given) else None)) == ANY:
                break
        return known or ANY

    def _returned(self, variable: Variable) -> Kinds:
        node = variable.declarations[0]
        function = node.child_by_field_name("value") or node
        if variable.reassigned or function.type not in nodes.FUNCTIONS or variable.kind == "parameter":
            return ANY
        if nodes.has(function, "async") or nodes.has(function, "*"):
            return ANY
        scope = variable.scope.inner(function)
        values: list[Node | None] = [scope.body]
        if scope.body.type == "statement_block":
            returns = (
                n for n in walk(scope.body) if n.type == "return_statement" and _function_of(n) == function
            )
            values = [next(iter(nodes.parts(statement)), None) for statement in returns]
            values += [None] * all(last.type != "return_statement" for last in nodes.parts(scope.body)[-1:])
        known = _union(self._node(scope, value) for value in values)
        written = annotations.returned_type(function)
        return known if known != ANY else self._written(f"the result of `{variable.name}`", written)


def direct_calls(function: LexicalScope) -> list[tuple[LexicalScope, Node]] | None:
    """Every call of a function that is private and only ever called by name. None for any other function."""
    variable = function.parent and function.parent.variable_holding(function.node)
    if not variable or variable.exported:
        return None
    own = [v for same in function.variables.values() for v in same if v.kind == "self"]
    uses = [(scope, use.node) for each in (variable, *own) for scope, use in each.references()]
    calls = [(scope, nodes.holder(node)) for scope, node in uses]
    called = all(
        call.type == "call_expression" and not nodes.has(call, "template_string") for _, call in calls
    )
    return calls if called else None


def _union(each: Iterable[Kinds]) -> Kinds:
    known: Kinds = frozenset()
    for kinds in each:
        if (known := known | kinds) == ANY:
            break
    return known


def _function_of(node: Node) -> Node:
    while node.type not in nodes.FUNCTIONS and node.parent:
        node = node.parent
    return node


def _of_type(written: str) -> Kinds:
    if re.fullmatch(r"""(['"`])[^'"`]*\1""", written):
        return STRING
    if re.fullmatch(r"-?[\d.]+", written):
        return NUMBER
    if re.fullmatch(r"[\w\s.<>]*\[\]|(?:Readonly)?Array(?:\.?<.*>)?", written):
        return ARRAY
    named = {"null": NULL, "true": BOOLEAN, "false": BOOLEAN, "void": UNDEFINED}
    simple = written.lower() in ("string", "number", "boolean", "bigint", "undefined")
    return BY_TYPEOF[written.lower()] if simple else named.get(written, ANY)


_BY_HEAD = {
    **dict.fromkeys(("not", "delete"), BOOLEAN),
    **dict.fromkeys(("function", "class"), BY_TYPEOF["function"]),
    **dict.fromkeys(("step", "step property"), NUMBER | BIGINT),
    "template": STRING,
    "array": ARRAY,
    "regexp": REGEXP,
    "object": frozenset({"object"}),
}
