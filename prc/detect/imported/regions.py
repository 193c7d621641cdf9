"""SARIF's regions and replacements, as places in a file's bytes."""

import functools
import operator
import typing
from typing import Any

from prc.detect.imported.report import Located, Place, Views, at_lines
from prc.detect.scanners.positions import Positions, Unit
from prc.model.change import Suggestion


def at_region(region: Any, replacements: list[Any], unit: Unit | None, author: str) -> Place:
    """The place of a result. With no known unit, its fix is kept only if every unit gives the same one."""
    return functools.partial(_place, region, replacements, unit, author)


def _place(
    region: Any, replacements: list[Any], unit: Unit | None, author: str, views: Views
) -> Located | None:
    file = views(unit or "utf-16")
    placed: Located | None
    if region.get("startLine", 0) < 1 and _has_offset(region):
        start, end = map(operator.index, _span(region, file))
        placed = (file.location(start, end), None) if start <= len(file.data) else None
    else:
        lines = region.get("startLine"), region.get("endLine")
        placed = at_lines(*lines, region.get("startColumn", 1), unit or "utf-16")(views)
    if not placed or not replacements or not _shows_snippet(region, file):
        return placed
    if unit:
        return placed[0], _suggestion(replacements, file, author)
    readings = {_suggestion(replacements, views(each), author) for each in typing.get_args(Unit)}
    return placed[0], readings.pop() if len(readings) == 1 else None


def _has_offset(region: Any) -> bool:
    return bool(max(region.get("charOffset", -1), region.get("byteOffset", -1)) >= 0)


def _span(region: Any, file: Positions) -> tuple[int, int]:
    """The bytes of a region, or a reversed pair if the file has no such place."""
    if (line := region.get("startLine", 0)) >= 1:
        last = region.get("endLine", line)
        start = file.at(line, region.get("startColumn", 1))
        end = file.at(last, region["endColumn"]) if "endColumn" in region else file.end_of(last)
        inside = 1 <= last <= file.line_count and start <= file.end_of(line) and end <= file.at(last + 1)
        return (start, end) if inside else (1, 0)
    if (index := region.get("charOffset", -1)) >= 0:
        return file.at_index(index), file.at_index(index + region.get("charLength", 0))
    start = region.get("byteOffset", -1)
    return start, start + region.get("byteLength", 0)


def _shows_snippet(region: Any, file: Positions) -> bool:
    """Whether the text that the scanner quotes is still there. If not, the report is out of date."""
    if not (snippet := (region.get("snippet") or {}).get("text")):
        return True
    start, end = _span(region, file)
    # A snippet may be the region, or its whole lines.
    quoted, there = (
        b"".join(text.split()) for text in (snippet.encode(errors="replace"), file.data[start:end])
    )
    return start <= end and (quoted in there or (bool(there) and there in quoted))


def _suggestion(replacements: list[Any], file: Positions, author: str) -> Suggestion | None:
    edits = []
    for replacement in replacements:
        inserted = replacement.get("insertedContent") or {"text": ""}
        if not isinstance(inserted.get("text"), str):
            return None
        start, end = _span(replacement["deletedRegion"], file)
        edits.append((start, end, inserted["text"]))
    return file.suggestion(edits, "unsafe", author)  # SARIF has no way to call a fix safe
