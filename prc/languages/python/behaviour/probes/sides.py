"""The old and the new code of one fix, to be put in place in turn, and what that code reports as it runs."""

from __future__ import annotations

import builtins
import contextlib
import contextvars
import types
from typing import Any, Callable, Mapping, NamedTuple

from .aiming import NUMBERS
from .describing import SCALARS, Describer, is_opaque
from .inputs import Input
from .observing import code_in, nested, observed
from .processes import load
from .state import Snapshot

CALL_SECONDS = 0.1  # of CPU time
_MAX_NOTES, _MAX_PAIRS = 30, 3  # for each place, in one call


class Trace:
    """The built-in name `__prc__`. The host has put calls of its methods into both sides."""

    def __init__(self, names: Mapping[int, str], mutant: int | None) -> None:
        self._mutant = mutant  # the one that is switched on
        self.reached: set[tuple[int, bool | None]] = set()  # places, each with no truth or one that it had
        self.values: dict[int, list[str]] = {}  # of the places that have mutants
        self.shared: list[tuple[Any, str]] = []  # what should be the same on both sides, with its type
        self.hidden: list[str] = []  # the methods that were called on objects which cannot be watched
        self.gaps: set[tuple[int, int]] = set()  # how near each comparison of numbers came to its boundary
        self._operands: dict[tuple[bool, int], list[Any]] = {}  # by comparison; its last, and then pairs
        self._names = names

    def at(self, place: int, value: Any = None) -> Any:
        """A block or an expression was reached."""
        self.reached.add((place, None))
        if type(value) is bool:
            self.reached.add((place, value))
        return value

    def test(self, place: int, value: Any) -> bool:
        """A condition."""
        truth = bool(value)
        self.reached.add((place, truth))
        return truth

    def is_on(self, place: int, mutant: int) -> bool:
        """Code that has a mutant is about to run."""
        self.reached.add((place, None))
        return mutant == self._mutant

    def see(self, place: int, value: Any, by_items: bool = False) -> Any:
        """An expression that has mutants. With `by_items`, another kind of collection is no other value."""
        noted = self.values.setdefault(place, [])
        if len(noted) < _MAX_NOTES:
            is_listed = by_items and type(value).__module__ == "builtins" and hasattr(value, "__len__")
            noted.append(Describer(self._names)(list(value) if is_listed else value, 4))
        return value

    def see_type(self, place: int, value: Any) -> Any:
        """A condition that has mutants, before its truth is taken."""
        self.see(place, type(value))
        return value

    def same(self, value: Any) -> Any:
        """The one expression in which the sides differ. A copy is as good as its original here."""
        describer = Describer(self._names)
        self._share(value, describer.inside if id(value) in self._names else describer)
        return value

    def receiver(self, value: Any, method: str) -> Any:
        """A changed call is about to use it. If its state cannot be watched, both sides must do the same to it."""
        if is_opaque(type(value)):
            self.hidden.append(method)
        return value

    def leave(self, variables: Mapping[str, Any], *names: str) -> None:
        """The changed statements have ended, and the code after them may read `names`."""
        describer = Describer(self._names)
        for value in (len(names), *map(variables.get, names)):
            self._share(value, describer)

    def _share(self, value: Any, describe: Callable[[Any, int], str]) -> None:
        if len(self.shared) < _MAX_NOTES:
            self.shared.append(("scalar" if type(value) in SCALARS else type(value), describe(value, 4)))

    def operand(self, place: int, position: int, is_changed: bool, value: Any) -> Any:
        """One side of a comparison. No object is kept whose end other code could notice."""
        noted = self._operands.setdefault((is_changed, place), [...])
        kind, left = type(value), noted[0]
        noted[0] = value if not kind.__weakrefoffset__ or kind in (set, frozenset) else ...
        if position and len(noted) <= _MAX_PAIRS and left is not ... and noted[0] is not ...:
            noted.append((left, value))
            if kind in NUMBERS and type(left) in NUMBERS:
                with contextlib.suppress(ArithmeticError, ValueError):
                    gap = int(left) - int(value)
                    self.gaps.add((place, min(gap.bit_length(), 3) * (1 if gap > 0 else -1)))
        return value

    def compared(self) -> list[tuple[Any, Any]]:
        """Pairs of operands: those of the changed comparisons, and then the latest of the others."""
        places = sorted(self._operands, key=lambda place: place[0])[::-1]
        return [pair for place in places for pair in self._operands[place][1:]]

    def agrees(self, other: Trace) -> bool:
        """Objects of different types, such as a list and a tuple, are judged by what becomes of them."""
        pairs = zip(self.shared, other.shared)
        return (len(self.shared), self.hidden) == (len(other.shared), other.hidden) and all(
            a == b or (a[0] != b[0] and "scalar" not in (a[0], b[0])) for a, b in pairs
        )


