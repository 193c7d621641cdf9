"""Pushing a new branch, and opening a draft pull request. Nothing here forces or merges."""

import re
import shutil

from prc import process
from prc.deliver.repository import TIMEOUT_SECONDS, Repository, environment
from prc.errors import InputError, PolicyError, UnavailableError
from prc.model.deadline import Deadline
from prc.model.run import Run
from prc.report import summary
from prc.secrets import redact
from prc.text import listing, plural, printable

_PROTECTED = re.compile(r"main|master|trunk|develop(ment)?|(releases?|prod|production)([/_.\d-].*)?", re.I)


def refuse_unfit(repository: Repository, remote: str, branch: str, draft_pr: bool) -> None:
    """Say what would stop a push, before anything is made."""
    if _PROTECTED.fullmatch(branch):
        raise PolicyError(f"prc never pushes to {branch}. Name another branch, or leave the name out")
    remotes = repository.do("remote").split()
    if remote not in remotes:
        raise InputError(
            f"the repository has no remote {remote}. Add it, or name one of [{listing(remotes)}] with --remote"
        )
    if draft_pr and not shutil.which("gh"):
        raise UnavailableError("--draft-pr needs GitHub's `gh` on PATH. Install it, or use --push alone")


def notes(repository: Repository, remote: str, base: str) -> list[str]:
    """Whether the push would publish more than the fixes."""
    count = int(repository.do("rev-list", "--count", base, "--not", f"--remotes={remote}", "--"))
    if not count:
        return []
    return [f"The branch starts from {plural(count, 'commit')} of yours that {remote} may not have yet."]


def push(repository: Repository, remote: str, branch: str, tip: str) -> None:
    """Create the branch on the remote. One that is there already is never moved, not even forward."""
    ref = f"refs/heads/{branch}"
    for url in repository.do("remote", "get-url", "--push", "--all", "--", remote).splitlines():
        rows = (row.split("\t") for row in repository.do("ls-remote", "--", url, ref).splitlines())
        if any(name == ref and commit != tip for commit, name in rows):
            raise PolicyError(f"{remote} has another branch {branch} already. Name a new one with --branch")
    repository.do(
        "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", remote, f"{tip}:{ref}"
    )


def open_draft(repository: Repository, remote: str, branch: str, run: Run) -> str:
    """The address of a new draft pull request, into the current branch or else the default one."""
    from prc.report.markdown import pull_request_body

    base = [f"--base={ref.removeprefix('refs/heads/')}"] if (ref := repository.current_ref()) else []
    env = environment() | {"GH_PROMPT_DISABLED": "1"}
    if repository.do("remote").split() != [remote]:  # given a choice, gh prefers `upstream`
        env["GH_REPO"] = repository.do("remote", "get-url", "--push", "--", remote)
    argv = [
        "gh",
        "pr",
        "create",
        "--draft",
        f"--head={branch}",
        *base,
        f"--title={summary.headline(run)}",
        "--body-file=-",
    ]
    done = process.run(
        argv,
        cwd=repository.root,
        env=env,
        stdin=pull_request_body(run).encode(),
        deadline=Deadline(TIMEOUT_SECONDS),
    )
    if not done.ok:
        raise UnavailableError(
            f"{branch} is pushed, but gh {redact(process.complaint(done))}. Mend that, and run this again"
        )
    return printable(done.stdout.decode(errors="replace").strip())
