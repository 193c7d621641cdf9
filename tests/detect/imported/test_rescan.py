import functools
import json
import shlex
import subprocess

import pytest

from prc.errors import UnavailableError
from prc.model.finding import ScanReport
from prc.sandbox.choose import open_sandbox
from tests.detect.scanners.support import candidate, labels, opened, scan
from tests.sandbox.support import options_for
from tests.support import picture, tree_of

RUFF = "ruff check --isolated --output-format=sarif --select="


@pytest.fixture
def tree(tmp_path):
    files = {
        "a.py": "import os\n",
        "b.py": "import re\nx = f''\n",
        "clean.py": "",
        "scan.sh": (f"#!/bin/sh\n{RUFF}F401", 0o755),
    }
    tree = tree_of(tmp_path / "project", files)
    done = subprocess.run(shlex.split(f"{RUFF}F401 --no-cache"), cwd=tree.root, capture_output=True)
    (tmp_path / "log").write_bytes(done.stdout)
    return tree


def rescan(tree, command, text="x = 1\n"):
    sandbox = functools.partial(open_sandbox, options_for("bwrap", verifier_env="/usr"), tree)
    scanner = opened(tree, findings=tree.root.parent / "log", rescan_command=command, sandbox=sandbox)
    assert labels(scan(scanner, tree)) == ["F401 at a.py:1", "F401 at b.py:1"]
    copy = candidate(tree, tree.root.parent / "copy", {"a.py": text})
    before = picture(tree.root), picture(copy.root)
    report = scan(scanner, copy, ["a.py"])
    assert (picture(tree.root), picture(copy.root)) == before
    return report


def test_without_a_command_nothing_can_be_told(tree):
    assert rescan(tree, None) == ScanReport(findings=(), scanned=frozenset())


@pytest.mark.parametrize("output", ["", " --output-file={output}"])
def test_a_rescan_shows_what_is_gone_and_what_is_new(tree, output):
    report = rescan(tree, f"{RUFF}F{output}", "print(unknown)\n")
    assert labels(report) == ["F821 at a.py:1", "F401 at b.py:1"]  # F541 was there before, unlisted
    assert report.scanned == {"a.py", "b.py", "clean.py"}


@pytest.mark.parametrize(("arguments", "scanned"), [("E711", set()), ("F401 b.py", {"b.py", "clean.py"})])
def test_a_command_speaks_only_for_files_whose_findings_it_reproduces(tree, arguments, scanned):
    report = rescan(tree, RUFF + arguments)
    assert report.scanned == scanned and "misses its findings" in report.unreadable["a.py"]


def test_the_report_still_speaks_for_an_unchanged_file_whose_findings_the_command_misses(tree):
    report = rescan(tree, f"{RUFF}F401 a.py")
    assert (labels(report), report.unreadable) == (["F401 at b.py:1"], {}) and "b.py" in report.scanned


def test_a_file_that_stopped_parsing_is_not_scanned_even_if_the_scanner_is_silent(tree):
    script = f"grep -q def a.py && rm a.py; {RUFF}F401"
    report = rescan(tree, ["sh", "-c", script], "import os\ndef (\n")
    assert "a.py" not in report.scanned and report.unreadable == {"a.py": "syntax error"}


UNFINISHED = {
    "tool": {"driver": {"name": "ruff"}},
    "results": [],
    "invocations": [{"executionSuccessful": False}],
}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["sh", "-c", "echo hunter2; echo no licence >&2; exit 3"], "exited with 3: no licence"),
        (["true", "{output}"], "it wrote none"),
        (["echo", json.dumps({"runs": [UNFINISHED]})], "did not finish"),
        (["no-such-scanner"], "not installed"),
    ],
)
def test_a_failed_command_is_an_error(tree, command, message):
    with pytest.raises(UnavailableError, match=message) as caught:
        rescan(tree, command)
    assert "hunter2" not in str(caught.value)


def test_the_command_can_be_a_script_of_the_project(tree, monkeypatch):
    monkeypatch.chdir(tree.root)
    assert labels(rescan(tree, "./scan.sh ruff")) == ["F401 at b.py:1"]
