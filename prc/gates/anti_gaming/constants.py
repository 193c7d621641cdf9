"""What an expression is worth whatever the code under test does."""

import operator
import re
from collections.abc import Callable
from typing import Any, Literal

from prc.analysis.program import Program
from prc.languages.base.nodes import Node

# `hollow` can never fail. `weak` compares a result with itself, which only shows that it repeats.
Worth = Literal["real", "weak", "hollow"]

_UNKNOWN: Any = object()
_WORDS = {"true": True, "false": False}
_CONTAINERS = {"list", "tuple", "set", "dictionary", "array", "object", "literal_value"}
_UNARY = {"not_operator", "unary_operator", "unary_expression"}
_COMPOSITES = {"concatenated_string", "argument_list", "arguments", "literal_element", "interpolation"}
_COMPOSITES |= {"template_substitution", "conditional_expression", "ternary_expression", "pair"}
_COMPOSITES |= _CONTAINERS | _UNARY
_ATOMS = {"string_start", "string_end", "string_content", "string_fragment", "escape_sequence"}
_ATOMS |= {"interpreted_string_literal_content", "raw_string_literal_content", "property_identifier"}
_ATOMS |= {"rune_literal", "regex", *_WORDS}
_ORDER: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys(("==", "===", "is"), operator.eq),
    **dict.fromkeys(("!=", "!==", "is not"), operator.ne),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NEVER_NEGATIVE = re.compile(r"(?:len\(.*\)|.*\.length)(?:>=0|>-1|<0)|0<=len\(.*\)")
OR, AND = ("or", "||"), ("and", "&&")


class Constants:
    """Judges the expressions of one program."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._constant: dict[Node, bool] = {}
        self._values: dict[Node, Any] = {}

    def truth(self, node: Node | None) -> bool | None:
        """Whether a condition holds, or a collection has members, if the source alone tells."""
        value = self._value(node) if node else _UNKNOWN
        return None if value is _UNKNOWN else bool(value)

    def of_condition(self, node: Node, *, wanted: bool) -> Worth:
        """The worth of a check that passes when the condition comes out as `wanted`."""
        node = self._expanded(node)
        sign, parts = node.operator, node.children
        if self.is_constant(node) or self.truth(node) is wanted:
            return "hollow"
        if node.kind in _UNARY and sign in ("not", "!"):
            return self.of_condition(parts[0], wanted=not wanted)
        if node.role != "binary" or len(parts) != 2:
            return "real"
        if sign in OR + AND:
            worths = [self.of_condition(part, wanted=wanted) for part in parts]
            one_is_enough = (sign in OR) == wanted
            if one_is_enough and _opposites(*parts):
                return "hollow"
            return (max if one_is_enough else min)(worths, key=("real", "weak", "hollow").index)
        if _NEVER_NEGATIVE.fullmatch(_squeezed(node)):
            return "hollow"
        holds_for_equals = sign in _ORDER and _ORDER[sign](0, 0) == wanted
        return self.of_equality(*parts) if holds_for_equals else "real"

    def of_equality(self, left: Node, right: Node) -> Worth:
        """The worth of a check that two values are equal."""
        if any(self._program.means(self._program.dotted(side), "matches_anything") for side in (left, right)):
            return "hollow"
        if self.is_constant(left) and self.is_constant(right):
            return "hollow"
        a, b = self._program.value(left), self._program.value(right)
        if _squeezed(a) != _squeezed(b):
            return "real"
        if a is b or (_squeezed(left) == _squeezed(right) and not any(n.role == "call" for n in left.walk())):
            return "hollow"
        return "weak" if any(n.role == "call" for n in a.walk()) else "real"

    def is_constant(self, node: Node) -> bool:
        """Whether the value is made of literals and built-in functions alone."""
        if node not in self._constant:
            self._constant[node] = False
            self._constant[node] = self._is_constant(self._expanded(node))
        return self._constant[node]

    def _is_constant(self, node: Node) -> bool:
        if node.role == "member" and self.is_constant(node.children[0]):
            return True
        if node.role in ("name", "member"):
            return self._program.means(self._program.dotted(node), "pure")
        if node.kind in _COMPOSITES or node.role in ("call", "binary", "index", "string"):
            return all(map(self.is_constant, node.children))
        return node.kind in _ATOMS or node.role in ("number", "absent")

    def _expanded(self, node: Node) -> Node:
        """A name's one value, unless other code could have changed what it holds since."""
        node = node.bare
        value = self._program.value(node)
        if value is node or value.kind in _ATOMS or value.role in ("string", "number", "absent"):
            return value
        return (
            value if self._program.scopes.mentions[self._program.scopes.home(node), node.text] <= 2 else node
        )

    def _value(self, node: Node) -> Any:
        if node not in self._values:
            self._values[node] = _UNKNOWN
            self._values[node] = self._evaluate(self._expanded(node))
        return self._values[node]

    def _evaluate(self, node: Node) -> Any:
        kind, parts = node.kind, node.children
        if kind in _WORDS or node.role == "absent":
            return _WORDS.get(kind)
        if node.role == "number":
            return float(node.text) if re.fullmatch(r"\d+(?:\.\d*)?", node.text) else _UNKNOWN
        if node.role == "string":
            return _UNKNOWN if (text := self._program.string(node)) is None else text
        if kind in _CONTAINERS:
            return _UNKNOWN if any(re.search("spl|spr", part.kind) for part in parts) else parts
        if kind == "composite_literal" or (
            node.role == "call" and self._program.callee(node) in ("range", "bool")
        ):
            inner = parts[-1:] if kind == "composite_literal" else node.arguments
            return self._value(inner[0]) if len(inner) == 1 else _UNKNOWN
        if kind in ("lambda", "generator_expression", "arrow_function") and node.field != "right":
            return True
        if kind in _UNARY and node.operator in ("not", "!"):
            return _UNKNOWN if (truth := self.truth(parts[0])) is None else not truth
        return self._combine(node.operator, *parts) if node.role == "binary" and len(parts) == 2 else _UNKNOWN

    def _combine(self, sign: str, left: Node, right: Node) -> Any:
        if sign in OR + AND:
            truths = {self.truth(left), self.truth(right)}
            decisive = sign in OR
            if decisive in truths:
                return _only_truth(decisive)
            return _UNKNOWN if None in truths else _only_truth(not decisive)
        a, b = self._value(left), self._value(right)
        comparable = type(a) is type(b) and isinstance(a, float | str | bool)
        return _ORDER[sign](a, b) if comparable and sign in _ORDER else _UNKNOWN


def _only_truth(truth: bool) -> list[None]:
    """Stands for a value of which only the truth is known; lists are never compared."""
    return [None] * truth


def _squeezed(node: Node) -> str:
    """The source without the blanks between its tokens."""
    return re.sub(r"""("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|`[^`]*+`)|\s+""", r"\1", node.bare.text)


def _opposites(left: Node, right: Node) -> bool:
    """`x` and `not x`, or `x == y` and `x != y`."""
    a, b = sorted((left.bare, right.bare), key=lambda node: node.kind in _UNARY)
    if b.kind in _UNARY:
        return b.operator in ("not", "!") and _squeezed(b.children[0]) == _squeezed(a)
    signs = {_ORDER.get(a.operator), _ORDER.get(b.operator)}
    same_operands = list(map(_squeezed, a.children)) == list(map(_squeezed, b.children))
    return same_operands and signs == {operator.eq, operator.ne}
