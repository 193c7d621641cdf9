"""`target_gone` and `no_regression` for the catalog: the target passes, and nothing got worse."""

from collections import Counter

from prc.detect.cache import ScanCache
from prc.model.assessment import Result
from prc.model.change import Change
from prc.model.contract import Case
from prc.model.finding import Location
from prc.model.tree import Tree
from prc.model.verdict import Verdict, combined, failed, passed
from prc.paths import is_prose, is_test
from prc.text import listing, plural
from prc.tree.workbench import scratch_copy


def target_passes(scans: ScanCache, case: Case) -> Verdict:
    """The assertion that failed passes in the candidate."""
    name, result = case.contract.assertion_id, _target(scans, case, case.candidate)
    if result.assessment == "pass":
        return passed(f"{name} passes")
    return failed(
        "target_remains", f"leaves {name} at {result.assessment}: {result.summary}", *result.locations
    )


def no_regression(scans: ScanCache, case: Case) -> Verdict:
    """What passed still passes, nothing newly fails, and no failure has new offenders."""
    before = scans.results(case.base)
    pairs = zip(before, scans.results(case.candidate), strict=True)
    problems = [problem for old, new in pairs if (problem := _regression(old, new))]
    if not problems and case.contract.assertion_id and (path := _unneeded(scans, case)):
        why = f"also changes {path}, which the fix does not need and no gate can judge; propose that apart"
        return failed("unrelated_change", why, Location(path))
    passing = sum(result.assessment == "pass" for result in before)
    return combined(problems, f"{plural(passing, 'passing assertion')} still pass, and nothing newly fails")


def _target(scans: ScanCache, case: Case, tree: Tree) -> Result:
    return next(r for r in scans.results(tree) if r.assertion_id == case.contract.assertion_id)


def _unneeded(scans: ScanCache, case: Case) -> str | None:
    """A changed file, other than an offender, a test or prose, without which the target passes too."""
    offenders = {place.path for place in _target(scans, case, case.base).locations}
    for path in case.change.paths if len(case.change.paths) > 1 else ():
        if not (path in offenders or is_test(path) or is_prose(path)):
            with scratch_copy(case.base, Change(e for e in case.change.operations if e.path != path)) as tree:
                if _target(scans, case, tree).assessment == "pass":
                    return path
    return None


def _regression(old: Result, new: Result) -> Verdict | None:
    name = new.assertion_id
    if new.assessment == "pass":
        return None
    if new.assessment != old.assessment and (
        old.assessment in ("pass", "not_applicable") or new.assessment == "fail"
    ):
        why = f"takes {name} from {old.assessment} to {new.assessment}: {new.summary}"
        return failed("regression", why, *new.locations)
    added = Counter(place.path for place in new.locations) - Counter(place.path for place in old.locations)
    if added and new.assessment == old.assessment:
        places = (place for place in new.locations if place.path in added)
        return failed("regression", f"gives {name} new offenders: {listing(added)}", *places)
    return None
