"""One thing that traced code does."""

import re

from attrs import frozen

from prc.gates.reattack.tracing.sources import CodeUnit
from prc.gates.reattack.tracing.values import NONE, TracedValue, entry, unkeyed
from prc.model.finding import Location


@frozen
class Event:
    """A call, a store or a statement, each in the form of a call.

    | Name | Is | Arguments |
    |---|---|---|
    | `os.system` | A call | Its own |
    | `app.debug=` | A store to a member or a global | The value |
    | `<return>`, `<with>` | That statement; only returns of the entry count | The value |
    | `<class>` | A class | Its bases |
    | `<assert>` | An assertion | The facts that it asserts |
    | `<guard>` | An `if` with a branch that goes no further | The facts that hold after it |
    | `<except>` | A handler | What it catches, then the name of each call in it |
    | `<lookup>` | A choice from a fixed table | What is chosen |
    | `<unread>.name` | A call that is too deep to follow | Its own |
    """

    name: str
    value: TracedValue  # as a call: what is called or stored to, then the arguments
    facts: frozenset[TracedValue]  # what is known to hold here
    filters: frozenset[TracedValue]  # what held of the items that were last collected
    place: Location
    entry: CodeUnit  # the function that the trace began in
    disguised: bool = False  # the source calls it by another name

    @property
    def callee(self) -> TracedValue:
        """What is called, or stored to."""
        return self.value.parts[0]

    @property
    def is_statement(self) -> bool:
        """Whether it is neither a plain call nor a store."""
        return self.name.startswith("<")

    @property
    def raises(self) -> bool:
        """Whether a handler or a guard ends by raising an error. They hold that in place of a callee."""
        return bool(self.callee.name)

    @property
    def args(self) -> tuple[TracedValue, ...]:
        """The arguments, keywords included."""
        return self.value.parts[1:]

    @property
    def first(self) -> TracedValue:
        """The first argument, however it is passed."""
        return unkeyed(self.args[0]) if self.args else NONE

    @property
    def hides_keywords(self) -> bool:
        """Whether `**` passes keywords that are not known."""
        return any(arg.kind == "pair" and arg.name is None for arg in self.args)

    def named(self, pattern: str) -> bool:
        """Whether the whole name matches."""
        return bool(re.fullmatch(pattern, self.name))

    def option(self, *names: str, position: int | None = None) -> TracedValue | None:
        """A setting: a keyword, an entry of an object of options, a stored attribute or an argument."""
        given = [pair for arg in self.args for pair in (arg.parts if arg.kind == "dict" else (arg,))]
        for name in names:
            if self.name.rpartition(".")[2] == name + "=":
                return self.first
            if found := entry(given, name):
                return found
        plain = [arg for arg in self.args if arg.kind != "pair"]
        return plain[position] if position is not None and position < len(plain) else None
