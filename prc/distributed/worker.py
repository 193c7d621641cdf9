"""One repository's task: clone, set up, prove, and send back the run. It holds no key, and pushes nothing."""

import threading
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import field, fields_dict, frozen

from prc import scratch
from prc.distributed import cloning
from prc.distributed.setup import set_up
from prc.engine import api
from prc.errors import Cancelled, PrcError, UnavailableError
from prc.model.deadline import Deadline
from prc.model.fleet import RepositoryOptions, RepositoryResult, by_rule
from prc.model.options import RunOptions
from prc.policy.rules import BACKLOG
from prc.tree import git
from prc.tree.retention import drop_candidates

_cancelled: dict[str, threading.Event] = {}  # by fleet


@frozen
class Assignment:
    """All that a worker is told."""

    fleet: str
    name: str
    bundle: bytes | None  # for a folder of the caller's
    files: Mapping[str, bytes]  # the contents of the options that name one of the caller's files
    keywords: Mapping[str, Any]
    dry_run: bool
    done_at: str | None  # the commit for which the caller has a result already


@frozen
class WorkerAnswer:
    """A worker's answer. With `files`, the caller reads the result from them instead."""

    result: RepositoryResult
    files: Mapping[str, bytes] = field(factory=dict)


def cancel(fleet: str) -> None:
    """End this worker's tasks of a fleet, as Ctrl-C would."""
    _cancelled.setdefault(fleet, threading.Event()).set()


def work(task: Assignment) -> WorkerAnswer:
    """A failure is a result, so that the scheduler runs a task again only if its worker was lost."""
    try:
        with scratch.folder() as folder:
            return _work(task, folder, _cancelled.setdefault(task.fleet, threading.Event()))
    except (PrcError, OSError, Cancelled) as error:
        return WorkerAnswer(failure(task.name, error))


def failure(name: str, error: BaseException) -> RepositoryResult:
    """The result for a repository that has no run."""
    if isinstance(error, KeyboardInterrupt):
        return RepositoryResult(
            repository=name, terminal_state="cancelled", reason="the fleet was interrupted"
        )
    if isinstance(error, UnavailableError | OSError):
        return RepositoryResult(repository=name, terminal_state="environment_failed", reason=str(error))
    return RepositoryResult(repository=name, terminal_state="error", reason=str(error) or repr(error))


def _work(task: Assignment, folder: Path, interrupt: threading.Event) -> WorkerAnswer:
    keywords, address = dict(task.keywords), task.name
    for keyword, content in task.files.items():
        keywords[keyword] = folder / keyword
        keywords[keyword].write_bytes(content)
    options = RepositoryOptions(**keywords)
    deadline = Deadline(options.max_duration_seconds or BACKLOG.max_duration_seconds, interrupt)
    if task.bundle is not None:
        Path(address := str(folder / "bundle")).write_bytes(task.bundle)
    elif task.done_at and task.done_at == cloning.head_of(address, options.ref, deadline):
        return WorkerAnswer(RepositoryResult(repository=task.name, terminal_state="planned", unchanged=True))
    clone = (
        folder
        / "work"
        / (Path(task.name.rpartition(":")[2]).name.removesuffix(".git").lstrip(".") or "project")
    )
    cloning.clone(address, options.ref, clone, deadline)
    if options.setup_command:
        set_up(clone, options, deadline)
    keywords = {name: value for name, value in keywords.items() if name in fields_dict(RunOptions)}
    keywords |= {"cancel": interrupt, "state_dir": folder / "state"}
    if task.dry_run:
        steps = api.plan(clone, **keywords).steps
        tried, left = (
            Counter(s.title.split()[0] for s in steps if (s.action == "leave") == out)
            for out in (False, True)
        )
        return WorkerAnswer(
            RepositoryResult(
                repository=task.name,
                terminal_state="planned",
                commit=git.head(clone),
                rules=by_rule(tried, left),
            )
        )
    run = api.fix(clone, **keywords)
    drop_candidates(run.folder)
    files = {
        str(path.relative_to(run.folder)): path.read_bytes()
        for path in run.folder.rglob("*")
        if path.is_file()
    }
    return WorkerAnswer(
        RepositoryResult(repository=task.name, terminal_state=run.terminal_state, commit=git.head(clone)),
        files,
    )
