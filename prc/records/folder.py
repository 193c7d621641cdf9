"""Writing a run's folder. Nothing is created before it is needed."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from prc import scratch
from prc.errors import InputError, UnavailableError
from prc.records import store
from prc.records.state import make_private


def checked_destination(given: str | os.PathLike[str], target: Path, flag: str) -> Path:
    """A new path, with links resolved, that neither holds the target nor lies in it."""
    path = Path(given).absolute()
    if os.path.lexists(path):
        raise InputError(f"{flag} {path} exists already; name a new folder")
    if not path.parent.is_dir():
        raise InputError(f"the parent of {flag} {path} does not exist; create it first")
    if not os.access(path.parent, os.W_OK | os.X_OK):
        raise InputError(f"the parent of {flag} {path} is not writable; name another folder")
    path = path.resolve()
    if _inside(path, target):
        raise InputError(f"{flag} {path} lies inside the project; name a folder outside it")
    return path


def _inside(path: Path, folder: Path) -> bool:
    """By identity, not by name, since names may differ in case on macOS."""
    return any(place.exists() and place.samefile(folder) for place in (path, *path.parents))


class RunFolder(contextlib.ExitStack):
    """The candidate root if the operator named one and it was needed, or else a folder in the state folder.

    It is locked from its creation to the end of the run, which tells `prc clean` to leave it alone.
    """

    def __init__(self, target: Path, root: str | os.PathLike[str] | None) -> None:
        super().__init__()
        seconds, fraction = divmod(time.time_ns() // 1000, 10**6)
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(seconds))
        self._entry = store.runs_folder(target) / f"{stamp}.{fraction:06}-{os.urandom(2).hex()}"
        if _inside(self._entry, target):
            raise InputError(
                f"prc keeps its runs in {store.state_folder()}, which lies inside {target}. "
                "Run it on a project's folder, or set PRC_STATE_DIR to a folder outside"
            )
        self.root = self._entry if root is None else checked_destination(root, target, "--candidate-root")
        self._made: Path | None = None

    @property
    def exists(self) -> bool:
        """Whether anything has been created."""
        return self._made is not None

    def place(self, name: str) -> Path:
        """A path in the candidate root, which now comes into being."""
        return self._make(self.root) / name

    def save(self, files: Mapping[str, bytes]) -> Path:
        """Write the files in order, privately, and return the folder. The record appears whole, or not."""
        folder = self._make(self._entry)
        with _writing():
            for parent in {name.rpartition("/")[0] for name in files}:
                make_private(folder / parent)
            for name, data in files.items():
                partial = f"{folder}/{name}" + (".partial" if name == store.RECORD else "")
                with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                    file.write(data)
                    os.fchmod(file.fileno(), 0o600)
            os.replace(folder / f"{store.RECORD}.partial", folder / store.RECORD)
        return folder

    def _make(self, folder: Path) -> Path:
        if self._made is None:
            with _writing():
                make_private(self._entry.parent)
                folder.mkdir(0o700)
                folder.chmod(0o700)
                self._made = folder
                self.enter_context(scratch.locked(folder))
                if folder != self._entry:
                    self._entry.symlink_to(folder)
        return self._made


@contextlib.contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"cannot write the run's folder ({error.filename or store.state_folder()}): {error.strerror}. "
            "Free space there, or set PRC_STATE_DIR to another folder"
        ) from error
