"""Whether a remedy does the work of the sink that it replaces, in the ways that hold for every class."""

from collections.abc import Iterator, Sequence

from prc.gates.reattack.damage import CONVERTS
from prc.gates.reattack.families.commands import raises_on_failure
from prc.gates.reattack.patch import TracedPatch
from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.values import inputs, plain, within
from prc.gates.reattack.weakness import ANY_STORE, Weakness
from prc.model.verdict import Verdict, failed, inconclusive


def objections(
    weakness: Weakness, old: Event, remedies: Sequence[Event], patch: TracedPatch
) -> Iterator[Verdict]:
    """Each way in which the remedies fall short of the old event."""
    yield from _unused_result(weakness, old, remedies, patch)
    yield from _changed_keywords(weakness, old, remedies)
    yield from _other_routes(old, remedies, patch)
    if old.name == "<except>":
        return
    yield from _new_conditions(old, remedies, patch)
    if not weakness.guarded and old.entry == remedies[0].entry:
        yield from _lost_conditions(old, remedies)


def _unused_result(
    weakness: Weakness, old: Event, remedies: Sequence[Event], patch: TracedPatch
) -> Iterator[Verdict]:
    """What the flagged call gave was returned or, if it parses, used at all; what the remedy gives is not."""

    def is_used(calls: Sequence[Event], events: Sequence[Event]) -> bool:
        results = {call.value for call in calls}
        cursors = {cursor for call in calls if call.named(r".*\.execute") for cursor in call.callee.parts}
        own = (event for event in events if event.entry == old.entry)
        users = (event for event in own if weakness.parses or event.name in ("<return>", "<guard>"))
        return any((results | cursors).intersection(within(*e.value.parts, *e.facts)) for e in users)

    raises_instead = any(map(raises_on_failure, remedies)) and not old.named(".*output")
    if raises_instead or any(event.is_statement for event in remedies):
        return
    if is_used([old], patch.lost) and not is_used(remedies, patch.gained):
        verdict = failed if weakness.parses else inconclusive
        yield verdict("code_gutted", "The result of the fixed call is not used.", remedies[0].place)


def _changed_keywords(weakness: Weakness, old: Event, remedies: Sequence[Event]) -> Iterator[Verdict]:
    """The same function is called, but a keyword that is no part of the weakness differs."""
    same = [event for event in remedies if event.name == old.name]
    kept = {plain(arg) for event in same for arg in event.args}
    for arg in old.args if same else ():
        if arg.kind == "pair" and arg.name not in weakness.settings and plain(arg) not in kept:
            reason = f"The keyword `{arg.name}` was dropped or changed."
            yield inconclusive("behaviour_lost", reason, same[0].place)


def _other_routes(old: Event, remedies: Sequence[Event], patch: TracedPatch) -> Iterator[Verdict]:
    """The sink's data also goes to a new function that is no part of the remedy."""
    known = {event.name for event in (*patch.old.events, *remedies)}
    parts = set(within(*(v for event in remedies for v in (event.value, *event.facts, *event.filters))))
    for event in patch.gained:
        is_new = event.callee.kind == "name" and event.name not in known and event.value not in parts
        if is_new and inputs(*event.args) & inputs(old.first) and not event.named(f"{CONVERTS}|{ANY_STORE}"):
            reason = f"The same data now also goes to `{event.name}`; review that call."
            yield inconclusive("other_route", reason, event.place)


def _new_conditions(old: Event, remedies: Sequence[Event], patch: TracedPatch) -> Iterator[Verdict]:
    """The remedy runs only under a new condition, and nothing is raised otherwise."""
    enforced = {fact for e in patch.new.events if e.name == "<guard>" and e.raises for fact in e.args}
    subjects = inputs(old.value)
    for fact in frozenset.intersection(*(event.facts for event in remedies)) - old.facts - enforced:
        tested = inputs(fact)
        validates = tested & subjects and tested <= subjects | inputs(remedies[0].value)
        if not validates:
            reason = "The fixed code runs only under a new condition, and is skipped silently otherwise."
            yield inconclusive("code_made_optional", reason, remedies[0].place)


def _lost_conditions(old: Event, remedies: Sequence[Event]) -> Iterator[Verdict]:
    """Something that had been checked before the sink is not checked before the remedy."""
    if not any(set(map(plain, old.facts)) <= set(map(plain, event.facts)) for event in remedies):
        reason = "A check that came before this code was changed or moved."
        yield inconclusive("guard_changed", reason, remedies[0].place)
