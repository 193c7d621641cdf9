"""Pushing a new branch, and opening a draft pull request. Nothing here merges, or drops a person's commit."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping

from prc import process
from prc.deliver.repository import TIMEOUT_SECONDS, Repository, environment
from prc.errors import InputError, PolicyError, UnavailableError
from prc.model.deadline import Deadline
from prc.model.run import Run
from prc.report import summary
from prc.secrets import redact
from prc.text import listing, plural, printable

_PROTECTED = re.compile(r"main|master|trunk|develop(ment)?|(releases?|prod|production)([/_.\d-].*)?", re.I)


def check_push(repository: Repository, remote: str, branch: str, base: str, draft_pr: bool) -> None:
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
    for refs in _refs_at(repository, remote):
        if draft_pr and (into := _base_branch(repository, remote)) and f"refs/heads/{into}" not in refs:
            raise PolicyError(
                f"{remote} has no branch {into} for a pull request to go into, so nothing was pushed. "
                "Push that branch first"
            )
        if count := _unpublished(repository, remote, base, refs):
            raise PolicyError(
                f"the push would also publish {plural(count, 'commit')} of yours that {remote} does not have, "
                "so nothing was pushed. Push your own branch first, or use --branch alone"
            )


def _refs_at(repository: Repository, remote: str, *only: str) -> Iterator[dict[str, str]]:
    """For each address that a push goes to, its refs and their objects."""
    for url in repository.do("remote", "get-url", "--push", "--all", "--", remote).splitlines():
        rows = (row.partition("\t") for row in repository.do("ls-remote", "--", url, *only).split("\n"))
        yield {name: commit for commit, _, name in rows if name}


def _unpublished(repository: Repository, remote: str, base: str, refs: Mapping[str, str]) -> int:
    """How many commits up to `base` a remote lacks. A branch that has moved on counts as last fetched."""
    prefix = f"refs/remotes/{remote}/"
    rows = repository.do("for-each-ref", "--format=%(objectname) %(refname)", prefix).split("\n")
    fetched = (row.partition(f" {prefix}") for row in rows)
    known = {*refs.values(), *(commit for commit, _, name in fetched if f"refs/heads/{name}" in refs)}
    flags = (
        "--count",
        "--ignore-missing",
        "--missing=allow-any",
        "--stdin",
    )  # a partial clone fetches nothing
    return int(
        repository.do("rev-list", *flags, base, "--", stdin="".join(f"^{c}\n" for c in known).encode())
    )


def _base_branch(repository: Repository, remote: str) -> str | None:
    """The remote's name for the current branch."""
    if (ref := repository.current_ref()) is None:
        return None
    upstream = repository.do("for-each-ref", "--format=%(upstream:remotename) %(upstream:remoteref)", ref)
    name, _, theirs = upstream.partition(" ")
    return (theirs if name == remote else ref).removeprefix("refs/heads/")


def push(repository: Repository, remote: str, branch: str, tip: str, *, replace: bool = False) -> None:
    """Create the branch on the remote. One that is there is moved only by `replace`, and only if prc left it so."""
    ref = f"refs/heads/{branch}"
    theirs = {refs.get(ref, tip) for refs in _refs_at(repository, remote, ref)} - {tip}
    if theirs and (not replace or len(theirs) > 1):
        raise PolicyError(f"{remote} has another branch {branch} already. Name a new one with --branch")
    lease = []
    for old in theirs:
        if repository.resolve(f"{old}^{{commit}}") is None:
            url = repository.do("remote", "get-url", "--push", "--", remote)
            quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
            repository.do("fetch", *quietly, "--", url, ref)
        if not repository.is_as_prc_left_it(old, tip):
            raise PolicyError(
                f"someone has committed to {branch} on {remote} since prc did, so nothing was pushed. "
                "Merge or delete that branch, or name another with --branch"
            )
        lease = [f"--force-with-lease={ref}:{old}"]
    repository.do(
        "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", *lease, "--", remote, f"{tip}:{ref}"
    )


def open_draft(repository: Repository, remote: str, branch: str, run: Run, *, reuse: bool = False) -> str:
    """The address of a draft pull request, into the current branch or else the default one.

    With `reuse`, one that is open for the branch gets the new title and body, and no other is opened.
    """
    from prc.report.markdown import pull_request_body

    env = environment() | {"GH_PROMPT_DISABLED": "1"}
    if repository.do("remote").split() != [remote]:  # given a choice, gh prefers `upstream`
        env["GH_REPO"] = repository.do("remote", "get-url", "--push", "--", remote)

    def gh(*arguments: str, stdin: bytes = b"") -> str:
        deadline = Deadline(TIMEOUT_SECONDS)
        done = process.run(
            ["gh", "pr", *arguments], cwd=repository.root, env=env, stdin=stdin, deadline=deadline
        )
        if not done.ok:
            raise UnavailableError(
                f"{branch} is pushed, but gh {redact(process.complaint(done))}. Fix that, and run this again"
            )
        return done.stdout.decode(errors="replace").strip()

    base = [f"--base={into}"] if (into := _base_branch(repository, remote)) else []
    text, body = (f"--title={summary.headline(run)}", "--body-file=-"), pull_request_body(run).encode()
    listed = (
        gh("list", f"--head={branch}", *base, "--state=open", "--json=url,isCrossRepository")
        if reuse
        else "[]"
    )
    if address := _own_request(listed):
        gh("edit", address, *text, stdin=body)
    return printable(address or gh("create", "--draft", f"--head={branch}", *base, *text, stdin=body))


def _own_request(listed: str) -> str | None:
    """`--head` also matches the branches of that name in other people's forks."""
    try:
        return next((str(each["url"]) for each in json.loads(listed) if not each["isCrossRepository"]), None)
    except (ValueError, LookupError, TypeError) as error:
        raise UnavailableError(
            "gh did not list the open pull requests as JSON, so none was opened"
        ) from error
