"""Records as JSON, and back. A field that is None is left out."""

import functools
import json
from collections.abc import Mapping
from typing import Any, TypeVar

import attrs

T = TypeVar("T")
_PLAIN = frozenset({str, int, bool, bytes, type(None)})


def to_data(value: Any) -> Any:
    """An attrs value as dictionaries, lists and scalars. A whole number is always an integer."""
    kind: type = type(value)
    if kind in _PLAIN:
        return value
    if kind is float:
        return int(value) if value.is_integer() else value
    if isinstance(value, tuple | list):
        return [to_data(item) for item in value]
    if isinstance(value, Mapping):
        return {key: to_data(item) for key, item in value.items()}
    return {
        name: to_data(item) for name in recorded_fields(kind) if (item := getattr(value, name)) is not None
    }


@functools.cache
def recorded_fields(kind: type) -> tuple[str, ...]:
    """The names of the fields that a record of this class holds."""
    return tuple(field.name for field in attrs.fields(kind) if field.metadata.get("recorded", True))


def to_json(value: object) -> bytes:
    """The bytes of a record. They are ASCII, so that any file name survives and no escape acts."""
    return json.dumps(to_data(value), indent=2).encode() + b"\n"


def from_data(data: object, kind: type[T]) -> T:
    """The typed value for data that has passed its schema."""
    value: T = _converter().structure(data, kind)
    return value


@functools.cache
def _converter() -> Any:
    from cattrs import Converter
    from cattrs.gen import make_dict_structure_fn, override

    converter = Converter(detailed_validation=False)

    def recorded_only(kind: type) -> Any:
        skipped = {
            f.name: override(omit=True) for f in attrs.fields(kind) if f.name not in recorded_fields(kind)
        }
        return make_dict_structure_fn(kind, converter, **skipped)  # type: ignore[arg-type]

    converter.register_structure_hook_factory(attrs.has, recorded_only)
    return converter
