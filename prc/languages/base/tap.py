"""TAP, which gives test IDs to any runner that prints it."""

import re

from prc.languages.base.report import Report
from prc.model.sandbox import CaseOutcome

_POINT = re.compile(r"(not )?ok \d+\b(.*)")


def read(report: Report, file: str | None, text: str) -> None:
    """Add the tests of flat TAP, as tape writes it: a comment names a test, and its assertions follow."""
    lines = text.split("\n")
    if not any(line.startswith("TAP version") for line in lines):
        return
    heading, points, prefix = None, 0, f"{file}::" if file else ""
    for line in lines:
        if line.startswith("# "):
            heading = line[2:]
        elif match := _POINT.match(line):
            points += 1
            excused = re.search(r"# (?:skip|todo)\S*(.*)", match[2], re.I)
            outcome: CaseOutcome = "skipped" if excused else "failed" if match[1] else "passed"
            test = prefix + (heading or match[2].strip(" -"))
            report.add(test, outcome, file, assertion=True, reason=excused[1] if excused else None)
    if f"1..{points}" not in lines:
        report.whole = False
