"""The text that is put into a file so that a probe can watch it. Nothing is taken out, and lines keep their numbers."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tree_sitter import Node

from prc.languages.javascript.behaviour import nodes
from prc.languages.javascript.behaviour.sites import is_value
from prc.model.change import Splice
from prc.syntax import ancestors, text_of


class Wrap(NamedTuple):
    """Text before and after a span."""

    start: int
    end: int
    before: str
    after: str = ""


def insertions(wraps: Iterable[Wrap]) -> list[Splice]:
    """One splice for each position. Wraps nest, and of two around one span the first is outside."""
    opened: dict[int, str] = {}
    closed: dict[int, str] = {}
    for wrap in sorted(wraps, key=lambda wrap: (wrap.start, wrap.start != wrap.end, -wrap.end)):
        opened[wrap.start] = opened.get(wrap.start, "") + wrap.before
        closed[wrap.end] = wrap.after + closed.get(wrap.end, "")
    return [
        Splice(at, at, (closed.get(at, "") + opened.get(at, "")).encode())
        for at in sorted({*opened, *closed})
    ]


def watching(numbers: Mapping[Node, int]) -> Iterator[Wrap]:
    """Pass each expression's value through the probe, and ask it before each statement."""
    for node, number in numbers.items():
        if is_value(node):
            yield Wrap(node.start_byte, nodes.end_of(node), f" __prc.value({number},(", "))")
        elif node.type in nodes.DECLARATIONS:
            yield Wrap(node.start_byte, node.start_byte, f";__prc.runs({number});")
        else:
            yield Wrap(node.start_byte, nodes.end_of(node), f"{{if(__prc.runs({number}))", "}")


def units(root: Node) -> Iterator[Node]:
    """The functions that exist once the file is loaded: those in no other, except one that runs at once."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.type in nodes.FUNCTIONS and not runs_at_once(node):
            yield node
        else:
            pending += node.named_children


def unit_of(node: Node) -> Node | None:
    """The unit that a node is in, or is."""
    around = [n for n in (node, *ancestors(node)) if n.type in nodes.FUNCTIONS and not runs_at_once(n)]
    return around[-1] if around else None


def runs_at_once(function: Node) -> bool:
    """Whether it is called where it is written, or is the factory that a UMD header is given."""
    user = nodes.holder(function)
    if user.type == "member_expression" and text_of(user.child_by_field_name("property")) in (
        "call",
        "apply",
    ):
        return True
    if user.type == "arguments" and user.parent:
        return nodes.bare(user.parent.named_children[0]).type in nodes.FUNCTIONS
    return user.type == "call_expression"


def key_of(path: str, unit: Node) -> str:
    """What the probes call a unit. A constructor's key is found in the text of its class."""
    return json.dumps(f"prc:{'new:' * _is_constructor(unit)}{path}:{unit.start_byte}")


def naming(path: str, root: Node) -> Iterator[Wrap]:
    """Count the turns of loops, put each unit's key in its text, and show the variables around units."""
    for word in re.finditer(rb"\b(?:for|while|do)\b", root.text or b""):
        token = root.descendant_for_byte_range(root.start_byte + word.start(), root.start_byte + word.end())
        if token and (loop := token.parent) and loop.type in nodes.LOOPS and loop.children[0] == token:
            body = nodes.part(loop, "body")
            yield Wrap(body.start_byte, nodes.end_of(body), "{__prc.turn();", "}")
    shown = set()
    for unit in units(root):
        yield _around_body(unit, f"__prc.name({key_of(path, unit)});", "")
        for outer in (node for node in ancestors(unit) if node.type in nodes.FUNCTIONS and node not in shown):
            shown.add(outer)
            getters = ",".join(f"{name}:()=>{name}" for name in declared(nodes.part(outer, "body")))
            yield _around_body(outer, f"__prc.scope({json.dumps(path)},{{{getters}}});", "")


def recording(path: str, root: Node, recorder: str, every_call: bool) -> Iterator[Wrap]:
    """Tell the recorder of each call of a unit, and of its end."""
    load = f"import {json.dumps(recorder)};" if nodes.is_module(root) else f"require({json.dumps(recorder)});"
    first = next((child for child in root.children if child.type != "hash_bang_line"), root)
    yield Wrap(first.start_byte, first.start_byte, "// @ts-nocheck\n")
    start = max((nodes.end_of(directive) for directive in nodes.directives(root)), default=first.start_byte)
    yield Wrap(start, start, f";{load}")
    for unit in units(root):
        arrow, builds = unit.type == "arrow_function", _is_constructor(unit)
        given = f"[{','.join(map(_argument, nodes.parameters(unit)))}]" if arrow else "arguments"
        is_new = "new.target" if unit.type in ("function_declaration", "function_expression") else int(builds)
        pauses = nodes.has(unit, "async") or nodes.has(unit, "*")
        receiver = "void 0" if arrow or builds or not re.search(rb"this|super", unit.text or b"") else "this"
        enter = f"__prc.enter({key_of(path, unit)},{receiver},{given},{is_new},{int(every_call or pauses)});"
        if pauses:
            yield _around_body(unit, f"{enter}__prc.leave();", "")
        else:
            yield _around_body(unit, f"{enter}try{{", "}finally{__prc.leave()}")


def declared(block: Node) -> list[str]:
    """The names that a file or a function's body declares at its top."""
    names: list[Node] = []
    for statement in nodes.parts(block):
        node = statement.child_by_field_name("declaration") or statement
        if node.type in nodes.DECLARATIONS:
            names += [
                name for each in nodes.parts(node) for name in nodes.bound_names(nodes.part(each, "name"))
            ]
        elif node.type in nodes.DECLARED_FUNCTIONS | nodes.CLASSES:
            names.append(nodes.part(node, "name"))
    return sorted(set(map(text_of, names)))


def _around_body(function: Node, before: str, after: str) -> Wrap:
    body = nodes.part(function, "body")
    if body.type != "statement_block":
        return Wrap(body.start_byte, nodes.end_of(body), f"{{{before}return(", f"){after}}}")
    start = max(
        (nodes.end_of(directive) for directive in nodes.directives(body)), default=body.start_byte + 1
    )
    if start == nodes.end_of(body) - 1 or not after:
        return Wrap(start, start, f";{before}{after}")
    return Wrap(start, nodes.end_of(body) - 1, f";{before}", after)


def _is_constructor(unit: Node) -> bool:
    in_class = unit.parent is not None and unit.parent.type == "class_body"
    return in_class and text_of(unit.child_by_field_name("name")) == "constructor"


def _argument(parameter: Node) -> str:
    """An arrow has no `arguments`, so its own are put together again from its parameters."""
    target = parameter.child_by_field_name("pattern") or parameter.child_by_field_name("left") or parameter
    names = ",".join(map(text_of, nodes.bound_names(target)))
    return {
        "object_pattern": f"{{{names}}}",
        "array_pattern": f"[{names}]",
        "rest_pattern": f"...{names}",
    }.get(target.type, names)
