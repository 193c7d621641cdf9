"""A run's test results: baselines and candidates, each full run made once and held to the baseline's times."""

import contextlib
import re
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from signal import SIGABRT, SIGBUS, SIGILL, SIGSEGV
from typing import Any, NamedTuple

from attrs import evolve

from prc.errors import BaselineError, UnavailableError
from prc.languages.base.language import Language
from prc.model.change import Change, sha256
from prc.model.deadline import Deadline
from prc.model.evidence import Comparison
from prc.model.run import Testing
from prc.model.sandbox import Job, Sandbox, SuiteKind
from prc.model.suite import FAILING, Install, SuiteRun, TimeLimits
from prc.model.tree import Tree
from prc.sandbox.local import LocalSandbox
from prc.secrets import redact
from prc.testing.baselines import StoredBaseline, load_comparisons, save_comparisons
from prc.testing.not_passed import BlindSpots, Reasons
from prc.testing.suite import Suite, infer_kind
from prc.threads import SANDBOXES
from prc.tree.workbench import Copies, scratch_copy

_SLOWDOWN = 5  # a changed tree's tests get this multiple of the baseline's time, and some seconds more:
_GRACE_OF_A_TEST, _GRACE_BETWEEN, _GRACE_OF_A_RUN = 2, 5, 15
_CRASHES = 8  # a baseline is begun again this often
_CRASH_STATUSES = {128 + number for number in (SIGABRT, SIGBUS, SIGILL, SIGSEGV)}
_Jobs = Callable[..., Callable[[], SuiteRun]]  # makes runs of one tree, from the keywords of `Suite.run`


class _FullRun(NamedTuple):
    watch: frozenset[str]
    future: Future[SuiteRun]
    root: Path
    deadline: Deadline


class _UntilTimed(Deadline):
    """For a run that begins before the baseline has ended. It is cancelled once it lags far behind that."""

    def __init__(self, outer: Deadline, baseline: Callable[[], SuiteRun | None]) -> None:
        super().__init__(outer.remaining)
        self._outer, self._baseline, self._began = outer, baseline, time.monotonic()

    @property
    def remaining(self) -> float:
        return self._outer.remaining

    @property
    def cancelled(self) -> bool:
        first = self._baseline()
        lags = first is not None and time.monotonic() - self._began > 1 + 1.5 * _seconds(first)
        return lags or self._outer.cancelled


