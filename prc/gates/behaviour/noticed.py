"""For code that cannot be compared: whether the tests execute a change, and fail on each mutant of it."""

import itertools
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from attrs import define, evolve

from prc.analysis.changes import Changed, ChangedFile
from prc.diffs import SourceText
from prc.gates.behaviour.comparing import key_of
from prc.gates.tests import Tests
from prc.gates.unreached import why_unreached
from prc.languages.registry import language_of
from prc.model.change import Change, Splice, rewrite, spliced
from prc.model.contract import Case, Part, Placed, change_of
from prc.model.evidence import Comparison, Evidence
from prc.model.sandbox import SuiteKind
from prc.model.suite import SuiteRun
from prc.testing.mutants import mutants
from prc.threads import side_by_side
from prc.tree.overlay import Overlay

MAX_MUTANTS = 8  # of one splice
MAX_TESTS = 30  # for one mutant, the quickest of those that reach it, if the runner can tell
_NO_MUTANT = "prc can make no wrong version of it for the tests to catch"
_BROKEN = "the tests that execute it do not pass with it"


class _Mutation(NamedTuple):
    path: str
    splice: Splice  # on the changed file
    of: Splice | None  # the fix's own, unless this is a mutant of the code that it replaces


@define(eq=False)
class _Subject:
    """One fix, and how far its mutants have got."""

    kind: SuiteKind
    reach: set[str]  # every test that executes it
    tests: list[str]  # those that are run
    pending: list[_Mutation]
    unproved: set[tuple[str, Splice | None]]  # its splices of which no mutant has been caught
    rounds: float  # of two test runs each, after which it is given up
    killed: int = 0
    shares_runs: bool = True
    doubt: str | None = None

    @property
    def answer(self) -> Evidence | str:
        if self.doubt:
            return self.doubt
        if self.pending:
            return "the runs for trying the tests on wrong versions were used up"
        return "no test checks what it computes" if self.unproved else Evidence("noticed", self.killed)


_Pack = list[tuple[_Subject, _Mutation]]


class Noticing:
    """Mutants of different fixes share a run when no test of one reaches another."""

    def __init__(self, tests: Tests) -> None:
        self._tests = tests
        self._known: dict[Hashable, Evidence | str] = {}

    def of(self, case: Case, parts: Sequence[Part]) -> list[Evidence | str]:
        """For each of some of the case's parts, its evidence, or why the tests give none."""
        if new := [part for part in parts if key_of(case.base, part.splices) not in self._known]:
            keys = [key_of(case.base, part.splices) for part in new]
            found = self._tests.runs.compared(
                [(key, "noticed") for key in keys],
                lambda chosen: self._each(case, [new[at] for at in chosen]),
            )
            self._known |= {key: one.unknown or one.evidence[0] for key, one in zip(keys, found, strict=True)}
        return [self._known[key_of(case.base, part.splices)] for part in parts]

    def _each(self, case: Case, parts: Sequence[Part]) -> list[Comparison]:
        found = []
        for part, answer in zip(parts, self._answers(case, parts), strict=True):
            if answer == _BROKEN and parts[1:]:  # which another of them may be to blame for
                (answer,) = self._answers(case, [part])
            found.append(Comparison(unknown=answer) if isinstance(answer, str) else Comparison((answer,)))
        return found

    def _answers(self, case: Case, parts: Sequence[Part]) -> list[Evidence | str]:
        change = change_of(case.base, parts)
        case = evolve(case, parts=tuple(parts), change=change, candidate=Overlay(case.base, change))
        changed = Changed(case)
        found = [self._subject(changed, part) for part in parts]
        subjects = [subject for subject in found if isinstance(subject, _Subject)]
        for kind in dict.fromkeys(subject.kind for subject in subjects):
            self._try(case, kind, [subject for subject in subjects if subject.kind == kind])
        return [each if isinstance(each, str) else each.answer for each in found]

    def _subject(self, changed: Changed, part: Part) -> _Subject | str:
        case, by_file = changed.case, dict[ChangedFile, list[Placed]]()
        for file, item in changed.alterations(part):
            by_file.setdefault(file, []).append(item)
        kinds = {kind for file in by_file for kind in self._tests.kinds_for(case, file.path)}
        languages = [language_of(file.path) for file in by_file]
        if len(kinds) != 1 or not all(languages):
            return "no suite of the project tests it"
        baseline, reach = self._tests.runs.baseline(case.base, kind := kinds.pop()), list[str]()
        by_splice, replaced = [], []
        for file, items in by_file.items():
            if why := self._tests.blind_spot(case, file.path) or _why_not_executed(file, items, baseline):
                return why
            reach += baseline.reaching(file.path, [line for item in items for line in _old_lines(file, item)])
            by_splice += [_mutations(file, item) for item in items if _has_statements(file, item)]
            replaced += [each for item in items for each in _of_the_old_code(file, item)]
        if not (by_splice and all(by_splice) and reach):
            return _NO_MUTANT
        return _Subject(
            kind=kind,
            reach=set(reach),
            tests=list(dict.fromkeys(reach))[: MAX_TESTS if baseline.executed_by else None],
            pending=[each for turn in itertools.zip_longest(*by_splice, replaced) for each in turn if each],
            unproved={(some[0].path, some[0].of) for some in by_splice},
            rounds=min(language.mutant_rounds for language in languages if language),
        )

    def _try(self, case: Case, kind: SuiteKind, subjects: list[_Subject]) -> None:
        """Only tests that pass with no mutant count."""
        deadline = case.deadline.within(case.deadline.remaining / 2)
        control = self._run(case, kind, {test for subject in subjects for test in subject.tests}, [])
        for subject in subjects:
            subject.tests = [test for test in subject.tests if control.tests.get(test) == "passed"]
            subject.doubt = None if subject.tests else _BROKEN
        for number in itertools.count(1):
            waiting = [s for s in subjects if s.pending and not s.doubt and number <= s.rounds]
            if not waiting or deadline.expired:
                return
            packs = [pack for pack in (_packed(waiting), _packed(waiting)) if pack]
            runs = side_by_side([partial(self._run_pack, case, kind, p) for p in packs], case.deadline, 2)
            for pack, run in zip(packs, runs, strict=True):
                _note(case, pack, run)

    def _run_pack(self, case: Case, kind: SuiteKind, pack: _Pack) -> SuiteRun:
        tests = {test for subject, _ in pack for test in subject.tests}
        return self._run(case, kind, tests, [mutation for _, mutation in pack])

    def _run(self, case: Case, kind: SuiteKind, tests: Iterable[str], edits: list[_Mutation]) -> SuiteRun:
        files = {operation.path: operation for operation in case.change.operations}
        for path in {edit.path for edit in edits}:
            mutated = spliced(case.candidate.read(path), [edit.splice for edit in edits if edit.path == path])
            files[path] = rewrite(case.base, path, mutated)
        with self._tests.runs.copies.changed(case.base, Change(files.values())) as tree:
            return self._tests.runs.rerun(tree, kind, sorted(tests))


