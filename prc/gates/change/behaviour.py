"""`behaviour`: which definitions act otherwise than before, and whether a new test says that they should."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

from attrs import evolve

from prc.analysis.definitions import Definitions, Pair
from prc.analysis.transplant import NotIsolatedError, Transplants
from prc.gates.change.explaining import Explanations
from prc.gates.change.interfaces import header_difference, is_unnamed, removals, takeovers
from prc.gates.change.reading import Reading, remark
from prc.gates.change.rewrites import is_same_pattern, sign_of_change
from prc.gates.change.safeguards import dropped_safeguards
from prc.gates.change.suites import Suites
from prc.languages.base.comparison import Splices
from prc.languages.base.outline import Definition
from prc.languages.registry import language_of
from prc.model.evidence import Comparison, Counterexample
from prc.model.verdict import Proof, Remark, Verdict, Weight, names_of, remarked
from prc.records.store import EXAMPLES
from prc.text import listing, plural
from prc.threads import side_by_side

_BOOKKEEPING = re.compile(r"(?i)_*version(?:_info|_tuple)?_*|__slots__")


class _Difference(NamedTuple):
    pair: Pair
    words: str  # what follows its name
    example: Counterexample | None = None
    is_in_body: bool = True


def _doubt(pair: Pair, comparison: Comparison, definitions: Definitions) -> str | None:
    """Why a definition may differ, although no example shows it."""
    if comparison.differed or not comparison.unknown:
        return comparison.unknown
    sign = sign_of_change(pair, definitions, agreed=comparison.agreed)
    return sign and f"{sign}. prc could not tell, as {comparison.unknown}"


class Behaviours:
    """Each changed definition is put into the base alone, and compared there with its old version."""

    def __init__(self, reading: Reading, suites: Suites, pool: Executor) -> None:
        """The comparisons begin at once, since they need only the base."""
        self._reading, self._suites, self._case = reading, suites, reading.case
        definitions = reading.definitions
        changed = (pair for pair in definitions.changed if not _BOOKKEEPING.fullmatch(pair.old.name))
        self._changed = [pair for pair in changed if not is_same_pattern(pair)]
        self._inlined = [pair for pair in self._changed if self._is_internal(pair)]
        own = [pair for pair in self._changed if pair not in self._inlined]
        self._headers = {pair: header_difference(pair, definitions) for pair in own}
        bodies = [pair for pair in own if pair.old.kind != "class" and not self._headers[pair]]
        self._found = pool.submit(self._compared, definitions, self._inlined, bodies)
        self._explanations = Explanations(
            reading, suites, Transplants(definitions, self._inlined, backwards=True)
        )
        self._examples: dict[str, bytes] = {}

    @property
    def unproved(self) -> list[Pair]:
        """The changed definitions that were not shown to act as before."""
        found = self._found.result()
        return [pair for pair in self._changed if not (pair in found and found[pair].evidence)]

    def judge(self) -> Verdict:
        """A difference rejects a change that is to keep behaviour. In any other it needs a test, or a person."""
        found, differences = self._found.result(), list(self._differences())
        jobs = [partial(self._told, number, one) for number, one in enumerate(differences, 1)]
        remarks = [one for some in side_by_side(jobs, self._case.deadline, 2) for one in some]
        remarks += [*dropped_safeguards(self._reading.definitions), *removals(self._reading)]
        remarks += self._not_compared({one.pair for one in differences})
        same = [pair.new.title for pair, comparison in found.items() if comparison.evidence]
        said = [f"no difference in {listing(same, 3)}"] * bool(same)
        said += [f"{plural(len(differences), 'difference')} that new tests expect"] * bool(differences)
        proved = "; ".join(said) or ("nothing was compared" if self._changed else "no definition changed")
        is_whole = same and not (remarks or self._reading.definitions.added)
        proof: Proof = "compared" if is_whole else "not_measured"
        return evolve(remarked(remarks, proved), files=self._examples, proofs=(proof,))

    def _differences(self) -> Iterator[_Difference]:
        for pair, comparison in self._found.result().items():
            if example := comparison.difference:
                yield _Difference(pair, f"behaves differently: {example.summary}", example)
            elif doubt := _doubt(pair, comparison, self._reading.definitions):
                yield _Difference(pair, f"may behave differently: {doubt}")
        for pair, words in self._headers.items():
            yield from [_Difference(pair, f"behaves differently: {words}", is_in_body=False)] if words else []
        for one, words in takeovers(self._reading.definitions):
            yield _Difference(Pair(one, one), words, is_in_body=False)

    def _not_compared(self, told: set[Pair]) -> Iterator[Remark]:
        """That is only told, unless nothing at all is known of the code, or it is to keep behaviour."""
        usual: Weight = "needs_person" if self._reading.keeps_behaviour else "not_checked"
        for pair, comparison in self._found.result().items():
            if comparison.unknown and pair not in told:
                new = pair.new
                is_blind = self._is_never_executed(new)
                what = (
                    f"no test executes the change to `{new.title}`, and it" if is_blind else f"`{new.title}`"
                )
                words = f"{what} was not compared: {comparison.unknown}"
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
        if new.kind == "class" or re.fullmatch(r"|__\w+__|constructor", new.name):
            return False
        if new.is_public and not (header_difference(pair, definitions) and is_unnamed(new, self._case.base)):
            return False
        near = (
            one
            for path in definitions.after.mentioning(new.name, new.path)
            for one in definitions.after.of(path)
        )
        others = (one for one in near if one is not new and one.kind not in ("class", "import"))
        users = {one for one in others if any(word.text == new.name for word in one.words)}
        users.difference_update(definitions.added)
        return bool(users) and users <= {other.new for other in self._changed if other.new.path == new.path}

    def _compared(
        self, definitions: Definitions, inlined: Sequence[Pair], pairs: Sequence[Pair]
    ) -> dict[Pair, Comparison]:
        transplants, found, fixes = Transplants(definitions, inlined), {}, dict[Pair, Splices]()
        for pair in pairs:
            try:
                fixes[pair] = transplants.of(pair)
            except NotIsolatedError as why:
                found[pair] = Comparison(unknown=str(why))
        answers = self._suites.compared(list(fixes.values()), calls_only=True)
        return found | dict(zip(fixes, answers, strict=True))

    def _told(self, number: int, difference: _Difference) -> list[Remark]:
        pair, words, example, is_in_body = difference
        tests = self._explanations.tests_for(pair, is_in_body=is_in_body)
        if not tests:
            weight: Weight = "rejects" if self._reading.keeps_behaviour else "needs_person"
            return [self._remark(weight, number, pair.new, words, example)]
        expected = f"as {names_of(tests)} require{'s' * (len(tests) == 1)}"
        if is_in_body:
            for value, line in self._explanations.special_cases(pair, tests):
                why = f"`{pair.new.title}` makes a special case of `{value[:60]}`, an input of {names_of(tests)}"
                return [remark("needs_person", "special_case", why, pair.new.path, line)]
            if rest := self._explanations.unasked(pair, tests):
                definitions, part, is_in_one_line = rest
                alone = self._compared(definitions, (), [part])[part]
                more = alone.difference
                if how := more.summary if more else is_in_one_line and _doubt(part, alone, definitions):
                    why = f"changes {expected}, and also in a way that no new test asks for: {how}"
                    return [self._remark("needs_person", number, pair.new, why, more)]
        claim, colon, detail = words.partition(": ")
        words = f"{claim}, {expected}{'. One example' * bool(example)}{colon}{detail}"
        return [self._remark("explained", number, pair.new, words, example)]

    def _remark(
        self, weight: Weight, number: int, new: Definition, words: str, example: Counterexample | None
    ) -> Remark:
        name = f"`{new.title}`" if new.name else new.title
        told = remark(weight, "behaviour_changed", f"{name} {words}", new.path, new.lines[0])
        if example is None:
            return told
        self._examples[file := f"{EXAMPLES}/{number:04}/{example.test_name}"] = example.test
        return evolve(told, example=file)
