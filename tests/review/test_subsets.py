"""`--only`, `--skip` and `--accept`: what a person chose is proved again, and then written."""

import json
import re
import shutil
from pathlib import Path

import pytest
from attrs import evolve

import prc
from prc.errors import InputError, PolicyError, VerificationError
from prc.model.contract import Check
from prc.model.verdict import failed, inconclusive, passed
from prc.records.linkage import broken_links
from prc.sources.stored import StoredFix
from tests.engine.support import Rewriter, fates, project, ruff
from tests.review.shop import FILES, RULES, shop
from tests.support import commit, git, picture, run_prc, tree_of, valid, write

SPACES = {"a.py": "A = 1 \nB = 2 \n", "lib/b.py": "C = 1 \n", "lib/c.py": "D = 1\nE = 1"}


def changed(root, files):
    return {path: now for path, text in files.items() if (now := (root / path).read_text()) != text}


def test_a_rule_a_path_a_line_and_an_id_each_name_fixes(tmp_path, monkeypatch):
    run = ruff(root := project(tmp_path, SPACES), "W291,W292")
    ids = {o.finding.label: o.finding.id[:8] for o in run.outcomes}

    def proved(**names):
        return [fix.title.split()[-1] for fix in prc.prove(run, **names).fixes]

    assert proved(only="w292") == ["lib/c.py:2"]
    assert proved(only="lib,a.py:2", skip=[ids["W291 at lib/b.py:1"]]) == ["a.py:2", "lib/c.py:2"]
    monkeypatch.chdir(root / "lib")
    assert proved(skip=["W292", "../a.py"]) == ["lib/b.py:1"]
    assert changed(root, SPACES) == {}
    with pytest.raises(InputError, match=r"--skip W29: no fix .* W291, W292"):
        prc.apply(run, skip="W29")
    with pytest.raises(PolicyError, match="no fix of this run is left"):
        prc.apply(run, skip="W*")


def test_one_run_can_be_applied_piece_by_piece_though_its_lines_are_alike(tmp_path):
    root = project(tmp_path, {"a.py": "print() \nprint() \nprint() \n"})
    first = ruff(root, "W291")
    assert run_prc("apply", "--only", "a.py:1", "--yes", cwd=root).returncode == 0
    assert prc.load(target=root).subset_of == first.run_id
    assert run_prc("apply", "--only", "a.py:2", "--yes", cwd=root).returncode == 0
    assert (root / "a.py").read_text() == "print()\nprint()\nprint() \n"
    assert "fixed already" in run_prc("apply", "--only", "a.py:1", "--yes", cwd=root).stderr
    assert run_prc("restore", "--yes", cwd=root).returncode == 0
    assert (root / "a.py").read_text() == "print()\nprint() \nprint() \n"


def test_what_followed_from_a_skipped_fix_goes_with_it(tmp_path):
    code = "from typing import List\n\n\ndef f(a: List[int]):\n    return a\n\n\nX = 1 \n"
    root = project(tmp_path, {"a.py": code, "test_a.py": "import a\n\n\ndef test():\n    assert a.f([1])\n"})
    run = ruff(root, "UP006,F401,W291", unsafe_fixes=True)
    assert "typing" not in Path(run.result_workspace, "a.py").read_text()
    prc.apply(run, skip="UP006")
    assert (root / "a.py").read_text() == code.replace("1 \n", "1\n")


def test_a_subset_that_fails_its_proof_is_not_written(tmp_path):
    """Each of the two fixes needs the other."""
    files = {"a.md": "old\n", "b.md": "old\n", "c.md": "stale\n"}

    def agree(case):
        same = case.candidate.read("a.md") == case.candidate.read("b.md")
        return passed("they agree") if same else failed("differ", "makes the two differ")

    options = {
        "scanners": [Rewriter(OLD=("old", "new"), STALE=("stale", "fresh"))],
        "gates": [Check("agree", agree)],
    }
    run = prc.fix(root := project(tmp_path, files), **options)
    with pytest.raises(InputError, match=r"had --gates, --scanner, which .* `prc prove \w+ --skip b.md`"):
        prc.apply(run, skip="b.md")
    assert [(f.paths, f.status) for f in prc.prove(run, skip="b.md", **options).fixes] == [
        (("a.md",), "rejected"),
        (("c.md",), "verified"),
    ]
    assert changed(root, files) == {}


def test_the_first_runs_test_command_judges_the_subset(tmp_path):
    same = "def test():\n    assert open('a.py').read() == open('b.py').read()\n"
    files = {"a.py": "X = 1\nimport os\n", "b.py": "X = 1\nimport os\n", "tests/same.py": same}
    run = ruff(root := project(tmp_path, files), "F401", test_command="python -m pytest tests/same.py")
    assert len(run.changes) == 2
    with pytest.raises(VerificationError, match=r"nothing was written(.|\n)*F401 at a.py:2"):
        prc.apply(run, only="a.py")
    assert changed(root, files) == {}


