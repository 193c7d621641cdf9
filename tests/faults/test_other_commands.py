"""Full disks, kills and garbage under `check`, `hook`, `mcp`, `review` and `--codemod`."""

import contextlib
import json
import os
import pty
import signal
import subprocess

import pytest

from tests.faults.rig import HOLDS, accepted, ended
from tests.faults.test_machine import fill, small_disk
from tests.faults.test_parsers import damaged
from tests.sandbox.support import eventually, running
from tests.support import commit, need, picture, write

TESTS = ("--test-command", "sh suite.sh")
CLIENT = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
CONFIG = "production-readiness.yaml"


def changed(rig, hold=""):
    """The project, with an uncommitted edit. Its suite waits on the code that `hold` names."""
    need("bwrap")
    app = commit(write(rig.project, {"hold": hold})) / "app.py"
    app.write_text(app.read_text().replace("not value in", "value not in"))
    return picture(rig.project)


def hook(rig):
    event = rig.root / "event.json"
    event.write_text(json.dumps({"cwd": str(rig.project), "session_id": "one"}))
    return rig.start("hook", *TESTS, stdin=rig.enter_context(event.open()))


def line(method, number=None, **params):
    return json.dumps(
        {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": number} if number else {})
    )


def server(rig):
    child = rig.start("mcp", *TESTS, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    answer(child, 1, line("initialize", 1, **CLIENT))
    send(child, line("notifications/initialized"))
    return child


def send(child, *lines):
    print(*lines, sep="\n", file=child.stdin, flush=True)


def answer(child, number, *lines):
    send(child, *lines)
    return next(reply for reply in map(json.loads, child.stdout) if reply.get("id") == number)


def test_a_check_on_a_full_disk_gives_no_verdict_and_the_hook_says_so(rig):
    before = changed(rig)
    fill(small_disk(rig, rig.state, 1024))
    code, said = rig.run("check", *TESTS)
    assert (code, "PRC_STATE_DIR" in said) == (2, True), said
    code, said = ended(hook(rig))
    assert (code, "did not judge" in json.loads(said)["systemMessage"]) == (0, True), said
    assert picture(rig.project) == before


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_hook_that_is_killed_has_judged_nothing(rig, number):
    before = changed(rig, HOLDS["bwrap"])
    rig.await_pause(child := hook(rig))
    child.send_signal(number)
    code, said = ended(child)
    assert code != 2 and "decision" not in said and picture(rig.project) == before
    assert eventually(lambda: not running(rig.mark))
    rig.release()
    assert ended(hook(rig)) == (0, "")
    assert accepted(json.loads((rig.runs()[-1] / "record.json").read_bytes()))
    rig.assert_nothing_left()


def test_the_server_outlives_garbage_a_full_disk_and_a_cancelled_call(rig):
    before = changed(rig, HOLDS["bwrap"])
    fill(disk := small_disk(rig, rig.state, 1024))
    child, check = server(rig), line("tools/call", 2, name="check")
    garbage = [data.decode(errors="replace") for data in damaged(line("tools/list", 9).encode())]
    assert "PRC_STATE_DIR" in answer(child, 2, *garbage[:60], check)["result"]["content"][0]["text"]
    (disk / "filler").unlink()
    for number, base in enumerate(["--output=out", "\0", "a" * 200_000, ["main"]], 10):
        call = line("tools/call", number, name="check", arguments={"base": base})
        assert answer(child, number, call)["result"]["isError"]
    send(child, line("tools/call", 3, name="check"))
    rig.await_pause(child)
    assert answer(child, 4, line("notifications/cancelled", requestId=3), line("tools/list", 4))["result"]
    assert eventually(lambda: not running(rig.mark))
    assert (ended(child)[0], picture(rig.project)) == (0, before)
    rig.assert_nothing_left()


@pytest.mark.parametrize("end", [lambda child: child.stdin.close(), subprocess.Popen.terminate])
def test_a_server_that_is_left_or_stopped_ends_its_tests(rig, end):
    changed(rig, HOLDS["bwrap"])
    send(child := server(rig), line("tools/call", 2, name="check"))
    rig.await_pause(child)
    end(child)
    child.wait(60)
    rig.assert_nothing_left()


def reviewing(rig, typed):
    """`prc review`, after a run with one fix, with these bytes typed. Returns it and its terminal."""
    need("ruff")
    if not rig.runs():
        write(rig.project, {"zone.py": "y = 1 \n"})
        assert rig.run("fix", "--scanner", "ruff", "--rules", "W291")[0] == 0
    ours, theirs = pty.openpty()
    rig.callback(os.close, theirs)
    os.write(ours, typed)
    return rig.start("review", stdin=theirs), rig.enter_context(open(ours, "wb", 0))


@pytest.mark.parametrize("ending", ["killed", "hung up", "garbage"])
def test_a_review_that_is_cut_short_changes_nothing(rig, ending):
    child, terminal = reviewing(rig, b"\xff\xfe\n\x1b[A\n-1\nn\n")
    before, said = picture(rig.project), ""
    while not said.endswith("stay as it is? "):
        assert child.poll() is None, said
        said += child.stdout.read(1)
    {"killed": child.kill, "hung up": terminal.close, "garbage": lambda: terminal.write(b" \n\x04")}[ending]()
    assert "a bug" not in ended(child)[1] and picture(rig.project) == before


def test_a_review_on_a_full_disk_keeps_the_config_whole(rig):
    files = {path.name: path.read_bytes() for path in rig.project.iterdir()}
    disk = write(small_disk(rig, rig.project, 1024), files | {"zone.py": "y = 1 \n", CONFIG: "# ours\n"})
    assert rig.run("fix", "--scanner", "ruff", "--rules", "W291")[0] == 0
    fill(disk)
    before = picture(disk)
    code, said = ended(reviewing(rig, b"n\nold habit\n")[0])
    assert (code, "No space" in said, picture(disk)) == (2, True, before), said


def test_a_codemod_that_is_killed_leaves_the_project_alone(rig):
    need("bwrap")
    before = picture(write(rig.project, {"hold": HOLDS["baseline"]}))
    rig.await_pause(child := rig.start("fix", "--codemod", "sh -c 'echo >zone.py; sh suite.sh'"))
    child.kill()
    ended(child)
    assert eventually(lambda: not running(rig.mark)) and picture(rig.project) == before
    assert rig.run("remediate")[0] == 0
    rig.assert_nothing_left()


def test_a_codemod_that_fills_the_disk_has_no_half_written_file_taken_as_a_fix(rig):
    need("bwrap")
    rig.temporary = small_disk(rig, rig.temporary, 1024)
    code, said = rig.run("fix", "--codemod", "sh -c 'yes x=1 | head -n 200000 >zone.py; exit 0'")
    assert (code, "TMPDIR" in said) == (2, True), said
    with contextlib.suppress(ValueError):  # it may end before it has a record
        assert not accepted(rig.record())


@pytest.mark.parametrize(
    "script", ["printf '\\377\\0' >zone.py", "ln -sf app.py zone.py", "rm zone.py; mkfifo zone.py"]
)
def test_a_codemod_that_ruins_a_file_gives_no_fix(rig, script):
    need("bwrap")
    code, said = rig.run("fix", "--codemod", f'sh -c "{script}"')
    assert code in (1, 2) and "zone.py" in said and not accepted(rig.record()), said
