"""Listing and removing stored runs, and making keys."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from prc import scratch
from prc.deliver import history
from prc.errors import InputError, PrcError
from prc.model.delivery import Cleaned, KeyPair, Listed
from prc.records import store
from prc.records.state import journals
from prc.report import summary
from prc.text import listing

_ATTEMPT = re.compile(r"attempt-\d{3,}(-provider(-\d{3,}-[\w-]+)?|\.inventory|\.partial|\.dropped)?")
_PARTS = (store.FILES, store.LOGS, store.DIFFS, store.CANDIDATE_RECORD, store.RECEIPT, store.RECORD)
_GRACE_SECONDS = 2  # a new run's folder is unlocked for an instant


def project_at(state: Path, folder: Path) -> Path:
    """The nearest folder, from this one up, that has runs or backups."""
    return next(
        (p for p in (folder, *folder.parents) if store.entries(state, p) or history.folders(state, p)), folder
    )


def describe(state: Path, entry: Path) -> Listed:
    """One stored run."""
    folder = entry.resolve()
    try:
        run = store.load(folder)
    except PrcError:
        return Listed(run_id=store.id_at(folder), folder=str(folder), terminal_state="unreadable")
    log = history.entries(history.folder_of(state, Path(run.target), run.run_id))
    return Listed(
        run_id=run.run_id,
        folder=str(folder),
        terminal_state=run.terminal_state,
        target=run.target,
        started_at=run.started_at,
        verified_fixes=sum(fix.status == "verified" for fix in run.fixes),
        changed_files=len(run.changes),
        delivery=log[-1].action if log else None,
    )


def clean(state: Path, project: Path | None, only: Path | None, keep: int, *, backups: bool) -> Cleaned:
    """Remove the runs of a project or of all, or `only` the one in that folder."""
    run_id = store.id_at(only) if only else None
    entries = [entry for entry in store.entries(state, project) if only in (None, entry.resolve())]
    if only and not entries:
        raise InputError(f"{only} is not in this user's list of runs, so it is not prc's to remove")
    finished = summary.grouped(store.listed(state, project), lambda entry: entry.parent)
    spared = {entry.resolve() for runs in finished.values() for entry in runs[::-1][:keep]}
    with history.locked(state):
        results = [_remove_run(state, entry) for entry in entries if entry.resolve() not in spared]
        logs = [folder for folder in history.folders(state, project) if run_id in (None, folder.name)]
        if not (only or keep):
            scratch.remove(store.baselines_folder(state, project))
        spared_ids = set(map(store.id_at, spared))
        results += [
            _remove_backups(state, folder, backups) for folder in logs if folder.name not in spared_ids
        ]
    return Cleaned(
        removed=tuple(p for result in results for p in result.removed),
        left=tuple(s for result in results for s in result.left),
    )


def _remove_run(state: Path, entry: Path) -> Cleaned:
    folder = entry.resolve()
    if not folder.is_dir():
        entry.unlink()
        return Cleaned()
    starting = not store.is_finished(folder) and time.time() - entry.lstat().st_mtime < _GRACE_SECONDS
    with contextlib.suppress(BlockingIOError), scratch.locked(folder, wait=False):
        if not starting:
            return _empty(state, entry, folder)
    return Cleaned(left=(f"{folder} belongs to a run in progress.",))


def _empty(state: Path, entry: Path, folder: Path) -> Cleaned:
    """A folder that the operator named may have been put to other uses since."""
    named = entry.is_symlink()
    run = None
    with contextlib.suppress(PrcError):
        run = store.load(folder)
    if named and run and store.runs_folder(state, Path(run.target)) != entry.parent:
        entry.unlink()
        return Cleaned(left=(f"{folder} now holds a run of another project.",))
    if run:
        store.options_file(state, store.id_at(folder)).unlink(missing_ok=True)
    for part in _parts(folder, surely_a_run=not named or run is not None):
        if part.is_dir() and not part.is_symlink():
            scratch.remove(part)
        else:
            part.unlink(missing_ok=True)
    places = [store.candidate_folder(run, candidate) for candidate in run.candidates] if run else []
    left = [f"{place} is a candidate in a folder that you named." for place in places if place.exists()]
    if named:
        entry.unlink()
    if any(folder.iterdir()):
        return Cleaned(left=(*left, f"{folder} holds files that prc did not make."))
    folder.rmdir()
    return Cleaned(removed=(str(folder),), left=tuple(left))


def _parts(folder: Path, *, surely_a_run: bool) -> Iterator[Path]:
    """The record comes last, so that a clean which is cut short can be repeated."""
    yield from [child for child in folder.iterdir() if _ATTEMPT.fullmatch(child.name)]
    if surely_a_run:
        yield from (folder / name for name in (f"{store.RECORD}.partial", *_PARTS))


def _remove_backups(state: Path, folder: Path, even_if_needed: bool) -> Cleaned:
    name = summary.short(folder.name)
    if any(journal.stem == folder.parent.name for journal in journals(state)):
        return Cleaned(left=(f"The backups of run {name} may undo an interrupted delivery.",))
    if not even_if_needed and history.in_effect(folder):
        return Cleaned(left=(f"`prc restore {name}` needs its backups. --backups removes them too.",))
    if not even_if_needed and (
        edits := {path for entry in history.entries(folder) for path in entry.overwritten}
    ):
        held = f"{folder} holds your overwritten edits to {listing(sorted(edits))}"
        return Cleaned(left=(f"{held}. --backups removes them too.",))
    scratch.remove(folder)
    return Cleaned(removed=(str(folder),))


def keygen(private: Path) -> KeyPair:
    """Write a new key and, with `.pub` added to its name, its public half. No file is overwritten."""
    from prc.records.receipts import new_key_pair

    public = Path(f"{private}.pub")
    for file in (private, public):
        if os.path.lexists(file):
            raise InputError(f"{file} exists already, and prc never overwrites a key; name a new file")
    try:
        for file, data, mode in zip((private, public), new_key_pair(), (0o600, 0o644), strict=True):
            with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
                stream.write(data)
    except OSError as error:
        raise InputError(f"cannot write the key {private}: {error.strerror}; name another file") from error
    return KeyPair(private_key=str(private), public_key=str(public))
