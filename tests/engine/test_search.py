"""How few test runs find the culprits, and what is kept when time or the project moves on.

The fixes rename a local variable, which only a test that looks at the code object can tell.
"""

import pickle
import threading
import time

import pytest

import prc
from prc.model.contract import Check
from prc.model.verdict import failed, passed
from tests.engine.support import Rewriter, project, result
from tests.support import write

RENAME = Rewriter(local=(r"old = 1; return old", "new = 1; return new"))
pytestmark = pytest.mark.usefixtures("one_rerun")


def functions(tmp_path, count, culprits, calls=lambda n: [n]):
    source = "".join(f"def f{n}():\n    old = 1; return old\n\n\n" for n in range(count))
    tests = "import app\n" + "".join(
        f"def test_{n}():\n"
        + "".join(f"    assert app.f{other}() == 1\n" for other in calls(n))
        + f"    assert 'old' in app.f{n}.__code__.co_varnames\n" * (n in culprits)
        for n in range(count)
    )
    return project(tmp_path, {"app.py": source, "test_app.py": tests})


def broken(run):
    return sorted(fix.verdict.reason for fix in run.fixes if fix.status == "rejected")


def test_many_culprits_are_named_from_what_each_test_executes(tmp_path):
    culprits = range(3, 100, 5)
    run = prc.fix(functions(tmp_path, 100, culprits), scanners=[RENAME])
    assert broken(run) == sorted(f"breaks test_{n}" for n in culprits)
    assert all(fix.rerun.endswith(fix.verdict.tests[0]) for fix in run.fixes if fix.status == "rejected")
    assert result(run, "app.py").count("return new") == 80
    assert run.testing.full_runs + run.testing.partial_runs <= 12


def test_culprits_among_fixes_that_every_test_executes_are_told_apart(tmp_path):
    run = prc.fix(functions(tmp_path, 7, {2, 5}, calls=lambda n: range(7)), scanners=[RENAME])
    assert broken(run) == ["breaks test_2", "breaks test_5"]
    assert result(run, "app.py").count("return new") == 5


def test_many_culprits_that_break_one_test_without_executing_are_found_by_halves(tmp_path):
    root = functions(tmp_path, 32, ())
    reads = "all('old' in getattr(app, f'f{n}').__code__.co_varnames for n in range(8, 14))"
    write(root, {"test_app.py": f"import app\ndef test_all():\n    assert {reads}\n"})
    run = prc.fix(root, scanners=[RENAME])
    assert broken(run) == ["breaks test_all"] * 6 and result(run, "app.py").count("return new") == 26
    assert run.testing.partial_runs <= 42


def test_after_a_file_is_saved_during_a_run_the_next_does_not_search_again(tmp_path):
    root = functions(tmp_path, 6, {4})
    saves = Check("editor", lambda case: write(root, {"NOTES.md": "saved\n"}) and passed("saved"))
    first = prc.fix(root, scanners=[RENAME], gates=[saves])
    assert not first.accepted and "NOTES.md" in first.stop_reasons[0]
    second = prc.fix(root, scanners=[RENAME])
    assert broken(second) == ["breaks test_4"] and second.accepted
    assert (second.testing.full_runs, second.testing.partial_runs) == (2, 1)

    write(root, {"test_app.py": "import app\ndef test_4():\n    assert app.f4() == 1\n"})
    assert broken(prc.fix(root, scanners=[RENAME])) == []


def test_when_time_runs_short_what_is_sorted_out_is_kept_and_the_rest_is_named(tmp_path, monkeypatch):
    """Each look of a slow gate takes 100 seconds on the run's clock."""
    root = write(tmp_path / "p", {f"page{n:02}.md": "old\n" for n in range(32)})

    clock, spent = time.monotonic, [0]
    monkeypatch.setattr(time, "monotonic", lambda: clock() + spent[0])

    def slow(case):
        spent[0] += 100
        return failed("no", "is not wanted") if "page30.md" in case.change.paths else passed("fine")

    run = prc.fix(
        root, scanners=[Rewriter(stale=("old", "new"))], gates=[Check("slow", slow)], max_duration_seconds=500
    )
    statuses = [(outcome.status, outcome.reason_code) for outcome in run.outcomes]
    assert statuses == [("verified", "verified")] * 24 + [("deferred", "time_budget_exhausted")] * 8
    assert (
        run.terminal_state == "stopped_by_policy_or_budget"
        and "--max-duration-seconds" in run.stop_reasons[0]
    )


def test_an_event_cancels_a_run_whose_record_is_in_the_state_folder_given(tmp_path):
    root, cancel = functions(tmp_path, 1, ()), threading.Event()
    write(root, {"test_slow.py": "import time\ndef test():\n    time.sleep(600)\n"})

    def on_step(step):
        if step.endswith(": tests") and not cancel.is_set():
            threading.Timer(0.3, cancel.set).start()

    with pytest.raises(prc.Cancelled) as raised:
        prc.fix(root, scanners=[RENAME], cancel=cancel, progress=on_step, state_dir=tmp_path / "state")
    run = pickle.loads(pickle.dumps(raised.value)).run
    assert (run.terminal_state, run.accepted, run.fixes) == ("cancelled", False, ())
    assert run.folder.is_relative_to(tmp_path / "state") and prc.verify(run)
    with pytest.raises(prc.Cancelled):
        prc.scan(root, cancel=cancel)


def test_a_finished_run_leaves_the_callers_event_alone(tmp_path):
    assert prc.remediate(
        write(tmp_path / "p", {"a.py": "x = 1"}), cancel=(cancel := threading.Event())
    ).accepted
    assert not cancel.is_set()
