"""The keyword options of the library, which are also the flags of the command."""

import os
import shlex
from collections.abc import Callable, Sequence
from typing import Any

from attrs import Attribute, field, frozen

from prc.errors import InputError
from prc.model.agent import ProviderOptions
from prc.model.contract import Gate
from prc.model.finding import SEVERITIES, Fixer
from prc.model.plan import Choice, Offer
from prc.model.sandbox import Sandbox, SandboxOptions
from prc.model.scanning import ScannerOptions

PathLike = str | os.PathLike[str]


def _count(high: int) -> Callable[[object, "Attribute[Any]", Any], None]:
    def check(_: object, attribute: "Attribute[Any]", value: Any) -> None:
        if value is not None and (type(value) is not int or not 1 <= value <= high):
            flag = "--" + attribute.name.replace("_", "-")
            raise InputError(f"{flag} must be a whole number from 1 to {high:,}, not {value!r}")

    return check


def _words(value: str | Sequence[str]) -> tuple[str, ...]:
    """`"a,b"`, `["a", "b"]` and `["a, b"]` are the same."""
    items = [value] if isinstance(value, str) else value
    return tuple(word.strip() for item in items for word in item.split(",") if word.strip())


def _severities(value: str | Sequence[str]) -> tuple[str, ...]:
    """`high+` is `high` and all above it."""
    chosen: list[str] = []
    for word in map(str.lower, _words(value)):
        if word.rstrip("+") not in SEVERITIES:
            raise InputError(
                f"--severity takes {', '.join(SEVERITIES)}, each with an optional +, not {word!r}"
            )
        chosen += SEVERITIES[SEVERITIES.index(word.rstrip("+")) :] if word.endswith("+") else [word]
    return tuple(chosen)


def _argv(value: str | Sequence[str] | None) -> tuple[str, ...] | None:
    try:
        argv = None if value is None else tuple(shlex.split(value) if isinstance(value, str) else value)
    except ValueError as error:
        raise InputError(f"the command {value!r} cannot be split into words: {error}") from error
    if argv == ():
        raise InputError("a command is empty; give the program and its arguments, or leave the option out")
    return argv


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class ScanOptions(ScannerOptions, SandboxOptions):
    """The options of `prc.scan`."""

    config: PathLike | None = None
    profile: str | None = None
    catalog_root: PathLike | None = None
    severity: Sequence[str] = field(default=(), converter=_severities)
    finding_ids: Sequence[str] = field(default=(), converter=_words)
    max_duration_seconds: int | None = field(default=None, validator=_count(86_400))
    sandbox: Sandbox | None = None  # instead of Docker or bubblewrap
    progress: Callable[[str], None] | None = None  # told of each step, on the calling thread


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class RunOptions(ScanOptions, ProviderOptions):
    """The options of `prc.fix` and `prc.plan`. A limit that is None is the config's, or else a default."""

    candidate_root: PathLike | None = None
    max_attempts: int | None = field(default=None, validator=_count(100_000))
    max_files: int | None = field(default=None, validator=_count(1_000_000))
    max_changed_lines: int | None = field(default=None, validator=_count(10_000_000))
    max_tries: int = field(default=3, validator=_count(10))
    batch_size: int | None = field(default=None, validator=_count(1_000_000))
    unsafe_fixes: bool = False
    allow_new: Sequence[str] = field(default=(), converter=_words)
    test_command: Sequence[str] | None = field(default=None, converter=_argv)
    format_command: Sequence[str] | None = field(default=None, converter=_argv)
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
