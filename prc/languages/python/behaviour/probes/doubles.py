"""Arguments that note how they are used, and objects of other types than a function's tests passed."""

from __future__ import annotations

import collections
import contextlib
import enum
import importlib
import inspect
import os
import pathlib
import sys
import tempfile
import types
import zlib
from typing import Any, Iterator

from .describing import by_class, describe, dict_of, plain, slots_of

EVENTS: list[str] = []  # what the running call has done to the world outside it, in order


class Callback:
    """A function that notes its calls, and returns or raises `result`, or with `...` returns its first argument."""

    def __init__(self, result: Any = ...) -> None:
        self.result, self.__name__ = result, "callback"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        EVENTS.append(f"called {plain(self)} with {describe((args, kwargs) if kwargs else args)}")
        if isinstance(self.result, BaseException):
            raise self.result.with_traceback(None)
        return (args[0] if args else None) if self.result is ... else self.result

    def __repr__(self) -> str:
        return "Callback()" if self.result is ... else f"Callback({self.result!r})"


class Once(Callback):
    """A handler that takes itself off its list when it is called."""

    handlers: list[Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self.handlers[:] = [one for one in self.handlers if one is not self]
        return super().__call__(*args, **kwargs)

    def __repr__(self) -> str:
        return "Once()"


def after_once(*others: Any) -> list[Any]:
    """A list of handlers that starts with such a one."""
    first = Once(None)
    first.handlers = [first, *others]
    return first.handlers


class Stream:
    """A generator that notes when it is advanced or closed."""

    def __init__(self, items: Any) -> None:
        self.items, self.taken = tuple(items), 0

    def __iter__(self) -> Stream:
        return self

    def __next__(self) -> Any:
        if self.taken >= len(self.items):
            raise StopIteration
        self.taken += 1
        EVENTS.append(f"took item {self.taken} of the generator")
        return self.items[self.taken - 1]

    def send(self, value: Any) -> Any:
        EVENTS.append(f"sent {describe(value)} to the generator")
        return next(self)

    def throw(self, error: Any, *_: Any) -> Any:
        EVENTS.append("threw into the generator")
        raise error

    def close(self) -> None:
        EVENTS.append("closed the generator")
        self.taken = len(self.items)

    def __repr__(self) -> str:
        return f"Stream({list(self.items)!r})"


class AsyncStream:
    """The same for `async for`."""

    def __init__(self, items: Any) -> None:
        self.stream = Stream(items)

    def __aiter__(self) -> AsyncStream:
        return self

    async def __anext__(self) -> Any:
        for item in self.stream:
            return item
        raise StopAsyncIteration

    def __repr__(self) -> str:
        return f"Async{self.stream!r}"


class Headers:
    """A mapping that iterates over its pairs, as the header classes of many libraries do."""

    def __init__(self, pairs: Any) -> None:
        self.pairs = dict(pairs)

    def __getattr__(self, name: str) -> Any:
        if name in ("keys", "values", "items", "get"):
            return getattr(self.pairs, name)
        raise AttributeError(name)

    def __getitem__(self, key: Any) -> Any:
        return self.pairs[key]

    def __contains__(self, key: Any) -> bool:
        return key in self.pairs

    def __iter__(self) -> Iterator[Any]:
        return iter(self.pairs.items())

    def __len__(self) -> int:
        return len(self.pairs)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.pairs!r})"


class Row(Headers):
    """A mapping that iterates over its values, and looks among them for `in`, as a database row does."""

    def __contains__(self, value: Any) -> bool:
        return value in self.pairs.values()

    def __iter__(self) -> Iterator[Any]:
        return iter(self.pairs.values())


class Duck:
    """Like `value`, but with no other methods than those named."""

    def __init__(self, value: Any, *methods: str) -> None:
        self._value, self._methods = value, methods

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._methods:
            raise AttributeError(name)
        return getattr(self._value, name)

    def __getitem__(self, key: Any) -> Any:
        return self._value[key]

    def __contains__(self, key: Any) -> bool:
        return key in self._value

    def __iter__(self) -> Iterator[Any]:
        yield from self._value

    def __len__(self) -> int:
        return len(self._value)

    def __repr__(self) -> str:
        return f"Duck({', '.join(map(repr, (self._value, *self._methods)))})"


