"""Running both sides of a fix on input after input, until they differ or the inputs are enough."""

from __future__ import annotations

import itertools
import re
import time
from typing import Any, NamedTuple

from .callers import entry_for
from .describing import BRACKETS, Describer
from .examples import example_of
from .hints import errors_named
from .inputs import Input, Inputs
from .observing import Interrupted, fixed_process, limited
from .processes import explain_failure
from .recording import Recorder
from .sides import Prepared, Run, Sides
from .sources import Writer
from .state import Snapshot

# Inputs, and CPU seconds, for one function: once the changed code has been tried well, and until then.
_ENOUGH, _ENOUGH_SECONDS = 500, 0.25
_MOST, _MOST_SECONDS = 3000, 1.5
_FEWEST = 60
_PLAINER, _PLAINER_SECONDS = 200, 0.15  # after a difference that needs an odd input
_EXAMPLES = 3  # that are offered for confirmation
_FEW = 8  # below which the inputs say nothing of a change that uses an argument
_IDLE_SECONDS = 0.4  # while no input has reached the change
_CALL_SECONDS, _RECORDED_SECONDS = 0.1, 1.0
_SHRINKS = 150
_DEPTHS = (2, 4, 7, 14)  # to which an example's objects are written down, as far as is needed
_MACHINE = ("os", "sys", "platform", "locale", "shutil", "socket", "subprocess", "pathlib")
_NO_FILE = {"FileNotFoundError", "IsADirectoryError", "NotADirectoryError", "OSError"}
_MISUSE = ("TypeError", "AttributeError")
_OBJECT = re.compile(r"\w[(.][^\d]")  # in a description


class Difference(NamedTuple):
    """An input on which the sides differ, and the first respect in which they do."""

    entry: Any
    given: Input
    respect: str
    fails: bool  # the old code raised an error that it did not mean to


@fixed_process()
def judge(plan: Any, trial: Any, recorder: Recorder) -> dict[str, Any]:
    """The answer for one fix. Run it in a fork."""
    if any((changed["path"], changed["line"]) not in recorder.functions for changed in trial["functions"]):
        return {"unknown": "no_input"}
    sides = Sides(plan, trial, recorder.functions)
    search = Search(trial, sides, recorder, plan["recorded_only"])
    found = search.through(trial["entries"])
    callers = [*search.callers_in_tests(trial["entries"]), *trial["callers"]]
    is_covered = all(
        entry["public"] or set(_used(entry)) <= set(entry["hints"]) for entry in trial["entries"]
    )
    if not found and not search.adequate():
        found = search.through(callers)
    elif not found:  # the module's own functions may pass on any type, whatever the annotations say
        found = search.through(trial["callers"], briefly=is_covered)
    elif found and callers and not (found[0].entry["public"] or found[0].given.recorded):
        search = Search(
            trial, sides, recorder, plan["recorded_only"]
        )  # no caller may be able to pass that input
        reached = search.through(callers)
        if not reached and trial["callers"] and trial["all_callers"] and search.adequate():
            return {"inputs": search.count, "by_callers": True}
        found = reached + found
    if not found:
        differ = (
            _catch_others(recorder.functions[f["path"], f["line"]], *f["caught"]) for f in trial["functions"]
        )
        return {"doubt": "caught"} if any(differ) else search.answer()
    credible = list(filter(search.is_credible, found))
    examples = search.explain(credible)
    if credible and not examples:
        examples = search.explain(list(filter(search.is_credible, search.through(callers))))
    return {"examples": examples} if examples else {"doubt": "unwritable" if credible else "guessed"}


def _oddness(given: Input) -> tuple[int, int, int]:
    """Lowest for the types that the tests passed, then for built-in ones, then for few edits and short values."""
    known = {id(saved[0]): "" for saved in given.world.saved if type(saved[0]) not in BRACKETS}
    text = Describer(known)((given.arguments, [edit.value for edit in given.edits]), 6)
    size = len(text) + len(given.ending) + len(given.environment)
    return given.strange * (1 + bool(_OBJECT.search(text))), len(given.edits), size


def _ways(old: dict[str, str], new: dict[str, str], respect: str | None) -> tuple[Any, ...]:
    return respect, old.get("raised"), new.get("raised")


def _used(entry: Any) -> list[str]:
    """The parameters that the change depends on."""
    return [name for name in entry["parameters"] if name in entry["near"] and name != entry["receiver"]]


