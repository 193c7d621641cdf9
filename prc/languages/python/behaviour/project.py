"""What the comparison needs to know of the whole base."""

import ast
import functools
import posixpath
import re

from prc import pyast
from prc.languages.python.behaviour.files import File
from prc.languages.python.behaviour.trees import Function, key
from prc.languages.python.layout import Django, django_of, source_roots
from prc.languages.python.reexports import Reexports
from prc.model.evidence import Evidence
from prc.model.tree import Tree
from prc.paths import is_test, parents_of
from prc.versions import oldest_python

_PARSED = 48  # files whose trees are kept
# What code must contain to notice the order of names, the name of a function, or an unused subclass.
_READERS = {
    "__all__": r"(?m)^(?![ \t]*+__all__\b).*(?:\.__all__\b|__all__\[|\(__all__|\bfor\b.* in __all__)",
    "__slots__": r"""\.__slots__\b|["']__slots__["']""",
    "__name__": r"(?<!__class__)(?<!cls)(?<!\))\.__(?:qual)?name__",
    "pattern": r"\.pattern\b",
    "__subclasses__": r"__subclasses__",
}


class PythonProject:
    """Each file is read once."""

    def __init__(self, base: Tree) -> None:
        self.base, self.oldest, self.importers = base, oldest_python(base), Reexports(base)
        self._paths = {path for path in base.inventory.files() if path.endswith(".py")}
        self.roots = source_roots(self._paths)
        self.file = functools.lru_cache(_PARSED)(self._parse)
        self._imports: dict[str, list[ast.Import | ast.ImportFrom]] = {}
        self.compared: dict[tuple[str, str, str], list[Evidence]] = {}  # by a function's place and both keys
        self.matching = functools.cache(self._matching)

    @functools.cached_property
    def django(self) -> Django | None:
        """The settings without which its modules cannot be imported."""
        return django_of(self.base, sorted(self._paths))

    @functools.cached_property
    def frame_readers(self) -> set[str]:
        """The names of the functions and classes that read the variables of their callers."""
        nodes = (
            node
            for path in self.matching(r"\bf_locals\b")
            for node in pyast.statements(self.file(path).module)
        )
        readers = (
            node for node in nodes if isinstance(node, Function | ast.ClassDef) and "'f_locals'" in key(node)
        )
        return {node.name for node in readers if not node.name.endswith("__")}

    @functools.cached_property
    def formats_as_str(self) -> bool:
        """Whether it has no class whose `format` differs from its `str`, as a mixed-in enum's did before 3.12."""
        enums = r"|(?:Int|Str)Enum|IntFlag|HTTPStatus|\w, *(?:enum\.)?(?:Enum|Flag)\)"
        return not self.matching("__format__" + enums * ((self.oldest or (3, 0)) < (3, 12)))

    @functools.cached_property
    def reads(self) -> list[str]:
        """The special names that its code reads."""
        sources = self._sources.values()
        return [
            name
            for name, pattern in _READERS.items()
            if any(name[2:].encode() in source and re.search(pattern.encode(), source) for source in sources)
        ]

    def imports(self, path: str) -> list[str]:
        """Those of a module, with the ones that are only for type checkers."""
        return list(
            map(ast.unparse, self._imports[path] if path in self._imports else self.file(path).names.imports)
        )

    def has_module(self, name: str) -> bool:
        """Whether a top-level name is that of one of its modules or packages."""
        ends = (f"{name}.py", f"{name}/__init__.py")
        return any(posixpath.join(root, end) in self._paths for root in ("", *self.roots) for end in ends)

    def is_plain_module(self, importer: str, name: str) -> bool:
        """Whether a name in an import is that of a file of its own which is no package, and has no `__getattr__`."""
        level = len(name) - len(name.lstrip("."))
        folders = [posixpath.join(importer, *[".."] * level)] if level else ["", *self.roots]
        paths = (
            posixpath.normpath(posixpath.join(f, name[level:].replace(".", "/") + ".py")) for f in folders
        )
        return any(
            path in self._sources and b"\ndef __getattr__" not in self._sources[path] for path in paths
        )

    def module_of(self, path: str) -> tuple[str, str]:
        """The folder that a file is imported from, and its dotted name."""
        folders = ["", *parents_of(path)]
        while len(folders) > 1 and f"{folders[-1]}/__init__.py" in self._paths:
            folders.pop()
        folder = next((root for root in self.roots if root in folders), folders[-1])  # for namespace packages
        name = path.removeprefix(f"{folder}/").removesuffix(".py").removesuffix("/__init__")
        return folder, name.replace("/", ".")

    def mentioning(self, word: str) -> list[str]:
        """The files other than tests in which a word occurs."""
        search = re.compile(rf"\b{re.escape(word)}\b".encode()).search
        return [path for path, source in self._sources.items() if word.encode() in source and search(source)]

    @functools.cached_property
    def _sources(self) -> dict[str, bytes]:
        return {path: self.base.read(path) for path in sorted(self._paths) if not is_test(path)}

    def _parse(self, path: str) -> File:
        file = File(path, self.base.read(path))
        self._imports[path] = file.names.imports
        return file

    def _matching(self, pattern: str) -> list[str]:
        search = re.compile(pattern.encode()).search
        return [path for path, source in self._sources.items() if search(source)]
