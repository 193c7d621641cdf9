"""Small questions about tree-sitter's JavaScript and TypeScript nodes."""

from collections.abc import Iterator

from tree_sitter import Node

from prc.syntax import text_of

DECLARED_FUNCTIONS = frozenset({"function_declaration", "generator_function_declaration"})
FUNCTION_VALUES = frozenset({"function_expression", "generator_function", "arrow_function"})
FUNCTIONS = DECLARED_FUNCTIONS | FUNCTION_VALUES | {"method_definition"}
CLASSES = frozenset({"class", "class_declaration", "abstract_class_declaration"})
FIELDS = frozenset({"field_definition", "public_field_definition"})
LOOPS = frozenset({"for_statement", "for_in_statement", "while_statement", "do_statement"})
DECLARATIONS = frozenset({"variable_declaration", "lexical_declaration"})
PARAMETERS = frozenset({"required_parameter", "optional_parameter"})
WRAPPERS = frozenset(
    {"parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"}
    | {"type_assertion", "instantiation_expression"}
)
ERASED = frozenset(
    {"comment", "hash_bang_line", "type_annotation", "type_arguments", "type_parameters", "implements_clause"}
    | {"type_predicate_annotation", "asserts_annotation", "type_alias_declaration", "interface_declaration"}
    | {"function_signature", "method_signature", "abstract_method_signature", "index_signature"}
    | {"ambient_declaration", "accessibility_modifier", "override_modifier"}
)


def parts(node: Node) -> list[Node]:
    """The named children that exist at run time."""
    return [child for child in node.named_children if child.type not in ERASED]


def part(node: Node, name: str) -> Node:
    """A field that the grammar requires."""
    child = node.child_by_field_name(name)
    if child is None:
        raise NotLoweredError(f"a {node.type} has no {name}")
    return child


def has(node: Node, token: str) -> bool:
    """Whether a keyword, a mark or a kind of node is among the children."""
    return any(child.type == token for child in node.children)


def bare(node: Node) -> Node:
    """The expression inside any parentheses and casts."""
    while node.type in WRAPPERS:
        node = parts(node)[0]
    return node


def holder(node: Node) -> Node:
    """What the node is a part of, beyond any parentheses and casts."""
    while node.parent and node.parent.type in WRAPPERS:
        node = node.parent
    return node.parent or node


def contains(outer: Node, inner: Node) -> bool:
    """Whether `inner` starts within `outer`."""
    return outer.start_byte <= inner.start_byte < outer.end_byte


def end_of(node: Node) -> int:
    """Where its code ends. Without a semicolon, a node takes in the comments after it."""
    while code := [child for child in node.children if child.type != "comment" and child.text]:
        node = code[-1]
    return node.end_byte


def parameters(function: Node) -> list[Node]:
    """A function's parameters, without TypeScript's `this`."""
    if single := function.child_by_field_name("parameter"):
        return [single]
    listed = function.child_by_field_name("parameters")
    return [p for p in parts(listed) if text_of(p.child_by_field_name("pattern")) != "this"] if listed else []


def bound_names(pattern: Node) -> Iterator[Node]:
    """The variables that a pattern binds or assigns."""
    pattern = bare(pattern)
    if pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
        yield pattern
    elif pattern.type in ("object_pattern", "array_pattern", "rest_pattern"):
        for child in parts(pattern):
            yield from bound_names(child)
    elif pattern.type in PARAMETERS:
        yield from bound_names(part(pattern, "pattern"))
    elif pattern.type in ("assignment_pattern", "object_assignment_pattern", "pair_pattern"):
        yield from bound_names(part(pattern, "value" if pattern.type == "pair_pattern" else "left"))


def directives(body: Node) -> list[Node]:
    """The strings at the start of a function or a file, such as "use strict"."""
    found = []
    for statement in parts(body) if body.type in ("statement_block", "program") else ():
        if statement.type != "expression_statement" or parts(statement)[0].type != "string":
            break
        found.append(statement)
    return found


def is_module(root: Node) -> bool:
    """Whether the file is written as an ES module."""
    return has(root, "import_statement") or has(root, "export_statement")


class NotLoweredError(Exception):
    """The code is not valid, or has a construct whose meaning its syntax does not settle."""
