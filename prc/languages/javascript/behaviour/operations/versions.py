"""Comparing the operations of a file with those of each fix to it. The file itself is analysed once."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from attrs import evolve
from tree_sitter import Node

from prc.languages.javascript.behaviour import nodes
from prc.languages.javascript.behaviour.operations.equivalence import Prover
from prc.languages.javascript.behaviour.operations.scopes import LexicalScope, ScopedFile
from prc.languages.javascript.behaviour.operations.statements import StatementLowering
from prc.languages.javascript.behaviour.operations.terms import Term
from prc.model.change import Splice
from prc.model.evidence import Evidence
from prc.syntax import ancestors

_WORDS = re.compile(rb"[\w$\s:]+")


class Same(NamedTuple):
    """The two versions do the same operations."""

    evidence: Evidence
    once_loaded: bool  # only if the module loads as it did


class _Way(NamedTuple):
    by_position: bool = False
    once_loaded: bool = False


class Original:
    """A file before any fix."""

    def __init__(self, root: Node, file: ScopedFile, mentions: Callable[[str], bool]) -> None:
        self._root, self._file, self._mentions = root, file, mentions
        self._scopes: dict[_Way, LexicalScope] = {}
        self._bodies: dict[LexicalScope, Term] = {}

    def compare(self, new: Node, splices: Sequence[Splice]) -> Same | None:
        """The evidence that the new tree does the same, if there is any."""
        pairs = self._functions_around(new, splices)
        if new.has_error and not self._root.has_error:
            return None
        ways = [_Way()] + [_Way(by_position=True)] * _renames(self._root, splices)
        for way in ways + [_Way(once_loaded=True)] * (not pairs):
            if evidence := self._prove(new, pairs, way, trusting=True):
                unassuming = evidence.assumes and self._prove(new, pairs, way, trusting=False)
                return Same(unassuming or evidence, way.once_loaded)
        return None

    def _prove(self, new: Node, pairs: list[tuple[Node, Node]], way: _Way, trusting: bool) -> Evidence | None:
        proof = Prover(trusting, self._mentions)
        try:
            if way not in self._scopes:
                self._scopes[way] = LexicalScope(self._root, None, evolve(self._file, **way._asdict()))
            old = self._scopes[way]
            for function, _ in pairs:
                old = old.inner(function)
            changed = LexicalScope(pairs[-1][1] if pairs else new, old.parent, old.file)
            if old not in self._bodies:
                self._bodies[old] = StatementLowering(old).body()
            if old.node.has_error or not proof.same_scopes(old, changed, self._bodies[old]):
                return None
        except (nodes.NotLoweredError, RecursionError, ValueError, OverflowError):
            return None
        return Evidence("same_operations", proof.paths or None, tuple(dict.fromkeys(proof.inference.assumed)))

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


def _renames(root: Node, splices: Sequence[Splice]) -> bool:
    """Whether the splices change words and nothing else."""
    source, start = root.text or b"", root.start_byte
    old = b"".join(source[splice.start - start : splice.end - start] for splice in splices)
    return _WORDS.sub(b"", old) == _WORDS.sub(b"", b"".join(splice.text for splice in splices))


def _around(root: Node, start: int, end: int) -> list[Node]:
    node = root.descendant_for_byte_range(start, end) or root
    return [outer for outer in ancestors(node) if outer.type in nodes.FUNCTIONS | nodes.FIELDS][::-1]


def _is_inside(body: Node | None, start: int, end: int) -> bool:
    return bool(
        body and body.type == "statement_block" and body.start_byte < start and end < nodes.end_of(body)
    )
