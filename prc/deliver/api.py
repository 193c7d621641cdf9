"""The library's verbs for a finished run.

`run` is a `Run`, an ID or the start of one, a run's folder or its JSON record. With none it is the
latest run of the project `target`, which is by default the one around the current folder.
`state_dir` is where runs and backups are kept. Modules load on first use, so that `prc show` starts quickly.
"""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from prc.errors import InputError, PolicyError
from prc.model.delivery import Cleaned, Delivery, KeyPair, Listed, Question, Verified
from prc.model.options import PathLike
from prc.model.run import Run
from prc.records import store
from prc.records.state import make_private, state_folder

if TYPE_CHECKING:
    from prc.deliver.verification import Checked


def load(
    run: store.RunReference = None, target: PathLike | None = None, *, state_dir: PathLike | None = None
) -> Run:
    """A stored run, checked against its schema. `verify` checks the rest."""
    return store.load(_locate(state_folder(state_dir), run, target))


def show(
    run: store.RunReference = None,
    format: str = "human",
    *,
    target: PathLike | None = None,
    colour: bool = False,
    state_dir: PathLike | None = None,
) -> bytes:
    """A run as `human`, `json`, `diff`, `markdown`, `sarif` or `html`."""
    from prc.report.render import render

    return render(load(run, target, state_dir=state_dir), format, colour=colour)


def verify(
    run: store.RunReference = None,
    public_key: PathLike | None = None,
    *,
    target: PathLike | None = None,
    state_dir: PathLike | None = None,
) -> Verified:
    """Check a run's record, files and candidates, and with a key its receipt. Raises `VerificationError`."""
    from prc.deliver.verification import check

    return check(_locate(state_folder(state_dir), run, target), public_key).verified


def apply(
    run: store.RunReference = None,
    target: PathLike | None = None,
    *,
    instead: Callable[[Run, Path], Run] | None = None,
    confirm: Callable[[Question], bool] | None = None,
    branch: str | bool = False,
    commit_per: Literal["rule", "finding"] = "rule",
    merge: bool = False,
    push: bool = False,
    remote: str = "origin",
    draft_pr: bool = False,
    update: bool = False,
    public_key: PathLike | None = None,
    config: PathLike | None = None,
    state_dir: PathLike | None = None,
) -> Delivery:
    """What `prc.apply` does. `instead` makes another run to write, from this one and its project's folder."""
    from prc.deliver import applying, destination, history, verification

    state = state_folder(state_dir)
    to_branch, pushed = branch is not False or merge or push or draft_pr, push or draft_pr
    if commit_per not in ("rule", "finding") or (commit_per != "rule" and not to_branch):
        raise InputError("--commit-per is rule or finding, and does nothing without --branch")
    if remote != "origin" and not pushed:
        raise InputError("--remote does nothing without --push or --draft-pr")
    if update and (merge or not isinstance(branch, str)):
        raise InputError("--update replaces a branch of an earlier run; give --branch NAME, and no --merge")
    if merge and draft_pr:
        raise InputError("--merge and --draft-pr are two ways to deliver a branch; choose one")
    if run is None and isinstance(branch, str) and _names_a_run(state, branch):
        raise InputError(
            f"--branch took {branch} as its name. Name the run first: prc apply {branch} --branch"
        )
    with history.disk_errors(state):
        checked, root = checked_with_project(run, target, public_key, whole=bool(instead), state_dir=state)
        if instead:
            checked = verification.check(instead(checked.run, root).folder, None)
        if not checked.run.changes:
            raise PolicyError("this run has no verified fix to apply. `prc show` says why")
        destination.refuse_forbidden(state, checked.run.changes, root, config)
        if not to_branch:
            return applying.to_work_tree(state, checked, root, confirm)
        route = applying.Route(
            branch=branch if isinstance(branch, str) else None,
            commit_per=commit_per,
            merge=merge,
            remote=remote if pushed else None,
            draft_pr=draft_pr,
            update=update,
        )
        return applying.to_branch(state, checked, root, route, confirm)


