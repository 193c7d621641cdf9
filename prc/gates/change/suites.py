"""`tests`: the base's tests, under the base's settings, on the new code; and the change's own suite."""

import functools
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from attrs import evolve

from prc.analysis.changes import is_code
from prc.analysis.equivalence import same_program
from prc.errors import BaselineError
from prc.gates.anti_gaming.judges import holds_tests, is_config
from prc.gates.behaviour.comparing import Comparisons
from prc.gates.change.blocks import CodeBlock
from prc.gates.change.reading import Reading, remark
from prc.gates.change.settings import changes_test_settings, has_settings
from prc.gates.tests import verdict_on
from prc.languages.base.comparison import Splices
from prc.languages.base.outline import Definition
from prc.languages.registry import LANGUAGES, language_of, tested_as
from prc.model.change import Change, Edit, Operation, Refusal, rewrite
from prc.model.evidence import Comparison
from prc.model.sandbox import SuiteKind
from prc.model.suite import FAILING, SuiteRun
from prc.model.verdict import Remark, Verdict, Weight, names_of, remarked
from prc.paths import is_prose
from prc.testing.breakage import Differential
from prc.testing.not_passed import BlindSpots, Reasons
from prc.testing.runs import TestRuns, failing
from prc.text import plural
from prc.tree.workbench import scratch_copy

_CONFIRMED_AT_MOST, _WATCHED_AT_MOST = 30, 200
_COMPARING_SECONDS = 480  # of which half is used, so that a wide change still ends within a hook's time
_UNTESTED = re.compile(
    r"\.github/.*|(?:.*/)?(?:\.git\w+|\.pre-commit-config\.ya?ml|\.editorconfig|\.readthedocs\.\w+)"
    r"|(?:.*/)?(?:pnpm-lock\.yaml|yarn\.lock)"
)


