"""Proving a change that someone else wrote: a provider's answer, or a bare patch."""

from pathlib import Path
from typing import Any

from attrs import evolve

from prc import inputs
from prc.authors.patch import MAX_PATCH_BYTES, parse_patch
from prc.authors.replace import from_edits
from prc.detect.categories import hard_stop
from prc.engine import gatesets
from prc.engine.attempt import Trial, attempt, case_for, draw_up
from prc.engine.outcome import conclude, note_attempt
from prc.engine.profile import end_on_rejection, offenders, target_of, whole_part
from prc.engine.session import Session
from prc.engine.triage import allowed_new, hand_over, pick, triage_all
from prc.errors import InputError, PolicyError
from prc.gates.code import is_code
from prc.model.agent import AgentOutput, Task
from prc.model.change import Change, Refusal, sha256
from prc.model.finding import Finding, Location
from prc.model.options import ProposalOptions
from prc.model.tree import Tree
from prc.paths import is_test
from prc.records.clock import now
from prc.records.ids import content_id

FIXER_ID = "prc.provider-proposal@0.1"


def check_inputs(options: ProposalOptions) -> None:
    """Refuse options that do not name one proposal for one finding."""
    scanners = bool(options.scanners or options.findings)
    if (options.patch is None) == (options.task is None) or (options.task is None) != (
        options.output is None
    ):
        raise InputError("give either --patch FILE, or --task FILE with --output FILE")
    if options.patch is not None and not (len(options.finding_ids) == 1 if scanners else options.assertion):
        raise InputError("say what the patch fixes: --assertion ID, or --scanner NAME with one --finding ID")
    if scanners and options.assertion:
        raise InputError("a proposal fixes an --assertion or a scanner's --finding, not both")


def prove_proposal(session: Session) -> None:
    """Read the proposal that the options name, and make one attempt with it."""
    options = session.options
    assert isinstance(options, ProposalOptions)
    if options.patch is not None:
        given = options.patch
        patch = (
            given if isinstance(given, bytes) else inputs.read_bytes(Path(given), "patch", MAX_PATCH_BYTES)
        )
        finding = _finding(session, options.assertion, next(iter(options.finding_ids), ""))
        prove(session, finding, parse_patch(patch, session.base), None, sha256(patch), "patch")
        return
    from prc.providers.tasks import load_output, load_task

    assert options.task is not None and options.output is not None
    task = load_task(Path(options.task))
    provider = options.provider if isinstance(options.provider, str) else None
    output = load_output(Path(options.output), provider, task)
    if task.workspace_inventory_digest != session.base.inventory.digest:
        raise PolicyError("the project has changed since the task was sealed; seal it again, and ask again")
    if task.scanner and not session.observer.scanners:
        raise InputError(
            f"the task is for a finding of {task.scanner}; add the --scanner or --findings that found it"
        )
    finding = _finding(session, task.assertion_id, task.finding_id)
    claimed = task.finding_id, task.finding_fingerprint, task.control_ids
    if claimed != (finding.id, finding.fingerprint, finding.control_ids or ()):
        raise PolicyError(
            "the task's finding is not one that the project has now; take its IDs from `prc scan`"
        )
    if output.status != "candidate":
        raise PolicyError(f"the provider answered {output.status}, so there is no change to prove")
    session.policy = evolve(session.policy, guards=session.policy.guards.also(task.protected_paths))
    prove(session, finding, change_from(output, session.base), task, content_id(output), provider or "agent")


def _finding(session: Session, assertion_name: str | None, finding_id: str) -> Finding:
    if assertion_name:
        assertion, finding = target_of(session, assertion_name)
        if assertion.remediation_class != "R2":
            way = (
                "`prc remediate` fixes it"
                if assertion.remediation_class == "R1"
                else "it is left to a person"
            )
            raise PolicyError(f"{assertion.id} is of class {assertion.remediation_class}, not R2: {way}")
        return finding
    found = triage_all(session)
    finding = pick(found, finding_id)
    if refusal := hand_over(session, finding):
        raise PolicyError(f"{finding.label} is not for an automatic fix: {refusal.reason}")
    if finding.dependency:
        raise PolicyError("prc upgrades dependencies by its own code only; run `prc fix` with that scanner")
    for other in found:
        if other is not finding:
            session.ledger.settle(
                other, "not_selected", "not_selected", "the proposal is for another finding"
            )
    return finding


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
        reason = f"the proposal {told(change)}"
        note_attempt(
            session,
            finding,
            task.task_id if task else digest,
            now(),
            "rejected",
            "policy_rejected",
            reason,
            **links,
        )
        if finding.id in session.ledger.outcomes:
            session.ledger.settle(finding, "rejected", change.code, reason)
        end_on_rejection(session, finding)
        return
    trial = _try(session, finding, change, task, digest, author)
    links |= {"task_id": task.task_id} if task else {}
    if trial.accepted and not finding.assertion_id:
        from prc.engine.backlog import Backlog

        Backlog(session).adopt(trial, **links)
    else:
        conclude(session, trial, **links)
    if not trial.accepted:
        end_on_rejection(session, finding)


def _try(
    session: Session, finding: Finding, change: Change, task: Task | None, digest: str, author: str
) -> Trial:
    catalog = finding.assertion_id is not None
    gates = gatesets.for_proposal(session) if catalog else gatesets.for_findings(session, proposed=True)
    allowed = [
        path for path in change.paths if (path in task.allowed_paths if task else _related(finding, path))
    ]
    contract = draw_up(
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
    session.examiner.watch.update(filter(is_code, allowed))
    part = whole_part(session.base, change, finding, author, "proposed")
    return attempt(session, case_for(session, contract, change, [part], [finding]), gates)


def _related(finding: Finding, path: str) -> bool:
    """A bare patch has no task to bound it. For an assertion, it may change no code but the offenders."""
    if finding.assertion_id is None:
        return is_test(path) or not hard_stop(evolve(finding, locations=(Location(path),)))
    return not is_code(path) or is_test(path) or path in offenders(finding)
