"""securecoder's `findings.jsonl`: scanners' results (`sast`), and controls that a model found failing."""

import re
from typing import Any

from attrs import evolve

from prc.detect.categories import cwes_in, labels_a_secret, severity_named
from prc.detect.imported.report import Claim, ImportedReport, at_lines
from prc.detect.imported.standard import control_id
from prc.errors import InputError
from prc.model.change import Refusal
from prc.model.finding import Category, Finding
from prc.secrets import redact

NAME = "securecoder"

# ASVS v5 names no CWEs. These are the controls whose weakness the `reattack` gate can analyse.
_CWES = {
    "V1.2.1": 79,
    "V1.2.4": 89,
    "V1.2.5": 78,
    "V1.3.2": 95,
    "V1.3.7": 1336,
    "V1.5.1": 611,
    "V1.5.2": 502,
    "V5.3.2": 22,
    "V5.3.3": 22,
    "V12.3.2": 295,
    "V13.4.2": 489,
}
_CATEGORIES: dict[str, Category] = {"V11.": "cryptography", "V13.3.": "secret", "V13.2.3": "secret"}
_AUTHENTICATION = ("V6.", "V7.", "V8.", "V9.", "V10.", "SCE-ACCESS-")  # with sessions, access and tokens
# It puts the chapter before an ID that has no `V`, as in `V1.1.2.5` and `SCE-MEM.SCE-MEM-1`.
_CHAPTER_TWICE = re.compile(r"^(?:V(\d+)\.(?=\1\.\d+\.\d+$)|([A-Z-]+)\.(?=\2-))")


def read(rows: list[Any]) -> ImportedReport:
    """Every row. Its `evidence` quotes the source, and is not read."""
    report = ImportedReport(NAME)
    for number, row in enumerate(rows, 1):
        try:
            report.claims.append(_claim(row))
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            fault = (
                f"has no {error}" if isinstance(error, KeyError) else f"has a wrong value: {str(error)[:100]}"
            )
            raise InputError(redact(f"row {number} {fault}")) from error
    return report


def _claim(row: Any) -> Claim:
    kind, lines = row["category"].lower(), row.get("lines") or {}
    if kind not in ("sast", "compliance"):
        raise ValueError(f"the category {kind!r} is not sast or compliance")
    start, end = (int(lines.get(key) or 0) for key in ("start", "end"))
    finding = Finding(
        scanner=str(row["source"]),
        rule=row["source_rule_id"].strip(),
        summary=str(row.get("description") or row.get("title") or ""),
        severity=severity_named(row.get("severity")) or "medium",
        category="security",
        cwes=cwes_in(row.get("cwe")),
        advice=str(row.get("remediation_hint") or ""),
        manual=_for_a_person(row, start),
    )
    if str(row.get("status")).lower() == "suppressed":
        finding = evolve(finding, suppressed=str(row.get("suppression_reason") or "suppressed in the report"))
    finding = _of_a_control(finding, row) if kind == "compliance" else _of_a_scanner(finding, row)
    return Claim(finding, row["file"] or None, at_lines(start, end))


def _for_a_person(row: Any, line: int) -> Refusal | None:
    if line < 1:
        return Refusal("no_location", "its report names no lines; fix it by hand")
    if str(row.get("fix_complexity")).lower() == "high":
        return Refusal("high_complexity", "its report rates the fix as complex; fix it by hand")
    return None


def _of_a_scanner(finding: Finding, row: Any) -> Finding:
    if labels_a_secret(row.get("tags") or ()):
        return evolve(finding, category="secret")
    return evolve(finding, category="dependency") if finding.scanner == "osv-scanner" else finding


def _of_a_control(finding: Finding, row: Any) -> Finding:
    """A model's description may quote the source, so only the title is for the record."""
    name = control_id(_CHAPTER_TWICE.sub("", finding.rule.upper()))
    why = f"{name} is about authentication or access. Have its owner make and review the change"
    return evolve(
        finding,
        rule=name,
        control_ids=(name,),
        summary=f"{finding.scanner} {name}: {row.get('title') or 'the control fails'}",
        category=next((kind for start, kind in _CATEGORIES.items() if name.startswith(start)), "security"),
        cwes=finding.cwes or ((_CWES[name],) if name in _CWES else ()),
        advice=f"{finding.summary} {finding.advice}".strip(),
        manual=Refusal("authentication", why) if name.startswith(_AUTHENTICATION) else finding.manual,
    )
