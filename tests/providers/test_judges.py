import json

import pytest

from prc.model.agent import ProviderOptions
from prc.model.deadline import Deadline
from prc.providers.callers import MAX_CALLERS, callers
from prc.providers.judges import ReattackInput, ReviewInput, reattack, review
from prc.records.codec import to_json
from tests.providers.samples import SOURCE, TOKEN, Scripted
from tests.support import tree_of

FACTS = ("app.py", 2, "B602 (CWE-78)")
DIFF = "-old\n+new\n"


def judge(tmp_path, question, answer):
    provider = Scripted(lambda _: json.dumps({"reason": "quoted_source()", **answer}))
    ask = review if isinstance(question, ReviewInput) else reattack
    return ask(provider, question, tmp_path / "call", Deadline(60), ProviderOptions()), provider.requests


@pytest.mark.parametrize(
    ("answer", "outcome", "code"),
    [
        ({"verdict": "approve", "risk_flags": []}, "pass", "ok"),
        ({"verdict": "reject", "risk_flags": ["removes_a_guard"]}, "fail", "review_rejected"),
        ({"verdict": "approve", "risk_flags": ["removes_a_guard"]}, "inconclusive", "risk_flags"),
        ({"verdict": "unclear", "risk_flags": []}, "inconclusive", "review_unclear"),
        ({"verdict": "approve", "risk_flags": [], "reason": ""}, "inconclusive", "review_unclear"),
        ({"verdict": "approve"}, "inconclusive", "provider_protocol_rejected"),
        ({"verdict": "held", "risk_flags": []}, "inconclusive", "provider_protocol_rejected"),
    ],
)
def test_a_review(tmp_path, answer, outcome, code):
    opinion, [request] = judge(tmp_path, ReviewInput(*FACTS, DIFF), answer)
    assert (opinion.verdict.outcome, opinion.verdict.code, opinion.call.role) == (outcome, code, "review")
    assert set(json.loads(request.document)) == {"schema_version", "file", "line", "category", "diff"}
    assert b"quoted_source" not in to_json([opinion.verdict, opinion.call])


@pytest.mark.parametrize(
    ("said", "outcome"), [("held", "pass"), ("reachable", "fail"), ("unclear", "inconclusive")]
)
def test_a_reattack(tmp_path, said, outcome):
    opinion, [request] = judge(tmp_path, ReattackInput(*FACTS, DIFF, {"app.py": SOURCE}), {"verdict": said})
    assert (opinion.verdict.outcome, opinion.explanation) == (outcome, "quoted_source()")
    assert SOURCE in request.prompt


@pytest.mark.parametrize(
    "question",
    [
        ReviewInput(*FACTS, f"-{TOKEN}\n"),
        ReviewInput(*FACTS, "+x\n" * 300_000),
        ReattackInput(*FACTS, DIFF, {"app.py": SOURCE, "b.py": TOKEN}),
        ReattackInput(*FACTS, DIFF, {}),
    ],
)
def test_no_call_is_made_with_a_secret_or_without_the_file(tmp_path, question):
    opinion, requests = judge(tmp_path, question, {"verdict": "held"})
    assert (opinion.verdict.outcome, opinion.call, requests) == ("inconclusive", None, [])
    assert not (tmp_path / "call").exists()


@pytest.mark.parametrize(
    ("suffix", "changed", "caller", "stranger"),
    [
        ("py", "def run(x):\n    go(x)\ndef other(): pass\n", "from a import run as r\n", "other()  # run\n"),
        ("py", "class Job:\n    def __init__(self): go()\n", "Job()\n", "class Job: pass\n"),
        ("js", "exports.run = (x) => {\n  go(x);\n};\n", "require('./a').run(1);\n", "f('run');\n"),
        (
            "go",
            "package a\nfunc Run() { g() }\n",
            "package b\nfunc f() { a.Run() }\n",
            "package c\nfunc Run() {}\n",
        ),
        ("java", "class A {\n void run() { go(); } }\n", "class B { void f() { a.run(); } }", "// run\n"),
    ],
)
def test_callers_are_the_files_that_use_what_changed(tmp_path, suffix, changed, caller, stranger):
    files = {"a": changed, "b": caller, "c": stranger, "d": f"{caller}\n// {TOKEN}"}
    tree = tree_of(tmp_path, {f"{name}.{suffix}": text for name, text in files.items()})
    assert callers(tree, f"a.{suffix}", [2]) == {f"a.{suffix}": changed, f"b.{suffix}": caller}


def test_callers_are_bounded_and_importers_come_first(tmp_path):
    files = {f"m{n}.py": "x.double(1)\n" for n in range(20)} | {"app.py": SOURCE, "z.py": "app.double(1)\n"}
    found = list(callers(tree_of(tmp_path, files), "app.py", [2]))
    assert (found[:2], len(found)) == (["app.py", "z.py"], 1 + MAX_CALLERS)
