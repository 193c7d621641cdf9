"""The versions of a scanner that a project pins, and the environments that may hold them."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from prc.detect.checks.assessed_tree import UnreadableError, text_of
from prc.detect.checks.yamltree import documents
from prc.inputs import MIB, read_bytes
from prc.sandbox.environments import python_environment
from prc.tree.git import up_to_the_top

_VERSION = r"(\d+(?:\.\d+)++)(?![\w.*])"
# The files, and the text before the version in them, from the surest sign to the weakest.
_PYTHON = (
    (
        "ruff.toml .ruff.toml pyproject.toml",
        r"""^\[tool\.NAME\]\n(?:[^\[\n].*+\n|\n)*?required-version *= *["'](?:==)?""",
    ),
    ("uv.lock poetry.lock pdm.lock pylock.toml", r'^name = "NAME"\nversion = "'),
    ("Pipfile.lock", r'"NAME": \{[^{}]*?"version": "=='),
    (
        "pyproject.toml *requirements*.txt requirements/*.txt constraints*.txt setup.cfg tox.ini",
        r"^[^#\n]*?(?<![\w.-])NAME(?:\[[\w, -]*\])? *== *",
    ),
)
_NODE = (
    ("package-lock.json", r'"node_modules/NAME": \{\s*"version": "'),
    ("pnpm-lock.yaml", r"^  /?NAME@"),
    ("yarn.lock", r'^"?NAME@.*:\n  version:? "?'),
)
_PRE_COMMIT = ".pre-commit-config.yaml"
_MAX_BYTES = 64 * MIB


class Pin(NamedTuple):
    """A version, and the file or environment that asks for it."""

    version: str
    source: str


class Installed(NamedTuple):
    """A Python environment that has the scanner. The project chose it, so it may run only in the sandbox."""

    version: str
    folder: Path
    place: str  # in words, for a report


def python_pins(name: str, root: Path) -> list[Pin]:
    """What the project's lock files, requirements and hooks pin, or else those of its workspace."""
    for folder in up_to_the_top(root) or [root]:
        if pins := [*_pins(name, folder, _PYTHON), *_hook_pins(name, folder)]:
            return pins
    return []


def node_pins(name: str, folder: Path) -> list[Pin]:
    """What a lock file in the folder pins."""
    return list(_pins(name, folder, _NODE))


def in_environment(name: str, root: Path, named: str | Path | None) -> list[Installed]:
    """The scanner in the project's environment, read from its metadata. prc's own is not the project's."""
    folder = python_environment(named, root)
    return [] if folder == Path(sys.prefix) else installed_in(name, folder, "the project's environment")


def in_hook_cache(name: str) -> list[Installed]:
    """The copies of the scanner that pre-commit has installed."""
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    home = Path(os.environ.get("PRE_COMMIT_HOME") or Path(caches, "pre-commit"))
    folders = sorted(home.glob("repo*/py_env-*"))
    return [one for folder in folders for one in installed_in(name, folder, "pre-commit's cache")]


def same_version(one: str, other: str) -> bool:
    """`1.2` is `1.2.0`."""
    return one.removesuffix(".0") == other.removesuffix(".0")


def installed_in(name: str, folder: Path, place: str) -> list[Installed]:
    """The program in one environment, if it is there."""
    records = folder.glob(f"lib/python*/site-packages/{name}-[0-9]*.dist-info")
    versions = [record.stem.removeprefix(f"{name}-") for record in records]
    return [Installed(max(versions), folder, place)] if versions and (folder / "bin" / name).is_file() else []


def _pins(name: str, folder: Path, table: tuple[tuple[str, str], ...]) -> Iterator[Pin]:
    for globs, lead in table:
        pattern = re.compile(lead.replace("NAME", name) + _VERSION, re.M)
        for file in (file for glob in globs.split() for file in sorted(folder.glob(glob))):
            text = _text(file)
            text = f"[tool.ruff]\n{text}" if file.name.endswith("ruff.toml") else text
            yield from (Pin(found, str(file.relative_to(folder))) for found in pattern.findall(text))


def _hook_pins(name: str, folder: Path) -> Iterator[Pin]:
    """A hook's revision is the scanner's version. `pre-commit autoupdate --freeze` moves it to a comment."""
    text = _text(folder / _PRE_COMMIT)
    try:
        repositories = [entry for top in documents(text.encode()) for entry in top["repos"]]
        revisions = [str(e["rev"]) for e in repositories if name in str(e["repo"]).rstrip("/").split("/")[-1]]
    except (UnreadableError, LookupError, TypeError):
        return  # pre-commit cannot run from it either
    for revision in revisions:
        frozen = re.search(rf"{re.escape(revision)}\W*frozen: *(\S+)", text)
        if version := re.fullmatch(f"v?{_VERSION}", frozen[1] if frozen else revision):
            yield Pin(version[1], _PRE_COMMIT)


def _text(file: Path) -> str:
    return text_of(read_bytes(file, "file", _MAX_BYTES)) if file.is_file() else ""
