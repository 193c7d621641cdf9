"""The rules that hold for every source."""

import json

import pytest
from attrs import evolve

import prc
from prc.errors import PolicyError
from prc.records import store
from tests.engine.support import Rewriter, fates, project, ruff
from tests.engine.test_security import FILES, RIGHT, Model, with_model
from tests.support import write


class Secrets(Rewriter):
    name = "secrets"

    def _in(self, path, data):
        return (evolve(finding, category="secret") for finding in super()._in(path, data))


PLANTED = Secrets(password=("hunter2", None))


def test_no_file_in_which_any_finding_is_a_secret_is_sent_to_a_provider(tmp_path):
    model = Model(lambda task: {"replacements": RIGHT})
    files = FILES | {"calc.py": FILES["calc.py"] + "\n\nWORD = 'hunter2'\n"}
    run = with_model(project(tmp_path, files), model, scanners=["bandit", PLANTED])
    assert model.requests == []
    assert sorted(fates(run).values()) == [("manual", "secret"), ("manual", "secret_in_input")]


def test_nor_is_one_shown_to_a_judge_as_a_caller(tmp_path):
    model = Model(lambda task: {"replacements": RIGHT})
    callers = {
        "open.py": "from calc import total\nX = total('[1]')\n",
        "shut.py": "from calc import total\nX = total('[1]'), 'hunter2'\n",
    }
    assert with_model(project(tmp_path, FILES | callers), model, scanners=["bandit", PLANTED]).accepted
    sent = json.dumps([request.prompt for request in model.requests])
    assert "open.py" in sent and "hunter2" not in sent


def test_what_fix_would_skip_cannot_be_proved_as_a_proposal(tmp_path):
    root, scanner = write(tmp_path / "p", {"vendor/lib.py": "x = 1  # old\n"}), Rewriter(stale=("old", None))
    (step,) = prc.plan(root, scanners=[scanner]).steps
    patch = b"--- a/vendor/lib.py\n+++ b/vendor/lib.py\n@@ -1 +1 @@\n-x = 1  # old\n+x = 1  # new\n"
    with pytest.raises(PolicyError, match="not the project's own source"):
        prc.remediate_proposal(root, patch=patch, scanners=[scanner], finding_ids=step.finding_id)


def test_the_diff_of_a_fix_that_was_kept_out_is_the_one_that_was_tried(tmp_path):
    source = "def pad(xs):\n    if not xs:\n        return []\n    else:\n        return xs + [None]\n"
    tests = "from app import pad\nclass Row(list):\n    def __add__(self, other):\n        return 'row'\n"
    tests += "def test():\n    assert pad(Row([1])) == 'row'\n"
    root = project(tmp_path, {"app.py": source, "test_app.py": tests})
    run = ruff(
        root,
        "RET505,RUF005",
        unsafe_fixes=True,
        finding_ids=prc.scan(root, scanners="ruff", rules="RET505,RUF005").findings[0].id,
    )
    for fix in run.fixes:
        assert (b"[*xs, None]" in store.diff_of(run, fix)) == (
            "RUF005" in (fix.rule, *(fix.other_rules or ()))
        )
    assert [fix.status for fix in run.fixes if b"[*xs, None]" in store.diff_of(run, fix)] in (
        [],
        ["rejected"],
    )
