"""One repository's task: clone, set up, prove, and send back the run. It holds no key, and pushes nothing."""

import asyncio
import threading
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from attrs import evolve, field, fields_dict, frozen

from prc import scratch
from prc.distributed import cloning
from prc.distributed.jobs import Job
from prc.distributed.setup import set_up
from prc.engine import api
from prc.errors import PrcError, UnavailableError
from prc.model.fleet import RepositoryOptions, RepositoryResult, by_rule
from prc.model.options import RunOptions
from prc.model.run import TerminalState
from prc.secrets import redact
from prc.tree import git
from prc.tree.retention import drop_candidates

_cancelled: dict[str, threading.Event] = {}  # by fleet
_running: list[str] = []  # the fleet of each task under way


@frozen
class Assignment:
    """All that a worker is told."""

    fleet: str
    name: str
    bundle: cloning.Bundle | None  # for a folder of the caller's
    job: Job
    dry_run: bool
    done_at: str | None  # the commit for which the caller has a result already


@frozen
class WorkerAnswer:
    """A worker's answer. With `files`, the caller reads the result from them instead."""

    result: RepositoryResult
    files: Mapping[str, bytes] = field(factory=dict)


async def cancel(fleet: str) -> None:
    """End this worker's tasks of a fleet as Ctrl-C would, and wait until they have cleared up."""
    _cancelled.setdefault(fleet, threading.Event()).set()
    while fleet in _running:
        await asyncio.sleep(0.05)


def work(task: Assignment) -> WorkerAnswer:
    """A failure is a result, so that the scheduler runs a task again only if its worker was lost."""
    interrupt = _cancelled.setdefault(task.fleet, threading.Event())
    _running.append(task.fleet)
    try:
        with scratch.folder() as folder:
            return _work(task, folder, interrupt)
    except (Exception, KeyboardInterrupt) as error:
        return WorkerAnswer(failure(task.name, KeyboardInterrupt() if interrupt.is_set() else error))
    finally:
        _running.remove(task.fleet)


def failure(name: str, error: BaseException) -> RepositoryResult:
    """The result for a repository that has no run."""
    state: TerminalState = "environment_failed" if isinstance(error, UnavailableError | OSError) else "error"
    reason = str(error) if isinstance(error, PrcError | OSError) else f"a bug in prc: {error!r}"
    if isinstance(error, KeyboardInterrupt):
        state, reason = "cancelled", "the fleet was interrupted"
    return RepositoryResult(repository=name, terminal_state=state, reason=redact(reason))


def _work(task: Assignment, folder: Path, interrupt: threading.Event) -> WorkerAnswer:
    keywords, deadline = task.job.unpacked(folder), task.job.deadline(interrupt)
    result = RepositoryResult(repository=task.name, terminal_state="planned")
    if (
        task.done_at
        and not task.bundle
        and task.done_at == cloning.head_of(task.name, task.job.ref, deadline)
    ):
        return WorkerAnswer(evolve(result, unchanged=True))
    name = Path(task.name.rpartition(":")[2]).name.removesuffix(".git").lstrip(".")
    clone = folder / "work" / (name or "project")
    cloning.clone(task.bundle or task.name, task.job.ref, clone, deadline)
    result = evolve(result, commit=git.head(clone))
    if result.commit is None:
        raise UnavailableError("its default branch has no commit; name a branch with --ref")
    if keywords.get("setup_command"):
        set_up(clone, RepositoryOptions(**keywords), deadline)
    keywords = {name: value for name, value in keywords.items() if name in fields_dict(RunOptions)}
    keywords |= {"cancel": interrupt, "state_dir": folder / "state"}
    if task.dry_run:
        tried, left = Counter[str](), Counter[str]()
        for step in api.plan(clone, **keywords).steps:
            (left if step.action == "leave" else tried)[step.title.split()[0]] += 1
        return WorkerAnswer(evolve(result, rules=by_rule(tried, left)))
    run = api.fix(clone, **keywords)
    drop_candidates(run.folder)
    files = (path for path in run.folder.rglob("*") if path.is_file())
    return WorkerAnswer(result, {str(path.relative_to(run.folder)): path.read_bytes() for path in files})
