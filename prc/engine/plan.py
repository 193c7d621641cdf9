"""A dry run: a selection, with nothing created and nothing proved."""

from collections import Counter
from collections.abc import Iterator, Sequence

from prc.engine.budget import Budget
from prc.engine.eligibility import why_no_source
from prc.engine.project import Project
from prc.engine.selection.base import Selection
from prc.model.agent import Task
from prc.model.change import Refusal
from prc.model.finding import Finding
from prc.model.options import RunOptions
from prc.model.plan import Action, Plan, Step
from prc.sources.repairs import offenders

_CALLS_PER_TRY = 3  # the author, the re-attack and the review
_CALLS_PER_CONTROL = 2  # its file is read before the fix and after


def make_plan(project: Project, options: RunOptions, selection: Selection) -> Plan:
    """A step for each finding, with an estimate of the provider's part."""
    with_profile, scan = options.profile or not options.has_scanners, project.scans.record(project.original)
    steps = {left.finding.id: _step(left.finding, "leave", left.code, left.reason) for left in selection.left}
    tasks = []
    for step, task in _steps(project, selection):
        steps[step.finding_id] = step
        tasks += [task] if task else []
    results = {result.assertion_id: result for result in scan.results}
    for finding in scan.findings:
        if finding.assertion_id and with_profile and finding.id not in steps:
            why = why_no_source(results[finding.assertion_id], bool(options.provider))
            steps[finding.id] = _step(finding, "leave", why.code, why.reason)
    in_order = sorted(scan.findings, key=lambda finding: bool(finding.assertion_id))
    tests, fixes = ([task for task in tasks if bool(task.assertion_id) == wanted] for wanted in (True, False))
    calls = sum(_CALLS_PER_TRY + _CALLS_PER_CONTROL * bool(task.control_ids) for task in fixes)
    return Plan(
        target=str(project.target),
        source_inventory_digest=project.original.inventory.digest,
        profile_id=project.policy.profile.id if with_profile else None,
        scanners=scan.scanners,
        steps=tuple(steps[finding.id] for finding in in_order if finding.id in steps),
        provider_calls=len(tests) + calls,
        max_provider_calls=len(tests) + calls * options.max_tries,
        estimated_input_tokens=_tokens(tests) + _CALLS_PER_TRY * _tokens(fixes),
        notes=tuple(project.notes) or None,
    )


def _steps(project: Project, selection: Selection) -> Iterator[tuple[Step, Task | None]]:
    budget = Budget(project.policy, Counter())
    for finding, source, code, reason, _ in selection.work:
        cost, task = source.least_cost(finding), source.preview(project.original, finding)
        if isinstance(task, Refusal):
            yield _step(finding, "leave", task.code, task.reason), None
        elif cost and not budget.affordable([finding], source.least_cost):
            (left,) = budget.deferred([finding], cost)
            yield _step(finding, "leave", left.code, left.reason), None
        else:
            budget = budget.after(cost)
            if task:
                code, reason = "provider", f"the provider would be sent {', '.join(task.relevant_paths)}"
            yield _step(finding, "ask_provider" if task else "fix", code, reason), task


def _tokens(tasks: Sequence[Task]) -> int:
    if not tasks:
        return 0
    from prc.providers.calls import estimate_tokens

    return sum(map(estimate_tokens, tasks))


def _step(finding: Finding, action: Action, code: str, reason: str) -> Step:
    return Step(
        finding_id=finding.id,
        title=finding.label,
        action=action,
        reason_code=code,
        reason=reason,
        paths=tuple(offenders(finding)),
    )
