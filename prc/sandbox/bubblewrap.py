"""Isolation with no set-up: bubblewrap's namespaces, and the kernel's resource limits."""

import contextlib
import json
import math
import os
import random
import re
import select
import shlex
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
from prc.model.deadline import Deadline
from prc.model.sandbox import OUTPUT_FOLDER, Completed, SandboxOptions
from prc.sandbox import toolchains
from prc.sandbox.local import OPEN_FILES, at_most_hard
from prc.sandbox.stage import STARTED, StagedJob
from prc.sandbox.toolchains import Toolchains
from prc.sandbox.watch import Watch

HOW_TO_GET = "install bubblewrap 0.5 or later (Linux only: `apt install bubblewrap`)"
_NAMESPACES = ("--unshare-ipc", "--unshare-pid", "--unshare-uts", "--unshare-cgroup-try")
_START = "/prc/start"
_IN_MEMORY = ("/dev/shm", "/tmp")
_NAME_SERVICE = ("/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf")
# What it prints where it may make a user namespace and has no capability in it.
_RESTRICTED = re.compile(r"setting up uid map: Permission denied|loopback: Failed RTM_NEW\w+")
_APPARMOR = (
    "AppArmor restricts user namespaces, as on Ubuntu 24.04. This installs a profile that allows them: "
    "printf '%s\\n' 'abi <abi/4.0>,' 'include <tunables/global>' "
    "'profile bwrap \"{program}\" flags=(unconfined) {{' '  userns,' '}}' "
    "| sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser --replace /etc/apparmor.d/bwrap"
)
# The first counts a shared page for each process that has it. The second is exact, and walks every page.
_MEMORY_COUNTS = (("status", (b"RssAnon:", b"RssShmem:")), ("smaps_rollup", (b"Pss_Anon:", b"Pss_Shmem:")))
_KILLED = 137
_END_MILLISECONDS = 30_000


@frozen
class Bubblewrap:
    """The `bwrap` program, with util-linux for the limits."""

    program: str
    sha256: str
    options: SandboxOptions
    tools: Toolchains
    has_size: bool  # `--size` came with 0.7; without it, prc watches the scratch space
    isolation: Literal["bwrap"] = "bwrap"

    def lend(self, programs: Sequence[str]) -> tuple["Bubblewrap", Sequence[Path]]:
        """The programs come first on PATH."""
        tools, paths = toolchains.with_programs(self.tools, programs)
        return evolve(self, tools=tools), paths

    def why_not_started(self, complaint: str) -> str:
        """Most often the machine does not let it make namespaces."""
        way = "It needs permission to make user namespaces, and room within the --verifier-* limits"
        if _RESTRICTED.search(complaint):
            way = _APPARMOR.format(program=os.path.realpath(self.program))
        return f"the bwrap sandbox did not start; it {complaint}. {way}"

    def execute(
        self, stage: StagedJob, argv: Sequence[str], env: Mapping[str, str], limit: int, watch: Watch
    ) -> Completed:
        """Run the command. The job's variables reach only it, never what runs before privileges drop."""
        start = stage.folder / "start"  # a file, since every user of the machine can read a command line
        start.write_bytes(os.fsencode(self._start_script(env)))
        start.chmod(0o644)
        shell = "bash" if self.tools.activation_scripts else "/bin/sh"
        with open(stage.folder / "info", "wb") as info:
            command = [
                *(self.program, "--info-fd", str(info.fileno()), "--dir", "/prc"),
                *("--ro-bind", str(start), _START, *self._mounts(stage)),
                *(() if stage.network else ("--unshare-net",)),
                *(*_NAMESPACES, "--hostname", "localhost", "--die-with-parent", "--new-session"),
                *(*_identity(stage), *self._limits(), shell, _START, *argv),
            ]
            inner = Watch(watch, watch.remaining, lambda: self._limit_passed(stage))
            done = process.run(
                command, deadline=inner, env={}, max_output_bytes=limit, pass_fds=[info.fileno()]
            )
        if done.ending != "exited":
            _await_end(stage)
        if not inner.passed:
            return done
        said = done.stderr + f"\nprc: the job {inner.passed}\n".encode()
        return evolve(done, ending="exited", exit_code=_KILLED, stderr=said[-limit:])

    def _start_script(self, env: Mapping[str, str]) -> str:
        """The environment is activated first, so that the job's variables stand."""
        steps = [
            f": >{OUTPUT_FOLDER}/{STARTED} || exit",
            *_exports({"PATH": ":".join(self.tools.search), **self.tools.variables}),
            *(
                f"activate() {{ . {shlex.quote(path)}; }}; activate >&2"
                for path in self.tools.activation_scripts
            ),
            *_exports(env),
            'exec "$@"',
        ]
        return "\n".join(steps)

    def _limit_passed(self, stage: StagedJob) -> str | None:
        memory, space = self.options.verifier_memory_mb, self.options.verifier_tmpfs_mb
        with contextlib.suppress(OSError, ValueError):  # it has not started yet, or has just ended
            root = f"/proc/{_first_process(stage)}/root"
            if not os.path.isdir(root + OUTPUT_FOLDER):  # until then, that root is the host's
                return None
            if all(_memory_in_use(Path(root), *count) > memory * MIB for count in _MEMORY_COUNTS):
                return f"used over {memory} MiB; raise --verifier-memory-mb"
            if any(shutil.disk_usage(root + folder).used > space * MIB for folder in _IN_MEMORY):
                return f"wrote over {space} MiB of files; raise --verifier-tmpfs-mb"
        return None

    def _mounts(self, stage: StagedJob) -> Iterator[str]:
        size = ("--size", str(self.options.verifier_tmpfs_mb * MIB)) if self.has_size else ()
        yield from ("--proc", "/proc", "--dev", "/dev")
        for folder in _IN_MEMORY:
            yield from ("--perms", "1777", *size, "--tmpfs", folder)
        made = set(map(Path, ("/", "/dev", "/prc", *_IN_MEMORY)))
        links = [("--symlink", program, link) for link, program in self.tools.links.items()]
        binds = [("--bind" if writable else "--ro-bind", source, at) for source, at, writable in stage.binds]
        for option, source, target in (*links, *binds):
            for parent in reversed(target.parents):  # bubblewrap's own would be for the caller alone
                if parent not in made:
                    made.add(parent)
                    yield from ("--dir", str(parent))
            yield from (option, str(source), str(target))
        hosts = stage.folder / "hosts"
        hosts.write_text("127.0.0.1 localhost\n::1 localhost\n")
        hosts.chmod(0o644)
        yield from ("--ro-bind", str(hosts), "/etc/hosts")
        for file in _NAME_SERVICE if stage.network else ():
            yield from ("--ro-bind-try", file, file)
        yield from ("--remount-ro", "/dev", "--remount-ro", "/")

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


