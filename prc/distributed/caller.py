"""The caller's side of a fleet: it hands the repositories out, and takes in the answers.

Each repository under way has a thread, so that one whose folder, task or remote hangs holds up no other.
"""

import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from attrs import evolve

from prc.distributed import cloning, worker
from prc.distributed.jobs import job_of
from prc.distributed.listing import Member
from prc.distributed.results import ResultStore
from prc.model.fleet import FleetOptions, RepositoryResult

if TYPE_CHECKING:
    from prc.distributed.cluster import Cluster

_AHEAD = 4  # repositories under way beyond what the cluster can run; more would only hold more bundles
_DELIVERIES = 4  # at a time


class Caller:
    """One repository's failure is its result."""

    def __init__(self, members: list[Member], options: FleetOptions) -> None:
        self._members, self._options, self._name = members, options, os.urandom(8).hex()
        self._stop = threading.Event()
        self._store = ResultStore(options, self._stop)
        self._done: dict[int, RepositoryResult] = {}
        self._ended: queue.SimpleQueue[tuple[int, str]] = queue.SimpleQueue()  # a repository, and its step
        self._told = ""

    @property
    def results(self) -> list[RepositoryResult]:
        """In the order of the list. One that has none was cancelled."""
        return [
            self._done.get(number) or worker.failure(member.name, KeyboardInterrupt())
            for number, member in enumerate(self._members)
        ]

    def run(self) -> None:
        """Raises `KeyboardInterrupt` once all work has stopped."""
        from prc.distributed.cluster import connected

        count = len(self._members)
        with (
            connected(self._options.scheduler, self._options.workers, count) as cluster,
            ThreadPoolExecutor(count) as proving,
            ThreadPoolExecutor(_DELIVERIES) as delivering,
        ):
            try:
                self._work(cluster, proving, delivering)
            except BaseException:
                self._stop.set()
                cluster.on_each_worker(worker.cancel, self._name)
                delivering.shutdown(cancel_futures=True)
                raise

    def _work(self, cluster: "Cluster", proving: ThreadPoolExecutor, delivering: ThreadPoolExecutor) -> None:
        count, begun, proved, done, failures = len(self._members), 0, 0, 0, 0
        while done < count:
            if self._options.cancel and self._options.cancel.is_set():
                raise KeyboardInterrupt
            while begun < min(count, proved + 2 * cluster.threads + _AHEAD):
                proving.submit(self._step, begun, "proof", partial(self._proved, cluster))
                begun += 1
            if not cluster.threads:
                self._tell("Waiting for a worker to join the scheduler")
            try:
                number, step = self._ended.get(timeout=0.2)
            except queue.Empty:
                continue
            result, proved = self._done[number], proved + (step == "proof")
            if step == "proof" and self._options.draft_pr and result.has_changes and not result.pull_request:
                delivering.submit(self._step, number, "delivery", partial(self._store.published, result))
                continue
            done, failures = done + 1, failures + result.failed
            self._tell(
                f"{done:,} of {count:,} done, {failures:,} failed; {result.repository}: {result.state}"
            )

    def _step(self, number: int, name: str, action: Callable[[Member], RepositoryResult]) -> None:
        member = self._members[number]
        try:
            self._done[number] = action(member)
        except BaseException as error:
            failed = worker.failure(member.name, KeyboardInterrupt() if self._stop.is_set() else error)
            known = self._done.get(number, failed)
            self._done[number] = evolve(known, terminal_state=failed.terminal_state, reason=failed.reason)
        self._ended.put((number, name))

    def _proved(self, cluster: "Cluster", member: Member) -> RepositoryResult:
        job, options = job_of(member.settings), self._options
        last = None if options.again or options.dry_run else self._store.last(member, job)
        done_at, bundle = last.commit if last else None, None
        if member.folder:
            bundle = cloning.bundle_of(member.folder, job.ref, done_at, job.deadline(self._stop))
            if last and bundle is None:
                return last
        task = worker.Assignment(self._name, member.name, bundle, job, options.dry_run, done_at)
        answer = cluster.result_of(worker.work, task, self._stop)
        if answer.files:
            return self._store.checked(member, job, answer)
        return last if last and answer.result.unchanged else answer.result

    def _tell(self, progress: str) -> None:
        if self._options.progress and progress != self._told:
            self._options.progress(progress)
        self._told = progress
