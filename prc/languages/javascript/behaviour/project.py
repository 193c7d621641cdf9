"""The source files of a project, and which imports which."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, cached_property

from tree_sitter import Node

from prc.languages.javascript import JAVASCRIPT
from prc.languages.javascript.packages import is_script
from prc.model.tree import Tree
from prc.paths import is_test, name_of, parents_of, suffix_of

_SPECIFIER = re.compile(r"""(?:\bfrom|\bimport\s*\(?|\brequire\s*\()\s*["'](\.[^"'\n]*)["']""")
_SUFFIXES = ("", ".js", ".ts", ".tsx", ".jsx", ".mjs", ".cjs", ".mts", ".cts")
_LARGEST = 1_000_000  # bytes; a larger file is a bundle


class NodeProject:
    """Reads and parses each file at most once."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._roots: dict[str, Node] = {}
        self._texts: dict[str, str] = {}
        self._imports: dict[str, set[str]] = {}

    @cached_property
    def sources(self) -> list[str]:
        """The scripts that are not tests."""
        entries = self.tree.inventory.entries
        scripts = filter(is_script, self.tree.inventory.files())
        return [path for path in scripts if not is_test(path) and entries[path].size < _LARGEST]

    def text(self, path: str) -> str:
        """A file's text."""
        if path not in self._texts:
            self._texts[path] = self.tree.read(path).decode("utf-8-sig", "replace")
        return self._texts[path]

    def root(self, path: str) -> Node:
        """A script's syntax tree."""
        if path not in self._roots:
            self._roots[path] = parse(path, self.tree.read(path))
        return self._roots[path]

    def imports(self, path: str) -> set[str]:
        """The project's files that a file names by a relative path."""
        if path not in self._imports:
            named = _SPECIFIER.findall(self.text(path))
            self._imports[path] = {found for name in named for found in self._find(path, name)}
        return self._imports[path]

    @cached_property
    def importers(self) -> Mapping[str, set[str]]:
        """By file, the sources that import it."""
        found = defaultdict(set)
        for path in self.sources:
            for imported in self.imports(path):
                found[imported].add(path)
        return found

    def dependents(self, paths: Iterable[str]) -> set[str]:
        """The sources that import any of the files, directly or not."""
        found: set[str] = set()
        pending = list(paths)
        while pending:
            added = self.importers.get(pending.pop(), set()) - found
            found |= added
            pending += added
        return found

    def mentioned_near(self, path: str) -> Callable[[str], bool]:
        """Tells whether the file, or one that it imports or is imported by, matches a regular expression."""
        near = (path, *self.imports(path), *self.importers.get(path, ()))
        return cache(lambda pattern: any(re.search(pattern, self.text(each)) for each in near))

    def elides_imports(self, path: str) -> bool:
        """Whether TypeScript drops the file's imports that are only used as types."""
        return "ts" in suffix_of(path) and not self._keeps_imports

    @cached_property
    def _keeps_imports(self) -> bool:
        configs = (p for p in self.tree.inventory.files() if re.fullmatch(r"tsconfig.*\.json", name_of(p)))
        keeping = r'"(?:verbatimModuleSyntax|preserveValueImports)"\s*:\s*true|"importsNotUsedAsValues"'
        return any(re.search(keeping, self.text(config)) for config in configs)

    def entries(self, path: str) -> list[str]:
        """The sources that the package around a file offers to its users. Empty if it does not say."""
        manifests = (posixpath.join(folder, "package.json") for folder in (*reversed(parents_of(path)), ""))
        manifest = next(filter(self.tree.inventory.has_file, manifests), None)
        if manifest is None:
            return []
        try:
            package = json.loads(self.text(manifest))
            offered = json.dumps([package.get(key) for key in ("main", "module", "exports")])
        except (ValueError, AttributeError):
            return []
        names = re.findall(r'"([^"]+)"', offered) or ["index"]
        names += [re.sub(r"^(?:\./)?(?:dist|lib|build|out)/(?:cjs/|esm/)?", "src/", name) for name in names]
        found = {source for name in names for source in self._find(manifest, name)}
        return sorted(found & self.dependents([path]) | found & {path}) if "*" not in offered else []

    def _find(self, origin: str, name: str) -> Iterator[str]:
        path = posixpath.normpath(posixpath.join(posixpath.dirname(origin), name))
        stems = (path, re.sub(r"\.[cm]?jsx?$", "", path), posixpath.normpath(f"{path}/index"))
        for candidate in (stem + suffix for stem in stems for suffix in _SUFFIXES):
            if self.tree.inventory.has_file(candidate) and is_script(candidate):
                yield candidate
                return


def parse(path: str, source: bytes) -> Node:
    """The syntax tree of a script."""
    root = JAVASCRIPT.parse(path, source)
    assert root
    return root
