"""Running a project's tests in a sandbox, with a result for each test."""

import re
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence

from attrs import evolve

from prc.errors import InputError
from prc.languages.base import junit, line_coverage, tap
from prc.languages.base.language import Language
from prc.languages.base.report import LineSets, Report, SuiteRequest
from prc.languages.registry import LANGUAGES
from prc.model.deadline import Deadline
from prc.model.sandbox import Job, Lines, Sandbox, SuiteKind
from prc.model.suite import Install, SuiteRun, TimeLimits
from prc.model.tree import Tree
from prc.model.variables import masked
from prc.records.clock import now
from prc.sandbox.local import LocalSandbox
from prc.testing.record import log_of, record_of

_WANTED_TO_WRITE = re.compile(
    rb"read-?only (?:file system|database)|EROFS|EBUSY|resource busy|unable to open database", re.I
)
# A wrapper may change folder before it starts the runner.
_NOTE_WORKSPACE = ("sh", "-c", 'export PRC_WORKSPACE="$(pwd -P)"; exec "$@"', "sh")


def infer_kind(tree: Tree, language: Language) -> SuiteKind | None:
    """The runner for changes in that language, or None if the project has no tests for it."""
    return language.suite if language.runner and language.runner.has_tests(tree) else None


class Suite:
    """A project's tests. Its first full run settles whether they get a tree that they can write."""

    def __init__(self, sandbox: Sandbox, kind: SuiteKind, command: Sequence[str] | None = None) -> None:
        if not command and kind == "command":
            raise InputError("--test-command is empty; give the command that runs the tests")
        self.sandbox, self.kind, self.command = sandbox, kind, tuple(command or ())
        self._verifier = sandbox if isinstance(sandbox, LocalSandbox) else None
        languages = (language for language in LANGUAGES if self.command or language.suite == kind)
        self._runners = [language.runner for language in languages if language.runner]
        self._writable: bool | None = None
        self._latest: SuiteRequest | None = None
        self._cache: Mapping[str, bytes] | None = None
        self._learned = b""

    def run(
        self,
        tree: Tree,
        deadline: Deadline,
        *,
        only: Sequence[str] = (),
        watch: Collection[str] = (),
        install: Install | None = None,
        instrument: Callable[[Job], Job] | None = None,
        without: Collection[str] = (),
        limits: TimeLimits | None = None,
        saves_cache: bool = False,
    ) -> SuiteRun:
        """Run the tests, or at least those in `only`, and measure which lines of `watch` they execute."""
        verifier = self._verifier
        request = self._latest = SuiteRequest(
            tree=tree,
            only=tuple(only),
            watch=frozenset(watch),
            install=install,
            instrument=instrument,
            without=frozenset(without),
            limits=limits,
            saves_cache=saves_cache,
            original=verifier.original if verifier else None,
            on_host=verifier is not None and verifier.runtime.isolation == "bwrap",
        )
        build_cache = None if self.command else getattr(self._runners[0], "build_cache", None)
        if build_cache and self._cache is None:
            self._cache = build_cache(self.sandbox, request, deadline)
        writable = self._writable
        run = self._run(request, deadline, bool(writable))
        if writable is None:
            writable = run.execution.outcome == "fail" and bool(_WANTED_TO_WRITE.search(run.log))
            run = self._run(request, deadline, True) if writable else run
            if writable or (not only and self._writable is None):
                self._writable = writable
        self._learned = self._learned or run.cache
        return run

    def settle_like(self, earlier: SuiteRun, *, is_current: bool = True) -> None:
        """Give the tests the kind of tree that they got in an earlier full run, and its cache."""
        policy, self._learned = earlier.execution.policy, earlier.cache
        if (wrote := policy is not None and policy.workspace == "throwaway_copy") or is_current:
            self._writable = wrote

    def rerun_hint(self, test_id: str) -> str:
        """A shell command with which a person runs that test."""
        return shlex.join(self.command or self._runners[0].hint(test_id, self._latest))

    def _run(self, request: SuiteRequest, deadline: Deadline, writable: bool) -> SuiteRun:
        command = self.command or self._runners[0].command(request)
        job = self._job(request, command, writable)
        started_at = now()
        report = Report(request, self.sandbox.run(job, deadline))
        self._read(report)
        execution = record_of(report, job, self.kind, command, self._verifier, started_at)
        return SuiteRun(
            tests=report.tests,
            files=report.files,
            assertion_failures=frozenset(report.assertion_failures),
            unfinished=report.unfinished,
            start_processes=frozenset(report.start_processes),
            rewritten=report.rewritten,
            cache=b"".join(report.outputs("cache-")) if request.saves_cache else b"",
            caveats=tuple(report.caveats),
            complete=execution.complete,
            executed=None if report.executed is None else _frozen(report.executed, request.watch),
            executed_by=dict(report.executed_by),
            seconds=report.seconds,
            reasons={
                test: self._masked(why.encode(errors="replace")).decode()
                for test, why in report.reasons.items()
            },
            log=self._masked(log_of(report, execution)),
            installed=frozenset(report.installed),
            outputs=report.result.outputs if request.instrument else {},
            execution=execution,
        )

    def _masked(self, text: bytes) -> bytes:
        return masked(text, self._verifier.options.test_env) if self._verifier else text

    def _job(self, request: SuiteRequest, command: tuple[str, ...], writable: bool) -> Job:
        env = {"CI": "true", "NO_COLOR": "1"}
        inputs = {**(self._cache or {}), **({"cache": self._learned} if self._learned else {})}
        job = Job(tree=request.tree, argv=command, env=env, inputs=inputs, writable=writable, runs_tests=True)
        if self.command:
            job = line_coverage.arm(junit.arm(job))
        for runner in self._runners:
            job = runner.arm(job, request)
        if request.instrument:
            job = request.instrument(job)
        return evolve(job, argv=(*_NOTE_WORKSPACE, *job.argv)) if self.command else job

    def _read(self, report: Report) -> None:
        """Project code can write anything into a report, so one of the wrong shape is no bug of ours."""
        try:
            for runner in self._runners:
                runner.read(report)
            if self.command and not report.tests:
                junit.read(report)
            if self.command and not report.tests:
                tap.read(report, None, report.result.process.stdout.decode(errors="replace"))
            line_coverage.read(report)
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            SyntaxError,
            RecursionError,
            OverflowError,
        ) as error:
            report.whole = False
            report.log.append(f"prc: the runner's report cannot be read: {error!r}")


def _frozen(lines: LineSets, always: Collection[str]) -> Lines:
    return {path: frozenset(lines.get(path, ())) for path in sorted({*lines, *always})}
