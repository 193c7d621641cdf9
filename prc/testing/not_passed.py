"""The tests that are skipped or that fail before any fix: why, and which modules that leaves untested."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Literal

from prc.analysis.targets import targets
from prc.model.run import NotPassed
from prc.model.suite import FAILING, SuiteRun
from prc.model.tree import Tree
from prc.paths import name_of, parents_of
from prc.secrets import redact
from prc.text import plural, printable

_REASON_LENGTH = 160
_REMEDIES = {
    r"\bCI\b": "prc sets CI=true; to run without it, pass --test-env CI=",
    r"(?i)no module named|could not import|cannot find (?:module|package)|not installed": (
        "install it in the tests' environment, or name another with --verifier-env"
    ),
    r"(?i)\bgit\b": "the sandbox has only a stand-in for the Git repository, without its history",
    r"(?P<name>\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b)": "if {name} is a variable, pass it with --test-env {name}",
    r"(?i)network|connect|name resolution|getaddrinfo|socket": (
        "the sandbox has no network; a --test-command can start a local service before the tests"
    ),
    r"(?i)no such file|FileNotFound|ENOENT": "name files that Git ignores with --verifier-mount",
}
_OTHERWISE = {
    "skipped": "if they need a variable, pass it with --test-env NAME",
    "failed": "if they pass outside the sandbox, the run's logs/baseline-*.log shows what they lack",
}
_DECLARES_A_TEST = re.compile(rb"^[ \t]*+(?:(?:async )?def test|(?:it|test)\(|func Test|@Test)", re.M)
_TEST_AFFIX = re.compile(r"^test[_-]?|[._-]?(?:tests?|spec)$", re.I)


class Reasons:
    """How many tests of the baselines do not pass, for each reason that their runners give."""

    def __init__(self) -> None:
        self._skipped: Counter[str] = Counter()
        self._failed: Counter[str] = Counter()

    def add(self, tree: Tree, run: SuiteRun) -> None:
        """Count one suite's."""
        for test, outcome in run.tests.items():
            if outcome != "passed":
                counts = self._failed if outcome in FAILING else self._skipped
                counts[run.reasons.get(test, "")] += _size(tree, test)

    def counts(self, crashing: int) -> tuple[NotPassed, ...]:
        """For every report, each with its commonest reason."""
        failed = self._failed + Counter({"it crashed the test runner": crashing})
        both = _counted("skipped", self._skipped), _counted("failed", failed)
        return tuple(each for each in both if each.count)


def _counted(outcome: Literal["skipped", "failed"], reasons: Counter[str]) -> NotPassed:
    commonest = next((said for said, _ in reasons.most_common() if said), "")
    reason = printable(redact(commonest))[:_REASON_LENGTH]
    remedy = _remedy(reason) or _OTHERWISE[outcome]
    return NotPassed(outcome=outcome, count=reasons.total(), reason=reason or None, remedy=remedy)


def _remedy(reason: str) -> str | None:
    matches = ((re.search(pattern, reason), remedy) for pattern, remedy in _REMEDIES.items())
    return next((remedy.format(**match.groupdict()) for match, remedy in matches if match), None)


def _size(tree: Tree, test: str) -> int:
    """A file that is skipped whole, or does not load, has one result for all the tests that it declares."""
    return (len(_DECLARES_A_TEST.findall(tree.read(test))) if tree.inventory.has_file(test) else 0) or 1


class BlindSpots:
    """The modules of which most tests do not pass in a baseline, so that the rest say too little of them."""

    def __init__(self, tree: Tree, run: SuiteRun) -> None:
        self._tree, self._run = tree, run
        self._passed: Counter[str] = Counter()  # by test file
        self._others: Counter[str] = Counter()
        for test, outcome in run.tests.items():
            counts = self._passed if outcome == "passed" else self._others
            counts[run.files.get(test, "")] += _size(tree, test)
        self._targets: dict[str, list[str]] = {}
        self._answers: dict[str, str | None] = {}

    def of(self, path: str) -> str | None:
        """How many of the module's tests do not pass, in words, if that is most of them."""
        if path not in self._answers:
            self._answers[path] = self._shortfall(path) if self._others else None
        return self._answers[path]

    def _shortfall(self, path: str) -> str | None:
        """Its tests are those named after it; those that use it; or, if neither is known, all."""
        files, executed_by = {*self._passed, *self._others}, self._run.executed_by
        packages = [f for f in parents_of(path) if self._tree.inventory.has_file(f"{f}/package.json")]
        own = {file for file in files if packages and file.startswith(f"{packages[-1]}/")}
        if own and not _sum(self._passed, own):
            return f"no test of {packages[-1]} passes"
        users = {self._run.files.get(test, "") for test, lines in executed_by.items() if path in lines}
        users.update(file for file in self._others if path in self._imports(file))
        if _sum(self._others, users) > _sum(self._passed, users):  # only now is every test file worth parsing
            users.update(file for file in self._passed if path in self._imports(file))
        namesakes = {file for file in files if _TEST_AFFIX.sub("", _stem(file)) == _stem(path)}
        for group in (namesakes, users) if namesakes or users else (files,):
            passed, others = _sum(self._passed, group), _sum(self._others, group)
            if others > passed:
                return f"{others:,} of the {plural(passed + others, 'test')} of its file are skipped or fail already"
        return None

    def _imports(self, file: str) -> list[str]:
        if file not in self._targets:
            self._targets[file] = targets(self._tree, file) if file else []
        return self._targets[file]


def _sum(counts: Mapping[str, int], files: set[str]) -> int:
    return sum(counts[file] for file in files)


def _stem(path: str) -> str:
    return name_of(path).rpartition(".")[0]
