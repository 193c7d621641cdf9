"""What is learnt of one fix, stage by stage."""

from attrs import Factory, define

from prc.model.evidence import Comparison, Counterexample, Evidence, EvidenceKind


class NotComparedError(Exception):
    """A part of a fix for which there can be no evidence."""

    def __init__(
        self, reason: str, *, suspect: bool = False, differed: bool = False, agreed: bool = False
    ) -> None:
        self.reason, self.suspect, self.differed, self.agreed = reason, suspect, differed, agreed


@define
class PieceVerdict:
    """Evidence counts only if no part of the fix is left without any."""

    evidence: list[Evidence] = Factory(list)
    fallback: list[Evidence] = Factory(list)  # for its functions, if calls show nothing either way
    gap: NotComparedError | None = None
    claim: list[tuple[str, str]] = Factory(list)  # differences, each with a test that should confirm it
    suspicions: list[tuple[str, str]] = Factory(
        list
    )  # claims that hold only if the old code passes their test
    difference: Counterexample | None = None

    def miss(self, gap: NotComparedError) -> None:
        """Note a part with no evidence. The first reason stands, unless a later one is a sign of harm."""
        if self.gap:
            gap.agreed = self.gap.agreed = False
        if self.gap is None or (gap.suspect, gap.differed) > (self.gap.suspect, self.gap.differed):
            self.gap = gap

    def drop_claim(self, evidence: Evidence) -> None:
        """Each of the claim's tests meets an undefined name in the old code too."""
        if self.claim == self.suspicions:
            self.claim = []
            self.evidence.append(evidence)

    def comparison(self) -> Comparison:
        """The answer, with one item for each kind of evidence."""
        if self.difference:
            return Comparison(difference=self.difference)
        if self.claim:
            return Comparison(
                unknown="the two sides differed, but not when each was run afresh",
                suspect=True,
                differed=True,
            )
        if gap := self.gap:
            return Comparison(
                unknown=gap.reason, suspect=gap.suspect, differed=gap.differed, agreed=gap.agreed
            )
        found = self.evidence or [Evidence("same_operations", 1)]  # no code that runs has changed
        kinds: dict[EvidenceKind, list[Evidence]] = {}
        for evidence in found:
            kinds.setdefault(evidence.kind, []).append(evidence)
        return Comparison(evidence=tuple(_merged(kind, some) for kind, some in kinds.items()))


def _merged(kind: EvidenceKind, some: list[Evidence]) -> Evidence:
    assumes = tuple(dict.fromkeys(assumption for evidence in some for assumption in evidence.assumes))
    return Evidence(kind, sum(evidence.count or 0 for evidence in some) or 1, assumes)
