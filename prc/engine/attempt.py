"""The one attempt: a contract and a change go in, and a judged candidate comes out."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from attrs import evolve, frozen

from prc import scratch
from prc.diffs import Diffs
from prc.engine.gatesets import Gates
from prc.engine.session import Session
from prc.errors import BaselineError, UnavailableError
from prc.model.change import Change
from prc.model.contract import Case, Contract, Gate, Part, Trust
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.model.verdict import Verdict, failed, inconclusive
from prc.paths import is_normal
from prc.records.clock import now
from prc.records.folder import taken
from prc.records.linkage import contract_id
from prc.tree.copy import write_copy
from prc.tree.overlay import Overlay
from prc.tree.snapshot import take_copy

UNAVAILABLE = "unavailable"  # the code of a verdict that says nothing about the change


@frozen
class Trial:
    """A change, as far through its gates as it got."""

    case: Case
    verdicts: tuple[Verdict, ...]
    built: bool  # whether `case.candidate` is a folder
    started_at: str

    @property
    def accepted(self) -> bool:
        """Whether every gate that the contract names has passed."""
        passes = tuple(verdict.gate for verdict in self.verdicts if verdict.outcome == "pass")
        return self.built and bool(passes) and passes == self.case.contract.acceptance

    @property
    def objection(self) -> Verdict:
        """A changed original, which explains any other failure; the first failure; the first doubt."""
        against = [verdict for verdict in self.verdicts if verdict.outcome != "pass"]
        return min(against, key=lambda verdict: (verdict.code != "source_changed", verdict.outcome != "fail"))


def make_contract(
    session: Session,
    targets: Sequence[Finding],
    gates: Gates,
    fixer_id: str,
    paths: Iterable[str],
    remediation_class: Literal["R1", "R2"] = "R2",
    **terms: Any,
) -> Contract:
    """The contract of the next attempt, which may spend what is left of the budget."""
    first, left, config = targets[0], session.left(), session.policy.config
    contract = Contract(
        baseline_run_id=session.scans.record(session.base).run_id,
        baseline_inventory_digest=session.base.inventory.digest,
        finding_id=first.id,
        finding_fingerprint=first.fingerprint,
        finding_ids=tuple(target.id for target in targets),
        configuration_digest=config.digest,
        project_id=config.project_id,
        assertion_id=first.assertion_id,
        control_ids=first.control_ids or (),
        goal=f"Make {first.rule} pass" if first.assertion_id else "Clear the findings, and break nothing",
        fixer_id=fixer_id,
        remediation_class=remediation_class,
        allowed_paths=tuple(sorted(paths)),
        protected_paths=session.policy.guards.listed,
        max_changed_lines=left["max_changed_lines"],
        max_files=left["max_files"],
        attempt=session.number,
        max_attempts=session.policy.limits.max_attempts,
        acceptance=tuple(gate.name for gate in gates.all),
        **terms,
    )
    return evolve(contract, task_id=contract_id(contract))


def whole_part(base: Tree, change: Change, finding: Finding, author: str, trust: Trust) -> Part:
    """A change as a single part."""
    diffs = Diffs(base)
    splices = dict.fromkeys(filter(is_normal, change.paths), ()) | {
        edit.path: tuple(diffs.source(edit.path).splices(edit.content))
        for edit in change.edits
        if is_normal(edit.path)
    }
    return Part(findings=(finding,), rule=finding.rule, authors=(author,), trust=trust, splices=splices)


def case_for(
    session: Session, contract: Contract, change: Change, parts: Sequence[Part], targets: Sequence[Finding]
) -> Case:
    """A change as the gates see it before any folder exists."""
    return Case(
        contract=contract,
        change=change,
        parts=tuple(parts),
        targets=tuple(targets),
        base=session.base,
        candidate=Overlay(session.base, change),
        deadline=session.deadline,
    )


def attempt(session: Session, case: Case, gates: Gates) -> Trial:
    """Judge the change, write it into a fresh copy, and judge what is read back from that."""
    started = now()
    verdicts = judge(session, gates.on_change, case)
    if any(verdict.outcome != "pass" for verdict in verdicts):
        return Trial(case, tuple(verdicts), False, started)
    destination = session.built = session.destination()
    try:
        session.progress(f"Attempt {session.number}: copying")
        write_copy(session.base, case.change, destination, session.readers)
        session.progress(f"Attempt {session.number}: hashing the copy")
        case = evolve(case, candidate=take_copy(destination, session.base.inventory, session.readers))
        verdicts += judge(session, gates.on_candidate, case)
        verdicts += [verdict for gate in gates.last for verdict in judge(session, [gate], case)]
    except BaseException as error:
        session.deadline.cancel()
        if isinstance(error.__cause__, FileExistsError) and error.__cause__.filename == str(destination):
            session.built = None
            raise taken(destination) from None
        scratch.remove(destination)  # half a candidate could be taken for a whole one
        raise
    return Trial(case, tuple(verdicts), True, started)


def judge(session: Session, gates: Sequence[Gate], case: Case) -> list[Verdict]:
    """The gates' verdicts, up to the first failure. After a doubt it goes on, since a failure says more."""
    verdicts = []
    for gate in gates:
        if not case.searching:
            session.progress(f"Attempt {session.number}: {gate.name.replace('_', ' ')}")
        verdicts.append(evolve(_verdict(gate, case), gate=gate.name))
        if verdicts[-1].outcome == "fail" or verdicts[-1].code in (UNAVAILABLE, "no_tests"):
            break
    return verdicts


def probe_verdict(session: Session, gate: Gate, case: Case) -> Verdict:
    """A gate's verdict in a search, which cannot go on without one."""
    (verdict,) = judge(session, [gate], case)
    if verdict.code in (UNAVAILABLE, "deadline") or session.deadline.expired:
        raise UnavailableError(f"a fix {verdict.reason}")
    return verdict


def _verdict(gate: Gate, case: Case) -> Verdict:
    try:
        verdict = (getattr(gate, "precheck", gate.judge) if case.searching else gate.judge)(case)
    except UnavailableError as error:
        if case.deadline.expired:
            return failed(
                "deadline", f"was not judged before the deadline of {case.deadline.seconds:g} seconds"
            )
        if isinstance(error, BaselineError):
            raise
        return inconclusive(UNAVAILABLE, f"could not be judged: {error}")
    if not isinstance(verdict, Verdict):
        raise TypeError(f"the gate {gate.name} returned {verdict!r}, which is no Verdict")
    return verdict
