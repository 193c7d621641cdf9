"""The `strength` gate for a test that a change adds: it must run, pass twice, and be able to fail."""

import itertools
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from attrs import frozen

from prc.analysis.changes import is_code
from prc.analysis.targets import targets
from prc.gates.fault_injection import sabotaged, tripwired
from prc.gates.tests import Tests
from prc.languages.registry import tested_as
from prc.model.change import Change, rewrite
from prc.model.contract import Case, Part
from prc.model.finding import Location
from prc.model.sandbox import SuiteKind
from prc.model.suite import Mutation, SuiteRun
from prc.model.verdict import Proof, Verdict, failed, inconclusive
from prc.paths import name_of
from prc.testing.mutants import Mutant, mutants
from prc.testing.runs import failing
from prc.testing.suite import Suite
from prc.text import listing, plural
from prc.tree.workbench import scratch_copy

MAX_MUTANTS = 24  # it stops at the first round that kills one
_MUTANT_SECONDS = 5  # beyond ten times the unmutated run, since a mutant may loop for ever
_FOUND_BY_NODE = re.compile(r"(?:.*/)?(?:test/.*|test|test-[^/]*|[^/]*[._-]test)\.[cm]?js")


class _TargetMutant(NamedTuple):
    target: str  # the path of the file that the mutant replaces
    mutant: Mutant


@frozen
class _AddedTests:
    """The tests that one new file adds."""

    case: Case
    path: str
    ids: list[str]
    suite: Suite

    def run_with(self, target: str, source: bytes, seconds: float) -> SuiteRun:
        candidate = self.case.candidate
        with scratch_copy(candidate, Change([rewrite(candidate, target, source)])) as tree:
            return self.suite.run(tree, self.case.deadline.within(seconds), only=self.ids)

    def unless_passed(self, run: SuiteRun, how: str = "") -> Verdict | None:
        if bad := tuple(test for test in self.ids if run.tests.get(test) != "passed"):
            why = f"adds a test that does not pass{how}: {listing(bad, 3)}"
            return Verdict(
                "fail",
                "new_test_failed",
                why,
                (Location(self.path),),
                bad,
                rerun=self.suite.rerun_hint(bad[0]),
            )
        return None


