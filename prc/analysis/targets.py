"""The files of the project that a test is about."""

import posixpath
import re
from collections.abc import Iterable

from prc.analysis.program import Program, is_readable
from prc.languages.base.dialect import Mentions
from prc.languages.registry import language_of
from prc.model.tree import Tree
from prc.paths import is_test, name_of

_MAX_FORWARDS = 3  # how many files that hand names on may lie between a test and its target


def targets(after: Tree, test_path: str) -> list[str]:
    """The project's files that a test imports, or that share its package; its namesake comes first."""
    if not is_readable(test_path):
        return []
    files = [p for p in after.inventory.files() if language_of(p) and not is_test(p)]
    found = list(_imported(after, test_path, files))
    front = list(dict.fromkeys(found))
    for _ in range(_MAX_FORWARDS):
        behind = (
            p
            for path in front
            if is_readable(path) and _forwards(after, path)
            for p in _imported(after, path, files)
        )
        front = [path for path in dict.fromkeys(behind) if path not in found]
        found += front
    stem = re.sub(r"^test[_-]|[._-](?:test|spec)$", "", name_of(test_path).rpartition(".")[0])
    return sorted(dict.fromkeys(found), key=lambda path: name_of(path).rpartition(".")[0] != stem)


def _forwards(tree: Tree, path: str) -> bool:
    """Whether it is a package's front file or has no function, and so hands on what others define."""
    is_front = re.fullmatch(r"__init__\.py|index\.\w+", name_of(path))
    return bool(is_front) or not re.search(rb"\b(?:def|func|function|class)\b|=>", tree.read(path))


def _imported(tree: Tree, path: str, files: list[str]) -> Iterable[str]:
    """Those of the files that this one imports."""
    program = Program(path, tree.read(path))
    imported = [name for name, _ in program.imports]
    tops = {name.partition(".")[0] for name in imported}
    used = [name for name in map(program.dotted, program.references()) if name.partition(".")[0] in tops]
    loaded = [program.dotted(node) for node in program.nodes if program.calls(node, "loads")]
    strings = [text for node in program.nodes if node.role == "string" and (text := program.string(node))]
    mentions = Mentions(posixpath.dirname(path), list(dict.fromkeys(imported + loaded + used)), strings)
    return program.dialect.imported_files(tree, mentions, files)
