"""Limits, validation and records, with `command` and with a library user's provider."""

import json
import os
import pickle
import signal
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from attrs import evolve

import prc
from prc.errors import InputError, PolicyError, ProviderError
from prc.model.agent import ProviderOptions
from prc.model.change import sha256
from prc.model.deadline import Deadline
from prc.providers.calls import propose
from prc.providers.choose import diagnose, open_provider
from prc.records.codec import to_json
from prc.records.ids import record_id
from tests.providers.samples import TEST, TOKEN, Scripted, command, command_options, task_in
from tests.providers.standin import answer_to, unset
from tests.support import REPOSITORY, write

FIELDS = answer_to("", new_files={"test_app.py": TEST})
ANSWER = f"print(json.dumps(dict({FIELDS}, task_id=json.load(sys.stdin)['task_id'])))"


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in unset():
        monkeypatch.delenv(name, raising=False)


def call(tmp_path, provider, deadline=None, **fields):
    return propose(provider, task_in(tmp_path, **fields), tmp_path / "call", deadline or Deadline(60))


def answering(**fields):
    usual = {"new_files": {"test_app.py": TEST}}
    return Scripted(
        lambda request: json.dumps(answer_to(json.loads(request.document)["task_id"], **usual | fields))
    )


def test_a_command_leaves_a_private_folder_and_a_record_of_digests(tmp_path):
    record = call(tmp_path, command(tmp_path, ANSWER))
    folder = tmp_path / "call"
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.iterdir()]}
    files = ("agent-task.json", "agent-output.json", "stdout.log", "stderr.log")
    assert modes == {"call": 0o700, **dict.fromkeys(files, 0o600)}
    assert record.execution_id == record_id(json.loads(to_json(record)), "execution_id")
    assert record.stdout_sha256 == sha256(Path(record.stdout_path).read_bytes())
    assert record.executable_sha256 == sha256((tmp_path / "bin/model").read_bytes())
    assert pickle.loads(pickle.dumps(record)).output.changed_files == ("test_app.py",)


def test_a_command_sees_only_the_key_variables_and_empty_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-dummy-key")
    monkeypatch.setenv("DATABASE_PASSWORD", "private")
    code = "print(json.dumps([dict(os.environ), os.listdir(), os.listdir(os.environ['HOME'])]))"
    env, work, home = json.loads(Path(call(tmp_path, command(tmp_path, code)).stdout_path).read_text())
    ours = {"PRC_ROLE", "PRC_MODEL", "PRC_PROMPT_FILE", "PRC_SCHEMA_FILE", "PATH", "HOME", "TMPDIR"}
    assert set(env) - {"LC_CTYPE", "__CF_USER_TEXT_ENCODING"} == {*ours, "OPENAI_API_KEY"}
    assert (env["OPENAI_API_KEY"], work, home) == ("[redacted]", [], [])


@pytest.mark.parametrize(
    ("code", "stage", "reason"),
    [
        (f"{ANSWER}; sys.exit(3)", "execution", "process_failed"),
        ("while True: print('x' * 999)", "execution", "output_limit"),
        ("while True: print('x' * 999, file=sys.stderr)", "execution", "output_limit"),
        ("pass", "postflight", "result_missing"),
        (f"{ANSWER}; print('{{}}')", "protocol", "protocol_rejected"),
        ("os.write(1, b'\"\\xff\"')", "protocol", "protocol_rejected"),
        ("print('[' * 2000)", "protocol", "protocol_rejected"),
    ],
    ids=range(7),
)
def test_a_command_that_fails(tmp_path, code, stage, reason):
    record = call(tmp_path, command(tmp_path, code), max_output_bytes=4096)
    assert (record.stage, record.reason_code, record.transcripts_complete) == (stage, reason, True)
    assert max(record.stdout_bytes, record.stderr_bytes) <= 4096


def hanging(tmp_path):
    """Code that starts a grandchild, and the pipe that closes when both are dead."""
    os.mkfifo(tmp_path / "alive")
    return f"alive = open({str(tmp_path / 'alive')!r}, 'w'); os.fork(); time.sleep(600)"


def test_the_whole_process_group_dies_at_the_time_limit(tmp_path):
    provider = command(tmp_path, hanging(tmp_path))
    with open(os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK), "rb") as alive:
        assert call(tmp_path, provider, timeout_seconds=1).reason_code == "timeout"
        os.set_blocking(alive.fileno(), True)
        assert alive.read() == b""


def test_ctrl_c_kills_the_group_and_gives_a_record(tmp_path):
    code = (
        "import signal, sys, pathlib; from tests.providers.test_calls import *\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "folder, deadline = pathlib.Path(sys.argv[1]), Deadline(60)\n"
        "print(call(folder, command(folder, sys.argv[2]), deadline).reason_code, deadline.cancelled)"
    )
    argv = [sys.executable, "-c", code, tmp_path, hanging(tmp_path)]
    with (
        subprocess.Popen(argv, cwd=REPOSITORY, stdout=subprocess.PIPE) as child,
        open(tmp_path / "alive") as alive,
    ):
        child.send_signal(signal.SIGINT)
        assert (alive.read(), child.stdout.read()) == ("", b"cancelled True\n")


