"""Source code that builds given values again, as far as that can be done."""

from __future__ import annotations

import collections
import contextlib
import enum
import functools
import inspect
import keyword
import logging
import math
import os
import re
import sys
import types
from typing import Any, Iterable, Mapping

from . import doubles
from .describing import BRACKETS, SCALARS, attributes_of, container_of, contents_of, dict_of, is_closed
from .processes import WORKSPACE

_MAX_OBJECTS = 600


class Writer:
    """Gives an expression for each value, and collects the imports and statements that must come first."""

    def __init__(self, depth: int = 9, exact: bool = False) -> None:
        self._depth = depth
        self.exact = exact  # the tests' own classes and any local function are written, not stood in for
        self.variables = {**vars(doubles), "sys": sys}  # as they are once the statements have run
        self.imports: set[str] = set()
        self.statements: list[str] = []
        self._variables: dict[int, str] = {}
        self._kept: list[Any] = []  # so that no id is used twice

    def __call__(self, value: Any, depth: int | None = None) -> str:
        """Raises an exception if the value cannot be written. An attribute that cannot is left out."""
        kind, depth = type(value), self._depth if depth is None else depth
        content = doubles.temporary_content(value)
        if content is not None:
            return f"{self(kind)}(a_file({os.path.basename(value)!r}, {content!r}))"
        if kind is str and value.startswith("/tmp/prc-"):
            raise ValueError("it lies in a folder that a fresh run will not have")
        if value is math.nan:  # which may have to be one object
            return self.name_of("math", "nan")
        if kind is float and repr(value) in ("nan", "inf", "-inf"):
            return f"float('{value}')"
        if kind in SCALARS or kind is range or value is ... or kind is doubles.Word:
            return repr(value)
        if id(value) in self._variables:
            return self._variables[id(value)]
        if depth < 0:
            raise ValueError("too deep")
        if kind is list and value and type(value[0]) is doubles.Once:
            return f"after_once(*{self(value[1:], depth)})"
        if kind in (list, tuple, set, dict) and (value or kind is not set):
            return self._display(value, depth - 1)
        return (
            self._named(value)
            or self._code(value, depth - 1)
            or self._special(value, depth - 1)
            or self._object(value, depth - 1)
        )

    def set_outside(self, edits: Iterable[Any], context: Mapping[Any, Any]) -> None:
        """Add statements for what the arguments do not hold: context variables, and edits to globals."""
        for variable, value in context.items():
            with contextlib.suppress(Exception):
                self._state(f"{self._held(variable, list(sys.modules))}.set({self(value)})")
        for owner, part, value in edits:
            name = self._held(owner, list(sys.modules))
            if name and isinstance(owner, dict):
                self._state(f"{name}[{part!r}] = {self(value)}")
            elif name:
                self._state(f"fill({name}, {part}={self(value)})")

    def _state(self, statement: str) -> None:
        exec(statement, self.variables)
        self.statements.append(statement)

    def name_of(self, module: str, name: str) -> str:
        """A dotted name, whose module the test will import."""
        if module in ("builtins", doubles.__name__):
            return name
        if not is_importable(module):
            path = os.path.splitext(sys.modules[module].__file__ or "")[0].replace("/__init__", "")
            folder = os.path.relpath(path[: -len(module)], WORKSPACE)
            return f"module_in({folder!r}, {module!r}).{name}"
        exec(f"import {module}", self.variables)
        self.imports.add(module)
        return f"sys.modules[{module!r}].{name}" if _is_hidden(module) else f"{module}.{name}"

    def _display(self, value: Any, depth: int) -> str:
        if type(value) is dict:
            return "{" + ", ".join(f"{self(k, depth)}: {self(v, depth)}" for k, v in value.items()) + "}"
        opening, closing = BRACKETS[type(value)]
        comma = "," if type(value) is tuple and len(value) == 1 else ""
        return opening + ", ".join(self(item, depth) for item in value) + comma + closing

    def _named(self, value: Any) -> str | None:
        """A class, a function, or an object that its module holds, such as a sentinel."""
        if isinstance(value, enum.Enum):
            return f"{self(type(value))}" + (
                f".{value.name}" if _is_name(str(value.name or "")) else f"({value.value!r})"
            )
        if isinstance(value, logging.Logger):
            return f"{self.name_of('logging', 'getLogger')}({value.name!r})"
        if isinstance(value, types.ModuleType):
            return self.name_of(value.__name__, "")[:-1]
        if value is type(None):
            return "type(None)"
        with contextlib.suppress(Exception):
            found: Any = sys.modules[value.__module__]
            for part in value.__qualname__.split("."):
                found = getattr(found, part)
            found = found if found is value else found.__supertype__  # the class that a fixed clock replaces
            if found is value and (self.exact or is_importable(value.__module__)):
                return self.name_of(value.__module__, value.__qualname__)
        return self._held(
            value, list(sys.modules) if type(value) is object else [str(type(value).__module__)]
        )

    def _held(self, value: Any, homes: list[str]) -> str | None:
        for home in filter(is_importable, reversed(homes)):
            for name, held in list(dict_of(sys.modules[home]).items()):
                if held is value and name.isidentifier():
                    return self.name_of(home, name)
        return None

    def _code(self, value: Any, depth: int) -> str | None:
        """Functions, classes and mocks that no module holds."""
        kind = type(value)
        if kind is types.FunctionType:
            return (
                self._closure(value, depth)
                if self.exact
                else f"fill(Callback(), __name__={value.__name__!r})"
            )
        if isinstance(value, type) and value.__module__ == doubles.__name__:
            return f"{value.__name__.partition('(')[0]}({self(value.__mro__[1], depth + 1)})"
        if isinstance(value, type):  # one that a test defined may add little to its base
            return self._local_class(value, depth) if self.exact else self(value.__mro__[1], depth + 1)
        if kind is types.MethodType:
            return f"{self(value.__self__, depth)}.{value.__name__}"
        if kind is functools.partial:
            return f"{self(kind)}(*{self([value.func, *value.args], depth)}, **{self(value.keywords, depth)})"
        if kind in (classmethod, staticmethod, property):
            parts = [value.fget, value.fset] if kind is property else [value.__func__]
            return f"{kind.__name__}(*{self(parts, depth + 2)})"
        if kind.__module__ == "unittest.mock" and hasattr(kind, "mock_calls"):
            return self._mock(value, depth)
        return None

    def _special(self, value: Any, depth: int) -> str | None:
        kind = type(value)
        if kind is doubles.Callback:
            return repr(value) if value.result is ... else f"Callback({self(value.result, depth)})"
        if kind in (doubles.Stream, doubles.AsyncStream):
            return f"{kind.__name__}({self(list(getattr(value, 'stream', value).items), depth)})"
        if kind is memoryview:
            return f"memoryview({bytes(value)!r})"
        if kind is re.Pattern:
            return f"{self.name_of('re', 'compile')}({value.pattern!r}, {value.flags})"
        if kind is re.Match:
            return f"{self(value.re)}.match({value.string!r}, {value.start()}, {value.endpos})"
        if kind is types.MappingProxyType:
            return f"{self.name_of('types', 'MappingProxyType')}({self(dict(value), depth)})"
        if kind is collections.defaultdict:
            return f"{self(kind)}({self(value.default_factory)}, {self(dict(value), depth)})"
        if kind.__module__ == "_thread":
            return self.name_of("threading", "RLock()")
        if kind.__module__ == "_io" and container_of(kind):
            return f"{self(kind)}({value.getvalue()!r})"
        return None

    def _assign(self, value: Any, made: str) -> str:
        self._kept.append(value)
        variable = f"{re.sub('[^a-z]', '', type(value).__name__.lower()) or 'object'}_{len(self._kept)}"
        self._state(f"{variable} = {made}")
        self._variables[id(value)] = variable
        return variable

    def _closure(self, function: Any, depth: int) -> str:
        code, module = function.__code__, sys.modules[function.__globals__["__name__"]]
        index = [one.co_firstlineno for one in doubles.codes_in(module, code.co_name)].index(
            code.co_firstlineno
        )
        parts = module, code.co_name, index, function.__defaults__, function.__kwdefaults__
        variable = self._assign(function, f"local_function({', '.join(self(part, depth) for part in parts)})")
        for at, cell in enumerate(function.__closure__ or ()):
            with contextlib.suppress(Exception):
                self._state(f"{variable}.__closure__[{at}].cell_contents = {self(cell.cell_contents, depth)}")
        return variable

    def _local_class(self, kind: Any, depth: int) -> str:
        made = f"type({kind.__name__!r}, {self(kind.__bases__, depth + 1)}, {{'__module__': {kind.__module__!r}}})"
        variable = self._assign(kind, made)
        for name, member in vars(kind).items():
            if not name.startswith("__") or inspect.isroutine(member):
                with contextlib.suppress(Exception):
                    self._state(f"setattr({variable}, {name!r}, {self(member, depth + 1)})")
        return variable

    def _mock(self, mock: Any, depth: int) -> str:
        """With what it was told to give, and none of its past calls."""
        held = dict_of(mock)
        told = {name: held.get(f"_mock_{name}") for name in ("return_value", "side_effect")}
        given = {**held["_mock_children"], **held}
        told.update((name, given[name]) for name in given if name[0] != "_" and name != "method_calls")
        variable = self._assign(mock, self.name_of("unittest.mock", f"{type(mock).__name__}()"))
        for name, part in told.items():
            if type(part).__name__ != "_SentinelObject":
                with contextlib.suppress(Exception):
                    self._state(f"{variable}.{name} = {self(part, depth)}")
        return variable

    def _object(self, value: Any, depth: int) -> str:
        kind, base, attributes = type(value), container_of(type(value)), attributes_of(value)
        if len(self._kept) > _MAX_OBJECTS:
            raise ValueError("too large")
        if is_closed(kind) or not (base or attributes or kind.__dictoffset__):
            maker, arguments = value.__reduce_ex__(2)[:2]
            return f"{self(maker, depth)}({', '.join(self(part, depth) for part in arguments)})"
        contents = list(value.args) if isinstance(value, BaseException) else contents_of(value)
        made = f"build({', '.join(self(part, depth) for part in (kind, *contents))})"
        variable, written = self._assign(value, made), []
        for name, part in attributes.items():
            with contextlib.suppress(Exception):
                text = self(part, depth)
                eval(text, self.variables)
                written.append(f"{name}={text}" if _is_name(name) else f"**{{{name!r}: {text}}}")
        if written:
            self._state(f"fill({variable}, {', '.join(written)})")
        return variable


def _is_name(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name) and not name.startswith("__")


def is_importable(module: str) -> bool:
    """Test modules are not: they may need their runner."""
    is_test = re.search(r"(?:^|\.)(?:tests?|conftest|__main__|test_\w*|\w*_tests?)(?:\.|$)", module)
    return module in sys.modules and not is_test and all(map(str.isidentifier, module.split(".")))


def _is_hidden(module: str) -> bool:
    """Whether its package has given the module's name to something else."""
    package, _, name = module.rpartition(".")
    return bool(package) and getattr(sys.modules.get(package), name, None) is not sys.modules.get(module)
