"""What a changed tree breaks, told apart from what fails by chance.

A tree breaks nothing only if one whole run of it shows so. Reruns decide whom to blame for any other run.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from prc.model.sandbox import CaseOutcome, SuiteKind
from prc.model.suite import FAILING, Install, SuiteRun, Verification
from prc.model.tree import Tree
from prc.testing.pairing import family, renames
from prc.testing.runs import TestRuns

RERUNS = 3  # a test that fails half the time at random is taken for broken once in 64 times that it fails
_RERUNS_IN_FULL = 2  # with the run that showed the failure, three in a row
_RERUNS_OF_A_CRASH = 6  # an interpreter crashes by chance more often than by a fix
_ROUNDS_ALONE, _ROUNDS_IN_FULL = 20, 9  # the base's chances to fail as well, when a failure comes and goes
_FULL_RUNS = 5  # to get one that no flaky test disturbs
_RERUN_AT_MOST = 30  # tests, when many broke
_ENDING = ""  # stands for the run itself, among the IDs of tests

Symptom = Literal["fails", "hangs", "crashes", "missing", "ending", "unsettled"]
# Whether a run shows the trouble, for each suspect of which it tells. A test that never ran has no entry.
_Observe = Callable[[SuiteRun], Mapping[str, bool]]


class Breakage(NamedTuple):
    """What goes wrong on a changed tree, and never on the base."""

    symptom: Symptom
    tests: tuple[str, ...] = ()  # by their IDs on the base; none if it is the run as a whole
    always: bool = True
    alone: bool = False  # they fail without the rest of their suite, too


class _Reruns(NamedTuple):
    always: tuple[str, ...]
    sometimes: tuple[str, ...]
    cleared: tuple[str, ...]  # they failed on the base too, or ran and did not fail again


class Differential:
    """One suite, on a changed tree and on its base. With `may_lose`, a test may be gone or skipped."""

    def __init__(
        self,
        runs: TestRuns,
        base: Tree,
        tree: Tree,
        kind: SuiteKind,
        install: Install | None,
        may_lose: bool = False,
    ) -> None:
        self._runs, self._base, self._tree, self._kind, self._install = runs, base, tree, kind, install
        self._before = runs.baseline(base, kind)
        self._may_lose, self._timed_out = may_lose, False

    def breakage(self) -> Breakage | None:
        """None if a whole run is as good as the base's. A test that proves flaky is noted, and left out."""
        runs = self._runs
        for number in range(_FULL_RUNS):
            run = runs.start(self._tree, self._kind, self._install, again=number > 0).result()
            self._learn_unstable_ids(run)
            outcomes = self._outcomes(run)
            missing, ends_worse = self._missing(outcomes), self._ends_worse(run)
            if suspects := self._newly_failing(outcomes):
                found = self._confirm_failures(suspects, run)
            elif not (missing or ends_worse):
                return None
            elif self._is_disturbed(outcomes):
                continue
            else:
                found = self._confirm_ending(run) if ends_worse else self._confirm_missing(missing)
            if found:
                return found
        return Breakage("unsettled", always=False)

    def shown(self, tests: Sequence[str], *, alone: bool) -> tuple[str, ...]:
        """Those of another tree's broken tests that this one breaks too."""
        for _ in range(RERUNS):
            run = self._runs.rerun(self._tree, self._kind, tests if alone else (), self._install)
            if seen := self._observe(run, tests, in_full=not alone):
                return tuple(test for test, bad in seen.items() if bad)
        return ()

    def ends_like(self, other: Verification) -> bool:
        """Whether a full run of this tree ends as another tree's did."""
        return _ending(self._runs.rerun(self._tree, self._kind, (), self._install).execution) == _ending(
            other
        )

    def _learn_unstable_ids(self, run: SuiteRun) -> None:
        """An ID that changed is paired only if it changes on the base too. Otherwise the fix changed it."""
        known, before = self._runs.unstable_ids, self._before.tests
        new = {family(test) for test in run.tests if test not in before} - known
        if gone := [test for test in before if test not in run.tests and family(test) in new]:
            again = self._runs.rerun(self._base, self._kind, gone)
            known.update(new.intersection(family(test) for test in again.tests if test not in before))

    def _names(self, run: SuiteRun) -> dict[str, str]:
        return renames(self._before.tests, run.tests, self._runs.unstable_ids)

    def _outcomes(self, run: SuiteRun) -> dict[str, CaseOutcome]:
        names = self._names(run)
        return {names.get(test, test): outcome for test, outcome in run.tests.items()}

    def _is_worse(self, test: str, outcome: CaseOutcome) -> bool:
        before = self._before.tests.get(test)
        if outcome == "skipped" and self._may_lose:
            return False
        return outcome != "passed" if before == "passed" else outcome in FAILING and before not in FAILING

    def _newly_failing(self, outcomes: Mapping[str, CaseOutcome]) -> list[str]:
        ignored = self._runs.left_out
        return [t for t, outcome in outcomes.items() if t not in ignored and self._is_worse(t, outcome)]

    def _missing(self, outcomes: Collection[str]) -> list[str]:
        ignored = self._runs.left_out
        passing = (test for test, outcome in self._before.tests.items() if outcome == "passed")
        return [test for test in passing if not (test in outcomes or test in ignored or self._may_lose)]

    def _ends_worse(self, run: SuiteRun) -> bool:
        """Whatever the IDs say."""
        return run.execution.outcome != "pass" and _ending(run.execution) != _ending(self._before.execution)

    def _is_disturbed(self, outcomes: Mapping[str, CaseOutcome]) -> bool:
        """A flaky test failed, which may have kept other tests, or the rest of the command, from running."""
        return any(outcomes.get(test) in FAILING for test in self._runs.left_out)

    def _observe(self, run: SuiteRun, tests: Iterable[str], *, in_full: bool) -> dict[str, bool]:
        outcomes = self._outcomes(run)
        is_orderly = in_full and not (
            self._ends_worse(run) or self._newly_failing(outcomes) or self._is_disturbed(outcomes)
        )
        seen = {}
        for test in tests:
            if test in outcomes:
                seen[test] = self._is_worse(test, outcomes[test])
            elif test not in self._before.tests and run.complete:
                seen[test] = False
            elif is_orderly:  # nothing kept it from running, so it is gone
                seen[test] = True
        return seen

    def _confirm_failures(self, suspects: list[str], run: SuiteRun) -> Breakage | None:
        """First alone. If that shows nothing, they are flaky, or depend on the tests before them."""
        last = run.unfinished and self._names(run).get(run.unfinished, run.unfinished)
        timed_out = run.execution.outcome == "timeout"
        needed = {last: 1 if timed_out else _RERUNS_OF_A_CRASH} if last else {}
        if timed_out and not last:  # one more wait is enough to tell a hang from a slow machine
            needed = dict.fromkeys(suspects, 1)
        for only in (suspects[:_RERUN_AT_MOST], []):
            tests = only or suspects
            found = self._rerun_both(self._observer(tests, in_full=not only), only, needed)
            if broken := found.always or found.sometimes:
                symptom: Symptom = "fails" if broken != (last,) else "hangs" if timed_out else "crashes"
                return Breakage(symptom, broken, bool(found.always), alone=bool(only))
        if not timed_out or self._timed_out:  # the first may be the machine's doing
            self._runs.flaky.update(found.cleared)
        self._timed_out |= timed_out
        return None

    def _confirm_missing(self, tests: list[str]) -> Breakage | None:
        found = self._rerun_both(self._observer(tests, in_full=True), (), {})
        broken = found.always or found.sometimes
        return Breakage("missing", broken, bool(found.always)) if broken else None

    def _confirm_ending(self, run: SuiteRun) -> Breakage | None:
        def observe(other: SuiteRun) -> dict[str, bool]:
            if self._is_disturbed(self._outcomes(other)):
                return {}
            return {_ENDING: _ending(other.execution) == _ending(run.execution)}

        found = self._rerun_both(observe, (), {} if run.execution.outcome == "fail" else {_ENDING: 1})
        return Breakage("ending", always=bool(found.always)) if found.always or found.sometimes else None

    def _observer(self, tests: Sequence[str], *, in_full: bool) -> _Observe:
        return lambda run: self._observe(run, tests, in_full=in_full)

    def _rerun_both(self, observe: _Observe, only: Sequence[str], needed: Mapping[str, int]) -> _Reruns:
        """A suspect is broken once it has failed `needed` times in a row, while the base has never."""
        tried: Counter[str] = Counter()
        failed: Counter[str] = Counter()
        on_base: dict[str, bool] = {}
        usual = RERUNS if only else _RERUNS_IN_FULL
        for number in range(1, (_ROUNDS_ALONE if only else _ROUNDS_IN_FULL) + 1):
            old = self._runs.submit(self._base, self._kind, only, None)
            new = observe(self._runs.rerun(self._tree, self._kind, only, self._install))
            tried.update(new.keys())
            failed.update(test for test, bad in new.items() if bad)
            on_base |= {test: bad or on_base.get(test, False) for test, bad in observe(old.result()).items()}
            against = tuple(test for test in failed if on_base.get(test) is False)
            if always := tuple(t for t in against if failed[t] == tried[t] >= needed.get(t, usual)):
                return _Reruns(always, (), ())
            if not against and (number >= RERUNS or not only or (on_base and all(on_base.values()))):
                break
        cleared = {*(test for test, bad in on_base.items() if bad), *(t for t in tried if not failed[t])}
        return _Reruns((), against, tuple(cleared))


def _ending(run: Verification) -> tuple[int, str, bool, bool]:
    failures = sum(run.counts[outcome] for outcome in FAILING)
    is_count = 0 < run.exit_code == min(failures, 255)  # as mocha's status is
    return 1 if is_count else run.exit_code, run.reason_code, run.complete, failures > 0
