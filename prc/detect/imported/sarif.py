"""SARIF 2.1.0."""

import functools
import marshal
import posixpath
import re
from typing import Any
from urllib.parse import unquote

from prc.detect.categories import cwes_in, labels_a_secret, severity_named, severity_scored
from prc.detect.imported.regions import at_region
from prc.detect.imported.report import Claim, ImportedReport
from prc.detect.scanners import ruff
from prc.detect.scanners.positions import Unit
from prc.errors import InputError
from prc.model.finding import CATALOG, Category, Finding, Severity

# Few scanners set `columnKind`, and some count bytes, for which it has no value.
_UNITS: dict[str, Unit] = {
    **dict.fromkeys(("bandit", "semgrep", "zizmor", "gitleaks"), "bytes"),
    **dict.fromkeys(("unicodeCodePoints", "ruff"), "code points"),
    **dict.fromkeys(("utf16CodeUnits", "eslint", "pmd"), "utf-16"),
}
_SECRET_SCANNERS = ("gitleaks", "trufflehog", "detect-secrets", "ggshield", "secretlint", "gitguardian")
# Semgrep deletes the match and inserts the whole line. Snyk replaces a line, often the first, by `name@1.2`.
_FALSE_FIXES = ("semgrep", "snyk")
_NOT_PROBLEMS = ("pass", "notApplicable", "informational")
_UNPARSED = ("invalid-syntax", "E999", "E902")  # ruff reports an unreadable file as a result
_FILE_SCHEME = re.compile(r"^file:(?://(?:localhost)?(?=/)|//)?", re.I)
_MAX_BASES = 10
_DESCRIBING = ("ruleId", "ruleIndex", "rule", "message", "level", "properties", "relationships", "taxa")


def read(log: Any) -> ImportedReport:
    """The results of all runs. The report has its tool's name, or `sarif` if there are several tools."""
    if not str(log.get("version", "2.1.0")).startswith("2.1"):
        raise InputError(f"it is SARIF {str(log['version'])[:20]}; have the scanner write 2.1.0")
    runs = [_SarifRun(run) for run in log["runs"] or ()]
    tools = {run.tool for run in runs}
    has_own_name = len(tools) == 1 and CATALOG not in tools
    report = ImportedReport(runs[0].tool, runs[0].version) if has_own_name else ImportedReport("sarif")
    if not runs:
        report.gaps.append("the report holds no run")
    for run in runs:
        run.add_to(report)
    return report


