"""Model-written fixes for scanner findings: ask side by side, prove in a batch, and ask again with reasons."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from prc.engine.attempt import whole_part
from prc.engine.backlog import Backlog
from prc.engine.proposal import FIXER_ID, change_from, told
from prc.engine.session import Session
from prc.errors import PolicyError
from prc.gates.ladder import PARALLEL_CALLS
from prc.languages.registry import tested_as
from prc.model.agent import AgentExecution, AgentFailure, Task
from prc.model.change import Refusal
from prc.model.contract import Part
from prc.model.finding import Finding
from prc.providers.calls import propose
from prc.sources.planner.tasks import plan_finding

_WORTH_ANOTHER_TRY = ("not_executed", "not_measured")  # a regression test would settle these doubts


class _Answers:
    """The fixes that a model wrote against one base, each to other files."""

    def __init__(self) -> None:
        self.parts: dict[str, Part] = {}

    def draft(self, chosen: Sequence[Finding]) -> list[Part]:
        return [self.alone(finding) for finding in chosen]

    sketch = draft  # nothing follows from a model's fix

    def alone(self, finding: Finding) -> Part:
        return self.parts[finding.id]


def task_for_finding(session: Session, finding: Finding, feedback: Sequence[str] = ()) -> Task | Refusal:
    """The sealed task, or why the finding goes to a person."""
    try:
        return plan_finding(session.base, finding, session.policy.guards.listed, session.options, feedback)
    except PolicyError as error:
        return Refusal("secret_in_input", str(error))


def ask_model(backlog: Backlog, names: list[str]) -> None:
    """Up to `max_tries` answers for each finding. A provider failure is never retried."""
    session, ledger = backlog.session, backlog.session.ledger
    feedback: dict[str, list[str]] = {name: [] for name in names}
    while names := [name for name in names if name in backlog.standing]:
        if backlog.halted or session.out_of_time() or ledger.stopped_by in ("cancelled", "provider_failed"):
            return
        if not (asked := _affordable(session, [backlog.standing[name] for name in names])):
            untried = [backlog.standing[name] for name in names if not feedback[name]]
            backlog.defer(untried, _likely_cost(untried))
            return
        answers, again = _Answers(), []
        for finding, answer in _ask(session, asked, feedback):
            if isinstance(answer, str):
                feedback[finding.id].append(answer)
                again.append(finding.id)
            else:
                answers.parts[finding.id] = answer
        again += _prove(backlog, answers, feedback)
        done = {finding.id for finding in asked}
        waiting = [name for name in names if name not in done]
        names = [*(name for name in again if len(feedback[name]) < session.options.max_tries), *waiting]


def _affordable(session: Session, findings: list[Finding]) -> list[Finding]:
    """One finding a file, as their fixes could overlap, and no more than the budget could take fixes for."""
    left, paths, taken = session.left(), set[str | None](), list[Finding]()
    most = min(session.options.batch_size or len(findings), left["max_changed_lines"] // 2)
    for finding in findings if left["max_attempts"] else ():
        if len(taken) < most and finding.path not in paths and len(paths) < left["max_files"]:
            paths.add(finding.path)
            taken.append(finding)
    return taken


def _likely_cost(findings: list[Finding]) -> dict[str, int]:
    """Room for a small fix and a new test for each."""
    return {"max_files": 2 * len(findings), "max_changed_lines": 30 * len(findings)}


def _prove(backlog: Backlog, answers: _Answers, feedback: dict[str, list[str]]) -> list[str]:
    """Prove the answers as one batch, and return the findings that deserve another try."""
    session, provider = backlog.session, backlog.session.provider
    findings = [backlog.standing[name] for name in answers.parts]
    if not findings or not provider or session.ledger.stopped_by == "cancelled":
        return []
    dropped = backlog.prove(answers, findings, FIXER_ID, provider.name).dropped
    unfit = [finding for finding in findings if finding.id in backlog.standing and finding.id not in dropped]
    backlog.defer(unfit, _likely_cost(unfit))
    for call in session.ledger.calls:
        if isinstance(call, AgentFailure):
            session.ledger.stop("provider_failed", call.complaint)
    for name, verdict in dropped.items():
        refusal = f"The {verdict.gate} gate refused the fix: {verdict.reason}. {verdict.explanation}"
        feedback[name].append(refusal.strip())
    return [
        n
        for n, v in dropped.items()
        if v.outcome == "fail" or v.code in _WORTH_ANOTHER_TRY or v.gate == "reattack"
    ]


def _ask(
    session: Session, findings: list[Finding], feedback: dict[str, list[str]]
) -> Iterator[tuple[Finding, Part | str]]:
    """Each finding's fix, or why its answer cannot be used. Findings with no answer are settled here."""
    ledger, provider = session.ledger, session.provider
    assert provider
    tasks = []
    for finding in findings:
        task = task_for_finding(session, finding, feedback[finding.id])
        if isinstance(task, Refusal):
            ledger.settle(finding, "manual", task.code, task.reason)
        else:
            tasks.append((finding, task))
    for kind in {session.runs.kind(session.base, tested_as(finding.path or "")) for finding, _ in tasks}:
        session.sandbox()  # before anything is paid for
        if kind:
            session.runs.baseline(session.base, kind)
    for finding, call in _calls(session, tasks):
        if isinstance(call, AgentFailure):
            ledger.settle(finding, "unfixed", f"provider_{call.reason_code}", call.complaint)
            ledger.stop("provider_failed", call.complaint)
        elif call.output is None or call.output.status != "candidate":
            why = f"the model answered {call.status}; its words are in {call.output_path}"
            ledger.settle(finding, "manual", f"provider_{call.status}", why)
        elif isinstance(change := change_from(call.output, session.base), Refusal):
            ledger.settle(finding, "rejected", change.code, f"the model's fix {told(change)}")
            yield finding, f"The answer {told(change)}"
        else:
            yield finding, whole_part(session.base, change, finding, provider.name, "proposed")


def _calls(
    session: Session, tasks: list[tuple[Finding, Task]]
) -> list[tuple[Finding, AgentExecution | AgentFailure]]:
    """Calls overlap. After a failure, those that have not begun are not made."""
    provider, failures = session.provider, list[AgentFailure]()
    assert provider

    def call(task: Task) -> AgentExecution | AgentFailure | None:
        if failures or session.deadline.cancelled or session.deadline.expired:
            return None
        result = propose(provider, task, session.call_folder("author"), session.deadline)
        if isinstance(result, AgentFailure):
            failures.append(result)
        return result

    session.progress(f"Attempt {session.number}: asking {provider.name} about {len(tasks):,} findings")
    if tasks:
        session.folder.place("")
    with ThreadPoolExecutor(PARALLEL_CALLS) as pool:
        futures = [pool.submit(call, task) for _, task in tasks]
        try:
            pool.shutdown()
        except KeyboardInterrupt:
            session.deadline.cancel()
            session.ledger.stop("cancelled", "the run was interrupted")
    results = [
        (finding, result)
        for (finding, _), future in zip(tasks, futures, strict=True)
        if (result := future.result())
    ]
    for finding, result in results:
        session.ledger.called(finding, result)
    return results
