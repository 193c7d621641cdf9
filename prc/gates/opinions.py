"""Asking a fresh model about each part of a change. A model may veto a fix, and can never pass one."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path

from attrs import evolve

from prc.diffs import Diffs
from prc.model.contract import Case, Part
from prc.model.verdict import Verdict, about, combined, inconclusive
from prc.providers import judges
from prc.providers.access import PARALLEL_CALLS, ProviderAccess
from prc.text import listing
from prc.threads import side_by_side


class Opinions:
    """The model is asked about a part once, however often its batch is rebuilt."""

    def __init__(
        self, access: ProviderAccess, role: str, ask: Callable[[Case, Part, Path], judges.Opinion]
    ) -> None:
        self._access, self._role, self._ask = access, role, ask
        self._known: dict[Hashable, Verdict] = {}

    def on(self, case: Case) -> list[Verdict]:
        """One for each part."""
        unasked = [part for part in case.parts if part_key(case, part) not in self._known]
        side_by_side([partial(self._consult, case, part) for part in unasked], case.deadline, PARALLEL_CALLS)
        return [self._known[part_key(case, part)] for part in case.parts]

    def _consult(self, case: Case, part: Part) -> None:
        if withheld := list(filter(self._access.withheld, part.splices)):
            verdict = inconclusive(
                "withheld", f"cannot be shown to a model, which may not see {listing(withheld)}"
            )
        else:
            opinion = self._ask(case, part, self._access.folder_for(self._role))
            verdict = evolve(opinion.verdict, explanation=opinion.explanation)
            if opinion.call:
                self._access.calls.append((part.findings[0], opinion.call))
        self._known[part_key(case, part)] = verdict


def shown(case: Case, part: Part) -> judges.ReviewInput:
    """All that a judge learns of the finding. The category holds no text of a scanner or a report."""
    finding = part.findings[0]
    category = " ".join([finding.category, *(f"CWE-{cwe}" for cwe in finding.cwes)])
    if finding.chapter:
        category += f". {finding.rule} of the standard: {finding.chapter.controls[finding.rule]}"
    diff = Diffs(case.base).of(part.splices).decode(errors="replace")
    return judges.ReviewInput(finding.path or "", finding.line, category, diff)


def part_key(case: Case, part: Part) -> Hashable:
    """What a verdict on one part depends on."""
    return case.base.inventory.digest, part.findings[0].id, tuple(sorted(part.splices.items()))


def of_all_parts(case: Case, verdicts: Sequence[Verdict], proved: str) -> Verdict:
    """One verdict from those on each part."""
    pairs = zip(case.parts, verdicts, strict=True)
    return combined(
        [about(verdict, part.findings) for part, verdict in pairs if verdict.outcome != "pass"], proved
    )