class Run(NamedTuple):
    """One call of one side."""

    seen: dict[str, str]
    trace: Trace


class Sides:
    """Swaps the code of the changed functions, so that recursion and other callers meet the same side."""

    def __init__(self, plan: Any, trial: Any, functions: Mapping[tuple[str, int], Any]) -> None:
        for addition in trial["additions"]:
            _add(load(plan, addition["path"]), addition["owners"], addition["source"])
        self._functions = functions
        self._codes: list[tuple[Any, dict[str, types.CodeType]]] = []
        self._caches: list[Any] = []
        for changed in trial["functions"]:
            function = functions[changed["path"], changed["line"]]
            filename = function.__code__.co_filename
            compiled = {
                side: compile(changed[side], filename, "exec", dont_inherit=True) for side in ("old", "new")
            }
            self._codes.append(
                (function, {side: code_in(c, changed["names"]) for side, c in compiled.items()})
            )
            self._caches += [
                v for v in function.__globals__.values() if type(v).__name__ == "_lru_cache_wrapper"
            ]

    def function(self, entry: Any) -> Any:
        """That of an entry, or the outermost one around it."""
        return self._functions[entry["path"], entry["outer"]]

    def prepare(self, entry: Any, given: Input) -> Prepared:
        """Put an input's objects back as they were, and watch them."""
        given.world.restore()
        roots = {**given.arguments, **{f"its new {edit.name}": edit.value for edit in given.edits}}
        return Prepared(self.function(entry), entry["inner"], given, Snapshot(roots, given.world))

    def choose(self, side: str, names: Mapping[int, str] | None = None, mutant: int | None = None) -> Trace:
        """Put one side in place."""
        for function, codes in self._codes:
            function.__code__ = codes[side]
        for cache in self._caches:
            cache.cache_clear()
        trace = vars(builtins)["__prc__"] = Trace(names or {}, mutant)
        return trace

    def run(self, side: str, call: Prepared, seconds: float, mutant: int | None = None) -> Run:
        """Call one side, or one of its mutants."""
        trace = self.choose(side, call.snapshot.names, mutant)
        given = call.given
        for edit in given.edits:
            edit.make()
        function = nested(call.function, call.inner, given.arguments) if call.inner else call.function
        context = contextvars.Context() if given.context is None else given.context.copy()
        return Run(
            context.run(
                observed, function, given.arguments, call.snapshot, given.ending, given.environment, seconds
            ),
            trace,
        )


class Prepared(NamedTuple):
    """A call that can be made again and again."""

    function: Any
    inner: list[str]  # the way to a function that is defined in that one
    given: Input
    snapshot: Snapshot


def _add(module: types.ModuleType, owners: list[str], source: str) -> None:
    """Define a name that only the new side has."""
    owner: Any = module
    for name in owners:
        owner = getattr(owner, name)
    made: dict[str, Any] = {}
    exec(compile(source, module.__file__ or "", "exec"), vars(module), made)
    for name, value in made.items():
        if name not in vars(owner):
            setattr(owner, name, value)
