"""Values that would bring a comparison in the code to its boundary, given what it compared on some input."""

from __future__ import annotations

import contextlib
import decimal
import itertools
from typing import Any, Iterable, Iterator, List, Tuple

from .describing import SCALARS

NUMBERS = (int, float, decimal.Decimal)
_SIZED = (str, bytes, list, tuple)
_MAX_AIMS, _MAX_MEMBERS, _MAX_ITEMS, _MAX_LENGTH = 14, 4, 6, 70_000
_PACKINGS: list[Any] = list(itertools.product((2, 4), ("big", "little")))  # of a number in bytes
Aims = List[Tuple[Any, Any]]  # a value that an operand had, and the one that it should have


def aims_of(pairs: Iterable[tuple[Any, Any]]) -> Aims:
    """Each operand may move to the other, or to a member of it."""
    aims = {}
    for left, right in pairs:
        is_group = type(left) in SCALARS and type(right) in (tuple, list, set, frozenset, dict)
        members = list(itertools.islice(right, _MAX_MEMBERS)) if is_group else []
        if type(left) is type(right) is str and len(left) == 1 < len(right):
            members = list(right[:_MAX_MEMBERS])
        for aim in [(left, member) for member in members] or [(left, right), (right, left)]:
            aims[tuple(repr(part) if type(part) in SCALARS else id(part) for part in aim)] = aim
    return list(aims.values())[:_MAX_AIMS]


def aimed(value: Any, aims: Aims, depth: int = 2) -> Iterator[tuple[float, Any]]:
    """Others like `value`, each with a rank that is low if it is likely the source of that operand."""
    kind = type(value)
    if kind in (memoryview, bytearray):
        yield from ((rank, kind(moved)) for rank, moved in aimed(bytes(value), aims))
        return
    for number, (had, wanted) in enumerate(aims):
        with contextlib.suppress(Exception):
            yield from ((rank * (1 + number // 2), moved) for rank, moved in _moved(value, had, wanted))
    if depth and kind in (list, tuple):
        for at, item in enumerate(value[:_MAX_ITEMS]):
            for rank, moved in aimed(item, aims, depth - 1):
                yield rank * 2, kind([*value[:at], moved, *value[at + 1 :]])
    elif depth and kind is dict:
        for key, item in list(value.items())[:_MAX_ITEMS]:
            yield from ((rank * 2, {**value, key: moved}) for rank, moved in aimed(item, aims, depth - 1))


def _moved(value: Any, had: Any, wanted: Any) -> Iterator[tuple[float, Any]]:
    kind = type(value)
    if type(had) in NUMBERS and type(wanted) in NUMBERS:
        for step in (0, 1, -1):
            yield from _by_number(value, had, wanted + step) if wanted + step != had else ()
    elif kind is type(had) is type(wanted) and kind in (str, bytes) and had != wanted:
        if had and had in value:
            yield 0.3 if had == value else 1, value.replace(had, wanted, 1)
            yield 2, value.replace(had, wanted + had, 1)
        elif had == value or had.lower() == value.strip().lower():
            yield 0.5, wanted
    elif (
        value is had
        and had is not wanted
        and (kind is type(wanted) or (type(wanted) in SCALARS and had is None))
    ):
        yield 0.5, wanted


def _by_number(value: Any, had: Any, wanted: Any) -> Iterator[tuple[float, Any]]:
    """The operand may be the value, a sum with it, its length, or one of its characters or numbers."""
    kind = type(value)
    if kind in NUMBERS:
        gap = kind(wanted) - kind(had)
        yield from [(0.3, kind(wanted))] if value == had else [(3, value + gap), (6, value - gap)]
    elif kind in _SIZED and type(had) is type(wanted) is int:
        length = len(value) + wanted - had
        if value and 0 <= length < (300 if kind in (list, tuple) else _MAX_LENGTH):
            yield 0.5 if len(value) == had else 6, value[:length] + value[-1:] * (length - len(value))
        for size, order in _PACKINGS if kind is bytes else ():
            with contextlib.suppress(OverflowError):
                old, new = had.to_bytes(size, order), wanted.to_bytes(size, order)
                yield from [(1, value.replace(old, new, 1))] if old in value else []
                yield from [(1, new.join(value.rsplit(old, 1)))] if value.count(old) > 1 else []
        for spell in (str, "{:x}".format, chr) if kind not in (list, tuple) and min(had, wanted) >= 0 else ():
            with contextlib.suppress(ValueError, OverflowError):
                was, now = (spell(n) if kind is str else spell(n).encode("latin-1") for n in (had, wanted))
                yield from [(1, value.replace(was, now, 1))] if was in value else []
