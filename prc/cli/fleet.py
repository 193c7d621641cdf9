"""`prc fleet`."""

import argparse
import sys

from prc.cli import exits
from prc.cli.arguments import add_color, add_command, add_exit_policy, add_format
from prc.cli.output import emit, emit_json, wants_colour
from prc.errors import Cancelled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from prc.cli.arguments import Commands


def add_commands(commands: "Commands") -> None:
    """Add the command."""
    summary, usage = "run fix on many repositories, on a Dask cluster", "prc fleet LIST [options]"
    parser = add_command(
        commands, "fleet", summary, _fleet, usage=usage, options="prc.model.fleet:FleetOptions"
    )
    parser.add_argument("list", metavar="LIST", help="a file with a folder or a Git URL on each line")
    add_format(parser, "html")
    add_color(parser)
    add_exit_policy(parser, fixable=True)


def _fleet(given: argparse.Namespace) -> int:
    import logging

    from prc.cli.progress import status_line
    from prc.distributed.api import fleet
    from prc.report.fleet import fleet_html, fleet_text

    logging.disable()  # Dask logs tracebacks of what the result tells in words
    own = ("handler", "list", "format", "color", "exit_policy")
    keywords = {name: value for name, value in vars(given).items() if name not in own}
    try:
        with status_line(enabled=True) as progress:
            result = fleet(given.list, progress=progress or _log, **keywords)
        code = exits.of_fleet(result, given.exit_policy)
    except Cancelled as cancelled:
        result, code = cancelled.run, exits.CANCELLED
    if given.format == "json":
        emit_json(result)
    elif given.format == "html":
        emit(fleet_html(result))
    else:
        emit(fleet_text(result, colour=wants_colour(given.color)))
    return code


def _log(progress: str) -> None:
    """A fleet may take hours, so a job's log gets its progress too."""
    from prc.text import printable

    print(printable(progress), file=sys.stderr, flush=True)
