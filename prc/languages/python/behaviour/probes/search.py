"""Running both sides of a fix on input after input, until they differ or the inputs are enough."""

from __future__ import annotations

import itertools
import time
from typing import Any, Iterator

from .adequacy import Adequacy, used
from .differences import Difference, examples_of, oddness
from .hints import classes_named
from .inputs import Input, Inputs
from .observing import Interrupted, fixed_process, limited
from .processes import explain_failure
from .recording import Recorder
from .sides import CALL_SECONDS, Prepared, Run, Sides

# Inputs and CPU seconds for one function.
_MOST = 3000, 1.5
_THROUGH_CALLER = 2000, 0.75
_BRIEF = 60, 0.1  # for a caller that can only show what types it passes
_ENOUGH = 500, 0.25  # once the changed code has been tried well
_PLAINER = 200, 0.15  # after a difference that needs an odd input
_FEWEST = 60
_BY_TYPE = 3  # by which the seconds are divided, if only the types of values matter
_IDLE = 3  # by which the seconds are divided while no input has reached the change
_WAITING = 10  # seconds on the clock that count as one of CPU, since calls may block
_RECORDED_SECONDS = 1.0  # for a call that a test made


def judge(plan: Any, trial: Any, recorder: Recorder) -> dict[str, Any]:
    """The answer for one fix. Run it in a fork."""
    if any((changed["path"], changed["line"]) not in recorder.functions for changed in trial["functions"]):
        return {"unknown": "no_input"}
    with fixed_process(
        [recorder.functions[one["path"], one["line"]].__globals__ for one in trial["functions"]]
    ):
        return _answer(plan, trial, recorder)


def _answer(plan: Any, trial: Any, recorder: Recorder) -> dict[str, Any]:
    entries, recorded_only = trial["entries"], plan["recorded_only"]
    callers = [*([] if recorded_only else recorder.entries_above(entries)), *trial["callers"]]
    sides = Sides(plan, trial, recorder.functions)
    search = Search(trial, sides, recorder, recorded_only)
    found = search.through(entries, _MOST)
    if not found and not (search.adequacy.is_met() or (trial["by_type"] and search.adequacy.count)):
        found = search.through(callers, _THROUGH_CALLER)
    elif not found:  # the module's own functions may pass on any type, whatever the annotations say
        has_met_types = all(entry["public"] or set(used(entry)) <= set(entry["hints"]) for entry in entries)
        search.by_type = True
        found = search.through(trial["callers"], _BRIEF if has_met_types else _THROUGH_CALLER)
    elif callers and not (found[0].entry["public"] or found[0].given.recorded):  # none may pass that input
        search = Search(trial, sides, recorder, recorded_only)
        reached = search.through(callers, _THROUGH_CALLER)
        if not reached and trial["callers"] and trial["all_callers"] and search.adequacy.is_met():
            return {"inputs": search.adequacy.count, "by_callers": True}
        found = reached + found
    if not found:
        differ = (
            _catch_others(recorder.functions[f["path"], f["line"]], *f["caught"]) for f in trial["functions"]
        )
        return {"doubt": "caught"} if any(differ) else search.answer()
    credible = [one for one in found if one.is_credible]
    examples = examples_of(credible, sides, not recorded_only)
    if credible and not examples:
        above = [one for one in search.through(callers, _THROUGH_CALLER) if one.is_credible]
        examples = examples_of(above, sides, not recorded_only)
    return {"examples": examples} if examples else {"doubt": "unwritable" if credible else "guessed"}


def _catch_others(function: Any, old: list[list[str]], new: list[list[str]]) -> bool:
    """Whether a `try` that both sides have catches more on one of them."""

    def widest(texts: list[str]) -> set[Any]:
        errors = classes_named(texts, function.__globals__)
        return {one for one in errors if not any(base in errors for base in getattr(one, "__mro__", ())[1:])}

    return len(old) == len(new) and any(a != b and widest(a) != widest(b) for a, b in zip(old, new))


