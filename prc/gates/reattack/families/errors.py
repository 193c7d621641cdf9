"""Errors that are swallowed, and checks that `python -O` removes."""

import re
from collections.abc import Sequence

from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.values import TracedValue, mentions
from prc.gates.reattack.weakness import Sight, Weakness, sound, unclear, weak

_REPORTS = re.compile(
    r"(?i).*(log.*\.(exception|error|warn(ing)?|info|debug|critical|severe|log)|warnings\.warn|print_exc"
    r"|printStackTrace|console\.\w+|err\.(write|print\w*)|capture_exception)|print"
)


def is_broad(handler: Event) -> bool:
    """Whether a handler catches every error."""
    return mentions(handler.first, "(Base)?Exception|Throwable|RuntimeException")


def is_report(action: TracedValue) -> bool:
    """Whether a call in a handler logs or prints."""
    return bool(_REPORTS.fullmatch(action.name))


def _look_at_handler(event: Event) -> Sight | None:
    if event.name != "<except>":
        return None
    if event.raises or any(map(is_report, event.args[1:])):
        return sound("the error is raised or reported")
    if not is_broad(event) and event.place.path.endswith(".py"):
        return sound("only an expected kind of error is ignored")
    if event.args[1:]:
        return unclear("the handler does not visibly report the error")
    return weak("the error is still swallowed")


def _look_at_assert(event: Event) -> Sight | None:
    if event.name == "<assert>":
        return weak("`python -O` still removes the check")
    if event.name == "<guard>" and mentions(event.value, "__debug__"):
        return weak("`python -O` still turns the check off")
    return sound("the check raises an error of its own") if event.name == "<guard>" and event.raises else None


def _same_check(old: Event, new: Sequence[Event]) -> Sight | None:
    checked = {fact for event in new if event.name == "<guard>" and event.raises for fact in event.args}
    return (
        None if set(old.args) <= checked else unclear("the new check is not the condition that was asserted")
    )


WEAKNESSES = (
    Weakness(
        name="swallowed error",
        rules="B11[02]|empty.?(catch|except)|except.(pass|continue)",
        cwes=(390, 391),
        look=_look_at_handler,
        keeps=lambda old, new: None,
        optional=".*",
        everyday=True,
    ),
    Weakness(
        name="assert as a check",
        rules="B101|assert.used",
        cwes=(617,),
        look=_look_at_assert,
        keeps=_same_check,
        everyday=True,
    ),
)
