"""The seam between a run and the places that changes come from. A source is untrusted, and writes nothing."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from attrs import field, frozen

from prc.diffs import Diffs
from prc.model.agent import Call, Task
from prc.model.change import Change, Refusal, Suggestion
from prc.model.contract import Contract, Goal, Part, Trust
from prc.model.finding import Finding
from prc.model.run import FindingStatus, TerminalState
from prc.model.tree import Tree
from prc.model.verdict import Verdict
from prc.paths import is_normal

Cost = Counter[str]  # by the name of a limit, such as `max_files`
# The files of a change that the project keeps formatted, as its formatter has them.
Formatted = Callable[[Tree, Change], Mapping[str, bytes]]
GateSet = Literal["repair", "assertion_proposal", "fixes", "test_fixes", "untrusted_fixes", "any_change"]


class Left(NamedTuple):
    """A finding that stays unfixed, and why."""

    finding: Finding
    status: FindingStatus
    code: str
    reason: str
    ends_as: tuple[TerminalState, str] | None = None  # if it keeps the run from ending cleanly


@frozen(kw_only=True)
class Terms:
    """What a change is held to."""

    gate_set: GateSet
    fixer_id: str
    allowed: Mapping[str, Collection[str]]  # the paths that a fix may touch, by finding ID or by "" for none
    goals: Sequence[Goal] = ()  # besides those that follow from the findings
    provider: str | None = None
    contract_fields: Mapping[str, Any] = field(factory=dict)
    call: Call | None = None  # which the attempt refers to
    accepted_doubts: Collection[str] = ()  # the codes of the verdicts that a person has read and accepted


@frozen(kw_only=True)
class Single:
    """One change, which passes or fails as a whole."""

    terms: Terms
    finding: Finding | None
    write: Callable[[Contract], Change]
    author: str
    trust: Trust


class FollowOns(NamedTuple):
    """What deterministic fixes may add to their first edits."""

    fix: Callable[[Finding, Tree], Suggestion | None]  # for a finding as it stands in a changed tree
    format: Formatted
    # For a change, and its new findings that have no fix: new layouts by path, each with its rule.
    wrap: Callable[[Tree, Change, Iterable[Finding]], Mapping[str, Sequence[tuple[str, Suggestion]]]]


@frozen(kw_only=True)
class Batch:
    """Separate fixes, of which a search keeps those that pass."""

    terms: Terms
    parts: Sequence[Part]  # each has one finding. They may overlap only if there are `follow_ons`
    follow_ons: FollowOns | None = None


@frozen(kw_only=True)
class NoChange:
    """An attempt that ended before there was a change to judge."""

    finding: Finding
    task_id: str
    started_at: str
    outcome: Literal["rejected", "provider_stopped", "provider_failed"] = "rejected"
    code: str = "verification_rejected"
    reason: str
    call: Call | None = None


class Proposal(NamedTuple):
    """A source's answer for some findings."""

    change: Single | Batch | NoChange | None = None
    left: Sequence[Left] = ()


class Source(ABC):
    """An origin of changes. The defaults suit one that fixes a single finding, once."""

    activity = "preparing the change"  # what `propose` does, for the progress line
    in_batches = False  # whether it proposes a `Batch`

    @abstractmethod
    def propose(self, base: Tree, findings: Sequence[Finding]) -> Proposal:
        """What to try for findings that `take` chose, as they stand in the base."""

    def preview(self, base: Tree, finding: Finding) -> Task | Refusal | None:
        """For a dry run: what a provider would be sent, or why it would not be asked."""
        return None

    def take(self, waiting: Sequence[Finding]) -> Sequence[Finding]:
        """The findings for the next attempt."""
        return waiting[:1]

    def least_cost(self, finding: Finding) -> Cost:
        """The budget without which it is not worth asking about a finding."""
        return Counter()

    def likely_cost(self, base: Tree, findings: Sequence[Finding]) -> Cost:
        """The budget to ask for, when these findings did not fit."""
        return sum(map(self.least_cost, findings), Counter())

    def retries(self, kept_out: Mapping[str, Verdict]) -> Sequence[str]:
        """The IDs of the findings to ask about again, given the verdicts against the last proposal."""
        return ()


def skipped(finding: Finding, code: str, reason: str) -> Left:
    """An assertion whose fix the policy does not let be tried."""
    end = f"{finding.rule} was skipped: {reason}"
    return Left(finding, "skipped", code, reason, ("stopped_by_policy_or_budget", end))


def not_accepted(finding: Finding, code: str, reason: str) -> Left:
    """A finding whose single change was rejected, which ends the run."""
    end = f"the fix for {finding.label} was not accepted: {reason}"
    return Left(finding, "rejected", code, reason, ("candidate_rejected", end))


def whole_part(base: Tree, change: Change, finding: Finding | None, author: str, trust: Trust) -> Part:
    """A change as a single part."""
    diffs = Diffs(base)
    splices = dict.fromkeys(filter(is_normal, change.paths), ()) | {
        path: tuple(diffs.source(path).splices(content))
        for path, content in (
            dict.fromkeys(change.deleted, b"") | {e.path: e.content for e in change.edits}
        ).items()
        if is_normal(path)
    }
    return Part(
        findings=(finding,) if finding else (),
        rule=finding.rule if finding else "change",
        authors=(author,),
        trust=trust,
        splices=splices,
        deleted=change.deleted,
    )


def touched_lines(diffs: Diffs, part: Part) -> set[tuple[str, int, int]]:
    """The lines that a part costs: a path, and a removed line or the nth line added there."""
    hunks = [(path, h) for path, splices in part.splices.items() for h in diffs.source(path).hunks(splices)]
    removed = {(path, line, -1) for path, hunk in hunks for line in range(hunk.start, hunk.end)}
    return removed | {(path, hunk.start, n) for path, hunk in hunks for n in range(len(hunk.lines))}
