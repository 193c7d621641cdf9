"""Who takes a name from a module, anywhere in the Git work tree. A file that prc cannot read may take any."""

import ast
import functools
import itertools
import json
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from prc import pyast
from prc.model.tree import Tree
from prc.paths import name_of, suffix_of
from prc.tree.work_tree import read_work_tree

_CODE = (".py", ".pyi", ".pyw", ".ipynb", ".pyx", ".pxd")
_ENTRY_POINTS = (".toml", ".cfg", ".ini")  # these name `module:attribute`
_WORD = re.compile(rb"[\w\x80-\xff]+")


class ImportedName(NamedTuple):
    """One name of an import statement."""

    bound: str  # the name that the file gets
    module: str  # relative ones start with dots
    name: str | None  # None for `import module`
    alias: str | None
    line: int
    top_level: bool
    probing: bool  # inside a `try`, where failing to import has a meaning


class Importers:
    """Answers for one tree."""

    def __init__(self, base: Tree) -> None:
        self._base, self._original = base, base.inventory.origin or base.root
        self._taken: dict[str, set[tuple[str, str]] | None] = {}

    def takers(self, path: str, name: str) -> Iterator[str]:
        """A phrase for each file that takes, or may take, `name` from the module at `path`."""
        pending = [path]
        for module in pending:  # and each module that hands its names on by `import *`
            for other, taken in self._naming(module, name):
                if taken is None:
                    yield f"may be taken from this module by {other}, which prc cannot parse"
                elif (self.stem(module), name) in taken:
                    yield f"is taken from this module by {other}"
                elif (self.stem(module), "*") in taken and not self._hidden(module, name):
                    if name.encode() in _WORD.findall(self.sources[other] or b""):
                        yield f"may reach {other} through `import *`"
                    elif other not in pending:
                        pending.append(other)
        unread = (other for other, source in self.sources.items() if source is None)
        yield from (f"may be taken from this module by {other}, which prc cannot read" for other in unread)

    def star_importers(self, path: str) -> list[str]:
        """The files that have `from module import *`."""
        return [other for other, taken in self._naming(path, "*") if (self.stem(path), "*") in (taken or ())]

    def stem(self, path: str) -> str:
        """The last part of a module's dotted name. Modules are known by that alone, to miss none."""
        return name_of(posixpath.splitext(self._absolute(path))[0].removesuffix("/__init__"))

    @functools.cached_property
    def sources(self) -> dict[str, bytes | None]:
        """Modules, scripts, notebooks and settings, by their paths from the project."""
        found = read_work_tree(self._base, lambda p: suffix_of(p) in (*_CODE, *_ENTRY_POINTS, ""))
        return {
            path: _cells(data) if data and suffix_of(path) == ".ipynb" else data
            for path, data in found.items()
            if suffix_of(path) in _CODE
            or (data and (suffix_of(path) or re.match(rb"#!.*(?:python|uv)", data)))
        }

    @functools.cached_property
    def stems(self) -> set[str]:
        """Those of all modules."""
        return {self.stem(path) for path in self.sources if suffix_of(path) in _CODE}

    def _absolute(self, path: str) -> str:
        return posixpath.normpath(f"{self._original}/{path}")

    def _hidden(self, path: str, name: str) -> bool:
        """Whether a literal `__all__` keeps the name from `import *`."""
        source = self.sources.get(path) or b""
        listed = re.search(rb"""(?m)^__all__ *= *[\[(]((?:[\s,]|"\w+"|'\w+')*)[\])] *\r?$""", source)
        return bool(
            listed and source.count(b"__all__") == 1 and name.encode() not in _WORD.findall(listed[1])
        )

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        """The files in which each stem appears, or which lie in a package of that name."""
        stems = {stem.encode(errors="replace") for stem in self.stems}
        found: dict[str, list[str]] = {}
        for path, source in self.sources.items():
            words = stems.intersection(_WORD.findall(source or b""))
            for stem in {word.decode() for word in words} | set(self._absolute(path).split("/")[:-1]):
                found.setdefault(stem, []).append(path)
        return found

    def _naming(self, module: str, name: str) -> Iterator[tuple[str, set[tuple[str, str]] | None]]:
        """The other files that may take the name, each with all that it takes. Each is parsed at most once."""
        for path in self._by_stem.get(self.stem(module), ()):
            source = self.sources[path] or b""
            if path != module and (name.encode() in source or re.search(rb"import[\s\\]*\*", source)):
                if path not in self._taken:
                    self._taken[path] = _read(self._absolute(path), source)
                yield path, self._taken[path]


