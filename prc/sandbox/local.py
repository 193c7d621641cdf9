"""The part of running a job that is the same in every runtime."""

import os
import resource
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from attrs import evolve, field, frozen

from prc import process, scratch
from prc.errors import InputError, UnavailableError
from prc.inputs import MIB
from prc.model.change import Change
from prc.model.deadline import Deadline
from prc.model.sandbox import Completed, Job, JobResult, SandboxOptions
from prc.model.suite import Isolation, SandboxPolicy
from prc.model.tree import Inventory
from prc.model.variables import variables_of
from prc.sandbox.git_standin import git_files
from prc.sandbox.stage import USER_NAME, Additions, Bind, StagedJob, lay_out, visible
from prc.sandbox.watch import Watch
from prc.tree.snapshot import Snapshot, changes_since
from prc.tree.walk import IGNORED
from prc.tree.workbench import Copies

OPEN_FILES = 4096
_ENVIRONMENT = {
    "HOME": "/tmp",
    "TMPDIR": "/tmp",
    "USER": USER_NAME,
    "LOGNAME": USER_NAME,
    "LANG": "C.UTF-8",
    "PYTHONDONTWRITEBYTECODE": "1",
}
# These load prc's probes, so the operator's value is joined to the job's.
_LISTS = {
    "PYTHONPATH": ":",
    "PYTEST_ADDOPTS": " ",
    "NODE_OPTIONS": " ",
    "MAVEN_OPTS": " ",
    "JAVA_TOOL_OPTIONS": " ",
}


class Runtime(Protocol):
    """A program that isolates a staged job."""

    @property
    def isolation(self) -> Isolation:
        """Its name."""

    @property
    def sha256(self) -> str:
        """The digest of the program, or of how an engine describes its version."""

    def lend(self, programs: Sequence[str]) -> tuple["Runtime", Sequence[Path]]:
        """The runtime that also finds these programs of the host, and the paths that they need."""

    def execute(
        self, stage: StagedJob, argv: Sequence[str], env: Mapping[str, str], limit: int, watch: Watch
    ) -> Completed:
        """Run the command with at most `limit` bytes on each stream, and leave nothing running."""

    def why_not_started(self, complaint: str) -> str:
        """The cause and the way out, given how it failed before the command started."""


@frozen(kw_only=True)
class LocalSandbox:
    """A sandbox for copies of one project. Threads may share it, and it needs no closing."""

    runtime: Runtime
    options: SandboxOptions
    original: Path
    workspace: Path
    shared: tuple[Bind, ...]
    hidden: tuple[Path, ...]
    unlisted: tuple[Path, ...] = ()  # what the inventories of shared neighbours leave out
    inventory: Inventory  # the original's
    links: Mapping[str, Path] = field(factory=dict)  # to the image's own dependencies
    image_copy: Path | None = None  # the project as the image was built with it
    copies: Copies = field(factory=lambda: Copies(0), eq=False, repr=False)  # by default none is kept
    _git: dict[str, bytes] = field(factory=dict, init=False, eq=False, repr=False)
    _making_git: threading.Lock = field(factory=threading.Lock, init=False, eq=False, repr=False)

    def run(self, job: Job, deadline: Deadline) -> JobResult:
        """Run the job on a private copy of what its tree's inventory lists."""
        runtime, needed = self.runtime.lend(job.programs)
        mounts = [*map(Path.absolute, job.mounts), *filter(self._is_no_source, needed)]
        lent = (Bind(path, place) for path in mounts for place in dict.fromkeys((path, self._place_of(path))))
        shared = [*self.shared, *lent]
        home = Path.home().resolve()
        for bind in shared:
            self._check(bind.source.resolve(), home)
        hidden = [Bind(path, self._place_of(path)) for path in (*self.hidden, *self.unlisted, self.original)]
        additions = self._for_tests(hidden) if job.runs_tests else self._additions({}, ())
        entries = visible(job.tree.inventory.entries, [bind.target for bind in hidden], self.workspace)
        tree = Snapshot(job.tree.root, evolve(job.tree.inventory, entries=entries))
        with scratch.folder() as folder, self.copies.lent(tree, Change(()), (shared, additions)) as copy:
            copy.is_spoilt = job.writable or not self.copies.kept
            if not (copy.is_spoilt or copy.prepared):  # later jobs trust what it is said to hold
                copy.is_spoilt = bool(changes_since(evolve(tree, root=copy.root), copy=True))
            stage = lay_out(folder, copy, job, self.workspace, shared, [h.source for h in hidden], additions)
            return self._execute(runtime, stage, job, deadline)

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

    def _is_no_source(self, path: Path) -> bool:
        """A mount of the original's file would hide the copy's."""
        return os.path.relpath(path, self.original) not in self.inventory.entries

    def _for_tests(self, hidden: Sequence[Bind]) -> Additions:
        """Stand-ins for what tests expect of a checkout, and the inventory leaves out."""
        commit = self.inventory.git_commit
        with self._making_git:
            if commit and not self._git:
                entries = visible(self.inventory.entries, [bind.target for bind in hidden], self.workspace)
                self._git.update(git_files(self.original, commit, entries))
        taken = {bind.target for bind in (*self.shared, *hidden)}
        ignored = (
            path for path in self.inventory.omitted.get(IGNORED, ()) if self.workspace / path not in taken
        )
        # An empty `*.egg-info` would be a distribution with no name.
        folders = [path for path in ignored if (self.original / path).is_dir() and not path.endswith("-info")]
        return self._additions(self._git, folders)

    def _additions(self, git: Mapping[str, bytes], folders: Sequence[str]) -> Additions:
        return Additions(self.links, self.image_copy, git, folders)

    def _environment(self, job: Job) -> dict[str, str]:
        env = {**_ENVIRONMENT, **job.env}
        for name, value in variables_of(self.options.test_env if job.runs_tests else ()).items():
            if name in _LISTS and name in env:
                env[name] = _LISTS[name].join(filter(None, (value, env[name])))
            elif value is None:
                env.pop(name, None)
            else:
                env[name] = value
        return env

    def _execute(self, runtime: Runtime, stage: StagedJob, job: Job, deadline: Deadline) -> JobResult:
        space = self.options.verifier_tmpfs_mb
        overflow = f"wrote over {space} MiB of files; raise --verifier-tmpfs-mb"

        def look() -> str | None:
            return overflow if stage.bytes_written() > space * MIB else None

        watch = Watch(deadline, self.options.verifier_timeout_seconds, look)
        limit = job.max_output_bytes or self.options.verifier_max_output_bytes
        done = runtime.execute(stage, job.argv, self._environment(job), limit, watch)
        if watch.passed or look():
            said = done.stderr + f"\nprc: the job {overflow}\n".encode()
            return self._result(evolve(done, ending="output_limit", stderr=said[-limit:]), {})
        scratch.check_room(stage.folder)  # tests that could not write have not failed
        if done.ending == "exited" and not stage.started():
            raise UnavailableError(runtime.why_not_started(process.complaint(done)))
        return self._result(done, stage.outputs() if done.ending in ("exited", "timeout") else {})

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
