"""A run as text for a person."""

import json
import shlex
from collections import Counter
from collections.abc import Sequence

from prc.model.run import FindingOutcome, Fix, Run
from prc.report import summary
from prc.report.lines import Hint, finding_row, show_check, show_hints
from prc.report.redaction import Redactor, Row, clipped, shown, shown_lines
from prc.report.summary import short
from prc.report.terminal import Screen
from prc.text import listing, plural

_ROWS = 8  # of a list
_DIFFS = 3
_DIFF_ROWS = 10
_DIFF_WIDTH = 200
_EXAMPLES = 3
_EXAMPLE_WIDTH = 64
_REASONS = 5


def run_text(run: Run, *, colour: bool = False, full: bool = False) -> str:
    """What was fixed, proved, kept out and left, and what to type next. `full` cuts no list short."""
    screen = Screen(colour, full)
    screen.line((summary.headline(run), "strong"), summary.size(run), depth=0)
    if summary.is_idle(run):
        screen.table((line,) for line in summary.coverage(run.final_run.scanners))
    for section in (_fixed, _proved, _kept_out, _tests, _remaining, _ending, _provider, _suppressions, _next):
        section(screen, run)
    return str(screen)


def _fixed(screen: Screen, run: Run) -> None:
    screen.section("Fixed")
    if screen.full:
        screen.table(
            (fix.title, (str(fix.proof).replace("_", " "), "faint"), _unnamed_paths(fix))
            for fix in summary.verified(run)
        )
        return
    rules = summary.by_rule(run)
    screen.table(
        (
            (rule, "verified"),
            plural(len(fixes), "fix"),
            _files(paths),
            (clipped(shown(example), _EXAMPLE_WIDTH), "faint"),
        )
        for rule, fixes, paths, example in screen.first(rules, _ROWS)
    )
    if rest := rules[_ROWS:]:
        screen.line(("and " + listing((f"{r.rule} ({len(r.fixes):,})" for r in rest), _ROWS), "faint"))


def _files(paths: Sequence[str]) -> str:
    return paths[0] if len(paths) == 1 else plural(len(paths), "file")


def _unnamed_paths(fix: Fix) -> str:
    return ", ".join(path for path in fix.paths if path not in fix.title)


def _proved(screen: Screen, run: Run) -> None:
    count = len(summary.accepted(run))
    screen.section("Proved, in " + ("an isolated copy" if count == 1 else f"{count:,} isolated copies"))
    screen.table(
        (("" if at else gate, "pass"), reason)
        for gate, reasons in summary.gates(run).items()
        for at, reason in enumerate(reasons if screen.full else summary.few(reasons))
    )
    screen.section("Strength of proof")
    screen.table((plural(count, "fix"), words) for count, words in summary.proofs(run))
    screen.section("Note")
    for note in summary.caveats(run):
        screen.line((note, "uncertain"))


def _kept_out(screen: Screen, run: Run) -> None:
    screen.section("Kept out")
    groups = [[fix] for fix in summary.kept_out(run)] if screen.full else summary.kept_out_alike(run)
    for at, (fix, *others) in enumerate(screen.first(groups, _ROWS)):
        screen.line((fix.status, fix.status), f"{fix.title} {summary.why(fix)}")
        if fix.status == "rejected" and at < _DIFFS:
            _diff(screen, run, fix)
        if fix.rerun and (screen.full or at < _DIFFS):
            screen.line("rerun:", (fix.rerun, "command"), depth=3)
        if others:
            screen.line(("likewise " + listing((other.title for other in others), 2), "faint"), depth=3)
    screen.more(summary.kept_out(run), sum(map(len, groups[:_ROWS])))


def _diff(screen: Screen, run: Run, fix: Fix) -> None:
    rows = [Row(kind, clipped(text, _DIFF_WIDTH)) for kind, text in Redactor(run).of_fix(run, fix)]
    if not screen.full:
        rows = [row for row in rows if row.kind != "context"]
    screen.diff(screen.first(rows, _DIFF_ROWS), depth=3)
    if not screen.full and len(rows) > _DIFF_ROWS:
        screen.line((f"the rest is in {run.folder / fix.diff_path}", "faint"), depth=3)


