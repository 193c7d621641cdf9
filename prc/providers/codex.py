"""OpenAI's Codex program, with every tool turned off."""

import json
import re
from pathlib import Path

from attrs import frozen

from prc.model.agent import Reply, Request
from prc.model.deadline import Deadline
from prc.model.sandbox import Completed
from prc.providers.program import ProviderProgram, json_object, private_folders, table, usage_of

DEFAULT_MODEL = "gpt-6.3-astra"
_DEFAULT_URL = "https://api.openai.com/v1"

_ARGUMENTS = (
    *("exec", "--strict-config", "--skip-git-repo-check", "--ephemeral", "--ignore-rules"),
    *("--sandbox", "read-only", "--color", "never", "--json"),
)
_FEATURES = (
    *("shell_tool", "unified_exec", "view_image", "goals", "apps", "plugins", "hooks"),
    *("shell_snapshot", "unbounded_connection_retries"),
)
_SETTINGS = {
    "approval_policy": "never",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "analytics.enabled": False,
    "agents.enabled": False,
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    "tools.update_plan.enabled": False,
    **{f"features.{name}": False for name in _FEATURES},
    # The built-in provider cannot be told not to retry.
    "model_provider": "prc",
    "model_providers.prc.name": "prc",
    "model_providers.prc.env_key": "CODEX_API_KEY",
    "model_providers.prc.wire_api": "responses",
    "model_providers.prc.request_max_retries": 0,
    "model_providers.prc.stream_max_retries": 0,
}
# The switches above leave some tools on. Only a catalog entry of our own for the model removes them.
_CATALOG_ENTRY = {
    "supported_reasoning_levels": [],
    "shell_type": "disabled",
    "visibility": "list",
    "supported_in_api": True,
    "priority": 1,
    "support_verbosity": False,
    "experimental_supported_tools": [],
    "truncation_policy": {"mode": "tokens", "limit": 10_000},
}
_REFUSED_TOOL = re.compile(rb"unsupported (?:custom tool )?call: ")
_HTTP_STATUS = re.compile(r"\bstatus:? ([45]\d\d)\b")


@frozen
class Codex(ProviderProgram):
    """Asks through `codex exec`."""

    name = "codex"

    def answer(self, request: Request, deadline: Deadline) -> Reply:
        """Ask once."""
        with private_folders() as folder:
            self._configure(folder / "codex", request)
            key = self.variables.get("CODEX_API_KEY") or self.variables.get("OPENAI_API_KEY", "none")
            env = {"CODEX_HOME": str(folder / "codex"), "CODEX_API_KEY": key}
            arguments = [*_ARGUMENTS, "--output-schema", str(folder / "codex/schema.json"), "-"]
            return _reply(self.run(folder, arguments, env, request.prompt.encode(), request, deadline))

    def _configure(self, folder: Path, request: Request) -> None:
        entry = {"slug": self.model, "display_name": self.model, "base_instructions": request.instructions}
        settings = {
            **_SETTINGS,
            "model": self.model,
            "model_catalog_json": str(folder / "catalog.json"),
            "model_providers.prc.base_url": self.variables.get("OPENAI_BASE_URL", _DEFAULT_URL),
        }
        # A JSON string, number or boolean is also a TOML one.
        lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in settings.items()]
        folder.mkdir(mode=0o700)
        (folder / "config.toml").write_text("".join(lines), encoding="utf-8")
        (folder / "catalog.json").write_text(json.dumps({"models": [_CATALOG_ENTRY | entry]}))
        (folder / "schema.json").write_text(json.dumps(request.schema))


def _reply(done: Completed) -> Reply:
    events = [json_object(line) for line in done.stdout.splitlines()]
    last = {str(event.get("type")): event for event in events}
    items = [table(event.get("item")) for event in events if event.get("type") == "item.completed"]
    said = [str(item.get("text")) for item in items if item.get("type") == "agent_message"]
    reported = table(last.get("turn.completed", {}).get("usage"))
    counts = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
    status = _HTTP_STATUS.search(str(last.get("turn.failed", "")))
    return Reply(
        said[-1] if said and "turn.completed" in last else None,
        usage_of(**{name: reported.get(name) for name in counts}),
        done,
        # Codex refuses a tool that it did not offer, says so only on stderr, and carries on.
        failure="protocol_rejected" if _REFUSED_TOOL.search(done.stderr) else None,
        http_status=int(status[1]) if status else None,
    )
