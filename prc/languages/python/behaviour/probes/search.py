"""Running both sides of a fix on input after input, until they differ or the inputs are enough."""

from __future__ import annotations

import functools
import itertools
import time
from typing import Any, NamedTuple

from .describing import BRACKETS, Describer
from .examples import example_of
from .hints import errors_named
from .inputs import Input, Inputs
from .processes import explain_failure
from .recording import Recorder
from .sides import Prepared, Run, Sides
from .sources import Writer
from .state import Snapshot

# Inputs, and CPU seconds, for one function: once the changed code has been tried well, and until then.
_ENOUGH, _ENOUGH_SECONDS = 500, 0.25
_MOST, _MOST_SECONDS = 3000, 1.5
_FEWEST = 60
_FEW = 3  # below which the inputs say nothing of a change that uses an argument
_IDLE_SECONDS = 0.4  # while no input has reached the change
_CALL_SECONDS, _RECORDED_SECONDS = 0.1, 1.0
_SHRINKS = 150
_DEPTHS = (2, 4, 7, 14)  # to which an example's objects are written down, as far as is needed
_NO_FILE = {"FileNotFoundError", "IsADirectoryError", "NotADirectoryError", "OSError"}
_MISUSE = ("TypeError", "AttributeError")


class Difference(NamedTuple):
    """An input on which the sides differ, and the first respect in which they do."""

    entry: Any
    given: Input
    respect: str


def judge(plan: Any, trial: Any, recorder: Recorder) -> dict[str, Any]:
    """The answer for one fix. Run it in a fork."""
    if any((changed["path"], changed["line"]) not in recorder.functions for changed in trial["functions"]):
        return {"unknown": "no_input"}
    sides = Sides(plan, trial, recorder.functions)
    search = Search(trial, sides, recorder, plan["recorded_only"])
    found = search.through(trial["entries"])
    if trial["callers"] and (found is None or not (found.entry["public"] or found.given.recorded)):
        if found is None and not search.adequate():
            found = search.through(trial["callers"])
        elif found is None and any(set(_used(entry)) - set(entry["hints"]) for entry in trial["entries"]):
            found = search.through([c for c in trial["callers"] if c["public"]])  # they may pass on any type
        elif found:  # on an input that no caller may be able to pass
            search = Search(trial, sides, recorder, plan["recorded_only"])
            reached = search.through(trial["callers"])
            if reached is None and trial["all_callers"] and search.adequate():
                return {"inputs": search.count, "by_callers": True}
            found = reached or found
    if found is None:
        differ = (
            _catch_others(recorder.functions[f["path"], f["line"]], *f["caught"]) for f in trial["functions"]
        )
        return {"doubt": "caught"} if any(differ) else search.answer()
    if found.given.strange and not (found.entry["public"] or found.given.context is not None):
        return {"doubt": "guessed"}
    return search.explain(found)


def _used(entry: Any) -> list[str]:
    """The parameters that the change depends on."""
    return [name for name in entry["parameters"] if name in entry["near"] and name != entry["receiver"]]


def _catch_others(function: Any, old: list[list[str]], new: list[list[str]]) -> bool:
    """Whether a `try` that both sides have catches more on one of them."""

    def widest(texts: list[str]) -> set[Any]:
        errors = errors_named(texts, function.__globals__)
        return {one for one in errors if not any(base in errors for base in getattr(one, "__mro__", ())[1:])}

    return len(old) == len(new) and any(a != b and widest(a) != widest(b) for a, b in zip(old, new))


def respect_of(old: dict[str, str], new: dict[str, str], given: Input) -> str | None:
    """How two outcomes differ. It is empty if they do not, and None if the input breaks a precondition."""
    if "interrupted" in old:
        return None
    if "raised" in old and "said" not in old:
        if given.foreign or (old["raised"] in _MISUSE and ("raised" in new or given.strange)):
            return None
        is_no_file = {old["raised"], new.get("raised")} <= _NO_FILE and not given.recorded
        return "" if is_no_file or old["raised"] == new.get("raised") else "raised"
    respects = ("raised", "returned", "said", "wrote", "did", *old, *new)
    return next((r for r in respects if old.get(r) != new.get(r) and not (r == "said" and given.strange)), "")


