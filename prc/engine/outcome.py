"""Entering a trial in the ledger, and going on from its candidate if that was accepted."""

from collections.abc import Sequence
from typing import Any

from prc.engine.attempt import UNAVAILABLE, Trial
from prc.engine.session import Session
from prc.model.contract import Part
from prc.model.finding import Finding
from prc.model.run import Attempt, Candidate, Fix
from prc.model.verdict import Verdict
from prc.records.clock import now
from prc.records.ids import change_id, sealed
from prc.tree.measure import file_changes
from prc.tree.snapshot import differences

_BEFORE_A_CANDIDATE = {
    "scope": "scope_rejected",
    "budget": "budget_rejected",
    "anti_gaming": "anti_gaming_rejected",
}


def conclude(session: Session, trial: Trial, parts: Sequence[Part] | None = None, **links: Any) -> list[Fix]:
    """Record the attempt and its fixes. `parts` are the case's, with all the findings that each cleared."""
    with session.atomically():
        return _enter(session, trial, parts, links)


def _enter(session: Session, trial: Trial, parts: Sequence[Part] | None, links: dict[str, Any]) -> list[Fix]:
    case, ledger = trial.case, session.ledger
    candidate = _candidate(session, trial) if trial.built else None
    if candidate:
        ledger.candidates.append(candidate)
        verification = candidate.verification
        links |= {
            "after_inventory_digest": candidate.candidate_inventory_digest,
            "candidate_id": candidate.candidate_id,
            "verification_execution_id": verification and verification.execution_id,
        }
    code, reason = ("accepted", "every gate passed") if trial.accepted else _rejection(trial)
    outcome = "accepted" if trial.accepted else "rejected"
    task_id = links.pop("task_id", case.contract.task_id)
    note_attempt(session, case.targets[0], task_id, trial.started_at, outcome, code, reason, **links)
    if not trial.accepted:
        verdict = trial.objection
        if verdict.code == UNAVAILABLE:
            ledger.stop("environment_failed", verdict.reason)
        hint = rerun_hint(session, verdict)
        return [ledger.kept_out(case.base, part, verdict, len(ledger.attempts), hint) for part in case.parts]
    proofs = next((verdict.proofs for verdict in trial.verdicts if verdict.gate == "strength"), ("exact",))
    session.base = case.candidate
    return ledger.verified(case.base, case.change, parts or case.parts, proofs)


def note_attempt(
    session: Session,
    finding: Finding,
    task_id: str,
    started_at: str,
    outcome: Any,
    code: str,
    reason: str,
    **links: Any,
) -> None:
    """Record an attempt on the current base."""
    session.ledger.attempts.append(
        Attempt(
            attempt=session.number,
            mode=links.pop("mode", "deterministic"),
            assertion_id=finding.assertion_id,
            finding_id=finding.id,
            finding_fingerprint=finding.fingerprint,
            task_id=task_id,
            started_at=started_at,
            completed_at=now(),
            before_inventory_digest=session.base.inventory.digest,
            outcome=outcome,
            reason_code=code,
            reason=reason,
            **links,
        )
    )


def rerun_hint(session: Session, verdict: Verdict) -> str | None:
    """The command with which a person runs the first test that a fix breaks."""
    return verdict.rerun


def _rejection(trial: Trial) -> tuple[str, str]:
    verdict = trial.objection
    code = (
        "verification_rejected" if trial.built else _BEFORE_A_CANDIDATE.get(verdict.gate, "policy_rejected")
    )
    return "budget_rejected" if verdict.code == "deadline" else code, _sentence(verdict)


def _sentence(verdict: Verdict) -> str:
    return f"{verdict.gate}: {verdict.reason}"


def _candidate(session: Session, trial: Trial) -> Candidate:
    case, passes = trial.case, {verdict.gate: verdict.outcome for verdict in trial.verdicts}
    scan = session.scans.record(case.candidate)
    after: Any = {"pass": "pass", "fail": "fail"}.get(passes.get("target_gone", ""), "unknown")
    after = next((r.assessment for r in scan.results if r.assertion_id == case.contract.assertion_id), after)
    runs = [run for verdict in trial.verdicts for run in verdict.executions]
    mutations = tuple(mutation for verdict in trial.verdicts for mutation in verdict.mutations)
    changed = differences(case.base.inventory.entries, case.candidate.inventory.entries)
    candidate = Candidate(
        candidate_path=str(case.candidate.root),
        contract=case.contract,
        change_id=change_id(case.change),
        candidate_inventory_digest=case.candidate.inventory.digest,
        candidate_run_id=scan.run_id,
        changes=file_changes(case.base, case.candidate, changed),
        after_assessment=after,
        accepted=trial.accepted,
        reasons=tuple(sorted({_sentence(v) for v in trial.verdicts if v.outcome != "pass"})),
        verdicts=trial.verdicts,
        verification=runs[0] if runs else None,
        further_verifications=tuple(runs[1:]) or None,
        mutations=mutations or None,
    )
    return sealed(candidate, "candidate_id")
