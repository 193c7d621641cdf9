"""Lists and dicts that have several names. A change made through one name may be seen through any other."""

from collections.abc import Hashable
from typing import NamedTuple

from prc.gates.reattack.tracing.values import TracedValue, either, make, options, within


class _Write(NamedTuple):
    variable: Hashable  # the one that it was made through, which has it already
    part: TracedValue
    at_the_end: bool


class _Identity(str):
    """The `name` of one list or dict in all its versions. Being empty, it leaves equal values equal."""

    def __init__(self) -> None:
        self.writes: list[_Write] = []


def changed(old: TracedValue, new: TracedValue, variable: Hashable) -> TracedValue:
    """Note that a container became `new`, and return that as a version of it."""
    for option in options(old):
        if isinstance(option.name, _Identity):
            parts = new.parts if new.kind == option.kind else (new,)
            at_the_end = new.kind == option.kind and parts[: len(option.parts)] == option.parts
            option.name.writes += [_Write(variable, p, at_the_end) for p in parts if p not in option.parts]
            new = new._replace(name=option.name) if new.kind == option.kind else new
    return new


def current(value: TracedValue, variable: Hashable) -> TracedValue:
    """The value, with what may have been added to it other than through this variable."""
    if value.kind in ("list", "dict") and not isinstance(value.name, _Identity):
        return value._replace(name=_Identity())
    shared = (option.name for option in options(value) if isinstance(option.name, _Identity))
    writes = [w for identity in shared for w in identity.writes if not variable or w.variable != variable]
    seen = set(within(value)) if writes else set()
    added = {write.part: write.at_the_end for write in writes if write.part not in seen}
    if not added:
        return value
    if value.kind in ("list", "dict") and all(added.values()):
        return either(value, make(value.kind, value.name, *value.parts, *added))
    return make("op", "changed", value, *added)
