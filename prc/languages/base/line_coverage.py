"""LCOV and Cobertura, which give executed lines to any runner."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from attrs import evolve

from prc.languages.base import junit
from prc.languages.base.report import Report
from prc.model.sandbox import OUTPUT_FOLDER, Job

_NAME = "line-coverage"
Executed = Iterator[tuple[tuple[str, ...], int]]  # the paths that a file may have, and one of its lines


def arm(job: Job) -> Job:
    """Tell the operator's command where its coverage goes."""
    place = f"{OUTPUT_FOLDER}/{_NAME}"
    argv = tuple(word.replace("{coverage}", place) for word in job.argv)
    return evolve(job, argv=argv, env={**job.env, "PRC_COVERAGE": place})


def read(report: Report) -> None:
    """Add the lines of the report, which may also be a folder of reports."""
    for data in report.outputs(_NAME):
        add(report, data)


def add(report: Report, data: bytes) -> None:
    """Add one report. A file that cannot be told from another of its name has executed nothing."""
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    by_file = defaultdict(list)
    if data.startswith(b"<") and b"<coverage" in data:
        found = _cobertura(data)
    elif b"SF:" in data:
        found = _lcov(data)
    else:
        report.log.append("prc: a coverage report is neither LCOV nor Cobertura, and was not read")
        return
    for names, line in found:
        by_file[names].append(line)
    report.cover({})
    for names, lines in by_file.items():
        if path := _matched(report, names):
            report.cover({path: lines})
        elif any(posixpath.basename(names[0]) == posixpath.basename(path) for path in report.request.watch):
            report.log.append(f"prc: the coverage of {names[-1]} fits no one file of the project")


def _lcov(data: bytes) -> Executed:
    name = ""
    for row in data.splitlines():
        key, _, value = row.decode(errors="surrogateescape").partition(":")
        if key == "SF":
            name = value
        elif key == "DA":
            line, count, *_ = value.split(",")
            if float(count) > 0:
                yield (name,), int(line)


def _cobertura(data: bytes) -> Executed:
    root = junit.parse(data)
    sources = [(source.text or "").strip() for source in root.iter("source")] or [""]
    for file in root.iter("class"):
        names = tuple(posixpath.join(source, file.attrib["filename"]) for source in sources)
        for line in file.iterfind("lines/line"):
            if float(line.attrib["hits"]) > 0:
                yield names, int(line.attrib["number"])


def _matched(report: Report, names: tuple[str, ...]) -> str | None:
    """The one file that has such a path. A relative one may start in any folder."""
    paths = set(map(posixpath.normpath, names))
    endings = tuple(f"/{path}" for path in paths if not posixpath.isabs(path))
    found = set(filter(None, map(report.relative, paths)))
    if not found and any(path.endswith(endings) for path in report.request.watch):
        found = {path for path in report.request.tree.inventory.files() if path.endswith(endings)}
    return found.pop() if len(found) == 1 else None
