import os
import pickle
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from attrs.exceptions import FrozenInstanceError
from hypothesis import given, settings
from hypothesis import strategies as st

from prc.engine.api import fix, plan, remediate, scan
from prc.errors import Cancelled, InputError, PolicyError
from prc.model.contract import Check
from prc.model.verdict import passed
from prc.records import store
from prc.records.state import state_folder
from tests.support import REPOSITORY, commit, git, picture, valid, write

HYGIENE = {"profile": "prc/hygiene"}


@pytest.fixture
def project(tmp_path):
    return write(
        tmp_path / "project", {"a.py": "x = 1", "b.py": b"p = 1\r\nq = 2", "run.sh": ("true\n", 0o2775)}
    )


def configured(project, text):
    return {"config": write(project, {"policy.yaml": text}) / "policy.yaml"}


def test_fixes_compose_in_sibling_candidates(project, tmp_path):
    before = picture(project)
    run = fix(project, candidate_root=tmp_path / "run", **HYGIENE)
    assert run.terminal_state == "profile_satisfied"
    assert [Path(c.candidate_path) for c in run.candidates] == [
        tmp_path / f"run/attempt-00{n}" for n in (1, 2)
    ]
    assert run.candidates[0].contract.suffixes == {"a.py": "\n", "b.py": "\r\n"}
    assert [c.contract.max_files for c in run.candidates] == [20, 18]
    assert (run.usage.attempts, run.usage.changed_files, run.usage.changed_lines) == (2, 3, 2)
    assert picture(Path(run.result_workspace)) == {
        "a.py": (stat.S_IFREG | 0o644, b"x = 1\n"),
        "b.py": (stat.S_IFREG | 0o644, b"p = 1\r\nq = 2\r\n"),
        "run.sh": (stat.S_IFREG | 0o2755, b"true\n"),
    }
    assert picture(project) == before
    assert (
        store.locate(state_folder(), None, project)
        == store.locate(state_folder(), run.run_id[:8], tmp_path)
        == tmp_path / "run"
    )


def test_what_is_not_plain_source_is_left_alone_and_counted(tmp_path):
    files = {"wide.py": "x\n".encode("utf-16"), "vendor/v.js": "f()", "tail.sh": "echo a \\", "empty.py": ""}
    run = fix(write(tmp_path / "p", {**files, "a.py": "x"}), **HYGIENE)
    assert [change.path for change in run.changes] == ["a.py"]
    assert sum(run.final_run.results[0].left_out.values()) == 4


def test_every_unresolved_result_has_a_reason(project):
    run = fix(commit(project))
    assert run.terminal_state == "machine_work_complete"
    unresolved = [
        r.assertion_id for r in run.final_run.results if r.assessment not in ("pass", "not_applicable")
    ]
    assert [item.assertion_id for item in run.remaining] == unresolved
    assert {item.reason_code for item in run.remaining} == {"detect_explain_only", "agent_proposal_required"}
    assert all(item.finding_id and item.finding_fingerprint for item in run.remaining)
    assert run.final_run.inventory.git_commit == git(project, "rev-parse", "HEAD").strip()


@pytest.mark.parametrize(
    ("limit", "fixed", "flag"),
    [
        ({"max_files": 1}, "022", "--max-files 2"),
        ({"max_changed_lines": 1}, "022", "--max-changed-lines 2"),
        ({"max_files": 2}, "014", "--max-files 3"),
        ({"max_attempts": 1}, "014", "--max-attempts 2"),
    ],
)
def test_a_fix_over_the_budget_is_skipped_and_the_others_go_on(project, limit, fixed, flag):
    run = fix(project, **HYGIENE, **limit)
    assert run.terminal_state == "stopped_by_policy_or_budget"
    assert [attempt.assertion_id[-3:] for attempt in run.attempts] == [fixed]
    assert flag in run.stop_reasons[0]
    assert [item.reason_code for item in run.remaining] == ["budget_exhausted"]


def test_the_candidate_root_is_created_only_for_an_attempt(project, tmp_path):
    options = configured(project, "remediation: {protected_paths: ['A.PY', '*.sh']}")
    run = fix(project, candidate_root=tmp_path / "run", **HYGIENE, **options)
    assert not (tmp_path / "run").exists()
    assert "a.py" in run.stop_reasons[0]
    assert store.load(run.folder).original_unchanged


def test_a_plan_creates_nothing(project, tmp_path):
    steps = valid(plan(project, candidate_root=tmp_path / "run", max_files=2, **HYGIENE), "plan").steps
    assert [(step.action, step.paths) for step in steps] == [
        ("fix", ("a.py", "b.py")),
        ("leave", ("run.sh",)),
    ]
    assert not (tmp_path / "run").exists()
    assert not any(state_folder().iterdir())


