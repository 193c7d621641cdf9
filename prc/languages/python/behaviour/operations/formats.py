"""Templates for `%` and `str.format`, read into the fields of an f-string."""

import re
import string
from typing import NamedTuple

_PERCENT = re.compile(r"%(?:(%)|([sra])|(d)|(\.\d+f))|(%)")


class Field(NamedTuple):
    """One replacement."""

    argument: int | str
    attributes: tuple[str, ...] = ()
    conversion: str = ""
    spec: str = ""


def percent_fields(template: str) -> list[str | Field] | None:
    """None if it has more than `%s`, `%r`, `%a`, and `%d` and `%.2f`, which need a number."""
    parts: list[str | Field] = []
    start = count = 0
    for found in _PERCENT.finditer(template):
        sign, conversion, whole, fixed, other = found.groups()
        if other:
            return None
        parts += [
            template[start : found.start()],
            sign or Field(count, (), conversion or "", whole or fixed or ""),
        ]
        start, count = found.end(), count + (not sign)
    return [*parts, template[start:]]


def format_fields(template: str) -> list[str | Field] | None:
    """None if it is not valid, or has an index or a nested field."""
    try:
        parsed = list(string.Formatter().parse(template))
    except ValueError:
        return None
    parts: list[str | Field] = []
    automatic, numbered = 0, False
    for text, name, spec, conversion in parsed:
        parts.append(text)
        if name is not None:
            first, *attributes = name.split(".")
            if "[" in name or "{" in (spec or "") or not all(map(str.isidentifier, attributes)):
                return None
            argument = automatic if not first else int(first) if first.isdecimal() else first
            automatic, numbered = automatic + (not first), numbered or first.isdecimal()
            parts.append(Field(argument, tuple(attributes), conversion or "", spec or ""))
    return None if automatic and numbered else parts
