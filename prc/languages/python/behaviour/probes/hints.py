"""Annotations, evaluated."""

from __future__ import annotations

import builtins
import contextlib
import sys
import types
import typing
from typing import Any

from .describing import by_class

UNTYPED: Any = type("Untyped", (), {})  # no annotation, or one that allows anything
UNREADABLE: Any = type("Unreadable", (), {})  # an annotation that cannot be evaluated here
TYPE_IMPORTS: dict[str, list[str]] = {}  # by module, its imports, with those that are only for type checkers


class Names(dict):  # type: ignore[type-arg]
    """A module's names as a type checker sees them. One that cannot be imported is an empty class."""

    def __init__(self, variables: dict[str, Any], members: Any = ()) -> None:
        super().__init__(members)
        self._variables = variables

    def __missing__(self, name: str) -> Any:
        if name in self._variables or hasattr(builtins, name):
            return self._variables[name] if name in self._variables else getattr(builtins, name)
        for statement in TYPE_IMPORTS.get(self._variables.get("__name__", ""), ()):
            if name in statement:
                with contextlib.suppress(Exception):
                    exec(statement, dict(self._variables), self)
        return self.setdefault(name, _Missing(name, (UNREADABLE,), {"__module__": "missing"}))


class _Missing(type):
    def __getitem__(cls, arguments: Any) -> Any:
        return _Missing(f"{cls.__name__}[{arguments}]", (cls,), {"__module__": "missing"})

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Missing(f"{cls.__name__}.{name}", (cls,), {"__module__": "missing"})


def resolve(annotation: Any, variables: dict[str, Any], names: Any) -> Any:
    """The annotation with every string in it evaluated, as `typing.get_type_hints` would give it."""
    holder = types.SimpleNamespace(__annotations__={"value": annotation})
    if isinstance(annotation, str):  # `ClassVar[...]` and `Final` are not allowed in a function's strings
        return resolve(eval(annotation.strip(), variables, names), variables, names)
    extras: Any = {"include_extras": True} if sys.version_info >= (3, 9) else {}
    return typing.get_type_hints(holder, variables, names, **extras)["value"]


def hints_of(owner: Any) -> dict[str, Any]:
    """Of a function's parameters or a class's attributes."""
    module = sys.modules.get(getattr(owner, "__module__", ""))
    variables = vars(module) if module else {}
    try:
        annotations = dict(getattr(owner, "__annotations__", None) or {})
    except Exception:
        return {}
    return {name: hint_from(annotation, variables) for name, annotation in annotations.items()}


def hint_from(annotation: Any, variables: dict[str, Any]) -> Any:
    """One annotation, or `UNREADABLE`."""
    try:
        return resolve(annotation, variables, Names(variables))
    except Exception:
        return UNREADABLE


def classes_named(texts: list[str], variables: dict[str, Any]) -> list[Any]:
    """The classes in expressions such as those of `except` clauses, and the text of any that cannot be evaluated."""
    found: list[Any] = []
    for text in texts:
        try:
            value = eval(text, variables)
        except Exception:
            value = text
        found += value if isinstance(value, tuple) else [value]
    return found


@by_class
def attribute_hints(kind: type) -> dict[str, Any]:
    """From a class's annotations, and from its constructors' parameters of like names."""
    found: dict[str, Any] = {}
    for base in reversed(kind.__mro__[:-1]):
        for name, hint in hints_of(vars(base).get("__init__")).items():
            found[name] = found[f"_{name}"] = hint
        found.update(hints_of(base))
    return found


def options_of(hint: Any) -> list[Any]:
    """The members of a union, or the hint alone, without the wrappers that add nothing to a value."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Union or (origin is not None and origin is getattr(types, "UnionType", None)):
        return [option for argument in arguments for option in options_of(argument)]
    if hasattr(hint, "__metadata__") or origin in (typing.ClassVar, typing.Final):
        return options_of(arguments[0])
    if hasattr(hint, "__supertype__"):
        return options_of(hint.__supertype__)
    if isinstance(hint, typing.TypeVar):
        bounds = hint.__constraints__ or [hint.__bound__ or UNTYPED]
        return [option for bound in bounds for option in options_of(bound)]
    return [UNTYPED if hint in (Any, object) else type(None) if hint is None else hint]
