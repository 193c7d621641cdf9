"""Values as text that is equal for equal values, whatever their addresses."""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import io
import itertools
import re
import types
import typing
from typing import Any, Callable, Mapping

SCALARS = frozenset({type(None), bool, int, float, complex, str, bytes})
BRACKETS: dict[type, tuple[str, str]] = {
    list: ("[", "]"),
    tuple: ("(", ")"),
    set: ("{", "}"),
    dict: ("{", "}"),
}
_SEQUENCES = (list, tuple, set, frozenset, collections.deque, bytearray)
_NAMED = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)
# Objects of these packages hold caches, locks or the test runner, so they are known by their `repr`.
_CLOSED = re.compile(
    r"(?:pathlib|uuid|ipaddress|fractions|logging|_?threa\w+|_?asyncio|concurrent|selectors|socket|ssl|weakref"
    r"|typing|_pytest|pluggy|unittest\.(?:case|result|suite)|_frozen\w+)\b"
)
# Packages whose objects are values, or have effects that are watched in other ways.
_VALUES = re.compile(
    r"(?:builtins|_?(?:io|thread|hashlib|struct|csv)|re|datetime|decimal|collections|itertools|pathlib|uuid"
    r"|ipaddress|fractions|logging|typing|abc|enum|posix|os)\b"
)
_ADDRESS = re.compile(r" (?:at|id=)\s*'?(?:0x[0-9a-f]+|\d+)'?|(?<=0x)[0-9a-f]{9,}")
_MAX_PARTS = 4000
_T = typing.TypeVar("_T")


def by_class(function: Callable[[type], _T]) -> Callable[[type], _T]:
    """Remember what the function says of each class."""
    return functools.lru_cache(maxsize=None)(function)


@by_class
def is_closed(kind: type) -> bool:
    """Whether the inside of such an object is left alone."""
    if kind in SCALARS or issubclass(kind, (*_NAMED, enum.Enum, types.FrameType, types.TracebackType)):
        return True
    return bool(_CLOSED.match(str(kind.__module__))) and not issubclass(kind, (dict, *_SEQUENCES))


@by_class
def is_opaque(kind: type) -> bool:
    """Whether such an object has state that cannot be read, as a connection or a thread has."""
    is_native = not (kind.__dictoffset__ or slots_of(kind) or container_of(kind))
    return (is_native or is_closed(kind)) and not _VALUES.match(str(kind.__module__))


@by_class
def slots_of(kind: type) -> list[Any]:
    """The descriptors of the slots that Python classes declare."""
    members = (m for base in kind.__mro__ if "__slots__" in vars(base) for m in vars(base).values())
    return [member for member in members if isinstance(member, types.MemberDescriptorType)]


def dict_of(value: Any) -> dict[str, Any]:
    """The object's own `__dict__`, read without running its code."""
    try:
        found = object.__getattribute__(value, "__dict__") if type(value).__dictoffset__ else {}
    except Exception:
        return {}
    return found if isinstance(found, dict) else {}


def attributes_of(value: Any) -> dict[str, Any]:
    """What its `__dict__` and its slots hold."""
    found = dict(dict_of(value))
    for slot in slots_of(type(value)):
        with contextlib.suppress(AttributeError):
            found[slot.__name__] = slot.__get__(value)
    return found


@by_class
def container_of(kind: type) -> Any:
    """The built-in container that a class is or extends, if any."""
    bases = (collections.OrderedDict, dict, *_SEQUENCES, io.StringIO, io.BytesIO)
    return next((base for base in bases if issubclass(kind, base)), None)


def items_of(value: Any) -> list[Any]:
    """A container's items; for a dict, each key and then its value."""
    base = container_of(type(value))
    if base is None:
        return []
    if issubclass(base, dict):
        return [part for pair in base.items(value) for part in pair]
    if issubclass(base, io.IOBase):
        return [] if value.closed else [value.getvalue(), value.tell()]
    return list(base.__iter__(value))


def scalar_in(value: Any) -> Any:
    """The plain string or number in an object of a class that extends one."""
    base: Any = next(base for base in type(value).__mro__ if base in SCALARS)
    return base.__getnewargs__(value)[0]


def contents_of(value: Any) -> list[Any]:
    """The arguments with which its built-in base would make it."""
    if isinstance(value, (str, bytes, int, float)):
        return [scalar_in(value)]
    base, items = container_of(type(value)), items_of(value)
    return [list(zip(items[::2], items[1::2])) if issubclass(base, dict) else items] if base else []


