"""The R1 fixers of catalog assertions, as a source."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from prc.fixers.repairs import REPAIRS, Repair
from prc.model.assessment import Assertion
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.sources.base import Cost, Proposal, Single, Source, Terms


def repair_of(assertion: Assertion) -> Repair | None:
    """The assertion's deterministic fixer."""
    return REPAIRS.get(assertion.implementation_id) if assertion.remediation_class == "R1" else None


def offenders(finding: Finding) -> list[str]:
    """The files of a finding."""
    return list(dict.fromkeys(place.path for place in finding.locations))


class Repairs(Source):
    """One fixer, which changes all of an assertion's offenders at once."""

    def __init__(self, repair: Repair) -> None:
        self._repair = repair

    def least_cost(self, finding: Finding) -> Cost:
        count = len(offenders(finding))
        return Counter(max_attempts=1, max_files=count, max_changed_lines=count * self._repair.lines_per_file)

    def propose(self, base: Tree, findings: Sequence[Finding]) -> Proposal:
        (finding,), repair = findings, self._repair
        paths = offenders(finding)
        terms = Terms(
            gate_set="repair",
            fixer_id=repair.fixer_id,
            allowed={finding.id: paths},
            contract_fields={"suffixes": repair.terms(base, paths)},
        )
        write = partial(repair.change, base)
        return Proposal(
            Single(terms=terms, finding=finding, write=write, author=repair.fixer_id, trust="safe")
        )
