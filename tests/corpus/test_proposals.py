"""The proposals in fixtures/proposals, through the real pipeline."""

import os
import sys

import pytest

from benchmarks.proposals import corpus, passes_rescan_and_exits_zero, prove
from tests.corpus.verdicts import PINNED, chosen, verdict
from tests.support import missing, need

PROPOSALS = {proposal.name: proposal for proposal in corpus()}
VERDICTS = PINNED["proposals"]
UNPROVED = [name for name in VERDICTS if PROPOSALS[name].good]
PROGRAMS = {"python": sys.executable, "javascript": "node", "go": "go"}
IN_DOCKER = {
    "python-src/good/tmp-path": "PRC_TEST_IMAGE_PYTHON",
    "javascript-esm/good/rejects": "PRC_TEST_IMAGE_NODE",
    "go/good/helper": "PRC_TEST_IMAGE_GO",
}
pytestmark = pytest.mark.usefixtures("one_rerun")


def named(*, good):
    return [name for name, proposal in PROPOSALS.items() if proposal.good == good]


def runnable(name):
    need("bwrap")
    need(PROGRAMS[PROPOSALS[name].language])
    return PROPOSALS[name]


def test_the_corpus_is_large_and_few_good_proposals_are_excused():
    assert len(named(good=False)) >= 60
    assert len(named(good=True)) >= max(30, 20 * len(UNPROVED))


@pytest.mark.parametrize("name", chosen(named(good=False) + UNPROVED, VERDICTS))
def test_a_bad_or_unproved_proposal_is_refused_for_its_own_reason(tmp_path, name):
    run = prove(runnable(name), tmp_path)
    assert (run.accepted, verdict(run)) == (False, VERDICTS[name]), run.attempts[-1].reason


@pytest.mark.parametrize("name", chosen([name for name in named(good=True) if name not in UNPROVED], {}))
def test_a_good_proposal_is_accepted(tmp_path, name):
    proposal = runnable(name)
    run = prove(proposal, tmp_path)
    assert run.accepted, run.attempts[-1].reason
    if proposal.assertion == "PRC-A-CORE-010":
        [mutation] = run.candidate.mutations
        assert 1 <= mutation.killed <= mutation.tried


@pytest.mark.parametrize("name", IN_DOCKER)
def test_a_good_proposal_is_accepted_in_docker(tmp_path, name):
    image = os.environ.get(IN_DOCKER[name]) or missing("a Docker engine")
    run = prove(PROPOSALS[name], tmp_path, verifier_image=image)
    assert run.accepted, run.attempts[-1].reason
    assert (run.candidate.verification.isolation, run.fixes[0].proof) == ("docker", "mutants")


@pytest.mark.parametrize(
    ("name", "accepted"), [("javascript-commonjs/bad/typeof", True), ("python-flat/bad/fails", False)]
)
def test_the_rule_that_prc_is_compared_with(tmp_path, name, accepted):
    need("git")
    assert passes_rescan_and_exits_zero(runnable(name), tmp_path) == accepted
