"""A --rescan-command may run the project, so it gets only what the operator grants."""

import json
import socket
import subprocess
import sys

import pytest

from tests.setups.support import project
from tests.support import need, run_prc, write

SCAN = ["ruff", "check", "--isolated", "--no-cache", "--select=E712", "--output-format=sarif", "app.py"]


def rescan(tmp_path, code, *flags):
    """Fix with a scanner that runs `code` first."""
    need("bwrap"), need("ruff")
    root = project(tmp_path / "project", "pass")
    (tmp_path / "r.sarif").write_bytes(subprocess.run(SCAN, cwd=root, capture_output=True).stdout)
    write(tmp_path, {"scan.py": f"import os, socket, sys\n{code}\nos.execvp(sys.argv[1], sys.argv[1:])"})
    command = " ".join([sys.executable, f"{tmp_path}/scan.py", *SCAN])
    given = ["--findings", tmp_path / "r.sarif", "--rescan-command", command, "--unsafe-fixes"]
    return run_prc("fix", root, *given, "--format=json", *flags)


def statuses(done):
    return [outcome["status"] for outcome in json.loads(done.stdout)["outcomes"]]


def test_it_reaches_no_file_or_variable_of_the_host(tmp_path, monkeypatch):
    monkeypatch.setenv("SCANNER_TOKEN", "dummy")
    notes = write(tmp_path / "outside", {"notes": "mine"}) / "notes"
    code = f"os.system('rm {notes}'); assert 'SCANNER_TOKEN' not in os.environ"
    assert statuses(rescan(tmp_path, code, "--test-env=SCANNER_TOKEN")) == ["verified"]
    assert notes.exists()


@pytest.mark.parametrize("granted", [True, False])
def test_the_operator_grants_the_network_and_variables(granted, tmp_path, monkeypatch):
    monkeypatch.setenv("SCANNER_LOGIN", "plain dummy words")
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = "print(os.environ['SCANNER_LOGIN'], file=sys.stderr)\n"
        code += f"socket.socket().connect_ex({server.getsockname()}) and sys.exit('no server')"
        done = rescan(tmp_path, code, "--rescan-env=SCANNER_LOGIN", *granted * ["--rescan-network"])
    assert ("verified" in statuses(done)) == granted
    assert ("--rescan-network" in done.stdout) != granted
    assert "dummy words" not in done.stdout + done.stderr
