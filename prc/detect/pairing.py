"""Which findings of a changed tree are the old ones, and which are new.

Fingerprints are compared as multisets. Position only decides which of several equal findings is which.
"""

import bisect
from collections import defaultdict, deque
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from attrs import evolve

from prc.detect.cache import Reports
from prc.diffs import SourceText
from prc.model.change import Splice, content_of
from prc.model.finding import Finding
from prc.model.tree import Tree


class Pairing(NamedTuple):
    """The findings of a base, against those of a changed tree."""

    kept: dict[str, Finding]  # the old finding's ID -> the finding as it now stands
    gone: list[Finding]
    new: list[Finding]
    unknown: list[Finding]  # old findings in files that were not scanned again


def pair_up(
    before: Iterable[Finding],
    after: Reports,
    trees: tuple[Tree, Tree],
    splices: Mapping[str, Sequence[Splice]],
    targets: Collection[str],
) -> Pairing:
    """Pair the findings. Where it is unclear which of equal ones is gone, it is not one of `targets`."""
    pairing = Pairing({}, [], [], [])
    files: dict[str, tuple[list[Finding], list[Finding]]] = defaultdict(lambda: ([], []))
    for finding in sorted(before, key=lambda finding: finding.id not in targets):
        files[finding.path or ""][0].append(finding)
    for report in after.values():
        for finding in report.findings:
            files[finding.path or ""][1].append(finding)
    for path, (old, new) in files.items():
        places = (
            _SharedPositions(content_of(trees[0], path), content_of(trees[1], path), splices[path])
            if path in splices
            else None
        )
        for key in _KEYS:
            waiting: dict[Hashable, deque[Finding]] = defaultdict(deque)
            for finding in old:
                waiting[key(finding, places, 0)].append(finding)
            unpaired = []
            for finding in new:
                if same := waiting.get(key(finding, places, 1)):
                    pairing.kept[same.popleft().id] = finding
                else:
                    unpaired.append(finding)
            old, new = [finding for finding in old if finding.id not in pairing.kept], unpaired
        pairing.new.extend(new)
        for finding in old:
            if not finding.is_compliance:
                (pairing.gone if path in after[finding.scanner].scanned else pairing.unknown).append(finding)
            elif finding.id not in targets:  # no scanner sees it, so it stays until its own fix is judged
                pairing.kept[finding.id] = _moved(finding, places)
            else:
                (pairing.gone if places else pairing.unknown).append(finding)
    return pairing


class _SharedPositions:
    """Positions on either side of a file's splices, in terms that both sides share."""

    def __init__(self, old: bytes, new: bytes, splices: Sequence[Splice]) -> None:
        self._sources = SourceText(old), SourceText(new)
        self._starts: tuple[list[int], list[int]] = [], []
        self._ends: tuple[list[int], list[int]] = [], []
        shift = 0
        for splice in splices:
            self._starts[0].append(splice.start)
            self._ends[0].append(splice.end)
            self._starts[1].append(splice.start + shift)
            shift += len(splice.text) - (splice.end - splice.start)
            self._ends[1].append(splice.end + shift)

    def offset(self, side: int, line: int, column: int) -> int:
        """The offset in the new file. All that lies in a splice is at the start of its text."""
        offset = self._sources[side].offset_of(line, column)
        index = bisect.bisect_right(self._starts[side], offset) - 1
        if index < 0:
            return offset
        if offset < self._ends[side][index]:
            return self._starts[1][index]
        return offset - self._ends[side][index] + self._ends[1][index]

    def is_rewritten(self, side: int, line: int, column: int) -> bool:
        """Whether the position lies in a splice."""
        offset = self._sources[side].offset_of(line, column)
        index = bisect.bisect_right(self._starts[side], offset) - 1
        return index >= 0 and offset < self._ends[side][index]

    def line(self, side: int, line: int, column: int) -> int:
        """The line in the new file."""
        return self._sources[1].line_at(self.offset(side, line, column))


def _moved(finding: Finding, places: _SharedPositions | None) -> Finding:
    if not (places and finding.line):
        return finding
    old = finding.locations[0]
    line, end_line = places.line(0, finding.line, 1), old.end_line and places.line(0, old.end_line, 1)
    return evolve(finding, locations=(evolve(old, line=line, end_line=end_line),))


def _at_one_offset(finding: Finding, places: _SharedPositions | None, side: int) -> Hashable:
    line, column = _position(finding)
    return finding.fingerprint, places.offset(side, line, column) if places and line else (line, column)


def _on_one_line(finding: Finding, places: _SharedPositions | None, side: int) -> Hashable:
    line, column = _position(finding)
    return finding.fingerprint, places.line(side, line, column) if places and line else line


def _reworded(finding: Finding, places: _SharedPositions | None, side: int) -> Hashable:
    """A message may quote code that a fix changed, though the place that it is about is untouched."""
    line, column = _position(finding)
    if not (places and line) or places.is_rewritten(side, line, column):
        return side, finding.id
    return finding.scanner, finding.rule, places.offset(side, line, column)


def _anywhere(finding: Finding, _: _SharedPositions | None, side: int) -> Hashable:
    """A weakness that turns up elsewhere is a new one, whatever else was fixed."""
    return finding.fingerprint if finding.category == "quality" else (side, finding.id)


def _position(finding: Finding) -> tuple[int, int]:
    return (finding.line, finding.locations[0].column or 1) if finding.line else (0, 0)


_KEYS = (_at_one_offset, _on_one_line, _reworded, _anywhere)  # from the surest sign of being the same finding
