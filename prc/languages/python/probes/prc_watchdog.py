"""Ends a test run when one of its steps takes too long.

A process does this: a signal or a thread would disturb tests that use their own, and miss a loop in C code.
This runs inside the sandbox, on Python 3.8 or later, and imports nothing of prc's.
"""
# mypy: ignore-errors

import os
import select
import signal
import struct
from os import getpid, write  # bound early, since tests mock `os`

_SECONDS = struct.Struct("d")


class Watchdog:
    """Calls `on_timeout` in its own process, and then kills this one."""

    def __init__(self, on_timeout):
        self.pid = getpid()
        source, self.pipe = os.pipe()
        if child := os.fork():
            os.waitpid(child, 0)
            os.close(source)
            return
        try:
            if not os.fork():  # a grandchild, which a test's `os.wait` does not see
                for descriptor in (self.pipe, 1, 2):
                    os.close(descriptor)
                os.setsid()  # out of reach of a test that signals its process group
                if _times_out(source):
                    os.kill(self.pid, 0)  # raises if the run is over, and a child of it holds the pipe
                    on_timeout()
                    os.kill(self.pid, signal.SIGKILL)
        finally:
            os._exit(0)

    def allow(self, seconds):
        """Begin the next step."""
        if getpid() == self.pid:
            write(self.pipe, _SECONDS.pack(seconds))


def _times_out(source):
    seconds = None
    while select.select([source], [], [], seconds)[0]:
        if not (data := os.read(source, _SECONDS.size)):
            return False
        (seconds,) = _SECONDS.unpack(data)
    return True
