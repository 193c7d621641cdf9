"""Assessing a small real folder against one built-in assertion."""

from attrs import evolve

from prc.detect.assess import assess
from prc.policy.catalog import load_profile
from tests.support import tree_of

PROFILE = load_profile("prc/core-repository")


def result_of(number, tree, excluded=None):
    chosen = tuple(a for a in PROFILE.assertions if a.id == f"PRC-A-CORE-{number:03}")
    (result,) = assess(tree, evolve(PROFILE, assertions=chosen), excluded)
    return result


def verdict(number, root, files):
    """The assessment and its offenders, as in `fail a.py:3 b.py`."""
    result = result_of(number, tree_of(root, files))
    return " ".join([result.assessment, *map(str, result.locations)])
