"""The provider hand-off, one step at a time."""

from pathlib import Path

from prc.model.agent import AgentExecution, AgentFailure, ProviderOptions, Task
from prc.model.options import PathLike, ScanOptions
from prc.policy import rules
from prc.providers import steps, tasks
from prc.tree import snapshot


def seal_task(draft: PathLike, target: PathLike = ".", *, config: PathLike | None = None) -> Task:
    """The draft task, bound to the project's bytes and protected paths."""
    task, tree = tasks.load_draft(Path(draft)), snapshot.take(Path(target))
    return tasks.seal(
        task, tree, rules.load_policy(tree.root, ScanOptions(config=config), rules.LOOP).guards.listed
    )


def run_task(
    task: PathLike, output_dir: PathLike, target: PathLike, options: ProviderOptions
) -> AgentExecution | AgentFailure:
    """Send a sealed task, and leave the answer and the transcripts in a new folder."""
    return steps.run(options, Path(task), Path(output_dir), snapshot.take(Path(target)))
