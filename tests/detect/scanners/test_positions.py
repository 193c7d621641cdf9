import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prc.detect.scanners.positions import Positions
from prc.model.change import spliced

WIDTHS = {
    "bytes": lambda t: len(t.encode()),
    "code points": len,
    "utf-16": lambda t: len(t.encode("utf-16-le")) // 2,
}
TEXT = st.text("a é€😀\n\r\t", max_size=20)


@given(TEXT, TEXT, st.sampled_from(["", "\ufeff"]), st.sampled_from(list(WIDTHS)))
def test_every_way_to_count_finds_the_same_byte(before, after, mark, unit):
    data = f"{mark}{before}@{after}".encode()
    file, lines, offset = Positions("a", data, unit), re.split(r"\r\n?|\n", before), data.index(b"@")
    assert file.at(len(lines), WIDTHS[unit](lines[-1]) + 1) == file.at_index(WIDTHS[unit](before)) == offset
    place = file.location(offset, offset + 1)
    assert data.split(b"\n")[place.line - 1][place.column - 1] == ord("@")


@pytest.mark.parametrize(
    ("data", "edits"),
    [
        (b"abc", []),
        (b"abc", [(0, 2, ""), (1, 3, "")]),
        (b"abc", [(2, 4, "")]),
        (b"abc", [(-1, 0, "")]),
        (b"abc", [(0, 1, "\ud83d")]),
        ("é".encode(), [(0, 1, "")]),
        (b"a\xe9", [(0, 1, "")]),
    ],
)
def test_a_fix_that_cannot_be_right_is_not_offered(data, edits):
    assert Positions("a", data, "bytes").suggestion(edits, "safe", "x") is None


@pytest.mark.parametrize(
    ("edit", "expected"),
    [((0, 1, "x\ny"), b"x\r\ny\r\n"), ((1, 3, "\n"), b"a\n"), ((0, 0, "\n"), b"\r\na\r\n")],
)
def test_added_lines_follow_a_crlf_file_unless_the_ending_is_the_point(edit, expected):
    assert (
        spliced(b"a\r\n", Positions("a", b"a\r\n", "bytes").suggestion([edit], "safe", "x").splices)
        == expected
    )
