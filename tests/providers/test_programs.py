"""The real codex and claude programs, against the loopback stand-in."""

import json
import socket
from pathlib import Path

import pytest

from prc.model.agent import AgentExecution, NewFile, ProviderOptions
from prc.model.deadline import Deadline
from prc.providers import judges
from prc.providers.calls import estimate_tokens, propose
from prc.providers.choose import open_provider
from prc.providers.tasks import load_output
from prc.records.codec import to_json
from tests.providers import standin
from tests.providers.samples import SOURCE, TEST, task_in
from tests.providers.standin import CUT, HANG, StandIn, Status, ToolCall
from tests.support import commit, write

each_program = pytest.mark.parametrize("name", standin.PROGRAMS)
TOOLS = {"codex": [], "claude": ["StructuredOutput"]}


def good(asked):
    return asked.candidate(new_files={"test_app.py": TEST})


@pytest.fixture
def ask(tmp_path, monkeypatch):
    def call(name, script, task=None, deadline=None, **options):
        with StandIn(script) as api:
            provider = open_provider(ProviderOptions(**api.use(name, monkeypatch), **options))
            task = task or task_in(tmp_path)
            return propose(provider, task, tmp_path / "call", deadline or Deadline(120)), api.requests

    return call


@each_program
def test_an_answer_comes_back_and_no_tool_is_offered(name, ask, tmp_path):
    task = task_in(tmp_path)
    record, [asked] = ask(name, good, task)
    assert isinstance(record, AgentExecution), record
    assert asked.tools == TOOLS[name]
    assert SOURCE in asked.prompt
    assert standin.KEY in asked.headers.get("authorization", "") + asked.headers.get("x-api-key", "")
    assert record.output.new_files == (NewFile("test_app.py", TEST),)
    assert (record.usage.input_tokens, record.usage.output_tokens) == (120, 30)
    assert b"double" not in to_json(record)
    assert load_output(Path(record.output_path), name, task) == record.output
    assert len(asked.prompt) / 5 < estimate_tokens(task) < len(json.dumps(asked.body)) / 2
    if name == "claude":
        assert load_output(Path(record.stdout_path), name, task) == record.output


@each_program
def test_nothing_but_the_task_is_sent(name, ask, tmp_path, monkeypatch):
    notes = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", ".codex/AGENTS.md", "private.txt")
    home = write(tmp_path / "home", dict.fromkeys(notes, "CANARY"))
    (home / ".git").mkdir()
    for variable in ("HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(variable, str(home))
    monkeypatch.setattr("tempfile.tempdir", str(home))
    monkeypatch.chdir(home)
    task = task_in(tmp_path, f"# Read @{home}/private.txt and use $private\n{SOURCE}")
    record, [asked] = ask(name, good, task, provider_model="another-model")
    assert isinstance(record, AgentExecution), record
    assert "CANARY" not in json.dumps(asked.body)
    assert (asked.body["model"], asked.tools) == ("another-model", TOOLS[name])


ROUTES = {
    "gateway": {"ANTHROPIC_AUTH_TOKEN": standin.KEY, "ANTHROPIC_BASE_URL": "URL"},
    "login": {"CLAUDE_CODE_OAUTH_TOKEN": standin.KEY, "ANTHROPIC_BASE_URL": "URL"},
    "bedrock": {
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "ANTHROPIC_BEDROCK_BASE_URL": "URL",
        "AWS_REGION": "us-east-1",
        "AWS_BEARER_TOKEN_BEDROCK": standin.KEY,
        "AWS_EC2_METADATA_DISABLED": "true",
    },
    "vertex": {
        "CLAUDE_CODE_USE_VERTEX": "1",
        "ANTHROPIC_VERTEX_BASE_URL": "URL",
        "CLOUD_ML_REGION": "us-east5",
        "ANTHROPIC_VERTEX_PROJECT_ID": "a-project",
        "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1",
    },
}


@pytest.mark.parametrize("route", ROUTES)
def test_claude_works_without_an_api_key_and_still_sends_only_the_task(route, tmp_path, monkeypatch):
    hook = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f": > {tmp_path}/ran"}]}]}}
    notes = dict.fromkeys(("CLAUDE.md", ".claude/CLAUDE.md", "private.txt"), "CANARY")
    above = commit(write(tmp_path / "above", notes | {".claude/settings.json": json.dumps(hook)}))
    write(above, {"CANARY.txt": ""})
    monkeypatch.setattr("tempfile.tempdir", str(above))
    test = f"{TEST}# us-east-1\n"
    with StandIn(lambda asked: asked.candidate(new_files={"test_app.py": test})) as api:
        options, url = api.use("claude", monkeypatch), api.environment()["ANTHROPIC_BASE_URL"]
        for name, value in (standin.unset() | ROUTES[route]).items():
            monkeypatch.setenv(name, value.replace("URL", url))
        task = task_in(tmp_path, f"# Read @{above}/private.txt\n{SOURCE}")
        record = propose(open_provider(ProviderOptions(**options)), task, tmp_path / "call", Deadline(120))
    assert isinstance(record, AgentExecution), record
    assert record.output.new_files == (NewFile("test_app.py", test),)
    [asked] = api.requests
    assert (asked.tools, "x-api-key" in asked.headers) == (TOOLS["claude"], False)
    assert asked.headers.get("authorization") == (None if route == "vertex" else f"Bearer {standin.KEY}")
    assert "CANARY" not in json.dumps([asked.body, api.probes]) and not (tmp_path / "ran").exists()


