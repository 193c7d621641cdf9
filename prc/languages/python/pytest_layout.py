"""Where pytest looks for tests in a project, and how they import its modules."""

import configparser
import contextlib
import itertools
import shlex
import tomllib
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any

from prc.model.tree import Tree
from prc.paths import is_test, name_of, parents_of

# In pytest's order. The first four count even when they are empty.
_FILES = {
    **dict.fromkeys(("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"), "pytest"),
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}
_DEFAULTS = {
    "python_files": "test_*.py *_test.py",
    "python_functions": "test",
    "norecursedirs": "*.egg .* _darcs build CVS dist node_modules venv {arch}",
}


class Pytest:
    """A project's settings for pytest."""

    def __init__(self, tree: Tree) -> None:
        self._entries = tree.inventory.entries
        self._settings: dict[str, Any] = {**_DEFAULTS, **_settings(tree)}
        self._names = {name_of(path) for path in self._entries}

    @property
    def function(self) -> str | None:
        """A name for a test function that both pytest and the test-discovery check accept."""
        patterns = self._words("python_functions")
        names = ("test_example", *(p.replace("*", "example") for p in patterns))
        collected = (
            name for name in names if any(name.startswith(p) or fnmatchcase(name, p) for p in patterns)
        )
        return next((name for name in collected if name.startswith("test_")), None)

    def destinations(self, stem: str) -> Iterator[str]:
        """Paths that pytest would collect. Each has a new base name, or two modules would clash."""
        patterns = [name_of(pattern) for pattern in self._words("python_files")]
        names = [f"test_{stem}.py", f"{stem}_test.py", *(p.replace("*", stem, 1) for p in patterns)]
        for folder in self._folders():
            for name in names:
                path = name if folder == "." else f"{folder}/{name}"
                plain = name.endswith(".py") and name[:-3].isidentifier() and name not in self._names
                if plain and is_test(path) and self._collects(path):
                    yield path

    def module(self, path: str) -> str | None:
        """The name under which a test imports the file."""
        roots = [root.strip("/").removeprefix("./") for root in self._words("pythonpath")]
        if "src/__init__.py" not in self._entries:
            roots.append("src")
        root = max((root for root in roots if path.startswith(f"{root}/")), key=len, default="")
        parts = path.removeprefix(f"{root}/").removesuffix(".py").removesuffix("/__init__").split("/")
        return ".".join(parts) if all(part.isidentifier() for part in parts) else None

    def _folders(self) -> Iterator[str]:
        folders = [path for path, entry in self._entries.items() if entry.kind == "folder"]
        usual = sorted(("tests", "test"), key=lambda name: name not in folders)
        for pattern in self._words("testpaths") or ["."]:
            pattern = pattern.removeprefix("./").rstrip("/") or "."
            if pattern == ".":
                yield from (*filter(self._enters, usual), ".")
            elif any(mark in pattern for mark in "*?["):
                yield from (
                    f for f in folders if fnmatchcase(f, pattern) and f.count("/") == pattern.count("/")
                )
            elif not pattern.endswith(".py"):
                yield pattern

    def _enters(self, name: str) -> bool:
        return not any(fnmatchcase(name, pattern) for pattern in self._words("norecursedirs"))

    def _collects(self, path: str) -> bool:
        options = " ".join(self._words("addopts")).replace("--ignore=", "--ignore ").split()
        ignored = {
            b.removeprefix("./").rstrip("/") for a, b in itertools.pairwise(options) if a == "--ignore"
        }
        return ignored.isdisjoint([path, *parents_of(path)]) and any(
            fnmatchcase(f"/{path}", f"*/{pattern}") if "/" in pattern else fnmatchcase(name_of(path), pattern)
            for pattern in self._words("python_files")
        )

    def _words(self, key: str) -> list[str]:
        value = self._settings.get(key, "")
        with contextlib.suppress(ValueError):
            return [str(word) for word in value] if isinstance(value, list) else shlex.split(str(value))
        return []


def _settings(tree: Tree) -> Mapping[str, Any]:
    for file, section in _FILES.items():
        if tree.inventory.has_file(file):
            found = _section(file, tree.read(file).decode("utf-8-sig", errors="replace"), section)
            if found is not None or "pytest" in file:
                return found or {}
    return {}


def _section(file: str, text: str, section: str) -> Mapping[str, Any] | None:
    """None also for a file that does not parse: pytest will say so itself."""
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError, configparser.Error):
        if not file.endswith(".toml"):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return dict(parser[section])
        table = tomllib.loads(text)
        for key in section.split("."):
            table = table[key]
        return dict(dict(table).get("ini_options", table))
    return None
