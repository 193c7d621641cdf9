"""What every format says about a run, in plain words that each of them then escapes in its own way."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

from prc.model.agent import AgentExecution, AgentFailure
from prc.model.assessment import Scan, ScannerSummary
from prc.model.finding import CATALOG, SEVERITIES, Finding
from prc.model.run import Candidate, FindingOutcome, Fix, Run
from prc.report.diff import changes_mode
from prc.text import listing, plural

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

PROOFS = {
    "exact": "no code is altered, so the proof is exact",
    "regression_test": "a new test fails without the fix, and passes with it",
    "mutants": "the new test catches wrong versions of the code",
    "executed": "the tests executed the changed lines",
    "not_executed": "no test executed the changed lines",
    "not_measured": "what the tests executed was not measured",
}
STATUSES = {
    "manual": "for a human",
    "rejected": "fix rejected",
    "uncertain": "fix uncertain",
    "unfixed": "not fixed",
    "deferred": "deferred",
    "skipped": "skipped",
    "suppressed": "suppressed",
    "not_selected": "not selected",
    "verified": "fixed",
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
_GATE_STATES = {
    "no_go": "a blocking check still fails",
    "assessment_incomplete": "a required check does not pass or could not be decided",
    "environment_blocked": "a check could not run on this machine",
    "machine_work_complete_manual_evidence_remaining": "some checks need a person's evidence",
}
_USAGE = {"input_tokens": "{:,} tokens in", "output_tokens": "{:,} tokens out", "cost_usd": "${:,.4f}"}


class RuleFixed(NamedTuple):
    """The verified fixes of one rule."""

    rule: str
    fixes: list[Fix]
    paths: list[str]
    example: str  # what one of its findings says


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Items by key, both in the order in which they come."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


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


def verified(run: Run) -> list[Fix]:
    """The fixes that are in the result."""
    return [fix for fix in run.fixes if fix.status == "verified"]


def kept_out(run: Run) -> list[Fix]:
    """The rejected fixes, first those that break a test, and then the uncertain ones."""
    fixes = (fix for fix in run.fixes if fix.status != "verified")
    return sorted(fixes, key=lambda fix: (fix.status != "rejected", not (fix.verdict and fix.verdict.tests)))


def kept_out_alike(run: Run) -> list[list[Fix]]:
    """Those fixes by reason, so that one reason which is common hides no other."""
    return list(grouped(kept_out(run), lambda fix: (fix.status, why(fix))).values())


def new_rules(run: Run) -> list[str]:
    """The rules whose new findings kept fixes out, the most frequent first."""
    rules = Counter(fix.verdict.rule for fix in run.fixes if fix.verdict and fix.verdict.rule)
    return [rule for rule, _ in rules.most_common()]


def why(fix: Fix) -> str:
    """Why a fix was kept out, in words that read on from its title."""
    return fix.verdict.reason if fix.verdict else f"is {fix.status}"


def by_reason(outcomes: list[FindingOutcome]) -> dict[str, list[FindingOutcome]]:
    """Findings that were left for the same reason."""
    return grouped(outcomes, lambda outcome: outcome.reason)


def accepted(run: Run) -> list[Candidate]:
    """The candidates that make up the result."""
    return [candidate for candidate in run.candidates if candidate.accepted]


def is_idle(run: Run) -> bool:
    """Whether the run found nothing to do."""
    return not (run.accepted or run.open_findings or run.fixes or run.remaining or ending(run))


def headline(run: Run) -> str:
    """`Fixed 87 of 100 findings in 12 files`, and how many were never prc's to fix."""
    if is_idle(run):
        return "Nothing to fix"
    words = _achieved(run) if run.accepted else "Nothing was fixed"
    if count := sum(outcome.reason_code == "test_file" for outcome in run.open_findings):
        some = f"{plural(count, 'finding')} {'is' if count == 1 else 'are'}"
        return f"{words} ({some} in tests or their configuration, which prc does not edit)"
    return words


def _achieved(run: Run) -> str:
    fixed = sum(outcome.status == "verified" for outcome in run.outcomes)
    selected = fixed + len(run.open_findings)
    of_scanners = {outcome.finding.id for outcome in run.outcomes}
    others = {i for fix in verified(run) for i in fix.finding_ids} - of_scanners
    counts = [f"{fixed:,} of {plural(selected, 'finding')}"] if selected else []
    counts += [plural(len(others), "check")] if others else []
    files = plural(len(run.changes), "file")
    return f"Fixed {' and '.join(counts)} in {files}" if counts else f"Proved a change to {files}"


def coverage(scanners: Iterable[ScannerSummary]) -> list[str]:
    """A line for each scanner, since one that read no file finds nothing too."""
    return [
        f"{scanner.name} scanned {plural(scanner.scanned_files, 'file')}"
        + (f", and could not read {len(scanner.unreadable):,}" if scanner.unreadable else "")
        for scanner in scanners
    ]


def size(run: Run) -> str:
    """`+120 -130`, or nothing if no line changed."""
    changes = run.changes
    added, removed = sum(c.added_lines for c in changes), sum(c.removed_lines for c in changes)
    return f"+{added:,} -{removed:,}" if added or removed else ""


