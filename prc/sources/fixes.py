"""Deterministic fixes of scanner findings: the scanner's own, those of fixers, and upgrades."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from attrs import evolve, frozen

from prc.diffs import Diffs
from prc.fixers.registry import FIXERS
from prc.fixers.upgrade.locks import is_lock
from prc.gates.anti_gaming.judges import holds_tests
from prc.model.change import Refusal, Suggestion
from prc.model.contract import Part
from prc.model.finding import Finding, Fixer
from prc.model.tree import Tree
from prc.sources.base import Batch, Cost, FollowOns, GateSet, Left, Proposal, Source, Terms, touched_lines

# Each kind has batches of its own, since each has its own postcondition or proof.
FixKind = Literal["scanner", "fixer", "upgrade", "lock", "test"]
FIXER_IDS: dict[FixKind, str] = {
    "scanner": "prc.scanner-fixes@0.1",
    "fixer": "prc.built-in-fixes@0.1",
    "upgrade": "prc.dependency-upgrades@0.1",
    "lock": "prc.lock-upgrades@0.1",
    "test": "prc.scanner-fixes@0.1",
}


@frozen
class Suggestions:
    """The deterministic fix of each finding."""

    fixers: Sequence[Fixer]  # asked before the built-in ones
    unsafe: bool  # whether fixes that their authors call unsafe are wanted
    may_fix: Callable[[Finding], bool]

    def of(self, finding: Finding, tree: Tree) -> tuple[FixKind, Suggestion | Refusal | None]:
        """The scanner's own fix, or else the first answer of a fixer."""
        kind: FixKind = "fixer"
        if finding.dependency:
            kind = "lock" if is_lock(finding.path or "") else "upgrade"
        answer: Suggestion | Refusal | None
        if finding.suggestion and not finding.dependency:
            kind, answer = "test" if holds_tests(finding.path or "") else "scanner", finding.suggestion
        else:
            answers = (fixer.suggest(finding, tree) for fixer in (*self.fixers, *FIXERS))
            answer = next((answer for answer in answers if answer is not None), None)
        if isinstance(answer, Suggestion):
            size = tree.inventory.entries[finding.path or ""].size
            if not is_well_formed(answer, size):
                why = f"the fix of {answer.author} overlaps itself or leaves the file"
                answer = Refusal("malformed_fix", why)
        return kind, answer

    def wanted(self, kind: FixKind, finding: Finding, tree: Tree) -> Suggestion | None:
        """The fix, if it is of that kind and may be tried."""
        found, answer = self.of(finding, tree) if self.may_fix(finding) else (None, None)
        if found == kind and isinstance(answer, Suggestion) and (answer.safety == "safe" or self.unsafe):
            return answer
        return None


def is_well_formed(suggestion: Suggestion, size: int) -> bool:
    """Whether its splices are disjoint and inside a file of that size."""
    bounds = [bound for splice in sorted(suggestion.splices) for bound in (splice.start, splice.end)]
    return bool(bounds) and bounds == sorted(bounds) and bounds[0] >= 0 and bounds[-1] <= size


class Fixes(Source):
    """The fixes of one kind. Each may touch only the file of its finding."""

    in_batches = True

    def __init__(self, kind: FixKind, follow_ons: FollowOns, batch_size: int | None) -> None:
        self._kind, self._follow_ons, self._batch_size = kind, follow_ons, batch_size

    def take(self, waiting: Sequence[Finding]) -> Sequence[Finding]:
        return waiting[: self._batch_size]

    def propose(self, base: Tree, findings: Sequence[Finding]) -> Proposal:
        parts, left = [], []
        for finding in findings:
            if part := self._part(base, finding):
                parts.append(part)
            else:
                why = "after other fixes, it no longer has one of its own"
                left.append(Left(finding, "unfixed", "no_fix", why))
        allowed = {finding.id: [finding.path or ""] for finding in findings}
        gate_set: GateSet = "test_fixes" if self._kind == "test" else "fixes"
        terms = Terms(gate_set=gate_set, fixer_id=FIXER_IDS[self._kind], allowed=allowed)
        return Proposal(Batch(terms=terms, parts=parts, follow_ons=self._follow_ons), left)

    def likely_cost(self, base: Tree, findings: Sequence[Finding]) -> Cost:
        """Twice the fixes' own lines, which leaves room for what follows from them."""
        diffs, parts = Diffs(base), filter(None, (self._part(base, finding) for finding in findings))
        return Counter(
            max_attempts=math.ceil(len(findings) / (self._batch_size or len(findings))),
            max_files=len({finding.path for finding in findings}),
            max_changed_lines=2 * sum(len(touched_lines(diffs, part)) for part in parts),
        )

    def _part(self, base: Tree, finding: Finding) -> Part | None:
        if not (fix := self._follow_ons.fix(finding, base)):
            return None
        return Part(
            findings=(evolve(finding, suggestion=fix),),
            rule=finding.rule,
            authors=(fix.author,),
            trust=fix.safety,
            splices={finding.path or "": fix.splices},
        )
