"""What prc knows of a programming language. A part that a language lacks is None, and proves nothing."""

import functools
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from attrs import frozen

from prc.paths import suffix_of

if TYPE_CHECKING:
    import tree_sitter

    from prc.languages.base.comparison import Compare
    from prc.languages.base.parts import Runner

Role = Literal["function", "call", "member", "index", "string", "name", "number", "absent", "binary", "raise"]
NOTHING = "(?!)"  # a pattern that never matches


@frozen(kw_only=True, eq=False)
class Language:
    """Plain data, so that importing it costs nothing. Code is named as `module` or `module:name`."""

    name: str
    grammars: Mapping[str, str]  # extension -> the function that returns its tree-sitter grammar
    manifests: str = NOTHING  # matches the paths, in lower case, of other files that its tests judge
    throw: str | None = None  # a statement that fails, and that may stand before any other
    suite: str | None = None  # what records call a run of its tests
    _runner: str | None = None
    _compare: str | None = None

    def owns(self, path: str) -> bool:
        """Whether the file is source in this language."""
        return suffix_of(path) in self.grammars

    def parse(self, path: str, source: bytes) -> "tree_sitter.Node":
        """The root of the file's tree, errors included."""
        import tree_sitter

        return tree_sitter.Parser(_grammar(self.grammars[suffix_of(path)])).parse(source).root_node

    @property
    def runner(self) -> "Runner | None":
        """Starts its tests, and reads their results."""
        return _load(self._runner) if self._runner else None

    @property
    def compare(self) -> "Compare | None":
        """Runs old and new code side by side."""
        return _load(self._compare) if self._compare else None


@functools.cache
def _load(name: str) -> Any:
    return pkgutil.resolve_name(name)


@functools.cache
def _grammar(function: str) -> "tree_sitter.Language":
    import tree_sitter

    return tree_sitter.Language(_load(function)())