@pytest.mark.parametrize(
    "fields",
    [
        {"task_id": "c" * 64},
        {"new_files": {".github/workflows/x.yml": ""}},
        {"new_files": {}},
        {"new_files": {"test_app.py": "\ud800"}},
        {"status": "unable"},
        {"root_cause": " "},
        {"run_this": TOKEN},
        {"status": TOKEN},
    ],
    ids=range(8),
)
def test_a_bad_answer_is_rejected_and_not_quoted(tmp_path, fields):
    record = call(tmp_path, answering(**fields))
    assert record.reason_code == "protocol_rejected"
    assert TOKEN not in to_json(record).decode() + (tmp_path / "call/error.txt").read_text()


def test_a_model_may_decline(tmp_path):
    record = call(tmp_path, answering(status="needs_escalation", new_files={}))
    assert (record.status, record.output.changed_files) == ("needs_escalation", ())


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (lambda _: 1 / 0, "process_failed"),
        (lambda _: {}, "process_failed"),
        (lambda _: "x" * 10**6, "output_limit"),
    ],
)
def test_a_library_provider_is_held_to_the_same_limits(tmp_path, script, reason):
    assert call(tmp_path, Scripted(script)).reason_code == reason


def test_a_library_provider_that_ignores_the_deadline_is_left_behind(tmp_path):
    release = threading.Event()
    assert call(tmp_path, Scripted(lambda _: release.wait()), Deadline(0.2)).reason_code == "timeout"
    release.set()


def test_nothing_is_sent_for_a_tampered_task_a_bad_folder_or_a_spent_deadline(tmp_path):
    provider, task = answering(), task_in(tmp_path)
    records = [
        propose(provider, evolve(task, goal=TOKEN), tmp_path / "a", Deadline(60)),
        propose(provider, task, tmp_path / "project/app.py/b", Deadline(60)),
        propose(provider, task, tmp_path / "c", Deadline(0)),
    ]
    assert [record.reason_code for record in records] == ["preflight_failed", "transcript_failed", "timeout"]
    assert (provider.requests, records[1].transcripts_complete, (tmp_path / "a").exists()) == (
        [],
        False,
        False,
    )


def test_calls_overlap(tmp_path):
    together, task = threading.Barrier(4, timeout=30), task_in(tmp_path)
    provider = Scripted(lambda request: (together.wait(), answering().script(request))[1])
    with ThreadPoolExecutor(4) as pool:
        records = pool.map(lambda n: propose(provider, task, tmp_path / str(n), Deadline(60)), range(4))
        assert [record.status for record in records] == ["candidate"] * 4


@pytest.mark.parametrize("provider", ["codex", "claude", "command", answering()], ids=range(4))
def test_every_provider_needs_the_remote_flag(provider):
    with pytest.raises(PolicyError, match="--allow-remote-source-processing"):
        open_provider(ProviderOptions(provider=provider))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"provider": "gpt"}, InputError, "claude, codex, command"),
        ({"agent_timeout_seconds": 0}, InputError, "--agent-timeout-seconds .* 1 to 3600"),
        ({"agent_max_cost_usd": float("nan")}, InputError, "--agent-max-cost-usd"),
        ({"provider": "codex", "agent_max_cost_usd": 1}, InputError, "cannot enforce"),
        ({"provider": "command"}, InputError, "--provider-executable"),
        ({"provider": "codex", "provider_executable": "/no/codex"}, ProviderError, "npm install"),
        ({"provider": "claude", "provider_executable": sys.executable}, ProviderError, "ANTHROPIC_API_KEY"),
    ],
)
def test_bad_options_name_the_way_out(options, error, words):
    with pytest.raises(error, match=words):
        open_provider(ProviderOptions(allow_remote_source_processing=True, **options))


def test_diagnosing_runs_nothing(tmp_path, monkeypatch):
    write(tmp_path, {"codex": (f"#!/bin/sh\n: > {tmp_path}/ran\n", 0o755)})
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    assert {found.name: found.usable for found in diagnose()} == {"claude": False, "codex": True}
    assert not (tmp_path / "ran").exists()


def step(tmp_path, code, folder="out"):
    if not (tmp_path / "task.json").exists():
        (tmp_path / "task.json").write_bytes(to_json(task_in(tmp_path)))
    program = command_options(tmp_path, code).provider_executable
    options = {"provider": "command", "provider_executable": program, "allow_remote_source_processing": True}
    return prc.run_task(tmp_path / "task.json", tmp_path / folder, tmp_path / "project", **options)


def test_the_run_step_leaves_a_valid_output(tmp_path):
    record = step(tmp_path, ANSWER)
    assert prc.validate_output(tmp_path / "task.json", tmp_path / "out/agent-output.json") == record.output
    for folder, words in (
        ("out", "not empty"),
        ("project/out", "inside the project"),
        ("task.json", "cannot use"),
    ):
        with pytest.raises(InputError, match=words):
            step(tmp_path, ANSWER, folder)


def test_the_run_step_notices_a_changed_project(tmp_path):
    record = step(tmp_path, f"open({str(tmp_path / 'project/app.py')!r}, 'w'); {ANSWER}")
    assert (record.stage, record.reason_code) == ("postflight", "workspace_changed")
    with pytest.raises(PolicyError, match="seal-task"):
        step(tmp_path, ANSWER, "again")
