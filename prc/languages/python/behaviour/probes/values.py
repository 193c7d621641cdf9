"""Values made up from an annotation."""

from __future__ import annotations

import collections
import contextlib
import decimal
import enum
import functools
import inspect
import io
import pathlib
import re
import types
import typing
from collections import abc
from datetime import date, datetime, time, timedelta, timezone
from typing import Any, Callable, Iterator

from .doubles import AsyncStream, Callback, Stream, a_file
from .hints import UNREADABLE, UNTYPED, hints_of, options_of

_SIMPLE: dict[Any, Callable[[], list[Any]]] = {
    type(None): lambda: [None],
    bool: lambda: [True, False],
    int: lambda: [2, 0, 1, 5, -1],
    float: lambda: [1.5, 0.0, 2.0, -1.0],
    complex: lambda: [1j],
    str: lambda: ["ab", "", "a b", "1", "a.b/c"],
    bytes: lambda: [b"ab", b"", b"a b"],
    bytearray: lambda: [bytearray(b"ab")],
    memoryview: lambda: [memoryview(b"ab")],
    type: lambda: [int, ValueError],
    decimal.Decimal: lambda: [decimal.Decimal("1.50"), decimal.Decimal(0)],
    datetime: lambda: [datetime(2020, 1, 31, 12, tzinfo=z) for z in (None, timezone.utc)],
    date: lambda: [date(2020, 1, 31)],
    time: lambda: [time(12, 30)],
    timedelta: lambda: [timedelta(seconds=90), timedelta(0)],
    re.Pattern: lambda: [re.compile("a+")],
    **dict.fromkeys((pathlib.Path, pathlib.PurePath), lambda: [pathlib.Path(a_file("a.txt", b"a\nb\n"))]),
    **dict.fromkeys((typing.IO, typing.TextIO, io.StringIO), lambda: [io.StringIO("a\nb\n")]),
    **dict.fromkeys((typing.BinaryIO, io.BytesIO), lambda: [io.BytesIO(b"a\nb\n")]),
}
_COLLECTIONS: list[Any] = [list, set, frozenset, collections.deque, tuple, Stream, AsyncStream]
_MAPPINGS: list[Any] = [dict, collections.OrderedDict, collections.Counter, types.MappingProxyType]


def guesses() -> list[Any]:
    """For a parameter of which nothing is known."""
    texts = ["ab", ["b", "a", "ab"], {"a": 1, "b": 0}, [("a", 1), ("b", 1)], [{"a": 1}], [[2, 1], [3]]]
    return [
        2,
        *texts,
        [3, 1, 2],
        None,
        1.5,
        True,
        (1, 2),
        b"ab",
        Callback(),
        {1, 2},
        int,
        a_file("a.txt", b"a\nb\n"),
    ]


def examples(hint: Any, depth: int = 3) -> list[Any]:
    """Some values that the annotation allows, the most ordinary first."""
    groups = []
    for option in options_of(hint):
        with contextlib.suppress(Exception):
            groups.append(_objects(option, depth) if _is_class(option) else list(_of_option(option, depth)))
    return [group[at] for at in range(20) for group in groups if at < len(group)]


def _is_class(hint: Any) -> bool:
    return (
        isinstance(hint, type)
        and hint is not UNTYPED
        and hint.__module__ != "builtins"
        and hint not in _SIMPLE
    )


@functools.lru_cache(maxsize=None)
def _objects(kind: Any, depth: int) -> list[Any]:
    """Made once, since classes that hold one another would be made exponentially often."""
    return list(_of_option(kind, depth))


def _of_option(hint: Any, depth: int) -> Iterator[Any]:
    kind, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if hint is UNTYPED:
        yield from guesses()
    elif kind is typing.Literal or getattr(kind, "_name", "") == "Literal":
        yield from arguments
    elif kind is type and arguments and isinstance(arguments[0], type):
        yield arguments[0]
    elif kind in _SIMPLE:
        yield from _SIMPLE[kind]()
    elif kind is abc.Callable:
        results = examples(arguments[-1], depth - 1) if arguments else []
        yield from (Callback(result) for result in (*results[:2], *([] if results else [...])))
    elif not isinstance(kind, type) or issubclass(kind, UNREADABLE) or depth < 0:
        return
    elif kind.__module__ in ("builtins", "collections", "collections.abc") and not issubclass(
        kind, BaseException
    ):
        yield from _containers(kind, arguments, depth - 1)
    else:
        yield from _instances(kind, depth - 1)


def _containers(kind: Any, arguments: tuple[Any, ...], depth: int) -> Iterator[Any]:
    parts = [examples(UNTYPED if one is ... else one, depth) for one in (*arguments, UNTYPED, UNTYPED)]
    if kind is tuple and arguments and ... not in arguments:
        yield from (tuple(part[at % len(part)] for part in parts[:-2]) for at in range(3))
        return
    items: list[Any] = parts[0] if arguments and UNTYPED not in options_of(arguments[0]) else ["b", "a", "ab"]
    if issubclass(kind, abc.Mapping):
        makers, items = _MAPPINGS, list(zip(items, parts[1] * 3))
    else:
        makers = _COLLECTIONS
    for make in (make for make in makers if issubclass(make, kind) and (kind is not dict or make is dict)):
        for some in (items[:3], [], items[:1]) if make in (list, dict) or make is kind else (items[:3],):
            with contextlib.suppress(TypeError):
                yield make(dict(some) if makers is _MAPPINGS else some)


def _instances(kind: Any, depth: int) -> Iterator[Any]:
    if issubclass(kind, enum.Enum):
        yield from list(kind)[:6]
    elif inspect.isabstract(kind) or getattr(kind, "_is_protocol", False):
        for child in kind.__subclasses__()[:3]:
            yield from examples(child, depth + 1)[:1]
    elif issubclass(kind, dict) and hasattr(kind, "__total__"):
        yield {name: examples(hint, depth)[0] for name, hint in hints_of(kind).items()}
    elif issubclass(kind, BaseException) and kind.__module__ == "builtins":
        yield kind("message")
    else:
        yield from _constructed(kind, depth)


def _constructed(kind: Any, depth: int) -> Iterator[Any]:
    """With the required arguments alone, and then with the others too."""
    hints = {**hints_of(kind), **hints_of(kind.__new__), **hints_of(kind.__init__)}
    try:
        parameters = [p for p in inspect.signature(kind).parameters.values() if "VAR" not in p.kind.name]
    except ValueError:
        parameters = []
    required = {
        p.name: examples(hints.get(p.name, UNTYPED), depth) for p in parameters if p.default is p.empty
    }
    optional = {p.name: examples(hints[p.name], min(depth, 0)) for p in parameters if p.name in hints}
    made = 0
    for at in range(12):
        choices = {**(optional if at % 2 else {}), **required}
        with contextlib.suppress(Exception):
            yield kind(**{name: some[at // 2 % len(some)] for name, some in choices.items() if some})
            made += 1
        if made == (4 if depth > 1 else 2) or not (required or optional):
            return
