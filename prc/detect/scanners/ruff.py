"""Ruff, for Python."""

import copy
import os
import re
from collections import defaultdict
from typing import Any, NamedTuple

from attrs import evolve

from prc.detect.categories import security_rule
from prc.detect.scanners import ruff_typing
from prc.detect.scanners.adapter import Results, Setup
from prc.detect.scanners.positions import Positions, positions_in
from prc.detect.scanners.program import batches, report_of
from prc.detect.scanners.python_adapter import PythonAdapter, Sandboxed
from prc.detect.scanners.ruff_config import NAMES, scopes_of, target_flags, targets_of, too_new
from prc.detect.scanners.ruff_misfits import Misfits
from prc.detect.scanners.ruff_runners import InSandbox, OnHost, Surroundings
from prc.errors import UnavailableError
from prc.languages.python import PYTHON
from prc.model.change import Suggestion
from prc.model.deadline import Deadline
from prc.model.finding import Finding, Location, Severity
from prc.model.tree import Tree
from prc.paths import innermost, name_of, suffix_of
from prc.versions import Version

_READ_ONLY = ("--no-cache", "--no-fix", "--no-fix-only", "--no-respect-gitignore", "--no-force-exclude")
_READ_ERROR = "E902"  # unless it is selected, a file that ruff cannot read passes as clean
_GLOB = re.compile(r"[][{}*,\\]")
_LIKELY_BUG = re.compile(r"(?:F|B|PLE|ASYNC)\d+")
_TOO_NEW = re.compile(r"Python 3\.\d+ \(syntax was")  # the file still parses, and the rules run


class _RuffProject(NamedTuple):
    """What ruff says once, of itself and of the baseline."""

    help_text: str
    asked: frozenset[str]  # the files of which the rest speaks
    included: frozenset[str]
    unreadable: dict[str, str]


class Ruff(PythonAdapter):
    """Checks the files that the project's own `ruff check .` does, under the same configs."""

    name = executable = "ruff"
    install = "pipx install ruff"
    reads_files_singly = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._select = ["--select=" + ",".join(codes)] if (codes := setup.rule_codes()) else []
        self._scopes = scopes_of(self.baseline)
        self._targets = targets_of(self.baseline)
        self._misfits = Misfits(self.baseline)
        self._only_configured = False
        around, program = Surroundings(self.baseline, self._scopes), self.program
        self._runner = (
            InSandbox(program, around) if isinstance(program, Sandboxed) else OnHost(program, around)
        )
        self._project: _RuffProject | None = None

    def is_configured(self) -> bool:
        return any(scope.files for scope in self._scopes.values())

    def with_own_rules(self) -> "Ruff":
        own = copy.copy(self)
        own._select, own._only_configured = [], True
        return own

    def gather(self, tree: Tree, files: list[str], deadline: Deadline, results: Results) -> None:
        old, project = frozenset(filter(self.baseline.inventory.has_file, files)), self._project
        if project is None or not old <= project.asked:
            project = self._project = self._ask(old.union(project.asked if project else ()), deadline)
        self.note_version(results)
        groups = defaultdict(list)
        for path in files:
            scope = innermost(self._scopes, path)
            is_new = PYTHON.owns(path) and not self.baseline.inventory.has_file(path) and not scope.error
            if path in project.unreadable:
                results.unreadable[path] = project.unreadable[path]
            elif (path in project.included or is_new) and (scope.files or not self._only_configured):
                target = None if scope.names_target else innermost(self._targets, path)
                groups[bool(scope.files), target].append(path)
        for (is_configured, target), paths in groups.items():
            options = [*_lookup(is_configured), *target_flags(target, project.help_text), *self._select]
            self._check(tree, options, target, paths, deadline, results)

    def _ask(self, files: frozenset[str], deadline: Deadline) -> _RuffProject:
        said = self._runner.run(self.baseline, (), ["check", "--help"], deadline).done.stdout
        broken = {folder: scope.error for folder, scope in self._scopes.items() if scope.error}
        unreadable = {}
        try:
            included = self._included(files, [], deadline)
        except UnavailableError:
            if not broken:
                raise
            excludes = [f"--extend-exclude=./{_GLOB.sub('?', folder[:-1])}" for folder in broken]
            included = self._included(files, excludes, deadline)
            for path in self.baseline.inventory.files():
                if (PYTHON.owns(path) or name_of(path) in NAMES) and (
                    why := innermost(self._scopes, path).error
                ):
                    unreadable[path] = why
        return _RuffProject(said.decode(errors="replace"), files, included, unreadable)

    def _included(self, files: frozenset[str], options: list[str], deadline: Deadline) -> frozenset[str]:
        """Those of the files that `ruff check .` takes up in the baseline, and perhaps others."""
        included: set[str] = set()
        done: list[str] = []  # the outermost folders with a config, in which ruff finds the others
        for folder, scope in self._scopes.items():
            inside = {path for path in included if path.startswith(folder)}
            if folder.startswith(tuple(done)) or (folder and not inside):
                continue
            done += [folder] if scope.files else []
            arguments = [
                "check",
                "--no-cache",
                *_lookup(bool(scope.files)),
                *options,
                "--show-files",
                f"./{folder}",
            ]
            output = self._runner.run(self.baseline, files, arguments, deadline)
            listed = filter(os.path.isabs, os.fsdecode(output.done.stdout).split("\n"))
            included = included - inside | set(map(output.path_of, listed))
        return frozenset(included)

    def _check(
        self,
        tree: Tree,
        options: list[str],
        target: Version | None,
        paths: list[str],
        deadline: Deadline,
        results: Results,
    ) -> None:
        positions = positions_in(tree, "code points")
        arguments = ["check", *_READ_ONLY, *options, f"--extend-select={_READ_ERROR}", "--output-format=json"]
        for batch in batches(paths):
            output = self._runner.run(tree, paths, [*arguments, *batch], deadline)
            for item in report_of("ruff", output.done):
                path = output.path_of(item["filename"])
                if problem := _problem(item):
                    results.unreadable.setdefault(path, problem)
                else:
                    is_changed = tree.inventory.entries[path] != self.baseline.inventory.entries.get(path)
                    finding = _finding(item, positions(path), is_changed)
                    results.findings.append(self._judged(finding, positions(path), target))
        results.examined.update(paths)

    def _judged(self, finding: Finding, file: Positions, target: Version | None) -> Finding:
        own_rules = bool(innermost(self._scopes, file.path).files and not self._select)
        why = too_new(finding.rule, target) or self._misfits.reason(finding, file, own_rules)
        return evolve(finding, suggestion=None, inapplicable=why) if why else finding