def open_bubblewrap(options: SandboxOptions, tools: Toolchains) -> Bubblewrap:
    """Raises `UnavailableError` if the program is not there."""
    program = shutil.which("bwrap") if sys.platform == "linux" else None
    if program is None:
        raise UnavailableError(
            f"running project code needs a sandbox: {HOW_TO_GET}, or give --verifier-image to use Docker"
        )
    usage = process.run([program, "--help"], deadline=Deadline(30)).stdout
    return Bubblewrap(program, sha256(Path(program).read_bytes()), options, tools, b"--size" in usage)


def _await_end(stage: StagedJob) -> None:
    """A killed sandbox outlives `bwrap` for a moment, in which it could swap an output for a link.

    Its first process ends only after all the others.
    """
    with contextlib.suppress(ProcessLookupError, ValueError):  # it is gone, or never started
        handle = os.pidfd_open(_first_process(stage))
        try:
            ending = select.poll()
            ending.register(handle)
            ending.poll(_END_MILLISECONDS)
        finally:
            os.close(handle)


def _first_process(stage: StagedJob) -> int:
    return int(json.loads((stage.folder / "info").read_bytes())["child-pid"])


def _exports(variables: Mapping[str, str]) -> list[str]:
    return [f"export {shlex.quote(f'{name}={value}')}" for name, value in variables.items()]


def _identity(stage: StagedJob) -> list[str]:
    """Root really becomes another user, since a user namespace would leave it the owner of root's files."""
    uid, gid = stage.user
    enter = ["/usr/bin/env", f"--chdir={stage.workspace}"]
    if uid == os.geteuid():
        return ["--unshare-user", "--cap-drop", "ALL", "--", *enter]
    keep = [word for name in ("SETUID", "SETGID", "SETPCAP") for word in ("--cap-add", f"CAP_{name}")]
    drop = [f"--reuid={uid}", f"--regid={gid}", "--clear-groups", "--inh-caps=-all", "--bounding-set=-all"]
    return ["--cap-drop", "ALL", *keep, "--", "setpriv", *drop, *enter]


def _memory_in_use(root: Path, file: str, names: tuple[bytes, ...]) -> int:
    """The sum over the sandbox's processes of some rows of one of their files."""
    total = 0
    for pid in filter(str.isdigit, os.listdir(root / "proc")):
        with contextlib.suppress(OSError):  # it has just ended
            rows = (root / "proc" / pid / file).read_bytes().splitlines()
            total += sum(int(row.split()[1]) * 1024 for row in rows if row.startswith(names))
    return total
