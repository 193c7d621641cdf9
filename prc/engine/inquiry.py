"""The probes that find which fixes of a batch a gate objects to, from the cheapest kind to the dearest."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from attrs import evolve

from prc.engine import blame
from prc.engine.attempt import probe_verdict
from prc.engine.blame import Culprits, LineOwners
from prc.engine.session import Session
from prc.model.contract import Case, Gate, change_of
from prc.model.finding import Finding
from prc.model.verdict import Verdict
from prc.tree.workbench import scratch_copy

Compose = Callable[[Sequence[Finding]], Case]
_Trouble = Callable[[Case], Verdict | None]  # the problem that a case on disk has, if any


class Inquiry(NamedTuple):
    """Into one gate's objection to one case."""

    session: Session
    gate: Gate
    case: Case
    draft: Compose  # some of the fixes, as they would be proved
    sketch: Compose  # the same without their follow-ons, which takes no scan

    def culprits(self, verdict: Verdict) -> Culprits:
        """At least one of the case's targets."""
        problems, targets = blame.problems_in(verdict), {finding.id for finding in self.case.targets}
        if named := {name: problem for name, problem in blame.named(problems).items() if name in targets}:
            return named
        changed = {finding.path for finding in self.case.targets}
        local = [p for p in problems if p.locations and p.locations[0].path in changed]
        if local and (self.case.searching or self.gate.name == "anti_gaming"):
            return self._by_location(local) or self._by_pools(local) or self._file_by_file(local)
        if verdict.executions and verdict.code.startswith("tests_"):
            return self._by_tests(verdict)
        return self._by_any_gate(problems[0])

    def _problems(self, case: Case) -> list[Verdict]:
        return blame.problems_in(probe_verdict(self.session, self.gate, evolve(case, searching=True)))

    def _by_location(self, problems: list[Verdict]) -> Culprits:
        """A fix that alone wrote the line of a problem is the cause if the problem comes with it."""
        suspects = LineOwners(self.case).lone_suspects(problems)
        if not suspects:
            return {}
        probe = self.draft([finding for finding in self.case.targets if finding.id in suspects])
        confirmed = LineOwners(probe).lone_suspects(self._problems(probe))
        return {name: problem for name, problem in suspects.items() if _same(problem, confirmed.get(name))}

    def _by_pools(self, problems: list[Verdict]) -> Culprits:
        """Every problem that a single fix causes, however many there are, for a few probes in all."""
        origin = LineOwners(self.case).origin
        wanted = {origin(problem): problem for problem in problems}

        def shown_by(case: Case) -> set[blame.Origin]:
            return wanted.keys() & map(LineOwners(case).origin, self._problems(case))

        by_file = self._by_file(_first_by_file(problems))
        causes = blame.pooled(by_file, lambda pool: shown_by(self.sketch(pool)))
        suspects = {finding.id: finding for finding in causes.values()}
        confirmed = shown_by(self.draft(list(suspects.values()))) if suspects else set()
        return {causes[key].id: wanted[key] for key in reversed(wanted) if key in causes and key in confirmed}

    def _file_by_file(self, problems: list[Verdict]) -> Culprits:
        """One bisection in each file, all sharing their probes."""
        where, first = LineOwners(self.case), _first_by_file(problems)
        by_file = self._by_file(first)
        searches = {path: blame.bisection(by_file[path], where.suspects(p), p) for path, p in first.items()}

        def probe(findings: list[Finding]) -> Mapping[str, Verdict]:
            found = [problem for problem in self._problems(self.draft(findings)) if problem.locations]
            return _first_by_file([p for p in found if _alike(p, first.get(p.locations[0].path))])

        return blame.in_step(searches, probe)

    def _by_file(self, paths: Mapping[str, object]) -> dict[str, list[Finding]]:
        by_file: dict[str, list[Finding]] = {path: [] for path in paths}
        for finding in self.case.targets:
            by_file.get(finding.path or "", []).append(finding)
        return by_file

    def _by_tests(self, verdict: Verdict) -> Culprits:
        """Bisect on the failing tests alone, for as long as the fixes that are left still break them."""
        tests, left = self.session.tests, list(self.case.targets)
        suspects = LineOwners(self.case).suspects(verdict)
        if verdict.outcome != "fail":  # an unsteady test cannot steer a search
            return {finding.id: verdict for finding in suspects or left}

        def breaks(probe: Case) -> Verdict | None:
            return tests.recheck(probe, verdict)

        rough = self.sketch(left)
        compose = self.sketch if rough.change == self.case.change or _on_disk(rough, breaks) else self.draft
        culprits: Culprits = {}
        problem: Verdict | None = verdict
        while problem:
            culprits |= _bisect(left, [f for f in suspects if f.id not in culprits], problem, compose, breaks)
            left = [finding for finding in left if finding.id not in culprits]
            is_cheap = verdict.fails_alone  # else the next candidate tells as much
            problem = _on_disk(compose(left), breaks) if left and is_cheap else None
        return culprits

    def _by_any_gate(self, problem: Verdict) -> Culprits:
        session, case = self.session, self.case
        if problem.code == "scanner_failed":  # if it fails without any fix too, this raises
            session.scans.scan_again(session.on_disk(change_of(case.base, [])))

        def objects(probe: Case) -> Verdict | None:
            found = blame.problems_in(probe_verdict(session, self.gate, probe))
            return next((other for other in found if _alike(other, problem)), None)

        return _bisect(list(case.targets), LineOwners(case).suspects(problem), problem, self.draft, objects)


def _bisect(
    findings: list[Finding], suspects: list[Finding], problem: Verdict, compose: Compose, trouble: _Trouble
) -> Culprits:
    def probe(some: list[Finding]) -> Mapping[str, Verdict]:
        return {"": found} if (found := _on_disk(compose(some), trouble)) else {}

    return blame.in_step({"": blame.bisection(findings, suspects, problem)}, probe)


def _on_disk(case: Case, trouble: _Trouble) -> Verdict | None:
    with scratch_copy(case.base, case.change) as tree:
        return trouble(evolve(case, candidate=tree))


def _first_by_file(problems: list[Verdict]) -> dict[str, Verdict]:
    return {problem.locations[0].path: problem for problem in reversed(problems)}


def _alike(one: Verdict, other: Verdict | None) -> bool:
    """The same kind of problem: for a new finding, one of the same rule."""
    return other is not None and (one.code, one.rule) == (other.code, other.rule)


def _same(one: Verdict, other: Verdict | None) -> bool:
    """Alike, and in the same words but for numbers."""
    return other is not None and _alike(one, other) and blame.gist(one) == blame.gist(other)
