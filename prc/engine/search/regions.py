"""Rounds of splices on one file, composed into disjoint splices on its first bytes."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from attrs import field, frozen

from prc.diffs import split_lines
from prc.model.change import Splice, Suggestion, spliced
from prc.model.finding import Finding


@frozen(eq=False)
class AppliedFix:
    """One suggestion, applied in one round."""

    root: Finding | None  # the base's finding that it fixes; None when it tidies up after other steps
    rule: str
    suggestion: Suggestion
    follows: bool = False  # it was written for the bytes after other steps


class Region(NamedTuple):
    """A splice on the first bytes, and the steps that had a hand in it."""

    splice: Splice
    steps: tuple[AppliedFix, ...]


class _Piece(NamedTuple):
    """A region, or a splice of this round, at its place in the current bytes."""

    start: int
    end: int
    inserts: bool
    region: Region
    fresh: bool


@frozen
class Layers:
    """A file's first bytes, its current bytes, and the regions that lead from the one to the other."""

    first: bytes = field(repr=False)
    current: bytes = field(repr=False)
    regions: tuple[Region, ...] = ()

    @property
    def splices(self) -> list[Splice]:
        """The splices on the first bytes, in order."""
        return [region.splice for region in self.regions]

    def after(self, steps: Iterable[AppliedFix]) -> "Layers":
        """The file after one more round, whose steps are compatible and placed on the current bytes."""
        regions, shift = [], 0
        for cluster in _clusters(
            sorted([*self._placed(), *self._fresh(steps)], key=lambda p: (p.start, p.end))
        ):
            start, end = cluster[0].start, max(piece.end for piece in cluster)
            first_start = start - shift
            shift += sum(_growth(piece.region.splice) for piece in cluster if not piece.fresh)
            moved = (Splice(p.start - start, p.end - start, p.region.splice.text) for p in cluster if p.fresh)
            splice = Splice(first_start, end - shift, spliced(self.current[start:end], moved))
            if splice.text != self.first[splice.start : splice.end]:
                regions.append(Region(splice, tuple({s: None for p in cluster for s in p.region.steps})))
        return Layers(self.first, spliced(self.first, [region.splice for region in regions]), tuple(regions))

    def meets(self, suggestion: Suggestion) -> bool:
        """Whether a suggestion for the current bytes starts in what earlier rounds wrote."""
        start = min(splice.start for splice in suggestion.splices)
        return any(piece.start <= start <= piece.end for piece in self._placed())

    def _placed(self) -> Iterable[_Piece]:
        shift = 0
        for region in self.regions:
            start, splice = region.splice.start + shift, region.splice
            yield _Piece(start, start + len(splice.text), splice.start == splice.end, region, False)
            shift += _growth(splice)

    def _fresh(self, steps: Iterable[AppliedFix]) -> Iterable[_Piece]:
        shared: dict[Splice, list[AppliedFix]] = {}
        for step in steps:
            for splice in step.suggestion.splices:
                if splice.text != self.current[splice.start : splice.end]:
                    shared.setdefault(_narrowed(splice, self.current), []).append(step)
        return (
            _Piece(s.start, s.end, s.start == s.end, Region(s, tuple(by)), True) for s, by in shared.items()
        )


def _narrowed(splice: Splice, data: bytes) -> Splice:
    """Without the lines at its ends that it only repeats, which may hold other findings. One line stays."""
    old, new = deque(split_lines(data[splice.start : splice.end])), deque(split_lines(splice.text))
    start, end = splice.start, splice.end
    while len(old) > 1 and len(new) > 1 and old[0] == new[0]:
        start += len(old.popleft())
        new.popleft()
    while len(old) > 1 and len(new) > 1 and old[-1] == new[-1]:
        end -= len(old.pop())
        new.pop()
    return Splice(start, end, b"".join(new))


def _growth(splice: Splice) -> int:
    return len(splice.text) - (splice.end - splice.start)


def _clusters(pieces: Sequence[_Piece]) -> list[list[_Piece]]:
    """Pieces that overlap belong together. So do insertions at one place, whose order would be lost."""
    clusters: list[list[_Piece]] = []
    end = -1
    for piece in pieces:
        if piece.start < end or (piece.start == end and (piece.inserts or clusters[-1][-1].inserts)):
            clusters[-1].append(piece)
        else:
            clusters.append([piece])
        end = max(end, piece.end)
    return clusters


def compatible(steps: Iterable[AppliedFix], size: int) -> list[AppliedFix]:
    """As many of the steps as can go in one round, earlier ones first. Equal splices are shared."""
    taken = bytearray(2 * size + 1)  # odd cells are bytes, and even cells the gaps between them
    shared: set[Splice] = set()
    chosen = []
    for step in steps:
        own = [splice for splice in step.suggestion.splices if splice not in shared]
        cells = [
            (2 * s.start + 1, 2 * s.end) if s.start < s.end else (2 * s.start, 2 * s.start + 1) for s in own
        ]
        if all(taken.find(1, low, high) < 0 for low, high in cells):
            for low, high in cells:
                taken[low:high] = b"\1" * (high - low)
            shared.update(own)
            chosen.append(step)
    return chosen
