"""The lines that a run, a scan and a plan print alike."""

from typing import NamedTuple

from prc.model.assessment import Result
from prc.model.finding import Finding
from prc.model.run import Remaining
from prc.report import summary
from prc.report.terminal import Piece, Screen
from prc.text import listing

_IN_SUMMARY = 3  # of the offenders
_OFFENDERS = 5


class Hint(NamedTuple):
    """A command to type next."""

    command: str
    purpose: str
    useful: object = True  # it is shown if this is true


def show_hints(screen: Screen, *hints: Hint) -> None:
    """The commands that are of use, each with what it does."""
    screen.table(((hint.command, "command"), hint.purpose) for hint in hints if hint.useful)


def show_check(screen: Screen, result: Result | Remaining, note: str) -> None:
    """An assertion that does not pass, with the offenders that its summary does not name."""
    state = (result.assessment.replace("_", " "), result.assessment)
    screen.line(state, result.assertion_id, result.title, (note and f"({note})", "faint"))
    screen.line(result.summary, depth=3)
    places = result.locations
    if len(places) > _IN_SUMMARY or any(str(place) not in result.summary for place in places):
        screen.line(listing(map(str, places), len(places) if screen.full else _OFFENDERS), depth=3)


def finding_row(finding: Finding) -> tuple[Piece, ...]:
    """A scanner's finding, as a row of a table."""
    name, severity = (summary.short(finding.id), "faint"), (finding.severity, finding.severity)
    return name, severity, finding.rule, summary.place(finding), finding.summary
