"""What makes a run quicker changes no verdict."""

import pytest

import prc
from prc.testing import baselines
from tests.engine.support import Rewriter, project
from tests.sandbox.support import run_suite
from tests.support import write

RENAME = Rewriter(local=(r"old = 1; return old", "new = 1; return new"))
APP = "def f():\n    old = 1; return old\n\n\ndef g():\n    return 2\n"
SEES_IT = "'old' in app.f.__code__.co_varnames"


@pytest.mark.plugins
def test_the_projects_workers_are_kept_with_their_ids_and_lines(tmp_path):
    tests = "import os, app\n" + "".join(
        f"def test_{name}():\n    assert os.environ['PYTEST_XDIST_WORKER'] and app.{name}() == 1\n"
        for name in "fg"
    )
    files = {"app.py": APP, "test_app.py": tests, "pytest.ini": "[pytest]\naddopts = -n 2\n"}
    run = run_suite(tmp_path, files, watch=["app.py"])
    assert run.complete and run.tests == {"test_app.py::test_f": "passed", "test_app.py::test_g": "failed"}
    assert (run.executed, run.reaching("app.py", [2])) == ({"app.py": {1, 2, 5}}, ["test_app.py::test_f"])


@pytest.mark.plugins
def test_a_worker_that_dies_leaves_the_run_incomplete(tmp_path):
    files = {
        "test_a.py": "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\n",
        "pytest.ini": "[pytest]\naddopts = -n 1\n",
    }
    run = run_suite(tmp_path, files)
    assert (run.complete, run.unfinished) == (False, "test_a.py::test_b")


@pytest.fixture
def any_baseline_is_kept(monkeypatch):
    monkeypatch.setattr(baselines, "_WORTH_KEEPING_MS", 0)


def test_a_baseline_is_reused_until_the_tree_or_what_the_sandbox_shows_changes(
    tmp_path, any_baseline_is_kept
):
    root = project(tmp_path, {"app.py": APP, "test_app.py": "import app\ndef test():\n    assert app.f()\n"})
    lent = write(tmp_path / "lent", {"data": "1"})

    def full_runs(**options):
        run = prc.fix(root, scanners=[RENAME], verifier_mounts=[lent], **options)
        assert run.accepted
        return run.testing.full_runs

    assert [full_runs(), full_runs()] == [2, 1]
    write(lent, {"data": "2"})
    assert full_runs() == 2
    write(root, {"README.md": "Hello\n"})
    assert [full_runs(), full_runs(test_env=["MODE=other"])] == [2, 2]


def test_a_stale_baseline_does_not_excuse_a_test_that_would_pass_now(
    tmp_path, any_baseline_is_kept, monkeypatch
):
    """The environment changes in a way that the key does not show."""
    monkeypatch.setattr(baselines, "_status", lambda root: [])
    lent = write(tmp_path / "lent", {})
    tests = f"import os, app\ndef test_a(): pass\ndef test_b():\n    assert os.listdir({str(lent)!r}) and {SEES_IT}\n"
    root = project(tmp_path, {"app.py": APP, "test_app.py": tests})
    assert prc.fix(root, scanners=[RENAME], verifier_mounts=[lent]).accepted
    write(lent, {"service": "up"})
    (fix,) = prc.fix(root, scanners=[RENAME], verifier_mounts=[lent]).fixes
    assert fix.verdict.reason == "breaks test_b"
