"""One run of a project's tests, and its record."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from attrs import field, frozen

from prc.model.finding import Dependency
from prc.model.sandbox import CaseOutcome, Lines, SuiteKind

Isolation = Literal["docker", "podman", "bwrap", "custom"]
SuiteOutcome = Literal[
    "pass", "fail", "infrastructure_error", "timeout", "cancelled", "output_limit", "workspace_changed"
]
ReasonCode = Literal[
    "tests_passed",
    "tests_failed",
    "report_incomplete",
    "runtime_failed",
    "timeout",
    "cancelled",
    "output_limit",
    "workspace_changed",
]
FAILING: tuple[CaseOutcome, ...] = ("failed", "error")


@frozen
class TimeLimits:
    """How many seconds each step of a run may take, for a runner that can hold it to that."""

    tests: Mapping[str, float] = field(repr=False)
    other_test: float  # one that the baseline did not time
    between: float  # before the first test, between two, and after the last


@frozen
class Install:
    """Exact versions to install inside the sandbox, from the operator's offline folder.

    One that the folder lacks is left as it is installed.
    """

    folder: Path | None
    packages: tuple[Dependency, ...]


class InUse(NamedTuple):
    """The version of an upgraded package that tests ran with."""

    name: str
    version: str
    place: str | None = None  # a path in the module whose tests did; None for all of the project's
    was_there: bool = False  # the environment has this version, so the base ran with it too


@frozen(kw_only=True)
class SandboxPolicy:
    """What the sandbox enforced."""

    network: Literal["deny"] = "deny"
    workspace: Literal["read_only", "throwaway_copy"] = "read_only"
    root_filesystem: Literal["read_only"] = "read_only"
    pull: Literal["never"] = "never"
    capabilities: Literal["none"] = "none"
    privilege_escalation: bool = False
    user: Literal["non_root"] = "non_root"
    timeout_seconds: int
    memory_mb: int
    cpus: float
    pids: int
    tmpfs_mb: int
    max_stdout_bytes: int
    max_stderr_bytes: int


@frozen
class Stream:
    """What a record keeps of an output stream."""

    sha256: str
    bytes: int


@frozen(kw_only=True)
class Verification:
    """The record of a test run. Of a library user's own sandbox, it claims no runtime and no policy."""

    schema_version: Literal["prc.verification-execution/v0.1"] = "prc.verification-execution/v0.1"
    execution_id: str = ""
    plan_id: str
    isolation: Isolation
    runtime_sha256: str | None = None
    kind: SuiteKind
    image: str | None = None
    command: tuple[str, ...]
    policy: SandboxPolicy | None = None
    candidate_inventory_digest: str
    started_at: str
    completed_at: str
    duration_ms: int
    outcome: SuiteOutcome
    reason_code: ReasonCode
    exit_code: int
    stdout: Stream
    stderr: Stream
    workspace_unchanged: bool
    complete: bool
    counts: Mapping[str, int]  # outcome -> number of tests
    results_digest: str


@frozen
class Mutation:
    """How a new test fared against wrong versions of the code that it targets."""

    test: str
    killed: int
    tried: int


@frozen(kw_only=True)
class SuiteRun:
    """The result of each test, and what the tests executed."""

    tests: Mapping[str, CaseOutcome] = field(repr=False)
    files: Mapping[str, str] = field(factory=dict, repr=False)  # test ID -> its file, where known
    assertion_failures: frozenset[str] = frozenset()  # failed by an assertion, not by a crash
    unfinished: str | None = None  # the test in which the runner crashed or ran out of time
    start_processes: frozenset[str] = frozenset()  # the tests seen to, whose children are not measured
    rewritten: bool = False  # measuring changed the code that ran, which a test might notice
    caveats: tuple[str, ...] = ()  # how the run differed from the project's own
    complete: bool  # the runner reached its end, and its report is whole
    executed: Lines | None = field(default=None, repr=False)  # of the watched files; None if not measured
    executed_by: Mapping[str, Lines] = field(factory=dict, repr=False)  # by test, where the runner tells
    seconds: Mapping[str, float] = field(factory=dict, repr=False)  # likewise
    reasons: Mapping[str, str] = field(factory=dict, repr=False)  # why a test did not pass; not redacted
    log: bytes = field(default=b"", repr=False)
    installed: frozenset[InUse] = frozenset()
    outputs: Mapping[str, bytes] = field(factory=dict, repr=False)  # the job's, if it was instrumented
    cache: bytes = field(default=b"", repr=False)  # what speeds up later runs; prc never decodes it
    execution: Verification

    def reaching(self, path: str, lines: Collection[int]) -> list[str]:
        """The passing tests that execute any of these lines of a watched file, quickest first.

        All of them, if the lines ran under no test in particular: at import, or with a runner that cannot tell.
        """
        if self.executed is None or self.executed.get(path, frozenset()).isdisjoint(lines):
            return []
        passing = [test for test, outcome in self.tests.items() if outcome == "passed"]
        own = [t for t in passing if not self.executed_by.get(t, {}).get(path, frozenset()).isdisjoint(lines)]
        return sorted(own or passing, key=lambda test: self.seconds.get(test, 0))
