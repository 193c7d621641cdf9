"""The parts of a new test that never run, or whose failures are caught."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from prc.analysis.program import Program
from prc.gates.anti_gaming.checks import TestChecks
from prc.gates.anti_gaming.constants import AND, OR, Constants
from prc.languages.base.nodes import Node

_BROAD = re.compile(r"\b(?:AssertionError|Exception|BaseException)\b")
_BLOCKS = {"block", "statement_block", "statement_list", "module", "program", "switch_case"}
_JUMPS = {"return_statement", "break_statement", "continue_statement"}
_BRANCHES = {"if_statement", "elif_clause", "ternary_expression", "while_statement"}
_HANDLERS = {"except_clause", "catch_clause"}


class Obstacle(NamedTuple):
    """What keeps a check from counting."""

    code: str
    reason: str


DEAD = Obstacle("dead_assertion", "the check can never run")
_SWALLOWED = Obstacle("swallowed_assertion", "the check's failure is caught, so the test passes anyway")


class Flow:
    """Judges one node at a time."""

    def __init__(self, program: Program, constants: Constants, checks: TestChecks) -> None:
        self._program, self._constants, self._checks = program, constants, checks

    def children(self, node: Node) -> Iterator[tuple[Node, Obstacle | None]]:
        """Each child, and what keeps a check in it from counting."""
        ended = False
        swallows = self._swallows(node)
        skipped = self._skipped(node)
        for child in node.children:
            if ended or child in skipped:
                yield child, DEAD
            else:
                yield child, _SWALLOWED if child is swallows else None
            ended = ended or (node.kind in _BLOCKS and self._jumps(child))

    def _skipped(self, node: Node) -> list[Node]:
        """The children that a constant condition, or an empty collection, keeps from running."""
        truth, parts = self._constants.truth, node.children
        if node.kind in _BRANCHES and (holds := truth(node["condition"])) is not None:
            return [c for c in parts if c.field in (("alternative",) if holds else ("consequence", "body"))]
        if node.kind in ("for_statement", "for_in_statement") and parts:
            clause = parts[0] if parts[0].kind in ("range_clause", "for_clause") else node
            source = clause["right"] or clause["condition"] or parts[0]
            return [c for c in parts if c.field == "body" and truth(source) is False]
        if node.role == "binary" and node.operator in OR + AND:
            return parts[1:] if truth(parts[0]) is (node.operator in OR) else []
        if node.role == "call" and parts[0].member in ("forEach", "map"):
            return parts[1:] if truth(parts[0].children[0]) is False else []
        return []

    def _jumps(self, node: Node) -> bool:
        if node.kind == "if_statement" and self._constants.truth(node["condition"]):
            return any(self._jumps(child) for child in node.children if child.field == "consequence")
        jumps = node.kind in _JUMPS or node.role == "raise"
        return jumps or (node.kind in _BLOCKS and any(map(self._jumps, node.children)))

    def _swallows(self, node: Node) -> Node | None:
        """The child whose failed checks this node catches."""
        if node.kind == "try_statement":
            return node["body"] if any(map(self._absorbs, node.children)) else None
        if node.kind == "with_statement":
            catchers = (
                call
                for call in node.children[0].walk()
                if call.role == "call" and re.search(r"suppress|[rR]aises", self._program.callee(call))
            )
            return node["body"] if any(_BROAD.search(c.text_of("arguments")) for c in catchers) else None
        if node.role == "call" and node.children[0].member == "catch":
            inline = [argument for argument in node.arguments if argument.role == "function"]
            return node.children[0] if inline and not self._reacts(inline[0]) else None
        if node.role == "call" and re.fullmatch(r"assert\.(?:throws|rejects)", self._program.callee(node)):
            return node["arguments"] if len(node.arguments) == 1 else None
        return None

    def _absorbs(self, clause: Node) -> bool:
        if clause.kind == "finally_clause":
            return any(part.kind == "return_statement" for part in clause.children[-1].children)
        caught = clause.text_of("value")
        catches_failures = clause.kind in _HANDLERS and (not caught or bool(_BROAD.search(caught)))
        return catches_failures and not self._reacts(clause)

    def _reacts(self, handler: Node) -> bool:
        return any(n.role == "raise" or self._checks.worth(n) for n in handler.walk())
