"""A scan as text for a person."""

from collections import Counter

from prc.model.assessment import Result, Scan
from prc.model.finding import CATALOG, SEVERITIES, Finding
from prc.report import summary
from prc.report.lines import Hint, finding_row, show_check, show_hints
from prc.report.redaction import shown
from prc.report.summary import grouped, short
from prc.report.terminal import Screen
from prc.text import plural

_ROWS = 16  # of a list of files


def scan_text(scan: Scan, *, colour: bool = False) -> str:
    """The findings with their IDs, the checks that do not pass, what was not looked at, and what is next."""
    screen = Screen(colour, full=False)
    findings = summary.reported(scan)
    screen.line((_headline(scan, findings), "strong"), depth=0)
    _findings(screen, findings)
    screen.section(f"Checks of {shown(scan.profile_id)} that do not pass")
    ids = {finding.assertion_id: finding.id for finding in scan.findings if finding.scanner == CATALOG}
    for result in scan.results:
        if result.assessment not in ("pass", "not_applicable"):
            show_check(screen, result, _about_check(result, ids.get(result.assertion_id)))
    _not_looked_at(screen, scan)
    _next(screen, scan, findings)
    return str(screen)


def _headline(scan: Scan, findings: list[Finding]) -> str:
    states = Counter(result.assessment for result in scan.results)
    applicable = len(scan.results) - states["not_applicable"]
    parts = [plural(len(findings), "finding")] if scan.scanners else []
    parts += [f"{len(scan.gaps):,} not checked"] if scan.gaps else []
    parts += [f"{len(scan.suppressed):,} suppressed"] if scan.suppressed else []
    parts += [f"{states['pass']:,} of {plural(applicable, 'check')} pass"] if applicable else []
    inventory = scan.inventory
    return ", ".join([f"{inventory.target_name}: {plural(inventory.file_count, 'file')}", *parts])


def _findings(screen: Screen, findings: list[Finding]) -> None:
    ranked = sorted(findings, key=lambda finding: -SEVERITIES.index(finding.severity))
    for scanner, found in grouped(ranked, lambda finding: finding.scanner).items():
        screen.section(f"Findings of {shown(scanner)}")
        screen.table(
            (*finding_row(f), (f"[{f.suggestion.safety} fix]" if f.suggestion else "", "verified"))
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
    screen.section("Not checked")
    screen.table(summary.capped(summary.not_checked(scan.scanners), _ROWS))
    screen.section("Scanners")
    screen.table((summary.coverage(scanner),) for scanner in scan.scanners)


def _next(screen: Screen, scan: Scan, findings: list[Finding]) -> None:
    screen.section("Next, with the same path and options")
    offered = Counter(finding.suggestion.safety for finding in findings if finding.suggestion)
    checks = 0 if scan.scanners else sum(map(_fixable, scan.results))
    safe, unsafe = offered["safe"], offered["unsafe"]
    show_hints(
        screen,
        Hint("prc fix", f"fix {plural(checks, 'check')} in a copy, and prove it", checks),
        Hint("prc fix", f"prove {plural(safe, 'safe fix')} in a copy", safe),
        Hint("prc fix --unsafe-fixes", f"try {plural(unsafe, 'unsafe fix')} too", unsafe),
        Hint("prc fix --dry-run", "see what would be done about each finding", findings),
        Hint("prc scan --scanner NAME", "add a scanner's findings", not scan.scanners),
    )
