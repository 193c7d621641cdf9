"""The built-in fixers for scanner findings. A fixer's module loads when a finding of its kind arrives."""

import importlib
import re
from types import ModuleType

from attrs import evolve, frozen

from prc.languages.registry import language_of
from prc.model.change import Refusal, Safety, Splice, Suggestion
from prc.model.finding import Finding
from prc.model.promise import Promise
from prc.model.tree import Tree

_LAST_SEGMENT = re.compile(r"[^./:]*\Z")
_EXACT_RULE = re.compile(r"[BS]\d{3}")  # bandit's and ruff's IDs say more than their CWE does


class Declined(Exception):
    """Raised by a fixer's `splices(finding, tree)` with a code and a reason, to become a `Refusal`."""


@frozen
class Builtin:
    """A fixer, and the findings that it answers.

    Its module has `PROMISE`, and `splices(finding, tree)`, which returns nothing if no code of its kind is at
    the finding's location.
    """

    name: str
    module: str  # under prc.fixers
    safety: Safety
    language: str | None  # None answers findings about dependencies
    rules: tuple[str, ...] = ()  # the last segment of a rule's ID
    cwes: tuple[int, ...] = ()  # for other rules

    @property
    def id(self) -> str:
        """The `author` of its suggestions."""
        return f"prc.fixer.{self.name}@0.1"

    def load(self) -> ModuleType:
        """Its module."""
        return importlib.import_module(f"prc.fixers.{self.module}")

    def suggest(self, finding: Finding, tree: Tree) -> Suggestion | Refusal | None:
        """A fix, the reason for declining, or None when the finding is not of its kind."""
        rule = _LAST_SEGMENT.findall(finding.rule)[0]
        if not self._answers(finding, rule):
            return None
        outcome = self._attempt(finding, tree)
        if outcome is None and rule in self.rules:
            outcome = Refusal(
                "not-recognized", "prc cannot be sure what the code here refers to. Fix it yourself."
            )
        if isinstance(outcome, Refusal):
            return evolve(outcome, path=finding.path, line=finding.line)
        return outcome

    def _answers(self, finding: Finding, rule: str) -> bool:
        if self.language is None:
            return finding.dependency is not None
        by_cwe = any(cwe in self.cwes for cwe in finding.cwes) and not _EXACT_RULE.fullmatch(rule)
        language = language_of(finding.path or "")
        return (rule in self.rules or by_cwe) and language is not None and language.name == self.language

    def _attempt(self, finding: Finding, tree: Tree) -> Suggestion | Refusal | None:
        if not tree.inventory.has_file(finding.path or ""):
            return Refusal("no-file", "The finding names no file of the project. Scan this tree again.")
        try:
            found: list[Splice] = self.load().splices(finding, tree)
        except Declined as declined:
            return Refusal(*declined.args)
        return Suggestion(tuple(found), self.safety, self.id) if found else None


UPGRADES = Builtin("dependency-upgrade", "upgrade.fixer", "safe", language=None)
FIXERS = (
    Builtin(
        "yaml-safe-load",
        "security.yaml_load",
        "unsafe",
        "python",
        rules=("B506", "S506", "avoid-pyyaml-load"),
        cwes=(20, 502),
    ),
    Builtin(
        "http-timeout",
        "security.timeout",
        "unsafe",
        "python",
        rules=("B113", "S113", "use-timeout"),
        cwes=(400, 1088),
    ),
    Builtin(
        "tls-verify",
        "security.tls",
        "unsafe",
        "python",
        rules=("B501", "S501", "B323", "S323", "S4830", "disabled-cert-validation", "unverified-ssl-context"),
        cwes=(295,),
    ),
    Builtin(
        "flask-debug-off",
        "security.flask_debug",
        "unsafe",
        "python",
        rules=("B201", "S201", "debug-enabled"),
        cwes=(215, 489),
    ),
    Builtin(
        "jinja-autoescape",
        "security.autoescape",
        "unsafe",
        "python",
        rules=("B701", "S701", "S5247", "missing-autoescape-disabled", "incorrect-autoescape-disabled"),
        cwes=(79, 116),
    ),
    Builtin("tar-data-filter", "security.tar_filter", "unsafe", "python", rules=("B202", "S202"), cwes=(22,)),
    Builtin(
        "java-unused-import", "java", "safe", "java", rules=("UnnecessaryImport", "UnusedImports", "S1128")
    ),
    UPGRADES,
)


def promise_of(author: str) -> Promise | None:
    """What the built-in fixer of that ID may change. It is fixed in advance, and no part of a fix."""
    return next((fixer.load().PROMISE for fixer in FIXERS if fixer.id == author), None)
