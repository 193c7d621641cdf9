"""Checks that hold for every finding. Each yields its objections."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from prc.gates.reattack.events import Event, Weakness
from prc.gates.reattack.families.commands import raises_on_failure, returns_status
from prc.gates.reattack.families.errors import is_broad, is_report, raises
from prc.gates.reattack.patch import Patch, minus, short, step_key
from prc.gates.reattack.program import TOP, Function, Step, targets
from prc.gates.reattack.values import const, inputs, plain, within
from prc.model.finding import Location
from prc.model.verdict import Verdict, failed, inconclusive

_DYNAMIC = (
    r"__import__|importlib\.\w+|require|operator\.(attrgetter|methodcaller)|<unread>.*"
    r"|.*\.(getMethod|forName|__getattribute__)"
)
_CONVERTS = (
    r"(os\.path|path|pathlib|re|shlex|logging|warnings|urllib\.parse|io|base64|json|ast|operator|math|html|console)\..*"
    r"|is\w+|len|type|int|float|repr|any|all|min|max|print|open|os\.(close|fdopen)|.*(Error|Exception|abort|exit)"
)
_HOUSEKEEPING = re.compile(
    r"close|flush|wait|communicate|append|extend|add|push|remove|unlink|disable_warnings"
)
_GUARD_NAME = re.compile(r"(?i)check|valid|auth|verif|require|permi|ensure|saniti|raise_for|csrf")
_HARMLESS = re.compile(r"(?i)_?(log|logger|logging|warnings|console)")


def _at(step: Step) -> Location:
    return Location(step.path, step.lines.start)


def is_import(step: Step) -> bool:
    """Whether the step brings in a module."""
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
    called = {event.name + "=" for event in patch.new.trace.events}
    for event in minus(patch.gained, patch.lost, lambda e: e.name):
        callee = event.value.parts[0]
        if event.name in called and callee.kind == "name":
            yield inconclusive("dynamic_call", f"`{event.name[:-1]}` is replaced at run time.", event.place)
        is_computed = callee.kind == "op" and callee.name == "computed" and not patch.path.endswith(".go")
        if is_computed or event.named(_DYNAMIC) or (event.named(".*<computed>=") and callee.kind == "name"):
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


def keeps_status(patch: Patch) -> bool:
    """A command's status was returned; now a call raises, and a narrow handler makes True or False of that."""
    old, new = ([e for e in events if e.entry == patch.home] for events in (patch.lost, patch.gained))
    statuses = {event.value for event in old if returns_status(event)}
    handlers = [event for event in new if event.name == "<except>"]
    return (
        any(event.name == "<return>" and statuses.intersection(within(event.first)) for event in old)
        and any(map(raises_on_failure, new))
        and [is_broad(handler) for handler in handlers] == [False]
        and {event.first for event in new if event.name == "<return>"} == {const(True), const(False)}
    )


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
        elif is_broad(event) or all(map(is_report, event.args[1:])):
            yield inconclusive(
                "error_swallowed", "A new handler hides errors that used to reach the caller.", event.place
            )


def lost_guards(patch: Patch, sinks: Sequence[Event], refactors: bool) -> Iterator[Verdict]:
    """A test that stopped the function, a checking call or a decorator is gone."""
    old, new = (
        [e for e in events if e.name in ("<guard>", "<assert>")] for events in (patch.lost, patch.gained)
    )
    kept = {v for e in new for v in within(plain(e.value))}
    # A test of a command's status is not needed once a failure raises.
    results = {sink.value for sink in sinks} if any(map(raises_on_failure, patch.gained)) else set()
    old = [e for e in old if results.isdisjoint(within(e.value)) and (raises(e) or not refactors)]
    for event in minus(old, new, lambda e: e.entry):
        if event.entry in patch.new.owners and not kept.issuperset(map(plain, event.args)):
            yield failed(
                "guard_removed",
                "The patch removes a check that stopped bad input.",
                Location(event.place.path),
            )
    for event in minus(patch.lost, patch.gained, lambda e: (e.entry, short(e.name))):
        if _GUARD_NAME.search(name := short(event.name)) and not event.named(r"subprocess\..*|ssl\..*|.*="):
            yield failed(
                "guard_removed", f"The patch removes the call to `{name}`.", Location(event.place.path)
            )
    now = {(s.path, s.owner, s.node.name): s.node for s in patch.added if isinstance(s.node, Function)}
    for step in (step for step in patch.removed if isinstance(step.node, Function) and not refactors):
        node = now.get((step.path, step.owner, step.node.name))
        if node and minus(step.node.decorator_list, node.decorator_list, ast.dump):
            yield failed(
                "guard_removed",
                f"The patch removes a decorator of `{node.name}`.",
                Location(step.path, node.lineno),
            )


