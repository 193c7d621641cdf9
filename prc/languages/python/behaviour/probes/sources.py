"""Source code that builds given values again, as far as that can be done."""

from __future__ import annotations

import collections
import contextlib
import enum
import keyword
import logging
import os
import re
import sys
import types
from typing import Any, Iterable, Mapping

from . import doubles
from .describing import BRACKETS, SCALARS, attributes_of, container_of, contents_of, dict_of, is_closed

_MAX_OBJECTS = 600


class Writer:
    """Gives an expression for each value, and collects the imports and statements that must come first."""

    def __init__(self, depth: int = 9) -> None:
        self._depth = depth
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
        if kind is float and repr(value) in ("nan", "inf", "-inf"):
            return f"float('{value}')"
        if kind in SCALARS or kind is range or value is ... or kind is doubles.Word:
            return repr(value)
        if id(value) in self._variables:
            return self._variables[id(value)]
        if depth < 0:
            raise ValueError("too deep")
        if kind in (list, tuple, set, dict) and (value or kind is not set):
            return self._display(value, depth - 1)
        return self._named(value) or self._special(value, depth - 1) or self._object(value, depth - 1)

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
            if found is value and _is_importable(value.__module__):
                return self.name_of(value.__module__, value.__qualname__)
        return self._held(
            value, list(sys.modules) if type(value) is object else [str(type(value).__module__)]
        )

    def _held(self, value: Any, homes: list[str]) -> str | None:
        for home in filter(_is_importable, reversed(homes)):
            for name, held in list(dict_of(sys.modules[home]).items()):
                if held is value and name.isidentifier():
                    return self.name_of(home, name)
        return None

    def _special(self, value: Any, depth: int) -> str | None:
        kind = type(value)
        if kind is types.MethodType:
            return f"{self(value.__self__, depth)}.{value.__name__}"
        if kind is types.FunctionType:
            return f"fill(Callback(), __name__={value.__name__!r})"
        if kind is doubles.Callback:
            return repr(value) if value.result is ... else f"Callback({self(value.result, depth)})"
        if kind in (doubles.Stream, doubles.AsyncStream):
            return f"{kind.__name__}({self(list(getattr(value, 'stream', value).items), depth)})"
        if kind is re.Pattern:
            return f"{self.name_of('re', 'compile')}({value.pattern!r}, {value.flags})"
        if kind is re.Match:
            return f"{self(value.re)}.match({value.string!r}, {value.start()}, {value.endpos})"
        if kind is types.MappingProxyType:
            return f"{self.name_of('types', 'MappingProxyType')}({self(dict(value), depth)})"
        if kind is collections.defaultdict:
            return f"{self(kind)}({self(value.default_factory)}, {self(dict(value), depth)})"
        if isinstance(value, type):  # one that a test defined, which may add little to its base
            return self(value.__mro__[1], depth + 1)
        if kind.__module__ == "_thread":
            return self.name_of("threading", "RLock()")
        if kind.__module__ == "_io" and container_of(kind):
            return f"{self(kind)}({value.getvalue()!r})"
        return None

    def _object(self, value: Any, depth: int) -> str:
        kind, base, attributes = type(value), container_of(type(value)), attributes_of(value)
        if len(self._kept) > _MAX_OBJECTS:
            raise ValueError("too large")
        if is_closed(kind) or not (base or attributes or kind.__dictoffset__):
            maker, arguments = value.__reduce_ex__(2)[:2]
            return f"{self(maker, depth)}({', '.join(self(part, depth) for part in arguments)})"
        contents = contents_of(value)
        made = f"build({', '.join(self(part, depth) for part in (kind, *contents))})"
        self._kept.append(value)
        variable = f"{re.sub('[^a-z]', '', kind.__name__.lower()) or 'object'}_{len(self._kept)}"
        self._state(f"{variable} = {made}")
        self._variables[id(value)], written = variable, []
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


def _is_importable(module: str) -> bool:
    """Test modules are not: they may need their runner."""
    is_test = re.search(r"(?:^|\.)(?:tests?|conftest|__main__|test_\w*|\w*_tests?)(?:\.|$)", module)
    return module in sys.modules and not is_test and all(map(str.isidentifier, module.split(".")))


def _is_hidden(module: str) -> bool:
    """Whether its package has given the module's name to something else."""
    package, _, name = module.rpartition(".")
    return bool(package) and getattr(sys.modules.get(package), name, None) is not sys.modules.get(module)
