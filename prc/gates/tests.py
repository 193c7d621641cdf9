"""The `tests` gate: the tests do as well on the candidate as on the base, one by one and as a run."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from attrs import evolve

from prc.analysis.changes import Changed, is_code
from prc.languages.registry import LANGUAGES, tested_as
from prc.model.contract import Case
from prc.model.finding import Dependency, Location
from prc.model.sandbox import SuiteKind
from prc.model.suite import Install, SuiteRun
from prc.model.verdict import Verdict, about, combined, failed, inconclusive, names_of, narrowed, passed
from prc.paths import is_test, name_of
from prc.testing.breakage import Breakage, Differential
from prc.testing.runs import TestRuns, failing
from prc.text import plural

_SYMPTOMS = {  # what a change does always, and what it may do now and then
    "fails": ("breaks {}", "make {} fail"),
    "hangs": ("makes {} hang, or run far longer than before", "make {} hang"),
    "crashes": ("makes {} crash the test runner", "make {} crash the test runner"),
    "missing": ("makes {} disappear from the tests", "make {} disappear from the tests"),
}


class Tests:
    """Runs the suites that judge the changed files, on the base and on the candidate."""

    name = "tests"

    def __init__(self, runs: TestRuns, package_folder: Path | None) -> None:
        self.runs, self._packages = runs, package_folder
        self._changed: tuple[object, Changed] | None = None

    def changed(self, case: Case) -> Changed:
        """The case's changed files, analysed once."""
        key = (case.base.inventory.digest, case.change, case.parts, case.targets, case.contract.assertion_id)
        known = self._changed
        self._changed = known = key, known[1] if known and known[0] == key else Changed(case)
        return known[1]

    def kinds_for(self, case: Case, path: str) -> list[SuiteKind]:
        """The base's suites that judge a file: its language's, or all of them for a data file."""
        language = tested_as(path)
        languages = [language] if language or is_code(path) else LANGUAGES
        return list(dict.fromkeys(k for each in languages if (k := self.runs.kind(case.base, each))))

    def kinds(self, case: Case) -> list[SuiteKind]:
        """The suites that the case needs run."""
        changed = self.changed(case)
        paths = {file.path for part in case.parts for file, _ in changed.alterations(part)}
        paths.update(filter(is_test, changed.files))  # a test may read its own layout, or another file's
        kinds = [kind for path in sorted(paths) for kind in self.kinds_for(case, path)]
        added = (self.runs.kind(case.candidate, tested_as(path)) for path in changed.new_tests)
        return list(dict.fromkeys([*kinds, *filter(None, added)]))

    def run_of(self, case: Case, kind: SuiteKind) -> SuiteRun:
        """The candidate's full run."""
        return self.runs.start(case.candidate, kind, self.install(case)).result()

    def install(self, case: Case) -> Install | None:
        """The versions that this change and those before it ask for, if there is a folder to take them from."""
        packages = tuple(package for packages in self.changed(case).upgrades.values() for package in packages)
        earlier = self.runs.base_install
        if not (packages and self._packages):
            return earlier
        kept = (
            old
            for old in (earlier.packages if earlier else ())
            if not any(_same(old, new) for new in packages)
        )
        return Install(self._packages, (*kept, *packages))

    def begin(self, case: Case) -> list[SuiteKind]:
        """Start the suites that the case needs, on both sides at once, unless they have been started."""
        kinds = self.kinds(case)
        self.runs.spare(case.candidate if all(map(case.keeps_behaviour, case.parts)) else None)
        for kind in kinds:
            if self.has_baseline(case, kind):
                self.runs.start(case.base, kind)
            self.runs.start(case.candidate, kind, self.install(case))
        return kinds

    def precheck(self, case: Case) -> Verdict:
        """For the search: the parts that no suite can judge. It runs nothing, and waits for no baseline."""
        return combined(list(self._untestable(case, lambda path: bool(self.kinds_for(case, path)))), "")

    def judge(self, case: Case) -> Verdict:
        """The full run of each suite, against the baseline."""
        kinds = self.begin(case)
        tested = functools.cache(lambda path: self._is_tested(case, path))
        if problems := list(self._untestable(case, tested)):
            return combined(problems, "")
        if not kinds and any(map(self.changed(case).alterations, case.parts)):
            return passed("prc found no tests for the changed files", "not_needed")
        if not kinds:
            return passed("no test is needed: no code changed, or only its comments and layout", "not_needed")
        runs: list[SuiteRun] = []
        for kind in kinds:
            problems = list(self._problems(case, kind))
            runs.append(self.run_of(case, kind))
            if problems:
                executions = tuple(run.execution for run in reversed(runs))
                return evolve(combined(problems, ""), executions=executions)
        passing = plural(sum(list(run.tests.values()).count("passed") for run in runs), "test")
        proved = f"{passing} passed in {runs[0].execution.isolation}, among them all that passed before"
        proved = "; ".join([proved, *(caveat for run in runs for caveat in run.caveats)])
        return evolve(passed(proved), executions=tuple(run.execution for run in runs))

    def recheck(self, case: Case, verdict: Verdict) -> Verdict | None:
        """For the search: what another tree on disk shows of a failure of `judge`, in the smallest run."""
        install = self.install(case)
        if not verdict.tests:
            failure = verdict.executions[0]
            sides = Differential(self.runs, case.base, case.candidate, failure.kind, install)
            return verdict if sides.ends_like(failure) else None
        for kind in [verdict.executions[0].kind] if verdict.executions else self.kinds(case):
            before = self.runs.baseline(case.base, kind).tests  # the verdict may be an earlier run's
            if tests := tuple(
                test for test in verdict.tests if verdict.executions or before.get(test) == "passed"
            ):
                sides = Differential(self.runs, case.base, case.candidate, kind, install)
                if tests := sides.shown(tests, alone=verdict.fails_alone):
                    return evolve(narrowed(verdict, tests), rerun=self.runs.suite(kind).rerun_hint(tests[0]))
        return None

    def blind_spot(self, case: Case, path: str) -> str | None:
        """Why the tests are no evidence for a file, if most of its own do not pass on the base."""
        reasons = (self.runs.blind_spot(case.base, kind, path) for kind in self.kinds_for(case, path))
        return next(filter(None, reasons), None)

    def has_baseline(self, case: Case, kind: SuiteKind) -> bool:
        """Whether the base has tests of this kind. A first test has none before it."""
        if kind == "command":
            changed = self.changed(case)
            is_first_test = case.contract.assertion_id is not None and changed.new_tests
            return not is_first_test or any(map(changed.alterations, case.parts))
        return any(self.runs.kind(case.base, language) == kind for language in LANGUAGES)

    def _untestable(self, case: Case, tested: Callable[[str], bool]) -> Iterator[Verdict]:
        changed = self.changed(case)
        upgrades = changed.upgrades
        for part in case.parts:
            for path in dict.fromkeys(file.path for file, _ in changed.alterations(part)):
                needs_none = case.keeps_behaviour(part) or (
                    part.trust == "proposed" and changed.tests_of(part)
                )
                if not needs_none and (is_code(path) or not case.contract.assertion_id) and not tested(path):
                    why = "changes code, and prc found no tests to run for it. --test-command can name some"
                    if self.kinds_for(case, path):
                        why = "changes code, and all of its tests are skipped"
                    yield about(inconclusive("no_tests", why, Location(path)), part.findings)
                elif path in upgrades and self._packages is None:
                    why = "cannot be tested without the new version. Name a folder that has it: --package-folder"
                    yield about(inconclusive("not_installed", why, Location(path)), part.findings)
        for path in changed.new_tests:
            if not self.runs.kind(case.candidate, tested_as(path)):
                yield failed(
                    "not_collected", f"adds {path}, which no test runner of prc's collects", Location(path)
                )

    def _is_tested(self, case: Case, path: str) -> bool:
        runs = (self.runs.baseline(case.base, kind) for kind in self.kinds_for(case, path))
        return any("passed" in run.tests.values() for run in runs)

    def _problems(self, case: Case, kind: SuiteKind) -> Iterator[Verdict]:
        runs, install = self.runs, self.install(case)
        has_baseline = self.has_baseline(case, kind)
        if has_baseline:
            runs.baseline(case.base, kind)
        run = self.run_of(case, kind)
        runs.logs[f"attempt-{case.contract.attempt:03}-{kind}.log"] = run.log
        if missing := list(self._not_installed(case, kind, run)):
            yield from missing
            return
        if not has_baseline:
            yield from _first_run_problems(run)
        elif breakage := Differential(runs, case.base, case.candidate, kind, install).breakage():
            run = self.run_of(case, kind)
            runs.logs[f"failure-{len(runs.logs):03}-{kind}.log"] = run.log
            before, verdict = runs.baseline(case.base, kind), verdict_on(breakage, run)
            by_test = {
                test: evolve(
                    verdict,
                    locations=self._executed(case, before, run, test),
                    rerun=runs.suite(kind).rerun_hint(test),
                )
                for test in breakage.tests
            }
            places = dict.fromkeys(place for problem in by_test.values() for place in problem.locations)
            yield evolve(
                verdict,
                locations=tuple(
                    sorted(places, key=lambda place: str(place).encode(errors="replace") not in run.log)
                ),
                rerun=next((problem.rerun for problem in by_test.values()), None),
                fails_alone=breakage.alone,
                by_test=by_test,
            )

    def _not_installed(self, case: Case, kind: SuiteKind, run: SuiteRun) -> Iterator[Verdict]:
        """One missing package can keep all the others from installing, so then none of them is named."""
        upgrades = self.changed(case).upgrades
        asked = [
            (path, one) for path in upgrades if kind in self.kinds_for(case, path) for one in upgrades[path]
        ]
        for path, package in asked:
            if _versions(run, package.name, path.removesuffix(name_of(path))) != {package.version}:
                release = f"{package.name} {package.version}"
                why = f"is untested, as no test of {path} ran with {release} from --package-folder"
                here = (finding for finding in case.targets if finding.path == path)
                mine = (f for f in here if f.dependency and _same(f.dependency, package))
                yield about(inconclusive("not_installed", why, Location(path)), mine if run.installed else ())
            elif failing(run) and any(used.was_there for used in run.installed if used.name == package.name):
                why = f"may be why tests fail, as the base ran with {package.name} {package.version} too"
                yield inconclusive("base_upgraded", f"{why}. Install the old version", Location(path))

    def _executed(self, case: Case, before: SuiteRun, after: SuiteRun, test: str) -> tuple[Location, ...]:
        """The changed lines that a test ran, or else those that replace what it ran: a crash reports no line."""
        places = []
        for path, file in self.changed(case).files.items():
            old, new = (run.executed_by.get(test, {}).get(path, frozenset()) for run in (before, after))
            for replaced, written in map(file.lines, file.placed if old or new else ()):
                ran = [line for line in written if any(file.ran(1, [line], new))]
                if not new and any(file.ran(0, replaced, old)):
                    ran = written
                places += [Location(path, line) for line in ran]
        return tuple(places)


