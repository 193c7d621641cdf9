"""Turning comparisons into a verdict, and naming the fix at fault."""

from collections.abc import Iterable, Sequence

from attrs import evolve

from prc.analysis.changes import IMPORT, is_code
from prc.gates.behaviour.comparing import Comparisons
from prc.gates.behaviour.noticed import Noticing
from prc.gates.tests import Tests
from prc.languages.base.comparison import Splices
from prc.model.contract import Case, Part, splices_of
from prc.model.evidence import Comparison, Evidence
from prc.model.finding import Finding, Location
from prc.model.verdict import Verdict, about, combined, failed, inconclusive
from prc.secrets import redact
from prc.text import plural, printable

_MAX_EXAMPLE = 400  # characters


class Behaviour:
    """It reads only the base and the parts, so a search's results serve the candidate too."""

    name = "behaviour"

    def __init__(self, tests: Tests) -> None:
        self._tests = tests
        self._comparisons, self._noticing = Comparisons(tests.runs), Noticing(tests)

    def judge(self, case: Case) -> Verdict:
        """Each part that should keep behaviour needs evidence. Any other must agree on the tests' own inputs."""
        changed = self._tests.changed(case)
        altering = {index: part for index, part in enumerate(case.parts) if changed.alterations(part)}
        keeping = {index: part for index, part in altering.items() if case.keeps_behaviour(part)}
        others = {
            i: part for i, part in altering.items() if i not in keeping and all(map(is_code, part.splices))
        }
        found = self._compared(case, {index: part for index, part in keeping.items() if part.findings})
        found |= zip(
            others, self._compare(case, [[part] for part in others.values()], recorded_only=True), strict=True
        )
        found |= self._noticed(
            case, {i: keeping[i] for i, c in found.items() if i in keeping and _is_open(c)}, found
        )
        problems = self._problems(case, found)
        if not problems:
            found |= self._together(case, keeping, found)
            problems = self._problems(case, found)
        kept = sum(bool(found[index].evidence) for index in keeping if index in found)
        proved = f"{plural(kept, 'fix')} showed the same behaviour" if kept else "no fix showed a difference"
        evidence = {index: comparison.evidence for index, comparison in found.items() if comparison.evidence}
        return evolve(combined(problems, proved if found else "no code changed"), evidence=evidence)

    precheck = judge

    def _compare(
        self, case: Case, fixes: Sequence[Sequence[Part]], *, recorded_only: bool = False
    ) -> list[Comparison]:
        """Each set of parts as one fix, without its new tests and its prose."""
        files = self._tests.changed(case).files
        splices = [{path: own for path, own in splices_of(parts).items() if path in files} for parts in fixes]
        return self._comparisons.of(case.base, splices, case.deadline, recorded_only=recorded_only)

    def _compared(self, case: Case, parts: dict[int, Part]) -> dict[int, Comparison]:
        """Each part alone. One that was written on top of others gets a second chance together with them."""
        found = dict(zip(parts, self._compare(case, [[part] for part in parts.values()]), strict=True))
        good = [part for index, part in parts.items() if found[index].evidence]
        again = {
            i: [part, *_beside(part, good)]
            for i, part in parts.items()
            if part.follows and not found[i].evidence
        }
        return found | dict(zip(again, self._compare(case, list(again.values())), strict=True))

    def _noticed(
        self, case: Case, parts: dict[int, Part], found: dict[int, Comparison]
    ) -> dict[int, Comparison]:
        answers = zip(parts, self._noticing.of(case, list(parts.values())), strict=True)
        return {
            index: Comparison((answer,))
            if isinstance(answer, Evidence)
            else Comparison(unknown=f"{found[index].unknown}; and {answer}")
            for index, answer in answers
        }

    def _together(
        self, case: Case, parts: dict[int, Part], found: dict[int, Comparison]
    ) -> dict[int, Comparison]:
        """What no part shows alone: one that only tidies up after others, and a file's edits to its imports."""
        kinds = {index: {each.kind for each in comparison.evidence} for index, comparison in found.items()}
        compared = {i: part for i, part in parts.items() if not part.findings or kinds[i] - {"noticed"}}
        fixes = {i: _beside(part, compared.values()) for i, part in compared.items() if not part.findings}
        tidied = {path for index in fixes for path in parts[index].splices}
        importing = {i: part for i, part in compared.items() if self._edits_imports(case, part)}
        last = {
            path: index for index, part in importing.items() for path in part.splices if path not in tidied
        }
        for index in last.values():
            if len(some := _beside(parts[index], importing.values())) > 1:
                fixes[index] = some
        answers = zip(fixes, self._compare(case, list(fixes.values())), strict=True)
        return {index: answer for index, answer in answers if index not in found or not answer.evidence}

    def _edits_imports(self, case: Case, part: Part) -> bool:
        return any(
            IMPORT.match(source.lines[line - 1])
            for file, item in self._tests.changed(case).alterations(part)
            for source, lines in zip(file.sources, file.lines(item), strict=True)
            for line in lines
        )

    def _problems(self, case: Case, found: dict[int, Comparison]) -> list[Verdict]:
        """A part that joins several findings' edits is laid to those whose own edit is at fault, if any is."""
        at_fault = [
            (case.parts[i], c) for i, c in sorted(found.items()) if self._objects(case, case.parts[i], c)
        ]
        own = [
            (f, _own_fix(f))
            for part, _ in at_fault
            if len(part.findings) > 1
            for f in part.findings
            if f.suggestion
        ]
        answers = self._comparisons.of(case.base, [fix for _, fix in own], case.deadline)
        alone = {
            finding.id: answer
            for (finding, _), answer in zip(own, answers, strict=True)
            if not answer.evidence
        }
        problems = []
        for part, comparison in at_fault:
            singly = [
                (alone[f.id], [f]) for f in part.findings if f.id in alone and case.keeps_behaviour(part)
            ]
            if comparison.difference:
                singly = [pair for pair in singly if pair[0].difference]
            for answer, findings in singly or [(comparison, list(part.findings))]:
                problems.append(about(_verdict_on(answer, self._place(case, part)), findings))
        return problems

    def _objects(self, case: Case, part: Part, comparison: Comparison) -> bool:
        """Without a comparison, a fix's own regression test may still speak for it, in `strength`."""
        if comparison.difference or comparison.evidence or not case.keeps_behaviour(part):
            return comparison.difference is not None
        return comparison.suspect or not self._tests.changed(case).tests_of(part)

    def _place(self, case: Case, part: Part) -> Location:
        file, item = self._tests.changed(case).alterations(part)[0]
        return Location(file.path, file.sources[1].line_at(item.start))


def _is_open(comparison: Comparison) -> bool:
    return not (comparison.evidence or comparison.difference or comparison.suspect)


def _beside(part: Part, others: Iterable[Part]) -> list[Part]:
    return [other for other in others if not other.splices.keys().isdisjoint(part.splices)]


def _own_fix(finding: Finding) -> Splices:
    return {finding.path or "": finding.suggestion.splices if finding.suggestion else ()}


def _verdict_on(comparison: Comparison, place: Location) -> Verdict:
    if example := comparison.difference:
        summary = printable(redact(example.summary))[:_MAX_EXAMPLE]
        return evolve(failed("behaviour_changed", summary, place), example=example)
    why = printable(redact(comparison.unknown or ""))[:_MAX_EXAMPLE]
    return evolve(inconclusive("no_evidence", f"may change behaviour: {why}", place), answerable=True)