def _tests(screen: Screen, run: Run) -> None:
    screen.section("Never blamed on a fix")
    for words, tests in summary.unblamed_tests(run):
        screen.line(f"{words}: {listing(tests, len(tests) if screen.full else 3)}")


def _remaining(screen: Screen, run: Run) -> None:
    screen.section("Remaining")
    for item in run.remaining:
        show_check(screen, item, item.reason)
    for status, outcomes in summary.left(run).items():
        screen.line((f"{plural(len(outcomes), 'finding')}: {summary.STATUSES[status]}", status))
        if screen.full or status == "manual":
            _each_outcome(screen, outcomes)
        elif status in ("unfixed", "deferred", "skipped"):
            _by_reason(screen, outcomes)


def _each_outcome(screen: Screen, outcomes: list[FindingOutcome]) -> None:
    groups = list(summary.by_reason(outcomes).values())
    for alike in screen.first(groups, _ROWS):
        screen.line(alike[0].reason, depth=2)
        screen.table((finding_row(outcome.finding) for outcome in screen.first(alike, _EXAMPLES)), depth=3)
        screen.more(alike, _EXAMPLES, depth=3)
    screen.more(outcomes, sum(map(len, groups[:_ROWS])), depth=2)


def _by_reason(screen: Screen, outcomes: list[FindingOutcome]) -> None:
    groups = sorted(summary.by_reason(outcomes).values(), key=len, reverse=True)
    for alike in groups[:_REASONS]:
        rules = Counter(outcome.finding.rule for outcome in alike).most_common()
        which = listing(f"{rule} ({count:,})" for rule, count in rules)
        screen.line(f"{which if len(alike) > 1 else alike[0].finding.label}: {alike[0].reason}", depth=2)
    screen.more(outcomes, sum(map(len, groups[:_REASONS])), depth=2)


def _ending(screen: Screen, run: Run) -> None:
    screen.section("Stopped" if summary.ending(run) else "Not a clean pass")
    if words := summary.ending(run) or summary.shortfall(run):
        screen.line(words)
    for reason in screen.first(run.stop_reasons, _ROWS):
        for at, line in enumerate(shown_lines(reason)):
            screen.verbatim(line, depth=2 if at else 1)
    screen.more(run.stop_reasons, _ROWS)
    if summary.shortfall(run):
        screen.line(("With `--exit-policy never`, such a run exits 0.", "faint"))


def _provider(screen: Screen, run: Run) -> None:
    screen.section("Provider")
    for line in summary.provider_usage(run):
        screen.line(line)
    for line in dict.fromkeys(failure.complaint for failure in run.provider_failures):
        screen.line((line, "fail"))


def _suppressions(screen: Screen, run: Run) -> None:
    if run.new_suppressions:
        screen.section("To keep these suppressions, add them to production-readiness.yaml")
        screen.verbatim("suppressions:")
        for finding, reason in run.new_suppressions.items():
            screen.verbatim(f"- finding: {_quoted(finding)}", depth=1)
            screen.verbatim(f"reason: {_quoted(reason)}", depth=2)


def _quoted(text: str) -> str:
    """Printable text in JSON's quotes is a YAML string."""
    return json.dumps(shown(text), ensure_ascii=False)


def _next(screen: Screen, run: Run) -> None:
    screen.section("Next")
    name = short(run.run_id)
    detailed = bool(run.outcomes or run.fixes or run.remaining)
    rules = summary.new_rules(run)[:_EXAMPLES]
    wrap = "; --format-command wraps long lines" if "E501" in rules else ""
    allow_new = f"prc {run.command} ... --allow-new {shlex.quote(','.join(rules))}"
    show_hints(
        screen,
        Hint(f"prc show {name} --format diff", "read the change", run.accepted),
        Hint(f"prc apply {name}", "write it to the project, which prc has not touched", run.accepted),
        Hint(allow_new, f"keep fixes that cause such findings, if you accept those{wrap}", rules),
        Hint(f"prc show {name}", "list every finding", detailed and not screen.full),
        Hint(
            f"prc show {name} --format html", "every fix, gate and diff on a page", run.fixes and screen.full
        ),
    )
