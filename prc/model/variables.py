"""The environment variables that the operator passes to a sandboxed command."""

import os
import re
from collections.abc import Sequence
from typing import Any

from attrs import Attribute

from prc.errors import InputError
from prc.model.flags import flag_of

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_RESERVED = re.compile(r"PATH|PRC_.*")
_SHORTEST_SECRET = 8


def as_settings(value: str | Sequence[str]) -> Sequence[str]:
    """A converter for one setting or several."""
    return (value,) if isinstance(value, str) else tuple(value)


def names_variables(_: object, attribute: "Attribute[Any]", settings: Sequence[str]) -> None:
    """A validator for settings. Its errors never quote a value."""
    flag = flag_of(attribute.name)
    for setting in settings:
        name, equals, value = str(setting).partition("=")
        if not isinstance(setting, str) or not _NAME.fullmatch(name) or "\0" in value:
            raise InputError(f"{flag} takes NAME or NAME=VALUE, with a name of letters, digits and `_`")
        if _RESERVED.fullmatch(name):
            raise InputError(f"{flag} cannot set {name}, which the sandbox sets")
        if not equals and name not in os.environ:
            raise InputError(f"{flag} {name}: that variable is not set; export it, or give {name}=VALUE")


def variables_of(settings: Sequence[str]) -> dict[str, str | None]:
    """`NAME` has the operator's value, `NAME=VALUE` that value, and `NAME=` none."""
    parts = (setting.partition("=") for setting in settings)
    return {name: (value or None) if equals else os.environ.get(name) for name, equals, value in parts}


def masked(text: bytes, settings: Sequence[str]) -> bytes:
    """What a command printed, with `$NAME` for each value that is long enough to be a secret."""
    for name, value in sorted(variables_of(settings).items(), key=lambda item: -len(item[1] or "")):
        if value and len(value) >= _SHORTEST_SECRET:
            text = text.replace(os.fsencode(value), f"${name}".encode())
    return text
