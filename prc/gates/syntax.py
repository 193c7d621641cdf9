"""Gate 6: the changed files parse."""

import sys

from prc.analysis.parsing import parse_error
from prc.model.contract import Case
from prc.model.finding import Location
from prc.model.verdict import Verdict, combined, failed, inconclusive


def syntax(oldest: tuple[int, int] | None, case: Case) -> Verdict:
    """Python must parse as `oldest`, the oldest version that the project declares, if it did before."""
    problems = [problem for path in case.change.paths if (problem := _problem(oldest, case, path))]
    return combined(problems, "the changed files parse")


def _problem(oldest: tuple[int, int] | None, case: Case, path: str) -> Verdict | None:
    old, new = case.versions(path)
    if not (error := parse_error(path, new, oldest)):
        return None
    place = Location(path, error.line)
    if old and parse_error(path, old, oldest):
        if not parse_error(path, new):
            return None
        if parse_error(path, old):
            way = ". If that is newer syntax, run prc on a newer Python" if path.endswith(".py") else ""
            return inconclusive(
                "unparsed", f"is in {path}, which prc cannot parse even before the fix{way}", place
            )
    if path.endswith(".py") and oldest and oldest > sys.version_info[:2]:
        why = f"may use syntax of Python {oldest[0]}.{oldest[1]}; run prc on that version to check it"
        return inconclusive("unparsed", why, place)
    return failed(error.code, f"breaks {path}: {error.reason}", place)
