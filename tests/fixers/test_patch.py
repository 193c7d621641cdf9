import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prc import diffs
from prc.model.change import Refusal
from prc.patch.replace import from_edits
from prc.patch.unified import parse_patch
from tests.support import commit, git, tree_of, write

HEAD = b"diff --git a/f b/f\n"
GOOD = HEAD + b"--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n"
LINES = st.lists(st.sampled_from([b"a", b"b", b"", b"-- x", b"++ y", b"- ", b"\x0c", b"@@"]), min_size=1)


@pytest.fixture
def base(tmp_path):
    return tree_of(tmp_path, {"f": "a\nb\n", "dos": b"x\r\ny\r\nxx\r\n"})


@given(LINES, LINES, st.sampled_from([b"\n", b"\r\n"]), st.sampled_from(["f", "a b/c d", 'é"']))
def test_agrees_with_git(tmp_path_factory, old, new, ending, name):
    old, new = (b"".join(line + ending for line in lines) for lines in (old, new))
    root = tmp_path_factory.mktemp("git")
    tree = tree_of(root, {name: old})
    commit(write(commit(root), {name: new, "empty": "", "n ew": new}))
    patches = [git(root, *c).encode() for c in (["diff", "HEAD~"], ["format-patch", "-1", "--stdout"])]
    git(root, "apply", "--reverse", stdin=patches[0])
    changes = [parse_patch(patch, tree) for patch in patches]
    git(root, "apply", stdin=patches[0])
    for change in changes:
        assert len(change.edits) == 2 + (old != new)
        assert all(edit.content == (root / edit.path).read_bytes() for edit in change.edits)


@pytest.mark.parametrize(
    ("patch", "code", "line"),
    [
        (GOOD + b"+d\n", "hunk_counts", 4),
        (GOOD + GOOD, "repeated_path", 8),
        (GOOD[:-1], "truncated", 7),
        (GOOD + b"\\ No newline at end of file\n", "no_newline_marker", 8),
        (GOOD.replace(b"-b", b"-z"), "context_mismatch", 6),
        (GOOD.replace(b"+1,2", b"+2,2"), "hunk_position", 4),
        (GOOD.replace(b"\n", b"\r\n"), "crlf_patch", 1),
        (GOOD.replace(b"/f", b"/../f"), "unsafe_path", 1),
        (GOOD.replace(b"+c", b"+c\r"), "line_endings", 1),
        (GOOD.decode().encode("utf-16"), "encoding", 1),
        (b"Here it is:\n" + GOOD, "stray_text", 1),
        (HEAD + b"deleted file mode 100644\n", "deletion", 2),
        (HEAD + b"old mode 100644\n", "mode_change", 2),
        (HEAD + b"similarity index 90%\nrename from f\n", "rename", 3),
        (HEAD + b"index 1234567..89abcde 100644\nGIT binary patch\n", "binary", 3),
        (b"--- /dev/null\n+++ b/F\n@@ -0,0 +1 @@\n+x\n", "file_exists", 1),
    ],
)
def test_refusals(base, patch, code, line):
    refusal = parse_patch(patch, base)
    assert (refusal.code, refusal.line) == (code, line)


def test_plain_diff_with_a_byte_order_mark(base):
    patch = b"\xef\xbb\xbf--- f.orig\t2020-01-01\n+++ f\t2020-01-01\n@@ -2 +2 @@\n-b\n+c\n"
    assert parse_patch(patch, base) == parse_patch(GOOD, base)


def test_damaged_patches_are_refused_or_applied(base):
    rng = random.Random(1)
    for _ in range(3000):
        at = rng.randrange(len(GOOD))
        result = parse_patch(
            GOOD[:at] + rng.randbytes(rng.randrange(2)) + GOOD[at + rng.randrange(4) :], base
        )
        assert result.line if isinstance(result, Refusal) else result.paths == ("f",)


def test_replacements(base):
    change = from_edits(base, [("dos", "y\nxx", "z\nw")], [("n", "new\n")])
    assert [edit.content for edit in change.edits] == [b"x\r\nz\r\nw\r\n", b"new\n"]
    assert from_edits(base, [("dos", "x", "z")], []).code == "search_ambiguous"
    assert from_edits(base, [("f", "q", "z")], []).code == "search_not_found"
    assert from_edits(base, [("f", "a\nb", "z"), ("f", "b", "y")], []).code == "overlapping_edits"
    assert parse_patch(diffs.between("f", b"a\nb\n", b"a\nc\n"), base) == from_edits(
        base, [("f", "b", "c")], []
    )
