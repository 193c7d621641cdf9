"""Listing a folder: all of it, or the part that is the project (SPEC section 1)."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from attrs import Factory, define

from prc.errors import InputError
from prc.model.change import sha256
from prc.model.tree import Entry
from prc.tree import git

MAX_ENTRIES = 1_000_000
GIT_DATA, DEPENDENCIES, IGNORED, SPECIAL = "git data", "dependencies and caches", "ignored by Git", "special"

_DEPENDENCY_FOLDERS = frozenset(
    {".angular", ".aws-sam", ".build", ".dart_tool", ".expo", ".gradle", ".hg", ".hypothesis", ".mypy_cache"}
    | {".next", ".nox", ".nuxt", ".nyc_output", ".output", ".parcel-cache", ".pnpm-store", ".prc", ".svn"}
    | {
        ".pytest_cache",
        ".ruff_cache",
        ".serverless",
        ".svelte-kit",
        ".terraform",
        ".terragrunt-cache",
        ".tox",
    }
    | {".turbo", ".venv", ".vite", "DerivedData", "Pods", "__pycache__", "bower_components", "node_modules"}
)
# A folder of one of these names holds output only if it has a marker inside it, or beside it.
_MARKED_FOLDERS = {
    "target": ("CACHEDIR.TAG", "../Cargo.toml", "../pom.xml"),
    "build": ("CMakeCache.txt", "../CMakeLists.txt", "../build.gradle", "../build.gradle.kts"),
    "coverage": ("coverage-final.json", "lcov.info", "lcov-report"),
    **dict.fromkeys(("venv", "env", ".env", "virtualenv"), ("pyvenv.cfg", "conda-meta", "bin/activate")),
}


@define
class _Repository:
    """Git's view of one work tree, with paths relative to the root of the walk."""

    prefix: str
    tracked: set[str]
    listed: set[str]
    tracked_folders: set[str]
    listed_folders: set[str]


@define
class Walk:
    """One listing. `files` yields the regular files, and collects everything else as it goes."""

    root: Path
    entries: dict[str, Entry] = Factory(dict)
    omitted: defaultdict[str, list[str]] = Factory(lambda: defaultdict(list))
    git_links: set[str] = Factory(set)
    _seen: int = 0

    def files(self, skip: Collection[str] = ()) -> Iterator[str]:
        """Every regular file that is not in or below `skip`. No rule leaves anything out."""
        pending = [""]
        while pending:
            prefix = pending.pop()
            for item in self._list(prefix):
                path = prefix + item.name
                if path in skip:
                    continue
                if item.is_file(follow_symlinks=False):
                    yield path
                elif self._note(path, item):
                    pending.append(path + "/")

    def project_files(self, in_git: bool) -> Iterator[str]:
        """The regular files of the project."""
        pending = [("", self._ask_git("") if in_git else None, False)]
        unlisted: list[tuple[str, os.DirEntry[str], _Repository]] = []
        while pending:
            prefix, repository, tracked_only = pending.pop()
            items = self._list(prefix)
            if prefix and any(item.name == ".git" for item in items):
                repository, tracked_only = self._ask_nested(prefix), False
            wanted = (repository.tracked if tracked_only else repository.listed) if repository else None
            for item in items:
                path = prefix + item.name
                if item.name == ".git":
                    self.omitted[GIT_DATA].append(path)
                elif item.is_dir(follow_symlinks=False):
                    skipped = tracked_only or _holds_dependencies(item)
                    if skipped and not (repository and path in repository.tracked_folders):
                        self.omitted[DEPENDENCIES].append(path)
                    elif (
                        repository and path not in repository.listed_folders and path not in repository.listed
                    ):
                        unlisted.append((path, item, repository))
                    elif self._note(path, item):
                        pending.append((path + "/", repository, skipped))
                elif wanted is not None and path not in wanted and (item.is_symlink() or item.is_file()):
                    self.omitted[IGNORED].append(path)
                elif item.is_file(follow_symlinks=False):
                    yield path
                else:
                    self._note(path, item)
            if not pending:
                pending, unlisted = self._empty_folders(unlisted), []

    def _empty_folders(
        self, unlisted: list[tuple[str, os.DirEntry[str], _Repository]]
    ) -> list[tuple[str, _Repository | None, bool]]:
        """Git lists no folder that is ignored or empty. Keep those that are only empty."""
        ignored = set()
        for prefix in {repository.prefix for _, _, repository in unlisted}:
            paths = [path[len(prefix) :] for path, _, repository in unlisted if repository.prefix == prefix]
            ignored |= {prefix + path for path in git.ignored(self.root / prefix, paths)}
        self.omitted[IGNORED] += ignored
        return [
            (p + "/", repo, False) for p, item, repo in unlisted if p not in ignored and self._note(p, item)
        ]

    def _list(self, prefix: str) -> list[os.DirEntry[str]]:
        with os.scandir(f"{self.root}/{prefix}") as listing:
            items = list(listing)
        self._seen += len(items)
        if self._seen > MAX_ENTRIES:
            raise InputError(
                f"{self.root} has over {MAX_ENTRIES:,} files and folders; point prc at one project"
            )
        return items

    def _note(self, path: str, item: os.DirEntry[str]) -> bool:
        """Record something that is not a regular file, and tell whether it is a folder."""
        if item.is_dir(follow_symlinks=False):
            self.entries[path] = Entry("folder", item.stat(follow_symlinks=False).st_mode & 0o7777, 0, "")
            return True
        if item.is_symlink():
            text = os.fsencode(os.readlink(item.path))
            self.entries[path] = Entry("link", 0, len(text), sha256(text))
        else:
            self.omitted[SPECIAL].append(path)
        return False

    def _ask_nested(self, prefix: str) -> _Repository | None:
        """A submodule has its own rules. A stray `.git`, as in a copied folder, has none."""
        return self._ask_git(prefix) if git.is_repository(self.root / prefix) else None

    def _ask_git(self, prefix: str) -> _Repository:
        tracked, untracked, links = git.listing(self.root / prefix, sorted(_DEPENDENCY_FOLDERS))
        if prefix:
            tracked, untracked, links = (
                [prefix + path for path in paths] for paths in (tracked, untracked, links)
            )
        self.git_links.update(links)
        folders, known = _folders_of(tracked), set(tracked)
        listed = known.union(untracked) if untracked else known
        return _Repository(prefix, known, listed, folders, folders | _folders_of(untracked))


def _folders_of(paths: list[str]) -> set[str]:
    folders: set[str] = set()
    level = set(paths)
    while level := {path.rpartition("/")[0] for path in level} - folders:
        folders |= level
    return folders


def is_dependency_folder(name: str) -> bool:
    """Whether a folder of this name is always left out of an inventory, unless Git tracks files in it."""
    return name in _DEPENDENCY_FOLDERS


def _holds_dependencies(folder: os.DirEntry[str]) -> bool:
    if is_dependency_folder(folder.name):
        return True
    markers = _MARKED_FOLDERS.get(folder.name)
    return markers is not None and any(os.path.exists(f"{folder.path}/{marker}") for marker in markers)
