"""Disks, files, streams, programs and other runs that fail a run."""

import contextlib
import os
import select
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from tests.faults.rig import WAIT, accepted, ended
from tests.support import missing, need, picture, write


def small_disk(rig, folder, kib):
    """Put a tmpfs on the folder, in a mount namespace for the rig's runs. Returns our way to it."""
    namespace = [need("unshare"), "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    script = f'mount -t tmpfs -o size={kib}k,mode=755 tmpfs "$0" && echo && read _'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    holder = rig.enter_context(subprocess.Popen([*namespace, "sh", "-c", script, folder], **pipes))
    if os.geteuid() or not holder.stdout.readline():
        missing("root's right to mount a tmpfs")
    rig.prefix = [need("nsenter"), f"--target={holder.pid}", "--mount", f"--wdns={rig.project}"]
    return Path(f"/proc/{holder.pid}/root{folder}")


def fill(disk):
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(2**21))


def test_a_state_folder_with_no_room_for_the_copy(rig):
    write(rig.project, {"large.bin": bytes(2**21)})
    rig.state = small_disk(rig, rig.state, 1024)
    code, said = rig.run("remediate")
    assert (code, "No space left" in said) == (2, True), said
    assert (rig.record()["terminal_state"], rig.record()["candidates"]) == ("environment_failed", [])


def test_a_state_folder_with_no_room_for_the_record(rig):
    rig.state = small_disk(rig, rig.state, 1024)
    child = rig.reach("record", "--candidate-dir", rig.root / "candidate")
    fill(rig.state)
    rig.release()
    code, said = ended(child)
    assert (code, "No space left" in said, "PRC_STATE_DIR" in said) == (2, True, True), said
    assert not rig.runs()
    assert not (rig.root / "candidate").exists()


def test_a_temporary_folder_with_no_room_for_a_copy(rig):
    write(rig.project, {"large.bin": bytes(2**21)})
    rig.temporary = small_disk(rig, rig.temporary, 1024)
    code, said = rig.run(*rig.fix())
    assert (code, "no space is left" in said, "TMPDIR" in said) == (2, True, True), said
    assert not accepted(rig.record())
    rig.assert_nothing_left()


def test_a_temporary_folder_that_fills_during_the_tests_blames_no_fix(rig):
    rig.temporary = small_disk(rig, rig.temporary, 1024)
    child = rig.reach("bwrap")
    fill(next(rig.temporary.glob("*/out/waiting")).parents[1])
    rig.release()
    code, said = ended(child)
    assert (code, "TMPDIR" in said) == (2, True), said
    record = rig.record()
    assert (record["fixes"], [outcome["status"] for outcome in record["outcomes"]]) == ([], ["deferred"])
    rig.assert_nothing_left()


@pytest.mark.parametrize("name", ["zone.py", "folder"])
def test_an_unreadable_path(rig, name):
    write(rig.project, {"folder/a.py": ""})
    (rig.project / name).chmod(0)
    rig.unprivileged()
    code, said = rig.run("remediate")
    assert (code, f"cannot read {rig.project / name}" in said) == (3, True), said
    assert not rig.runs()


def test_a_file_that_turns_unreadable(rig):
    rig.unprivileged()
    child = rig.reach("copy")
    (rig.project / "zone.py").chmod(0)
    rig.release()
    code, said = ended(child)
    assert (code, "zone.py: Permission denied" in said) == (3, True), said
    assert not accepted(rig.record())


@pytest.mark.parametrize(
    "change", [lambda file: file.write_text("z = 2\n"), Path.unlink], ids=["edit", "delete"]
)
@pytest.mark.parametrize(
    ("phase", "name"), [("copy", "zone.py"), ("copy", "notes.py"), ("bwrap", "zone.py"), ("bwrap", "app.py")]
)
def test_a_file_that_changes_during_the_run(rig, phase, name, change):
    child = rig.reach(phase)
    change(rig.project / name)
    theirs = picture(rig.project)
    rig.release()
    code, said = ended(child)
    assert (code, name in said, "changed" in said or "went away" in said) == (3, True, True), said
    assert not accepted(rig.record())
    assert picture(rig.project) == theirs
    rig.assert_nothing_left()


class Proxy(contextlib.ExitStack):
    """A socket in front of the engine's, which can be cut as if the engine had stopped."""

    def __init__(self, path, engine):
        super().__init__()
        self._engine, self._cut = engine, threading.Event()
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(path)
        self._listener.listen()
        thread = threading.Thread(target=self._serve)
        thread.start()
        self.callback(thread.join)
        self.callback(self._cut.set)

    def _serve(self):
        peers = {}
        while not self._cut.is_set():
            for ready in select.select([self._listener, *peers], [], [], 0.05)[0]:
                if ready is self._listener:
                    near, far = ready.accept()[0], socket.socket(socket.AF_UNIX)
                    far.connect(self._engine)
                    peers |= {near: far, far: near}
                elif ready in peers and not self._relayed(ready, peers[ready]):
                    peers.pop(peers[ready]).close()
                    peers.pop(ready).close()
        for end in (self._listener, *peers):
            end.close()

    def _relayed(self, source, destination):
        with contextlib.suppress(OSError):
            destination.sendall(data := source.recv(2**16))
            return data


