"""The keyword options of the library, which are also the flags of the command."""

import os
import threading
from collections.abc import Callable, Sequence

from attrs import field, frozen

from prc.errors import InputError
from prc.model.agent import ProviderOptions
from prc.model.contract import Gate
from prc.model.finding import SEVERITIES, Fixer
from prc.model.flags import as_argv, names_a_program, within
from prc.model.plan import Choice, Offer
from prc.model.sandbox import Sandbox, SandboxOptions
from prc.model.scanning import ScannerOptions

PathLike = str | os.PathLike[str]


def _words(value: str | Sequence[str]) -> tuple[str, ...]:
    """`"a,b"`, `["a", "b"]` and `["a, b"]` are the same."""
    items = [value] if isinstance(value, str) else value
    return tuple(word.strip() for item in items for word in item.split(",") if word.strip())


def _severities(value: str | Sequence[str]) -> tuple[str, ...]:
    """`high+` is `high` and all above it."""
    chosen: list[str] = []
    for word in map(str.lower, _words(value)):
        level = word.rstrip("+")
        if level not in SEVERITIES:
            raise InputError(
                f"--severity takes {', '.join(SEVERITIES)}, each with an optional +, not {word!r}"
            )
        chosen += SEVERITIES[SEVERITIES.index(level) :] if word.endswith("+") else [level]
    return tuple(chosen)


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class ScanOptions(ScannerOptions, SandboxOptions):
    """The options of `prc.scan`."""

    config: PathLike | None = None
    profile: str | None = None
    catalog_root: PathLike | None = None
    severity: Sequence[str] = field(default=(), converter=_severities)
    finding_ids: Sequence[str] = field(default=(), converter=_words)
    max_duration_seconds: int | None = field(default=None, validator=within(1, 86_400))
    sandbox: Sandbox | None = None  # instead of Docker or bubblewrap
    progress: Callable[[str], None] | None = None  # told of each step, on the calling thread
    cancel: threading.Event | None = None  # setting it acts like Ctrl-C
    state_dir: PathLike | None = None  # instead of PRC_STATE_DIR or the user's state folder


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class RunOptions(ScanOptions, ProviderOptions):
    """The options of `prc.fix` and `prc.plan`. A limit that is None is the config's, or else a default."""

    candidate_root: PathLike | None = None
    max_attempts: int | None = field(default=None, validator=within(1, 100_000))
    max_files: int | None = field(default=None, validator=within(1, 1_000_000))
    max_changed_lines: int | None = field(default=None, validator=within(1, 10_000_000))
    max_tries: int = field(default=3, validator=within(1, 10))
    batch_size: int | None = field(default=None, validator=within(1, 1_000_000))
    unsafe_fixes: bool = False
    allow_new: Sequence[str] = field(default=(), converter=_words)
    test_command: Sequence[str] | None = field(default=None, converter=as_argv, validator=names_a_program)
    format_command: Sequence[str] | None = field(default=None, converter=as_argv, validator=names_a_program)
    package_folder: PathLike | None = None
    sign_key: PathLike | None = None
    fixers: Sequence[Fixer] = ()  # asked before the built-in ones
    gates: Sequence[Gate] = ()  # run after the built-in ones
    choose: Callable[[Offer], Choice] | None = None  # asked about each fix before anything is proved


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class RemediateOptions(RunOptions):
    """The options of `prc.remediate`."""

    assertion: str | None = None
    candidate_dir: PathLike | None = None


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class ProposalOptions(RemediateOptions):
    """The options of `prc.remediate_proposal`."""

    task: PathLike | None = None
    output: PathLike | None = None
    patch: PathLike | bytes | None = None  # a file, or its bytes
