"""Private temporary folders that the next run clears if this one is killed."""

import contextlib
import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from prc.errors import UnavailableError

_PREFIX = "prc-scratch-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


@contextlib.contextmanager
def folder() -> Iterator[Path]:
    """A new folder of mode 0700, locked while it is in use and removed afterwards."""
    sweep()
    path = Path(tempfile.gettempdir(), _PREFIX + os.urandom(6).hex()).resolve()
    try:
        with claimed(path):
            yield path
    except (OSError, UnavailableError) as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        if not (isinstance(cause, OSError) and cause.errno in _NO_ROOM):
            raise
        raise UnavailableError(
            f"no space is left in the temporary folder {path.parent}; free some, or set TMPDIR to another"
        ) from None
    finally:
        remove(path)


def check_room(path: Path) -> None:
    """Raise as a write would if the disk is full, for a program that may not say why its writes failed."""
    disk = os.statvfs(path)
    if (disk.f_blocks and not disk.f_bavail) or (disk.f_files and not disk.f_favail):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))


@contextlib.contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Create a folder of mode 0700 and hold its lock. If another run clears it before that, start again."""
    while True:
        path.mkdir(0o700)
        with contextlib.ExitStack() as stack:
            try:
                path.chmod(0o700)
                stack.enter_context(locked(path))
            except FileNotFoundError:
                continue
            yield
            return


@contextlib.contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold the lock of a folder. Without `wait`, raises `BlockingIOError` if someone else has it.

    Raises `FileNotFoundError` if the folder went meanwhile, even if another has taken its name.
    """
    fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        if not os.path.samestat(os.fstat(fd), path.lstat()):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
        yield
    finally:
        os.close(fd)


def remove(path: Path) -> None:
    """Remove a folder of ours with all that it holds, read-only folders too, following no link."""
    try:
        _remove(path)
    except KeyboardInterrupt:
        _remove(path)
        raise


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        shutil.rmtree(path)
        return  # a folder of that name would now be another run's
    shutil.rmtree(path, ignore_errors=True)
    with contextlib.suppress(FileNotFoundError):  # another run is clearing it too
        if path.is_dir() and not path.is_symlink():
            path.chmod(0o700)
            for parent, folders, _ in os.walk(path):
                for child in (Path(parent, name) for name in folders):
                    if not child.is_symlink():
                        child.chmod(0o700)
            shutil.rmtree(path)


def sweep() -> None:
    """Clear the temporary folders of killed runs."""
    with contextlib.suppress(OSError):
        parent = tempfile.gettempdir()
        clear_abandoned(Path(parent, name) for name in os.listdir(parent) if name.startswith(_PREFIX))


def clear_abandoned(paths: Iterable[Path], keep: Callable[[Path], bool] = lambda _: False) -> None:
    """Remove those of this user's folders whose lock no run holds. Links are left alone."""
    for path in paths:
        with contextlib.suppress(OSError):
            if not keep(path) and path.lstat().st_uid == os.geteuid():
                with locked(path, wait=False):
                    if not keep(path):  # its run may have ended just now
                        remove(path)
