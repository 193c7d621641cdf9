"""The lines that JavaScript executed, from V8's own counts or from Istanbul's."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import Any
from urllib.parse import unquote

from prc.languages.base.report import Report
from prc.languages.javascript import JAVASCRIPT, source_maps
from prc.syntax import line_of, text_of, walk

_ISTANBUL = re.compile(r"istanbul[^/]*/coverage-final\.json")
_IGNORE = re.compile(
    r"(?:istanbul|[cv]8|node:coverage)\s+(?:ignore\s+)?(?P<what>next|if|else|file|start|stop|disable|enable)\b"
    r"(?: +(?P<lines>\d{1,6}))?"
)
_V8 = re.compile(r"v8/coverage-(?P<process>\d+)-")
_LINE_END = re.compile("\r\n|[\n\r\u2028\u2029]")
_LINE_OF_CODE = re.compile(
    r"^[\ufeff \t)\]};,]*(?:else[ \t]+(?=if\b))?(?!//|/\*|\*)([^\ufeff\s)\]};,])", re.M
)


Counts = dict[str | None, dict[str, Any]]  # test file -> source file -> Istanbul's counts, if they fit


def read_istanbul(report: Report, by_test_file: Counts) -> None:
    """Add the statements that jest or vitest saw run, with the lines that each goes on to."""
    tests = _tests_by_file(report)
    parts = [json.loads(data) for name, data in report.result.outputs.items() if _ISTANBUL.fullmatch(name)]
    if not all(_fits(file, report.relative(name), report) for part in parts for name, file in part.items()):
        report.log.append("prc: executed lines are not known, as the compiler gave no source map")
        return
    for part in parts:
        report.cover({})
        for name, file in part.items():
            path = report.relative(name) or ""
            text = report.request.text(path)
            uncounted = set(_uncounted(path, text))
            report.cover({path: _istanbul_lines(_spans(file, file), text) - uncounted})
            known: dict[tuple[bool, ...], set[int]] = {}  # most test files run the same few parts
            for test_file, counts in by_test_file.items():
                if name in counts:
                    spans = _spans(file, counts[name] or file)
                    if (ran := tuple(count > 0 for _, count in spans)) not in known:
                        known[ran] = _istanbul_lines(spans, text) - uncounted
                    for test in tests[test_file]:
                        report.cover({path: known[ran]}, test)


def _uncounted(path: str, text: str) -> Iterator[int]:
    """The lines that a comment keeps out of the counts. They would seem to have run with the code around them."""
    root = JAVASCRIPT.parse(path, text.encode()) if _IGNORE.search(text) else None
    comments = [node for node in walk(root) if node.type == "comment"] if root else []
    hints = [(node, hint) for node in comments for hint in _IGNORE.finditer(text_of(node))]
    for at, (comment, hint) in enumerate(hints):
        line, node = line_of(comment), comment.next_named_sibling
        while node and node.type == "comment":
            node = node.next_named_sibling
        if hint["what"] in ("start", "disable", "file"):
            ends = (line_of(later) for later, said in hints[at:] if said["what"] in ("stop", "enable"))
            yield from range(line, next(ends, text.count("\n") + 1) + 1)
        elif hint["what"] not in ("stop", "enable"):
            if node and node.type == "if_statement" and hint["what"] != "next":
                node = node.child_by_field_name("consequence" if hint["what"] == "if" else "alternative")
            else:
                yield from range(line, line + int(hint["lines"] or 1) + 1)
            yield from range(line_of(node), line_of(node) + text_of(node).count("\n") + 1) if node else ()


def _fits(file: dict[str, Any], path: str | None, report: Report) -> bool:
    """With `sourceMap: false`, ts-jest gives the lines of its output, so most functions are not where it says."""
    lines = dict(enumerate(_LINE_END.split(report.request.text(path or "")), 1))
    named = [one for one in file["fnMap"].values() if path and one["name"].isidentifier()]
    found = [
        one["name"].rstrip("0123456789_") in lines.get(one["decl"]["start"]["line"], "") for one in named
    ]
    return 2 * sum(found) >= len(found)


def _spans(file: dict[str, Any], counts: dict[str, Any]) -> list[tuple[dict[str, Any], int]]:
    spans = [(file["statementMap"][key], count) for key, count in counts["s"].items()]
    spans += [(file["fnMap"][key]["loc"], count) for key, count in counts["f"].items()]
    for key, arms in counts["b"].items():
        if file["branchMap"][key]["type"] != "if":  # its branches are statements, counted above
            spans += zip(file["branchMap"][key]["locations"], arms, strict=False)
    return spans


def read_v8(report: Report) -> None:
    """Add what each process ran, unless a watched file was transformed with no map of its offsets."""
    processes = defaultdict(list)
    for name, data in report.result.outputs.items():
        if match := _V8.match(name):
            processes[match["process"]].append(json.loads(data))
    parts = [part for takes in processes.values() for part in _v8_parts(report, takes)]
    if any(None in lines.values() for _, lines in parts):
        report.log.append("prc: executed lines are not known, as a loader gave no inline source map")
        return
    tests = _tests_by_file(report)
    for files, lines in parts:
        for test in (None, *(test for file in files for test in tests[file])):
            report.cover({path: numbers or [] for path, numbers in lines.items()}, test)


def _v8_parts(
    report: Report, takes: list[dict[str, Any]]
) -> Iterator[tuple[list[str], dict[str, list[int] | None]]]:
    """For each time that a process's counts were taken: the test files that they are of, and the lines."""
    maps = {url: found for take in takes for url, found in take.get("source-map-cache", {}).items()}
    scripts = [[(_path_of(report, script["url"]), script) for script in take["result"]] for take in takes]
    sizes: defaultdict[str, int] = defaultdict(int)  # only the take in which a script loads spans all of it
    for script in (script for pairs in scripts for path, script in pairs if path in report.request.watch):
        ends = (span["endOffset"] for function in script["functions"] for span in function["ranges"])
        sizes[script["url"]] = max(sizes[script["url"]], *ends)
    by_file = any("testFile" in take for take in takes)
    for take, pairs in zip(takes, scripts, strict=True):
        lines = {
            path: _v8_lines(script["functions"], sizes[script["url"]], maps.get(script["url"]), report, path)
            for path, script in pairs
            if path in report.request.watch
        }
        files = [report.relative(take.get("testFile"))] if by_file else [path for path, _ in pairs]
        yield list(filter(None, files)), lines


