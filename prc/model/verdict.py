"""What a gate concludes."""

from typing import Literal

from attrs import frozen

from prc.model.finding import Location

Outcome = Literal["pass", "fail", "inconclusive"]


@frozen
class Verdict:
    """One gate's judgement. `gate` is filled in by the pipeline."""

    outcome: Outcome
    code: str
    reason: str
    locations: tuple[Location, ...] = ()  # where in the candidate the trouble is
    tests: tuple[str, ...] = ()  # the IDs of the tests that the change breaks
    gate: str = ""


def passed(reason: str, code: str = "ok") -> Verdict:
    """The gate holds; `reason` says what was proved."""
    return Verdict("pass", code, reason)


def failed(code: str, reason: str, *locations: Location) -> Verdict:
    """The change is wrong."""
    return Verdict("fail", code, reason, locations)


def inconclusive(code: str, reason: str, *locations: Location) -> Verdict:
    """The gate could not tell."""
    return Verdict("inconclusive", code, reason, locations)
