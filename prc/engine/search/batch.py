"""One attempt on a batch of fixes: try them as one change, leave out the culprits, and prove the rest.

Nothing in this package is trusted. A wrong guess costs a good fix or another round, and never admits a bad one.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from prc import scratch
from prc.engine.attempt import Trial
from prc.engine.contracts import Contracts
from prc.engine.search.bisect import Culprits
from prc.engine.search.compose import Composer
from prc.engine.search.fit import Fitter
from prc.engine.search.isolate import Blame, blame, confirmed_hints, is_slow
from prc.engine.search.probes import Probes, ask
from prc.model.contract import Case, Part, change_of
from prc.model.finding import Finding
from prc.model.verdict import UNAVAILABLE, Verdict
from prc.records.clock import now
from prc.sources.base import NoChange
from prc.testing.runs import TestRuns
from prc.text import plural


class KeptOut(NamedTuple):
    """Fixes that a gate objects to."""

    fixes: Sequence[tuple[Part, Verdict]]


class Unreached(NamedTuple):
    """Suspects that there was no time to clear."""

    findings: Sequence[Finding]


class Search:
    """The search for the largest set of fixes that passes."""

    def __init__(
        self,
        composer: Composer,
        contracts: Contracts,
        attempt: Callable[[Case], Trial],
        runs: TestRuns,
        progress: Callable[[str], None],
    ) -> None:
        self._composer, self._contracts, self._gates = composer, contracts, contracts.gates
        self._attempt, self._runs, self._progress = attempt, runs, progress
        self._reserve = contracts.deadline.remaining / 4  # the time to keep for proving what is left
        self.culprits: Culprits = {}

    def run(self, hints: Mapping[str, Verdict]) -> Iterator[KeptOut | Unreached | Trial | NoChange]:
        """What is left out, and last the trial: accepted, or stopped by something other than a fix."""
        started, task_id, left = now(), "", list(self._composer.findings)
        fitter = Fitter(self._contracts.budget.left, self._contracts.base, self._composer.alone)
        while chosen := fitter.fit(left):
            self._progress(f"composing {plural(len(chosen), 'fix')}")
            case = self._case(self._composer.draft, chosen)
            task_id = case.contract.task_id
            if fitter.overshoots(case):
                continue
            culprits, unreached = self._by_prechecks(case)
            if hints and not (culprits or unreached):
                culprits, hints = confirmed_hints(self._probes(), self._gates.all, case, hints), {}
            if not (culprits or unreached):
                trial = self._timed_attempt(case)
                if trial.accepted or self._blames_no_fix(trial):
                    yield trial
                    return
                culprits, unreached = self._by_trial(trial)
            if unreached:
                yield Unreached(unreached)
            self.culprits |= culprits
            parts = self._composer.as_tested(
                case.parts, [finding for finding in chosen if finding.id in culprits]
            )
            yield KeptOut([(part, culprits[part.findings[0].id]) for part in parts])
            out = {*culprits, *(finding.id for finding in unreached)}
            left = [finding for finding in left if finding.id not in out]
            fitter.start_over()
        if first := next(
            (finding for finding in self._composer.findings if finding.id in self.culprits), None
        ):
            reason = f"none of {plural(len(self.culprits), 'fix')} could be proved"
            yield NoChange(finding=first, task_id=task_id, started_at=started, reason=reason)

    def _case(self, compose: Callable[[Sequence[Finding]], list[Part]], chosen: Sequence[Finding]) -> Case:
        contracts, parts = self._contracts, compose(chosen)
        return contracts.case(contracts.contract(chosen), change_of(contracts.base, parts), parts, chosen)

    def _probes(self) -> Probes:
        draft, sketch = partial(self._case, self._composer.draft), partial(self._case, self._composer.sketch)
        return Probes(draft, sketch, self._runs.copies, self._contracts.deadline, self._reserve)

    def _by_prechecks(self, case: Case) -> Blame:
        """The culprits that can be found with no candidate. Until it objects, a slow gate runs beside the tests."""
        objected = {verdict.gate for verdict in self.culprits.values()}
        for gate in sorted(self._gates.on_candidate, key=is_slow):
            if (cheap := getattr(gate, "precheck", None)) and (gate.name in objected or not is_slow(gate)):
                self._progress(gate.name.replace("_", " "))
                if (verdict := ask(gate.name, cheap, case)).outcome != "pass":
                    earlier = None if verdict.outcome == "fail" else self._by_first_gates(case)
                    return earlier or self._blame(case, verdict, cheap)
        return Blame({})

    def _by_first_gates(self, case: Case) -> Blame | None:
        """A mere doubt must not hide what the gates before the copy hold against a fix."""
        for gate in self._gates.on_change:
            if (verdict := ask(gate.name, gate.judge, case)).outcome != "pass":
                return self._blame(case, verdict, gate.judge)
        return None

    def _timed_attempt(self, case: Case) -> Trial:
        """A failed trial takes longer than the next will, as its broken tests are run again."""
        began = time.monotonic()
        trial = self._attempt(case)
        self._reserve = 1.25 * (time.monotonic() - began)
        if runs := [run.duration_ms / 1000 for verdict in trial.verdicts for run in verdict.executions]:
            self._reserve = min(self._reserve, 2 * sum(runs) + 2)
        return trial

    def _by_trial(self, trial: Trial) -> Blame:
        verdict = trial.objections[0]
        cheap = {gate.name: gate.judge for gate in self._gates.on_change}
        cheap |= {gate.name: gate.precheck for gate in self._gates.all if is_slow(gate)}  # type: ignore[attr-defined]
        if trial.built:
            self._runs.release(trial.case.candidate)
        found = self._blame(trial.case, verdict, cheap.get(verdict.gate))
        if trial.built:
            scratch.remove(trial.case.candidate.root)
        return found

    def _blame(self, case: Case, verdict: Verdict, cheap: Callable[[Case], Verdict] | None) -> Blame:
        self._progress(f"finding the fix that {verdict.predicate[:60]}")
        gate = next(gate for gate in self._gates.all if gate.name == verdict.gate)
        return blame(self._probes(), gate, cheap, case, verdict)

    def _blames_no_fix(self, trial: Trial) -> bool:
        about_the_run = {gate.name for gate in (*self._gates.on_copy, *self._gates.last)}
        return any(
            verdict.gate in about_the_run or verdict.code == UNAVAILABLE for verdict in trial.objections
        )
