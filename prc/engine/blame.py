"""Finding the fixes that a gate objects to: by name, by location, and then by bisection.

Nothing here is trusted. A wrong guess costs a good fix or another round, and never admits a bad one.
"""

import bisect
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence

from attrs import evolve

from prc.diffs import Source
from prc.model.contract import Case, placements
from prc.model.finding import Finding
from prc.model.verdict import Verdict

Culprits = dict[str, Verdict]  # by finding ID
# Yields findings to try together, is sent the problem that they have if any, and returns the culprit.
Search = Generator[list[Finding], Verdict | None, tuple[Finding, Verdict]]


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


class Whereabouts:
    """Which findings' fixes wrote each line of a candidate."""

    def __init__(self, case: Case) -> None:
        self._case, self._placed = case, placements(case.parts)
        self._sources: dict[str, Source] = {}

    def suspects(self, problem: Verdict) -> list[Finding]:
        """The findings whose fixes touch the problem's lines in their order, or else the nearest above."""
        found: dict[str, Finding] = {}
        for place in problem.locations:
            if place.line and (placed := self._placed.get(place.path)):
                if place.path not in self._sources:
                    self._sources[place.path] = Source(self._case.candidate.read(place.path))
                start, end = map(self._sources[place.path].offset_of, (place.line, place.line + 1))
                first = bisect.bisect_left(placed, start, key=lambda item: item.end)
                last = bisect.bisect_left(placed, end, key=lambda item: item.start)
                touching = [item for item in placed[first:last] if item.end > start or item.start == item.end]
                near = touching or placed[max(0, last - 1) : last]
                found |= {finding.id: finding for item in near for finding in item.part.findings}
        return list(found.values())

    def lone_suspects(self, problems: Iterable[Verdict]) -> Culprits:
        """The problems that lie where just one fix wrote."""
        pairs = ((self.suspects(problem), problem) for problem in reversed(list(problems)))
        return {suspects[0].id: problem for suspects, problem in pairs if len(suspects) == 1}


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
