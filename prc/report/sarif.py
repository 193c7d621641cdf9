"""SARIF 2.1.0 for GitHub code scanning.

An upload describes one commit, and closes the alerts that it does not list. So a run's log describes the
original, as a scan's does: a finding with a verified fix is in it until that fix is applied and committed.
"""

import json
import os
import urllib.parse
from collections.abc import Sequence
from typing import Any, NamedTuple

from prc.model.assessment import Result, Scan
from prc.model.finding import CATALOG, SEVERITIES, Finding, Location, Severity
from prc.model.run import Fix, Run
from prc.records.ids import plain_id
from prc.report import evidence, fixes, remarks, summary
from prc.report.redaction import clipped, shown

MAX_RESULTS = 25_000  # of one tool; GitHub rejects a file with more, and shows the 5,000 most severe
_MAX_TEXT = 500  # so that a description has at most 1,024 characters when all of them are escaped
_MAX_CWES = 9  # GitHub shows 10 tags
_LISTED = 25
_PROJECT = Location(".")  # GitHub shows no result that lacks a location
_LEVELS = {"info": "note", "low": "note", "medium": "warning", "high": "error", "critical": "error"}
_SEVERITY_OF: dict[str, Severity] = {"rejects": "high", "needs_person": "medium"}
_SCORES = {"info": "0.1", "low": "2.0", "medium": "5.5", "high": "8.0", "critical": "9.5"}
_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})

Json = dict[str, Any]


class _Alert(NamedTuple):
    finding: Finding
    status: str = ""  # in a run
    note: str = ""


def scan_sarif(scan: Scan) -> bytes:
    """A scan's findings and failed checks, without those that the owner suppressed."""
    checks = [_catalog_tool(scan, [])] if scan.results else []
    return _log(_scanner_tools(scan, _as_scanned(scan)) + checks)


def _as_scanned(scan: Scan) -> list[_Alert]:
    return [_Alert(finding) for finding in summary.reported(scan)]


def run_sarif(run: Run) -> bytes:
    """The same of a run's original, with what became of each finding. The first tool has the run's totals."""
    if run.command == "check":
        return _log([_tool("check", _remarks(run), list(remarks.stops(run)))])
    effects, verified = fixes.Effects(run), summary.included(run)
    by_finding = {name: note for fix in run.fixes if (note := _note(run, fix)) for name in fix.finding_ids}
    alerts = [
        _Alert(o.finding, o.status, by_finding.get(o.finding.id, f"prc: {o.reason}"))
        for o in run.outcomes
        if o.status != "suppressed"
    ]
    # A run that ended before it came to the scanners' findings has no outcomes, and fixed none of them.
    tools = _scanner_tools(run.final_run, alerts if run.outcomes else _as_scanned(run.final_run))
    if run.work != "findings":
        tools.append(_catalog_tool(run.final_run, _fixed_checks(run)))
    lines = [(f"Fixed {rule}", fixes.total(some)) for rule, some in effects.by_rule(verified).items()]
    for tool in tools[:1]:
        tool["invocations"][0]["toolExecutionNotifications"] += [
            {"level": "note", "message": _message(f"{label}: {text}")}
            for label, text in [*lines, *evidence.of_run(run, _LISTED), *summary.notes(run)]
        ]
    return _log(tools)


def _remarks(run: Run) -> list[_Alert]:
    """Those of a check, at their places in the changed project."""
    return [
        _Alert(
            Finding(
                id=plain_id([one.code, _uri(one.location.path if one.location else "."), one.text]),
                scanner="check",
                rule=one.code,
                summary=one.text,
                severity=_SEVERITY_OF.get(weight, "info"),
                locations=(one.location or _PROJECT,),
            ),
            weight,
        )
        for weight, some in remarks.by_weight(run).items()
        for one in some
    ]


def _note(run: Run, fix: Fix) -> str:
    if fix.status == "verified":
        return f"prc has a verified fix: prc apply {summary.short(run.run_id)} ({evidence.of_fix(fix)})"
    if fix.status == "accepted":
        return f"prc has a fix that a person accepted, though it {fixes.why(fix)}"
    return fixes.example(fix) and f"prc: its fix {fixes.why(fix)}: {fixes.example(fix)}"


def _fixed_checks(run: Run) -> list[_Alert]:
    """The offenders of the assertions that were fixed. The record's own scan is of the result."""
    results = {result.assertion_id: result for result in run.final_run.results}
    added = {change.path for change in run.changes if change.kind == "added"}
    return [
        _Alert(finding, fix.status, _note(run, fix))
        for fix in summary.included(run)
        if fix.rule in results
        for finding in _offenders(results[fix.rule], [Location(p) for p in fix.paths if p not in added])
    ]