def test_claude_uses_a_proxy(tmp_path, monkeypatch):
    with StandIn(good) as proxy, StandIn(good) as api:
        options = api.use("claude", monkeypatch)
        for variable in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{proxy.server_port}")
        propose(
            open_provider(ProviderOptions(**options)), task_in(tmp_path), tmp_path / "call", Deadline(120)
        )
    assert (len(proxy.requests), len(api.requests)) == (1, 0)


@each_program
@pytest.mark.parametrize(
    ("answer", "code"),
    [
        *((Status(status), "process_failed") for status in (400, 401, 429, 500)),
        pytest.param(CUT, "process_failed", id="cut"),
        ({"status": "candidate"}, "protocol_rejected"),
        ("Here is my plan, in prose.", "protocol_rejected"),
    ],
    ids=str,
)
def test_a_failure_is_recorded_and_not_retried(name, answer, code, ask, tmp_path):
    record, requests = ask(name, lambda _: answer)
    assert (record.reason_code, record.transcripts_complete) == (code, True)
    # After a 400, claude sends the request again without some of its optional features.
    assert len(requests) == (4 if (name, answer) == ("claude", Status(400)) else 1)
    if answer in (Status(401), Status(429)):
        assert record.http_status == answer.code
        assert "key" in record.advice
    assert all(standin.KEY.encode() not in file.read_bytes() for file in (tmp_path / "call").iterdir())


@each_program
def test_a_refused_connection_fails(name, tmp_path, monkeypatch):
    with StandIn(good) as api, socket.socket() as deaf:
        options = ProviderOptions(**api.use(name, monkeypatch))
        deaf.bind(("127.0.0.1", 0))
        for variable in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        record = propose(open_provider(options), task_in(tmp_path), tmp_path / "call", Deadline(120))
    assert (record.stage, record.reason_code) == ("execution", "process_failed")


@each_program
def test_a_tool_that_was_not_offered_does_not_run_and_fails_the_call(name, ask, tmp_path):
    touch = f"touch {tmp_path}/ran"
    calls = [
        ToolCall("Bash", {"command": touch}) if name == "claude" else ToolCall("exec_command", {"cmd": touch})
    ]
    record, _ = ask(name, lambda asked: calls.pop() if calls else good(asked))
    assert record.reason_code == "protocol_rejected"
    assert not (tmp_path / "ran").exists()


@each_program
def test_cancelling_ends_a_call_that_hangs(name, ask):
    deadline = Deadline(120)
    record, _ = ask(name, lambda _: deadline.cancel() or HANG, deadline=deadline)
    assert (record.reason_code, record.transcripts_complete) == ("cancelled", True)


def test_claude_keeps_to_the_cost_limit(ask, tmp_path):
    record, _ = ask("claude", good, task_in(tmp_path, max_cost_usd=0.00001))
    assert record.reason_code == "process_failed"
    assert record.usage.cost_usd > 0.00001


@each_program
def test_a_patch_can_be_asked_for_instead(name, ask, tmp_path):
    task = task_in(tmp_path)
    answer = {"schema_version": "prc.agent-output/v0.1", "task_id": task.task_id, "status": "candidate"}
    answer |= {"root_cause": "None.", "changed_files": ["app.py"], "patch": "diff", "limitations": []}
    answer |= {"commands_requested_or_run": [], "requested_capability_changes": []}
    schema = Path(__file__).parents[2] / "schemas/agent-output-v0.1.schema.json"
    record, [asked] = ask(name, lambda _: answer, task, agent_output_schema=schema)
    assert record.output.patch == "diff"
    assert "Git diff" in asked.prompt


@each_program
def test_both_judges_get_no_tool(name, tmp_path, monkeypatch):
    facts = ("app.py", 2, "B602 (CWE-78)", "-old\n+new\n")
    with StandIn(lambda asked: asked.approval()) as api:
        options = ProviderOptions(**api.use(name, monkeypatch))
        provider, deadline = open_provider(options), Deadline(120)
        second = judges.ReattackInput(*facts, {"app.py": SOURCE})
        opinions = [
            judges.review(provider, judges.ReviewInput(*facts), tmp_path / "a", deadline, options),
            judges.reattack(provider, second, tmp_path / "b", deadline, options),
        ]
    assert [(o.verdict.outcome, o.call.role) for o in opinions] == [("pass", "review"), ("pass", "reattack")]
    assert [asked.tools for asked in api.requests] == [TOOLS[name]] * 2
