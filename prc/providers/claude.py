"""Anthropic's Claude Code program, with no tool but the one that carries the answer."""

import json

from attrs import frozen

from prc.model.agent import FailureCode, Reply, Request
from prc.model.deadline import Deadline
from prc.model.sandbox import Completed
from prc.providers.program import ProviderProgram, json_object, private_folders, table, usage_of

DEFAULT_MODEL = "claude-opus-5-6"
LOGIN = "CLAUDE_CODE_OAUTH_TOKEN"
_OTHER_ACCESS = {
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
}

# An empty tool list alone still lets it read instruction files, run hooks and start MCP servers.
_ARGUMENTS = (
    *("-p", "--output-format", "json", "--tools", "", "--strict-mcp-config"),
    *("--setting-sources", "", "--disable-slash-commands", "--no-session-persistence"),
    *("--permission-mode", "dontAsk", "--max-turns", "1"),
)
_ENVIRONMENT = {
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "MAX_STRUCTURED_OUTPUT_RETRIES": "1",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or `@/a/path` in a prompt sends that file
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}
_BAD_ANSWERS = ("error_max_turns", "error_max_structured_output_retries")


@frozen
class Claude(ProviderProgram):
    """Asks through `claude -p`."""

    name = "claude"

    def answer(self, request: Request, deadline: Deadline) -> Reply:
        """Ask once."""
        has_other = not _OTHER_ACCESS.isdisjoint(self.variables)
        by_login = LOGIN in self.variables and not has_other
        arguments = [
            *_ARGUMENTS,
            "--safe-mode"
            if by_login
            else "--bare",  # each turns off instructions and hooks; --bare, logins too
            f"--model={self.model}",
            f"--system-prompt={request.instructions}",
            f"--json-schema={json.dumps(request.schema)}",
            *([f"--max-budget-usd={request.max_cost_usd}"] if request.max_cost_usd else []),
        ]
        env = {
            **self.variables,
            **_ENVIRONMENT,
            **({} if by_login or has_other else {"ANTHROPIC_API_KEY": "none"}),
        }
        with private_folders() as folder:
            return _reply(self.run(folder, arguments, env, request.prompt.encode(), request, deadline))


def _reply(done: Completed) -> Reply:
    result = json_object(done.stdout)
    reported = table(result.get("usage"))
    usage = usage_of(
        input_tokens=reported.get("input_tokens"),
        cached_input_tokens=reported.get("cache_read_input_tokens"),
        cache_write_input_tokens=reported.get("cache_creation_input_tokens"),
        output_tokens=reported.get("output_tokens"),
        cost_usd=result.get("total_cost_usd"),
    )
    failure: FailureCode | None = None
    if result.get("is_error"):  # `subtype` is `success` even after an API error
        failure = "protocol_rejected" if result.get("subtype") in _BAD_ANSWERS else "process_failed"
    answer, status = result.get("structured_output"), result.get("api_error_status")
    text = None if answer is None else json.dumps(answer, ensure_ascii=False)
    return Reply(text, usage, done, failure, status if type(status) is int else None)
