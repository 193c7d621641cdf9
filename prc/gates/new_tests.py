"""Gate 10 for a test that a change adds: it must run, pass twice, and be able to fail."""

import itertools
from collections.abc import Iterator, Sequence

from prc.gates import mutants
from prc.gates.code import tested_as
from prc.gates.examiner import not_passed
from prc.gates.tests import Tests
from prc.model.change import Change, rewrite
from prc.model.contract import Case, Part
from prc.model.finding import Location
from prc.model.run import Mutation, Proof
from prc.model.sandbox import SuiteKind
from prc.model.verdict import Verdict, failed, inconclusive
from prc.text import listing, plural
from prc.tree.workbench import scratch_copy

MIN_MUTANTS, MAX_MUTANTS = 3, 24  # past the first few, it stops at the first that is killed
_MUTANT_SECONDS = 5  # beyond ten times the unmutated run, since a mutant may loop for ever


class NewTests:
    """Judges new test files, and remembers the mutants that they killed."""

    def __init__(self, tests: Tests) -> None:
        self._tests, self._examiner = tests, tests.examiner
        self._mutations: dict[str, list[Mutation]] = {}

    def mutations(self, case: Case) -> tuple[Mutation, ...]:
        """What was tried on this candidate."""
        return tuple(self._mutations.get(case.candidate.inventory.digest, ()))

    def notes(self, case: Case) -> list[str]:
        """The same, in words."""
        return [f"{m.test} killed {m.killed} of {plural(m.tried, 'mutant')}" for m in self.mutations(case)]

    def judge(self, case: Case, part: Part, paths: Sequence[str]) -> Proof | Verdict | None:
        """The proof that the part's new tests give it, why they are unfit, or None if they add nothing."""
        proofs: list[Proof | None] = []
        for path in paths:
            kind = self._examiner.kind(case.candidate, tested_as(path))
            assert kind, "gate 9 refuses a test that has no runner"
            run = self._tests.run_of(case, kind)
            ids = [test for test in run.tests if run.files.get(test) == path]
            if not ids:
                return failed(
                    "not_collected", f"adds {path}, from which the runner ran no test", Location(path)
                )
            again = None if not_passed(run, ids) else self._examiner.rerun(case.candidate, kind, ids)
            if bad := tuple(not_passed(again or run, ids)):
                why = f"adds a test that does not pass{' twice' if again else ''}: {listing(bad, 3)}"
                return Verdict("fail", "new_test_failed", why, (Location(path),), bad)
            assert again
            if self._tests.changed(case).alterations(part):
                proofs.append("regression_test" if self._fails_on_base(case, part, kind, ids) else None)
            elif weak := self._survivors(case, path, kind, ids, again.execution.duration_ms / 1000):
                return weak
            else:
                proofs.append("mutants")
        return next(filter(None, proofs), None)

    def _fails_on_base(self, case: Case, part: Part, kind: SuiteKind, ids: list[str]) -> bool:
        """It must run and fail. Not loading, for want of something that the fix adds, shows nothing."""
        changed = self._tests.changed(case).files
        only_tests = Change(e for e in case.change.edits if e.path in part.splices and e.path not in changed)
        with scratch_copy(case.base, only_tests) as tree:
            run = self._examiner.rerun(tree, kind, ids)
        return any(run.tests.get(test) == "failed" for test in ids) and bool(
            run.assertion_failures.intersection(ids) or kind in ("maven", "command")
        )

    def _survivors(
        self, case: Case, path: str, kind: SuiteKind, ids: list[str], seconds: float
    ) -> Verdict | None:
        killed = tried = 0
        suite = self._examiner.suite(kind)
        for target, mutant in itertools.islice(self._mutants(case, path, kind, ids), MAX_MUTANTS):
            if (killed and tried >= MIN_MUTANTS) or case.deadline.expired:
                break
            with scratch_copy(case.candidate, Change([rewrite(case.candidate, target, mutant)])) as tree:
                run = suite.run(tree, case.deadline.within(_MUTANT_SECONDS + 10 * seconds), only=ids)
            tried += 1
            killed += bool(run.assertion_failures.intersection(ids))
        self._mutations.setdefault(case.candidate.inventory.digest, []).append(Mutation(path, killed, tried))
        if killed:
            return None
        if not tried:
            why = f"adds {path}, which executes no code of the project whose values prc can change"
            return inconclusive("no_mutants", why, Location(path))
        why = f"adds {path}, whose assertions hold for all of {plural(tried, 'wrong version')} of the code"
        return failed("weak_test", why, Location(path))

    def _mutants(self, case: Case, path: str, kind: SuiteKind, ids: list[str]) -> Iterator[tuple[str, bytes]]:
        """Mutants of the lines that the test executes, taking the targets in turn."""
        targets = mutants.targets(case.candidate, path)
        executed = (
            self._examiner.suite(kind).run(case.candidate, case.deadline, only=ids, watch=targets).executed
        )
        streams = [
            zip(
                itertools.repeat(target),
                mutants.mutants(
                    target, case.candidate.read(target), None if executed is None else executed[target]
                ),
            )
            for target in targets
        ]
        return (pair for turn in itertools.zip_longest(*streams) for pair in turn if pair)
