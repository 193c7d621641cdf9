"""The library's verbs that join a proof to a delivery. Neither of those two knows of the other."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from prc.deliver import api as delivery
from prc.model.delivery import Delivery, Question
from prc.model.options import PathLike
from prc.model.run import Run
from prc.records.store import RunReference

Names = str | Sequence[str]


def prove(
    run: RunReference = None,
    target: PathLike | None = None,
    *,
    only: Names = (),
    skip: Names = (),
    accept: Names = (),
    **options: Any,
) -> Run:
    """Prove some of a run's fixes, in a new run. It changes nothing in the project.

    The first run's options hold. Other keywords, the fields of `FixOptions`, replace them.
    """
    from prc.engine.api import prove_subset
    from prc.engine.subset import Subset

    first, root = delivery.checked_with_project(run, target, whole=True, state_dir=options.get("state_dir"))
    return prove_subset(first.run, root, Subset(only=only, skip=skip, accept=accept), options)


def apply(
    run: RunReference = None,
    target: PathLike | None = None,
    *,
    only: Names = (),
    skip: Names = (),
    accept: Names = (),
    progress: Callable[[str], None] | None = None,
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
    """Verify a run, and write it to the project's files or to a new branch. Raises `PolicyError` to refuse.

    The call is consent, unless `confirm` is given to ask. `merge`, `push` and `draft_pr` each imply a branch.
    With `only`, `skip` or `accept`, the chosen fixes are proved first, and written only if all of them pass.
    """

    def proved_subset(first: Run, root: Path) -> Run:
        from prc.engine.api import prove_subset
        from prc.engine.subset import Subset, refuse_partial

        options = {"progress": progress, "state_dir": state_dir}
        return refuse_partial(prove_subset(first, root, Subset(only=only, skip=skip, accept=accept), options))

    return delivery.apply(
        run,
        target,
        instead=proved_subset if only or skip or accept else None,
        confirm=confirm,
        branch=branch,
        commit_per=commit_per,
        merge=merge,
        push=push,
        remote=remote,
        draft_pr=draft_pr,
        update=update,
        public_key=public_key,
        config=config,
        state_dir=state_dir,
    )


def suppress(reasons: Mapping[str, str], target: PathLike = ".") -> Path:
    """Add findings, by ID and each with its reason, to the project's own config. Returns that file."""
    from prc.deliver.destination import given_folder
    from prc.policy.suppressing import add_suppressions

    return add_suppressions(given_folder(target), reasons)
