"""What a run may still spend."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from attrs import evolve, frozen

from prc.model.finding import Finding
from prc.policy.rules import Policy
from prc.sources.base import Cost, Left, skipped
from prc.text import plural

_LIMITS = ("max_attempts", "max_files", "max_changed_lines")


@frozen
class Budget:
    """The policy's limits, and what is spent of each."""

    policy: Policy
    spent: Cost

    @property
    def left(self) -> dict[str, int]:
        """What is left of each limit."""
        return {name: max(0, getattr(self.policy.limits, name) - self.spent[name]) for name in _LIMITS}

    def after(self, cost: Cost) -> "Budget":
        """The budget once that is spent too."""
        return evolve(self, spent=self.spent + cost)

    def affordable(self, findings: Sequence[Finding], cost_of: Callable[[Finding], Cost]) -> list[Finding]:
        """Those of the findings that one more attempt has room for, earlier ones first."""
        left, taken = Counter(self.left), []
        for finding in findings if left["max_attempts"] else ():
            if (cost := cost_of(finding)) <= left:
                left.subtract(cost)
                taken.append(finding)
        return taken

    def shortfall(self, cost: Mapping[str, int]) -> str | None:
        """What to type to admit one more attempt of this cost, or None if it fits as it is."""
        cost, left = {"max_attempts": 1, **cost}, self.left
        needs = {name: self.spent[name] + amount for name, amount in cost.items() if amount > left[name]}
        return self.policy.way_to_raise(needs) if needs else None

    def deferred(self, findings: Sequence[Finding], cost: Cost) -> list[Left]:
        """Findings that did not fit, each with what would admit them all."""
        twice = {"max_changed_lines": 2 * self.policy.limits.max_changed_lines}
        way = self.shortfall(cost) or self.policy.way_to_raise(twice)
        if findings[0].assertion_id:
            why = f"a fix of {plural(cost['max_files'], 'file')} is over the budget; {way} would admit it"
            return [skipped(finding, "budget_exhausted", why) for finding in findings]
        why = f"over the budget; {way} would admit it"
        end = f"the budget has no room for {plural(len(findings), 'fix')}; {way} would admit them"
        return [
            Left(f, "deferred", "budget_exhausted", why, ("stopped_by_policy_or_budget", end))
            for f in findings
        ]
