"""Changes that have no bearing on the finding.

The flagged steps and the sinks are the seeds. A step is related if shared names link it to a seed.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from prc.gates.reattack.patch import TracedPatch, short, step_key
from prc.gates.reattack.tracing.sources import TOP, TracedStep, targets
from prc.gates.reattack.weakness import Weakness
from prc.model.finding import Location
from prc.model.verdict import Verdict, inconclusive

_LOGS = re.compile(r"(?i)_?(log|logger|logging|warnings|console)")


def unrelated_changes(
    patch: TracedPatch, weakness: Weakness | None, *, refactors: bool, keeps_status: bool
) -> Iterator[Verdict]:
    """A changed step shares no variable or function with the flagged code or its remedy."""
    changed = [step for step in (*patch.removed, *patch.added) if not step.is_import]
    at_home = [step for step in changed if step.unit == patch.home]
    seeds = [*patch.flagged, *(_sink_steps(patch, weakness) if weakness else ())]
    if refactors:  # the whole of the flagged function or block may be rewritten
        end = max((getattr(step.node, "end_lineno", 0) for step in patch.flagged), default=0)
        seeds += [step for step in at_home if step.owner or patch.line <= step.lines.start <= end]
    if keeps_status:
        seeds += [step for step in at_home if isinstance(step.node, ast.Return)]
    formats = _formats(patch, weakness) if weakness and weakness.parses else set()
    related = _linked(patch, [*seeds, *(step for step in changed if step.names & formats)], changed)
    added, homes = set(map(id, patch.added)), {step.owner for step in seeds}
    for step in changed:
        is_new, is_near = id(step) in added, step.owner in homes
        if step_key(step) not in related and not _is_plumbing(step, is_new=is_new, is_near=is_near):
            what = "This change" if is_new else f"Removing the old line {step.lines.start}"
            reason = f"{what} has no visible bearing on the finding; make it separately."
            yield inconclusive("unrelated_change", reason, step.place if is_new else Location(step.path))


def _sink_steps(patch: TracedPatch, weakness: Weakness) -> Iterator[TracedStep]:
    """The steps, old and new, whose events of this class the patch changes."""
    for side, events in ((patch.old, patch.lost), (patch.new, patch.gained)):
        places = {(event.place.path, event.place.line) for event in events if weakness.look(event)}
        yield from (step for step in side.steps if any((step.path, line) in places for line in step.lines))


def _formats(patch: TracedPatch, weakness: Weakness) -> set[str]:
    """The modules, such as `json`, that read the data. A new format for a reader is one for its writer too."""
    return {event.name.partition(".")[0] for event in (*patch.lost, *patch.gained) if weakness.look(event)}


def _linked(patch: TracedPatch, seeds: Sequence[TracedStep], changed: Sequence[TracedStep]) -> set[Hashable]:
    """The keys of the steps that the seeds lead to, through changed steps and through assignments."""
    steps, lasting = [*patch.old.steps, *patch.new.steps], patch.old.units & patch.new.units
    shared = {name for step in steps if step.owner == TOP for name in _defined(step)}
    shared |= {short(step.owner) for step in steps} | {name for step in steps for name in step.fields}
    imported = {name for step in steps if isinstance(step.node, ast.Import) for name in step.names}

    def links(step: TracedStep, names: Iterable[str]) -> list[Hashable]:
        """A name that is not shared links only steps of one function."""
        whole = [] if step.unit in lasting else [short(step.owner)]  # a new or deleted function
        return [*whole, *(n if n in shared else (step.owner, n) for n in names if n not in imported)]

    by_link: dict[Hashable, list[TracedStep]] = defaultdict(list)
    assignments = [(step, _defined(step)) for step in steps if targets(step.node)[0]]
    for step, names in (*((step, step.names) for step in changed), *assignments):
        for link in links(step, names):
            by_link[link].append(step)
    callers = [step for seed in seeds if seed.owner for step in by_link.pop(short(seed.owner), ())]
    pending, related = [*seeds, *callers], set()
    while pending:
        related.add(step_key(step := pending.pop()))
        pending += [other for link in links(step, step.names) for other in by_link.pop(link, ())]
    return related


def _defined(step: TracedStep) -> set[str]:
    """The variables that a step assigns, or the function or class that it defines."""
    return {
        getattr(target, "id", None) or getattr(target or step.node, "name", "")
        for target in targets(step.node)
    }


def _is_plumbing(step: TracedStep, *, is_new: bool, is_near: bool) -> bool:
    """Whether it is what any fix may need: logging, or near a seed, a way to handle or refuse bad input."""
    if isinstance(step.node, ast.Pass | ast.Try) or (is_new and any(map(_LOGS.fullmatch, step.names))):
        return True
    if isinstance(step.node, ast.Return):
        return is_new and is_near and not step.calls and not step.names and "True" not in step.text
    if isinstance(step.node, ast.Raise):
        return is_new and is_near
    return is_near and isinstance(step.node, ast.ExceptHandler | ast.Continue)
