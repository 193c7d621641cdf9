"""What the classes of options share: checking a value, in the words of its flag."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from attrs import Attribute, fields_dict

from prc.errors import InputError

_SINGULAR = {"scanners": "scanner", "finding_ids": "finding", "verifier_mounts": "verifier_mount"}


def flag_of(keyword: str) -> str:
    """The flag that sets a keyword."""
    return "--" + _SINGULAR.get(keyword, keyword).replace("_", "-")


def within(low: float, high: float, *, whole: bool = True) -> Callable[[object, "Attribute[Any]", Any], None]:
    """A validator for a number. None passes only where it is the default."""
    types, number = ((int,), "whole number") if whole else ((int, float), "number")

    def check(_: object, attribute: "Attribute[Any]", value: Any) -> None:
        if value is None and attribute.default is None:
            return
        if type(value) not in types or not low <= value <= high:
            flag = flag_of(attribute.name)
            raise InputError(f"{flag} must be a {number} from {low} to {high}, not {value!r}")

    return check


def as_argv(command: str | Sequence[str] | None) -> tuple[str, ...] | None:
    """A converter for a command. A string is split as a shell would."""
    if command is None:
        return None
    try:
        return tuple(shlex.split(command) if isinstance(command, str) else map(str, command))
    except ValueError as error:
        raise InputError(f"the command {command!r} cannot be split into words: {error}") from error


def names_a_program(_: object, attribute: "Attribute[Any]", argv: Sequence[str] | None) -> None:
    """A validator for a command."""
    if argv is not None and not argv:
        flag = flag_of(attribute.name)
        raise InputError(f"{flag} is empty; give the program and its arguments, or leave the option out")


def reject_unused(options: Any, keywords: Iterable[str], when: str) -> None:
    """An option that would do nothing is a mistake that its user would want to hear of."""
    known = fields_dict(type(options))
    for keyword in keywords:
        value, default = getattr(options, keyword), known[keyword].default
        if (value or default) and value != default:
            raise InputError(f"{flag_of(keyword)} does nothing {when}")
