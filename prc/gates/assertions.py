"""Gates 7 and 8 for the catalog: the target passes, and nothing got worse."""

from collections import Counter

from prc.detect.observer import Observer
from prc.model.assessment import Result
from prc.model.contract import Case
from prc.model.verdict import Verdict, combined, failed, passed
from prc.text import listing, plural


def target_passes(observer: Observer, case: Case) -> Verdict:
    """Gate 7. The assertion that failed passes in the candidate."""
    name = case.contract.assertion_id
    result = next(result for result in observer.results(case.candidate) if result.assertion_id == name)
    if result.assessment == "pass":
        return passed(f"{name} passes")
    return failed(
        "target_remains", f"leaves {name} at {result.assessment}: {result.summary}", *result.locations
    )


def no_regression(observer: Observer, case: Case) -> Verdict:
    """Gate 8. What passed still passes, nothing newly fails, and no failure has new offenders."""
    before = observer.results(case.base)
    pairs = zip(before, observer.results(case.candidate), strict=True)
    problems = [problem for old, new in pairs if (problem := _regression(old, new))]
    passing = sum(result.assessment == "pass" for result in before)
    return combined(problems, f"{plural(passing, 'passing assertion')} still pass, and nothing newly fails")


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
