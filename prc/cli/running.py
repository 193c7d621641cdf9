"""What the command, unlike the library, may do to its process."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator

from prc.records.state import journals, state_folder

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def running() -> Iterator[None]:
    """Treat a signal to stop as Ctrl-C, and first recover any interrupted delivery."""
    previous = {number: signal.getsignal(number) for number in _SIGNALS}
    for number, handler in previous.items():
        if handler != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    try:
        with _woken_by_signals():
            if journals(state := state_folder()):
                from prc.deliver.transaction import recover

                sys.stderr.writelines(f"{message}\n" for message in recover(state))
            yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def _woken_by_signals() -> Iterator[None]:
    """Handlers run on the main thread, which stays in a wait if another thread takes the signal."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    handler = signal.signal(signal.SIGURG, lambda *_: None)
    previous = signal.set_wakeup_fd(writer)
    threading.Thread(target=_wake, args=(reader, threading.get_ident()), daemon=True).start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        signal.signal(signal.SIGURG, handler)
        os.close(writer)


def _wake(reader: int, thread: int) -> None:
    while number := os.read(reader, 1):
        if number[0] != signal.SIGURG:
            time.sleep(0.1)  # the signal may have come just before the wait began
            signal.pthread_kill(thread, signal.SIGURG)
    os.close(reader)


def _interrupt(*_: object) -> None:
    """Only once, so that a second Ctrl-C cannot cut short the cleaning up and the record."""
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt
