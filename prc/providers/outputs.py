"""Checking what a model answered. The programs do not, or not all of it."""

import json
from typing import Any

from attrs import evolve

from prc import inputs
from prc.errors import InputError, ProviderError
from prc.model.agent import MAX_GOAL_BYTES, AgentOutput, Task
from prc.records.codec import from_data
from prc.secrets import redact
from prc.text import listing

PATCH_VERSION = "prc.agent-output/v0.1"


def parse_answer(data: bytes) -> Any:
    """One JSON value. Raises `ProviderError` for anything else."""
    try:
        value = inputs.parse_json(data, "the answer")
        json.dumps(value, ensure_ascii=False).encode()
    except InputError as error:
        raise ProviderError(redact(str(error))) from error
    except UnicodeEncodeError:
        raise ProviderError("the answer holds text that is not valid Unicode") from None
    return value


def conforming(value: Any, schema: str) -> dict[str, Any]:
    """The value, if it meets the schema of that name."""
    if found := inputs.violation(value, schema):
        raise ProviderError(redact(f"the answer does not meet {schema}.schema.json: {found}"))
    return dict(value)


def output_of(value: Any, task: Task) -> AgentOutput:
    """An author's answer in either version, checked against its task."""
    patch = isinstance(value, dict) and value.get("schema_version") == PATCH_VERSION
    output = from_data(conforming(value, "agent-output-v0.1" if patch else "agent-output"), AgentOutput)
    edited = [edit.path for edit in output.replacements] + [file.path for file in output.new_files]
    output = evolve(output, changed_files=tuple(sorted({*output.changed_files, *edited})))
    if fault := _fault(output, task, has_edits=bool(output.patch or edited)):
        raise ProviderError(redact(f"the answer {fault}"))
    return output


def _fault(output: AgentOutput, task: Task, *, has_edits: bool) -> str | None:
    if output.task_id != task.task_id:
        return f"is for another task; its task_id should be {task.task_id}"
    if not output.root_cause.strip() or len(output.root_cause.encode()) > MAX_GOAL_BYTES:
        return f"needs a root_cause of 1 to {MAX_GOAL_BYTES:,} bytes"
    if output.status == "candidate" and not (has_edits and output.changed_files):
        return "is a candidate that changes no file"
    if output.status != "candidate" and (has_edits or output.changed_files):
        return f"has edits, though its status is {output.status}"
    if outside := sorted(set(output.changed_files) - set(task.allowed_paths)):
        return f"changes {listing(repr(path[:200]) for path in outside)}, which the task does not allow"
    return None
