"""Reading what the JavaScript runners reported."""

import json
import re
from collections import defaultdict
from typing import Any

from prc.languages.base import tap
from prc.languages.base.report import Report, events
from prc.languages.javascript import coverage
from prc.languages.javascript.packages import installed, manifest_in, starts
from prc.languages.javascript.script import Start
from prc.model.sandbox import CaseOutcome
from prc.paths import is_test, parents_of
from prc.tree.node_build import mount_advice

_STEP = re.compile(r"package-(?P<package>\d+)-(?P<runner>\w+)-\d+")
_UVU = re.compile(
    r"\x1b\[1m\x1b\[4m\x1b\[37m(?P<file>[^\x1b]+)|\x1b\[47m\x1b\[1m\x1b\[30m (?P<suite>[^\x1b]*) \x1b"
    r"|\x1b\[(?:90|31)m(?P<result>[\u2022\u2718]) \x1b|m  \(\d+ / \d+\)\n"
)
_STATUSES: dict[str, CaseOutcome] = {"passed": "passed", "failed": "failed"}


def read(report: Report) -> None:
    """Add each test, and the lines that ran."""
    packages, done = starts(report.request.tree), report.result.process
    for data in report.outputs("node-test-"):
        loaded = _read_node(report, data)
        for path in sorted(packages[""].whole_tests.intersection(loaded).difference(report.files.values())):
            report.add(path, "passed", path, seconds=loaded[path])
    for data in report.outputs("jest-report"):
        _read_jest(report, data)
    counts: coverage.Counts = {}
    for data in report.outputs("progress-"):
        counts |= _read_progress(report, data)
    if not report.tests:
        _read_printed(report, packages[""].runner, "", done.stdout)
    _read_packages(report, list(packages))
    left_out = dict.fromkeys(name for start in packages.values() for name in start.left_out)
    if left_out and report.tests and not report.request.only:
        report.caveats.append(
            f"the `test` script also runs {', '.join(left_out)}, which the tests ran without"
        )
    report.timed_out |= "silent-too-long" in report.result.outputs
    if not done.ok:
        report.log += _advice(report, packages)
    coverage.read_istanbul(report, counts)
    coverage.read_v8(report)


def _read_packages(report: Report, folders: list[str]) -> None:
    """One that reports no test is an error under the name of its manifest, and the others still count."""
    started = set()
    for name, printed in sorted(report.result.outputs.items()):
        if step := _STEP.fullmatch(name):
            started.add(folder := folders[int(step["package"])])
            _read_printed(report, step["runner"], folder, printed)
            report.log += [printed.decode(errors="replace")] if printed else []
    reported = {parent for file in report.files.values() for parent in parents_of(file)}
    for folder in sorted(started - {*reported, ""}):
        if any(
            path.startswith(f"{folder}/") and is_test(path) for path in report.request.tree.inventory.files()
        ):
            report.add(manifest_in(folder), "error", manifest_in(folder))


def _advice(report: Report, packages: dict[str, Start]) -> list[str]:
    request, done = report.request, report.result.process
    runners = [(f, (*start.through, start.runner)[0]) for f, start in packages.items() if start.runner]
    absent = {runner for folder, runner in runners if not installed(request, folder, f".bin/{runner}")}
    advice = [
        f"prc: the tests need {runner}, which is not in node_modules; run `npm install` first"
        for runner in sorted(absent)
        if re.search(rf"{runner}\W*(?:not found|No such file)".encode(), done.stderr)
    ]
    said = done.stdout + done.stderr + "".join(report.log).encode(errors="replace")
    if request.original and (mounts := mount_advice(request.tree, request.original, said)):
        advice.append(f"prc: {mounts}")
    return advice


def _read_node(report: Report, data: bytes) -> dict[str, float | None]:
    """Node counts a file that merely loads as a test that passed. Those are only returned, with their times."""
    loaded: dict[str, float | None] = {}
    names: list[str] = []
    printed: defaultdict[str | None, list[str]] = defaultdict(list)
    ended = False
    for event in events(data):
        kind, file = event["event"], report.relative(event.get("file", "").removeprefix("file://"))
        ended = kind == "end"
        if kind == "stdout":
            printed[file].append(event["message"])
        elif kind == "start":
            names[event["nesting"] :] = [event["name"]]
        elif kind in ("pass", "fail"):
            test = _test_id(file, [*names[: event["nesting"]], event["name"]])
            if whole_file := _file_named(report, event, file):
                if kind == "fail":
                    report.add(whole_file, "error", whole_file)
                else:
                    loaded[whole_file] = _seconds(event.get("milliseconds"))
            elif not event["suite"] or event.get("failure", "subtestsFailed") != "subtestsFailed":
                outcome: CaseOutcome = (
                    "skipped" if event["skipped"] else "passed" if kind == "pass" else "failed"
                )
                seconds, reason = _seconds(event.get("milliseconds")), event.get("reason")
                report.add_distinct(test, outcome, file, event["assertion"], seconds=seconds, reason=reason)
    for file, parts in printed.items():
        if file not in report.files.values() or report.tests.get(file or "") == "error":
            tap.read(report, file, "".join(parts))
    if not ended:
        report.whole = False
        for file, titles in _under_way(report, data).items():
            _add_unfinished(report, file, titles)
    return loaded


