"""The files of the project that a test is about."""

import itertools
import posixpath
import re
from collections.abc import Iterator

from prc.analysis.program.kinds import (
    CALLS,
    LANGUAGES,
    STRINGS,
)
from prc.analysis.program.names import Program
from prc.languages.registry import language_of
from prc.model.tree import Tree
from prc.paths import is_test, name_of

_MAX_FORWARDS = 3  # how many files that hand names on may lie between a test and its target
_SCRIPT_ENDINGS = ("", ".js", ".mjs", ".cjs", ".jsx", ".ts", "/index.js", "/index.mjs", "/index.cjs")


def targets(after: Tree, test_path: str) -> list[str]:
    """The project's files that a test imports, or that share its Go package; its namesake comes first."""
    if language_of(test_path) not in LANGUAGES:
        return []
    files = [p for p in after.inventory.files() if language_of(p) and not is_test(p)]
    found = list(_imported(after, test_path, files))
    front = list(dict.fromkeys(found))
    for _ in range(_MAX_FORWARDS):
        behind = (p for path in front if _forwards(after, path) for p in _imported(after, path, files))
        front = [path for path in dict.fromkeys(behind) if path not in found]
        found += front
    stem = re.sub(r"^test[_-]|[._-](?:test|spec)$", "", name_of(test_path).rpartition(".")[0])
    return sorted(dict.fromkeys(found), key=lambda path: name_of(path).rpartition(".")[0] != stem)


def _forwards(tree: Tree, path: str) -> bool:
    """Whether it is a package's front file or has no function, and so hands on what others define."""
    is_front = re.fullmatch(r"__init__\.py|index\.\w+", name_of(path))
    return bool(is_front) or not re.search(rb"\b(?:def|func|function|class)\b|=>", tree.read(path))


def _imported(tree: Tree, path: str, files: list[str]) -> Iterator[str]:
    """Those of the files that this one imports."""
    program = Program(path, tree.read(path))
    reader = {"python": _from_python, "go": _from_go}.get(program.language, _from_javascript)
    return reader(tree, program, posixpath.dirname(path), files)


def _from_javascript(tree: Tree, program: Program, folder: str, files: list[str]) -> Iterator[str]:
    known = set(files)
    for node in program.nodes:
        text = program.string(node) if node.kind in STRINGS else None
        if text and text.startswith("."):
            stem = posixpath.normpath(posixpath.join(folder, text))
            stems = [stem, *_main_of(tree, stem)]
            options = (posixpath.normpath(s + ending) for s in stems for ending in _SCRIPT_ENDINGS)
            yield from itertools.islice((option for option in options if option in known), 1)


def _main_of(tree: Tree, folder: str) -> list[str]:
    """The file that `require` loads for a folder with a package.json."""
    manifest = posixpath.normpath(f"{folder}/package.json")
    text = tree.read(manifest).decode(errors="replace") if tree.inventory.has_file(manifest) else ""
    return [f"{folder}/{main}" for main in re.findall(r'"main"\s*:\s*"([^"]+)"', text)[:1]]


def _from_go(tree: Tree, program: Program, folder: str, files: list[str]) -> Iterator[str]:
    for package in [folder, *_go_folders(tree, folder, [name for name, _ in program.imports])]:
        yield from (file for file in files if file.endswith(".go") and posixpath.dirname(file) == package)


def _go_folders(tree: Tree, folder: str, imports: list[str]) -> list[str]:
    """The folders of the imports that are in the same module as `folder`."""
    while not tree.inventory.has_file(manifest := posixpath.join(folder, "go.mod")):
        if not folder:
            return []
        folder = posixpath.dirname(folder)
    declared = re.search(r'^module\s+"?([^\s"]+)', tree.read(manifest).decode(errors="replace"), re.M)
    prefix = f"{declared[1]}/" if declared else "/"
    return [f"{folder}/{name[len(prefix) :]}".strip("/") for name in imports if f"{name}/".startswith(prefix)]


def _from_python(tree: Tree, program: Program, folder: str, files: list[str]) -> Iterator[str]:
    imported = [name for name, _ in program.imports]
    tops = {name.partition(".")[0] for name in imported} | {"importlib"}
    used = [name for name in map(program.dotted, program.references()) if name.partition(".")[0] in tops]
    loaded = [program.dotted(n) for n in program.nodes if n.kind in CALLS and "import" in program.callee(n)]
    modules = _python_modules(tree, files)
    for name in dict.fromkeys(imported + loaded + used):
        yield from _python_files(name, folder, modules)


def _python_modules(tree: Tree, files: list[str]) -> dict[str, list[str]]:
    """Dotted name -> files, for each folder above a file that is no package and so may be on the path."""
    modules: dict[str, list[str]] = {}
    for path in sorted((f for f in files if f.endswith(".py")), key=lambda f: f.count("/")):
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        for index in range(len(parts)):
            if not index or not tree.inventory.has_file("/".join([*parts[:index], "__init__.py"])):
                modules.setdefault(".".join(parts[index:]), []).append(path)
    return modules


def _python_files(name: str, folder: str, modules: dict[str, list[str]]) -> list[str]:
    """The file of the longest module that a dotted name starts with."""
    parts = [part for part in name.split(".") if part]
    if level := len(name) - len(name.lstrip(".")):
        above = folder.split("/") if folder else []
        parts = above[: len(above) - level + 1] + parts
    for length in range(len(parts), 0, -1):
        if paths := modules.get(".".join(parts[:length])):
            return [path for path in paths if posixpath.dirname(path) == folder][:1] or paths[:1]
    return []
