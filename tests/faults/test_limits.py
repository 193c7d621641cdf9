"""Input past a limit is refused by the real command, in less memory than holding it would take."""

import json
import os
import pkgutil
import re

import pytest

from prc.inputs import MIB
from tests.support import FIXTURES, REPOSITORY, write

DRAFT = {
    "finding_id": "a" * 64,
    "finding_fingerprint": "b" * 64,
    "goal": "Add a test.",
    "relevant_paths": ["app.py"],
    "allowed_paths": ["test_app.py"],
}
READERS = {
    "config": ("scan --config FILE", 3, "1 MiB"),
    "catalog": ("scan --catalog-root ../catalog", 3, "1 MiB"),
    "findings": ("scan --findings FILE", 3, "512 MiB"),
    "patch": ("remediate-proposal --assertion CORE-001 --patch FILE", 3, "32 MiB"),
    "task": ("remediate-proposal --task FILE --output FILE", 3, "8 MiB"),
    "output": ("remediate-proposal --task ../task.json --output FILE", 4, "0.25 MiB"),
    "record": ("show FILE", 3, "1024 MiB"),
}


@pytest.fixture
def read(rig):
    rig.prefix = ["sh", "-c", 'ulimit -v 400000; exec "$@"', "sh"]

    def run(kind, content=b"", size=None, source=None):
        if kind == "output":
            draft = write(rig.root, {"draft.json": json.dumps(DRAFT)}) / "draft.json"
            (rig.root / "task.json").write_text(
                rig.start("provider", "seal-task", "--file", draft).stdout.read()
            )
        file = write(rig.root / "catalog" / "profiles", {"input.yaml": content}) / "input.yaml"
        if size:
            os.truncate(file, size)
        return rig.run(*(source or file if word == "FILE" else word for word in READERS[kind][0].split()))

    return run


@pytest.mark.parametrize("kind", READERS)
def test_a_file_over_its_size(read, kind):
    code, said = read(kind, size=1025 * MIB)
    assert (code, f"over the limit of {READERS[kind][2]}" in said) == (READERS[kind][1], True), said


@pytest.mark.parametrize("kind", ["config", "patch", "task", "output"])
def test_a_stream_without_end(read, kind):
    code, said = read(kind, source="/dev/zero")
    assert (code, "over the limit" in said) == (READERS[kind][1], True), said


@pytest.mark.parametrize("kind", [kind for kind in READERS if kind != "patch"])
def test_a_file_nested_too_deeply(read, kind):
    code, said = read(kind, "[" * 100_000 + "]" * 100_000)
    assert (code, "nested" in said) == (READERS[kind][1], True), said


@pytest.mark.parametrize("kind", ["task", "output"])
@pytest.mark.parametrize("depth", [400, 975])
def test_nesting_that_the_json_parser_still_takes(read, kind, depth):
    code, said = read(kind, '{"task_id": ' + "[" * depth + "]" * depth + "}")
    assert code == READERS[kind][1], said


def test_a_small_file_needs_no_room_for_its_limit(read):
    code, said = read("findings", (FIXTURES / "findings" / "snyk.json").read_bytes())
    assert (code, "SNYK-PYTHON-PYYAML-0001" in said) == (2, True), said  # it is for another project


def test_a_file_within_its_limit_and_over_the_memory(read):
    code, said = read("findings", size=500 * MIB)
    assert (code, "out of memory" in said) == (2, True), said


@pytest.mark.parametrize(
    ("row", "constant"),
    [
        ("Config", "policy.documents:MAX_BYTES"),
        ("Config", "policy.documents:MAX_DEPTH"),
        ("Findings file", "detect.imported.load:MAX_BYTES"),
        ("Patch", "patch.unified:MAX_PATCH_BYTES"),
        ("In a proposal", "patch.draft:MAX_FILE_BYTES"),
        ("In a proposal", "gates.anti_gaming.change:MAX_TEST_BYTES"),
        ("Task", "model.agent:MAX_GOAL_BYTES"),
        ("Task", "model.agent:MAX_TOTAL_INPUT_BYTES"),
        ("Record", "records.store:MAX_RECORD_BYTES"),
        ("Files and folders", "tree.walk:MAX_ENTRIES"),
        ("What an assertion parses", "detect.checks.assessed_tree:MAX_PARSED_BYTES"),
        ("File for Semgrep or re-attack", "gates.reattack.tracing.sources:LARGEST_FILE"),
        ("Finding that a model", "sources.planner.tasks:MAX_FINDING_LINES"),
        ("Output of a scanner", "process:MAX_OUTPUT_BYTES"),
        ("Git or `gh`", "deliver.repository:TIMEOUT_SECONDS"),
        ("Processes", "sandbox.local:OPEN_FILES"),
        ("Output and log", "testing.record:MAX_LOG_BYTES"),
    ],
)
def test_the_manual_states_the_limit_of_the_code(row, constant):
    value = pkgutil.resolve_name(f"prc.{constant}")
    stated = (REPOSITORY / "docs" / "limits.md").read_text().partition(f"\n| {row}")[2].split("|")[1]
    assert any(
        f" {text} " in re.sub("[,;] ", " ", stated)
        for text in (f"{value:,}", f"{value // 1024} KiB", f"{value // MIB:,} MiB")
    )
