"""Values near a given one."""

from __future__ import annotations

import ast
import collections
import contextlib
import copy
import decimal
import enum
import inspect
import io
import itertools
import json
import os
import pathlib
import re
import types
import typing
from datetime import date, datetime, time, timedelta, timezone
from typing import Any, Iterator, NamedTuple, cast

from .describing import BRACKETS, SCALARS, attributes_of, container_of, contents_of, is_closed
from .doubles import (
    Anything,
    AsyncStream,
    Callback,
    Column,
    Duck,
    Headers,
    Row,
    Stream,
    Word,
    a_file,
    after_once,
    build,
    falsy,
    temporary_content,
)
from .hints import UNREADABLE, UNTYPED, attribute_hints, classes_named, options_of
from .patterns import texts_for
from .values import examples

_NAN = float("nan")
_MAX_CLASSES = 8
_MAX_LENGTH = 2**16
_ODD_TEXTS = (
    "0",
    "-1",
    "1.5",
    "\u00b2",
    "\u00c9\u00df",
    "a\r\nb",
    "a  b\tc",
    "'\"\\<&{%",
    "a//b/",
    ".a",
    "a.b.c",
)
_UNLIKE: list[Any] = [None, 0, "", [], 1, "a", (1,), True, False, 1.5, _NAN, Anything()]


class Variation(NamedTuple):
    """A value, and whether it is of a type that neither an annotation nor a test vouches for."""

    value: Any
    foreign: bool = False


