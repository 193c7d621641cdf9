"""One patch, seen as steps and events before and after it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from prc.gates.reattack.events import Event
from prc.gates.reattack.program import TOP, Program, Step
from prc.gates.reattack.trace import Trace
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


def step_key(step: Step) -> Hashable:
    """What a step keeps when lines move."""
    return step.path, step.owner, step.text


def event_key(event: Event) -> Hashable:
    """What an event keeps when lines move and variables are renamed."""
    return event.entry, event.value


def short(owner: str) -> str:
    """A function's name without its class, or the mark of an overload."""
    return owner.rpartition(".")[2].partition("#")[0]


class Side:
    """The files of a patch in one tree."""

    def __init__(self, tree: Tree, paths: Sequence[str]) -> None:
        self.program = Program(tree)
        self.modules = [self.program.module(path) for path in paths]
        self.steps = [step for module in self.modules for step in module.steps]
        self.owners = {(step.path, step.owner) for step in self.steps} | {(path, TOP) for path in paths}
        self.trace = Trace(self.program)
        self.followed: set[tuple[str, str]] = set()

    def follow(self, owners: set[tuple[str, str]]) -> None:
        """Trace those of the functions that this side has, and that were not traced yet."""
        for owner in sorted((owners & self.owners) - self.followed):
            self.trace.follow(*owner)
        self.followed |= owners & self.owners

    def was_called(self, path: str, owner: str) -> bool:
        """Whether a traced function calls this one."""
        return id(self.program.module(path).functions.get(owner)) in self.trace.called


class Patch:
    """The steps that differ, and the events of every function that they may bear on."""

    def __init__(self, base: Tree, after: Tree, paths: Sequence[str], line: int) -> None:
        self.path, self.line = paths[0], line
        self.old, self.new = Side(base, paths), Side(after, paths)
        self.removed = minus(self.old.steps, self.new.steps, step_key)
        self.added = minus(self.new.steps, self.old.steps, step_key)
        self.flagged = self.old.modules[0].steps_at(line)
        self.home = (self.path, self.flagged[-1].owner if self.flagged else TOP)
        changed = [*self.flagged, *self.removed, *self.added]
        names = {short(step.owner) for step in changed} | {
            n for s in changed if s.owner == TOP for n in s.names
        }
        users = [step for step in (*self.old.steps, *self.new.steps) if step.names & names]
        owners = {(step.path, step.owner) for step in (*changed, *users)} | {(path, TOP) for path in paths}
        owners |= {(path, owner.rpartition(".")[0] + ".__init__") for path, owner in owners}
        self.old.follow(owners)
        self.new.follow(owners & self.old.owners)
        for owner in sorted(owners):  # a new helper is judged as it is called, unless nothing calls it
            if not self.new.was_called(*owner):
                self.new.follow({owner})
        self.lost = minus(self.old.trace.events, self.new.trace.events, event_key)
        self.gained = minus(self.new.trace.events, self.old.trace.events, event_key)
