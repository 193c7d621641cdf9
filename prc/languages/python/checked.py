"""Which files a type checker reads, so that it need not run for a change to tests that it leaves out."""

import functools
import posixpath
import re
from collections.abc import Callable, Sequence

from prc.languages.python import PYTHON
from prc.model.tree import Tree
from prc.paths import is_test, parents_of

_IMPORT = re.compile(
    rb"(?:^|[;:\r\xbf])[ \t]*(?:from[ \t][\w. \t]+)?import\b(?:\\\r?\n|\([^)]*\)|[^\n#])*", re.M
)


def checked(tree: Tree, targets: object, modules: Sequence[str] = ()) -> Callable[[str], bool]:
    """Every Python file, but for the tests that lie outside the targets and that no import elsewhere names.

    `targets` is as the settings have it. Anything but a list of plain paths stands for the whole project.
    """
    if not (isinstance(targets, list) and (targets or modules)):
        return PYTHON.owns
    roots = {posixpath.normpath(str(target)) for target in targets}
    if any(re.search(r"^[./~]|[*?[$,]", root) for root in roots):
        return PYTHON.owns

    def is_aside(path: str) -> bool:
        return is_test(path) and roots.isdisjoint((path, *parents_of(path)))

    @functools.cache
    def unread() -> set[str]:
        files = list(filter(PYTHON.owns, tree.inventory.files()))
        aside = {
            path: set(re.findall(r"\w+", posixpath.splitext(path)[0])) for path in files if is_aside(path)
        }
        named = {word for module in modules for word in module.split(".")}
        pending = [path for path in files if path not in aside]
        while True:
            statements = b" ".join(found for path in pending for found in _IMPORT.findall(tree.read(path)))
            named.update(re.findall(r"\w+", statements.decode(errors="replace")))
            if not (pending := [path for path, words in aside.items() if not named.isdisjoint(words)]):
                return set(aside)
            aside = {path: words for path, words in aside.items() if named.isdisjoint(words)}

    return lambda path: PYTHON.owns(path) and not (is_aside(path) and path in unread())
