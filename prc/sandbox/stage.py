"""What one job sees, laid out in a private folder. Every runtime mounts just this."""

import os
import posixpath
import secrets
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from attrs import frozen

from prc.errors import InputError, UnavailableError
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Job
from prc.model.tree import Entry
from prc.paths import is_normal, parents_of
from prc.tree.workbench import Copy

USER_NAME = "prc"
STARTED = ".prc-started"  # made inside the sandbox, to tell its own failure from the command's
_MAX_STAND_INS = 100  # that are mounts; the others can be written only in a writable copy
_SPARE_USERS = range(60706, 61184)  # neither distributions nor systemd give these out


class Bind(NamedTuple):
    """A host path, and where the job sees it."""

    source: Path
    target: Path
    writable: bool = False


@frozen
class Additions:
    """What a job's copy has besides the files of its inventory."""

    links: Mapping[str, Path]
    image_copy: Path | None  # which the links' targets may lead back to, and so must show the job's packages
    git: Mapping[str, bytes]  # the files below `.git`
    folders: Sequence[str]  # empty and writable


@frozen
class StagedJob:
    """A job that is ready to run."""

    folder: Path
    copy: Path  # of the tree
    workspace: Path
    entries: Mapping[str, Entry]  # of the workspace
    binds: Sequence[Bind]  # outermost first
    user: tuple[int, int]
    network: bool
    given_bytes: int  # what its writable folders held before it started

    def started(self) -> bool:
        """Whether the sandbox got as far as starting the command."""
        return os.path.lexists(self.folder / "out" / STARTED)

    def bytes_written(self) -> int:
        """How much the job has added to the host folders that it can write."""
        return _writable_bytes(self.binds) - self.given_bytes

    def outputs(self) -> dict[str, bytes]:
        """The regular files that the job left. Call it only once the job has ended."""
        out = self.folder / "out"
        out.chmod(0o700)
        return {
            os.path.relpath(path, out): Path(path).read_bytes()
            for path, status in _contents(out)
            if stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK) and path != str(out / STARTED)
        }


class _Prepared(NamedTuple):
    """What is known of a copy that has its additions."""

    user: tuple[int, int]
    stand_ins: list[str]  # the empty folders that a job can write


def lay_out(
    folder: Path,
    copy: Copy,
    job: Job,
    workspace: Path,
    shared: Sequence[Bind],
    hidden: Sequence[Path],
    additions: Additions,
) -> StagedJob:
    """Fill `folder` for the job, and make the additions to its copy of the tree if that is new."""
    tree, entries = copy.root, copy.entries
    copy.prepared = copy.prepared or _prepare(tree, workspace, shared, additions)
    user, stand_ins = copy.prepared
    # Nothing in a read-only copy is ever writable, so it can serve the next job.
    own = [
        Bind(shutil.copytree(tree / path, folder / f"stand-in-{n}"), workspace / path, True)
        for n, path in enumerate(() if job.writable else stand_ins)
    ]
    _write_files(folder / "in", job.inputs)
    replaced = [
        Bind(folder / f"replaced-{n}", workspace / path, job.writable) for n, path in enumerate(job.replaced)
    ]
    for bind, files in zip(replaced, job.replaced.values(), strict=True):
        _write_files(bind.source, files)
    (folder / "out").mkdir()
    (folder / "passwd").write_text(f"{USER_NAME}:x:{user[0]}:{user[1]}::/tmp:/bin/sh\n")
    (folder / "group").write_text(f"{USER_NAME}:x:{user[1]}:\n")
    lent = [_readable(bind, folder / f"lent-{n}", user) for n, bind in enumerate(dict.fromkeys(shared))]
    masks = list(_masks(folder, shared, hidden, workspace))
    _give(folder, user)
    binds = [
        *lent,
        *replaced,
        *own,
        *masks,
        *(_over_image(tree, entries, additions.image_copy) if additions.image_copy else ()),
        Bind(tree, workspace, job.writable),
        Bind(folder / "in", Path(INPUT_FOLDER)),
        Bind(folder / "out", Path(OUTPUT_FOLDER), writable=True),
        *(Bind(folder / name, Path("/etc", name)) for name in ("passwd", "group")),
    ]
    binds.sort(key=lambda bind: len(bind.target.parts))
    return StagedJob(folder, tree, workspace, entries, binds, user, job.network, _writable_bytes(binds))


def _prepare(tree: Path, workspace: Path, shared: Sequence[Bind], additions: Additions) -> _Prepared:
    stand_ins, user = _add(tree, additions)[:_MAX_STAND_INS], _user()
    for bind in shared:
        if bind.target.is_relative_to(workspace):
            _make_mount_point(tree, bind.target.relative_to(workspace), bind.source.is_dir())
    _give(tree.parent, user)
    return _Prepared(user, stand_ins)


