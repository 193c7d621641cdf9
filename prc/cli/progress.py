"""A status line on the terminal, for work that takes long enough to need one."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

from prc.text import printable

_DELAY_SECONDS = 0.7  # quicker work ends before rich is even imported


@contextlib.contextmanager
def status_line(*, enabled: bool) -> Iterator[Callable[[str], None] | None]:
    """A function that is told each step. None when standard error is not a terminal."""
    if not (enabled and sys.stderr.isatty()):
        yield None
        return
    latest, done = ["Starting"], threading.Event()
    thread = threading.Thread(target=_show, args=(latest, done), daemon=True)
    thread.start()
    try:
        yield latest.append
    finally:
        done.set()
        thread.join()


def _show(latest: list[str], done: threading.Event) -> None:
    if done.wait(_DELAY_SECONDS):
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(printable(latest[-1]))
        while not done.wait(0.1):
            progress.update(task, description=printable(latest[-1]))
