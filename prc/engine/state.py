"""What a run has done so far. It is a value, so one assignment makes a whole step, wherever Ctrl-C strikes."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve, field, frozen

from prc.model.change import Refusal
from prc.model.finding import Finding
from prc.model.run import Attempt, Candidate, FindingOutcome, FindingStatus, Fix, TerminalState
from prc.model.tree import Tree
from prc.records.linkage import usage_of
from prc.sources.base import Cost, Left

# When several things went wrong, the run ends in the state that comes first here.
_PRECEDENCE: tuple[TerminalState, ...] = (
    "cancelled",
    "error",
    "baseline_failed",
    "environment_failed",
    "provider_failed",
    "candidate_rejected",
    "stopped_by_policy_or_budget",
    "provider_stopped",
)


@frozen(kw_only=True)
class State:
    """Each method gives the next state."""

    base: Tree  # the last accepted candidate, or else the original
    standing: Mapping[str, Finding] = field(
        factory=dict
    )  # the base's scanner findings, under their first IDs
    attempts: tuple[Attempt, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    fixes: tuple[Fix, ...] = ()
    outcomes: Mapping[str, FindingOutcome] = field(factory=dict)  # by finding ID, for scanner findings
    left: Mapping[str, Refusal] = field(factory=dict)  # by assertion ID
    suppressions: Mapping[str, str] = field(factory=dict)  # by finding ID, as a person chose them
    stops: Mapping[str, TerminalState] = field(factory=dict)  # by reason
    files: Mapping[str, bytes] = field(factory=dict)  # for the run's folder
    subset_of: str | None = None  # the ID of the run whose fixes are being proved again

    @property
    def number(self) -> int:
        """The number of the attempt that is next, or under way."""
        return len(self.attempts) + 1

    @property
    def spent(self) -> Cost:
        """What is used of each limit."""
        usage = usage_of(len(self.attempts), self.candidates)
        return Counter(
            max_attempts=usage.attempts, max_files=usage.changed_files, max_changed_lines=usage.changed_lines
        )

    @property
    def stopped_by(self) -> TerminalState | None:
        """The terminal state, if anything has kept the run from doing all that it could."""
        return next((state for state in _PRECEDENCE if state in self.stops.values()), None)

    def is_waiting(self, finding: Finding) -> bool:
        """Whether a finding has not had its turn."""
        if finding.assertion_id:
            return self.left[finding.rule].code == "not_attempted"
        return self.outcomes[finding.id].reason_code == "not_attempted"

    def stopped(self, state: TerminalState, reason: str) -> "State":
        """With a reason for which the run does not end cleanly."""
        return evolve(self, stops={**self.stops, reason: state})

    def leaving(self, entries: Iterable[Left]) -> "State":
        """With what became of findings that have no verified fix."""
        outcomes, left, stops = dict(self.outcomes), dict(self.left), dict(self.stops)
        for finding, status, code, reason, ends_as in entries:
            if finding.assertion_id:
                left[finding.rule] = Refusal(code, reason)
            else:
                outcomes[finding.id] = self._outcome(finding, status, code, reason)
            if ends_as:
                stops[ends_as[1]] = ends_as[0]
        return evolve(self, outcomes=outcomes, left=left, stops=stops)

    def declining(self, left: Left) -> "State":
        """With a finding that a person skipped or suppressed."""
        added = {left.finding.id: left.reason} if left.status == "suppressed" else {}
        return evolve(self.leaving([left]), suppressions={**self.suppressions, **added})

    def with_attempt(self, attempt: Attempt, candidate: Candidate | None = None) -> "State":
        """With one more attempt."""
        candidates = (*self.candidates, candidate) if candidate else self.candidates
        return evolve(self, attempts=(*self.attempts, attempt), candidates=candidates)

    def with_fixes(self, fixes: Sequence[Fix], files: Mapping[str, bytes]) -> "State":
        """With more fixes, whose fates become those of their findings."""
        outcomes = dict(self.outcomes)
        for fix in fixes:
            verdict = fix.verdict
            code, reason = (
                (verdict.code, f"its fix {verdict.predicate}")
                if verdict
                else ("verified", "its fix passed every gate")
            )
            if fix.status == "accepted":
                reason = f"a person accepted it, though {reason}"
            for name in filter(outcomes.__contains__, fix.finding_ids):
                outcome = self._outcome(outcomes[name].finding, fix.status, code, reason)
                outcomes[name] = evolve(outcome, fix=fix.number)
        return evolve(self, fixes=(*self.fixes, *fixes), outcomes=outcomes, files={**self.files, **files})

    def _outcome(self, finding: Finding, status: FindingStatus, code: str, reason: str) -> FindingOutcome:
        """The record shows a finding as the first scan reported it."""
        if known := self.outcomes.get(finding.id):
            return evolve(known, status=status, reason_code=code, reason=reason)
        return FindingOutcome(finding=finding, status=status, reason_code=code, reason=reason)


def not_attempted(findings: Iterable[Finding]) -> list[Left]:
    """What is said of findings until they have had their turn."""
    return [
        Left(finding, "deferred", "not_attempted", "the run ended before its turn") for finding in findings
    ]
