"""A scanner that only the project's environment has runs in the sandbox."""

import os
from pathlib import Path

import pytest

import prc
from tests.findings.support import found
from tests.support import need, write

RULE = "rules:\n- {id: B307, pattern: eval(...), message: eval, languages: [python], severity: ERROR}\n"


@pytest.mark.parametrize("name", ["bandit", "semgrep"])
def test_it_needs_no_activation(tmp_path, monkeypatch, name):
    need("bwrap")
    program = Path(need(name))
    others = [folder for folder in os.get_exec_path() if not Path(folder, name).exists()]
    monkeypatch.setenv("PATH", os.pathsep.join(others))
    root = write(tmp_path, {"a.py": "eval(input())\n", ".semgrep.yml": RULE})
    scan = prc.scan(root, scanners=[name], verifier_env=program.resolve().parents[1])
    assert (found(scan), scan.gaps) == ([("a.py", "B307")], ())
    assert scan.scanners[0].origin == "the project's environment"
