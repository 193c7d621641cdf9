"""Writing a run's folder. Nothing is created before it is needed."""

import contextlib
import os
import threading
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

    It is locked from its creation to the end of the run, which tells other commands to leave it alone.
    """

    def __init__(self, state: Path, target: Path, root: str | os.PathLike[str] | None) -> None:
        super().__init__()
        self._state, self._target, self._entry = state, target, store.new_entry(state, target)
        if _inside(self._entry, target):
            raise InputError(
                f"prc keeps its runs in {state}, which lies inside {target}. "
                "Run it on a project's folder, or set PRC_STATE_DIR to a folder outside"
            )
        self.root = self._entry if root is None else checked_destination(root, target, "--candidate-root")
        self._made: Path | None = None
        self._making = threading.Lock()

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
        with _writing(folder):
            for parent in {name.rpartition("/")[0] for name in files}:
                make_private(folder / parent)
            for name, data in files.items():
                partial = f"{folder}/{name}" + (".partial" if name == store.RECORD else "")
                with open(partial, "wb", opener=_private) as file:
                    file.write(data)
                    os.fchmod(file.fileno(), 0o600)
            os.replace(folder / f"{store.RECORD}.partial", folder / store.RECORD)
        return folder

    def discard(self) -> None:
        """Remove what was made, for a run that cannot have a record."""
        if self._made is not None:
            scratch.remove(self._made)
            if self._made != self._entry:
                self._entry.unlink(missing_ok=True)

    def _make(self, folder: Path) -> Path:
        with self._making, _writing(folder):  # provider calls ask from several threads
            if self._made is None:
                make_private(self._entry.parent)
                self._clear_after_killed_runs()
                try:
                    self.enter_context(scratch.claimed(folder))
                    self._made = folder
                except FileExistsError:
                    raise taken(folder) from None
                except KeyboardInterrupt:
                    scratch.clear_abandoned([self._entry])
                    raise
            if self._made != self._entry and not self._entry.is_symlink():
                self._entry.symlink_to(self._made)
        return self._made

    def _clear_after_killed_runs(self) -> None:
        """A folder that the operator named is a link here, and is left to `prc clean`."""
        scratch.sweep()
        scratch.clear_abandoned(store.entries(self._state, self._target), keep=store.is_finished)


def taken(path: Path) -> InputError:
    """The error for a destination that was free when the run began."""
    return InputError(f"{path} was created by something else while prc was working; name a new folder")


def _private(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW, 0o600)


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"cannot write the run's folder ({error.filename or folder}): {error.strerror}. "
            "Free space there, or set PRC_STATE_DIR to another folder"
        ) from None  # or a temporary folder that is in use would be blamed
