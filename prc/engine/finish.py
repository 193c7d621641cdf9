"""Ending a run, however it ends: its record is built, checked and saved."""

from collections.abc import Callable, Iterator
from typing import Literal

from attrs import asdict, evolve

from prc import scratch
from prc.engine.outcome import note_attempt
from prc.engine.profile import failing, wants_a_test
from prc.engine.session import Session
from prc.engine.survey import has_scanners
from prc.errors import BaselineError, Cancelled, PrcError, UnavailableError
from prc.gates.integrity import source_unchanged
from prc.model.agent import AgentExecution, AgentFailure
from prc.model.assessment import Result
from prc.model.run import Remaining, Run, TerminalState
from prc.records import store
from prc.records.clock import now
from prc.records.codec import to_json
from prc.records.ids import sealed
from prc.records.linkage import broken_links, usage_of

Command = Literal["fix", "remediate", "remediate-proposal"]
_BY_CLASS = {
    "R0": ("detect_explain_only", "prc only reports this: it is the owner's to decide and write"),
    "R1": ("no_registered_fixer", "prc has no fixer for this assertion"),
    "R2": ("agent_proposal_required", "it takes judgement; prc remediate-proposal can prove a patch for it"),
    "R3": ("human_review_required", "a person must review any change for this"),
    "R4": ("specialized_approval_required", "a specialist must approve any change for this"),
    "R5": ("separate_operational_workflow_required", "this is done outside the repository"),
    "R6": ("human_decision_required", "this is a decision for a person"),
}


def carry_out(session: Session, command: Command, work: Callable[[Session], None]) -> Run:
    """Do the work, and write the record, even after Ctrl-C while it is being written."""
    session.observer.record(session.original)
    try:
        _do(session, command, work)
        run = _finish(session, command)
    except KeyboardInterrupt:
        session.ledger.stop("cancelled", "the run was interrupted")
        run = _finish(session, command)
    if run.terminal_state == "cancelled":
        raise Cancelled(run)
    return run


def _do(session: Session, command: Command, work: Callable[[Session], None]) -> None:
    """Bad input before the first attempt leaves no record."""
    ledger = session.ledger
    try:
        work(session)
    except UnavailableError as error:
        if session.out_of_time():
            return
        baseline = isinstance(error, BaselineError)
        if not (baseline or ledger.attempts or ledger.outcomes or session.folder.exists):
            raise
        ledger.stop("baseline_failed" if baseline else "environment_failed", str(error))
    except Exception as error:
        if ledger.attempts or ledger.calls or session.folder.exists:
            ledger.stop("error", _cause(error))
            error.add_note(f"The record of the run is in {_finish(session, command).folder}")
        raise


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory"
    return str(error) if isinstance(error, PrcError | OSError) else f"a bug in prc: {error!r}"


def _finish(session: Session, command: Command) -> Run:
    """Where no record can be written, no candidate is left to pass for a proved one."""
    try:
        return _save(session, command)
    except UnavailableError as error:
        if session.built:
            scratch.remove(session.built)
        session.folder.discard()
        error.add_note("The run has no record, so nothing of it was kept.")
        raise


def _close_open_attempt(session: Session) -> None:
    """An attempt that was cut short loses its candidate. If a model was asked for it, the record says so."""
    ledger = session.ledger
    if session.built and str(session.built) not in {c.candidate_path for c in ledger.candidates}:
        scratch.remove(session.built)
    call = ledger.calls[-1] if ledger.calls else None
    if call is None or ledger.stopped_by is None:
        return
    link = "provider_execution_id" if isinstance(call, AgentExecution) else "provider_failure_id"
    call_id = call.execution_id if isinstance(call, AgentExecution) else call.failure_id
    if any(
        call_id in calls for calls in (*ledger.calls_of.values(), [getattr(a, link) for a in ledger.attempts])
    ):
        return
    wanted = (failing(session, a.id) for a in session.policy.profile.assertions if wants_a_test(a))
    if finding := next(filter(None, wanted), None):
        why = "the run ended before the provider's answer was judged"
        links = {link: call_id, "mode": "agent"}
        note_attempt(
            session, finding, call.task_id, call.started_at, "rejected", "verification_rejected", why, **links
        )


