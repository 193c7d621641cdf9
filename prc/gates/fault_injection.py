"""Controls for a new test: the fixed code, or the test's own checks, made to throw."""

import re
from collections.abc import Sequence

from prc.analysis.changes import IMPORT, ChangedFile
from prc.analysis.parsing import parse_error
from prc.analysis.program import Program, is_readable
from prc.gates.anti_gaming.checks import TestChecks
from prc.gates.anti_gaming.constants import Constants
from prc.languages.base.nodes import Node
from prc.languages.registry import language_of
from prc.model.change import Splice, spliced
from prc.model.contract import Placed
from prc.model.finding import Finding

_DEFINITION = re.compile(rb"\s*(?:@|(?:async |export )*(?:def|class|func|function)\b)")


def sabotaged(
    alterations: Sequence[tuple[ChangedFile, Placed]], finding: Finding
) -> tuple[str, bytes] | None:
    """A path and its bytes, with a throw before the changed statement that is nearest to the finding."""
    for file, line in _nearest_first(alterations, finding):
        source, language = file.sources[1], language_of(file.path)
        text, at = source.lines[line - 1], source.offset_of(line)
        if language and language.throw and not (IMPORT.match(text) or _DEFINITION.match(text)):
            indent = text[: len(text) - len(text.lstrip())]
            data = spliced(source.data, [Splice(at, at, indent + language.throw.encode() + b"\n")])
            if not parse_error(file.path, data):
                return file.path, data
    return None


def tripwired(path: str, source: bytes) -> bytes | None:
    """The test file with a throw before each check, or None if it has no check that a passing test meets."""
    if not is_readable(path):
        return None
    program = Program(path, source)
    checks = TestChecks(program, Constants(program))
    places = {_tested(checks, node) for node in program.nodes if checks.worth(node)}
    throws = {place.raw.start_byte: program.dialect.throw_before(place) for place in filter(None, places)}
    splices = [Splice(at, at, throw.encode()) for at, throw in throws.items()]
    return spliced(source, splices) if splices else None


def _tested(checks: TestChecks, check: Node) -> Node | None:
    """The expression that decides a check. For an outright failure, that is the condition around it."""
    if not checks.fails_outright(check):
        return check.children[0] if check.kind == "assert_statement" else check
    branch = next((a for a in check.ancestors() if a.kind == "if_statement" and a.scope is check.scope), None)
    condition = branch["condition"] if branch else None
    return condition.bare if condition else None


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
