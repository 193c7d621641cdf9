"""`behaviour`: which definitions act otherwise than before, and whether a new test says that they should."""

import re
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

from attrs import evolve

from prc.analysis.definitions import Pair
from prc.analysis.parsing import parse_error
from prc.analysis.transplant import NotIsolatedError, Transplants, with_splices
from prc.errors import BaselineError
from prc.gates.behaviour.comparing import Comparisons
from prc.gates.change.interfaces import header_difference, removals
from prc.gates.change.reading import Reading, remark
from prc.gates.change.suites import Suites
from prc.languages.base.comparison import Splices
from prc.languages.base.outline import Definition
from prc.languages.registry import language_of
from prc.model.change import Operation, delete, rewrite
from prc.model.evidence import Comparison, Counterexample
from prc.model.verdict import Proof, Remark, Verdict, Weight, names_of, remarked
from prc.records.store import EXAMPLES
from prc.text import listing, plural
from prc.threads import side_by_side

_BOOKKEEPING = re.compile(r"(?i)_*version(?:_info|_tuple)?_*|__slots__")
_TESTS_AT_MOST = 60  # that are tried as the explanation of one difference


class _Difference(NamedTuple):
    pair: Pair
    claim: str
    words: str
    example: Counterexample | None = None
    alone: bool = True  # whether it can be taken back without the rest of the change


class Behaviours:
    """Each changed definition is put into the base alone, and compared there with its old version."""

    def __init__(self, reading: Reading, suites: Suites, pool: Executor) -> None:
        """The comparisons begin at once, since they need only the base."""
        self._reading, self._suites, self._case = reading, suites, reading.case
        definitions = reading.definitions
        self._changed = [pair for pair in definitions.changed if not _BOOKKEEPING.fullmatch(pair.old.name)]
        self._inlined = [pair for pair in self._changed if self._is_internal(pair)]
        own = [pair for pair in self._changed if pair not in self._inlined]
        self._headers = {pair: header_difference(pair, definitions.renames) for pair in own}
        self._found = pool.submit(
            self._compared, [p for p in own if p.old.kind != "class" and not self._headers[p]]
        )

    @property
    def unproved(self) -> list[Pair]:
        """The changed definitions that were not shown to act as before."""
        found = self._found.result()
        return [pair for pair in self._changed if not (pair in found and found[pair].evidence)]

    def judge(self) -> Verdict:
        """A difference rejects a change that is to keep behaviour. In any other it needs a test, or a person."""
        found, differences = self._found.result(), list(self._differences())
        remarks = [*self._told(differences), *removals(self._reading), *self._not_compared()]
        files = {self._file(n, d.example): d.example.test for n, d in enumerate(differences, 1) if d.example}
        same = [pair.new.title for pair, comparison in found.items() if comparison.evidence]
        said = [f"no difference in {listing(same, 3)}"] * bool(same)
        said += [f"{plural(len(differences), 'difference')} that new tests expect"] * bool(differences)
        proved = "; ".join(said) or ("no difference was seen" if self._changed else "no definition changed")
        proof: Proof = (
            "compared" if same and not (remarks or self._reading.definitions.added) else "not_measured"
        )
        return evolve(remarked(remarks, proved), files=files, proofs=(proof,))

    def _differences(self) -> Iterator[_Difference]:
        for pair, comparison in self._found.result().items():
            if example := comparison.difference:
                yield _Difference(pair, "behaves differently", example.summary, example)
            elif comparison.suspect:
                yield _Difference(pair, "may behave differently", comparison.unknown or "")
        for pair, words in self._headers.items():
            yield from [_Difference(pair, "behaves differently", words, alone=False)] if words else []
        definitions = self._reading.definitions
        for some, words in ((definitions.added, "it is new"), (definitions.removed, "it is gone")):
            for one in (
                one for one in some if one.kind == "statement" and all(self._case.versions(one.path))
            ):
                yield _Difference(
                    Pair(one, one), "changes what importing its module does", words, alone=False
                )

    def _not_compared(self) -> Iterator[Remark]:
        """That is only told, unless nothing at all is known of the code, or it is to keep behaviour."""
        usual: Weight = "needs_person" if self._reading.keeps_behaviour else "not_checked"
        for (_, new), comparison in self._found.result().items():
            if comparison.unknown and not comparison.suspect:
                is_blind = self._is_never_executed(new)
                what = "no test executes the change to `{}`, and it" if is_blind else "`{}`"
                words = f"{what.format(new.title)} was not compared: {comparison.unknown}"
                yield remark(
                    "needs_person" if is_blind else usual, "not_compared", words, new.path, new.lines[0]
                )
        for path in self._reading.sources:
            if not ((language := language_of(path)) and language.outline) and all(self._case.versions(path)):
                yield remark(usual, "not_compared", "prc cannot run that language side by side", path)

    def _is_never_executed(self, new: Definition) -> bool:
        answers = (self._suites.executed(kind, new) for kind in self._suites.kinds_for(new.path))
        lines = [ran for answer in answers for ran in answer.values()]
        return new.kind == "function" and bool(lines) and not any(lines)

    def _is_internal(self, pair: Pair) -> bool:
        """Whether it is private, and all that uses it has changed too. It is then compared through those."""
        new, definitions = pair.new, self._reading.definitions
        if new.is_public or new.kind == "class" or re.fullmatch(r"|__\w+__|constructor", new.name):
            return False
        others = (one for one in definitions.after.of(new.path) if one is not new and one.kind != "class")
        users = {one for one in others if any(word.text == new.name for word in one.words)}.difference(
            definitions.added
        )
        return bool(users) and users <= {other.new for other in self._changed}

    def _compared(self, pairs: list[Pair]) -> dict[Pair, Comparison]:
        transplants, found, fixes = (
            Transplants(self._reading.definitions, self._inlined),
            {},
            dict[Pair, Splices](),
        )
        for pair in pairs:
            try:
                fixes[pair] = _checked(transplants, pair)
            except NotIsolatedError as why:
                found[pair] = Comparison(unknown=str(why))
        comparisons = Comparisons(self._suites.runs, calls_only=True)
        try:
            answers = comparisons.of(self._case.base, list(fixes.values()), self._case.deadline)
        except BaselineError:  # the tests gate tells of it, unless the change mends it
            answers = [Comparison(unknown="the base's tests do not run")] * len(fixes)
        return found | dict(zip(fixes, answers, strict=True))

    def _file(self, number: int, example: Counterexample) -> str:
        return f"{EXAMPLES}/{number:04}/{example.test_name}"

    def _told(self, differences: list[_Difference]) -> Iterator[Remark]:
        backwards = Transplants(self._reading.definitions, self._inlined, backwards=True)
        jobs = [partial(self._explaining, difference, backwards) for difference in differences]
        explanations = side_by_side(jobs, self._case.deadline, 2)
        unexplained: Weight = "rejects" if self._reading.keeps_behaviour else "needs_person"
        for number, ((pair, claim, words, example, _), tests) in enumerate(
            zip(differences, explanations, strict=True), 1
        ):
            name = f"`{pair.new.title}`" if pair.new.name else "a statement"
            expected = f", as {names_of(tests)} expect{'s' * (len(tests) == 1)}" if tests else ""
            text = f"{name} {claim}{expected}: {words}"
            told = remark(
                "explained" if tests else unexplained,
                "behaviour_changed",
                text,
                pair.new.path,
                pair.new.lines[0],
            )
            yield evolve(told, example=self._file(number, example) if example else None)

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
            if difference.alone:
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
