"""Changed values in Go, where each must compile: results are altered by their declared types."""

import re
from collections.abc import Iterator

from prc.languages.base.mutator import MutantEdit, Mutator, Rank, rewritten
from prc.languages.base.nodes import Node
from prc.model.change import Splice

_ALTER = {r"bool": "!(%s)", r"string": '(%s) + "X"', r"u?int\d*|float\d+|byte|rune": "(%s) + 1"}
_NO_ERROR = "map[bool]error{false: %s}[true]"  # nil, yet every name stays in use


def _mutations(node: Node) -> Iterator[MutantEdit]:
    if node.kind == "return_statement" and node.children:
        values, types = node.children[0].children, _result_types(node.scope)
        for value, kind in zip(values, types, strict=True) if len(values) == len(types) else ():
            forms = () if value.role == "absent" else _forms(_underlying(node, kind))
            yield from (MutantEdit(Rank.RESULT, rewritten(value, form)) for form in forms)
    elif node.kind in ("inc_statement", "dec_statement"):
        sign = node.raw.children[-1]
        opposite = b"--" if sign.type == "++" else b"++"
        yield MutantEdit(Rank.OPERATION, Splice(sign.start_byte, sign.end_byte, opposite))
    elif node.kind == "keyed_element" and (after := node.raw.next_sibling):  # the field stays at zero
        end = after.end_byte if after.type == "," else node.raw.end_byte
        yield MutantEdit(Rank.DATA, Splice(node.raw.start_byte, end, b""))


def _result_types(function: Node) -> list[str]:
    """One for each result of a Go function: `(a, b int, err error)` has three."""
    result = function["result"]
    if result is None:
        return []
    declared = result.children if result.kind == "parameter_list" else [result]
    return [(part["type"] or part).text for part in declared for _ in part.children[1:] or [part]]


def _underlying(node: Node, kind: str) -> str:
    """`float64` for `Metres`, if this file declares it so."""
    *_, root = node.ancestors()
    specs = (spec for top in root.children if top.kind == "type_declaration" for spec in top.children)
    return next((spec.text_of("type") for spec in specs if spec.text_of("name") == kind), kind)


def _forms(kind: str) -> Iterator[str]:
    """How a value of that type is altered."""
    container = re.fullmatch(r"(?:\[\]|map\[\w+\])(\w+)", kind)
    for name, form in _ALTER.items():
        if re.fullmatch(name, kind):
            yield form
        elif container and re.fullmatch(name, container[1]):
            yield f"func(v {kind}) {kind} {{ for k := range v {{ v[k] = {form % 'v[k]'} }}; return v }}(%s)"
    if kind == "error":
        yield _NO_ERROR


def _returns_error(branch: Node) -> bool:
    may_fail = branch.scope.text_of("result").rstrip(")").endswith("error")
    return bool(
        may_fail and re.match(r"[\s{]*return\b", branch.text) and not re.search(r"\bnil[\s}]*$", branch.text)
    )


MUTATOR = Mutator(negate="!(%s)", own=_mutations, returns_error=_returns_error)
