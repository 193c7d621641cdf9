"""`prc scan`, `fix`, `remediate` and `remediate-proposal`."""

import argparse

from prc.cli import arguments as flags
from prc.cli.output import emit, wants_colour
from prc.errors import Cancelled, InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from prc.model.run import Run

_NOT_KEYWORDS = (
    "handler",
    "command",
    "path",
    "target",
    "format",
    "color",
    "exit_policy",
    "dry_run",
    "interactive",
)


def add_commands(commands: "argparse._SubParsersAction[Any]") -> None:
    """Add the four commands."""
    scan = _command(
        commands, "scan", "assess a project, and list its findings with their IDs", _scan, "sarif"
    )
    flags.add_groups(scan, flags.PROJECT, flags.SCANNERS, flags.SANDBOX)
    fix = _command(commands, "fix", "fix all that can be proved, in isolated copies", _fix)
    fix.add_argument("--dry-run", action="store_true", help="print the plan, and create nothing")
    fix.add_argument("--interactive", action="store_true", help="choose the findings to fix, one by one")
    flags.add_groups(fix, flags.PROJECT, flags.SCANNERS, flags.FIXES, flags.RESULT)
    flags.add_groups(fix, flags.PROOF, flags.SANDBOX, flags.PROVIDER)
    remediate = _command(commands, "remediate", "make and prove one deterministic fix", _remediate)
    flags.add_groups(remediate, flags.PROJECT, flags.ONE, flags.RESULT)
    proposal = _command(commands, "remediate-proposal", "prove a patch that someone else wrote", _proposal)
    flags.add_groups(proposal, flags.PROPOSAL, flags.ONE, flags.PROJECT, flags.SCANNERS, flags.RESULT)
    flags.add_groups(proposal, flags.PROOF, flags.SANDBOX, flags.PROVIDER)
    for parser in (scan, fix):
        parser.add_argument(
            "--exit-policy",
            choices=("profile", "no-go", "never"),
            default="profile",
            help="no-go turns exit code 2 into 0, and never turns 1 into 0 as well",
        )


def _command(
    commands: "argparse._SubParsersAction[Any]",
    name: str,
    text: str,
    handler: "Callable[[argparse.Namespace], int]",
    *formats: str,
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name, help=text, description=text[0].upper() + text[1:] + ".", usage=f"prc {name} [PATH] [options]"
    )
    parser.add_argument("path", nargs="?", metavar="PATH", help="the same as --target")
    parser.add_argument(
        "--format", choices=("human", "json", *formats), default="human", help="of the output"
    )
    parser.add_argument(
        "--color", choices=("auto", "always", "never"), default="auto", help="of human output"
    )
    parser.set_defaults(handler=handler)
    return parser


def _call(verb: "Callable[..., Any]", given: argparse.Namespace, **more: object) -> "Any":
    from prc.cli.progress import status_line

    if given.path is not None and "target" in given:
        raise InputError("give the project once: as PATH or as --target")
    keywords = {name: value for name, value in vars(given).items() if name not in _NOT_KEYWORDS}
    with status_line(enabled="choose" not in more) as progress:
        return verb(given.path or getattr(given, "target", "."), progress=progress, **keywords, **more)


def _print(given: argparse.Namespace, record: object, text: "Callable[..., str]") -> None:
    from prc.records.codec import to_json

    emit(to_json(record) if given.format == "json" else text(record, colour=wants_colour(given.color)))


def _scan(given: argparse.Namespace) -> int:
    from prc.cli import exits
    from prc.engine.api import scan
    from prc.report.human import scan_text

    result = _call(scan, given)
    if given.format == "sarif":
        from prc.report.sarif import scan_sarif

        emit(scan_sarif(result))
    else:
        _print(given, result, scan_text)
    return exits.of_scan(result, given.exit_policy)


def _fix(given: argparse.Namespace) -> int:
    from prc.engine.api import fix, plan

    if given.dry_run:
        from prc.report.human import plan_text

        _print(given, _call(plan, given), plan_text)
        return 0
    if given.interactive:
        from prc.cli.interactive import chooser

        return _run(fix, given, choose=chooser())
    return _run(fix, given)


def _remediate(given: argparse.Namespace) -> int:
    from prc.engine.api import remediate

    return _run(remediate, given)


def _proposal(given: argparse.Namespace) -> int:
    from prc.engine.api import remediate_proposal

    return _run(remediate_proposal, given)


def _run(verb: "Callable[..., Run]", given: argparse.Namespace, **more: object) -> int:
    """Print the record: the run's for `fix`, and otherwise the candidate's, or with none an error."""
    from prc.cli import exits
    from prc.records import store

    try:
        run: Run = _call(verb, given, **more)
    except Cancelled as cancelled:
        run = cancelled.run
    code = exits.of_run(run, getattr(given, "exit_policy", "profile"))
    if given.format == "human":
        from prc.report.human import run_text

        emit(run_text(run, colour=wants_colour(given.color)))
    elif run.command == "fix" or run.candidate:
        emit((run.folder / (store.RECORD if run.command == "fix" else store.CANDIDATE_RECORD)).read_bytes())
    else:
        exits.complain(code, f"{'; '.join(run.stop_reasons)}\nThe record of the run is in {run.folder}")
    return code
