"""Writing to the user's terminal or pipe."""

import os
import sys


def emit(data: str | bytes) -> None:
    """Write to standard output, ending text with a newline."""
    if isinstance(data, str):
        data = data.removesuffix("\n").encode(sys.stdout.encoding, "backslashreplace") + b"\n"
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        error.filename = "standard output"
        raise


def emit_json(value: object) -> None:
    """Write a value of the library as its record."""
    from prc.records.codec import to_json

    emit(to_json(value))


def wants_colour(choice: str = "auto") -> bool:
    """Colour is for a terminal whose user has not set `NO_COLOR`."""
    if choice != "auto":
        return choice == "always"
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
