"""An MCP server for one project. No tool writes to it, names a command or a folder, or raises a limit."""

import asyncio
import re
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, TypeVar

from attrs import fields_dict
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

import prc
from prc.errors import InputError, PrcError
from prc.model.flags import reject_unmet_needs
from prc.model.options import AgentOptions
from prc.model.sandbox import SandboxOptions
from prc.model.scanning import ScannerOptions
from prc.report.diff import for_terminal, run_diff
from prc.report.human import run_text
from prc.report.redaction import shown_lines
from prc.report.scan_text import scan_text

T = TypeVar("T")
_MAX_TEXT = 40_000  # characters of an answer
_RULE = re.compile(r"[A-Z]+[0-9]*")  # a code, and so no file or address
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)


class _Calls(ThreadPoolExecutor):
    """The calls under way, each on a thread so that it can be cancelled."""

    def __init__(self) -> None:
        super().__init__()
        self.cancels: set[threading.Event] = set()

    async def run(self, verb: Callable[..., T], project: Path, keywords: Mapping[str, Any]) -> T:
        self.cancels.add(cancel := threading.Event())
        try:
            return await asyncio.wrap_future(self.submit(verb, project, cancel=cancel, **keywords))
        except (PrcError, OSError) as error:
            raise ToolError("\n".join(shown_lines(str(error)))) from error
        finally:
            cancel.set()
            self.cancels.discard(cancel)


def serve(path: str, options: Mapping[str, Any]) -> None:
    """Until the input ends or a signal comes. The calls under way then end their tests and clear their copies."""
    with _Calls() as calls:
        # The SDK's read of the input cannot be interrupted, so it must not hold the main thread.
        thread = threading.Thread(target=_server_for(path, options, calls).run, daemon=True)
        thread.start()
        try:
            thread.join()
        finally:
            for cancel in list(calls.cancels):
                cancel.set()


def _server_for(path: str, options: Mapping[str, Any], calls: _Calls) -> MCPServer:
    """`options` are the operator's, and hold for every call."""
    project = Path(path).resolve()
    if not project.is_dir():
        raise InputError(f"{path} is not a folder; give the folder of a project")
    reject_unmet_needs(AgentOptions(**options))
    server = MCPServer("prc", version=prc.__version__, instructions=prc.__doc__, log_level="WARNING")
    proving = {name: value for name, value in options.items() if name != "base"}

    @server.tool(annotations=_READS, structured_output=False)
    async def check(base: str | None = None, expect: Literal["same"] | None = None) -> str:
        """Judge the uncommitted work: what broke, which tests were weakened, and what behaves differently.

        With `base`, such as "main", judge all since the merge base. Give expect="same" for a refactoring.
        """
        keywords = {**options, "expect": expect, **({"base": base} if base else {})}
        return _cut(run_text(await calls.run(prc.check, project, keywords), full=True))

    @server.tool(annotations=_READS, structured_output=False)
    async def scan(scanner: str | None = None, rules: list[str] | None = None) -> str:
        """List the project's findings. `scanner` is such as "ruff" or "eslint"; `rules` are codes such as "UP"."""
        keywords = _with_scanner(proving, scanner, rules)
        taken = {
            *fields_dict(ScannerOptions),
            *(fields_dict(SandboxOptions) if "scanners" in keywords else ()),
        }
        found = await calls.run(
            prc.scan, project, {name: keywords[name] for name in taken.intersection(keywords)}
        )
        return _cut(scan_text(found))

    @server.tool(annotations=_READS, structured_output=False)
    async def fix(scanner: str | None = None, rules: list[str] | None = None) -> str:
        """Fix and prove findings in a copy, and return the diff. The user applies it, with `prc apply`."""
        keywords = _with_scanner(proving, scanner, rules)
        run = await calls.run(prc.fix, project, keywords if "scanners" in keywords else {})
        return _cut(f"{run_text(run)}\n{for_terminal(run_diff(run), colour=False, run=run)}")

    return server


def _with_scanner(options: Mapping[str, Any], scanner: str | None, rules: list[str] | None) -> dict[str, Any]:
    if not all(map(_RULE.fullmatch, rules or ())):
        raise ToolError("rules are codes such as F401 or UP; the user can give others to `prc mcp --rules`")
    named = {"scanners": [scanner], "rules": []} if scanner and [scanner] != options.get("scanners") else {}
    return {**options, **named, **({"rules": [",".join(rules)]} if rules else {})}


def _cut(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]}\n(cut short; `prc show` has the rest)"
