"""What is particular to an engine: images, and containers that must not be left behind."""

import contextlib
import os
import signal
import subprocess
import sys

import docker
import pytest
from attrs import evolve

from prc.errors import UnavailableError
from prc.model.deadline import Deadline
from prc.model.sandbox import Job, SandboxOptions
from prc.sandbox.choose import diagnose, open_sandbox
from prc.sandbox.containers import Engine
from tests.sandbox.support import eventually, options_for, python_in, running
from tests.support import REPOSITORY, tree_of

SLEEPER = """
import pathlib, sys
from tests.sandbox.support import python_in
python_in("docker", pathlib.Path(sys.argv[1]), "import time; time.sleep(99)  # mark-" + sys.argv[2])
"""


def containers(mark):
    with contextlib.closing(docker.from_env()) as client:
        return [c for c in client.api.containers(all=True) if mark in c["Command"]]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_container_is_left_by_a_run_that_is_interrupted_or_killed(how, tmp_path):
    options_for("docker")
    word = os.urandom(6).hex()
    command = [sys.executable, "-c", "import signal; signal.signal(2, signal.default_int_handler)" + SLEEPER]
    with subprocess.Popen([*command, tmp_path, word], cwd=REPOSITORY, stderr=subprocess.DEVNULL) as child:
        assert eventually(lambda: running(f"mark-{word}"))
        child.send_signal(how)
    if how == signal.SIGKILL:
        python_in("docker", tmp_path, "")
    assert eventually(lambda: not containers(word))


def test_an_image_is_never_pulled(tmp_path):
    options = evolve(options_for("docker"), verifier_image="sha256:" + "0" * 64)
    with pytest.raises(UnavailableError, match="never pulls"):
        open_sandbox(options, tree_of(tmp_path, {"a": ""}))


def test_a_mount_that_comes_up_empty_is_noticed(tmp_path, monkeypatch):
    """This is what an engine in a virtual machine does with a folder that is not shared."""
    execute = Engine.execute

    def emptied(self, stage, *arguments):
        (stage.copy / "data.txt").unlink()
        return execute(self, stage, *arguments)

    monkeypatch.setattr(Engine, "execute", emptied)
    with pytest.raises(UnavailableError, match="does not see the project's bytes"):
        python_in("docker", tmp_path, "")


def test_odd_file_names_pass_the_check_of_the_bytes(tmp_path):
    tree = tree_of(tmp_path / "a:b,c", dict.fromkeys(["-", "-x", "a b", "a\nb", "a\\b", "é", "\udcff"], "x"))
    assert (
        open_sandbox(options_for("docker"), tree).run(Job(tree=tree, argv=("true",)), Deadline(60)).process.ok
    )


def test_an_engine_that_is_not_running_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    with pytest.raises(UnavailableError, match="start the Docker engine, or set DOCKER_HOST"):
        open_sandbox(SandboxOptions(verifier_image="0" * 64), tree_of(tmp_path, {"a": ""}))


def test_the_diagnosis_tries_each_sandbox(tmp_path, monkeypatch):
    options_for("docker"), options_for("bwrap")
    monkeypatch.setenv("CONTAINER_HOST", f"unix://{tmp_path}/none.sock")
    found = {diagnosis.name: diagnosis for diagnosis in diagnose()}
    assert {name: d.usable for name, d in found.items()} == {
        "bubblewrap": True,
        "docker": True,
        "podman": False,
    }
    assert "podman system service --time=0" in found["podman"].detail
