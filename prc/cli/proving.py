"""`prc scan`, `fix`, `check`, `remediate` and `remediate-proposal`."""

import argparse
import os

from prc.cli import arguments as flags
from prc.cli import exits
from prc.cli.output import emit, emit_json, wants_colour
from prc.errors import Cancelled, InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from prc.model.run import Run

_NOT_KEYWORDS = (
    "handler",
    "path",
    "paths",
    "target",
    "format",
    "color",
    "exit_policy",
    "dry_run",
    "interactive",
)


def add_commands(commands: "flags.Commands") -> None:
    """Add the five commands."""
    summary = "assess a project, and list its findings with their IDs"
    scan = _command(commands, "scan", summary, _scan, "ScanOptions", "sarif")
    fix = _command(commands, "fix", "fix all that can be proved, in isolated copies", _fix, "RunOptions")
    fix.add_argument("--dry-run", action="store_true", help="print the plan, and create nothing")
    fix.add_argument("--interactive", action="store_true", help="choose the findings to fix, one by one")
    summary = "judge any change: uncommitted work, a branch or a patch"
    _command(commands, "check", summary, _check, "CheckOptions")
    _command(commands, "remediate", "make and prove one deterministic fix", _remediate, "RemediateOptions")
    summary = "prove a patch that someone else wrote"
    _command(commands, "remediate-proposal", summary, _proposal, "ProposalOptions")
    flags.add_exit_policy(scan, fixable=False)
    flags.add_exit_policy(fix, fixable=True)


def _command(
    commands: "flags.Commands", name: str, summary: str, handler: "flags.Handler", options: str, *formats: str
) -> argparse.ArgumentParser:
    many = name in ("scan", "fix")
    parser = flags.add_command(
        commands,
        name,
        summary,
        handler,
        usage=f"prc {name} [PATH{' ...' * many}] [options]",
        options=f"prc.model.options:{options}",
    )
    if many:
        text = "files or folders whose findings are meant; the project is found above them"
        parser.add_argument("paths", nargs="*", metavar="PATH", help=text)
    else:
        parser.add_argument("path", nargs="?", metavar="PATH", help="the same as --target")
    parser.add_argument("--target", metavar="PATH", help="the project's folder (default: .)")
    flags.add_format(parser, *formats)
    flags.add_color(parser)
    return parser


def _call(verb: "Callable[..., Any]", given: argparse.Namespace, **more: object) -> "Any":
    from prc.cli.progress import status_line

    keywords = {name: value for name, value in vars(given).items() if name not in _NOT_KEYWORDS}
    with status_line(enabled="choose" not in more) as progress:
        return verb(**_project(given), progress=progress, **keywords, **more)


def _project(given: argparse.Namespace) -> "dict[str, object]":
    """Only a scanner's findings can be narrowed to paths. The profile judges the folder that is named."""
    from pathlib import Path

    from prc.tree.focus import root_above

    named = given.paths if "paths" in given else [given.path] * (given.path is not None)
    if "paths" not in given or not ("scanners" in given or "findings" in given):
        if len(named) + (given.target is not None) > 1:
            raise InputError("give the project once: as PATH or as --target. Several paths need --scanner")
        return {"target": [*named, given.target or "."][0]}
    if missing := [name for name in named if not os.path.lexists(name)]:
        raise InputError(f"{missing[0]} is not a folder or a file")
    if given.target is not None:
        return {"target": given.target, "paths": [Path(name).absolute() for name in named]}
    paths = [Path(name).absolute() for name in named or ["."]]
    root = root_above(paths)
    return {"target": root, "paths": () if root in map(Path.resolve, paths) else paths}


def _scan(given: argparse.Namespace) -> int:
    from prc.engine.api import scan

    result = _call(scan, given)
    if given.format == "json":
        emit_json(result)
    elif given.format == "sarif":
        from prc.report.sarif import scan_sarif

        emit(scan_sarif(result))
    else:
        from prc.report.scan_text import scan_text

        emit(scan_text(result, colour=wants_colour(given.color)))
    return exits.of_scan(result, given.exit_policy)


def _fix(given: argparse.Namespace) -> int:
    from prc.engine.api import fix

    if given.dry_run:
        return _plan(given)
    if given.interactive:
        from prc.cli.interactive import chooser

        return _run(fix, given, choose=chooser(wants_colour(given.color)))
    return _run(fix, given)


def _plan(given: argparse.Namespace) -> int:
    from prc.engine.api import plan
    from prc.report.plan_text import plan_text

    if given.interactive:
        raise InputError("--interactive does nothing with --dry-run, which asks no question")
    result = _call(plan, given)
    if given.format == "json":
        emit_json(result)
    else:
        emit(plan_text(result, colour=wants_colour(given.color)))
    return exits.OK


def _check(given: argparse.Namespace) -> int:
    from prc.engine.api import check

    return _run(check, given)


def _remediate(given: argparse.Namespace) -> int:
    from prc.engine.api import remediate

    return _run(remediate, given)


def _proposal(given: argparse.Namespace) -> int:
    from prc.engine.api import remediate_proposal

    return _run(remediate_proposal, given)


def _run(verb: "Callable[..., Run]", given: argparse.Namespace, **more: object) -> int:
    """Print the record: the run's for `fix` and `check`, and otherwise the candidate's, or with none an error."""
    from prc.records import store

    try:
        run: Run = _call(verb, given, **more)
    except Cancelled as cancelled:
        run = cancelled.run
    code = exits.of_run(run, getattr(given, "exit_policy", "profile"))
    if given.format == "human":
        from prc.report.human import run_text

        emit(run_text(run, colour=wants_colour(given.color)))
    elif run.command in ("fix", "check"):
        emit((run.folder / store.RECORD).read_bytes())
    elif run.candidate:
        emit((run.folder / store.CANDIDATE_RECORD).read_bytes())
    else:
        exits.complain(code, f"{'; '.join(run.stop_reasons)}\nThe record of the run is in {run.folder}")
    return code
