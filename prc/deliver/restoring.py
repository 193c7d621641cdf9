"""Taking a delivery back, from its log and backups alone."""

import functools
import os
from collections.abc import Collection, Sequence
from pathlib import Path

from attrs import evolve

from prc import diffs
from prc.deliver import history, transaction
from prc.deliver.applying import Confirm
from prc.deliver.destination import given_folder
from prc.deliver.files import ProjectFiles
from prc.deliver.objects import Commit, Objects
from prc.deliver.repository import Repository
from prc.errors import InputError, PolicyError
from prc.model.delivery import BranchMove, Delivery, FileState, FileStep, Question
from prc.model.options import PathLike
from prc.model.run import Run
from prc.paths import parents_of
from prc.records import store
from prc.report.summary import short
from prc.text import listing, plural, printable

_NOT_COMMITTED = "The run's commits stay in the history, and the restored files are not committed."


def latest_delivery(state: Path, run: store.RunReference, target: PathLike | None) -> Delivery:
    """The latest delivery, of that run or of any, that can be taken back."""
    here, start = given_folder(target), _start_of_id(state, run)
    for place in _projects_to_search(here, run, target):
        folders = [folder for folder in history.folders(state, place) if folder.name.startswith(start)]
        found = [entry for entry in map(_undoable, folders) if entry]
        if run is not None and len(found) > 1:
            raise InputError(
                f"{start} fits more than one delivery. Give the whole ID, and the project with --target"
            )
        if found:
            return max(found, key=lambda entry: Path(entry.log).name)
    missing = f"run {short(start)} is not applied" if run else "no run is applied"
    raise InputError(f"{missing} or merged in {here}, or its backups were cleaned. `prc runs` lists the runs")


def _projects_to_search(here: Path, run: store.RunReference, target: PathLike | None) -> list[Path | None]:
    """The projects to look in, nearest first. None is every project."""
    if run is None:
        return [here, *here.parents]
    return [here, *here.parents, None] if target is None else [here]


def _start_of_id(state: Path, run: store.RunReference) -> str:
    """An ID needs no run, whose folder may be gone."""
    if run is None:
        return ""
    if isinstance(run, str) and store.looks_like_id(run) and not os.path.exists(run):
        return run.lower()
    return run.run_id if isinstance(run, Run) else store.load(store.locate(state, run, Path())).run_id


def _undoable(folder: Path) -> Delivery | None:
    """What was written to the work tree comes before a branch, which counts once HEAD holds it."""
    for entry in sorted(history.in_effect(folder), key=lambda e: (e.action != "branch", e.log), reverse=True):
        root = Path(entry.target)
        if root.is_dir() and (entry.action == "apply" or Repository(root).holds(entry.commits[-1])):
            return entry
    return None


def restore(
    state: Path,
    done: Delivery,
    confirm: Confirm | None,
    *,
    overwrite: Collection[str],
    keep: Collection[str],
    revert: bool,
) -> Delivery:
    """Restore the files of a delivery, with a revert commit if it was merged and one is wanted."""
    root = Path(done.target)
    if revert and not done.commits:
        raise InputError(
            f"run {short(done.run_id)} was applied without a commit, so there is none to revert; "
            "leave out --revert"
        )
    overwrite, keep = _named(done, overwrite), _named(done, keep)
    steps, edited = _undo_steps(state, done, keep)
    kept = keep | _refused(done, [step for step in edited if step.path not in overwrite], confirm)
    steps = [step for step in steps if step.path not in kept]
    if confirm and steps:
        _ask_to_restore(done, steps, confirm)
        if done.commits and not revert:
            prompt = f"Run {short(done.run_id)} was merged. Make a revert commit too?"
            revert = confirm(Question(kind="revert", prompt=prompt))
    with transaction.exclusive(state, root):
        entry = evolve(
            history.new_entry(state, "restore", done.run_id, root, steps),
            folders=done.folders,
            emptied_folders=_missing_folders(done, steps) or None,
            kept=tuple(sorted(kept)),
            overwritten=tuple(step.path for step in edited if step.path not in kept),
            move=_revert_commit(done, steps) if revert else None,
            notes=(_NOT_COMMITTED,) if done.commits and not revert else (),
        )
        transaction.run_and_record(state, entry, functools.partial(history.backed_up, done))
    return entry


def _undo_steps(state: Path, done: Delivery, keep: Collection[str]) -> tuple[list[FileStep], list[FileStep]]:
    """The steps that would restore the other files, and those among them that overwrite a later edit."""
    project = ProjectFiles(Path(done.target))
    with transaction.exclusive(state, project.root):
        planned = [_undo_step(step, project.state(step.path)) for step in done.steps if step.path not in keep]
    planned = [(step, edited) for step, edited in planned if step.old != step.new]
    return [step for step, _ in planned], [step for step, edited in planned if edited]


