"""Asking a gate about some of a batch's fixes, for as long as there is time."""

import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from attrs import evolve

from prc.engine.attempt import verdict_of
from prc.errors import UnavailableError
from prc.model.contract import Case
from prc.model.deadline import Deadline
from prc.model.finding import Finding
from prc.model.verdict import UNAVAILABLE, Verdict
from prc.threads import SANDBOXES, side_by_side
from prc.tree.workbench import Copies

Compose = Callable[[Sequence[Finding]], Case]
Shows = Callable[[Case], Verdict | None]  # the problem that a case has, if any


class NoTimeLeft(Exception):
    """Another probe would leave no time to prove anything."""


class Probes:
    """Composes subsets of the fixes, and remembers the largest that showed no problem."""

    def __init__(
        self, draft: Compose, sketch: Compose, copies: Copies, deadline: Deadline, reserve: float
    ) -> None:
        self.draft = draft  # the fixes as they would be proved
        self.sketch = sketch  # the same without their follow-ons, which takes no scan
        self._copies, self._deadline, self._reserve = copies, deadline, reserve
        self._longest = 0.0
        self.cleared: Sequence[Finding] = ()

    def in_memory(self, case: Case, shows: Shows) -> Verdict | None:
        """One probe of a case that is on no disk."""
        if self._deadline.remaining < self._reserve + self._longest:
            raise NoTimeLeft
        began = time.monotonic()
        problem = shows(case)
        self._deadline.raise_if_interrupted()
        self._longest = max(self._longest, time.monotonic() - began)
        if problem is None and len(case.targets) > len(self.cleared):
            self.cleared = case.targets
        return problem

    def on_disk(self, case: Case, shows: Shows) -> Verdict | None:
        """One probe, in a scratch copy."""
        with self._copies.changed(case.base, case.change) as tree:
            return self.in_memory(evolve(case, candidate=tree), shows)

    def together(self, probes: Iterable[tuple[Case, Shows]]) -> list[Verdict | None]:
        """Several on the disk, side by side."""

        def in_time(case: Case, shows: Shows) -> Verdict | NoTimeLeft | None:
            try:
                return self.on_disk(case, shows)
            except NoTimeLeft as late:
                return late

        answers = side_by_side([partial(in_time, *probe) for probe in probes], self._deadline, SANDBOXES)
        if any(isinstance(answer, NoTimeLeft) for answer in answers):
            raise NoTimeLeft
        return [answer for answer in answers if not isinstance(answer, NoTimeLeft)]


def ask(name: str, judge: Callable[[Case], Verdict], case: Case) -> Verdict:
    """A gate's verdict in a search, which cannot go on without one."""
    verdict = verdict_of(name, judge, case)
    if verdict.code in (UNAVAILABLE, "deadline") or case.deadline.expired:
        raise UnavailableError(f"a fix {verdict.reason}")
    return verdict
