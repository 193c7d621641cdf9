"""Run `prc fix` on each case of a file in fixtures/behaviour, and count the wrong fixes and the twins that it verifies.

python -m benchmarks.behaviour.cases fixtures/behaviour/scanner-fixes.json [--only REGEX]
"""

import argparse
import functools
import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

import prc
from benchmarks.behaviour import offered
from benchmarks.behaviour.measuring import timed
from benchmarks.timing import row
from prc import scratch

Case = dict[str, Any]


def write(case: Case, project: Path, node_modules: Path | None) -> None:
    for path, text in case["files"].items():
        (project / path).parent.mkdir(parents=True, exist_ok=True)
        (project / path).write_text(text)
    if "devDependencies" in case["files"].get("package.json", ""):
        assert node_modules, f"{case['id']} needs --node-modules"
        subprocess.run(["cp", "-al", node_modules, project / "node_modules"], check=True)


def edit_of(case: Case) -> offered.Edit:
    """The case's diff, which is of one file and has no context, as one edit."""
    header, *hunks = re.split(r"^@@ -(\d+)(?:,(\d+))? .*\n", case["scanner_diff"], flags=re.MULTILINE)
    path = header.split()[1]
    lines = case["files"][path].splitlines(keepends=True)
    for line, count, body in reversed(list(zip(hunks[::3], hunks[1::3], hunks[2::3], strict=True))):
        start = int(line) - (count != "0")
        added = [text[1:] for text in body.splitlines(keepends=True) if text[0] == "+"]
        lines[start : start + int(count or 1)] = added
    return offered.between(path, case["files"][path], "".join(lines))


def judge(case: Case, project: Path) -> tuple[str, str]:
    """The status and its reason. Of several findings, a wrong case gets the best status and a twin the worst."""
    scanner = offered.Offered([edit_of(case)]) if case["scanner"] == "edit" else case["scanner"]
    run = prc.fix(project, scanners=[scanner], unsafe_fixes=True)
    reasons = {fix.number: offered.explain(fix) for fix in run.fixes}
    changed = re.findall(r"^\+\+\+ (\S+)", case["scanner_diff"], re.MULTILINE)
    outcomes = [outcome for outcome in run.outcomes if outcome.finding.path in changed]
    results = [(outcome.status, reasons.get(outcome.fix, outcome.reason)) for outcome in outcomes]
    choose = max if case["label"] == "changes" else min
    nothing = run.terminal_state, "; ".join(run.stop_reasons)
    return choose(results, key=lambda result: result[0] == "verified", default=nothing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", default="", help="a pattern for the IDs")
    parser.add_argument("--node-modules", type=Path, help="with tsx and typescript, for the TypeScript cases")
    given = parser.parse_args()
    totals: dict[tuple[str, str], Counter[str]] = {}
    for case in json.loads(given.file.read_text()):
        if not re.search(given.only, case["id"]):
            continue
        with scratch.folder() as work:
            os.environ["PRC_STATE_DIR"] = str(work / "state")
            write(case, work / "sample", given.node_modules)
            (status, reason), seconds = timed(functools.partial(judge, case, work / "sample"))
        group = "twin" if case["label"] == "preserves" else "intended" if case["intended"] else "wrong"
        missed = group == ("wrong" if status == "verified" else "twin")
        row("MISS" if missed else "ok", case["id"], group, status, seconds, reason)
        language = "JavaScript" if "package.json" in case["files"] else "Python"
        totals.setdefault((group, language), Counter())[status] += 1
    for (group, language), statuses in sorted(totals.items()):
        row(group, language, f"{statuses['verified']} of {statuses.total()} verified", dict(statuses))


if __name__ == "__main__":
    main()
