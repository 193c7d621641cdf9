"""The search's algorithms, on plain values."""

import math
import random

import pytest

from prc.engine.search import bisect
from prc.model.finding import Finding
from prc.model.verdict import failed

PROBLEM = failed("broken", "breaks it")


def findings(count):
    return [Finding(id=str(n), scanner="s", rule=f"R{n}", summary="", severity="low") for n in range(count)]


def searched(some, is_bad, suspects=()):
    probes = []

    def probe(tried):
        probes.append(tried)
        return {"": PROBLEM} if is_bad({finding.id for finding in tried}) else {}

    ((culprit, verdict),) = bisect.in_step({"": bisect.bisection(some, suspects, PROBLEM)}, probe).items()
    return culprit, verdict, len(probes)


@pytest.mark.parametrize("count", [1, 2, 3, 17, 400])
def test_bisection_finds_any_single_culprit_in_logarithmic_probes(count):
    for bad in map(str, random.Random(count).sample(range(count), min(count, 20))):
        culprit, verdict, probes = searched(findings(count), lambda ids, bad=bad: bad in ids)
        assert (culprit, verdict) == (bad, PROBLEM)
        assert probes <= math.ceil(math.log2(count)) + 1


def test_a_right_hint_saves_the_search_and_a_wrong_one_does_no_harm():
    some = findings(100)
    assert searched(some, lambda ids: "70" in ids, [some[70]])[::2] == ("70", 1)
    assert searched(some, lambda ids: "70" in ids, [some[3]])[0] == "70"


def test_of_two_that_fail_only_together_the_later_goes_and_the_other_is_named():
    culprit, verdict, _ = searched(findings(50), lambda ids: {"7", "31"} <= ids)
    assert (culprit, verdict.reason) == ("31", "breaks it, together with the fix of R7")


def test_a_problem_that_does_not_come_back_is_only_a_doubt():
    answers = iter([True])
    assert searched(findings(8), lambda ids: next(answers, False))[1].outcome == "inconclusive"


def test_searches_in_step_share_their_probes():
    some, probes = findings(64), []

    def probe(tried):
        probes.append(ids := {finding.id for finding in tried})
        return {key: PROBLEM for key, bad in (("low", "9"), ("high", "50")) if bad in ids}

    searches = {
        "low": bisect.bisection(some[:32], [], PROBLEM),
        "high": bisect.bisection(some[32:], [], PROBLEM),
    }
    assert bisect.in_step(searches, probe).keys() == {"9", "50"}
    assert len(probes) <= 6


@pytest.mark.parametrize("seed", range(20))
def test_pools_spell_every_problem_that_has_a_single_cause(seed):
    chance = random.Random(seed)
    groups = [findings(chance.randint(1, 70)) for _ in range(3)]
    groups = [
        [Finding(id=f"{g}.{f.id}", scanner="s", rule="R", summary="", severity="low") for f in some]
        for g, some in enumerate(groups)
    ]
    causes = {problem: (group := chance.choice(groups), chance.choice(group)) for problem in range(30)}
    pools = bisect.pools(groups)
    shown = [{problem for problem, (_, cause) in causes.items() if cause in pool} for pool in pools]
    assert len(pools) <= 7
    assert all(bisect.spelled(group, problem, shown) is cause for problem, (group, cause) in causes.items())
    assert bisect.spelled(groups[0], "never shown", shown) is None


def test_culprits_are_confirmed_together_unless_a_test_executes_both():
    a, b, c = findings(3)
    likely = {"test_a": a, "test_b": b, "test_c": c}
    assert bisect.apart(likely, {"test_a": [a], "test_b": [b], "test_c": [c]}) == [[a, b, c]]
    assert bisect.apart(likely, {"test_a": [a, b], "test_b": [b], "test_c": [c]}) == [[a, c], [b]]
