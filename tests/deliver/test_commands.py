import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import yaml

from prc.deliver import api
from tests.deliver.runs import UNTIDY, hygiene, python
from tests.support import REPOSITORY, commit, git, need, picture, write

MAIN = "import sys; from prc.cli.main import main; sys.exit(main())"


def prc(*arguments, **options):
    child = python(MAIN, *arguments, stdin=subprocess.DEVNULL, **options)
    out, err = child.communicate()
    return child.returncode, out + err


def on_terminal(typed, *arguments):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    env = os.environ | {"PYTHONPATH": str(REPOSITORY), "NO_COLOR": "1"}
    done = subprocess.run(
        [sys.executable, "-c", MAIN, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=env
    )
    os.write(theirs, b"<end>")
    shown = b""
    while not shown.endswith(b"<end>"):
        shown += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    return done.returncode, shown


def test_without_a_terminal_only_yes_goes_ahead(project):
    run = hygiene(project)
    before = picture(project)
    code, said = prc("apply", cwd=project)
    assert (code, "--yes" in said, picture(project)) == (5, True, before)
    code, said = prc("apply", "--yes", "--format=json", cwd=project)
    assert (code, json.loads(said)["run_id"]) == (0, run.run_id)
    assert re.search(f"{run.run_id[:12]}.* applied", prc("runs", cwd=project)[1])
    write(project, {"a.py": "mine"})
    assert prc("restore", "--yes", cwd=project)[0] == 5
    assert prc("restore", "--yes", "--overwrite", "a.py", cwd=project)[0] == 0
    assert picture(project) == before
    (run.folder / "attempt-001/fine.py").write_text("")
    assert prc("verify", cwd=project)[0] == 8
    assert prc("clean", "--backups", cwd=project) == (0, "Removed 2 folders.\n")


def test_a_terminal_is_asked_and_gets_no_escapes(project):
    name = "\x1b[2J.py"
    run = hygiene(project, {name: "a = '\x1b]0;x\x07'"})
    for typed, arguments, code, ended in (
        (b"\n", ["apply"], 5, False),
        (b"y\n", ["apply"], 0, True),
        (b"", ["show", "--format=diff"], 0, True),
        (b"y\n", ["restore"], 0, False),
    ):
        got, shown = on_terminal(typed, *arguments, run.run_id)
        assert (got, (project / name).read_text().endswith("\n")) == (code, ended)
        assert b"\x1b" not in shown and b"+a = '\\x1b" in shown
    assert prc("show", run.run_id, "--format=diff")[1].encode() == api.show(run, "diff")


def test_the_nightly_workflow_passes_actionlint():
    done = subprocess.run(
        [need("actionlint"), "docs/nightly.yml"], cwd=REPOSITORY, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


GH = """
import json, pathlib, sys
log = pathlib.Path(sys.argv[0]).with_name("calls")
is_open = log.exists() and '"create"' in log.read_text()
print(json.dumps(sys.argv[1:]), file=log.open("a"))
requests = [{"url": "https://forge.example/pull/7", "isCrossRepository": True}]
requests += [{"url": "https://forge.example/pull/1", "isCrossRepository": False}] * is_open
print(json.dumps(requests) if sys.argv[2] == "list" else "https://forge.example/pull/1")
"""


def test_the_nightly_workflow_keeps_one_pull_request_and_drops_no_commit_of_a_person(project, tmp_path):
    """Its own scripts, with folders for runners, a bare repository and a stand-in for gh."""
    jobs = yaml.safe_load((REPOSITORY / "docs/nightly.yml").read_text())["jobs"]
    scripts = {step["id"]: step["run"] for job in jobs.values() for step in job["steps"] if "id" in step}
    git(
        tmp_path,
        "clone",
        "--quiet",
        "--bare",
        str(commit(write(project, UNTIDY))),
        remote := tmp_path / "remote.git",
    )
    keys, programs = api.keygen(), write(tmp_path / "bin", {"gh": (f"#!{sys.executable}{GH}", 0o755)})
    env = os.environ | {
        "PATH": f"{programs}:{sys.prefix}/bin:{os.environ['PATH']}",
        "SIGNING_KEY": Path(keys.private_key).read_text(),
        "PUBLIC_KEY": Path(keys.public_key).read_text(),
        "FIX_OPTIONS": "--profile prc/hygiene",
    }

    def run_job(name, night, files):
        runner = write(tmp_path / night / name, files)
        git(runner, "clone", "--quiet", "--depth=1", f"file://{remote}", "checkout")
        own = {"RUNNER_TEMP": runner, "GITHUB_OUTPUT": runner / "out", "PRC_STATE_DIR": runner / "state"}
        argv = ["bash", "-ec", scripts[name]]
        return subprocess.run(argv, cwd=runner / "checkout", env=env | own, capture_output=True, text=True)

    def run_night(night):
        git(commit(write(project, {f"{night}.py": "x = 1"})), "push", "--quiet", remote, "main")
        assert (done := run_job("prove", night, {})).returncode == 0, done.stderr
        runner = tmp_path / night / "prove"
        assert (runner / "out").read_text() == "fixed=true\n"
        (runner / "run").rename(runner / "unreachable")
        return run_job("deliver", night, {"run.tar": (runner / "run.tar").read_bytes()})

    for night in ("first", "second"):
        assert "pull/1" in (done := run_night(night)).stdout, done.stderr
        assert git(remote, "show", f"prc/nightly:{night}.py") == "x = 1\n"
    assert git(remote, "branch", "--format=%(refname:short)").split() == ["main", "prc/nightly"]
    git(tmp_path, "clone", "--quiet", "--branch=prc/nightly", remote, "theirs")
    git(write(tmp_path / "theirs", {"a.py": "a = 2\n"}), "commit", "--quiet", "--all", "--amend", "--no-edit")
    git(tmp_path / "theirs", "push", "--quiet", "--force")
    assert "someone has committed" in run_night("third").stderr
    assert git(remote, "show", "prc/nightly:a.py") == "a = 2\n"

    calls = [json.loads(line) for line in (programs / "calls").read_text().splitlines()]
    assert [call[1] for call in calls] == ["list", "create", "list", "edit"] and calls[3][2].endswith("/1")
    quiet = {"HOME": str(tmp_path), "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0", "DO_NOT_TRACK": "1"}
    for call in calls[2:]:
        manual = subprocess.check_output([need("gh"), "help", *call[:2]], env=quiet, text=True)
        assert all(f" {word.partition('=')[0]} " in manual for word in call if word.startswith("--"))
        assert call[1] == "edit" or "isCrossRepository" in manual
