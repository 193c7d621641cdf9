"""The keyword options of the library. A field with a `flag` is also an option of the command."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import ClassVar

from attrs import field, fields_dict, frozen

from prc.errors import InputError
from prc.model.agent import CallOptions, ProviderOptions
from prc.model.contract import Gate
from prc.model.finding import SEVERITIES, Fixer
from prc.model.flags import as_argv, as_argvs, as_words, flag, name_programs, names_a_program, within
from prc.model.plan import Choice, Offer
from prc.model.sandbox import SandboxOptions
from prc.model.scanning import ScannerOptions

PathLike = str | os.PathLike[str]


def _paths(value: PathLike | Sequence[PathLike]) -> tuple[str, ...]:
    return tuple(os.fspath(path) for path in ([value] if isinstance(value, str | os.PathLike) else value))


def _severities(value: str | Sequence[str]) -> tuple[str, ...]:
    """`high+` is `high` and all above it."""
    chosen: list[str] = []
    for word in map(str.lower, as_words(value)):
        level = word.rstrip("+")
        if level not in SEVERITIES:
            raise InputError(
                f"--severity takes {', '.join(SEVERITIES)}, each with an optional +, not {word!r}"
            )
        chosen += SEVERITIES[SEVERITIES.index(level) :] if word.endswith("+") else [level]
    return tuple(chosen)


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class ProjectOptions:
    """What every verb that reads a project takes."""

    TITLE: ClassVar = "project"
    config: PathLike | None = field(
        default=None,
        metadata=flag("FILE", "the owner's policy, which may also raise limits and choose a profile"),
    )
    profile: str | None = field(
        default=None, metadata=flag("ID", "prc/core-repository (default) or prc/hygiene")
    )
    catalog_root: PathLike | None = field(
        default=None, metadata=flag("DIR", "a catalog to use instead of the built-in one")
    )
    max_duration_seconds: int | None = field(
        default=None,
        validator=within(1, 86_400),
        metadata=flag("N", "the deadline of the whole run (default: 1800)"),
    )
    progress: Callable[[str], None] | None = None  # told of each step, on the calling thread
    cancel: threading.Event | None = None  # setting it acts like Ctrl-C
    state_dir: PathLike | None = None  # instead of PRC_STATE_DIR or the user's state folder


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class ResultOptions(ProjectOptions):
    """What every verb that makes a run takes. A limit that is None is the config's, or else a default."""

    TITLE: ClassVar = "result"
    max_files: int | None = field(
        default=None,
        validator=within(1, 1_000_000),
        metadata=flag("N", "changed files (default: 20; fix with findings, 1000)"),
    )
    max_changed_lines: int | None = field(
        default=None,
        validator=within(1, 10_000_000),
        metadata=flag("N", "changed lines (default: 200; remediate, 20; fix with findings, 10000)"),
    )
    candidate_root: PathLike | None = field(
        default=None, metadata=flag("DIR", "a new folder for the run (default: in the state folder)")
    )
    sign_key: PathLike | None = field(
        default=None, metadata=flag("FILE", "sign the record with this key from `prc keygen`")
    )
    gates: Sequence[Gate] = ()  # run after the built-in ones


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class ProofOptions(SandboxOptions):
    """What the gates that run the project's code take."""

    TITLE: ClassVar = "proof"
    test_command: Sequence[str] | None = field(
        default=None,
        converter=as_argv,
        validator=names_a_program,
        metadata=flag("COMMAND", "runs the tests, if the inferred command does not"),
    )
    check_commands: Sequence[Sequence[str]] = field(
        default=(),
        converter=as_argvs,
        validator=name_programs,
        metadata=flag("COMMAND...", "another check that must do no worse, run in the sandbox"),
    )
    skip_tools: Sequence[str] = field(
        default=(),
        converter=as_words,
        metadata=flag("NAMES...", "checkers and formatters of the project not to run, or all"),
    )
    allow_new: Sequence[str] = field(
        default=(),
        converter=as_words,
        metadata=flag(
            "RULES...", "rules whose new findings do not count against a fix", needs="has_scanners"
        ),
    )
    package_folder: PathLike | None = field(
        default=None,
        metadata=flag("DIR", "wheels, npm tarballs or a Maven repository, for offline upgrades"),
    )


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class FindingOptions(ScannerOptions):
    """Where findings come from, and which of them are meant."""

    TITLE: ClassVar = "finding"
    finding_ids: Sequence[str] = field(
        default=(), converter=as_words, metadata=flag("ID...", "one finding, by the start of its ID")
    )


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class ScanOptions(SandboxOptions, FindingOptions, ProjectOptions):
    """The options of `prc.scan`."""

    TITLE: ClassVar = "selection"
    severity: Sequence[str] = field(
        default=(),
        converter=_severities,
        metadata=flag("LEVELS...", "info, low, medium, high, critical; high+ is high and above"),
    )
    since: str | None = field(
        default=None,
        metadata=flag(
            "REF",
            "only the files that have changed since this branch left REF, committed or not",
            needs="has_scanners",
        ),
    )
    staged: bool = field(
        default=False, metadata=flag("", "only the files that are staged for a commit", needs="has_scanners")
    )
    # Only these files and folders, each absolute or from the project's root.
    paths: Sequence[str] = field(default=(), converter=_paths, metadata={"needs": "has_scanners"})

    @since.validator
    def _since_names_a_commit(self, _: object, since: str | None) -> None:
        if since == "" or (since and self.staged):
            raise InputError("give either --since with a branch, tag or commit, or --staged")


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class FixOptions(ProviderOptions, ProofOptions, ScannerOptions, ResultOptions):
    """How fixes are made and proved. These are the options of `prc.prove`."""

    TITLE: ClassVar = "fixes"
    unsafe_fixes: bool = field(
        default=False,
        metadata=flag("", "also try the fixes that their scanner calls unsafe", needs="has_scanners"),
    )
    batch_size: int | None = field(
        default=None,
        validator=within(1, 1_000_000),
        metadata=flag("N", "prove this many fixes at a time (default: all)", needs="has_scanners"),
    )
    format_command: Sequence[str] | None = field(
        default=None,
        converter=as_argv,
        validator=names_a_program,
        metadata=flag("COMMAND", "your formatter, if prc does not find it", needs="has_scanners"),
    )
    max_attempts: int | None = field(
        default=None,
        validator=within(1, 100_000),
        metadata=flag("N", "attempts in the run (default: 3; with findings, 1000)"),
    )
    max_tries: int = field(
        default=3,
        validator=within(1, 10),
        metadata=flag("N", "answers asked of a model for each finding", needs="provider"),
    )
    # Asked before the built-in ones.
    fixers: Sequence[Fixer] = field(default=(), metadata={"needs": "has_scanners"})


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class RunOptions(FixOptions, ScanOptions):
    """The options of `prc.fix` and `prc.plan`, and all that the loop reads."""

    # Asked about each fix before anything is proved.
    choose: Callable[[Offer], Choice] | None = field(default=None, metadata={"needs": "has_scanners"})

    @classmethod
    def of(cls, options: ResultOptions) -> "RunOptions":
        """Any verb's options, with the default for each that the verb does not take."""
        shared = fields_dict(cls).keys() & fields_dict(type(options)).keys()
        return cls(**{name: getattr(options, name) for name in shared})


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class RemediateOptions(ResultOptions):
    """The options of `prc.remediate`."""

    TITLE: ClassVar = "candidate"
    assertion: str | None = field(
        default=None, metadata=flag("ID", "the assertion to fix (remediate's default: PRC-A-CORE-014)")
    )
    candidate_dir: PathLike | None = field(
        default=None, metadata=flag("DIR", "a new folder for the candidate (default: in the state folder)")
    )


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class ProposalOptions(CallOptions, ProofOptions, FindingOptions, RemediateOptions):
    """The options of `prc.remediate_proposal`."""

    TITLE: ClassVar = "proposal"
    # A file, or its bytes.
    patch: PathLike | bytes | None = field(
        default=None, metadata=flag("FILE", "a unified diff from any tool or agent")
    )
    task: PathLike | None = field(default=None, metadata=flag("FILE", "a task from `prc provider seal-task`"))
    output: PathLike | None = field(default=None, metadata=flag("FILE", "the provider's answer to that task"))


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class CheckOptions(ProofOptions, ScannerOptions, ResultOptions):
    """The options of `prc.check`."""

    TITLE: ClassVar = "change"
    base: str | None = field(
        default=None,
        metadata=flag("REF", "judge all since the merge base with this (default: what is uncommitted)"),
    )
    # A file, or its bytes.
    patch: PathLike | bytes | None = field(
        default=None, metadata=flag("FILE", "judge this diff against the project, as `git apply` reads it")
    )
    expect: str | None = field(
        default=None, metadata=flag("same", "for a refactoring: any difference in behaviour rejects it")
    )


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class AgentOptions(ProofOptions, ScannerOptions):
    """The options of `prc hook` and `prc mcp`. None raises a limit of the policy."""

    TITLE: ClassVar = "change"
    base: str | None = field(
        default=None,
        metadata=flag("REF", "judge all since the merge base with this, so that commits count too"),
    )
