"""The provider hand-off one step at a time, as `prc provider` offers it."""

from pathlib import Path

from attrs import evolve

from prc.errors import InputError, PolicyError
from prc.model.agent import AgentOutput, ProviderOptions
from prc.model.deadline import Deadline
from prc.model.tree import Tree
from prc.providers import calls, tasks
from prc.providers.choose import open_provider
from prc.tree import snapshot


def run(options: ProviderOptions, task_path: Path, output_dir: Path, tree: Tree) -> calls.Call:
    """Send a sealed task, under its own limits. A valid answer is left in `agent-output.json`."""
    task = tasks.load_task(task_path)
    provider = open_provider(evolve(options, agent_max_cost_usd=task.max_cost_usd))
    if task.workspace_inventory_digest != tree.inventory.digest:
        raise PolicyError(
            f"{tree.root} is not as it was when {task_path} was sealed; run `prc provider seal-task` again, "
            "and keep the task outside the project"
        )
    _check_destination(output_dir, tree)
    deadline = Deadline(task.timeout_seconds)
    return calls.propose(
        provider, task, output_dir, deadline, unchanged=lambda: not snapshot.changes_since(tree)
    )


def validate_output(task_path: Path, output_path: Path, provider: str | None = None) -> AgentOutput:
    """Check an answer against its sealed task. Whether its edits apply, and are right, is not checked."""
    return tasks.load_output(output_path, provider, tasks.load_task(task_path))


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
