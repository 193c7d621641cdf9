"""The one way from a record to the bytes of a format. A format's module is imported when it is asked for."""

import importlib

from prc import inputs
from prc.errors import InputError
from prc.model.run import Run
from prc.records import store

FORMATS = ("human", "json", "diff", "markdown", "sarif", "html")
_WRITERS = {"diff": "run_diff", "markdown": "markdown", "sarif": "run_sarif", "html": "html"}


def render(run: Run, format: str, *, colour: bool = False) -> bytes:
    """A run in one of `FORMATS`. Only `human` has colours, and it lists every finding."""
    if format not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}")
    if format == "json":
        return inputs.read_bytes(run.folder / store.RECORD, "record", store.MAX_RECORD_BYTES)
    module = importlib.import_module(f"prc.report.{format}")
    written: str | bytes = (
        module.run_text(run, colour=colour, full=True)
        if format == "human"
        else getattr(module, _WRITERS[format])(run)
    )
    return written.encode() if isinstance(written, str) else written
