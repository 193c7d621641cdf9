"""Delivering a verified run: to the work tree, to a branch, and beyond."""

import functools
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from attrs import evolve, frozen

from prc.deliver import history, publish, transaction
from prc.deliver.branching import Branch
from prc.deliver.commits import CommitPer
from prc.deliver.files import ProjectFiles
from prc.deliver.verification import Checked, Entries
from prc.errors import PolicyError
from prc.model.delivery import Delivery, FileState, FileStep, Question
from prc.model.run import FileChange, Run
from prc.paths import parents_of
from prc.records import store
from prc.records.codec import to_json
from prc.records.state import write_whole
from prc.report import summary
from prc.report.diff import changes_mode, run_diff
from prc.text import listing, plural, printable
from prc.tree import snapshot

Confirm = Callable[[Question], bool]


@frozen(kw_only=True)
class Route:
    """How far a branch goes."""

    branch: str | None  # its name, if not the default
    commit_per: CommitPer
    merge: bool
    remote: str | None  # where it is pushed
    draft_pr: bool
    update: bool  # whether it replaces what an earlier run left under that name


def to_work_tree(state: Path, checked: Checked, root: Path, confirm: Confirm | None) -> Delivery:
    """Write the run's files, and nothing else."""
    run, steps = checked.run, list(map(_step, checked.run.changes))
    with transaction.exclusive(state, root):
        _refuse_changed(root, steps)
        notes = _printable(_notes(checked, root))
    _ask(confirm, run, f"Change {plural(len(steps), 'file')} in {root}?", notes)
    with transaction.exclusive(state, root):
        _refuse_changed(root, steps)
        return _write(
            state, run, evolve(history.new_entry(state, "apply", run.run_id, root, steps), notes=notes)
        )


def to_branch(state: Path, checked: Checked, root: Path, route: Route, confirm: Confirm | None) -> Delivery:
    """Make a branch, and merge or publish it if that is asked."""
    run, steps = checked.run, list(map(_step, checked.run.changes))
    with transaction.exclusive(state, root):
        branch = Branch(run, root, route.branch)
        if route.remote:
            publish.check_push(branch.git, route.remote, branch.name, branch.base, route.draft_pr)
        into = branch.git.ref_to_commit_on(branch.paths) if route.merge else None
        if into:
            _refuse_changed(root, steps)
        notes = _printable(_notes(checked, root), _branch_notes(run, branch, route))
    _ask(confirm, run, _prompt(root, branch, route, into), notes)
    with transaction.exclusive(state, root):
        commits = tuple(branch.create(route.commit_per, replace=route.update))
        entry = history.new_entry(state, "merge" if into else "branch", run.run_id, root, steps)
        entry = evolve(entry, branch=branch.name, commits=commits, notes=notes)
        if into:
            entry = _write(state, run, evolve(entry, move=branch.merge_commit(commits[-1], into)))
        else:
            entry = _log_branch(run, entry, branch)
    return _publish(run, entry, branch, route)


def holds_result(root: Path, run: Run) -> bool:
    """Whether the project's files are as applying the run would leave them."""
    return all(ProjectFiles(root).state(change.path) == _step(change).new for change in run.changes)


def _step(change: FileChange) -> FileStep:
    old = FileState(change.before_sha256, change.before_mode) if change.before_sha256 else None
    new = FileState(change.after_sha256, change.after_mode) if change.after_sha256 else None
    return FileStep(change.path, old, new)


def _refuse_changed(root: Path, steps: list[FileStep]) -> None:
    states = [ProjectFiles(root).state(step.path) for step in steps]
    if states == [step.new for step in steps]:
        raise PolicyError(f"{root} holds this run's changes already. `prc restore` takes them back")
    changed = [f"{s.path} ({_how(s.old, now)})" for s, now in zip(steps, states, strict=True) if now != s.old]
    if changed:
        raise PolicyError(
            f"in {root}, these are not as the run found them: {listing(changed)}. Nothing was written. "
            "Make a new run, or name the right folder with --target. `--only .` proves the fixes again on "
            "the files as they are"
        )


