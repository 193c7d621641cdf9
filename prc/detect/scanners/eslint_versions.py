"""The ESLint rules whose remedy is too new for the Node that a package declares."""

import json
import re

from prc import syntax
from prc.languages.registry import parse
from prc.model.tree import Tree
from prc.paths import name_of

NodeVersion = tuple[int, int]

_NEEDS = {
    (4, 0): "object-shorthand prefer-arrow-callback prefer-numeric-literals prefer-template",
    (5, 0): "prefer-spread",
    (6, 0): "no-var prefer-const prefer-destructuring prefer-rest-params require-unicode-regexp",
    (7, 0): "prefer-exponentiation-operator",
    (8, 3): "prefer-object-spread",
    (10, 0): "prefer-named-capture-group unicorn/prefer-optional-catch-binding",
    (11, 0): "unicorn/prefer-array-flat unicorn/prefer-array-flat-map",
    (12, 5): "unicorn/numeric-separators-style",
    (14, 18): "unicorn/prefer-node-protocol",
    (15, 0): "logical-assignment-operators unicorn/prefer-string-replace-all",
    (16, 6): "unicorn/prefer-at",
    (16, 9): "prefer-object-has-own",
    (17, 0): "unicorn/prefer-structured-clone",
}
_NEEDED_BY = {rule: version for version, rules in _NEEDS.items() for rule in rules.split()}
_FIRST_WITH_ES2015, _WHOLE_ES2015 = (4, 0), (6, 0)
_ES2015 = {"let", "arrow_function", "template_string", "class_declaration"}
_BOUND = re.compile(r"(<=?|- )?\s*v?(\d{1,3})(?:\.(\d{1,3}))?[\w.*+]*")


def oldest_nodes(baseline: Tree) -> dict[str, NodeVersion | None]:
    """The floor of `engines.node` for the project, and for each package in it that declares one."""
    floors: dict[str, NodeVersion | None] = {"": None}
    for path in baseline.inventory.files():
        if name_of(path) == "package.json" and (floor := _floor(baseline.read(path))):
            floors[path.removesuffix("package.json")] = floor
    return floors


def as_written(oldest: NodeVersion, path: str, source: bytes) -> NodeVersion:
    """A file that the oldest Node could not even parse is compiled for it, so ES2015 is open to that file."""
    root = parse(path, source) if oldest < _FIRST_WITH_ES2015 else None
    return _WHOLE_ES2015 if root and any(node.type in _ES2015 for node in syntax.walk(root)) else oldest


def too_new(rule: str, path: str, oldest: NodeVersion | None) -> str | None:
    """Why a rule is not for that file. Only plain JavaScript reaches Node as it is written."""
    needed = _NEEDED_BY.get(rule)
    if not (oldest and needed and oldest < needed and path.endswith((".js", ".cjs"))):
        return None
    return "its remedy needs Node {}.{}, and engines.node in package.json admits older ones".format(*needed)


def _floor(manifest: bytes) -> NodeVersion | None:
    """A range with no lower bound, such as `*`, promises no version."""
    try:
        alternatives = json.loads(manifest)["engines"]["node"].split("||")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    bounds = (bound for text in alternatives for bound in _BOUND.findall(" ".join(text.split())))
    return min(((int(major), int(minor or 0)) for upper, major, minor in bounds if not upper), default=None)
