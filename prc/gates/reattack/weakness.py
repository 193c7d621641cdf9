"""A class of weakness, and how it judges an event."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from attrs import frozen

from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.values import TracedValue, inputs, is_op

ANY_STORE = ".*="  # matches the name of every event that is a store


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


def _used_whole(*values: TracedValue) -> set[str]:
    """The inputs that are used other than through a fixed index or a slice."""
    found = set()
    for value in values:
        if value.kind == "input":
            found.add(value.name)
        elif not _is_excerpt(value):
            found |= _used_whole(*value.parts)
    return found


def _is_excerpt(value: TracedValue) -> bool:
    if not is_op(value, "computed"):
        return False
    subject, index = value.parts
    return subject.kind == "input" and not inputs(index)


@frozen(kw_only=True)
class Weakness:
    """A class of weakness."""

    name: str
    rules: str  # a pattern that is searched for in a rule's ID; ruff's S602 is given as B602
    cwes: tuple[int, ...]
    # How one event stands, or None if it has nothing to do with this class.
    look: Callable[[Event], Sight | None]
    # Objects if the remedies, and what uses their results, do not do the work of the flagged event.
    keeps: Callable[[Event, Sequence[Event]], Sight | None] = keeps_inputs
    settings: tuple[str, ...] = ()  # the keywords that a remedy may change
    guarded: bool = False  # the remedy is a guard, which may replace a weaker one
    optional: str = ""  # a pattern for the names of the events whose removal restores a safe default
    parses: bool = False  # the result is the point, so it must still be used
    everyday: bool = False  # harmless code looks the same, so it is judged only when a scanner reports it

    def finds_fault(self, event: Event) -> bool:
        """Whether the event is of this class, and is weak or unclear."""
        sight = self.look(event)
        return sight is not None and sight.state != "sound"