def _user() -> tuple[int, int]:
    """The caller, or for root a spare user: the kernel counts processes by user, and never root's."""
    if os.geteuid():
        return os.geteuid(), os.getegid()
    spare = secrets.choice(_SPARE_USERS)
    return spare, spare


def _give(folder: Path, user: tuple[int, int]) -> None:
    if user[0] != os.geteuid():
        for path, _ in _contents(folder):
            os.lchown(path, *user)


def _add(tree: Path, additions: Additions) -> list[str]:
    """Make the additions that have a place in this copy, and return the empty folders among them."""

    def has_place(path: str) -> bool:
        parents = [tree / parent for parent in parents_of(path)]
        usable = all(p.is_dir() and not p.is_symlink() and os.access(p, os.W_OK) for p in parents)
        return usable and not os.path.lexists(tree / path)

    if additions.git:
        _write_files(tree / ".git", additions.git)
    for path, target in additions.links.items():
        if has_place(path):
            (tree / path).symlink_to(target)
    empty = list(filter(has_place, additions.folders))
    for path in empty:
        (tree / path).mkdir()
    return empty


def _over_image(tree: Path, entries: Mapping[str, Entry], image_copy: Path) -> Iterator[Bind]:
    """Cover all of each inner package of the image's copy, except its own `node_modules`."""
    packages = {posixpath.dirname(path) for path in entries if path.endswith("/package.json")}
    outermost = {folder for folder in packages if packages.isdisjoint(parents_of(folder))}
    for path, entry in entries.items():
        if posixpath.dirname(path) in outermost and entry.kind != "link":
            yield Bind(tree / path, image_copy / path)


def visible(entries: Mapping[str, Entry], hidden: Sequence[Path], workspace: Path) -> dict[str, Entry]:
    """Leave out hidden paths, and bytecode: Python would run it in place of a changed source."""
    unseen = tuple(f"{path.relative_to(workspace)}/" for path in hidden if workspace in path.parents)
    return {
        path: entry
        for path, entry in entries.items()
        if "/__pycache__/" not in f"/{path}/" and not f"{path}/".startswith(unseen)
    }


def _write_files(folder: Path, inputs: Mapping[str, bytes]) -> None:
    folder.mkdir()
    for name, content in inputs.items():
        if not is_normal(name):
            raise InputError(f"the name of a job's input must be a relative path, not {name!r}")
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        file.chmod(0o700)


def _readable(bind: Bind, spare: Path, user: tuple[int, int]) -> Bind:
    """Root runs jobs as someone else, who needs a copy of what is private."""
    try:
        if user[0] == os.geteuid() or bind.source.stat().st_mode & stat.S_IROTH:
            return bind
        if bind.source.is_dir():
            shutil.copytree(bind.source, spare, symlinks=True)
        else:
            shutil.copy(bind.source, spare)
    except OSError as error:
        raise UnavailableError(f"cannot show {bind.source} in the sandbox: {error}") from error
    return bind._replace(source=spare)


def _make_mount_point(tree: Path, path: Path, is_folder: bool) -> None:
    point = tree / path
    if any((tree / step).is_symlink() for step in [*parents_of(str(path)), str(path)]):
        raise UnavailableError(f"cannot mount {path} in the sandbox: the way there is a link")
    try:
        (point if is_folder else point.parent).mkdir(parents=True, exist_ok=True)
        if not point.exists():
            point.touch()
    except OSError as error:
        raise UnavailableError(f"cannot mount {path} in the sandbox: {error.strerror}") from error


def _masks(folder: Path, shared: Sequence[Bind], hidden: Sequence[Path], workspace: Path) -> Iterator[Bind]:
    """Cover each hidden path that a shared folder would show with an empty file or folder."""
    covered = {}
    for bind in shared:
        source = bind.source.resolve()
        for path in hidden:
            if source in path.parents and path.exists():
                covered[bind.target / path.relative_to(source)] = path.is_dir()
    for number, (target, is_folder) in enumerate(covered.items()):
        if target != workspace and not any(parent in covered for parent in target.parents):
            empty = folder / f"mask-{number}"
            empty.mkdir() if is_folder else empty.touch()
            for bind in shared:
                if target in bind.target.parents:
                    _make_mount_point(empty, bind.target.relative_to(target), bind.source.is_dir())
            yield Bind(empty, target)


def _contents(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Everything below a folder that may be changing, following no link."""
    for parent, folders, files, fd in os.fwalk(folder):
        for name in (*folders, *files):
            try:
                yield f"{parent}/{name}", os.stat(name, dir_fd=fd, follow_symlinks=False)
            except OSError:
                continue


def _writable_bytes(binds: Sequence[Bind]) -> int:
    files = (status for bind in binds if bind.writable for _, status in _contents(bind.source))
    return sum(max(status.st_size, 4096) for status in files)