def _path_of(report: Report, url: str) -> str:
    return report.relative(unquote(url.removeprefix("file://"))) or ""


def _tests_by_file(report: Report) -> defaultdict[str | None, list[str]]:
    tests: defaultdict[str | None, list[str]] = defaultdict(list)
    for test, file in report.files.items():
        if report.tests[test] != "skipped":
            tests[file].append(test)
    return tests


def _code_starts(text: str) -> Iterator[tuple[int, int]]:
    """Each line that holds code, and the column at which that starts."""
    for number, line in enumerate(_LINE_END.split(text), 1):
        if match := _LINE_OF_CODE.match(line):
            yield number, match.start(1)


def _v8_lines(
    functions: list[dict[str, Any]], size: int, source_map: Any, report: Report, path: str
) -> list[int] | None:
    """Ranges nest, and the innermost has the count. Offsets are in UTF-16 units."""
    source = report.request.tree.read(path).decode(errors="replace")
    text = re.sub("[\U00010000-\U0010ffff]", "__", source)
    ranges = [(r["startOffset"], r["endOffset"], r["count"]) for f in functions for r in f["ranges"]]
    text = text if size == len(text) else text.removeprefix("\ufeff")
    places = _own_places(text) if size == len(text) else source_maps.places(source_map, size)
    if places is None:
        return None
    ran = bytearray(size)
    for start, end, count in sorted(ranges, key=lambda span: span[0] - span[1]):
        ran[start:end] = bytes([count > 0]) * len(range(size)[start:end])
    return _by_line_feed(text, {n: _ran(places.get(n, []), column, ran) for n, column in _code_starts(text)})


def _by_line_feed(text: str, ran: dict[int, bool]) -> list[int]:
    """From JavaScript's lines to prc's, which only LF ends. One of ours ran if all of the code in it did."""
    ours = [0, *accumulate((end.endswith("\n") for end in _LINE_END.findall(text)), initial=1)]
    idle = {ours[number] for number in ran if not ran[number]}
    return sorted({ours[number] for number in ran} - idle)


def _own_places(text: str) -> source_maps.Places:
    offsets = [0, *(match.end() for match in _LINE_END.finditer(text))]
    return {number: [(column, offsets[number - 1] + column)] for number, column in _code_starts(text)}


def _ran(places: list[tuple[int, int]], start: int, ran: bytearray) -> bool:
    """Whether a line's first code ran, in each place that a loader has put it."""
    first = min((column for column, _ in places if column >= start), default=None)
    return first is not None and all(any(ran[at : at + 1]) for column, at in places if column == first)


def _istanbul_lines(spans: list[tuple[dict[str, Any], int]], text: str) -> set[int]:
    starts, ran = dict(_code_starts(text)), {}
    last = max(starts, default=0)
    placed = [(span["start"], span["end"], count) for span, count in spans if span["start"].get("line")]
    for start, end, count in sorted(placed, key=lambda s: (s[0]["line"], s[0]["column"] or 0, -s[1]["line"])):
        for number in range(max(start["line"], 1), min(end["line"], last) + 1):
            if number in starts and (number, starts[number]) >= (start["line"], start["column"] or 0):
                ran[number] = count > 0
        if count and start["line"] in starts:
            ran[start["line"]] = True
    return set(_by_line_feed(text, ran))
