"""Proposals for catalog assertions: bare patches, the step-by-step hand-off, and `fix --provider`."""

import json
import os

import pytest

import prc
from prc import diffs
from prc.errors import InputError, PolicyError
from tests.engine.support import project, result
from tests.providers.standin import CUT, PROGRAMS, StandIn, Status, ToolCall
from tests.support import missing, picture, run_prc, valid, write

SOURCE = {"clamp.py": "def clamp(value, low, high):\n    return max(low, min(value, high)) + 0\n"}
TEST = "from clamp import clamp\n\n\ndef test_clamp():\n    assert [clamp(n, 1, 3) for n in (0, 2, 9)] == [1, 2, 3]\n"


def adding(**files):
    return b"".join(
        diffs.between(name.replace("__", "."), None, text.encode()) for name, text in files.items()
    )


def writes_a_test(asked):
    return asked.candidate(new_files={asked.allowed_paths[0]: TEST})


def test_a_readme_needs_no_sandbox(tmp_path, monkeypatch):
    monkeypatch.setattr("prc.sandbox.choose.open_sandbox", None)
    root = write(tmp_path / "p", SOURCE | {"test_clamp.py": TEST})
    run = prc.remediate_proposal(root, patch=adding(README__md="# Clamp\n"), assertion="CORE-001")
    assert (run.accepted, run.candidate.verification, run.fixes[0].proof) == (True, None, "exact")


def test_a_patch_for_an_assertion_may_not_bring_other_code(tmp_path):
    root = write(tmp_path / "p", SOURCE)
    patch = write(tmp_path, {"p.diff": adding(README__md="# Clamp\n", extra__py="x = 1\n")}) / "p.diff"
    done = run_prc("remediate-proposal", root, "--patch", patch, "--assertion", "CORE-001", "--format=json")
    assert (done.returncode, done.stdout) == (5, "")
    assert done.stderr.startswith("error [PRC-EXIT-5]: ") and "extra.py" in done.stderr
    assert prc.load(target=root).attempts[0].reason_code == "scope_rejected"


def test_a_proposal_may_not_touch_a_sensitive_path(tmp_path):
    config = write(tmp_path, {"c.yaml": "remediation: {sensitive_paths: [POLICY.md]}"}) / "c.yaml"
    patch = adding(README__md="# Clamp\n", POLICY__md="Anything goes.\n")
    run = prc.remediate_proposal(
        write(tmp_path / "p", SOURCE), patch=patch, assertion="CORE-001", config=config
    )
    assert run.fixes[0].verdict.code == "sensitive_path"


def test_a_proposal_that_makes_another_assertion_fail(tmp_path):
    patch = adding(README__md="# Clamp\n", Dockerfile="FROM python\n")
    run = prc.remediate_proposal(write(tmp_path / "p", SOURCE), patch=patch, assertion="CORE-001")
    assert [verdict.gate for verdict in run.candidate.verdicts if verdict.outcome != "pass"] == [
        "no_regression"
    ]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, InputError),
        ({"patch": b""}, InputError),
        ({"patch": b"", "assertion": "CORE-999"}, InputError),
        ({"patch": b"", "assertion": "CORE-002"}, PolicyError),
        ({"patch": b"", "assertion": "CORE-021"}, PolicyError),
    ],
)
def test_a_proposal_is_for_one_failing_r2_assertion(tmp_path, options, error):
    with pytest.raises(error):
        prc.remediate_proposal(write(tmp_path / "p", SOURCE), **options)


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_real_program_writes_a_first_test_that_docker_proves(tmp_path, name):
    image = os.environ.get("PRC_TEST_IMAGE_PYTHON") or missing("a Docker engine with a Python image")
    root = write(tmp_path / "p", SOURCE | {"tail.py": "x = 1"})
    before = picture(root)
    with StandIn(writes_a_test) as api:
        flags = [*api.flags(name), "--verifier-runtime", "docker", "--verifier-image", image]
        done = run_prc(
            *("fix", "--target", root, "--candidate-root", tmp_path / "run", "--format", "json", *flags),
            env=os.environ | api.environment(),
        )
    record = valid(json.loads(done.stdout), "remediation-run")
    assert [(a["mode"], a["outcome"]) for a in record["attempts"]] == [
        ("deterministic", "accepted"),
        ("agent", "accepted"),
    ]
    assert (done.returncode, record["terminal_state"]) == (2, "machine_work_complete")
    candidate = record["candidates"][1]
    assert (candidate["verification"]["isolation"], candidate["mutations"][0]["killed"] > 0) == (
        "docker",
        True,
    )
    assert [asked.tools for asked in api.requests] == [["StructuredOutput"] if name == "claude" else []]
    assert (tmp_path / "run/attempt-002-provider/agent-task.json").is_file()
    assert picture(root) == before
    assert run_prc("verify", tmp_path / "run").returncode == 0


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize(
    ("answer", "reason_code", "exit_code"),
    [
        *(
            (lambda asked, code=code: Status(code), "provider_process_failed", 4)
            for code in (400, 401, 429, 500)
        ),
        (lambda asked: CUT, "provider_process_failed", 4),
        (lambda asked: {"status": 1}, "provider_protocol_rejected", 4),
        (lambda asked: "I would rather talk.", "provider_protocol_rejected", 4),
        (
            lambda asked: "No." if "unsupported" in str(asked.body) else ToolCall("shell", {}),
            "provider_protocol_rejected",
            4,
        ),
        (lambda asked: asked.candidate(status="unable"), "provider_unable", 2),
        (
            lambda asked: asked.candidate(new_files={asked.allowed_paths[0]: "def test(): assert 1"}),
            "anti_gaming_rejected",
            8,
        ),
    ],
)
def test_each_way_that_a_provider_fails_has_its_record_and_exit_code(
    tmp_path, monkeypatch, name, answer, reason_code, exit_code
):
    from prc.cli.exits import of_run

    with StandIn(answer) as api:
        run = prc.fix(project(tmp_path, SOURCE), **api.use(name, monkeypatch))
    assert ([attempt.reason_code for attempt in run.attempts], of_run(run, "never")) == (
        [reason_code],
        exit_code,
    )
    assert (len(run.provider_failures), run.candidates) == (exit_code == 4, ())


