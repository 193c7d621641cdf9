"""The JSON of Sonar's `api/issues/search`."""

from typing import Any

from prc.detect.categories import labels_a_secret, severity_named
from prc.detect.imported.report import Claim, ImportedReport, at_lines
from prc.model.finding import SEVERITIES, Finding, Severity

_SETTLED = ("CLOSED", "RESOLVED", "FIXED", "ACCEPTED", "FALSE_POSITIVE")


def read(pages: list[Any]) -> ImportedReport:
    """The open issues on one page, or on several."""
    paths = {part["key"]: part.get("path") for page in pages for part in page.get("components") or ()}
    listed = [issue for page in pages for issue in page["issues"]]
    issues = {issue.get("key", at): issue for at, issue in enumerate(listed)}.values()  # pages can overlap
    report = ImportedReport("sonar", claims=[_claim(issue, paths) for issue in issues if _is_open(issue)])
    total = max((page.get("paging") or page).get("total", 0) for page in pages)
    if total > len(issues):
        report.gaps.append(
            f"the report holds {len(issues):,} of {total:,} issues; give all pages as a JSON array"
        )
    return report


def _is_open(issue: Any) -> bool:
    return not issue.get("resolution") and issue.get("issueStatus", issue.get("status")) not in _SETTLED


def _claim(issue: Any, paths: dict[str, str | None]) -> Claim:
    impacts = issue.get("impacts") or ()
    secure = issue.get("type") == "VULNERABILITY" or any(i["softwareQuality"] == "SECURITY" for i in impacts)
    is_secret = labels_a_secret(issue.get("tags") or ())
    finding = Finding(
        scanner="sonar",
        rule=str(issue["rule"]),
        summary=str(issue.get("message") or issue["rule"]),
        severity=_severity(issue),
        category="secret" if is_secret else "security" if secure else "quality",
    )
    component, span = issue["component"], issue.get("textRange") or {}
    in_project = component.removeprefix(issue.get("project") or component.rpartition(":")[0]).lstrip(":")
    line = span.get("startLine", issue.get("line"))
    place = at_lines(line, span.get("endLine"), span.get("startOffset", 0) + 1, "utf-16")
    return Claim(finding, paths.get(component) or in_project or None, place)


def _severity(issue: Any) -> Severity:
    if impacts := [severity_named(impact["severity"]) or "medium" for impact in issue.get("impacts") or ()]:
        return max(impacts, key=SEVERITIES.index)
    # On the older scale, BLOCKER is the top and CRITICAL the step below it.
    if issue.get("severity") == "CRITICAL":
        return "high"
    return severity_named(issue.get("severity")) or "medium"
