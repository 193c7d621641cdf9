"""One path through some code: its variables, the questions that chose it, and the log of what it did.

A value is a tuple that says where it came from. Whatever may run other code, or raise, is logged, and its
result is named by its place in the log. So two paths with equal logs have equal values in any real run.
"""

import ast
from collections.abc import Callable, Collection, Iterable
from typing import Any

from attrs import Factory, define

from prc.languages.python.behaviour.names import Scope
from prc.languages.python.behaviour.operations.pinned import PLAIN, Types
from prc.versions import Version

Value = tuple[Any, ...]
Answers = dict[Value, int]


def constant(value: object) -> Value:
    """With its type, since `1 == True`."""
    return "constant", type(value).__name__, value


NONE = constant(None)
FORMATS_AS_STR = "a value is formatted as `str` gives it"
NO_TUPLE = "the one value that `%` puts into a string is not a tuple"
IS_TEXT = "what is asked how it starts or ends is a string"
ADDS_ALIKE = "what is added to a list is a list, and what is added to a tuple is a tuple"
TYPE_CONVENTIONS = NO_TUPLE, IS_TEXT, ADDS_ALIKE  # which calls with other types may disprove


class UnsupportedError(Exception):
    """The code is beyond this method."""


class Exit(Exception):
    """A `return`, `raise`, `break` or `continue`."""

    def __init__(self, kind: str, value: Value = NONE) -> None:
        self.kind, self.value = kind, value


class Repeat(Exception):
    """The end of one round of a loop. That round stands for all, so the path ends here."""


@define(kw_only=True)
class Setting:
    """What the paths through one side share."""

    scope: Scope
    types: Types
    oldest: Version | None  # of the Pythons that the project supports
    shared: Collection[str]  # keys of code that both sides have, which need not be entered
    watched: Collection[str]  # variables that other code can see at any time
    guarded: bool  # so can some others, once an exception is raised
    assumes: set[str]
    lenient: bool = False  # values are taken to keep the conventions above
    carried: set[Value] = Factory(set)  # the variables that a loop hands from one round to the next


class Machine:
    """The state of one path."""

    def __init__(self, setting: Setting, answers: Answers, others: list[Answers]) -> None:
        self.setting, self.scope, self.answers, self._others = setting, setting.scope, answers, others
        self.log: list[Value] = []
        self.variables: dict[str, Value] = {}
        self.guards = int(setting.guarded)  # how many `try` and `with` statements are around
        self.nodes: dict[Value, ast.AST] = {}  # an expression that gave each value
        self._formatting: list[Value] = []  # not yet logged, since reading attributes may come first
        self._owned: set[Value] = set()  # results of calls, which may end when no variable holds them
        self._made: list[int] = []
        self.effects = 0  # how many operations other than reads are in the log

    def ask(self, question: Value, choices: int = 2) -> int:
        """The answer on this path. Each other answer gets a path of its own."""
        if question not in self.answers:
            self._others += [{**self.answers, question: choice} for choice in range(1, choices)]
            self.answers[question] = 0
        return self.answers[question]

    def do(self, *operation: Any) -> Value:
        """Log an operation, which may raise."""
        if operation[0] != "attribute":
            self.flush()
            self.effects += 1
        elif self._formatting:
            self.setting.assumes.add("reading an attribute does not change how another value is formatted")
        self.log.append((*operation, self.held(operation)))
        result = "result", len(self.log)
        if operation[0] == "call":
            self._owned.add(result)
        if self.guards and self.ask(("raises", result)):
            self._formatting.clear()
            raise Exit("raise", ("error", result))
        return result

    def format(self, *operation: Any) -> Value:
        """Log the making of a string just before the next operation that is not a read."""
        self._formatting.append(operation)
        return "text", self.effects, len(self._formatting)

    def flush(self) -> None:
        """Log the formatting that is due."""
        due, self._formatting = self._formatting, []
        for operation in due:
            self.do(*operation)

    def held(self, besides: Collection[Any] = ()) -> frozenset[Value]:
        """The objects that variables keep alive."""
        kept = (value for value in self.variables.values() if value in self._owned and value not in besides)
        return frozenset(value for value in kept if not self.is_a(value, PLAIN))

    def new(self, kind: str, *items: Value) -> Value:
        """A container that is no other one."""
        self._made.append(max(self._made, default=0) + 1)
        return kind, self._made[-1], *items

    def dissolve(self, container: Value) -> Value:
        """The items of a new container that nothing holds, which then counts as never made."""
        self._made.remove(container[1])
        return container[2:]

    def is_a(self, value: Value, kinds: Collection[str]) -> bool:
        """Whether the value is sure to be of one of these types."""
        if value[0] in ("constant", "list", "dict", "set", "tuple", "text", "joined"):
            return {"constant": value[1:2] and value[1], "text": "str", "joined": "str"}.get(
                value[0], value[0]
            ) in kinds
        pinned = self.setting.types.of(self.nodes[value]) if value in self.nodes else None
        if not (pinned and pinned.kinds and pinned.kinds.issubset(kinds)):
            return False
        self.setting.assumes |= pinned.assumes
        return True

    def by_convention(self, convention: str) -> bool:
        """Whether the proof may rest on it, as it then does."""
        self.setting.assumes.update([convention] * self.setting.lenient)
        return self.setting.lenient

    def read(self, name: str) -> Value:
        """A variable. One that other code can bind has a new value after each operation."""
        scope = self.scope
        if name in scope.nonlocals or not (name in self.variables or name in scope.locals):
            if origin := scope.origin(ast.Name(name, ast.Load())):
                return "global", origin
            if scope.is_global(name) and name not in scope.module.bound:
                return self.do("look up", name)
            steady = scope.functions and scope.is_global(name) and name not in scope.module.rebound
            return "variable", name, None if steady else len(self.log)
        value = self.variables.get(name, ("given", name))
        if value[0] == "carried":
            self.setting.carried.add(value)
        return value

    def write(self, name: str, value: Value) -> None:
        """Bind a variable."""
        is_own = name in self.scope.locals or name in self.variables
        if name in self.setting.watched or not is_own:
            self.do("store", name, value)
        if is_own:
            self.variables[name] = value

    def forget(self, names: Iterable[str], kind: str, number: int) -> None:
        """Give variables values of which nothing is known."""
        own = (name for name in names if name in self.scope.locals or name in self.variables)
        self.variables.update({name: (kind, number, name) for name in own})

    def loop(self, assigned: Collection[str], advance: Callable[[], bool], body: Callable[[], None]) -> bool:
        """Run one round, from any state that earlier rounds may have left. True if `break` ends the loop."""

        def note() -> None:
            self.flush()
            carried = sorted(name for name in assigned if ("carried", number, name) in self.setting.carried)
            self.log.append(("round", number, *((name, self.read(name)) for name in carried)))
            self.effects += 1

        self.flush()
        number = len(self.log)
        note()
        self.forget(assigned, "carried", number)
        if not advance():
            return False
        try:
            body()
        except Exit as leaving:
            if leaving.kind == "break":
                return True
            if leaving.kind != "continue":
                raise
        note()
        raise Repeat
