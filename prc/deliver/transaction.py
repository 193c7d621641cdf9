"""Changing a project's files all together, or not at all.

Backups come first, and then the journal. Each new version is written beside its file, and only when all
are there do they take their places. Moving the journal into the log ends it. A journal that is found
later is undone, unless its commit reached the branch: then nothing but that last step was left.
"""

import contextlib
import io
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from prc import scratch
from prc.deliver import history
from prc.deliver.files import ProjectFiles
from prc.deliver.repository import Repository
from prc.errors import PolicyError, PrcError, UnavailableError
from prc.model.delivery import Delivery, FileState, FileStep
from prc.records import store
from prc.records.codec import to_json
from prc.records.state import journals, make_private, pending_folder, write_whole
from prc.report.summary import short
from prc.text import listing, printable


@contextlib.contextmanager
def exclusive(state: Path, root: Path) -> Iterator[None]:
    """Keep every other prc out of a project, and first recover what an earlier one left there."""
    with history.locked(state), scratch.locked(root):
        if _journal(state, root).exists():
            _recover(_journal(state, root))
        yield


def run_and_record(state: Path, entry: Delivery, content: Callable[[str], bytes]) -> None:
    """Take the entry's steps, inside `exclusive`. `content` gives the new bytes that have a digest."""
    project, journal = ProjectFiles(Path(entry.target)), _journal(state, Path(entry.target))
    _expect_old(project, entry.steps)
    _back_up(project, entry)
    try:
        write_whole(journal, to_json(entry))
        history.flush(journal.parent)
        _write(project, entry, content)
        if entry.move:
            Repository(project.root).advance(entry.move, _paths(entry), f"prc: {entry.action}")
        _close(journal, entry)
    except BaseException:
        if journal.exists():
            _recover(journal)
        raise


def recover(state: Path) -> list[str]:
    """Finish or undo each interrupted delivery, and say what was done. One in progress is waited for.

    A journal that cannot be recovered stays, and does not stop work on other projects.
    """
    if not journals(state):
        return []
    said = []
    with history.locked(state):
        for journal in journals(state):
            try:
                with history.disk_errors(state), scratch.locked(Path(history.read_entry(journal).target)):
                    said.append(_recover(journal))
            except PrcError as error:
                said.append(
                    f"An interrupted delivery is not recovered yet: {error}. To give it up, delete {journal}"
                )
    return [printable(sentence) for sentence in said]


def _journal(state: Path, root: Path) -> Path:
    return pending_folder(state) / f"{store.name_of_project(root)}.json"


def _paths(entry: Delivery) -> list[str]:
    return [step.path for step in entry.steps if not step.keeps_bytes]


def _staged(entry: Delivery) -> list[tuple[FileStep, str]]:
    """Each step, with the name of its temporary file."""
    return [(step, f".prc-{Path(entry.log).stem}-{number}") for number, step in enumerate(entry.steps)]


def _expect_old(project: ProjectFiles, steps: Sequence[FileStep]) -> None:
    if changed := [step.path for step in steps if project.state(step.path) != step.old]:
        raise PolicyError(
            f"{listing(changed)} changed while prc was working, so it wrote nothing; run it again"
        )


def _back_up(project: ProjectFiles, entry: Delivery) -> None:
    backups = history.backup_path(entry, "")
    make_private(backups)
    for step in entry.steps:
        if step.old and not step.keeps_bytes:
            history.back_up(entry, project.read(step.path))
            history.backed_up(entry, step.old.sha256)
    for folder in (backups, *backups.parents[:4]):  # up to the state folder
        history.flush(folder)


def _write(project: ProjectFiles, entry: Delivery, content: Callable[[str], bytes]) -> None:
    staged = _staged(entry)
    if entry.action == "restore":
        _remake_folders(project, entry)
    for step, temporary in staged:
        if step.new:
            _stage(project, step, temporary, step.new, content)
    for step, temporary in staged:
        _expect_old(project, [step])
        if step.new:
            project.swap(step.path, temporary)
        else:
            project.remove(step.path)
    _prune_and_flush(project, entry, applied=entry.action != "restore")


def _stage(
    project: ProjectFiles, step: FileStep, temporary: str, state: FileState, content: Callable[[str], bytes]
) -> None:
    """A change of mode also makes a new file, so that it cannot reach another name of a hard link."""
    source: BinaryIO = project.open(step.path) if step.keeps_bytes else io.BytesIO(content(state.sha256))
    with source:
        project.stage(step.path, temporary, source, state.mode)


def _remake_folders(project: ProjectFiles, entry: Delivery) -> None:
    for folder, mode in sorted((entry.emptied_folders or {}).items()):
        project.make_folder(folder, mode)


def _prune_and_flush(project: ProjectFiles, entry: Delivery, *, applied: bool) -> None:
    """`applied` tells whether the project now holds the run's changes."""
    emptied = entry.emptied_folders or {}
    for folder in sorted(emptied if applied else entry.folders, reverse=True):
        project.prune(folder)
    paths = [*entry.folders, *emptied, *(step.path for step in entry.steps)]
    one_in_each_folder = {path.rpartition("/")[0]: path for path in paths}
    for path in one_in_each_folder.values():
        with contextlib.suppress(PolicyError):
            project.flush(path)


def _close(journal: Path, entry: Delivery) -> None:
    os.replace(journal, entry.log)
    history.flush(Path(entry.log).parent)


def _recover(journal: Path) -> str:
    entry = history.read_entry(journal)
    project = ProjectFiles(Path(entry.target))
    what = f"the interrupted {entry.action} of run {short(entry.run_id)} in {entry.target}"
    if entry.move and Repository(project.root).holds(entry.move.new, entry.move.ref):
        _close(journal, entry)
        return f"Finished {what}."
    try:
        edited = _undo(project, entry)
    except OSError as error:
        raise UnavailableError(
            f"cannot undo {what}: {error.filename}: {error.strerror}. Fix that, and run any prc command"
        ) from error
    journal.unlink()
    return f"Undid {what}." + (f" Left as edited since: {listing(edited)}." if edited else "")


def _undo(project: ProjectFiles, entry: Delivery) -> list[str]:
    """Put back each file that holds its new version, and return those that hold neither."""
    edited, staged = [], _staged(entry)
    for step, temporary in staged:  # first, since a full disk needs their room
        with contextlib.suppress(PolicyError):
            project.remove(step.path, temporary)
    if entry.action != "restore":
        with contextlib.suppress(PolicyError):
            _remake_folders(project, entry)
    for step, temporary in staged:
        if _holds(project, step.path, step.old):
            continue
        if not _holds(project, step.path, step.new):
            edited.append(step.path)
        elif step.old:
            _stage(project, step, temporary, step.old, lambda digest: history.backed_up(entry, digest))
            project.swap(step.path, temporary)
        else:
            project.remove(step.path)
    _prune_and_flush(project, entry, applied=entry.action == "restore")
    if entry.move:
        Repository(project.root).unstage(entry.move, _paths(entry))
    return edited


def _holds(project: ProjectFiles, path: str, state: FileState | None) -> bool:
    try:
        return project.state(path) == state
    except PolicyError:
        return False
