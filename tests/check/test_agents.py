"""`prc hook` under the real claude and codex, against the loopback stand-in; and `prc mcp` over stdio."""

import json
import os
import shlex
import subprocess

import anyio
import pytest
from mcp import Client, StdioServerParameters

import prc
from prc.cli.hook import MAX_BLOCKS
from tests.providers import standin
from tests.providers.standin import StandIn
from tests.support import command, commit, need, picture, write

PROTECTED = ".prc/notes.md"  # a change to it needs a person, and no test run


@pytest.fixture
def project(tmp_path):
    return commit(write(tmp_path / "project", {PROTECTED: "One\n", "docs/a.md": "A\n"}))


def stop(project, *options, **event):
    given = json.dumps({"cwd": str(project / "docs"), "session_id": "one", **event})
    done = subprocess.run(command("hook", *options), input=given, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}")


def test_the_hook_makes_no_run_when_nothing_has_changed(project):
    assert stop(project) == {}
    assert not prc.runs(project)


def test_the_hook_blocks_once_for_a_state_and_a_few_times_in_a_row(project):
    write(project, {PROTECTED: "Two\n"})
    assert f"{PROTECTED} touches a protected path" in stop(project)["reason"]
    assert "decision" not in stop(project, stop_hook_active=True)
    assert len(prc.runs(project)) == 1
    replies = [stop(write(project, {PROTECTED: f"{n}\n"}), stop_hook_active=True) for n in range(MAX_BLOCKS)]
    assert ["decision" in reply for reply in replies] == [True] * (MAX_BLOCKS - 1) + [False]
    assert "protected path" in replies[-1]["systemMessage"]


def test_the_hook_tells_the_user_what_kept_it_from_judging(project):
    assert "no branch, tag or commit" in stop(project, "--base", "nowhere")["systemMessage"]
    assert subprocess.run(command("hook"), input=b"[]", capture_output=True).returncode == 3


@pytest.mark.parametrize("name", standin.PROGRAMS)
def test_a_real_agent_is_sent_back_to_work_and_then_let_go(name, project, tmp_path):
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": shlex.join(command("hook"))}]}]}}
    home = write(
        tmp_path / "home",
        {".codex/hooks.json": json.dumps(hooks), ".claude/settings.json": json.dumps(hooks)},
    )
    write(project, {PROTECTED: "Two\n"})

    def script(asked):
        if "protected path" in json.dumps(asked.body):
            write(project, {PROTECTED: "One\n", "docs/a.md": "B\n"})
        return "Done."

    with StandIn(script) as api:
        url = api.environment()["OPENAI_BASE_URL"]
        provider = f'{{name="stand-in",base_url="{url}",env_key="OPENAI_API_KEY"}}'
        arguments = {
            "claude": ["-p", "--tools", "", "--no-session-persistence"],
            "codex": [
                *("exec", "--dangerously-bypass-hook-trust", "-c", 'model_provider="own"'),
                *("-c", f"model_providers.own={provider}", "-c", "analytics.enabled=false"),
                *("-c", "check_for_update_on_startup=false", "--disable", "plugins", "--disable", "apps"),
            ],
        }[name]
        env = {variable: os.environ[variable] for variable in ("PATH", "PRC_STATE_DIR")} | {"HOME": str(home)}
        env |= {variable: value for variable, value in api.environment().items() if value}
        env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        argv = [standin.program(name), *arguments]
        done = subprocess.run(argv, input=b"Work.", cwd=project, env=env, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert ["protected path" in json.dumps(asked.body) for asked in api.requests] == [False, True]
    assert prc.load(target=project).accepted


def test_the_server_checks_scans_and_fixes_and_writes_nothing(project):
    need("ruff")
    commit(write(project, {"app.py": "A = 1  # noqa: E501\n"}))
    before = picture(write(project, {PROTECTED: "Two\n"}))
    program, *arguments = command("mcp", project)
    ruff = {"scanner": "ruff", "rules": ["RUF100", "E501"]}

    async def talk():
        async with Client(
            StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
        ) as client:
            tools = {
                tool.name: set(tool.input_schema["properties"]) for tool in (await client.list_tools()).tools
            }
            calls = [("check", {}), ("scan", ruff), ("fix", ruff), ("check", {"base": "nowhere"})]
            calls.append(("scan", {"scanner": "ruff", "rules": ["../rules.toml"]}))
            return tools, [await client.call_tool(*call) for call in calls]

    tools, results = anyio.run(talk)
    assert tools == {"check": {"base", "expect"}, "scan": {"scanner", "rules"}, "fix": {"scanner", "rules"}}
    assert [result.is_error for result in results] == [False, False, False, True, True]
    expected = [
        "This change needs a person",
        "RUF100",
        "+A = 1\n",
        "no branch, tag or commit",
        "rules are codes",
    ]
    for words, result in zip(expected, results, strict=True):
        assert words in result.content[0].text
    assert picture(project) == before
