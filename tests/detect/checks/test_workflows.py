import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prc.detect.checks.assessed_tree import UnreadableError
from prc.detect.checks.yamltree import documents
from tests.detect.checks.support import result_of, verdict
from tests.support import tree_of

PATH = ".github/workflows/ci.yml"
SHA = "a1" * 20
GOOD = f"""on: push
permissions: {{}}
jobs:
  a: &job
    runs-on: linux
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@{SHA} # v4
      - uses: ./local
      - run: "echo uses: a/b@v1"
  b: *job
  c:
    uses: o/r/.github/workflows/x.yml@{SHA}
"""
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))


@pytest.mark.parametrize("data", [GOOD, "\ufeff" + GOOD.replace("\n", "\r\n"), GOOD.encode("utf-16")])
def test_a_good_workflow_passes_however_it_is_saved(tmp_path, data):
    assert {verdict(n, tmp_path, {PATH: data}) for n in (8, 11, 17, 18, 19, 20)} == {"pass"}


@pytest.mark.parametrize(
    ("number", "text", "expected"),
    [
        (8, GOOD.replace(SHA, "v4"), "fail :8 :13"),
        (8, "jobs: {a: {steps: [{uses: [x]}, 3]}}", "fail :1"),
        (11, "on: push\njobs:\n a: {permissions: read-all}\n b: {}\n", "fail :4"),
        (11, "permissions: {}\njobs:\n a: {permissions: write-all}\n", "fail :3"),
        (11, "permissions:\njobs:\n a: {}\n", "fail :3"),
        (11, "on: [workflow_call]\njobs:\n a: {}\n", "pass"),
        (17, "on: push\njobs:\n\ta: 1\n", "fail :3"),
        (17, "on: a\non: b\n", "fail :2"),
        (17, "a: 1\n---\nb: 2\n", "fail "),
        (17, b"name: caf\xe9\n", "fail "),
        (17, "a: &a [*a]\n", "fail :1"),
        (18, "on: push\njobs: []\n", "fail :2"),
        (18, "a: [\n", "unknown :2"),
        (19, GOOD.replace(": 5", ": 999"), "fail :6"),
        (19, GOOD.replace(": 5", ": ${{ inputs.limit }}"), "pass"),
        (19, "jobs:\n a:\n  runs-on: x\n", "fail :2"),
        (20, "on:\n  pull_request_target:\n", "manual_review :2"),
        (20, "'on': [push, pull_request_target]\n", "manual_review :1"),
        (20, "on: push # not pull_request_target\n", "pass"),
    ],
)
def test_rules(tmp_path, number, text, expected):
    assert verdict(number, tmp_path, {PATH: text}).replace(PATH, "") == expected


def test_composite_actions_are_pinned_too(tmp_path):
    files = {PATH: GOOD, ".github/actions/a/action.yml": "runs:\n  steps:\n    - uses: a/b@main\n"}
    assert verdict(8, tmp_path, files) == "fail .github/actions/a/action.yml:3"


@pytest.mark.parametrize("text", [BOMB, "[" * 500 + "]" * 500, "- " * 10**6, "#" * 5 * 2**20], ids=len)
def test_yaml_past_the_limits_is_blocked(tmp_path, text):
    result = result_of(17, tree_of(tmp_path, {PATH: text}))
    assert (result.execution, result.assessment) == ("blocked", "unknown")


PIECES = [*"[]{},:-?\n\t'\"|>% ", "a", "&a ", "*a", "<<: ", "---", "!!x ", "!%ff ", '"\\ud800"', "\0", "~"]


@given(st.lists(st.sampled_from(PIECES)).map(lambda pieces: "".join(pieces).encode()) | st.binary())
def test_any_bytes_give_documents_or_a_reason(data):
    with contextlib.suppress(UnreadableError):
        assert None not in documents(data)
