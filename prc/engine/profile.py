"""The bounded loop over a profile's assertions."""

from collections.abc import Iterator

from prc.authors.repairs import REPAIRS, Repair
from prc.engine import gatesets
from prc.engine.attempt import attempt, case_for, draw_up, whole_part
from prc.engine.outcome import conclude
from prc.engine.session import Session
from prc.errors import InputError, PolicyError
from prc.inputs import suggestion
from prc.model.assessment import Assertion
from prc.model.finding import Finding
from prc.text import listing, plural

TEST_SUITE = "prc.native.test-suite@0.2"


def fix_profile(session: Session) -> None:
    """Repair what fails, in profile order, then ask for a first test."""
    ledger, going = session.ledger, True
    for assertion, repair in repairable(session):
        if not (finding := failing(session, assertion.id)):
            continue
        if not going:
            ledger.left[assertion.id] = "not_attempted", "the run ended before its turn"
        elif session.out_of_time():
            ledger.left[assertion.id] = "time_budget_exhausted", "the time ran out before its turn"
        elif refusal := objection_to(session, finding, repair):
            skip(session, finding, *refusal)
        else:
            going = make_repair(session, finding, repair)
    for assertion in session.policy.profile.assertions if going and session.provider else ():
        if wants_a_test(assertion) and (finding := failing(session, assertion.id)):
            from prc.engine.first_test import ask_for_test

            ask_for_test(session, finding)
            return


def skip(session: Session, finding: Finding, code: str, reason: str) -> None:
    """Leave an assertion whose fix the policy does not let be tried. The others go on."""
    session.ledger.left[finding.rule] = code, reason
    session.ledger.stop("stopped_by_policy_or_budget", f"{finding.rule} was skipped: {reason}")


def remediate(session: Session, name: str) -> None:
    """One repair. What the loop would skip is an error here."""
    assertion, finding = target_of(session, name)
    repairs = {assertion.id: repair for assertion, repair in repairable(session)}
    if assertion.id not in repairs:
        raise PolicyError(
            f"{assertion.id} is of class {assertion.remediation_class} and has no deterministic fixer. "
            f"`prc remediate` fixes {listing(repairs) or 'nothing in this profile'}"
        )
    for other in repairs:
        session.ledger.left[other] = "not_attempted", "`prc fix` would fix this too"
    if refusal := objection_to(session, finding, repairs[assertion.id]):
        raise PolicyError(f"{assertion.id} cannot be fixed: {refusal[1]}")
    make_repair(session, finding, repairs[assertion.id])


def target_of(session: Session, name: str) -> tuple[Assertion, Finding]:
    """The assertion of that name, with or without `PRC-A-`, which must be failing."""
    profile = session.policy.profile
    assertions = {assertion.id: assertion for assertion in profile.assertions}
    assertion = assertions.get(name.upper()) or assertions.get(f"PRC-A-{name.upper()}")
    if assertion is None:
        raise InputError(f"the profile {profile.id} has no assertion {name}; {suggestion(name, assertions)}")
    if not (finding := failing(session, assertion.id)):
        raise PolicyError(
            f"{assertion.id} does not fail, so there is nothing to fix. `prc scan` lists what does"
        )
    return assertion, finding


def repairable(session: Session) -> Iterator[tuple[Assertion, Repair]]:
    """The assertions of the profile that have an R1 fixer."""
    for assertion in session.policy.profile.assertions:
        if assertion.remediation_class == "R1" and assertion.implementation_id in REPAIRS:
            yield assertion, REPAIRS[assertion.implementation_id]


def wants_a_test(assertion: Assertion) -> bool:
    """Whether a model may be asked to meet this assertion."""
    return assertion.remediation_class == "R2" and assertion.implementation_id == TEST_SUITE


def failing(session: Session, assertion_id: str) -> Finding | None:
    """The assertion's finding in the current base."""
    return next((f for f in session.observer.catalog_findings(session.base) if f.rule == assertion_id), None)


def offenders(finding: Finding) -> list[str]:
    """The files of a catalog finding."""
    return list(dict.fromkeys(place.path for place in finding.locations))


def cost_of_repair(finding: Finding, repair: Repair) -> dict[str, int]:
    """What a repair will spend."""
    count = len(offenders(finding))
    return {"max_files": count, "max_changed_lines": count * repair.lines_per_file}


def objection_to(session: Session, finding: Finding, repair: Repair) -> tuple[str, str] | None:
    """Why the policy does not let this repair be tried."""
    paths = offenders(finding)
    if protected := [path for path in paths if session.policy.guards.protects(path)]:
        return "protected_path", (
            f"it would touch the protected {listing(protected)}. Fix those by hand, or name them in components.exclude"
        )
    if way := session.shortfall(cost_of_repair(finding, repair)):
        return (
            "budget_exhausted",
            f"a fix of {plural(len(paths), 'file')} is over the budget; {way} would admit it",
        )
    return None


def make_repair(session: Session, finding: Finding, repair: Repair) -> bool:
    """One attempt, and whether its candidate was accepted."""
    paths, gates = offenders(finding), gatesets.for_repair(session, repair.fixer_id)
    suffixes = repair.terms(session.base, paths)
    contract = draw_up(session, [finding], gates, repair.fixer_id, paths, "R1", suffixes=suffixes)
    change = repair.change(session.base, contract)
    part = whole_part(session.base, change, finding, repair.fixer_id, "safe")
    trial = attempt(session, case_for(session, contract, change, [part], [finding]), gates)
    conclude(session, trial)
    if not trial.accepted:
        end_on_rejection(session, finding)
    return trial.accepted


def end_on_rejection(session: Session, finding: Finding) -> None:
    """A rejected candidate for an assertion ends the run."""
    reason = session.ledger.attempts[-1].reason
    if session.out_of_time():
        session.ledger.left[finding.rule] = "time_budget_exhausted", reason
    else:
        session.ledger.left[finding.rule] = "candidate_rejected", reason
        session.ledger.stop("candidate_rejected", f"the fix for {finding.label} was not accepted: {reason}")
