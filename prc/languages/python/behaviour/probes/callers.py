"""The call by which a test entered the project. Its arguments vary all that lies between, and keep it consistent."""

from __future__ import annotations

import contextlib
import inspect
import types
from typing import Any

from .processes import project_path
from .sources import is_importable


def outermost_caller(frame: Any) -> tuple[Any, dict[str, Any]] | None:
    """The first function of the project on the way to a frame that has a name, and its parameters as they are now."""
    own = []
    while frame := frame.f_back:
        if project_path(frame.f_code.co_filename) and is_importable(frame.f_globals.get("__name__", "")):
            own.append(frame)
    for frame in reversed(own):
        with contextlib.suppress(Exception):
            variables = frame.f_locals
            arguments = {name: variables[name] for name in _parameters(frame.f_code)}
            return _function_of(frame, next(iter(arguments.values()), None)), arguments
    return None


def entry_for(function: Any, changed: Any) -> dict[str, Any]:
    """What the host would say of such a function. The constants and names are those near the change."""
    code, names = function.__code__, function.__qualname__.split(".")
    parameters = _parameters(code)
    receiver = parameters[0] if names[1:] and parameters[:1] in (["self"], ["cls"]) else None
    return {
        **changed,
        "path": project_path(code.co_filename),
        "line": -code.co_firstlineno,
        "outer": -code.co_firstlineno,
        "names": names,
        "inner": [],
        "lines": [],
        "public": not any(name.startswith("_") and not name.endswith("__") for name in names),
        "asks": False,
        "expected": [],
        "parameters": parameters,
        "near": parameters,
        "starred": parameters[code.co_argcount + code.co_kwonlyargcount :],
        "receiver": receiver,
        "takes_class": receiver == "cls",
        "hints": function.__annotations__,
        "kinds": [],
        "sends": False,
    }


def _parameters(code: types.CodeType) -> list[str]:
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    return list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred])


def _function_of(frame: types.FrameType, first: Any) -> Any:
    """Raises `StopIteration` if neither its module nor the class of its first argument holds it."""
    classes = (first if issubclass(type(first), type) else type(first)).__mro__
    found = [space.get(frame.f_code.co_name) for space in (frame.f_globals, *map(vars, classes))]
    found += [getattr(one, way, None) for one in found for way in ("__func__", "__wrapped__", "fget")]
    functions = (one for one in found if type(one) is types.FunctionType and "<" not in one.__qualname__)
    return next(one for one in functions if one.__code__ is frame.f_code)
