"""A file that is parsed again only in part shows the same differences as one that is parsed whole."""

import random

import pytest

from prc.languages.python.behaviour.changes import ModuleChange
from prc.languages.python.behaviour.files import File
from prc.languages.python.behaviour.trees import key
from prc.model.change import Splice

STATEMENTS = (
    "def f{n}(a: int):\n    return 1\n",
    "v{n}: int = 1\n",
    "class C{n}:\n    x{n}: int = 1\n    def m(self, a: int):\n        return 1\n    def k(self):\n        return 1\n",
)


def differences(source, splices):
    change = ModuleChange(File("m.py", source), splices)
    return (
        [function.new.names for function in change.functions],
        [(key(statements.old), key(statements.new)) for statements in change.statements],
        [[side and (side.name, key(side.node)) for side in pair] for pair in change.annotations()],
    )


@pytest.mark.parametrize("seed", range(40))
def test_shared_statements_hide_no_difference(seed):
    chance = random.Random(seed)
    statements = [chance.choice(STATEMENTS).format(n=n).encode() for n in range(chance.randint(1, 8))]
    header = b"# coding: utf-8  \n"
    splices, at = [], len(header)
    touched = chance.sample(range(len(statements)), min(2, len(statements)))
    for n, text in enumerate(statements):
        if n in touched:
            old, new = chance.choice([(b"1\n", b"2\n"), (b"int", b"str"), (text, text + b"w%d = 0\n" % n)])
            start = at + chance.choice([text.index, text.rindex])(old)
            splices.append(Splice(start, start + len(old), new))
        at += len(text)
    in_part = differences(header + b"".join(statements), splices)
    assert any(in_part)
    assert in_part == differences(b"# coding: latin-1\n" + b"".join(statements), splices)
