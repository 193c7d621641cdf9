"""Assessing a tree against a profile, and what follows from the results."""

from collections.abc import Callable, Iterable

from prc.detect.checks import registry
from prc.detect.checks.assessed_tree import AssessedTree, Memo
from prc.detect.checks.manifests import ecosystems
from prc.detect.checks.outcome import CheckOutcome
from prc.model.assessment import Assertion, GateState, InventorySummary, Profile, Result
from prc.model.finding import CATALOG, Finding, Subject
from prc.model.tree import Tree
from prc.records.ids import content_id


def assess(
    tree: Tree, profile: Profile, excluded: Callable[[str], bool] | None = None, memo: Memo | None = None
) -> tuple[Result, ...]:
    """A result for each assertion, in the profile's order.

    An `excluded` path is never an offender. Pass one `memo` for a baseline and all its candidates, and what
    was learned from their common paths and bytes is reused.
    """
    project = AssessedTree(tree, excluded, memo)
    return tuple(_result(assertion, registry.run(assertion, project)) for assertion in profile.assertions)


def _result(assertion: Assertion, outcome: CheckOutcome) -> Result:
    return Result(
        assertion_id=assertion.id,
        control_ids=tuple(sorted(assertion.control_ids)),
        title=assertion.title,
        applicability="not_applicable" if outcome.assessment == "not_applicable" else "applicable",
        execution=outcome.execution,
        assessment=outcome.assessment,
        severity=assertion.severity,
        gate=assertion.gate,
        remediation_class=assertion.remediation_class,
        summary=outcome.summary,
        locations=tuple(outcome.locations),
        left_out=dict(sorted(outcome.left_out.items())) or None,
    )


def gate_state(results: Iterable[Result], profile: Profile) -> GateState:
    """The worst state that a result calls for. Advisory results call for none."""
    counted = [r for r in results if r.gate != "advisory" and r.applicability == "applicable"]
    assessments = {r.assessment for r in counted}
    if any(r.assessment == "fail" and (r.gate == "no-go" or r.severity in profile.block_on) for r in counted):
        return "no_go"
    if any(r.execution in ("blocked", "error") for r in counted):
        return "environment_blocked"
    if assessments & {"fail", "unknown"}:
        return "assessment_incomplete"
    if "manual_review" not in assessments:
        return "profile_satisfied"
    if profile.allow_manual_remaining:
        return "machine_work_complete_manual_evidence_remaining"
    return "assessment_incomplete"


def findings_of(results: Iterable[Result], subject: Subject) -> tuple[Finding, ...]:
    """A finding for each failure."""
    return tuple(_finding(result, subject) for result in results if result.assessment == "fail")


def _finding(result: Result, subject: Subject) -> Finding:
    # The ID of a repository is the name of its folder, which a fingerprint must survive.
    fingerprint = content_id([CATALOG, result.assertion_id, subject.id if subject.kind == "project" else ""])
    offenders = "\0".join(f"{place.path}\0{place.line or 0}" for place in result.locations)
    return Finding(
        id=content_id([fingerprint, subject.inventory_digest, offenders]),
        fingerprint=fingerprint,
        scanner=CATALOG,
        rule=result.assertion_id,
        summary=result.summary,
        severity=result.severity,
        locations=result.locations,
        assertion_id=result.assertion_id,
        control_ids=result.control_ids,
        title=result.title,
        gate=result.gate,
        remediation_class=result.remediation_class,
        subject=subject,
        evidence_ids=(),
    )


def summarize(tree: Tree, name: str, memo: Memo | None = None) -> InventorySummary:
    """The inventory as a record holds it."""
    project, inventory = AssessedTree(tree, None, memo), tree.inventory
    return InventorySummary(
        target_name=name,
        git_commit=inventory.git_commit,
        digest=inventory.digest,
        file_count=len(inventory.files()),
        source_files=len(list(project.source_files())),
        package_ecosystems=ecosystems(project),
        omitted={reason: len(paths) for reason, paths in inventory.omitted.items() if paths},
    )