class TestRuns(contextlib.ExitStack):
    """Runs the suites, each full run once. Tests never run in the original, only in copies."""

    def __init__(
        self,
        original: Tree,
        sandbox: Callable[[], Sandbox],
        command: Sequence[str] | None,
        deadline: Deadline,
        kept_in: Path | None = None,  # the folder for the original's baselines
    ) -> None:
        super().__init__()
        self.watch: set[str] = set()  # the files whose executed lines are wanted
        self.watch_later: set[str] | None = None  # those that attempts after this one want, if that is known
        self._spared: str | None = None  # the digest of a candidate that need measure only those
        self._kept_in = kept_in
        self.base_install: Install | None = None  # the upgrades that earlier attempts made
        self.change_install: Install | None = None  # for every tree but the original
        self.flaky: set[str] = set()
        self.unstable_ids: set[str] = set()  # the families of tests whose IDs differ from run to run
        self.logs: dict[str, bytes] = {}
        self._original, self.sandbox, self._command, self._deadline = original, sandbox, command, deadline
        self._suites: dict[SuiteKind, Suite] = {}
        self._kinds: dict[tuple[str, Language], SuiteKind | None] = {}
        self._runs: dict[tuple[str, SuiteKind, Install | None], _FullRun] = {}
        self._first: dict[SuiteKind, SuiteRun] = {}
        self._not_passed = Reasons()
        self._crashing: set[str] = set()  # on a base
        self._minds_measuring: set[SuiteKind] = set()
        self._primed: dict[SuiteKind, Future[None]] = {}
        self._reused: dict[SuiteKind, Future[SuiteRun | None]] = {}  # the stored baselines that still hold
        self._comparisons: dict[str, Comparison] | None = None
        self._blind_spots: dict[str, BlindSpots] = {}
        self._counts: list[bool] = []
        self._copy: Tree | None = None
        self._copies = self.enter_context(contextlib.ExitStack())
        self.copies = self.enter_context(Copies())  # for the trees of reruns
        self._loader = self.enter_context(ThreadPoolExecutor(1))  # a run in the pool waits for it
        self._pool = self.enter_context(ThreadPoolExecutor(SANDBOXES))
        self.callback(deadline.cancel)  # on the way out, first end what still runs

    def kind(self, tree: Tree, language: Language | None) -> SuiteKind | None:
        """The suite that judges code in a language, if the tree has one."""
        if self._command:
            return "command"
        if language is None:
            return None
        if (key := (tree.inventory.digest, language)) not in self._kinds or not key[0]:
            self._kinds[key] = infer_kind(tree, language)
        return self._kinds[key]

    def suite(self, kind: SuiteKind) -> Suite:
        """The runner of that kind. The first call opens the sandbox."""
        if kind not in self._suites:
            self._suites[kind] = Suite(self.sandbox(), kind, self._command)
        return self._suites[kind]

    @property
    def left_out(self) -> frozenset[str]:
        """The tests that no longer count, and that are not run where the runner can leave them out."""
        return frozenset(self.flaky | self._crashing)

    def start(
        self, tree: Tree, kind: SuiteKind, install: Install | None = None, *, again: bool = False
    ) -> Future[SuiteRun]:
        """Begin the full run of a tree's tests, unless it was begun before. `again` replaces that one."""
        assert tree.inventory.digest, "tests run only on a tree that is on disk"
        key, watch = (tree.inventory.digest, kind, install or self.base_install), frozenset(self.watch)
        if key[0] == self._spared and self.watch_later is not None:
            watch = frozenset(self.watch_later)
        if again or key not in self._runs or not watch <= self._runs[key].watch:
            deadline, is_first = self._deadline.part(), tree is self._original and not (again or install)
            job = partial(self._job, tree, kind, install, deadline)
            measured = job(watch=watch, saves_cache=tree is self._original)
            run = partial(self._undisturbed, measured, job, kind, is_first)
            if is_first and self._kept_in and isinstance(sandbox := self.sandbox(), LocalSandbox):
                stored = StoredBaseline(self._kept_in, tree, kind, self.suite(kind).command, sandbox, watch)
                self._primed[kind] = self._loader.submit(self._prime, stored, kind)
                reused = self._reused[kind] = self._loader.submit(self._still_holding, stored, job, kind)
                future = self._pool.submit(lambda: reused.result() or run())
                future.add_done_callback(partial(self._store, stored, kind))  # nobody waits for this
            else:
                future = self._pool.submit(self._once_primed, run, kind)
            self._runs[key] = _FullRun(watch, future, tree.root, deadline)
        return self._runs[key].future

    def spare(self, candidate: Tree | None) -> None:
        """Say that this attempt does not need a candidate's executed lines, which are slow to measure."""
        self._spared = candidate.inventory.digest if candidate else None

    def baseline(self, base: Tree, kind: SuiteKind) -> SuiteRun:
        """The full run on a base. Raises `BaselineError` if the suite cannot run there."""
        run = self.start(base, kind).result()
        for _ in range(_CRASHES):
            if not _crashed(run):
                break
            self._crashing.update(filter(None, [run.unfinished]))
            run = self.start(base, kind, again=True).result()
        if kind not in self._first:
            self._first[kind] = run
            self._not_passed.add(base, run)
            self.logs[f"baseline-{kind}.log"] = run.log
        if not run.complete or ("passed" not in run.tests.values() and failing(run)):
            why = run.execution.reason_code.replace("tests_failed", "report_incomplete")
            how = "none of them passes" if run.complete else why.replace("_", " ")
            said = [
                line for line in run.log.splitlines() if not re.match(rb"\s+at \S", line)
            ]  # no stack frames
            raise BaselineError(
                f"the project's tests do not run before any fix ({how}). The sandbox may lack what they need "
                "(see the --verifier flags), or --test-command may have to name their command. They printed:\n"
                + redact(b"\n".join(said[-30:])[-6000:].decode(errors="replace"))
            )
        return run

    def rerun(
        self, tree: Tree, kind: SuiteKind, only: Sequence[str], install: Install | None = None
    ) -> SuiteRun:
        """Another run, of some tests or with no `only` of all."""
        return self.submit(tree, kind, only, install).result()

    def blind_spot(self, base: Tree, kind: SuiteKind, path: str) -> str | None:
        """Why the tests are no evidence for a module, if most of its own do not pass on the base."""
        run = self.baseline(base, kind)
        if (key := run.execution.execution_id) not in self._blind_spots:
            self._blind_spots[key] = BlindSpots(base, run)
        return self._blind_spots[key].of(path)

    def release(self, tree: Tree) -> None:
        """End the runs that read a candidate, so that it can be removed."""
        for key, run in list(self._runs.items()):
            if run.root == tree.root and not run.future.done():
                self._runs.pop(key).deadline.cancel()
                wait([run.future])

    def summary(self) -> Testing | None:
        """What the record says of the test runs."""
        if not self._first:
            return None
        already_failing = self._crashing.union(*map(failing, self._first.values()))
        return Testing(
            baselines=tuple(run.execution for run in self._first.values()),
            already_failing=tuple(sorted(already_failing)),
            flaky=tuple(sorted(self.flaky)),
            not_passed=self._not_passed.counts(len(self._crashing)) or None,
            full_runs=self._counts.count(True),
            partial_runs=self._counts.count(False),
        )

    def submit(
        self, tree: Tree, kind: SuiteKind, only: Sequence[str], install: Install | None
    ) -> Future[SuiteRun]:
        """Begin a run that is not cached, and measures no lines."""
        return self._pool.submit(self._job(tree, kind, install, self._deadline, only=only))

    def _job(
        self, tree: Tree, kind: SuiteKind, install: Install | None, deadline: Deadline, **how: Any
    ) -> Callable[[], SuiteRun]:
        install = install or (tree is not self._original and self.change_install) or self.base_install
        run = partial(
            self.suite(kind).run, self.runnable(tree), install=install, without=self.left_out, **how
        )
        return partial(self._in_time, run, deadline, None if install else kind, bool(how.get("only")))

    def _undisturbed(
        self, measured: Callable[[], SuiteRun], job: _Jobs, kind: SuiteKind, is_first: bool
    ) -> SuiteRun:
        """A test that fails only as it is measured would be excused. The outcomes are then a plain run's."""
        run = measured()
        is_suspect = run.rewritten and is_first and run.complete and not _repeats(job, run, failing(run))
        if not (is_suspect or (run.rewritten and kind in self._minds_measuring)):
            return run
        plain = job()()
        if is_first and set(failing(run)).difference(failing(plain)):
            self._minds_measuring.add(kind)
        return evolve(plain, executed=run.executed, executed_by=run.executed_by, cache=run.cache)

    def _prime(self, stored: StoredBaseline, kind: SuiteKind) -> None:
        """The base's bytecode, and its tests' need to write, serve even if its results turn out stale."""
        if earlier := stored.of_this_base:
            self.suite(kind).settle_like(earlier.run, is_current=False)

    def _once_primed(self, run: Callable[[], SuiteRun], kind: SuiteKind) -> SuiteRun:
        wait([self._primed[kind]] if kind in self._primed else [])
        return run()

    def _still_holding(self, stored: StoredBaseline, job: _Jobs, kind: SuiteKind) -> SuiteRun | None:
        """A stale baseline could excuse only a test that did not pass in it, so those are run again."""
        if not (known := stored.load()):
            return None
        self.suite(kind).settle_like(known)
        excused = [test for test, outcome in known.tests.items() if outcome != "passed"]
        return known if _repeats(job, known, excused) else None

    def _store(self, stored: StoredBaseline, kind: SuiteKind, done: Future[SuiteRun]) -> None:
        if not (done.exception() or self._reused[kind].result() or kind in self._minds_measuring):
            stored.save(done.result())

    def compared(
        self, questions: Sequence[Hashable], answer: Callable[[list[int]], Sequence[Comparison]]
    ) -> list[Comparison]:
        """The answers that were stored beside a reused baseline. `answer` gives the others, by their indexes."""
        if self._comparisons is None:
            known = list(filter(None, (future.result() for future in self._reused.values())))
            self._comparisons = load_comparisons(self._kept_in, known) if self._kept_in and known else {}
            self.callback(self._save_comparisons, self._comparisons)
        names, had = [sha256(ascii(one).encode()) for one in questions], self._deadline.remaining
        new = [at for at, name in enumerate(names) if name not in self._comparisons]
        found = {names[at]: one for at, one in zip(new, answer(new) if new else (), strict=True)}
        answers = [found.get(name) or self._comparisons[name] for name in names]
        if self._deadline.remaining > 0.75 * had and not self._deadline.cancelled:  # none was cut short
            self._comparisons.update(found)
        return answers

    def _save_comparisons(self, found: dict[str, Comparison]) -> None:
        if self._kept_in and found and self._reused and self._reused.keys() <= self._first.keys():
            save_comparisons(self._kept_in, [self._first[kind] for kind in self._reused], found)

    def instrumented(
        self,
        kind: SuiteKind,
        deadline: Deadline,
        tree: Tree,
        only: Sequence[str],
        instrument: Callable[[Job], Job],
    ) -> SuiteRun:
        """A run with a probe in it, whose results and times say nothing of the tree."""
        self._counts.append(False)
        run = self.suite(kind).run
        return run(
            self.runnable(tree),
            deadline,
            only=only,
            install=self.base_install,
            instrument=instrument,
            without=self.left_out,
        )

    def runnable(self, tree: Tree) -> Tree:
        """A library user's sandbox is given a copy of the original. prc's own make theirs."""
        if tree.root == self._original.root and not isinstance(self.sandbox(), LocalSandbox):
            self._copy = tree = self._copy or self._copies.enter_context(scratch_copy(tree, Change(())))
        return tree

    def _in_time(
        self, run: Callable[..., SuiteRun], deadline: Deadline, like: SuiteKind | None, is_partial: bool
    ) -> SuiteRun:
        """Hold a run to the times of a suite's first baseline."""
        self._counts.append(not is_partial)
        if like is None:
            done = run(deadline)
        elif like in self._first:
            done = _limited(run, deadline, self._first[like], is_partial)
        else:
            done = run(_UntilTimed(deadline, lambda: self._first.get(like)))
            if done.execution.outcome == "cancelled" and not deadline.cancelled:
                done = _limited(run, deadline, self._first[like], is_partial)
        if self._deadline.expired:
            raise UnavailableError("the tests did not finish before the deadline")
        return done


