"""Which source files have behaviour that a first test can pin down, best first."""

import re
from collections.abc import Callable

from tree_sitter import Node

from prc import syntax
from prc.detect.sources import Sources
from prc.languages.registry import language_of, parse
from prc.model.agent import MAX_INPUT_BYTES
from prc.model.tree import Tree
from prc.paths import is_test, name_of
from prc.providers.tasks import as_text

_MAX_PARSED = 300
_ENOUGH_LOGIC = 8  # past this, the smaller file is the better first subject
_NOT_A_SUBJECT = re.compile(
    r"(?:^|/)(?:\.|(?:docs?|examples?|migrations|benchmarks?|build)/"
    r"|(?:setup|__main__|manage|noxfile|fabfile|conf|versioneer|_version)\.py$|(?:gulp|Grunt)file\.)"
    r"|\.config\.[cm]?js$"
)
_FUNCTIONS = {
    *("function_definition", "function_declaration", "function_expression", "arrow_function"),
    *("method_definition", "method_declaration"),
}
_LOGIC = {
    *("binary_operator", "comparison_operator", "boolean_operator", "binary_expression", "if_statement"),
    *("conditional_expression", "ternary_expression", "for_statement", "for_in_statement", "while_statement"),
}
_EFFECTS = re.compile(
    r"(?:node:)?(?:subprocess|socket|urllib|https?|net|net/http|os/exec|child_process|fs|shutil|tkinter)"
)
_PRIVATE = re.compile(r"(?:^|/)_(?!_init__)")


def subjects(tree: Tree, allowed: Callable[[str], bool]) -> list[str]:
    """Files that load in a bare sandbox come first, then those with more logic, then smaller ones."""
    entries, sources = tree.inventory.entries, Sources(tree)
    paths = [
        path
        for path in tree.inventory.files()
        if (language := language_of(path))
        and language.planner
        and 0 < entries[path].size <= MAX_INPUT_BYTES
        and not (is_test(path) or _NOT_A_SUBJECT.search(path) or sources.by_place(path))
        and allowed(path)
    ]
    own = {name_of(path).removesuffix(".py") for path in entries}
    ranked = []
    for path in sorted(paths, key=lambda path: (path.count("/"), path))[:_MAX_PARSED]:
        language, text = language_of(path), None if sources.left_out(path) else as_text(tree.read(path))
        imports = (
            language.planner.imports(path, text, own) if text and language and language.planner else None
        )
        root = parse(path, text.encode()) if text and imports is not None else None
        if text and root and not root.has_error and (logic := _logic(root)):
            obstacles = _obstacles(imports or {}, root) + bool(_PRIVATE.search(path))
            ranked.append((obstacles, -min(logic, _ENOUGH_LOGIC), len(text), path))
    return [rank[-1] for rank in sorted(ranked)]


def _logic(root: Node) -> float:
    """How many values and decisions lie in functions that return something, and that a test can call."""
    total, pending = 0.0, [root]
    while pending:
        node = pending.pop()
        if node.type not in _FUNCTIONS:
            pending += node.named_children
        elif syntax.text_of(node.child_by_field_name("name")) != "main":
            inside = list(syntax.walk(node))
            body = node.child_by_field_name("body")
            results = sum(n.type == "return_statement" and n.named_child_count > 0 for n in inside)
            results += node.type == "arrow_function" and body is not None and body.type != "statement_block"
            if results:
                total += (results + sum(n.type in _LOGIC for n in inside)) * _ease(node, inside)
    return total


def _ease(function: Node, inside: list[Node]) -> float:
    """A public function of its arguments is easier to pin down than a method, a helper or a decorator."""
    name = syntax.text_of(function.child_by_field_name("name"))
    parameters = function.child_by_field_name("parameters")
    hard = (
        name.startswith("_")
        or (parameters is not None and parameters.named_child_count == 0)
        or function.type == "method_declaration"
        or any(node.type in ("class_definition", "class_body") for node in syntax.ancestors(function))
        or any(node.type == "function_definition" for node in inside[1:])
    )
    return 0.1 if hard else 1


def _obstacles(imports: dict[str, bool], root: Node) -> int:
    """Reasons why a test might not load the file, or not call it, without a network or packages."""
    statements = [n.named_children[0] if n.type == "expression_statement" else n for n in root.named_children]
    runs_on_import = any(node.type in ("call", "call_expression", "while_statement") for node in statements)
    return 2 * any(imports.values()) + runs_on_import + any(map(_EFFECTS.fullmatch, imports))
