"""What the tests did not show is counted, and each reason is the true one."""

import pytest

from prc.model.finding import Finding
from tests.verdicts.support import CULPRIT, fix, outcome_in

FORTY = "".join(f"def test_{n}(): assert app.flag({n + 2}) == 'on'\n" for n in range(40))


@pytest.fixture(autouse=True)
def as_weaknesses(monkeypatch):
    """Ruff's fixes stand in for those that change behaviour on purpose, which rest on executed lines."""
    monkeypatch.setattr(Finding, "keeps_behaviour", False)


def doubt(run):
    outcome = outcome_in(run, "app.py")
    assert outcome.status == "uncertain"
    return outcome.reason


@pytest.mark.parametrize(
    ("head", "outcome", "reason", "remedy"),
    [
        (
            "pytestmark = pytest.mark.skipif('DATABASE_URL' not in os.environ, reason='needs DATABASE_URL')",
            "skipped",
            "needs DATABASE_URL",
            "--test-env DATABASE_URL",
        ),
        ("pytest.skip('slow on CI', allow_module_level=True)", "skipped", "slow on CI", "--test-env CI="),
        ("import absent", "failed", "ModuleNotFoundError: No module named 'absent'", "install it"),
    ],
    ids=["variable", "whole file", "import"],
)
def test_a_module_whose_tests_mostly_did_not_run_has_no_evidence(head, outcome, reason, remedy, tmp_path):
    run = fix(tmp_path, {"test_more.py": f"import os, pytest, app\n{head}\n{FORTY}"})
    assert "40 of the 41 tests" in doubt(run)
    assert outcome_in(run, "good.py").status == "verified"
    (counted,) = run.testing.not_passed
    assert (counted.outcome, counted.count, counted.reason) == (outcome, 40, reason)
    assert remedy in counted.remedy


def test_a_lone_carriage_return_does_not_shift_the_executed_lines(tmp_path):
    app = "A = 1\r\r\n" + CULPRIT + "B = 2\n"
    run = fix(tmp_path, {"app.py": app, "test_app.py": "import app\ndef test_a(): assert app.A\n"}, "RET504")
    assert doubt(run).endswith("no test executes it")


ARMS = "def flag(x):\n    if x:\n        y = 1\n    else:\n        y = 2\n    return y\n"
TYPED = """\
from __future__ import annotations
from fractions import Fraction
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from decimal import Decimal
def flag(x: Fraction | Decimal): return 1
"""
CHILD = "subprocess.run([sys.executable, '-c', 'import app; app.flag(1)'], check=True)"


@pytest.mark.parametrize(
    ("app", "rule", "test", "reason"),
    [
        (ARMS, "SIM108", "assert app.flag(1)", "only part of it: none reaches line 5"),
        (CULPRIT, "RET504", CHILD, "unless in a child process"),
        (CULPRIT, "RET504", "pass\ndef test_b(): assert not app.flag(1)", "only tests that fail"),
        (TYPED, "TC003", "assert app.flag(1)", "changes an import"),
    ],
    ids=["one arm", "child process", "failing test", "import"],
)
def test_the_reason_for_unreached_code_is_the_true_one(app, rule, test, reason, tmp_path):
    tests = f"import subprocess, sys, app\ndef test_a(): {test}\n"
    assert reason in doubt(fix(tmp_path, {"app.py": app, "test_app.py": tests}, rule))
