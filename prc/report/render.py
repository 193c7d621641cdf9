"""The one way from a record to the bytes of a format. A format's module is imported when it is asked for."""

from prc.errors import InputError
from prc.model.run import Run
from prc.records import store

FORMATS = ("human", "json", "diff", "markdown", "sarif", "html")


def render(run: Run, format: str, *, colour: bool = False) -> bytes:
    """A run in one of `FORMATS`. Only `human` has colours, and it lists every finding."""
    match format:
        case "human":
            from prc.report.human import run_text

            return run_text(run, colour=colour, full=True).encode()
        case "json":
            return store.read_record(run.folder / store.RECORD)
        case "diff":
            from prc.report.diff import run_diff

            return run_diff(run)
        case "markdown":
            from prc.report.markdown import markdown

            return markdown(run).encode()
        case "sarif":
            from prc.report.sarif import run_sarif

            return run_sarif(run)
        case "html":
            from prc.report.html import html

            return html(run).encode()
    raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")
