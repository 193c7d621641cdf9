"""`prc fleet`."""

import argparse

from prc.cli import exits
from prc.cli.arguments import add_command, add_format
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


def _fleet(given: argparse.Namespace) -> int:
    from prc.cli.progress import status_line
    from prc.distributed.api import fleet
    from prc.report.fleet import fleet_html, fleet_text

    keywords = {
        name: value for name, value in vars(given).items() if name not in ("handler", "list", "format")
    }
    try:
        with status_line(enabled=True) as progress:
            result = fleet(given.list, progress=progress, **keywords)
    except Cancelled as cancelled:
        result = cancelled.run
    if given.format == "json":
        emit_json(result)
    else:
        emit(
            fleet_html(result) if given.format == "html" else fleet_text(result, colour=wants_colour("auto"))
        )
    return exits.of_fleet(result)
