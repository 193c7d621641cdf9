"""A run as a new branch on top of HEAD."""

import functools
from pathlib import Path

from prc.deliver.commits import CommitPer, commits_of
from prc.deliver.objects import Objects
from prc.deliver.repository import Repository
from prc.errors import InputError, PolicyError
from prc.model.delivery import BranchMove
from prc.model.run import Run
from prc.records import store
from prc.report import summary
from prc.text import listing
from prc.tree import git


def _is_ambiguous(name: str) -> bool:
    """Whether a command or a terminal would take the name for something else."""
    return name.startswith(("-", "refs/", "heads/")) or name in ("HEAD", "@") or not name.isprintable()


class Branch:
    """A branch that can be made. Creating this value checks that, and writes nothing."""

    def __init__(self, run: Run, root: Path, name: str | None) -> None:
        self.git, self._run = Repository(root), run
        self.name = f"prc/{summary.short(run.run_id)}" if name is None else name
        self._ref = f"refs/heads/{self.name}"
        if not git.is_work_tree(root) or (base := git.head(root)) is None:
            raise InputError(f"{root} has no Git commit to branch from. `prc apply` alone needs no Git")
        if _is_ambiguous(self.name) or self.git.ask("check-ref-format", self._ref) is None:
            raise InputError(f"{self.name!r} cannot be the name of a branch; name one like prc/fixes")
        steps = (change for candidate in summary.accepted(run) for change in candidate.changes)
        rewritten = {change.path for change in steps if change.before_sha256 != change.after_sha256}
        self._changes = [change for change in run.changes if change.path in rewritten]
        if not self._changes:
            raise PolicyError(
                "this run only fixes permissions, which Git cannot store. `prc apply` alone sets them"
            )
        self.base, self.paths = base, [change.path for change in self._changes]
        self._objects = Objects(self.git, base, self.paths)
        self._refuse_uncommitted()

    def _refuse_uncommitted(self) -> None:
        proved_on = {
            c.path: functools.partial(store.file_bytes, self._run, c.before_sha256)
            if c.before_sha256
            else None
            for c in self._changes
        }
        if differing := self._objects.differing(proved_on):
            raise PolicyError(
                f"HEAD does not hold {listing(differing)} as the run found it, so a commit would include "
                "uncommitted edits or drop newer ones. Commit your edits or make a new run; "
                "`prc apply` alone commits nothing"
            )

    def notes(self) -> list[str]:
        """Whether the branch is less than the tree that was proved."""
        if not self.git.do("status", "--porcelain", "--", "."):
            return []
        return [
            "The branch leaves out your uncommitted work. Any that was there during the run was part of the proof."
        ]

    def create(self, per: CommitPer, *, replace: bool = False) -> list[str]:
        """Make the branch and return its commits. One that an earlier try made is taken as it is."""
        flipped = {
            c.path: bool(c.after_mode & 0o100)
            for c in self._changes
            if (c.before_mode ^ c.after_mode) & 0o100
        }
        commits = self._objects.write(list(commits_of(self._run, per)), flipped)
        if self.git.resolve(self._ref) is None:
            self.git.do("update-ref", "-m", "prc: branch", self._ref, commits[-1], "")
            return commits
        if self._shape(self._ref) != self._shape(commits[-1]):
            if not (replace and self.git.is_as_prc_left_it(self._ref, commits[-1])):
                raise PolicyError(
                    f"the branch {self.name} exists already{', with a commit that prc did not make' * replace}. "
                    "Name a new one with --branch, or delete it"
                )
            self.git.do("branch", "--force", "--no-track", self.name, commits[-1])  # refused if checked out
            return commits
        return self.git.do("rev-list", "--reverse", f"{self.base}..{self._ref}", "--").split()

    def _shape(self, tip: str) -> tuple[bool, str]:
        trees = self.git.do("rev-list", "--no-commit-header", "--format=%T", f"{self.base}..{tip}", "--")
        return self.git.holds(self.base, tip), trees

    def merge_commit(self, tip: str, into: str) -> BranchMove:
        """A merge commit that the current branch does not have yet."""
        message = (
            f"Merge branch '{self.name}'\n\n{summary.headline(self._run)}.\n\nPrc-Run: {self._run.run_id}\n"
        )
        return BranchMove(into, self.base, self._objects.merge(tip, message))
