"""For code that cannot be compared: whether the tests execute a change, and fail on each mutant of it."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial

from attrs import define

from prc.analysis.changes import ChangedFile
from prc.diffs import Source
from prc.gates.behaviour.comparing import key_of
from prc.gates.tests import Tests
from prc.gates.unreached import why_unreached
from prc.languages.registry import language_of
from prc.model.change import Change, Splice, rewrite, spliced
from prc.model.contract import Case, Part, Placed
from prc.model.evidence import Evidence
from prc.model.sandbox import SuiteKind
from prc.model.suite import SuiteRun
from prc.testing.mutants import mutants
from prc.threads import side_by_side
from prc.tree.workbench import scratch_copy

MAX_MUTANTS = 8  # of one fix
MAX_TESTS = 30  # for one mutant, the quickest of those that reach it, if the runner can tell
_NO_MUTANT = "prc can make no wrong version of it for the tests to catch"


@define(eq=False)
class _Subject:
    """One fix, and how far its mutants have got."""

    key: Hashable
    kind: SuiteKind
    reach: set[str]  # every test that executes it
    tests: list[str]  # those that are run
    pending: list[tuple[str, Splice]]  # on the candidate's files
    rounds: float  # of two test runs each, after which it is given up
    killed: int = 0
    doubt: str | None = None


class Noticing:
    """Mutants of different fixes share a run when no test of one reaches another."""

    def __init__(self, tests: Tests) -> None:
        self._tests = tests
        self._known: dict[Hashable, Evidence | str] = {}

    def of(self, case: Case, parts: Sequence[Part]) -> list[Evidence | str]:
        """For each of some of the case's parts, its evidence, or why the tests give none."""
        keys, subjects = [key_of(case.base, part.splices) for part in parts], []
        for key, part in zip(keys, parts, strict=True):
            if key not in self._known:
                subject = self._subject(case, part, key)
                if isinstance(subject, str):
                    self._known[key] = subject
                else:
                    subjects.append(subject)
        for kind in dict.fromkeys(subject.kind for subject in subjects):
            self._try(case, kind, [subject for subject in subjects if subject.kind == kind])
        for subject in subjects:
            if subject.pending and not subject.doubt:
                subject.doubt = "other fixes used up the runs for trying the tests on wrong versions"
            doubt = subject.doubt or (None if subject.killed else "no test checks what it computes")
            self._known[subject.key] = doubt or Evidence("noticed", subject.killed)
        return [self._known[key] for key in keys]

    def _subject(self, case: Case, part: Part, key: Hashable) -> _Subject | str:
        by_file: dict[ChangedFile, list[Placed]] = {}
        for file, item in self._tests.changed(case).alterations(part):
            by_file.setdefault(file, []).append(item)
        kinds = {kind for file in by_file for kind in self._tests.kinds_for(case, file.path)}
        languages = [language_of(file.path) for file in by_file]
        if len(kinds) != 1 or not all(languages):
            return "no suite of the project tests it"
        baseline, reach = self._tests.runs.baseline(case.base, kind := kinds.pop()), list[str]()
        pending = []
        for file, items in by_file.items():
            if why := self._tests.blind_spot(case, file.path) or _why_not_executed(file, items, baseline):
                return why
            reach += baseline.reaching(file.path, [line for item in items for line in _old_lines(file, item)])
            for item in items:
                own = list(_mutants(file, item))
                if not own and file.ran(1, file.lines(item)[1], ()):
                    return _NO_MUTANT
                pending.append(own)
        chosen = [each for turn in itertools.zip_longest(*pending) for each in turn if each]
        if not (chosen and reach):
            return _NO_MUTANT
        tests = list(dict.fromkeys(reach))[: MAX_TESTS if baseline.executed_by else None]
        rounds = min(language.mutant_rounds for language in languages if language)
        return _Subject(key, kind, set(reach), tests, list(dict.fromkeys(chosen))[:MAX_MUTANTS], rounds)

    def _try(self, case: Case, kind: SuiteKind, subjects: list[_Subject]) -> None:
        """Only tests that pass with no mutant count, since another fix of the batch may break some."""
        deadline = case.deadline.within(case.deadline.remaining / 2)
        control = self._run(case, kind, {test for subject in subjects for test in subject.tests}, [])
        for subject in subjects:
            subject.tests = [test for test in subject.tests if control.tests.get(test) == "passed"]
            subject.doubt = None if subject.tests else "the tests that execute it do not pass with it"
        for number in itertools.count(1):
            waiting = [s for s in subjects if s.pending and not s.doubt and number <= s.rounds]
            if not waiting or deadline.expired:
                return
            packs = [pack for pack in (_packed(waiting), _packed(waiting)) if pack]
            jobs = [partial(self._judge, case, kind, pack) for pack in packs]
            side_by_side(jobs, case.deadline, len(jobs))

    def _judge(self, case: Case, kind: SuiteKind, pack: list[tuple[_Subject, tuple[str, Splice]]]) -> None:
        """A mutant that only crashes or does not build shows nothing either way."""
        run = self._run(
            case, kind, {test for subject, _ in pack for test in subject.tests}, [m for _, m in pack]
        )
        for subject, (path, splice) in pack:
            if not run.assertion_failures.isdisjoint(subject.tests):
                subject.killed += 1
            elif all(run.tests.get(test) == "passed" for test in subject.tests):
                line = Source(case.candidate.read(path)).line_at(splice.start)
                subject.doubt = f"the tests also pass with a wrong version of its line {line}"

    def _run(
        self, case: Case, kind: SuiteKind, tests: Iterable[str], edits: list[tuple[str, Splice]]
    ) -> SuiteRun:
        files = {operation.path: operation for operation in case.change.operations}
        for path in {path for path, _ in edits}:
            mutated = spliced(case.candidate.read(path), [splice for where, splice in edits if where == path])
            files[path] = rewrite(case.base, path, mutated)
        with scratch_copy(case.base, Change(files.values())) as tree:
            return self._tests.runs.rerun(tree, kind, sorted(tests))


def _packed(waiting: Sequence[_Subject]) -> list[tuple[_Subject, tuple[str, Splice]]]:
    """Take the next mutant of as many fixes as can share a run."""
    pack: list[tuple[_Subject, tuple[str, Splice]]] = []
    for subject in waiting:
        apart = (
            other.reach.isdisjoint(subject.tests) and subject.reach.isdisjoint(other.tests)
            for other, _ in pack
        )
        if subject.pending and all(apart):
            pack.append((subject, subject.pending.pop(0)))
    return pack


def _old_lines(file: ChangedFile, item: Placed) -> list[int]:
    """An insertion runs if the statement after it did."""
    return file.lines(item)[0] or [file.sources[0].line_at(item.splice.end)]


def _why_not_executed(file: ChangedFile, items: Sequence[Placed], baseline: SuiteRun) -> str | None:
    if baseline.executed is None:
        return "prc cannot measure whether a test executes it"
    executed = baseline.executed.get(file.path, frozenset())
    missed = [item for item in items if not all(file.ran(0, _old_lines(file, item), executed))]
    return why_unreached(file, missed, baseline) if missed else None


def _mutants(file: ChangedFile, item: Placed) -> Iterator[tuple[str, Splice]]:
    """Those of the lines that a splice writes."""
    lines = file.lines(item)[1]
    for mutant in itertools.islice(mutants(file.path, file.new, lines), MAX_MUTANTS if lines else 0):
        yield file.path, mutant.splice
