"""Where a new test of a source file goes so that its runner collects it, and how it must be written."""

import functools
import json
import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from prc.languages.python.pytest_layout import Pytest
from prc.model.tree import Tree
from prc.paths import folded, is_normal, parents_of, suffix_of
from prc.providers.prompts import quoted

_GO_PACKAGE = re.compile(rb"^(?:\xef\xbb\xbf)?package[ \t]+(\w+)", re.M)
_GO_CONDITIONAL = re.compile(rb'^//(?:go:build| \+build) |^import "C"', re.M)
_GO_PASSED_OVER = re.compile(
    r"(?:^|/)(?:[._]|(?:testdata|vendor)/)"
    r"|_(?:aix|android|darwin|dragonfly|\w+bsd|illumos|ios|js|plan9|solaris|wasip1|windows"
    r"|386|amd64|arm|arm64|loong64|mips\w*|ppc64\w*|riscv64|s390x|wasm)(?:_\w+)?\.go$"
)
_ESM_SYNTAX = re.compile(rb"^(?:\xef\xbb\xbf)?(?:export\b|import[ \t]*[\w{*\"'])", re.M)
_OTHER_RUNNER = re.compile(r"\b(?:jest|mocha|vitest)\b")


class Place(NamedTuple):
    """A new test's path, and what its author must know to have it run."""

    path: str
    advice: str


class Places:
    """Answers for one tree."""

    def __init__(self, tree: Tree, allowed: Callable[[str], bool]) -> None:
        self._tree, self._allowed = tree, allowed
        self._taken = {folded(path) for path in tree.inventory.entries}

    def of(self, source: str, tag: str = "") -> Place | None:
        """The first free place, or None if no runner of ours would test the file. `tag` ends the stem."""
        finders = {".py": self._python, ".go": self._go, ".java": self._java}
        finders |= dict.fromkeys((".js", ".mjs", ".cjs"), self._javascript)
        finder = finders.get(suffix_of(source))
        places = finder(PurePosixPath(source), tag) if finder and source.isprintable() else iter(())
        return next((place for place in places if self._is_free(place.path)), None)

    def _is_free(self, path: str) -> bool:
        entries = self._tree.inventory.entries
        reachable = all(
            entries[p].kind == "folder" if p in entries else folded(p) not in self._taken
            for p in parents_of(path)
        )
        return is_normal(path) and reachable and folded(path) not in self._taken and self._allowed(path)

    @functools.cached_property
    def _pytest(self) -> Pytest:
        return Pytest(self._tree)

    def _python(self, source: PurePosixPath, tag: str) -> Iterator[Place]:
        module, function = self._pytest.module(str(source)), self._pytest.function
        if module and function:
            advice = (
                f"pytest runs it from the project's root. Import the code as the module `{module}`, write "
                f"top-level functions named like `{function}`, and check with `assert` or `pytest.raises`."
            )
            for stem in (module.rpartition(".")[2], module.replace(".", "_")):
                yield from (Place(path, advice) for path in self._pytest.destinations(stem.strip("_") + tag))

    def _go(self, source: PurePosixPath, tag: str) -> Iterator[Place]:
        data = self._tree.read(str(source))
        package = _GO_PACKAGE.search(data)
        built = not _GO_PASSED_OVER.search(str(source)) and not _GO_CONDITIONAL.search(data)
        if package and built and self._nearest(source, "go.mod") == "go.mod":
            advice = (
                f"`go test ./...` runs it. Start it with `package {package[1].decode()}`, and fail with "
                f"`t.Errorf` in functions named like `func TestExample{tag}(t *testing.T)`."
            )
            yield Place(str(source.with_name(f"{source.stem}{tag}_test.go")), advice)

    def _javascript(self, source: PurePosixPath, tag: str) -> Iterator[Place]:
        manifest = self._nearest(source, "package.json")
        module_package = self._manifest(manifest).get("type") == "module"
        esm = source.suffix == ".mjs" or (module_package and source.suffix == ".js")
        if not esm and _ESM_SYNTAX.search(self._tree.read(str(source))):
            return  # it needs a bundler, or a newer Node than the sandbox may have
        scripts = self._manifest("package.json").get("scripts")
        runner = _OTHER_RUNNER.search(str(scripts.get("test"))) if isinstance(scripts, dict) else None
        harness = f"{runner[0]} runs it" if runner else "`node --test` runs it. Take `test` from `node:test`"
        for name in ("test", "tests"):
            folder = posixpath.join(posixpath.dirname(manifest or ""), name)
            target = quoted(posixpath.relpath(f"/{source}", f"/{folder}"))
            load = (
                f"an ES module: use `import` from {target}" if esm else f"CommonJS: use `require({target})`"
            )
            suffix = source.suffix if esm != module_package else ".js"
            advice = f"{harness}, and check with `node:assert/strict`. The test is {load}."
            yield Place(f"{folder}/{source.stem}{tag}.test{suffix}", advice)

    def _java(self, source: PurePosixPath, tag: str) -> Iterator[Place]:
        module, found, rest = f"/{source}".partition("/src/main/java/")
        pom = f"{module}/pom.xml".lstrip("/")
        text = self._tree.read(pom) if found and self._tree.inventory.has_file(pom) else b""
        if b"junit" in text:
            name = f"{source.stem}{tag}Test"
            path = PurePosixPath(f"{module}/src/test/java/{rest}".lstrip("/")).with_name(f"{name}.java")
            version = 5 if b"jupiter" in text else 4
            yield Place(
                str(path), f"Maven runs it. Write the JUnit {version} class `{name}` in the same package."
            )

    def _nearest(self, source: PurePosixPath, name: str) -> str | None:
        paths = (str(folder / name) for folder in source.parents)
        return next(filter(self._tree.inventory.has_file, paths), None)

    def _manifest(self, path: str | None) -> dict[str, object]:
        try:
            value = json.loads(self._tree.read(path)) if path and self._tree.inventory.has_file(path) else {}
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}
