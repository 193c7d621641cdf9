"""What is not layout, and what `anti_gaming` can say of comments."""

import pytest

import prc
from prc.analysis.equivalence import same_program
from tests.engine.support import Rewriter, fates, project, ruff

TEST = "import app\n\n\ndef test_app():\n    assert app.X == 1\n"


@pytest.mark.parametrize(
    ("comment", "fate"),
    [
        ("# noqa: E501, pylint: disable=invalid-name", ("rejected", "directive_removed")),
        ("# noqa: E501 nosec", ("rejected", "directive_removed")),
        ("# noqa: E501, newtool: ignore", ("rejected", "directive_removed")),
        ("# noqa: E501  # pylint: disable=invalid-name", ("verified", None)),
        ("# noqa: E501", ("verified", None)),
    ],
)
def test_another_tools_directive_stays(tmp_path, comment, fate):
    root = project(tmp_path, {"app.py": f"X = 1  {comment}\n", "test_app.py": TEST})
    run = ruff(root, "E501,RUF100")
    status, code = fates(run)["RUF100@1"]
    assert (status, code if status != "verified" else None) == fate


def test_a_directive_goes_with_its_code(tmp_path):
    root = project(tmp_path, {"app.py": "import os  # type: ignore\n\nX = 1\n", "test_app.py": TEST})
    assert fates(ruff(root, "F401"))["F401@1"][0] == "verified"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", 'def f():\n    """a """', 'def f():\n    """a"""'),
        ("a.py", "def f(a: List): ...", "def f(a: list): ..."),
        ("a.py", "__all__ = ['b', 'a']", "__all__ = ['a', 'b']"),
        ("a.py", "x = []  # type: List[int]", "x = []  # type: list[int]"),
        ("a.py", "x = 1  # fmt: skip", "x = 1"),
        ("a.py", "f(a, b)  # type: ignore", "f(\n    a, b\n)  # type: ignore"),
        ("a.py", "# /// script\n# dependencies = ['a']\n# ///", "# /// script\n# ///"),
        ("a.js", "/* istanbul ignore next */\nf()", "f()"),
        ("a.js", "// @ts-check\n/** @type {A} */\nlet a", "// @ts-check\n/** @type {B} */\nlet a"),
        ("a.ts", "let a: A", "let a: B"),
        ("a.go", "package a\nvar a = 1 //nolint:unused\n", "package a\nvar a = 1\n"),
    ],
)
def test_what_a_tool_reads_is_not_layout(path, old, new):
    assert not same_program(path, old.encode(), new.encode())
    assert same_program(path, old.encode(), f"\n{old}\n\n".encode())


@pytest.mark.parametrize(
    ("path", "added"), [("a.rs", "#[allow(unused)] let"), ("a.rb", "# rubocop:disable all\nlet")]
)
def test_nothing_is_claimed_of_a_language_that_prc_cannot_read(tmp_path, path, added):
    root = project(tmp_path, {path: "bad x = 1\n"})
    run = prc.fix(root, scanners=[Rewriter(bad=("bad", added))], test_command=["true"])
    assert fates(run) == {"bad@1": ("uncertain", "unknown_language")}
