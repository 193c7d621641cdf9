"""The one function that writes a change: into a fresh, faithful copy of a tree."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from prc.errors import InputError, SourceChangedError, UnavailableError
from prc.model.change import Change, Chmod, Edit
from prc.model.tree import Tree
from prc.paths import is_normal, parents_of
from prc.tree.files import copy_files
from prc.tree.overlay import NEW_FOLDER_MODE, removed_paths
from prc.tree.readers import Readers

_OWNER = 0o700


def write_copy(tree: Tree, change: Change, destination: Path, readers: Readers | None = None) -> None:
    """Create `destination`, of mode 0700, as the tree with the change made. Links are never followed."""
    entries = tree.inventory.entries
    not_copied = removed_paths(entries, change).union(edit.path for edit in change.edits)
    modes = {chmod.path: chmod.mode for chmod in change.operations if isinstance(chmod, Chmod)}
    for path in change.paths:
        if not is_normal(path) or any(p in entries and entries[p].kind != "folder" for p in parents_of(path)):
            raise InputError(f"a change cannot write {path}: the path leaves the project's folders")
    with _disk_errors(tree.root):
        _make_root(destination)
        with Readers() as own:
            files = _lay_out(tree, not_copied, modes, str(destination))
            for _ in (readers or own).map(copy_files, tree.root, files, str(destination)):
                pass
        for edit in change.edits:
            _write(edit, destination)
        for path, entry in reversed(list(entries.items())):  # read-only folders last, and deepest first
            if entry.kind == "folder" and entry.mode & _OWNER != _OWNER and path not in not_copied:
                os.chmod(destination / path, entry.mode)


def _make_root(destination: Path) -> None:
    _make_folder(str(destination), _OWNER)
    if destination.stat().st_mode & 0o777 != _OWNER:
        raise UnavailableError(
            f"the file system of {destination} does not keep permission bits, as a Windows drive under "
            "WSL does not. Put candidates on another one, with --candidate-root or PRC_STATE_DIR"
        )


@contextlib.contextmanager
def _disk_errors(source: Path) -> Iterator[None]:
    """Turn what a disk refuses into an error with the way out."""
    try:
        yield
    except FileNotFoundError as error:
        raise SourceChangedError(f"{error.filename} went away while prc was copying; run it again") from error
    except FileExistsError as error:
        raise UnavailableError(
            f"{error.filename} exists already. If names in the project differ only in letter case, "
            "put candidates on a case-sensitive file system"
        ) from error
    except OSError as error:
        if Path(error.filename or "/").is_relative_to(source):
            raise InputError(f"cannot read {error.filename}: {error.strerror}. Make it readable") from error
        raise UnavailableError(
            f"cannot write the copy at {error.filename}: {error.strerror}. Free space, or copy elsewhere"
        ) from error


def _lay_out(
    tree: Tree, skip: set[str], modes: dict[str, int], destination: str
) -> Iterator[tuple[str, int, int]]:
    """Make the folders and links, and yield each file to copy once its folder is there."""
    unmasked = set()  # modes that creation alone was seen to give; a parent's setgid bit would change that
    inherits = False
    for path, (kind, mode, size, _) in tree.inventory.entries.items():
        if path in skip:
            continue
        if kind == "file":
            yield path, modes.get(path, mode), size
        elif kind == "folder":
            folder, mode = f"{destination}/{path}", mode | _OWNER
            inherits = inherits or bool(mode & stat.S_ISGID)
            os.mkdir(folder, mode)
            if inherits or mode not in unmasked:
                if stat.S_IMODE(os.stat(folder).st_mode) == mode:
                    unmasked.add(mode)
                else:
                    os.chmod(folder, mode)
        else:
            os.symlink(os.readlink(tree.root / path), f"{destination}/{path}")


def _make_folder(path: str, mode: int) -> None:
    os.mkdir(path, _OWNER)
    os.chmod(path, mode)  # neither the umask nor a parent's setgid bit has a say


def _write(edit: Edit, destination: Path) -> None:
    for parent in parents_of(edit.path):
        if not os.path.lexists(destination / parent):
            _make_folder(str(destination / parent), NEW_FOLDER_MODE)
    with open(destination / edit.path, "xb") as file:
        file.write(edit.content)
        file.flush()
        os.fchmod(file.fileno(), edit.mode)
