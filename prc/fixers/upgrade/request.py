"""What each lock tool is asked."""

from collections.abc import Callable, Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from prc.model.finding import Dependency
from prc.model.tree import Tree
from prc.paths import name_of

Files = Mapping[str, bytes]


class LockRequest(NamedTuple):
    """One package to upgrade in one lock file."""

    path: str
    text: str  # of the lock, with LF line endings
    current: str
    wanted: Dependency
    folder: Path
    tree: Tree
    # Runs a command that needs a program, in the lock's folder, after the inputs below `project/` were copied
    # there. It returns the job's outputs, with the new lock as `lock`.
    run: Callable[[str, Sequence[str], Files], Files]

    @property
    def lock_input(self) -> str:
        """The name of the input that takes the lock's place."""
        return f"project/{name_of(self.path)}"


def probe(name: str) -> bytes:
    """A program that runs in the sandbox."""
    return (resources.files("prc.fixers.upgrade") / "probes" / name).read_bytes()
