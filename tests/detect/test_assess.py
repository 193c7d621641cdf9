import pickle
import re

import pytest
import yaml
from attrs import evolve

from prc import inputs
from prc.detect.assess import assess, findings_of, gate_state, summarize
from prc.detect.checks.registry import IMPLEMENTATIONS
from prc.model.finding import Subject
from prc.policy.catalog import load_profile
from prc.tree.snapshot import Snapshot
from tests.detect.checks.support import PROFILE
from tests.support import REPOSITORY, tree_of

FILES = {
    "app/a.py": ("x", 0o666),
    "app/package.json": '{"dependencies": {"a": "1"}}',
    "app/Dockerfile": "FROM a\n",
    "app/main.tf": "x\n",
    "app/pod.yaml": "apiVersion: v1\nkind: Pod\n",
    ".github/workflows/a.yml": "jobs: {a: {runs-on: x, uses: a@b}}\n",
    ".github/workflows/b.yml": "[\n",
}


def only(**changes):
    return evolve(PROFILE, assertions=(evolve(PROFILE.assertions[0], **changes),))


def test_results_follow_the_profile(tmp_path):
    tree = tree_of(tmp_path, FILES)
    results = assess(tree, PROFILE)
    assert [r.assertion_id for r in results] == [a.id for a in PROFILE.assertions]
    assert pickle.loads(pickle.dumps(results)) == results
    assert [r.assertion_id[-3:] for r in assess(tree, load_profile("prc/hygiene"))] == ["014", "022"]
    summary = summarize(tree, "shop")
    assert (summary.file_count, summary.source_files, summary.package_ecosystems) == (7, 1, ("node",))


def test_excluded_paths_are_never_offenders(tmp_path):
    tree = tree_of(tmp_path, FILES)
    assert {place.path for r in assess(tree, PROFILE) for place in r.locations} == set(FILES)
    assert not any(r.locations for r in assess(tree, PROFILE, FILES.__contains__))


def test_the_memo_changes_no_result_and_saves_reading(tmp_path, monkeypatch):
    memo = {}
    changed = FILES | {"app/a.py": "x\n", "app/Dockerfile": "FROM scratch\n"}
    for i, files in enumerate([FILES, changed | {"app/yarn.lock": "x"}, changed]):
        tree = tree_of(tmp_path / str(i), files)
        expected = assess(tree, PROFILE)
        assert assess(tree, PROFILE, memo=memo) == expected
    monkeypatch.delattr(Snapshot, "read")
    assert assess(tree, PROFILE, memo=memo) == expected


def test_implementations_of_a_users_catalog(tmp_path):
    tree = tree_of(tmp_path, {"docs/Runbook.md": "x"})
    (unknown,) = assess(tree, only(implementation_id="acme.check@1"))
    assert (unknown.execution, unknown.assessment) == ("blocked", "unknown")
    for path, expected in (("docs/runbook.md", "pass"), ("runbook.md", "fail")):
        profile = only(implementation_id="prc.native.file-present@0.1", parameters={"paths": [path]})
        assert assess(tree, profile)[0].assessment == expected


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([{"gate": "advisory", "severity": "critical"}], "profile_satisfied"),
        ([{"severity": "high"}, {"assessment": "unknown", "execution": "error"}], "no_go"),
        ([{"gate": "no-go"}], "no_go"),
        ([{}, {"assessment": "unknown", "execution": "blocked"}], "environment_blocked"),
        ([{}, {"assessment": "manual_review"}], "assessment_incomplete"),
        ([{"assessment": "manual_review"}], "machine_work_complete_manual_evidence_remaining"),
    ],
)
def test_gate_state(tmp_path, changes, expected):
    (failure,) = assess(tree_of(tmp_path, {}), only())
    results = [evolve(failure, **change) for change in changes]
    assert gate_state(results, PROFILE) == expected
    strict = evolve(PROFILE, allow_manual_remaining=False)
    assert gate_state(results, strict) == ("assessment_incomplete" if "manual" in expected else expected)


def test_ids_survive_a_move_and_fingerprints_an_edit(tmp_path):
    def finding(name, files, kind="repository"):
        tree = tree_of(tmp_path / name, files)
        (found,) = findings_of(
            assess(tree, load_profile("prc/hygiene")), Subject(kind, name, tree.inventory.digest)
        )
        return found

    first, edited = finding("a", {"a.py": "x"}), finding("c", {"b.py": "x"})
    assert first.id == finding("b", {"a.py": "x"}).id != edited.id
    assert first.fingerprint == edited.fingerprint
    assert finding("a", {}, "project").fingerprint != finding("b", {}, "project").fingerprint


def test_the_catalog_fits_its_schemas_also_in_full_form():
    catalog = yaml.safe_load((REPOSITORY / "catalog/assertions/core-repository.yaml").read_bytes())
    assert {entry["implementation_id"] for entry in catalog["assertions"]} == set(IMPLEMENTATIONS)
    catalog["assertions"][0] |= {"revision": 1, "applicability": "true", "evidence_required": [{"kind": "a"}]}
    assert inputs.violation(catalog, "assertions") is None
    catalog["assertions"][0]["implementation_id"] = "prc.native.file-present@0.1"
    assert "parameters" in inputs.violation(catalog, "assertions").message
    for path in (REPOSITORY / "catalog/profiles").iterdir():
        assert inputs.violation(yaml.safe_load(path.read_bytes()), "profile") is None


def test_no_two_modules_claim_one_implementation():
    sources = "".join(file.read_text() for file in REPOSITORY.glob("prc/detect/checks/*.py"))
    assert sorted(re.findall(r'"(prc\.native\.[^"]+)":', sources)) == sorted(IMPLEMENTATIONS)


def test_the_manual_lists_the_catalog():
    rows = re.findall(r"(?m)^\| (\d{3}) \| `(.*?)` \| (.*?) \|", (REPOSITORY / "docs/checks.md").read_text())
    assert [(f"PRC-A-CORE-{n}", f"prc.native.{name}", rank) for n, name, rank in rows] == [
        (a.id, a.implementation_id, f"{a.severity}, {a.gate}, {a.remediation_class}")
        for a in PROFILE.assertions
    ]
