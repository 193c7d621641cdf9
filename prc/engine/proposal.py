"""Proving a change that someone else wrote: a provider's answer, or a bare patch."""

from typing import Any

from attrs import evolve

from prc.analysis.changes import is_code
from prc.detect.categories import hard_stop
from prc.engine import gatesets
from prc.engine.attempt import Trial, attempt, case_for, make_contract, whole_part
from prc.engine.outcome import conclude, note_attempt
from prc.engine.profile import end_on_rejection, offenders
from prc.engine.session import Session
from prc.engine.triage import allowed_new
from prc.model.agent import AgentOutput, Task
from prc.model.change import Change, Refusal
from prc.model.finding import Finding, Location
from prc.model.tree import Tree
from prc.patch.replace import from_edits
from prc.patch.unified import parse_patch
from prc.paths import is_test
from prc.records.clock import now

FIXER_ID = "prc.provider-proposal@0.1"


def change_from(output: AgentOutput, base: Tree) -> Change | Refusal:
    """The change that a provider's answer describes, which must be to the files that it names."""
    if output.patch:
        change = parse_patch(output.patch.encode(errors="surrogatepass"), base)
    else:
        replacements = [(edit.path, edit.search, edit.replace) for edit in output.replacements]
        change = from_edits(base, replacements, [(file.path, file.content) for file in output.new_files])
    if isinstance(change, Change) and change.paths != output.changed_files:
        return Refusal("undeclared_files", "it does not change exactly the files that the answer lists")
    return change


def told(refusal: Refusal) -> str:
    """Why a proposal could not be read, with the place."""
    line = f", line {refusal.line}" if refusal.line else ""
    return f"does not apply ({refusal.code}{line}): {refusal.reason}"


def prove(
    session: Session,
    finding: Finding,
    change: Change | Refusal,
    task: Task | None,
    digest: str,
    author: str,
    **links: Any,
) -> None:
    """One attempt with a proposal."""
    links |= {"mode": "agent"}
    if isinstance(change, Refusal):
        _note_unreadable(session, finding, change, task.task_id if task else digest, links)
        end_on_rejection(session, finding)
        return
    trial = _try(session, finding, change, task, digest, author)
    if task:
        links["task_id"] = task.task_id
    if trial.accepted and not finding.assertion_id:
        from prc.engine.backlog import Backlog

        Backlog(session).adopt(trial, **links)
    else:
        conclude(session, trial, **links)
    if not trial.accepted:
        end_on_rejection(session, finding)


def _note_unreadable(
    session: Session, finding: Finding, refusal: Refusal, task_id: str, links: dict[str, Any]
) -> None:
    reason = f"the proposal {told(refusal)}"
    note_attempt(session, finding, task_id, now(), "rejected", "policy_rejected", reason, **links)
    if finding.id in session.ledger.outcomes:
        session.ledger.settle(finding, "rejected", refusal.code, reason)


def _try(
    session: Session, finding: Finding, change: Change, task: Task | None, digest: str, author: str
) -> Trial:
    catalog = finding.assertion_id is not None
    gates = gatesets.for_proposal(session) if catalog else gatesets.for_findings(session, proposed=True)
    allowed = [
        path for path in change.paths if (path in task.allowed_paths if task else _related(finding, path))
    ]
    contract = make_contract(
        session,
        [finding],
        gates,
        FIXER_ID,
        allowed,
        provider=author,
        proposal_finding_id=finding.id,
        proposal_task_id=task.task_id if task else None,
        proposal_sha256=digest,
        allowed_new_rules=None if catalog else allowed_new(session, [finding]),
    )
    session.runs.watch.update(filter(is_code, allowed))
    part = whole_part(session.base, change, finding, author, "proposed")
    return attempt(session, case_for(session, contract, change, [part], [finding]), gates)


def _related(finding: Finding, path: str) -> bool:
    """A bare patch has no task to bound it. For an assertion, it may change no code but the offenders."""
    if finding.assertion_id is None:
        return is_test(path) or not hard_stop(evolve(finding, locations=(Location(path),)))
    return not is_code(path) or is_test(path) or path in offenders(finding)
