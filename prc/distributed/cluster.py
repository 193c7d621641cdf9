"""The Dask cluster, which does all the queueing, scheduling and retrying."""

import contextlib
import itertools
import logging
import os
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from prc.errors import InputError, UnavailableError
from prc.model.deadline import Deadline

try:
    import dask.config
    from distributed import Client, LocalCluster, as_completed
except ImportError as error:
    raise UnavailableError("prc fleet needs Dask: install prc with its extra `fleet`") from error

T = TypeVar("T")
_TASKS_FOR_A_THREAD = 3  # submitted ahead; more would only hold more bundles in memory
_NO_WEB_PAGES: dict[str, Any] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextlib.contextmanager
def connected(scheduler: str | None, workers: int | None) -> Iterator[Any]:
    """A client. A local cluster has TLS keys of its own, since a job that is granted the network reaches loopback."""
    with contextlib.ExitStack() as stack:
        address: Any = scheduler
        if scheduler is None:
            stack.enter_context(dask.config.set(_NO_WEB_PAGES))
            address = stack.enter_context(
                LocalCluster(
                    n_workers=workers or os.cpu_count(),
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",
                    worker_dashboard_address="127.0.0.1:0",
                    scheduler_kwargs={"dashboard": False},
                    security=True,
                    memory_limit=0,
                    silence_logs=logging.CRITICAL,
                )
            )
        try:
            client = stack.enter_context(Client(address, set_as_default=False))
        except OSError as error:
            raise UnavailableError(f"cannot reach the scheduler {scheduler}: {error}") from error
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"--scheduler {scheduler}: {error}. Check the address and Dask's TLS settings"
            ) from error
        yield client


def mapped(
    client: Any, function: Callable[[T], Any], tasks: Iterator[tuple[int, T]], deadline: Deadline
) -> Iterator[tuple[int, Any]]:
    """Each task's result or exception under its number, as they finish. Tasks are taken only as they are needed."""
    numbers: dict[str, int] = {}
    running = as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for number, task in itertools.islice(tasks, count):
            future = client.submit(function, task, pure=False)
            numbers[future.key] = number
            running.add(future)

    submit(_TASKS_FOR_A_THREAD * max(4, sum(client.nthreads().values())))
    while not running.is_empty():
        deadline.raise_if_interrupted()
        if not running.has_ready():
            time.sleep(0.02)
            continue
        future = next(running)
        submit(1)
        try:
            answer = future.result()
        except Exception as error:  # such as a task that has taken several workers down with it
            answer = error
        future.release()
        yield numbers.pop(future.key), answer