def _save(session: Session, command: Command) -> Run:
    session.deadline.cancel()
    _close_open_attempt(session)
    run = _record(session, command, _original_unchanged(session))
    if broken := broken_links(run):
        raise AssertionError(f"the record contradicts itself: {'; '.join(broken)}")
    run = sealed(run, "run_id")
    files, record = dict(session.ledger.files), to_json(run)
    if session.uses("examiner"):
        files |= {f"{store.LOGS}/{name}": log for name, log in session.examiner.logs.items()}
    if command != "fix" and run.candidate:
        files[store.CANDIDATE_RECORD] = to_json(run.candidate)
    if session.signing_key:
        from prc.records.receipts import sign

        files[store.RECEIPT] = sign(session.signing_key, record)
    return evolve(run, folder=session.folder.save(files | {store.RECORD: record}))


def _original_unchanged(session: Session) -> bool | None:
    ledger = session.ledger
    if ledger.attempts and ledger.attempts[-1].candidate_id:
        return any(
            v.gate == "source_unchanged" and v.outcome == "pass" for v in ledger.candidates[-1].verdicts
        )
    if ledger.stopped_by in ("cancelled", "error"):
        return None
    try:
        verdict = source_unchanged(session.original, session.readers)
    except UnavailableError:
        return None
    if verdict.outcome != "pass":
        ledger.stop("error", verdict.reason)
    return verdict.outcome == "pass"


def _record(session: Session, command: Command, unchanged: bool | None) -> Run:
    ledger, policy, options = session.ledger, session.policy, session.options
    final = session.observer.record(session.base)
    work: Literal["profile", "findings", "both"] = "profile"
    if has_scanners(options):
        work = "both" if options.profile and command == "fix" else "findings"
    outcomes = tuple(
        evolve(outcome, provider_call_ids=tuple(ledger.calls_of[name]))
        if name in ledger.calls_of
        else outcome
        for name, outcome in ledger.outcomes.items()
    )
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
        original_unchanged=unchanged,
        **asdict(policy.limits),
        usage=usage_of(len(ledger.attempts), tuple(ledger.candidates)),
        attempts=tuple(ledger.attempts),
        candidates=tuple(ledger.candidates),
        fixes=tuple(ledger.fixes),
        outcomes=outcomes,
        provider_executions=tuple(call for call in ledger.calls if isinstance(call, AgentExecution)),
        provider_failures=tuple(call for call in ledger.calls if isinstance(call, AgentFailure)),
        testing=session.examiner.summary() if session.uses("examiner") else None,
        new_suppressions=ledger.suppressions or None,
        final_run=final,
        gate_state=final.terminal_state,
        terminal_state=ledger.stopped_by or "machine_work_complete",
        remaining=() if work == "findings" else tuple(_remaining(session)),
        stop_reasons=tuple(sorted(ledger.stops)),
    )
    satisfied = not ledger.stops and not run.open_findings and final.terminal_state == "profile_satisfied"
    state: TerminalState = "profile_satisfied" if satisfied else run.terminal_state
    return evolve(run, terminal_state=state)


def _remaining(session: Session) -> Iterator[Remaining]:
    findings = {finding.rule: finding for finding in session.observer.catalog_findings(session.base)}
    for result in session.observer.results(session.base):
        if result.assessment not in ("pass", "not_applicable"):
            finding = findings.get(result.assertion_id)
            code, reason = why_left(session, result)
            shared = {
                name: getattr(result, name) for name in Remaining.__annotations__ if hasattr(result, name)
            }
            yield Remaining(
                finding_id=finding.id if finding else None,
                finding_fingerprint=finding.fingerprint if finding else None,
                reason_code=code,
                reason=reason,
                **shared,
            )


def why_left(session: Session, result: Result) -> tuple[str, str]:
    """The code and the reason for leaving an assertion that does not pass."""
    if result.assertion_id in session.ledger.left:
        return session.ledger.left[result.assertion_id]
    if result.assessment == "manual_review":
        return "human_evidence_required", "a person must look at this"
    if result.assessment != "fail":
        return "evidence_or_execution_required", "prc could not assess this"
    if result.remediation_class == "R2" and session.options.provider:
        return (
            "no_safe_agent_task",
            "prc asks no model for this; prc remediate-proposal can prove a patch for it",
        )
    return _BY_CLASS[result.remediation_class]
