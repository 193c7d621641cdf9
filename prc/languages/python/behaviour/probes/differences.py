"""What counts as a difference, which of several is the plainest, and shrinking it."""

from __future__ import annotations

import functools
import itertools
import re
import time
from typing import Any, NamedTuple

from .describing import BRACKETS, Describer
from .examples import example_of
from .inputs import Input, Inputs
from .processes import explain_failure
from .sides import CALL_SECONDS, Sides
from .sources import Writer

_EXAMPLES = 3  # that are offered for confirmation
_SHRINKS, _SHRINK_SECONDS = 150, 0.25
_DEPTHS = (2, 4, 7, 14)  # to which an example's objects are written down, as far as is needed
_NO_FILE = {"FileNotFoundError", "IsADirectoryError", "NotADirectoryError", "OSError"}
_MISUSE = ("TypeError", "AttributeError")
_OBJECT = re.compile(r"\w[(.][^\d]")  # in a description


class Difference(NamedTuple):
    """An input on which the sides differ, and what each did."""

    entry: Any
    given: Input
    old: dict[str, str]
    new: dict[str, str]

    @property
    def respect(self) -> str | None:
        """The first in which they differ. It is empty if they do not, and None if a precondition is broken."""
        entry, given, old, new = self
        if "interrupted" in old:
            return None
        if old.get("raised") in entry["expected"] and old["raised"] != new.get("raised"):
            return "raised"
        if self.fails:
            if given.foreign or (old["raised"] in _MISUSE and ("raised" in new or given.strange)):
                return None
            is_no_file = {old["raised"], new.get("raised")} <= _NO_FILE and not given.recorded
            if is_no_file or old["raised"] != new.get("raised"):
                return "" if is_no_file else "raised"
            left = (r for r in (*old, *new) if r.startswith("left") and old.get(r) != new.get(r))
            return (
                "" if given.strange else next(left, "")
            )  # a call may be meant to fail before it changes anything
        if given.strange and old.get("returned", "").endswith(tuple(f"{name}]>" for name in _MISUSE)):
            return None  # a generator that fails so
        respects = (
            "raised",
            "returned",
            "said",
            "wrote",
            "did",
            *old,
            *(r for r in new if r != "raised from"),
        )
        return next(
            (r for r in respects if old.get(r) != new.get(r) and not (r == "said" and given.strange)), ""
        )

    @property
    def fails(self) -> bool:
        """Whether the old code raised an error that it did not mean to."""
        return "raised" in self.old and "said" not in self.old

    @property
    def errors(self) -> tuple[str | None, str | None]:
        """What each side raised."""
        return self.old.get("raised"), self.new.get("raised")

    @property
    def is_credible(self) -> bool:
        """A guess counts against a public function alone, and not if the new code only refuses its type."""
        is_guess = self.given.strange and self.given.context is None
        return not is_guess or (self.entry["public"] and self.new.get("raised") not in _MISUSE)

    def rank(self) -> tuple[int, ...]:
        """Lowest for the one that says most to a person."""
        strange, *rest = oddness(self.given)
        return (strange, self.fails, *rest)


def oddness(given: Input) -> tuple[int, int, int]:
    """Lowest for the types that the tests passed, then for built-in ones, then for few edits and short values."""
    known = {id(saved[0]): "" for saved in given.world.saved if type(saved[0]) not in BRACKETS}
    text = Describer(known)((given.arguments, [edit.value for edit in given.edits]), 6)
    size = len(text) + len(given.ending) + len(given.environment)
    return given.strange * (1 + bool(_OBJECT.search(text))), len(given.edits), size


def examples_of(found: list[Difference], sides: Sides, shrink: bool) -> list[tuple[str, str]]:
    """Summaries and tests of the first few from different calls, since one may rest on what a fresh run lacks."""
    chosen: dict[int, Difference] = {}
    for one in found:
        chosen.setdefault(id(one.given.world), one)
    return [
        example
        for at, one in enumerate(itertools.islice(chosen.values(), _EXAMPLES))
        for example in _written(one, sides, shrink and not at)
    ]


def _tried(found: Difference, sides: Sides, given: Input) -> Difference:
    call = sides.prepare(found.entry, given)
    return Difference(
        found.entry, given, *(sides.run(side, call, CALL_SECONDS * 3).seen for side in ("old", "new"))
    )


def _written(found: Difference, sides: Sides, shrink: bool) -> list[tuple[str, str]]:
    function, tried = sides.function(found.entry), functools.partial(_tried, found, sides)
    inputs = Inputs(found.entry, function, [])

    def outcomes(given: Input) -> tuple[dict[str, str], dict[str, str], str | None]:
        again = tried(given)  # an object that was rebuilt in part may fail in a way of its own
        return again.old, again.new, again.respect if again.errors == found.errors else None

    givens = [_shrunk(found, sides, inputs), found.given] if shrink else [found.given]
    for exact, given, depth in itertools.product((False, True), givens, _DEPTHS):
        try:
            sides.choose("old")
            return example_of(found.entry, function, given, Writer(depth, exact), inputs, outcomes)
        except Exception:
            explain_failure()
    return []


def _shrunk(found: Difference, sides: Sides, inputs: Inputs) -> Input:
    """The plainest neighbour that differs in the same way, again and again."""
    best, tries, end = found.given, itertools.count(), time.process_time() + _SHRINK_SECONDS
    while True:
        fewer = [
            best._replace(edits=(*best.edits[:at], *best.edits[at + 1 :])) for at in range(len(best.edits))
        ]
        fewer += [best._replace(environment=(one,)) for one in best.environment]
        near = itertools.chain(fewer, (varied for _, varied in inputs.neighbours(best)))
        limit = oddness(best)
        sized = sorted(
            ((oddness(one), one) for one in itertools.islice(near, _SHRINKS * 4)), key=lambda p: p[0]
        )
        for size, one in sized:
            if size >= limit or next(tries) >= _SHRINKS or time.process_time() > end:
                return best
            again = _tried(found, sides, one)
            if (again.respect, again.errors) == (found.respect, found.errors):
                best = one
                break
        else:
            return best
