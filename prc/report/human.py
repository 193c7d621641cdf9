"""A run as text for a person."""

import json
import shlex
from collections import Counter
from pathlib import Path

from prc.model.run import FindingOutcome, Run
from prc.report import evidence, fixes, remarks, summary
from prc.report.lines import Hint, finding_row, show_check, show_hints
from prc.report.redaction import Redactor, Row, clipped, shown, shown_lines
from prc.report.terminal import Screen
from prc.text import listing, plural

_ROWS = 5  # of a list
_DIFFS = 2
_DIFF_ROWS = 6
_DIFF_WIDTH = 200
_EXAMPLES = 3
_EXAMPLE_WIDTH = 64


def run_text(run: Run, *, colour: bool = False, full: bool = False) -> str:
    """What was fixed, what needs a person, what to type, and then the evidence. `full` cuts no list short."""
    if run.command == "check":
        return remarks.check_text(run, colour=colour, full=full)
    screen = Screen(colour, full)
    screen.line((summary.headline(run), "strong"), summary.size(run), depth=0)
    if rest := summary.the_rest(run):
        screen.line(rest, depth=0)
    for section in (
        _fixed,
        _kept_out,
        _for_a_person,
        _not_fixed,
        _ending,
        _suppressions,
        _next,
        _evidence,
        _notes,
    ):
        section(screen, run)
    return str(screen)


def _fixed(screen: Screen, run: Run) -> None:
    screen.section("Fixed")
    rules = list(fixes.Effects(run).by_rule(summary.included(run)).items())
    screen.table(
        (
            (rule, "verified"),
            fixes.total(effects),
            paths[0] if len(paths := fixes.paths(effects)) == 1 else plural(len(paths), "file"),
            (clipped(shown(effects[0].words), _EXAMPLE_WIDTH), "faint"),
        )
        for rule, effects in screen.first(rules, _ROWS)
    )
    screen.table(fixes.others(rules[screen.limit(_ROWS) :]))


def _evidence(screen: Screen, run: Run) -> None:
    screen.section("Evidence")
    lines, gates = evidence.of_run(run, screen.limit(_EXAMPLES)), evidence.gates(run)
    doubting = evidence.overruled(run)
    passed = f"a person overruled {listing(doubting)}; the others" if doubting else f"all {len(gates)}"
    screen.table([*lines, ("gates", f"{passed} passed, in an isolated copy")] if gates else lines)
    if screen.full:
        screen.section("Gates")
        screen.table(
            ((gate, "accepted" if gate in doubting else "pass"), reason)
            for gate, reasons in gates.items()
            for reason in reasons
        )
        screen.section("Each fix")
        effects = fixes.Effects(run)
        screen.table(
            (effects.title(fix), ", ".join(p for p in fix.paths if p not in fix.title), evidence.of_fix(fix))
            for fix in summary.included(run)
        )


def _notes(screen: Screen, run: Run) -> None:
    screen.section("Notes")
    for note in run.notes or ():
        screen.line(note)


def _kept_out(screen: Screen, run: Run) -> None:
    screen.section("Kept out")
    title, redactor, everything = fixes.Effects(run).title, Redactor(run), fixes.kept_out(run)
    groups = [[fix] for fix in everything] if screen.full else fixes.kept_out_alike(run)
    for at, (fix, *others) in enumerate(screen.first(groups, _ROWS)):
        screen.line((fix.status, fix.status), f"{title(fix)} {fixes.why(fix)}")
        if example := fixes.example(fix):
            screen.line(example, depth=3)
        if fix.status == "rejected" and at < screen.limit(_DIFFS):
            _diff(screen, redactor.of_fix(run, fix), run.folder / fix.diff_path)
            commands = {"rerun:": fix.rerun, "test:": fix.example and str(run.folder / fix.example)}
            screen.table(((label, (text, "command")) for label, text in commands.items() if text), depth=3)
        if others:
            screen.line(("likewise " + listing(map(title, others), 2), "faint"), depth=3)
    screen.more(everything, sum(map(len, groups[:_ROWS])))


def _diff(screen: Screen, rows: list[Row], file: Path) -> None:
    rows = [row for row in rows if screen.full or row.kind not in ("context", "hunk")]
    for kind, text in screen.first(rows, _DIFF_ROWS):
        screen.verbatim(clipped(text, _DIFF_WIDTH), 3, kind)
    if len(rows) > screen.limit(_DIFF_ROWS):
        screen.line((f"the rest is in {file}", "faint"), depth=3)


def _for_a_person(screen: Screen, run: Run) -> None:
    screen.section("Needs a person")
    _each_finding(screen, summary.left(run).get("manual", []))
    for item in summary.remaining(run):
        show_check(screen, item, item.reason)
    screen.section("Not checked")
    screen.table(summary.capped(summary.not_checked(run.final_run.scanners), screen.limit(_ROWS)))


def _not_fixed(screen: Screen, run: Run) -> None:
    screen.section("Not fixed")
    if not screen.full:
        screen.table(summary.capped(summary.not_fixed(run), _ROWS))
    for status, outcomes in summary.left(run).items():
        if screen.full and status != "manual":
            screen.section(f"Not fixed: {plural(len(outcomes), 'finding')} {summary.STATUSES[status]}")
            _each_finding(screen, outcomes)


def _each_finding(screen: Screen, outcomes: list[FindingOutcome]) -> None:
    groups = summary.by_reason(outcomes)
    for alike in screen.first(groups, _ROWS):
        screen.line(alike[0].reason)
        screen.table((finding_row(outcome.finding) for outcome in screen.first(alike, _EXAMPLES)), depth=2)
        screen.more(alike, _EXAMPLES, depth=2)
    screen.more(outcomes, sum(map(len, groups[:_ROWS])))


def _ending(screen: Screen, run: Run) -> None:
    screen.section("Stopped")
    if words := summary.ending(run):
        screen.line(words)
    for reason in screen.first(run.stop_reasons, _ROWS):
        for at, line in enumerate(shown_lines(reason)):
            screen.verbatim(line, depth=2 if at else 1)
    screen.more(run.stop_reasons, _ROWS)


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
    name = summary.short(run.run_id)
    unsatisfied = run.work != "findings" and run.gate_state != "profile_satisfied"
    exits_1_or_2 = (
        run.command == "fix" and not summary.ending(run) and (run.open_findings or run.gaps or unsatisfied)
    )
    detailed = run.outcomes or run.fixes or run.gaps or summary.remaining(run)
    new = Counter(fix.verdict.rule for fix in run.fixes if fix.verdict and fix.verdict.rule)
    rules = [rule for rule, _ in new.most_common(_EXAMPLES)]
    allow_new = f"prc {run.command} ... --allow-new {shlex.quote(','.join(rules))}"
    show_hints(
        screen,
        Hint(f"prc apply {name}", "write the change to the project, which prc has not touched", run.accepted),
        Hint(f"prc show {name} --format diff", "read it first", run.accepted),
        Hint(
            f"prc review {name}",
            "keep or skip each fix, and decide on the uncertain ones",
            any(f.status == "uncertain" and f.finding_ids for f in run.fixes),
        ),
        Hint(f"prc show {name}", "list every finding, fix and gate", detailed and not screen.full),
        Hint(f"prc show {name} --format html", "see all this on a page", run.fixes and screen.full),
        Hint(allow_new, "keep fixes that cause such findings, if you accept those", rules),
        Hint("prc fix ... --exit-policy never", "exit 0 in spite of what is left", exits_1_or_2),
    )
