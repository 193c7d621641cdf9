"""What a run has done so far, and the files that go with its record."""

from collections.abc import Sequence

from attrs import evolve

from prc.diffs import Diffs
from prc.model.agent import AgentExecution, AgentFailure
from prc.model.change import Change, Refusal, sha256
from prc.model.contract import Part, placements
from prc.model.finding import Finding
from prc.model.run import (
    Attempt,
    Candidate,
    FindingOutcome,
    FindingStatus,
    Fix,
    FixStatus,
    Span,
    TerminalState,
)
from prc.model.tree import Tree
from prc.model.verdict import Proof, Verdict
from prc.records import store

# When several things went wrong, the run ends in the state that comes first here.
_GRAVITY: tuple[TerminalState, ...] = (
    "cancelled",
    "error",
    "baseline_failed",
    "environment_failed",
    "provider_failed",
    "candidate_rejected",
    "stopped_by_policy_or_budget",
    "provider_stopped",
)


def link_to(call: AgentExecution | AgentFailure) -> dict[str, str]:
    """The field by which an attempt refers to a call."""
    return {"provider_execution_id" if isinstance(call, AgentExecution) else "provider_failure_id": call.id}


class Ledger:
    """Only the thread of the run writes to it."""

    def __init__(self) -> None:
        self.attempts: list[Attempt] = []
        self.candidates: list[Candidate] = []
        self.fixes: list[Fix] = []
        self.outcomes: dict[str, FindingOutcome] = {}  # by finding ID, for scanner findings
        self.left: dict[str, Refusal] = {}  # by assertion ID
        self.calls: list[AgentExecution | AgentFailure] = []
        self.calls_of: dict[str, list[str]] = {}  # finding ID -> call IDs
        self.suppressions: dict[str, str] = {}
        self.stops: dict[str, TerminalState] = {}  # by reason
        self.files: dict[str, bytes] = {}
        self._diffs: Diffs | None = None

    @property
    def stopped_by(self) -> TerminalState | None:
        """The terminal state, if anything has kept the run from doing all that it could."""
        return next((state for state in _GRAVITY if state in self.stops.values()), None)

    def stop(self, state: TerminalState, reason: str) -> None:
        """Note a reason for which the run does not end cleanly."""
        self.stops[reason] = state

    def settle(
        self, finding: Finding, status: FindingStatus, code: str, reason: str, fix: Fix | None = None
    ) -> None:
        """Say what became of a scanner finding. The record shows it as the first scan reported it."""
        known = self.outcomes.get(finding.id)
        self.outcomes[finding.id] = FindingOutcome(
            finding=known.finding if known else finding,
            status=status,
            reason_code=code,
            reason=reason,
            fix=fix.number if fix else known.fix if known else None,
        )

    def called(self, finding: Finding | None, call: AgentExecution | AgentFailure) -> None:
        """Keep the record of a provider call: for a scanner finding, or else for the next attempt."""
        self.calls.append(call)
        if finding:
            self.calls_of.setdefault(finding.id, []).append(call.id)
        if isinstance(call, AgentFailure) and call.reason_code == "cancelled":
            self.stop("cancelled", "the run was interrupted")

    def unclaimed_call(self) -> AgentExecution | AgentFailure | None:
        """The last call, if neither a finding nor an attempt refers to it."""
        claimed: set[str | None] = {name for names in self.calls_of.values() for name in names}
        for attempt in self.attempts:
            claimed |= {attempt.provider_execution_id, attempt.provider_failure_id}
        return self.calls[-1] if self.calls and self.calls[-1].id not in claimed else None

    def outcomes_with_calls(self) -> tuple[FindingOutcome, ...]:
        """What became of each scanner finding, with the calls that were made for it."""
        return tuple(
            evolve(outcome, provider_call_ids=tuple(self.calls_of[name]))
            if name in self.calls_of
            else outcome
            for name, outcome in self.outcomes.items()
        )

    def verified(
        self, base: Tree, change: Change, parts: Sequence[Part], proofs: Sequence[Proof]
    ) -> list[Fix]:
        """Keep the parts of an accepted change, with the bytes that delivery needs."""
        self.files |= store.files_of(base, change)
        spans: dict[int, list[Span]] = {id(part): [] for part in parts}
        for path, placed in placements(parts).items():
            for part, splice, start, end in placed:
                spans[id(part)].append(Span(path, splice.start, splice.end, start, end))
        return [
            self._fix(base, part, "verified", len(self.attempts), proof=proof, spans=tuple(spans[id(part)]))
            for part, proof in zip(parts, proofs, strict=True)
        ]

    def kept_out(
        self, base: Tree, part: Part, verdict: Verdict, attempt: int, rerun: str | None = None
    ) -> Fix:
        """Keep a fix that was rejected or is uncertain, as a diff with its reason."""
        status: FixStatus = "rejected" if verdict.outcome == "fail" else "uncertain"
        fix = self._fix(base, part, status, attempt, verdict=verdict, rerun=rerun)
        for finding in part.findings:
            if finding.id in self.outcomes:
                self.settle(finding, status, verdict.code, f"its fix {verdict.reason}", fix)
        return fix

    def _fix(
        self,
        base: Tree,
        part: Part,
        status: FixStatus,
        attempt: int,
        *,
        proof: Proof | None = None,
        spans: tuple[Span, ...] = (),
        verdict: Verdict | None = None,
        rerun: str | None = None,
    ) -> Fix:
        if self._diffs is None or self._diffs.base is not base:
            self._diffs = Diffs(base)
        number, diff = len(self.fixes) + 1, self._diffs.of(part.splices)
        fix = Fix(
            number=number,
            attempt=attempt,
            status=status,
            title=self._title(part),
            rule=part.rule,
            other_rules=part.other_rules or None,
            authors=part.authors,
            trust=part.trust,
            finding_ids=tuple(finding.id for finding in part.findings),
            paths=tuple(sorted(part.splices)),
            proof=proof,
            spans=spans,
            verdict=verdict,
            rerun=rerun,
            diff_path=f"{store.DIFFS}/{number:04}-{status}.diff",
            diff_sha256=sha256(diff),
        )
        self.files[fix.diff_path] = diff
        self.fixes.append(fix)
        return fix

    def _title(self, part: Part) -> str:
        if not part.findings:
            return f"{part.rule} in {next(iter(part.splices))}"
        first = part.findings[0]
        first = self.outcomes[first.id].finding if first.id in self.outcomes else first
        return first.label
