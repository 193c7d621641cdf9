"""What the modules in a language's folder offer."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple, Protocol

from prc.languages.base.report import Report, SuiteRequest
from prc.languages.base.tools import Commands, Tool
from prc.model.sandbox import Job
from prc.model.tree import Tree


class SuiteRunner(Protocol):
    """A `runner` module. It may also have `build_cache(sandbox, request, deadline)`, for inputs to each job."""

    def has_tests(self, tree: Tree) -> bool: ...
    def command(self, request: SuiteRequest) -> tuple[str, ...]: ...
    def hint(self, test: str, request: SuiteRequest | None) -> list[str]: ...
    def arm(self, job: Job, request: SuiteRequest) -> Job: ...
    def read(self, report: Report) -> None: ...


class NativeParser(Protocol):
    """A `parser` module. Each function may raise one of `pyast.UNPARSABLE`."""

    def problem(self, source: bytes, oldest: tuple[int, int] | None) -> tuple[str, int | None] | None: ...
    def same(self, old: bytes, new: bytes) -> bool: ...
    def statements(self, source: bytes) -> list[tuple[set[int], frozenset[int]]]: ...


class ToolFinder(Protocol):
    """A `tools` module."""

    NAMES: tuple[str, ...]

    def find(self, tree: Tree, commands: Commands) -> Iterator[Tool]: ...


class TestPlace(NamedTuple):
    """A new test's path, and what its author must know to have it run."""

    path: str
    advice: str


class Planner(Protocol):
    """A `planner` module."""

    def places(self, tree: Tree, source: PurePosixPath, tag: str) -> Iterator[TestPlace]:
        """Where a test of the file may go, best first. `tag` ends the stem."""

    def imports(self, path: str, text: str, own: set[str]) -> dict[str, bool] | None:
        """Each import and whether it needs a package, given the project's stems. None if it is no subject."""


def nearest(tree: Tree, source: PurePosixPath, name: str) -> str | None:
    """The file of that name in the innermost folder around `source`."""
    return next(filter(tree.inventory.has_file, (str(folder / name) for folder in source.parents)), None)