def _reads_outside(entry: Any, function: Any) -> bool:
    """Whether the change depends on the machine or on the project's other functions, so that one call shows little."""
    values = (function.__globals__.get(name) for name in entry["near"])
    homes = (str(getattr(value, "__module__", None) or getattr(value, "__name__", "")) for value in values)
    return any(home in (*_MACHINE, function.__module__) for home in homes)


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
    if given.strange and old.get("returned", "").endswith(tuple(f"{name}]>" for name in _MISUSE)):
        return None  # a generator that fails so
    respects = ("raised", "returned", "said", "wrote", "did", *old, *(r for r in new if r != "raised from"))
    return next((r for r in respects if old.get(r) != new.get(r) and not (r == "said" and given.strange)), "")


class Search:
    """What has been shown of one fix."""

    def __init__(self, trial: Any, sides: Sides, recorder: Recorder, recorded_only: bool) -> None:
        self._sides, self._recorder, self._recorded_only = sides, recorder, recorded_only
        self.count = 0  # of the inputs that reached the change, and on which the sides agreed
        varies = (_used(entry) or _reads_outside(entry, self._function(entry)) for entry in trial["entries"])
        self._needed = _FEW if any(varies) else 1
        self._places = set(trial["places"])
        self._unreached = {(place, truth) for place, truth in trial["goals"]}
        self._mutants = dict(enumerate(trial["mutants"]))  # those that no input has told from their side
        self._features: set[Any] = set()
        self._doubt = ""
        self._unsteady = False
        self._explored = 0  # functions, each of which gets less time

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

    def through(self, entries: list[Any], briefly: bool = False) -> list[Difference]:
        """Call each of these functions. The differences of the first that has any, the plainest first."""
        found = next(filter(None, (self._explore(entry, briefly) for entry in entries)), [])
        return sorted(found, key=lambda one: (_oddness(one.given)[0], one.fails, _oddness(one.given)))

    def callers_in_tests(self, entries: list[Any]) -> list[Any]:
        """The functions through which the tests came to these."""
        recorder, found = self._recorder, {}
        for changed in entries if not self._recorded_only else ():
            for function, calls in recorder.callers.get((changed["path"], changed["line"]), {}).items():
                entry = found[function] = entry_for(function, changed)
                recorder.functions[entry["path"], entry["line"]] = function
                recorder.calls[entry["path"], entry["line"]] = {0: calls}
        return list(found.values())

    def is_credible(self, found: Difference) -> bool:
        """A guess counts against a public function alone, and not if the new code only refuses its type."""
        if not found.given.strange or found.given.context is not None:
            return True
        return (
            found.entry["public"] and self._outcomes(found.entry, found.given)[1].get("raised") not in _MISUSE
        )

    def explain(self, found: list[Difference]) -> list[tuple[str, str]]:
        """Summaries and tests of the plainest few, since one may rest on state that a fresh run lacks."""
        apart = {id(one.given.world): one for one in reversed(found)}.values()
        chosen = [one for one in found if any(one is other for other in apart)][:_EXAMPLES]
        return [example for one in chosen for example in self._written(one, shrink=one is chosen[0])]

    def _written(self, found: Difference, shrink: bool) -> list[tuple[str, str]]:
        function = self._function(found.entry)
        inputs, wanted = Inputs(found.entry, function, []), _ways(*self._outcomes(found.entry, found.given))
        givens = [self._shrunk(found, inputs, wanted), found.given] if shrink else [found.given]

        def outcomes(given: Input) -> tuple[dict[str, str], dict[str, str], str | None]:
            """An object that was rebuilt in part may fail in a way of its own."""
            old, new, respect = self._outcomes(found.entry, given)
            return old, new, respect if _ways(old, new, respect)[1:] == wanted[1:] else None

        for exact, given, depth in itertools.product((False, True), givens, _DEPTHS):
            try:
                self._sides.choose("old")
                return example_of(found.entry, function, given, Writer(depth, exact), inputs, outcomes)
            except Exception:
                explain_failure()
        return []

    def _explore(self, entry: Any, briefly: bool) -> list[Difference]:
        if (entry["path"], entry["outer"]) not in self._recorder.functions:
            return []
        self._sides.choose("old")
        by_line = self._recorder.calls.get((entry["path"], entry["line"]), {})
        groups = [by_line[line] for line in entry["lines"] if line in by_line]
        groups.append(by_line.get(0, [])[: 6 if entry["lines"] else None])
        mixed = (call for row in itertools.zip_longest(*groups) for call in row if call)
        inputs = Inputs(entry, self._function(entry), list({id(c.arguments): c for c in mixed}.values()))
        first, start, self._features = inputs.first(), time.process_time(), set()
        found: list[Difference] = []
        self._explored += 1
        most, seconds = _FEWEST if briefly else _MOST, _MOST_SECONDS / self._explored
        for tried in itertools.count():
            self._sides.choose("old")  # making an input may run the changed code
            try:
                with limited(_RECORDED_SECONDS):
                    given = next(first, None) or inputs.variations(tried < _FEWEST or not self.adequate())
            except (Exception, Interrupted):  # in the project's constructors, or its objects' own methods
                explain_failure()
                if time.process_time() - start > seconds or tried > most:
                    break
                continue
            spent = time.process_time() - start
            if given is None or tried > most or (self._recorded_only and not given.recorded):
                break
            if spent > (seconds if self.count or found or given.recorded else min(seconds, _IDLE_SECONDS)):
                break
            is_enough = tried > _ENOUGH or (tried > _FEWEST and spent > _ENOUGH_SECONDS)
            if is_enough and self.adequate() and not found:
                break
            if found and _oddness(given)[:2] > _oddness(found[-1].given)[:2]:
                continue
            difference = self._try(entry, given, inputs)
            if difference:
                found.append(difference)
                is_odd = given.strange or given.edits or difference.fails
                most = min(most, tried + (_PLAINER if is_odd else _PLAINER // 10))
                seconds = min(seconds, spent + _PLAINER_SECONDS)
        return found

    def _try(self, entry: Any, given: Input, inputs: Inputs) -> Difference | None:
        call, seconds = self._prepare(entry, given), _RECORDED_SECONDS if given.recorded else _CALL_SECONDS
        old = self._sides.run("old", call, seconds)
        reaches = any(place in self._places for place, _ in old.trace.reached)
        if not reaches and respect_of(old.seen, old.seen, given) is not None:
            promising = self._is_novel(0, given, old) or (given.recorded and not self.count)
            inputs.keep(given, 0, old.trace.compared(), promising)
        if not reaches or "interrupted" in old.seen:
            return None
        new = self._sides.run("new", call, seconds)
        respect = respect_of(old.seen, new.seen, given)
        if self._recorded_only and respect:
            respect = (
                None if "interrupted" in new.seen else respect if respect in ("raised", "returned") else ""
            )
        if respect:
            respect, fails = (
                self._repeated(call, given, seconds * 5),
                "raised" in old.seen and "said" not in old.seen,
            )
            return Difference(entry, given, respect, fails) if respect else None
        if respect is not None:
            progress = self._credit(call, given, {"old": old, "new": new})
            closeness = 1 if old.trace.agrees(new.trace) else 2
            promising = self._is_novel(closeness, given, old, new) or self.count < (
                12 if given.recorded else 4
            )
            inputs.keep(given, closeness, old.trace.compared() + new.trace.compared(), promising or progress)
        return None

    def _is_novel(self, closeness: int, given: Input, *runs: Run) -> bool:
        """Whether no input as close and as ordinary had its types, took its branches or came as near a boundary."""
        known = len(self._features)
        features: set[Any] = set()
        if closeness and not given.strange:
            features |= {(name, type(value)) for name, value in given.arguments.items()}
        for run in runs:
            features |= {
                *run.trace.reached,
                *(("gap", *gap) for gap in run.trace.gaps),
                run.seen.get("raised"),
            }
        self._features |= {
            (closeness, kind, feature) for feature in features for kind in (True, given.strange)
        }
        return len(self._features) > known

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
            if given.strange or "raised" in old.seen or self._doubt:
                return False
            first, again = (self._sides.run(side, call, _CALL_SECONDS).trace for side in ("new", "old"))
            if again.agrees(old.trace) and first.agrees(new.trace):
                self._doubt = "inside"
                return True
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

    def _shrunk(self, found: Difference, inputs: Inputs, wanted: tuple[Any, ...]) -> Input:
        """The smallest neighbour that differs in the same way, again and again."""

        best, tries, end = found.given, itertools.count(), time.process_time() + _ENOUGH_SECONDS
        while not self._recorded_only:
            fewer = (
                best._replace(edits=(*best.edits[:at], *best.edits[at + 1 :]))
                for at in range(len(best.edits))
            )
            plainer = (best._replace(environment=(one,)) for one in best.environment)
            near = itertools.chain(fewer, plainer, (varied for _, varied in inputs.neighbours(best)))
            limit, sized = (
                _oddness(best),
                ((_oddness(one), one) for one in itertools.islice(near, _SHRINKS * 4)),
            )
            smaller = [one for size, one in sorted(sized, key=lambda pair: pair[0]) if size < limit]
            allowed = itertools.takewhile(
                lambda _: next(tries) < _SHRINKS and time.process_time() < end, smaller
            )
            better = next(
                (one for one in allowed if _ways(*self._outcomes(found.entry, one)) == wanted), None
            )
            if better is None:
                break
            best = better
        return best
