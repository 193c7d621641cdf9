"""Catalog assertions, and what a scan concludes about each."""

from collections.abc import Mapping
from typing import Any, Literal

from attrs import field, frozen

from prc.model.finding import Finding, GateLevel, Location, RemediationClass, Severity

Assessed = Literal["pass", "fail", "unknown", "manual_review", "not_applicable"]
Execution = Literal["not_run", "completed", "blocked", "error"]
GateState = Literal[
    "profile_satisfied",
    "machine_work_complete_manual_evidence_remaining",
    "assessment_incomplete",
    "environment_blocked",
    "no_go",
]


@frozen(kw_only=True)
class Assertion:
    """One entry of the catalog."""

    id: str
    control_ids: tuple[str, ...]
    title: str
    statement: str
    implementation_id: str
    severity: Severity
    gate: GateLevel
    remediation_class: RemediationClass
    parameters: Mapping[str, Any] = field(factory=dict)


@frozen(kw_only=True)
class Profile:
    """Assertions in the order in which they are assessed and fixed."""

    id: str
    assertions: tuple[Assertion, ...]
    block_on: tuple[Severity, ...]
    allow_manual_remaining: bool


@frozen(kw_only=True)
class Result:
    """One assertion, assessed."""

    assertion_id: str
    control_ids: tuple[str, ...]
    title: str
    applicability: Literal["applicable", "not_applicable"]
    execution: Execution
    assessment: Assessed
    severity: Severity
    gate: GateLevel
    remediation_class: RemediationClass
    summary: str
    locations: tuple[Location, ...] = ()  # the offenders
    left_out: Mapping[str, int] | None = None  # reason -> how many files the check passed over


@frozen(kw_only=True)
class InventorySummary:
    """An inventory as a record holds it: the digest and counts, without the files."""

    schema_version: Literal["prc.inventory/v0.3"] = "prc.inventory/v0.3"
    target_name: str
    git_commit: str | None = None
    digest: str
    file_count: int
    source_files: int
    package_ecosystems: tuple[str, ...]
    omitted: Mapping[str, int]  # reason -> how many paths


@frozen(kw_only=True)
class ScannerSummary:
    """What one scanner covered."""

    name: str
    version: str
    scanned_files: int
    unreadable: Mapping[str, str]
    unmatched: tuple[str, ...]
    unchecked: tuple[str, ...] | None = None
    origin: str | None = None

    @property
    def gaps(self) -> list["Gap"]:
        """What it left unknown."""
        gaps = [Gap(self.name, "unchecked", line) for line in self.unchecked or ()]
        gaps += [
            Gap(self.name, "unread", f"{p} was not scanned: {why}") for p, why in self.unreadable.items()
        ]
        return gaps + [Gap(self.name, "unmatched", line) for line in self.unmatched]


@frozen
class Gap:
    """Something that a scanner or a report left unknown, so that having no finding there proves nothing."""

    scanner: str
    kind: Literal["unread", "unmatched", "unchecked"]
    detail: str  # one line

    def __str__(self) -> str:
        return f"{self.scanner}: {self.detail}"


@frozen(kw_only=True)
class Scan:
    """The result of `prc.scan`."""

    schema_version: Literal["prc.run/v0.9"] = "prc.run/v0.9"
    run_id: str = ""
    started_at: str
    completed_at: str
    profile_id: str
    inventory: InventorySummary
    results: tuple[Result, ...]
    findings: tuple[Finding, ...]
    scanners: tuple[ScannerSummary, ...] = ()
    suppressed: Mapping[str, str] | None = None  # finding ID -> the owner's reason
    terminal_state: GateState

    @property
    def gaps(self) -> tuple[Gap, ...]:
        """All that the scanners left unknown. With any, neither `scan` nor `fix` exits 0."""
        return tuple(gap for scanner in self.scanners for gap in scanner.gaps)
