"""Taking as much of a backlog as the budget holds, most severe first."""

from collections.abc import Callable, Mapping, Sequence

from prc.diffs import Diffs
from prc.model.contract import Case, Part
from prc.model.finding import SEVERITIES, Finding
from prc.model.tree import Tree
from prc.sources.base import touched_lines
from prc.tree.measure import cost_of, file_changes

_Line = tuple[str, int, int]


class Fitter:
    """Goes by each fix's own edits, and by what a draft turned out to cost once its follow-ons were in."""

    def __init__(self, left: Mapping[str, int], base: Tree, alone: Callable[[Finding], Part]) -> None:
        self._left, self._alone = left, alone
        self._diffs = Diffs(base)
        self._known: dict[str, tuple[set[str], set[_Line]]] = {}
        self._room = self._left["max_changed_lines"]
        self._estimate = 0

    def fit(self, findings: Sequence[Finding]) -> list[Finding]:
        """Those that fit, in the order given."""
        paths: set[str] = set()
        lines: set[_Line] = set()
        taken = set()
        for finding in sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity)):
            more_paths, more_lines = self._touched(finding)
            more_paths, more_lines = more_paths - paths, more_lines - lines
            if (
                len(paths) + len(more_paths) <= self._left["max_files"]
                and len(lines) + len(more_lines) <= self._room
            ):
                paths |= more_paths
                lines |= more_lines
                taken.add(finding.id)
        self._estimate = len(lines)
        return [finding for finding in findings if finding.id in taken]

    def overshoots(self, case: Case) -> bool:
        """Whether the draft of the last fit is over the budget. The next fit is then smaller."""
        lines = cost_of(file_changes(case.base, case.candidate, case.change.paths))["max_changed_lines"]
        if lines <= self._left["max_changed_lines"]:
            return False
        self._room = min(self._estimate - 1, self._estimate * self._left["max_changed_lines"] // lines)
        return True

    def start_over(self) -> None:
        """Forget what a draft cost, since some of its fixes are now left out."""
        self._room = self._left["max_changed_lines"]

    def _touched(self, finding: Finding) -> tuple[set[str], set[_Line]]:
        if finding.id not in self._known:
            part = self._alone(finding)
            self._known[finding.id] = set(part.splices), touched_lines(self._diffs, part)
        return self._known[finding.id]
