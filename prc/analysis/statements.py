"""Which statements the lines of a file hold, and where a tracer reports each."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from prc import pyast
from prc.languages.base.language import Language
from prc.languages.registry import language_of
from prc.memo import by_content

if TYPE_CHECKING:
    from tree_sitter import Node

_STATEMENT = re.compile(r".*_(?:statement|declaration)|(?:public_)?field_definition|method_definition")
_BLOCKS = {"block", "statement_block", "class_body", "switch_body", "constructor_body"}


@by_content
def statements_by_line(path: str, source: bytes) -> dict[int, list[frozenset[int]]]:
    """For each line of code, its innermost statements or headers, as the lines where a tracer may report each."""
    language = language_of(path)
    if language is None:
        return _each_line(source)
    try:
        found = language.parser.statements(source) if language.parser else _statements(language, path, source)

    except pyast.UNPARSABLE:
        return _each_line(source)
    table: dict[int, list[frozenset[int]]] = {}
    for written, traced in found:
        for line in written if traced else ():
            table.setdefault(line, []).append(traced)
    return table


def _each_line(source: bytes) -> dict[int, list[frozenset[int]]]:
    """What prc cannot read is never taken for a comment."""
    return {line: [frozenset([line])] for line in range(1, source.count(b"\n") + 2)}


def _statements(language: Language, path: str, source: bytes) -> list[tuple[set[int], frozenset[int]]]:
    owned: dict[int, set[int]] = {}
    for owner, token in _owners(language, language.parse(path, source)):
        owned.setdefault(owner, set()).update(range(token.start_point[0] + 1, token.end_point[0] + 2))
    return [(written, frozenset(written)) for written in owned.values()]


def _owners(language: Language, root: "Node") -> Iterator[tuple[int, "Node"]]:
    """Each token of code, with the ID of the innermost statement that it belongs to."""
    pending: list[tuple[Node, int | None]] = [(root, None)]
    while pending:
        node, owner = pending.pop()
        kind, role = node.type, language.roles.get(node.type)
        if kind.endswith("comment") or role == "unexecuted" or kind in ("else", "empty_statement"):
            continue
        if _STATEMENT.fullmatch(kind) and role != "part":
            owner = node.id
        if owner is not None and not node.child_count and kind not in ("}", "\n"):
            yield owner, node
        children = node.children
        if kind in _BLOCKS:  # a line with only a brace holds no code
            children = [child for child in children if child.is_named]
        pending += [(child, owner) for child in children]
