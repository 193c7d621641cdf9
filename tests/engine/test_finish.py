"""The record of a run that is cut short, and the plan of one that is not made."""

import pytest

import prc
from prc.model.contract import Check
from prc.model.verdict import failed, passed
from tests.engine.support import Rewriter
from tests.support import write


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_a_search_that_is_cut_short_is_an_attempt_of_the_record(tmp_path, error):
    root, objections = write(tmp_path / "p", {"a.md": "one\n", "b.md": "two\n"}), []

    def judge(case):
        if "a.md" in case.change.paths:
            objections.append(case)
            return failed("no", "is ugly")
        return passed("ok")

    def progress(step):
        if objections and "composing" in step:
            raise error

    scanner = Rewriter(first=("one", "1"), second=("two", "2"))
    with pytest.raises(error):
        prc.fix(root, scanners=[scanner], gates=[Check("taste", judge)], progress=progress)
    run = prc.load(target=root)
    assert [(fix.rule, fix.attempt) for fix in run.fixes] == [("first", 1)]
    assert [(attempt.attempt, attempt.outcome) for attempt in run.attempts] == [(1, "rejected")]
    assert prc.verify(run).candidates == 0


def test_a_plan_has_the_order_of_the_run(tmp_path):
    root = write(tmp_path / "p", {"a.md": "one\n", "b.py": "x = 1"})
    options = {"scanners": [Rewriter(first=("one", "1"))], "profile": "prc/hygiene"}
    planned = [step.title for step in prc.plan(root, **options).steps if step.action == "fix"]
    assert planned == [fix.title for fix in prc.fix(root, **options).fixes]


def test_a_plan_leaves_a_first_test_whose_subject_holds_a_secret(tmp_path):
    source = "def double(n):\n    return n * 2 if n else 0\nKEY = 'AKIA" + "ABCDEFGHIJKLMNOP'\n"
    plan = prc.plan(write(tmp_path / "p", {"app.py": source}), provider="claude")
    assert "policy_stopped" in [step.reason_code for step in plan.steps]
    assert plan.provider_calls == 0