def test_the_config_is_bound_into_the_contract(project):
    text = "project: {id: shop}\nremediation: {max_attempts: 7, max_files: 4, protected_paths: [docs/]}\n"
    options = configured(project, text + "components: {exclude: [{path: b.py, rationale: theirs}]}")
    contract = remediate(project, **options).candidate.contract
    assert (contract.project_id, contract.max_attempts, contract.max_files) == ("shop", 7, 4)
    assert contract.allowed_paths == ("a.py",)
    assert {"docs/", "policy.yaml", ".git/"} <= set(contract.protected_paths)
    assert len(contract.configuration_digest) == 64


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("remediation: {enabled: false}", {}, "enabled is false"),
        ("remediation: {max_files: 3}", {"max_files": 4}, "above the ceiling of 3"),
        ("execution: {max_duration_seconds: 9}", {"max_duration_seconds": 10}, "above the ceiling of 9"),
        ("assessment: {profile: prc/core-repository}", HYGIENE, "requires the profile"),
        ("assessment: {source_ref: " + "a" * 40 + "}", {}, "is for the commit"),
        ("remediation: {max_files: 1}", {}, "max_files: 2 in .*policy.yaml"),
        ("", {"assertion": "PRC-A-CORE-001"}, "no deterministic fixer"),
        ("components: {exclude: ['*.py']}", {}, "does not fail"),
    ],
)
def test_policy_denials(project, text, options, message):
    with pytest.raises(PolicyError, match=message):
        remediate(project, **options, **configured(project, text))
    assert not store.listed(state_folder())


def test_destinations_must_be_new_and_outside(project, tmp_path, monkeypatch):
    (tmp_path / "alias").symlink_to(project)
    for place, message in (
        ("project", "exists"),
        ("no/such", "parent"),
        ("alias/inner", "inside the project"),
    ):
        with pytest.raises(InputError, match=message):
            remediate(project, candidate_dir=tmp_path / place)
    monkeypatch.setenv("PRC_STATE_DIR", str(project / "state"))
    with pytest.raises(InputError, match="PRC_STATE_DIR"):
        fix(project)


def test_a_catalog_can_be_replaced_and_is_protected(project):
    shutil.copytree(REPOSITORY / "catalog", project / "catalog")
    profile = project / "catalog/profiles/hygiene.yaml"
    profile.write_text(profile.read_text().replace("prc/hygiene", "prc/tidy"))
    run = fix(project, catalog_root=project, profile="prc/tidy")
    assert (run.profile_id, run.accepted) == ("prc/tidy", True)
    assert "catalog" in run.protected_paths


@pytest.mark.parametrize(("error", "state"), [(KeyboardInterrupt, "cancelled"), (ZeroDivisionError, "error")])
def test_whatever_ends_a_run_its_record_is_written(project, error, state):
    def judge(case):
        if case.contract.attempt == 2:
            raise error
        return passed("fine")

    with pytest.raises(Cancelled if state == "cancelled" else error):
        fix(project, gates=[Check("mine", judge)], **HYGIENE)
    run = store.load(store.locate(state_folder(), None, project))
    assert (run.terminal_state, len(run.candidates), run.accepted) == (state, 1, True)
    assert not (run.folder / "attempt-002").exists()


def test_the_library_is_quiet_thread_safe_and_returns_frozen_picklable_values(project, capfd):
    write(project, {f"many/{n}.py": "\n" for n in range(900)})
    folder = os.getcwd()
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: fix(project, **HYGIENE), range(4)))
    assert len({run.final_inventory_digest for run in runs}) == 1
    assert len({run.folder for run in runs}) == 4
    for result in (runs[0], valid(scan(project), "scan"), plan(project)):
        assert pickle.loads(pickle.dumps(result)) == result
        with pytest.raises(FrozenInstanceError):
            result.schema_version = ""
    assert (os.getcwd(), *capfd.readouterr()) == (folder, "", "")


NAMES = st.sampled_from(
    ["a.py", "B.js", "c d.go", "-e.sh", "f\n.c", "é.rs", "caf\udce9.py", "notes.txt", "g.bin"]
)
FILES = st.dictionaries(
    st.tuples(st.sampled_from(["", "src/", "src/deep/"]), NAMES).map("".join),
    st.tuples(
        st.lists(st.sampled_from([b"x", b"\n", b"\r\n", b"\r", b"\xff", b" "]), max_size=5).map(b"".join),
        st.sampled_from([0o644, 0o600, 0o444, 0o664, 0o777, 0o2775]),
    ),
    max_size=8,
)


@settings(max_examples=40)
@given(FILES, st.booleans())
def test_random_trees(tmp_path_factory, files, in_git):
    files = {path: value for path, value in files.items() if os.uname().sysname == "Linux" or path.isascii()}
    roots = [write(tmp_path_factory.mktemp("tree") / name, files) for name in ("one", "other")]
    for root in roots:
        (root / "loop").symlink_to(".")
        if in_git:
            commit(root)
    before = picture(roots[0])
    run, elsewhere = (fix(root, **HYGIENE) for root in roots)
    assert picture(roots[0]) == before
    assert run.terminal_state == "profile_satisfied"

    suffixes = {p: s for c in run.candidates for p, s in (c.contract.suffixes or {}).items()}
    expected = {
        path: (mode & ~0o022, content + suffixes.get(path, "").encode()) if path in files else (mode, content)
        for path, (mode, content) in before.items()
    }
    assert picture(Path(run.result_workspace)) == expected
    assert set(suffixes) == {
        path
        for path, (data, _) in files.items()
        if data[-1:] not in b"\n" and not path.endswith((".txt", ".bin"))
    }

    shutil.copytree(run.result_workspace, again := tmp_path_factory.mktemp("tree") / "again", symlinks=True)
    assert fix(again, **HYGIENE).attempts == ()

    def ids(run):
        return [
            (c.contract.task_id, c.contract.finding_id, c.change_id, c.candidate_inventory_digest)
            for c in run.candidates
        ]

    assert ids(run) == ids(elsewhere)