def _under_way(report: Report, data: bytes) -> dict[str | None, list[str]]:
    """The files that Node had started and not finished, each with the titles of its latest such test."""
    running: dict[str | None, list[str]] = {}
    for event in (event for event in events(data) if event["event"] in ("dequeue", "complete")):
        file, starts = (
            report.relative(event.get("file", "").removeprefix("file://")),
            event["event"] == "dequeue",
        )
        titles = running.setdefault(file, [])
        if not _file_named(report, event, file):
            titles[event["nesting"] :] = [event["name"]] if starts else []
        elif not starts:
            del running[file]
    return running


def _file_named(report: Report, event: dict[str, Any], file: str | None) -> str | None:
    """The file, if the event is about a whole one. Its name is absolute, or from its package's folder."""
    name = event["name"].removeprefix("./")
    named = file if f"/{file}".endswith(f"/{name}") else report.relative(name)
    return named if event["nesting"] == 0 and file in (None, named) else None


def _add_unfinished(report: Report, file: str | None, titles: list[str]) -> None:
    """The test that was under way when the runner stopped, or else its file."""
    if test := _test_id(file, titles) if titles else file:
        report.add(test, "error", file, reason="it did not finish")
        report.unfinished = test


def _read_printed(report: Report, runner: str | None, folder: str, printed: bytes) -> None:
    """For the runners that take no reporter."""
    text = printed.decode(errors="replace")
    if runner == "ava":  # each point is a whole test, and comments are what the tests logged
        tap.read(report, manifest_in(folder) if folder else None, re.sub(r"(?m)^# .*", "", text))
    elif runner == "uvu":
        _read_uvu(report, folder, text)


def _read_uvu(report: Report, folder: str, text: str) -> None:
    """It names files from its folder of tests, and no test that passes. So tests are numbered in their suite."""
    files = [path for path in report.request.tree.inventory.files() if path.startswith(folder)]
    file, suite, count = None, "", 0
    for mark in _UVU.finditer(text):
        if mark["file"]:
            named = (path for path in files if f"/{path}".endswith(f"/{mark['file']}"))
            file, suite = min(named, key=lambda path: (not is_test(path), len(path)), default=None), ""
        elif mark["result"]:
            outcome: CaseOutcome = "passed" if mark["result"] == "\u2022" else "failed"
            report.add_distinct(_test_id(file, [suite or "test"]), outcome, file, False)
            count += 1
        else:
            suite = mark["suite"] or ""
    report.whole &= bool(re.search(rf"\n  Total: +{count}\D", text))


def _read_jest(report: Report, data: bytes) -> None:
    for result in json.loads(data)["testResults"]:
        file, cases = report.relative(result.get("name")), result["assertionResults"]
        # Before version 1, vitest says that a file passed if it did not load.
        failed = result.get("status") == "failed" or (result.get("message") and not cases)
        if failed and all(case["status"] != "failed" for case in cases):
            report.add(file or result["name"], "error", file)
            report.log.append(result.get("message", ""))
        for case in cases:
            _add_case(report, file, case)


def _read_progress(report: Report, data: bytes) -> coverage.Counts:
    """Results as they arrived, unless the runner's final report has them; and what each file's tests ran."""
    found = list(events(data))
    counts = {report.relative(event["file"]): event["counts"] for event in found if event.get("counts")}
    if found and f"jest-report-of-{found[0].get('number')}" in report.result.outputs:
        return counts
    running: dict[str | None, list[str]] = {}
    for event in found:
        kind, file = event["event"], report.relative(event.get("file"))
        if kind == "start":
            running[file] = _titles(event) if "title" in event else []
        elif kind == "result":
            _add_case(report, file, event)
            running[file] = []
        elif kind == "finish":
            running.pop(file, None)
    if not found or found[-1]["event"] != "end":
        report.whole = False
        # mocha does not say when it has finished with a file.
        by_mocha = all(event["event"] != "start" or "title" in event for event in found)
        for file, titles in running.items():
            if titles or not by_mocha:
                _add_unfinished(report, file, titles)
    return counts


def _add_case(report: Report, file: str | None, case: dict[str, Any]) -> None:
    test, said = _test_id(file, _titles(case)), "\n".join(case.get("failureMessages") or ())
    assertion = bool(re.search(r"assert|expect\(|^expected ", said.partition("\n")[0], re.I))
    outcome = _STATUSES.get(case["status"], "skipped")
    report.add_distinct(test, outcome, file, assertion, seconds=_seconds(case.get("duration")), reason=said)
    report.log += [f"FAILED {test}\n{said}"] if said else []


def _titles(case: dict[str, Any]) -> list[str]:
    """Older versions of jest take any value as a title."""
    return [str(title) for title in (*case["ancestorTitles"], case["title"]) if title]


def _test_id(file: str | None, titles: list[str]) -> str:
    return f"{file or ''}::{' > '.join(titles)}"


def _seconds(milliseconds: float | None) -> float | None:
    return None if milliseconds is None else milliseconds / 1000