def _lookup(is_configured: bool) -> list[str]:
    """Without a config of the project's, ruff would take one from above it or from the home folder."""
    return [] if is_configured else ["--isolated"]


def _rule(item: Any) -> str:
    """Newer rules have only a name. In older versions, an error of syntax has neither."""
    return str(item["code"] or item.get("name") or "invalid-syntax")


def _problem(item: Any) -> str | None:
    if item["code"] == _READ_ERROR:
        return str(item["message"])
    if _rule(item) in ("E999", "invalid-syntax", "panic") and not _TOO_NEW.search(item["message"]):
        return f"line {item['location']['row']}: {item['message']}"
    return None


def _finding(item: Any, file: Positions, is_changed: bool) -> Finding:
    rule, summary, suggestion = _rule(item), item["message"], None
    if suffix_of(file.path) == ".ipynb":  # positions count within a cell
        location, summary = (
            Location(file.path),
            f"cell {item['cell']}, line {item['location']['row']}: {summary}",
        )
    else:
        span = _span(item, file)
        location, suggestion = file.location(*span), _suggestion(item["fix"], file)
        if is_changed and not suggestion:
            suggestion = ruff_typing.removal(summary, file, *span)
    return Finding(
        scanner="ruff",
        rule=rule,
        summary=summary,
        severity=severity_of(rule),
        locations=(location,),
        suggestion=suggestion,
    )


def severity_of(rule: str) -> Severity:
    """Ruff calls every finding an error, so its severity comes from the rule's family."""
    if known := security_rule("ruff", rule):
        return known.severity
    return "medium" if _LIKELY_BUG.fullmatch(rule) else "low"


def _span(item: Any, file: Positions) -> tuple[int, int]:
    start, end = item["location"], item["end_location"]
    return file.at(start["row"], start["column"]), file.at(end["row"], end["column"])


def _suggestion(fix: Any, file: Positions) -> Suggestion | None:
    if not fix or fix["applicability"].startswith("display"):
        return None
    edits = ((*_span(edit, file), edit["content"]) for edit in fix["edits"])
    return file.suggestion(edits, "safe" if fix["applicability"] == "safe" else "unsafe", "ruff")
