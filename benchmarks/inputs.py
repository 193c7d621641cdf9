"""The real projects that the benchmarks run on, fetched once into PRC_BENCH_DIR or the user's cache."""

import functools
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from benchmarks.timing import call

FOLDER = Path(os.environ.get("PRC_BENCH_DIR") or platformdirs.user_cache_path("prc-benchmarks"))
LINUX_ARCHIVE = Path("/usr/src/linux-source-6.1.tar.xz")  # from Debian's package of that name


def sdist(requirement: str) -> Path:
    """A source distribution as a Git checkout."""
    place = FOLDER / requirement.lower().replace("==", "-")
    if not place.exists():
        with tempfile.TemporaryDirectory() as download:
            name = requirement.partition("==")[0]
            call(
                sys.executable,
                "-m",
                "pip",
                "download",
                "--no-deps",
                "--no-binary",
                name,
                "-d",
                download,
                requirement,
            )
            _check_out(next(Path(download).iterdir()), place)
    return place


def linux() -> Path | None:
    """The Linux tree as a Git checkout, if its archive is installed."""
    place = FOLDER / "linux-source-6.1"
    if not place.exists() and LINUX_ARCHIVE.exists():
        _check_out(LINUX_ARCHIVE, place)
    return place if place.exists() else None


@functools.cache
def pytest_environment() -> Path:
    """A virtual environment with pytest and no plug-ins, on this Python or on PRC_BENCH_PYTHON."""
    python = os.environ.get("PRC_BENCH_PYTHON") or sys.executable
    place = FOLDER / f"pytest-{call(python, '--version').decode().split()[-1]}"
    if not (place / "bin/pytest").exists():
        call(python, "-m", "venv", place)
        call(place / "bin/pip", "install", "pytest")
    return place


def environment_of(tree: Path, python: str, needs: Sequence[str]) -> Path:
    """A virtual environment with pytest and an editable install of a checkout, whose bytecode is cached."""
    place = FOLDER / f"{tree.name}-on-{call(python, '--version').decode().split()[-1]}"
    if not (ready := place / "ready").exists():
        call(python, "-m", "venv", place)
        call(place / "bin/pip", "install", "pytest", *needs, "--editable", tree)
        call(place / "bin/python", "-m", "pytest", "-q", "--collect-only", cwd=tree, ok=(0, 2))
        ready.touch()
    return place


def _check_out(archive: Path, place: Path) -> None:
    partial = place.with_name(place.name + ".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    call("tar", "-xf", archive, "-C", partial, "--strip-components=1", "--no-same-owner")
    call("chmod", "-R", "go-w", partial)
    settings = ("-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")
    for step in (("init",), ("add", "--all", "--force"), ("commit", "--message=import")):
        call("git", *settings, *step, cwd=partial)
    partial.rename(place)
