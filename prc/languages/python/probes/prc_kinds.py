"""Notes the type of each value that instrumented tests pass through `__prc_kind__`.

This runs inside the sandbox as `sitecustomize`, on Python 3.8 or later, and imports nothing of prc's.
"""
# mypy: ignore-errors

import builtins
import os
from os import write  # a test may patch `os`

KINDS = (str, bytes, int, float, bool, type(None), list, tuple, dict, set, frozenset)
NAMES = {id(kind): kind.__name__ for kind in KINDS}
SEEN = set()


def note(number, value):
    is_class = issubclass(type(value), type)
    line = f"{number} {NAMES.get(id(type(value)), 'type' if is_class else 'other')}\n"
    if line not in SEEN:
        SEEN.add(line)
        write(OUTPUT, line.encode())
    return value


if "PRC_KINDS" in os.environ:
    OUTPUT = os.open(os.environ["PRC_KINDS"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
    builtins.__prc_kind__ = note
