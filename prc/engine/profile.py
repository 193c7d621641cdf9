"""The bounded loop over a profile's assertions."""

from collections.abc import Iterator

from prc.engine import gatesets
from prc.engine.attempt import attempt, case_for, make_contract, whole_part
from prc.engine.outcome import conclude
from prc.engine.session import Session
from prc.errors import InputError, PolicyError
from prc.fixers.repairs import REPAIRS, Repair
from prc.inputs import suggestion
from prc.model.assessment import Assertion, Result
from prc.model.change import Refusal
from prc.model.finding import Finding
from prc.text import listing, plural

TEST_SUITE = "prc.native.test-suite@0.2"
OUT_OF_TIME = Refusal("time_budget_exhausted", "the time ran out before its turn")
_BY_CLASS = {
    "R0": Refusal("detect_explain_only", "prc only reports this: it is the owner's to decide and write"),
    "R1": Refusal("no_registered_fixer", "prc has no fixer for this assertion"),
    "R2": Refusal(
        "agent_proposal_required", "it takes judgement; prc remediate-proposal can prove a patch for it"
    ),
    "R3": Refusal("human_review_required", "a person must review any change for this"),
    "R4": Refusal("specialized_approval_required", "a specialist must approve any change for this"),
    "R5": Refusal("separate_operational_workflow_required", "this is done outside the repository"),
    "R6": Refusal("human_decision_required", "this is a decision for a person"),
}


def fix_profile(session: Session) -> None:
    """Repair what fails, in profile order, then ask for a first test."""
    ledger, going = session.ledger, True
    for assertion, repair in repairable(session):
        if not (finding := failing(session, assertion.id)):
            continue
        if not going:
            ledger.left[assertion.id] = Refusal("not_attempted", "the run ended before its turn")
        elif session.out_of_time():
            ledger.left[assertion.id] = OUT_OF_TIME
        elif refusal := objection_to(session, finding, repair):
            skip(session, finding, refusal)
        else:
            going = make_repair(session, finding, repair)
    if going and session.provider and (finding := missing_tests(session)):
        from prc.engine.first_test import ask_for_test

        ask_for_test(session, finding)


def skip(session: Session, finding: Finding, why: Refusal) -> None:
    """Leave an assertion whose fix the policy does not let be tried. The others go on."""
    session.ledger.left[finding.rule] = why
    session.ledger.stop("stopped_by_policy_or_budget", f"{finding.rule} was skipped: {why.reason}")


def why_left(session: Session, result: Result) -> Refusal:
    """Why prc leaves an assertion that does not pass."""
    if result.assertion_id in session.ledger.left:
        return session.ledger.left[result.assertion_id]
    if result.assessment == "manual_review":
        return Refusal("human_evidence_required", "a person must look at this")
    if result.assessment != "fail":
        return Refusal("evidence_or_execution_required", "prc could not assess this")
    if result.remediation_class == "R2" and session.options.provider:
        return Refusal(
            "no_safe_agent_task",
            "prc asks no model for this; prc remediate-proposal can prove a patch for it",
        )
    return _BY_CLASS[result.remediation_class]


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
        session.ledger.left[other] = Refusal("not_attempted", "`prc fix` would fix this too")
    if refusal := objection_to(session, finding, repairs[assertion.id]):
        raise PolicyError(f"{assertion.id} cannot be fixed: {refusal.reason}")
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


def missing_tests(session: Session) -> Finding | None:
    """The finding that the project has no tests, if the profile asks for them."""
    wanted = filter(wants_a_test, session.policy.profile.assertions)
    return next((finding for assertion in wanted if (finding := failing(session, assertion.id))), None)


def failing(session: Session, assertion_id: str) -> Finding | None:
    """The assertion's finding in the current base."""
    return next((f for f in session.scans.catalog_findings(session.base) if f.rule == assertion_id), None)


def offenders(finding: Finding) -> list[str]:
    """The files of a catalog finding."""
    return list(dict.fromkeys(place.path for place in finding.locations))


def cost_of_repair(finding: Finding, repair: Repair) -> dict[str, int]:
    """What a repair will spend."""
    count = len(offenders(finding))
    return {"max_files": count, "max_changed_lines": count * repair.lines_per_file}


def objection_to(session: Session, finding: Finding, repair: Repair) -> Refusal | None:
    """Why the policy does not let this repair be tried."""
    paths = offenders(finding)
    if protected := [path for path in paths if session.policy.guards.protects(path)]:
        way_out = "Fix those by hand, or name them in components.exclude"
        return Refusal("protected_path", f"it would touch the protected {listing(protected)}. {way_out}")
    if way := session.shortfall(cost_of_repair(finding, repair)):
        size = plural(len(paths), "file")
        return Refusal("budget_exhausted", f"a fix of {size} is over the budget; {way} would admit it")
    return None


def make_repair(session: Session, finding: Finding, repair: Repair) -> bool:
    """One attempt, and whether its candidate was accepted."""
    paths, gates = offenders(finding), gatesets.for_repair(session, repair.fixer_id)
    suffixes = repair.terms(session.base, paths)
    contract = make_contract(session, [finding], gates, repair.fixer_id, paths, "R1", suffixes=suffixes)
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
        session.ledger.left[finding.rule] = Refusal(OUT_OF_TIME.code, reason)
    else:
        session.ledger.left[finding.rule] = Refusal("candidate_rejected", reason)
        session.ledger.stop("candidate_rejected", f"the fix for {finding.label} was not accepted: {reason}")
