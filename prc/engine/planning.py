"""A dry run: what `fix` would try, with nothing created and nothing proved."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from prc.detect.cache import findings_in
from prc.engine import profile
from prc.engine.session import Session
from prc.engine.survey import has_scanners
from prc.errors import PolicyError
from prc.model.agent import Task
from prc.model.change import Refusal
from prc.model.finding import Finding
from prc.model.plan import Action, Plan, Step

_CALLS_PER_TRY = 3  # the author, the re-attack and the review


class _Planned(NamedTuple):
    step: Step
    task: Task | None = None  # what a provider would be sent


def make_plan(session: Session) -> Plan:
    """The steps in the order of a run, with an estimate of the provider's part."""
    options = session.options
    with_profile = options.profile or not has_scanners(options)
    for_findings = list(_finding_steps(session)) if has_scanners(options) else []
    for_profile = list(_profile_steps(session)) if with_profile else []
    fixes = [task for _, task in for_findings if task]
    tests = [task for _, task in for_profile if task]
    return Plan(
        target=str(session.target),
        source_inventory_digest=session.base.inventory.digest,
        profile_id=session.policy.profile.id if with_profile else None,
        scanners=session.scans.record(session.base).scanners,
        steps=tuple(step for step, _ in for_findings + for_profile),
        provider_calls=len(tests) + _CALLS_PER_TRY * len(fixes),
        max_provider_calls=len(tests) + _CALLS_PER_TRY * len(fixes) * options.max_tries,
        estimated_input_tokens=_tokens(tests) + _CALLS_PER_TRY * _tokens(fixes),
    )


def _tokens(tasks: list[Task]) -> int:
    if not tasks:
        return 0
    from prc.providers.calls import estimate_tokens

    return sum(map(estimate_tokens, tasks))


def _profile_steps(session: Session) -> Iterator[_Planned]:
    repairs = {assertion.id: repair for assertion, repair in profile.repairable(session)}
    spent = Counter[str]()  # by the repairs that are planned so far
    results = session.scans.results(session.base)
    for assertion, result in zip(session.policy.profile.assertions, results, strict=True):
        if not (finding := profile.failing(session, assertion.id)):
            continue
        if repair := repairs.get(assertion.id):
            total = spent + Counter(max_attempts=1, **profile.cost_of_repair(finding, repair))
            if refusal := profile.objection_to(session, finding, repair) or _over_budget(session, total):
                yield _leaving(finding, refusal)
            else:
                spent = total
                yield _Planned(_step(finding, "fix", "fixer", repair.fixer_id))
        elif session.options.provider and profile.wants_a_test(assertion):
            yield _asking(finding, _task_for_test(session, finding))
        else:
            yield _leaving(finding, profile.why_left(session, result))


def _over_budget(session: Session, total: Counter[str]) -> Refusal | None:
    if way := session.shortfall(dict(total)):
        return Refusal(
            "budget_exhausted", f"the fixes before it leave too little budget; {way} would admit it"
        )
    return None


def _task_for_test(session: Session, finding: Finding) -> Task | Refusal:
    from prc.engine.first_test import task_for_test

    try:
        return task_for_test(session, finding)
    except PolicyError as error:
        return Refusal("policy_stopped", str(error))


def _finding_steps(session: Session) -> Iterator[_Planned]:
    from prc.engine.triage import Triage

    found = tuple(f for f in findings_in(session.scans.reports(session.base)) if f.selected)
    triage = Triage(session, found)
    for finding in found:
        route = triage.route(finding, session.base)
        if len(route) == 3:
            yield _leaving(finding, Refusal(*route[1:]))
        elif suggestion := route[1]:
            reason = f"{suggestion.author} has a fix that it calls {suggestion.safety}"
            yield _Planned(_step(finding, "fix", route[0], reason))
        else:
            from prc.engine.authoring import task_for_finding

            yield _asking(finding, task_for_finding(session, finding))


def _asking(finding: Finding, task: Task | Refusal) -> _Planned:
    if isinstance(task, Refusal):
        return _leaving(finding, task)
    reason = f"the provider would be sent {', '.join(task.relevant_paths)}"
    return _Planned(_step(finding, "ask_provider", "provider", reason), task)


def _leaving(finding: Finding, why: Refusal) -> _Planned:
    return _Planned(_step(finding, "leave", why.code, why.reason))


def _step(finding: Finding, action: Action, code: str, reason: str) -> Step:
    return Step(
        finding_id=finding.id,
        title=finding.label,
        action=action,
        reason_code=code,
        reason=reason,
        paths=tuple(profile.offenders(finding)),
    )
