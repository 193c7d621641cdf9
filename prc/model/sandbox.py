"""Running project code in isolation, and what comes back."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Protocol

from attrs import field, frozen

from prc.model.deadline import Deadline
from prc.model.tree import Tree

INPUT_FOLDER = "/prc/in"
OUTPUT_FOLDER = "/prc/out"

Ending = Literal["exited", "timeout", "output_limit", "cancelled"]
SuiteKind = Literal["python", "javascript", "go", "maven", "command"]
CaseOutcome = Literal["passed", "failed", "error", "skipped"]
Lines = Mapping[str, frozenset[int]]  # path -> line numbers


@frozen(kw_only=True)
class Completed:
    """How a process ended. Output past the limit is cut off."""

    ending: Ending
    exit_code: int
    stdout: bytes = field(repr=False)
    stderr: bytes = field(repr=False)
    seconds: float

    @property
    def ok(self) -> bool:
        """Whether it ran to its end and exited with 0."""
        return self.ending == "exited" and self.exit_code == 0


@frozen(kw_only=True)
class Job:
    """One command, run with the tree as its working folder."""

    tree: Tree
    argv: tuple[str, ...]
    env: Mapping[str, str] = field(factory=dict)
    inputs: Mapping[str, bytes] = field(factory=dict)  # readable under INPUT_FOLDER
    mounts: tuple[Path, ...] = ()  # host folders, such as a tool's, readable at the same path
    writable: bool = False  # work in a throwaway copy of the tree
    max_output_bytes: int | None = None  # instead of the operator's limit for test output


@frozen(kw_only=True)
class JobResult:
    """A finished job."""

    process: Completed
    outputs: Mapping[str, bytes] = field(repr=False)  # the regular files left under OUTPUT_FOLDER
    workspace: str  # where the job saw the tree


class Sandbox(Protocol):
    """Somewhere to run code with no network, no secrets and no way to write to the tree."""

    def run(self, job: Job, deadline: Deadline) -> JobResult:
        """Run the job. Raises `UnavailableError` if the sandbox itself fails."""
