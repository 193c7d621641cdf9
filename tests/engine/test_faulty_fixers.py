"""Fixers that are wrong on purpose. Each is caught by one gate, which is the only one that objects."""

import os
import time
from pathlib import Path

import pytest
from attrs import evolve

from prc.engine import gatesets
from prc.engine.api import fix, remediate
from prc.fixers import repairs
from prc.model.change import Change, Edit, rewrite
from prc.model.contract import Check
from prc.model.verdict import failed, inconclusive, passed
from tests.support import picture, write

NEWLINE, MODES = repairs.REPAIRS


@pytest.fixture
def project(tmp_path):
    files = {"a.py": "x = 1", "b.py": "y = 2\n", "README.md": "Hello\n", ".github/workflows/note.txt": ""}
    return write(tmp_path / "project", files)


def objections(run):
    assert not run.accepted
    assert run.terminal_state in ("candidate_rejected", "stopped_by_policy_or_budget")
    assert run.result_workspace == run.target
    verdicts = run.candidate.verdicts if run.candidate else [run.fixes[0].verdict]
    return [(verdict.gate, verdict.code) for verdict in verdicts if verdict.outcome != "pass"]


def with_fixer(monkeypatch, change, name=NEWLINE):
    honest = repairs.REPAIRS[name]
    faulty = honest._replace(
        change=lambda tree, contract: Change(change(tree, honest.change(tree, contract).operations))
    )
    monkeypatch.setitem(repairs.REPAIRS, name, faulty)


def with_tampering(monkeypatch, tamper):
    """A fixer is given no folder to write in, so these faults are planted as the copy is finished."""
    write_copy = gatesets.write_copy

    def faulty(tree, change, destination, readers):
        write_copy(tree, change, destination, readers)
        tamper(destination)

    monkeypatch.setattr(gatesets, "write_copy", faulty)


@pytest.mark.parametrize(
    ("change", "objection"),
    [
        (lambda t, e: [*e, rewrite(t, "node_modules/x.js", b"")], ("scope", "outside_allowlist")),
        (lambda t, e: [*e, rewrite(t, "b.py", b"")], ("scope", "outside_allowlist")),
        (lambda t, e: [*e, rewrite(t, ".github/workflows/note.txt", b"x")], ("scope", "protected_path")),
        (lambda t, e: [*e, Edit("../outside", None, b"", 0o644)], ("scope", "bad_path")),
        (lambda t, e: [evolve(e[0], old_sha256="0" * 64)], ("scope", "stale_edit")),
        (lambda t, e: [], ("scope", "empty_change")),
        (lambda t, e: [evolve(e[0], content=e[0].content + b"\n" * 30)], ("budget", "over_budget")),
        (lambda t, e: [evolve(e[0], content=b"x = 1 \n")], ("postcondition", "wrong_bytes")),
        (lambda t, e: [evolve(e[0], content=b"x = 1\r\n")], ("postcondition", "wrong_bytes")),
        (lambda t, e: [evolve(e[0], mode=0o755)], ("postcondition", "wrong_mode")),
    ],
)
def test_a_faulty_change(project, monkeypatch, change, objection):
    before = picture(project)
    with_fixer(monkeypatch, change)
    run = remediate(project, candidate_dir=project.parent / "candidate")
    assert objections(run) == [objection]
    assert (project.parent / "candidate").exists() == (objection[0] == "postcondition")
    assert picture(project) == before


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda t, e: [evolve(e[0], mode=0o755)], "wrong_mode"),
        (lambda t, e: [Edit(e[0].path, e[0].old_sha256, b"", e[0].mode)], "wrong_bytes"),
    ],
)
def test_a_faulty_change_of_mode(project, monkeypatch, change, code):
    (project / "b.py").chmod(0o2777)
    with_fixer(monkeypatch, change, MODES)
    assert objections(remediate(project, assertion="core-022")) == [("postcondition", code)]


def test_a_fixer_that_misjudges_the_line_ending_is_not_believed(project, monkeypatch):
    write(project, {"a.py": b"p = 1\r\nq = 2"})
    honest = repairs.REPAIRS[NEWLINE]
    monkeypatch.setitem(repairs.REPAIRS, NEWLINE, honest._replace(terms=lambda tree, paths: {"a.py": "\n"}))
    assert objections(remediate(project)) == [("postcondition", "wrong_bytes")]


