"""What the commands print for a person: a run, a scan and a plan."""

import json
import shlex
from collections import Counter
from collections.abc import Sequence

from prc.model.assessment import Result, Scan
from prc.model.finding import CATALOG, SEVERITIES, Finding
from prc.model.plan import Plan
from prc.model.run import FindingOutcome, Fix, Remaining, Run
from prc.report import summary
from prc.report.redaction import Redactor, Row, clipped, shown, shown_lines
from prc.report.summary import grouped, short
from prc.report.terminal import Piece, Screen
from prc.text import listing, plural

_ROWS = 8  # of a list
_DIFFS = 3
_DIFF_ROWS = 10
_DIFF_WIDTH = 200
_EXAMPLES = 3
_EXAMPLE_WIDTH = 64
_OFFENDERS = 5
_ACTIONS = {"fix": "Would fix", "ask_provider": "Would ask the provider", "leave": "Would leave"}


def run_text(run: Run, *, colour: bool = False, full: bool = False) -> str:
    """What was fixed, proved, kept out and left, and what to type next. `full` cuts no list short."""
    screen = Screen(colour, full)
    screen.line((summary.headline(run), "strong"), summary.size(run), depth=0)
    if summary.is_idle(run):
        screen.table((line,) for line in summary.coverage(run))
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
        ((gate * (at == 0), "pass"), reason)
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
        _check(screen, item, item.reason)
    for status, outcomes in summary.left(run).items():
        screen.line((f"{plural(len(outcomes), 'finding')}: {summary.STATUSES[status]}", status))
        if screen.full or status == "manual":
            _each_outcome(screen, outcomes)
        elif status in ("unfixed", "deferred", "skipped"):
            _by_reason(screen, outcomes)


def _check(screen: Screen, result: Result | Remaining, note: str) -> None:
    state = (result.assessment.replace("_", " "), result.assessment)
    screen.line(state, result.assertion_id, result.title, (note and f"({note})", "faint"))
    screen.line(result.summary, depth=3)
    places = result.locations
    if len(places) > _EXAMPLES or any(str(place) not in result.summary for place in places):
        screen.line(listing(map(str, places), len(places) if screen.full else _OFFENDERS), depth=3)


def _each_outcome(screen: Screen, outcomes: list[FindingOutcome]) -> None:
    groups = list(summary.by_reason(outcomes).values())
    for alike in screen.first(groups, _ROWS):
        screen.line(alike[0].reason, depth=2)
        screen.table((_finding_row(outcome.finding) for outcome in screen.first(alike, _EXAMPLES)), depth=3)
        screen.more(alike, _EXAMPLES, depth=3)
    screen.more(outcomes, sum(map(len, groups[:_ROWS])), depth=2)


def _by_reason(screen: Screen, outcomes: list[FindingOutcome]) -> None:
    groups = sorted(summary.by_reason(outcomes).values(), key=len, reverse=True)
    for alike in groups[:_OFFENDERS]:
        rules = Counter(outcome.finding.rule for outcome in alike).most_common()
        which = listing(f"{rule} ({count:,})" for rule, count in rules)
        screen.line(f"{which if len(alike) > 1 else alike[0].finding.label}: {alike[0].reason}", depth=2)
    screen.more(outcomes, sum(map(len, groups[:_OFFENDERS])), depth=2)


def _finding_row(finding: Finding) -> tuple[Piece, ...]:
    severity = (finding.severity, finding.severity)
    return (short(finding.id), "faint"), severity, finding.rule, summary.place(finding), finding.summary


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
    for line in dict.fromkeys(f"{f.reason} {f.advice or ''}" for f in run.provider_failures):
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
    wrap = "; --format-command wraps long lines" * ("E501" in rules)
    steps = [
        (f"prc show {name} --format diff", "read the change", run.accepted),
        (f"prc apply {name}", "write it to the project, which prc has not touched", run.accepted),
        (
            f"prc {run.command} ... --allow-new {shlex.quote(','.join(rules))}",
            f"keep fixes that cause such findings, if you accept those{wrap}",
            rules,
        ),
        (f"prc show {name}", "list every finding", detailed and not screen.full),
        (f"prc show {name} --format html", "every fix, gate and diff on a page", run.fixes and screen.full),
    ]
    screen.table(((command, "command"), purpose) for command, purpose, useful in steps if useful)


def scan_text(scan: Scan, *, colour: bool = False) -> str:
    """The findings with their IDs, the checks that do not pass, what was not looked at, and what is next."""
    screen = Screen(colour, full=False)
    suppressed = scan.suppressed or {}
    findings = [f for f in scan.findings if f.scanner != CATALOG and f.id not in suppressed]
    screen.line((_scan_headline(scan, findings), "strong"), depth=0)
    _scan_findings(screen, findings)
    screen.section(f"Checks of {shown(scan.profile_id)} that do not pass")
    ids = {finding.assertion_id: finding.id for finding in scan.findings if finding.scanner == CATALOG}
    for result in scan.results:
        if result.assessment not in ("pass", "not_applicable"):
            _check(screen, result, _about_check(result, ids.get(result.assertion_id)))
    _not_looked_at(screen, scan)
    _after_scan(screen, scan, findings)
    return str(screen)


