"""A `.git` for tests that ask Git about their project, with nothing that their copy does not show.

The real one holds deleted files, messages, authors, stashes, hooks and the addresses of remotes. This one has the
tracked files, the branch's name, HEAD's ID, and the nearest tags at their distance along blank commits.
"""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from prc import process, scratch
from prc.errors import UnavailableError
from prc.inputs import MIB
from prc.model.deadline import Deadline
from prc.model.sandbox import Completed
from prc.model.tree import Entry
from prc.tree import git

MAX_CONTENT_BYTES = 64 * MIB  # a larger project gets the names and IDs of its files, without their bytes
_TIMEOUT_SECONDS = 300
_SIGNATURE = "prc <prc@localhost> 946684800 +0000"
_SETTINGS = (
    *("safe.directory=*", "protocol.allow=never", "core.fsmonitor=false", "core.logAllRefUpdates=false"),
    *("core.bigFileThreshold=1", "core.compression=0", "core.fsync=none", "fastimport.unpackLimit=0"),
)
_NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_NO_LAZY_FETCH": "1"}


def git_files(root: Path, commit: str, entries: Mapping[str, Entry]) -> dict[str, bytes]:
    """The files of the stand-in, by their path below `.git`, for those of `entries` that Git tracks."""
    paths = [path for path in git.tracked(root)[0] if path in entries and entries[path].kind != "folder"]
    branch = _ask(root, "symbolic-ref", "--quiet", "HEAD")
    with scratch.folder() as folder:

        def run(*arguments: str, stdin: str = "") -> str:
            done = _git(root, f"--git-dir={folder}/.git", "--work-tree=.", *arguments, stdin=stdin)
            if not done.ok:
                raise UnavailableError(f"cannot make a .git for the tests: git {process.complaint(done)}")
            return os.fsdecode(done.stdout).strip()

        algorithm = ["--object-format=sha256"] if len(commit) > 40 else []
        _git(folder, "init", "--quiet", "--template=", *algorithm)
        large = ["--info-only"] if sum(entries[path].size for path in paths) > MAX_CONTENT_BYTES else []
        run("update-index", "--add", "--remove", *large, "-z", "--stdin", stdin="\0".join([*paths, ""]))
        tags, tree = dict(_nearest_tags(root)), run("write-tree", "--missing-ok")
        # Git reads the last blank commit wherever the real ID is named, as `git replace` has it.
        blank = f'commit refs/replace/{commit}\ncommitter {_SIGNATURE}\ndata 0\nM 040000 {tree} ""\n\n'
        length = 1 + max((distance for distance, _ in tags.values()), default=0)
        run("fast-import", "--quiet", stdin=length * blank)
        refs = {"HEAD": f"ref: {branch}", branch: commit} if branch else {"HEAD": commit}
        for name, (distance, annotated) in tags.items():
            target = run("rev-parse", f"refs/replace/{commit}~{distance}") if distance else commit
            if annotated:
                tag = f"object {target}\ntype commit\ntag {name}\ntagger {_SIGNATURE}\n\n"
                target = run("hash-object", "-w", "-t", "tag", "--stdin", stdin=tag)
            refs[f"refs/tags/{name}"] = target
        # Each folder is a loose object, which every copy for the tests would write and remove.
        loose = "".join(f"{path.parent.name}{path.name}\n" for path in folder.glob(".git/objects/??/*"))
        run("pack-objects", "--quiet", "--window=0", f"{folder}/.git/objects/pack/pack", stdin=loose)
        run("prune-packed")
        made = (path for path in (folder / ".git").rglob("*") if path.is_file())
        files = {str(path.relative_to(folder / ".git")): path.read_bytes() for path in made}
    return files | {name: os.fsencode(f"{text}\n") for name, text in refs.items()}


def _nearest_tags(root: Path) -> Iterator[tuple[str, tuple[int, bool]]]:
    """The tags that `git describe` names with and without `--tags`: how far each is, and if it is annotated."""
    for flags in (["--tags"], []):
        if described := _ask(root, "describe", "--long", *flags):
            name, distance, _ = described.rsplit("-", 2)
            yield name, (int(distance), not flags)


def _ask(root: Path, *arguments: str) -> str:
    """Git's answer, or nothing where there is no branch or tag to name."""
    done = _git(root, *arguments)
    return os.fsdecode(done.stdout).strip() if done.ok else ""


def _git(folder: Path, *arguments: str, stdin: str = "") -> Completed:
    argv = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    env = {"PATH": os.environ.get("PATH", os.defpath), **_NO_CONFIG}
    return process.run(
        argv, cwd=folder, env=env, stdin=os.fsencode(stdin), deadline=Deadline(_TIMEOUT_SECONDS)
    )
