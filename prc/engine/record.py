"""The record of a run, drawn up from its session."""

from collections.abc import Iterator
from typing import Literal

from attrs import asdict, evolve, fields_dict

from prc.engine.profile import why_left
from prc.engine.session import Session
from prc.engine.survey import has_scanners
from prc.model.agent import AgentExecution, AgentFailure
from prc.model.assessment import Result
from prc.model.options import RunOptions
from prc.model.run import Remaining, Run
from prc.records.clock import now
from prc.records.linkage import usage_of

Command = Literal["fix", "remediate", "remediate-proposal"]
_FROM_RESULT = fields_dict(Remaining).keys() & fields_dict(Result).keys()


def record_of(session: Session, command: Command, original_unchanged: bool | None) -> Run:
    """The run as it stands, with no ID yet."""
    ledger, policy = session.ledger, session.policy
    final, work = session.scans.record(session.base), _work(session.options, command)
    run = Run(
        command=command,
        work=work,
        started_at=session.started_at,
        completed_at=now(),
        target=str(session.target),
        profile_id=policy.profile.id,
        configuration_digest=policy.config.digest,
        project_id=policy.config.project_id,
        protected_paths=policy.guards.listed,
        source_inventory_digest=session.original.inventory.digest,
        candidate_root=str(session.folder.root),
        result_workspace=str(session.base.root),
        final_inventory_digest=session.base.inventory.digest,
        original_unchanged=original_unchanged,
        **asdict(policy.limits),
        usage=usage_of(len(ledger.attempts), tuple(ledger.candidates)),
        attempts=tuple(ledger.attempts),
        candidates=tuple(ledger.candidates),
        fixes=tuple(ledger.fixes),
        outcomes=ledger.outcomes_with_calls(),
        provider_executions=tuple(call for call in ledger.calls if isinstance(call, AgentExecution)),
        provider_failures=tuple(call for call in ledger.calls if isinstance(call, AgentFailure)),
        testing=session.runs.summary() if session.uses("runs") else None,
        new_suppressions=ledger.suppressions or None,
        final_run=final,
        gate_state=final.terminal_state,
        terminal_state=ledger.stopped_by or "machine_work_complete",
        remaining=() if work == "findings" else tuple(_remaining(session)),
        stop_reasons=tuple(sorted(ledger.stops)),
    )
    satisfied = not ledger.stops and not run.open_findings and final.terminal_state == "profile_satisfied"
    return evolve(run, terminal_state="profile_satisfied") if satisfied else run


def _work(options: RunOptions, command: Command) -> Literal["profile", "findings", "both"]:
    if not has_scanners(options):
        return "profile"
    return "both" if options.profile and command == "fix" else "findings"


def _remaining(session: Session) -> Iterator[Remaining]:
    findings = {finding.rule: finding for finding in session.scans.catalog_findings(session.base)}
    for result in session.scans.results(session.base):
        if result.assessment not in ("pass", "not_applicable"):
            finding, why = findings.get(result.assertion_id), why_left(session, result)
            yield Remaining(
                finding_id=finding.id if finding else None,
                finding_fingerprint=finding.fingerprint if finding else None,
                reason_code=why.code,
                reason=why.reason,
                **{name: getattr(result, name) for name in _FROM_RESULT},
            )
