"""Where a Python project keeps its sources and tests, and which runner those expect."""

import fnmatch
import re
from collections.abc import Collection
from typing import NamedTuple

from prc.model.tree import Tree
from prc.paths import is_test, name_of, parents_of

_TEST_FILE = re.compile(r"(?:test_.*|.*_test|tests?)\.py")
_USUAL_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_UNUSUAL_TEST_FILE = re.compile(r"tests?\w*\.py|.*_tests\.py")
_DECLARES_A_TEST = re.compile(rb"^[ \t]*+(?:async )?def test", re.M)
_VALUE = rb"""\s*[=:]\s*(?:\[[^\]]*|"{3}[^"]*|.*(?:\n[ \t].*)*)"""  # of a key, in TOML or INI
_SETTINGS = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "pytest.toml")
# Where a project names its Django settings, the one for tests first.
_DJANGO_STARTERS = ("runtests.py", "run_tests.py", "tox.ini", "manage.py")
_DJANGO_SETTINGS = re.compile(
    rb"""^[^#\n]*?(?:DJANGO_SETTINGS_MODULE(?:["']\]?\s*+[,=]\s*+["']| *+= *+)|--settings[= ])"""
    rb"""([\w.]++)(?:["'\s]|\Z)""",
    re.M,
)
_NEEDS_PYTEST = re.compile(
    rb"^\s*(?:import|from) pytest\b|^(?:async )?def test|^class Test\w*(?:\(object\))?:", re.M
)
_SOURCE_FOLDERS = ("src", "lib", "python", "source")


class Django(NamedTuple):
    """A settings module, and the folder that it is imported from."""

    folder: str
    settings: str


def has_tests(tree: Tree) -> bool:
    """Whether pytest may find something: a file of a usual name, or settings that name others."""
    files = tree.inventory.files()
    named = any(_TEST_FILE.fullmatch(name_of(path)) for path in files)
    return named or bool(other_names(tree) - {"tests.py"}) or _settings_name_tests(tree, files)


def _settings_name_tests(tree: Tree, files: list[str]) -> bool:
    """Settings may outlive the tests that they were for."""
    settings = b"\n".join(tree.read(path) for path in filter(tree.inventory.has_file, _SETTINGS))
    values = b" ".join(re.findall(rb"python_files" + _VALUE, settings)).decode(errors="replace")
    patterns = [f"*{pattern}" for pattern in re.findall(r"""[^\s"',=]+\.py""", values)]
    if any(fnmatch.fnmatchcase(path, pattern) for pattern in patterns for path in files):
        return True
    documents = (path for path in files if path.endswith((".py", ".rst", ".md", ".txt")))
    wants_doctests = any(b"--doctest-" in value for value in re.findall(rb"addopts" + _VALUE, settings))
    return wants_doctests and any(b">>> " in tree.read(path) for path in documents)


def is_set(tree: Tree, pattern: bytes) -> bool:
    """Whether the pattern is in one of the files that hold a runner's settings."""
    return any(re.search(pattern, tree.read(path)) for path in filter(tree.inventory.has_file, _SETTINGS))


def other_names(tree: Tree) -> set[str]:
    """Names of test files that pytest would not try, unless the project's own pytest leaves them out too."""
    files = tree.inventory.files()
    others = [path for path in files if not _USUAL_TEST_FILE.fullmatch(name_of(path))]
    if len(others) < len(files) and ("conftest.py" in map(name_of, files) or is_set(tree, rb"pytest")):
        return {"tests.py"}
    unusual = (path for path in others if _UNUSUAL_TEST_FILE.fullmatch(name_of(path)))
    return {"tests.py", *(name_of(path) for path in unusual if _DECLARES_A_TEST.search(tree.read(path)))}


def django_of(tree: Tree, test_files: Collection[str]) -> Django | None:
    """The settings that the project's own scripts would run these tests with."""
    near = [path for path in tree.inventory.files() if path.count("/") < 2]
    starters = (path for name in _DJANGO_STARTERS for path in near if name_of(path) == name)
    for path in starters:
        folder = path.rpartition("/")[0]
        own = (test for test in test_files if not folder or test.startswith(f"{folder}/"))
        found = _DJANGO_SETTINGS.search(tree.read(path))
        if found and any(re.search(rb"\b(?:django|rest_framework)\.", tree.read(test)) for test in own):
            return Django(folder or ".", found[1].decode())
    return None


def unittest_files_of(tree: Tree) -> list[str]:
    """The test files, if the project runs them with unittest, or that misses none of the tests that pytest finds."""
    others = other_names(tree)
    names = {path: name_of(path) for path in tree.inventory.files()}
    found = [path for path, name in names.items() if name in others or _USUAL_TEST_FILE.fullmatch(name)]
    if is_set(tree, rb"-m unittest") and not is_set(tree, rb"pytest"):
        return found
    if "conftest.py" in names.values() or any(_NEEDS_PYTEST.search(tree.read(path)) for path in found):
        return []
    return found


def source_roots(files: Collection[str]) -> list[str]:
    """Folders such as `src` that hold the project's packages, and are no package themselves."""
    folders = {folder for path in files if path.endswith(".py") for folder in parents_of(path)[:3]}
    return sorted(
        folder
        for folder in folders
        if name_of(folder) in _SOURCE_FOLDERS
        and not is_test(f"{folder}/")
        and not re.search(r"(?:^|/)(?:build|docs?|examples?)/", folder)
        and not any(f"{step}/__init__.py" in files for step in (folder, *parents_of(folder)))
    )


def top_packages(watch: Collection[str], files: Collection[str]) -> list[str]:
    """The top-level packages of the watched files."""
    chains = ([p for p in parents_of(path) if f"{p}/__init__.py" in files] for path in watch)
    return sorted({name_of(chain[0]) for chain in chains if chain and not is_test(f"{chain[0]}/")})