def checked_with_project(
    run: store.RunReference,
    target: PathLike | None,
    public_key: PathLike | None = None,
    *,
    whole: bool = False,
    state_dir: PathLike | None = None,
) -> "tuple[Checked, Path]":
    """A verified run, and the folder that it is for. With `whole`, the default run is the latest that is no subset."""
    from prc.deliver import destination, verification

    state = state_folder(state_dir)
    checked = verification.check(_locate(state, run, target), public_key)
    while whole and run is None and checked.run.subset_of:
        checked = verification.check(_locate(state, checked.run.subset_of, target), public_key)
    if isinstance(run, Run) and run.made_here and target is None:
        return checked, destination.given_folder(run.target)
    named_in_full = run is None or (isinstance(run, Run) and target is None)
    own = destination.own_project(state, checked.run) if named_in_full else None
    return checked, own or destination.choose(state, checked.run, target)


def restore(
    run: store.RunReference = None,
    target: PathLike | None = None,
    *,
    confirm: Callable[[Question], bool] | None = None,
    overwrite: Collection[str] = (),
    keep: Collection[str] = (),
    revert: bool = False,
    state_dir: PathLike | None = None,
) -> Delivery:
    """Take back a run, by default the one applied last. `revert` commits that, for a run that was merged.

    A file that was edited since must be in `overwrite` or `keep`, or else `confirm` is asked about it.
    """
    from prc.deliver import history, restoring

    recover(state_dir=(state := state_folder(state_dir)))
    with history.disk_errors(state):
        done = restoring.latest_delivery(state, run, target)
        return restoring.restore(state, done, confirm, overwrite=overwrite, keep=keep, revert=revert)


def recover(*, state_dir: PathLike | None = None) -> list[str]:
    """Finish or undo each interrupted delivery, and say what was done."""
    from prc.deliver import transaction

    return transaction.recover(state_folder(state_dir))


def runs(
    target: PathLike | None = None, *, all_projects: bool = False, state_dir: PathLike | None = None
) -> tuple[Listed, ...]:
    """The finished runs of a project, oldest first."""
    from prc.deliver.housekeeping import describe

    state = state_folder(state_dir)
    return tuple(
        describe(state, entry) for entry in store.listed(state, _project(state, target, all_projects))
    )


def clean(
    run: store.RunReference = None,
    target: PathLike | None = None,
    *,
    all_projects: bool = False,
    keep: int = 0,
    backups: bool = False,
    state_dir: PathLike | None = None,
) -> Cleaned:
    """Remove one run, or all but the latest `keep` of a project. `restore` still works, unless `backups`."""
    from prc.deliver import housekeeping

    state = state_folder(state_dir)
    if keep < 0:
        raise InputError(f"--keep is a number of runs, not {keep}")
    if run is None:
        return housekeeping.clean(state, _project(state, target, all_projects), None, keep, backups=backups)
    if all_projects or keep:
        raise InputError("--all and --keep choose among runs; leave them out, or name no run")
    return housekeeping.clean(state, None, _locate(state, run, target).resolve(), 0, backups=backups)


def keygen(path: PathLike | None = None, *, state_dir: PathLike | None = None) -> KeyPair:
    """Make an Ed25519 key for receipts: by default in the state folder, which no project holds."""
    from prc.deliver import history, housekeeping

    if path is None:
        with history.disk_errors(state := state_folder(state_dir)):
            make_private(state)
        path = state / "signing.key"
    return housekeeping.keygen(Path(path).absolute())


def _locate(state: Path, run: store.RunReference, target: PathLike | None) -> Path:
    return store.locate(state, run, Path(target or "."))


def _names_a_run(state: Path, word: str) -> bool:
    by_id = len(word) >= 4 and any(store.id_at(entry).startswith(word) for entry in store.listed(state))
    return by_id or store.is_finished(Path(word))


def _project(state: Path, target: PathLike | None, all_projects: bool) -> Path | None:
    from prc.deliver.housekeeping import project_at

    if all_projects and target is not None:
        raise InputError("--all is for every project, and --target for one; give only one of them")
    return None if all_projects else project_at(state, Path(target or ".").resolve())
