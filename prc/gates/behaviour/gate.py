"""Turning comparisons into a verdict, and naming the fix at fault."""

from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve

from prc.analysis.changes import IMPORT, is_code
from prc.detect.categories import sensitive_kind
from prc.gates.anti_gaming.judges import holds_tests
from prc.gates.behaviour.comparing import Comparisons
from prc.gates.behaviour.noticed import Noticing
from prc.gates.tests import Tests
from prc.model.contract import Case, Part, splices_of
from prc.model.evidence import Comparison, Evidence
from prc.model.finding import Location
from prc.model.verdict import Verdict, about, combined, failed, inconclusive
from prc.secrets import redact
from prc.text import plural, printable

_MAX_REASON = 400  # characters
_Parts = Mapping[int, Part]  # by their index in the case
_Found = dict[int, Comparison]  # likewise


class Behaviour:
    """It reads only the base and the parts, so a search's results serve the candidate too."""

    name = "behaviour"

    def __init__(self, tests: Tests) -> None:
        self._tests = tests
        self._comparisons, self._noticing = Comparisons(tests.runs), Noticing(tests)

    def judge(self, case: Case) -> Verdict:
        """Each part that should keep behaviour needs evidence. Any other must agree on the tests' own inputs."""
        changed = self._tests.changed(case)
        altering = {i: part for i, part in enumerate(case.parts) if changed.alterations(part)}
        keeping = {i: part for i, part in altering.items() if case.keeps_behaviour(part)}
        others = {
            i: [part] for i, part in altering.items() if i not in keeping and any(map(is_code, part.splices))
        }
        found = self._alone(case, {i: part for i, part in keeping.items() if part.findings})
        found |= self._noticed(case, found)
        found |= self._compare(case, others, recorded_only=True)
        if not (problems := self._problems(case, found)):
            found |= self._together(case, keeping, found)
            problems = self._problems(case, found)
        evidence = {i: comparison.evidence for i, comparison in found.items() if comparison.evidence}
        proved = f"no difference was found, with evidence for {plural(len(evidence), 'fix')}"
        return evolve(combined(problems, proved if altering else "no code changed"), evidence=evidence)

    precheck = judge

    def _compare(
        self, case: Case, fixes: Mapping[int, Sequence[Part]], *, recorded_only: bool = False
    ) -> _Found:
        """Each set of parts as one fix, without its new tests and its prose."""
        files = self._tests.changed(case).files
        splices = [
            {path: own for path, own in splices_of(parts).items() if path in files}
            for parts in fixes.values()
        ]
        answers = self._comparisons.of(case.base, splices, case.deadline, recorded_only=recorded_only)
        return {i: _for_its_place(case.parts[i], answer) for i, answer in zip(fixes, answers, strict=True)}

    def _alone(self, case: Case, parts: _Parts) -> _Found:
        """A part that was written on top of others gets a second chance, together with those that passed."""
        found = self._compare(case, {i: [part] for i, part in parts.items()})
        good = [part for i, part in parts.items() if found[i].evidence]
        again = {
            i: [part, *_beside(part, good)]
            for i, part in parts.items()
            if part.follows and not found[i].evidence
        }
        for i, answer in self._compare(case, again).items():
            if answer.evidence or answer.difference or answer.suspect:
                found[i] = answer
            elif found[i].difference:  # which may only have come from the want of the others
                found[i] = evolve(answer, suspect=True)
        return found

    def _noticed(self, case: Case, found: _Found) -> _Found:
        waiting = [
            i for i, answer in found.items() if not (answer.evidence or answer.difference or answer.suspect)
        ]
        result = {}
        for i, answer in zip(waiting, self._noticing.of(case, [case.parts[i] for i in waiting]), strict=True):
            unknown = Comparison(unknown=f"{found[i].unknown}; and {answer}")
            result[i] = Comparison((answer,)) if isinstance(answer, Evidence) else unknown
        return result

    def _together(self, case: Case, parts: _Parts, found: _Found) -> _Found:
        """What no part shows alone: one that only tidies up after others, and a file's edits to its imports."""
        noticed = {
            i for i, answer in found.items() if all(each.kind == "noticed" for each in answer.evidence)
        }
        compared = {i: part for i, part in parts.items() if i not in noticed}
        fixes = {i: _beside(part, compared.values()) for i, part in compared.items() if not part.findings}
        tidied = {path for i in fixes for path in parts[i].splices}
        importing = {i: part for i, part in compared.items() if self._edits_imports(case, part)}
        last = {path: i for i, part in importing.items() for path in part.splices if path not in tidied}
        imports = {i: some for i in last.values() if len(some := _beside(parts[i], importing.values())) > 1}
        answers = self._compare(case, fixes | imports)
        resting = (
            i for i, some in imports.items() if not answers[i].evidence and any(p.follows for p in some)
        )
        answers |= self._compare(case, {i: _beside(parts[i], compared.values()) for i in resting})
        return {i: answer for i, answer in answers.items() if i not in found or not answer.evidence}

    def _edits_imports(self, case: Case, part: Part) -> bool:
        return any(
            IMPORT.match(source.lines[line - 1])
            for file, item in self._tests.changed(case).alterations(part)
            for source, lines in zip(file.sources, file.lines(item), strict=True)
            for line in lines
        )

    def _problems(self, case: Case, found: _Found) -> list[Verdict]:
        """A part that joins several findings' edits is laid to those whose own edit is at fault, if any is."""
        at_fault = [
            (case.parts[i], found[i]) for i in sorted(found) if self._objects(case, case.parts[i], found[i])
        ]
        # An import that was tidied after a faulty fix may be whole again once that fix is left out.
        tidying = [part for part, _ in at_fault if part.follows and self._edits_imports(case, part)]
        causes = [part for part, _ in at_fault if part not in tidying]
        at_fault = [one for one in at_fault if one[0] not in tidying or not _beside(one[0], causes)]
        joined = (part for part, _ in at_fault if part.findings[1:] and case.keeps_behaviour(part))
        own = {
            f.id: {f.path or "": f.suggestion.splices}
            for part in joined
            for f in part.findings
            if f.suggestion
        }
        alone = dict(
            zip(own, self._comparisons.of(case.base, list(own.values()), case.deadline), strict=True)
        )
        problems = []
        for part, whole in at_fault:
            each = [(_for_its_place(part, alone[f.id]), [f]) for f in part.findings if f.id in alone]
            each = [(answer, f) for answer, f in each if not answer.evidence]
            if whole.difference and not any(answer.difference for answer, _ in each):
                each = []
            file, item = self._tests.changed(case).alterations(part)[0]
            place = Location(file.path, file.sources[1].line_at(item.start))
            problems += [
                about(_verdict_on(answer, place), f) for answer, f in each or [(whole, list(part.findings))]
            ]
        return problems

    def _objects(self, case: Case, part: Part, comparison: Comparison) -> bool:
        """Without a comparison, a fix's own regression test may still speak for it, in `strength`."""
        if comparison.difference or comparison.evidence or not case.keeps_behaviour(part):
            return comparison.difference is not None
        return comparison.suspect or not self._tests.changed(case).tests_of(part)


def _for_its_place(part: Part, comparison: Comparison) -> Comparison:
    """In tests, and in code that a person must handle, sampled inputs and passing tests are not enough."""
    kinds = (
        "test" if holds_tests(path) else sensitive_kind(path)
        for path in part.splices
        if part.trust != "proposed"
    )
    place = next(filter(None, kinds), None)
    is_proved = comparison.evidence and all(each.kind != "compared" for each in comparison.evidence)
    if not place or is_proved or comparison.difference:
        return comparison
    why = comparison.unknown or "only sampled inputs speak for it"
    return Comparison(unknown=f"{why}; and in {place} code a fix must provably change nothing", suspect=True)


def _beside(part: Part, others: Iterable[Part]) -> list[Part]:
    return [other for other in others if not other.splices.keys().isdisjoint(part.splices)]


def _verdict_on(comparison: Comparison, place: Location) -> Verdict:
    if example := comparison.difference:
        summary = printable(redact(example.summary))[:_MAX_REASON]
        return evolve(failed("behaviour_changed", summary, place), example=example)
    why = printable(redact(comparison.unknown or ""))[:_MAX_REASON]
    return evolve(inconclusive("no_evidence", f"may change behaviour: {why}", place), answerable=True)
