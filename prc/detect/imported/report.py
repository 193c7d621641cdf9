"""What a report says, before its paths are matched with the project's files."""

import operator
from collections.abc import Callable
from typing import NamedTuple

from attrs import Factory, define

from prc.detect.scanners.positions import Positions, Unit
from prc.model.change import Suggestion
from prc.model.finding import Finding, Location

Views = Callable[[Unit], Positions]  # one file, counted in any unit
Located = tuple[Location, Suggestion | None]
Place = Callable[[Views], Located | None]  # None when the file has no such place


class Claim(NamedTuple):
    """One result. A claim with no path is about the project as a whole."""

    finding: Finding
    path: str | None  # as the report spells it
    place: Place


@define
class ImportedReport:
    """A report in any of the formats."""

    name: str
    version: str = ""
    claims: list[Claim] = Factory(list)
    covered: list[str] | None = None  # the files that were scanned, if the format says
    problems: dict[str, str] = Factory(dict)  # path -> why the scanner could not read it
    gaps: list[str] = Factory(list)  # reasons to think that results are missing


def at_lines(line: int | None, end_line: int | None = None, column: int = 1, unit: Unit = "bytes") -> Place:
    """The place of a result that comes with no fix. Without a line, it is the whole file."""

    def place(views: Views) -> Located | None:
        file = views(unit)
        if line is None or line < 1:
            return Location(file.path), None
        if line > file.line_count:
            return None
        start = min(file.at(line, max(column, 1)), file.end_of(line))
        return file.location(operator.index(start), file.end_of(max(line, end_line or line))), None

    return place
