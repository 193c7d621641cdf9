"""Text for a terminal, made line by line. All text is escaped and redacted before it is coloured."""

import functools
import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

from prc.report.redaction import shown

T = TypeVar("T")
Piece = str | tuple[str, str]  # text, or text and its style

_CODES = {
    code: styles.split()
    for code, styles in {
        "1": "strong header",
        "2": "faint",
        "31": "removed rejected fail critical high",
        "32": "added verified pass",
        "33": "uncertain accepted inconclusive manual medium unknown manual_review",
        "36": "hunk command",
    }.items()
}
_STYLES = {style: code for code, styles in _CODES.items() for style in styles}
_WIDEST_COLUMN = 44


def paint(text: str, style: str, colour: bool) -> str:
    """Text in the colour of a status, severity or kind of line, if that has one."""
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour and text and style in _STYLES else text


class Screen:
    """Sections of indented lines. Lists are cut short unless it is `full`."""

    def __init__(self, colour: bool, full: bool = True) -> None:
        self.full = full
        self._colour = colour
        self._shown = functools.cache(shown)  # rules, paths and messages repeat
        self._lines: list[str] = []
        self._heading: str | None = None

    def section(self, heading: str) -> None:
        """Start a section. Its heading appears only if a line follows."""
        self._heading = heading

    def line(self, *pieces: Piece, depth: int = 1) -> None:
        """One line, with two spaces between its pieces."""
        self.table([pieces], depth)

    def table(self, rows: Iterable[Sequence[Piece]], depth: int = 1) -> None:
        """Rows of equal length, in columns."""
        safe = self._shown
        cells = [[(safe(p), "") if isinstance(p, str) else (safe(p[0]), p[1]) for p in row] for row in rows]
        widths = [min(_WIDEST_COLUMN, max(len(text) for text, _ in c)) for c in zip(*cells, strict=True)]
        for row in cells:
            padded = (
                paint(text, style, self._colour) + " " * (width - len(text))
                for (text, style), width in zip(row, widths, strict=True)
                if width
            )
            self.verbatim("  ".join(padded).rstrip(), depth)

    def verbatim(self, safe: str, depth: int = 0, style: str = "") -> None:
        """A line that is safe to print already."""
        if self._heading is not None:
            self._lines += ["", paint(self._heading, "strong", self._colour)]
            self._heading = None
        self._lines.append("  " * depth + paint(safe, style, self._colour))

    def limit(self, short: int) -> int:
        """How many items of a list to show."""
        return sys.maxsize if self.full else short

    def first(self, items: Sequence[T], limit: int) -> Sequence[T]:
        """The items to show."""
        return items[: self.limit(limit)]

    def more(self, items: Sequence[object], limit: int, depth: int = 1) -> None:
        """Say how many items `first` left out."""
        if len(items) > self.limit(limit):
            self.line((f"and {len(items) - limit:,} more", "faint"), depth=depth)

    def __str__(self) -> str:
        return "\n".join(self._lines) + "\n"
