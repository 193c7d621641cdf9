"""The one wall-clock budget of a run."""

import threading
import time


class Deadline:
    """A point in time that every child process is held to. Cancelling it ends work on all threads."""

    def __init__(self, seconds: float, interrupt: threading.Event | None = None) -> None:
        self.seconds = seconds
        self._interrupt = interrupt  # the caller's, which prc only reads
        self._end = time.monotonic() + seconds
        self._cancelled = [threading.Event()]  # its own, and those of the deadlines that it is a part of

    @property
    def remaining(self) -> float:
        """Seconds left, never below zero."""
        return max(0.0, self._end - time.monotonic())

    @property
    def expired(self) -> bool:
        """Whether the time is up."""
        return self.remaining == 0

    @property
    def cancelled(self) -> bool:
        """Whether `cancel` was called, or the caller has interrupted."""
        return any(event.is_set() for event in self._cancelled) or self.interrupted

    @property
    def interrupted(self) -> bool:
        """Whether the caller has set its event."""
        return self._interrupt is not None and self._interrupt.is_set()

    def raise_if_interrupted(self) -> None:
        """Treat the caller's event as Ctrl-C."""
        if self.interrupted:
            raise KeyboardInterrupt

    def within(self, seconds: float) -> "Deadline":
        """A deadline that comes no later than this one, and is cancelled with it."""
        sooner = Deadline(min(seconds, self.remaining), self._interrupt)
        sooner._cancelled = self._cancelled
        return sooner

    def part(self) -> "Deadline":
        """This deadline, for work that can also be cancelled by itself."""
        part = Deadline(self.remaining, self._interrupt)
        part._cancelled += self._cancelled
        return part

    def extend(self, seconds: float) -> None:
        """Give back time that was spent waiting for a person."""
        self._end += seconds

    def cancel(self) -> None:
        """Stop the work that runs under this deadline."""
        self._cancelled[0].set()
