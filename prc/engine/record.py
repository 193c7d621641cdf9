"""Ending a run, however it ends: what is open is closed, and the record is checked and saved."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from attrs import asdict, evolve, fields_dict

from prc.engine.eligibility import why_no_source
from prc.engine.entries import after_no_change
from prc.engine.output import Output
from prc.engine.project import Project
from prc.engine.state import State
from prc.errors import UnavailableError
from prc.gates.integrity import source_unchanged
from prc.model.agent import AgentExecution, AgentFailure, Call
from prc.model.assessment import Result
from prc.model.finding import Finding
from prc.model.run import Command, Remaining, Run, Testing
from prc.model.verdict import UNAVAILABLE
from prc.providers.access import ProviderAccess
from prc.records import store
from prc.records.clock import now
from prc.records.ids import sealed
from prc.records.linkage import broken_links, usage_of
from prc.sources.base import NoChange
from prc.tree.retention import drop_old_candidates

if TYPE_CHECKING:
    from prc.testing.runs import TestRuns

INTERRUPTED = "the run was interrupted"
_FROM_RESULT = fields_dict(Remaining).keys() & fields_dict(Result).keys()


def finish(
    project: Project,
    state: State,
    command: Command,
    output: Output,
    access: ProviderAccess,
    runs: "TestRuns | None",
) -> Run:
    """Write the record. Where that cannot be done, no candidate is left to pass for a proved one."""
    project.deadline.cancel()
    try:
        output.drop_unrecorded(state.candidates)
        if any(failure.reason_code == "cancelled" for failure in access.failures):
            state = state.stopped("cancelled", INTERRUPTED)
        state, unchanged = _with_original_checked(project, _closed(state, access.calls, project.started_at))
        run = _record_of(
            project,
            state,
            access,
            command,
            str(output.folder.root),
            runs.summary() if runs else None,
            unchanged,
        )
        logs = {f"{store.LOGS}/{name}": log for name, log in runs.logs.items()} if runs else {}
        run = output.save(run, {**state.files, **logs})
    except UnavailableError as error:
        output.drop_unrecorded(())
        output.folder.discard()
        error.add_note("The run has no record, so nothing of it was kept.")
        raise
    drop_old_candidates(project.state_folder, project.target, project.readers)
    return run


def _with_original_checked(project: Project, state: State) -> tuple[State, bool | None]:
    """And whether it is unchanged. A candidate's last gates have looked already."""
    if state.attempts and state.attempts[-1].candidate_id:
        codes = {verdict.code for verdict in state.candidates[-1].verdicts}
        if "source_changed" in codes or codes.isdisjoint((UNAVAILABLE, "deadline")):
            return state, "source_changed" not in codes
    if state.stopped_by in ("cancelled", "error"):
        return state, None
    try:
        verdict = source_unchanged(project.original, project.readers)
    except UnavailableError:
        return state, None
    return (state, True) if verdict.outcome == "pass" else (state.stopped("error", verdict.reason), False)


def _closed(state: State, calls: Sequence[tuple[Finding, Call]], run_started_at: str) -> State:
    """An attempt that was cut short is recorded if a fix or a provider call refers to it."""
    if fix := next((fix for fix in state.fixes if fix.attempt == state.number), None):
        nothing = NoChange(
            finding=state.outcomes[fix.finding_ids[0]].finding,
            task_id=fix.diff_sha256,  # no contract is kept, so a digest stands for the task, as for a bare patch
            started_at=state.attempts[-1].completed_at if state.attempts else run_started_at,
            reason="the run ended during the search for the fixes at fault",
        )
        state = after_no_change(state, nothing, by_agent=fix.trust == "proposed")
    named = {name for a in state.attempts for name in (a.provider_execution_id, a.provider_failure_id)}
    for finding, call in calls:
        if finding.id not in state.outcomes and call.id not in named:
            why = "the run ended before the provider's answer was judged"
            nothing = NoChange(
                finding=finding, task_id=call.task_id, started_at=call.started_at, reason=why, call=call
            )
            state = after_no_change(state, nothing)
    return state


def _record_of(
    project: Project,
    state: State,
    access: ProviderAccess,
    command: Command,
    candidate_root: str,
    testing: Testing | None,
    original_unchanged: bool | None,
) -> Run:
    """The sealed record."""
    policy, options, final = project.policy, project.options, project.scans.record(state.base)
    with_profile = (not options.has_scanners and command != "check") or (options.profile and command == "fix")
    outcomes = dict(state.outcomes)
    for finding, call in access.calls:
        if outcome := outcomes.get(finding.id):
            outcomes[finding.id] = evolve(
                outcome, provider_call_ids=(*(outcome.provider_call_ids or ()), call.id)
            )
    run = Run(
        command=command,
        work="findings" if not with_profile else "both" if options.has_scanners else "profile",
        started_at=project.started_at,
        completed_at=now(),
        target=str(project.target),
        profile_id=policy.profile.id,
        configuration_digest=policy.config.digest,
        project_id=policy.config.project_id,
        protected_paths=policy.guards.listed,
        source_inventory_digest=project.base.inventory.digest,
        candidate_root=candidate_root,
        result_workspace=str(project.target if state.base is project.base else state.base.root),
        final_inventory_digest=state.base.inventory.digest,
        original_unchanged=original_unchanged,
        **asdict(policy.limits),
        usage=usage_of(len(state.attempts), state.candidates),
        attempts=state.attempts,
        candidates=state.candidates,
        fixes=state.fixes,
        outcomes=tuple(outcomes.values()),
        provider_executions=tuple(call for _, call in access.calls if isinstance(call, AgentExecution)),
        provider_failures=tuple(call for _, call in access.calls if isinstance(call, AgentFailure)),
        testing=testing,
        new_suppressions=state.suppressions or None,
        notes=tuple(project.notes) or None,
        subset_of=state.subset_of,
        final_run=final,
        gate_state=final.terminal_state,
        terminal_state=state.stopped_by or "machine_work_complete",
        remaining=tuple(_remaining(project, state, bool(access.options.provider))) if with_profile else (),
        stop_reasons=tuple(sorted(state.stops)),
    )
    if final.terminal_state == "profile_satisfied" and not (state.stops or run.open_findings or run.gaps):
        run = evolve(run, terminal_state="profile_satisfied")
    if broken := broken_links(run):
        raise AssertionError(f"the record contradicts itself: {'; '.join(broken)}")
    return sealed(run, "run_id")


def _remaining(project: Project, state: State, has_provider: bool) -> Iterator[Remaining]:
    findings = project.scans.catalog_findings(state.base)
    for result in project.scans.results(state.base):
        if result.assessment not in ("pass", "not_applicable"):
            finding = findings.get(result.assertion_id)
            why = state.left.get(result.assertion_id) or why_no_source(result, has_provider)
            yield Remaining(
                finding_id=finding.id if finding else None,
                finding_fingerprint=finding.fingerprint if finding else None,
                reason_code=why.code,
                reason=why.reason,
                **{name: getattr(result, name) for name in _FROM_RESULT},
            )
