"""What the steps of one run share."""

import contextlib
import copy
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import asdict

from prc.engine.ledger import Ledger
from prc.engine.survey import Survey
from prc.errors import InputError, PolicyError
from prc.model.agent import Provider
from prc.model.change import Change
from prc.model.options import PathLike, RunOptions
from prc.model.tree import Tree
from prc.policy.rules import Limits
from prc.records.folder import RunFolder, checked_destination
from prc.records.linkage import usage_of
from prc.records.state import state_folder
from prc.tree.workbench import Workbench

if TYPE_CHECKING:
    from prc.gates.ladder import Ladder
    from prc.gates.strength import Strength
    from prc.gates.tests import Tests
    from prc.testing.runs import TestRuns


class Session(Survey):
    """One run. The judges that need slow imports are made when first used."""

    options: RunOptions
    base: Tree  # the last accepted candidate, or else the original

    def __init__(self, target: PathLike, options: RunOptions, defaults: Limits) -> None:
        super().__init__(target, options, defaults)
        if not self.policy.config.enabled:
            raise PolicyError(
                f"remediation.enabled is false in {self.policy.config.path}; `prc scan` still works"
            )
        self.ledger = Ledger()
        self.folder = self.enter_context(RunFolder(state_folder(), self.target, options.candidate_root))
        chosen = getattr(options, "candidate_dir", None)
        self._destination = chosen and checked_destination(chosen, self.target, "--candidate-dir")
        self.built: Path | None = None  # the latest candidate, which the ledger may not hold yet
        self._call_numbers = itertools.count(1)
        self._workbench: Workbench | None = None
        self.signing_key = None
        if options.sign_key is not None:
            from prc.records.receipts import load_private_key

            self.signing_key = load_private_key(Path(options.sign_key))
        if options.package_folder is not None and not Path(options.package_folder).is_dir():
            raise InputError(f"--package-folder {options.package_folder} is not a folder")

    def read(self) -> None:
        """Also refuse a signing key that would be copied into candidates."""
        super().read()
        self.base = self.original
        key = Path(self.options.sign_key or "/").resolve()
        if key.is_relative_to(self.target) and self.base.inventory.has_file(
            str(key.relative_to(self.target))
        ):
            raise PolicyError(
                f"the signing key {key} is a file of the project, where tests could read it; move it"
            )

    @property
    def number(self) -> int:
        """The number of the attempt that is next, or under way."""
        return len(self.ledger.attempts) + 1

    def spent(self) -> dict[str, int]:
        """What is used of each limit, by its name."""
        usage = usage_of(len(self.ledger.attempts), tuple(self.ledger.candidates))
        return dict(
            zip(("max_attempts", "max_files", "max_changed_lines"), asdict(usage).values(), strict=True)
        )

    def left(self) -> dict[str, int]:
        """What is left of each limit."""
        return {name: max(0, getattr(self.policy.limits, name) - used) for name, used in self.spent().items()}

    def shortfall(self, cost: dict[str, int]) -> str | None:
        """What to type to admit one more attempt of this cost, or None if it fits as it is."""
        cost, left, spent = {"max_attempts": 1, **cost}, self.left(), self.spent()
        needs = {name: spent[name] + amount for name, amount in cost.items() if amount > left[name]}
        return self.policy.way_to_raise(needs) if needs else None

    def out_of_time(self) -> bool:
        """Whether the deadline has passed, which is then a reason for the run's end."""
        if self.deadline.expired:
            self.ledger.stop("stopped_by_policy_or_budget", self.way_to_more_time())
        return self.deadline.expired

    @contextlib.contextmanager
    def atomically(self) -> Iterator[None]:
        """Change the ledger and the base wholly or not at all, wherever Ctrl-C or an error strikes."""
        base, entries = self.base, {name: copy.copy(value) for name, value in vars(self.ledger).items()}
        try:
            yield
        except BaseException:
            self.base = base
            vars(self.ledger).update(entries)
            raise

    def destination(self) -> Path:
        """Where the candidate of this attempt goes."""
        return self._destination or self.folder.place(f"attempt-{self.number:03}")

    def call_folder(self, role: str | None = None) -> Path:
        """A new folder's path for a provider call of this attempt."""
        name = f"attempt-{self.number:03}-provider"
        return self.folder.place(f"{name}-{next(self._call_numbers):03}-{role}" if role else name)

    def on_disk(self, change: Change) -> Tree:
        """The base with a change, in the one scratch copy that searches reuse."""
        if self._workbench is None or self._workbench.base is not self.base:
            if self._workbench is not None:
                self._workbench.close()
            self._workbench = self.enter_context(Workbench(self.base))
        return self._workbench.show(change)

    @functools.cached_property
    def provider(self) -> Provider | None:
        """The model, if the operator named one."""
        if self.options.provider is None:
            return None
        from prc.providers.choose import open_provider

        return open_provider(self.options)

    @functools.cached_property
    def runs(self) -> "TestRuns":
        """The runner of test suites."""
        from prc.testing.runs import TestRuns

        return self.enter_context(
            TestRuns(self.original, self.sandbox, self.options.test_command, self.deadline)
        )

    @functools.cached_property
    def tests(self) -> "Tests":
        """Gate 9."""
        from prc.gates.tests import Tests

        folder = self.options.package_folder
        return Tests(self.runs, None if folder is None else Path(folder).resolve())

    @functools.cached_property
    def strength(self) -> "Strength":
        """Gate 10."""
        from prc.gates.strength import Strength

        return Strength(self.tests)

    @functools.cached_property
    def ladder(self) -> "Ladder":
        """Gates 11 and 12."""
        from prc.gates.ladder import Ladder

        return Ladder(self.provider, self.options, self.call_folder, self.ledger.called)

    def uses(self, name: str) -> bool:
        """Whether the judge of that name was ever needed."""
        return name in vars(self)
