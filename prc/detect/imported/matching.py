"""From the paths in a report, which may have been written on another machine, to the project's files."""

import functools
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from prc.model.tree import Tree
from prc.paths import folded, name_of

_DRIVE = re.compile(r"^/?[A-Za-z]:(?=/)")
_THIRD_PARTY = re.compile(r"/(?:node_modules|site-packages|dist-packages|vendor|\.?venv)/")
_MAX_PATH = 4096


def match_paths(spellings: Collection[str], tree: Tree, root: Path) -> dict[str, str]:
    """The file for each spelling that names one. `root` is where the scanner may have seen the tree."""
    lookup, here = _lookup(tree), f"{root}/"
    paths = {spelling: _normal(spelling) for spelling in spellings if len(spelling) <= _MAX_PATH}
    # A relative path may start in a folder above the project; an absolute one anywhere.
    tails = {"", *(here[at + 1 :] for at, character in enumerate(here) if character == "/")}
    votes: Counter[str] = Counter()
    for path in set(paths.values()):
        for prefix in (here,) if path.startswith(here) else _prefixes(path):
            plausible = (
                prefix in tails or prefix == here or (prefix[0] == "/" and not _THIRD_PARTY.search(prefix))
            )
            if plausible and lookup(path[len(prefix) :]):
                votes[prefix] += 1
    # One root for the whole report keeps `gone/index.js` from being taken for `index.js`.
    ranked = sorted(votes, key=lambda prefix: (prefix != here, -votes[prefix], len(prefix), prefix))
    roots = {prefix.startswith("/"): prefix for prefix in reversed(ranked)}
    matched = {}
    for spelling, path in paths.items():
        prefix = roots.get(path.startswith("/"), "")
        if path.startswith(prefix) and (file := lookup(path[len(prefix) :])):
            matched[spelling] = file
    # Some scanners start at a source root, as in `com/x/A.java`. Beside full paths, a bare name is not that.
    rest = {s: path for s, path in paths.items() if s not in matched and ("/" in path or not matched)}
    return matched | _by_suffix(rest, tree)


def _by_suffix(paths: dict[str, str], tree: Tree) -> dict[str, str]:
    """The spellings with which exactly one file's path ends."""
    by_name = defaultdict(list)
    for file in tree.inventory.files() if paths else ():
        by_name[name_of(file)].append(file)
    ending = {s: [f for f in by_name[name_of(path)] if f.endswith(f"/{path}")] for s, path in paths.items()}
    return {spelling: files[0] for spelling, files in ending.items() if len(files) == 1}


def _normal(spelling: str) -> str:
    return posixpath.normpath(re.sub("/+", "/", _DRIVE.sub("", spelling.replace("\\", "/"))))


def _prefixes(path: str) -> Iterator[str]:
    yield ""
    yield from (path[: at + 1] for at, character in enumerate(path) if character == "/")


def _lookup(tree: Tree) -> Callable[[str], str | None]:
    """Finds a file by its exact path, or else the only one that differs in case or Unicode form."""

    @functools.cache
    def similar() -> dict[str, list[str]]:
        files = defaultdict(list)
        for file in tree.inventory.files():
            files[folded(file.replace("\\", "/"))].append(file)
        return files

    def lookup(path: str) -> str | None:
        files = [path] if tree.inventory.has_file(path) else similar().get(folded(path), [])
        return files[0] if len(files) == 1 else None

    return lookup
