"""Reading what the JavaScript runners reported."""

import json
import re
from collections import defaultdict

from prc.languages.base import tap
from prc.languages.base.report import Report, events
from prc.languages.javascript import coverage
from prc.languages.javascript.packages import by_prefix, installed, is_script, manifest_in, starts
from prc.languages.javascript.script import Start
from prc.model.sandbox import CaseOutcome
from prc.paths import innermost, is_test, parents_of
from prc.tree.node_build import manifests, mount_advice

_STATUSES: dict[str, CaseOutcome] = {"passed": "passed", "failed": "failed"}


def read(report: Report) -> None:
    """Add each test, and the lines that ran."""
    for data in report.outputs("node-test-"):
        _read_node(report, data)
    for data in report.outputs("jest-report"):
        _read_jest(report, data)
    packages, done = starts(report.request.tree), report.result.process
    if packages[""].runner == "ava" and not report.tests:
        _read_ava(report, None, done.stdout)
    _read_packages(report, packages)
    if not done.ok:
        report.log += _advice(report, packages)
    coverage.read_istanbul(report)
    coverage.read_v8(report)


def _read_packages(report: Report, packages: dict[str, Start]) -> None:
    """One that reports no test is an error under the name of its manifest, and the others still count."""
    outputs = report.result.outputs
    started = {
        folder: outputs[f"package-{n}"] for n, folder in enumerate(packages) if f"package-{n}" in outputs
    }
    for folder, printed in started.items():
        if packages[folder].runner == "ava":
            _read_ava(report, manifest_in(folder), printed)
        report.log += [printed.decode(errors="replace")] if printed else []
    reported = {parent for file in report.files.values() for parent in parents_of(file)}
    for folder in sorted(started.keys() - {*reported, ""}):
        if any(
            path.startswith(f"{folder}/") and is_test(path) for path in report.request.tree.inventory.files()
        ):
            report.add(manifest_in(folder), "error", manifest_in(folder))
    if started and not report.request.only:
        _require_a_pass(report)


def _require_a_pass(report: Report) -> None:
    """The tests of its neighbours say nothing of a change to a package whose own tests all fail."""
    owners = by_prefix(["", *dict(manifests(report.request.tree))])
    outcomes = defaultdict(set)
    for test, file in report.files.items():
        outcomes[innermost(owners, file)].add(report.tests[test])
    watched = {innermost(owners, path) for path in report.request.watch if is_script(path)}
    if dead := [
        f for f in sorted(watched) if f and outcomes[f] - {"skipped"} and "passed" not in outcomes[f]
    ]:
        report.whole = False
        report.log.append(
            f"prc: no test passes in {', '.join(dead)}. Mend that, or name it in components.exclude"
        )


def _advice(report: Report, packages: dict[str, Start]) -> list[str]:
    request, done = report.request, report.result.process
    runners = [(folder, start.runner) for folder, start in packages.items() if start.runner]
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


def _read_node(report: Report, data: bytes) -> None:
    """Node counts a file that merely loads as a test that passed; here that is no test at all."""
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
            name = event["name"].removeprefix("./")  # of a file: absolute, or from its package's folder
            whole_file = event["nesting"] == 0 and (
                file if f"/{file}".endswith(f"/{name}") else report.relative(name)
            )
            test = f"{file or ''}::" + " > ".join([*names[: event["nesting"]], event["name"]])
            if whole_file and file in (None, whole_file):
                if kind == "fail":
                    report.add(whole_file, "error", whole_file)
            elif not event["suite"] or event.get("failure", "subtestsFailed") != "subtestsFailed":
                outcome: CaseOutcome = (
                    "skipped" if event["skipped"] else "passed" if kind == "pass" else "failed"
                )
                report.add_distinct(test, outcome, file, event["assertion"])
    for file, parts in printed.items():
        if file not in report.files.values() or report.tests.get(file or "") == "error":
            tap.read(report, file, "".join(parts))
    report.whole &= ended


def _read_ava(report: Report, file: str | None, printed: bytes) -> None:
    """Each point is a whole test. Its comments are what the tests logged, and name nothing."""
    tap.read(report, file, re.sub(r"(?m)^# .*", "", printed.decode(errors="replace")))


def _read_jest(report: Report, data: bytes) -> None:
    for result in json.loads(data)["testResults"]:
        file, cases = report.relative(result.get("name")), result["assertionResults"]
        if result.get("status") == "failed" and all(case["status"] != "failed" for case in cases):
            report.add(file or result["name"], "error", file)
            report.log.append(result.get("message", ""))
        for case in cases:
            titles = filter(None, [*case["ancestorTitles"], case["title"]])
            test = f"{file or ''}::" + " > ".join(
                map(str, titles)
            )  # older versions take any value as a title
            said = "\n".join(case.get("failureMessages") or ())
            assertion = bool(re.search(r"assert|expect\(", said.partition("\n")[0], re.I))
            report.add_distinct(test, _STATUSES.get(case["status"], "skipped"), file, assertion)
            report.log += [f"FAILED {test}\n{said}"] if said else []