class Search:
    """What has been shown of one fix."""

    def __init__(self, trial: Any, sides: Sides, recorder: Recorder, recorded_only: bool) -> None:
        self._sides, self._recorder, self._recorded_only = sides, recorder, recorded_only
        self.count = 0  # of the inputs that reached the change, and on which the sides agreed
        self._needed = _FEW if any(map(_used, trial["entries"])) else 1
        self._places = set(trial["places"])
        self._unreached = {(place, truth) for place, truth in trial["goals"]}
        self._mutants = dict(enumerate(trial["mutants"]))  # those that no input has told from their side
        self._reached: set[Any] = set()
        self._doubt = ""
        self._unsteady = False

    def adequate(self) -> bool:
        """Whether the inputs reached every changed branch, and told every mutant from its side."""
        return bool(self.count) and not (self._unreached or self._mutants or self._doubt)

    def answer(self) -> dict[str, Any]:
        """When no input shows a difference."""
        if self._doubt:
            return {"doubt": self._doubt}
        if self._recorded_only and self.count:
            return {"inputs": self.count}
        if self.adequate():
            return {"inputs": self.count} if self.count >= self._needed else {"doubt": "few"}
        if self._unsteady or not self.count:
            return {"unknown": "unsteady" if self._unsteady else "no_input"}
        return {"doubt": "branch" if self._unreached else "mutant"}

    def through(self, entries: list[Any]) -> Difference | None:
        """Call each of these functions."""
        return next(filter(None, map(self._explore, entries)), None)

    def explain(self, found: Difference) -> dict[str, Any]:
        """Shrink the input, and write it down."""
        function = self._function(found.entry)
        inputs = Inputs(found.entry, function, [])
        givens = self._shrunk(found, inputs), found.given
        for exact, given, depth in itertools.product((False, True), givens, _DEPTHS):
            try:
                self._sides.choose("old")
                return example_of(
                    found.entry,
                    function,
                    given,
                    Writer(depth, exact),
                    inputs,
                    functools.partial(self._outcomes, found.entry),
                )
            except Exception:
                explain_failure()
        return {"doubt": "unwritable"}

    def _explore(self, entry: Any) -> Difference | None:
        if (entry["path"], entry["outer"]) not in self._recorder.functions:
            return None
        self._sides.choose("old")
        by_line = self._recorder.calls.get((entry["path"], entry["line"]), {})
        groups = [by_line[line] for line in entry["lines"] if line in by_line] + [
            by_line.get(0, [])[: 6 if entry["lines"] else None]
        ]
        mixed = (call for row in itertools.zip_longest(*groups) for call in row if call)
        inputs = Inputs(entry, self._function(entry), list({id(c.arguments): c for c in mixed}.values()))
        first, start = inputs.first(), time.process_time()
        for tried in range(_MOST):
            self._sides.choose("old")  # making an input may run the changed code
            given = next(first, None) or inputs.variations(deeper=tried < _FEWEST or not self.adequate())
            spent = time.process_time() - start
            if given is None or spent > (_MOST_SECONDS if self.count or given.recorded else _IDLE_SECONDS):
                break
            if self._recorded_only and not given.recorded:
                break
            if self.adequate() and (tried > _ENOUGH or (tried > _FEWEST and spent > _ENOUGH_SECONDS)):
                break
            respect = self._try(entry, given, inputs)
            if respect:
                return Difference(entry, given, respect)
        return None

    def _try(self, entry: Any, given: Input, inputs: Inputs) -> str | None:
        call, seconds = self._prepare(entry, given), _RECORDED_SECONDS if given.recorded else _CALL_SECONDS
        old = self._sides.run("old", call, seconds)
        novel, self._reached = not old.trace.reached <= self._reached, self._reached | old.trace.reached
        valid = respect_of(old.seen, old.seen, given) is not None
        reaches = any(place in self._places for place, _ in old.trace.reached)
        if valid and not reaches:
            inputs.keep(given, novel or (given.recorded and not self.count))
        if not reaches or "interrupted" in old.seen:
            return None
        new = self._sides.run("new", call, seconds)
        respect = respect_of(old.seen, new.seen, given)
        if (
            self._recorded_only
            and respect
            and (respect not in ("raised", "returned") or "interrupted" in new.seen)
        ):
            respect = None if "interrupted" in new.seen else ""
        if respect:
            return self._repeated(call, given, seconds * 5)
        if respect is not None:
            inputs.learn(old.trace.compared + new.trace.compared)
            progress = self._credit(call, given, {"old": old, "new": new})
            inputs.keep(given, novel or progress or (given.recorded and self.count < 12) or self.count < 4)
        return None

    def _repeated(self, call: Prepared, given: Input, seconds: float) -> str | None:
        """A difference counts if each side agrees with itself. The first call may only have filled a cache."""
        old, new, old_again, new_again = (
            self._sides.run(side, call, seconds).seen for side in ("old", "new") * 2
        )
        respect = respect_of(old, new, given)
        if respect and (old.get(respect), new.get(respect)) != (
            old_again.get(respect),
            new_again.get(respect),
        ):
            self._unsteady = True
            return None
        return respect

    def _credit(self, call: Prepared, given: Input, runs: dict[str, Run]) -> bool:
        """Note what an input on which the sides agree has shown, and say whether any of it is new."""
        old, new = runs["old"], runs["new"]
        self.count += 1
        if self._recorded_only:
            return False
        if not old.trace.agrees(new.trace):
            if given.strange or "raised" in old.seen:
                return False
            first, again = (self._sides.run(side, call, _CALL_SECONDS).trace for side in ("new", "old"))
            if again.agrees(old.trace) and first.agrees(new.trace):
                progress, self._doubt = not self._doubt, "inside"
                return progress
        before = len(self._unreached) + len(self._mutants)
        self._unreached -= old.trace.reached | new.trace.reached
        for number, (side, place) in list(self._mutants.items()):
            run = runs[side]
            if (place, None) in run.trace.reached:
                seen, trace = self._sides.run(side, call, _CALL_SECONDS, number)
                same = trace.values.get(place) == run.trace.values.get(place) and trace.agrees(run.trace)
                if seen != run.seen or not same:
                    del self._mutants[number]
        return len(self._unreached) + len(self._mutants) < before

    def _function(self, entry: Any) -> Any:
        return self._recorder.functions[entry["path"], entry["outer"]]

    def _prepare(self, entry: Any, given: Input) -> Prepared:
        given.world.restore()
        roots = {**given.arguments, **{f"its new {edit.name}": edit.value for edit in given.edits}}
        return Prepared(self._function(entry), entry["inner"], given, Snapshot(roots, given.world))

    def _outcomes(self, entry: Any, given: Input) -> tuple[dict[str, str], dict[str, str], str | None]:
        call = self._prepare(entry, given)
        old, new = (self._sides.run(side, call, _CALL_SECONDS * 3).seen for side in ("old", "new"))
        return old, new, respect_of(old, new, given)

    def _shrunk(self, found: Difference, inputs: Inputs) -> Input:
        """The smallest neighbour that differs in the same way, again and again."""

        def size(given: Input) -> int:
            edited = [edit.value for edit in given.edits]
            known = {id(v): "" for v in given.arguments.values() if type(v) not in BRACKETS}
            return (
                len(Describer(known)((given.arguments, edited), 6))
                + len(given.ending)
                + len(given.environment)
            )

        def ways(given: Input) -> tuple[Any, ...]:
            old, new, respect = self._outcomes(found.entry, given)
            return respect, old.get("raised"), new.get("raised")

        best, tries, end = found.given, itertools.count(), time.process_time() + _ENOUGH_SECONDS
        wanted = ways(found.given)
        while not self._recorded_only:
            fewer = (
                best._replace(edits=(*best.edits[:at], *best.edits[at + 1 :]))
                for at in range(len(best.edits))
            )
            plainer = (best._replace(environment=(one,)) for one in best.environment)
            near = itertools.chain(
                fewer, plainer, (varied for _, varied in inputs.neighbours(best) if not varied.strange)
            )
            limit = size(best)
            smaller = sorted(
                (one for one in itertools.islice(near, _SHRINKS * 4) if size(one) < limit), key=size
            )
            allowed = itertools.takewhile(
                lambda _: next(tries) < _SHRINKS and time.process_time() < end, smaller
            )
            better = next((one for one in allowed if ways(one) == wanted), None)
            if better is None:
                break
            best = better
        return best
