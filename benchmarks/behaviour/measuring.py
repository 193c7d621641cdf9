"""What the measurements share: copies of projects, their own tests, and CPU time."""

import contextlib
import ctypes
import os
import re
import resource
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

ENVIRONMENTS = (".venv", "node_modules")
TESTS = ("test", "tests", "test_*.py", "tests.py", "conftest.py")
PR_SET_CHILD_SUBREAPER = 36


def run(*argv: object, cwd: Path, timeout: float | None = None) -> subprocess.CompletedProcess[str]:
    """Run a command that may fail. It writes no bytecode, which could hide a later edit of the same size."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "NO_COLOR": "1"}
    words = [str(word) for word in argv]
    return subprocess.run(words, cwd=cwd, env=environment, timeout=timeout, capture_output=True, text=True)


def timed(action: Callable[[], T]) -> tuple[T, float]:
    """The result, and the CPU seconds of this process and all below it."""
    # bubblewrap does not wait for its first process, whose time counts only if we adopt it.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    begin = _cpu_seconds()
    result = action()
    time.sleep(0.1)
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return result, _cpu_seconds() - begin


def _cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def copy(project: Path, place: Path, without: Sequence[str] = ()) -> Path:
    """A copy with its own environment, in which an editable install leads to the copy."""
    shutil.rmtree(place, ignore_errors=True)
    ignored = shutil.ignore_patterns(".git", "__pycache__", *ENVIRONMENTS, *without)
    shutil.copytree(project, place, symlinks=True, ignore=ignored)
    for name in ENVIRONMENTS:
        if (project / name).is_dir():
            subprocess.run(["cp", "-al", project / name, place / name], check=True)
    for pattern in ("*.pth", "__editable__*.py"):
        for file in place.glob(f".venv/lib/*/site-packages/{pattern}"):
            text = file.read_text().replace(str(project), str(place))
            file.unlink()  # it is a hard link to the original's
            file.write_text(text)
    return place


def sources(project: Path) -> list[str]:
    """The files that a project ships: those in `src`, `lib`, `index.js`, or a module of the project's name."""
    tops = [project / name for name in ("src", "lib", "index.js", project.name, f"{project.name}.py")]
    files = (file.relative_to(project) for top in tops for file in (top, *top.rglob("*")) if file.is_file())
    return sorted(
        str(file)
        for file in files
        if file.suffix in (".py", ".js", ".ts")
        and not any(Path(part).match(pattern) for part in file.parts for pattern in TESTS)
    )


def tests_pass(project: Path, timeout: float = 600) -> bool:
    """Run the project's own tests, outside prc."""
    try:
        return run(*_test_command(project), cwd=project, timeout=timeout).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def _test_command(project: Path) -> list[object]:
    if (project / ".venv").is_dir():
        return [project / ".venv/bin/python", "-m", "pytest", "-qx", "-p", "no:cacheprovider"]
    # The runner alone, since a `test` script often lints too.
    script = re.search(r'\b((?:mocha|tape|vitest run|jest) [^"&]*)"', (project / "package.json").read_text())
    assert script, f"no script of {project} starts a known test runner"
    return ["sh", "-c", f"node_modules/.bin/{script[1]}"]
