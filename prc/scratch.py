"""Private temporary folders that the next run clears if this one is killed."""

import contextlib
import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

_PREFIX = "prc-scratch-"
_GRACE_SECONDS = 2  # a new folder is unlocked for an instant


@contextlib.contextmanager
def folder() -> Iterator[Path]:
    """A new folder of mode 0700, locked while it is in use and removed afterwards."""
    _sweep()
    path = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
    path.chmod(0o700)
    try:
        with locked(path):
            yield path
    finally:
        remove(path)


@contextlib.contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold the lock of a folder. Without `wait`, raises `BlockingIOError` if someone else has it."""
    fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(fd)


def remove(path: Path) -> None:
    """Remove a folder of ours with all that it holds, read-only folders too, following no link."""
    shutil.rmtree(path, ignore_errors=True)
    if path.is_dir() and not path.is_symlink():
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):
            for child in (Path(parent, name) for name in folders):
                if not child.is_symlink():
                    child.chmod(0o700)
        shutil.rmtree(path)


def _sweep() -> None:
    for path in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            status = path.lstat()
            if status.st_uid == os.geteuid() and time.time() - status.st_mtime > _GRACE_SECONDS:
                with locked(path, wait=False):
                    remove(path)
