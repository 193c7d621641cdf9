"""The gates that run the project's code, and the test runs that they share."""

import contextlib
from collections.abc import Collection, Sequence
from pathlib import Path

from prc.analysis.changes import is_code
from prc.analysis.equivalence import same_program
from prc.engine.project import Project
from prc.gates.behaviour.gate import Behaviour
from prc.gates.checks import Checks
from prc.gates.strength import Strength
from prc.gates.tests import Tests
from prc.languages.registry import tested_as
from prc.model.change import Suggestion, spliced
from prc.model.contract import Case
from prc.model.finding import Finding
from prc.model.options import RunOptions
from prc.model.sandbox import SuiteKind
from prc.model.tree import Tree
from prc.paths import is_test
from prc.records import store
from prc.testing.runs import TestRuns
from prc.tools.checkers import Checkers
from prc.tools.formatters import Formatters
from prc.tools.toolbox import Toolbox


class DynamicGates(contextlib.ExitStack):
    """One of each, for the whole run."""

    def __init__(self, project: Project, options: RunOptions) -> None:
        super().__init__()
        self._sandbox = project.sandbox
        kept_in = store.baselines_folder(project.state_folder, project.target)
        self.runs = self.enter_context(
            TestRuns(project.base, project.sandbox, options.test_command, project.deadline, kept_in)
        )
        self.package_folder = (
            None if options.package_folder is None else Path(options.package_folder).resolve()
        )
        self.toolbox = Toolbox(project.original, options, project.sandbox, project.deadline, project.notes)
        self.checkers = self.enter_context(Checkers(self.toolbox, kept_in))
        self.formatters = Formatters(self.toolbox)
        self.checks = Checks(self.toolbox, self.checkers, self.formatters)
        self.tests = Tests(self.runs, self.package_folder)
        self.behaviour = Behaviour(self.tests)
        self.strength = Strength(self.tests)

    def watch(self, paths: Collection[str]) -> None:
        """Have the test runs measure which lines of these files they execute."""
        self.runs.watch |= _measurable(paths)

    def watch_only(self, now: Collection[str], later: Collection[str]) -> None:
        """Measure no more than this attempt and the later ones can use."""
        self.runs.watch, self.runs.watch_later = _measurable([*now, *later]), _measurable(later)

    def start_baselines(self, base: Tree, fixes: Sequence[tuple[Finding, Suggestion | None]]) -> None:
        """Let the tests and checkers run on the base while these fixes are composed. An exact one needs no test."""
        self.watch(paths := {finding.path or "" for finding, _ in fixes})
        samples = {finding.rule: (finding.path or "", fix) for finding, fix in fixes}.values()
        is_needed = any(is_code(path) and not _is_exact(base, path, fix) for path, fix in samples)
        for kind in self._kinds(base, paths) if is_needed else ():
            self.runs.start(base, kind)
        self.checkers.start_baselines(base, paths)

    def require_baselines(self, base: Tree, paths: Collection[str]) -> None:
        """Raise if fixes to these files could not be judged."""
        self._sandbox()
        for kind in self._kinds(base, paths):
            self.runs.baseline(base, kind)
        for tool in self.toolbox.covering("checker", paths):
            self.checkers.baseline(tool, base, paths)
        for tool in self.toolbox.covering("formatter", paths):
            self.formatters.kept(tool, base, paths)

    def go_on_from(self, accepted: Case) -> None:
        """Later runs keep the upgrades of an accepted change."""
        self.runs.base_install = self.tests.install(accepted)
        self.runs.spare(None)

    def _kinds(self, base: Tree, paths: Collection[str]) -> list[SuiteKind]:
        return sorted(filter(None, {self.runs.kind(base, tested_as(path)) for path in paths}))


def _is_exact(base: Tree, path: str, fix: Suggestion | None) -> bool:
    return fix is not None and same_program(path, old := base.read(path), spliced(old, fix.splices))


def _measurable(paths: Collection[str]) -> set[str]:
    return {path for path in paths if is_code(path) and not is_test(path)}