def lost_effects(patch: Patch, sinks: Sequence[Event]) -> Iterator[Verdict]:
    """A call that was made for its effect, such as a commit, is no longer made."""
    places = {event.place for event in sinks}
    statements = {_at(s) for s in patch.removed if isinstance(s.node, ast.Expr) and s.calls} - places
    for event in minus(patch.lost, patch.gained, lambda e: short(e.name)):
        name = short(event.name)
        if (
            event.place in statements
            and event.name[0] != "<"
            and not _HOUSEKEEPING.fullmatch(name)
            and not event.named(_CONVERTS)
        ):
            yield inconclusive(
                "behaviour_lost", f"The call to `{name}` is gone; keep it.", Location(event.place.path)
            )


def other_routes(patch: Patch, old: Event, remedies: Sequence[Event]) -> Iterator[Verdict]:
    """The sink's data also goes to a new function that is no part of the remedy."""
    known = {event.name for event in (*patch.old.trace.events, *remedies)}
    parts = set(within(*(v for event in remedies for v in (event.value, *event.facts, *event.filters))))
    for event in patch.gained:
        is_new = event.value.parts[0].kind == "name" and event.name not in known and event.value not in parts
        if is_new and inputs(*event.args) & inputs(old.first) and not event.named(_CONVERTS + "|.*="):
            yield inconclusive(
                "other_route",
                f"The same data now also goes to `{event.name}`; review that call.",
                event.place,
            )


def changed_keywords(old: Event, remedies: Sequence[Event], settings: Sequence[str]) -> Iterator[Verdict]:
    """The same function is called, but a keyword that is no part of the weakness differs."""
    same = [event for event in remedies if event.name == old.name]
    kept = {plain(arg) for event in same for arg in event.args}
    for arg in old.args if same else ():
        if arg.kind == "pair" and arg.name not in settings and plain(arg) not in kept:
            yield inconclusive(
                "behaviour_lost", f"The keyword `{arg.name}` was dropped or changed.", same[0].place
            )


