"""`behaviour`: which definitions act otherwise than before, and whether a new test says that they should."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from attrs import evolve

from prc.analysis.definitions import Pair
from prc.analysis.parsing import parse_error
from prc.analysis.transplant import NotIsolatedError, Transplants, with_splices
from prc.gates.behaviour.comparing import Comparisons
from prc.gates.change.interfaces import header_difference, removals
from prc.gates.change.reading import Reading, remark
from prc.gates.change.suites import Suites
from prc.languages.base.comparison import Splices
from prc.languages.registry import language_of
from prc.model.change import Operation, delete, rewrite
from prc.model.evidence import Comparison, Counterexample
from prc.model.verdict import Proof, Remark, Verdict, Weight, names_of, remarked
from prc.records.store import EXAMPLES
from prc.text import listing, plural
from prc.threads import side_by_side

_VERSION = re.compile(r"(?i)_*version(?:_info|_tuple)?_*")
_TESTS_AT_MOST = 60  # that are tried as the explanation of one difference


class _Difference(NamedTuple):
    pair: Pair
    words: str
    example: Counterexample | None = None
    in_header: bool = False


class Behaviours:
    """Each changed definition is put into the base alone, and compared there with its old version."""

    def __init__(self, reading: Reading, suites: Suites) -> None:
        self._reading, self._suites, self._case = reading, suites, reading.case
        self.unproved: list[Pair] = []  # the changed definitions that showed no sameness

    def judge(self) -> Verdict:
        """A difference rejects a change that is to keep behaviour. In any other it needs a test, or a person."""
        reading, definitions = self._reading, self._reading.definitions
        changed = [pair for pair in definitions.changed if not _VERSION.fullmatch(pair.old.name)]
        inlined = [pair for pair in changed if self._is_internal(pair, changed)]
        own = [pair for pair in changed if pair not in inlined]
        headers = {pair: header_difference(pair, definitions.renames) for pair in own}
        differences = [_Difference(pair, words, None, True) for pair, words in headers.items() if words]
        found = self._compared(
            [pair for pair in own if pair.old.kind != "class" and not headers[pair]], inlined
        )
        remarks = list(removals(reading))
        for pair, comparison in found.items():
            if comparison.difference:
                differences.append(_Difference(pair, comparison.difference.summary, comparison.difference))
            elif comparison.suspect:
                differences.append(_Difference(pair, comparison.unknown or ""))
            elif comparison.unknown:
                remarks.append(
                    self._not_compared(
                        f"`{pair.new.title}`", comparison.unknown, pair.new.path, pair.new.lines[0]
                    )
                )
        for path in reading.sources:
            if not ((language := language_of(path)) and language.outline) and all(self._case.versions(path)):
                remarks.append(
                    self._not_compared("its code", "prc cannot run that language side by side", path)
                )
        same = [pair for pair, comparison in found.items() if comparison.evidence]
        self.unproved = [pair for pair in changed if pair not in same]
        files = {self._file(n, d.example): d.example.test for n, d in enumerate(differences, 1) if d.example}
        remarks[:0] = self._told(differences, inlined)
        proved = (
            f"no difference in {listing((pair.new.title for pair in same), 3)}"
            if same
            else "no difference was seen"
        )
        proof: Proof = "compared" if same and not (remarks or definitions.added) else "not_measured"
        proved = f"{plural(len(differences), 'difference')}, each with a new test" if differences else proved
        return evolve(
            remarked(remarks, proved if changed else "no definition changed"), files=files, proofs=(proof,)
        )

    def _not_compared(self, what: str, why: str, path: str, line: int | None = None) -> Remark:
        weight: Weight = "needs_person" if self._reading.keeps_behaviour else "not_checked"
        return remark(weight, "not_compared", f"{what} was not compared: {why}", path, line)

    def _is_internal(self, pair: Pair, changed: list[Pair]) -> bool:
        """Whether it is private, and all that uses it has changed too. It is then compared through those."""
        new, definitions = pair.new, self._reading.definitions
        if (
            new.is_public
            or not new.name
            or new.kind == "class"
            or new.name.endswith("__")
            or new.name == "constructor"
        ):
            return False
        users = [
            d
            for d in definitions.after.of(new.path)
            if d is not new and d.kind != "class" and any(w.text == new.name for w in d.words)
        ]
        rewritten = {other.new for other in changed} | set(definitions.added)
        return rewritten.issuperset(users) and not set(definitions.added).issuperset(users)

    def _compared(self, pairs: list[Pair], inlined: list[Pair]) -> dict[Pair, Comparison]:
        definitions, case = self._reading.definitions, self._case
        transplants, found, fixes = Transplants(definitions, inlined), {}, dict[Pair, Splices]()
        for pair in pairs:
            try:
                fixes[pair] = _checked(transplants, pair)
            except NotIsolatedError as why:
                found[pair] = Comparison(unknown=str(why))
        if any(self._suites.before(kind) is None for kind in self._suites.kinds):
            return found | dict.fromkeys(fixes, Comparison(unknown="the base has no tests that run"))
        answers = Comparisons(self._suites.runs, calls_only=True).of(
            case.base, list(fixes.values()), case.deadline
        )
        return found | dict(zip(fixes, answers, strict=True))

    def _file(self, number: int, example: Counterexample) -> str:
        return f"{EXAMPLES}/{number:04}/{example.test_name}"

    def _told(self, differences: list[_Difference], inlined: list[Pair]) -> Iterator[Remark]:
        backwards = Transplants(self._reading.definitions, inlined, backwards=True)
        jobs = [partial(self._explaining, difference, backwards) for difference in differences]
        explanations = side_by_side(jobs, self._case.deadline, 2) if jobs else []
        for number, (difference, tests) in enumerate(zip(differences, explanations, strict=True), 1):
            new = difference.pair.new
            weight: Weight = (
                "rejects" if self._reading.keeps_behaviour else "explained" if tests else "needs_person"
            )
            words = f"`{new.title}` behaves differently" + (
                f", as {names_of(tests)} expects" if tests else ""
            )
            told = remark(weight, "behaviour_changed", f"{words}: {difference.words}", new.path, new.lines[0])
            yield evolve(told, example=self._file(number, difference.example) if difference.example else None)

    def _explaining(self, difference: _Difference, backwards: Transplants) -> list[str]:
        """The new tests that execute a definition, and fail once it is as in the base."""
        new, suites = difference.pair.new, self._suites
        for kind in [] if self._reading.keeps_behaviour else suites.kinds_for(new.path):
            run, tests = suites.after(kind), suites.fresh(kind)
            if run.executed is not None and new.path in run.executed and new.kind == "function":
                reaching = set(run.reaching(new.path, new.lines[1:] or new.lines))
                tests = [test for test in tests if test in reaching]
            tests = tests[-_TESTS_AT_MOST:]
            if tests and (failed := suites.failing_with(kind, tests, self._undoing(difference, backwards))):
                return failed
        return []

    def _undoing(self, difference: _Difference, backwards: Transplants) -> list[Operation]:
        """Only that definition if it can be taken back alone, and else all the source."""
        case = self._case
        try:
            if not difference.in_header:
                files = with_splices(backwards.host, _checked(backwards, difference.pair))
                return [rewrite(case.candidate, path, data) for path, data in files.items()]
        except NotIsolatedError:
            pass
        return [
            rewrite(case.candidate, path, case.base.read(path))
            if case.base.inventory.has_file(path)
            else delete(case.candidate, path)
            for path in self._reading.sources
        ]


def _checked(transplants: Transplants, pair: Pair) -> Splices:
    splices = transplants.of(pair)
    if any(parse_error(path, data) for path, data in with_splices(transplants.host, splices).items()):
        raise NotIsolatedError("prc cannot take it apart from the rest of the change")
    return splices
