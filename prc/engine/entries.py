"""What a trial, or a fix that was kept out, adds to the state of a run."""

import bisect
from collections.abc import Sequence
from typing import Any

from attrs import evolve

from prc.detect.cache import ScanCache
from prc.diffs import Diffs
from prc.engine.attempt import Trial
from prc.engine.overruling import doubt_behind
from prc.engine.state import State
from prc.model.agent import AgentExecution, AgentFailure, Call
from prc.model.assessment import Assessed
from prc.model.change import sha256
from prc.model.contract import Case, Part, placements, splices_of
from prc.model.evidence import Evidence
from prc.model.finding import Finding
from prc.model.run import Attempt, Candidate, Fix, FixStatus, Span
from prc.model.verdict import UNAVAILABLE, Verdict
from prc.records import store
from prc.records.clock import now
from prc.records.ids import change_id, sealed
from prc.sources.base import Left, NoChange, Terms
from prc.text import listing
from prc.tree.measure import file_changes
from prc.tree.snapshot import differences


def after_trial(state: State, trial: Trial, terms: Terms, scans: ScanCache) -> State:
    """With the attempt and its fixes. An accepted candidate becomes the base."""
    case, after = trial.case, _accepted(state, trial, scans) if trial.accepted else None
    candidate = _candidate(trial, scans) if trial.built else None  # once its findings have their first IDs
    code, reason = ("accepted", _why_accepted(trial)) if trial.accepted else _rejection(trial)
    attempt = _attempt(
        state,
        case.targets[0] if case.targets else None,
        terms.call,
        mode="agent" if terms.provider else "deterministic",
        task_id=case.contract.proposal_task_id or case.contract.task_id,
        started_at=trial.started_at,
        outcome="accepted" if trial.accepted else "rejected",
        reason_code=code,
        reason=reason,
        after_inventory_digest=candidate and candidate.candidate_inventory_digest,
        candidate_id=candidate and candidate.candidate_id,
        verification_execution_id=candidate
        and candidate.verification
        and candidate.verification.execution_id,
    )
    files = {name: data for verdict in trial.verdicts for name, data in verdict.files.items()}
    state = (after or state).with_fixes((), files)
    if after:
        return state.with_attempt(attempt, candidate)
    verdict = trial.objections[0]
    if verdict.code == UNAVAILABLE:
        state = state.stopped("environment_failed", verdict.reason)
    return keeping_out(state, [(part, verdict) for part in case.parts]).with_attempt(attempt, candidate)


def after_no_change(state: State, nothing: NoChange, *, by_agent: bool = True) -> State:
    """With an attempt that has no candidate."""
    attempt = _attempt(
        state,
        nothing.finding,
        nothing.call,
        mode="agent" if by_agent else "deterministic",
        task_id=nothing.task_id,
        started_at=nothing.started_at,
        outcome=nothing.outcome,
        reason_code=nothing.code,
        reason=nothing.reason,
    )
    return state.with_attempt(attempt)


def keeping_out(state: State, kept_out: Sequence[tuple[Part, Verdict]]) -> State:
    """With fixes that were rejected or are uncertain, each as a diff with its reason."""
    writer = _FixWriter(state)
    for part, verdict in kept_out:
        example = None
        if verdict.example:
            example = f"{store.EXAMPLES}/{writer.next_number:04}/{verdict.example.test_name}"
            writer.files[example] = verdict.example.test
        status: FixStatus = "rejected" if verdict.outcome == "fail" else "uncertain"
        writer.add(part, status, verdict=verdict, rerun=verdict.rerun, example=example)
    return state.with_fixes(writer.fixes, writer.files)


def without_rescan(state: State, selected: Sequence[Finding]) -> State:
    """With the findings that were lost from sight before their turn."""
    why = "its report does not speak for the project after other fixes; add --rescan-command"
    lost = (f for f in selected if f.id in state.outcomes and f.id not in state.standing)
    return state.leaving(
        Left(f, "unfixed", "not_rescanned", why) for f in lost if state.outcomes[f.id].status == "deferred"
    )


class _FixWriter:
    """Numbers the fixes of the attempt that is under way, and keeps their files."""

    def __init__(self, state: State) -> None:
        self._state, self.diffs = state, Diffs(state.base)
        self.fixes: list[Fix] = []
        self.files: dict[str, bytes] = {}

    @property
    def next_number(self) -> int:
        return len(self._state.fixes) + len(self.fixes) + 1

    def add(self, part: Part, status: FixStatus, **more: Any) -> None:
        diff = self.diffs.of(part.splices, part.deleted)
        fix = Fix(
            number=self.next_number,
            attempt=self._state.number,
            status=status,
            title=self._title(part),
            rule=part.rule,
            other_rules=part.other_rules or None,
            authors=part.authors,
            trust=part.trust,
            finding_ids=tuple(finding.id for finding in part.findings),
            paths=tuple(sorted(part.splices)),
            diff_path=f"{store.DIFFS}/{self.next_number:04}-{status}.diff",
            diff_sha256=sha256(diff),
            **more,
        )
        self.files[fix.diff_path] = diff
        self.fixes.append(fix)

    def _title(self, part: Part) -> str:
        if not part.findings:
            return f"{part.rule} in {listing(part.splices, 3)}"
        known = self._state.outcomes.get(part.findings[0].id)
        return (known.finding if known else part.findings[0]).label


