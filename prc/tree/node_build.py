"""The packages of a JavaScript project, and what they have built that a sandbox does not see."""

import json
import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from prc.model.tree import Tree
from prc.paths import is_normal, is_test, name_of, parents_of

_NO_PACKAGE = re.compile(r"(?:^|/)_*(?:node_modules|fixtures?|examples?|templates?)_*/")
_NOT_FOUND = re.compile(rb"Cannot find (?:module|package)|Failed to resolve entry")


def manifests(tree: Tree) -> Iterator[tuple[str, str]]:
    """The folder of each package, and the text of its manifest."""
    for path in tree.inventory.files():
        if name_of(path) == "package.json" and not (is_test(path) or _NO_PACKAGE.search(path)):
            yield posixpath.dirname(path), tree.read(path).decode("utf-8-sig", "replace")


def mount_advice(tree: Tree, original: Path, printed: bytes) -> str | None:
    """If a module was not found, the flags that show what the packages publish and Git ignores."""
    built, entries = set(), tree.inventory.entries
    for folder, text in manifests(tree) if _NOT_FOUND.search(printed) else ():
        for path, is_main in _published(folder, text).items():
            unseen = next((step for step in (*parents_of(path), path) if step not in entries), None)
            if unseen and (os.path.exists(original / path) or (is_main and unseen != path)):
                built.add(unseen)
    first = "" if all(os.path.exists(original / path) for path in built) else "build it and "
    flags = shlex.join(f"--verifier-mount={path}" for path in sorted(built))
    advice = f"if what is missing is the project's build, which Git ignores, {first}give: {flags}"
    return advice if built else None


def _published(folder: str, text: str) -> dict[str, bool]:
    """Each path, and whether it is the main module."""
    try:
        manifest = json.loads(text)
        names = [*manifest.get("files", ()), main := manifest.get("main")]
    except (ValueError, TypeError, AttributeError, RecursionError):
        return {}
    paths = {
        posixpath.normpath(f"./{folder}/{name}"): name == main for name in names if isinstance(name, str)
    }
    return {path: is_main for path, is_main in paths.items() if is_normal(path)}
