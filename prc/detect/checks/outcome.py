"""What a check concludes, and the usual ways to conclude it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from prc.detect.checks.assessed_tree import OverLimitError, UnreadableError
from prc.model.assessment import Assessed, Execution
from prc.model.finding import Location
from prc.text import listing, printable


class CheckOutcome(NamedTuple):
    """The part of a result that an implementation decides."""

    assessment: Assessed
    summary: str
    locations: Sequence[Location] = ()
    left_out: Mapping[str, int] = {}
    execution: Execution = "completed"


def not_applicable(what: str, left_out: Mapping[str, int] | None = None) -> CheckOutcome:
    """The project has no `what`."""
    return CheckOutcome("not_applicable", f"The project has no {what}.", (), left_out or {}, "not_run")


def offending(locations: Iterable[Location], summary: str, assessment: Assessed = "fail") -> CheckOutcome:
    """An outcome with offenders. The first few take the place of `{}` in the summary."""
    places = {(place.path, place.line or 0): place for place in locations}
    ordered = [places[key] for key in sorted(places)]
    return CheckOutcome(assessment, summary.replace("{}", printable(listing(map(str, ordered), 3))), ordered)


def judge(
    paths: Iterable[str], lines_of: Callable[[str], Iterable[int | None]], passed: str, failed: str
) -> CheckOutcome:
    """Fail at the lines that `lines_of` gives. Short of that, a file that cannot be parsed leaves it open."""
    offenders: list[Location] = []
    unreadable: dict[Location, UnreadableError] = {}
    for path in paths:
        try:
            offenders += [Location(path, line) for line in lines_of(path)]
        except UnreadableError as error:
            unreadable[Location(path, error.line)] = error
    if offenders:
        return offending(offenders, failed)
    if not unreadable:
        return CheckOutcome("pass", passed)
    first = next(iter(unreadable.values()))
    summary = f"Cannot check {{}} ({printable(str(first))}); correct the file, or exclude it in the config."
    execution: Execution = "blocked" if isinstance(first, OverLimitError) else "error"
    return offending(unreadable, summary, "unknown")._replace(execution=execution)
