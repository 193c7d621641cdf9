"""Remove an unused Java import."""

import functools
import re
from collections import defaultdict
from typing import NamedTuple

from tree_sitter import Node

from prc import syntax
from prc.diffs import SourceText
from prc.fixers.registry import Declined
from prc.languages.registry import parse
from prc.model.change import Splice
from prc.model.finding import Finding
from prc.model.tree import Tree

PROMISE = "unused-java-imports"

_WORD = re.compile(r"[\w$]+")


class _CompilationUnit(NamedTuple):
    source: SourceText
    imports: dict[int, list[Node]]  # by first line
    named: frozenset[str]  # by code or Javadoc


def splices(finding: Finding, tree: Tree) -> list[Splice]:
    """Delete the import, with its line if nothing else is on it."""
    place = finding.locations[0]
    unit = _parsed(tree.read(place.path))
    if unit is None:
        raise Declined("unparsable", "The file does not parse as Java.")
    nodes = unit.imports.get(place.line or 0, [])
    if len(nodes) > 1 and place.line and place.column:
        offset = unit.source.offset_of(place.line, place.column)
        nodes = [node for node in nodes if node.start_byte <= offset < node.end_byte]
    if len(nodes) != 1:
        return []
    parts = list(syntax.walk(nodes[0]))
    if any(part.type == "asterisk" for part in parts):
        raise Declined(
            "unclear-import", "Only the compiler can tell that a wildcard is unused. Try it without."
        )
    if any(part.is_extra for part in parts):
        raise Declined("unclear-import", "The import holds a comment. Remove it yourself.")
    name = syntax.text_of([part for part in parts if part.type == "identifier"][-1])
    if name in unit.named:
        raise Declined("still-named", f"Code or Javadoc still names {name}. Check it before you remove it.")
    return [_removal(unit.source, nodes[0])]


def _removal(source: SourceText, node: Node) -> Splice:
    start, end = source.starts[node.start_point[0]], source.starts[node.end_point[0] + 1]
    before, after = source.data[start : node.start_byte], source.data[node.end_byte : end]
    if not (before + after).strip():
        return Splice(start, end, b"")
    return Splice(node.start_byte, end - len(after.lstrip(b" \t")), b"")


@functools.lru_cache(maxsize=8)
def _parsed(data: bytes) -> _CompilationUnit | None:
    root = parse("Unit.java", data)
    if root is None or root.has_error:
        return None
    imports = defaultdict(list)
    named: set[str] = set()
    for child in root.children:
        if child.type == "import_declaration":
            imports[syntax.line_of(child)].append(child)
        else:
            named.update(word for node in syntax.walk(child) for word in _names_in(node))
    return _CompilationUnit(SourceText(data), dict(imports), frozenset(named))


def _names_in(node: Node) -> list[str]:
    if node.type.endswith("comment"):
        text = syntax.text_of(node)
        return _WORD.findall(text) if text.startswith(("/**", "///")) else []
    return [syntax.text_of(node)] if node.type in ("identifier", "type_identifier") else []
