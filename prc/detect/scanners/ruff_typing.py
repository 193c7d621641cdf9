"""Removing an unused import from `typing` in an `__init__.py`, where ruff offers no fix.

Without it, the fix that replaces the last `List` there would be refused for leaving a new finding.
"""

import re

from prc.detect.scanners.positions import Positions
from prc.model.change import Suggestion
from prc.paths import name_of

_UNUSED = re.compile(r"`typing\.(\w+)` imported but unused")
# Where the name is the statement's only one, on a line of its own, before another, or last.
_PLACES = (
    rb"^from typing import (?:\(\s*+NAME,?\s*+\)|NAME)[ \t]*+(?:\r?\n|\Z)",
    rb"^[ \t]++NAME,[ \t]*+\r?\n",
    rb"NAME, *+(?=\w)",
    rb", *+NAME",
)


def removal(message: str, file: Positions, start: int, end: int) -> Suggestion | None:
    """The fix for the F401 that flags the bytes `start:end`."""
    unused, name = _UNUSED.match(message), file.data[start:end]
    if not unused or name != unused[1].encode() or name_of(file.path) != "__init__.py":
        return None
    statement = file.data.rfind(b"from typing import ", 0, start)
    if statement < 0 or b" as " + name in file.data[statement:end]:
        return None
    for place in _PLACES:
        pattern = re.compile(place.replace(b"NAME", rb"\b%b\b" % name), re.M)
        if (found := pattern.search(file.data, statement)) and found.start() <= start < found.end():
            return file.suggestion([(*found.span(), "")], "safe", "prc")
    return None