def _log(tools: list[Json]) -> bytes:
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": tools}
    return json.dumps(log).encode() + b"\n"


def _scanner_tools(scan: Scan, alerts: list[_Alert]) -> list[Json]:
    """A tool for each scanner, so that an upload closes no alert of a scanner that did not run."""
    found = summary.grouped(alerts, lambda alert: alert.finding.scanner)
    gaps = summary.grouped(scan.gaps, lambda gap: gap.scanner)
    names = dict.fromkeys([*(scanner.name for scanner in scan.scanners), *found])
    return [_tool(name, found.get(name, []), [gap.detail for gap in gaps.get(name, ())]) for name in names]


def _catalog_tool(scan: Scan, alerts: list[_Alert]) -> Json:
    waived = {finding.assertion_id for finding in scan.findings if finding.id in (scan.suppressed or {})}
    for result in scan.results:
        if result.assessment == "fail" and result.assertion_id not in waived:
            alerts += [_Alert(f, note=result.summary) for f in _offenders(result, result.locations)]
    gaps = [f"{r.assertion_id}: {r.summary}" for r in scan.results if r.execution in ("blocked", "error")]
    return _tool(scan.profile_id, alerts, gaps)


def _offenders(result: Result, places: Sequence[Location]) -> list[Finding]:
    """A finding for each file, since GitHub reads only a result's first location."""
    by_path = summary.grouped(places or [_PROJECT], lambda place: place.path)
    return [
        Finding(
            id=plain_id([result.assertion_id, _uri(path)]),
            scanner=CATALOG,
            rule=result.assertion_id,
            title=result.title,
            summary=f"Check failed: {result.title}",
            severity=result.severity,
            locations=(first,),
        )
        for path, (first, *_) in by_path.items()
    ]


def _tool(name: str, alerts: list[_Alert], gaps: list[str]) -> Json:
    ranked = sorted(alerts, key=lambda alert: -SEVERITIES.index(alert.finding.severity))[:MAX_RESULTS]
    if len(alerts) > len(ranked):
        gaps = [*gaps, f"The {len(alerts) - len(ranked):,} least severe results are left out"]
    rules = summary.grouped((alert.finding for alert in ranked), _rule_id)
    notifications = [{"level": "warning", "message": _message(gap)} for gap in gaps]
    return {
        "tool": {
            "driver": {
                "name": "prc/" + shown(name).removeprefix("prc/"),
                "rules": [_rule(worst) for worst, *_ in rules.values()],
            }
        },
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": list(map(_result, ranked)),
    }


def _rule_id(finding: Finding) -> str:
    return clipped(shown(finding.rule), 255) or "unnamed"


def _rule(worst: Finding) -> Json:
    """A record has no description of a scanner's rule, and one finding's message would mislabel the rest."""
    words = _message(worst.title or f"{worst.scanner} {worst.rule}")
    tags = [f"external/cwe/cwe-{cwe:03}" for cwe in dict.fromkeys(worst.cwes)][:_MAX_CWES]
    security = {"tags": ["security", *tags], "security-severity": _SCORES[worst.severity]}
    return {
        "id": _rule_id(worst),
        "shortDescription": words,
        "fullDescription": words,
        "help": words,
        "properties": {"tags": tags} if worst.category == "quality" else security,
    }


def _result(alert: _Alert) -> Json:
    finding = alert.finding
    place = finding.locations[0] if finding.locations else _PROJECT
    line = place.line or 1
    region = {"startLine": line, "endLine": max(line, place.end_line or 0)}
    return {
        "ruleId": _rule_id(finding),
        "level": _LEVELS[finding.severity],
        "message": _message(finding.summary.strip() or _rule_id(finding), alert.note),
        "locations": [
            {"physicalLocation": {"artifactLocation": {"uri": _uri(place.path)}, "region": region}}
        ],
        "partialFingerprints": {"primaryLocationLineHash": finding.id},
        "properties": {"status": alert.status} if alert.status else {},
    }


def _uri(path: str) -> str:
    return urllib.parse.quote(os.fsencode(path))


def _message(*lines: str) -> Json:
    """In SARIF's plain text, brackets make a link and braces a placeholder."""
    return {"text": "\n".join(clipped(shown(line), _MAX_TEXT).translate(_ESCAPES) for line in lines if line)}
