"""Asking a provider for a project's first test."""

from prc.authors.planner import plan_test
from prc.detect.sources import Sources
from prc.engine.outcome import note_attempt
from prc.engine.profile import skip
from prc.engine.proposal import change_from, prove
from prc.engine.session import Session
from prc.errors import PolicyError
from prc.model.agent import AgentFailure, Task
from prc.model.change import Refusal
from prc.model.finding import Finding
from prc.providers.calls import propose
from prc.records.clock import now
from prc.tree.snapshot import changes_since


def task_for_test(session: Session, finding: Finding) -> Task | Refusal:
    """The sealed task, or why there is none. Raises `PolicyError` if it would send a secret."""
    policy, sources = session.policy, Sources(session.base)

    def allowed(path: str) -> bool:
        barred = policy.guards.protects(path) or policy.excluded.match(path) or policy.sensitive.match(path)
        return not barred and not (session.base.inventory.has_file(path) and sources.left_out(path))

    return plan_test(session.base, finding, allowed, policy.guards.listed, session.options)


def ask_for_test(session: Session, finding: Finding) -> None:
    """One attempt, if the policy and the budget allow it."""
    if way := session.shortfall({"max_files": 1, "max_changed_lines": 1}):
        skip(session, finding, "budget_exhausted", f"the budget is spent; {way} would admit it")
        return
    try:
        task = task_for_test(session, finding)
        if isinstance(task, Task):
            session.sandbox()  # before anything is paid for
    except PolicyError as error:
        skip(session, finding, "policy_stopped", str(error))
        return
    if isinstance(task, Refusal):
        session.ledger.left[finding.rule] = "no_safe_agent_task", task.reason
    elif session.out_of_time():
        session.ledger.left[finding.rule] = "time_budget_exhausted", "the time ran out before its turn"
    else:
        _ask(session, finding, task)


def _ask(session: Session, finding: Finding, task: Task) -> None:
    ledger, provider, started = session.ledger, session.provider, now()
    assert provider
    session.progress(f"Attempt {session.number}: asking {provider.name} for a test")
    call = propose(
        provider,
        task,
        session.call_folder(),
        session.deadline,
        unchanged=lambda: not changes_since(session.original, session.readers),
    )
    ledger.called(None, call)
    if isinstance(call, AgentFailure):
        reason, links = (
            call.complaint,
            {"provider_failure_id": call.failure_id},
        )
        state, code = "provider_failed", f"provider_{call.reason_code}"
    else:
        assert call.output
        links = {"provider_execution_id": call.execution_id}
        if call.output.status == "candidate":
            change = change_from(call.output, session.base)
            prove(session, finding, change, task, call.output_sha256, provider.name, **links)
            return
        state, code = "provider_stopped", f"provider_{call.output.status}"
        reason = f"the provider answered {call.output.status}; its words are in {call.output_path}"
    note_attempt(session, finding, task.task_id, started, state, code, reason, mode="agent", **links)
    ledger.left[finding.rule] = state, reason
    ledger.stop("provider_failed" if state == "provider_failed" else "provider_stopped", reason)