@pytest.mark.parametrize(
    ("tamper", "code"),
    [
        (lambda c: write(c, {"node_modules/.bin/x": ""}), "addition"),
        (lambda c: write(c, {".git/hooks/pre-commit": ""}), "addition"),
        (lambda c: (c / "b.py").unlink(), "deletion"),
        (lambda c: (c / "link").symlink_to("/etc"), "symlink"),
        (lambda c: ((c / "a.py").unlink(), (c / "a.py").symlink_to("b.py")), "symlink"),
        (lambda c: write(c, {"b.py": "y = 3\n"}), "unlisted_change"),
        (lambda c: (c / "b.py").chmod(0o600), "unlisted_change"),
        (lambda c: os.mkfifo(c / "pipe"), "special_file"),
        (lambda c: os.link(c / "b.py", c.parent / "twin"), "hard_link"),
    ],
)
def test_a_candidate_with_more_than_the_change(project, monkeypatch, tamper, code):
    with_tampering(monkeypatch, tamper)
    assert objections(remediate(project)) == [("raw_tree", code)]


def test_a_fix_that_misses_an_offender(project, monkeypatch):
    write(project, {"c.py": "z = 3"})
    monkeypatch.setattr("prc.sources.repairs.offenders", lambda finding: ["a.py"])
    assert objections(remediate(project)) == [("target_gone", "target_remains")]


def test_an_exact_fix_that_makes_another_assertion_fail(project, monkeypatch):
    """The catalog gets an assertion that this file has no final newline."""
    from prc.detect import cache

    assess = cache.assess

    def with_contrary(tree, *arguments):
        first, *rest = assess(tree, *arguments)
        return (evolve(first, assessment="fail" if tree.read("a.py").endswith(b"\n") else "pass"), *rest)

    monkeypatch.setattr(cache, "assess", with_contrary)
    assert objections(remediate(project)) == [("no_regression", "regression")]


def test_a_fixer_that_writes_to_the_original(project, monkeypatch):
    with_tampering(monkeypatch, lambda candidate: write(project, {"b.py": "y = 9\n"}))
    run = remediate(project)
    assert objections(run) == [("source_unchanged", "source_changed")]
    assert run.original_unchanged is False


def test_a_late_candidate_is_kept_and_rejected(project, monkeypatch):
    with_tampering(monkeypatch, lambda candidate: time.sleep(2))
    run = fix(project, max_duration_seconds=2)
    assert objections(run) == [("deadline", "deadline")]
    assert (run.attempts[0].reason_code, run.terminal_state) == (
        "budget_rejected",
        "stopped_by_policy_or_budget",
    )
    assert Path(run.candidate.candidate_path, "a.py").read_bytes() == b"x = 1\n"
    assert "--max-duration-seconds" in run.stop_reasons[0]


def test_something_that_writes_to_the_candidate_after_its_audit(project):
    meddler = Check("meddler", lambda case: write(case.candidate.root, {"b.py": ""}) and passed("fine"))
    assert objections(remediate(project, gates=[meddler])) == [("candidate_unchanged", "candidate_changed")]


@pytest.mark.parametrize(("verdict", "status"), [(failed, "rejected"), (inconclusive, "uncertain")])
def test_a_users_gate_can_stop_a_candidate_and_that_ends_the_loop(project, verdict, status):
    (project / "b.py").chmod(0o666)
    run = fix(project, gates=[Check("mine", lambda case: verdict("no", "is not to my taste"))])
    assert objections(run) == [("mine", "no")]
    assert [each.status for each in run.fixes] == [status]
    left = {item.assertion_id[-3:]: item.reason_code for item in run.remaining}
    assert (left["014"], left["022"]) == ("candidate_rejected", "not_attempted")


def test_a_file_system_that_drops_modes_is_reported_and_nothing_counts_as_fixed(project, monkeypatch):
    chmod = os.chmod
    monkeypatch.setattr(os, "chmod", lambda path, mode, **options: chmod(path, 0o777))
    run = fix(project)
    assert (run.terminal_state, run.accepted) == ("environment_failed", False)
    assert "does not keep permission bits" in run.stop_reasons[0]
