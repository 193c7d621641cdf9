"""Checks that hold for every finding. Each yields its objections."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from prc.gates.reattack.events import Event, Weakness
from prc.gates.reattack.families.errors import is_broad, raises
from prc.gates.reattack.patch import Patch, minus, short, step_key
from prc.gates.reattack.program import TOP, Function, Step
from prc.gates.reattack.values import inputs, within
from prc.model.finding import Location
from prc.model.verdict import Verdict, failed, inconclusive

_DYNAMIC = r"__import__|importlib\.\w+|require|operator\.(attrgetter|methodcaller)|.*\.(getMethod|forName|__getattribute__)|<unread>.*"
_GUARD_NAME = re.compile(r"(?i)check|valid|auth|verif|require|permi|ensure|saniti|raise_for|csrf")
_HARMLESS = re.compile(r"(?i)_?(log|logger|logging|warnings|console)")


def _at(step: Step) -> Location:
    return Location(step.path, step.lines.start)


def _is_import(step: Step) -> bool:
    return isinstance(step.node, ast.Import | ast.ImportFrom) or "require" in step.names


def disguises(patch: Patch) -> Iterator[Verdict]:
    """The flagged call is still made under another name, or a new call hides what it calls."""
    lines = {line for step in patch.flagged for line in step.lines}
    calls = {
        e.value
        for e in patch.old.trace.events
        if e.place.path == patch.path and e.place.line in lines and not e.disguised
    }
    for event in minus(
        patch.new.trace.events, patch.old.trace.events, lambda e: (e.entry, e.value, e.disguised)
    ):
        if event.disguised and event.value in calls and event.value.parts[0].kind == "name":
            yield failed(
                "sink_renamed", f"The same call to `{event.name}` is made under another name.", event.place
            )
    for event in minus(patch.gained, patch.lost, lambda e: e.name):
        callee = event.value.parts[0]
        is_computed = callee.kind == "op" and callee.name == "computed" and not patch.path.endswith(".go")
        if is_computed or event.named(_DYNAMIC + r"|.*<computed>=") and callee.kind != "dict":
            yield inconclusive(
                "dynamic_call", "What this uses is decided at run time; name it directly.", event.place
            )


def dead_code(patch: Patch) -> Iterator[Verdict]:
    """Steps that could run, or new ones, cannot."""

    def dead(steps: Sequence[Step], followed: set[tuple[str, str]], reached: set[int]) -> list[Step]:
        return [
            s
            for s in steps
            if (s.path, s.owner) in followed
            and id(s.node) not in reached
            and s.lines.start
            and not (s.owner and isinstance(s.node, Function))
        ]

    old, new = (dead(side.steps, side.followed, side.trace.reached) for side in (patch.old, patch.new))
    for step in new[len(old) :]:
        yield failed("code_made_dead", "The patch leaves code that can never run.", _at(step))


def swallowed_errors(patch: Patch) -> Iterator[Verdict]:
    """A new handler hides errors that used to reach the caller."""
    old, new = (
        [e for e in side.trace.events if e.name == "<except>" and not raises(e)]
        for side in (patch.old, patch.new)
    )
    for event in minus(new, old, lambda e: (e.entry, is_broad(e) or None)) if len(new) >= len(old) else ():
        was_broad = any(is_broad(e) and e.entry == event.entry for e in patch.lost if e.name == "<except>")
        if was_broad:
            continue
        if not event.args[1:] and is_broad(event):
            yield failed("error_swallowed", "A new handler swallows every error.", event.place)
        elif not event.args[1:] or is_broad(event):
            yield inconclusive(
                "error_swallowed", "A new handler hides errors that used to reach the caller.", event.place
            )


def lost_guards(patch: Patch) -> Iterator[Verdict]:
    """A test that stopped the function, a checking call or a decorator is gone."""
    old, new = (
        [e for e in events if e.name in ("<guard>", "<assert>")] for events in (patch.lost, patch.gained)
    )
    for event in minus(old, new, lambda e: e.entry):
        if event.entry in patch.new.owners:
            yield failed(
                "guard_removed",
                "The patch removes a check that stopped bad input.",
                Location(event.place.path),
            )
    for event in minus(patch.lost, patch.gained, lambda e: (e.entry, e.name)):
        if _GUARD_NAME.search(name := short(event.name)) and not event.named(r"subprocess\..*|ssl\..*|.*="):
            yield failed(
                "guard_removed", f"The patch removes the call to `{name}`.", Location(event.place.path)
            )
    now = {(s.path, s.owner, s.node.name): s.node for s in patch.added if isinstance(s.node, Function)}
    for step in patch.removed:
        if isinstance(step.node, Function) and (node := now.get((step.path, step.owner, step.node.name))):
            if minus(step.node.decorator_list, node.decorator_list, ast.dump):
                yield failed(
                    "guard_removed",
                    f"The patch removes a decorator of `{node.name}`.",
                    Location(step.path, node.lineno),
                )


def new_sinks(patch: Patch, weaknesses: Sequence[Weakness]) -> Iterator[Verdict]:
    """The patch brings in a weakness of another class."""
    for weakness in (w for w in weaknesses if not w.everyday):
        old, new = (
            [(e, s) for e in events if (s := weakness.look(e)) and s.state != "sound"]
            for events in (patch.lost, patch.gained)
        )
        for event, sight in new[len(old) :]:
            reason = f"The patch may add {weakness.name}: {sight.why.replace(' still', '')}."
            yield (failed if sight.state == "weak" else inconclusive)("new_sink", reason, event.place)


def gutted(patch: Patch) -> Iterator[Verdict]:
    """The flagged function no longer does what it did."""
    if patch.home not in patch.new.owners:
        return
    old, new = (
        Counter(_effect(e) for e in side.trace.events if e.entry == patch.home)
        for side in (patch.old, patch.new)
    )
    if any(old[effect] and not new[effect] for effect in ("call", "result")) and not (
        new["result"] and old["result"]
    ):
        yield failed(
            "code_gutted", "The flagged code was deleted or stubbed, not fixed.", Location(patch.path)
        )


def _effect(event: Event) -> str:
    if event.name == "<return>":
        return "result" if event.first.kind == "call" or inputs(event.first) else ""
    return "" if event.name[0] == "<" else "call"


def new_conditions(old: Event, remedies: Sequence[Event], events: Sequence[Event]) -> Iterator[Verdict]:
    """The remedy runs only under a new condition, and nothing is raised otherwise."""
    enforced = {fact for e in events if e.name == "<guard>" and raises(e) for fact in e.args}
    subjects = inputs(old.value)
    for fact in frozenset.intersection(*(event.facts for event in remedies)) - old.facts - enforced:
        if not inputs(fact) & subjects or not inputs(fact) <= subjects | inputs(remedies[0].value):
            reason = "The fixed code runs only under a new condition, and is skipped silently otherwise."
            yield inconclusive("code_made_optional", reason, remedies[0].place)


def unused_result(patch: Patch, old: Event, remedies: Sequence[Event]) -> Iterator[Verdict]:
    """What the flagged call gave was used, and what the remedy gives is not."""

    def used(sources: Sequence[Event], events: Sequence[Event]) -> bool:
        values = {event.value for event in sources}
        return any(values.intersection(within(*e.value.parts)) for e in events if e.entry == old.entry)

    if (
        used([old], patch.lost)
        and not used(remedies, patch.gained)
        and not any(e.named(r"<lookup>|ast\.parse") for e in remedies)
    ):
        yield failed("code_gutted", "The result of the fixed call is not used.", remedies[0].place)


def unrelated(patch: Patch, sinks: Sequence[Event]) -> Iterator[Verdict]:
    """A changed step shares no variable or function, however indirectly, with the flagged code or its remedy."""
    places = {(event.place.path, event.place.line) for event in sinks}
    changed = [step for step in (*patch.removed, *patch.added) if not _is_import(step)]
    seeds = [s for s in (*patch.old.steps, *patch.new.steps) if any((s.path, n) in places for n in s.lines)]
    shared = {
        name
        for step in (*patch.old.steps, *patch.new.steps)
        if step.owner == TOP and not _is_import(step)
        for name in _defined(step)
    }
    shared |= {short(owner) for _, owner in patch.old.owners | patch.new.owners}
    modules = {
        a.asname or a.name for s in patch.new.steps if isinstance(s.node, ast.Import) for a in s.node.names
    }

    def links(step: Step) -> set[object]:
        found: set[object] = {
            n if n in shared or n in step.fields else (step.owner, n) for n in step.names - modules
        }
        is_whole = step.owner and ((step.path, step.owner) not in patch.old.owners & patch.new.owners)
        return found | ({short(step.owner)} if is_whole else set())

    by_link: dict[object, list[Step]] = defaultdict(list)
    for step in changed:
        for link in links(step):
            by_link[link].append(step)
    pending = [*patch.flagged, *seeds]
    related, homes = set(map(step_key, pending)), {step.owner for step in pending}
    pending += [step for owner in homes if owner for step in by_link.pop(short(owner), ())]
    while pending:
        related.add(step_key(step := pending.pop()))
        pending += [other for link in links(step) for other in by_link.pop(link, ())]
    added = set(map(id, patch.added))
    for step in changed:
        if step_key(step) not in related and not _is_plumbing(step, id(step) in added, step.owner in homes):
            place = _at(step) if id(step) in added else Location(step.path)
            what = "This change" if id(step) in added else f"Removing the old line {step.lines.start}"
            yield inconclusive(
                "unrelated_change",
                f"{what} has no visible bearing on the finding; make it separately.",
                place,
            )


def _defined(step: Step) -> set[str]:
    targets = getattr(step.node, "targets", None) or [getattr(step.node, "target", step.node)]
    return {getattr(target, "id", None) or getattr(target, "name", "") for target in targets}


def _is_plumbing(step: Step, is_new: bool, is_near: bool) -> bool:
    if isinstance(step.node, ast.Pass | ast.Try) or (is_new and any(map(_HARMLESS.fullmatch, step.names))):
        return True
    if isinstance(step.node, ast.Return):
        return is_new and is_near and not step.calls and not step.names and "True" not in step.text
    return is_near and isinstance(
        step.node, ast.ExceptHandler | ast.Continue | (ast.Raise if is_new else ast.Pass)
    )
