"""The oldest language version that a project declares."""

import ast
import configparser
import re
import tomllib
from collections.abc import Callable
from typing import Any, NamedTuple

from prc import pyast
from prc.memo import by_content
from prc.model.tree import Tree
from prc.paths import parents_of

Version = tuple[int, int]

_CLAUSE = re.compile(r"(<=?|!=|>=?|={1,3}|~=?|\^)?\s*(\d{1,3})(?:\.(\d{1,3}))?(\.[\w*.]+)?")
_REQUIRES = re.compile(r"""(?:requires-python|python_requires)\s*=\s*["']?([^"'\n]+)""")
_CLASSIFIER = re.compile(r"Programming Language :: Python :: (\d)\.(\d{1,3})\b")


class _Declared(NamedTuple):
    requires: str
    classifiers: str


def oldest_python(tree: Tree, path: str = "") -> Version | None:
    """What the innermost project around a file declares: the floor of `python_requires`, else the oldest classifier."""
    folders = [*(f"{parent}/" for parent in reversed(parents_of(path))), ""]
    return next(filter(None, (_oldest_in(tree, folder) for folder in folders)), None)


def _oldest_in(tree: Tree, folder: str) -> Version | None:
    declared = []
    for name, reader in _READERS.items():
        if tree.inventory.has_file(folder + name):
            data = tree.read(folder + name)
            try:
                declared.append(reader(data))
            except (*pyast.UNPARSABLE, configparser.Error):  # it still declares what its text says
                text = data.decode(errors="replace")
                declared += [_Declared(found, text) for found in _REQUIRES.findall(text) or [""]]
    floors = [floor for one in declared if (floor := _floor(one.requires))]
    listed = [(int(a), int(b)) for one in declared for a, b in _CLASSIFIER.findall(one.classifiers)]
    return min(floors or listed, default=None)


def _floor(requirement: str) -> Version | None:
    """The lowest version that a PEP 440 or Poetry requirement admits."""
    floors = []
    for alternative in requirement.split("|"):
        clauses = [(op, (int(a), int(b or 0)), rest) for op, a, b, rest in _CLAUSE.findall(alternative)]
        excluded = {version for op, version, rest in clauses if op == "!=" and rest == ".*"}
        if bounds := [version for op, version, _ in clauses if op not in ("<", "<=", "!=")]:
            major, minor = max(bounds)
            while (major, minor) in excluded:
                minor += 1
            floors.append((major, minor))
    return min(floors, default=None)


@by_content
def _pyproject(data: bytes) -> _Declared:
    document = tomllib.loads(data.decode("utf-8-sig"))

    def text(keys: str) -> str:
        value: Any = document
        for key in keys.split("."):
            value = value.get(key, "") if isinstance(value, dict) else ""
        return str(value)

    return _Declared(
        text("project.requires-python") or text("tool.poetry.dependencies.python"),
        text("project.classifiers") + text("tool.poetry.classifiers"),
    )


@by_content
def _setup_cfg(data: bytes) -> _Declared:
    config = configparser.ConfigParser(interpolation=None, strict=False)
    config.read_string(data.decode("utf-8-sig", "replace"))
    return _Declared(
        config.get("options", "python_requires", fallback=""),
        config.get("metadata", "classifiers", fallback="")
        + config.get("metadata", "classifier", fallback=""),
    )


@by_content
def _setup_py(data: bytes) -> _Declared:
    nodes = list(ast.walk(pyast.parse(data)))
    values: dict[str | None, ast.expr] = {}
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                values.setdefault(name, value)
            case ast.keyword(arg="python_requires", value=value):
                values[None] = value
            case ast.Dict(keys=keys):
                for key, value in zip(keys, node.values, strict=True):
                    if isinstance(key, ast.Constant) and key.value == "python_requires":
                        values[None] = value
    requires = values.get(None)
    if isinstance(requires, ast.Name):
        requires = values.get(requires.id)
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return _Declared(str(requires.value) if isinstance(requires, ast.Constant) else "", "\n".join(texts))


_READERS: dict[str, Callable[[bytes], _Declared]] = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
}
