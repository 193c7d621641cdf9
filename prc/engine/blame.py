"""Finding the fixes that a gate objects to: by name, by location, in pools, and by bisection.

Nothing here is trusted. A wrong guess costs a good fix or another round, and never admits a bad one.
"""

import bisect
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from typing import NamedTuple

from attrs import evolve

from prc.diffs import Diffs
from prc.model.contract import Case, placements
from prc.model.finding import Finding, Location
from prc.model.verdict import Verdict

Culprits = dict[str, Verdict]  # by finding ID
# Yields findings to try together, is sent the problem that they have if any, and returns the culprit.
Search = Generator[list[Finding], Verdict | None, tuple[Finding, Verdict]]


class Origin(NamedTuple):
    """What a problem keeps from one draft to another."""

    path: str
    line: int  # in the base
    gist: str


def gist(problem: Verdict) -> str:
    """What it says, without the numbers, which change from one draft to another."""
    return re.sub(r"\d+", "", problem.reason)


def problems_in(verdict: Verdict) -> list[Verdict]:
    """A verdict's separate problems, each under the name of its gate."""
    if verdict.outcome == "pass":
        return []
    return [evolve(problem, gate=verdict.gate) for problem in verdict.parts or [verdict]]


def named(problems: Iterable[Verdict]) -> Culprits:
    """The culprits that a gate named itself."""
    culprits: Culprits = {}
    for problem in problems:
        for finding_id in problem.finding_ids:
            culprits.setdefault(finding_id, problem)
    return culprits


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

    def lone_suspects(self, problems: Iterable[Verdict]) -> Culprits:
        """The problems that lie where just one fix wrote."""
        pairs = ((self.suspects(problem), problem) for problem in reversed(list(problems)))
        return {suspects[0].id: problem for suspects, problem in pairs if len(suspects) == 1}


def pooled(
    by_file: Mapping[str, Sequence[Finding]], probe: Callable[[list[Finding]], Iterable[Origin]]
) -> dict[Origin, Finding]:
    """The likely cause of each problem, for one probe for each binary digit of the most fixes in a file.

    A file's fixes are numbered from 1, and a pool holds those with a 1 at one digit. The pools that show a
    problem then spell the number of its cause, if it has a single one.
    """
    numbers: Counter[Origin] = Counter()
    for digit in range(max(map(len, by_file.values())).bit_length()):
        bit = 1 << digit
        pool = [finding for file in by_file.values() for n, finding in enumerate(file, 1) if n & bit]
        numbers.update(dict.fromkeys(probe(pool), bit))
    return {key: by_file[key.path][n - 1] for key, n in numbers.items() if n <= len(by_file[key.path])}


def bisection(findings: Sequence[Finding], suspects: Sequence[Finding], problem: Verdict) -> Search:
    """Find a fix without which the problem is gone, given that all the findings together have it."""
    hinted = {finding.id for finding in suspects}
    order = [*suspects, *(finding for finding in findings if finding.id not in hinted)]
    count, problem = yield from _shortest(order, [], problem, len(suspects))
    culprit = order[count - 1]
    if count == 1:
        return culprit, problem
    if alone := (yield [culprit]):
        return culprit, alone
    count, _ = yield from _shortest(order[: count - 1], [culprit], problem, 0)
    if not (yield [*order[:count], culprit]):
        return culprit, evolve(
            problem, outcome="inconclusive", reason=f"{problem.reason}, but not every time"
        )
    return culprit, evolve(
        problem, reason=f"{problem.reason}, together with the fix of {order[count - 1].label}"
    )


def _shortest(
    order: list[Finding], always: list[Finding], problem: Verdict, guess: int
) -> Generator[list[Finding], Verdict | None, tuple[int, Verdict]]:
    """The length of the shortest start of `order` that has the problem, trying `guess` first."""
    low, high = 0, len(order)
    while high - low > 1:
        middle = guess if low < guess < high else (low + high) // 2
        if found := (yield [*order[:middle], *always]):
            high, problem = middle, found
        else:
            low = middle
    return high, problem


def in_step(
    searches: Mapping[str, Search], probe: Callable[[list[Finding]], Mapping[str, Verdict]]
) -> Culprits:
    """Run searches that do not bear on each other side by side, with one probe for all at each step."""
    culprits: Culprits = {}
    answers: Mapping[str, Verdict] = {}
    while searches:
        asking = {}
        for key, search in searches.items():
            try:
                asking[key] = search.send(answers.get(key))
            except StopIteration as stop:
                culprits[stop.value[0].id] = stop.value[1]
        searches = {key: searches[key] for key in asking}
        if asking:
            answers = probe([finding for findings in asking.values() for finding in findings])
    return culprits
