"""What prc knows of a programming language. A part that a language lacks is None, and proves nothing."""

import functools
import math
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from attrs import frozen

from prc.paths import suffix_of

if TYPE_CHECKING:
    import tree_sitter

    from prc.languages.base.comparison import Compare
    from prc.languages.base.dialect import Dialect
    from prc.languages.base.mutator import Mutator
    from prc.languages.base.nodes import NodeRole
    from prc.languages.base.outline import Outline
    from prc.languages.base.parts import NativeParser, Planner, SuiteRunner, ToolFinder

NOTHING = "(?!)"  # a pattern that never matches


@frozen(kw_only=True, eq=False)
class Language:
    """Plain data, so that importing it costs nothing. Code is named as `module` or `module:name`.

    The patterns are regular expressions without capturing groups.
    """

    name: str
    grammars: Mapping[str, str]  # extension -> the function that returns its tree-sitter grammar
    comment: str  # what opens one
    kinds: Mapping["NodeRole", str] = {}  # the grammar's names for each role, with spaces between
    suppressions: Mapping[str, str] = {}  # the names of tools -> the words in a comment that silence them
    linter: str | None = None  # the key there of the scanner that removes its own unused ones
    directives: str = NOTHING  # in other comments that a tool acts on
    all_comments_count: str = NOTHING  # in a file of which a tool reads any comment
    test_files: str = NOTHING  # the names of files that its runner takes for tests
    package_files: str = NOTHING  # the names of files that others import by their folder's name
    # These two match the ends of paths in lower case, from the start of a segment.
    manifests: str = NOTHING  # other files that its tests judge
    configs: str = NOTHING  # files that configure a runner or scanner, or would be loaded in place of one
    throw: str | None = None  # a statement that fails, and that may stand before any other
    mutant_rounds: float = math.inf  # of test runs, for fixes that were not compared; few if most are
    suite: str | None = None  # what records call a run of its tests
    _runner: str | None = None
    _parser: str | None = None
    _dialect: str | None = None
    _mutator: str | None = None
    _planner: str | None = None
    _compare: str | None = None
    _tools: str | None = None
    _outline: str | None = None

    @functools.cached_property
    def roles(self) -> Mapping[str, "NodeRole"]:
        """By the grammar's name for a node."""
        return {kind: role for role, kinds in self.kinds.items() for kind in kinds.split()}

    def owns(self, path: str) -> bool:
        """Whether the file is source in this language."""
        return suffix_of(path) in self.grammars

    def grammar(self, path: str) -> "tree_sitter.Language":
        """That of one of its files."""
        return _grammar(self.grammars[suffix_of(path)])

    def parse(self, path: str, source: bytes) -> "tree_sitter.Node":
        """The root of the file's tree, errors included."""
        import tree_sitter

        return tree_sitter.Parser(self.grammar(path)).parse(source).root_node

    @property
    def runner(self) -> "SuiteRunner | None":
        """Starts its tests, and reads their results."""
        return _load(self._runner) if self._runner else None

    @property
    def parser(self) -> "NativeParser | None":
        """Takes the grammar's place in telling whether code parses, changed or ran."""
        return _load(self._parser) if self._parser else None

    @property
    def dialect(self) -> "Dialect | None":
        """Lets new tests be audited."""
        return _load(self._dialect) if self._dialect else None

    @property
    def mutator(self) -> "Mutator | None":
        """Makes mutants."""
        return _load(self._mutator) if self._mutator else None

    @property
    def planner(self) -> "Planner | None":
        """Says where a new test goes."""
        return _load(self._planner) if self._planner else None

    @property
    def compare(self) -> "Compare | None":
        """Runs old and new code side by side."""
        return _load(self._compare) if self._compare else None

    @property
    def tools(self) -> "ToolFinder | None":
        """Finds the project's type checkers and formatters."""
        return _load(self._tools) if self._tools else None

    @property
    def outline(self) -> "Outline | None":
        """Lists what a file defines, so that a change can be taken apart."""
        return _load(self._outline) if self._outline else None


@functools.cache
def _load(name: str) -> Any:
    return pkgutil.resolve_name(name)


@functools.cache
def _grammar(function: str) -> "tree_sitter.Language":
    import tree_sitter

    return tree_sitter.Language(_load(function)())