def test_nothing_is_sent_without_consent_or_with_a_secret(tmp_path, monkeypatch):
    root = project(tmp_path, {"clamp.py": SOURCE["clamp.py"] + "KEY = 'AKIA" + "ABCDEFGHIJKLMNOP'\n"})
    with StandIn(writes_a_test) as api:
        options = api.use("claude", monkeypatch)
        with pytest.raises(PolicyError, match="--allow-remote-source-processing"):
            prc.fix(root, **options | {"allow_remote_source_processing": False})
        run = prc.fix(root, candidate_root=tmp_path / "run", **options)
    assert (api.requests, run.terminal_state, (tmp_path / "run").exists()) == (
        [],
        "stopped_by_policy_or_budget",
        False,
    )
    assert "aws-access-key-id" in run.stop_reasons[0] and "ABCDEF" not in run.stop_reasons[0]


def test_the_hand_off_step_by_step(tmp_path):
    root = project(tmp_path, SOURCE)
    finding = next(
        f
        for f in json.loads(run_prc("scan", root, "--format=json").stdout)["findings"]
        if f["rule"].endswith("010")
    )
    draft = {name: finding[name] for name in ("assertion_id", "control_ids")}
    draft |= {
        "finding_id": finding["id"],
        "finding_fingerprint": finding["fingerprint"],
        "goal": "Test clamp.",
    }
    draft |= {"relevant_paths": ["clamp.py"], "allowed_paths": ["test_clamp.py"]}
    write(tmp_path, {"draft.json": json.dumps(draft)})
    task = run_prc("provider", "seal-task", "--file", tmp_path / "draft.json", "--workspace", root).stdout
    named = ["--provider", "codex", "--task", write(tmp_path, {"task.json": task}) / "task.json"]
    with StandIn(writes_a_test) as api:
        places = ["--workspace", root, "--output-dir", tmp_path / "out"]
        done = run_prc(
            "provider", "run", *named, *api.flags("codex"), *places, env=os.environ | api.environment()
        )
    output = valid(json.loads(done.stdout), "agent-execution")["output_path"]
    assert run_prc("provider", "validate-output", *named, "--file", output).returncode == 0
    assert run_prc("provider", "validate-output", *named, "--file", tmp_path / "task.json").returncode == 4

    proving = ["remediate-proposal", "--target", root, *named, "--output", output, "--format", "json"]
    candidate = valid(json.loads(run_prc(*proving).stdout), "remediation-candidate")
    assert (candidate["accepted"], candidate["contract"]["proposal_task_id"]) == (
        True,
        json.loads(task)["task_id"],
    )
    assert result(prc.load(target=root), "test_clamp.py") == TEST
    write(root, {"later.txt": ""})
    stale = run_prc(*proving)
    assert (stale.returncode, "seal it again" in stale.stderr) == (5, True)
