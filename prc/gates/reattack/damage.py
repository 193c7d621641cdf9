"""What no fix may do, whatever its finding: hide, disable or drop code. Each check yields its objections."""

import ast
import re
from collections.abc import Iterator, Sequence

from prc.gates.reattack.families.commands import raises_on_failure, returns_status
from prc.gates.reattack.families.errors import is_broad, is_report
from prc.gates.reattack.patch import PatchSide, TracedPatch, minus, short
from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.sources import TracedFunction, TracedStep
from prc.gates.reattack.tracing.values import const, is_op, plain, within
from prc.gates.reattack.weakness import Weakness
from prc.model.finding import Location
from prc.model.verdict import Verdict, failed, inconclusive

# Calls that only convert, test or report their arguments, so that a fix may add or drop them.
CONVERTS = (
    r"(os\.path|path|pathlib|re|shlex|logging|warnings|urllib\.parse|io|base64|json|ast|operator|math|html|console)\..*"
    r"|is\w+|len|type|int|float|repr|any|all|min|max|print|open|os\.(close|fdopen)|.*(Error|Exception|abort|exit)"
)
_DYNAMIC = (
    r"__import__|importlib\.\w+|require|operator\.(attrgetter|methodcaller)|<unread>.*"
    r"|.*\.(getMethod|forName|__getattribute__)"
)
_HOUSEKEEPING = re.compile(
    r"close|flush|wait|communicate|append|extend|add|push|remove|unlink|disable_warnings"
)
_GUARD_NAME = re.compile(r"(?i)check|valid|auth|verif|require|permi|ensure|saniti|raise_for|csrf")


def renamed_sinks(patch: TracedPatch) -> Iterator[Verdict]:
    """The flagged call is still made under another name."""
    lines = {line for step in patch.flagged for line in step.lines}
    flagged = (e for e in patch.old.events if e.place.path == patch.path and e.place.line in lines)
    calls = {event.value for event in flagged if not event.disguised}
    for event in minus(patch.new.events, patch.old.events, lambda e: (e.entry, e.value, e.disguised)):
        if event.disguised and event.value in calls and event.callee.kind == "name":
            reason = f"The same call to `{event.name}` is made under another name."
            yield failed("sink_renamed", reason, event.place)


def dynamic_calls(patch: TracedPatch) -> Iterator[Verdict]:
    """New code hides what it calls, or replaces a function that is called."""
    replacements = {event.name + "=" for event in patch.new.events}
    for event in minus(patch.gained, patch.lost, lambda e: e.name):
        is_imported = event.callee.kind == "name"
        if is_imported and event.name in replacements:
            yield inconclusive("dynamic_call", f"`{event.name[:-1]}` is replaced at run time.", event.place)
        is_computed = is_op(event.callee, "computed") and not patch.path.endswith(".go")
        if is_computed or event.named(_DYNAMIC) or (is_imported and event.named(".*<computed>=")):
            reason = "What this uses is decided at run time; name it directly."
            yield inconclusive("dynamic_call", reason, event.place)


def dead_code(patch: TracedPatch) -> Iterator[Verdict]:
    """Steps that could run, or new ones, cannot."""
    for step in _unreached(patch.new)[len(_unreached(patch.old)) :]:
        yield failed("code_made_dead", "The patch leaves code that can never run.", step.place)


def _unreached(side: PatchSide) -> list[TracedStep]:
    followed = (step for step in side.steps if step.unit in side.followed and step.lines.start)
    statements = (step for step in followed if not (step.owner and isinstance(step.node, TracedFunction)))
    return [step for step in statements if id(step.node) not in side.trace.reached]


def keeps_status(patch: TracedPatch) -> bool:
    """A command's status was returned; now a call raises, and a narrow handler makes True or False of that."""
    old = [event for event in patch.lost if event.entry == patch.home]
    new = [event for event in patch.gained if event.entry == patch.home]
    statuses = {event.value for event in old if returns_status(event)}
    handlers = [event for event in new if event.name == "<except>"]
    return (
        any(event.name == "<return>" and statuses.intersection(within(event.first)) for event in old)
        and any(map(raises_on_failure, new))
        and [is_broad(handler) for handler in handlers] == [False]
        and {event.first for event in new if event.name == "<return>"} == {const(True), const(False)}
    )


def swallowed_errors(patch: TracedPatch) -> Iterator[Verdict]:
    """A new handler hides errors that used to reach the caller."""
    old, new = _absorbing_handlers(patch.old), _absorbing_handlers(patch.new)
    if len(new) < len(old):
        return
    caught_all = {event.entry for event in patch.lost if event.name == "<except>" and is_broad(event)}
    for handler in minus(new, old, lambda e: (e.entry, is_broad(e))):
        if handler.entry in caught_all:
            continue
        calls = handler.args[1:]
        if is_broad(handler) and not calls:
            yield failed("error_swallowed", "A new handler swallows every error.", handler.place)
        elif is_broad(handler) or all(map(is_report, calls)):
            reason = "A new handler hides errors that used to reach the caller."
            yield inconclusive("error_swallowed", reason, handler.place)