def verdict_on(breakage: Breakage, run: SuiteRun) -> Verdict:
    """What a breakage means for the change."""
    if breakage.symptom == "unsettled":
        return _unsteady("was not judged, as flaky tests disturbed every run of the suite")
    if breakage.symptom == "ending":
        if breakage.always:
            return _bad_ending(run)
        return _unsteady("may make the test command fail now and then")
    always, sometimes = (words.format(names_of(breakage.tests)) for words in _SYMPTOMS[breakage.symptom])
    if breakage.always:
        return Verdict("fail", "tests_failed", always, tests=breakage.tests)
    return _unsteady(f"may {sometimes} now and then", breakage.tests)


def _unsteady(reason: str, tests: tuple[str, ...] = ()) -> Verdict:
    return Verdict("inconclusive", "tests_unsteady", reason, tests=tests, by_chance=True)


def _bad_ending(run: SuiteRun) -> Verdict:
    if run.complete and run.execution.workspace_unchanged:
        status = run.execution.exit_code
        return failed(
            "tests_failed", f"makes the test command exit with {status}, though it breaks no one test"
        )
    how = run.execution.reason_code.replace("tests_failed", "report_incomplete").replace("_", " ")
    return failed("tests_incomplete", f"keeps the tests from running to their end ({how})")


def _first_run_problems(run: SuiteRun) -> Iterator[Verdict]:
    """For a project's first tests. `strength` names those of them that fail."""
    if not run.tests and run.execution.outcome in ("pass", "fail"):
        yield failed("not_collected", "adds tests, of which the project's runner finds none")
    elif run.execution.outcome != "pass" and not (
        run.complete and run.execution.workspace_unchanged and failing(run)
    ):
        yield _bad_ending(run)


def _versions(run: SuiteRun, package: str, folder: str) -> set[str]:
    """Those of a package that the tests in a folder ran with."""
    here = (used for used in run.installed if used.place is None or used.place.startswith(folder))
    return {used.version for used in here if used.name == package}


def _same(one: Dependency, other: Dependency) -> bool:
    from packaging.utils import canonicalize_name

    return canonicalize_name(one.name) == canonicalize_name(other.name)
