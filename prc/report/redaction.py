"""Untrusted text and diffs made safe to show: without secrets or control characters."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from prc import diffs, secrets
from prc.model.finding import Finding, Location
from prc.model.run import IN_RESULT, Fix, Run
from prc.records import store
from prc.text import printable

LineKind = Literal["header", "hunk", "added", "removed", "context"]
_Section = tuple[bytes, list[bytes]]
_KINDS: dict[str, LineKind] = {"+": "added", "-": "removed"}
_HUNK = re.compile(rb"@@ -(\d{1,12})")


class Row(NamedTuple):
    """One line of a diff, safe to show."""

    kind: LineKind
    text: str


def shown(text: str) -> str:
    """A name or a message as one printable line without secrets."""
    return printable(secrets.redact(text))


def shown_lines(text: str) -> list[str]:
    """Likewise for text that has lines, such as a program's output."""
    return printable(secrets.redact(text).replace("\r\n", "\n").rstrip(), "\n\t").split("\n")


def clipped(text: str, limit: int) -> str:
    """At most `limit` characters. Redact first: half a secret is not recognized."""
    return text if len(text) <= limit else text[: limit - 3] + "..."


class _Secrets(NamedTuple):
    """Where one file holds secrets: by line number while no fix has moved them, and else by content."""

    ranges: list[tuple[float, float]]
    lines: set[bytes]

    def hold(self, number: int, line: bytes) -> bool:
        return line.strip() in self.lines or any(first <= number <= last for first, last in self.ranges)


class Redactor:
    """Turns diffs into rows. Given their run, it also blanks the lines that its secret findings point at."""

    def __init__(self, run: Run | None = None) -> None:
        self._files: dict[bytes, _Secrets] = {}  # by the first line of the file's diff
        if run is not None:
            self._learn(run)

    def rows(self, diff: bytes) -> list[Row]:
        """The lines of a diff, each with its kind."""
        sections = list(_sections(diff))
        self._blank(sections)  # a first pass learns the secret lines, which a fix may have moved up
        rows: list[Row] = []
        for head, body in self._blank(sections):
            if _HUNK.match(head):
                rows += [Row("hunk", shown(_decoded(head))), *_body_rows(body)]
            else:
                rows += [Row("header", shown(_decoded(line))) for line in (head, *body)]
        return rows

    def of_fix(self, run: Run, fix: Fix) -> list[Row]:
        """The rows of one fix's stored diff, without the file's header if the fix's title names the file."""
        rows = self.rows(store.diff_of(run, fix))
        if len(fix.paths) == 1 and fix.paths[0] in fix.title:
            return [row for row in rows if row.kind != "header"] or rows
        return rows

    def _blank(self, sections: list[_Section]) -> list[_Section]:
        blanked, known = [], None
        for head, body in sections:
            if head.startswith(b"diff "):
                known = self._files.get(head)
            start = _HUNK.match(head)
            blanked.append((head, _blanked(body, int(start[1]), known) if start and known else body))
        return blanked

    def _learn(self, run: Run) -> None:
        first = _secret_places([outcome.finding for outcome in run.outcomes])
        last = _secret_places(list(run.final_run.findings))
        if not first and not last:
            return
        edited = {c.path: c for c in run.changes if c.before_sha256 != c.after_sha256}
        for path in first.keys() | last.keys():
            before, after = first.get(path, []), last.get(path, [])
            known = self._files[_first_line(path)] = _Secrets([], set())
            if (change := edited.get(path)) is None or any(at.line is None for at in before + after):
                known.ranges.extend(map(_range, before + after))
            else:
                known.lines.update(_lines_at(store.file_bytes(run, change.before_sha256), before))
                known.lines.update(_lines_at(store.file_bytes(run, change.after_sha256), after))
        for fix in run.fixes:  # to learn what each made of such a line, for the diffs that come after it
            if fix.status in IN_RESULT and any(path in first or path in last for path in fix.paths):
                self.of_fix(run, fix)


def _secret_places(findings: list[Finding]) -> dict[str, list[Location]]:
    places: dict[str, list[Location]] = {}
    for finding in findings:
        for place in finding.locations if finding.category == "secret" else ():
            places.setdefault(place.path, []).append(place)
    return places


def _range(place: Location) -> tuple[float, float]:
    """A finding with no line is about the whole file."""
    return (0, math.inf) if place.line is None else (place.line, max(place.line, place.end_line or 0))


def _lines_at(data: bytes, places: list[Location]) -> set[bytes]:
    lines = diffs.split_lines(data)
    spans = (lines[int(first) - 1 : int(last)] for first, last in map(_range, places))
    return {line.strip() for span in spans for line in span} - {b""}


def _first_line(path: str) -> bytes:
    return diffs.between(path, None, b"").partition(b"\n")[0]


def _sections(diff: bytes) -> Iterator[_Section]:
    """Each file header and each hunk: its first line, and the others."""
    lines = [line.removesuffix(b"\n") for line in diffs.split_lines(diff)]
    starts = [at for at, line in enumerate(lines) if at == 0 or line.startswith((b"diff ", b"@@ "))]
    for start, end in itertools.pairwise([*starts, len(lines)]):
        yield lines[start], lines[start + 1 : end]


def _blanked(body: list[bytes], number: int, known: _Secrets) -> list[bytes]:
    """A hunk without its secret lines, and without the lines that take the place of one."""
    out, replacing = [], False
    for line in body:
        mark, text = line[:1], line[1:]
        if mark == b"+":
            secret = replacing or text.strip() in known.lines or (0, math.inf) in known.ranges
        elif mark == b"\\":
            secret = False
        else:
            secret = known.hold(number, text)
            replacing = mark == b"-" and (replacing or secret)
            number += 1
        if secret and text.strip():
            known.lines.add(text.strip())
        out.append(mark + secrets.REDACTED.encode() + b"\r" * text.endswith(b"\r") if secret else line)
    return out


def _body_rows(body: list[bytes]) -> list[Row]:
    """A CR is spelled out, unless every line has one and it tells nothing."""
    if all(line.endswith(b"\r") or line.startswith(b"\\") for line in body):
        body = [line.removesuffix(b"\r") for line in body]
    lines = secrets.redact(_decoded(b"\n".join(body))).split("\n")
    return [Row(_KINDS.get(line[:1], "context"), printable(line, "\t")) for line in lines]


def _decoded(data: bytes) -> str:
    return data.decode(errors="backslashreplace")
