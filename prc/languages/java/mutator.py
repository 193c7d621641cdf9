"""Changed values in Java, where each must compile: a result is altered by its method's declared type."""

import re
from collections.abc import Iterator

from prc.languages.base.mutator import MutantEdit, Mutator, Rank, rewritten
from prc.languages.base.nodes import Node

_ALTER = {
    r"[Bb]oolean": "!(%s)",
    r"String": '(%s) + "X"',
    r"int|long|float|double|Integer|Long|Double": "(%s) + 1",
}


def _mutations(node: Node) -> Iterator[MutantEdit]:
    if node.kind == "return_statement" and node.children and node.children[0].role != "absent":
        for kind, form in _ALTER.items():
            if node.scope.kind == "method_declaration" and re.fullmatch(kind, node.scope.text_of("type")):
                yield MutantEdit(Rank.RESULT, rewritten(node.children[0], form))


MUTATOR = Mutator(negate="(!%s)", own=_mutations)
