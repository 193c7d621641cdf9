"""Isolation with no set-up: bubblewrap's namespaces, and the kernel's resource limits."""

import contextlib
import json
import math
import os
import random
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal

from attrs import evolve, frozen

from prc import process
from prc.errors import UnavailableError
from prc.inputs import MIB
from prc.model.change import sha256
from prc.model.sandbox import OUTPUT_FOLDER, Completed, SandboxOptions
from prc.sandbox.local import OPEN_FILES, at_most_hard
from prc.sandbox.stage import STARTED, Stage
from prc.sandbox.watch import Watch

HOW_TO_GET = "install bubblewrap 0.7 or later (Linux only: `apt install bubblewrap`)"
_NAMESPACES = ("--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try")
_START = f': >{OUTPUT_FOLDER}/{STARTED} && exec /usr/bin/env -i -- "$@"'
_KILLED = 137


@frozen
class Bubblewrap:
    """The `bwrap` program, with util-linux for the limits."""

    program: str
    sha256: str
    options: SandboxOptions
    search: tuple[str, ...]
    isolation: Literal["bwrap"] = "bwrap"

    def execute(
        self, stage: Stage, argv: Sequence[str], env: Mapping[str, str], limit: int, watch: Watch
    ) -> Completed:
        """Run the command. The job's variables reach only it, never what runs before privileges drop."""
        variables = [f"{name}={value}" for name, value in {"PATH": ":".join(self.search), **env}.items()]
        memory = self.options.verifier_memory_mb
        with open(stage.folder / "info", "wb") as info:
            command = [
                *(self.program, "--info-fd", str(info.fileno()), *self._mounts(stage)),
                *(*_NAMESPACES, "--hostname", "localhost", "--die-with-parent", "--new-session"),
                *(*_identity(stage), *self._limits(), "/bin/sh", "-c", _START, "sh", *variables, *argv),
            ]

            def look() -> str | None:
                return "memory" if _memory_in_use(stage) > memory * MIB else None

            inner = Watch(watch, watch.remaining, look)
            done = process.run(
                command, deadline=inner, env={}, max_output_bytes=limit, pass_fds=[info.fileno()]
            )
        if not inner.passed:
            return done
        said = done.stderr + f"\nprc: the job used over {memory} MiB; raise --verifier-memory-mb\n".encode()
        return evolve(done, ending="exited", exit_code=_KILLED, stderr=said[-limit:])

    def _mounts(self, stage: Stage) -> Iterator[str]:
        size = ("--perms", "1777", "--size", str(self.options.verifier_tmpfs_mb * MIB), "--tmpfs")
        yield from ("--proc", "/proc", "--dev", "/dev", *size, "/dev/shm", *size, "/tmp")
        made = {Path("/"), Path("/tmp"), Path("/dev"), Path("/dev/shm")}
        for source, target, writable in stage.binds:
            for parent in reversed(target.parents):  # bubblewrap's own would be for the caller alone
                if parent not in made:
                    made.add(parent)
                    yield from ("--dir", str(parent))
            yield from ("--bind" if writable else "--ro-bind", str(source), str(target))
        hosts = stage.folder / "hosts"
        hosts.write_text("127.0.0.1 localhost\n::1 localhost\n")
        hosts.chmod(0o644)
        yield from ("--ro-bind", str(hosts), "/etc/hosts", "--remount-ro", "/dev", "--remount-ro", "/")

    def _limits(self) -> list[str]:
        options = self.options
        wanted = {
            "data": options.verifier_memory_mb * MIB,
            "fsize": options.verifier_tmpfs_mb * MIB,
            "nproc": options.verifier_pids,
            "nofile": OPEN_FILES,
            "core": 0,
        }
        limits = [f"--{name}={at_most_hard(name, value)}" for name, value in wanted.items()]
        cores = sorted(os.sched_getaffinity(0))
        chosen = random.sample(cores, min(len(cores), math.ceil(options.verifier_cpus)))
        return ["prlimit", *limits, "taskset", "--cpu-list", ",".join(map(str, chosen))]


def open_bubblewrap(options: SandboxOptions, search: tuple[str, ...]) -> Bubblewrap:
    """Raises `UnavailableError` if the program is not there."""
    program = shutil.which("bwrap") if sys.platform == "linux" else None
    if program is None:
        raise UnavailableError(
            f"running project code needs a sandbox: {HOW_TO_GET}, or give --verifier-image to use Docker"
        )
    return Bubblewrap(program, sha256(Path(program).read_bytes()), options, search)


def _identity(stage: Stage) -> list[str]:
    """Root really becomes another user, since a user namespace would leave it the owner of root's files."""
    uid, gid = stage.user
    enter = ["/usr/bin/env", f"--chdir={stage.workspace}"]
    if uid == os.geteuid():
        return ["--unshare-user", "--cap-drop", "ALL", "--", *enter]
    keep = [word for name in ("SETUID", "SETGID", "SETPCAP") for word in ("--cap-add", f"CAP_{name}")]
    drop = [f"--reuid={uid}", f"--regid={gid}", "--clear-groups", "--inh-caps=-all", "--bounding-set=-all"]
    return ["--cap-drop", "ALL", *keep, "--", "setpriv", *drop, *enter]


def _memory_in_use(stage: Stage) -> int:
    """The sum over the sandbox's processes, each counting its part of the pages that it shares."""
    total = 0
    with contextlib.suppress(OSError, ValueError):
        root = Path(f"/proc/{json.loads((stage.folder / 'info').read_bytes())['child-pid']}/root")
        if os.path.isdir(f"{root}{OUTPUT_FOLDER}"):  # until then, that root is the host's
            for pid in filter(str.isdigit, os.listdir(root / "proc")):
                with contextlib.suppress(OSError):
                    rows = (root / "proc" / pid / "smaps_rollup").read_bytes().splitlines()
                    kinds = (b"Pss_Anon:", b"Pss_Shmem:")
                    total += sum(int(row.split()[1]) * 1024 for row in rows if row.startswith(kinds))
    return total
