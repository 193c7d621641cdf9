"""The Git repository around a project, asked and changed through plumbing."""

import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from prc import process, scratch
from prc.errors import PolicyError, UnavailableError
from prc.model.deadline import Deadline
from prc.model.delivery import BranchMove
from prc.model.sandbox import Completed
from prc.secrets import redact
from prc.text import listing
from prc.tree import git

TIMEOUT_SECONDS = 600
# Unlike a scan, a delivery acts for the user, and so needs to know who they are and how they connect.
_PERSONAL = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_SSH", "GIT_SSL_", "GIT_ASKPASS", "GIT_TERMINAL_PROMPT")
_PERSONAL_SETTINGS = ("GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def environment() -> dict[str, str]:
    """The environment of Git, and of a program that calls it."""
    personal = {k: v for k, v in os.environ.items() if k.startswith((*_PERSONAL, *_PERSONAL_SETTINGS))}
    return git.environment() | personal | {"GIT_OPTIONAL_LOCKS": "0"}


class Repository:
    """Git, run in a project's folder, which may lie below the top of its work tree."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> Completed:
        """Git keeps the terminal: it may ask for a passphrase, and it frees its locks if prc is killed."""
        return process.run(
            ["git", *arguments],
            cwd=cwd or self.root,
            env=environment() | dict(env or {}),
            stdin=stdin,
            deadline=Deadline(TIMEOUT_SECONDS),
            terminal=True,
        )

    def do(
        self,
        *arguments: str,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> str:
        """What a command prints. It must succeed."""
        done = self.run(*arguments, stdin=stdin, env=env, cwd=cwd)
        if not done.ok:
            command = next(word for word in arguments if word != "-c" and "=" not in word)
            raise UnavailableError(f"git {command} {redact(process.complaint(done))}")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """What a command prints, or None if it fails."""
        done = self.run(*arguments)
        return os.fsdecode(done.stdout).removesuffix("\n") if done.ok else None

    @functools.cached_property
    def prefix(self) -> str:
        """The project's path in the repository, with a slash at its end, or an empty string."""
        return self.do("rev-parse", "--show-prefix")

    @functools.cached_property
    def git_folder(self) -> Path:
        """Where Git keeps the state of this work tree."""
        return Path(self.do("rev-parse", "--absolute-git-dir"))

    def resolve(self, name: str) -> str | None:
        """The object that a name stands for."""
        return self.ask("rev-parse", "--verify", "--quiet", name)

    def current_ref(self) -> str | None:
        """`refs/heads/NAME`, or None if HEAD is detached."""
        return self.ask("symbolic-ref", "--quiet", "HEAD")

    def holds(self, commit: str, ref: str = "HEAD") -> bool:
        """Whether a commit is in the history of a ref."""
        return self.run("merge-base", "--is-ancestor", commit, ref).ok

    def is_as_prc_left_it(self, tip: str, ours: str) -> bool:
        """Whether prc made a branch's last commit, as the committer of `ours`. Another's amend or rebase shows."""
        pattern = "--format=%(trailers:key=Prc-Run,keyonly)%ce"
        old, new = (
            self.do("rev-list", "--no-commit-header", "-1", pattern, commit, "--") for commit in (tip, ours)
        )
        return old == new

    def ref_to_commit_on(self, paths: Sequence[str]) -> str:
        """The current branch, if a commit of these paths can go on it and lose nothing that is staged."""
        ref = self.current_ref()
        if ref is None or any((self.git_folder / name).exists() for name in _UNFINISHED):
            raise PolicyError("Git is on no branch, or in the middle of a merge or rebase; end that first")
        if both := sorted(self._staged_differences("HEAD").intersection(paths)):
            raise PolicyError(f"the index holds your own changes to {listing(both)}; commit or unstage them")
        return ref

    def advance(self, move: BranchMove, paths: Sequence[str], reason: str) -> None:
        """Bring the index and then the branch to a commit whose files are in the work tree already."""
        if self.ref_to_commit_on(paths) != move.ref or self.resolve("HEAD") != move.old:
            raise PolicyError("HEAD moved while prc was working, so it changed nothing; run it again")
        self._index(move.new, paths)
        self.do("update-ref", "-m", reason, move.ref, move.new, move.old)

    def unstage(self, move: BranchMove, paths: Sequence[str]) -> None:
        """Take back the entries that an unfinished `advance` put in the index."""
        self._index("HEAD", sorted(set(paths) - self._staged_differences(move.new)))

    def _staged_differences(self, commit: str) -> set[str]:
        """The project's paths at which the index differs from a commit."""
        return set(
            self.do("diff-index", "--cached", "--name-only", "--relative", "-z", commit, "--").split("\0")
        )

    def _index(self, commit: str, paths: Sequence[str]) -> None:
        """With no paths Git resets everything, so they go in a file: a kill could leave a pipe empty."""
        if paths:
            with scratch.folder() as folder:
                (folder / "paths").write_bytes(b"".join(os.fsencode(f":(literal){p}\0") for p in paths))
                self.do(
                    "reset",
                    "--quiet",
                    f"--pathspec-from-file={folder}/paths",
                    "--pathspec-file-nul",
                    commit,
                    "--",
                )
