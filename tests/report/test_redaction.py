import re

import pytest
from attrs import evolve

from prc import diffs
from prc.model.finding import Finding, Location
from prc.model.run import FindingOutcome
from prc.report.diff import for_terminal, run_diff
from prc.report.render import render
from tests.report.runs import TOKEN, hostile, with_diffs

FOR_PEOPLE = ["human", "markdown", "sarif", "html"]


def with_secret(run, *place):
    finding = Finding(
        id="5" * 64,
        scanner="gitleaks",
        rule="generic",
        summary="A key",
        severity="high",
        category="secret",
        locations=(Location(*place),),
    )
    outcome = FindingOutcome(finding=finding, status="manual", reason_code="secret", reason="Rotate it")
    return evolve(run, outcomes=(*run.outcomes, outcome))


@pytest.mark.parametrize("format", FOR_PEOPLE)
def test_no_escape_or_token_reaches_a_format(backlog, tmp_path, format):
    text = render(hostile(backlog, tmp_path / "run"), format).decode()
    assert text.replace("\n", "").isprintable()
    assert "octocat" in text
    assert TOKEN[:12] not in re.sub(r'"uri": "[^"]*"', "", text)  # SARIF must name a file exactly
    assert "\\u001b" not in text


@pytest.mark.parametrize("format", ["human", "markdown", "html"])
def test_a_secret_finding_blanks_its_line_in_context(backlog, tmp_path, format):
    diff = diffs.between("é.py", b"K = 'hunter2'\nnear = 1\nx\n", b"K = 'hunter2'\nnear = 1\ny\n")
    run = with_diffs(backlog, diff, tmp_path / "run")
    assert b"hunter2" in render(run, format)
    text = render(with_secret(run, "é.py", 1), format)
    assert b"hunter2" not in text
    assert b"near = 1" in text


def test_the_line_that_replaces_a_secret_one_is_blanked_too(hygiene):
    run = with_secret(hygiene({"a.py": "near = 1\nK = 'hunter2'"}), "a.py", 2)
    assert run_diff(run).count(b"hunter2") == 2
    text = for_terminal(run_diff(run), False, run=run)
    assert "hunter2" not in text
    assert "near = 1" in text


def test_a_secret_line_is_followed_as_fixes_move_and_rewrite_it(hygiene, tmp_path):
    old, new = b"import os\nK = u'hunter2'", b"K = 'hunter2'\n"
    run = with_diffs(hygiene({"a.py": old}), diffs.between("a.py", old, new), tmp_path / "run")
    later = diffs.between("a.py", new, new + b"seen\n")
    text = for_terminal(later, False, run=with_secret(run, "a.py", 2))
    assert text.endswith("\n [redacted]\n+seen\n")


def test_a_secret_line_that_a_fix_moves_up_is_blanked_in_both_places(backlog):
    diff = diffs.between("a.py", b"a\nb\nK = 'hunter2'\n", b"K = 'hunter2'\na\nb\n")
    text = for_terminal(diff, False, run=with_secret(backlog, "a.py", 3))
    assert text.endswith("+[redacted]\n a\n b\n-[redacted]\n")


def test_a_secret_finding_with_no_line_blanks_its_file(hygiene):
    run = with_secret(hygiene({"a.py": "one\ntwo", "b.py": "seen"}), "a.py")
    text = for_terminal(run_diff(run), False, run=run)
    assert "one" not in text
    assert "two" not in text
    assert "+seen" in text
