"""Which statements the lines of a file hold, and where a tracer reports each."""

import ast
import re
from collections.abc import Iterator
from types import CodeType
from typing import TYPE_CHECKING

from prc import pyast
from prc.languages.go import GO
from prc.languages.python import PYTHON
from prc.languages.registry import parse

if TYPE_CHECKING:
    from tree_sitter import Node

_Span = tuple[int, int]  # first and last line
_STATEMENT = re.compile(r".*_(?:statement|declaration)|(?:public_)?field_definition|method_definition")
_BLOCKS = {"block", "statement_block", "class_body", "switch_body", "constructor_body"}
_NEVER_RUN = {"empty_statement", "import_declaration", "type_declaration", "const_declaration"}
_PARTS = {"parameter_declaration", "variadic_parameter_declaration", "field_declaration"}


def statements_by_line(path: str, source: bytes) -> dict[int, list[frozenset[int]]]:
    """For each line of code, its innermost statements or headers, as the lines where a tracer may report each."""
    try:
        found = _python_statements(source) if PYTHON.owns(path) else _statements(path, source)
    except pyast.UNPARSABLE:
        return {line: [frozenset([line])] for line in range(1, source.count(b"\n") + 2)}
    table: dict[int, list[frozenset[int]]] = {}
    for written, traced in found:
        for line in written if traced else ():
            table.setdefault(line, []).append(traced)
    return table


def _python_statements(source: bytes) -> list[tuple[set[int], frozenset[int]]]:
    traced = _traced(pyast.compiled(source))
    text = [b"", *source.splitlines()]
    statements = []
    for node in pyast.statements(pyast.parse(source)):
        if span := header_of(node):
            own = range(span[0], span[1] + 1)
            written = {n for n in own if text[n].lstrip()[:1] not in (b"#", b"")}
            statements.append((written | _inside_strings(node, span), frozenset(traced.intersection(own))))
    return statements


def header_of(node: ast.AST) -> _Span | None:
    """The lines of a simple statement, or those of a compound one above its body."""
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Global() | ast.Nonlocal():
            return None
        case ast.match_case(pattern=pattern, guard=guard):
            return pattern.lineno, (guard or pattern).end_lineno or pattern.lineno
        case ast.Match(subject=subject):
            return node.lineno, subject.end_lineno or node.lineno
        case ast.stmt() | ast.ExceptHandler():
            if body := getattr(node, "body", None):
                return _first_line(node), max(node.lineno, _first_line(body[0]) - 1)
            return node.lineno, node.end_lineno or node.lineno
    return None


def _first_line(node: ast.stmt | ast.ExceptHandler) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])


def _inside_strings(node: ast.AST, span: _Span) -> set[int]:
    """The lines of a statement's literals, where a blank line or a `#` is content."""
    if span[0] == span[1]:
        return set()
    found: set[int] = set()
    pending = [node]
    while pending:
        part = pending.pop()
        if isinstance(part, ast.Constant):
            found.update(range(part.lineno, (part.end_lineno or 0) + 1))
        pending += [c for c in ast.iter_child_nodes(part) if not isinstance(c, ast.stmt | ast.ExceptHandler)]
    return found


def _traced(module: CodeType) -> set[int]:
    lines, pending = set(), [module]
    while pending:
        code = pending.pop()
        lines |= {line for _, _, line in code.co_lines() if line}
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return lines


def _statements(path: str, source: bytes) -> list[tuple[set[int], frozenset[int]]]:

    root = parse(path, source)
    owned: dict[int, set[int]] = {}
    for owner, token in _owners(root, GO.owns(path)) if root else ():
        owned.setdefault(owner, set()).update(range(token.start_point[0] + 1, token.end_point[0] + 2))
    return [(written, frozenset(written)) for written in owned.values()]


def _owners(root: "Node", is_go: bool) -> Iterator[tuple[int, "Node"]]:
    """Each token of code, with the ID of the innermost statement that it belongs to."""
    pending: list[tuple[Node, int | None]] = [(root, None)]
    while pending:
        node, owner = pending.pop()
        kind = node.type
        if kind.endswith("comment") or kind in _NEVER_RUN or kind == "else":
            continue
        if _STATEMENT.fullmatch(kind) and not (is_go and kind in _PARTS):
            owner = node.id
        if owner is not None and not node.child_count and kind not in ("}", "\n"):
            yield owner, node
        children = node.children
        if kind in _BLOCKS:  # a line with only a brace holds no code
            children = [child for child in children if child.is_named]
        pending += [(child, owner) for child in children]
