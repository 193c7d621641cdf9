from hypothesis import assume, example, given
from hypothesis import strategies as st

from prc import diffs
from prc.model.change import Splice, spliced
from tests.support import git, write

TEXT = st.lists(st.sampled_from([b"a", b"b\n", b"\n", b"c\r\n", b"-- x\n", b"\r"]), max_size=20).map(b"".join)


@given(st.none() | TEXT, TEXT, st.sampled_from(["f", "a b/c d", 'é"\\', "-x", "t\tb"]))
def test_git_applies_the_diff(tmp_path_factory, old, new, name):
    assume(old != new)
    root = write(tmp_path_factory.mktemp("diff"), {} if old is None else {name: old})
    git(root, "apply", stdin=diffs.between(name, old, new))
    assert (root / name).read_bytes() == new


@given(TEXT, st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), TEXT), max_size=4))
@example(b"a\n", [(2, 0, b"x"), (0, 0, b"y")])
def test_hunks_agree_with_splices(old, steps):
    splices, position = [], 0
    for gap, length, text in steps:
        start, position = min(position + gap, len(old)), min(position + gap + length, len(old))
        splices.append(Splice(start, position, text))
    source = diffs.SourceText(old)
    lines = list(source.lines)
    for hunk in reversed(source.hunks(splices)):
        lines[hunk.start : hunk.end] = hunk.lines
    assert lines == diffs.split_lines(spliced(old, splices))