def hint_form(hint: Any) -> str:
    """An annotation, with the spellings of one type made the same."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if isinstance(hint, (list, tuple)):
        return f"[{', '.join(map(hint_form, hint))}]"
    if isinstance(hint, typing.ForwardRef):
        return repr(hint.__forward_arg__)
    if origin is None:
        hint = type(None) if hint is None else hint
        return f"{hint.__module__}.{hint.__qualname__}" if isinstance(hint, type) else plain(hint)
    if origin is typing.Literal:
        return " | ".join(
            sorted({repr(value) if value is not None else hint_form(None) for value in arguments})
        )
    if origin is typing.Union or origin is getattr(types, "UnionType", None):
        return " | ".join(sorted({part for one in arguments for part in hint_form(one).split(" | ")}))
    bare = not arguments or getattr(hint, "_special", False)
    return hint_form(origin) + ("" if bare else hint_form(arguments).replace(" | ", "|"))


def plain(value: Any) -> str:
    """Its `repr`, with no address."""
    try:
        return _ADDRESS.sub("", repr(value))
    except Exception:
        return f"<{type(value).__name__}>"


class Describer:
    """Describes several values, so that an object met twice shows as the same one."""

    def __init__(
        self, known: Mapping[int, str] | None = None, use: Callable[[Any], Any] | None = None
    ) -> None:
        self._known = known or {}  # id -> name, for objects that are not to be spelled out
        self._use = use  # gives what an iterator or function does, or None
        self._seen: dict[int, tuple[int, Any]] = {}
        self._parts = 0

    def __call__(self, value: Any, depth: int = 12) -> str:
        """The value, or the name of a known one."""
        kind = type(value)
        self._parts += 1
        if kind is str and " at 0x" in value:
            return plain(value)
        if kind in SCALARS:
            return hex(value) if kind is int and value.bit_length() > 4000 else repr(value)
        if id(value) in self._known:
            return self._known[id(value)]
        if id(value) in self._seen:
            return f"<the same {kind.__name__} as #{self._seen[id(value)][0]}>"
        if depth == 0 or self._parts > _MAX_PARTS:
            return "..."
        if not (is_closed(kind) or kind in (tuple, frozenset, types.MethodType)):
            self._seen[id(value)] = len(self._seen) + 1, value
        used = self._use(value) if self._use else None
        if used is not None:
            return f"<{kind.__name__} giving {self(used, depth - 1)}>"
        return self.inside(value, depth)

    def inside(self, value: Any, depth: int = 12) -> str:
        """What an object holds now, even if it is a known one."""
        kind = type(value)
        special = self._special(value, depth - 1)
        if special is not None:
            return special
        base = container_of(kind)
        items = items_of(value)
        if base in (set, frozenset):
            items.sort(key=plain)
        parts = [self(item, depth - 1) for item in items[:_MAX_PARTS]] + ["..."] * len(items[_MAX_PARTS:][:2])
        if base and issubclass(base, dict):
            parts = [f"{key}: {item}" for key, item in zip(parts[::2], parts[1::2])]
        if kind in BRACKETS and (parts or kind is not set):
            opening, closing = BRACKETS[kind]
            return opening + ", ".join(parts) + ("," if kind is tuple and len(parts) == 1 else "") + closing
        if issubclass(kind, BaseException):
            parts = [self(part, depth - 1) for part in value.args]
        elif base is None and not kind.__dictoffset__ and not slots_of(kind):
            return plain(value)
        elif issubclass(kind, (str, bytes, int, float)):
            parts = [repr(scalar_in(value))]
        named = sorted(attributes_of(value).items(), key=lambda pair: str(pair[0]))
        parts += [f"{name}={self(part, depth - 1)}" for name, part in named]
        return f"{kind.__name__}({', '.join(parts)})"

    def _special(self, value: Any, depth: int) -> str | None:
        kind = type(value)
        if issubclass(kind, type) or kind.__name__.endswith(
            ("Alias", "UnionType", "_CallableType", "_TupleType")
        ):
            with contextlib.suppress(Exception):
                return hint_form(value)
        if kind is types.FunctionType:
            return "<function>" if "<" in value.__qualname__ else f"<{value.__module__}.{value.__qualname__}>"
        if kind is types.MethodType:
            return f"<method {getattr(value, '__name__', '')} of {self(value.__self__, depth)}>"
        if kind is functools.partial:
            return f"partial{self((value.func, value.args, value.keywords), depth)}"
        if kind is memoryview:
            return f"memoryview({bytes(value)!r})"
        if kind is re.Pattern:
            return f"re.compile({value.pattern!r}, {value.flags})"
        if issubclass(kind, (types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType)):
            return f"<{kind.__name__}>"
        return plain(value) if is_closed(kind) else None


def _held_by(value: Any) -> Any:
    """What an iterator gives, the variables of a decorator's wrapper, or pytest's note on a fixture or a test."""
    if type(value) in (zip, map, filter, enumerate, types.GeneratorType):
        return list(itertools.islice(value, _MAX_PARTS))
    if type(value) is types.FunctionType:
        cells = zip(value.__code__.co_freevars, value.__closure__ or ())
        return {
            name: cell.cell_contents
            for name, cell in cells
            if name != "__class__" and not repr(cell).endswith("empty>")
        } or None
    if not str(type(value).__module__).startswith("_pytest."):
        return None
    held = dict_of(value)
    if held.get("name") != "parametrize" or len(held.get("args", ())) != 2:
        return held.get("_fixture_function_marker")
    names, rows = held["args"]
    is_single = isinstance(names, str) and "," not in names
    names = re.findall(r"\w+", names) if isinstance(names, str) else list(names)
    is_listed = type(rows) in (list, tuple)
    rows = (
        [[row] if is_single else list(row) if type(row) in (list, tuple) else row for row in rows]
        if is_listed
        else rows
    )
    return names, rows, held["kwargs"]


def describe_made(value: Any) -> str:
    """One value that an import has made."""
    return Describer(use=_held_by)(value)


def describe(value: Any) -> str:
    """One value, on its own."""
    return Describer()(value)