class Varier:
    """Varies the arguments of one function."""

    def __init__(self, entry: Any, module: dict[str, Any]) -> None:
        self.constants = list(map(ast.literal_eval, entry["constants"]))  # the nearest to the change first
        self._names = entry["attributes"]  # those that the old code mentions
        self._public = entry["public"] or entry["asks"] or entry["expected"]
        self._unlike = [*_UNLIKE, Column()] if entry["swaps_equality"] else _UNLIKE
        own = (v for v in module.values() if isinstance(v, type) and v.__module__ == module["__name__"])
        self._classes: list[Any] = [kind for kind in own if not issubclass(kind, BaseException)]
        caught = classes_named(entry["caught"], module)
        self._caught = [
            SystemExit if one is BaseException else one for one in caught if isinstance(one, type)
        ]
        self._kinds = [(subject, classes_named([kinds], module)) for subject, kinds in entry["kinds"]]
        held = (module.get(name) for name in entry["globals"])
        patterns = [(one.pattern, one.flags) for one in held if type(one) is re.Pattern]
        patterns[:0] = [(text, 0) for text in entry["patterns"]]
        self.matches = [
            text
            for pattern, flags in patterns[:4]
            for text in texts_for(pattern if type(pattern) is str else pattern.decode("latin-1"), flags)
        ]
        self._examples: dict[int, tuple[Any, list[Any]]] = {}

    def examples(self, hint: Any) -> list[Any]:
        """Those of an annotation, made once."""
        if id(hint) not in self._examples:
            self._examples[id(hint)] = hint, examples(hint)
        return self._examples[id(hint)][1]

    def tested_for(self, name: str | None) -> list[Any]:
        """Objects of the classes that `isinstance` tests a variable for, or anything."""
        kinds = (kind for subject, some in self._kinds if name in (subject, None) for kind in some)
        return [
            one for kind in dict.fromkeys(filter(inspect.isclass, kinds)) for one in self.examples(kind)[:2]
        ]

    def vary(self, value: Any, hint: Any, depth: int = 3) -> list[Variation]:
        """Values of the same type, then others that the annotation allows, or with none any others."""
        options = options_of(hint)
        found: list[Variation] = []
        if not all(typing.get_origin(option) is typing.Literal or option is type(None) for option in options):
            with contextlib.suppress(Exception):
                found += self._near(value, options, depth)
        if callable(value) and not isinstance(value, type) and (self._caught or depth > 2):
            found[:0] = [Variation(Callback(error)) for error in self._errors()]
        if UNTYPED not in options:
            kinds = tuple(filter(inspect.isclass, (typing.get_origin(one) or one for one in options)))
            others = [
                *self.examples(hint)[: 4 * depth + 2],
                *(self._own_objects(value, kinds) if depth > 2 else ()),
            ]
            return [
                one for pair in itertools.zip_longest(found, map(Variation, others)) for one in pair if one
            ]
        if self._public and depth > 1:
            others = [
                *self._other_types(value),
                *self.tested_for(None)[:6],
                *(self._own_objects(value, (object,)) if depth > 2 else ()),
            ]
        else:
            others = _UNLIKE[:6] if value is None or (self._public and type(value) in SCALARS) else []
        foreign = (Variation(other, True) for other in others if other is not value)
        return [one for pair in itertools.zip_longest(found, foreign) for one in pair if one]

    def _own_objects(self, value: Any, kinds: tuple[type, ...]) -> list[Any]:
        """Of the module's classes that extend these: made from the value if they take it, or else made up."""
        found: list[Any] = []
        for kind in self._classes if len(self._classes) <= _MAX_CLASSES or object not in kinds else ():
            with contextlib.suppress(Exception):
                if issubclass(kind, kinds) and kind is not type(value) and len(found) < _MAX_CLASSES:
                    found += self.examples(kind)[:2]
                    found += (
                        [cast(Any, kind)(copy.copy(value))] if type(value) in (*SCALARS, *BRACKETS) else []
                    )
        return found

    def _errors(self) -> list[BaseException]:
        """For a function to raise: those that the code catches, and one that it may not."""
        made = (self.examples(kind)[:4] or [build(kind)] for kind in (*self._caught, RuntimeError))
        return [error for some in made for error in some]

    def _of_type(self, *kinds: type) -> list[Any]:
        return [constant for constant in self.constants if type(constant) in kinds][:8]

    def _near(self, value: Any, options: list[Any], depth: int) -> Iterator[Variation]:
        kind = type(value)
        content = temporary_content(value)
        if content is not None:
            texts = list(dict.fromkeys(self._texts(content.decode("latin-1"), depth)))[:50]
            yield from (Variation(kind(a_file(os.path.basename(value), text.encode()))) for text in texts)
        if isinstance(value, pathlib.PurePath):
            yield from map(
                Variation, (value.parent, value / "a.b.c", kind("a"), kind(".a"), value / ".." / "b")
            )
        elif kind in (str, bytes, bytearray, memoryview):
            texts = list(dict.fromkeys(self._texts(value if kind is str else bytes(value), depth)))
            yield from (Variation(kind(text)) for text in texts)
        elif kind in (int, float, decimal.Decimal):
            yield from (Variation(kind(number)) for number in self._numbers(value, depth))
        elif kind in (io.StringIO, io.BytesIO):
            yield from (Variation(kind(text)) for text in dict.fromkeys(self._texts(value.getvalue(), depth)))
        elif kind is bool:
            yield Variation(not value)
        elif isinstance(value, enum.Enum):
            yield from map(Variation, list(type(value))[:6])
        elif kind in (date, datetime, timedelta, time):
            yield from map(Variation, _times(value))
        elif kind in (Callback, types.FunctionType):
            yield from (Variation(Callback(result)) for result in (None, 0, True))
        elif depth == 0 or is_closed(kind):
            return
        elif kind in (dict, collections.OrderedDict):
            yield from self._mappings(value, _item_hint(options, 1), depth)
        elif kind in (list, tuple, set, frozenset, collections.deque, Stream, AsyncStream):
            yield from self._sequences(value, options, depth)
        elif kind.__module__ != Stream.__module__:
            yield from self._objects(value, depth)

    def _numbers(self, value: Any, depth: int) -> list[Any]:
        constants = self._of_type(int, float)
        near = [number + step for number in constants for step in (0, 1, -1) if abs(number) < 2**57]
        edges = [0, value + 1, value - 1, -value, 1, -1, *near]
        if type(value) is float:
            edges += [_NAN, float("inf"), -0.0, 0.5, 2.5, value + 0.1]
        elif type(value) is decimal.Decimal:
            edges += [value + decimal.Decimal("0.5"), decimal.Decimal("1.10")]
        if depth > 1:
            edges += [2, value * 2, 10, 100, *(n**p for n in constants if 1 < n <= 16 for p in (2, 3, 5))]
        return edges

    def _texts(self, text: Any, depth: int) -> Iterator[Any]:
        def like(word: str) -> Any:
            return word if type(text) is str else word.encode()

        space, middle = like(" "), len(text) // 2
        yield from (text[:0], text[:-1], text[1:], text.swapcase(), space + text + space, text + like("\n"))
        yield from (text[:1], text[::-1], space, text.lower(), text.upper(), text[:200] * 2, like("x"))
        yield from [like(a_file("a.txt", b"a\nb\n"))] if "path" in self._names else []
        yield from map(like, self.matches if depth > 1 else ())
        if depth > 1 and text[:1] in (like("{"), like("[")):
            yield from map(like, self._documents(text))
        pieces = re.findall(like(r"\d+|[^\W\d]+|[\W]"), text[:400])
        cuts = [0, *itertools.accumulate(map(len, pieces))]
        spans = list(zip(cuts, cuts[1:]))[:: len(cuts) // 10 + 1] if depth > 1 and pieces[1:] else []
        yield from map(like, _ODD_TEXTS if depth > 1 else ())
        for start, end in spans:  # as a parser would see them
            head, piece, tail = text[:start], text[start:end], text[end:]
            others = (text[:0], piece * 2, space + piece, like("0") if piece.isdigit() else piece.swapcase())
            yield from (head, head + text[-1:], *(head + other + tail for other in others))
        for word in self._of_type(type(text))[:3]:
            yield from (text[:start] + word + text[at:] for start, end in spans for at in (start, end))
        for word in self._of_type(type(text))[: 8 if depth > 1 else 3]:
            yield from (word, word + text, text + word, text[:middle] + word + text[middle:], word.swapcase())
            yield from (
                text.replace(word, word + word[-1:]),
                text.replace(word, word * 2),
                word + text + word,
            )
            yield from (text.replace(word, text[:0]), text + word + text + word + text)
        for size in self._of_type(int):
            if 0 < size <= _MAX_LENGTH:
                repeated = (text or like("a")) * (size // max(len(text), 1) + 2)
                yield from (repeated[: size + step] for step in (0, 1))

    def _documents(self, text: Any) -> Iterator[str]:
        """Other JSON, with a value of each type in each place."""
        with contextlib.suppress(ValueError):
            parsed = json.loads(text)
            for at in list(parsed if type(parsed) is dict else range(len(parsed)))[:4]:
                others: list[Any] = [None, 0, "", 1.5, True, [parsed[at]], {}]
                for other in others:
                    varied = copy.copy(parsed)
                    varied[at] = other
                    yield json.dumps(varied)

    def _sequences(self, value: Any, options: list[Any], depth: int) -> Iterator[Variation]:
        make = type(value)
        stream = value.stream if make is AsyncStream else value
        items = list(stream.items if type(stream) is Stream else value)
        declared = next((typing.get_args(o) for o in options if typing.get_origin(o) is tuple), (...,))
        record = make is tuple and (... not in declared or len({type(item) for item in items}) > 1)
        if not record:
            shapes = [[], items[:-1], items[1:], items[:1], items[::-1], items[:20] * 2, items[:1] + items]
            shapes += [[*items, 0]] if items and type(items[-1]) is int else []
            sizes = [size for size in self._of_type(int)[:3] if 1 < size < 300]
            shapes += [(items * (size + 1))[: size + step] for size in sizes for step in (0, 1)]
            shapes += [[word, *items] for word in self._of_type(*{type(item) for item in items})[:4]]
            if items and all(map(inspect.isroutine, items)):
                shapes[:0] = [[Callback(first), Callback(not first), *items] for first in (True, False)]
                yield from [Variation(after_once(Callback(None)))] if make is list else []
            yield from (Variation(make(shape)) for shape in shapes)
            if not items and _item_hint(options, 0) in (UNTYPED, UNREADABLE):
                yield from (Variation(make(guess), True) for guess in (["b", "a"], [2, 1], [("a", 1)]))
            yield from (Variation(make(tied)) for tied in _ties(items))
        for at in sorted({0, len(items) - 1, *range(len(items) if record else 0)})[:6] if items else ():
            hint = declared[at] if record and len(declared) == len(items) else _item_hint(options, 0)
            for item, foreign in self.vary(items[at], hint, depth - 1):
                with contextlib.suppress(TypeError):
                    yield Variation(make([*items[:at], item, *items[at + 1 :]]), foreign)

    def _mappings(self, value: Any, hint: Any, depth: int) -> Iterator[Variation]:
        make, pairs = type(value), list(value.items())
        words = self._of_type(*{type(key) for key in value} or {str})
        keys = list(dict.fromkeys([*(word for word in words if word in value), *list(value)[:2]]))
        sample = pairs[0][1] if pairs else "a"
        yield from (Variation(make(shape)) for shape in ([], pairs[::-1], pairs[:1]))
        yield from (Variation(make(pair for pair in pairs if pair[0] != key)) for key in keys)
        for key in (*words, *(v.value for old in keys[:1] for v in self.vary(old, UNREADABLE, 0)[:5])):
            yield Variation(make([*pairs, (key, value.get(key, sample))]), key in words and hint is UNTYPED)
        for key in keys:
            for item, foreign in self.vary(value[key], hint, depth - 1):
                yield Variation(make([*pairs, (key, item)]), foreign)

    def _objects(self, value: Any, depth: int) -> Iterator[Variation]:
        kind, attributes = type(value), attributes_of(value)
        hints = attribute_hints(kind)
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            named = [name for name in self._names if name in kind._fields]
            for name in named or kind._fields[:6]:
                varied = self.vary(getattr(value, name), hints.get(name, UNREADABLE), depth - 1)
                yield from (Variation(value._replace(**{name: part}), foreign) for part, foreign in varied)  # type: ignore[attr-defined]
            return
        if (base := container_of(kind)) in (list, tuple, set, frozenset, dict):
            for contents, foreign in self._near(base(*contents_of(value)), [UNREADABLE], depth):
                yield Variation(build(kind, contents, **attributes), foreign)
        if kind is types.SimpleNamespace:  # which promises no attribute
            for gone in (name for name in self._names if name in attributes):
                yield Variation(kind(**{name: part for name, part in attributes.items() if name != gone}))

    def _other_types(self, value: Any) -> list[Any]:
        """What a caller might pass in its place, where no annotation forbids it."""
        kind = type(value)
        methods = [name for name in self._names if hasattr(kind, name) and not name.startswith("_")]
        others: list[Any] = (
            [Duck(value, *methods)] if kind in (list, dict) or (methods and kind is str) else []
        )
        if kind in (list, tuple, set):
            others += [Stream(value), tuple(value), collections.UserList(value), list(value)]
            others += [
                collections.deque(value),
                dict.fromkeys(item for item in value if _is_hashable(item)),
            ]
        elif hasattr(kind, "keys") and hasattr(kind, "__getitem__"):
            with contextlib.suppress(Exception):
                pairs = dict(value)
                for some in (pairs, {**dict.fromkeys(self._of_type(str)[:2], "a"), **pairs}):
                    others += [
                        Headers(some),
                        Row(some),
                        collections.defaultdict(int, some),
                        types.MappingProxyType(some),
                    ]
        elif kind is str:
            others += [value.encode(errors="replace"), Word.A, (value,)]
        elif kind in (int, float) and abs(value) < 2**53:
            others += [float(value), decimal.Decimal(value)]
        elif callable(value):
            others += [Callback(), types.SimpleNamespace(__call__=Callback())]
        if kind.__dictoffset__ and not (
            is_closed(kind) or hasattr(kind, "__bool__") or hasattr(kind, "__len__")
        ):
            with contextlib.suppress(Exception):
                others += [build(falsy(kind), *contents_of(value), **attributes_of(value))]
        return [*others, *(self._unlike if kind in SCALARS else [None, 0])]


def rebuilt(value: Any, attributes: dict[str, Any]) -> Any:
    """An object like `value` with other attributes."""
    return build(type(value), *contents_of(value), **attributes)


def _times(value: Any) -> list[Any]:
    """Dates, times and durations near one, and those at which something starts or ends."""
    kind, day = type(value), timedelta(1)
    found = [] if kind is time else [value + day * days for days in (1, -1, 0.00001)]
    if kind is timedelta:
        return [value * 0, -value, *found, day * 30, timedelta(microseconds=1), timedelta(999_999, 0, 1)]
    if kind is not date:
        found += [value.replace(hour=0, minute=0, second=0, microsecond=0), value.replace(microsecond=1)]
        found += [value.replace(tzinfo=None if value.tzinfo else timezone.utc)]
    days = [] if kind is time else [(2020, 2, 29), (2021, 1, 31), (2021, 1, 1), (2020, 12, 31)]
    return found + [value.replace(*parts) for parts in days]


def _is_hashable(value: Any) -> bool:
    return type(value) in SCALARS or (type(value) is tuple and all(map(_is_hashable, value)))


def _item_hint(options: list[Any], position: int) -> Any:
    """Of the items of a container, which for an untyped one are untyped."""
    for option in options:
        arguments = typing.get_args(option)
        if len(arguments) > position and typing.get_origin(option) is not typing.Literal:
            return arguments[position]
    return UNREADABLE if UNREADABLE in options else UNTYPED


def _ties(items: list[Any]) -> Iterator[list[Any]]:
    """Lists in which two items differ, and yet are equal in one respect."""
    first: Any = items[0] if items else None
    if type(first) in (tuple, list) and len(items) > 1 and type(items[1]) is type(first):
        for at in range(min(len(first), len(items[1]), 4)):
            yield [first, type(first)([*items[1][:at], first[at], *items[1][at + 1 :]]), *items[2:]]
    elif type(first) is dict and len(items) > 1 and type(items[1]) is dict:
        yield from ([first, {**items[1], key: first[key]}, *items[2:]] for key in list(first)[:4])
    elif type(first) is str:
        yield from ([*items, other] for other in (first.swapcase(), first[::-1], max(items, key=len)[::-1]))
    elif type(first) in (int, float):
        yield [*items, -first]
        yield from [[0.1, 0.2, 0.3]] if type(first) is float else []  # whose sum depends on the order
    elif len(items) > 1 and type(items[1]) is type(first) and not is_closed(type(first)):
        for name, part in list(attributes_of(first).items())[:4]:
            yield [first, rebuilt(items[1], {**attributes_of(items[1]), name: part}), *items[2:]]
