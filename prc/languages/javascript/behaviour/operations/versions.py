"""Comparing the operations of a file with those of each fix to it. The file itself is analysed once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from attrs import evolve
from tree_sitter import Node

from prc.languages.javascript.behaviour import nodes
from prc.languages.javascript.behaviour.operations.equivalence import Proof
from prc.languages.javascript.behaviour.operations.scopes import File, Scope
from prc.languages.javascript.behaviour.operations.statements import Statements
from prc.languages.javascript.behaviour.operations.terms import Term
from prc.model.change import Splice
from prc.model.evidence import Evidence
from prc.syntax import ancestors


class Same(NamedTuple):
    """The two versions do the same operations."""

    evidence: Evidence
    once_loaded: bool  # only if the module loads as it did


class Original:
    """A file before any fix."""

    def __init__(self, root: Node, file: File, mentions: Callable[[str], bool]) -> None:
        self._root, self._file, self._mentions = root, file, mentions
        self._scopes: dict[tuple[bool, bool], Scope] = {}
        self._bodies: dict[Scope, Term] = {}

    def compare(self, new: Node, splices: Sequence[Splice]) -> Same | None:
        """The evidence that the new tree does the same, if there is any."""
        pairs = self._functions_around(new, splices)
        attempts = [(False, False, False), (True, False, False)]  # trusting, by position, once loaded
        attempts += [(True, True, False)] * all(splice.start < splice.end for splice in splices)
        attempts += [(True, False, True)] * (not pairs)
        try:
            for trusting, by_position, once_loaded in attempts:
                proof = Proof(trusting, self._mentions)
                old = self._scope(by_position, once_loaded)
                for function, _ in pairs:
                    old = old.inner(function)
                changed = Scope(pairs[-1][1] if pairs else new, old.parent, old.file)
                if (
                    old.node.has_error
                    or changed.node.has_error
                    or (new.has_error and not self._root.has_error)
                ):
                    return None
                if old not in self._bodies:
                    self._bodies[old] = Statements(old).body()
                if proof.same_scopes(old, changed, self._bodies[old]):
                    assumed = tuple(dict.fromkeys(proof.inference.assumed))
                    return Same(Evidence("same_operations", proof.paths or None, assumed), once_loaded)
        except (nodes.UnsupportedError, RecursionError, ValueError, OverflowError):
            return None
        return None

    def _scope(self, by_position: bool, once_loaded: bool) -> Scope:
        if (by_position, once_loaded) not in self._scopes:
            file = evolve(self._file, by_position=by_position, once_loaded=once_loaded)
            self._scopes[by_position, once_loaded] = Scope(self._root, None, file)
        return self._scopes[by_position, once_loaded]

    def _functions_around(self, new: Node, splices: Sequence[Splice]) -> list[tuple[Node, Node]]:
        """From the outside in, the old and new functions whose braces hold the whole change."""
        start, end = min(splice.start for splice in splices), max(splice.end for splice in splices)
        growth = sum(len(splice.text) - (splice.end - splice.start) for splice in splices)
        before, after = _around(self._root, start, end), _around(new, start, end + growth)
        pairs: list[tuple[Node, Node]] = []
        for old, changed in zip(before, after, strict=False):
            if (old.start_byte, old.end_byte + growth) != (changed.start_byte, changed.end_byte):
                break
            pairs.append((old, changed))
        while pairs and not _is_inside(pairs[-1][0].child_by_field_name("body"), start, end):
            pairs.pop()
        return pairs


def _around(root: Node, start: int, end: int) -> list[Node]:
    node = root.descendant_for_byte_range(start, end) or root
    return [outer for outer in ancestors(node) if outer.type in nodes.FUNCTIONS | nodes.FIELDS][::-1]


def _is_inside(body: Node | None, start: int, end: int) -> bool:
    return bool(body and body.type == "statement_block" and body.start_byte < start and end < body.end_byte)
