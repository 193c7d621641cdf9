"""What the modules in a language's folder offer."""

from typing import Protocol

from prc.languages.base.report import Report, Request
from prc.model.sandbox import Job
from prc.model.tree import Tree


class Runner(Protocol):
    """A `runner` module. It may also have `build_cache(sandbox, request, deadline)`, for inputs to each job."""

    def has_tests(self, tree: Tree) -> bool: ...
    def command(self, request: Request) -> tuple[str, ...]: ...
    def hint(self, test: str, request: Request | None) -> list[str]: ...
    def arm(self, job: Job, request: Request) -> Job: ...
    def read(self, report: Report) -> None: ...
