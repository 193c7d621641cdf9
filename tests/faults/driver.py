"""The real command, with two handles for a test.

It waits before it first opens a path that matches a pattern, and SIGUSR1 moves its clock on by a day.
Usage: driver.py GATE PATTERN ARGUMENT...
"""

import contextlib
import os
import re
import signal
import sys
import time
from pathlib import Path

from prc.cli.main import main

gate, pattern, *arguments = sys.argv[1:]
armed, skipped, monotonic = [re.compile(pattern)] if pattern else [], [], time.monotonic


def pause(event, details):
    if armed and event in ("open", "os.mkdir") and armed[0].search(str(details[0])):
        armed.clear()
        Path(gate, "waiting").touch()
        while not Path(gate, "go").exists():
            time.sleep(0.01)


def skip(*_):
    skipped.append(86_400)
    with contextlib.suppress(OSError):
        Path(gate, "late").touch()


time.monotonic = lambda: monotonic() + sum(skipped)
signal.signal(signal.SIGUSR1, skip)
for number in (signal.SIGINT, signal.SIGHUP):  # a shell ignores these in what it starts in the background
    signal.signal(number, signal.SIG_DFL)
if os.environ.get("SCANNER_OUTPUT_LIMIT"):
    from prc import process

    process.run.__kwdefaults__["max_output_bytes"] = int(os.environ["SCANNER_OUTPUT_LIMIT"])
if "--test-command" in arguments:  # a suite that a test holds has not hung
    from prc.testing import runs

    runs._GRACE_OF_A_RUN = 600
sys.addaudithook(pause)
sys.exit(main(arguments))
