"""What was formatted stays formatted, and nothing else moves."""

import pytest

import prc
from tests.engine.support import Rewriter, project, result
from tests.engine.test_security import FILES, Model, with_model
from tests.sandbox.support import options_for
from tests.tools.support import kept_out, node_project, python_project, said_by_checks, verified

LONG = "n" * 40
TIDY = f'def f({LONG}):\n    return max({LONG}, 1)\n\n\nNAME = "tidy"\n'
UNTIDY = TIDY.replace('"tidy"', "'untidy'")
TEST = "import tidy, untidy\ndef test(): assert tidy.f(2) == untidy.f(2) == 2\n"
WIDER = {"wider": (r"max\(n+, 1\)", f"max({LONG},1,)")}
HOOK = "repos:\n- repo: https://example.com/hooks\n  rev: main\n  hooks:\n  - id: {}\n"


@pytest.mark.parametrize(
    "settings",
    [
        {"pyproject.toml": "[tool.black]\n"},
        {".pre-commit-config.yaml": HOOK.format("ruff-format")},
    ],
    ids=["black", "ruff"],
)
def test_only_a_file_that_was_formatted_is_formatted(tmp_path, settings):
    files = {"tidy.py": TIDY, "untidy.py": UNTIDY, "test_it.py": TEST, **settings}
    root, options = python_project(tmp_path, files)
    run = prc.fix(root, scanners=[Rewriter(**WIDER)], **options)
    assert result(run, "tidy.py") == TIDY.replace(
        f"max({LONG}, 1)", f"max(\n        {LONG},\n        1,\n    )"
    )
    assert result(run, "untidy.py") == UNTIDY.replace(", 1)", ",1,)")
    assert [fix.rule for fix in run.fixes] == ["wider", "wider"]
    assert "leaves 1 changed file alone" in said_by_checks(run)


def test_prettier_has_the_options_of_the_script_and_a_file_that_it_cannot_read_costs_no_other(tmp_path):
    files = {
        "package.json": '{"scripts": {"lint": "eslint . && prettier --single-quote -c src"}}',
        "src/a.js": "// tidy me\nexports.a = 'a';\n",
        "src/b.js": "// tidy me\nlet b;\nlet b = 1 ?? 2 || 3;\n",
    }
    run = prc.fix(
        node_project(tmp_path, files), scanners=[Rewriter(tidy=("// tidy me\n", "// tidied\n\n\n"))]
    )
    assert result(run, "src/a.js") == "// tidied\n\nexports.a = 'a';\n"
    assert result(run, "src/b.js").startswith("// tidied\n\n\nlet")


def test_a_proposal_that_leaves_a_formatted_file_unformatted_is_rejected(tmp_path):
    root = project(tmp_path, {"app.py": "x = 1  # noqa: F401\n", "ruff.toml": "[format]\n"})
    options = {"scanners": "ruff", "rules": "F401,RUF100"}
    (finding,) = prc.scan(root, **options).findings
    patch = b"--- a/app.py\n+++ b/app.py\n@@ -1 +1 @@\n-x = 1  # noqa: F401\n+x =  1\n"
    run = prc.remediate_proposal(root, patch=patch, finding_ids=finding.id, **options)
    assert [(v.gate, v.code) for v in run.candidates[0].verdicts if v.outcome != "pass"] == [
        ("checks", "not_formatted")
    ]


def test_a_formatter_that_does_not_work_passes_nothing(tmp_path):
    files = {"app.py": "# tidy me\n", "pyproject.toml": '[tool.black]\nrequired-version = "1"\n'}
    root, options = python_project(tmp_path, files)
    run = prc.fix(root, scanners=[Rewriter(tidy=("tidy me", "tidied"))], **options)
    assert (run.terminal_state, verified(run)) == ("baseline_failed", set())
    assert "--skip-tool black" in run.stop_reasons[0]


def test_the_fix_of_a_model_is_formatted(tmp_path):
    root = project(tmp_path, {**FILES, "ruff.toml": "[format]\n"})
    untidy = [
        ("calc.py", "def total", "import ast\ndef total"),
        ("calc.py", "eval(text)", "ast.literal_eval( text )"),
    ]
    run = with_model(root, Model(lambda task: {"replacements": untidy}))
    assert result(run, "calc.py") == "import ast\n\n\n" + FILES["calc.py"].replace(
        "eval(", "ast.literal_eval("
    )


def test_in_a_container_the_tools_are_those_of_the_image_and_of_node_modules(tmp_path):
    files = {
        ".prettierrc": "{}",
        "a.js": "// tidy me\nlet a;\n",
        "a.py": "# tidy me\n",
        "mypy.ini": "[mypy]\n",
    }
    image = options_for("docker", "javascript").verifier_image
    scanner = Rewriter(tidy=("tidy me\n", "tidied\n\n\n"))
    run = prc.fix(node_project(tmp_path, files), scanners=[scanner], verifier_image=image)
    assert not run.stop_reasons
    assert result(run, "a.js") == "// tidied\n\nlet a;\n"
    assert "mypy is in mypy.ini but was not run, as it is not installed in the image" in run.notes


def test_a_fix_that_the_formatter_undoes_is_said_to_be(tmp_path):
    source = "from os import path\nfrom os import sep\n\nprint(path, sep)  # noted \n"
    root, options = python_project(
        tmp_path, {"app.py": source, ".isort.cfg": "[isort]\nforce_single_line = 1\n"}
    )
    run = prc.fix(root, scanners=["ruff"], rules=["I001,W291"], **options)
    assert verified(run) == {"W291"}
    assert kept_out(run)["I001"][-1].endswith("the project's formatter or another rule's fix undoes")


@pytest.mark.parametrize("settings", [".isort.cfg", "far/away/.isort.cfg"])
def test_a_formatter_finds_distant_settings_and_the_modules_that_a_file_imports(tmp_path, settings):
    up = "../" * settings.count("/")
    files = {
        settings: f"[isort]\nsrc_paths = {up}libs/one/src\n",
        "Makefile": f"t:\n\tisort --settings-file {settings} .\n",
        "libs/one/src/own/__init__.py": "",
        "app.py": "import zoo\n\nimport own\n\nprint(own, zoo)  # noted \n",
    }
    root, options = python_project(tmp_path, files)
    run = prc.fix(root, scanners=["ruff"], rules=["W291"], **options)
    assert "isort leaves 1 changed file alone" in said_by_checks(run)
