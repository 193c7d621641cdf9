"""What a built-in fixer may change, as plain data. The fixer states it, and `postcondition` holds the files to it."""

from collections.abc import Callable
from typing import Literal, NamedTuple

CALLEE = "()"  # the slot of the called name itself
ABSENT = ""  # the value of an argument that is not given


class CallEdit(NamedTuple):
    """One part of a Python call may go from one of `before` to `after`.

    A value is the `repr` of a literal, or `.name` for an attribute whose owner stays the same.
    """

    callee: str  # a pattern for its dotted name, with imports and assignments followed
    slots: tuple[str | int, ...]  # keywords, positions from 0, or `CALLEE`
    before: tuple[str, ...]
    after: str
    max_arguments: int | None = None  # that the call may have


Promise = tuple[CallEdit, ...] | Literal["unused-java-imports", "raised-versions"]
PromiseOf = Callable[[str], Promise | None]  # from an author's ID; None if it is no built-in fixer
