"""What is asked of a model, what it answers, and the record of each call."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from attrs import field, frozen

from prc.errors import InputError
from prc.model.deadline import Deadline
from prc.model.finding import IN_MEMORY
from prc.model.flags import flag, within
from prc.model.sandbox import Completed

PROVIDERS = ("claude", "codex", "command")
MAX_GOAL_BYTES = 16_384
MAX_INPUT_BYTES = 256 * 1024
MAX_TOTAL_INPUT_BYTES = 768 * 1024
_TIMEOUT_SECONDS = 300
_OUTPUT_BYTES = 262_144

Role = Literal["author", "reattack", "review", "compliance"]
Status = Literal["candidate", "unable", "needs_escalation"]
Stage = Literal["preflight", "transcript", "execution", "postflight", "protocol"]
FailureCode = Literal[
    "preflight_failed",
    "transcript_failed",
    "cancelled",
    "timeout",
    "output_limit",
    "process_failed",
    "workspace_changed",
    "result_missing",
    "protocol_rejected",
]


@frozen(kw_only=True)
class Usage:
    """What a call cost, as the provider reported it. What it did not report is None."""

    input_tokens: int | None = None
    cached_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


@frozen(kw_only=True)
class Request:
    """One question for a model that has no tools and no memory."""

    role: Role
    instructions: str  # the system prompt
    prompt: str = field(repr=False)
    schema: Mapping[str, Any] = field(repr=False)  # the JSON Schema of the answer
    document: bytes = field(repr=False)  # the same question as JSON: a sealed task, or a judge's input
    max_output_bytes: int
    max_cost_usd: float  # 0 sets no limit


@frozen
class Reply:
    """A model's answer: one JSON object as text, or None if it gave none."""

    text: str | None = field(repr=False)
    usage: Usage | None = None
    # For providers that run a program.
    process: Completed | None = None
    failure: FailureCode | None = None  # what the program's own report says went wrong
    http_status: int | None = None


class Provider(Protocol):
    """A way to reach a model. Limits, transcripts and validation are prc's job, not the provider's."""

    @property
    def name(self) -> str:
        """The `provider` of its records."""

    def answer(self, request: Request, deadline: Deadline) -> Reply:
        """Ask once, from any thread. An exception, or an answer after the deadline, is a failed call."""


def _known(_: object, __: object, value: Any) -> None:
    if not (value is None or value in PROVIDERS or (hasattr(value, "answer") and hasattr(value, "name"))):
        raise InputError(f"--provider must be one of {', '.join(PROVIDERS)}, not {value!r}")


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class CallOptions:
    """Which model to ask, and the limits of one call."""

    TITLE: ClassVar = "provider"
    provider: str | Provider | None = field(
        default=None, validator=_known, metadata=flag("NAME", "codex, claude, or command for any executable")
    )
    allow_remote_source_processing: bool = field(
        default=False, metadata=flag("", "consent to sending source files to the provider", needs="provider")
    )
    provider_executable: str | Path | None = field(
        default=None, metadata=flag("FILE", "its program (default: the provider's name)", needs="provider")
    )
    provider_model: str | None = field(
        default=None, metadata=flag("NAME", "the model to ask for", needs="provider")
    )
    agent_timeout_seconds: int = field(
        default=_TIMEOUT_SECONDS,
        validator=within(1, 3600),
        metadata=flag("N", "for each call", needs="provider"),
    )
    agent_max_output_bytes: int = field(
        default=_OUTPUT_BYTES,
        validator=within(1024, 4_194_304),
        metadata=flag("N", "for each call", needs="provider"),
    )
    agent_max_cost_usd: float = field(
        default=0,
        validator=within(0, 1000, whole=False),
        metadata=flag("X", "for each call, with claude (default: no limit)", needs="provider"),
    )


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class ProviderOptions(CallOptions):
    """Those, for a model that also writes fixes."""

    TITLE: ClassVar = "fixes"
    agent_output_schema: str | Path | None = field(
        default=None,
        metadata=flag("FILE", "the schema to ask a model for, instead of the built-in one", needs="provider"),
    )