def imported_names(module: ast.Module) -> Iterator[ImportedName]:
    """Every import, at any depth."""
    pending: list[tuple[ast.AST, bool, bool]] = [(module, True, False)]
    while pending:
        node, top, probing = pending.pop()
        if isinstance(node, ast.Import):
            for a in node.names:
                bound = a.asname or a.name.partition(".")[0]
                yield ImportedName(bound, a.name, None, a.asname, a.lineno, top, probing)
        elif isinstance(node, ast.ImportFrom):
            source = "." * node.level + (node.module or "")
            for a in node.names:
                yield ImportedName(a.asname or a.name, source, a.name, a.asname, a.lineno, top, probing)
        top = top and not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        tried = set(node.body) if isinstance(node, ast.Try) else ()
        pending += [(c, top, c in tried) for c in ast.iter_child_nodes(node) if not isinstance(c, ast.expr)]


def _cells(notebook: bytes) -> bytes:
    """A notebook's code. With magics in it, or as the notebook's own text, it will not parse."""
    try:
        cells = [cell["source"] for cell in json.loads(notebook)["cells"] if cell["cell_type"] == "code"]
        return "\n".join(map("".join, cells)).encode()
    except (ValueError, LookupError, TypeError, RecursionError):
        return b"? " + re.sub(rb"\\[nt]", b" ", notebook)


def _read(path: str, source: bytes) -> set[tuple[str, str]] | None:
    if suffix_of(path) in _ENTRY_POINTS:
        names = re.findall(r"\w+(?:[.:]\w+)+", source.decode(errors="replace"))
        return {pair for name in names for pair in itertools.pairwise(re.split("[.:]", name))}
    try:
        return set(_taken(path, pyast.parse(source)))
    except pyast.UNPARSABLE:
        return None


def _taken(path: str, module: ast.Module) -> Iterator[tuple[str, str]]:
    """(Stem, name) for all that a file imports from, reads on or patches in a module."""
    modules: dict[str, set[str]] = {}  # each name of the file -> the stems of the modules that it may be
    for item in imported_names(module):
        last = item.module.rpartition(".")[2]
        modules.setdefault(item.bound, set()).add(item.name or (last if item.alias else item.bound))
        if item.name:
            yield last or name_of(path.rsplit("/", len(item.module))[0]), item.name

    def stems(node: ast.expr) -> set[str]:
        match node:
            case ast.Name(id=name):
                return modules.get(name, set())
            case ast.Attribute(attr=name):
                return {name}
            case ast.Call(args=[ast.Constant(str(name)), *_]) | ast.Subscript(slice=ast.Constant(str(name))):
                return {name.rpartition(".")[2]}  # as `import_module` and `sys.modules` give it
        return set()

    nodes = list(ast.walk(module))
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                modules[name] = modules.get(name, set()) | stems(value)
    for node in nodes:
        match node:
            case ast.Attribute(value=owner, attr=name) | ast.Call(args=[owner, ast.Constant(str(name)), *_]):
                yield from ((stem, name) for stem in stems(owner))
            case ast.Constant(value=str(text)) if re.fullmatch(r"\w+(?:[.:]\w+)+", text):
                yield from itertools.pairwise(re.split("[.:]", text))
