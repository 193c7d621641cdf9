"""Pairing by position never merges two results, so none can hide a failure."""

from hypothesis import given
from hypothesis import strategies as st

from prc.testing.pairing import renames

IDS = st.lists(st.builds("t.py::{}[{}]".format, st.sampled_from("fg"), st.integers(0, 5)), unique=True)


@given(IDS, IDS)
def test_every_result_keeps_a_name_of_its_own_in_its_function(before, after):
    names = renames(before, after, {"t.py::f"})
    assert len({names.get(test, test) for test in after}) == len(after)
    assert all(new.startswith("t.py::f[") and old.startswith("t.py::f[") for new, old in names.items())