class _SarifRun:
    def __init__(self, run: Any) -> None:
        self._run = run
        driver = run["tool"]["driver"]
        self.tool = match[0] if (match := re.search(r"[\w.-]+", driver["name"].lower())) else "sarif"
        self.version = str(driver.get("semanticVersion") or driver.get("version") or "")
        self._unit = _UNITS.get(run.get("columnKind")) or _UNITS.get(self.tool)
        self._driver_rules = driver.get("rules") or []
        self._extensions = run["tool"].get("extensions") or []
        components = (*self._extensions, driver)
        self._rules = {
            rule.get("id"): rule for component in components for rule in component.get("rules") or ()
        }
        self._rule_cwes: dict[str, tuple[int, ...]] = {}
        self._findings: dict[bytes, Finding] = {}
        self._decoded = functools.cache(self._decode)

    def add_to(self, report: ImportedReport) -> None:
        if self._run.get("results") is None:
            report.gaps.append(f"{self.tool} gave no list of results")
        for invocation in self._run.get("invocations") or ():
            self._add_notifications(invocation, report)
        for result in filter(_is_open, self._run.get("results") or ()):
            claim = self._claim(result)
            if claim.path and self.tool == "ruff" and claim.finding.rule in _UNPARSED:
                report.problems[claim.path] = claim.finding.summary
            else:
                report.claims.append(claim)

    def _add_notifications(self, invocation: Any, report: ImportedReport) -> None:
        kinds = ("toolExecutionNotifications", "toolConfigurationNotifications")
        notes = [note for kind in kinds for note in invocation.get(kind) or ()]
        paths = [self._path(_physical(note)) for note in notes if note.get("level") not in ("none", "note")]
        report.problems |= dict.fromkeys(filter(None, paths), f"{self.tool} reported trouble with it")
        if invocation.get("executionSuccessful") is False and not any(paths):
            report.gaps.append(f"{self.tool} did not finish")
        elif any(note.get("level") == "error" and not self._path(_physical(note)) for note in notes):
            report.gaps.append(f"{self.tool} reported an error that is about no single file")

    def _claim(self, result: Any) -> Claim:
        physical = _physical(result)
        path = self._path(physical)
        place = at_region(physical.get("region") or {}, self._fix(result, path), self._unit, self.tool)
        return Claim(self._finding(result), path, place)

    def _finding(self, result: Any) -> Finding:
        """Results that differ only in their place share one value."""
        # Several times as fast as `repr`. In version 2, equal values give equal bytes.
        said = marshal.dumps(list(map(result.get, _DESCRIBING)), 2)
        if said not in self._findings:
            self._findings[said] = self._described(result)
        return self._findings[said]

    def _described(self, result: Any) -> Finding:
        rule = self._rule(result)
        name = str(result.get("ruleId") or rule.get("id") or result.get("rule", {}).get("id") or self.tool)
        if name not in self._rule_cwes:
            self._rule_cwes[name] = _cwes(rule)
        return Finding(
            scanner=self.tool,
            rule=name,
            summary=_message(result.get("message") or {}, rule) or name,
            severity=ruff.severity_of(name) if self.tool == "ruff" else _severity(result, rule),
            category=_category(self.tool, rule, result),
            cwes=self._rule_cwes[name] or _cwes(result),
        )

    def _rule(self, result: Any) -> Any:
        reference = result.get("rule") or {}
        if rule := self._rules.get(result.get("ruleId") or reference.get("id")):
            return rule
        component = reference.get("toolComponent", {}).get("index")
        rules = self._driver_rules if component is None else self._extensions[component].get("rules", [])
        index = result.get("ruleIndex", reference.get("index", -1))
        return rules[index] if 0 <= index < len(rules) else {}

    def _fix(self, result: Any, path: str | None) -> list[Any]:
        """The replacements of the first fix that stays in the result's own file."""
        if self.tool.startswith(_FALSE_FIXES):
            return []
        for fix in result.get("fixes") or ():
            changes = fix.get("artifactChanges") or ()
            if changes and all(self._path(change) == path for change in changes):
                return [replacement for change in changes for replacement in change["replacements"]]
        return []

    def _path(self, holder: Any) -> str | None:
        location = holder.get("artifactLocation") or {}
        if "uri" not in location and location.get("index", -1) >= 0:
            location = self._run["artifacts"][location["index"]]["location"]
        if not (uri := location.get("uri")):
            return None
        path = self._decoded(uri)
        for _ in range(_MAX_BASES):
            if not (base := location.get("uriBaseId")):
                break
            # Some scanners put the folder itself where its name belongs.
            location = (self._run.get("originalUriBaseIds") or {}).get(base) or {"uri": base * ("/" in base)}
            path = posixpath.join(self._decoded(location.get("uri", "")), path)
        return path

    def _decode(self, uri: str) -> str:
        path = _FILE_SCHEME.sub("", uri)
        return path if self.tool in ("semgrep", "gitleaks") else unquote(path, errors="surrogateescape")


def _is_open(result: Any) -> bool:
    states = [suppression.get("status", "accepted") for suppression in result.get("suppressions") or ()]
    suppressed = bool(states) and all(state == "accepted" for state in states)
    return not (suppressed or result.get("kind") in _NOT_PROBLEMS or result.get("baselineState") == "absent")


def _physical(item: Any) -> Any:
    return (item.get("locations") or [{}])[0].get("physicalLocation") or {}


def _message(message: Any, rule: Any) -> str:
    text = message.get("text") or rule.get("messageStrings", {}).get(message.get("id"), {}).get("text", "")
    if arguments := {f"{{{at}}}": str(value) for at, value in enumerate(message.get("arguments") or ())}:
        text = re.sub(r"\{\d+\}", lambda match: arguments.get(match[0], match[0]), text)
    return " ".join(text.split())


def _category(tool: str, rule: Any, result: Any) -> Category:
    tags = [tag for item in (rule, result) for tag in (item.get("properties") or {}).get("tags") or ()]
    if tool.startswith(_SECRET_SCANNERS) or labels_a_secret([rule.get("name"), *tags]):
        return "secret"
    return "security" if "security" in tags else "quality"


def _cwes(item: Any) -> tuple[int, ...]:
    properties = item.get("properties") or {}
    targets = [
        *(link.get("target", {}) for link in item.get("relationships") or ()),
        *(item.get("taxa") or ()),
    ]
    taxa = [f"{target.get('toolComponent', {}).get('name')}-{target.get('id')}" for target in targets]
    return cwes_in([properties.get("tags"), properties.get("cwe"), taxa])


def _severity(result: Any, rule: Any) -> Severity:
    properties = (rule.get("properties") or {}) | (result.get("properties") or {})
    return (
        severity_scored(properties.get("security-severity"))
        or severity_named(properties.get("issue_severity"))
        or severity_named(result.get("level") or (rule.get("defaultConfiguration") or {}).get("level"))
        or "medium"
    )
