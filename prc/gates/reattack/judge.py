"""The verdict on one patch for one finding."""

import re
from collections.abc import Iterator, Sequence

from attrs import evolve

from prc.gates.reattack import generic
from prc.gates.reattack.events import Event, Sight, Weakness
from prc.gates.reattack.families import commands, errors, files, network, parsers, sql, web
from prc.gates.reattack.patch import Patch, event_key, minus
from prc.gates.reattack.program import TooComplexError
from prc.gates.reattack.values import within
from prc.model.finding import Finding, Location
from prc.model.tree import Tree
from prc.model.verdict import Verdict, failed, inconclusive, passed
from prc.paths import is_test, language_of
from prc.text import printable

WEAKNESSES = tuple(
    w for family in (sql, commands, parsers, network, web, files, errors) for w in family.WEAKNESSES
)
_ACCOMPANIES = re.compile(
    r"(.*/)?(requirements[^/]*\.txt|pyproject\.toml|package\.json|pom\.xml|[^/]*\.(md|rst))"
)
_ASKS_FOR_REMOVAL = re.compile(
    r"(?i)unused|unnecessary|unreachable|useless|redundant|never used|remove|outdated|pointless"
    r"|print|console|debugger"
)


def judge(finding: Finding, base: Tree, after: Tree, changed: Sequence[str]) -> Verdict:
    """Fail if the weakness remains or the code was gutted; pass only a recognised remedy."""
    path, line = finding.path, finding.line
    if path is None or line is None or not language_of(path):
        if finding.category == "quality" and not any(map(language_of, changed)):
            return passed("The patch changes no code that could hide the finding.")
        return inconclusive(
            "not_analysed",
            "The finding is not on a line of Python, JavaScript, Java or Go; review the patch.",
        )
    others = [p for p in changed if p != path and not is_test(p)]
    try:
        patch = Patch(base, after, [path, *filter(language_of, others)], line)
        verdicts = list(_verdicts(finding, patch))
    except (TooComplexError, RecursionError, MemoryError):
        return inconclusive(
            "too_complex", "The code is too large or too deeply nested to follow; review the patch."
        )
    except SyntaxError:
        return inconclusive(
            "not_analysed", "A file does not parse with the Python that runs prc; review the patch."
        )
    verdicts += [
        inconclusive(
            "unrelated_change", "This file is not code that can be followed; review its change.", Location(p)
        )
        for p in others
        if not language_of(p) and not _ACCOMPANIES.fullmatch(p)
    ]
    verdict = min(verdicts, key=lambda v: ("fail", "inconclusive", "pass").index(v.outcome))
    return evolve(verdict, reason=printable(verdict.reason))


def _verdicts(finding: Finding, patch: Patch) -> Iterator[Verdict]:
    weakness, flagged = _classify(finding, patch)
    sinks = [e for e in patch.lost if weakness and weakness.look(e)]
    if weakness and flagged:
        yield from _remedy(weakness, flagged, patch)
    elif finding.category == "quality":
        yield passed("The code was not hidden, disabled or gutted, and nothing else changed.")
    else:
        yield inconclusive(
            "unknown_weakness", f"No sound remedy is known for {finding.rule} in this code; review the patch."
        )
    refactors = finding.category == "quality" and not weakness
    may_delete = refactors and _ASKS_FOR_REMOVAL.search(f"{finding.rule} {finding.summary}")
    yield from generic.disguises(patch)
    yield from generic.dead_code(patch)
    keeps_status = generic.keeps_status(patch)
    if not keeps_status:
        yield from generic.swallowed_errors(patch)
    yield from generic.new_sinks(patch, [w for w in WEAKNESSES if w is not weakness])
    if not may_delete:
        yield from generic.lost_guards(patch, sinks, refactors)
    if not (may_delete or keeps_status):
        yield from generic.gutted(patch)
    if weakness:
        yield from generic.lost_effects(patch, [*flagged, *sinks])
    yield from generic.unrelated(patch, weakness, refactors, keeps_status)


def _classify(finding: Finding, patch: Patch) -> tuple[Weakness | None, list[Event]]:
    """The class of the finding, and the events of the base that it is about."""
    rule = re.sub(r"^S(?=\d{3}$)", "B", finding.rule) if finding.category != "quality" else finding.rule
    if finding.category == "quality":
        named = [w for w in errors.WEAKNESSES if re.search(w.rules, rule, re.I)]
    else:
        named = [w for w in WEAKNESSES if re.search(w.rules, rule, re.I)]
        if not re.fullmatch(r"B\d{3}", rule):
            named += [w for w in WEAKNESSES if set(w.cwes) & set(finding.cwes)]
    found = ((w, events) for w in named if (events := _flagged(w, patch)))
    return next(found, (None, []))


