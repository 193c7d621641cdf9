"""The source files of a tree, cut into functions and single steps."""

import ast
import functools
import posixpath
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from prc import pyast
from prc.gates.reattack.tracing.lowering import lower
from prc.languages.python import PYTHON
from prc.languages.registry import language_of, parse
from prc.model.finding import Location
from prc.model.tree import Tree
from prc.paths import parents_of, suffix_of

LARGEST_FILE = 1_000_000
TOP = ""  # the owner of what is in no function
SELVES = ("self", "cls")
TracedFunction = ast.FunctionDef | ast.AsyncFunctionDef
_BODIES = ("body", "handlers", "orelse", "finalbody", "cases")


class TooComplexError(Exception):
    """The code is past a limit of the analysis."""


class CodeUnit(NamedTuple):
    """An outermost function or method, or the top level of a file."""

    path: str
    owner: str  # `name`, `Class.name`, `name#3` for an overload, or `TOP`


class Store(NamedTuple):
    """An assignment to a field of `self`."""

    method: TracedFunction
    value: Any


class TracedStep(NamedTuple):
    """A simple statement, or the head of a compound one."""

    path: str
    owner: str  # the outermost function around it
    text: str  # equal for steps that differ only in layout
    node: Any
    lines: range
    names: frozenset[str]
    fields: frozenset[str]  # those of the names that are read from `self`
    calls: bool

    @property
    def unit(self) -> CodeUnit:
        """What holds it."""
        return CodeUnit(self.path, self.owner)

    @property
    def place(self) -> Location:
        """Where it starts."""
        return Location(self.path, self.lines.start)

    @property
    def is_import(self) -> bool:
        """Whether it brings in a module."""
        return isinstance(self.node, ast.Import | ast.ImportFrom) or "require" in self.names


class TracedFile:
    """One parsed file."""

    def __init__(self, path: str, source: bytes) -> None:
        if len(source) > LARGEST_FILE:
            raise TooComplexError
        root = None if PYTHON.owns(path) else parse(path, source)
        self.path = path
        self.body = lower(root) if root else pyast.parse(source).body
        self.functions: dict[str, TracedFunction] = {}
        self.fields: dict[str, list[Store]] = {}  # by `Class.name`
        self.rebound: set[str] = set()  # the globals that a function assigns
        self._nodes = list(self._index(self.body, TOP, ""))
        self._owners = {id(node): name for name, node in self.functions.items()}

    def owner_of(self, function: ast.AST) -> str:
        """The name of an outermost function or method. Any other has an empty one."""
        return self._owners.get(id(function), "")

    @functools.cached_property
    def steps(self) -> list[TracedStep]:
        """The steps of the file, closures included."""
        found, pending = [], self._nodes[::-1]
        while pending:
            node, owner = pending.pop()
            head = list(_head(node))
            if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
                found.append(_step(CodeUnit(self.path, owner), node, head))
            for closure in (part for part in head[1:] if isinstance(part, ast.FunctionDef)):
                pending += [(inner, owner) for inner in _nested(closure)][::-1]
        return found

    def _index(self, body: Sequence[Any], owner: str, prefix: str) -> Iterator[tuple[Any, str]]:
        """Each statement with its owner. On the way, note the functions, fields and rebound globals."""
        for node in body:
            inner, scope = owner, prefix
            if owner == TOP and isinstance(node, TracedFunction):
                inner = prefix + node.name
                inner += f"#{len(self.functions)}" if inner in self.functions else ""
                self.functions[inner] = node
            elif owner == TOP and isinstance(node, ast.ClassDef):
                scope = f"{prefix}{node.name}."
            elif isinstance(node, ast.Global):
                self.rebound.update(node.names)
            elif owner and (field := stored_field(node)):
                value = node if isinstance(node, ast.AugAssign) else node.value
                self.fields.setdefault(prefix + field, []).append(Store(self.functions[owner], value))
            yield node, inner
            yield from self._index(_below(node), inner, scope)

    def steps_at(self, line: int) -> list[TracedStep]:
        """The steps that cover a line."""
        return [step for step in self.steps if line in step.lines]


