"""The state of a trace: where it is, what is known there, and what it has seen."""

import abc
import ast
import contextlib
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from attrs import Factory, evolve, frozen

from prc.gates.reattack.tracing import aliases, folding
from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.facts import validated
from prc.gates.reattack.tracing.sources import TOP, CodeUnit, TooComplexError, TracedFiles
from prc.gates.reattack.tracing.values import TracedValue, either, make
from prc.model.finding import Location

MAX_DEPTH = 4  # of calls that are followed
_FUEL = 400_000  # the work that one trace may do; an expression costs 1


@frozen
class PathState:
    """What is known on one path."""

    names: dict[str, TracedValue] = Factory(dict)  # assigned in place, so each branch gets a copy
    facts: frozenset[TracedValue] = frozenset()
    valid: Mapping[TracedValue, TracedValue] = Factory(dict)  # a value -> what the facts narrow it to


class PathEnd(NamedTuple):
    """One way in which a function returns."""

    value: TracedValue
    state: PathState


@frozen
class Frame:
    """A function, or the top level of a file, that is being followed."""

    path: str
    prefix: str = ""  # `Class.` in a method
    node: Any = None  # None at the top level
    endings: list[PathEnd] = Factory(list)
    yields: list[TracedValue] = Factory(list)
    jumps: list[PathState] = Factory(list)  # at each `break` and `continue` of the loops that are open
    assigned: list[tuple[str, TracedValue]] = Factory(list)  # every value that a name was given, in order


class TracedDefinition(NamedTuple):
    """What a value of the kind `function` stands for."""

    path: str
    prefix: str
    node: Any
    closure: dict[str, TracedValue]
    assigned: Sequence[tuple[str, TracedValue]]  # of the frame that a closure was made in
    since: int  # how many of those came before it


class TraceMachine(abc.ABC):
    """The lowest layer of `Trace`."""

    def __init__(self, sources: TracedFiles) -> None:
        self.events: list[Event] = []
        self.reached: set[int] = set()  # the `id` of each statement that can run
        self.called: set[int] = set()  # and of each function that traced code calls
        self._sources = sources
        self._fuel = _FUEL
        self._globals: dict[str, dict[str, TracedValue]] = {}  # by path
        self._definitions: dict[str, TracedDefinition] = {}
        self._closures: list[TracedValue] = []  # met, and still to be followed
        self._outer: dict[str, TracedValue] = {}  # what functions have assigned to variables around them
        self._fields: dict[int, TracedValue] = {}  # the list or dict that each store to a field makes
        self._entry = CodeUnit("", TOP)
        self._frames: list[Frame] = []
        self._line = 0
        self._state = PathState()
        self._filters: frozenset[TracedValue] = frozenset()  # see `Event.filters`
        self._quiet = False  # code is followed for its values only, and leaves no events

    @abc.abstractmethod
    def _value(self, node: Any) -> TracedValue:
        """Follow an expression."""

    @abc.abstractmethod
    def _block(self, body: Sequence[ast.stmt]) -> bool:
        """Follow statements, and return whether the one after them can run."""

    @property
    def _frame(self) -> Frame:
        return self._frames[-1]

    @contextlib.contextmanager
    def _inside(self, frame: Frame, state: PathState) -> Iterator[None]:
        outer, line = self._state, self._line
        self._frames.append(frame)
        self._state = state
        yield
        self._frames.pop()
        self._state, self._line = outer, line

    @contextlib.contextmanager
    def _quietly(self) -> Iterator[None]:
        was_quiet, self._quiet = self._quiet, True
        yield
        self._quiet = was_quiet

    def _spend(self, fuel: int) -> None:
        self._fuel -= fuel
        if self._fuel < 0:
            raise TooComplexError

    def _fork(self, facts: frozenset[TracedValue] = frozenset()) -> PathState:
        """A copy of the state, in which these facts hold too."""
        state = self._state
        self._spend((len(state.names) + len(state.facts)) // 8)
        return PathState(dict(state.names), state.facts | facts, {**state.valid, **validated(facts)})

    def _set(self, name: str, value: TracedValue) -> None:
        self._state.names[name] = value
        self._frame.assigned.append((name, value))

    def _variable(self, node: Any) -> Hashable:
        """What tells this variable from any other, or None if the expression is no variable."""
        return (self._frame.node, node.id) if isinstance(node, ast.Name) else None

    def _change(self, holder: Any, old: TracedValue, new: TracedValue) -> None:
        """The container that the expression `holder` gave is changed in place."""
        new = aliases.changed(old, new, self._variable(holder))
        if isinstance(holder, ast.Name):
            self._set(holder.id, new)

    def _after_any(self, state: PathState, assigned: Sequence[tuple[str, TracedValue]]) -> PathState:
        """The state when it is not known which of these assignments were made."""
        names = dict(state.names)
        self._spend(len(assigned))
        for name, value in assigned:
            names[name] = either(names.get(name, value), value)
        return evolve(state, names=names)

    def _emit(
        self, name: str, callee: TracedValue, *args: TracedValue, disguised: bool = False
    ) -> TracedValue:
        """List an event, and return its result. The event keeps its arguments whole, however large."""
        parts = (callee, *args)
        if not self._quiet:
            whole = TracedValue("call", name, parts, 1 + sum(part.size for part in parts))
            place = Location(self._frame.path, self._line)
            self.events.append(
                Event(name, whole, self._state.facts, self._filters, place, self._entry, disguised)
            )
        return make("call", name, *parts)

    def _load(self, path: str) -> None:
        """Follow the top level of a file, which gives its globals their values."""
        module = self._sources.module(path)
        self._globals[path] = {name: self._define(path, node) for name, node in module.functions.items()}
        with self._inside(Frame(path), PathState()):
            self._block(module.body)
            self._globals[path] |= self._state.names | {
                name: TracedValue("input", name) for name in module.rebound
            }

    def _global(self, path: str, name: str) -> TracedValue | None:
        if path not in self._globals:
            with self._quietly():
                self._load(path)
        return self._globals[path].get(name)

    def _imported(self, name: str) -> TracedValue:
        """What a dotted name holds, if a file of the project defines it. Otherwise the name itself."""
        place = self._sources.locate(name, self._frame.path) if len(self._frames) <= MAX_DEPTH else None
        return (place and self._global(*place)) or folding.named(name)

    def _define(
        self, path: str, node: Any, prefix: str = "", closure: dict[str, TracedValue] | None = None
    ) -> TracedValue:
        owner = self._sources.module(path).owner_of(node)
        own_class, dot, _ = owner.rpartition(".")
        key = f"{path}:{owner or id(node)}"
        assigned = () if closure is None else self._frame.assigned
        prefix = prefix or own_class + dot
        self._definitions[key] = TracedDefinition(
            path, prefix, node, dict(closure or {}), assigned, len(assigned)
        )
        return TracedValue("function", key)
