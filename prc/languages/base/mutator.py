"""How a language spells a changed value."""

import enum
from collections.abc import Callable, Iterable
from typing import NamedTuple

from attrs import frozen

from prc.languages.base.nodes import Node
from prc.model.change import Splice


class Rank(enum.IntEnum):
    """The lower, the likelier that a test notices."""

    RESULT = 0
    OPERATION = 1
    TRUTH = 2
    DATA = 3
    TEXT = 4
    BOUNDARY = 5


class MutantEdit(NamedTuple):
    """One edit that a good test notices."""

    rank: Rank
    splice: Splice
    control: Splice | None = None  # by default, spaces around what the splice replaces


@frozen(kw_only=True)
class Mutator:
    """Templates have `%s` for the original text. Operators and literals are changed alike in all languages."""

    negate: str  # a condition
    # Alters a value of any type, or all that a plain container holds, and keeps its type and truth if it can, so
    # that only a test that looks at the value can tell. It names no built-in, which the code could have rebound.
    alter: str | None = None
    own: Callable[[Node], Iterable[MutantEdit]] = lambda node: ()  # mutations of this language alone
    returns_error: Callable[[Node], bool] = lambda branch: False  # for a language that does not throw
    coerces: bool = False  # arithmetic throws on no operand


def rewritten(node: Node, template: str) -> Splice:
    """Put the template in the node's place."""
    return Splice(
        node.raw.start_byte, node.raw.end_byte, template.encode().replace(b"%s", node.raw.text or b"")
    )
