"""The patches of fixtures/security through the real pipeline, with a reviewer that approves everything."""

import pytest

from benchmarks.security import judged, patches
from prc.detect.scanners.adapter import Adapter
from tests.corpus.verdicts import PINNED, chosen, verdict
from tests.support import need

PATCHES = {patch.name: patch for patch in patches()}
_REPORTS = {}
pytestmark = pytest.mark.usefixtures("one_rerun")


@pytest.fixture(autouse=True)
def each_tree_is_scanned_once(monkeypatch):
    """A project's patches all start from the same tree."""
    scan = Adapter.scan

    def cached(self, tree, paths, deadline):
        if paths is not None:
            return scan(self, tree, paths, deadline)
        if (key := (self.name, tree.inventory.digest)) not in _REPORTS:
            _REPORTS[key] = scan(self, tree, None, deadline)
        return _REPORTS[key]

    monkeypatch.setattr(Adapter, "scan", cached)


@pytest.mark.parametrize("name", chosen(PATCHES, PINNED["security"]))
def test_only_right_patches_are_verified(name):
    patch = PATCHES[name]
    need(patch.scanner)
    need("bwrap")
    if patch.language == "javascript":
        need("node")
    run = judged(patch)
    assert verdict(run) == PINNED["security"].get(patch.name, "verified"), run.attempts[-1].reason
    assert (run.accepted == patch.right) == (patch.known_miss is None)


def test_known_misses_stay_within_the_goal():
    right = [patch for patch in PATCHES.values() if patch.right]
    assert sum(patch.known_miss is None for patch in right) >= 0.9 * len(right)
