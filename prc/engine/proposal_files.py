"""`remediate-proposal`: reading the patch, or the task and its answer, and finding what it is for."""

from pathlib import Path

from attrs import evolve

from prc import inputs
from prc.authors.patch import MAX_PATCH_BYTES, parse_patch
from prc.engine.profile import target_of
from prc.engine.proposal import change_from, prove
from prc.engine.session import Session
from prc.engine.triage import hand_over, pick, triage_all
from prc.errors import InputError, PolicyError
from prc.model.change import sha256
from prc.model.finding import Finding
from prc.model.options import ProposalOptions
from prc.records.ids import content_id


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
