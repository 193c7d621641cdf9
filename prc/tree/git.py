"""Asking Git which files belong to a project, such that no program named in its config can run."""

import io
import os
from pathlib import Path

from prc import process
from prc.errors import InputError, UnavailableError
from prc.model.deadline import Deadline
from prc.model.sandbox import Completed

_TIMEOUT_SECONDS = 300
# The commands used here run no hook, filter or pager. That leaves the file monitor and lazy fetches.
# With those off it is safe to read a repository of another owner, as CI containers do.
_INERT = ("core.fsmonitor=false", "core.untrackedCache=false", "protocol.allow=never", "safe.directory=*")
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")


def environment() -> dict[str, str]:
    """Our environment without the variables that would point Git at another repository, as in a hook."""
    return {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _KEPT_VARIABLES}


def up_to_the_top(folder: Path) -> list[Path]:
    """The folder and those above it as far as the nearest with a `.git`, or nothing if there is none."""
    chain = [folder, *folder.parents]
    return next((chain[: at + 1] for at, step in enumerate(chain) if os.path.lexists(step / ".git")), [])


def is_work_tree(folder: Path) -> bool:
    """Whether the folder is in a repository. One that a repository around it ignores is on its own."""
    steps = len(up_to_the_top(folder))
    return steps == 1 or (steps > 1 and _git(folder, "check-ignore", "--quiet", ".").exit_code == 1)


def is_repository(folder: Path) -> bool:
    """Whether the folder's own `.git` is one that Git can open."""
    return _git(folder, "rev-parse", "--resolve-git-dir", ".git").ok


def head(folder: Path) -> str | None:
    """The commit that HEAD names, if there is one."""
    answer = _git(folder, "rev-parse", "--verify", "--quiet", "HEAD^{commit}")
    return answer.stdout.decode().strip() if answer.ok else None


def tracked(folder: Path) -> tuple[list[str], list[str]]:
    """The paths in the index, relative to the folder, and those of them that are links."""
    rows = _paths(folder, "ls-files", "-z", "--stage")
    links = [row.partition("\t")[2] for row in rows if row.startswith("120000")]
    return [row.partition("\t")[2] for row in rows], links


