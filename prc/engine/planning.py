"""A dry run: what `fix` would try, with nothing created and nothing proved."""

from collections.abc import Iterator

from prc.detect.observer import findings_in
from prc.engine.finish import why_left
from prc.engine.profile import cost_of_repair, failing, objection_to, offenders, repairable, wants_a_test
from prc.engine.session import Session
from prc.engine.survey import has_scanners
from prc.model.agent import Task
from prc.model.change import Refusal
from prc.model.finding import Finding
from prc.model.plan import Plan, Step

_CALLS_PER_TRY = 3  # the author, the re-attack and the review


def make_plan(session: Session) -> Plan:
    """The steps in order, with an estimate of the provider's part."""
    tests: list[Task] = []
    fixes: list[Task] = []
    steps: list[Step] = []
    if session.options.profile or not has_scanners(session.options):
        steps += _profile_steps(session, tests)
    if has_scanners(session.options):
        steps += _finding_steps(session, fixes)
    tokens = 0
    if tests or fixes:
        from prc.providers.calls import estimate_tokens

        tokens = sum(map(estimate_tokens, tests)) + _CALLS_PER_TRY * sum(map(estimate_tokens, fixes))
    return Plan(
        target=str(session.target),
        source_inventory_digest=session.base.inventory.digest,
        steps=tuple(steps),
        provider_calls=len(tests) + _CALLS_PER_TRY * len(fixes),
        max_provider_calls=len(tests) + _CALLS_PER_TRY * len(fixes) * session.options.max_tries,
        estimated_input_tokens=tokens,
    )


def _profile_steps(session: Session, tasks: list[Task]) -> Iterator[Step]:
    repairs = {assertion.id: repair for assertion, repair in repairable(session)}
    spent = {"max_attempts": 1, "max_files": 0, "max_changed_lines": 0}
    results = session.observer.results(session.base)
    for assertion, result in zip(session.policy.profile.assertions, results, strict=True):
        if not (finding := failing(session, assertion.id)):
            continue
        if repair := repairs.get(assertion.id):
            total = spent | {
                name: spent[name] + cost for name, cost in cost_of_repair(finding, repair).items()
            }
            refusal = objection_to(session, finding, repair)
            if not refusal and (way := session.shortfall(total)):
                refusal = (
                    "budget_exhausted",
                    f"the fixes before it leave too little budget; {way} would admit it",
                )
            spent = spent if refusal else total | {"max_attempts": total["max_attempts"] + 1}
            yield _step(finding, *(("leave", *refusal) if refusal else ("fix", "fixer", repair.fixer_id)))
        elif session.options.provider and wants_a_test(assertion):
            from prc.engine.first_test import task_for_test

            yield _asking(finding, task_for_test(session, finding), tasks)
        else:
            yield _step(finding, "leave", *why_left(session, result))


def _finding_steps(session: Session, tasks: list[Task]) -> Iterator[Step]:
    from prc.engine.triage import Triage

    found = findings_in(session.observer.reports(session.base))
    triage = Triage(session, found)
    for finding in found:
        route = triage.route(finding, session.base)
        if len(route) == 3:
            yield _step(finding, "leave", *route[1:])
        elif suggestion := route[1]:
            yield _step(
                finding, "fix", route[0], f"{suggestion.author} has a fix that it calls {suggestion.safety}"
            )
        else:
            from prc.engine.authoring import task_for_finding

            yield _asking(finding, task_for_finding(session, finding), tasks)


def _asking(finding: Finding, task: Task | Refusal, tasks: list[Task]) -> Step:
    if isinstance(task, Refusal):
        return _step(finding, "leave", task.code, task.reason)
    tasks.append(task)
    return _step(
        finding, "ask_provider", "provider", f"the provider would be sent {', '.join(task.relevant_paths)}"
    )


def _step(finding: Finding, action: str, code: str, reason: str) -> Step:
    return Step(
        finding_id=finding.id,
        title=finding.label,
        action=action,  # type: ignore[arg-type]
        reason_code=code,
        reason=reason,
        paths=tuple(offenders(finding)),
    )
