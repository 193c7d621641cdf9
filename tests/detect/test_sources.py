import itertools
import random

import pytest

from prc.detect.globs import Glob
from prc.detect.sources import Sources, left_out
from prc.tree import snapshot
from tests.support import commit, git, tree_of, write


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("src/a.py", "x = 'do not edit'\n", None),
        ("src/data/a.py", "x\n", None),
        ("src/main/java/shop/vendor/A.java", "x\n", None),
        ("pip/_vendor/a.py", "x\n", "vendored"),
        ("Third_Party/a.c", "x\n", "vendored"),
        ("tests/snapshots/out.js", "f()", "snapshot or fixture"),
        ("tests/data/a.py", "x\n", "snapshot or fixture"),
        ("api_pb2.py", "x\n", "generated"),
        ("a.py", "\ufeff# @generated\r\nx\r\n", "generated"),
        ("a.js", "f();" * 500 + "\n", "minified"),
        ("a.py", b"\0", "binary"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_reasons(tmp_path, path, text, reason):
    assert left_out(tree_of(tmp_path, {path: text}), path) == reason


def test_linguist_attributes_work_both_ways(tmp_path):
    rules = (
        "lib/** linguist-vendored\r\nlib/own.js -linguist-vendored\r\nvendor/** linguist-vendored=false\r\n"
    )
    paths = ["lib/a.js", "lib/own.js", "vendor/a.js", "api/a.js"]
    files = {".gitattributes": rules, "api/.gitattributes": "*.js linguist-generated=true\n"}
    sources = Sources(tree_of(tmp_path, files | dict.fromkeys(paths, "x\n")))
    assert list(map(sources.left_out, paths)) == ["vendored", None, None, "generated"]


def test_submodules_and_links_in_the_index(tmp_path):
    commit(write(tmp_path / "sub", {"a.py": "x"}))
    (tmp_path / "alias.py").symlink_to("real.py")
    commit(write(tmp_path, {"real.py": "x", "run.sh": "real.py"}))
    (tmp_path / "alias.py").unlink()
    sources = Sources(snapshot.take(write(tmp_path, {"alias.py": "real.py"})))
    reasons = [sources.left_out(path) for path in ("sub/a.py", "alias.py", "run.sh")]
    assert reasons == ["submodule", "link checked out as a file", None]


def test_attribute_patterns_agree_with_git(tmp_path):
    chance = random.Random(1)
    segments = ["a", "b", "*", "**", "?", "a*", "*b", "[ab]", "[!a]", "[^b]*", "{a,b}", "\\a", "[a-c]b"]
    patterns = [
        chance.choice(["", "/"]) + "/".join(chance.choices(segments, k=chance.randint(1, 3)))
        for _ in range(150)
    ]
    paths = ["/".join(p) for n in (1, 2, 3) for p in itertools.product(["a", "b", "ab", "{a,b}"], repeat=n)]
    commit(write(tmp_path, {".gitattributes": "".join(f"{p} n{i}\n" for i, p in enumerate(patterns))}))
    said = set(git(tmp_path, "check-attr", "--all", *paths).splitlines())
    globs = [Glob(pattern, editorconfig=False) for pattern in patterns]
    assert said == {f"{path}: n{i}: set" for i, g in enumerate(globs) for path in paths if g.matches(path)}


@pytest.mark.parametrize(
    ("pattern", "matched", "unmatched"),
    [
        ("*.{js,{ts,tsx}}", "a.js x/a.tsx", "a.jsx"),
        ("lib/**.js", "lib/a.js lib/x/a.js", "x/lib/a.js"),
        ("a/**/b", "a/b a/x/y/b", "a/xb"),
        ("{single}.c", "{single}.c", "single.c"),
        ("a{,b}.c", "a.c ab.c", "abb.c"),
        ("f{3..12}", "f3 f12", "f2 f13 f03"),
        ("{a", "{a", "a"),
        ("*a" * 200 + "?", "a" * 201, "a" * 199),
    ],
    ids=lambda value: value[:20],
)
def test_editorconfig_patterns(pattern, matched, unmatched):
    glob = Glob(pattern, editorconfig=True)
    assert list(filter(glob.matches, f"{matched} {unmatched}".split())) == matched.split()


def test_the_nearest_editorconfig_wins_and_a_root_ends_the_search(tmp_path):
    files = {
        ".editorconfig": "\ufeff[*]\r\nInsert_Final_Newline = FALSE\r\n"
        "[*.c]\r\ninsert_final_newline=unset\r\n",
        "near/.editorconfig": "[a.py]\ninsert_final_newline = true\n",
        "own/.editorconfig": "root = true\n",
    }
    wants = Sources(tree_of(tmp_path, files)).settings.wants_final_newline
    paths = ["a.py", "a.c", "near/a.py", "near/b.py", "own/a.py"]
    assert list(filter(wants, paths)) == ["a.c", "near/a.py", "own/a.py"]