def _accepted(state: State, trial: Trial, scans: ScanCache) -> State:
    case, writer = trial.case, _FixWriter(state)
    parts, standing = case.parts, state.standing
    if case.contract.assertion_id is None:
        from prc.detect.pairing import pair_up

        splices, targets = splices_of(parts), {finding.id for finding in case.targets}
        pairing = pair_up(
            standing.values(), scans.reports(case.candidate), (case.base, case.candidate), splices, targets
        )
        gone = [f for f in pairing.gone if f.id in state.outcomes and (f.path in splices or f.id in targets)]
        parts = _credited(writer.diffs, parts, gone)
        standing = {finding.id: finding for finding in scans.carry_over(case.candidate, pairing.kept)}
    spans: dict[int, list[Span]] = {id(part): [] for part in parts}
    for path, placed in placements(parts).items():
        for part, splice, start, end in placed:
            spans[id(part)].append(Span(path, splice.start, splice.end, start, end))
    if doubts := _doubts(trial):
        for part in parts:
            names = {finding.id for finding in part.findings}
            own = (
                evolve(p, gate=d.gate) for d in doubts for p in d.parts if names.intersection(p.finding_ids)
            )
            writer.add(part, "accepted", verdict=next(own, doubts[0]), spans=tuple(spans[id(part)]))
    else:
        proofs = next((verdict.proofs for verdict in trial.verdicts if verdict.proofs), ("exact",))
        for index, (part, proof) in enumerate(zip(parts, proofs, strict=True)):
            evidence = tuple(each for verdict in trial.verdicts for each in verdict.evidence.get(index, ()))
            evidence = evidence or ((Evidence("exact"),) if proof == "exact" else ())
            writer.add(part, "verified", proof=proof, evidence=evidence or None, spans=tuple(spans[id(part)]))
    state = state.with_fixes(writer.fixes, writer.files | store.files_of(case.base, case.change))
    return evolve(state, base=case.candidate, standing=standing)


def _credited(diffs: Diffs, parts: Sequence[Part], gone: Sequence[Finding]) -> tuple[Part, ...]:
    """A finding that went with another's fix is credited to the nearest part in its file."""
    placed, credited = placements(parts), {finding.id for part in parts for finding in part.findings}
    extra: dict[int, list[Finding]] = {}
    for finding in gone:
        if finding.id not in credited:
            part = parts[0]
            if items := placed.get(finding.path or ""):
                offset = diffs.source(finding.path or "").offset_of(finding.line or 1)
                nearest = bisect.bisect_left(items, offset, key=lambda item: item.splice.end)
                part = items[min(nearest, len(items) - 1)].part
            extra.setdefault(id(part), []).append(finding)
    return tuple(evolve(part, findings=(*part.findings, *extra.get(id(part), ()))) for part in parts)


def _attempt(state: State, finding: Finding | None, call: Call | None, **more: Any) -> Attempt:
    return Attempt(
        attempt=state.number,
        assertion_id=finding.assertion_id if finding else None,
        finding_id=finding.id if finding else None,
        finding_fingerprint=finding.fingerprint if finding else None,
        completed_at=now(),
        before_inventory_digest=state.base.inventory.digest,
        provider_execution_id=call.id if isinstance(call, AgentExecution) else None,
        provider_failure_id=call.id if isinstance(call, AgentFailure) else None,
        **more,
    )


def _doubts(trial: Trial) -> list[Verdict]:
    return list(filter(None, map(doubt_behind, trial.verdicts)))


def _why_accepted(trial: Trial) -> str:
    return "a person overruled a doubt, and no gate failed" if _doubts(trial) else "every gate passed"


def _rejection(trial: Trial) -> tuple[str, str]:
    verdict = trial.objections[0]
    code = "verification_rejected" if trial.built else f"{verdict.gate}_rejected"
    return "budget_rejected" if verdict.code == "deadline" else code, _sentence(verdict)


def _sentence(verdict: Verdict) -> str:
    return f"{verdict.gate}: {verdict.reason}"


def _candidate(trial: Trial, scans: ScanCache) -> Candidate:
    case = trial.case
    runs = [run for verdict in trial.verdicts for run in verdict.executions]
    changed = differences(case.base.inventory.entries, case.candidate.inventory.entries)
    candidate = Candidate(
        candidate_path=str(case.candidate.root),
        contract=case.contract,
        change_id=change_id(case.change),
        candidate_inventory_digest=case.candidate.inventory.digest,
        candidate_run_id=scans.record(case.candidate).run_id,
        changes=file_changes(case.base, case.candidate, changed),
        after_assessment=_assessment(case, trial.verdicts, scans),
        accepted=trial.accepted,
        reasons=tuple(sorted(set(map(_sentence, trial.objections)))),
        verdicts=tuple(doubt_behind(verdict) or verdict for verdict in trial.verdicts),
        overruled=tuple(doubt.gate for doubt in _doubts(trial)) or None,
        verification=runs[0] if runs else None,
        further_verifications=tuple(runs[1:]) or None,
        mutations=tuple(mutation for verdict in trial.verdicts for mutation in verdict.mutations) or None,
    )
    return sealed(candidate, "candidate_id")


def _assessment(case: Case, verdicts: Sequence[Verdict], scans: ScanCache) -> Assessed:
    """How the contract's assertion or findings stand in the candidate."""
    for result in scans.results(case.candidate):
        if result.assertion_id == case.contract.assertion_id:
            return result.assessment
    return next((verdict.assessment for verdict in verdicts if verdict.assessment), "unknown")
