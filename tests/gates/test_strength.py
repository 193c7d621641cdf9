"""The strength rule, on plain values."""

import itertools
from typing import get_args

import pytest

from prc.gates.strength import proof_of
from prc.model.contract import Trust
from prc.model.verdict import Proof

KEPT = {
    "exact",
    "same_operations",
    "same_at_import",
    "same_assertions",
    "compared",
    "noticed",
    "regression_test",
}


def enough(**terms):
    return {kind for kind in get_args(Proof) if proof_of([kind], **terms)}


@pytest.mark.parametrize("trust", get_args(Trust))
def test_neither_executed_lines_nor_an_authors_word_show_that_behaviour_is_kept(trust):
    assert enough(keeps_behaviour=True, trust=trust) == KEPT


def test_a_change_made_on_purpose_must_be_executed_unless_it_is_called_safe():
    tested = {"exact", "regression_test", "mutants", "executed"}
    assert (
        enough(keeps_behaviour=False, trust="unsafe")
        == enough(keeps_behaviour=False, trust="proposed")
        == tested
    )
    assert enough(keeps_behaviour=False, trust="safe") == tested | {"not_executed", "not_measured"}


def test_a_fix_with_several_kinds_is_named_for_the_weakest():
    assert (
        proof_of(["same_operations", "compared", "same_at_import"], keeps_behaviour=True, trust="safe")
        == "compared"
    )


@pytest.mark.parametrize(("keeps", "trust"), list(itertools.product([True, False], get_args(Trust))))
def test_evidence_adds_up_to_no_more_than_its_best_and_none_is_never_enough(keeps, trust):
    alone = enough(keeps_behaviour=keeps, trust=trust)
    for kinds in [(), *itertools.combinations(get_args(Proof), 2)]:
        assert bool(proof_of(kinds, keeps_behaviour=keeps, trust=trust)) == bool(alone.intersection(kinds))
