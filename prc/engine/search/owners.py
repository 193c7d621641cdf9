"""Which fix wrote the line at which a gate found a problem."""

import bisect
import re
from collections.abc import Iterable
from typing import NamedTuple

from prc.diffs import Diffs
from prc.model.contract import Case, placements
from prc.model.finding import Finding, Location
from prc.model.verdict import Verdict


class Origin(NamedTuple):
    """What a problem keeps from one draft to another."""

    path: str
    line: int  # in the base
    gist: str


def gist(problem: Verdict) -> str:
    """What it says, without the numbers, which change from one draft to another."""
    return re.sub(r"\d+", "", problem.reason)


class LineOwners:
    """Which findings' fixes wrote each line of a candidate."""

    def __init__(self, case: Case) -> None:
        self._placed = placements(case.parts)
        self._old, self._new = Diffs(case.base).source, Diffs(case.candidate).source

    def suspects(self, problem: Verdict) -> list[Finding]:
        """The findings whose fixes touch the problem's lines in their order, or else the nearest above."""
        found: dict[str, Finding] = {}
        for place in problem.locations:
            if place.line and (placed := self._placed.get(place.path)):
                start, end = map(self._new(place.path).offset_of, (place.line, place.line + 1))
                first = bisect.bisect_left(placed, start, key=lambda item: item.end)
                last = bisect.bisect_left(placed, end, key=lambda item: item.start)
                touching = [item for item in placed[first:last] if item.end > start or item.start == item.end]
                near = touching or placed[max(0, last - 1) : last]
                found |= {finding.id: finding for item in near for finding in item.part.findings}
        return list(found.values())

    def origin(self, problem: Verdict) -> Origin:
        """The problem at its line in the base. All that a fix wrote counts as on the fix's first line."""
        place = problem.locations[0] if problem.locations else Location("")
        line, placed = place.line or 0, self._placed.get(place.path)
        if line and placed:
            offset = self._new(place.path).offset_of(line)
            if index := bisect.bisect_right(placed, offset, key=lambda item: item.start):
                item = placed[index - 1]
                offset = item.splice.start if offset < item.end else offset - item.end + item.splice.end
            line = self._old(place.path).line_at(offset)
        return Origin(place.path, line, gist(problem))

    def lone_suspects(self, problems: Iterable[Verdict]) -> dict[str, Verdict]:
        """The problems that lie where just one fix wrote."""
        pairs = ((self.suspects(problem), problem) for problem in reversed(list(problems)))
        return {suspects[0].id: problem for suspects, problem in pairs if len(suspects) == 1}
