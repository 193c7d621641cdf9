"""Writing commits that no ref names yet, without touching the work tree or the index."""

import itertools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from prc import scratch
from prc.deliver.repository import Repository
from prc.errors import PolicyError
from prc.paths import name_of, parents_of
from prc.text import listing

_NO_IDENTITY = "prc", "prc@localhost"
_SCRATCH_REF = b"refs/prc/unnamed"
_PLAIN, _EXECUTABLE = "100644", "100755"
# The scratch index runs no hook, and is a plain one whatever the user's own is.
_OFF = ("core.fsmonitor", "core.splitIndex", "core.sparseCheckout", "core.ignoreStat")
_SETTINGS = (f"core.hooksPath={os.devnull}", *(f"{name}=false" for name in _OFF))

Content = Callable[[], bytes]  # made when it is needed, since a file can have thousands of versions


class Commit(NamedTuple):
    """A message, and the files that change, as the work tree would hold them. None removes one."""

    message: str
    files: Mapping[str, Content | None]


class Objects:
    """Commits on top of `base`, which change only `paths`."""

    def __init__(self, repository: Repository, base: str, paths: Iterable[str]) -> None:
        self._git, self.base, self._prefix = repository, base, repository.prefix
        self._paths = {self._prefix + path for path in paths}
        self._tree = _entries(repository.do("ls-tree", "-r", "-z", "--full-tree", base), 2)

    def differing(self, files: Mapping[str, Content | None]) -> list[str]:
        """Those of the files that the base does not hold in this version. None is a file that is absent."""
        blobs = self._blobs({path: [content] for path, content in files.items() if content}, store=False)

        def differs(path: str) -> bool:
            mode, blob = self._tree.get(self._prefix + path, (_PLAIN, None))
            covered = any(parent in self._tree for parent in parents_of(self._prefix + path))
            return covered or mode not in (_PLAIN, _EXECUTABLE) or blob != blobs.get(path, [None])[0]

        return [path for path in files if differs(path)]

    def write(self, commits: Sequence[Commit], executable: Mapping[str, bool]) -> list[str]:
        """The IDs of the commits. A file keeps its mode unless `executable` names it."""
        versions: dict[str, list[Content]] = {}
        for path, content in (item for commit in commits for item in commit.files.items()):
            versions.setdefault(path, []).extend([content] if content else [])
        blobs = {path: iter(ids) for path, ids in self._blobs(versions, store=True).items()}
        people = os.fsencode("author {}\ncommitter {}\n".format(*map(self._person, ("AUTHOR", "COMMITTER"))))
        stream = []
        for mark, commit in enumerate(commits, 1):
            message = commit.message.encode()
            stream += [
                b"commit %s\nmark :%d\n%sdata %d\n%s\n" % (_SCRATCH_REF, mark, people, len(message), message)
            ]
            stream += [f"from {self.base}\n".encode()] if mark == 1 else []
            for path, content in commit.files.items():
                verb = f"M {self._mode(path, executable)} {next(blobs[path])}" if content else "D"
                stream += [verb.encode() + b' "%s"\n' % _escaped(self._prefix + path)]
            stream += [b"\nget-mark :%d\n" % mark]
        stream += [b"reset %s\n\ndone\n" % _SCRATCH_REF]  # an empty branch is never written
        return self._git.do("fast-import", "--quiet", "--done", stdin=b"".join(stream)).split()

    def merge(self, tip: str, message: str) -> str:
        """The commit that `git merge --no-ff` makes of a branch that starts at the base."""
        env: dict[str, str] = {}
        for role in ("AUTHOR", "COMMITTER"):
            name, _, rest = self._person(role).partition(" <")
            env |= _identity(role, name, rest.partition(">")[0])
        arguments = (f"{tip}^{{tree}}", "-p", self.base, "-p", tip)
        return self._git.do("commit-tree", *arguments, stdin=message.encode(), env=env)

    def _person(self, role: str) -> str:
        """Who the user has told Git that they are. Git's guess from the host's name is never published."""
        question = ("var", f"GIT_{role}_IDENT")
        configured = self._git.ask("-c", "user.useConfigOnly=true", *question)
        return configured or self._git.do(*question, env=_identity(role, *_NO_IDENTITY))

    def _mode(self, path: str, executable: Mapping[str, bool]) -> str:
        if path in executable:
            return _EXECUTABLE if executable[path] else _PLAIN
        return self._tree.get(self._prefix + path, (_PLAIN,))[0]

    def _blobs(self, versions: Mapping[str, Sequence[Content]], *, store: bool) -> dict[str, list[str]]:
        """The blob of each version, after the line-ending rules and clean filters that `git add` applies.

        Each round adds one version of every file, in a scratch work tree with an index of its own.
        """
        blobs: dict[str, list[str]] = {path: [] for path in versions}
        with scratch.folder() as folder:
            stage = _ScratchIndex(self._git, folder)
            stage.load(
                {p: e for p, e in self._tree.items() if p in self._paths or name_of(p) == ".gitattributes"}
            )
            for number, contents in enumerate(itertools.zip_longest(*versions.values()), 1):
                due = {path: content for path, content in zip(versions, contents, strict=True) if content}
                added = stage.add(
                    {self._prefix + path: content for path, content in due.items()}, number, store
                )
                if refused := [path for path in due if self._prefix + path not in added]:
                    raise PolicyError(f"Git does not allow the name {listing(refused)}")
                for path in due:
                    blobs[path].append(added[self._prefix + path][1])
        return blobs


class _ScratchIndex:
    """A scratch work tree and index over the repository's own objects."""

    def __init__(self, repository: Repository, folder: Path) -> None:
        self._git, self._tree = repository, folder / "tree"
        self._tree.mkdir()
        # Git stores a file as it is when its filter fails, and the filter may be what encrypts it.
        keys = repository.ask("config", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process)$") or ""
        self._settings = [
            *_SETTINGS,
            *(f"{key.rpartition('.')[0]}.required=true" for key in keys.splitlines()),
        ]
        self._env = {
            "GIT_DIR": str(repository.git_folder),
            "GIT_WORK_TREE": str(self._tree),
            "GIT_INDEX_FILE": str(folder / "index"),
        }

    def load(self, entries: Mapping[str, tuple[str, str]]) -> None:
        rows = "".join(f"{mode} {blob}\t{path}\0" for path, (mode, blob) in entries.items())
        self._do("update-index", "-z", "--index-info", stdin=rows)

    def add(self, files: Mapping[str, Content], number: int, store: bool) -> dict[str, tuple[str, str]]:
        for path, content in files.items():
            file = self._tree / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content())
            os.utime(file, (number, number))  # Git skips a file whose size and time are as before
        flags = ["--add", "--replace", *([] if store else ["--info-only"])]
        self._do("update-index", *flags, "-z", "--stdin", stdin="".join(f"{path}\0" for path in files))
        return _entries(self._do("ls-files", "--stage", "-z"), 1)

    def _do(self, *arguments: str, stdin: str = "") -> str:
        settings = (word for setting in self._settings for word in ("-c", setting))
        return self._git.do(*settings, *arguments, stdin=os.fsencode(stdin), env=self._env, cwd=self._tree)


def _identity(role: str, name: str, email: str) -> dict[str, str]:
    return {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": email}


def _entries(rows: str, blob_column: int) -> dict[str, tuple[str, str]]:
    """The mode and blob of each path that `ls-tree` or `ls-files` lists."""
    split = (row.partition("\t") for row in rows.split("\0")[:-1])
    return {path: (facts[:6], facts.split()[blob_column]) for facts, _, path in split}


def _escaped(path: str) -> bytes:
    return b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
