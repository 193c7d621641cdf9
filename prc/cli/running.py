"""What the command, unlike the library, may do to its process."""

import contextlib
import signal
import sys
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
        if journals(state := state_folder()):
            from prc.deliver.transaction import recover

            sys.stderr.writelines(f"{message}\n" for message in recover(state))
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _interrupt(*_: object) -> None:
    """Only once, so that a second Ctrl-C cannot cut short the cleaning up and the record."""
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt
