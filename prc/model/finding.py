"""The one finding model, for catalog checks, scanners and imported reports."""

import fnmatch
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Protocol

from attrs import field, frozen

from prc.model.change import Refusal, Suggestion
from prc.model.deadline import Deadline
from prc.model.tree import Tree

Severity = Literal["info", "low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = ("info", "low", "medium", "high", "critical")
Category = Literal["quality", "security", "secret", "cryptography", "dependency"]
GateLevel = Literal["advisory", "required", "no-go"]
RemediationClass = Literal["R0", "R1", "R2", "R3", "R4", "R5", "R6"]

CATALOG = "catalog"  # the `scanner` of a finding that comes from a catalog assertion
IN_MEMORY = {"recorded": False}  # marks a field that no record holds


@frozen
class Location:
    """A place in the project. Lines and columns start at 1, and a column counts bytes."""

    path: str
    line: int | None = None
    column: int | None = None
    end_line: int | None = None

    def __str__(self) -> str:
        return self.path if self.line is None else f"{self.path}:{self.line}"


@frozen(kw_only=True)
class Dependency:
    """The package that an advisory is about."""

    ecosystem: str  # as OSV spells it: PyPI, Maven, npm
    name: str  # `group:artifact` for Maven
    version: str
    fixed_versions: tuple[str, ...] = ()
    direct: bool | None = None  # None when the scanner does not say


@frozen
class Subject:
    """What a catalog finding is about."""

    kind: Literal["project", "repository"]
    id: str
    inventory_digest: str


@frozen
class Chapter:
    """A chapter of a standard, such as OWASP ASVS."""

    text: str
    controls: Mapping[str, str]  # by ID, what each requires


@frozen(kw_only=True)
class Finding:
    """One thing that is wrong. A scanner leaves `id` and `fingerprint` empty, and prc fills them in."""

    schema_version: Literal["prc.finding/v0.1"] = "prc.finding/v0.1"
    id: str = ""
    fingerprint: str = ""
    scanner: str
    rule: str
    summary: str
    severity: Severity
    category: Category = "quality"
    cwes: tuple[int, ...] = ()
    locations: tuple[Location, ...] = ()  # a scanner's finding has one; a catalog finding lists its offenders
    dependency: Dependency | None = None
    inapplicable: str | None = None  # why the project cannot act on it, such as an older language version
    # False for a rule of the project's own that `--rules` leaves out: no fix may add such a finding.
    selected: bool = field(default=True, metadata=IN_MEMORY, eq=False, repr=False)
    suggestion: Suggestion | None = field(default=None, metadata=IN_MEMORY, eq=False, repr=False)
    # From an imported report: why it is suppressed, why a person must fix it, and what to tell its fix's author.
    suppressed: str | None = field(default=None, metadata=IN_MEMORY, eq=False, repr=False)
    manual: Refusal | None = field(default=None, metadata=IN_MEMORY, eq=False, repr=False)
    advice: str = field(default="", metadata=IN_MEMORY, eq=False, repr=False)
    chapter: Chapter | None = field(default=None, metadata=IN_MEMORY, eq=False, repr=False)  # its control's
    # Catalog findings only, but a compliance finding has its rule in `control_ids`.
    assertion_id: str | None = None
    control_ids: tuple[str, ...] | None = None
    title: str | None = None
    gate: GateLevel | None = None
    remediation_class: RemediationClass | None = None
    subject: Subject | None = None
    evidence_ids: tuple[str, ...] | None = None

    @property
    def path(self) -> str | None:
        """The file of the first location."""
        return self.locations[0].path if self.locations else None

    @property
    def line(self) -> int | None:
        """The line of the first location."""
        return self.locations[0].line if self.locations else None

    @property
    def keeps_behaviour(self) -> bool:
        """Whether its fix should leave behaviour as it is. That of a weakness changes it on purpose."""
        return self.category == "quality" and self.assertion_id is None

    @property
    def is_compliance(self) -> bool:
        """Whether it is a failing control of a standard, which no scanner can look for again."""
        return bool(self.control_ids) and self.assertion_id is None

    @property
    def label(self) -> str:
        """`UP030 at tabulate.py:219`, or an assertion with its title."""
        if self.title:
            return f"{self.rule} ({self.title})"
        return f"{self.rule} at {self.locations[0]}" if len(self.locations) == 1 else self.rule


def is_allowed(finding: Finding, rules: Iterable[str]) -> bool:
    """Whether the finding's rule is one of these."""
    return matches_rule(finding.rule, rules)


def matches_rule(rule: str, patterns: Iterable[str]) -> bool:
    """The patterns may have wildcards, and be in any letter case."""
    return any(fnmatch.fnmatchcase(rule.lower(), pattern.lower()) for pattern in patterns)


@frozen(kw_only=True)
class ScanReport:
    """What one scanner found, which files it scanned, and what it left unchecked."""

    findings: tuple[Finding, ...]
    scanned: frozenset[str]  # the files that it parsed and ran its rules on
    unreadable: Mapping[str, str] = field(factory=dict)  # path -> why it could not be scanned
    unmatched: tuple[str, ...] = ()  # results that match no file, each described in a line
    unchecked: tuple[str, ...] = ()  # anything else that it missed, each in a line with the next step
    version: str = ""
    origin: str | None = None  # where its program came from, such as `the project's .venv`


class Scanner(Protocol):
    """A source of findings. It is set up from the baseline, so a candidate cannot change its rules."""

    @property
    def name(self) -> str:
        """The `scanner` of its findings."""

    def scan(self, tree: Tree, paths: Sequence[str] | None, deadline: Deadline) -> ScanReport:
        """Scan at least `paths`, or the whole tree. Raises `UnavailableError` if the scanner fails."""


class Fixer(Protocol):
    """A deterministic author of fixes for scanner findings."""

    def suggest(self, finding: Finding, tree: Tree) -> Suggestion | Refusal | None:
        """A fix, the reason for declining, or None when the finding is not of its kind."""
