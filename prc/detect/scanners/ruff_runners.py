"""Running ruff so that it finds the baseline's configs by its own lookup, whichever tree it checks.

With `--config`, the patterns of an extended config would start at the wrong folder.
"""

import contextlib
import os
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from attrs import frozen

from prc import scratch
from prc.detect.scanners.adapter import without_ignored_files
from prc.detect.scanners.program import ScannerProgram, relative_to
from prc.detect.scanners.python_adapter import Sandboxed
from prc.detect.scanners.ruff_config import NAMES, RuffScope
from prc.languages.python.nearby import nearby
from prc.model.deadline import Deadline
from prc.model.sandbox import INPUT_FOLDER, Completed
from prc.model.tree import Tree
from prc.paths import name_of
from prc.tree.snapshot import part_of

_EXITS = (0, 1)
_NOT_PACKAGES = ("__pycache__", "node_modules")


class RuffOutput(NamedTuple):
    """How ruff ended, and the project's path for each path that it printed."""

    done: Completed
    path_of: Callable[[str], str]


class Surroundings:
    """What ruff reads besides the files that it checks, as the baseline has it."""

    def __init__(self, baseline: Tree, scopes: Mapping[str, RuffScope]) -> None:
        self.baseline, root = baseline, baseline.root
        configs = {file for scope in scopes.values() for file in scope.files}
        self.outside = sorted(file for file in configs if not file.is_relative_to(root))
        self.inside = {str(file.relative_to(root)) for file in configs.difference(self.outside)}
        omitted = (path for paths in baseline.inventory.omitted.values() for path in paths)
        # Import sorting takes an ignored package or module for the project's own.
        self.ignored = [
            path
            for path in omitted
            if name_of(path).removesuffix(".py").isidentifier() and name_of(path) not in _NOT_PACKAGES
        ]

    def differences(self, tree: Tree) -> list[str]:
        """The configs that the tree adds, changes or lacks."""
        old, new = self.baseline.inventory.entries, tree.inventory.entries
        named = {path for entries in (old, new) for path in entries if path.endswith(NAMES)}
        configs = {path for path in named if name_of(path) in NAMES} | self.inside
        return sorted(path for path in configs if old.get(path) != new.get(path) or path not in old)


@frozen
class OnHost:
    """A ruff that the operator installed. It sees a copy through links, laid out like the original."""

    program: ScannerProgram
    around: Surroundings

    def run(
        self, tree: Tree, files: Collection[str], arguments: Sequence[str], deadline: Deadline
    ) -> RuffOutput:
        """Run it at the top of the tree."""
        with self._view(tree) as cwd:
            done = self.program.run(arguments, deadline, cwd=cwd, exits=_EXITS)
        return RuffOutput(done, lambda reported: relative_to(cwd, reported))

    @contextlib.contextmanager
    def _view(self, tree: Tree) -> Iterator[Path]:
        root = self.around.baseline.root
        restored = [] if tree.root == root else [*self.around.differences(tree), *self.around.ignored]
        if tree.root == root or not (restored or self.around.outside):
            yield tree.root
            return
        top = Path(os.path.commonpath([root, *self.around.outside]))
        with scratch.folder() as folder:
            real, view = top, folder.resolve() / "view"
            for name in root.relative_to(top).parts:
                view.mkdir()
                for sibling in set(os.listdir(real)) - {name}:
                    (view / sibling).symlink_to(real / sibling)
                real, view = real / name, view / name
            _link(view, tree.root, root, [path.split("/") for path in restored])
            yield view


def _link(view: Path, copy: Path, original: Path, restored: list[list[str]]) -> None:
    """Make a folder that shows the copy, except for the restored paths, where it shows the original."""
    view.mkdir()
    for name in {*(os.listdir(copy) if copy.is_dir() else ()), *(parts[0] for parts in restored)}:
        below = [parts[1:] for parts in restored if parts[0] == name]
        if not below:
            (view / name).symlink_to(copy / name)
        elif all(below):
            _link(view / name, copy / name, original / name, below)
        elif os.path.lexists(original / name):
            (view / name).symlink_to(original / name)


@frozen
class InSandbox:
    """A ruff that the project installed. Its throwaway copy gets the baseline's configs."""

    program: Sandboxed
    around: Surroundings

    def run(
        self, tree: Tree, files: Collection[str], arguments: Sequence[str], deadline: Deadline
    ) -> RuffOutput:
        """Run it at the top of as much of the tree as it reads for these files."""
        baseline, changed = self.around.baseline, self.around.differences(tree)
        inputs = {path: baseline.read(path) for path in changed if baseline.inventory.has_file(path)}
        # An ignored path may be there already and read-only, as an environment named `venv` is.
        stand_ins = (
            ("[ -e {0} ] || touch {0}" if path.endswith(".py") else "mkdir -p {0}").format(
                shlex.quote(f"./{path}")
            )
            for path in self.around.ignored
        )
        # Ruff follows a .gitignore only in a repository.
        steps = [f"rm -f -- {shlex.join(changed)}", f"cp -R {INPUT_FOLDER}/. .", *stand_ins, "mkdir -p .git"]
        script = "".join(f"{step} || exit 2\n" for step in steps) + 'exec "$@"'  # 1 would pass for findings
        part = part_of(tree, nearby(tree, files) | self.around.inside)
        with without_ignored_files(part, baseline) as copy:
            result = self.program.run(
                copy,
                arguments,
                deadline,
                exits=_EXITS,
                prefix=("sh", "-c", script, "sh"),
                inputs=inputs,
                mounts=self.around.outside,
                writable=True,
            )
        return RuffOutput(result.process, lambda reported: relative_to(Path(result.workspace), reported))
