"""Whether the inputs on which both sides agree have tried a change well enough to count."""

from __future__ import annotations

from typing import Any

from .sides import CALL_SECONDS, Prepared, Run, Sides

_FEW = 8  # inputs, below which they say nothing of a change that depends on anything
_MACHINE = ("os", "sys", "platform", "locale", "shutil", "socket", "subprocess", "pathlib")


class Adequacy:
    """Of one fix. The host has numbered the places in its code, and each entry knows the range of its function."""

    def __init__(self, trial: Any, sides: Sides) -> None:
        self._sides, self._changes = sides, set(trial["places"])
        self._unreached = {(place, truth) for place, truth in trial["goals"]}
        self._mutants = dict(enumerate(trial["mutants"]))  # those that no input has told from their side
        self._counts = {range(*entry["places"]): 0 for entry in trial["entries"]}
        self._varying = {
            range(*entry["places"])
            for entry in trial["entries"]
            if used(entry) or _reads_outside(entry, sides.function(entry))
        }
        self.count = 0  # of the inputs that reached a change, and on which the sides agreed
        self.differs_inside = False

    def is_reached(self, run: Run) -> bool:
        """Whether a call of the old side came to a change."""
        return any(place in self._changes for place, _ in run.trace.reached)

    def is_met(self, entry: Any = None) -> bool:
        """Whether they reached every changed branch and told every mutant from its side: of one function, or all."""
        own = range(*entry["places"]) if entry else None
        places = [place for place, _ in self._unreached] + [place for _, place in self._mutants.values()]
        if own is None:
            return all(self._counts.values()) and not (places or self.differs_inside)
        return bool(self._counts[own]) and not (self.differs_inside or any(place in own for place in places))

    def lack(self) -> str | None:
        """The code of what they have not shown."""
        if self.differs_inside:
            return "inside"
        if self._unreached or not all(self._counts.values()):
            return "branch"
        if self._mutants:
            return "mutant"
        return "few" if any(self._counts[own] < _FEW for own in self._varying) else None

    def credit(self, call: Prepared, old: Run, new: Run) -> bool:
        """Note what an input has shown, and say whether any of it is new."""
        if not old.trace.agrees(new.trace):
            if call.given.strange or "raised" in old.seen or self.differs_inside:
                return False
            first, again = (self._sides.run(side, call, CALL_SECONDS).trace for side in ("new", "old"))
            self.differs_inside = again.agrees(old.trace) and first.agrees(new.trace)
            if self.differs_inside or again.agrees(old.trace) or first.agrees(new.trace):
                return self.differs_inside  # else both hold something that varies from call to call
        self.count += 1
        reached = {place for place, _ in old.trace.reached} & self._changes
        is_through = "raised" not in old.seen or "said" in old.seen or old.trace.shared
        for own in self._counts if is_through or old.seen["raised"] == "SystemExit" else ():
            self._counts[own] += any(place in own for place in reached)
        before = len(self._unreached) + len(self._mutants)
        self._unreached -= old.trace.reached | new.trace.reached
        for number, (side, place) in list(self._mutants.items()):
            run = old if side == "old" else new
            if (place, None) in run.trace.reached:
                seen, trace = self._sides.run(side, call, CALL_SECONDS, number)
                same = trace.values.get(place) == run.trace.values.get(place) and trace.agrees(run.trace)
                if seen != run.seen or not same:
                    del self._mutants[number]
        return len(self._unreached) + len(self._mutants) < before


def used(entry: Any) -> list[str]:
    """The parameters that the change depends on."""
    return [name for name in entry["parameters"] if name in entry["near"] and name != entry["receiver"]]


def _reads_outside(entry: Any, function: Any) -> bool:
    """Whether the change depends on the machine, or on the module's other functions."""
    values = (function.__globals__.get(name) for name in entry["near"])
    homes = (str(getattr(value, "__module__", None) or getattr(value, "__name__", "")) for value in values)
    return any(home in (*_MACHINE, function.__module__) for home in homes)
