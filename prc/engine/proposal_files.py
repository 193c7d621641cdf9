"""`remediate-proposal`: reading the patch, or the task and its answer, and finding what it is for."""

from pathlib import Path

from attrs import evolve, fields_dict

from prc import inputs
from prc.engine.profile import target_of
from prc.engine.proposal import change_from, prove
from prc.engine.session import Session
from prc.engine.survey import has_scanners
from prc.engine.triage import manual_only_reason, pick, triage_all
from prc.errors import InputError, PolicyError
from prc.model.agent import ProviderOptions, Task
from prc.model.change import sha256
from prc.model.finding import Finding
from prc.model.flags import reject_unused
from prc.model.options import ProposalOptions
from prc.patch.unified import MAX_PATCH_BYTES, parse_patch
from prc.records.ids import content_id

# The options by which `fix` finds and makes changes. A proposal brings its own.
_FOR_MAKING_FIXES = (
    *("severity", "unsafe_fixes", "batch_size", "format_command", "fixers", "choose"),
    *("max_attempts", "max_tries", "agent_output_schema"),
)


def check_inputs(options: ProposalOptions) -> None:
    """Refuse options that do not name one proposal for one finding."""
    given = [name for name in ("patch", "task", "output") if getattr(options, name) is not None]
    if given not in (["patch"], ["task", "output"]):
        raise InputError("give either --patch FILE, or --task FILE with --output FILE")
    names_one = len(options.finding_ids) == 1 if has_scanners(options) else options.assertion
    if options.patch is not None and not names_one:
        raise InputError("say what the patch fixes: --assertion ID, or --scanner NAME with one --finding ID")
    if has_scanners(options) and options.assertion:
        raise InputError("a proposal fixes an --assertion or a scanner's --finding, not both")
    _reject_unused(options)


def _reject_unused(options: ProposalOptions) -> None:
    """`--provider` also says who wrote an `--output`, which needs no call."""
    for_calls = [keyword for keyword in fields_dict(ProviderOptions) if keyword != "provider"]
    reject_unused(options, _FOR_MAKING_FIXES, "in remediate-proposal, which proves one given change")
    if options.task is not None:
        reject_unused(options, ["assertion", "finding_ids"], "with --task, which names its own finding")
    if not options.provider:
        reject_unused(options, for_calls, "without --provider")
    if not has_scanners(options):
        idle = ["finding_ids", "allow_new", *for_calls, *([] if options.task else ["provider"])]
        reject_unused(options, idle, "in a proposal for an assertion; it is for a scanner's finding")


def prove_proposal(session: Session) -> None:
    """Read the proposal that the options name, and make one attempt with it."""
    options = session.options
    assert isinstance(options, ProposalOptions)
    if options.task is not None and options.output is not None:
        provider = options.provider if isinstance(options.provider, str) else None
        _prove_answer(session, Path(options.task), Path(options.output), provider)
        return
    patch = options.patch
    assert patch is not None
    if not isinstance(patch, bytes):
        patch = inputs.read_bytes(Path(patch), "patch", MAX_PATCH_BYTES)
    if options.assertion:
        finding = _catalog_finding(session, options.assertion)
    else:
        finding = _scanner_finding(session, options.finding_ids[0])
    prove(session, finding, parse_patch(patch, session.base), None, sha256(patch), "patch")


def _prove_answer(session: Session, task_file: Path, output_file: Path, provider: str | None) -> None:
    from prc.providers.tasks import load_output, load_task

    task = load_task(task_file)
    output = load_output(output_file, provider, task)
    finding = _finding_of(session, task)
    if output.status != "candidate":
        raise PolicyError(f"the provider answered {output.status}, so there is no change to prove")
    session.policy = evolve(session.policy, guards=session.policy.guards.also(task.protected_paths))
    prove(session, finding, change_from(output, session.base), task, content_id(output), provider or "agent")


def _finding_of(session: Session, task: Task) -> Finding:
    if task.workspace_inventory_digest != session.base.inventory.digest:
        raise PolicyError("the project has changed since the task was sealed; seal it again, and ask again")
    if task.scanner and not session.scans.scanners:
        raise InputError(
            f"the task is for a finding of {task.scanner}; add the --scanner or --findings that found it"
        )
    if task.assertion_id:
        finding = _catalog_finding(session, task.assertion_id)
    else:
        finding = _scanner_finding(session, task.finding_id)
    claimed = task.finding_id, task.finding_fingerprint, task.control_ids
    if claimed != (finding.id, finding.fingerprint, finding.control_ids or ()):
        raise PolicyError(
            "the task's finding is not one that the project has now; take its IDs from `prc scan`"
        )
    return finding


def _catalog_finding(session: Session, name: str) -> Finding:
    assertion, finding = target_of(session, name)
    if (kind := assertion.remediation_class) != "R2":
        way = "`prc remediate` fixes it" if kind == "R1" else "it is left to a person"
        raise PolicyError(f"{assertion.id} is of class {kind}, not R2: {way}")
    return finding


def _scanner_finding(session: Session, start_of_id: str) -> Finding:
    found = triage_all(session)
    finding = pick(found, start_of_id)
    if refusal := manual_only_reason(session, finding):
        raise PolicyError(f"{finding.label} is not for an automatic fix: {refusal.reason}")
    if finding.dependency:
        raise PolicyError("prc upgrades dependencies by its own code only; run `prc fix` with that scanner")
    for other in found:
        if other is not finding:
            session.ledger.settle(
                other, "not_selected", "not_selected", "the proposal is for another finding"
            )
    return finding
