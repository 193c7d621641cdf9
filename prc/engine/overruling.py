"""A person's word in place of a gate's doubt. It never stands in for a failure."""

from collections.abc import Callable
from functools import partial
from typing import Any

from attrs import evolve

from prc.model.contract import Case, Gate
from prc.model.verdict import UNAVAILABLE, Verdict, combined, passed

_OVERRULED = "overruled"


class Overruled:
    """A gate, without the doubts that a person has accepted."""

    def __init__(self, gate: Gate, accepts: Callable[[Verdict], bool]) -> None:
        self.name, self._gate, self._accepts = gate.name, gate, accepts

    def judge(self, case: Case) -> Verdict:
        """The gate's other objections, or else a pass that `doubt_behind` sees through."""
        return self._without_doubts(self._gate.judge, case)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._gate, name)
        return partial(self._without_doubts, found) if found and name == "precheck" else found

    def _without_doubts(self, judge: Callable[[Case], Verdict], case: Case) -> Verdict:
        verdict = judge(case)
        problems = verdict.parts or [verdict]
        others = [problem for problem in problems if not self._is_accepted(problem)]
        if len(others) == len(problems) or not (others or verdict.outcome == "inconclusive"):
            return verdict
        rest = (
            combined(others, "") if others else evolve(passed(verdict.reason, _OVERRULED), parts=(verdict,))
        )
        return evolve(rest, evidence=verdict.evidence, executions=verdict.executions)

    def _is_accepted(self, problem: Verdict) -> bool:
        is_doubt = problem.outcome == "inconclusive" and problem.code != UNAVAILABLE
        return is_doubt and self._accepts(evolve(problem, gate=self.name))


def doubt_behind(verdict: Verdict) -> Verdict | None:
    """What the gate itself said, if it was overruled."""
    return (
        evolve(verdict.parts[0], gate=verdict.gate) if verdict.code == _OVERRULED and verdict.parts else None
    )
