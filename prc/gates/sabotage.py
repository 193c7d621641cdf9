"""A control for a regression test: the fixed code, made to throw before it does anything."""

import re
from collections.abc import Sequence

from prc.gates.code import IMPORT, ChangedFile
from prc.gates.parsing import parse_error
from prc.model.change import Splice, spliced
from prc.model.contract import Placed
from prc.model.finding import Finding
from prc.paths import language_of

_THROW = {
    "python": b"raise RuntimeError()",
    "javascript": b"throw new Error();",
    "typescript": b"throw new Error();",
    "go": b'panic("")',
    "java": b"if (true) throw new Error();",
}
_DEFINITION = re.compile(rb"\s*(?:@|(?:async |export )*(?:def|class|func|function)\b)")


def sabotaged(
    alterations: Sequence[tuple[ChangedFile, Placed]], finding: Finding
) -> tuple[str, bytes] | None:
    """A path and its bytes, with a throw before the changed statement that is nearest to the finding."""
    for file, line in _nearest_first(alterations, finding):
        source, throw = file.sources[1], _THROW.get(language_of(file.path) or "")
        text, at = source.lines[line - 1], source.offset_of(line)
        if throw and not (IMPORT.match(text) or _DEFINITION.match(text)):
            indent = text[: len(text) - len(text.lstrip())]
            data = spliced(source.data, [Splice(at, at, indent + throw + b"\n")])
            if not parse_error(file.path, data):
                return file.path, data
    return None


def _nearest_first(
    alterations: Sequence[tuple[ChangedFile, Placed]], finding: Finding
) -> list[tuple[ChangedFile, int]]:
    """The file and the new line of each statement that the alterations write."""
    places = []
    for file, item in alterations:
        old_line = file.sources[0].line_at(item.splice.start)
        distance = (file.path != finding.path, abs(old_line - (finding.line or 0)))
        places += [(distance, line, file) for line in file.statement_starts(file.lines(item)[1])]
    return [(file, line) for _, line, file in sorted(places, key=lambda place: place[:2])]
