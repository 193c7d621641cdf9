"""Imports that a part removes on purpose, although something may need them."""

from prc.languages.python import PYTHON
from prc.languages.python.reexports import Reexports
from prc.model.change import spliced
from prc.model.contract import Case
from prc.model.finding import Location
from prc.model.verdict import Verdict, about, inconclusive


class RemovedImports:
    """For the parts that change behaviour on purpose, which comparing cannot hold to the same imports."""

    def __init__(self) -> None:
        self._of_base: dict[str, Reexports] = {}

    def doubts(self, case: Case) -> list[Verdict]:
        """Each risky removal, laid to the part that makes it."""
        digest, doubts = case.base.inventory.digest, []
        for part in (part for part in case.parts if not case.keeps_behaviour(part)):
            for path in filter(PYTHON.owns, part.splices):
                reexports = self._of_base.setdefault(digest, Reexports(case.base))
                new = spliced(case.versions(path)[0], part.splices[path])
                for risk in reexports.risky_removals(path, new):
                    if risk.code == "unparsed":  # `syntax` lets that pass only if the change repairs it
                        continue
                    why = f"is not safe on the tests' word alone: {risk.reason}"
                    doubts.append(about(inconclusive(risk.code, why, Location(path)), part.findings))
        return doubts
