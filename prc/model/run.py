"""The record of a run. `docs/records.md` explains each field."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from attrs import field, frozen

from prc.model.agent import AgentExecution, AgentFailure
from prc.model.assessment import Assessed, Execution, Gap, GateState, Scan
from prc.model.contract import Contract, Trust
from prc.model.evidence import Evidence
from prc.model.finding import IN_MEMORY, Finding, GateLevel, Location, RemediationClass, Severity
from prc.model.suite import Mutation, Verification
from prc.model.verdict import Proof, Verdict

TerminalState = Literal[
    "profile_satisfied",
    "machine_work_complete",
    "stopped_by_policy_or_budget",
    "candidate_rejected",
    "provider_stopped",
    "provider_failed",
    "baseline_failed",
    "environment_failed",
    "cancelled",
    "error",
]
Command = Literal["fix", "remediate", "remediate-proposal", "check"]
FixStatus = Literal["verified", "accepted", "uncertain", "rejected"]  # `accepted`: on a person's word
IN_RESULT = ("verified", "accepted")
FindingStatus = Literal[FixStatus, "manual", "unfixed", "deferred", "skipped", "suppressed", "not_selected"]


@frozen(kw_only=True)
class FileChange:
    """How one file differs between a base and its candidate, as read from both."""

    path: str
    kind: Literal["modified", "added", "deleted"]
    before_sha256: str  # empty when absent
    after_sha256: str
    before_mode: int  # 0 when absent
    after_mode: int
    added_lines: int
    removed_lines: int
    emptied_folders: Mapping[str, int] | None = None  # that went with a deleted file, and their modes


@frozen(kw_only=True)
class Candidate:
    """An isolated copy with a change in it, and what the gates said."""

    schema_version: Literal["prc.remediation-candidate/v0.4", "prc.remediation-candidate/v0.5"] = (
        "prc.remediation-candidate/v0.5"
    )
    candidate_id: str = ""
    candidate_path: str
    contract: Contract
    change_id: str
    candidate_inventory_digest: str
    candidate_run_id: str
    changes: tuple[FileChange, ...]
    before_assessment: Literal["fail"] = "fail"
    after_assessment: Assessed
    accepted: bool
    reasons: tuple[str, ...]  # empty exactly when accepted
    verdicts: tuple[Verdict, ...]  # gates after the first failure are not run, except the last three
    overruled: tuple[str, ...] | None = None  # the gates whose doubts a person accepted
    verification: Verification | None = None
    further_verifications: tuple[Verification, ...] | None = None  # when several suites ran
    mutations: tuple[Mutation, ...] | None = None


@frozen(kw_only=True)
class Attempt:
    """One try at one finding or one batch."""

    attempt: int
    mode: Literal["deterministic", "agent"]
    assertion_id: str | None = None
    finding_id: str | None = None
    finding_fingerprint: str | None = None
    task_id: str
    started_at: str
    completed_at: str
    before_inventory_digest: str
    after_inventory_digest: str | None = None
    provider_execution_id: str | None = None
    provider_failure_id: str | None = None
    verification_execution_id: str | None = None
    candidate_id: str | None = None
    outcome: Literal["accepted", "rejected", "provider_stopped", "provider_failed"]
    reason_code: str
    reason: str


@frozen
class Span:
    """The bytes `start:end` of a file before an attempt became `new_start:new_end` after it."""

    path: str
    start: int
    end: int
    new_start: int
    new_end: int


@frozen(kw_only=True)
class Fix:
    """One fix and its fate. The verified fixes of an attempt are disjoint, and add up to its change."""

    number: int
    attempt: int
    status: FixStatus
    title: str  # `UP030 at tabulate.py:219`, or the assertion's title
    rule: str
    other_rules: tuple[str, ...] | None = None  # those whose edits are in it too, follow-on fixes among them
    authors: tuple[str, ...]
    trust: Trust
    finding_ids: tuple[str, ...]
    paths: tuple[str, ...]
    proof: Proof | None = None  # a verified fix's; its gates are those of its attempt's candidate
    evidence: tuple[Evidence, ...] | None = None  # a verified fix's; older records have only `proof`
    spans: tuple[Span, ...] = ()  # a verified fix's; none for a change of mode
    verdict: Verdict | None = None  # why it is not verified
    rerun: str | None = None  # the command that runs the test that it breaks
    example: str | None = None  # the test that shows its change of behaviour, relative to the run's folder
    diff_path: str  # relative to the run's folder
    diff_sha256: str


@frozen(kw_only=True)
class FindingOutcome:
    """What became of one scanner finding."""

    finding: Finding
    status: FindingStatus
    reason_code: str
    reason: str
    fix: int | None = None  # the number of the last fix that was tried for it
    provider_call_ids: tuple[str, ...] | None = None


@frozen(kw_only=True)
class Remaining:
    """An assertion that does not pass at the end, and why prc left it."""

    finding_id: str | None = None
    finding_fingerprint: str | None = None
    assertion_id: str
    control_ids: tuple[str, ...]
    title: str
    assessment: Assessed
    execution: Execution
    severity: Severity
    gate: GateLevel
    remediation_class: RemediationClass
    summary: str
    locations: tuple[Location, ...] = ()
    reason_code: str
    reason: str


@frozen
class BudgetUsage:
    """Budget spent, over all candidates."""

    attempts: int = 0
    changed_files: int = 0
    changed_lines: int = 0


@frozen(kw_only=True)
class NotPassed:
    """The tests that are skipped, or that fail, before any fix. They are evidence for none."""

    outcome: Literal["skipped", "failed"]
    count: int
    reason: str | None = None  # the commonest, in one redacted line
    remedy: str | None = None


@frozen(kw_only=True)
class Testing:
    """The test runs behind the verdicts."""

    baselines: tuple[Verification, ...]
    already_failing: tuple[str, ...]  # never blamed on a fix
    flaky: tuple[str, ...]  # likewise
    not_passed: tuple[NotPassed, ...] | None = None
    full_runs: int
    partial_runs: int


@frozen(kw_only=True)
class Run:
    """The result of `prc.fix`, `prc.check`, `prc.remediate` and `prc.remediate_proposal`."""

    schema_version: Literal["prc.remediation-run/v0.9", "prc.remediation-run/v0.10"] = (
        "prc.remediation-run/v0.10"
    )
    run_id: str = ""
    command: Command
    work: Literal["profile", "findings", "both"]  # with `findings`, the profile is only the envelope
    started_at: str
    completed_at: str
    target: str
    profile_id: str
    configuration_digest: str | None = None
    project_id: str | None = None
    protected_paths: tuple[str, ...]
    source_inventory_digest: str
    candidate_root: str
    result_workspace: str  # the last accepted candidate, or else the target
    final_inventory_digest: str
    original_unchanged: bool | None = None  # None if the run was cut short before this was checked
    max_attempts: int
    max_files: int
    max_changed_lines: int
    max_duration_seconds: int
    usage: BudgetUsage
    attempts: tuple[Attempt, ...]
    candidates: tuple[Candidate, ...]
    fixes: tuple[Fix, ...]
    outcomes: tuple[FindingOutcome, ...]
    provider_executions: tuple[AgentExecution, ...]
    provider_failures: tuple[AgentFailure, ...]
    testing: Testing | None = None
    new_suppressions: Mapping[str, str] | None = None  # finding ID -> reason, chosen interactively
    notes: tuple[str, ...] | None = None  # the project's tools that were used or missing, and unused settings
    subset_of: str | None = None  # the run from whose fixes a person chose these
    final_run: Scan
    gate_state: GateState
    terminal_state: TerminalState
    remaining: tuple[Remaining, ...]
    stop_reasons: tuple[str, ...]
    folder: Path = field(default=Path(), metadata=IN_MEMORY, eq=False)  # where the record lies now
    made_here: bool = field(default=False, metadata=IN_MEMORY, eq=False)  # and not read from a file

    @property
    def accepted(self) -> bool:
        """Whether any candidate was accepted, so that there is something to apply."""
        return any(candidate.accepted for candidate in self.candidates)

    @property
    def candidate(self) -> Candidate | None:
        """The last accepted candidate, or else the last that was built."""
        accepted = [candidate for candidate in self.candidates if candidate.accepted]
        return next(reversed(accepted or self.candidates), None)

    @property
    def open_findings(self) -> tuple[FindingOutcome, ...]:
        """The selected scanner findings that were not fixed."""
        return tuple(o for o in self.outcomes if o.status not in (*IN_RESULT, "suppressed", "not_selected"))

    @property
    def gaps(self) -> tuple[Gap, ...]:
        """What the scanners could not read, match or check."""
        return self.final_run.gaps

    @property
    def changes(self) -> tuple[FileChange, ...]:
        """The accepted candidates' changes taken together: from the original to the result."""
        steps: dict[str, list[FileChange]] = {}
        for candidate in self.candidates:
            for change in candidate.changes if candidate.accepted else ():
                steps.setdefault(change.path, []).append(change)
        joined = (_joined(steps[path]) for path in sorted(steps))
        return tuple(change for change in joined if change.before_sha256 or change.after_sha256)


def _joined(steps: list[FileChange]) -> FileChange:
    first, last = steps[0], steps[-1]
    return FileChange(
        path=first.path,
        kind="added" if not first.before_sha256 else "modified" if last.after_sha256 else "deleted",
        before_sha256=first.before_sha256,
        after_sha256=last.after_sha256,
        before_mode=first.before_mode,
        after_mode=last.after_mode,
        added_lines=sum(step.added_lines for step in steps),
        removed_lines=sum(step.removed_lines for step in steps),
        emptied_folders=last.emptied_folders,
    )
