"""Running project code in isolation, and what comes back."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Literal, Protocol

from attrs import field, frozen

from prc.errors import InputError
from prc.model.deadline import Deadline
from prc.model.flags import flag, within
from prc.model.tree import Tree
from prc.model.variables import as_settings, names_variables

INPUT_FOLDER = "/prc/in"
OUTPUT_FOLDER = "/prc/out"

Ending = Literal["exited", "timeout", "output_limit", "cancelled"]
SuiteKind = str  # a language's `suite`, or "command"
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
    programs: tuple[str, ...] = ()  # names or paths of the host's programs, which bubblewrap then shows
    # By the path of a folder in the tree, such as an installed package: the files to show in its place.
    replaced: Mapping[str, Mapping[str, bytes]] = field(factory=dict, repr=False)
    writable: bool = False  # work in a throwaway copy of the tree
    max_output_bytes: int | None = None  # instead of the operator's limit for test output
    runs_tests: bool = False  # add what tests expect: the operator's variables, Git, and ignored folders
    network: bool = False  # only for a --rescan-command that the operator has granted it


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


RUNTIMES = ("docker", "podman", "bwrap")
_PINNED_IMAGE = re.compile(
    r"(?:sha256:)?[0-9a-f]{64}|(?:localhost|[\w-]+[.:][\w.:-]+)/[\w./:-]+@sha256:[0-9a-f]{64}", re.ASCII
)


def _known_runtime(_: object, __: object, value: str | None) -> None:
    if value is not None and value not in RUNTIMES:
        raise InputError(f"--verifier-runtime must be one of {', '.join(RUNTIMES)}, not {value!r}")


def _pinned_image(_: object, __: object, value: str | None) -> None:
    if value is not None and not _PINNED_IMAGE.fullmatch(value):
        raise InputError(
            f"--verifier-image must be registry/name@sha256:DIGEST or a local image ID, not {value!r}, "
            f"as a tag can move. This prints the ID: docker image inspect --format '{{{{.Id}}}}' {value!r}"
        )


def _paths(paths: Sequence[str]) -> Sequence[str]:
    names = [paths] if isinstance(paths, str) else paths
    return tuple(os.path.normpath(os.path.expanduser(name)) for name in names)


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class SandboxOptions:
    """The operator's choice of sandbox, and its limits. Nothing in a project can change these."""

    TITLE: ClassVar = "sandbox"
    verifier_runtime: str | None = field(
        default=None,
        validator=_known_runtime,
        metadata=flag("NAME", "docker, podman or bwrap (default: docker with an image, else bwrap)"),
    )
    verifier_image: str | None = field(
        default=None,
        validator=_pinned_image,
        metadata=flag("IMAGE", "registry/name@sha256:... or a local image ID; never pulled"),
    )
    verifier_env: str | Path | None = field(
        default=None,
        metadata=flag("VENV", "bwrap's Python (default: the project's .venv, else the active one)"),
    )
    verifier_mounts: Sequence[str] = field(
        default=(),
        converter=_paths,
        metadata=flag("PATH...", "an ignored or outside path that the tests need, mounted read-only"),
    )
    test_env: Sequence[str] = field(
        default=(),
        converter=as_settings,
        validator=names_variables,
        metadata=flag("NAME[=VALUE]...", "a variable for the tests; NAME= unsets one, such as CI"),
    )
    verifier_timeout_seconds: int = field(
        default=600, validator=within(1, 3600), metadata=flag("N", "for each test run")
    )
    verifier_memory_mb: int = field(default=4096, validator=within(64, 32768), metadata=flag("N", "memory"))
    verifier_cpus: float = field(
        default=2, validator=within(0.01, 32, whole=False), metadata=flag("X", "processors")
    )
    verifier_pids: int = field(default=512, validator=within(2, 4096), metadata=flag("N", "processes"))
    verifier_tmpfs_mb: int = field(
        default=1024, validator=within(32, 4096), metadata=flag("N", "scratch space")
    )
    verifier_max_output_bytes: int = field(
        default=2**23, validator=within(1024, 2**24), metadata=flag("N", "for each stream")
    )
    sandbox: Sandbox | None = None  # instead of Docker or bubblewrap