def test_an_uncertain_fix_is_taken_on_a_persons_word_and_never_called_verified(tmp_path):
    run = ruff(root := commit(shop(tmp_path)), RULES, unsafe_fixes=True)
    assert (fates(run)["E711@5"][0], fates(run)["RUF015@2"][0]) == ("uncertain", "rejected")
    for flag, name, why in [
        ("only", "E711", "--accept takes"),
        ("accept", "RUF015", "rejected"),
        ("accept", "W291", "already"),
    ]:
        with pytest.raises(InputError, match=why):
            prc.apply(run, **{flag: name})
    done = prc.apply(run, only="W291", accept="lib/unseen.py", branch="mine")
    second = valid(prc.load(done.run_id), "remediation-run")
    fix, candidate = second.fixes[-1], second.candidates[-1]
    assert (fix.rule, fix.status, fix.proof, fix.verdict.outcome) == (
        "E711",
        "accepted",
        None,
        "inconclusive",
    )
    assert candidate.overruled == tuple(v.gate for v in candidate.verdicts if v.outcome != "pass") != ()
    assert {f.status for f in second.fixes[:-1]} == {"verified"} and not second.candidates[0].overruled
    assert "is None" in git(root, "show", "mine:lib/unseen.py")
    assert "overruled by a person" in git(root, "log", "-1", "mine") and "E711" in done.notes[-1]
    for kind in ("human", "markdown", "html"):
        assert b"not verified" in prc.show(second, kind) and not re.search(
            rb"all \d+ passed", prc.show(second, kind)
        )
    assert b"a person accepted" in prc.show(second, "sarif")
    assert broken_links(evolve(second, fixes=(*second.fixes[:-1], evolve(fix, status="verified"))))


@pytest.mark.parametrize(("later", "status"), [(failed, "rejected"), (inconclusive, "uncertain")])
def test_a_persons_word_covers_only_the_doubt_that_they_read(tmp_path, later, status):
    scanners, doubt = (
        [Rewriter(OLD=("old", "new"))],
        Check("first", lambda _: inconclusive("unsure", "may be wrong")),
    )
    run = prc.fix(project(tmp_path, {"a.md": "old\n"}), scanners=scanners, gates=[doubt])
    other = Check("second", lambda _: later("other", "has another problem"))
    again = prc.prove(run, accept="OLD", scanners=scanners, gates=[doubt, other])
    assert [(fix.status, fix.verdict.code) for fix in again.fixes] == [(status, "other")]
    assert prc.prove(run, accept="OLD", scanners=scanners, gates=[doubt]).fixes[0].status == "accepted"


def test_a_strangers_uncertain_patch_is_offered_again_as_it_was_stored(tmp_path):
    root, old = shop(tmp_path), FILES["lib/unseen.py"].splitlines()[-1]
    (finding,) = prc.scan(root, scanners="ruff", rules="E711").findings
    new = old.replace("== None", "in (None,)")
    patch = f"--- a/lib/unseen.py\n+++ b/lib/unseen.py\n@@ -5 +5 @@\n-{old}\n+{new}\n".encode()
    run = prc.remediate_proposal(root, patch=patch, scanners="ruff", rules="E711", finding_ids=finding.id)
    assert [fix.status for fix in run.fixes] == ["uncertain"]
    again = prc.load(prc.apply(run, accept="E711").run_id)
    assert new in (root / "lib/unseen.py").read_text() and "reattack" in again.candidate.contract.acceptance


def test_a_stored_diff_follows_its_lines_only_to_a_place_that_is_certain(tmp_path):
    run = ruff(project(tmp_path, {"a.py": "a = 1\nb = 2 \n"}), "W291")
    source = StoredFix((run.folder / run.fixes[0].diff_path).read_bytes(), ["a.py"], "someone")
    moved, twice = (
        source.propose(tree_of(tmp_path / name, {"a.py": text}), [run.outcomes[0].finding])
        for name, text in {"moved": "# new\na = 1\nb = 2 \n", "twice": "#\n" + "a = 1\nb = 2 \n" * 2}.items()
    )
    assert moved.change.write(None).edits[0].content == b"# new\na = 1\nb = 2\n"
    assert "does not apply" in twice.change.reason


def test_the_fix_of_one_check_can_be_chosen(tmp_path):
    root = write(tmp_path / "p", {"a.py": "a = 1", "b.py": ("b = 1\n", 0o666)})
    prc.apply(prc.fix(root), skip="CORE-014")
    assert ((root / "a.py").read_text(), (root / "b.py").stat().st_mode & 0o777) == ("a = 1", 0o644)


def test_no_secret_is_kept_and_a_run_from_elsewhere_chooses_no_option(tmp_path):
    root, state = project(tmp_path, SPACES), tmp_path / "mine"
    run = prc.fix(root, scanners="ruff", rules="W291", test_env="TOKEN=hunter2hunter2", state_dir=state)
    (kept,) = (state / "options").iterdir()
    assert json.loads(kept.read_text()) == {"scanners": ["ruff"], "rules": ["W291"], "test_env": None}
    assert kept.stat().st_mode & 0o777 == 0o600
    with pytest.raises(InputError, match="had --test-env"):
        prc.apply(run, only="a.py", state_dir=state)
    assert prc.prove(run, only="a.py", test_env="TOKEN=x", state_dir=state).accepted
    before = picture(root)
    refused = run_prc("apply", run.folder, "--only", "a.py", "--yes", cwd=root)
    assert (refused.returncode, picture(root)) == (3, before) and "prc prove" in refused.stderr
    again = run_prc("prove", run.folder, "--only", "a.py", "--scanner", "ruff", "--rules", "W291", cwd=root)
    assert (again.returncode, picture(root)) == (0, before) and "Fixed 2 of 2" in again.stdout
    prc.clean(target=root, state_dir=state)
    assert not any((state / "options").iterdir())


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_run_is_applied_to_its_own_project_wherever_the_caller_stands(tmp_path, monkeypatch, elsewhere):
    root = write(tmp_path / "p", {"a.py": "a = 1"})
    monkeypatch.chdir(twin := shutil.copytree(root, tmp_path / "twin"))
    run = prc.fix(root, state_dir=tmp_path / "other" if elsewhere else None)
    prc.apply(run if elsewhere else prc.load(run.run_id))
    assert ((root / "a.py").read_text(), (twin / "a.py").read_text()) == ("a = 1\n", "a = 1")
