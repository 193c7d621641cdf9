"""One attempt on a batch of fixes: try them as one change, leave out the culprits, and prove the rest."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from attrs import evolve

from prc import scratch
from prc.engine import blame, gatesets
from prc.engine.attempt import UNAVAILABLE, Trial, attempt, case_for, draw_up, judge
from prc.engine.blame import Culprits, Whereabouts
from prc.engine.budgeting import Fitter
from prc.engine.outcome import rerun_hint
from prc.engine.session import Session
from prc.engine.triage import allowed_new
from prc.errors import UnavailableError
from prc.gates.examiner import not_passed
from prc.gates.tests import broke
from prc.model.contract import Case, Gate, Part, change_of
from prc.model.finding import Finding
from prc.model.verdict import Verdict
from prc.records.clock import now
from prc.text import plural
from prc.tree.workbench import scratch_copy

# When one of these objects, no fix is to blame.
_ABOUT_THE_RUN = ("raw_tree", "candidate_unchanged", "source_unchanged", "deadline")


class Drafts(Protocol):
    """The fixes of one author."""

    def draft(self, chosen: Sequence[Finding]) -> list[Part]:
        """The disjoint parts that fix these findings."""

    def alone(self, finding: Finding) -> Part:
        """One finding's own fix."""


class Batch:
    """The search for the largest set of fixes that passes, which is part of one attempt."""

    def __init__(self, session: Session, drafts: Drafts, fixer_id: str, provider: str | None = None) -> None:
        self._session, self._drafts, self._fixer_id, self._provider = session, drafts, fixer_id, provider
        self._gates = gatesets.for_findings(session, proposed=provider is not None)
        self.dropped: Culprits = {}
        self.started_at = now()
        self.task_id = ""  # that of the last contract

    def prove(self, findings: Sequence[Finding]) -> Trial | None:
        """The last trial: accepted, or stopped by something other than a fix. None if no fix was left."""
        session, fitter = self._session, Fitter(self._session, self._drafts.alone)
        while chosen := fitter.fit([finding for finding in findings if finding.id not in self.dropped]):
            session.progress(f"Attempt {session.number}: composing {plural(len(chosen), 'fix')}")
            case = self._case(chosen)
            self.task_id = case.contract.task_id
            if fitter.overshoots(case):
                continue
            if not (culprits := self._search(case)):
                trial = attempt(session, case, self._gates)
                if trial.accepted or self._is_about_the_run(trial):
                    return trial
                case, verdict = trial.case, trial.objection
                culprits = self._blame(case, verdict)
                if trial.built:
                    scratch.remove(case.candidate.root)
            fitter.start_over()
            for finding in chosen:
                if problem := culprits.get(finding.id):
                    self.dropped[finding.id] = problem
                    part, hint = self._drafts.alone(finding), rerun_hint(session, problem)
                    session.ledger.kept_out(session.base, part, problem, session.number, hint)
        return None

    def _case(self, chosen: Sequence[Finding]) -> Case:
        session, parts = self._session, self._drafts.draft(chosen)
        change = change_of(session.base, parts)
        contract = draw_up(
            session,
            chosen,
            self._gates,
            self._fixer_id,
            change.paths,
            provider=self._provider,
            allowed_new_rules=allowed_new(session, chosen),
        )
        return case_for(session, contract, change, parts, chosen)

    def _search(self, case: Case) -> Culprits:
        """The culprits that can be found with no candidate and no run of the tests on one."""
        probe = evolve(case, searching=True)
        for gate in (gate for gate in self._gates.all if gate.name in gatesets.SEARCHED):
            if (verdict := self._judge(gate, probe)).outcome != "pass":
                return self._blame(probe, verdict)
        return {}

    def _judge(self, gate: Gate, case: Case) -> Verdict:
        (verdict,) = judge(self._session, [gate], case)
        if verdict.code in (UNAVAILABLE, "deadline") or self._session.deadline.expired:
            raise UnavailableError(f"a fix {verdict.reason}")
        return verdict

    def _is_about_the_run(self, trial: Trial) -> bool:
        against = (verdict for verdict in trial.verdicts if verdict.outcome != "pass")
        return any(verdict.gate in _ABOUT_THE_RUN or verdict.code == UNAVAILABLE for verdict in against)

    def _blame(self, case: Case, verdict: Verdict) -> Culprits:
        """At least one of the case's targets."""
        self._session.progress(f"Attempt {self._session.number}: finding the fix that {verdict.reason[:60]}")
        problems, targets = blame.problems_in(verdict), {finding.id for finding in case.targets}
        if culprits := {name: problem for name, problem in blame.named(problems).items() if name in targets}:
            return culprits
        gate = next(gate for gate in self._gates.all if gate.name == verdict.gate)
        changed = {finding.path for finding in case.targets}
        local = [
            problem for problem in problems if problem.locations and problem.locations[0].path in changed
        ]
        if local and (case.searching or gate.name == "anti_gaming"):
            return self._by_location(gate, case, local) or self._file_by_file(gate, case, local)
        if verdict.tests:
            return self._by_tests(case, verdict)
        return self._by_any_gate(gate, case, problems[0])

    def _probe(self, gate: Gate, findings: Sequence[Finding]) -> tuple[Case, list[Verdict]]:
        case = evolve(self._case(findings), searching=True)
        return case, blame.problems_in(self._judge(gate, case))

    def _by_location(self, gate: Gate, case: Case, problems: list[Verdict]) -> Culprits:
        """A fix that alone wrote the line of a problem is the cause if the problem comes with it."""
        suspects = Whereabouts(case).lone_suspects(problems)
        if not suspects:
            return {}
        probe, again = self._probe(gate, [finding for finding in case.targets if finding.id in suspects])
        confirmed = Whereabouts(probe).lone_suspects(again)
        return {name: problem for name, problem in suspects.items() if _same(problem, confirmed.get(name))}

    def _file_by_file(self, gate: Gate, case: Case, problems: list[Verdict]) -> Culprits:
        where, first = Whereabouts(case), _first_by_file(problems)
        by_file: dict[str | None, list[Finding]] = {}
        for finding in case.targets:
            by_file.setdefault(finding.path, []).append(finding)
        searches = {path: blame.bisection(by_file[path], where.suspects(p), p) for path, p in first.items()}

        def probe(findings: list[Finding]) -> Mapping[str, Verdict]:
            found = [problem for problem in self._probe(gate, findings)[1] if problem.locations]
            return _first_by_file([p for p in found if _alike(p, first.get(p.locations[0].path))])

        return blame.in_step(searches, probe)

    def _by_tests(self, case: Case, verdict: Verdict) -> Culprits:
        """Bisect on the failing tests alone, for as long as the fixes that are left still break them."""
        tests = self._session.tests
        if verdict.outcome != "fail":  # an unsteady test cannot steer a search
            return {finding.id: verdict for finding in Whereabouts(case).suspects(verdict) or case.targets}
        kind = tests.latest_kind
        assert kind

        def breaks(probe: Case) -> Verdict | None:
            only = verdict.tests if tests.fail_alone else ()
            failing = not_passed(
                tests.examiner.rerun(probe.candidate, kind, only, tests.install(probe)), verdict.tests
            )
            return evolve(broke(tuple(failing)), gate=verdict.gate) if failing else None

        culprits: Culprits = {}
        left, suspects = list(case.targets), Whereabouts(case).suspects(verdict)
        problem: Verdict | None = verdict
        while problem:
            culprits |= self._bisect(left, [f for f in suspects if f.id not in culprits], problem, breaks)
            left = [finding for finding in left if finding.id not in culprits]
            problem = self._on_disk(left, breaks) if left and tests.fail_alone else None
        return culprits

    def _by_any_gate(self, gate: Gate, case: Case, problem: Verdict) -> Culprits:
        if problem.code == "scanner_failed":  # if it fails without any fix too, this raises
            self._session.observer.scan_again(self._session.on_disk(change_of(case.base, [])))

        def objects(probe: Case) -> Verdict | None:
            return next((p for p in blame.problems_in(self._judge(gate, probe)) if _alike(p, problem)), None)

        return self._bisect(list(case.targets), Whereabouts(case).suspects(problem), problem, objects)

    def _bisect(
        self,
        findings: list[Finding],
        suspects: list[Finding],
        problem: Verdict,
        test: Callable[[Case], Verdict | None],
    ) -> Culprits:
        def probe(some: list[Finding]) -> Mapping[str, Verdict]:
            return {"": found} if (found := self._on_disk(some, test)) else {}

        return blame.in_step({"": blame.bisection(findings, suspects, problem)}, probe)

    def _on_disk(self, findings: list[Finding], test: Callable[[Case], Verdict | None]) -> Verdict | None:
        case = self._case(findings)
        with scratch_copy(case.base, case.change) as tree:
            return test(evolve(case, candidate=tree))


def _first_by_file(problems: list[Verdict]) -> dict[str, Verdict]:
    return {problem.locations[0].path: problem for problem in reversed(problems)}


def _same(one: Verdict, other: Verdict | None) -> bool:
    return other is not None and (one.code, re.sub(r"\d+", "", one.reason)) == (
        other.code,
        re.sub(r"\d+", "", other.reason),
    )


def _alike(one: Verdict, other: Verdict | None) -> bool:
    """The same kind of problem: for a new finding, one of the same rule."""
    return other is not None and (one.code, one.rule) == (other.code, other.rule)
