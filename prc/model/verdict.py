"""What a gate concludes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from attrs import evolve, field, frozen

from prc.model.change import Refusal
from prc.model.evidence import Counterexample, Evidence, EvidenceKind
from prc.model.finding import IN_MEMORY, Finding, Location
from prc.model.suite import Mutation, Verification
from prc.text import listing

Outcome = Literal["pass", "fail", "inconclusive"]
Proof = Literal[EvidenceKind, "not_executed", "not_measured"]
Weight = Literal["rejects", "needs_person", "explained", "not_checked", "advice", "note"]
UNAVAILABLE = "unavailable"  # the code of a verdict that says nothing about the change


@frozen
class Remark:
    """One thing that a gate tells of a change. Only `rejects` and `needs_person` stand against it."""

    weight: Weight
    code: str
    text: str
    location: Location | None = None
    rerun: str | None = None  # the command that runs the test that shows it
    example: str | None = None  # a test that shows it, relative to the run's folder


@frozen
class Verdict:
    """One gate's judgement. `gate` is filled in by the pipeline."""

    outcome: Outcome
    code: str
    reason: str
    locations: tuple[Location, ...] = ()  # where in the candidate the trouble is
    tests: tuple[str, ...] = ()  # the IDs of the tests that the change breaks
    gate: str = ""
    rule: str | None = None  # that of the new finding that the change causes
    remarks: tuple[Remark, ...] | None = None  # all that it has to tell, for `prc check`
    files: Mapping[str, bytes] = field(
        factory=dict, metadata=IN_MEMORY, eq=False, repr=False
    )  # their examples
    # By the index of a part: what this gate learned of it, and the word for the proof that all gates gave it.
    evidence: Mapping[int, tuple[Evidence, ...]] = field(
        factory=dict, metadata=IN_MEMORY, eq=False, repr=False
    )
    proofs: tuple[Proof, ...] = field(default=(), metadata=IN_MEMORY, eq=False, repr=False)
    example: Counterexample | None = field(default=None, metadata=IN_MEMORY, eq=False, repr=False)
    # One problem for each broken test, located at the changed lines that it executed.
    by_test: Mapping[str, "Verdict"] = field(factory=dict, metadata=IN_MEMORY, eq=False, repr=False)
    # From the gate that looks for the contract's findings: whether the candidate is free of them.
    assessment: Literal["pass", "fail"] | None = field(default=None, metadata=IN_MEMORY, eq=False, repr=False)
    # Whether another answer from a model could settle a doubt.
    answerable: bool = field(default=False, metadata=IN_MEMORY, eq=False, repr=False)
    # A judging model's own words. They may quote source, so they are for a retry and never for a record.
    explanation: str = field(default="", metadata=IN_MEMORY, eq=False, repr=False)
    # For the search in a batch: whose fixes are at fault, if the gate knows, and each separate problem.
    finding_ids: tuple[str, ...] = field(default=(), metadata=IN_MEMORY, eq=False, repr=False)
    parts: Sequence["Verdict"] = field(default=(), metadata=IN_MEMORY, eq=False, repr=False)
    # The command with which a person runs the first of `tests`, and whether they fail without the other tests.
    rerun: str | None = field(default=None, metadata=IN_MEMORY, eq=False, repr=False)
    fails_alone: bool = field(default=False, metadata=IN_MEMORY, eq=False, repr=False)
    # Whether the trouble comes and goes, so that asking again about fewer fixes would tell nothing.
    by_chance: bool = field(default=False, metadata=IN_MEMORY, eq=False, repr=False)
    # For the candidate's record: its full test runs (a failure's own is first), and what new tests killed.
    executions: tuple[Verification, ...] = field(default=(), metadata=IN_MEMORY, eq=False, repr=False)
    mutations: tuple[Mutation, ...] = field(default=(), metadata=IN_MEMORY, eq=False, repr=False)

    @property
    def predicate(self) -> str:
        """The reason as the end of a sentence about the fix. An example stands alone in `reason`."""
        return f"changes behaviour: {self.reason}" if self.code == "behaviour_changed" else self.reason


def passed(reason: str, code: str = "ok") -> Verdict:
    """The gate holds; `reason` says what was proved."""
    return Verdict("pass", code, reason)


def failed(code: str, reason: str, *locations: Location) -> Verdict:
    """The change is wrong."""
    return Verdict("fail", code, reason, locations)


def inconclusive(code: str, reason: str, *locations: Location) -> Verdict:
    """The gate could not tell."""
    return Verdict("inconclusive", code, reason, locations)


def about(verdict: Verdict, findings: Iterable[Finding]) -> Verdict:
    """The verdict, naming the findings whose fixes are at fault."""
    return evolve(verdict, finding_ids=tuple(finding.id for finding in findings))


def names_of(tests: Sequence[str]) -> str:
    """Tests, as a reason lists them."""
    return listing((test.rpartition("::")[2] for test in tests), 3)


def narrowed(verdict: Verdict, tests: Sequence[str]) -> Verdict:
    """A verdict about broken tests, for only some of them."""
    own = {test: verdict.by_test[test] for test in tests if test in verdict.by_test}
    reason = verdict.reason.replace(names_of(verdict.tests), names_of(tests))
    rerun = next((problem.rerun for problem in own.values()), None)
    return evolve(
        verdict, reason=reason, tests=tuple(tests), rerun=rerun, locations=(), parts=(), by_test=own
    )


def refused(refusal: Refusal) -> Verdict:
    """A refusal as a failure."""
    places = [Location(refusal.path, refusal.line)] if refusal.path else []
    return failed(refusal.code, refusal.reason, *places)


def remarked(remarks: Iterable[Remark], proved: str) -> Verdict:
    """The verdict that remarks add up to: a pass that says `proved`, unless one stands against the change."""
    every = tuple(dict.fromkeys(remarks))
    problems = [
        (failed if r.weight == "rejects" else inconclusive)(r.code, r.text, *filter(None, [r.location]))
        for r in every
        if r.weight in ("rejects", "needs_person")
    ]
    return evolve(combined(problems, proved), remarks=every or None)


def remarks_of(verdict: Verdict) -> tuple[Remark, ...]:
    """Its own, or else one for each of its problems."""
    if verdict.remarks or verdict.outcome == "pass":
        return verdict.remarks or ()
    return tuple(
        Remark(
            "rejects" if p.outcome == "fail" else "needs_person",
            p.code,
            p.reason,
            next(iter(p.locations), None),
        )
        for p in verdict.parts or [verdict]
    )


def combined(problems: Sequence[Verdict], proved: str) -> Verdict:
    """A pass that says `proved` if there is no problem, or else the worst problem, with all as its parts."""
    if not problems:
        return passed(proved)
    worst = next((problem for problem in problems if problem.outcome == "fail"), problems[0])
    more = f" (and {len(problems) - 1:,} more)" if len(problems) > 1 else ""
    places = tuple(place for problem in problems for place in problem.locations)
    return evolve(worst, reason=worst.reason + more, locations=places, finding_ids=(), parts=tuple(problems))