@frozen
class TaskInput:
    """A file that the model may read."""

    path: str
    sha256: str
    content: str = field(repr=False)


@frozen(kw_only=True)
class Task:
    """All that an author is told. Sealing fills in the ID, the inventory digest and the inputs."""

    schema_version: Literal["prc.agent-task/v0.2"] = "prc.agent-task/v0.2"
    task_id: str = ""
    mode: Literal["suggest"] = "suggest"
    workspace_inventory_digest: str = ""
    finding_id: str
    finding_fingerprint: str
    assertion_id: str | None = None  # for a catalog finding
    control_ids: tuple[str, ...] = ()
    scanner: str | None = None  # for a scanner's finding
    goal: str = field(repr=False)
    read_scope: Literal["task-inputs"] = "task-inputs"
    relevant_paths: tuple[str, ...]
    inputs: tuple[TaskInput, ...] = ()
    allowed_paths: tuple[str, ...]
    protected_paths: tuple[str, ...] = ()
    allowed_commands: tuple[str, ...] = ()
    network: Literal["deny"] = "deny"
    secrets: Literal["none"] = "none"
    allow_remote_source_processing: bool = True
    timeout_seconds: int = _TIMEOUT_SECONDS
    max_output_bytes: int = _OUTPUT_BYTES
    max_cost_usd: float = 0


@frozen
class Replacement:
    """Put `replace` where `search` is, which must occur exactly once in the file."""

    path: str
    search: str = field(repr=False)
    replace: str = field(repr=False)


@frozen
class NewFile:
    """A file to add, whole."""

    path: str
    content: str = field(repr=False)


@frozen(kw_only=True)
class AgentOutput:
    """An author's answer. v0.1 has a `patch`; v0.2 has `replacements` and `new_files`."""

    schema_version: Literal["prc.agent-output/v0.1", "prc.agent-output/v0.2"] = "prc.agent-output/v0.2"
    task_id: str
    status: Status
    root_cause: str = field(repr=False)
    changed_files: tuple[str, ...] = ()  # sorted; for v0.2, worked out from the edits
    patch: str = field(default="", repr=False)
    replacements: tuple[Replacement, ...] = ()
    new_files: tuple[NewFile, ...] = ()
    limitations: tuple[str, ...] = field(default=(), repr=False)


@frozen(kw_only=True)
class _CallFacts:
    """What the records of a call share. A model's words stay in the private folder that they name."""

    provider: str
    model: str | None = None
    role: Role
    task_id: str
    executable_sha256: str | None = None  # None for a provider that is not a program
    output_schema_sha256: str
    started_at: str
    completed_at: str
    duration_ms: int
    usage: Usage | None = None
    stdout_path: str | None = None
    stdout_sha256: str | None = None
    stdout_bytes: int = 0
    stderr_path: str | None = None
    stderr_sha256: str | None = None
    stderr_bytes: int = 0


@frozen(kw_only=True)
class AgentExecution(_CallFacts):
    """A call that gave a valid answer."""

    schema_version: Literal["prc.agent-execution/v0.1"] = "prc.agent-execution/v0.1"
    execution_id: str = ""
    output_path: str
    output_sha256: str
    status: Status | None = None  # an author's
    # An author's parsed answer. It quotes source, so no record holds it.
    output: AgentOutput | None = field(default=None, metadata=IN_MEMORY, eq=False, repr=False)

    @property
    def id(self) -> str:
        """The ID of the call."""
        return self.execution_id


@frozen(kw_only=True)
class AgentFailure(_CallFacts):
    """A call that gave no valid answer. `reason` is one fixed sentence for each code."""

    schema_version: Literal["prc.agent-failure/v0.1"] = "prc.agent-failure/v0.1"
    failure_id: str = ""
    stage: Stage
    reason_code: FailureCode
    reason: str
    advice: str | None = None  # the way out, in prc's own words
    http_status: int | None = None
    transcripts_complete: bool

    @property
    def id(self) -> str:
        """The ID of the call."""
        return self.failure_id

    @property
    def complaint(self) -> str:
        """The reason, with the way out."""
        return " ".join(filter(None, [self.reason, self.advice]))


Call = AgentExecution | AgentFailure
