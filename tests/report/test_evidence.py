"""Every format says what is known of each fix, and what is not."""

import re

import pytest
from attrs import evolve

import prc
from prc.deliver.commits import commits_of
from prc.model.evidence import Evidence
from prc.model.verdict import failed
from prc.report.human import run_text
from prc.report.markdown import pull_request_body
from prc.report.render import render
from tests.support import FIXTURES, need, write


def reports(run):
    return [run_text(run), *(render(run, name).decode() for name in ("human", "markdown", "sarif", "html"))]


def published(run):
    return [pull_request_body(run), "\n".join(commit.message for commit in commits_of(run, "rule"))]


def with_evidence(run, *each):
    verified = [fix for fix in run.fixes if fix.status == "verified"]
    return evolve(run, fixes=tuple(evolve(f, evidence=e) for f, e in zip(verified, each, strict=False)))


def test_evidence_is_given_with_its_count_and_what_it_assumes(backlog):
    compared = Evidence("compared", 212, ("name is a str",))
    run = with_evidence(backlog, (Evidence("same_at_import", 1),), (Evidence("same_operations", 3), compared))
    for text in (*reports(run), *published(run)):
        assert "no difference on import of 1 module" in text
        assert "same operations on 3 paths; no difference in 212 inputs" in text
        assert "name is a str" in text and "equivalent" not in text


def test_the_counts_of_several_fixes_are_not_summed(backlog):
    run = with_evidence(backlog, (Evidence("compared", 200),), (Evidence("compared", 12),))
    assert "2 fixes  no difference in 12 to 200 inputs" in run_text(run)


def test_a_stored_record_claims_only_the_proof_that_it_had():
    run = prc.load(FIXTURES / "stored/0.1.0/run")
    assert "executed" in {fix.proof for fix in run.fixes}
    for text in (*reports(run), *published(run)):
        assert "the tests executed the changed lines" in text and "no difference" not in text


def test_a_counterexample_is_shown_with_its_test(backlog):
    examples = [f"best([{n}]) raised IndexError, and now raises ValueError" for n in range(2)]
    culprit = next(fix for fix in backlog.fixes if fix.status == "rejected")
    verdicts = (evolve(failed("behaviour_changed", words), gate="behaviour") for words in examples)
    fixes = [evolve(culprit, verdict=v, rerun=None, example="examples/test_best.py") for v in verdicts]
    run = evolve(backlog, fixes=(*fixes, *(fix for fix in backlog.fixes if fix.status == "verified")))
    assert f"  rejected  {culprit.title} changes behaviour\n      {examples[0]}\n" in run_text(run)
    for text in (run_text(run), render(run, "markdown").decode(), render(run, "html").decode()):
        assert all(words in text for words in (*examples, "changes behaviour", "examples/test_best.py"))
    assert examples[1].replace("[", "\\\\[").replace("]", "\\\\]") in render(run, "sarif").decode()
    assert not any("best(" in text for text in published(run))


def test_skipped_and_failing_tests_stand_beside_the_passes(tmp_path):
    need("ruff"), need("bwrap")
    tests = (
        "import app, pytest\ndef test_it(): assert app.f() == 'a'\ndef test_broken(): assert not app.f()\n"
    )
    skipped = "import pytest\npytest.skip('needs DATABASE_URL', allow_module_level=True)\n"
    skipped += "".join(f"def test_{n}(): pass\n" for n in range(40))
    root = write(
        tmp_path / "project",
        {"app.py": "def f():\n    return u'a'\n", "test_app.py": tests, "test_db.py": skipped},
    )
    run = prc.fix(root, scanners="ruff", rules="UP025")
    assert run.accepted
    for text in (*reports(run), *published(run)):
        assert "1 passed, 40 skipped, 1 failed" in text
    for text in reports(run):
        assert re.search("most often: needs `?DATABASE_URL", text) and "--test-env" in text


@pytest.mark.parametrize("source", ["a = 1\n", "import os\n"])
def test_a_file_that_the_scanner_could_not_read_is_named(tmp_path, source):
    need("ruff"), need("bwrap")
    run = prc.fix(write(tmp_path / "p", {"a.py": source, "broken.py": "def (\n"}), scanners="ruff", rules="F")
    for text in reports(run):
        assert "was not scanned" in text and "broken.py" in text and "Nothing to fix" not in text
        assert "ruff scanned 1 file" in text


def test_what_is_assumed_of_several_names_is_said_once(backlog):
    run = with_evidence(
        backlog, (Evidence("compared", 2, ("`a` is a str", "no one calls it", "`b` is a str")),)
    )
    assert "each of `a`, `b` is a str; no one calls it" in run_text(run)
