"""Finding which fixes of a batch a gate objects to, from the cheapest kind of probe to the dearest."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from attrs import evolve

from prc.engine.search import bisect
from prc.engine.search.bisect import Culprits
from prc.engine.search.owners import LineOwners, Origin, gist
from prc.engine.search.probes import Compose, NoTimeLeft, Probes, Shows, ask
from prc.model.contract import Case, Gate
from prc.model.finding import Finding
from prc.model.verdict import Verdict, narrowed


class Blame(NamedTuple):
    """The culprits, and the suspects that there was no time to clear. There is at least one of either."""

    culprits: Culprits
    unreached: Sequence[Finding] = ()


def blame(
    probes: Probes, gate: Gate, cheap: Callable[[Case], Verdict] | None, case: Case, verdict: Verdict
) -> Blame:
    """Whose fault a verdict is. `cheap` asks the gate again with no folder, if the verdict came that way."""
    problems, targets = _problems_in(verdict), {finding.id for finding in case.targets}
    named = {
        name: problem for problem in reversed(problems) for name in problem.finding_ids if name in targets
    }
    if named:
        return Blame(named)
    changed = {finding.path for finding in case.targets}
    local = [p for p in problems if p.locations and p.locations[0].path in changed] if cheap else []
    suspects, found = LineOwners(case).suspects(verdict), Culprits()
    if verdict.by_chance:
        return Blame({finding.id: verdict for finding in suspects or case.targets})
    try:
        if (
            cheap
            and local
            and (
                near := _ByPlace(probes, case, partial(ask, gate.name, cheap), is_slow(gate)).culprits(local)
            )
        ):
            return Blame(near)
        if cheap or not (verdict.outcome == "fail" and verdict.executions and hasattr(gate, "recheck")):
            shows = partial(_alike_in, partial(ask, gate.name, cheap or gate.judge), problems[0])
            return Blame(_bisect(probes, probes.draft, shows, case.targets, suspects, problems[0]))
        _by_tests(probes, _rechecking(gate, verdict), case, verdict, found)
        return Blame(found)
    except NoTimeLeft:
        cleared = {*found, *(finding.id for finding in probes.cleared)}
        unreached = [f for f in suspects if f.id not in cleared] or [
            f for f in case.targets if f.id not in cleared
        ]
        return Blame(found, unreached or ([] if found else case.targets))


def is_slow(gate: Gate) -> bool:
    """Whether its precheck runs a tool on the whole project."""
    return getattr(gate, "precheck_last", False)


def confirmed_hints(
    probes: Probes, gates: Sequence[Gate], case: Case, hints: Mapping[str, Verdict]
) -> Culprits:
    """The fixes that, each alone, still break the tests that they broke in an earlier run."""
    able = {gate.name: gate for gate in gates if hasattr(gate, "recheck")}
    hinted = [(f, hints[f.id]) for f in case.targets if f.id in hints and hints[f.id].gate in able]
    try:
        found = probes.together((probes.draft([f]), _rechecking(able[hint.gate], hint)) for f, hint in hinted)
    except NoTimeLeft:
        return {}
    return {finding.id: problem for (finding, _), problem in zip(hinted, found, strict=True) if problem}


class _ByPlace(NamedTuple):
    """For problems at a place in a changed file, from a gate that is cheap to ask."""

    probes: Probes
    case: Case
    ask: Callable[[Case], Verdict]
    spreads: bool  # whether one fix can cause problems in many files, as it can type errors

    def culprits(self, problems: list[Verdict]) -> Culprits:
        """Each way is given the files that the quicker ones left. None finds a cause in another file."""
        found: Culprits = {}
        for way in (self._by_location, self._by_pools, self._file_by_file):
            found |= way(problems)
            blamed = {finding.path for finding in self.case.targets if finding.id in found}
            problems = [problem for problem in problems if problem.locations[0].path not in blamed]
            if not problems or (found and self.spreads):
                break
        return found

    def _problems(self, case: Case) -> list[Verdict]:
        verdict = self.probes.in_memory(case, lambda c: None if (v := self.ask(c)).outcome == "pass" else v)
        return _problems_in(verdict) if verdict else []

    def _by_location(self, problems: list[Verdict]) -> Culprits:
        """A fix that alone wrote the line of a problem is the cause if the problem comes with it."""
        suspects, found = LineOwners(self.case).lone_suspects(problems), Culprits()
        # A sketch is the first round of its draft, so a scanner's look at it costs nothing more.
        for compose in (self.probes.draft,) if self.spreads else (self.probes.sketch, self.probes.draft):
            if left := [f for f in self.case.targets if f.id in suspects and f.id not in found]:
                shown = LineOwners(probe := compose(left)).lone_suspects(self._problems(probe))
                found |= {f.id: suspects[f.id] for f in left if _same(suspects[f.id], shown.get(f.id))}
        return found

    def _by_pools(self, problems: list[Verdict]) -> Culprits:
        """Every problem that a single fix causes, however many there are, for a few probes in all."""
        origin = LineOwners(self.case).origin
        wanted = {origin(problem): problem for problem in problems}

        def shown_by(case: Case) -> set[Origin]:
            return wanted.keys() & map(LineOwners(case).origin, self._problems(case))

        by_file = self._by_file(_first_by_file(problems))
        shown = [shown_by(self.probes.sketch(pool)) for pool in bisect.pools(by_file.values())]
        causes = {key: cause for key in wanted if (cause := bisect.spelled(by_file[key.path], key, shown))}
        suspects = {finding.id: finding for finding in causes.values()}
        confirmed = shown_by(self.probes.draft(list(suspects.values()))) if suspects else set()
        return {causes[key].id: wanted[key] for key in reversed(wanted) if key in causes and key in confirmed}

    def _file_by_file(self, problems: list[Verdict]) -> Culprits:
        """One bisection in each file, all sharing their probes."""
        owners, first = LineOwners(self.case), _first_by_file(problems)
        by_file = self._by_file(first)

        def probe(findings: list[Finding]) -> Mapping[str, Verdict]:
            found = [problem for problem in self._problems(self.probes.draft(findings)) if problem.locations]
            return _first_by_file([p for p in found if _alike(p, first.get(p.locations[0].path))])

        own = [path for path, findings in by_file.items() if path in probe(findings)]
        searches = {
            path: bisect.bisection(by_file[path], owners.suspects(first[path]), first[path]) for path in own
        }
        return bisect.in_step(searches, probe)

    def _by_file(self, paths: Mapping[str, object]) -> dict[str, list[Finding]]:
        by_file: dict[str, list[Finding]] = {path: [] for path in paths}
        for finding in self.case.targets:
            by_file.get(finding.path or "", []).append(finding)
        return by_file


def _by_tests(probes: Probes, breaks: Shows, case: Case, verdict: Verdict, found: Culprits) -> None:
    """Add the culprits of broken tests to `found`, for as long as the fixes that are left still break them."""
    owners, left = LineOwners(case), list(case.targets)
    reach = {test: owners.suspects(problem) for test, problem in verdict.by_test.items()}
    rough = probes.sketch(left)
    is_enough = rough.change == case.change or (verdict.fails_alone and probes.on_disk(rough, breaks))
    compose = probes.sketch if is_enough else probes.draft
    problem: Verdict | None = verdict
    are_many = False  # that break the same tests, which pools cannot tell apart
    while problem:
        known = len(found)
        if are_many:
            found.update(
                (finding.id, own)
                for finding, own in bisect.by_halves(
                    left, lambda sets: probes.together((compose(s), breaks) for s in sets)
                )
            )
        elif len(left) > 1:
            suspects = {
                t: [f for f in reach.get(t, ()) if f.id not in found] or left for t in problem.by_test
            }
            found |= _by_coverage(probes, compose, breaks, suspects)
        if len(found) == known:
            hinted = [finding for finding in owners.suspects(verdict) if finding.id not in found]
            found |= _bisect(probes, compose, breaks, left, hinted, problem)
            are_many = True
        left = [finding for finding in left if finding.id not in found]
        # If the tests need their whole suite, the next candidate tells as much.
        problem = probes.on_disk(compose(left), breaks) if left and verdict.fails_alone else None


def _by_coverage(
    probes: Probes, compose: Compose, breaks: Shows, suspects: Mapping[str, list[Finding]]
) -> Culprits:
    """A test's likely culprit is the one fix that it executes, or the one that pools of them spell."""
    likely = {test: some[0] for test, some in suspects.items() if len(some) == 1}
    pooled = list({f.id: f for test, some in suspects.items() if test not in likely for f in some}.values())
    answers = probes.together((compose(pool), breaks) for pool in bisect.pools([pooled]))
    shown = [set(answer.tests if answer else ()) for answer in answers]
    for test in sorted(suspects.keys() - likely.keys()):
        if cause := bisect.spelled(pooled, test, shown):
            likely[test] = cause
    rounds = bisect.apart(likely, suspects)
    culprits: Culprits = {}
    for some, problem in zip(
        rounds, probes.together((compose(some), breaks) for some in rounds), strict=True
    ):
        for finding in some:
            tests = [
                t for t in (problem.tests if problem else ()) if len(some) == 1 or likely.get(t) == finding
            ]
            if problem and tests:
                culprits[finding.id] = narrowed(problem, tests)
    return culprits