class Search:
    """What has been shown of one fix."""

    def __init__(self, trial: Any, sides: Sides, recorder: Recorder, recorded_only: bool) -> None:
        self._sides, self._recorder, self._recorded_only = sides, recorder, recorded_only
        self.adequacy = Adequacy(trial, sides)
        self._features: set[Any] = set()
        self._unsteady = False
        self.by_type = trial["by_type"]  # only other types of value could still show a difference

    def answer(self) -> dict[str, Any]:
        """When no input shows a difference."""
        count, lack = self.adequacy.count, None if self._recorded_only else self.adequacy.lack()
        if (not count and lack != "inside") or (self._unsteady and lack in ("branch", "mutant")):
            return {"unknown": "unsteady" if self._unsteady else "no_input"}
        return {"doubt": lack} if lack else {"inputs": count}

    def through(self, entries: list[Any], budget: tuple[int, float]) -> list[Difference]:
        """Call each of these functions. The differences of the first that has any, the plainest first."""
        for at, entry in enumerate(entries):
            share = 1 if budget is _MOST else 1 + at
            found = self._explore(entry, budget[0], budget[1] / share / (_BY_TYPE if self.by_type else 1))
            if found:
                return sorted(found, key=Difference.rank)
        return []

    def _explore(self, entry: Any, most: int, seconds: float) -> list[Difference]:
        if (entry["path"], entry["outer"]) not in self._recorder.functions:
            return []
        self._sides.choose("old")
        inputs = Inputs(entry, self._sides.function(entry), self._recorder.calls_of(entry), self.by_type)
        first, start, before, self._features = inputs.first(), time.process_time(), self.adequacy.count, set()
        found: list[Difference] = []
        began = time.monotonic_ns()
        for tried in itertools.count():
            spent = max(time.process_time() - start, (time.monotonic_ns() - began) / 1e9 / _WAITING)
            is_met = (tried > _FEWEST or spent > 2 * _ENOUGH[1]) and self.adequacy.is_met(entry)
            is_met |= self.by_type and self.adequacy.count > before
            given = self._next(first, inputs, deeper=not is_met)
            if (
                given is None
                or tried > most
                or spent > seconds
                or (self._recorded_only and not given.recorded)
            ):
                break
            is_idle = self.adequacy.count == before and spent > seconds / _IDLE and not given.recorded
            if not found and (is_idle or (is_met and (tried > _ENOUGH[0] or spent > _ENOUGH[1]))):
                break
            if found and oddness(given)[:2] > oddness(found[-1].given)[:2]:
                continue
            difference = self._try(entry, given, inputs)
            if difference:
                found.append(difference)
                more = _PLAINER[0] if any(difference.rank()[:3]) else _PLAINER[0] // 10
                most, seconds = min(most, tried + more), min(seconds, spent + _PLAINER[1])
        return found

    def _next(self, first: Iterator[Input], inputs: Inputs, deeper: bool) -> Input | None:
        """Making an input runs the project's constructors, which may fail or never end."""
        for _ in range(3):
            self._sides.choose("old")
            try:
                with limited(_RECORDED_SECONDS):
                    return next(first, None) or inputs.variations(deeper)
            except (Exception, Interrupted):
                explain_failure()
        return None

    def _try(self, entry: Any, given: Input, inputs: Inputs) -> Difference | None:
        call, seconds = (
            self._sides.prepare(entry, given),
            _RECORDED_SECONDS if given.recorded else CALL_SECONDS,
        )
        old, count = self._sides.run("old", call, seconds), self.adequacy.count
        if not self.adequacy.is_reached(old):
            if Difference(entry, given, old.seen, old.seen).respect is not None:
                promising = self._is_novel(0, given, old) or (given.recorded and not count)
                inputs.keep(given, 0, old.trace.compared(), promising)
            return None
        if "interrupted" in old.seen:
            return None
        new = self._sides.run("new", call, seconds)
        respect = Difference(entry, given, old.seen, new.seen).respect
        if respect is None or (self._recorded_only and "interrupted" in new.seen):
            return None
        if respect in ("raised", "returned") or (respect and not self._recorded_only):
            return self._repeated(entry, call, seconds * 5)
        if self._recorded_only:
            self.adequacy.count += 1
            return None
        closeness = 1 if old.trace.agrees(new.trace) else 2
        signs = self.adequacy.credit(call, old, new), self._is_novel(closeness, given, old, new)
        promising = any(signs) or count < (12 if given.recorded else 4)
        inputs.keep(given, closeness, old.trace.compared() + new.trace.compared(), promising)
        return None

    def _is_novel(self, closeness: int, given: Input, *runs: Run) -> bool:
        """Whether no input as close and as ordinary had its types, took its branches or came as near a boundary."""
        known = len(self._features)
        features: set[Any] = set()
        if closeness and not given.strange:
            features |= {(name, type(value)) for name, value in given.arguments.items()}
        for seen, trace in runs:
            features |= {*trace.reached, *(("gap", *gap) for gap in trace.gaps), seen.get("raised")}
        self._features |= {(closeness, odd, one) for one in features for odd in (True, given.strange)}
        return len(self._features) > known

    def _repeated(self, entry: Any, call: Prepared, seconds: float) -> Difference | None:
        """A difference counts if each side agrees with itself. The first call may only have filled a cache."""
        old, new, *again = (self._sides.run(side, call, seconds).seen for side in ("old", "new") * 2)
        found = Difference(entry, call.given, old, new)
        respect = found.respect
        if respect and [old.get(respect), new.get(respect)] != [seen.get(respect) for seen in again]:
            self._unsteady = True
            return None
        return found if respect else None
