"""A run that does worse than the base's is no pass, whatever its IDs say."""

import pytest

import prc
from tests.engine.support import Rewriter, project
from tests.support import need
from tests.verdicts.support import SEES_IT, fix, outcome_in, rejection

HEAD = "import atexit, os, uuid, pytest, app\n"
pytestmark = pytest.mark.usefixtures("one_rerun")


def test_a_later_step_of_the_command_counts(tmp_path):
    check = {"check.py": f"import app\nassert {SEES_IT}\n"}
    run = fix(tmp_path, check, test_command='sh -c "pytest && python3 check.py"')
    assert "makes the test command exit with 1" in rejection(run)


def test_a_crash_at_exit_counts_beside_a_test_that_already_fails(tmp_path):
    test = HEAD + f"atexit.register(lambda: {SEES_IT} or os._exit(7))\ndef test_red(): assert False\n"
    assert "exit with 7" in rejection(fix(tmp_path, {"test_more.py": test}))


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        (f"@pytest.mark.xfail(strict=True)\ndef test_it(): assert not {SEES_IT}", "breaks test_it"),
        (
            f'@pytest.mark.parametrize("n", [1] + [0] * (not {SEES_IT}))\ndef test_it(n): assert n',
            "breaks test_it[0]",
        ),
        (
            f'@pytest.mark.parametrize("n", [str(uuid.uuid4()) for _ in "ab"])\ndef test_it(n): assert {SEES_IT}',
            "breaks test_it[",
        ),
        (
            f'@pytest.mark.parametrize("n", [{SEES_IT}])\ndef test_it(n): pass',
            "makes test_it[True] disappear",
        ),
    ],
    ids=["strict xfail", "new ID", "random ID", "ID that the fix changes"],
)
def test_a_failure_that_the_base_had_not_rejects(test, reason, tmp_path):
    run = fix(tmp_path, {"test_more.py": HEAD + test})
    assert reason in rejection(run)
    assert run.testing.flaky == ()


def test_tests_after_a_crash_are_not_called_broken(tmp_path):
    run = fix(tmp_path, {"test_0.py": HEAD + f"def test_first(): {SEES_IT} or os._exit(3)\n"})
    assert rejection(run).endswith("makes test_first crash the test runner")


def test_a_test_that_hangs_is_named_with_its_fix(tmp_path):
    run = fix(tmp_path, {"test_0.py": HEAD + f"def test_loop():\n    while not {SEES_IT}: pass\n"})
    assert "makes test_loop hang" in rejection(run)


def test_a_test_that_always_crashes_is_left_out_and_reported(tmp_path):
    tests = HEAD + f"def test_crash(): os._exit(3)\ndef test_later(): assert {SEES_IT}\n"
    run = fix(tmp_path, {"test_0.py": tests})
    assert rejection(run).endswith("breaks test_later")
    assert run.testing.already_failing == ("test_0.py::test_crash",)


@pytest.mark.parametrize(
    ("test", "reason"),
    [
        ("test(`at ${Math.random()}`, () => assert.match(`${app.a}`, /old/));", "breaks at 0."),
        ("test('a', () => { /old/.test(app.a) || process.exit(3) });", "breaks test/app.js"),
    ],
    ids=["random title", "crash"],
)
def test_the_same_holds_for_another_runner(test, reason, tmp_path):
    need("node")
    head = "const test = require('node:test'), assert = require('assert'), app = require('../app.js');\n"
    files = {"app.js": "exports.a = (old) => old;\n", "test/app.js": head + test}
    run = prc.fix(project(tmp_path, files), scanners=[Rewriter(r=(r"\(old\) => old", "(fresh) => fresh"))])
    outcome = outcome_in(run, "app.js")
    assert (outcome.status, run.testing.flaky) == ("rejected", ())
    assert reason in outcome.reason
