"""One attempt on a batch of fixes: try them as one change, leave out the culprits, and prove the rest."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol

from attrs import evolve

from prc import scratch
from prc.engine import gatesets
from prc.engine.attempt import UNAVAILABLE, Trial, attempt, case_for, make_contract, probe_verdict
from prc.engine.blame import Culprits
from prc.engine.budgeting import Fitter
from prc.engine.inquiry import Inquiry
from prc.engine.outcome import rerun_hint
from prc.engine.session import Session
from prc.engine.triage import allowed_new
from prc.model.contract import Case, Part, change_of
from prc.model.finding import Finding
from prc.model.verdict import Verdict
from prc.records.clock import now
from prc.text import plural

# When one of these objects, no fix is to blame.
_ABOUT_THE_RUN = ("raw_tree", "candidate_unchanged", "source_unchanged", "deadline")


class Drafts(Protocol):
    """The fixes of one author."""

    def draft(self, chosen: Sequence[Finding]) -> list[Part]:
        """The disjoint parts that fix these findings."""

    def sketch(self, chosen: Sequence[Finding]) -> list[Part]:
        """The same with no follow-ons, for a probe."""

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
            case = self._case(self._drafts.draft, chosen)
            self.task_id = case.contract.task_id
            if fitter.overshoots(case):
                continue
            if not (culprits := self._search(case)):
                trial = attempt(session, case, self._gates)
                if trial.accepted or _is_about_the_run(trial):
                    return trial
                case, verdict = trial.case, trial.objection
                culprits = self._blame(case, verdict)
                if trial.built:
                    session.runs.release(case.candidate)
                    scratch.remove(case.candidate.root)
            fitter.start_over()
            for finding in chosen:
                if problem := culprits.get(finding.id):
                    self.dropped[finding.id] = problem
                    part, hint = self._drafts.alone(finding), rerun_hint(session, problem)
                    session.ledger.kept_out(session.base, part, problem, session.number, hint)
        return None

    def _case(self, compose: Callable[[Sequence[Finding]], list[Part]], chosen: Sequence[Finding]) -> Case:
        session, parts = self._session, compose(chosen)
        change = change_of(session.base, parts)
        contract = make_contract(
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
            if (verdict := probe_verdict(self._session, gate, probe)).outcome != "pass":
                return self._blame(probe, verdict)
        return {}

    def _blame(self, case: Case, verdict: Verdict) -> Culprits:
        self._session.progress(f"Attempt {self._session.number}: finding the fix that {verdict.reason[:60]}")
        gate = next(gate for gate in self._gates.all if gate.name == verdict.gate)
        draft, sketch = partial(self._case, self._drafts.draft), partial(self._case, self._drafts.sketch)
        return Inquiry(self._session, gate, case, draft, sketch).culprits(verdict)


def _is_about_the_run(trial: Trial) -> bool:
    against = (verdict for verdict in trial.verdicts if verdict.outcome != "pass")
    return any(verdict.gate in _ABOUT_THE_RUN or verdict.code == UNAVAILABLE for verdict in against)
