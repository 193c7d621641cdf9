"""The `reattack` gate: the weakness is not still reachable, by analysis and then in a fresh model's reading."""

from collections.abc import Hashable
from pathlib import Path

from attrs import evolve

from prc.diffs import SourceText
from prc.gates.opinions import Opinions, of_all_parts, part_key, shown
from prc.gates.reattack.judge import judge
from prc.model.contract import Case, Part, change_of, placements
from prc.model.verdict import Verdict
from prc.providers import judges
from prc.providers.access import ProviderAccess
from prc.providers.callers import callers
from prc.tree.overlay import Overlay

_LEADS = {"pass": "", "fail": "does not hold: ", "inconclusive": "may not hold: "}


class Reattack:
    """For untrusted fixes. Each part is judged alone."""

    name = "reattack"

    def __init__(self, access: ProviderAccess) -> None:
        self._access, self._opinions = access, Opinions(access, self.name, self._ask)
        self._analysed: dict[Hashable, Verdict] = {}

    def precheck(self, case: Case) -> Verdict:
        """The analysis alone."""
        verdicts = [self._analyse(case, part) for part in case.parts]
        return of_all_parts(
            case, verdicts, "; ".join(dict.fromkeys(verdict.reason for verdict in verdicts[:3]))
        )

    def judge(self, case: Case) -> Verdict:
        """The analysis, and then the model, if there is one."""
        verdict = self.precheck(case)
        if verdict.outcome != "pass" or not self._access.options.provider:
            return verdict
        opinions = [evolve(opinion, answerable=True) for opinion in self._opinions.on(case)]
        return of_all_parts(case, opinions, f"{verdict.reason}; a fresh model call found no other way in")

    def _analyse(self, case: Case, part: Part) -> Verdict:
        if (key := part_key(case, part)) not in self._analysed:
            verdict = judge(part.findings[0], case.base, _alone(case, part), list(part.splices))
            reason = verdict.reason[:1].lower() + verdict.reason[1:].removesuffix(".")
            self._analysed[key] = evolve(verdict, reason=_LEADS[verdict.outcome] + reason, answerable=True)
        return self._analysed[key]

    def _ask(self, case: Case, part: Part, folder: Path) -> judges.Opinion:
        access, seen, after = self._access, shown(case, part), _alone(case, part)
        source = SourceText(after.read(seen.file))
        lines = [source.line_at(item.start) for item in placements([part]).get(seen.file, ())]
        files = {
            path: text for path, text in callers(after, seen.file, lines).items() if not access.withheld(path)
        }
        question = judges.ReattackInput(seen.file, seen.line, seen.category, seen.diff, files)
        return judges.reattack(access.provider, question, folder, case.deadline, access.options)


def _alone(case: Case, part: Part) -> Overlay:
    return Overlay(case.base, change_of(case.base, [part]))