def _bisect(
    probes: Probes,
    compose: Compose,
    shows: Shows,
    findings: Sequence[Finding],
    suspects: list[Finding],
    problem: Verdict,
) -> Culprits:
    def probe(some: list[Finding]) -> Mapping[str, Verdict]:
        return {"": found} if (found := probes.on_disk(compose(some), shows)) else {}

    return bisect.in_step({"": bisect.bisection(findings, suspects, problem)}, probe)


def _rechecking(gate: Gate, verdict: Verdict) -> Shows:
    return partial(gate.recheck, verdict=verdict)  # type: ignore[attr-defined]


def _problems_in(verdict: Verdict) -> list[Verdict]:
    """A verdict's separate problems, each under the name of its gate."""
    if verdict.outcome == "pass":
        return []
    return [evolve(problem, gate=verdict.gate) for problem in verdict.parts or [verdict]]


def _alike_in(judge: Callable[[Case], Verdict], problem: Verdict, case: Case) -> Verdict | None:
    return next((other for other in _problems_in(judge(case)) if _alike(other, problem)), None)


def _first_by_file(problems: list[Verdict]) -> dict[str, Verdict]:
    return {problem.locations[0].path: problem for problem in reversed(problems)}


def _alike(one: Verdict, other: Verdict | None) -> bool:
    """The same kind of problem: for a new finding, one of the same rule."""
    return other is not None and (one.code, one.rule) == (other.code, other.rule)


def _same(one: Verdict, other: Verdict | None) -> bool:
    """Alike, and in the same words but for numbers."""
    return other is not None and _alike(one, other) and gist(one) == gist(other)
