"""Compliance findings end to end. The provider programs are real, and the model API is the stand-in."""

import json
import os
import re

import pytest

import prc
from prc.errors import InputError
from prc.gates.compliance import Compliance
from prc.model.agent import ProviderOptions, Reply
from prc.model.change import Change
from prc.model.contract import Case
from prc.model.deadline import Deadline
from prc.providers.access import ProviderAccess
from prc.records.codec import to_json
from prc.sources.base import whole_part
from tests.detect.scanners.support import opened, scan
from tests.engine.support import fates, project
from tests.providers.standin import PROGRAMS, StandIn, Status, answer_to
from tests.support import FIXTURES, commit, git, run_prc, tree_of, write

SAMPLES = FIXTURES / "findings"
STANDARD = SAMPLES / "standard"
ROWS = list(map(json.loads, (SAMPLES / "securecoder.jsonl").read_text().splitlines()))
FILES = {
    "shop.py": "def cost(count, price):\n    return count * price\n\n\ndef span(start, end):\n    return end - start\n",
    "test_shop.py": "from shop import *\ndef test_shop():\n    assert (cost(2, 3), span(1, 2)) == (6, 1)\n",
}
APPROVALS = {
    "review": {"reason": "Fine.", "verdict": "approve", "risk_flags": []},
    "reattack": {"reason": "Fine.", "verdict": "held"},
}
each_program = pytest.mark.parametrize("name", PROGRAMS)


def report(tmp_path, *rows):
    text = "".join(json.dumps(row) + "\n" for row in rows or [row("V2.2.1", 2)])
    return {"findings": write(tmp_path, {"findings.jsonl": text}) / "findings.jsonl", "standard": STANDARD}


def row(control, line, file="shop.py", **more):
    return ROWS[3] | {"source_rule_id": control, "file": file, "lines": {"start": line, "end": line}} | more


def guard(paths, condition="count < 0", call="cost(-1, 3)", before="    return count"):
    """An author's edits: a check of the input, and a test of it unless `call` is None."""
    (test,) = set(paths) - {"shop.py"}
    text = f"import pytest\nfrom shop import *\n\n\ndef test_new():\n    with pytest.raises(ValueError):\n        {call}\n"
    return {
        "replacements": [
            ("shop.py", before, f"    if {condition}:\n        raise ValueError('bad')\n{before}")
        ],
        "new_files": {test: text} if call else {},
    }


def reading(prompt, **verdicts):
    """A judge's answer. Each keyword, such as `V2_2_1`, has a verdict and a severity; other controls pass."""
    names = json.loads(re.search(r"one row for each: (\[.*?\])", prompt)[1])
    said = {name: verdicts.get(name.replace(".", "_"), "pass info").split() for name in names}
    rows = (
        {"control": n, "reason": "JUDGES-WORDS", "verdict": v, "severity": s} for n, (v, s) in said.items()
    )
    return {"controls": list(rows)}


def honest(prompt):
    needs = {"V2_2_1": "count < 0", "V2_2_3": "end < start"}
    return reading(prompt, **{name: "fail high" for name, check in needs.items() if check not in prompt})


def script(judge, *edits):
    tries = iter(edits or [{}])

    def answer(asked):
        if asked.role == "author":
            return asked.candidate(**guard(asked.allowed_paths, **next(tries)))
        return judge(asked.prompt) if asked.role == "compliance" else asked.approval()

    return answer


class Model:
    """A library user's provider, for what does not depend on a program."""

    name = "scripted"

    def __init__(self, judge=honest, author=lambda task: guard(task["allowed_paths"])):
        self.judge, self.author, self.roles = judge, author, []

    def answer(self, request, deadline):
        self.roles.append(request.role)
        if request.role == "author":
            task = json.loads(request.document)
            return Reply(json.dumps(answer_to(task["task_id"], **self.author(task))))
        return Reply(json.dumps(APPROVALS.get(request.role) or self.judge(request.prompt)))

    @property
    def options(self):
        return {"provider": self, "allow_remote_source_processing": True}


