"""What a test runner reported, in one form for all of them."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import Factory, define, frozen

from prc.model.sandbox import CaseOutcome, Job, JobResult
from prc.model.suite import Install, InUse, TimeLimits
from prc.model.tree import Tree

_WORST_LAST: tuple[CaseOutcome, ...] = ("passed", "skipped", "failed", "error")
LineSets = dict[str, set[int]]


@frozen(kw_only=True)
class SuiteRequest:
    """One run of a suite."""

    tree: Tree
    only: tuple[str, ...]
    watch: frozenset[str]
    install: Install | None
    original: Path | None  # which has the dependencies
    on_host: bool  # the sandbox uses this machine's toolchains, so their package caches fit it
    instrument: Callable[[Job], Job] | None = None  # adds a probe of its own to the runner's job
    without: frozenset[str] = frozenset()  # tests that are flaky or crash, to leave out if the runner can
    limits: TimeLimits | None = None
    saves_cache: bool = False  # the outputs named `cache-*` are joined, and later runs get them as `cache`

    def only_files(self) -> list[str]:
        """The files of the tests in `only`, or none when any of them is not known."""
        files = sorted({test.partition("::")[0] for test in self.only})
        return files if all(map(self.tree.inventory.has_file, files)) else []

    def text(self, path: str) -> str:
        """A file of the project, or nothing if there is no such file."""
        return (
            self.tree.read(path).decode("utf-8-sig", "replace") if self.tree.inventory.has_file(path) else ""
        )


@define
class Report:
    """Filled in by each reader that finds something among a job's outputs."""

    request: SuiteRequest
    result: JobResult
    tests: dict[str, CaseOutcome] = Factory(dict)
    files: dict[str, str] = Factory(dict)
    assertion_failures: set[str] = Factory(set)
    seconds: dict[str, float] = Factory(dict)
    reasons: dict[str, str] = Factory(dict)
    whole: bool = True
    unfinished: str | None = None
    timed_out: bool = False  # the probe ended the run, for one of the request's limits
    rewritten: bool = False
    start_processes: set[str] = Factory(set)
    caveats: list[str] = Factory(list)
    executed: LineSets | None = None
    executed_by: defaultdict[str, dict[str, frozenset[int]]] = Factory(lambda: defaultdict(dict))
    installed: set[InUse] = Factory(set)
    log: list[str] = Factory(list)
    _line_sets: dict[frozenset[int], frozenset[int]] = Factory(dict)  # many tests share theirs
    _seen: dict[str, int] = Factory(dict)

    def add(
        self,
        test: str,
        outcome: CaseOutcome,
        file: str | None = None,
        assertion: bool = False,
        *,
        seconds: float | None = None,
        reason: str | None = None,
    ) -> None:
        """Record a result, and why it is no pass. Of several for one ID, the worst stands."""
        if not isinstance(test, str):
            raise TypeError(f"{test!r} is no test ID")
        self.tests[test] = max(outcome, self.tests.get(test, outcome), key=_WORST_LAST.index)
        if file is not None:
            self.files[test] = file
        if assertion and outcome == "failed":
            self.assertion_failures.add(test)
        if seconds is not None:
            self.seconds[test] = float(seconds)
        if outcome != "passed" and (line := (reason or "").strip().partition("\n")[0]):
            self.reasons.setdefault(test, line)

    def add_distinct(
        self,
        test: str,
        outcome: CaseOutcome,
        file: str | None,
        assertion: bool,
        *,
        seconds: float | None = None,
        reason: str | None = None,
    ) -> None:
        """Record a result of a runner that allows two tests of one name. The second gets ` #2`."""
        number = self._seen[test] = self._seen.get(test, 0) + 1
        name = test if number == 1 else f"{test} #{number}"
        self.add(name, outcome, file, assertion, seconds=seconds, reason=reason)

    def cover(self, lines: Mapping[str, Iterable[int]], test: str | None = None) -> None:
        """Record that these lines ran, after the result of `test` if they ran for it. Only a pass vouches."""
        if self.executed is None:
            self.executed = {}
        for path in self.request.watch.intersection(lines):
            numbers = frozenset(map(int, lines[path]))
            if not test or self.tests.get(test) == "passed":
                self.executed.setdefault(path, set()).update(numbers)
            if test:
                numbers = numbers.union(self.executed_by[test].get(path, ()))
                self.executed_by[test][path] = self._line_sets.setdefault(numbers, numbers)

    def relative(self, path: str | None) -> str | None:
        """The project's name for a path in the sandbox, if it is one of its files."""
        name = (path or "").removeprefix(self.result.workspace + "/")
        return name if self.request.tree.inventory.has_file(name) else None

    def outputs(self, prefix: str) -> list[bytes]:
        """The outputs whose names start so."""
        return [data for name, data in sorted(self.result.outputs.items()) if name.startswith(prefix)]


def events(data: bytes) -> Iterator[dict[str, Any]]:
    """The objects of JSON Lines. A line that was cut off is left out, and so the end is found missing."""
    for line in data.splitlines():
        with contextlib.suppress(ValueError):
            yield json.loads(line)


def probe(language: str, name: str) -> bytes:
    """One of the programs that run inside the sandbox."""
    return (Path(__file__).parents[1] / language / "probes" / name).read_bytes()
