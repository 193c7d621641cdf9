"""A project, read under its policy."""

import contextlib
import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import evolve

from prc.detect.cache import ScanCache
from prc.errors import Cancelled, InputError, PolicyError, PrcError, UnavailableError
from prc.model.deadline import Deadline
from prc.model.finding import Scanner
from prc.model.options import PathLike, ScanOptions
from prc.model.sandbox import Sandbox
from prc.model.tree import Tree
from prc.policy.rules import Limits, load_policy
from prc.records.clock import now
from prc.records.state import state_folder
from prc.text import plural
from prc.tree import snapshot
from prc.tree.focus import focus_of
from prc.tree.readers import Readers
from prc.tree.workbench import Copies

if TYPE_CHECKING:
    from prc.tree.sides import Sides


class Project(contextlib.ExitStack):
    """All that a scan needs. Options and policy are checked at once, and the files are read by `read`."""

    original: Tree
    base: Tree  # what changes are made to: the original, unless that holds the change already
    scans: ScanCache

    def __init__(
        self, target: PathLike, options: ScanOptions, defaults: Limits, sides: "Sides | None" = None
    ) -> None:
        super().__init__()
        self.started_at = now()
        self.target = Path(target).resolve()
        if not self.target.is_dir():
            raise InputError(f"{target} is not a folder; give the folder of a project")
        self.options = options
        self.state_folder = state_folder(options.state_dir)
        self.policy = load_policy(self.target, options, defaults, sides.base.root if sides else None)
        self._sides = sides
        self.notes = list(self.policy.notes)  # for the user, about how the project was treated
        self.deadline = Deadline(self.policy.limits.max_duration_seconds, options.cancel)
        self.readers = self.enter_context(Readers())
        self._copies = self.enter_context(Copies())

    def __exit__(self, *raised: Any) -> bool | None:
        error = raised[1]
        if isinstance(error, UnavailableError) and self.deadline.expired:
            error.add_note(self.way_to_more_time())
        handled = super().__exit__(*raised)
        if self.deadline.interrupted and (isinstance(error, PrcError) or type(error) is KeyboardInterrupt):
            raise Cancelled(None)
        return handled

    def progress(self, step: str) -> None:
        """Tell the caller of the next step, unless the caller has cancelled."""
        self.deadline.raise_if_interrupted()
        if self.options.progress:
            self.options.progress(step)

    def way_to_more_time(self) -> str:
        """What to say once the deadline has passed."""
        way = self.policy.way_to_raise({"max_duration_seconds": min(86_400, 2 * int(self.deadline.seconds))})
        return f"the time ran out; {way} would allow more"

    def read(self) -> None:
        """Inventory the project, and set the scanners up from it."""
        self.progress("Reading the project")
        self.original = self._sides.original if self._sides else snapshot.take(self.target, self.readers)
        self.base = self._sides.base if self._sides else self.original
        wanted, found = self.policy.config.source_ref, self.original.inventory.git_commit
        if wanted and wanted != found:
            raise PolicyError(
                f"{self.policy.config.path} is for the commit {wanted}, and HEAD is {found or 'no commit'}. "
                "Check that commit out, or change assessment.source_ref"
            )
        focus = focus_of(self.original, self.options.paths, self.options.since, self.options.staged)
        if focus:
            # A provider is shown no file in which a scanner finds a secret.
            focus = focus._replace(scans_all=bool(getattr(self.options, "provider", None)))
            self.notes.append(
                f"Only the findings in {plural(len(focus.files), 'file')} of {self.target} were selected."
            )
        self.scans = ScanCache(self.policy, self.target.name, self._scanners(), self.deadline, focus)

    def sandbox(self) -> Sandbox:
        """The sandbox, opened when it is first needed."""
        return self.options.sandbox or self._sandbox

    @functools.cached_property
    def _sandbox(self) -> Sandbox:
        from prc.sandbox.choose import open_sandbox

        key = getattr(self.options, "sign_key", None)
        try:
            sandbox = open_sandbox(
                self.options, self.original, [self.state_folder, *([Path(key)] if key else [])]
            )
        except UnavailableError as error:
            raise PolicyError(str(error)) from error  # project code never falls back to the host
        # An engine in a virtual machine may go on showing the old bytes of a file that was rewritten.
        return evolve(sandbox, copies=self._copies) if sandbox.runtime.isolation == "bwrap" else sandbox

    def _scanners(self) -> list[Scanner]:
        if not self.options.has_scanners:
            return []
        from prc.detect.registry import open_scanners

        return open_scanners(self.options, self.original, self.sandbox)
