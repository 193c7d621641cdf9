"""The `review` gate: a fresh model that sees only the file, line, category and diff has no objection."""

from pathlib import Path

from prc.gates.opinions import Opinions, of_all_parts, shown
from prc.model.contract import Case, Part
from prc.model.verdict import Verdict
from prc.providers import judges
from prc.providers.access import ProviderAccess


class Review:
    """For untrusted fixes, when there is a provider."""

    name = "review"

    def __init__(self, access: ProviderAccess) -> None:
        self._access, self._opinions = access, Opinions(access, self.name, self._ask)

    def judge(self, case: Case) -> Verdict:
        """Each part is judged alone."""
        return of_all_parts(case, self._opinions.on(case), "a fresh model call had no objection")

    def _ask(self, case: Case, part: Part, folder: Path) -> judges.Opinion:
        access = self._access
        return judges.review(access.provider, shown(case, part), folder, case.deadline, access.options)
