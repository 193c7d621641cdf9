"""Sealed tasks: a model sees what one holds, and nothing else of the project."""

import contextlib
import math
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from prc import inputs
from prc.errors import InputError, PolicyError, ProviderError
from prc.model.agent import (
    MAX_GOAL_BYTES,
    MAX_INPUT_BYTES,
    MAX_TOTAL_INPUT_BYTES,
    AgentOutput,
    Task,
    TaskInput,
)
from prc.model.change import sha256
from prc.model.tree import Tree
from prc.paths import is_normal
from prc.policy.patterns import Guards
from prc.providers import outputs
from prc.records.codec import from_data
from prc.records.ids import record_id, sealed
from prc.secrets import family_of, redact

_MAX_FILE_BYTES = 8 * inputs.MIB  # JSON may spell one byte of an input as six


def seal(draft: Task, tree: Tree, protected: Sequence[str]) -> Task:
    """The draft with the files that it names, bound to this tree. Raises `PolicyError` for a secret."""
    relevant = tuple(sorted(set(draft.relevant_paths)))
    task = evolve(
        draft,
        workspace_inventory_digest=tree.inventory.digest,
        control_ids=tuple(sorted(set(draft.control_ids))),
        relevant_paths=relevant,
        inputs=tuple(_input(tree, path) for path in relevant),
        allowed_paths=tuple(sorted(set(draft.allowed_paths))),
        protected_paths=Guards((), protected, draft.protected_paths).listed,
    )
    task = sealed(task, "task_id")
    check(task)
    return task


def check(task: Task) -> None:
    """Raise unless the task is as it was sealed, within its limits, and safe to send."""
    if task.task_id != record_id(task, "task_id"):
        raise InputError("the task does not match its task_id; seal it again with `prc provider seal-task`")
    _check_paths(task)
    sizes = [len(item.content.encode(errors="replace")) for item in task.inputs]
    if max(sizes, default=0) > MAX_INPUT_BYTES or sum(sizes) > MAX_TOTAL_INPUT_BYTES:
        raise _too_large()
    if len(task.goal.encode(errors="replace")) > MAX_GOAL_BYTES:
        raise InputError(f"the task's goal is over the limit of {MAX_GOAL_BYTES:,} bytes")
    texts = [*((item.path, item.content) for item in task.inputs), ("the task's goal", task.goal)]
    for name, text in [*texts, ("a path of the task", "\n".join(task.allowed_paths + task.relevant_paths))]:
        if family := family_of(text):
            raise PolicyError(f"{redact(name)} holds a secret ({family}), so no model may see it; remove it")


def as_text(data: bytes) -> str | None:
    """The text of a file that a model can be shown: UTF-8 without NUL."""
    with contextlib.suppress(UnicodeDecodeError):
        return None if b"\0" in data else data.decode()
    return None


def load_draft(path: Path) -> Task:
    """A task that is yet to be sealed. Fields with one legal value or a default may be left out."""
    return from_data({**_document(path, "draft task", "agent-task-draft"), "inputs": []}, Task)


def load_task(path: Path) -> Task:
    """A sealed task, checked again."""
    task = from_data(_document(path, "sealed task", "agent-task"), Task)
    check(task)
    return task


def load_output(path: Path, provider: str | None, task: Task) -> AgentOutput:
    """An answer to the task: the object itself, or what `claude` prints. Raises `ProviderError`."""
    try:
        data = inputs.read_bytes(path, "provider output", task.max_output_bytes)
    except InputError as error:
        raise ProviderError(str(error)) from error
    try:
        value = outputs.parse_answer(data)
        if provider in ("claude", None) and isinstance(value, dict) and "schema_version" not in value:
            if value.get("is_error"):
                raise ProviderError("claude reported an error, and gave no answer")
            value = value.get("structured_output", value)
        return outputs.output_of(value, task)
    except ProviderError as error:
        raise ProviderError(f"{path}: {error}") from error


def _document(path: Path, what: str, schema: str) -> dict[str, object]:
    value = inputs.parse_json(inputs.read_bytes(path, what, _MAX_FILE_BYTES), f"the {what} {path}")
    if found := inputs.violation(value, schema):
        raise InputError(redact(f"{path} is not a {what}: {found}"))
    if math.isnan(value.get("max_cost_usd", 0)):
        raise InputError(f"{path} is not a {what}: max_cost_usd must be a number from 0 to 1000")
    return dict(value)


def _input(tree: Tree, path: str) -> TaskInput:
    if not tree.inventory.has_file(path):
        raise InputError(f"the relevant path {path} is not a file of the project; give it from the root")
    if tree.inventory.entries[path].size > MAX_INPUT_BYTES:
        raise _too_large()
    data = tree.read(path)
    if (text := as_text(data)) is None:
        raise InputError(f"the relevant path {path} is not UTF-8 text; leave it out of the task")
    return TaskInput(path, sha256(data), text)


def _check_paths(task: Task) -> None:
    if task.relevant_paths != tuple(item.path for item in task.inputs):
        raise InputError("the task's inputs are not its relevant paths; seal it again")
    guards = Guards((), task.protected_paths)
    for path in task.allowed_paths:
        if not is_normal(path):
            raise InputError(f"the allowed path {path} must name a file from the root, with no `.` or `..`")
        if guards.protects(path):
            raise PolicyError(f"the allowed path {path} is protected; take it out of the task")


def _too_large() -> InputError:
    limits = f"{MAX_INPUT_BYTES // 1024} KiB a file and {MAX_TOTAL_INPUT_BYTES // 1024} KiB in all"
    return InputError(f"the task's inputs are over the limit of {limits}; name fewer or smaller files")
