"""A project's files, reached one folder at a time so that no link is ever followed."""

import contextlib
import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from prc.errors import PolicyError
from prc.model.delivery import FileState
from prc.paths import is_normal, name_of
from prc.tree.overlay import NEW_FOLDER_MODE

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class ProjectFiles:
    """The folder that a delivery writes to. Paths are relative to it."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def state(self, path: str) -> FileState | None:
        """A file's digest and mode, or None if it does not exist."""
        try:
            with self.open(path) as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload, arg-type, unused-ignore]
                return FileState(digest, stat.S_IMODE(os.fstat(file.fileno()).st_mode))
        except FileNotFoundError:
            return None

    def read(self, path: str) -> bytes:
        """A file's bytes."""
        with self.open(path) as file:
            return file.read()

    def open(self, path: str) -> BinaryIO:
        """A regular file, for reading."""
        with self._parent(path) as folder:
            if not stat.S_ISREG(os.lstat(name_of(path), dir_fd=folder).st_mode):
                raise PolicyError(f"{path} is a link, a folder or a special file, which prc never writes to")
            return open(
                os.open(name_of(path), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb"
            )

    def stage(self, path: str, temporary: str, source: BinaryIO, mode: int) -> None:
        """Write the next version of a file beside it, with its owner and extended attributes."""
        with self._parent(path, create=True) as folder:
            fd = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
            with open(fd, "wb") as file:
                shutil.copyfileobj(source, file)
                file.flush()
                try:
                    with self.open(path) as present:
                        _copy_owner(fd, present.fileno())
                        _copy_attributes(fd, present.fileno())
                except FileNotFoundError:
                    _copy_owner(fd, folder)
                os.fchmod(fd, mode)
                os.fsync(fd)

    def swap(self, path: str, temporary: str) -> None:
        """Put the staged version in the file's place, in one step."""
        with self._parent(path) as folder:
            os.replace(temporary, name_of(path), src_dir_fd=folder, dst_dir_fd=folder)

    def remove(self, path: str, name: str | None = None) -> None:
        """Remove a file, or the one of that name beside it, if it is there."""
        with contextlib.suppress(FileNotFoundError), self._parent(path) as folder:
            os.lstat(name or name_of(path), dir_fd=folder)  # a read-only disk refuses to remove even nothing
            os.unlink(name or name_of(path), dir_fd=folder)

    def folder_mode(self, path: str) -> int:
        """The mode of a folder."""
        with self._parent(f"{path}/_") as folder:
            return stat.S_IMODE(os.fstat(folder).st_mode)

    def make_folder(self, path: str, mode: int) -> None:
        """Create a folder if it is missing, and give it this mode."""
        with self._parent(f"{path}/_", create=True) as folder:
            if stat.S_IMODE(os.fstat(folder).st_mode) != mode:
                os.fchmod(folder, mode)

    def prune(self, path: str) -> None:
        """Remove a folder if it is empty."""
        with contextlib.suppress(OSError, PolicyError), self._parent(path) as folder:
            os.rmdir(name_of(path), dir_fd=folder)

    def flush(self, path: str) -> None:
        """Make the names in a file's folder outlast a power cut."""
        with contextlib.suppress(FileNotFoundError), self._parent(path) as folder:
            os.fsync(folder)

    @contextlib.contextmanager
    def _parent(self, path: str, *, create: bool = False) -> Iterator[int]:
        if not is_normal(path):
            raise PolicyError(f"{path} is not a path inside the project")
        fd = os.open(self.root, _FOLDER)
        try:
            for name in path.split("/")[:-1]:
                fd, outer = _enter(fd, name, create), fd
                os.close(outer)
            yield fd
        except OSError as error:
            if error.errno in (errno.ELOOP, errno.ENOTDIR):
                raise PolicyError(f"{path} lies behind a link or a file, and prc follows no link") from error
            raise OSError(error.errno, error.strerror, str(self.root / path)) from error
        finally:
            os.close(fd)


def _enter(parent: int, name: str, create: bool) -> int:
    try:
        return os.open(name, _FOLDER, dir_fd=parent)
    except FileNotFoundError:
        if not create:
            raise
    os.mkdir(name, NEW_FOLDER_MODE, dir_fd=parent)
    fd = os.open(name, _FOLDER, dir_fd=parent)
    _copy_owner(fd, parent)
    os.fchmod(fd, NEW_FOLDER_MODE)
    return fd


def _copy_owner(fd: int, model: int) -> None:
    """As far as this user may: root in a container must not end up owning the project's files."""
    status = os.fstat(model)
    for user, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with contextlib.suppress(OSError):
            os.fchown(fd, user, group)


def _copy_attributes(fd: int, model: int) -> None:
    """Access control lists are among them. Python has these calls on Linux only."""
    with contextlib.suppress(OSError, AttributeError):
        for name in os.listxattr(model):
            with contextlib.suppress(PermissionError):
                os.setxattr(fd, name, os.getxattr(model, name))