class NewTests:
    """Judges one candidate's new test files, and collects the mutants that they killed."""

    def __init__(self, tests: Tests) -> None:
        self._tests, self._runs = tests, tests.runs
        self.mutations: list[Mutation] = []

    def judge(self, case: Case, part: Part, paths: Sequence[str]) -> Proof | Verdict | None:
        """The proof that the part's new tests give it, why they are unfit, or None if they add nothing."""
        proofs: list[Proof] = []
        for path in (path for path in paths if name_of(path) != "__init__.py"):
            proof = self._judge_file(case, part, path)
            if isinstance(proof, Verdict):
                return proof
            proofs += [proof] if proof else []
        return next(iter(proofs), None)

    def _judge_file(self, case: Case, part: Part, path: str) -> Proof | Verdict | None:
        kind = self._runs.kind(case.candidate, tested_as(path))
        assert kind, "the tests gate refuses a test that has no runner"
        run = self._tests.run_of(case, kind)
        ids = [test for test in run.tests if run.files.get(test) == path]
        new = _AddedTests(case, path, ids, self._runs.suite(kind))
        if not ids:
            return failed("not_collected", f"adds {path}, from which the runner ran no test", Location(path))
        if unfit := new.unless_passed(run) or self._hidden_from_node(new, run):
            return unfit
        if not self._comes_with_a_fix(case, part):
            return self._against_mutants(new)
        if unfit := new.unless_passed(self._runs.rerun(case.candidate, kind, ids), " twice"):
            return unfit
        proves = self._fails_on_base(case, part, kind, ids) and self._notices_a_crash(new, part)
        return "regression_test" if proves else None

    def _hidden_from_node(self, new: _AddedTests, run: SuiteRun) -> Verdict | None:
        """prc hands Node its files, but a project with no test script has only Node's own search."""
        is_first = not self._tests.has_baseline(new.case, new.suite.kind)
        if is_first and run.execution.command[0] == "node" and not _FOUND_BY_NODE.fullmatch(new.path):
            why = f"adds {new.path}, which `node --test` does not find; put it in test/, or name it *.test.js"
            return failed("not_collected", why, Location(new.path))
        return None

    def _comes_with_a_fix(self, case: Case, part: Part) -> bool:
        """For an assertion, only changed code counts, or any added file would spare a test its mutants."""
        altered = (file.path for file, _ in self._tests.changed(case).alterations(part))
        return any(case.contract.assertion_id is None or is_code(path) for path in altered)

    def _fails_on_base(self, case: Case, part: Part, kind: SuiteKind, ids: list[str]) -> bool:
        """It must run and fail. Not loading, for want of something that the fix adds, shows nothing."""
        changed = self._tests.changed(case).files
        only_tests = Change(e for e in case.change.edits if e.path in part.splices and e.path not in changed)
        with scratch_copy(case.base, only_tests) as tree:
            run = self._runs.rerun(tree, kind, ids)
        return bool(run.assertion_failures.intersection(ids))

    def _notices_a_crash(self, new: _AddedTests, part: Part) -> bool:
        """A test that passes when the fixed code always throws would pass a fix that only breaks it."""
        found = sabotaged(self._tests.changed(new.case).alterations(part), part.findings[0])
        if found is None:
            return False
        return bool(failing(new.run_with(*found, new.case.deadline.remaining)))

    def _against_mutants(self, new: _AddedTests) -> Proof | Verdict:
        case, path = new.case, new.path
        watched = targets(case.candidate, path)
        again = new.suite.run(case.candidate, case.deadline, only=new.ids, watch=watched)
        if unfit := new.unless_passed(again, " twice"):
            return unfit
        seconds = _MUTANT_SECONDS + 10 * again.execution.duration_ms / 1000
        killed, tried = _hunt(new, _mutants(case, watched, again), seconds)
        self.mutations.append(Mutation(path, len(killed), tried))
        if killed:
            return _unless_controls_hold(new, killed[0], seconds) or "mutants"
        if not tried:
            why = f"adds {path}, which executes no code of the project whose values prc can change"
            return inconclusive("no_mutants", why, Location(path))
        why = f"adds {path}, whose assertions hold for {plural(tried, 'wrong version')} of the code"
        return failed("weak_test", why, Location(path))


def _unless_controls_hold(new: _AddedTests, killed: _TargetMutant, seconds: float) -> Verdict | None:
    """The test noticed a value and not the text, and it checks the real code and not only a mutant."""
    wired = tripwired(new.path, new.case.candidate.read(new.path))
    with ThreadPoolExecutor(1) as pool:
        tripped = pool.submit(new.run_with, new.path, wired, seconds) if wired else None
        control = new.run_with(killed.target, killed.mutant.control, seconds)
    if tripped and not failing(tripped.result()):
        why = f"adds {new.path}, whose tests pass without reaching any of their checks"
        return failed("dead_assertion", why, Location(new.path))
    return new.unless_passed(control, f" once {killed.target} is respelled with the same meaning")


def _hunt(
    new: _AddedTests, found: Iterator[_TargetMutant], seconds: float
) -> tuple[list[_TargetMutant], int]:
    """The mutants killed, and how many were tried. The first is usually enough; the rest go in pairs."""

    def is_killed(placed: _TargetMutant) -> bool:
        run = new.run_with(placed.target, placed.mutant.source, seconds)
        return not run.assertion_failures.isdisjoint(new.ids)

    killed: list[_TargetMutant] = []
    tried, found = 0, itertools.islice(found, MAX_MUTANTS)
    with ThreadPoolExecutor(2) as pool:
        while not killed and not new.case.deadline.expired:
            batch = list(itertools.islice(found, 2 if tried else 1))
            if not batch:
                break
            killed += itertools.compress(batch, pool.map(is_killed, batch))
            tried += len(batch)
    return killed, tried


def _mutants(case: Case, paths: list[str], run: SuiteRun) -> Iterator[_TargetMutant]:
    """Mutants of the lines that the run executed, taking the files in turn."""
    lines = run.executed or {}
    streams = (mutants(path, case.candidate.read(path), lines.get(path)) for path in paths)
    for turn in itertools.zip_longest(*streams):
        yield from (_TargetMutant(path, mutant) for path, mutant in zip(paths, turn, strict=True) if mutant)
