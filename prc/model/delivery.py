"""What delivery asks, and what it reports. `docs/delivery.md` explains each verb."""

from collections.abc import Mapping
from typing import Literal

from attrs import field, frozen

from prc.model.run import Run

DeliveryAction = Literal["apply", "branch", "merge", "restore"]


@frozen(kw_only=True)
class Question:
    """What prc is about to do. `prompt` and `notes` are safe to print, and `diff` is raw bytes."""

    kind: Literal["apply", "restore", "overwrite", "revert"]
    prompt: str
    notes: tuple[str, ...] = ()
    diff: bytes = field(default=b"", repr=False)
    path: str | None = None  # the file whose later edit would be overwritten
    run: Run | None = field(default=None, repr=False)


@frozen(kw_only=True)
class Verified:
    """A stored run that matches its record. A receipt is `valid` only if a key was given to check it."""

    schema_version: Literal["prc.verified-run/v0.1"] = "prc.verified-run/v0.1"
    run_id: str
    folder: str
    candidates: int
    receipt: Literal["valid", "unchecked", "absent"]


@frozen
class FileState:
    """The bytes and mode of a regular file."""

    sha256: str
    mode: int


@frozen
class FileStep:
    """One file of a project, before and after. None is a file that does not exist."""

    path: str
    old: FileState | None = None
    new: FileState | None = None

    @property
    def keeps_bytes(self) -> bool:
        """Whether the file is there on both sides, and differs at most in its mode."""
        return self.old is not None and self.new is not None and self.old.sha256 == self.new.sha256


@frozen
class BranchMove:
    """A commit made on the current branch."""

    ref: str
    old: str
    new: str


@frozen(kw_only=True)
class Delivery:
    """One thing done to a project: the result of `apply` and `restore`, their journal and their log."""

    schema_version: Literal["prc.delivery/v0.1"] = "prc.delivery/v0.1"
    action: DeliveryAction
    run_id: str
    target: str
    at: str
    log: str  # where this is kept, beside the backups
    steps: tuple[FileStep, ...]  # for `branch`, what its commits hold; the work tree is not touched
    folders: tuple[str, ...] = ()  # made by an apply, and removed by a restore if they are empty
    emptied_folders: Mapping[str, int] | None = None  # with modes: an apply removes them if they are empty
    branch: str | None = None
    commits: tuple[str, ...] = ()
    move: BranchMove | None = None  # the merge commit, or the revert commit
    pushed_to: str | None = None
    pull_request: str | None = None
    kept: tuple[str, ...] = ()  # edited since, and left alone by a restore
    overwritten: tuple[str, ...] = ()  # edited since, and restored with consent
    notes: tuple[str, ...] = ()


@frozen(kw_only=True)
class Listed:
    """A stored run, in brief. One whose record cannot be read has the `terminal_state` `unreadable`."""

    schema_version: Literal["prc.listed-run/v0.1"] = "prc.listed-run/v0.1"
    run_id: str
    folder: str
    terminal_state: str
    target: str = ""
    started_at: str = ""
    verified_fixes: int = 0
    changed_files: int = 0
    delivery: DeliveryAction | None = None  # the last thing that was done with it in its own project


@frozen(kw_only=True)
class Cleaned:
    """The folders that `clean` removed, and a sentence for each thing that it left."""

    removed: tuple[str, ...] = ()
    left: tuple[str, ...] = ()


@frozen(kw_only=True)
class KeyPair:
    """The files that `keygen` wrote."""

    private_key: str
    public_key: str
