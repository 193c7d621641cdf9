"""JUnit XML, which gives test IDs to any runner."""

import re
from typing import TYPE_CHECKING

from attrs import evolve

from prc.languages.base.report import Report
from prc.model.sandbox import OUTPUT_FOLDER, CaseOutcome, Job

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_REPORT = f"{OUTPUT_FOLDER}/junit.xml"
_OUTCOMES: dict[str, CaseOutcome] = {"error": "error", "failure": "failed", "skipped": "skipped"}


def arm(job: Job) -> Job:
    """Tell the operator's command where its report goes."""
    argv = tuple(word.replace("{junit}", _REPORT) for word in job.argv)
    return evolve(job, argv=argv, env={**job.env, "PRC_JUNIT": _REPORT})


def read(report: Report) -> None:
    """Add the cases of the report, which may also be a folder of reports."""
    for name, data in sorted(report.result.outputs.items()):
        if name.startswith("junit.xml") and name.endswith(".xml"):
            for case in parse(data).iter("testcase"):
                add_case(report, case, report.relative(case.get("file")))


def parse(data: bytes) -> "Element":
    """Raises `SyntaxError` or `ValueError` for XML that is broken or declares entities."""
    from defusedxml.ElementTree import fromstring

    return fromstring(data)


def add_case(report: Report, case: "Element", file: str | None) -> None:
    """Add one `testcase` element."""
    marks = (outcome for tag, outcome in _OUTCOMES.items() if case.find(tag) is not None)
    outcome: CaseOutcome = next(marks, "passed")
    name = "::".join(filter(None, (case.get("classname"), case.get("name"))))
    said = [" ".join([*failure.attrib.values(), failure.text or ""]) for failure in case.findall("failure")]
    assertion = any(word in text.lower() for text in said for word in ("assert", "expect"))
    whys = (mark.get("message") or mark.text for tag in _OUTCOMES for mark in case.findall(tag))
    time = re.fullmatch(r"\d+(?:\.\d*)?", case.get("time", ""))
    seconds = float(time[0]) if time else None
    report.add_distinct(name, outcome, file, assertion, seconds=seconds, reason=next(whys, None))
