"""The lines that JavaScript executed, from V8's own counts or from Istanbul's."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from prc.languages.base.report import Report
from prc.languages.javascript import source_maps

_ISTANBUL = re.compile(r"istanbul[^/]*/coverage-final\.json")
_LINE_OF_CODE = re.compile(
    r"^[\ufeff \t)\]};,]*(?:else[ \t]+(?=if\b))?(?!//|/\*|\*)([^\ufeff\s)\]};,])", re.M
)


def read_istanbul(report: Report) -> None:
    """Add the statements that jest or vitest saw run, with the lines that each goes on to."""
    for data in (data for name, data in report.result.outputs.items() if _ISTANBUL.fullmatch(name)):
        report.cover({})
        for name, file in json.loads(data).items():
            spans = [(file["statementMap"][key], count) for key, count in file["s"].items()]
            spans += [(file["fnMap"][key]["loc"], count) for key, count in file["f"].items()]
            for key, counts in file["b"].items():
                if file["branchMap"][key]["type"] != "if":  # its branches are statements, counted above
                    spans += zip(file["branchMap"][key]["locations"], counts, strict=False)
            path = report.relative(name) or ""
            report.cover({path: _istanbul_lines(spans, report.request.text(path))})


def read_v8(report: Report) -> None:
    """Add what each process ran, unless a watched file was transformed with no map of its offsets."""
    watch, processes = report.request.watch, []
    for coverage in map(json.loads, report.outputs("v8/")):
        maps = coverage.get("source-map-cache", {})
        loaded = {
            report.relative(unquote(script["url"].removeprefix("file://"))): (
                script["functions"],
                maps.get(script["url"]),
            )
            for script in coverage["result"]
        }
        lines = {path: _v8_lines(*loaded[path], report, path) for path in watch if path in loaded}
        if None in lines.values():
            return
        processes.append((loaded, {path: numbers or [] for path, numbers in lines.items()}))
    failed = [test for test, outcome in report.tests.items() if outcome in ("failed", "error")]
    for loaded, ran in processes:
        for test in (None, *(test for test in failed if report.files.get(test, "") in loaded)):
            report.cover(ran, test)


def _code_starts(text: str) -> Iterator[tuple[int, int]]:
    """Each line that holds code, and the column at which that starts."""
    for number, line in enumerate(text.split("\n"), 1):
        if match := _LINE_OF_CODE.match(line):
            yield number, match.start(1)


def _v8_lines(
    functions: list[dict[str, Any]], source_map: Any, report: Report, path: str
) -> list[int] | None:
    """Ranges nest, and the innermost has the count. Offsets are in UTF-16 units."""
    source = report.request.tree.read(path).decode(errors="replace")
    text = re.sub("[\U00010000-\U0010ffff]", "__", source)
    ranges = [(r["startOffset"], r["endOffset"], r["count"]) for f in functions for r in f["ranges"]]
    size = max(end for _, end, _ in ranges)
    text = text if size == len(text) else text.removeprefix("\ufeff")
    places = _own_places(text) if size == len(text) else source_maps.places(source_map, size)
    if places is None:
        return None
    ran = bytearray(size)
    for start, end, count in sorted(ranges, key=lambda span: span[0] - span[1]):
        ran[start:end] = bytes([count > 0]) * len(range(size)[start:end])
    return [number for number, column in _code_starts(text) if _ran(places.get(number, []), column, ran)]


def _own_places(text: str) -> source_maps.Places:
    offsets = [0, *(match.end() for match in re.finditer("\n", text))]
    return {number: [(column, offsets[number - 1] + column)] for number, column in _code_starts(text)}


def _ran(places: list[tuple[int, int]], start: int, ran: bytearray) -> bool:
    """Whether a line's first code ran, in each place that a loader has put it."""
    first = min((column for column, _ in places if column >= start), default=None)
    return first is not None and all(any(ran[at : at + 1]) for column, at in places if column == first)


def _istanbul_lines(spans: list[tuple[dict[str, Any], int]], text: str) -> list[int]:
    starts, ran = dict(_code_starts(text)), {}
    last = max(starts, default=0)
    placed = [(span["start"], span["end"], count) for span, count in spans if span["start"].get("line")]
    for start, end, count in sorted(placed, key=lambda s: (s[0]["line"], s[0]["column"] or 0, -s[1]["line"])):
        for number in range(max(start["line"], 1), min(end["line"], last) + 1):
            if number in starts and (number, starts[number]) >= (start["line"], start["column"] or 0):
                ran[number] = count > 0
        if count and start["line"] in starts:
            ran[start["line"]] = True
    return [number for number in ran if ran[number]]
