"""A change that exists already, and that no finding asked for."""

from collections.abc import Sequence

from attrs import frozen

from prc.model.change import Change
from prc.model.contract import Goal
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.sources.base import Proposal, Single, Source, Terms

FIXER_ID = "prc.check@0.1"


@frozen
class Existing(Source):
    """The work tree's change, or a patch's. Nothing bounds it, so it is allowed the paths that it has."""

    change: Change
    author: str
    goals: tuple[Goal, ...]
    unjudged: tuple[str, ...]

    def propose(self, base: Tree, findings: Sequence[Finding]) -> Proposal:
        terms = Terms(
            gate_set="any_change",
            fixer_id=FIXER_ID,
            allowed={"": self.change.paths},
            goals=self.goals,
            contract_fields={"unjudged_paths": self.unjudged or None},
        )
        return Proposal(
            Single(
                terms=terms, finding=None, write=lambda _: self.change, author=self.author, trust="proposed"
            )
        )
