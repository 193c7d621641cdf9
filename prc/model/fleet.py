"""The options and the result of `prc.fleet`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal

from attrs import field, frozen

from prc.errors import InputError
from prc.model.flags import as_argv, flag, names_a_program, within
from prc.model.options import RunOptions
from prc.model.run import TerminalState

_FINISHED = ("profile_satisfied", "machine_work_complete", "stopped_by_policy_or_budget", "planned")


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class RepositoryOptions(RunOptions):
    """What a line of the list may set for its own repository."""

    TITLE: ClassVar = "each repository"
    ref: str | None = field(default=None, metadata=flag("NAME", "the branch to work on (default: HEAD)"))
    setup_command: Sequence[str] | None = field(
        default=None,
        converter=as_argv,
        validator=names_a_program,
        metadata=flag("COMMAND", "installs a clone's dependencies into it, in the sandbox"),
    )
    setup_network: bool = field(default=False, metadata=flag("", "grant that command the network"))

    @setup_network.validator
    def _network_has_a_command(self, _: object, granted: bool) -> None:
        if granted and not self.setup_command:
            raise InputError("--setup-network does nothing without --setup-command")


@frozen(kw_only=True, slots=False, eq=False, repr=False)
class FleetOptions(RepositoryOptions):
    """The options of `prc.fleet`."""

    TITLE: ClassVar = "fleet"
    workers: int | None = field(
        default=None,
        validator=within(1, 1024),
        metadata=flag("N", "of a local cluster (default: one for each core)"),
    )
    scheduler: str | None = field(
        default=None, metadata=flag("ADDRESS", "a running Dask scheduler, reached with Dask's TLS settings")
    )
    dry_run: bool = field(default=False, metadata=flag("", "count what would be tried, and prove nothing"))
    again: bool = field(default=False, metadata=flag("", "also run the repositories that have no new commit"))
    draft_pr: bool = field(default=False, metadata=flag("", "open or update a draft pull request for each"))
    pull_requests_per_minute: float = field(
        default=6, validator=within(0.01, 6000, whole=False), metadata=flag("X", "at most")
    )


@frozen(kw_only=True)
class RuleCounts:
    """Findings of one rule."""

    fixed: int  # in a dry run, those that would be tried
    left: int


@frozen(kw_only=True)
class RepositoryResult:
    """What became of one line of the list."""

    repository: str
    terminal_state: Literal[TerminalState, "planned"]
    reason: str | None = None  # why it did not end cleanly
    commit: str | None = None
    run_id: str | None = None
    folder: str | None = None  # of the run, on the caller's machine
    rules: Mapping[str, RuleCounts] = field(factory=dict)
    out_of_time: bool = False
    unchecked: int = 0  # what its scanners could not read or match
    has_changes: bool = False  # that a commit could hold
    pull_request: str | None = None
    unchanged: bool = False  # this is an earlier fleet's result for the same commit and options

    @property
    def failed(self) -> bool:
        """Whether another try could get further."""
        return self.out_of_time or self.terminal_state not in _FINISHED

    @property
    def state(self) -> str:
        """In words."""
        return "out of time" if self.out_of_time else self.terminal_state.replace("_", " ")


@frozen(kw_only=True)
class Fleet:
    """The result of `prc.fleet`."""

    schema_version: Literal["prc.fleet/v0.1"] = "prc.fleet/v0.1"
    started_at: str
    completed_at: str
    dry_run: bool
    repositories: tuple[RepositoryResult, ...]  # in the order of the list
    rules: Mapping[str, RuleCounts]  # over all of them


def by_rule(fixed: Counter[str], left: Counter[str]) -> dict[str, RuleCounts]:
    """The most frequent first."""
    return {rule: RuleCounts(fixed=fixed[rule], left=left[rule]) for rule, _ in (fixed + left).most_common()}
