import json
import os
import pty
import re
import subprocess
import sys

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


def test_the_nightly_workflow_delivers(project, tmp_path):
    """Its own scripts, with two folders for two runners, a bare repository and a stand-in for gh."""
    jobs = yaml.safe_load((REPOSITORY / "docs/nightly.yml").read_text())["jobs"]
    scripts = {step["id"]: step["run"] for job in jobs.values() for step in job["steps"] if "id" in step}
    git(tmp_path, "clone", "--quiet", "--bare", str(commit(write(project, UNTIDY))), "remote.git")
    keys = api.keygen()
    programs = {"gh": ("#!/bin/sh\necho opened\n", 0o755), "prc": (f"#!{sys.executable}\n{MAIN}\n", 0o755)}
    env = os.environ | {
        "PATH": f"{write(tmp_path / 'bin', programs)}:{os.environ['PATH']}",
        "PYTHONPATH": str(REPOSITORY),
    }
    with open(keys.private_key) as private, open(keys.public_key) as public:
        env |= {
            "SIGNING_KEY": private.read(),
            "PUBLIC_KEY": public.read(),
            "FIX_OPTIONS": "--profile prc/hygiene",
        }
    for job in ("prove", "deliver"):
        runner = write(
            tmp_path / job, {"run.tar": (tmp_path / "prove/run.tar").read_bytes()} if job == "deliver" else {}
        )
        git(runner, "clone", "--quiet", "--depth=1", f"file://{tmp_path}/remote.git", "checkout")
        env |= {
            "RUNNER_TEMP": str(runner),
            "GITHUB_OUTPUT": str(runner / "out"),
            "PRC_STATE_DIR": str(runner / "state"),
        }
        done = subprocess.run(
            ["bash", "-ec", scripts[job]], cwd=runner / "checkout", env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        if job == "prove":
            assert (runner / "out").read_text() == "fixed=true\n"
            (runner / "run").rename(runner / "unreachable")
    assert "opened" in done.stdout
    branch = git(tmp_path / "remote.git", "branch", "--list", "prc/*").strip()
    assert git(tmp_path / "remote.git", "show", f"{branch}:a.py") == "a = 1\n"
