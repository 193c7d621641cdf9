"""A run's test results: baselines, candidates, and telling a broken test from a flaky one."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple

from prc.errors import BaselineError, UnavailableError
from prc.languages.base.language import Language
from prc.model.change import Change
from prc.model.deadline import Deadline
from prc.model.run import Testing
from prc.model.sandbox import Sandbox, SuiteKind
from prc.model.suite import Install, SuiteRun
from prc.model.tree import Tree
from prc.sandbox.local import LocalSandbox
from prc.secrets import redact
from prc.testing.suite import Suite, infer_kind
from prc.tree.workbench import scratch_copy

RERUNS = 3  # a test that fails half the time at random is taken for broken once in 64 times that it fails
_RERUN_AT_MOST = 30  # tests, when many broke
_SLOWDOWN, _GRACE_SECONDS = 5, 20  # a changed tree's tests get this multiple of the baseline's time, and more


class Breakage(NamedTuple):
    """Tests that passed on the base and fail on a changed tree."""

    tests: tuple[str, ...]  # every time
    doubtful: tuple[str, ...] = ()  # only sometimes, yet never on the base
    run: SuiteRun | None = None  # the last rerun, which tells best what each test executes
    alone: bool = False  # they fail without the rest of their suite, too


class _Key(NamedTuple):
    digest: str
    kind: SuiteKind
    install: Install | None
    watch: frozenset[str]


class TestRuns(contextlib.ExitStack):
    """Runs the suites, each full run once. Tests never run in the original, only in copies."""

    def __init__(
        self,
        original: Tree,
        sandbox: Callable[[], Sandbox],
        command: Sequence[str] | None,
        deadline: Deadline,
    ) -> None:
        super().__init__()
        self.watch: set[str] = set()  # the files whose executed lines are wanted
        self.base_install: Install | None = None  # the upgrades that earlier attempts made
        self.flaky: set[str] = set()
        self.logs: dict[str, bytes] = {}
        self._original, self._sandbox, self._command, self._deadline = original, sandbox, command, deadline
        self._suites: dict[SuiteKind, Suite] = {}
        self._kinds: dict[tuple[str, Language], SuiteKind | None] = {}
        self._runs: dict[_Key, Future[SuiteRun]] = {}
        self._first: dict[SuiteKind, SuiteRun] = {}
        self._counts: list[bool] = []
        self._copy: Tree | None = None
        self._copies = self.enter_context(contextlib.ExitStack())
        self._pool = self.enter_context(ThreadPoolExecutor(2))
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
            self._suites[kind] = Suite(self._sandbox(), kind, self._command)
        return self._suites[kind]

    def start(self, tree: Tree, kind: SuiteKind, install: Install | None = None) -> Future[SuiteRun]:
        """Begin the full run of a tree's tests, unless it was begun before."""
        assert tree.inventory.digest, "tests run only on a tree that is on disk"
        key = _Key(tree.inventory.digest, kind, install or self.base_install, frozenset(self.watch))
        if key not in self._runs:
            self._runs[key] = self._submit(tree, kind, (), install)
        return self._runs[key]

    def baseline(self, base: Tree, kind: SuiteKind) -> SuiteRun:
        """The full run on a base. Raises `BaselineError` if the suite cannot run there."""
        run = self.start(base, kind).result()
        if kind not in self._first:
            self._first[kind] = run
            self.logs[f"baseline-{kind}.log"] = run.log
        if not run.complete or ("passed" not in run.tests.values() and failing(run)):
            why = run.execution.reason_code.replace("tests_failed", "report_incomplete")
            how = "none of them passes" if run.complete else why.replace("_", " ")
            raise BaselineError(
                f"the project's tests do not run before any fix ({how}). The sandbox may lack what they need "
                "(see the --verifier flags), or --test-command may have to name their command. They printed:\n"
                + redact(b"\n".join(run.log.splitlines()[-30:])[-6000:].decode(errors="replace"))
            )
        return run

    def rerun(
        self, tree: Tree, kind: SuiteKind, only: Sequence[str], install: Install | None = None
    ) -> SuiteRun:
        """Another run, of some tests or with no `only` of all."""
        return self._submit(tree, kind, only, install).result()

    def breakage(self, base: Tree, tree: Tree, kind: SuiteKind, install: Install | None) -> Breakage:
        """What the tree breaks. A test that proves flaky is noted, and never counts again."""
        before, after = self.baseline(base, kind), self.start(tree, kind, install).result()
        suspects = [t for t, outcome in before.tests.items() if outcome == "passed" and t not in self.flaky]
        suspects = sorted(not_passed(after, suspects), key=lambda test: test not in after.tests)
        if not suspects:
            return Breakage(())
        if after.execution.outcome == "timeout":  # one more wait is enough to tell a hang from a slow machine
            return Breakage(tuple(not_passed(self.rerun(tree, kind, (), install), suspects)))
        breakage = self._rerun_both(base, tree, kind, install, suspects[:_RERUN_AT_MOST], alone=True)
        if not (breakage.tests or breakage.doubtful):  # they are flaky, or depend on the tests before them
            breakage = self._rerun_both(base, tree, kind, install, suspects, alone=False)
        if not (breakage.tests or breakage.doubtful):
            self.flaky.update(suspects)
        return breakage

    def _rerun_both(
        self,
        base: Tree,
        tree: Tree,
        kind: SuiteKind,
        install: Install | None,
        tests: list[str],
        *,
        alone: bool,
    ) -> Breakage:
        """A test that fails again, but not always, gets more chances to fail on the base as well."""
        only = tests if alone else ()
        failures = dict.fromkeys(tests, 0)  # on the tree, of the tests that have never failed on the base
        for number in range(1, 3 * RERUNS + 1):
            old, new = self._submit(base, kind, only, None), self._submit(tree, kind, only, install)
            failed, unsteady = set(not_passed(new.result(), tests)), set(not_passed(old.result(), tests))
            failures = {
                test: count + (test in failed) for test, count in failures.items() if test not in unsteady
            }
            always = tuple(test for test, count in failures.items() if count == number)
            if always and number >= RERUNS:
                return Breakage(always, run=new.result(), alone=alone)
            if not any(failures.values()) and (number >= RERUNS or not alone or not failures):
                break
        return Breakage((), tuple(test for test, count in failures.items() if count))

    def release(self, tree: Tree) -> None:
        """Wait until no run reads a candidate, so that it can be removed."""
        wait([run for key, run in self._runs.items() if key.digest == tree.inventory.digest])

    def summary(self) -> Testing | None:
        """What the record says of the test runs."""
        if not self._first:
            return None
        return Testing(
            baselines=tuple(run.execution for run in self._first.values()),
            already_failing=tuple(sorted(test for run in self._first.values() for test in failing(run))),
            flaky=tuple(sorted(self.flaky)),
            full_runs=self._counts.count(True),
            partial_runs=self._counts.count(False),
        )

    def _submit(
        self, tree: Tree, kind: SuiteKind, only: Sequence[str], install: Install | None
    ) -> Future[SuiteRun]:
        if tree.root == self._original.root and not isinstance(
            self._sandbox(), LocalSandbox
        ):  # ours copies it
            self._copy = tree = self._copy or self._copies.enter_context(scratch_copy(tree, Change(())))
        self._counts.append(not only)
        install = install or self.base_install
        return self._pool.submit(self._run, self.suite(kind), tree, only, frozenset(self.watch), install)

    def _run(
        self, suite: Suite, tree: Tree, only: Sequence[str], watch: Collection[str], install: Install | None
    ) -> SuiteRun:
        deadline = self._deadline
        if (first := self._first.get(suite.kind)) and install is None:
            deadline = deadline.within(_GRACE_SECONDS + _SLOWDOWN * first.execution.duration_ms / 1000)
        run = suite.run(tree, deadline, only=only, watch=watch, install=install)
        if self._deadline.expired:
            raise UnavailableError("the tests did not finish before the deadline")
        return run


def not_passed(run: SuiteRun, tests: Iterable[str]) -> list[str]:
    """Those of the tests that failed, were skipped or were never reported."""
    return [test for test in tests if run.tests.get(test) != "passed"]


def failing(run: SuiteRun) -> list[str]:
    """The tests that failed or could not be collected."""
    return [test for test, outcome in run.tests.items() if outcome in ("failed", "error")]