def _scan_headline(scan: Scan, findings: list[Finding]) -> str:
    states = Counter(result.assessment for result in scan.results)
    applicable = len(scan.results) - states["not_applicable"]
    parts = [plural(len(findings), "finding")] if scan.scanners else []
    parts += [f"{len(scan.suppressed):,} suppressed"] if scan.suppressed else []
    parts += [f"{states['pass']:,} of {plural(applicable, 'check')} pass"] if applicable else []
    inventory = scan.inventory
    return ", ".join([f"{inventory.target_name}: {plural(inventory.file_count, 'file')}", *parts])


def _scan_findings(screen: Screen, findings: list[Finding]) -> None:
    ranked = sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity))
    for scanner, found in grouped(ranked, lambda finding: finding.scanner).items():
        screen.section(f"Findings of {shown(scanner)}")
        screen.table(
            (*_finding_row(f), (f"[{f.suggestion.safety} fix]" if f.suggestion else "", "verified"))
            for f in found
        )


def _about_check(result: Result, finding_id: str | None) -> str:
    notes = [f"finding {short(finding_id)}"] if finding_id else []
    return ", ".join([*notes, "prc can fix this"] if _fixable(result) else notes)


def _fixable(result: Result) -> bool:
    return result.assessment == "fail" and result.remediation_class == "R1"


def _not_looked_at(screen: Screen, scan: Scan) -> None:
    screen.section("Left out")
    counted = {"the inventory": scan.inventory.omitted} | {
        r.assertion_id: r.left_out or {} for r in scan.results
    }
    screen.table(
        (f"of {name}:", ", ".join(f"{count:,} {reason}" for reason, count in counts.items()))
        for name, counts in counted.items()
        if counts
    )
    for scanner in scan.scanners:
        unreadable = [f"{path}: {reason}" for path, reason in scanner.unreadable.items()]
        lists = {
            "Files that {} could not read": unreadable,
            "Results of {} that match no file": scanner.unmatched,
        }
        for heading, lines in lists.items():
            screen.section(heading.format(shown(scanner.name)))
            screen.table((line,) for line in screen.first(lines, 2 * _ROWS))
            screen.more(lines, 2 * _ROWS)


def _after_scan(screen: Screen, scan: Scan, findings: list[Finding]) -> None:
    screen.section("Next, with the same path and options")
    offered = Counter(finding.suggestion.safety for finding in findings if finding.suggestion)
    checks = 0 if scan.scanners else sum(map(_fixable, scan.results))
    steps = [
        ("prc fix", f"fix {plural(checks, 'check')} in a copy, and prove it", checks),
        ("prc fix", f"prove {plural(offered['safe'], 'safe fix')} in a copy", offered["safe"]),
        ("prc fix --unsafe-fixes", f"try {plural(offered['unsafe'], 'unsafe fix')} too", offered["unsafe"]),
        ("prc fix --dry-run", "see what would be done about each finding", findings),
        ("prc scan --scanner NAME", "add a scanner's findings", not scan.scanners),
    ]
    screen.table(((command, "command"), purpose) for command, purpose, useful in steps if useful)


def plan_text(plan: Plan, *, colour: bool = False) -> str:
    """What a run would do about each finding, and what it would ask of a provider."""
    screen = Screen(colour, full=False)
    steps = grouped(plan.steps, lambda step: str(step.action))
    tried = len(plan.steps) - len(steps.get("leave", []))
    headline = f"Would try to fix {tried:,} of {plural(len(plan.steps), 'finding')}"
    screen.line((headline if plan.steps else "Nothing to fix", "strong"), depth=0)
    screen.line(("This is a dry run: nothing was written, and nothing is proved.", "faint"), depth=0)
    for action, heading in _ACTIONS.items():
        screen.section(heading)
        screen.table(
            (
                (short(step.finding_id), "faint"),
                step.title,
                listing((path for path in step.paths if path not in step.title), 3),
                (step.reason, "faint"),
            )
            for step in steps.get(action, [])
        )
    screen.section("Provider")
    if plan.max_provider_calls:
        screen.line(
            f"{plural(plan.provider_calls, 'call')} with about {plan.estimated_input_tokens:,} input tokens "
            f"if every first try is verified, and {plan.max_provider_calls:,} at most"
        )
    screen.section("Next")
    if tried:
        screen.line("Run the same command without --dry-run.")
    return str(screen)
