"""Running a few slow jobs at once."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from prc.model.deadline import Deadline

T = TypeVar("T")
SANDBOXES = max(2, min(8, (os.cpu_count() or 1) // 2))  # at once; by default each may use two cores


def side_by_side(jobs: Sequence[Callable[[], T]], deadline: Deadline, threads: int) -> list[T]:
    """The jobs' results in order. Ctrl-C or an error cancels the deadline, which ends those under way."""
    with ThreadPoolExecutor(threads) as pool:
        try:
            return [future.result() for future in [pool.submit(job) for job in jobs]]
        except BaseException:
            deadline.cancel()
            pool.shutdown(cancel_futures=True)
            raise
