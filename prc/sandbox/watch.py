"""The limits that no kernel setting holds for us, checked while a job runs."""

import time
from collections.abc import Callable

from prc.model.deadline import Deadline

_INTERVAL_SECONDS = 0.1


class Watch(Deadline):
    """A deadline that also counts as cancelled once `look` names a limit that was passed."""

    def __init__(self, deadline: Deadline, seconds: float, look: Callable[[], str | None]) -> None:
        super().__init__(min(seconds, deadline.remaining))
        self.passed: str | None = None
        self._outer, self._look = deadline, look
        self._next = time.monotonic() + _INTERVAL_SECONDS

    @property
    def cancelled(self) -> bool:
        """Whether the job must stop. Looking takes at most a tenth of the time."""
        now = time.monotonic()
        if self.passed is None and now >= self._next:
            self.passed = self._look()
            self._next = now + max(_INTERVAL_SECONDS, 10 * (time.monotonic() - now))
        return self.passed is not None or self._outer.cancelled