def test_an_engine_that_stops_during_the_tests(rig, tmp_path_factory):
    engine = os.environ.get("DOCKER_HOST", "")
    if not engine.startswith("unix://"):
        missing("a Docker engine on a socket")
    path = str(tmp_path_factory.mktemp("p") / "s")
    rig.env["DOCKER_HOST"] = f"unix://{path}"
    with Proxy(path, engine.removeprefix("unix://")):
        child = rig.reach("docker")
    code, said = ended(child)
    record = rig.record()
    rig.env["DOCKER_HOST"] = engine
    write(rig.project, {"hold": ""})
    assert rig.run(*rig.fix("docker"))[0] == 0
    assert (code, "docker stopped answering" in said) == (2, True), said
    assert (record["terminal_state"], accepted(record)) == ("environment_failed", False)
    assert not rig.containers()
    rig.assert_nothing_left()


@pytest.mark.parametrize("redirection", ["", ">&2"])
def test_a_scanner_that_floods(rig, redirection):
    arguments = rig.fix()
    rig.program("ruff", f"yes {rig.mark} {redirection}")
    rig.env["SCANNER_OUTPUT_LIMIT"] = str(2**20)
    code, said = rig.run(*arguments)
    assert (code, "ruff printed more than the limit" in said, len(said) < 3000) == (2, True, True), said
    rig.assert_nothing_left()


@pytest.mark.parametrize(
    ("script", "flag"),
    [
        (WAIT, "--agent-timeout-seconds"),
        (f"trap '' TERM; ({WAIT}) & wait", "--agent-timeout-seconds"),
        ("yes {mark}", "--agent-max-output-bytes"),
        ("yes {mark} >&2", "--agent-max-output-bytes"),
    ],
    ids=["hangs", "leaves a child", "floods", "floods stderr"],
)
def test_a_provider_that_hangs_or_floods(rig, script, flag):
    seconds = "1" if "timeout" in flag else "60"
    code, said = rig.run(
        *rig.ask(script.format(gate=rig.gate, mark=rig.mark)), "--agent-timeout-seconds", seconds
    )
    assert (code, flag in said) == (4, True), said
    assert (len(rig.record()["provider_failures"]), accepted(rig.record())) == (1, False)
    rig.assert_nothing_left()


@pytest.mark.parametrize("phase", ["copy", "bwrap", "docker", "record"])
def test_a_second_run_and_a_clean_leave_the_first_alone(rig, phase):
    first = rig.reach(phase)
    assert rig.run("remediate")[0] == 0
    assert rig.run("clean")[0] == 0
    rig.release()
    code, said = ended(first)
    assert code == 0, said
    assert rig.run("verify")[0] == 0
    rig.assert_nothing_left()


@pytest.mark.parametrize("flag", ["--candidate-dir", "--candidate-root"])
def test_two_runs_that_name_one_folder(rig, flag):
    verb = ["remediate"] if flag == "--candidate-dir" else ["fix", "--exit-policy=never"]
    arguments = [*verb, flag, rig.root / "wanted"]
    slow = rig.start(*arguments, pause="/wanted$")
    rig.await_pause(slow)
    assert rig.run(*arguments)[0] == 0
    winner = picture(rig.root / "wanted")
    rig.release()
    code, said = ended(slow)
    assert (code, "created by something else" in said) == (3, True), said
    assert picture(rig.root / "wanted") == winner != {}


@pytest.mark.parametrize(
    ("redirection", "expected", "words", "runs"),
    [
        (">&-", 3, "standard output is closed", 0),
        (">/dev/full", 2, "No space left", 1),
        (">/dev/full 2>&1", 2, "", 1),
        ("2>&- <&-", 0, "Fixed 1 check", 1),
    ],
)
def test_a_stream_that_cannot_be_written(rig, redirection, expected, words, runs):
    rig.prefix = ["sh", "-c", f'exec "$@" {redirection}', "sh"]
    code, said = rig.run("remediate")
    assert (code, words in said, "Exception" in said) == (expected, True, False), said
    assert len(list(rig.state.glob("runs/*/*/record.json"))) == runs


def test_a_reader_that_went_away(rig):
    reading, writing = os.pipe()
    os.close(reading)
    child = rig.start("remediate", stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert ended(child) == (2, "")
    assert accepted(rig.record())
