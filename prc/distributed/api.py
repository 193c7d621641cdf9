"""The library's verb for many repositories."""

import contextlib
import functools
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from attrs import evolve, fields_dict

from prc import inputs
from prc.distributed import cloning, worker
from prc.distributed.listing import Member, read_list
from prc.distributed.results import ResultStore
from prc.engine.api import check_fix, taking
from prc.errors import Cancelled, InputError, PrcError
from prc.model.change import sha256
from prc.model.deadline import Deadline
from prc.model.flags import reject_unused
from prc.model.fleet import FINISHED, Fleet, FleetOptions, RepositoryOptions, RepositoryResult, by_rule
from prc.model.options import PathLike
from prc.records.clock import now

_OF_THE_CALLER = ("progress", "cancel", "state_dir", "sign_key")
_SENT_WHOLE = ("config", "findings")  # files of the caller's; any other path is one of the worker's
_MAX_SENT_BYTES = 512 * inputs.MIB
_FOREVER = 365 * 86_400


class _Job(NamedTuple):
    member: Member
    keywords: dict[str, Any]
    files: dict[str, bytes]

    @property
    def digest(self) -> str:
        return sha256(ascii([sorted(self.keywords.items()), sorted(self.files.items())]).encode())


@taking(FleetOptions)
def fleet(target: PathLike, options: FleetOptions) -> Fleet:
    """Run `fix` on each repository of a list. Keywords: the fields of `prc.model.fleet.FleetOptions`."""
    reject_unused(options, ["candidate_root", "choose"], "in fleet")
    if options.scheduler:
        reject_unused(options, ["workers"], "with --scheduler")
    if options.dry_run:
        reject_unused(options, ["draft_pr", "sign_key", "again"], "with --dry-run")
    if not options.draft_pr:
        reject_unused(options, ["pull_requests_per_minute"], "without --draft-pr")
    started, caller = now(), _Caller(read_list(Path(target)), options)
    try:
        caller.run()
    except KeyboardInterrupt:
        raise Cancelled(caller.summary(started)) from None
    return caller.summary(started)


class _Caller:
    """Hands the repositories out, and takes in the answers. One repository's failure stops no other."""

    def __init__(self, members: list[Member], options: FleetOptions) -> None:
        self._options, self._deadline = options, Deadline(_FOREVER, options.cancel)
        self._results, self._name = ResultStore(options, self._deadline), os.urandom(8).hex()
        self._members, self._done = members, dict[int, RepositoryResult]()
        self._failures = 0
        self._read = functools.cache(inputs.read_bytes)  # a result is kept under the bytes that were sent
        given = {
            name: getattr(options, name)
            for name in fields_dict(RepositoryOptions)
            if name not in _OF_THE_CALLER
        }
        self._shared = {
            name: v for name, v in given.items() if v != fields_dict(RepositoryOptions)[name].default
        }
        for member in members:  # bad settings are refused before any work
            try:
                check_fix(RepositoryOptions(**self._shared | dict(member.settings)))
            except InputError as error:
                raise InputError(f"{member.name}: {error}" if member.settings else str(error)) from error

    def run(self) -> None:
        from prc.distributed.cluster import connected, mapped

        self._progress()
        with connected(self._options.scheduler, self._options.workers) as client:
            try:
                for number, answer in mapped(client, worker.work, self._assignments(), self._deadline):
                    with self._failing_alone(number):
                        self._take(number, answer)
            except KeyboardInterrupt:
                with contextlib.suppress(OSError):
                    client.run(worker.cancel, self._name, on_error="ignore")
                raise

    def summary(self, started: str) -> Fleet:
        results = [
            self._done.get(number) or worker.failure(member.name, KeyboardInterrupt())
            for number, member in enumerate(self._members)
        ]
        fixed, left = Counter[str](), Counter[str]()
        for rule, counts in (pair for result in results for pair in result.rules.items()):
            fixed[rule] += counts.fixed
            left[rule] += counts.left
        return Fleet(
            started_at=started,
            completed_at=now(),
            dry_run=self._options.dry_run,
            repositories=tuple(results),
            rules=by_rule(fixed, left),
        )

    def _job(self, number: int) -> _Job:
        keywords = self._shared | dict(self._members[number].settings)
        paths = {name: Path(keywords.pop(name)) for name in _SENT_WHOLE if name in keywords}
        files = {name: self._read(path, f"--{name} file", _MAX_SENT_BYTES) for name, path in paths.items()}
        return _Job(self._members[number], keywords, files)

    def _last(self, job: _Job) -> RepositoryResult | None:
        return (
            None
            if self._options.again or self._options.dry_run
            else self._results.last(job.member, job.digest)
        )

    def _assignments(self) -> Iterator[tuple[int, worker.Assignment]]:
        for number, member in enumerate(self._members):
            assignment = None
            with self._failing_alone(number):
                job = self._job(number)
                last, ref, bundle = self._last(job), job.keywords.get("ref"), None
                if (
                    member.folder
                    and last
                    and last.commit == cloning.head_of(member.name, ref, self._deadline)
                ):
                    self._finish(number, job, last)
                    continue
                if member.folder:
                    bundle = cloning.bundle_of(member.folder, ref, self._deadline)
                done_at = last.commit if last else None
                assignment = worker.Assignment(
                    self._name, member.name, bundle, job.files, job.keywords, self._options.dry_run, done_at
                )
            if assignment:
                yield number, assignment

    def _take(self, number: int, answer: worker.WorkerAnswer | Exception) -> None:
        job = self._job(number)
        if isinstance(answer, Exception):
            self._done[number] = worker.failure(job.member.name, answer)
        elif answer.files:
            self._finish(number, job, self._results.checked(job.member, answer))
        elif answer.result.unchanged and (last := self._last(job)):
            self._finish(number, job, last)
        else:
            self._done[number] = answer.result

    def _finish(self, number: int, job: _Job, result: RepositoryResult) -> None:
        """The run is remembered first, so that a delivery that fails is all that is tried again."""
        self._done[number] = result
        self._results.remember(job.member, job.digest, result)
        if self._options.draft_pr and result.has_changes and not result.pull_request:
            self._done[number] = self._results.published(job.member, job.keywords.get("ref"), result)
            self._results.remember(job.member, job.digest, self._done[number])

    @contextlib.contextmanager
    def _failing_alone(self, number: int) -> Iterator[None]:
        try:
            yield
        except (PrcError, OSError) as error:
            self._deadline.raise_if_interrupted()
            failed = worker.failure(self._members[number].name, error)
            known = self._done.get(number, failed)
            self._done[number] = evolve(known, terminal_state=failed.terminal_state, reason=failed.reason)
        if number in self._done:
            self._failures += self._done[number].terminal_state not in FINISHED
            self._progress()

    def _progress(self) -> None:
        if self._options.progress:
            self._options.progress(
                f"{len(self._done):,} of {len(self._members):,} done, {self._failures:,} failed"
            )
