"""The Dask cluster, which does all the queueing, scheduling and retrying."""

import contextlib
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from importlib.machinery import ModuleSpec
from multiprocessing import resource_tracker
from typing import Any, TypeVar

from prc.errors import InputError, UnavailableError
from prc.secrets import redact

try:
    import dask.config
    from dask.system import CPU_COUNT
    from distributed import Client, LocalCluster
except ImportError as error:
    raise UnavailableError("prc fleet needs Dask: install prc with its extra `fleet`") from error

T = TypeVar("T")
Answer = TypeVar("Answer")
_RECOUNT_SECONDS = 5
_PATIENCE_SECONDS = 20  # with a worker that does not answer
_OF_A_CLIENT = {"distributed.admin.large-graph-warning-threshold": "2GiB"}  # a task holds a bundle
_OF_A_LOCAL_CLUSTER: dict[str, Any] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # What only a dashboard would show.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.interval": "60s",
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.low-level-log-length": 0,
    "distributed.diagnostics.computations.max-history": 0,
}


class Cluster:
    """A client, which any thread may use."""

    def __init__(self, client: Any) -> None:
        self.client, self._executor = client, client.get_executor(pure=False)
        self._threads, self._recount_at = 0, 0.0

    @property
    def threads(self) -> int:
        """How many tasks it can run at once. Workers may come and go."""
        if time.monotonic() >= self._recount_at and self.client.status == "running":
            with contextlib.suppress(OSError):  # then the tasks fail too, and say why
                self._threads = sum(self.client.nthreads().values())
            self._recount_at = time.monotonic() + _RECOUNT_SECONDS
        return self._threads

    def result_of(self, function: Callable[[T], Answer], task: T, stop: threading.Event) -> Answer:
        """Wait for one task. Raises `KeyboardInterrupt` when `stop` is set."""
        try:
            future: futures.Future[Answer] = self._executor.submit(function, task)
            while not futures.wait([future], 0.5).done:
                if stop.is_set():
                    raise KeyboardInterrupt
            return future.result()
        except futures.CancelledError as error:
            raise UnavailableError("the scheduler was lost, or cancelled its task") from error
        except Exception as error:  # such as a task that has taken several workers down with it
            cause = error.__cause__ or error
            raise UnavailableError(
                f"the cluster could not run its task: {redact(repr(cause))[:300]}. "
                "The scheduler and the workers need this version of prc"
            ) from error

    def on_each_worker(self, function: Callable[[T], object], argument: T) -> None:
        """Call a function beside the tasks, on the workers that can be reached."""
        with contextlib.suppress(OSError, RuntimeError):
            if self.client.status == "running":
                self.client.run(function, argument, on_error="ignore", callback_timeout=_PATIENCE_SECONDS)


@contextlib.contextmanager
def connected(scheduler: str | None, workers: int | None, tasks: int) -> Iterator[Cluster]:
    """The operator's cluster, or else a local one with no more workers than tasks."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(dask.config.set(_OF_A_CLIENT))
        address = scheduler or stack.enter_context(_local(min(workers or CPU_COUNT, tasks)))
        try:
            client = stack.enter_context(Client(address, set_as_default=False))
        except OSError as error:
            raise UnavailableError(f"cannot reach the scheduler {scheduler}: {error}") from error
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"--scheduler {scheduler}: {error}. Check the address and Dask's TLS settings"
            ) from error
        yield Cluster(client)


@contextlib.contextmanager
def _local(workers: int) -> Iterator[Any]:
    """It has TLS keys of its own, since a job that is granted the network reaches loopback."""
    with dask.config.set(_OF_A_LOCAL_CLUSTER), _without_main(), contextlib.ExitStack() as stack:
        with _ctrl_c_held_back():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                worker_dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                security=True,
                memory_limit=0,
                silence_logs=logging.CRITICAL,
                preload=[__name__],
            )
            stack.enter_context(cluster)
        yield cluster


@contextlib.contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Workers inherit this while they start. A terminal would else interrupt each, with a traceback."""
    resource_tracker.ensure_running()  # starting it would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def dask_setup(_: object) -> None:
    """Dask calls this in a local worker. It leaves the terminal, so that only the caller cancels its tasks."""
    os.setsid()
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # drops one that was held back
    signal.signal(signal.SIGINT, handler)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


@contextlib.contextmanager
def _without_main() -> Iterator[None]:
    """`multiprocessing` would run the caller's script again in each worker, unless it has this name."""
    main = sys.modules["__main__"]
    spec, main.__spec__ = main.__spec__, ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