def lost_conditions(old: Event, remedies: Sequence[Event]) -> Iterator[Verdict]:
    """Something that had been checked before the sink is not checked before the remedy."""
    if not any(set(map(plain, old.facts)) <= set(map(plain, event.facts)) for event in remedies):
        yield inconclusive(
            "guard_changed", "A check that came before this code was changed or moved.", remedies[0].place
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
        return "result" if any(v.kind in ("call", "input") for v in within(event.first)) else ""
    return "" if event.name[0] == "<" or event.name[-1] == "=" else "call"


def new_conditions(old: Event, remedies: Sequence[Event], events: Sequence[Event]) -> Iterator[Verdict]:
    """The remedy runs only under a new condition, and nothing is raised otherwise."""
    enforced = {fact for e in events if e.name == "<guard>" and raises(e) for fact in e.args}
    subjects = inputs(old.value)
    for fact in frozenset.intersection(*(event.facts for event in remedies)) - old.facts - enforced:
        if not inputs(fact) & subjects or not inputs(fact) <= subjects | inputs(remedies[0].value):
            reason = "The fixed code runs only under a new condition, and is skipped silently otherwise."
            yield inconclusive("code_made_optional", reason, remedies[0].place)


def unused_result(patch: Patch, old: Event, remedies: Sequence[Event], parses: bool) -> Iterator[Verdict]:
    """What the flagged call gave was returned or, if it parses, used at all; what the remedy gives is not."""

    def used(sources: Sequence[Event], events: Sequence[Event]) -> bool:
        values = {event.value for event in sources}
        values |= {
            cursor
            for event in sources
            if event.named(r".*\.execute")
            for cursor in event.value.parts[0].parts
        }
        users = (e for e in events if e.entry == old.entry and (parses or e.name in ("<return>", "<guard>")))
        return any(values.intersection(within(*e.value.parts, *e.facts)) for e in users)

    is_exempt = any(
        e.name[0] == "<" or (raises_on_failure(e) and not old.named(".*output")) for e in remedies
    )
    if used([old], patch.lost) and not used(remedies, patch.gained) and not is_exempt:
        yield (failed if parses else inconclusive)(
            "code_gutted", "The result of the fixed call is not used.", remedies[0].place
        )


def unrelated(
    patch: Patch, weakness: Weakness | None, refactors: bool, keeps_status: bool
) -> Iterator[Verdict]:
    """A changed step shares no variable or function with the flagged code or its remedy."""
    seeds, formats = list(patch.flagged), set()
    for side, events in ((patch.old, patch.lost), (patch.new, patch.gained)):
        sinks = [event for event in events if weakness and weakness.look(event)]
        places = {(event.place.path, event.place.line) for event in sinks}
        seeds += [step for step in side.steps if any((step.path, line) in places for line in step.lines)]
        # A new format for the reader of some data is one for its writer too.
        formats |= {event.name.partition(".")[0] for event in sinks if weakness and weakness.parses}
    changed = [step for step in (*patch.removed, *patch.added) if not is_import(step)]
    if refactors:  # the whole of the flagged function or block may be rewritten
        end = max((getattr(step.node, "end_lineno", 0) for step in patch.flagged), default=0)
        near = (step for step in changed if (step.path, step.owner) == patch.home)
        seeds += [step for step in near if step.owner or patch.line <= step.lines.start <= end]
    if keeps_status:
        seeds += [s for s in changed if (s.path, s.owner) == patch.home and isinstance(s.node, ast.Return)]
    related = _linked(patch, [*seeds, *(step for step in changed if step.names & formats)], changed)
    added, homes = set(map(id, patch.added)), {step.owner for step in seeds}
    for step in changed:
        is_new = id(step) in added
        if step_key(step) not in related and not _is_plumbing(step, is_new, step.owner in homes):
            what = "This change" if is_new else f"Removing the old line {step.lines.start}"
            reason = f"{what} has no visible bearing on the finding; make it separately."
            yield inconclusive("unrelated_change", reason, _at(step) if is_new else Location(step.path))


def _linked(patch: Patch, seeds: Sequence[Step], changed: Sequence[Step]) -> set[Hashable]:
    steps, lasting = [*patch.old.steps, *patch.new.steps], patch.old.owners & patch.new.owners
    shared = {name for step in steps if step.owner == TOP for name in _defined(step)}
    shared |= {short(step.owner) for step in steps} | {name for step in steps for name in step.fields}
    imported = {name for step in steps if isinstance(step.node, ast.Import) for name in step.names}

    def links(step: Step, names: Iterable[str]) -> list[Hashable]:
        whole = [] if (step.path, step.owner) in lasting else [short(step.owner)]  # a new or deleted function
        return [*whole, *(n if n in shared else (step.owner, n) for n in names if n not in imported)]

    by_link: dict[Hashable, list[Step]] = defaultdict(list)
    for step, names in (
        *((s, s.names) for s in changed),
        *((s, _defined(s)) for s in steps if targets(s.node)[0]),
    ):
        for link in links(step, names):
            by_link[link].append(step)
    pending = [*seeds, *(step for seed in seeds if seed.owner for step in by_link.pop(short(seed.owner), ()))]
    related = set()
    while pending:
        related.add(step_key(step := pending.pop()))
        pending += [other for link in links(step, step.names) for other in by_link.pop(link, ())]
    return related


def _defined(step: Step) -> set[str]:
    return {
        getattr(target, "id", None) or getattr(target or step.node, "name", "")
        for target in targets(step.node)
    }


def _is_plumbing(step: Step, is_new: bool, is_near: bool) -> bool:
    if isinstance(step.node, ast.Pass | ast.Try) or (is_new and any(map(_HARMLESS.fullmatch, step.names))):
        return True
    if isinstance(step.node, ast.Return):
        return is_new and is_near and not step.calls and not step.names and "True" not in step.text
    return is_near and isinstance(
        step.node, ast.ExceptHandler | ast.Continue | (ast.Raise if is_new else ast.Pass)
    )
