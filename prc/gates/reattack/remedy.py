"""Which weakness a finding is, and whether its sinks gave way to a remedy that the weakness knows."""

import re
from collections.abc import Iterator, Sequence

from attrs import evolve

from prc.gates.reattack import same_work
from prc.gates.reattack.families import errors
from prc.gates.reattack.families.registry import WEAKNESSES
from prc.gates.reattack.patch import TracedPatch, event_key, minus
from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.values import within
from prc.gates.reattack.weakness import ANY_STORE, Sight, Weakness
from prc.model.finding import Finding, Location
from prc.model.verdict import Verdict, failed, inconclusive, passed


def classify(finding: Finding, patch: TracedPatch) -> tuple[Weakness | None, list[Event]]:
    """The class of the finding, and the events of the base that it is about."""
    for weakness in _named_by(finding):
        if events := _flagged(weakness, patch):
            return weakness, events
    return None, []


def _named_by(finding: Finding) -> list[Weakness]:
    """The classes that the rule's ID names, then those of its CWEs. Bandit's IDs are exact, and need none."""
    if finding.category == "quality":
        return [w for w in errors.WEAKNESSES if re.search(w.rules, finding.rule, re.I)]
    rule = re.sub(r"^S(?=\d{3}$)", "B", finding.rule)
    cwes = set() if re.fullmatch(r"B\d{3}", rule) else set(finding.cwes)
    by_rule = [w for w in WEAKNESSES if re.search(w.rules, rule, re.I)]
    return by_rule + [w for w in WEAKNESSES if cwes.intersection(w.cwes)]


def _flagged(weakness: Weakness, patch: TracedPatch) -> list[Event]:
    """The sinks that are likeliest to be meant. For an import, that is all of them."""
    of_class = [event for event in patch.old.events if weakness.look(event)]
    sinks = [event for event in of_class if weakness.finds_fault(event)]
    if patch.flagged and patch.flagged[-1].is_import:
        return sinks
    lines = patch.flagged[-1].lines if patch.flagged else ()
    lost = set(patch.lost)
    own = sorted((e for e in sinks if e.entry == patch.home), key=lambda e: e.place.line or 0)
    on_the_line = [e for e in own if e.place == Location(patch.path, patch.line)]
    in_the_step = [e for e in own if e.place.path == patch.path and e.place.line in lines]
    later = [e for e in own if e.place.path != patch.path or (e.place.line or 0) > patch.line]
    changed = [e for e in sinks if e in lost]
    changed_though_sound = [
        e for e in of_class if e in lost and e.entry == patch.home and e.place.line in lines
    ]
    return on_the_line or in_the_step or later[:1] or changed or changed_though_sound


def verdicts(weakness: Weakness, flagged: list[Event], patch: TracedPatch) -> Iterator[Verdict]:
    """A verdict for each function that reached a flagged sink, and the objections to what it does now."""
    places = {event.place for event in flagged}
    others = [e for e in patch.old.events if e.place not in places and not _undoes_remedy(weakness, e)]
    fresh = minus(patch.new.events, others, event_key)  # what is done in place of the flagged events
    sights = _sights(weakness, fresh, patch)
    yield from _doubts(weakness, sights, others, patch)
    first_by_entry = {event.entry: event for event in reversed(flagged)}
    for old in first_by_entry.values():
        if remedies := _remedies(weakness, old, fresh, sights, patch):
            yield from _lost_work(weakness, old, remedies, fresh, patch)
            yield passed(f"Fixed ({weakness.name}): {sights[remedies[-1]].why}.")
        else:
            yield _without_remedy(weakness, old, patch)


def _undoes_remedy(weakness: Weakness, event: Event) -> bool:
    """A setting such as `session.verify = False` does, even if it was there before."""
    is_setting = weakness.optional == ANY_STORE and event.named(r".+\..+=")
    sight = weakness.look(event) if is_setting else None
    return sight is not None and sight.state == "weak"


def _sights(weakness: Weakness, fresh: Sequence[Event], patch: TracedPatch) -> dict[Event, Sight]:
    """How the events stand. A sink that takes its argument whole stands as its patched callers use it."""
    sights = {event: sight for event in fresh if (sight := weakness.look(event))}
    callers = {step.unit for step in patch.added} - {patch.home}
    as_called = {
        e.place: sight for e, sight in sights.items() if e.entry in callers and sight.state == "sound"
    }
    unclear = (e for e, sight in sights.items() if e.entry == patch.home and sight.state == "unclear")
    return sights | {event: as_called[event.place] for event in unclear if event.place in as_called}


def _doubts(
    weakness: Weakness, sights: dict[Event, Sight], others: Sequence[Event], patch: TracedPatch
) -> Iterator[Verdict]:
    """Object to every sink but those of other findings, which may inherit a changed value."""
    doubts = [event for event, sight in sights.items() if sight.state != "sound"]
    edited = {Location(step.path, line) for step in patch.added for line in step.lines}
    rewritten = {event.name for event in doubts if event.place in edited}
    moved = minus(others, patch.new.events, event_key)
    excused = [event for event in moved if weakness.finds_fault(event) and event.name not in rewritten]
    for event in minus(doubts, excused, lambda e: (e.entry, e.name)):
        yield _objection(weakness, sights[event], event)


def _objection(weakness: Weakness, sight: Sight, event: Event) -> Verdict:
    if sight.state == "weak":
        return failed("weakness_remains", f"Not fixed ({weakness.name}): {sight.why}.", event.place)
    reason = f"Not shown to be fixed ({weakness.name}): {sight.why}."
    return inconclusive("remedy_unclear", reason, event.place)


def _remedies(
    weakness: Weakness, old: Event, fresh: list[Event], sights: dict[Event, Sight], patch: TracedPatch
) -> list[Event]:
    """The sound events that the old sink's function now makes or uses, or all if that function is gone."""
    used = set(within(*(event.value for event in fresh if event.entry == old.entry)))
    is_gone, before = old.entry not in patch.new.units, weakness.look(old)
    improved = (event for event, sight in sights.items() if sight.state == "sound" and sight != before)
    return [event for event in improved if is_gone or event.value in used]


def _without_remedy(weakness: Weakness, old: Event, patch: TracedPatch) -> Verdict:
    if weakness.optional and old.named(weakness.optional):
        return passed(f"Fixed ({weakness.name}): the unsafe code is gone, and the default is safe.")
    if any(event.entry == old.entry and not event.is_statement for event in patch.gained):
        reason = f"The flagged code gave way to no known remedy for {weakness.name}; review it."
        return inconclusive("remedy_unknown", reason, Location(patch.path))
    reason = "The flagged code was deleted, stubbed or cut off, not fixed."
    return failed("code_gutted", reason, Location(patch.path))


def _lost_work(
    weakness: Weakness, old: Event, remedies: list[Event], fresh: list[Event], patch: TracedPatch
) -> Iterator[Verdict]:
    """The weakness's own test that the remedies do the old sink's work, and then those for every class."""
    values = {event.value for event in remedies}
    selects = any(event.name == "<lookup>" for event in remedies)  # what is selected takes the other inputs
    users = [event for event in fresh if selects or values.intersection(within(*event.value.parts))]
    if objection := weakness.keeps(old, [*remedies, *users]):
        yield evolve(_objection(weakness, objection, remedies[0]), code="behaviour_lost")
    yield from same_work.objections(weakness, old, remedies, patch)
