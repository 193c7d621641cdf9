"""The JSON report of gitleaks."""

from typing import Any

from prc.detect.imported.report import Claim, ImportedReport, at_lines
from prc.model.finding import Finding


def read(leaks: list[Any]) -> ImportedReport:
    """The leaks, of which only the rule and the place are read."""
    return ImportedReport("gitleaks", claims=[_claim(leak) for leak in leaks])


def _claim(leak: Any) -> Claim:
    finding = Finding(
        scanner="gitleaks",
        rule=str(leak["RuleID"]),
        summary="",
        severity="high",
        category="secret",
        cwes=(798,),
    )
    return Claim(finding, leak["File"], at_lines(leak.get("StartLine"), leak.get("EndLine")))
