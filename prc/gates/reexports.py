"""Imports that a change removes although something other than the file's own code may need them."""

import ast
import functools
import itertools
import re
import sys
from collections.abc import Iterator
from typing import NamedTuple

from prc import pyast
from prc.languages.python import PYTHON
from prc.model.change import Refusal
from prc.model.tree import Tree
from prc.paths import is_test, name_of

_FACADE = re.compile(r"_*(?:\w*compat\w*|six|shims?|api|exports?|prelude|imports|public|settings)_*")
_ACTIVE_STANDARD = {"readline", "rlcompleter", "antigravity", "this", "site", "encodings"}
_ACTIVE_PART = re.compile(
    r"signals?|handlers|receivers|plugins?|hooks|regist\w+|admin|tasks|models|views|routes|\w*patch\w*|setup"
)
_INERT = sys.stdlib_module_names - _ACTIVE_STANDARD | {"typing_extensions"}


class _Import(NamedTuple):
    bound: str  # the name that the file gets
    module: str  # relative ones start with dots
    name: str | None  # None for `import module`
    alias: str | None
    line: int
    top_level: bool
    probing: bool  # inside a `try`, where failing to import has a meaning

    @property
    def is_inert(self) -> bool:
        """Whether importing the module is known to have no effect of its own."""
        return self.module.partition(".")[0] in _INERT


class _Uses:
    """What a module does with names."""

    def __init__(self, module: ast.Module) -> None:
        self.read: set[str] = set()
        self.public: set[str] = set()
        self.requested: set[str] = set()  # parameters and strings, the two ways to ask for a fixture
        for node in ast.walk(module):
            match node:
                case ast.Name(id=name, ctx=ast.Load()):
                    self.read.add(name)
                case ast.arg(arg=name) | ast.Constant(value=str(name)):
                    self.requested.add(name)
                case (
                    ast.Assign(targets=[ast.Name(id="__all__")])
                    | ast.AugAssign(target=ast.Name(id="__all__"))
                    | ast.AnnAssign(target=ast.Name(id="__all__"))
                    | ast.Call(func=ast.Attribute(value=ast.Name(id="__all__")))
                ):
                    self.public |= {str(n.value) for n in ast.walk(node) if isinstance(n, ast.Constant)}


class Importers:
    """Who takes which names from a project's modules. Each file is read and parsed at most once."""

    def __init__(self, base: Tree) -> None:
        self._base = base
        self._parsed: dict[str, set[tuple[str, str]]] = {}

    def risky_removals(self, path: str, new: bytes) -> list[Refusal]:
        """The risky removals in one file, at their lines in the old file."""
        if not PYTHON.owns(path) or not self._base.inventory.has_file(path):
            return []
        try:
            before, after = pyast.parse(self._base.read(path)), pyast.parse(new)
        except pyast.UNPARSABLE:
            return []
        removed = _removed(before, after)
        if not removed:
            return []
        uses = _Uses(before)
        refusals = []
        for item in removed:
            if risk := self._risk(path, item, uses):
                code, why = risk
                refusals.append(Refusal(code, f"the removed import of {item.bound} {why}", path, item.line))
        return refusals

    def _risk(self, path: str, item: _Import, uses: _Uses) -> tuple[str, str] | None:
        if item.top_level and (why := self._exported(path, item, uses)):
            return "reexport", why
        if item.bound in uses.read:  # the fix rewrote the code that used it
            return None
        if item.probing:
            return "side_effect_import", "may test whether the module is installed"
        if item.is_inert:
            return None
        if item.name and (name_of(path) == "conftest.py" or (is_test(path) and item.bound in uses.requested)):
            return "fixture_import", "may be a pytest fixture"
        if item.name and is_test(path) and item.name.encode() in self._fixtures:
            return "fixture_import", "is a pytest fixture"
        if item.name in (None, "*") or _ACTIVE_PART.fullmatch(item.bound) or item.name in self._stems:
            return "side_effect_import", "may be there for what importing the module does"
        return None

    def _exported(self, path: str, item: _Import, uses: _Uses) -> str | None:
        if item.bound in uses.public:
            return "is listed in __all__"
        if item.alias == (item.name or item.module):
            return "is marked as a re-export by `as`"
        if taker := next(self._takers(_stem(path), item.bound), None):
            return f"is taken from this module by {taker}"
        for taker in () if uses.public else self._takers(_stem(path), "*"):
            hands_on = name_of(taker) == "__init__.py" and not item.is_inert
            if hands_on or item.bound.encode() in self._sources[taker]:
                return f"may reach {taker} through `import *`"
        is_unused = item.bound not in uses.read
        if _FACADE.fullmatch(_stem(path)) and is_unused and (item.name or not item.is_inert):
            is_for_types = item.module.startswith(("typing", "__future__"))
            return None if is_for_types else "is in a module of re-exports"
        if name_of(path).startswith("__init__.") and not item.is_inert:
            return "may be part of the package's interface"
        return None

    @functools.cached_property
    def _sources(self) -> dict[str, bytes]:
        return {p: self._base.read(p) for p in self._base.inventory.files() if PYTHON.owns(p)}

    @functools.cached_property
    def _stems(self) -> set[str]:
        return {_stem(path) for path in self._sources}

    @functools.cached_property
    def _naming(self) -> dict[str, list[str]]:
        """Module name -> the files in which that word appears."""
        stems = {stem.encode(errors="replace") for stem in self._stems}
        found: dict[str, list[str]] = {}
        for path, source in self._sources.items():
            words = stems.intersection(re.findall(rb"[\w\x80-\xff]+", source))
            for stem in {word.decode() for word in words} | set(path.split("/")[:-1]):
                found.setdefault(stem, []).append(path)
        return found

    def _takers(self, stem: str, name: str) -> Iterator[str]:
        """The files that take a name from a module, which is known by its last name alone, to miss none."""
        for path in self._naming.get(stem, ()):
            if name.encode() in self._sources[path]:
                if path not in self._parsed:
                    self._parsed[path] = set(_taken(path, self._sources[path]))
                if (stem, name) in self._parsed[path]:
                    yield path

    @functools.cached_property
    def _fixtures(self) -> set[bytes]:
        pattern = re.compile(rb"@[\w.]*fixture\b.{0,500}?def (\w+)", re.S)
        return {name for source in self._sources.values() for name in pattern.findall(source)}


