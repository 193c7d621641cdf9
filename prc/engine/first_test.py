"""Asking a provider for a project's first test."""

from prc.detect.sources import Sources
from prc.engine.ledger import link_to
from prc.engine.outcome import note_attempt
from prc.engine.profile import OUT_OF_TIME, skip
from prc.engine.proposal import change_from, prove
from prc.engine.session import Session
from prc.errors import PolicyError
from prc.model.agent import AgentFailure, Task
from prc.model.change import Refusal
from prc.model.finding import Finding
from prc.model.run import TerminalState
from prc.providers.calls import propose
from prc.records.clock import now
from prc.sources.planner.tasks import plan_test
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
        skip(session, finding, Refusal("budget_exhausted", f"the budget is spent; {way} would admit it"))
        return
    try:
        task = task_for_test(session, finding)
        if isinstance(task, Task):
            session.sandbox()  # before anything is paid for
    except PolicyError as error:
        skip(session, finding, Refusal("policy_stopped", str(error)))
        return
    if isinstance(task, Refusal):
        session.ledger.left[finding.rule] = Refusal("no_safe_agent_task", task.reason)
    elif session.out_of_time():
        session.ledger.left[finding.rule] = OUT_OF_TIME
    else:
        _ask(session, finding, task)


def _ask(session: Session, finding: Finding, task: Task) -> None:
    provider, started = session.provider, now()
    assert provider
    session.progress(f"Attempt {session.number}: asking {provider.name} for a test")
    call = propose(
        provider,
        task,
        session.call_folder(),
        session.deadline,
        unchanged=lambda: not changes_since(session.original, session.readers),
    )
    session.ledger.called(None, call)

    def end(state: TerminalState, cause: str | None, reason: str) -> None:
        links = {**link_to(call), "mode": "agent"}
        note_attempt(session, finding, task.task_id, started, state, f"provider_{cause}", reason, **links)
        session.ledger.left[finding.rule] = Refusal(state, reason)
        session.ledger.stop(state, reason)

    if isinstance(call, AgentFailure):
        end("provider_failed", call.reason_code, call.complaint)
    elif call.output and call.output.status == "candidate":
        change = change_from(call.output, session.base)
        prove(session, finding, change, task, call.output_sha256, provider.name, **link_to(call))
    else:
        reason = f"the provider answered {call.status}; its words are in {call.output_path}"
        end("provider_stopped", call.status, reason)
