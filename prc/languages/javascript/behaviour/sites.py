"""The expressions and statements in which two versions differ, and the mutants that inputs must notice there."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from tree_sitter import Node

from prc.languages.javascript.behaviour import nodes
from prc.syntax import ancestors, text_of, walk

TokenHunk = tuple[list[Node], list[Node]]  # old and new

_LISTS = ("program", "statement_block", "class_body", "switch_body", "switch_case", "switch_default")
_VALUES = frozenset(
    {
        "identifier",
        "this",
        "number",
        "string",
        "template_string",
        "regex",
        "true",
        "false",
        "null",
        "undefined",
    }
    | {"array", "object"}
    | {f"{kind}_expression" for kind in ("binary", "unary", "ternary", "call", "new", "member", "subscript")}
    | {f"{kind}_expression" for kind in ("assignment", "augmented_assignment", "update", "await", "sequence")}
)
_SKIPPABLE = frozenset(
    f"{kind}_statement"
    for kind in ("expression", "return", "throw", "break", "continue", "if", "switch", "try")
)
_VALUE_FIELDS = ("value", "right", "condition", "consequence", "alternative", "index", "increment", "body")
_VALUE_HOLDERS = frozenset(
    {
        "arguments",
        "array",
        "binary_expression",
        "sequence_expression",
        "spread_element",
        "template_substitution",
    }
    | {
        "return_statement",
        "throw_statement",
        "await_expression",
        "yield_expression",
        "computed_property_name",
    }
    | {"jsx_expression"}
)
_MAX_LANDMARKS = 24
_ORDERINGS = ("<", "<=", ">", ">=")


class Site(NamedTuple):
    """A place that inputs must reach."""

    node: Node
    mutants: tuple[str, ...] = ()  # of true, false, up, down, other and skip
    optional: bool = False  # it only guides the search


def hunks(old: Node, new: Node) -> Iterator[TokenHunk]:
    """The smallest runs of nodes that differ."""
    if old.text == new.text or {old.type, new.type} <= nodes.ERASED:
        return
    before, after = _children(old), _children(new)
    if old.type == new.type and old.type in _LISTS:
        first, second = ([child.text for child in side] for side in (before, after))
        for tag, a, b, c, d in SequenceMatcher(None, first, second, autojunk=False).get_opcodes():
            if tag != "equal" and b - a == d - c:
                for pair in zip(before[a:b], after[c:d], strict=True):
                    yield from hunks(*pair)
            elif tag != "equal":
                yield before[a:b], after[c:d]
        return
    differing = [(a, b) for a, b in zip(before, after, strict=False) if a.text != b.text]
    alike = old.type == new.type and before and len(before) == len(after)
    whole = old.type in ("string", "regex") or (old.type == "call_expression" and len(differing) > 1)
    unwrapped = old.text in (child.text for child in after) or new.text in (child.text for child in before)
    if alike and not (whole or unwrapped) and all(a.is_named and b.is_named for a, b in differing):
        for pair in differing:
            yield from hunks(*pair)
    else:
        yield [old], [new]


def sites(own: Sequence[Node], other: Sequence[Node]) -> Iterator[Site]:
    """For one side of a hunk. What the other side has too need only be reached, and not looked into."""
    kept = {(node.type, node.text) for root in other for node in walk(root)}
    ordered = any(_operator(node) in _ORDERINGS for root in other for node in walk(root))
    for root in (node for node in own if node.is_named):
        if scope := _rescoped(root, other):
            yield from (Site(node) for node in walk(scope) if _starts_branch(node))
        pending = [root] if scope else [anchor(root)]
        while pending:
            node = pending.pop()
            is_new = node == root or nodes.contains(node, root) or (node.type, node.text) not in kept
            if is_value(node) or is_statement(node):
                is_top = not scope and node == anchor(root)
                unused = not other and root.type in nodes.DECLARATIONS
                yield Site(node, () if unused else _mutants(node, is_top, is_new, ordered))
            if is_new and node.type not in ("string", "regex"):
                pending += [part for part in nodes.parts(node) if nodes.contains(root, part)]


def landmarks(node: Node) -> list[Site]:
    """The nearest branches of the function around a change. An input that takes a new one is worth varying."""
    function = next((outer for outer in (node, *ancestors(node)) if outer.type in nodes.FUNCTIONS), None)
    branches = filter(_starts_branch, walk(function)) if function else ()
    nearest = sorted(branches, key=lambda branch: abs(branch.start_byte - node.start_byte))
    return [Site(branch, optional=True) for branch in nearest[:_MAX_LANDMARKS]]


def anchor(node: Node) -> Node:
    """The nearest node that can be watched, or that holds all which runs."""
    stops = nodes.FUNCTIONS | nodes.CLASSES | {*_LISTS, "import_statement", "export_statement"}
    return next(n for n in (node, *ancestors(node)) if is_value(n) or is_statement(n) or n.type in stops)


def is_value(node: Node) -> bool:
    """Whether the node is an expression that a call can be put around without changing its meaning."""
    if node.type not in _VALUES or (
        node.type == "template_string" and nodes.holder(node).type == "call_expression"
    ):
        return False
    parent = nodes.holder(node)
    fields = [name for name in (*_VALUE_FIELDS, "object", "argument") if _fills(parent, name, node)]
    if parent.type == "pair_pattern":
        return False
    if fields == ["object"]:
        return "?." not in text_of(node)
    if fields == ["argument"]:
        return _operator(parent) in ("!", "-", "+", "~", "void")
    return bool(fields) or parent.type in _VALUE_HOLDERS


def is_statement(node: Node) -> bool:
    """Whether a probe can be put before the node."""
    if node.parent is None or node.parent.type in ("labeled_statement", "for_statement", "export_statement"):
        return node.type in _SKIPPABLE and _fills(node.parent or node, "body", node)
    if node.type == "expression_statement" and nodes.parts(node)[0].type == "string":
        return False
    return node.type in _SKIPPABLE | nodes.LOOPS | nodes.DECLARATIONS


def _mutants(node: Node, is_top: bool, is_new: bool, ordered: bool) -> tuple[str, ...]:
    parent = nodes.holder(node)
    if node.type in _SKIPPABLE:
        return ("skip",) if is_top and node.type in ("expression_statement", "break_statement") else ()
    if not is_value(node):
        return ()
    if _is_test(node):
        inside = {"&&": ("true",), "||": ("false",)}.get(_operator(parent), ())
        return ("true", "false") if is_top or _fills(parent, "condition", node) else inside
    if (node.type == "number" and is_new and is_top) or (
        ordered and not is_top and _fills_ordering(parent, node)
    ):
        return ("up", "down")
    passed_on = parent.type in ("return_statement", "variable_declarator", "ternary_expression")
    return ("other",) if is_top or (passed_on and is_new) else ()


def _fills_ordering(parent: Node, node: Node) -> bool:
    return _operator(parent) in _ORDERINGS and _fills(parent, "right", node)


def _is_test(node: Node) -> bool:
    """Whether only its truth matters, or it is a truth value."""
    parent = nodes.holder(node)
    if _fills(parent, "condition", node) or _operator(parent) == "!":
        return True
    own = _operator(node) in (*_ORDERINGS, "==", "!=", "===", "!==", "in", "instanceof", "!")
    return own or (_operator(parent) in ("&&", "||") and _is_test(parent))


def _rescoped(root: Node, other: Sequence[Node]) -> Node | None:
    """The code that is touched as a whole by a change to a kind of variable, to a function's head or to a mode."""
    keywords = {node.children[0].type for node in (root, *other) if node.type in nodes.DECLARATIONS}
    directive = root.type == "expression_statement" and not is_statement(root)
    if directive or ("var" in keywords and len(keywords) > 1):
        return next(node for node in ancestors(root) if node.type in nodes.FUNCTIONS or not node.parent)
    whole = nodes.bare(root.child_by_field_name("value") or root) if root.type == "pair" else anchor(root)
    return whole if whole.type in nodes.FUNCTIONS else None


def _starts_branch(node: Node) -> bool:
    parent = node.parent
    if parent is None or not (is_statement(node) or is_value(node)):
        return False
    if parent.type in _LISTS:
        return node == next(filter(is_statement, parent.named_children), None)
    return any(_fills(parent, name, node) for name in ("consequence", "alternative", "body"))


def _fills(parent: Node, name: str, node: Node) -> bool:
    child = parent.child_by_field_name(name)
    return child is not None and nodes.bare(child) == node


def _operator(node: Node) -> str:
    return text_of(node.child_by_field_name("operator"))


def _children(node: Node) -> list[Node]:
    return [child for child in node.children if child.type not in nodes.ERASED and child.type != ";"]
