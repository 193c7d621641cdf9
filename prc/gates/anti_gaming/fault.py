"""What an audit of a new test finds."""

from typing import NamedTuple

from prc.analysis.program.nodes import Node


class Fault(NamedTuple):
    """A refusal at a place in the syntax tree."""

    code: str
    reason: str
    node: Node