def by_rule(run: Run) -> list[RuleFixed]:
    """The verified fixes, the rule with the most first."""
    said = {outcome.finding.id: outcome.finding.summary for outcome in run.outcomes}
    titles = {result.assertion_id: result.title for result in run.final_run.results}
    rules = [
        RuleFixed(
            rule,
            fixes,
            sorted({path for fix in fixes for path in fix.paths}),
            next((said[i] for fix in fixes for i in fix.finding_ids if i in said), titles.get(rule, "")),
        )
        for rule, fixes in grouped(verified(run), lambda fix: fix.rule).items()
    ]
    return sorted(rules, key=lambda rule: -len(rule.fixes))


def gates(run: Run) -> dict[str, list[str]]:
    """Each gate that an accepted candidate passed, with the different things that it proved."""
    verdicts = (verdict for candidate in accepted(run) for verdict in candidate.verdicts)
    by_gate = grouped(verdicts, lambda verdict: verdict.gate)
    return {gate: list(dict.fromkeys(v.reason for v in passed)) for gate, passed in by_gate.items()}


def few(reasons: list[str]) -> list[str]:
    """A gate's reasons, cut short when there were many candidates."""
    return reasons if len(reasons) <= 2 else [f"{reasons[0]} (and {len(reasons) - 1:,} more)"]


def proofs(run: Run) -> list[tuple[int, str]]:
    """How many verified fixes have each strength of proof, the strongest first."""
    counts = Counter(str(fix.proof) for fix in verified(run))
    return [(counts[proof], words) for proof, words in PROOFS.items() if counts[proof]]


def caveats(run: Run) -> list[str]:
    """What a reader of the result could otherwise take for granted."""
    reviewed = {c.contract.attempt for c in accepted(run) if "review" in c.contract.acceptance}
    unreviewed = sum(fix.trust == "proposed" and fix.attempt not in reviewed for fix in verified(run))
    modes = sum(map(changes_mode, run.changes))
    notes = {
        f"{plural(unreviewed, 'fix')} from a model or a patch had only the deterministic gates, "
        "and no model's review.": unreviewed,
        f"Git cannot carry the new permissions of {plural(modes, 'file')}, in a diff or a branch. "
        "`prc apply` sets them.": modes,
        "The project changed while the run was going on.": run.original_unchanged is False,
    }
    return [note for note, holds in notes.items() if holds]


def unblamed_tests(run: Run) -> list[tuple[str, tuple[str, ...]]]:
    """The tests that say nothing about any fix, under a line that says why."""
    if run.testing is None:
        return []
    kinds = {"failed before any fix": run.testing.already_failing, "flaky": run.testing.flaky}
    return [
        (f"{plural(len(tests), 'test')} {kind}", tuple(map(_test_name, tests)))
        for kind, tests in kinds.items()
        if tests
    ]


def _test_name(test: str) -> str:
    """A Go package that fails as a whole has its folder as its ID."""
    return "the root package" if test == "." else test


def left(run: Run) -> dict[str, list[FindingOutcome]]:
    """The findings that were not fixed, by status, the most severe first."""
    ranked = sorted(run.outcomes, key=lambda outcome: -SEVERITIES.index(outcome.finding.severity))
    groups = grouped(ranked, lambda outcome: str(outcome.status))
    return {status: groups[status] for status in STATUSES if status in groups and status != "verified"}


def ending(run: Run) -> str | None:
    """What cut the run short, if anything did."""
    return _ENDINGS.get(run.terminal_state)


def shortfall(run: Run) -> str | None:
    """Why a run that fixed all that it could is not a clean pass."""
    if ending(run) or run.command != "fix":
        return None
    causes = []
    if run.work != "findings" and run.gate_state in _GATE_STATES:
        causes.append(f"in the profile {run.profile_id}, {_GATE_STATES[run.gate_state]}")
    if count := len(run.open_findings):
        causes.append(f"{plural(count, 'selected finding')} {'remains' if count == 1 else 'remain'}")
    return f"prc fixed all that it could prove, but {', and '.join(causes)}." if causes else None


def provider_usage(run: Run) -> list[str]:
    """A line for each provider and model: calls, tokens and cost, as far as it reported them."""
    calls: list[AgentExecution | AgentFailure] = [*run.provider_executions, *run.provider_failures]
    by_name = grouped(calls, lambda call: f"{call.provider} {call.model or ''}".strip())
    return [f"{name}: {_spent(made)}" for name, made in by_name.items()]


def _spent(calls: list[AgentExecution | AgentFailure]) -> str:
    roles = ", ".join(f"{count:,} {role}" for role, count in Counter(call.role for call in calls).items())
    parts = [f"{plural(len(calls), 'call')} ({roles})"]
    if failed := sum(isinstance(call, AgentFailure) for call in calls):
        parts.append(f"{failed:,} failed")
    for name, words in _USAGE.items():
        values = [value for call in calls if (value := getattr(call.usage, name, None)) is not None]
        if values:
            hedge = "at least " if len(values) < len(calls) else ""
            parts.append(hedge + words.format(sum(values)))
    return ", ".join(parts)
