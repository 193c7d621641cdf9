"""Listing a folder: all of it, or the part that is the project (SPEC section 1)."""

import functools
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from attrs import Factory, define

from prc import inputs
from prc.errors import InputError
from prc.globs import IgnoreRules
from prc.model.change import sha256
from prc.model.tree import Entry
from prc.tree import git

MAX_ENTRIES = 1_000_000
GIT_DATA, DEPENDENCIES, IGNORED, SPECIAL = "git data", "dependencies and caches", "ignored by Git", "special"

_DEPENDENCY_FOLDERS = {
    *(".angular", ".aws-sam", ".build", ".dart_tool", ".expo", ".gradle", ".hg", ".hypothesis"),
    *(".mypy_cache", ".next", ".nox", ".nuxt", ".nyc_output", ".output", ".parcel-cache", ".pnpm-store"),
    *(".prc", ".pytest_cache", ".ruff_cache", ".serverless", ".svelte-kit", ".svn", ".terraform"),
    *(".terragrunt-cache", ".tox", ".turbo", ".venv", ".vite", "DerivedData", "Pods", "__pycache__"),
    *("bower_components", "node_modules"),
}
# A folder of one of these names holds output only if it has a marker inside it, or beside it.
_MARKED_FOLDERS = {
    "target": ("CACHEDIR.TAG", "../Cargo.toml", "../pom.xml"),
    "build": ("CMakeCache.txt", "../CMakeLists.txt", "../build.gradle", "../build.gradle.kts"),
    "coverage": ("coverage-final.json", "lcov.info", "lcov-report"),
    **dict.fromkeys(("venv", "env", ".env", "virtualenv"), ("pyvenv.cfg", "conda-meta", "bin/activate")),
}


_IgnoreFiles = tuple[tuple[str, IgnoreRules], ...]  # each with the prefix of its folder, nearest first


class _Tracked(NamedTuple):
    """One work tree, with paths relative to the root of the walk."""

    prefix: str
    tracked: set[str]  # files, and the folders that hold them


class _Folder(NamedTuple):
    """A folder that is yet to be listed."""

    prefix: str  # its path and a slash
    repository: _Tracked | None
    tracked_only: bool  # it is a dependency folder, or lies in one
    ignore_files: _IgnoreFiles = ()  # outside a repository, where Git cannot be asked


class _Untracked(NamedTuple):
    """An entry that is part of the project unless Git ignores it."""

    path: str
    item: os.DirEntry[str]
    repository: _Tracked


@define
class Walk:
    """One listing. `files` yields the regular files, and collects everything else as it goes."""

    root: Path
    entries: dict[str, Entry] = Factory(dict)
    omitted: defaultdict[str, list[str]] = Factory(lambda: defaultdict(list))
    git_links: set[str] = Factory(set)
    _seen: int = 0
    _pending: list[_Folder] = Factory(list)
    _untracked: dict[str, list[_Untracked]] = Factory(dict)  # by the prefix of their repository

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
        """The regular files of the project. Git is asked about what it does not track, a level at a time."""
        self._pending.append(_Folder("", self._ask_git("") if in_git else None, tracked_only=False))
        while self._pending:
            while self._pending:
                yield from self._project_folder(*self._pending.pop())
            while self._untracked:
                yield from self._not_ignored(*self._untracked.popitem())

    def _not_ignored(self, prefix: str, untracked: list[_Untracked]) -> Iterator[str]:
        ignored = git.ignored(self.root / prefix, [entry.path.removeprefix(prefix) for entry in untracked])
        for path, item, repository in untracked:
            if path.removeprefix(prefix) in ignored:
                self.omitted[IGNORED].append(path)
            elif item.is_file(follow_symlinks=False):
                yield path
            elif self._note(path, item):
                self._pending.append(_Folder(path + "/", repository, tracked_only=False))

    def _project_folder(
        self, prefix: str, repository: _Tracked | None, tracked_only: bool, ignore_files: _IgnoreFiles
    ) -> Iterator[str]:
        items = self._list(prefix)
        if prefix and ".git" in [item.name for item in items]:
            repository, tracked_only = self._ask_nested(prefix), False
        if repository is None and (self.root / prefix / ".gitignore").is_file():
            ignore_files = ((prefix, _read_rules(self.root / prefix / ".gitignore")), *ignore_files)
        for item in items:
            path = prefix + item.name
            is_file = item.is_file(follow_symlinks=False)
            skipped = tracked_only or (not is_file and _holds_dependencies(item))
            is_tracked = repository is not None and path in repository.tracked
            if item.name == ".git":
                self.omitted[GIT_DATA].append(path)
            elif skipped and not is_tracked:
                self.omitted[DEPENDENCIES].append(path)
            elif repository and not is_tracked:
                self._untracked.setdefault(repository.prefix, []).append(_Untracked(path, item, repository))
            elif ignore_files and not repository and _is_ignored(ignore_files, path, item):
                self.omitted[IGNORED].append(path)
            elif is_file:
                yield path
            elif self._note(path, item):
                self._pending.append(_Folder(path + "/", repository, skipped, ignore_files))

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
            self.entries[path] = _folder_entry(item.stat(follow_symlinks=False).st_mode & 0o7777)
            return True
        if item.is_symlink():
            text = os.fsencode(os.readlink(item.path))
            self.entries[path] = Entry("link", 0, len(text), sha256(text))
        else:
            self.omitted[SPECIAL].append(path)
        return False

    def _ask_nested(self, prefix: str) -> _Tracked | None:
        """A submodule has its own rules. A stray `.git`, as in a copied folder, has none."""
        return self._ask_git(prefix) if git.is_repository(self.root / prefix) else None

    def _ask_git(self, prefix: str) -> _Tracked:
        paths, links = git.tracked(self.root / prefix)
        paths = [prefix + path for path in paths] if prefix else paths
        self.git_links.update(prefix + path for path in links)
        return _Tracked(prefix, _folders_of(paths).union(paths))


def _read_rules(file: Path) -> IgnoreRules:
    data = inputs.read_bytes(file, "ignore file", 4 * inputs.MIB)
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell's `>` writes it
    text = data.decode("utf-16", "replace") if is_wide else data.decode("utf-8-sig", "surrogateescape")
    return IgnoreRules(text.replace("\r\n", "\n").split("\n"))


def _is_ignored(ignore_files: _IgnoreFiles, path: str, item: os.DirEntry[str]) -> bool:
    is_folder = item.is_dir(follow_symlinks=False)
    answers = (
        rules.ignores(path.removeprefix(prefix), is_folder=is_folder) for prefix, rules in ignore_files
    )
    return next((answer for answer in answers if answer is not None), False)


@functools.cache
def _folder_entry(mode: int) -> Entry:
    return Entry("folder", mode, 0, "")


def _folders_of(paths: list[str]) -> set[str]:
    folders: set[str] = set()
    level: Iterable[str] = paths
    while level := {path.rpartition("/")[0] for path in level} - folders:
        folders.update(level)
    return folders


def is_dependency_folder(name: str) -> bool:
    """Whether a folder of this name is always left out of an inventory, unless Git tracks files in it."""
    return name in _DEPENDENCY_FOLDERS


def _holds_dependencies(folder: os.DirEntry[str]) -> bool:
    if is_dependency_folder(folder.name):
        return folder.is_dir(follow_symlinks=False)
    markers = _MARKED_FOLDERS.get(folder.name)
    if markers is None or not folder.is_dir(follow_symlinks=False):
        return False
    return any(os.path.exists(f"{folder.path}/{marker}") for marker in markers)