def _missing_folders(done: Delivery, steps: Sequence[FileStep]) -> dict[str, int]:
    """Those that the delivery removed and these steps need."""
    needed = {parent for step in steps if step.new for parent in parents_of(step.path)}
    return {
        folder: mode
        for folder, mode in (done.emptied_folders or {}).items()
        if folder in needed and not os.path.lexists(Path(done.target, folder))
    }


def _ask_to_restore(done: Delivery, steps: Sequence[FileStep], confirm: Confirm) -> None:
    prompt = f"Restore {plural(len(steps), 'file')} in {done.target} as before run {short(done.run_id)}?"
    if not confirm(Question(kind="restore", prompt=printable(prompt), diff=_diff(done, steps))):
        raise PolicyError("the answer was no, so nothing was changed")


def _named(done: Delivery, paths: Collection[str]) -> set[str]:
    """Files of the delivery, named from the project's folder or from the current one."""
    known = {step.path for step in done.steps}

    def in_project(path: str) -> str:
        return (
            path
            if path in known
            else os.path.relpath(Path(path).parent.resolve() / Path(path).name, done.target)
        )

    named = {in_project(path): path for path in ([paths] if isinstance(paths, str) else paths)}
    if unknown := [given for path, given in named.items() if path not in known]:
        raise InputError(
            f"run {short(done.run_id)} did not change {listing(unknown)}. It changed {listing(sorted(known))}"
        )
    return set(named)


def _undo_step(step: FileStep, now: FileState | None) -> tuple[FileStep, bool]:
    """The step that restores one file, and whether it would overwrite a later edit.

    Only what the delivery changed goes back: a later chmod survives a fix of bytes, and the reverse.
    """
    old, new = step.old, step.new
    if new is None:
        return FileStep(step.path, now, old), now is not None
    if now is None:
        return FileStep(step.path, None, None if step.keeps_bytes else old), True
    if old is None:
        return FileStep(step.path, now, None), now.sha256 != new.sha256
    digest = now.sha256 if step.keeps_bytes else old.sha256
    mode = now.mode if old.mode == new.mode else old.mode
    edited = now.sha256 not in (digest, new.sha256) or now.mode not in (mode, new.mode)
    return FileStep(step.path, now, FileState(digest, mode)), edited


def _refused(done: Delivery, edited: Sequence[FileStep], confirm: Confirm | None) -> set[str]:
    """Those of the later edits that their owner wants kept."""
    if confirm is None:
        if edited:
            raise PolicyError(
                f"{listing(step.path for step in edited)} changed after the run was applied, so nothing was "
                "restored. For each such file, give --overwrite PATH or --keep PATH"
            )
        return set()
    questions = (
        Question(
            kind="overwrite",
            prompt=printable(f"{step.path} changed after the run was applied. Overwrite that change?"),
            diff=_diff(done, [step]),
            path=step.path,
        )
        for step in edited
    )
    return {str(question.path) for question in questions if not confirm(question)}


def _diff(done: Delivery, steps: Sequence[FileStep]) -> bytes:
    pieces = []
    for step in steps:
        old, new = step.old, step.new
        if old and new and old.mode != new.mode:
            pieces.append(f"# chmod {new.mode:04o} {printable(step.path)}\n".encode())
        if not step.keeps_bytes:
            now = ProjectFiles(Path(done.target)).read(step.path) if old else None
            pieces.append(diffs.between(step.path, now, history.backed_up(done, new.sha256) if new else None))
    return b"".join(pieces)


def _revert_commit(done: Delivery, steps: Sequence[FileStep]) -> BranchMove | None:
    files = {
        step.path: functools.partial(history.backed_up, done, step.new.sha256) if step.new else None
        for step in steps
        if not step.keeps_bytes
    }
    if not files:
        return None
    repository = Repository(Path(done.target))
    ref, head = repository.ref_to_commit_on(list(files)), repository.do("rev-parse", "HEAD")
    reverted = done.move.new if done.move else f"{done.commits[0]}^..{done.commits[-1]}"
    message = f"Revert prc run {short(done.run_id)}\n\nThis reverts {reverted}.\n\nPrc-Run: {done.run_id}\n"
    executable = {step.path: bool(step.new.mode & 0o100) for step in steps if step.new and not step.old}
    return BranchMove(
        ref, head, Objects(repository, head, files).write([Commit(message, files)], executable)[0]
    )
