"""The part of running a job that is the same in every runtime."""

import os
import resource
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from attrs import evolve, frozen

from prc import process, scratch
from prc.errors import InputError, UnavailableError
from prc.inputs import MIB
from prc.model.deadline import Deadline
from prc.model.sandbox import Completed, Job, JobResult, SandboxOptions
from prc.model.suite import Isolation, SandboxPolicy
from prc.sandbox.stage import USER_NAME, Bind, Stage, lay_out
from prc.sandbox.watch import Watch

OPEN_FILES = 4096
_ENVIRONMENT = {
    "HOME": "/tmp",
    "TMPDIR": "/tmp",
    "USER": USER_NAME,
    "LOGNAME": USER_NAME,
    "LANG": "C.UTF-8",
    "PYTHONDONTWRITEBYTECODE": "1",
}
_SPARE_USERS = range(60706, 61184)  # neither distributions nor systemd give these out


class Runtime(Protocol):
    """A program that isolates a staged job."""

    @property
    def isolation(self) -> Isolation:
        """Its name."""

    @property
    def sha256(self) -> str:
        """The digest of the program, or of how an engine describes its version."""

    def execute(
        self, stage: Stage, argv: Sequence[str], env: Mapping[str, str], limit: int, watch: Watch
    ) -> Completed:
        """Run the command with at most `limit` bytes on each stream, and leave nothing running."""


@frozen(kw_only=True)
class LocalSandbox:
    """A sandbox for copies of one project. Threads may share it, and it needs no closing."""

    runtime: Runtime
    options: SandboxOptions
    original: Path
    workspace: Path
    shared: tuple[Bind, ...]
    hidden: tuple[Path, ...]

    def run(self, job: Job, deadline: Deadline) -> JobResult:
        """Run the job on a private copy of what its tree's inventory lists."""
        mounts = map(Path.absolute, job.mounts)
        lent = (Bind(path, place) for path in mounts for place in dict.fromkeys((path, self._place_of(path))))
        shared = [*self.shared, *lent]
        home = Path.home().resolve()
        for bind in shared:
            self._check(bind.source.resolve(), home)
        hidden = [Bind(path, self._place_of(path)) for path in (*self.hidden, self.original)]
        with scratch.folder() as folder:
            stage = lay_out(folder, job, self.workspace, shared, hidden, _user())
            return self._execute(stage, job, deadline)

    def policy(self, writable: bool) -> SandboxPolicy:
        """What a record says of this sandbox."""
        options = self.options
        return SandboxPolicy(
            workspace="throwaway_copy" if writable else "read_only",
            timeout_seconds=options.verifier_timeout_seconds,
            memory_mb=options.verifier_memory_mb,
            cpus=options.verifier_cpus,
            pids=options.verifier_pids,
            tmpfs_mb=options.verifier_tmpfs_mb,
            max_stdout_bytes=options.verifier_max_output_bytes,
            max_stderr_bytes=options.verifier_max_output_bytes,
        )

    def _execute(self, stage: Stage, job: Job, deadline: Deadline) -> JobResult:
        space = self.options.verifier_tmpfs_mb
        overflow = f"wrote over {space} MiB of files; raise --verifier-tmpfs-mb"

        def look() -> str | None:
            return overflow if stage.bytes_written() > space * MIB else None

        watch = Watch(deadline, self.options.verifier_timeout_seconds, look)
        limit = job.max_output_bytes or self.options.verifier_max_output_bytes
        done = self.runtime.execute(stage, job.argv, {**_ENVIRONMENT, **job.env}, limit, watch)
        if watch.passed or look():
            said = done.stderr + f"\nprc: the job {overflow}\n".encode()
            return self._result(evolve(done, ending="output_limit", stderr=said[-limit:]), {})
        scratch.check_room(stage.folder)  # tests that could not write have not failed
        if done.ending == "exited" and not stage.started():
            raise UnavailableError(
                f"the {self.runtime.isolation} sandbox did not start; it {process.complaint(done)}. "
                "Run `prc doctor`, and check the --verifier-* limits"
            )
        return self._result(done, stage.outputs() if done.ending == "exited" else {})

    def _result(self, done: Completed, outputs: Mapping[str, bytes]) -> JobResult:
        return JobResult(process=done, outputs=outputs, workspace=str(self.workspace))

    def _check(self, source: Path, home: Path) -> None:
        if not source.exists():
            raise InputError(f"cannot show {source} in the sandbox: it does not exist")
        if any(map(source.is_relative_to, self.hidden)):
            raise InputError(f"cannot show {source} in the sandbox: it is among prc's private files; move it")
        if source == self.original or home.is_relative_to(source):
            raise InputError(
                f"cannot show all of {source} in the sandbox: it is private; name a folder in it"
            )

    def _place_of(self, path: Path) -> Path:
        return self.workspace / path.relative_to(self.original) if self.original in path.parents else path


def at_most_hard(name: str, value: int) -> int:
    """The value for a resource limit, lowered to what this process may set."""
    hard = resource.getrlimit(getattr(resource, f"RLIMIT_{name.upper()}"))[1]
    return value if hard == resource.RLIM_INFINITY else min(value, hard)


def _user() -> tuple[int, int]:
    """The caller, or for root a spare user: the kernel counts processes by user, and never root's."""
    if os.geteuid():
        return os.geteuid(), os.getegid()
    spare = secrets.choice(_SPARE_USERS)
    return spare, spare
