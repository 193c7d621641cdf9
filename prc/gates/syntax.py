"""The `syntax` gate: the changed files parse."""

from prc.analysis.parsing import has_parser, parse_error
from prc.languages.python import PYTHON
from prc.model.contract import Case
from prc.model.finding import Location
from prc.model.verdict import Verdict, combined, failed, inconclusive
from prc.pyast.newer import NEWEST
from prc.text import listing
from prc.versions import oldest_python

_UNDECLARED = (3, 11)  # a fix may bring in later syntax only where the project declares a version


def syntax(oldest: tuple[int, int] | None, case: Case) -> Verdict:
    """Python must parse as `oldest`, the oldest version that the project declares, if it did before."""
    paths = [edit.path for edit in case.change.edits]
    problems = [problem for path in paths if (problem := _problem(oldest, case, path))]
    unread = listing(path for path in paths if not has_parser(path))
    return combined(
        problems, "the changed files parse" + (unread and f", but prc has no parser for {unread}")
    )


def _problem(oldest: tuple[int, int] | None, case: Case, path: str) -> Verdict | None:
    old, new = case.versions(path)
    if PYTHON.owns(path) and "/" in path:  # it may be in a package that supports other versions
        oldest = oldest_python(case.base, path) or oldest
    if not (error := parse_error(path, new, oldest or _UNDECLARED)):
        return None
    place, parses = Location(path, error.line), not parse_error(path, new)
    if old and parse_error(path, old, oldest or _UNDECLARED):
        if parses:
            return None
        if parse_error(path, old):
            return inconclusive(
                "unparsed", f"is in {path}, which prc cannot parse even before the fix", place
            )
    if parses and not oldest:
        why = f"brings syntax newer than Python 3.11 into {path}; declare requires-python to allow that"
        return inconclusive("unparsed", why, place)
    if PYTHON.owns(path) and oldest and oldest > NEWEST:
        why = f"may use syntax of Python {oldest[0]}.{oldest[1]}; run prc on that version to check it"
        return inconclusive("unparsed", why, place)
    return failed(error.code, f"breaks {path}: {error.reason}", place)
