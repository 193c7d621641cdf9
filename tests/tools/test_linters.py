"""The checkers and formatters that are a row of a table, with the real programs."""

import json

import pytest

import prc
from tests.engine.support import Rewriter, result
from tests.tools.support import kept_out, node_project, python_project, verified

PYTHON = (
    "# tidy me\nOLD: int = old_error\n\n\ndef double(n: int) -> int:\n    total = n\n    return total * 2\n"
)
SCRIPT = "// tidy me\ndebugger;\nexport function double(n) {\n  const total = n;\n  return total * 2;\n}\n"
TIDY = ("tidy me", "tidied")
NODE_TEST = {"test/a.js": "require('node:test')('a', () => {});\n"}


@pytest.mark.parametrize(
    ("settings", "wrong", "words"),
    [
        ({".flake8": "[flake8]\n"}, "total  = n", "fails flake8: multiple spaces before operator [E221]"),
        (
            {"Makefile": "t:\n\tty check --output-format full .\n"},
            "total: str = n",
            "fails ty: Object of type",
        ),
        ({"Makefile": "t:\n\tpylint app.py\n"}, "total  = n ", "fails pylint: Trailing whitespace"),
        (
            {"ruff.toml": "fix = true\n[lint]\nselect = ['E', 'F']"},
            "total  = n;",
            "fails ruff: Statement ends",
        ),
        ({"pyrefly.toml": "\n"}, "total: str = n", "fails pyrefly: `int` is not assignable to `str`"),
    ],
)
def test_a_python_checker_blames_a_new_error_and_no_old_one(tmp_path, settings, wrong, words):
    root, options = python_project(tmp_path, {"app.py": PYTHON, **settings}, "python-linters-1")
    run = prc.fix(root, scanners=[Rewriter(tidy=TIDY, wrong=("total = n", wrong))], **options)
    gate, place, reason = kept_out(run)["wrong"]
    assert (verified(run), gate, place) == ({"tidy"}, "checks", "app.py:6")
    assert reason.startswith(words)


@pytest.mark.parametrize(
    ("script", "settings", "formatter"),
    [
        ("oxlint --deny-warnings --fix app.js && oxfmt --check .", {}, "oxfmt"),
        (
            "biome lint --write app.js",
            {"biome.json": '{"formatter": {"indentStyle": "space"}}'},
            "biome-format",
        ),
    ],
)
def test_a_javascript_linter_and_its_formatter_judge_a_change(tmp_path, script, settings, formatter):
    files = {
        "package.json": json.dumps({"scripts": {"lint": script}}),
        "app.js": SCRIPT,
        **settings,
        **NODE_TEST,
    }
    rules = {"tidy": ("// tidy me", "   // tidied"), "wrong": ("= n;", "= +n;debugger;")}
    run = prc.fix(node_project(tmp_path, files, "node-linters-1"), scanners=[Rewriter(**rules)])
    gate, place, reason = kept_out(run)["wrong"]
    assert (verified(run), gate, place) == ({"tidy"}, "checks", "app.js:5")
    assert "debugger" in reason and any(note.startswith(formatter) for note in run.notes)
    assert result(run, "app.js").startswith("// tidied\n")


def test_only_the_projects_own_eslint_judges_a_change(tmp_path):
    files = {
        "package.json": json.dumps({"scripts": {"lint": "eslint --fix --rule no-debugger:2 ."}}),
        "eslint.config.mjs": "export default [{}];\n",
        "app.js": "// stop\n",
    }
    root, scanner = node_project(tmp_path, files, "eslint-9.39.1"), Rewriter(stop=("// stop", "debugger;"))
    assert "fails eslint: Unexpected 'debugger'" in kept_out(prc.fix(root, scanners=[scanner]))["stop"][-1]
    (root / "node_modules").unlink()
    notes = prc.fix(root, scanners=[scanner]).notes
    assert any(note.startswith("eslint is in package.json but was not run") for note in notes)


def test_a_line_that_a_fix_makes_too_long_for_flake8_is_wrapped(tmp_path):
    text = "x" * 50
    source = f"OLD = '{text * 2}'\n\n\ndef f(**more):\n    print('{text}', more != None)\n"
    root, options = python_project(
        tmp_path, {"app.py": source, "tox.ini": "[flake8]\n", ".isort.cfg": "[isort]\n"}, "python-linters-1"
    )
    run = prc.fix(root, scanners=["ruff"], rules=["E711"], unsafe_fixes=True, **options)
    assert verified(run) == {"E711"}
    assert result(run, "app.py").endswith(f"print(\n        '{text}', more is not None\n    )\n")
