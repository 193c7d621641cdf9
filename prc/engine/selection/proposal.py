"""`remediate-proposal`: reading the patch, or the task and its answer, and finding what it is for."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from prc import inputs
from prc.engine.eligibility import Eligibility
from prc.engine.project import Project
from prc.engine.selection.base import Selection, Work, failing_assertion, pick
from prc.errors import InputError, PolicyError
from prc.model.change import sha256
from prc.model.finding import Finding
from prc.model.options import ProposalOptions
from prc.patch.unified import MAX_PATCH_BYTES
from prc.records.ids import content_id
from prc.sources.base import Left
from prc.sources.patch import Patch


def read_proposal(project: Project, options: ProposalOptions) -> Patch:
    """The change that the options name. A task's protected paths join the policy's."""
    if options.task is None or options.output is None:
        patch = options.patch
        assert patch is not None
        data = patch if isinstance(patch, bytes) else inputs.read_bytes(Path(patch), "patch", MAX_PATCH_BYTES)
        return Patch(data, sha256(data), "patch")
    from prc.providers.tasks import load_output, load_task

    provider = options.provider if isinstance(options.provider, str) else None
    task = load_task(Path(options.task))
    output = load_output(Path(options.output), provider, task)
    if task.workspace_inventory_digest != project.original.inventory.digest:
        raise PolicyError("the project has changed since the task was sealed; seal it again, and ask again")
    if task.scanner and not options.has_scanners:
        raise InputError(
            f"the task is for a finding of {task.scanner}; add the --scanner or --findings that found it"
        )
    if output.status != "candidate":
        raise PolicyError(f"the provider answered {output.status}, so there is no change to prove")
    project.policy = evolve(project.policy, guards=project.policy.guards.also(task.protected_paths))
    return Patch(output, content_id(output), provider or "agent", task)


def for_proposal(
    project: Project,
    options: ProposalOptions,
    patch: Patch,
    found: Sequence[Finding],
    eligibility: Eligibility,
) -> Selection:
    """The one finding that the proposal is for. What the loop would leave is an error here."""
    task = patch.task
    if name := task.assertion_id if task else options.assertion:
        finding = _catalog_finding(project, name)
    else:
        finding = pick(found, task.finding_id if task else options.finding_ids[0])
        if left := eligibility.suppressed(finding) or eligibility.refusal(finding):
            raise PolicyError(f"{finding.label} is not for an automatic fix: {left.reason}")
        if finding.dependency:
            raise PolicyError(
                "an upgrade is no proposal; judge it with `prc check --patch FILE --package-folder DIR`"
            )
    actual = finding.id, finding.fingerprint, finding.control_ids or ()
    if task and (task.finding_id, task.finding_fingerprint, task.control_ids) != actual:
        raise PolicyError(
            "the task's finding is not one that the project has now; take its IDs from `prc scan`"
        )
    why = "the proposal is for another finding"
    others = [Left(other, "not_selected", "not_selected", why) for other in found if other is not finding]
    return Selection([Work(finding, patch)], others)


def _catalog_finding(project: Project, name: str) -> Finding:
    assertion, finding = failing_assertion(project, name)
    if (kind := assertion.remediation_class) != "R2":
        way = "`prc remediate` fixes it" if kind == "R1" else "it is left to a person"
        raise PolicyError(f"{assertion.id} is of class {kind}, not R2: {way}")
    return finding
