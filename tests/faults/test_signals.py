"""Signals and the deadline, in each phase of a run."""

import os
import signal
import time

import pytest

from tests.faults.rig import WAIT, accepted, ended
from tests.sandbox.support import eventually, running
from tests.support import picture, write

PHASES = ["inventory", "copy", "scan", "baseline", "bwrap", "docker", "provider", "record"]


@pytest.mark.parametrize(
    ("phase", "name"),
    [*((phase, name) for phase in PHASES for name in ("SIGINT", "SIGTERM")), ("bwrap", "SIGHUP")],
)
def test_a_signal_to_stop(rig, phase, name):
    child = rig.reach(phase)
    child.send_signal(getattr(signal, name))
    code, said = ended(child)
    assert (code, "interrupted" in said) == (7, True), said
    if phase == "inventory":
        assert not rig.runs()
    else:
        assert rig.record()["terminal_state"] == "cancelled"
        assert accepted(rig.record()) == (phase == "record")  # that attempt was over
    assert picture(rig.project) == rig.before
    assert phase != "docker" or not rig.containers()
    rig.assert_nothing_left()


@pytest.mark.parametrize("phase", ["baseline", "bwrap"])
def test_a_signal_that_another_thread_takes(rig, phase):
    child = rig.reach(phase)
    time.sleep(1)  # for the main thread to begin its wait
    others = set(map(int, os.listdir(f"/proc/{child.pid}/task"))) - {child.pid}
    os.kill(min(others), signal.SIGTERM)  # Linux prefers the thread that is named
    assert eventually(lambda: child.poll() is not None)
    assert ended(child)[0] == 7
    rig.assert_nothing_left()


@pytest.mark.parametrize("phase", PHASES)
def test_the_next_run_clears_what_a_killed_one_left(rig, phase):
    child = rig.reach(phase)
    child.kill()
    ended(child)
    assert picture(rig.project) == rig.before
    assert not list(rig.state.glob("runs/*/*/record.json"))
    assert phase == "docker" or eventually(lambda: not running(rig.mark))
    write(rig.project, {"hold": "", "notes.py": "x = 1"})
    code, said = rig.run(*(rig.fix("docker") if phase == "docker" else ["remediate"]))
    assert code == 0, said
    assert accepted(rig.record())
    assert phase != "docker" or not rig.containers()
    rig.assert_nothing_left()


def pass_the_deadline(rig, child):
    child.send_signal(signal.SIGUSR1)
    assert eventually((rig.gate / "late").exists)


@pytest.mark.parametrize("phase", PHASES[:-1])
def test_the_deadline(rig, phase):
    child = rig.reach(phase)
    pass_the_deadline(rig, child)
    if phase in ("inventory", "copy"):
        rig.release()
    code, said = ended(child)
    assert code == {"copy": 8, "provider": 4}.get(phase, 5), said
    assert "--max-duration-seconds" in said
    assert not accepted(rig.record())
    assert phase != "docker" or not rig.containers()
    rig.assert_nothing_left()


def test_the_deadline_does_not_cost_a_finished_run_its_record(rig):
    child = rig.reach("record")
    pass_the_deadline(rig, child)
    rig.release()
    assert ended(child)[0] == 0
    assert accepted(rig.record())


def test_a_scan_that_hangs_names_the_flag(rig):
    rig.program("ruff", WAIT.format(gate=rig.gate))
    code, said = rig.run("scan", "--scanner", "ruff", "--max-duration-seconds", "1")
    assert (code, "ruff ran out of time" in said, "--max-duration-seconds 2" in said) == (2, True, True), said
    rig.assert_nothing_left()