def _note(case: Case, pack: _Pack, run: SuiteRun) -> None:
    """A mutant that only crashes or does not build shows nothing either way, once it has had a run to itself."""
    for subject, mutation in pack:
        if not run.assertion_failures.isdisjoint(subject.tests):
            subject.killed += 1
            subject.unproved.discard((mutation.path, mutation.of))
        elif all(run.tests.get(test) == "passed" for test in subject.tests):
            line = SourceText(case.candidate.read(mutation.path)).line_at(mutation.splice.start)
            subject.doubt = f"the tests also pass with a wrong version of its line {line}"
        elif pack[1:]:
            subject.shares_runs = False
            subject.pending.append(mutation)


def _packed(waiting: Sequence[_Subject]) -> _Pack:
    """Take the next mutant of as many fixes as can share a run."""
    pack: _Pack = []
    for subject in waiting:
        if subject.pending and all(_can_share(subject, other) for other, _ in pack):
            pack.append((subject, subject.pending.pop(0)))
    return pack


def _can_share(one: _Subject, other: _Subject) -> bool:
    apart = one.reach.isdisjoint(other.tests) and other.reach.isdisjoint(one.tests)
    return apart and one.shares_runs and other.shares_runs


def _old_lines(file: ChangedFile, item: Placed) -> list[int]:
    """An insertion runs if the statement after it did."""
    return file.lines(item)[0] or [file.sources[0].line_at(item.splice.end)]


def _has_statements(file: ChangedFile, item: Placed) -> bool:
    """Whether a splice removes or writes any."""
    return any(file.ran(side, lines, ()) for side, lines in enumerate(file.lines(item)))


def _why_not_executed(file: ChangedFile, items: Sequence[Placed], baseline: SuiteRun) -> str | None:
    if baseline.executed is None:
        return "prc cannot measure whether a test executes it"
    executed = baseline.executed.get(file.path, frozenset())
    missed = [item for item in items if not all(file.ran(0, _old_lines(file, item), executed))]
    return why_unreached(file, missed, baseline) if missed else None


def _mutations(file: ChangedFile, item: Placed) -> list[_Mutation]:
    """Those of the lines that a splice writes."""
    lines = file.lines(item)[1]
    found = itertools.islice(mutants(file.path, file.new, lines), MAX_MUTANTS if lines else 0)
    return [_Mutation(file.path, mutant.splice, item.splice) for mutant in found]


def _of_the_old_code(file: ChangedFile, item: Placed) -> list[_Mutation]:
    """Mutants of what a splice replaces, put in its place. What the tests never checked, a fix may have dropped."""
    own, old, lines = item.splice, file.sources[0].data, file.lines(item)[0]
    found = mutants(file.path, old, lines) if lines else ()
    inside = (m for m in found if own.start <= m.splice.start and m.splice.end <= own.end)
    texts = (
        m.source[own.start : own.end + len(m.source) - len(old)]
        for m in itertools.islice(inside, MAX_MUTANTS)
    )
    return [_Mutation(file.path, Splice(item.start, item.end, text), None) for text in texts]
