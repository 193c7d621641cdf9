"""What every format says about a run, in plain words that each of them then escapes in its own way."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from prc.model.assessment import Scan, ScannerSummary
from prc.model.finding import CATALOG, SEVERITIES, Finding
from prc.model.run import IN_RESULT, Candidate, FindingOutcome, Fix, Remaining, Run
from prc.text import listing, plural

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
Line = tuple[str, str]  # a label in prc's own words, and untrusted text

STATUSES = {
    "manual": "for a person",
    "rejected": "rejected",
    "uncertain": "uncertain",
    "unfixed": "unfixed",
    "deferred": "deferred",
    "skipped": "skipped",
    "suppressed": "suppressed",
    "not_selected": "not selected",
}
_ENDINGS = {  # each is followed by the stop reasons, which name the cause
    "stopped_by_policy_or_budget": "The policy or a budget stopped the run.",
    "candidate_rejected": "A candidate was rejected, which ended the run.",
    "provider_stopped": "The provider gave no fix, which ended the run.",
    "provider_failed": "A call to the provider failed, which ended the run.",
    "baseline_failed": "Without a baseline to compare with, the run could not go on.",
    "environment_failed": "A program that the run needs did not work.",
    "cancelled": "Work that was not yet proved was dropped.",
    "error": "An error ended the run.",
}


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Items by key, both in the order in which they come."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def capped(lines: list[Line], limit: int) -> list[Line]:
    """The first lines, and one that counts the others."""
    return lines if len(lines) <= limit else [*lines[:limit], ("and", f"{len(lines) - limit:,} more")]


def short(identifier: str) -> str:
    """As much of an ID as a person types."""
    return identifier[:12]


def place(finding: Finding) -> str:
    """Where a finding is."""
    return listing(map(str, finding.locations), 3)


def reported(scan: Scan) -> list[Finding]:
    """The scanners' findings, without those that the owner suppressed."""
    suppressed = scan.suppressed or {}
    return [f for f in scan.findings if f.scanner != CATALOG and f.id not in suppressed]


def included(run: Run) -> list[Fix]:
    """The fixes that are in the result."""
    return [fix for fix in run.fixes if fix.status in IN_RESULT]


def by_reason(outcomes: list[FindingOutcome]) -> list[list[FindingOutcome]]:
    """Findings that were left for the same reason."""
    return list(grouped(outcomes, lambda outcome: outcome.reason).values())


def rule_counts(outcomes: list[FindingOutcome]) -> str:
    """`E501 (12), F401 (3)`."""
    rules = Counter(outcome.finding.rule for outcome in outcomes).most_common()
    return listing((f"{rule} ({count:,})" for rule, count in rules), 3)


def not_fixed(run: Run) -> list[Line]:
    """The selected findings for which no fix was tried and no person is asked, the commonest reason first."""
    outcomes = [o for o in run.open_findings if o.status in ("unfixed", "deferred", "skipped")]
    groups = grouped(outcomes, lambda outcome: (outcome.status, outcome.reason)).items()
    return [
        (
            f"{len(alike):,} {STATUSES[status]}",
            f"{rule_counts(alike) if alike[1:] else alike[0].finding.label}: {why}",
        )
        for (status, why), alike in sorted(groups, key=lambda group: -len(group[1]))
    ]


def not_checked(scanners: Iterable[ScannerSummary]) -> list[Line]:
    """What the scanners could not read, match or check."""
    return [(gap.kind, str(gap)) for scanner in scanners for gap in scanner.gaps]


def notes(run: Run) -> list[Line]:
    """The project's tools that were used or are missing, and its settings that had no effect."""
    return [("note", note) for note in run.notes or ()]


def accepted(run: Run) -> list[Candidate]:
    """The candidates that make up the result."""
    return [candidate for candidate in run.candidates if candidate.accepted]


def headline(run: Run) -> str:
    """`Fixed 87 of 100 findings in 12 files`. It holds counts, and no untrusted text."""
    if run.accepted:
        return _achieved(run)
    if run.open_findings or run.fixes or remaining(run) or ending(run):
        return "Nothing was fixed"
    return nothing_found(run.final_run.scanners)


def nothing_found(scanners: Iterable[ScannerSummary]) -> str:
    """The headline of a run or a plan that has no finding."""
    return (
        "Found nothing to fix, but not everything was checked" if not_checked(scanners) else "Nothing to fix"
    )


def the_rest(run: Run) -> str:
    """`Left: 2 rejected, 11 skipped`, which with those fixed are all the selected findings."""
    counts = {status: f"{len(outcomes):,} {STATUSES[status]}" for status, outcomes in left(run).items()}
    unselected = [counts.pop(status) for status in ("suppressed", "not_selected") if status in counts]
    parts = {"Left": list(counts.values()), "Not counted": unselected}
    return " ".join(f"{label}: {', '.join(words)}." for label, words in parts.items() if words)


def _achieved(run: Run) -> str:
    fixed = sum(outcome.status in IN_RESULT for outcome in run.outcomes)
    selected = fixed + len(run.open_findings)
    assertions = {result.assertion_id for result in run.final_run.results}
    checks = sum(fix.rule in assertions for fix in included(run))
    counts = [f"{fixed:,} of {plural(selected, 'finding')}"] if selected else []
    counts += [plural(checks, "check")] if checks else []
    files = plural(len(run.changes), "file")
    if on_word := sum(fix.status == "accepted" for fix in run.fixes):
        files += f", with {plural(on_word, 'fix')} not verified but accepted by a person"
    return f"Fixed {' and '.join(counts)} in {files}" if counts else f"Proved a change to {files}"


def coverage(scanner: ScannerSummary) -> str:
    """Which scanner read how much, since one that read no file finds nothing too."""
    used = ", ".join(filter(None, (scanner.version, scanner.origin)))
    return f"{scanner.name} scanned {plural(scanner.scanned_files, 'file')}" + f" ({used})" * bool(used)


def size(run: Run) -> str:
    """`+120 -130`, or nothing if no line changed."""
    changes = run.changes
    added, removed = sum(c.added_lines for c in changes), sum(c.removed_lines for c in changes)
    return f"+{added:,} -{removed:,}" if added or removed else ""


def left(run: Run) -> dict[str, list[FindingOutcome]]:
    """The findings that were not fixed, by status, the most severe first. Only `fix` is about them all."""
    outcomes = run.outcomes if run.command == "fix" else run.open_findings
    ranked = sorted(outcomes, key=lambda outcome: -SEVERITIES.index(outcome.finding.severity))
    groups = grouped(ranked, lambda outcome: str(outcome.status))
    return {status: groups[status] for status in STATUSES if status in groups}


def remaining(run: Run) -> list[Remaining]:
    """The checks that do not pass, of those that the run was about."""
    tried = {attempt.assertion_id for attempt in run.attempts}
    return [item for item in run.remaining if run.command == "fix" or item.assertion_id in tried]


def ending(run: Run) -> str | None:
    """What cut the run short, if anything did."""
    return _ENDINGS.get(run.terminal_state)
