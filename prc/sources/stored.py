"""The fixes of an earlier run, offered again."""

import re
from collections.abc import Collection, Sequence

from attrs import evolve, frozen

from prc.diffs import split_lines
from prc.model.change import content_of, sha256
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.sources.base import Batch, Cost, Proposal, Single, Source
from prc.sources.patch import Patch

_FILE = re.compile(rb"^(?=diff --git )", re.M)
_HUNK = re.compile(rb"^@@ -(\d{1,9})(,\d+|) \+(\d{1,9})(,\d+|) @@.*\n((?:[-+ \\].*\n)*)", re.M)


@frozen
class StoredFix(Source):
    """The diff of a fix that a model or a stranger wrote. It is no more trusted than it was the first time."""

    diff: bytes
    paths: Sequence[str]  # in the order of the diff
    author: str

    def propose(self, base: Tree, findings: Sequence[Finding]) -> Proposal:
        files = zip(self.paths, filter(None, _FILE.split(self.diff)), strict=False)
        text = b"".join(_moved(diff, split_lines(content_of(base, path))) for path, diff in files)
        return Patch(text, sha256(text), self.author).propose(base, findings)


def _moved(diff: bytes, lines: list[bytes]) -> bytes:
    """A file's diff, with each hunk at the one place that has its old lines. Other fixes may have moved them."""

    def move(hunk: re.Match[bytes]) -> bytes:
        old = [line[1:] for line in split_lines(hunk[5]) if line[:1] in b"- "]
        places = [at for at in range(len(lines)) if old and lines[at : at + len(old)] == old]
        shift = places[0] + 1 - int(hunk[1]) if len(places) == 1 else 0
        header = (int(hunk[1]) + shift, hunk[2], int(hunk[3]) + shift, hunk[4])
        return b"@@ -%d%s +%d%s @@\n" % header + hunk[5]

    return _HUNK.sub(move, diff)


class OnAPersonsWord(Source):
    """A source's fixes, with the doubts about them that a person has accepted."""

    def __init__(self, source: Source, doubts: Collection[str]) -> None:
        self._source, self._doubts = source, doubts
        self.activity, self.in_batches = source.activity, source.in_batches

    def propose(self, base: Tree, findings: Sequence[Finding]) -> Proposal:
        change, left = self._source.propose(base, findings)
        if isinstance(change, Single | Batch):
            change = evolve(change, terms=evolve(change.terms, accepted_doubts=self._doubts))
        return Proposal(change, left)

    def take(self, waiting: Sequence[Finding]) -> Sequence[Finding]:
        return self._source.take(waiting)

    def likely_cost(self, base: Tree, findings: Sequence[Finding]) -> Cost:
        return self._source.likely_cost(base, findings)