def _how(old: FileState | None, now: FileState | None) -> str:
    if old is None or now is None:
        return "missing" if old else "exists now"
    return "edited" if old.sha256 != now.sha256 else f"mode {now.mode:04o}, was {old.mode:04o}"


def _notes(checked: Checked, root: Path) -> Iterator[str]:
    before, now = _contents(checked.baseline), _contents(snapshot.take(root).inventory.entries)
    others = {path for path, _ in before.items() ^ now.items()} - {c.path for c in checked.run.changes}
    if others:
        yield (
            f"{plural(len(others), 'other file')} changed since the run, which its proof does not cover: "
            f"{listing(sorted(others))}."
        )
    if checked.run.subset_of:
        yield from checked.run.notes or ()
    if on_word := [fix.title for fix in checked.run.fixes if fix.status == "accepted"]:
        yield f"Not verified, and taken on a person's word: {listing(on_word)}."
    if checked.verified.receipt == "unchecked":
        yield "Whose key signed the run was not checked. --public-key checks it."


def _contents(entries: Entries) -> Mapping[str, str]:
    return {path: entry.sha256 for path, entry in entries.items() if entry.kind != "folder"}


def _branch_notes(run: Run, branch: Branch, route: Route) -> Iterator[str]:
    if paths := [change.path for change in run.changes if changes_mode(change)]:
        way = "They are set in this work tree only." if route.merge else "`prc apply` alone sets them."
        yield f"Git cannot store the new permissions of {listing(paths)}. {way}"
    yield from branch.notes()


def _printable(*groups: Iterator[str]) -> tuple[str, ...]:
    return tuple(printable(note) for notes in groups for note in notes)


def _prompt(root: Path, branch: Branch, route: Route, into: str | None) -> str:
    actions = {
        f"Commit {plural(len(branch.paths), 'file')} to the new branch {branch.name} in {root}": True,
        f"merge it into {(into or '').removeprefix('refs/heads/')}": into,
        f"push it to {route.remote}": route.remote,
        "open a draft pull request": route.draft_pr,
    }
    return ", then ".join(action for action, due in actions.items() if due) + "?"


def _ask(confirm: Confirm | None, run: Run, prompt: str, notes: tuple[str, ...]) -> None:
    """No lock is held meanwhile, so what was checked before the question is checked again after it."""
    if confirm is None:
        return
    notes = (f"Run {summary.short(run.run_id)}: {summary.headline(run)}.", *notes)
    if not confirm(
        Question(kind="apply", prompt=printable(prompt), notes=notes, diff=run_diff(run), run=run)
    ):
        raise PolicyError("the answer was no, so nothing was changed")


def _write(state: Path, run: Run, entry: Delivery) -> Delivery:
    above = {parent for step in entry.steps for parent in parents_of(step.path)}
    new_folders = sorted(folder for folder in above if not os.path.lexists(Path(entry.target, folder)))
    emptied = {folder for change in run.changes for folder in change.emptied_folders or ()} & above
    modes = {
        folder: ProjectFiles(Path(entry.target)).folder_mode(folder)
        for folder in sorted(emptied - {*new_folders})
    }
    entry = evolve(entry, folders=tuple(new_folders), emptied_folders=modes or None)
    transaction.run_and_record(state, entry, functools.partial(store.file_bytes, run))
    return entry


def _log_branch(run: Run, entry: Delivery, branch: Branch) -> Delivery:
    """With backups, so that the branch can be reverted after someone has merged it."""
    committed = set(branch.paths)
    entry = evolve(entry, steps=tuple(step for step in entry.steps if step.path in committed))
    for step in entry.steps:
        if step.old:
            history.back_up(entry, store.file_bytes(run, step.old.sha256))
    write_whole(Path(entry.log), to_json(entry))
    return entry


def _publish(run: Run, entry: Delivery, branch: Branch, route: Route) -> Delivery:
    if route.remote is None:
        return entry
    publish.push(branch.git, route.remote, branch.name, entry.commits[-1], replace=route.update)
    entry = evolve(entry, pushed_to=route.remote)
    if route.draft_pr:
        address = publish.open_draft(branch.git, route.remote, branch.name, run, reuse=route.update)
        entry = evolve(entry, pull_request=address)
    write_whole(Path(entry.log), to_json(entry))
    return entry
