"""Whether the tests execute a change. That is enough only for one that changes behaviour on purpose."""

import bisect
from collections.abc import Callable
from typing import NamedTuple

from attrs import evolve

from prc.analysis.changes import IMPORT, ChangedFile, is_code
from prc.gates.tests import Tests
from prc.gates.unreached import why_unreached
from prc.model.change import Splice
from prc.model.contract import Case, Part, Placed
from prc.model.finding import Finding, Location
from prc.model.verdict import Proof, Verdict, about, inconclusive

_Splices = list[tuple[ChangedFile, Placed]]
# For a path, its executed lines in the base and, if it was run, in the candidate. None if not measured.
_Executed = Callable[[Case, str], tuple[frozenset[int], frozenset[int] | None] | None]


class Reach(NamedTuple):
    """How far the tests reach into a part, and what to say if that is not enough."""

    proof: Proof
    doubts: list[Verdict]


class ExecutedLines:
    """Goes by the lines that the tests executed."""

    def __init__(self, tests: Tests) -> None:
        self._tests = tests

    def forecast(self, case: Case, part: Part) -> Reach:
        """From the baseline alone."""
        return self._explained(case, part, *self._reach(case, part, self._executed_before))

    def measured(self, case: Case, part: Part) -> Reach:
        """From the runs on both sides."""
        return self._explained(case, part, *self._reach(case, part, self._executed))

    def _explained(self, case: Case, part: Part, proof: Proof, weak: _Splices) -> Reach:
        if not weak:
            return Reach(proof, [])
        file, item = weak[0]
        kinds = self._tests.kinds_for(case, file.path)
        if proof == "not_measured":
            why = "prc cannot measure whether a test executes it"
        elif kinds:
            items = [placed for other, placed in weak if other is file]
            why = why_unreached(file, items, self._tests.runs.baseline(case.base, kinds[0]))
        else:
            why = "no test executes it"
        why = self._tests.blind_spot(case, file.path) or why
        place = Location(file.path, file.sources[1].line_at(item.start))
        doubt = evolve(inconclusive(proof, f"may change behaviour, and {why}", place), answerable=True)
        return Reach(proof, [about(doubt, _writers(part, weak))])

    def _reach(self, case: Case, part: Part, executed_in: _Executed) -> tuple[Proof, _Splices]:
        """The part's proof, and the splices that make it weak."""
        alterations = self._tests.changed(case).alterations(part)
        code = [(file, item) for file, item in alterations if is_code(file.path)]
        if not code:
            return (
                "not_measured" if alterations else "exact",
                [] if case.contract.assertion_id else alterations,
            )
        answers = []
        for file, item in code:
            executed = executed_in(case, file.path)
            if executed is None:
                return "not_measured", code
            answer = _exercised if part.trust == "proposed" else _wholly_executed
            answers.append(answer(file, item, *executed))
        weak = [pair for pair, answer in zip(code, answers, strict=True) if answer is False]
        if part.trust == "proposed":
            # Lines that it only adds, such as a new handler, may stay unexecuted. Lines that it replaces may not.
            weak = [(file, item) for file, item in weak if file.ran(0, file.lines(item)[0], ())]
            weak = weak if any(answers) and self._flagged_lines_ran(case, part) else weak or code
        elif not any(answers):
            weak = weak or code
        if weak:
            return "not_executed", weak
        if blind := [(file, item) for file, item in code if self._tests.blind_spot(case, file.path)]:
            return "not_measured", blind
        hidden = [(file, item) for file, item in code if file.shares_a_line(item)]
        return "not_measured" if hidden else "executed", hidden

    def _flagged_lines_ran(self, case: Case, part: Part) -> bool:
        """A proposal's own test counts only if it fails on the base, so the old tests must reach the finding."""
        files = self._tests.changed(case).files
        for finding in part.findings:
            if (
                finding.line
                and finding.path in files
                and (executed := self._executed_before(case, finding.path))
            ):
                ran = files[finding.path].ran(0, [finding.line], executed[0])
                if ran and not any(ran):
                    return False
        return True

    def _executed_before(self, case: Case, path: str) -> tuple[frozenset[int], None] | None:
        kinds = self._tests.kinds_for(case, path)
        lines = self._tests.runs.baseline(case.base, kinds[0]).executed if kinds else {}
        return None if lines is None else (lines.get(path, frozenset()), None)

    def _executed(self, case: Case, path: str) -> tuple[frozenset[int], frozenset[int]] | None:
        kinds, before = self._tests.kinds_for(case, path), self._executed_before(case, path)
        after = self._tests.run_of(case, kinds[0]).executed if kinds else {}
        return None if before is None or after is None else (before[0], after.get(path, frozenset()))


def _wholly_executed(
    file: ChangedFile, item: Placed, before: frozenset[int], after: frozenset[int] | None
) -> bool | None:
    """Whether all the statements that a splice replaces ran, and one that it writes. None if it has none."""
    old_lines, new_lines = file.lines(item)
    old, new = file.ran(0, old_lines, before), file.ran(1, new_lines, after or ())
    if not (old or new):
        return None
    if after is None:  # a forecast, in which an insertion runs if the statement after it did
        return all(old or file.ran(0, [file.sources[0].line_at(item.splice.end)], before))
    return all(old) and (any(new) or not new)


def _exercised(
    file: ChangedFile, item: Placed, before: frozenset[int], after: frozenset[int] | None
) -> bool | None:
    """Whether some statement of a splice ran. A new guard's `raise` need not, and a new import proves nothing."""
    if after is None:
        return True
    old_lines, new_lines = file.lines(item)
    written = [line for line in new_lines if not IMPORT.match(file.sources[1].lines[line - 1])]
    ran = file.ran(1, written, after) or file.ran(0, old_lines, before)
    return any(ran) if ran else None


def _writers(part: Part, weak: _Splices) -> list[Finding]:
    """The findings whose unsafe fixes wrote the weak splices. Others may only share an import with them."""
    spans = sorted((item.splice.start, item.splice.end) for _, item in weak)

    def wrote(splice: Splice) -> bool:
        index = bisect.bisect_left(spans, splice.start, key=lambda span: span[1])
        return index < len(spans) and spans[index][0] <= splice.end

    risky = [
        finding for finding in part.findings if not finding.suggestion or finding.suggestion.safety != "safe"
    ]
    return [f for f in risky if f.suggestion and any(map(wrote, f.suggestion.splices))] or risky
