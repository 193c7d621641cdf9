"""Where a new test of a source file goes so that its runner collects it, and how it must be written."""

from collections.abc import Callable
from pathlib import PurePosixPath

from prc.languages.base.parts import TestPlace
from prc.languages.registry import language_of
from prc.model.tree import Tree
from prc.paths import folded, is_normal, parents_of


class TestPlaces:
    """Answers for one tree."""

    def __init__(self, tree: Tree, allowed: Callable[[str], bool]) -> None:
        self._tree, self._allowed = tree, allowed
        self._taken = {folded(path) for path in tree.inventory.entries}

    def of(self, source: str, tag: str = "") -> TestPlace | None:
        """The first free place, or None if no runner of ours would test the file. `tag` ends the stem."""
        language = language_of(source)
        planner = language.planner if language and source.isprintable() else None
        places = planner.places(self._tree, PurePosixPath(source), tag) if planner else ()
        return next((place for place in places if self._is_free(place.path)), None)

    def _is_free(self, path: str) -> bool:
        entries = self._tree.inventory.entries
        reachable = all(
            entries[p].kind == "folder" if p in entries else folded(p) not in self._taken
            for p in parents_of(path)
        )
        return is_normal(path) and reachable and folded(path) not in self._taken and self._allowed(path)
