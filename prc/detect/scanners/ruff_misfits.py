"""Fixes of ruff's that would harm a project in a way that its tests do not show."""

import functools
import re

from prc.detect.scanners.positions import Positions
from prc.model.change import Suggestion
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.paths import is_test, parents_of

_NOQA_RULES = ("RUF100", "RUF102")
_ONLY_UNUSED = re.compile(r"\((?:(?:unused|duplicated): [^;)]*+(?:; )?)+\)$")
_FLAKE8_FILES = (".flake8", "setup.cfg", "tox.ini", "pyproject.toml", ".pre-commit-config.yaml")
_FLAKE8 = re.compile(rb"^[ \t]*+(?:\[(?:tool\.)?flake8\]|- +id: +flake8\b)", re.M)
_BACKPORT = b"typing_extensions"
_IMPORTS_BACKPORT = re.compile(rb"^(?:from|import) typing_extensions\b", re.M)


class Misfits:
    """What it knows of the project comes from the baseline, and is read only when a finding needs it."""

    def __init__(self, baseline: Tree) -> None:
        self._baseline = baseline
        self._has_backport = functools.cache(self._imports_backport)

    def reason(self, finding: Finding, file: Positions, own_rules: bool) -> str | None:
        """Why the project should not act on a finding. With `own_rules`, its config chose the rules."""
        rule, fix = finding.rule, finding.suggestion
        if rule in _NOQA_RULES and not own_rules and self._may_serve_another(finding.summary):
            return "the comment may be for a rule or linter that this run leaves out"
        if rule == "PLC0414" and self._is_typed(file.path):
            return "in a package with py.typed, the alias is what exports the name to type checkers"
        if fix and _adds_backport(file, fix) and not self._has_backport(_top_folder(file.path)):
            return "its fix imports typing_extensions, which the project's users may not have"
        return None

    def _may_serve_another(self, message: str) -> bool:
        """Even a rule that ran may be stricter in flake8."""
        return not _ONLY_UNUSED.search(message) or self._uses_flake8

    @functools.cached_property
    def _uses_flake8(self) -> bool:
        present = filter(self._baseline.inventory.has_file, _FLAKE8_FILES)
        return any(_FLAKE8.search(self._baseline.read(path)) for path in present)

    def _is_typed(self, path: str) -> bool:
        return any(self._baseline.inventory.has_file(f"{folder}/py.typed") for folder in parents_of(path))

    def _imports_backport(self, folder: str) -> bool:
        """Only an import on every version shows that it is always installed."""
        paths = (path for path in self._baseline.inventory.files() if _top_folder(path) == folder)
        own = (path for path in paths if path.endswith(".py") and not is_test(path))
        return any(_IMPORTS_BACKPORT.search(self._baseline.read(path)) for path in own)


def _top_folder(path: str) -> str:
    return path[: path.find("/") + 1]


def _adds_backport(file: Positions, fix: Suggestion) -> bool:
    """A stub is read only by type checkers, which bring their own."""
    return file.path.endswith(".py") and any(
        _BACKPORT in splice.text and _BACKPORT not in file.data[splice.start : splice.end]
        for splice in fix.splices
    )
