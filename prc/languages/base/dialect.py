"""How a language spells imports, tests and library calls. The audits read its code through this."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple

from attrs import frozen

from prc.languages.base.nodes import Node
from prc.model.tree import Tree

CONTEXT = "testing.T"  # the dotted name of the object that a runner hands to a test
# What a new test may not use, by reason code. The pattern matches a dotted name, or its start up to a dot.
Forbidden = Literal[
    "payload_process", "payload_network", "payload_environment", "payload_filesystem", "payload_dynamic_code",
    "skip", "runner_tampering", "reads_code",
]  # fmt: skip
Meaning = Literal[
    "loads",  # loads the module that its argument names
    "wraps",  # returns another name for itself
    "declares_test", "takes_options",  # the second is for `skip` and `only`
    "context_type",  # the written type of a parameter that is the `CONTEXT`
    "asserts", "fails", "expects_error", "compares",
    "pure", "matches_anything",
    "reads", "writes", "temporary", "path_type", "joins_paths", "shared_folder", "unique_path",
    "random", "seeds", "clock", "date",
    "exits", "aborts",  # no runner can catch the second
    "runner_module", "runner_state",
    "runner_text",  # a string that gives a test run away
    "reachable",  # a module that is also an attribute of any module that imports it
]  # fmt: skip


class Import(NamedTuple):
    """One name that a statement imports."""

    bound: str  # the name that the file gets; `*` for all
    target: str  # what that name refers to
    loaded: str  # `import a.b` binds `a`, and loads `a.b`


class Mentions(NamedTuple):
    """What a file says that may name other files."""

    folder: str
    modules: list[str]  # dotted names, imported or read
    strings: list[str]


class Fault(NamedTuple):
    """A refusal at a place in the syntax tree."""

    code: str
    reason: str
    node: Node


def _sides(assignment: Node) -> tuple[list[Node], list[Node]]:
    value = assignment["right"] or assignment["value"]
    return [child for child in assignment.children if child.field in ("left", "name")], [
        value
    ] if value else []


@frozen(kw_only=True, eq=False)
class Dialect:
    """A meaning that `names` leaves out is one that no name has."""

    imports: Callable[[Node], Iterable[Import]]  # of a node with the role `import`
    imported_files: Callable[[Tree, Mentions, list[str]], Iterable[str]]  # out of those given
    names: Mapping[Meaning, str]
    forbidden: Mapping[Forbidden, str]
    is_test: Callable[[Node], bool] | None  # of a function; None if running the file declares its tests
    throw_before: Callable[[Node], str]  # what, written before a check's expression, makes it throw
    is_entry_point: Callable[[Node], bool]  # whether the code in the node runs only as a program
    faults: Callable[[Node], Iterable[Fault]] = lambda root: ()  # of a new test, in this language alone
    sides: Callable[[Node], tuple[list[Node], list[Node]]] = _sides  # the targets and values of an assignment

    def means(self, name: str, meaning: Meaning) -> bool:
        """Whether a dotted name has that meaning."""
        return meaning in self.names and bool(_compiled(self.names[meaning]).fullmatch(name))


_compiled = functools.cache(re.compile)
