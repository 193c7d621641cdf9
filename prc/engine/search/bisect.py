"""Group testing on plain values: pools, and bisection."""

from collections.abc import Callable, Collection, Container, Generator, Hashable, Iterator, Mapping, Sequence

from attrs import evolve

from prc.model.finding import Finding
from prc.model.verdict import Verdict

Culprits = dict[str, Verdict]  # by finding ID
# Yields findings to try together, is sent the problem that they have if any, and returns the culprit.
Bisection = Generator[list[Finding], Verdict | None, tuple[Finding, Verdict]]


def pools(groups: Collection[Sequence[Finding]]) -> list[list[Finding]]:
    """One pool for each binary digit of the largest group.

    A group's fixes are numbered from 1, and a pool holds those with a 1 at its digit. The pools that show a
    problem then spell the number of its cause, if it has a single one.
    """
    bits = (1 << digit for digit in range(max(map(len, groups)).bit_length()))
    return [[finding for group in groups for n, finding in enumerate(group, 1) if n & bit] for bit in bits]


def spelled(
    group: Sequence[Finding], problem: Hashable, shown: Sequence[Container[Hashable]]
) -> Finding | None:
    """The likely cause of a problem, given the problems that each pool showed."""
    number = sum(1 << digit for digit, problems in enumerate(shown) if problem in problems)
    return group[number - 1] if 0 < number <= len(group) else None


def apart(likely: Mapping[str, Finding], suspects: Mapping[str, Sequence[Finding]]) -> list[list[Finding]]:
    """The tests' likely culprits, in few sets, such that no test executes two of one set."""
    near: dict[str, set[str]] = {}
    for test, finding in likely.items():
        near.setdefault(finding.id, set()).update(other.id for other in suspects[test])
    sets: list[list[Finding]] = []
    for finding in {finding.id: finding for finding in likely.values()}.values():
        free = (
            s for s in sets if all(o.id not in near[finding.id] and finding.id not in near[o.id] for o in s)
        )
        if (chosen := next(free, None)) is None:
            sets.append(chosen := [])
        chosen.append(finding)
    return sets


def bisection(findings: Sequence[Finding], suspects: Sequence[Finding], problem: Verdict) -> Bisection:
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


def by_halves(
    findings: Sequence[Finding], probe: Callable[[list[list[Finding]]], Sequence[Verdict | None]]
) -> Iterator[tuple[Finding, Verdict]]:
    """Every fix that has the problem by itself. Those of one rule are tried together, as they tend to fail alike."""
    failing = [sorted(findings, key=lambda finding: (finding.rule, finding.path or ""))]
    while failing:
        halves = [
            half for some in failing for half in (some[: len(some) // 2], some[len(some) // 2 :]) if half
        ]
        shown = [(half, problem) for half, problem in zip(halves, probe(halves), strict=True) if problem]
        yield from ((half[0], problem) for half, problem in shown if len(half) == 1)
        failing = [half for half, _ in shown if len(half) > 1]


def in_step(
    searches: Mapping[str, Bisection], probe: Callable[[list[Finding]], Mapping[str, Verdict]]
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
