"""The project's own production-readiness.yaml: read by default, and only to restrict."""

import pytest

import prc
from prc.errors import InputError, PolicyError
from prc.model.options import RunOptions
from prc.policy.rules import LOOP, load_policy
from tests.support import commit, run_prc, write

OWN = "production-readiness.yaml"
UNENDED = dict.fromkeys(("a.py", "legacy/b.py"), "a = 1")


def changed(project, **options):
    return [change.path for change in prc.fix(project, profile="prc/hygiene", **options).changes]


@pytest.mark.parametrize("name", [OWN, "Production-Readiness.yml"])
def test_an_exclusion_holds_with_no_flag(tmp_path, name):
    assert changed(write(tmp_path, UNENDED | {name: "components: {exclude: [legacy/]}\n"})) == ["a.py"]


def test_a_named_config_cannot_undo_it(tmp_path):
    project = write(tmp_path / "p", UNENDED | {OWN: "components: {exclude: [legacy/]}\n"})
    write(tmp_path, {"c.yaml": "components: {exclude: ['!legacy/']}\n"})
    assert changed(project, config=tmp_path / "c.yaml") == ["a.py"]


def test_it_holds_for_a_subfolder_of_its_repository(tmp_path):
    files = {f"svc/{path}": text for path, text in UNENDED.items()}
    commit(write(tmp_path, files | {OWN: "components: {exclude: [/svc/legacy/, /a.py]}\n"}))
    assert changed(tmp_path / "svc") == ["a.py"]


def test_it_can_disable_fixing_and_says_where(tmp_path):
    done = run_prc("fix", cwd=write(tmp_path, UNENDED | {OWN: "remediation: {enabled: false}\n"}))
    assert (done.returncode, OWN in done.stderr) == (5, True)


def test_a_suppression_holds(tmp_path):
    write(tmp_path, {"a.py": "import os\n", OWN: "suppressions: [{rule: F401, reason: kept}]\n"})
    run = prc.fix(tmp_path, scanners=["ruff"], rules="F401")
    assert ([outcome.status for outcome in run.outcomes], run.changes) == (["suppressed"], ())


def test_it_lowers_a_limit_and_neither_raises_one_nor_chooses_a_profile(tmp_path):
    text = "remediation: {max_files: 2, max_changed_lines: 900}\nassessment: {profile: prc/hygiene}\n"
    write(tmp_path, {OWN: text})
    own, named = (load_policy(tmp_path, RunOptions(config=file), LOOP) for file in (None, tmp_path / OWN))
    assert (own.limits.max_files, own.limits.max_changed_lines) == (2, LOOP.max_changed_lines)
    assert own.profile != named.profile
    assert own.notes[0].endswith("max_changed_lines, profile.")
    assert (named.limits.max_changed_lines, named.notes) == (900, ())
    assert own.way_to_raise({"max_changed_lines": 300}) == "--max-changed-lines 300"
    assert own.way_to_raise({"max_files": 30}) == f"max_files: 30 in {tmp_path / OWN} and --max-files 30"
    with pytest.raises(PolicyError, match="above the ceiling of 2"):
        prc.fix(tmp_path, max_files=3)


def test_it_is_read_from_the_base_and_not_from_the_change(tmp_path):
    base = write(tmp_path / "base", {OWN: "remediation: {protected_paths: [a.py]}"})
    target = write(tmp_path / "changed", {OWN: ""})
    assert load_policy(target, RunOptions(), LOOP, base).guards.protects("a.py")


@pytest.mark.parametrize("files", [{OWN: "components: {exclud: [a]}"}, {f"{OWN}/a": ""}])
def test_one_that_cannot_be_read_stops_the_run(tmp_path, files):
    with pytest.raises(InputError, match=OWN):
        prc.fix(write(tmp_path, files))
