"""The log and the backups of what was done to a project. They lie apart from the run, and outlive it."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from prc import inputs, scratch
from prc.errors import UnavailableError, VerificationError
from prc.model.change import sha256
from prc.model.delivery import Delivery, DeliveryAction, FileStep
from prc.records import store
from prc.records.clock import now
from prc.records.codec import from_data
from prc.records.state import make_private, pending_folder, write_whole


def folders(state: Path, project: Path | None) -> list[Path]:
    """A folder for each run that was delivered to this project, or to any."""
    return sorted(folder_of(state, project, "").glob("*") if project else state.glob("deliveries/*/*"))


def folder_of(state: Path, project: Path, run_id: str) -> Path:
    """The log and backups of one run in one project."""
    return state / "deliveries" / store.name_of_project(project) / run_id


def new_entry(
    state: Path, action: DeliveryAction, run_id: str, project: Path, steps: Sequence[FileStep]
) -> Delivery:
    """The next entry of a log, which is not yet written."""
    log = folder_of(state, project, run_id) / f"{time.time_ns()}-{action}.json"
    return Delivery(
        action=action, run_id=run_id, target=str(project), at=now(), log=str(log), steps=tuple(steps)
    )


def read_entry(file: Path) -> Delivery:
    """An entry of a log, or a journal."""
    data = inputs.parse_json(inputs.read_bytes(file, "log", store.MAX_RECORD_BYTES), str(file))
    try:
        return from_data(data, Delivery)
    except Exception as error:
        raise VerificationError(f"{file} is not a log that this version of prc reads") from error


def entries(folder: Path) -> list[Delivery]:
    """A log, oldest first."""
    return [read_entry(file) for file in sorted(folder.glob("*.json"))]


def in_effect(folder: Path) -> list[Delivery]:
    """The deliveries of a run that no restore has wholly undone, oldest first."""
    found: list[Delivery] = []
    for entry in entries(folder):
        if entry.action != "restore":
            found.append(entry)
        elif not entry.kept:
            found.clear()
    return found


def backup_path(entry: Delivery, digest: str) -> Path:
    """Where the bytes with this digest are kept."""
    return Path(entry.log).parent / store.FILES / digest


def back_up(entry: Delivery, data: bytes) -> None:
    """Keep one version of a file."""
    write_whole(backup_path(entry, sha256(data)), data)


def backed_up(entry: Delivery, digest: str) -> bytes:
    """One version of a file."""
    file = backup_path(entry, digest)
    if not file.is_file() or sha256(data := file.read_bytes()) != digest:
        raise VerificationError(f"the backup {file} is missing or damaged")
    return data


def flush(folder: Path) -> None:
    """Make the names in a folder outlast a power cut."""
    fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


@contextlib.contextmanager
def locked(state: Path) -> Iterator[None]:
    """One of this user's deliveries at a time, since one project may lie inside another."""
    with disk_errors(state):
        make_private(pending_folder(state))
        with scratch.locked(pending_folder(state)):
            yield


@contextlib.contextmanager
def disk_errors(state: Path) -> Iterator[None]:
    """Turn what a disk refuses into an error with the way out."""
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"cannot use {error.filename or state}: {error.strerror}. "
            "Free space or grant access there, and run this again"
        ) from error