class Suites:
    """The test runs of one change, which the later gates share."""

    def __init__(self, reading: Reading, runs: TestRuns) -> None:
        self._reading, self._case, self.runs = reading, reading.case, runs
        self._before: dict[SuiteKind, SuiteRun | None] = {}

    @functools.cached_property
    def _altered(self) -> list[str]:
        """The changed files that may matter to a test."""
        case = self._case
        paths = (path for path in case.change.paths if not (is_prose(path) or _UNTESTED.fullmatch(path)))
        return [
            p
            for p in paths
            if not (all(case.versions(p)) and is_code(p) and same_program(p, *case.versions(p)))
        ]

    def kinds_for(self, path: str) -> list[SuiteKind]:
        """The suites of either side that judge a file: its language's, or all of them for any other."""
        languages = [language] if (language := tested_as(path)) else LANGUAGES
        found = (
            self.runs.kind(tree, one) for one in languages for tree in (self._case.base, self._case.candidate)
        )
        return list(dict.fromkeys(filter(None, found)))

    @functools.cached_property
    def kinds(self) -> list[SuiteKind]:
        """Those that the change needs run."""
        return sorted({kind for path in self._altered for kind in self.kinds_for(path)})

    def begin(self) -> None:
        """Start both sides at once. The base's run measures more, so that it can serve a change to other files."""
        base, changed = self._case.base, set(self._reading.sources)
        sources = {path for path in base.inventory.files() if language_of(path) and not holds_tests(path)}
        self.runs.watch = sources | changed if len(sources) <= _WATCHED_AT_MOST else changed
        for kind in filter(self._has_base, self.kinds):
            self.runs.start(base, kind)
        self.runs.watch = changed
        for kind in self.kinds:
            self.runs.start(self._case.candidate, kind)

    def before(self, kind: SuiteKind) -> SuiteRun | None:
        """The base's run. None if it has no tests, or they do not run and the change mends that."""
        if kind not in self._before:
            try:
                self._before[kind] = (
                    self.runs.baseline(self._case.base, kind) if self._has_base(kind) else None
                )
            except BaselineError:
                if self.after(kind).execution.outcome != "pass":
                    raise
                self._before[kind] = None
        return self._before[kind]

    def after(self, kind: SuiteKind) -> SuiteRun:
        """The candidate's run."""
        return self.runs.start(self._case.candidate, kind).result()

    def _has_base(self, kind: SuiteKind) -> bool:
        return any(self.runs.kind(self._case.base, language) == kind for language in LANGUAGES)

    def judge(self) -> Verdict:
        """Nothing that passed before fails now, and nothing new does."""
        remarks = [found for kind in self.kinds for found in (*self._of_base(kind), *self._own(kind))]
        for path in (path for path in self._reading.sources if path in self._altered):
            if not any("passed" in self.after(kind).tests.values() for kind in self.kinds_for(path)):
                why = "changes code for which no test passes, or prc found none; --test-command can name some"
                remarks += [remark("needs_person", "no_tests", why, path)] if _none_objects(remarks) else []
        remarks += self._failing_already() if _none_objects(remarks) else ()
        runs = [self.after(kind) for kind in self.kinds]
        counts = Counter(outcome for run in runs for outcome in run.tests.values())
        skipped = f", {counts['skipped']:,} skipped" * bool(counts["skipped"])
        summary = f"{plural(counts['passed'], 'test')} passed{skipped}, and none broke"
        proved = "; ".join([summary, *(caveat for run in runs for caveat in run.caveats)])
        verdict = remarked(remarks, proved if runs else "no test is needed for such a change")
        return evolve(verdict, executions=tuple(run.execution for run in runs))

    def _failing_already(self) -> Iterator[Remark]:
        """Such tests judge nothing. A changed module needs a person if they are most of its own."""
        candidate = self._case.candidate
        for kind in (kind for kind in self.kinds if failing(self.after(kind))):
            reasons, spots = Reasons(), BlindSpots(candidate, self.after(kind))
            reasons.add(candidate, self.after(kind))
            failed = reasons.counts(0)[-1]
            why = f" ({failed.reason})" * bool(failed.reason)
            words = f"{plural(failed.count, 'test')} failed before the change too{why}; {failed.remedy}"
            yield remark("not_checked", "failing_already", words)
            for path in filter(candidate.inventory.has_file, self._reading.sources):
                if path in self._altered and kind in self.kinds_for(path) and (blind := spots.of(path)):
                    yield remark("needs_person", "no_tests", f"is hardly tested, as {blind}", path)

    def _own(self, kind: SuiteKind) -> Iterator[Remark]:
        case, before = self._case, self.before(kind)
        if before is None:
            tests = tuple(failing(run := self.after(kind)))
            words = f"has failing tests: {names_of(tests)}" if tests else "has tests that do not run"
            found = (
                None
                if run.execution.outcome == "pass"
                else Verdict("fail", "tests_failed", words, tests=tests)
            )
        else:
            breakage = Differential(
                self.runs, case.base, case.candidate, kind, None, self._edits_judges
            ).breakage()
            found = breakage and verdict_on(breakage, self.after(kind))
            if (
                found
                and found.tests
                and before.tests.keys().isdisjoint(found.tests)
                and found.outcome == "fail"
            ):
                loads = all("::" in test for test in found.tests)
                words = "has new tests that fail" if loads else "keeps tests from loading"
                found = evolve(found, reason=f"{words}: {names_of(found.tests)}")
        self.runs.logs[f"attempt-001-{kind}.log"] = self.after(kind).log
        if found:
            test = found.tests[0] if found.tests else None
            rerun = test and self.runs.suite(kind).rerun_hint(test)
            weight: Weight = "rejects" if found.outcome == "fail" else "needs_person"
            yield remark(
                weight, found.code, found.reason, self.after(kind).files.get(test or ""), None, rerun
            )

    @property
    def _edits_judges(self) -> bool:
        """If so, it is for the `judges` gate to tell of a test that is gone or skipped."""
        return bool(self._support or self._reading.tests or self._reading.definitions.renames)

    @functools.cached_property
    def _support(self) -> list[str]:
        """The changed settings of test runners, and new files that a runner loads by itself."""
        case = self._case
        return [
            path
            for path in self._altered
            if (has_settings(path) and changes_test_settings(path, *case.versions(path)))
            or (
                holds_tests(path)
                and not case.base.inventory.has_file(path)
                and (is_config(path) or "__mocks__" in path)
            )
        ]

    def _of_base(self, kind: SuiteKind) -> Iterator[Remark]:
        """Only the base's tests that the change's own suite does not run as they were."""
        case, reading, before = self._case, self._reading, self.before(kind)
        old = (path for path in reading.tests if path in self._altered and case.base.inventory.has_file(path))
        paths = [*self._support, *(path for path in old if not reading.edited.is_only_extended(path))]
        if before is None or not paths or not set(self._altered) - {*self._support, *reading.tests}:
            return
        passed = [
            t for t, outcome in before.tests.items() if outcome == "passed" and t not in self.runs.left_out
        ]
        is_local = set(before.files.values()).issuperset(paths)
        tests = [test for test in passed if not is_local or before.files.get(test) in paths]
        if broken := self._broken(kind, tests, self._with_old(paths), in_full=not is_local) if tests else []:
            now = self._outcomes(self.after(kind))
            adapted = [test for test in broken if now.get(self._canonical(test)) == "passed"]
            hidden = [test for test in broken if now.get(self._canonical(test), "skipped") == "skipped"]
            if hidden:
                why = f"breaks {names_of(hidden)}, which it also removes, renames or skips"
                yield remark("rejects", "tests_failed", why, *self._place_of(hidden[0], before))
            if adapted:
                why = f"breaks the base's version of {names_of(adapted)}, and edits the tests to match"
                weight: Weight = "rejects" if reading.keeps_behaviour else "needs_person"
                yield remark(weight, "tests_adapted", why, *self._place_of(adapted[0], before))

    def _place_of(self, test: str, run: SuiteRun) -> tuple[str | None, int | None]:
        """Its file, and its line there if it still has one."""
        path, pairs = run.files.get(test), self._reading.edited.pairs.items()
        return path, next(
            (b.node.line for a, b in pairs if a.path == b.path == path and _declares(a, test)), None
        )

    def _with_old(self, paths: Collection[str]) -> Change:
        """The change without what it does to these files, and to any other test."""
        case, reading = self._case, self._reading
        kept: list[Operation] = [one for one in case.change.operations if one.path not in paths]
        for path in (path for path in paths if path in reading.tests and case.base.inventory.has_file(path)):
            kept.append(rewrite(case.base, path, reading.edited.restored(path)))
        return Change(kept)

    def _broken(self, kind: SuiteKind, tests: list[str], change: Change, *, in_full: bool) -> list[str]:
        """Those that fail twice with the change, while they pass on the base."""
        with scratch_copy(self._case.base, change) as tree:
            run = self.runs.rerun(tree, kind, () if in_full else self._as_now(tests))
            now = self._outcomes(run)
            tests = [test for test in tests if now.get(self._canonical(test)) != "passed"]
            tests = sorted(tests, key=lambda test: now.get(self._canonical(test)) not in FAILING)[
                :_CONFIRMED_AT_MOST
            ]
            if not tests or (run.complete and not failing(run)):
                return []
            self.runs.logs[f"base-tests-{kind}.log"] = run.log
            on_base = self.runs.submit(self._case.base, kind, tests, None)
            now = self._outcomes(self.runs.rerun(tree, kind, self._as_now(tests)))
            passing = (test for test in tests if on_base.result().tests.get(test) == "passed")
            return [test for test in passing if now.get(self._canonical(test)) != "passed"]

    def _as_now(self, tests: Sequence[str]) -> list[str]:
        """A test's ID may hold a renamed word."""
        parts = (test.partition("::") for test in tests)
        return [file + mark + self._reading.definitions.canonical(rest) for file, mark, rest in parts]

    def _canonical(self, test: str) -> str:
        return self._reading.definitions.canonical(test)

    def _outcomes(self, run: SuiteRun) -> Mapping[str, str]:
        return {self._canonical(test): outcome for test, outcome in run.tests.items()}

    def no_longer_run(self, told: Sequence[Refusal]) -> Iterator[Refusal]:
        """The base's passing tests that are still written down, and are now skipped or not collected."""
        edited, explained = self._reading.edited, {refusal.path for refusal in told}
        for kind in self.kinds:
            before, after = self.before(kind), self.after(kind)
            if before is None or not after.complete or not self._edits_judges:
                continue
            now = self._outcomes(after)
            unloaded = {after.files.get(test) for test in failing(after)}
            ran = [_family(test) for test, outcome in after.tests.items() if outcome != "skipped"]
            lost: dict[str, list[str]] = {}
            for test, outcome in before.tests.items():
                file, state = before.files.get(test, ""), now.get(self._canonical(test))
                if outcome != "passed" or state not in (None, "skipped") or file in explained | unloaded:
                    continue
                if state is None and file in self._reading.tests:
                    kept = (b for a, b in edited.pairs.items() if a.path == file and _declares(a, test))
                    if not (block := next(kept, None)) or any(_declares(block, other) for other in ran):
                        continue
                elif state is None and self._canonical(_family(test)) in map(self._canonical, ran):
                    continue
                lost.setdefault(file, []).append(test)
            for file, tests in lost.items():
                yield Refusal("test_not_run", f"skips or no longer runs {names_of(tests)}", file or None)

    def fresh(self, kind: SuiteKind) -> list[str]:
        """The passing tests that the change adds, edits or mends."""
        before, after, edited = self.before(kind), self.after(kind), self._reading.edited
        was = self._outcomes(before) if before else {}
        blocks = [block for block in (*edited.added, *edited.altered.values()) if block.kind == "test"]
        shared = {path for path in self._reading.tests if not edited.is_only_extended(path)}
        shared -= {block.path for block in edited.altered.values() if block.kind == "test"}
        everywhere = not shared.issubset(after.files.values()) and not blocks
        return [
            test
            for test, outcome in after.tests.items()
            if outcome == "passed"
            and (
                everywhere
                or was.get(self._canonical(test)) != "passed"
                or after.files.get(test) in shared
                or any(_declares(block, test) for block in blocks)
            )
        ]

    def executed(self, kind: SuiteKind, new: Definition) -> dict[int, bool]:
        """For each line of code that the change wrote in a function, whether a test ran it, if that was measured."""
        run = self.after(kind)
        if run.executed is None or new.path not in run.executed:
            return {}
        written, ran = self._reading.written(new.path), run.executed[new.path]
        body = range(self._case.candidate.read(new.path).count(b"\n", 0, new.code[0]) + 2, new.lines.stop)
        return {
            line: any(not ran.isdisjoint(one) for one in written[line]) for line in body if line in written
        }

    def compared(self, fixes: Sequence[Splices], *, calls_only: bool = False) -> list[Comparison]:
        """Each of some edits to the base, against it."""
        comparisons = Comparisons(self.runs, calls_only=calls_only)
        try:
            return comparisons.of(self._case.base, fixes, self._case.deadline.within(_COMPARING_SECONDS))
        except BaselineError:  # the tests gate tells of it, unless the change mends it
            return [Comparison(unknown="the base's tests do not run")] * len(fixes)

    def failing_with(
        self, kind: SuiteKind, tests: Sequence[str], operations: Sequence[Operation]
    ) -> list[str]:
        """Those of the candidate's tests that no longer pass once it is edited like this."""
        with scratch_copy(self._case.candidate, Change(map(_unchecked, operations))) as tree:
            run = self.runs.rerun(tree, kind, tests)
        return [test for test in tests if run.tests.get(test) != "passed"] if failing(run) else []


def _unchecked(operation: Operation) -> Operation:
    """A runner that checks types would fail every test for a name that is now unused."""
    if isinstance(operation, Edit) and re.search(r"\.[cm]?tsx?$", operation.path):
        return evolve(
            operation, content=re.sub(rb"\A(?:#!.*\n)?", rb"\g<0>// @ts-nocheck\n", operation.content)
        )
    return operation


def _family(test: str) -> str:
    return re.sub(r"(::[^\[]*)\[.*\]$", r"\1", test, flags=re.S)


def _declares(block: CodeBlock, test: str) -> bool:
    """Whether a test's ID may be that of a block. A runner may add a case, or an assertion's words, to it."""
    return block.kind == "test" and bool(
        re.search(rf"(?:::|\s|^){re.escape(block.name)}(?:$|\[|/| [>#\u203a])", test)
    )


def _none_objects(remarks: list[Remark]) -> bool:
    return remarked(remarks, "").outcome == "pass"