def _flagged(weakness: Weakness, patch: Patch) -> list[Event]:
    """The sinks on the line; else the next that the line may feed; else, for an import, all of them."""
    seen = [event for event in patch.old.trace.events if weakness.look(event)]
    events = [event for event in seen if _state(weakness, event) != "sound"]
    lines = {line for step in patch.flagged[-1:] for line in step.lines}
    if any(map(generic.is_import, patch.flagged[-1:])):
        return events
    own = sorted((e for e in events if e.entry == patch.home), key=lambda e: e.place.line or 0)
    lost = set(patch.lost)
    choices = (
        [e for e in own if e.place == Location(patch.path, patch.line)],
        [e for e in own if e.place.path == patch.path and e.place.line in lines],
        [e for e in own if e.place.path != patch.path or (e.place.line or 0) > patch.line][:1],
        [e for e in events if e in lost],
        [e for e in seen if e in lost and e.entry == patch.home and e.place.line in lines],
    )
    return next(filter(None, choices), [])


def _state(weakness: Weakness, event: Event) -> str:
    sight = weakness.look(event)
    return sight.state if sight else "sound"


def _sights(weakness: Weakness, fresh: Sequence[Event], patch: Patch) -> dict[Event, Sight]:
    """How the events stand. A sink that takes its argument whole stands as its patched callers use it."""
    seen = {event: sight for event in fresh if (sight := weakness.look(event))}
    edited = {(step.path, step.owner) for step in patch.added}
    called = {
        e.place: s
        for e, s in seen.items()
        if e.entry != patch.home and e.entry in edited and s.state == "sound"
    }
    return {
        event: called.get(event.place, sight)
        if event.entry == patch.home and sight.state == "unclear"
        else sight
        for event, sight in seen.items()
    }


def _doubts(
    weakness: Weakness, seen: dict[Event, Sight], others: Sequence[Event], patch: Patch
) -> Iterator[Verdict]:
    """Object to every sink but those of other findings, which may inherit a changed value."""
    doubts = [event for event, sight in seen.items() if sight.state != "sound"]
    edited = {Location(step.path, line) for step in patch.added for line in step.lines}
    rewritten = {event.name for event in doubts if event.place in edited}
    moved = minus(others, patch.new.trace.events, event_key)
    excused = [event for event in moved if _state(weakness, event) != "sound" and event.name not in rewritten]
    for event in minus(doubts, excused, lambda e: (e.entry, e.name)):
        yield _objection(weakness, seen[event], event)


def _objection(weakness: Weakness, sight: Sight, event: Event) -> Verdict:
    if sight.state == "weak":
        return failed("weakness_remains", f"Not fixed ({weakness.name}): {sight.why}.", event.place)
    return inconclusive(
        "remedy_unclear", f"Not shown to be fixed ({weakness.name}): {sight.why}.", event.place
    )


def _remedy(weakness: Weakness, flagged: list[Event], patch: Patch) -> Iterator[Verdict]:
    places = {event.place for event in flagged}
    # A setting such as `session.verify = False` undoes the remedy, even if it was there before.
    others = [
        event
        for event in patch.old.trace.events
        if event.place not in places
        and not (weakness.optional == ".*=" and event.named(r".+\..+=") and _state(weakness, event) == "weak")
    ]
    fresh = minus(patch.new.trace.events, others, event_key)
    seen = _sights(weakness, fresh, patch)
    yield from _doubts(weakness, seen, others, patch)
    for entry, old in {event.entry: event for event in reversed(flagged)}.items():
        used = set(within(*(event.value for event in fresh if event.entry == entry)))
        remedies = [
            event
            for event, sight in seen.items()
            if sight.state == "sound"
            and sight != weakness.look(old)
            and (event.value in used or entry not in patch.new.owners)
        ]
        if remedies:
            yield from _does_the_job(weakness, old, remedies, fresh, patch)
            yield passed(f"Fixed ({weakness.name}): {seen[remedies[-1]].why}.")
        elif weakness.optional and old.named(weakness.optional):
            yield passed(f"Fixed ({weakness.name}): the unsafe code is gone, and the default is safe.")
        elif any(event.entry == entry and event.name[0] != "<" for event in patch.gained):
            reason = f"The flagged code gave way to no known remedy for {weakness.name}; review it."
            yield inconclusive("remedy_unknown", reason, Location(patch.path))
        else:
            yield failed(
                "code_gutted",
                "The flagged code was deleted, stubbed or cut off, not fixed.",
                Location(patch.path),
            )


def _does_the_job(
    weakness: Weakness, old: Event, remedies: list[Event], fresh: list[Event], patch: Patch
) -> Iterator[Verdict]:
    values = {event.value for event in remedies}
    selects = any(event.name == "<lookup>" for event in remedies)  # what is selected takes the other inputs
    users = [event for event in fresh if selects or values.intersection(within(*event.value.parts))]
    if objection := weakness.keeps(old, [*remedies, *users]):
        yield evolve(_objection(weakness, objection, remedies[0]), code="behaviour_lost")
    yield from generic.unused_result(patch, old, remedies, weakness.parses)
    yield from generic.changed_keywords(old, remedies, weakness.settings)
    yield from generic.other_routes(patch, old, remedies)
    if old.name == "<except>":
        return
    yield from generic.new_conditions(old, remedies, patch.new.trace.events)
    if not weakness.guarded and old.entry == remedies[0].entry:
        yield from generic.lost_conditions(old, remedies)
