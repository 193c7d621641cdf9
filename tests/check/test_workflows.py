"""Which edits to a workflow need no person."""

import pytest

import prc
from prc.gates.change.workflows import only_updates
from tests.check.support import told
from tests.support import commit, write

PATH = ".github/workflows/ci.yml"
OLD = """on: push
jobs:
  test:
    runs-on: ubuntu-22.04
    strategy:
      matrix:
        python: ["3.9", "3.10"]
    steps:
      - uses: actions/checkout@v4
      - uses: other/action@1234567890123456789012345678901234567890
      - uses: actions/setup-node@v4
        with: {node-version: 20, retries: 1}
      - run: pytest --cov-fail-under 90
"""


@pytest.mark.parametrize(("old", "new", "is_update"), [
    ('"3.10"', '"3.10", "pypy3.11"', True),
    ("checkout@v4", "checkout@v5.1", True),
    ("22.04", "24.04", True),
    ("version: 20", "version: '22.x'", True),
    ("on: push", "# When\non: push", True),
    ('"3.9", ', "", False),
    ('"3.10"', '"3.10", "$(make)"', False),
    ("checkout@v4", "checkout@v3", False),
    ("checkout@v4", "checkout@main", False),
    ("actions/checkout", "other/checkout", False),
    ("action@1", "action@2", False),
    ("retries: 1", "retries: 5", False),
    ("under 90", "under 91", False),
    ("on: push", "on: push\npermissions: write-all", False),
    (OLD, "", False),
])  # fmt: skip
def test_only_newer_versions_are_an_update(old, new, is_update):
    assert only_updates(OLD.encode(), OLD.replace(old, new).encode()) == is_update


def test_an_update_needs_a_person_only_if_the_config_protects_it(tmp_path):
    root, newer = commit(write(tmp_path / "p", {PATH: OLD})), {PATH: OLD.replace("@v4", "@v5")}
    assert prc.check(write(root, newer)).accepted
    config = "remediation:\n  protected_paths: [.github/]\n"
    commit(write(root, {PATH: OLD, "production-readiness.yaml": config}))
    assert told(prc.check(write(root, newer))) == ["protected_path"]
