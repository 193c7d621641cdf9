"""The `prc` command."""

import gc
import os
import sys
from collections.abc import Sequence

import prc
from prc.cli import agents, delivery, exits, fleet, proving, tools
from prc.cli.arguments import Parser
from prc.errors import InputError

_EXAMPLE = "Start with `prc fix --scanner ruff` in your project. It changes nothing there until `prc apply`."


def build_parser() -> Parser:
    """The parser of every command."""
    parser = Parser(prog="prc", description=prc.__doc__, epilog=_EXAMPLE)
    parser.add_argument("--version", action="version", version=f"prc {prc.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for module in (proving, fleet, delivery, agents, tools):
        module.add_commands(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    try:
        _check_streams()
        parser = build_parser()
        given = parser.parse_args(sys.argv[1:] if argv is None else argv)
        if "handler" not in given:
            parser.print_help(sys.stderr)
            return exits.BAD_INPUT
        from prc.cli.running import running

        with running():
            return int(given.handler(given))
    except BrokenPipeError:  # as in `prc show | head`
        return exits.INCOMPLETE
    except (Exception, KeyboardInterrupt) as error:
        code = exits.of_error(error)
        exits.complain(code, "\n".join([_message(error, code), *getattr(error, "__notes__", ())]))
        return code
    finally:
        _drop_unwritten()


def _check_streams() -> None:
    """A stream that the caller closed is None, and the next file to be opened would take its number."""
    closed = [name for name in ("stdin", "stdout", "stderr") if getattr(sys, name) is None]
    for name in closed:
        setattr(sys, name, open(os.devnull, "r" if name == "stdin" else "w"))  # noqa: SIM115
    if "stdout" in closed:
        raise InputError("standard output is closed; to discard it, redirect it to /dev/null")


def _drop_unwritten() -> None:
    """Python flushes both streams as it exits, and would replace our exit code if that failed."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def run() -> None:
    """The entry point."""
    gc.set_threshold(200_000)  # a run makes many objects that live on, and few cycles
    code = main()
    gc.freeze()  # spares the interpreter a last collection
    sys.exit(code)


def _message(error: BaseException, code: int) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if code != exits.BUG:
        return "interrupted" if code == exits.CANCELLED else str(error) or "out of memory"
    import traceback

    details = "".join(traceback.format_exception(error)) if os.environ.get("PRC_TRACEBACK") else ""
    return f"this is a bug in prc: {error!r}. PRC_TRACEBACK=1 shows where\n{details}".rstrip()
