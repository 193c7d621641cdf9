"""Failures that come by chance neither hide a bad fix nor cost a good one."""

import random
import threading

from attrs import evolve

from prc.model.sandbox import SandboxOptions
from prc.sandbox.choose import open_sandbox
from prc.tree import snapshot
from tests.engine.support import project
from tests.verdicts.support import FILES, SEES_IT, fix, outcome_in, rejection

CRASHY = {
    "test_0.py": "import os\ndef test_crashy():\n    'UNLUCKY' in os.environ and os._exit(139)\n",
    "test_z.py": f"import app\ndef test_two(): assert {SEES_IT}\n",
}


class Dice:
    """The real sandbox, which sets UNLUCKY in the test runs that `draw` picks, given whether the tree is changed."""

    def __init__(self, tmp_path, files, draw):
        self.original = snapshot.take(project(tmp_path, FILES | files))
        self.real, self.draw, self.lock = (
            open_sandbox(SandboxOptions(), self.original),
            draw,
            threading.Lock(),
        )

    def run(self, job, deadline):
        changed = job.tree.inventory.digest != self.original.inventory.digest
        with self.lock:
            extra = {"UNLUCKY": "1"} if job.runs_tests and self.draw(changed) else {}
        return self.real.run(evolve(job, env={**job.env, **extra}), deadline)


def with_seeded_crash(tmp_path, seed):
    """An unrelated test crashes the interpreter one time in four."""
    dice = {changed: random.Random(f"{seed} {changed}") for changed in (False, True)}
    return fix(tmp_path, CRASHY, sandbox=Dice(tmp_path, CRASHY, lambda side: dice[side].random() < 0.25))


def scripted(base, candidate):
    """Each side fails (F) or passes (P) in this order, and then repeats its last."""
    left = {False: list(base), True: list(candidate)}
    return lambda side: (left[side].pop(0) if left[side][1:] else left[side][0]) == "F"


def test_tests_that_a_crash_kept_from_running_still_judge(tmp_path):
    run = fix(tmp_path, CRASHY, sandbox=Dice(tmp_path, CRASHY, scripted("PF", "F")))
    assert rejection(run).endswith("breaks test_two")
    assert run.testing.flaky == ("test_0.py::test_crashy",)


def test_a_seeded_crash_changes_no_verdict(tmp_path):
    run = with_seeded_crash(tmp_path, 0)
    assert rejection(run).endswith("breaks test_two")
    assert {*run.testing.flaky, *run.testing.already_failing} == {"test_0.py::test_crashy"}


def test_a_flaky_failure_does_not_hide_the_rest_of_the_command(tmp_path):
    files = {
        "test_0.py": "import os\ndef test_flaky(): assert 'UNLUCKY' not in os.environ\n",
        "check.py": f"import app\nassert {SEES_IT}\n",
    }
    sandbox = Dice(tmp_path, files, scripted("PF", "F"))
    run = fix(tmp_path, files, sandbox=sandbox, test_command='sh -c "pytest && python3 check.py"')
    assert "exit with 1" in rejection(run)


def test_a_test_that_fails_now_and_then_on_the_candidate_alone_leaves_its_fix_uncertain(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("prc.testing.breakage._ROUNDS_ALONE", 3)
    files = {
        "test_0.py": "import os, good\ndef test_it(): assert good.name() and 'UNLUCKY' not in os.environ\n"
    }
    run = fix(tmp_path, files, "UP025", sandbox=Dice(tmp_path, files, scripted("P", "FFP")))
    outcome = outcome_in(run, "good.py")
    assert (outcome.status, outcome.reason_code, run.testing.flaky) == ("uncertain", "tests_unsteady", ())
