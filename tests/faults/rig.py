"""A project, a state folder and a TMPDIR of a test's own, and runs of the command that wait in a phase."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from prc import inputs
from tests.sandbox.support import eventually, running
from tests.support import command, missing, need, picture, write

DRIVER = str(Path(__file__).with_name("driver.py"))
APP = "def empty(value):\n    return not value in (1, 2)\n"
# Waits when the project holds the text that `hold` names: the old code, or the fixed code.
SUITE = """\
read -r held <hold
{{ read -r _; read -r code; }} <app.py
case $code in *"${{held:-never}}"*)
  : >/prc/out/waiting
  sh -c 'until [ -e /prc/out/go ]; do sleep 0.05; done' {mark}
esac
printf 'TAP version 13\\nok 1 empty\\n1..1\\n'
"""
WAIT = ": >{gate}/waiting; until [ -e {gate}/go ]; do sleep 0.05; done"
PAUSES = {
    "inventory": r"project/notes\.py$",
    "copy": r"attempt-001/notes\.py$",
    "record": r"record\.json\.partial$",
}
HOLDS = {"baseline": "not value in", "bwrap": "value not in", "docker": "value not in"}


class Rig(contextlib.ExitStack):
    def __init__(self, root):
        super().__init__()
        self.root, self.mark = root, f"mark-{os.urandom(8).hex()}"
        self.state, self.temporary, self.gate = (write(root / name, {}) for name in ("state", "tmp", "gate"))
        files = {"app.py": APP, "notes.py": "x = 1", "zone.py": "y = 1\n", "hold": ""}
        self.project = write(root / "project", files | {"suite.sh": SUITE.format(mark=self.mark)})
        self.env = {**os.environ, "PRC_STATE_DIR": str(self.state), "TMPDIR": str(self.temporary)}
        self.prefix = []

    def program(self, name, script):
        """A stand-in on PATH that misbehaves on demand. It has the mark in its command line."""
        folder = write(self.root / self.mark, {name: (f"#!/bin/sh\n{script}\n", 0o755)})
        self.env["PATH"] = f"{folder}:{os.environ['PATH']}"
        return folder / name

    def fix(self, runtime="bwrap"):
        """The arguments of a run that proves one of ruff's fixes with the project's tests."""
        need("ruff")
        arguments = ["fix", "--scanner", "ruff", "--rules", "E713", "--test-command", "sh suite.sh"]
        if runtime == "docker":
            image = os.environ.get("PRC_TEST_IMAGE_PYTHON") or missing("a Docker engine")
            return [*arguments, "--verifier-image", image]
        need("bwrap")
        return arguments

    def ask(self, script):
        """The arguments of a run that asks a provider for a first test."""
        need("bwrap")
        write(self.project, {"notes.py": "x = 1\n"})
        model = self.program("model", script)
        return [
            "fix",
            "--provider=command",
            f"--provider-executable={model}",
            "--allow-remote-source-processing",
        ]

    def reach(self, phase, *more):
        """Start a run, and return it once it waits in that phase."""
        arguments = ["remediate"]
        if phase in HOLDS:
            write(self.project, {"hold": HOLDS[phase]})
            arguments = self.fix("docker" if phase == "docker" else "bwrap")
        elif phase == "scan":
            arguments = self.fix()
            self.program("ruff", WAIT.format(gate=self.gate))
        elif phase == "provider":
            arguments = self.ask(WAIT.format(gate=self.gate))
        self.before = picture(self.project)
        child = self.start(*arguments, *more, pause=PAUSES.get(phase, ""))
        self.await_pause(child)
        return child

    def await_pause(self, child):
        assert eventually(lambda: self._waiting() or child.poll() is not None)
        assert child.poll() is None, child.communicate()

    def _waiting(self):
        with contextlib.suppress(OSError):
            return [*self.gate.glob("waiting"), *self.temporary.glob("*/out/waiting")]

    def release(self):
        """Also whatever waits later: prc begins a suite again if it lags far behind its baseline."""

        def until_the_end():
            while not ended.wait(0.05):
                self._let_go()

        self._let_go()
        ended, thread = threading.Event(), threading.Thread(target=until_the_end)
        thread.start()
        self.callback(thread.join)
        self.callback(ended.set)

    def _let_go(self):
        for file in self._waiting() or ():
            with contextlib.suppress(OSError):  # its job has just ended
                file.with_name("go").touch()

    def start(self, *arguments, pause="", **streams):
        argv = [*self.prefix, sys.executable, DRIVER, self.gate, pause, *arguments]
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        } | streams
        child = self.enter_context(
            subprocess.Popen(argv, cwd=self.project, env=self.env, text=True, **streams)
        )
        self.callback(child.terminate)
        return child

    def run(self, *arguments):
        return ended(self.start(*arguments))

    def unprivileged(self):
        self.prefix = command(unprivileged=True)[:-3]

    def runs(self):
        return sorted(self.state.glob("runs/*/*"))

    def record(self):
        """The record of the only run, which must be sound and leave no candidate that it does not list."""
        (folder,) = self.runs()
        record = json.loads((folder / "record.json").read_bytes())
        assert inputs.violation(record, "remediation-run") is None
        listed = {candidate["candidate_path"] for candidate in record["candidates"]}
        assert set(map(str, folder.glob("attempt-???"))) <= listed
        return record

    def containers(self):
        import docker

        with docker.APIClient(**docker.utils.kwargs_from_env()) as api:
            found = api.containers(all=True, filters={"label": "prc.stage"})
        return [one for one in found if one["Labels"]["prc.stage"].startswith(f"{self.temporary}/")]

    def assert_nothing_left(self):
        assert eventually(lambda: not running(self.mark))
        assert not list(self.temporary.iterdir())


def ended(child):
    """The exit code, and all that was printed with its white space folded."""
    said = "".join(filter(None, child.communicate(timeout=120)))
    assert "Traceback" not in said
    return child.returncode, " ".join(said.split())


def accepted(record):
    return any(candidate["accepted"] for candidate in record["candidates"])
