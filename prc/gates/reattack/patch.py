"""One patch, seen as steps and events before and after it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from prc.gates.reattack.tracing.events import Event
from prc.gates.reattack.tracing.sources import TOP, CodeUnit, TracedFiles, TracedStep, stored_field
from prc.gates.reattack.tracing.trace import Trace
from prc.model.tree import Tree

T = TypeVar("T")


def minus(items: Iterable[T], others: Iterable[T], key: Callable[[T], Hashable]) -> list[T]:
    """The items that are left when each of the others cancels one with the same key."""
    spare, left = Counter(map(key, others)), []
    for item in items:
        spare[key(item)] -= 1
        if spare[key(item)] < 0:
            left.append(item)
    return left


def step_key(step: TracedStep) -> Hashable:
    """What a step keeps when lines move."""
    return step.path, step.owner, step.text


def event_key(event: Event) -> Hashable:
    """What an event keeps when lines move and variables are renamed."""
    return event.entry, event.value


def short(owner: str) -> str:
    """A function's name without its class, or the mark of an overload."""
    return owner.rpartition(".")[2].partition("#")[0]


class PatchSide:
    """The files of a patch in one tree."""

    def __init__(self, tree: Tree, paths: Sequence[str]) -> None:
        self.sources = TracedFiles(tree)
        self.steps = [step for path in paths for step in self.sources.module(path).steps]
        self.units = {step.unit for step in self.steps} | {CodeUnit(path, TOP) for path in paths}
        self.trace = Trace(self.sources)
        self.followed: set[CodeUnit] = set()

    @property
    def events(self) -> list[Event]:
        """What the followed functions do."""
        return self.trace.events

    def follow(self, units: set[CodeUnit]) -> None:
        """Trace those of the functions that this side has, and that were not traced yet."""
        for unit in sorted((units & self.units) - self.followed):
            self.trace.follow(unit)
        self.followed |= units & self.units

    def was_called(self, unit: CodeUnit) -> bool:
        """Whether a traced function calls this one."""
        return id(self.sources.module(unit.path).functions.get(unit.owner)) in self.trace.called


class TracedPatch:
    """The steps that differ, and the events of every function that they may bear on."""

    def __init__(self, base: Tree, after: Tree, paths: Sequence[str], line: int) -> None:
        """The finding is at `line` in the first of the paths."""
        self.path, self.line = paths[0], line
        self.old, self.new = PatchSide(base, paths), PatchSide(after, paths)
        self.flagged = self.old.sources.module(self.path).steps_at(line)  # the innermost step is the last
        self.home = self.flagged[-1].unit if self.flagged else CodeUnit(self.path, TOP)
        self.removed = minus(self.old.steps, self.new.steps, step_key)
        self.added = minus(self.new.steps, self.old.steps, step_key)
        self._follow(self._affected(paths))
        self.lost = minus(self.old.events, self.new.events, event_key)
        self.gained = minus(self.new.events, self.old.events, event_key)

    def _affected(self, paths: Sequence[str]) -> set[CodeUnit]:
        """What is flagged or changed, what uses that, their constructors, and each file's top level."""
        changed = [*self.flagged, *self.removed, *self.added]
        names = {short(step.owner) for step in changed}
        names |= {name for step in changed if step.owner == TOP for name in step.names}
        stored = {stored_field(step.node) for step in changed}
        users = [s for s in (*self.old.steps, *self.new.steps) if s.names & names or s.fields & stored]
        units = {step.unit for step in (*changed, *users)} | {CodeUnit(path, TOP) for path in paths}
        return units | {CodeUnit(path, owner.rpartition(".")[0] + ".__init__") for path, owner in units}

    def _follow(self, units: set[CodeUnit]) -> None:
        self.old.follow(units)
        self.new.follow(units & self.old.units)
        for unit in sorted(units):  # a new helper is judged as it is called, unless nothing calls it
            if not self.new.was_called(unit):
                self.new.follow({unit})
