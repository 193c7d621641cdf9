"""Wording helpers, and the one way that foreign text is made safe to print."""

from collections.abc import Iterable


def printable(text: str, keep: str = "") -> str:
    """Spell out control, bidirectional and undecodable characters, except those in `keep`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def plural(count: int, noun: str) -> str:
    """`1 file`, `2 files`, `3 fixes`."""
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith(("x", "s", "ch")) else "s")


def listing(items: Iterable[str], limit: int = 5) -> str:
    """`a, b, c and 4 more`."""
    names = list(items)
    shown = ", ".join(names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def nearest(word: str, known: Iterable[str]) -> str | None:
    """What a mistyped word may have been meant to be."""
    import difflib

    by_lower = {choice.lower(): choice for choice in known}
    close = difflib.get_close_matches(word[:200].lower(), by_lower, n=1)
    return by_lower[close[0]] if close else None
