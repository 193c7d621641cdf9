"""The only place that starts a process."""

import contextlib
import io
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from prc.errors import UnavailableError
from prc.model.deadline import Deadline
from prc.model.sandbox import Completed, Ending

MAX_OUTPUT_BYTES = 512 * 2**20
_POLL_SECONDS = 0.05
_CHUNK = 2**16
# Leads the child's process group, and kills the group when its input closes: also when prc is killed.
_WATCHDOG = ("/bin/sh", "-c", "read _; kill -s KILL 0")


@contextlib.contextmanager
def started(
    argv: Sequence[str],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    pass_fds: Sequence[int] = (),
    terminal: bool = False,
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a program on three pipes, with no shell. It and its process group end with the block.

    `terminal` leaves it in our own process group, so that it may ask the user for a passphrase.
    """
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    with contextlib.ExitStack() as stack:
        group = None
        if not terminal:
            watchdog = subprocess.Popen(
                _WATCHDOG, stdin=pipe, stdout=null, stderr=null, process_group=0, env={}
            )
            group = stack.enter_context(watchdog).pid
        try:
            child = subprocess.Popen(
                argv,
                bufsize=0,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=cwd,
                env=env,
                pass_fds=pass_fds,
                process_group=group,
            )
        except OSError as error:
            raise UnavailableError(f"cannot start {argv[0]}: {error.strerror}") from error
        stack.enter_context(child)
        try:
            yield child
        finally:
            child.kill()
            if group is not None:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(group, signal.SIGKILL)


def run(
    argv: Sequence[str],
    *,
    deadline: Deadline,
    timeout: float | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    max_output_bytes: int = MAX_OUTPUT_BYTES,
    pass_fds: Sequence[int] = (),
    terminal: bool = False,
) -> Completed:
    """Run a program until it exits, time runs out or either of its streams passes the limit."""
    begin = time.monotonic()
    end = begin + (deadline.remaining if timeout is None else min(timeout, deadline.remaining))
    stdout, stderr = io.BytesIO(), io.BytesIO()  # these hand over their bytes without a copy
    with started(argv, cwd=cwd, env=env, pass_fds=pass_fds, terminal=terminal) as child:
        ending: Ending = "exited"
        for _ in _exchange(child, stdin, stdout, stderr):
            if deadline.cancelled:
                ending = "cancelled"
            elif max(stdout.tell(), stderr.tell()) > max_output_bytes:
                ending = "output_limit"
            elif time.monotonic() >= end:
                ending = "timeout"
            else:
                continue
            break
    for stream in (stdout, stderr):
        stream.truncate(max_output_bytes)
    return Completed(
        ending=ending,
        exit_code=child.returncode,
        stdout=stdout.getvalue(),
        stderr=stderr.getvalue(),
        seconds=time.monotonic() - begin,
    )


def _exchange(
    child: subprocess.Popen[bytes], stdin: bytes, stdout: io.BytesIO, stderr: io.BytesIO
) -> Iterator[None]:
    """Move bytes through the pipes until the child exits, yielding often enough to be stopped."""
    assert child.stdin and child.stdout and child.stderr
    unsent = memoryview(stdin)
    os.set_blocking(child.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdin, selectors.EVENT_WRITE)
        selector.register(child.stdout, selectors.EVENT_READ, stdout)
        selector.register(child.stderr, selectors.EVENT_READ, stderr)
        while selector.get_map():
            exited = child.poll() is not None
            ready = selector.select(0 if exited else _POLL_SECONDS)
            if exited and not ready:
                return  # something that it left running still holds the pipes
            for key, _ in ready:
                if key.data is None:
                    unsent = _send(key.fd, unsent)
                    if not unsent:
                        selector.unregister(child.stdin)
                        child.stdin.close()
                elif chunk := os.read(key.fd, _CHUNK):
                    key.data.write(chunk)
                else:
                    selector.unregister(key.fileobj)
            yield
    while child.poll() is None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_POLL_SECONDS)
        yield


def _send(fd: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(fd, unsent[:_CHUNK]) :]
    except BrokenPipeError:
        return unsent[:0]


def complaint(completed: Completed, limit: int = 2000) -> str:
    """How a process failed, with the end of what it printed, for an error message."""
    how = {
        "exited": f"exited with {completed.exit_code}",
        "timeout": "ran out of time",
        "output_limit": f"printed more than the limit of {max(len(completed.stdout), len(completed.stderr)):,} bytes",
        "cancelled": "was cancelled",
    }[completed.ending]
    said = (completed.stderr[-limit:].strip() or completed.stdout[-limit:].strip()).decode(errors="replace")
    return f"{how}: {said}" if said else how