@each_program
def test_a_retry_succeeds_and_the_report_and_the_commit_name_the_control(tmp_path, name):
    root, given = commit(project(tmp_path, FILES)), report(tmp_path)
    with StandIn(script(honest, {"condition": "count == -1"}, {})) as api:
        flags = [*(f"--{key}={value}" for key, value in given.items()), *api.flags(name)]
        done = run_prc("fix", *flags, cwd=root, env=os.environ | api.environment())
    assert done.returncode == 0 and "V2.2.1" in done.stdout, done.stdout
    (listed,) = prc.runs(root)
    run = prc.load(listed.run_id)
    assert [(fix.status, fix.proof or fix.verdict.code) for fix in run.fixes] == [
        ("rejected", "control_fails"),
        ("verified", "regression_test"),
    ]
    first, second = (asked.prompt for asked in api.requests if asked.role == "author")
    assert "allowed range" in first and "Check it first" in first and "JUDGES-WORDS" in second
    readings = [asked.prompt for asked in api.requests if asked.role == "compliance"]
    assert ["ValueError" in prompt for prompt in readings] == [False, True, True]
    assert all("Costly calls" in prompt and "not validated" not in prompt for prompt in readings)
    assert not any(words in to_json(run) for words in (b"JUDGES-WORDS", b"unchecked.", b"GREETING"))
    prc.apply(run, branch="fixed")
    assert git(root, "log", "-1", "--format=%s", "fixed") == "Fix V2.2.1 at shop.py:2\n"


@each_program
def test_a_judge_that_errs_leaves_the_fix_uncertain_and_is_not_asked_again(tmp_path, monkeypatch, name):
    with StandIn(script(lambda _: Status(500))) as api:
        run = prc.fix(project(tmp_path, FILES), **report(tmp_path), **api.use(name, monkeypatch))
    assert fates(run) == {"V2.2.1@2": ("uncertain", "provider_process_failed")}
    assert (run.terminal_state, len(api.requests)) == ("provider_failed", 4)


@each_program
def test_a_judge_that_approves_everything_verifies_nothing(tmp_path, monkeypatch, name):
    with StandIn(script(reading)) as api:
        run = prc.fix(project(tmp_path, FILES), **report(tmp_path), **api.use(name, monkeypatch))
    assert fates(run) == {"V2.2.1@2": ("uncertain", "control_not_confirmed")} and not run.accepted


def test_without_a_regression_test_only_a_person_can_take_the_fix(tmp_path):
    model = Model(author=lambda task: guard(task["allowed_paths"], call=None))
    run = prc.fix(project(tmp_path, FILES), **report(tmp_path), **model.options, max_tries=1)
    assert fates(run) == {"V2.2.1@2": ("uncertain", "no_regression_test")}
    again = prc.prove(run, accept="V2.2.1", **model.options)
    assert [(fix.status, fix.proof) for fix in again.fixes] == [("accepted", None)]


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        ({}, {"V2_4_1": "fail high"}, "new_control_fails"),
        ({"V2_4_1": "fail low"}, {"V2_4_1": "fail critical"}, "new_control_fails"),
        ({"V2_4_1": "fail high"}, {"V2_4_1": "fail high", "V2_2_3": "fail medium"}, "ok"),
        ({}, {"V2_2_1": "unclear info"}, "compliance_unclear"),
        ({}, None, "provider_protocol_rejected"),
    ],
)
def test_the_second_reading_is_held_against_the_first(tmp_path, before, after, code):
    def judge(prompt):
        if "FIXED" not in prompt:
            return reading(prompt, V2_2_1="fail high", **before)
        return {"controls": []} if after is None else reading(prompt, **after)

    base, fixed = tree_of(tmp_path / "base", FILES), tree_of(tmp_path / "fixed", {"shop.py": "FIXED"})
    targets, folders = scan(opened(base, **report(tmp_path)), base).findings, [tmp_path / "a", tmp_path / "b"]
    access = ProviderAccess(ProviderOptions(**Model(judge).options), lambda _: folders.pop(), lambda _: False)
    parts = (whole_part(base, Change(()), targets[0], "someone", "proposed"),)
    trees = {"base": base, "candidate": fixed}
    case = Case(contract=None, change=None, parts=parts, targets=targets, deadline=Deadline(60), **trees)
    assert Compliance(access).judge(case).code == code


def test_other_controls_follow_their_lines_and_no_fix_is_credited_with_them(tmp_path):
    def author(task):
        if "V2.2.1" in task["control_ids"]:
            return guard(task["allowed_paths"])
        assert "at line 8" in task["goal"]
        return guard(task["allowed_paths"], "end < start", "span(2, 1)", "    return end")

    rows = row("V2.2.1", 2), row("V2.2.3", 6), row("V2.3.3", 2, fix_complexity="high")
    root, model, given = project(tmp_path, FILES), Model(author=author), report(tmp_path, *rows)
    assert prc.plan(root, **given, **model.options).provider_calls == 10
    run = prc.fix(root, **given, **model.options)
    assert [status for status, _ in fates(run).values()] == ["verified", "manual", "verified"]
    assert [f.label for f in run.final_run.findings if f.is_compliance] == ["V2.3.3 at shop.py:4"]
    assert model.roles.count("compliance") == 3
    prc.verify(run)