def _stem(path: str) -> str:
    """The last part of the module's dotted name."""
    return name_of(path.rpartition(".")[0].removesuffix("/__init__"))


def _imports(module: ast.Module) -> Iterator[_Import]:
    pending: list[tuple[ast.AST, bool, bool]] = [(module, True, False)]
    while pending:
        node, top, probing = pending.pop()
        if isinstance(node, ast.Import):
            for a in node.names:
                bound = a.asname or a.name.partition(".")[0]
                yield _Import(bound, a.name, None, a.asname, a.lineno, top, probing)
        elif isinstance(node, ast.ImportFrom):
            source = "." * node.level + (node.module or "")
            for a in node.names:
                yield _Import(a.asname or a.name, source, a.name, a.asname, a.lineno, top, probing)
        top = top and not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        tried = set(node.body) if isinstance(node, ast.Try) else ()
        pending += [(c, top, c in tried) for c in ast.iter_child_nodes(node) if not isinstance(c, ast.expr)]


def _removed(before: ast.Module, after: ast.Module) -> list[_Import]:
    """Imports whose name is no longer imported. `import a.b` counts by its module: `a.c` binds `a` too."""

    def key(item: _Import) -> str:
        return item.module if item.name == "*" or not (item.name or item.alias) else item.bound

    remaining = list(_imports(after))
    anywhere, on_top = {key(i) for i in remaining}, {key(i) for i in remaining if i.top_level}
    gone = (i for i in _imports(before) if key(i) not in (on_top if i.top_level else anywhere))
    return sorted((item for item in gone if item.module != "__future__"), key=lambda item: item.line)


def _taken(path: str, source: bytes) -> Iterator[tuple[str, str]]:
    """(Last name of a module, name) for all that a file imports from, reads on or patches in a module."""
    try:
        module = pyast.parse(source)
    except pyast.UNPARSABLE:
        return
    modules = {}  # each name that the file imports -> the last name of the module that it may be
    for item in _imports(module):
        last = item.module.rpartition(".")[2]
        modules[item.bound] = item.name or (last if item.alias else item.bound)
        if item.name:
            yield last or _package(path, len(item.module)), item.name
    for node in ast.walk(module):
        match node:
            case ast.Attribute(value=owner, attr=name) | ast.Call(args=[owner, ast.Constant(str(name)), *_]):
                if isinstance(owner, ast.Attribute):
                    yield owner.attr, name
                elif isinstance(owner, ast.Name) and owner.id in modules:
                    yield modules[owner.id], name
            case ast.Constant(value=str(text)) if re.fullmatch(r"\w+(?:[.:]\w+)+", text):
                yield from itertools.pairwise(re.split("[.:]", text))


def _package(path: str, dots: int) -> str:
    """The last name of the package that `from .. import` means in this file."""
    folders = path.split("/")[:-dots]
    return folders[-1] if folders else ""
