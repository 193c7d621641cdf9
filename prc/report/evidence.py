"""The evidence behind a run, as labelled lines that each format lays out in its own way."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from prc.model.agent import AgentExecution, AgentFailure
from prc.model.evidence import Evidence
from prc.model.run import Candidate, Fix, Run, Testing
from prc.model.suite import Verification
from prc.report import summary
from prc.report.diff import changes_mode
from prc.report.fixes import Effects
from prc.report.summary import Line, capped, grouped
from prc.text import listing, plural

_WORDS = {  # each kind's words, and what its count is of. The last two are in older records only
    "exact": ("no code changed", ""),
    "same_operations": ("the old and the new code do the same operations on {}", "path"),
    "same_at_import": ("no difference on importing {}", "module"),
    "compared": ("no difference in {}", "input"),
    "noticed": ("the tests execute the change, and fail on {} of it", "wrong version"),
    "regression_test": ("a new test fails without the fix, and passes with it", ""),
    "mutants": ("the new test was tried on {} of the code, and catches some", "wrong version"),
    "executed": ("the tests executed the changed lines", ""),
    "not_executed": ("no test executed the changed lines", ""),
    "not_measured": ("what the tests executed was not measured", ""),
}
_USAGE = {"input_tokens": "{:,} tokens in", "output_tokens": "{:,} tokens out", "cost_usd": "${:,.4f}"}


def of_run(run: Run, limit: int) -> list[Line]:
    """The fixes' evidence, the tests, the scanners and the provider. A list holds at most `limit` items."""
    baselines = run.testing.baselines if run.testing else ()
    return [
        *of_fixes(Effects(run), summary.verified(run), limit),
        *test_counts(summary.accepted(run), baselines),
        *(_ignored_tests(run.testing, limit) if run.testing else ()),
        *caveats(run),
        *(("scanner", summary.coverage(scanner)) for scanner in run.final_run.scanners),
        *(("provider", line) for line in _provider_usage(run)),
    ]


def of_fixes(effects: Effects, fixes: Sequence[Fix], limit: int) -> Iterator[Line]:
    """Each fix is counted once, with those that have the same kinds of evidence. Then what they assume."""
    for alike in sorted(grouped(fixes, lambda fix: tuple(_by_kind([fix]))).values(), key=len, reverse=True):
        yield plural(len(alike), "fix"), f"{_words(alike)} ({listing(effects.by_rule(alike), limit)})"
    assumed = ((fix, "; ".join(_assumptions(fix))) for fix in fixes)
    yield from capped(
        [("assumes", f"{effects.title(fix)}: {words}") for fix, words in assumed if words], limit
    )


def of_fix(fix: Fix) -> str:
    """One verified fix's evidence, and what it assumes."""
    return "; assumes ".join([_words([fix]), *_assumptions(fix)])


def _assumptions(fix: Fix) -> list[str]:
    return list(dict.fromkeys(words for evidence in fix.evidence or () for words in evidence.assumes))


def _by_kind(fixes: Iterable[Fix]) -> dict[str, list[Evidence]]:
    """A record that is older than `Fix.evidence` has one kind, in `proof`, and no count."""
    kinds: dict[str, list[Evidence]] = {}
    for fix in fixes:
        for evidence in fix.evidence or ():
            kinds.setdefault(evidence.kind, []).append(evidence)
        if not fix.evidence:
            kinds.setdefault(fix.proof or "not_measured", [])
    return kinds


def _words(fixes: Iterable[Fix]) -> str:
    return "; ".join(_counted(*_WORDS[kind], found) for kind, found in _by_kind(fixes).items())


def _counted(words: str, noun: str, found: list[Evidence]) -> str:
    """Counts are given as a range, since a sum would say more of each fix than is known."""
    counts = [evidence.count for evidence in found if evidence.count is not None]
    if not counts or len(counts) < len(found):
        return words.format(f"some {noun}s")
    return words.format(f"{min(counts):,} to " * (min(counts) < max(counts)) + plural(max(counts), noun))


def test_counts(candidates: Iterable[Candidate], baselines: Iterable[Verification] = ()) -> list[Line]:
    """How the tests ended in the last full run of each suite, if there was one."""
    later = (run for c in candidates for run in (c.verification, *(c.further_verifications or ())) if run)
    suites = {run.kind: Counter(run.counts) for run in (*baselines, *later)}
    counts = sum(suites.values(), Counter[str]())
    others = {"skipped": counts["skipped"], "failed": counts["failed"] + counts["error"]}
    words = [f"{counts['passed']:,} passed", *(f"{n:,} {outcome}" for outcome, n in others.items() if n)]
    return [("tests", ", ".join(words))] if suites else []


def _ignored_tests(testing: Testing, limit: int) -> Iterator[Line]:
    for tests in testing.not_passed or ():
        if tests.reason:
            yield tests.outcome, f"most often: {tests.reason}"
        if tests.remedy:
            yield "remedy", tests.remedy
    for kind, ids in {"failed before any fix": testing.already_failing, "flaky": testing.flaky}.items():
        if ids:  # a Go package that fails as a whole has its folder as its ID
            names = ("the root package" if name == "." else name for name in ids)
            yield "ignored", f"{plural(len(ids), 'test')} {kind}: {listing(names, limit)}"


def caveats(run: Run) -> Iterator[Line]:
    """What a reader of the result could otherwise take for granted."""
    reviewed = {c.contract.attempt for c in summary.accepted(run) if "review" in c.contract.acceptance}
    if count := sum(fix.trust == "proposed" and fix.attempt not in reviewed for fix in summary.verified(run)):
        yield "note", f"no model reviewed {plural(count, 'proposed fix')}: only the deterministic gates ran"
    if count := sum(map(changes_mode, run.changes)):
        yield (
            "note",
            f"Git cannot carry the new permissions of {plural(count, 'file')}; `prc apply` sets them",
        )
    if run.original_unchanged is False:
        yield "note", "the project changed during the run"


def gates(run: Run) -> dict[str, list[str]]:
    """Each gate that an accepted candidate passed, with the different things that it proved."""
    verdicts = (verdict for candidate in summary.accepted(run) for verdict in candidate.verdicts)
    by_gate = grouped(verdicts, lambda verdict: verdict.gate)
    return {gate: list(dict.fromkeys(v.reason for v in passed)) for gate, passed in by_gate.items()}


def _provider_usage(run: Run) -> Iterator[str]:
    """For each provider and model: calls, tokens and cost, as far as it reported them. Then what failed."""
    everything: list[AgentExecution | AgentFailure] = [*run.provider_executions, *run.provider_failures]
    for who, calls in grouped(everything, lambda call: f"{call.provider} {call.model or ''}".strip()).items():
        roles = ", ".join(f"{count:,} {role}" for role, count in Counter(c.role for c in calls).items())
        parts = [f"{who}: {plural(len(calls), 'call')} ({roles})"]
        if failed := sum(isinstance(call, AgentFailure) for call in calls):
            parts.append(f"{failed:,} failed")
        for name, words in _USAGE.items():
            if values := [value for call in calls if (value := getattr(call.usage, name, None)) is not None]:
                parts.append("at least " * (len(values) < len(calls)) + words.format(sum(values)))
        yield ", ".join(parts)
    yield from dict.fromkeys(failure.complaint for failure in run.provider_failures)