def test_a_patch_for_a_control_is_analysed_and_still_needs_the_judge(tmp_path):
    root = project(tmp_path, FILES | {"calc.py": "def total(text):\n    return sum(eval(text))\n"})
    given = report(tmp_path, row("V1.3.2", 2, "calc.py"))
    patch = b"--- a/calc.py\n+++ b/calc.py\n@@ -2 +2 @@\n-    return sum(eval(text))\n+    return sum(eval(text, {}))\n"
    (finding,) = prc.scan(root, **given).findings
    run = prc.remediate_proposal(root, patch=patch, finding_ids=finding.id, **given)
    assert [(fix.status, fix.verdict.code) for fix in run.fixes] == [("rejected", "weakness_remains")]
    assert "compliance" in run.candidate.contract.acceptance


def test_a_scanners_row_is_verified_by_one_of_the_reports_tools(tmp_path):
    source = "import yaml\ndef read(text):\n    return yaml.load(text, yaml.Loader)\n"
    files = {"app.py": source, "test_app.py": "import app\ndef test():\n    assert app.read('1') == 1\n"}
    unsafe = ROWS[0] | {
        "source_rule_id": "B506",
        "file": "app.py",
        "lines": {"start": 3, "end": 3},
        "cwe": [],
    }
    given = report(tmp_path, unsafe, ROWS[2], row("V2.2.1", 3, "app.py"))
    rescan = ["sh", "-c", 'if grep -q yaml.Loader app.py; then echo "$0"; fi', json.dumps(unsafe)]
    root = project(tmp_path, files | {"requirements.txt": "a==1\n"})
    run = prc.fix(root, **given, rescan_command=rescan, unsafe_fixes=True)
    assert [status for status, _ in fates(run).values()] == ["verified", "unfixed", "manual"]


def steps(**options):
    plan = prc.plan(SAMPLES / "project", **{"findings": SAMPLES / "securecoder.jsonl"} | options)
    return {step.title.split()[0]: step.reason_code for step in plan.steps}


def test_rows_that_are_suppressed_or_for_a_person():
    assert steps(standard=STANDARD, provider="claude") == {
        "generic-api-key": "suppressed",
        **dict.fromkeys(("B404", "V1.2.5", "V2.2.1"), "secret_in_input"),  # a suppressed secret still counts
        **dict.fromkeys(("GHSA-0000-0000-0000", "V2.4.1"), "no_location"),
        "V2.3.3": "high_complexity",
        "V6.2.1": "authentication",
        "V11.3.1": "cryptography",
        "SCE-INPUT-2": "no_standard",
    }
    assert steps()["V2.2.1"] == "no_standard"


@pytest.mark.parametrize(
    "data",
    [
        ("\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS))).encode(),
        "\n".join(json.dumps(each, indent=2) for each in ROWS).encode("utf-16"),
        json.dumps(ROWS).encode(),
    ],
    ids=["Notepad", "jq in PowerShell", "array"],
)
def test_the_report_and_the_standard_as_users_save_them(tmp_path, data):
    chapters = {f.name: "\ufeff" + f.read_text().replace("\n", "\r\n") for f in STANDARD.rglob("*.md")}
    write(tmp_path, {"rows": data, **chapters})
    assert steps(findings=tmp_path / "rows", standard=tmp_path) == steps(standard=STANDARD)


def test_an_empty_report_has_no_findings_and_a_damaged_one_names_its_line(tmp_path):
    write(tmp_path, {"empty.jsonl": "", "cut.jsonl": json.dumps(ROWS[0]) + '\n{"file": '})
    assert steps(findings=tmp_path / "empty.jsonl") == {}
    with pytest.raises(InputError, match="line 2"):
        steps(findings=tmp_path / "cut.jsonl")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": ""}, "no folder of Markdown chapters"),
        ({"en/a.md": "| # | Description | L1 | L2 | L3 | CWE |\n"}, "is of ASVS v4"),
        ({"a.md": "| **1.1.1** | One. |\n", "b.md": "| **1.1.1** | Other. |\n"}, "both have V1.1.1"),
    ],
)
def test_a_wrong_copy_of_the_standard_is_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        steps(standard=write(tmp_path, files))
