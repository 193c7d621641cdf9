import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from prc.engine.search.regions import AppliedFix, Layers, compatible
from prc.model.change import Splice, Suggestion, spliced
from prc.sources.fixes import is_well_formed

TEXT = st.text("ab\n", max_size=4).map(str.encode)


def step(*splices):
    return AppliedFix(None, "rule", Suggestion(splices, "safe", "test"))


@settings(max_examples=300)
@given(st.text("abc\n", max_size=12).map(str.encode), st.data())
def test_rounds_compose_to_disjoint_splices_on_the_first_bytes(first, data):
    layers = Layers(first, first)
    for _ in range(data.draw(st.integers(1, 4))):
        offset = st.integers(0, len(layers.current))
        splices = st.builds(lambda a, b, text: Splice(min(a, b), max(a, b), text), offset, offset, TEXT)
        steps = compatible(map(step, data.draw(st.lists(splices, max_size=4))), len(layers.current))
        expected = spliced(layers.current, {splice for each in steps for splice in each.suggestion.splices})
        layers = layers.after(steps)
        assert layers.current == expected
        assert all(a.end <= b.start for a, b in itertools.pairwise(layers.splices))
        assert spliced(first, reversed(layers.splices)) == expected


def test_equal_splices_are_shared_and_overlapping_ones_wait():
    shared = Splice(0, 0, b"import x\n")
    steps = [step(shared, Splice(2, 3, b"A")), step(shared, Splice(5, 6, b"B")), step(Splice(1, 4, b"C"))]
    assert compatible(steps, 8) == steps[:2]
    assert Layers(b"01234567", b"01234567").after(steps[:2]).current == b"import x\n01A34B67"


def test_a_suggestion_must_lie_inside_its_file():
    bad = [(), (Splice(0, 9, b""),), (Splice(2, 1, b""),), (Splice(0, 2, b""), Splice(1, 3, b""))]
    assert not any(is_well_formed(step(*splices).suggestion, 5) for splices in bad)


def test_lines_that_a_splice_only_repeats_stay_outside_its_region():
    data = b"let a = {\n  var b\n}\n"
    wide = AppliedFix(None, "r", Suggestion((Splice(0, 19, b"const a = {\n  var b\n}"),), "safe", "x"))
    assert Layers(data, data).after([wide]).splices == [Splice(0, 10, b"const a = {\n")]
