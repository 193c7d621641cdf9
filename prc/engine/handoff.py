"""The library's verbs for handing a task to a provider, one step at a time."""

from pathlib import Path

from prc.errors import InputError, PolicyError
from prc.model.agent import AgentExecution, AgentFailure, AgentOutput, Provider, ProviderOptions, Task
from prc.model.deadline import Deadline
from prc.model.options import PathLike, ScanOptions
from prc.model.tree import Tree
from prc.policy import rules
from prc.providers import calls, tasks
from prc.providers.choose import check_cost_limit, open_provider
from prc.tree import snapshot


def seal_task(
    draft: PathLike, target: PathLike = ".", *, config: PathLike | None = None, provider: str | None = None
) -> Task:
    """The draft, bound to the project's bytes and protected paths. `provider` must be able to keep its limits."""
    task = tasks.load_draft(Path(draft))
    check_cost_limit(ProviderOptions(provider=provider, agent_max_cost_usd=task.max_cost_usd))
    tree = snapshot.take(Path(target))
    policy = rules.load_policy(tree.root, ScanOptions(config=config), rules.LOOP)
    return tasks.seal(task, tree, policy.guards.listed)


def run_task(
    task: Task | PathLike,
    output_dir: PathLike,
    target: PathLike = ".",
    *,
    provider: str | Provider,
    provider_executable: str | Path | None = None,
    provider_model: str | None = None,
    agent_output_schema: str | Path | None = None,
    allow_remote_source_processing: bool = False,
) -> AgentExecution | AgentFailure:
    """Send a sealed task under its own limits. It, the answer and the transcripts are left in a new folder."""
    sealed, tree, folder = _sealed(task), snapshot.take(Path(target)), Path(output_dir)
    options = ProviderOptions(
        provider=provider,
        provider_executable=provider_executable,
        provider_model=provider_model,
        agent_output_schema=agent_output_schema,
        allow_remote_source_processing=allow_remote_source_processing,
        agent_max_cost_usd=sealed.max_cost_usd,
    )
    model = open_provider(options)
    if sealed.workspace_inventory_digest != tree.inventory.digest:
        raise PolicyError(
            f"{tree.root} is not as it was when the task was sealed; run `prc provider seal-task` again, "
            "and keep the task outside the project"
        )
    _check_destination(folder, tree)
    deadline = Deadline(sealed.timeout_seconds)
    return calls.propose(model, sealed, folder, deadline, unchanged=lambda: not snapshot.changes_since(tree))


def validate_output(task: Task | PathLike, output: PathLike, *, provider: str | None = None) -> AgentOutput:
    """Check an answer against its sealed task. Whether its edits apply, and are right, is not checked."""
    ProviderOptions(provider=provider)  # refuses a name that is not known
    return tasks.load_output(Path(output), provider, _sealed(task))


def _sealed(task: Task | PathLike) -> Task:
    if isinstance(task, Task):
        tasks.check(task)
        return task
    return tasks.load_task(Path(task))


def _check_destination(folder: Path, tree: Tree) -> None:
    try:
        inside = folder.resolve().is_relative_to(tree.root)
        used = folder.exists() and any(folder.iterdir())
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot use --output-dir {folder}: {error}") from error
    if inside:
        raise InputError(f"--output-dir {folder} lies inside the project; choose a folder outside it")
    if used:
        raise InputError(f"--output-dir {folder} is not empty; choose a new folder")
