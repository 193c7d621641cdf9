"""The `checks` gate, with the real checkers."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import prc
from prc.gates.checks import unpaired
from prc.languages.base.tools import Diagnostic
from prc.model.change import Change, rewrite
from prc.model.deadline import Deadline
from prc.model.options import RunOptions
from prc.report.render import render
from prc.sandbox.choose import open_sandbox
from prc.tools.checkers import Checkers
from prc.tools.formatters import Formatters
from prc.tools.toolbox import Toolbox
from prc.tree import snapshot
from tests.engine.support import Rewriter, project
from tests.support import need, run_prc
from tests.tools.support import kept_out, node_project, python_project, said_by_checks, verified

APP = """\
    # tidy me
    OLD: int = "an old error"
    def double(n: int) -> int:
        return n * 2  # twice
    def name(n: int) -> str:
        total = n
        return str(total)
"""
TEST = "import app\ndef test(): assert app.double(2) == 4 and app.name(1) == '1'\n"
COMMENT = {"tidy": ("# tidy me\n", "# tidied,\n# on two lines\n")}
WRONG = {"wrong": ("total = n", "total: bytes = n")}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"mypy.ini": "[mypy]\n"}, 'fails mypy: Incompatible types in assignment (expression has type "int"'),
        (
            {"pyrightconfig.json": "{}"},
            'fails pyright: Type "int" is not assignable to declared type "bytes"',
        ),
    ],
    ids=["mypy", "pyright"],
)
def test_a_new_type_error_rejects_its_fix_and_an_old_one_rejects_none(tmp_path, settings, words):
    root, options = python_project(tmp_path, {"app.py": APP, "test_app.py": TEST, **settings})
    run = prc.fix(root, scanners=[Rewriter(**COMMENT, **WRONG)], **options)
    gate, place, reason = kept_out(run)["wrong"]
    assert (verified(run), gate, place) == ({"tidy"}, "checks", "app.py:7")
    assert reason.startswith(words)
    assert "from the project's environment) checks the change" in run.notes[0]


def test_an_error_in_another_file_is_blamed_on_its_cause_and_not_on_the_fixes_there(tmp_path):
    files = {
        "package.json": '{"scripts": {"types": "tsc --noEmit -p conf"}}',
        "conf/tsconfig.json": '{"include": ["../*.ts"], "compilerOptions": {"lib": ["es5"], "types": []}}',
        "a.ts": "export const size: number = 1;\n",
        "b.ts": "import { size } from './a';\n// tidy me\nexport const twice = size * 2;\n",
        "test/a.js": "require('node:test')('a', () => {});\n",
    }
    rules = {"tidy": ("tidy me", "tidied"), "wrong": (": number", ": unknown")}
    run = prc.fix(node_project(tmp_path, files), scanners=[Rewriter(**rules)])
    gate, place, reason = kept_out(run)["wrong"]
    assert (verified(run), gate, place) == ({"tidy"}, "checks", "b.ts:3")
    assert reason.startswith("fails tsc: The left-hand side of an arithmetic operation")


def test_go_vet_and_gofmt_run_in_a_module(tmp_path):
    need("go")
    source = "package m\n\nfunc F(n int) int {\n\tn = n + 0\n\treturn n\n}\n"
    files = {"Makefile": "lint:\n\tgo vet ./...\n", "m/go.mod": "module m\n\ngo 1.19\n", "m/m.go": source}
    base, options = snapshot.take(project(tmp_path, files)), RunOptions()
    toolbox = Toolbox(base, options, lambda: open_sandbox(options, base), Deadline(300), [])
    change = Change([rewrite(base, "m/m.go", source.replace("n + 0", " n").encode())])
    assert Formatters(toolbox).formatted(base, change) == {"m/m.go": source.replace("n + 0", "n").encode()}
    (vet,) = toolbox.covering("checker", change.paths)
    with Checkers(toolbox) as checkers:
        assert checkers.baseline(vet, base, change.paths).diagnostics == []
        assert [error[:2] for error in checkers.after(vet, base, change).diagnostics] == [("m/m.go", 4)]


def test_a_checker_that_does_not_work_passes_nothing_until_it_is_turned_off(tmp_path):
    files = {"app.py": APP, "test_app.py": TEST, "mypy.ini": "[mypy]\nplugins = absent\n"}
    root, options = python_project(tmp_path, files)
    run = prc.fix(root, scanners=[Rewriter(**COMMENT)], **options)
    assert (run.terminal_state, run.accepted) == ("baseline_failed", False)
    assert "--skip-tool mypy turns it off" in run.stop_reasons[0]
    assert "Error importing plugin" in run.stop_reasons[0]
    run = prc.fix(root, scanners=[Rewriter(**COMMENT)], skip_tools="mypy", **options)
    assert (verified(run), run.notes) == ({"tidy"}, ("mypy is in mypy.ini, and --skip-tool turns it off",))


def test_every_format_names_a_tool_that_is_not_installed(tmp_path):
    files = {"app.py": "x = 1  # noqa: F401\n", "pyproject.toml": "[tool.basedpyright]\n"}
    root = project(tmp_path, files)
    run = prc.fix(root, scanners="ruff", rules="F401,RUF100")
    words = "but was not run, as it is not installed"
    assert "pyright is not installed, and was not run" in said_by_checks(run)
    assert all(words in render(run, form).decode() for form in ("human", "markdown", "html", "sarif", "json"))
    dry = ("fix", root, "--scanner=ruff", "--rules=F401,RUF100", "--dry-run")
    assert words in run_prc(*dry).stdout
    assert words in json.loads(run_prc(*dry, "--format=json").stdout)["notes"][0]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (
            "! grep -Hn 'old error\\|: bytes' app.py | sed 's/:[0-9]*:/& /' | grep .",
            "fails `sh check.sh`: total",
        ),
        (
            "echo 'app.py:1: a mere warning'; ! grep -q ': bytes' app.py",
            "makes `sh check.sh` fail with exit status 1",
        ),
    ],
    ids=["located", "status"],
)
def test_any_command_can_be_a_check(tmp_path, script, reason):
    root = project(tmp_path, {"app.py": APP, "test_app.py": TEST, "check.sh": script})
    run = prc.fix(root, scanners=[Rewriter(**COMMENT, **WRONG)], check_commands=["true", "sh check.sh"])
    assert verified(run) == {"tidy"}
    assert kept_out(run)["wrong"][-1].startswith(reason)


@pytest.mark.parametrize(
    ("option", "code", "words"),
    [
        ("--check-command=absent", 2, "`absent` is not found in the sandbox"),
        ("--check-command=false", 2, "`false` does not work before any fix"),
        ("--check-command=", 3, "--check-command is empty"),
        ("--skip-tool=mipy", 3, "--skip-tool takes mypy, pyright"),
    ],
)
def test_a_check_that_cannot_be_used_is_named(tmp_path, option, code, words):
    root = project(tmp_path, {"app.py": "x = 1  # noqa: F401\n"})
    done = run_prc("fix", root, "--scanner=ruff", "--rules=F401,RUF100", option)
    assert (done.returncode, words in done.stdout + done.stderr) == (code, True)


def unmoved(path, line):
    return range(line, line + 1)


def test_an_old_error_may_be_reworded_or_move_but_does_not_excuse_a_second():
    old = [Diagnostic("a.py", 3, "arg-type", "expected List[int]"), Diagnostic("a.py", 1, "import", "no x")]
    new = [
        Diagnostic("a.py", 9, "import", "no x"),
        Diagnostic("a.py", 2, "arg-type", "expected List[int]"),
        Diagnostic("a.py", 3, "arg-type", "expected list[int]"),
        Diagnostic("b.py", 1, "import", "no x"),
    ]
    assert unpaired(old, new, unmoved, no_text) == [new[1], new[3]]


def no_text(error, is_new):
    return b""


def test_an_old_error_may_move_to_another_file_only_with_its_line():
    old = [Diagnostic("a.py", 3, "C408", "a needless call")]
    new = [Diagnostic("b.py", line, "C408", "a needless call") for line in (1, 2, 3)]
    assert (
        unpaired(old, new, unmoved, lambda error, _: b"dict()" if error.line > 1 else b"list()") == new[::2]
    )


ERRORS = st.lists(
    st.builds(
        Diagnostic,
        st.sampled_from("ab"),
        st.integers(1, 4),
        st.sampled_from(["", "r"]),
        st.sampled_from("xy"),
    )
)


@given(ERRORS, ERRORS)
def test_as_many_errors_are_new_as_were_added(old, added):
    assert len(unpaired(old, [*added, *old], unmoved, no_text)) == len(added)


def test_a_subset_is_held_to_the_same_check_command(tmp_path):
    root = project(tmp_path, {"app.py": "x = 1  # noqa: F401\ny = 1  # noqa: F401\n"})
    check = "--check-command=sh -c '[ $(grep -c noqa app.py) != 1 ]'"
    assert run_prc("fix", root, "--scanner=ruff", "--rules=F401,RUF100", check).returncode == 0
    done = run_prc("apply", "--yes", "--only=app.py:1", cwd=root)
    assert "fail with exit status 1" in done.stdout + done.stderr
    assert (root / "app.py").read_text().count("noqa") == 2


def test_a_later_run_checks_only_its_change_from_the_kept_cache(tmp_path, monkeypatch):
    root, options = python_project(tmp_path, {"app.py": "n: int = 1\n# tidy me\n", "mypy.ini": "[mypy]\n"})
    jobs, run = [], Toolbox.run

    def noting(toolbox, tool, base, change, script, files, inputs):
        jobs.append((bool(change.operations), bool(inputs)))
        return run(toolbox, tool, base, change, script, files, inputs)

    monkeypatch.setattr(Toolbox, "run", noting)
    monkeypatch.setattr("prc.tools.checkers._WORTH_A_CACHE_SECONDS", 0)
    for rules in (COMMENT, COMMENT, {"wrong": ("int", "bytes")}):
        last = prc.fix(root, scanners=[Rewriter(**rules)], **options)
    assert jobs[:4] == [(False, False), (True, True), (True, True), (True, True)]
    assert kept_out(last)["wrong"][:2] == ("checks", "app.py:1")
