"""What code does, and how a class of weakness judges it."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from attrs import frozen

from prc.gates.reattack.values import NONE, Value, entry, inputs
from prc.model.finding import Location


@frozen
class Event:
    """A call, a store (`name=`), or a statement such as `<return>`, `<guard>` or `<except>`."""

    name: str
    value: Value  # as a call: what is called or stored to, then the arguments
    facts: frozenset[Value]  # what is known to hold here
    filters: frozenset[Value]  # what held of the items that were last collected
    place: Location
    entry: tuple[str, str]  # the file and the function that the trace began in
    disguised: bool = False  # the source calls it by another name

    @property
    def args(self) -> tuple[Value, ...]:
        """The arguments, keywords included."""
        return self.value.parts[1:]

    @property
    def first(self) -> Value:
        """The first argument, however it is passed."""
        first = self.args[0] if self.args else NONE
        return first.parts[0] if first.kind == "pair" else first

    @property
    def hides_keywords(self) -> bool:
        """Whether `**` passes keywords that are not known."""
        return any(arg.kind == "pair" and arg.name is None for arg in self.args)

    def named(self, pattern: str) -> bool:
        """Whether the whole name matches."""
        return bool(re.fullmatch(pattern, self.name))

    def option(self, *names: str, position: int | None = None) -> Value | None:
        """A setting: a keyword, an entry of an object of options, a stored attribute or an argument."""
        given = [pair for arg in self.args for pair in (arg.parts if arg.kind == "dict" else (arg,))]
        for name in names:
            if found := self.first if self.name.rpartition(".")[2] == name + "=" else entry(given, name):
                return found
        plain = [arg for arg in self.args if arg.kind != "pair"]
        return plain[position] if position is not None and position < len(plain) else None


class Sight(NamedTuple):
    """How one event stands with regard to one class of weakness."""

    state: Literal["weak", "unclear", "sound"]
    why: str


def weak(why: str) -> Sight:
    """The weakness is there."""
    return Sight("weak", why)


def unclear(why: str) -> Sight:
    """It may be there."""
    return Sight("unclear", why)


def sound(why: str) -> Sight:
    """A recognised remedy."""
    return Sight("sound", why)


def worst(sights: Sequence[Sight]) -> Sight:
    """The least favourable of some alternatives."""
    return min(sights, key=lambda sight: ("weak", "unclear", "sound").index(sight.state))


def keeps_inputs(old: Event, new: Sequence[Event]) -> Sight | None:
    """Object if data that reached the sink does not reach the remedy."""
    lost = inputs(old.first) - inputs(*(event.value for event in new))
    if lost:
        return weak(f"`{min(lost)}` is no longer used, so the code does not do its job")
    cut = _used_whole(old.first) - _used_whole(*(event.value for event in new))
    return unclear(f"only a part of `{min(cut)}` is still used") if cut else None


def _used_whole(*values: Value) -> set[str]:
    """The inputs that are used other than through a fixed index or a slice."""
    found = set()
    for value in values:
        if value.kind == "input":
            found.add(value.name)
        elif not _is_excerpt(value):
            found |= _used_whole(*value.parts)
    return found


def _is_excerpt(value: Value) -> bool:
    if (value.kind, value.name) != ("op", "computed"):
        return False
    subject, index = value.parts
    return subject.kind == "input" and not inputs(index)


@frozen(kw_only=True)
class Weakness:
    """A class of weakness."""

    name: str
    rules: str  # a pattern that is searched for in a rule's ID; ruff's S602 is given as B602
    cwes: tuple[int, ...]
    look: Callable[[Event], Sight | None]
    # Objects if the remedies, and what uses their results, do not do the work of the flagged event.
    keeps: Callable[[Event, Sequence[Event]], Sight | None] = keeps_inputs
    settings: tuple[str, ...] = ()  # the keywords that a remedy may change
    guarded: bool = False  # the remedy is a guard, which may replace a weaker one
    optional: str = ""  # the events whose removal restores a safe default
    parses: bool = False  # the result is the point, so it must still be used
    everyday: bool = False  # harmless code looks the same, so it is judged only when a scanner reports it
