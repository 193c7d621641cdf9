"""What TypeScript annotations and JSDoc comments say that a value is."""

import re

from tree_sitter import Node

from prc.languages.javascript.behaviour import nodes
from prc.syntax import text_of

_HOLDERS = (
    "variable_declarator",
    "pair",
    "assignment_expression",
    "export_statement",
    "expression_statement",
)
_PARAM = re.compile(r"@(?:param|arg|argument)\s+\{((?:[^{}]|\{[^{}]*\})*)\}\s+(\[?)([\w$]+)(?![\w$.])")


def declared_type(declaration: Node, name: str) -> str | None:
    """The written type of a parameter, a variable or a property, with `undefined` if it is optional."""
    target = declaration.child_by_field_name("pattern") or declaration.child_by_field_name("name")
    if (annotation := declaration.child_by_field_name("type")) and text_of(target) == name:
        optional = declaration.type == "optional_parameter" or nodes.has(declaration, "?")
        return text_of(annotation).removeprefix(":").strip() + (" | undefined" if optional else "")
    function = declaration.parent
    if function and function.type == "formal_parameters":
        function = function.parent
    if function is None or function.type not in nodes.FUNCTIONS:
        return None
    for written, bracket, documented in _PARAM.findall(_comment_of(function)):
        if documented == name and not written.startswith("..."):
            extra = " | undefined" if bracket or written.endswith("=") else ""
            return str(written).strip("?!=") + extra + (" | null" if "?" in written else "")
    return None


def returned_type(function: Node) -> str | None:
    """The written type of what a plain function returns."""
    if nodes.has(function, "async") or nodes.has(function, "*"):
        return None
    if annotation := function.child_by_field_name("return_type"):
        return text_of(annotation).removeprefix(":").strip()
    documented = re.search(r"@returns?\s+\{([^{}]*)\}", _comment_of(function))
    return documented[1] if documented else None


def alternatives(written: str) -> list[str]:
    """The members of a union type."""
    found, depth = [""], 0
    written = written.strip()
    for character in written[1:-1] if re.fullmatch(r"\([^()]*\)", written) else written:
        depth += (character in "<([{") - (character in ">)]}" and found[-1][-1:] != "=")
        if character == "|" and not depth and "=>" not in found[-1]:
            found.append("")
        else:
            found[-1] += character
    return [member.strip() for member in found if member.strip()]


def _comment_of(function: Node) -> str:
    while function.parent and function.parent.type in (*_HOLDERS, *nodes.DECLARATIONS):
        function = function.parent
    before = function.prev_named_sibling
    return text_of(before) if before and before.type == "comment" else ""
