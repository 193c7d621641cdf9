"""Selecting a profile's failing assertions: repairs in profile order, then a first test."""

from collections import Counter
from collections.abc import Callable

from prc.engine.budget import Budget
from prc.engine.eligibility import Eligibility
from prc.engine.project import Project
from prc.engine.selection.base import Selection, Work, failing_assertion
from prc.errors import PolicyError
from prc.model.finding import Finding
from prc.providers.access import ProviderAccess
from prc.sources.base import Left, Source
from prc.sources.repairs import Repairs, repair_of
from prc.text import listing
from prc.tree.snapshot import changes_since

_TEST_SUITE = "prc.native.test-suite@0.2"


def whole_profile(project: Project, eligibility: Eligibility, access: ProviderAccess) -> Selection:
    """Every failing assertion for which prc has a source."""
    work, left, _ = repairs(project, eligibility.protected)
    failing = project.scans.catalog_findings(project.original)
    for assertion in project.policy.profile.assertions if access.options.provider else ():
        wants_a_test = assertion.remediation_class == "R2" and assertion.implementation_id == _TEST_SUITE
        if wants_a_test and assertion.id in failing:
            return Selection([*work, Work(failing[assertion.id], _first_test(project, access))], left)
    return Selection(work, left)


def one_repair(project: Project, eligibility: Eligibility, name: str) -> Selection:
    """What the loop would skip is an error here."""
    assertion, finding = failing_assertion(project, name)
    if not (repair := repair_of(assertion)):
        repairable = [each.id for each in project.policy.profile.assertions if repair_of(each)]
        raise PolicyError(
            f"{assertion.id} is of class {assertion.remediation_class} and has no deterministic fixer. "
            f"`prc remediate` fixes {listing(repairable) or 'nothing in this profile'}"
        )
    source, budget = Repairs(repair), Budget(project.policy, Counter())
    refusal = eligibility.protected(finding)
    if not (refusal or budget.affordable([finding], source.least_cost)):
        (refusal,) = budget.deferred([finding], source.least_cost(finding))
    if refusal:
        raise PolicyError(f"{assertion.id} cannot be fixed: {refusal.reason}")
    others = (job.finding for job in repairs(project, lambda _: None).work if job.finding.id != finding.id)
    left = [Left(other, "not_selected", "not_attempted", "`prc fix` would fix this too") for other in others]
    return Selection([Work(finding, source)], left)


def repairs(project: Project, refusal_of: Callable[[Finding], Left | None]) -> Selection:
    """Every failing assertion that has a deterministic fixer."""
    work, left = [], []
    failing = project.scans.catalog_findings(project.original)
    for assertion in project.policy.profile.assertions:
        if (finding := failing.get(assertion.id)) and (repair := repair_of(assertion)):
            if refusal := refusal_of(finding):
                left.append(refusal)
            else:
                work.append(Work(finding, Repairs(repair), "fixer", repair.fixer_id))
    return Selection(work, left)


def _first_test(project: Project, access: ProviderAccess) -> Source:
    from prc.sources.first_test import FirstTest

    def unchanged() -> bool:
        return not changes_since(project.original, project.readers)

    return FirstTest(access, project.policy.guards, project.deadline, project.sandbox, unchanged)
