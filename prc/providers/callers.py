"""The files that a re-attack needs to see: the changed one, and those that use what changed."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from tree_sitter import Node

from prc import syntax
from prc.languages.registry import language_of, parse
from prc.model.agent import MAX_INPUT_BYTES
from prc.model.tree import Tree
from prc.paths import is_test
from prc.providers.tasks import as_text
from prc.secrets import family_of

MAX_CALLERS = 8
MAX_CALLER_BYTES = 128 * 1024  # in all
_MAX_PARSED = 200

_FUNCTIONS = {
    *("function_definition", "function_declaration", "generator_function_declaration"),
    *("method_definition", "method_declaration", "constructor_declaration"),
}
_CLASSES = {"class_definition", "class_declaration"}
# Nodes that give a name to a value, such as an arrow function, with the field that holds the name.
_BINDINGS = {
    **dict.fromkeys(("variable_declarator", "var_spec", "const_spec"), "name"),
    **dict.fromkeys(("assignment", "assignment_expression"), "left"),
    "pair": "key",
}


def callers(tree: Tree, path: str, lines: Iterable[int]) -> Mapping[str, str]:
    """The text of `path`, then of the files that name what surrounds its `lines`. None holds a secret."""
    source = _sendable(tree, path)
    if source is None:
        return {}
    found, room = {path: source}, MAX_CALLER_BYTES
    names = _changed_names(path, source, frozenset(lines))
    for other in itertools.islice(_suspects(tree, path, names), _MAX_PARSED):
        size = tree.inventory.entries[other].size
        if size <= room and (text := _sendable(tree, other)) and _uses(other, text, names):
            found[other], room = text, room - size
            if len(found) > MAX_CALLERS:
                break
    return found


def _sendable(tree: Tree, path: str) -> str | None:
    if not tree.inventory.has_file(path) or tree.inventory.entries[path].size > MAX_INPUT_BYTES:
        return None
    text = as_text(tree.read(path))
    return None if text is None or family_of(text) else text


def _changed_names(path: str, source: str, lines: frozenset[int]) -> set[str]:
    """The names under which other files reach the lines: outermost functions, methods and values."""
    root = parse(path, source.encode())
    names, pending = set(), [(root, "")] if root else []
    while pending:
        node, owner = pending.pop()
        if lines.isdisjoint(range(syntax.line_of(node), node.end_point[0] + 2)):
            continue
        name = syntax.text_of(node.child_by_field_name(_BINDINGS.get(node.type, "name"))).rpartition(".")[2]
        if node.type in _FUNCTIONS:
            names.add(owner if name == "constructor" or (name.startswith("__") and owner) else name)
            continue
        if node.type in _BINDINGS:
            names.add(_module_of(path) if name == "exports" else name)
        pending += [(child, name if node.type in _CLASSES else owner) for child in node.named_children]
    return {name for name in names if name}


def _module_of(path: str) -> str:
    file, language = PurePosixPath(path), language_of(path)
    return file.parent.name if language and re.fullmatch(language.package_files, file.name) else file.stem


def _suspects(tree: Tree, path: str, names: set[str]) -> Iterator[str]:
    """Files of the same language that hold one of the names; first those that also name the module."""
    if not names:
        return iter(())
    pattern = re.compile(rb"\b(?:%s)\b" % b"|".join(re.escape(name.encode()) for name in sorted(names)))
    module, folder = _module_of(path).encode(errors="replace"), path.rpartition("/")[0]
    ranked = []
    for other in tree.inventory.files():
        similar = other != path and language_of(other) is language_of(path)
        if similar and tree.inventory.entries[other].size <= MAX_CALLER_BYTES:
            data = tree.read(other)
            if pattern.search(data):
                ranked.append((is_test(other), module not in data, other.rpartition("/")[0] != folder, other))
    return (rank[-1] for rank in sorted(ranked))


def _uses(path: str, text: str, names: set[str]) -> bool:
    """Whether code names one of them. A call may go through an alias or a callback, so any use counts."""
    root = parse(path, text.encode())
    return root is not None and any(
        "identifier" in node.type and syntax.text_of(node) in names and not _is_definition(node)
        for node in syntax.walk(root)
    )


def _is_definition(name: Node) -> bool:
    parent = name.parent
    return bool(
        parent and parent.type in _FUNCTIONS | _CLASSES and parent.child_by_field_name("name") == name
    )
