"""What the source says of the values that its functions take, for making some up."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from tree_sitter import Node

from prc.languages.javascript.behaviour import annotations, instrument, nodes
from prc.languages.javascript.behaviour.operations import terms
from prc.syntax import text_of, walk

_NAMES = ("identifier", "property_identifier", "shorthand_property_identifier_pattern")
_CALL_BACK = (
    "map",
    "flatMap",
    "filter",
    "forEach",
    "find",
    "findIndex",
    "some",
    "every",
    "reduce",
    "sort",
    "then",
)


def of_file(path: str, root: Node) -> dict[str, Any]:
    """The parameters of each unit, the members that are used of each name, and the file's own types."""
    members: dict[str, dict[str, None]] = defaultdict(dict)
    types: dict[str, str] = {}
    for node in walk(root):
        for name, member in _uses(node, members):
            members[name][member] = None
        if node.type in ("interface_declaration", "type_alias_declaration"):
            written = node.child_by_field_name("body") or node.child_by_field_name("value")
            types[text_of(nodes.part(node, "name"))] = text_of(written)
    units = {
        instrument.key_of(path, unit)[1:-1]: [_parameter(each, members) for each in nodes.parameters(unit)]
        for unit in instrument.units(root)
    }
    return {"units": units, "members": {name: list(used) for name, used in members.items()}, "types": types}


def _uses(node: Node, members: dict[str, dict[str, None]]) -> Iterator[tuple[str, str]]:
    """A name and a member of it: "()" if it is called, and "[x]" if its items go by the name x."""
    if node.type == "member_expression":
        yield _name(nodes.part(node, "object")), text_of(nodes.part(node, "property"))
    elif node.type == "subscript_expression":
        yield _name(nodes.part(node, "object")), "[]"
    elif node.type == "for_in_statement":
        yield _name(nodes.part(node, "right")), f"[{_name(nodes.part(node, 'left'))}]"
    elif node.type == "variable_declarator" and nodes.part(node, "name").type == "object_pattern":
        source = _name(node.child_by_field_name("value") or node)
        yield from ((source, text_of(name)) for name in nodes.bound_names(nodes.part(node, "name")))
    elif node.type == "call_expression":
        callee = nodes.part(node, "function")
        yield _name(callee), "()"
        owner = callee.child_by_field_name("object")
        for given in nodes.parts(nodes.part(node, "arguments"))[:1] if _name(callee) in _CALL_BACK else ():
            yield _name(given), "()"
            for item in nodes.parameters(given)[:2] if owner else ():
                yield _name(owner or node), f"[{_parameter(item, members)[0]}]"


def constants(roots: Iterable[Node], limit: int = 60, properties: bool = False) -> list[str | float]:
    """The strings, numbers and names of functions and keys in some code, the first ones first."""
    found: dict[str | float, None] = {}
    for node in (node for root in roots for node in walk(root)):
        if node.type in ("string", "number") and node.is_named:
            text = text_of(node)
            term = terms.number_literal(text) if node.type == "number" else terms.string_literal(text[1:-1])
            if term and term[2] != "inf":
                found[term[2] if node.type == "string" else float(term[2])] = None
        elif node.type == "regex_pattern":
            found.update(
                dict.fromkeys(
                    [*re.findall(r"\w\w+", text_of(node))[:5], *text_of(node).replace("\\", "")[:40]]
                )
            )
        elif node.type == "property_identifier" and properties:
            found[text_of(node)] = None
        elif node.type in ("pair", "method_definition", "function_expression"):
            found[text_of(node.child_by_field_name("key") or node.child_by_field_name("name"))] = None
        if len(found) >= limit:
            break
    return list(found)


def _name(node: Node) -> str:
    node = nodes.bare(node)
    node = node.child_by_field_name("property") or node
    return text_of(node) if node.type in _NAMES else ""


def _parameter(node: Node, members: dict[str, dict[str, None]]) -> tuple[str, str | None]:
    """Its name, and its written type. A pattern is its own name."""
    target = node.child_by_field_name("pattern") or node.child_by_field_name("left") or node
    name = text_of(target)
    if target.type == "object_pattern":
        members[name].update(dict.fromkeys(map(text_of, nodes.bound_names(target))))
    elif target.type == "array_pattern":
        members[name]["[]"] = None
    written = annotations.declared_type(node, name)
    has_default = node.child_by_field_name("value") or node.child_by_field_name("right")
    return name, f"{written} | undefined" if written and has_default else written
