"""Finding a scanner's program, and running it on the host."""

import os
import re
import shutil
import sys
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from prc import process
from prc.errors import InputError, UnavailableError
from prc.inputs import parse_json
from prc.model.deadline import Deadline
from prc.model.sandbox import Completed

# Variables that would change a scanner's rules or output, or load code into it.
_SETTINGS = ("RUFF_", "SEMGREP_", "PMD_", "OSV_", "NODE_OPTIONS", "PYTHONPATH", "CLASSPATH", "FORCE_COLOR")
_FIXED = {"PYTHONUTF8": "1", "SEMGREP_ENABLE_VERSION_CHECK": "0", "SEMGREP_SEND_METRICS": "off"}
_ARGUMENT_BYTES = 100_000  # well under every system's limit for one command


@frozen
class ScannerProgram:
    """A scanner's executable, and the folders outside the project in which it finds others."""

    path: Path
    search_path: str

    def run(
        self,
        arguments: Sequence[str],
        deadline: Deadline,
        *,
        cwd: Path | None = None,
        exits: Container[int] = (0,),
        env: Mapping[str, str] | None = None,
    ) -> Completed:
        """Run it, and raise `UnavailableError` unless it ends with one of `exits`."""
        kept = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
        settings = {**kept, "PATH": self.search_path, **_FIXED, **(env or {})}
        done = process.run([str(self.path), *arguments], deadline=deadline, cwd=cwd, env=settings)
        if done.ending != "exited" or done.exit_code not in exits:
            raise UnavailableError(f"{self.path.name} {process.complaint(done)}")
        return done

    def version(self, deadline: Deadline) -> str:
        """The version that it states."""
        said = self.run(["--version"], deadline, cwd=Path("/")).stdout.decode(errors="replace")
        return match[0] if (match := re.search(r"\d+(?:\.\d+)+", said)) else ""


def find_program(name: str, install: str, project: Path | None) -> ScannerProgram:
    """The first of `find_programs`."""
    return find_programs(name, install, project)[0]


def find_programs(name: str, install: str, project: Path | None) -> list[ScannerProgram]:
    """The programs of that name on PATH or beside this Python, but never one that the project brings.

    The environment that prc runs from, or that the operator activated, is theirs wherever it lies.
    """
    chosen = (os.path.dirname(sys.executable), os.path.join(os.environ.get("VIRTUAL_ENV", "."), "bin"))
    folders = [path for path in (*os.get_exec_path(), os.path.dirname(sys.executable)) if os.path.isabs(path)]

    def is_outside(path: str) -> bool:
        return project is None or _ancestor(project, Path(path).resolve()) is None

    found = list(dict.fromkeys(path for folder in folders if (path := shutil.which(name, path=folder))))
    allowed = [
        p for p in found if os.path.dirname(p) in chosen or all(map(is_outside, (p, os.path.dirname(p))))
    ]
    if allowed:
        return [ScannerProgram(Path(path), os.pathsep.join(filter(is_outside, folders))) for path in allowed]
    if found:
        raise UnavailableError(
            f"{found[0]} lies inside the project, and prc runs none of a project's programs on the host. "
            f"Activate its environment, or install {name} outside it: {install}"
        )
    raise UnavailableError(f"{name} is not installed, or not on PATH. Install it: {install}")


def relative_to(folder: Path, reported: str) -> str:
    """A path in a scanner's report, from the folder that it ran in. It may spell that folder another way."""
    if reported.startswith(prefix := os.path.join(folder, "")):
        return reported.removeprefix(prefix)
    if spelling := _ancestor(folder, Path(reported)):
        return Path(reported).relative_to(spelling).as_posix()
    raise UnavailableError(f"a scanner that ran in {folder} reported on {reported}, which lies outside it")


def _ancestor(folder: Path, path: Path) -> Path | None:
    """The start of `path` that names the folder. Names alone cannot tell, where letter case is folded."""
    return next(
        (step for step in (path, *path.parents) if os.path.exists(step) and step.samefile(folder)), None
    )


def report_of(name: str, done: Completed, output: bytes | None = None) -> Any:
    """The JSON that a scanner printed, or wrote to `output`."""
    try:
        return parse_json(done.stdout if output is None else output, name, unique_keys=False)
    except InputError:
        raise UnavailableError(f"{name} gave no report and {process.complaint(done)}") from None


def batches(paths: Iterable[str]) -> Iterator[list[str]]:
    """Relative paths as arguments that cannot pass for options, as many at a time as a command holds."""
    batch: list[str] = []
    size = 0
    for path in paths:
        batch.append(f"./{path}")
        size += len(os.fsencode(path)) + 11  # with the prefix, a terminator and a pointer
        if size > _ARGUMENT_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
