"""The part of a project that a linter or formatter reads for some files, if it follows no import."""

import re
from collections.abc import Collection, Iterator

from prc.languages.python import PYTHON
from prc.model.tree import Tree
from prc.paths import name_of, parents_of


def nearby(tree: Tree, files: Collection[str]) -> set[str]:
    """The files in their folders and above, which hold the settings, and whatever their imports could name.

    Import sorting looks for a module or package of that name, to tell the project's own from others.
    """
    folders = {"", *(parent for path in files for parent in parents_of(path))}
    names = {name for path in files if PYTHON.owns(path) for name in _imported(tree.read(path))}
    found = set()
    for path, entry in tree.inventory.entries.items():
        folder, _, name = path.rpartition("/")
        is_module = entry.kind != "file" or name.endswith((".py", ".pyi", ".so", ".pyd"))
        module = name_of(folder) if name.startswith("__init__.") else name.partition(".")[0]
        if (folder in folders and entry.kind != "folder") or (is_module and module in names):
            found.add(path)
    return found


def _imported(source: bytes) -> Iterator[str]:
    lines = re.sub(rb"\\\r?\n", b" ", source).splitlines()
    for line in (line for line in lines if b"import" in line):
        yield from re.findall(r"\w+", line.decode(errors="replace"))