def changed_since(folder: Path, commit: str) -> set[str]:
    """The paths that later commits or uncommitted work have changed or added."""
    # Filters are turned off, since comparing a file's content would run its own.
    keys = _paths(folder, "config", "-z", "--name-only", "--get-regexp", r"^filter\.")
    settings = {"GIT_CONFIG_COUNT": str(len(keys))}
    for number, key in enumerate(keys):
        settings |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": ""}
    flags = ("-z", "--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
    prefix = os.fsdecode(_git(folder, "rev-parse", "--show-prefix").stdout).removesuffix("\n")
    uncommitted = (
        row[3:].removeprefix(prefix) for row in _paths(folder, "status", *flags, ".", env=settings)
    )
    return {
        *uncommitted,
        *_paths(folder, "diff-tree", "-r", "-z", "--name-only", "--relative", commit, "HEAD"),
    }


def staged(folder: Path) -> set[str]:
    """The paths that the next commit would change. In a hook, that is by the index that Git made for it."""
    index = os.environ.get("GIT_INDEX_FILE", "")
    env = {"GIT_INDEX_FILE": index} if os.path.isabs(index) else {}
    question = (
        ("diff-index", "--cached", "--name-only", "--relative", "HEAD") if head(folder) else ("ls-files",)
    )
    return set(_paths(folder, question[0], "-z", *question[1:], "--", env=env))


def work_tree_entries(top: Path) -> list[tuple[str, str, str]]:
    """The path and mode of all that is not ignored, and the blob of what a sparse checkout leaves out."""
    entries = [(path, "", "") for path in _paths(top, "ls-files", "-z", "--others", "--exclude-standard")]
    for row in _paths(top, "ls-files", "-z", "--stage", "-t"):
        facts, _, path = row.partition("\t")
        tag, mode, blob, _ = facts.split()
        entries.append((path, mode, blob if tag == "S" else ""))
    return entries


def blobs(top: Path, ids: list[str]) -> list[bytes | None]:
    """The bytes of each, or None for one that a partial clone has not fetched."""
    question = "".join(f"{one}\n" for one in ids).encode()
    answer = io.BytesIO(_git(top, "cat-file", "--batch", stdin=question).stdout if ids else b"")
    found: list[bytes | None] = []
    for _ in ids:
        header = answer.readline().split()
        data = answer.read(int(header[2]) + 1) if len(header) == 3 else b""
        found.append(data[:-1] if data and len(data) > int(header[2]) else None)
    return found


def merge_base(folder: Path, reference: str) -> str:
    """The last commit that HEAD shares with a branch, tag or commit."""
    named = _git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{reference}^{{commit}}")
    if not named.ok:
        raise InputError(f"{reference} is no branch, tag or commit here. In CI, fetch it first")
    answer = _git(folder, "merge-base", named.stdout.decode().strip(), "HEAD")
    if not answer.ok:
        raise InputError(
            f"HEAD shares no commit with {reference}. A shallow clone needs `git fetch --unshallow`"
        )
    return answer.stdout.decode().strip()


def commit_entries(folder: Path, commit: str) -> dict[str, tuple[str, str]]:
    """The mode and object of all that a commit has in the folder, by relative path."""
    rows = (row.partition("\t") for row in _paths(folder, "ls-tree", "-r", "-z", commit))
    return {path: (facts.split()[0], facts.split()[2]) for facts, _, path in rows}


def keeps_modes(folder: Path) -> bool:
    """Whether the executable bit of the work tree counts."""
    return _git(folder, "config", "--type=bool", "core.fileMode").stdout.strip() != b"false"


def with_crlf(folder: Path, paths: list[str]) -> set[str]:
    """Those of the paths whose CRLF Git stores as LF."""
    everywhere = _git(folder, "config", "core.autocrlf").stdout.strip().lower() not in (b"", b"false")
    question = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    rows = _paths(folder, "check-attr", "-z", "--stdin", "text", "eol", stdin=question)
    return {
        path
        for path, text, eol in zip(paths, rows[2::6], rows[5::6], strict=True)
        if text != "unset" and (everywhere or {text, eol} != {"unspecified"})
    }


def apply(copy: Path, patch: bytes) -> None:
    """Apply a patch to a scratch folder. Git writes nothing outside it, or through a link."""
    done = _git(copy, f"--git-dir={os.devnull}", "apply", "--whitespace=nowarn", "-", stdin=patch)
    if not done.ok:
        raise InputError(
            f"the patch does not apply to the project as it is: git {process.complaint(done)}. "
            "Make it with `git diff --binary --relative`, in the project's folder"
        )


def ignored(folder: Path, paths: list[str]) -> set[str]:
    """Those of the paths that an ignore rule matches."""
    question = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    return {
        path[2:] for path in _paths(folder, "check-ignore", "-z", "--no-index", "--stdin", stdin=question)
    }


def _paths(folder: Path, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> list[str]:
    answer = _git(folder, *arguments, stdin=stdin, env=env)
    if answer.ending != "exited" or answer.exit_code not in (0, 1):  # 1 is check-ignore's "none of them"
        raise UnavailableError(
            f"Git cannot list the files of {folder}, so prc cannot tell which are ignored. "
            f"Repair or remove its .git. git {process.complaint(answer)}"
        )
    return os.fsdecode(answer.stdout).split("\0")[:-1]


def _git(folder: Path, *arguments: str, stdin: bytes = b"", env: dict[str, str] | None = None) -> Completed:
    argv = ["git", "--no-pager", *(word for setting in _INERT for word in ("-c", setting)), *arguments]
    env = (
        environment()
        | (env or {})
        | {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
    )
    try:
        return process.run(argv, cwd=folder, env=env, stdin=stdin, deadline=Deadline(_TIMEOUT_SECONDS))
    except UnavailableError as error:
        raise UnavailableError(f"{folder} is a Git work tree, so Git must be installed: {error}") from error
