"""The evidence behind a run, as labelled lines that each format lays out in its own way."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from prc.model.agent import AgentExecution, AgentFailure
from prc.model.run import Candidate, Fix, Run, Testing
from prc.model.verdict import Verdict
from prc.report import summary
from prc.report.diff import changes_mode
from prc.report.fixes import Effects
from prc.report.summary import Line, capped, grouped
from prc.text import listing, plural

_WORDS = {
    "accepted": "not verified: a person accepted the change",
    "exact": "no code changed",
    "same_operations": "the old and the new code do the same operations",
    "same_at_import": "no difference on import",
    "same_assertions": "the same tests make the same assertions",
    "compared": "no difference",
    "noticed": "the tests execute the change, and catch wrong versions of it",
    "regression_test": "a new test fails without the fix, and passes with it",
    "mutants": "the new test catches wrong versions of the code",
    "executed": "the tests executed the changed lines",
    "not_executed": "no test executed the changed lines",
    "not_measured": "what the tests executed was not measured",
}
_COUNTS = {
    "same_assertions": ("in", "place"),
    "same_operations": ("on", "path"),
    "same_at_import": ("of", "module"),
    "compared": ("in", "input"),
}
_USAGE = {"input_tokens": "{:,} tokens in", "output_tokens": "{:,} tokens out", "cost_usd": "${:,.4f}"}


def of_run(run: Run, limit: int) -> list[Line]:
    """The fixes' evidence, the tests, the scanners and the provider. A list holds at most `limit` items."""
    return [
        *of_fixes(Effects(run), summary.included(run), limit),
        *test_counts(run.testing, summary.accepted(run)),
        *(_ignored_tests(run.testing, limit) if run.testing else ()),
        *caveats(run),
        *(("scanner", summary.coverage(scanner)) for scanner in run.final_run.scanners),
        *(("provider", line) for line in _provider_usage(run)),
    ]


def of_fixes(effects: Effects, fixes: Sequence[Fix], limit: int) -> Iterator[Line]:
    """Each fix is counted once, with those that have the same kinds of evidence. Then what they assume."""
    for alike in sorted(grouped(fixes, _kinds).values(), key=len, reverse=True):
        yield plural(len(alike), "fix"), f"{_words(alike)} ({listing(effects.by_rule(alike), limit)})"
    assumed = ((fix, "; ".join(_assumptions(fix))) for fix in fixes)
    yield from capped(
        [("assumes", f"{effects.title(fix)}: {words}") for fix, words in assumed if words], limit
    )


def of_fix(fix: Fix) -> str:
    """One verified fix's evidence, and what it assumes."""
    return "; assumes ".join([_words([fix]), *_assumptions(fix)])


def _assumptions(fix: Fix) -> list[str]:
    """What is assumed of several names is said once."""
    assumed = dict.fromkeys(words for evidence in fix.evidence or () for words in evidence.assumes)
    alike = grouped(assumed, lambda words: words.partition("` ")[2] if words.startswith("`") else words)
    return [
        f"each of {listing(words.removesuffix(f' {claim}') for words in some)} {claim}"
        if some[1:]
        else some[0]
        for claim, some in alike.items()
    ]


def _kinds(fix: Fix) -> tuple[str, ...]:
    """A record that is older than `Fix.evidence` has one kind, in `proof`."""
    if fix.status == "accepted":
        return ("accepted",)
    return tuple(dict.fromkeys(e.kind for e in fix.evidence or ())) or (fix.proof or "not_measured",)


def _words(alike: Sequence[Fix]) -> str:
    found = [evidence for fix in alike for evidence in fix.evidence or ()]
    counts = {kind: [e.count for e in found if e.kind == kind and e.count] for kind in _kinds(alike[0])}
    return "; ".join(_WORDS[kind] + (_range(kind, some) if some else "") for kind, some in counts.items())


def _range(kind: str, counts: list[int]) -> str:
    """A sum would say more of each fix than is known."""
    word, noun = _COUNTS.get(kind, ("in", "trial"))
    return f" {word} " + f"{min(counts):,} to " * (min(counts) < max(counts)) + plural(max(counts), noun)


def test_counts(testing: Testing | None, candidates: Iterable[Candidate]) -> list[Line]:
    """How the tests ended in the last full run of each suite, if there was one."""
    later = (run for c in candidates for run in (c.verification, *(c.further_verifications or ())) if run)
    if not testing or not (suites := {run.kind: Counter(run.counts) for run in (*testing.baselines, *later)}):
        return []
    counts = sum(suites.values(), Counter[str]())
    others = Counter(skipped=counts["skipped"], failed=counts["failed"] + counts["error"])
    # A runner counts a skipped file as one test, and `not_passed` counts the tests in it.
    others |= Counter({some.outcome: some.count for some in testing.not_passed or ()})
    return [
        ("tests", ", ".join([f"{counts['passed']:,} passed", *(f"{n:,} {how}" for how, n in others.items())]))
    ]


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
    if count := sum(fix.trust == "proposed" and fix.attempt not in reviewed for fix in summary.included(run)):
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
    return {gate: list(dict.fromkeys(map(said, passed))) for gate, passed in by_gate.items()}


def said(verdict: Verdict) -> str:
    """What a gate said of an accepted candidate."""
    return verdict.reason if verdict.outcome == "pass" else f"overruled by a person: {verdict.reason}"


def overruled(run: Run) -> list[str]:
    """The gates whose doubts a person accepted."""
    return list(dict.fromkeys(gate for c in summary.accepted(run) for gate in c.overruled or ()))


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