def _step(unit: CodeUnit, node: Any, head: list[ast.AST]) -> TracedStep:
    labels = [(type(n).__name__, [v for _, v in ast.iter_fields(n) if _is_plain(v)]) for n in head]
    names = {getattr(n, key, "") for n in head for key in ("id", "arg", "name", "asname")}
    fields = {n.attr for n in head if isinstance(n, ast.Attribute) and getattr(n.value, "id", "") in SELVES}
    return TracedStep(
        path=unit.path,
        owner=unit.owner,
        text=repr(labels),
        node=node,
        lines=_lines(node, head),
        names=frozenset(names - {"", None, "self"} | fields),
        fields=frozenset(fields),
        calls=any(isinstance(n, ast.Call) for n in head),
    )


def _lines(node: Any, head: list[ast.AST]) -> range:
    """From the first decorator to the end of the head. What holds a block ends with that, and is left out."""
    start = min(getattr(n, "lineno", 0) for n in (node, *getattr(node, "decorator_list", ())))
    ends = [getattr(n, "end_lineno", None) or 0 for n in head if not _below(n)]
    return range(start, max([getattr(node, "lineno", 0), *ends]) + 1)


def targets(node: Any) -> list[Any]:
    """What a statement assigns to."""
    return getattr(node, "targets", None) or [getattr(node, "target", None)]


def stored_field(node: Any) -> str:
    """The field of `self` that a statement assigns to, or an empty string."""
    target = targets(node)[0]
    is_field = isinstance(target, ast.Attribute) and getattr(target.value, "id", "") == "self"
    return target.attr if is_field and hasattr(node, "value") else ""


def _is_plain(value: object) -> bool:
    return isinstance(value, str | bytes | float) or (isinstance(value, int) and value.bit_length() < 4000)


def _below(node: ast.AST) -> list[Any]:
    """The statements in the node's own blocks."""
    return [s for name in _BODIES if isinstance(block := getattr(node, name, None), list) for s in block]


def _nested(node: ast.AST) -> list[Any]:
    return [found for statement in _below(node) for found in (statement, *_nested(statement))]


def _head(node: ast.AST) -> Iterator[ast.AST]:
    """The node and all that it is made of, except the statements in blocks."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        inner = set(map(id, _below(node)))
        children = ast.iter_child_nodes(node)
        pending += [c for c in children if id(c) not in inner and not isinstance(c, ast.expr_context)]


class TracedFiles:
    """The files of a tree, each parsed when it is first needed."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._modules: dict[str, TracedFile] = {}

    def module(self, path: str) -> TracedFile:
        """The file, which is empty if the tree has none of that name."""
        if path not in self._modules:
            source = self._tree.read(path) if self._tree.inventory.has_file(path) else b""
            self._modules[path] = TracedFile(path, source)
        return self._modules[path]

    def locate(self, name: str, importer: str) -> tuple[str, str] | None:
        """The file of this project that defines an imported name, and the name in that file."""
        module, _, last = name.rpartition(".")
        if not module or name.partition(".")[0] in sys.stdlib_module_names:
            return None
        paths = self._paths_for(module, importer, is_path=name.startswith(("./", "../")))
        found = (p for p in paths if p != importer and self._tree.inventory.has_file(p) and language_of(p))
        return next(((path, last) for path in found), None)

    def _paths_for(self, module: str, importer: str, *, is_path: bool) -> list[str]:
        beside = posixpath.join(posixpath.dirname(importer), module)
        if is_path:
            return [posixpath.normpath(beside) + ending for ending in ("", suffix_of(importer))]
        if not PYTHON.owns(importer):
            return [beside + suffix_of(importer)]
        roots = [*(parent + "/" for parent in reversed(parents_of(importer))), "", "src/"]
        if not module.startswith("."):  # an absolute import starts in no package
            roots = [root for root in roots if not self._tree.inventory.has_file(root + "__init__.py")]
        stem = module.strip(".").replace(".", "/")
        return [root + stem + ending for root in roots for ending in (".py", "/__init__.py")]
