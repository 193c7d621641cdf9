"""`prc hook` and `prc mcp`."""

import argparse
import sys

from prc.cli import arguments as flags
from prc.cli import exits
from prc.cli.output import emit
from prc.errors import InputError

_OPTIONS = "prc.model.options:AgentOptions"


def add_commands(commands: "flags.Commands") -> None:
    """Add the two commands."""
    for name, summary, handler, default in (
        ("hook", "be a coding agent's Stop hook, and check its work", _hook, "the agent's work tree"),
        ("mcp", "offer check, scan and fix to a coding agent, over stdio", _mcp, "."),
    ):
        usage = f"prc {name} [PATH] [options]"
        parser = flags.add_command(commands, name, summary, handler, usage=usage, options=_OPTIONS)
        parser.add_argument(
            "path", nargs="?", metavar="PATH", help=f"the project's folder (default: {default})"
        )


def _keywords(given: argparse.Namespace) -> dict[str, object]:
    return {name: value for name, value in vars(given).items() if name not in ("handler", "path")}


def _hook(given: argparse.Namespace) -> int:
    """Never exit code 2, which would make the agent go on however often it came."""
    import json

    from prc.cli.hook import answer

    if sys.stdin.isatty():
        raise InputError("prc hook reads a Stop event from a coding agent; to check by hand, run `prc check`")
    if reply := answer(sys.stdin.buffer.read(), given.path, _keywords(given)):
        emit(json.dumps(reply))
    return exits.OK


def _mcp(given: argparse.Namespace) -> int:
    try:
        from prc.cli.mcp_server import serve
    except ImportError as error:
        raise InputError(
            "prc mcp needs version 2 of the MCP SDK: pip install 'prc-remediation[mcp]'"
        ) from error

    serve(given.path or ".", _keywords(given))
    return exits.OK
