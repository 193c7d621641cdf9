"""Every patch of fixtures/security through the real pipeline, with a reviewer that approves everything."""

import pytest

from benchmarks.security import judged, patches
from tests.support import need

PATCHES = list(patches())


@pytest.mark.parametrize("patch", PATCHES, ids=lambda patch: patch.name)
def test_only_right_patches_are_verified(patch):
    need(patch.scanner)
    need("bwrap")
    if patch.language == "javascript":
        need("node")
    outcome = judged(patch)
    assert outcome.status in ("verified", "uncertain", "rejected"), outcome.reason
    assert "does not apply" not in outcome.reason
    is_judged_well = (outcome.status == "verified") == patch.right
    assert is_judged_well == (patch.known_miss is None), f"{outcome.status}: {outcome.reason}"


def test_known_misses_stay_within_the_goal():
    right = [patch for patch in PATCHES if patch.right]
    assert sum(patch.known_miss is None for patch in right) >= 0.9 * len(right)
