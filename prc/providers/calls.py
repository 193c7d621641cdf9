"""One call to a model: bounded, validated, kept in a private folder, and recorded."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from attrs import evolve

from prc import inputs
from prc.errors import PrcError, ProviderError, UnavailableError
from prc.model.agent import (
    AgentExecution,
    AgentFailure,
    Call,
    FailureCode,
    Provider,
    Reply,
    Request,
    Stage,
    Task,
)
from prc.model.change import sha256
from prc.model.deadline import Deadline
from prc.providers import outputs, prompts, tasks
from prc.providers.connection import Connection
from prc.records import clock
from prc.records.codec import to_json
from prc.records.ids import content_id, sealed
from prc.secrets import redact

T = TypeVar("T")

TASK_FILE = "agent-task.json"
OUTPUT_FILE = "agent-output.json"
ERROR_FILE = "error.txt"
_BYTES_PER_TOKEN = 3.5

_FAILURES: dict[FailureCode, tuple[Stage, str]] = {
    "preflight_failed": ("preflight", "The call could not be started."),
    "transcript_failed": ("transcript", "The files of the call could not be saved."),
    "cancelled": ("execution", "The call was cancelled."),
    "timeout": ("execution", "The provider ran out of time."),
    "output_limit": ("execution", "The provider printed more than the limit."),
    "process_failed": ("execution", "The provider failed."),
    "workspace_changed": ("postflight", "The project changed during the call."),
    "result_missing": ("postflight", "The provider gave no answer."),
    "protocol_rejected": ("protocol", "The provider's answer breaks the protocol."),
}
_ADVICE: dict[FailureCode | int | None, str] = {
    "timeout": "Raise --agent-timeout-seconds, or --max-duration-seconds if that ran out.",
    "output_limit": "Raise --agent-max-output-bytes.",
    "transcript_failed": "Check that the folder of the run can be written, and that its disk has room.",
    "workspace_changed": "Seal the task again when nothing else is writing to the project.",
    **dict.fromkeys((401, 403), "The model API refused the key; check the key variable."),
    404: "The model API does not know the model or the URL; check --provider-model and the base URL.",
    429: "The model API is limiting this key; try again later.",
}


def propose(
    provider: Provider,
    task: Task,
    folder: Path,
    deadline: Deadline,
    *,
    unchanged: Callable[[], bool] = lambda: True,
) -> Call:
    """Ask for a change. `unchanged` says afterwards whether the project is still as it was sealed."""
    connection = connected(provider)
    schema = connection.output_schema or inputs.schema("agent-output")
    request = Request(
        role="author",
        instructions=prompts.AUTHOR,
        prompt=prompts.author_prompt(task, patch="patch" in schema.get("properties", ())),
        schema=schema,
        document=to_json(task),
        max_output_bytes=task.max_output_bytes,
        max_cost_usd=task.max_cost_usd,
    )
    attempt = Exchange(connection, request, task.task_id, folder)
    try:
        tasks.check(task)
    except PrcError as error:
        return attempt.refuse(error)
    record, output = attempt.run(
        deadline, task.timeout_seconds, lambda value: outputs.output_of(value, task), unchanged
    )
    if isinstance(record, AgentExecution) and output:
        return sealed(evolve(record, status=output.status, output=output), "execution_id")
    return record


def estimate_tokens(task: Task) -> int:
    """Roughly how many input tokens `propose` sends, from the size of the request."""
    text = prompts.AUTHOR + prompts.author_prompt(task) + str(inputs.schema("agent-output"))
    return round(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN)


def connected(provider: Provider) -> Connection:
    """The provider under our time limit, also if it did not come from `open_provider`."""
    return provider if isinstance(provider, Connection) else Connection(provider)


class Exchange:
    """One request on its way to a record."""

    def __init__(self, connection: Connection, request: Request, task_id: str, folder: Path) -> None:
        # claude rejects the 2020-12 dialect's name, and a file name need not be valid Unicode.
        schema = {key: value for key, value in request.schema.items() if key not in ("$schema", "$id")}
        prompt = request.prompt.encode(errors="replace").decode()
        self._request = evolve(request, schema=schema, prompt=prompt)
        self._connection, self._folder = connection, folder.absolute()
        self._begin = time.monotonic()
        self._fields: dict[str, Any] = {
            "provider": connection.name,
            "model": connection.model,
            "role": request.role,
            "task_id": task_id,
            "executable_sha256": connection.executable_sha256,
            "output_schema_sha256": content_id(schema),
            "started_at": clock.now(),
        }

    def refuse(self, error: PrcError) -> AgentFailure:
        """The record of a call that was never made."""
        return self._failure("preflight_failed", advice=str(error))

    def run(
        self,
        deadline: Deadline,
        seconds: float,
        read: Callable[[Any], T],
        unchanged: Callable[[], bool] = lambda: True,
    ) -> tuple[Call, T | None]:
        """Make the call. `read` turns the answer into a value, or raises `ProviderError`."""
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.chmod(0o700)
            self._save(TASK_FILE, self._request.document)
            reply = self._ask(deadline, seconds)
            answer = (reply.text or "").encode(errors="surrogatepass")
            self._keep_transcripts(reply, answer)
            if code := self._failure_of(reply, answer) or (None if unchanged() else "workspace_changed"):
                return self._failure(code, reply.http_status), None
            return self._accept(answer, read)
        except KeyboardInterrupt:
            deadline.cancel()
            return self._failure("cancelled"), None
        except OSError:
            return self._failure("transcript_failed"), None

    def _ask(self, deadline: Deadline, seconds: float) -> Reply:
        if deadline.cancelled or deadline.expired:
            return Reply(None, failure="cancelled" if deadline.cancelled else "timeout")
        try:
            return self._connection.ask(self._request, deadline, seconds)
        except Exception as error:  # a library user's provider may raise anything
            self._explain(f"{type(error).__name__}: {error}")
            return Reply(
                None, failure="preflight_failed" if isinstance(error, UnavailableError) else "process_failed"
            )

    def _keep_transcripts(self, reply: Reply, answer: bytes) -> None:
        self._fields["usage"] = reply.usage
        streams = (reply.process.stdout, reply.process.stderr) if reply.process else (answer, b"")
        for name, stream in zip(("stdout", "stderr"), streams, strict=True):
            data = stream[: self._request.max_output_bytes]
            self._fields |= self._save(f"{name}.log", data, name) | {f"{name}_bytes": len(data)}

    def _failure_of(self, reply: Reply, answer: bytes) -> FailureCode | None:
        done = reply.process
        if reply.failure in ("cancelled", "timeout"):
            return reply.failure
        if done and done.ending != "exited":
            return done.ending
        if reply.failure or (done and not done.ok):
            return reply.failure or "process_failed"
        if len(answer) > self._request.max_output_bytes:
            return "output_limit"
        return None if answer.strip() else "result_missing"

    def _accept(self, answer: bytes, read: Callable[[Any], T]) -> tuple[Call, T | None]:
        try:
            value = read(outputs.parse_answer(answer))
        except ProviderError as error:
            self._explain(str(error))
            return self._failure("protocol_rejected"), None
        saved = self._save(OUTPUT_FILE, answer, "output")
        return sealed(AgentExecution(**self._finished(), **saved), "execution_id"), value

    def _failure(self, code: FailureCode, status: int | None = None, advice: str = "") -> AgentFailure:
        stage, reason = _FAILURES[code]
        logs = None if code == "cancelled" else f"See the files in {self._folder}."
        record = AgentFailure(
            **self._finished(),
            stage=stage,
            reason_code=code,
            reason=reason,
            advice=advice or _ADVICE.get(status) or _ADVICE.get(code) or logs,
            http_status=status,
            transcripts_complete="stderr_path" in self._fields,
        )
        return sealed(record, "failure_id")

    def _finished(self) -> Mapping[str, Any]:
        duration = round((time.monotonic() - self._begin) * 1000)
        return {**self._fields, "completed_at": clock.now(), "duration_ms": duration}

    def _explain(self, message: str) -> None:
        """Save why the call failed. That may quote the answer, so no record holds it."""
        self._save(ERROR_FILE, redact(message)[:4000].encode(errors="replace") + b"\n")

    def _save(self, name: str, data: bytes, field: str = "") -> dict[str, Any]:
        """Write a new private file, and return the fields that name it in a record."""
        path = self._folder / name
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
        return {f"{field}_path": str(path), f"{field}_sha256": sha256(data)}
