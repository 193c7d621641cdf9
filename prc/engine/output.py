"""Where a run writes: its candidates, its provider calls, and at the end its record."""

import contextlib
import itertools
from collections.abc import Mapping
from pathlib import Path

from attrs import evolve

from prc import scratch
from prc.engine.project import Project
from prc.errors import PolicyError
from prc.model.options import PathLike, RunOptions
from prc.model.run import Candidate, Run
from prc.model.tree import Tree
from prc.records import store
from prc.records.codec import to_json
from prc.records.folder import RunFolder, checked_destination


class Output(contextlib.ExitStack):
    """The destinations are checked at once, and nothing is created before it is needed."""

    def __init__(self, project: Project, options: RunOptions, chosen: PathLike | None) -> None:
        super().__init__()
        self.folder = self.enter_context(
            RunFolder(project.state_folder, project.target, options.candidate_root)
        )
        self._chosen = checked_destination(chosen, project.target, "--candidate-dir") if chosen else None
        self._calls = itertools.count(1)
        self._key_file, self._key = Path(options.sign_key or "/").resolve(), None
        if options.sign_key is not None:
            from prc.records.receipts import load_private_key

            self._key = load_private_key(Path(options.sign_key))
        self.built: Path | None = None  # the latest candidate, which the state may not hold yet

    def refuse_key_in(self, original: Tree) -> None:
        """A signing key in the project would be copied into candidates."""
        key = self._key_file
        if key.is_relative_to(original.root) and original.inventory.has_file(
            str(key.relative_to(original.root))
        ):
            raise PolicyError(
                f"the signing key {key} is a file of the project, where tests could read it; move it"
            )

    def candidate(self, attempt: int) -> Path:
        """Where the candidate of an attempt goes."""
        return self._chosen or self.folder.place(f"attempt-{attempt:03}")

    def call(self, attempt: int, role: str | None) -> Path:
        """A new folder's path for a provider call."""
        name = f"attempt-{attempt:03}-provider"
        return self.folder.place(f"{name}-{next(self._calls):03}-{role}" if role else name)

    def drop_unrecorded(self, recorded: tuple[Candidate, ...]) -> None:
        """Remove a candidate that no record speaks for, which could pass for a proved one."""
        if self.built and str(self.built) not in {candidate.candidate_path for candidate in recorded}:
            scratch.remove(self.built)

    def save(self, run: Run, files: Mapping[str, bytes]) -> Run:
        """Write the run's files, its receipt, and last its record."""
        files, record = dict(files), to_json(run)
        if run.command != "fix" and run.candidate:
            files[store.CANDIDATE_RECORD] = to_json(run.candidate)
        if self._key:
            from prc.records.receipts import sign

            files[store.RECEIPT] = sign(self._key, record)
        return evolve(run, made_here=True, folder=self.folder.save(files | {store.RECORD: record}))
