"""Ruff, for Python."""

import os
import re
from collections import defaultdict
from typing import Any

from attrs import evolve

from prc.detect.categories import security_rule
from prc.detect.scanners import ruff_typing
from prc.detect.scanners.adapter import Adapter, Results, Setup
from prc.detect.scanners.positions import Positions, positions_in
from prc.detect.scanners.program import batches, report_of
from prc.detect.scanners.ruff_config import (
    Scope,
    scopes_of,
    target_flag,
    targets_of,
    too_new,
)
from prc.detect.scanners.ruff_misfits import Misfits
from prc.languages.python import PYTHON
from prc.model.change import Suggestion
from prc.model.deadline import Deadline
from prc.model.finding import Finding, Location, Severity
from prc.model.tree import Tree
from prc.paths import innermost, suffix_of
from prc.versions import Version

_READ_ONLY = ("--no-cache", "--no-fix", "--no-fix-only", "--no-respect-gitignore", "--no-force-exclude")
_READ_ERROR = "E902"  # unless it is selected, a file that ruff cannot read passes as clean
_LIKELY_BUG = re.compile(r"(?:F|B|PLE|ASYNC)\d+")
_TOO_NEW = re.compile(r"Python 3\.\d+ \(syntax was")  # the file still parses, and the rules run


class Ruff(Adapter):
    """Runs in place, since import sorting and several rules look at the folders around a file."""

    name = executable = "ruff"
    install = "pipx install ruff"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._program = self.find()
        self._select = ["--select=" + ",".join(codes)] if (codes := setup.rule_codes()) else []
        self._scopes = scopes_of(self.baseline)
        self._targets = targets_of(self.baseline)
        self._misfits = Misfits(self.baseline)
        self._survey: tuple[str, frozenset[str]] | None = None

    def gather(self, tree: Tree, files: list[str], deadline: Deadline, results: Results) -> None:
        self._survey = self._survey or (self._program.version(deadline), self._included(deadline))
        results.version, included = self._survey
        groups = defaultdict(list)
        for path in files:
            is_new = PYTHON.owns(path) and not self.baseline.inventory.has_file(path)
            if path in included or is_new:
                scope = innermost(self._scopes, path)
                groups[scope, None if scope.names_target else innermost(self._targets, path)].append(path)
        for (scope, target), paths in groups.items():
            self._check(tree, scope, target, paths, deadline, results)

    def _arguments(self, scope: Scope, target: Version | None = None) -> list[str]:
        config = f"--config={scope.config}" if scope.config else "--isolated"
        version = [target_flag(target)] if target else []
        return ["check", *_READ_ONLY, config, *version, *self._select, f"--extend-select={_READ_ERROR}"]

    def _included(self, deadline: Deadline) -> frozenset[str]:
        """The files that a plain `ruff check` takes up in the baseline."""
        included: set[str] = set()
        for scope in self._scopes.values():
            inside = {path for path in included if path.startswith(scope.folder)}
            if scope.folder and not inside:
                continue  # an outer config excludes the folder
            with scope.view(self.baseline) as (cwd, way):
                done = self._program.run(
                    [*self._arguments(scope), "--show-files", f"./{way}"], deadline, cwd=cwd
                )
            listed = os.fsdecode(done.stdout).split("\n")
            base = os.path.join(cwd, way)
            included = included - inside | {scope.folder + line.removeprefix(base) for line in listed if line}
        return frozenset(included)

    def _check(
        self,
        tree: Tree,
        scope: Scope,
        target: Version | None,
        paths: list[str],
        deadline: Deadline,
        results: Results,
    ) -> None:
        positions, asked = positions_in(tree, "code points"), set(paths)
        with scope.view(tree) as (cwd, way):
            base = os.path.join(cwd, way)
            for batch in batches(way + path.removeprefix(scope.folder) for path in paths):
                arguments = [*self._arguments(scope, target), "--output-format=json", *batch]
                for item in report_of("ruff", self._program.run(arguments, deadline, cwd=cwd, exits=(0, 1))):
                    path = scope.folder + item["filename"].removeprefix(base)
                    if problem := _problem(item):
                        results.unreadable.setdefault(path, problem)
                    elif path in asked:
                        is_changed = tree.inventory.entries[path] != self.baseline.inventory.entries.get(path)
                        finding = _finding(item, positions(path), is_changed)
                        results.findings.append(self._judged(finding, positions(path), scope, target))
        results.examined |= asked

    def _judged(self, finding: Finding, file: Positions, scope: Scope, target: Version | None) -> Finding:
        own_rules = bool(scope.config and not self._select)
        why = too_new(finding.rule, target) or self._misfits.reason(finding, file, own_rules)
        return evolve(finding, suggestion=None, inapplicable=why) if why else finding


def _problem(item: Any) -> str | None:
    if item["code"] == _READ_ERROR:
        return str(item["message"])
    if item["code"] in (None, "invalid-syntax", "panic") and not _TOO_NEW.search(item["message"]):
        return f"line {item['location']['row']}: {item['message']}"
    return None


def _finding(item: Any, file: Positions, is_changed: bool) -> Finding:
    rule, summary, suggestion = item["code"] or "invalid-syntax", item["message"], None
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