def _absorbing_handlers(side: PatchSide) -> list[Event]:
    return [event for event in side.events if event.name == "<except>" and not event.raises]


def new_sinks(patch: TracedPatch, weaknesses: Sequence[Weakness]) -> Iterator[Verdict]:
    """The patch brings in a weakness of another class."""
    for weakness in (w for w in weaknesses if not w.everyday):
        lost = sum(map(weakness.finds_fault, patch.lost))
        gained = [(e, sight) for e in patch.gained if (sight := weakness.look(e)) and sight.state != "sound"]
        for event, sight in gained[lost:]:
            reason = f"The patch may add {weakness.name}: {sight.why.replace(' still', '')}."
            yield (failed if sight.state == "weak" else inconclusive)("new_sink", reason, event.place)


def lost_guards(patch: TracedPatch, sinks: Sequence[Event], *, refactors: bool) -> Iterator[Verdict]:
    """A test that stopped the function is gone. Code that is refactored may lose one that only returned."""
    old, new = _guards(patch.lost), _guards(patch.gained)
    kept = {value for guard in new for value in within(plain(guard.value))}
    # A test of a command's status is not needed once a failure raises.
    results = {sink.value for sink in sinks} if any(map(raises_on_failure, patch.gained)) else set()
    needed = [e for e in old if results.isdisjoint(within(e.value)) and (e.raises or not refactors)]
    for guard in minus(needed, new, lambda e: e.entry):
        if guard.entry in patch.new.units and not kept.issuperset(map(plain, guard.args)):
            reason = "The patch removes a check that stopped bad input."
            yield failed("guard_removed", reason, Location(guard.place.path))


def _guards(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.name in ("<guard>", "<assert>")]


def lost_checking_calls(patch: TracedPatch) -> Iterator[Verdict]:
    """A call whose name says that it checks something is gone."""
    for event in minus(patch.lost, patch.gained, lambda e: (e.entry, short(e.name))):
        if _GUARD_NAME.search(name := short(event.name)) and not event.named(r"subprocess\..*|ssl\..*|.*="):
            reason = f"The patch removes the call to `{name}`."
            yield failed("guard_removed", reason, Location(event.place.path))


def lost_decorators(patch: TracedPatch) -> Iterator[Verdict]:
    """A function has lost a decorator, which may have guarded it."""
    now = {
        (step.unit, step.node.name): step.node
        for step in patch.added
        if isinstance(step.node, TracedFunction)
    }
    for step in (step for step in patch.removed if isinstance(step.node, TracedFunction)):
        node = now.get((step.unit, step.node.name))
        if node and minus(step.node.decorator_list, node.decorator_list, ast.dump):
            reason = f"The patch removes a decorator of `{node.name}`."
            yield failed("guard_removed", reason, Location(step.path, node.lineno))


def gutted(patch: TracedPatch) -> Iterator[Verdict]:
    """The flagged function no longer does what it did."""
    if patch.home not in patch.new.units:
        return
    old = [event for event in patch.old.events if event.entry == patch.home]
    new = [event for event in patch.new.events if event.entry == patch.home]
    if any(map(_returns_result, old)):
        is_gutted = not any(map(_returns_result, new))
    else:
        is_gutted = any(map(_is_call, old)) and not any(map(_is_call, new))
    if is_gutted:
        reason = "The flagged code was deleted or stubbed, not fixed."
        yield failed("code_gutted", reason, Location(patch.path))


def _returns_result(event: Event) -> bool:
    return event.name == "<return>" and any(value.kind in ("call", "input") for value in within(event.first))


def _is_call(event: Event) -> bool:
    return not event.is_statement and not event.name.endswith("=")


def lost_effects(patch: TracedPatch, sinks: Sequence[Event]) -> Iterator[Verdict]:
    """A call that was made for its effect, such as a commit, is no longer made."""
    places = {step.place for step in patch.removed if isinstance(step.node, ast.Expr) and step.calls}
    places -= {sink.place for sink in sinks}
    for event in minus(patch.lost, patch.gained, lambda e: short(e.name)):
        name = short(event.name)
        may_go = event.is_statement or _HOUSEKEEPING.fullmatch(name) or event.named(CONVERTS)
        if event.place in places and not may_go:
            reason = f"The call to `{name}` is gone; keep it."
            yield inconclusive("behaviour_lost", reason, Location(event.place.path))