def _limited(
    run: Callable[..., SuiteRun], deadline: Deadline, baseline: SuiteRun, is_partial: bool
) -> SuiteRun:
    return run(
        deadline.within(_GRACE_OF_A_RUN + _SLOWDOWN * _seconds(baseline)),
        limits=_limits(baseline, is_partial),
    )


def _repeats(job: _Jobs, run: SuiteRun, tests: Sequence[str]) -> bool:
    """Whether some tests, run again by themselves, end as they did."""
    now = job(only=tests)().tests if tests else {}
    return now.keys() >= set(tests) and all(run.tests.get(test) == outcome for test, outcome in now.items())


def _crashed(run: SuiteRun) -> bool:
    by_signal = not run.complete and run.execution.exit_code in _CRASH_STATUSES
    return run.execution.outcome == "fail" and (run.unfinished is not None or by_signal)


def _seconds(run: SuiteRun) -> float:
    return run.execution.duration_ms / 1000


def _limits(baseline: SuiteRun, is_partial: bool) -> TimeLimits:
    """In a partial run, any test may have to set up what the slowest one set up for all."""
    slowest = max(baseline.seconds.values(), default=0)
    grace = _GRACE_OF_A_TEST + (2 * slowest if is_partial else 0)
    return TimeLimits(
        {test: round(grace + _SLOWDOWN * seconds, 1) for test, seconds in baseline.seconds.items()},
        other_test=_GRACE_OF_A_RUN + _SLOWDOWN * slowest,
        between=_GRACE_BETWEEN + _SLOWDOWN * max(0, _seconds(baseline) - sum(baseline.seconds.values())),
    )


def failing(run: SuiteRun) -> list[str]:
    """The tests that failed or could not be collected."""
    return [test for test, outcome in run.tests.items() if outcome in FAILING]