class Anything:
    """Equal to everything, as the wildcards of matchers and the columns of query builders are."""

    def __eq__(self, other: object) -> bool:
        return True

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "Anything()"


class Column:
    """Its comparisons give objects and not `bool`, as those of arrays and query builders do."""

    def __init__(self, truth: bool = True) -> None:
        self.truth = truth

    def __eq__(self, other: object) -> Any:
        return Column(False)

    def __ne__(self, other: object) -> Any:
        return Column(True)

    def __bool__(self) -> bool:
        return self.truth

    def __repr__(self) -> str:
        return "Column()" if self.truth else "Column(False)"


class Word(str, enum.Enum):
    """A string whose `str` is not its text."""

    A = "a"

    def __repr__(self) -> str:
        return "Word.A"


@by_class
def falsy(kind: type) -> type:
    """A subclass whose objects are false, as empty containers are."""
    return type(f"falsy({kind.__name__})", (kind,), {"__bool__": lambda _: False, "__module__": __name__})


@by_class
def subclass(kind: type) -> type:
    """One that adds nothing."""
    return type(f"subclass({kind.__name__})", (kind,), {"__module__": __name__})


def a_file(name: str, content: bytes) -> str:
    """The path of a temporary file, which leads through a symbolic link."""
    folder = os.path.join(tempfile.gettempdir(), f"prc-{zlib.crc32(content):x}")
    os.makedirs(f"{folder}.d", exist_ok=True)
    with contextlib.suppress(FileExistsError):
        os.symlink(f"{folder}.d", folder)
    path = os.path.join(folder, name)
    if temporary_content(path) != content:
        pathlib.Path(f"{folder}.{os.getpid()}").write_bytes(content)
        os.rename(f"{folder}.{os.getpid()}", path)  # other processes may be reading it
    return path


def temporary_content(value: Any) -> bytes | None:
    """If the value is the path of a small temporary file."""
    path = str(value) if type(value) is str or isinstance(value, pathlib.PurePath) else ""
    if not (path.startswith("/tmp/") and os.path.isfile(path) and os.path.getsize(path) < 10_000):
        return None
    with open(path, "rb") as file:
        return file.read()


def module_in(folder: str, name: str) -> types.ModuleType:
    """A module of the tests, which their runner finds in that folder of the project."""
    sys.path.append(folder)
    return importlib.import_module(name)


def codes_in(module: types.ModuleType, name: str) -> list[types.CodeType]:
    """The code of each function of that name, however deep in the module."""
    path = pathlib.Path(module.__file__ or "")
    found = [compile(path.read_bytes(), path, "exec", dont_inherit=True)]
    for code in found:
        found += [part for part in code.co_consts if isinstance(part, types.CodeType)]
    return [code for code in found if code.co_name == name]


def local_function(module: types.ModuleType, name: str, index: int, defaults: Any, keywords: Any) -> Any:
    """One that cannot be imported. The variables of its closure are still to be set."""
    code = codes_in(module, name)[index]
    function = types.FunctionType(
        code, vars(module), name, defaults, tuple(types.CellType() for _ in code.co_freevars)
    )
    function.__kwdefaults__ = keywords
    return function


def build(kind: Any, /, *contents: Any, **attributes: Any) -> Any:
    """An object with these attributes, made without its constructor."""
    base = next(base for base in kind.__mro__ if inspect.isbuiltin(vars(base).get("__new__")))
    made = base.__new__(kind, *contents)
    if contents and base.__init__ is not object.__init__:
        (collections.OrderedDict if issubclass(kind, collections.OrderedDict) else base).__init__(
            made, *contents
        )
    return fill(made, **attributes)


def fill(made: Any, /, **attributes: Any) -> Any:
    """Set attributes without running the object's own code."""
    slots = {slot.__name__: slot for slot in slots_of(type(made))}
    for name, value in attributes.items():
        if name in slots:
            slots[name].__set__(made, value)
        else:
            dict_of(made)[name] = value
    return made
