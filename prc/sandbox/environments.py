"""Finding the Python environment that a project's own tools would use. None of those tools is run."""

import base64
import hashlib
import os
import re
import shutil
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from prc.errors import InputError
from prc.inputs import MIB, parse_json, read_bytes
from prc.tree.git import up_to_the_top

_NAMES = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")


def python_environment(named: str | Path | None, project: Path) -> Path:
    """The one that is named, else the project's, the active one, its workspace's, or prc's own."""
    if named is not None:
        folder = Path(os.path.abspath(Path(named).expanduser()))
        if not (folder / "bin/python3").exists():
            raise InputError(
                f"--verifier-env {named} has no working bin/python3; name the folder of a virtual environment"
            )
        return _followed(folder)
    for folder in _candidates(project):
        if is_environment(folder) and (folder / "bin/python3").exists():
            return _followed(folder.absolute())
    return Path(sys.prefix)


def is_environment(folder: Path) -> bool:
    """Whether it is a virtual environment, or conda's."""
    return os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def enclosing(project: Path) -> list[Path]:
    """The folders above the project, up to the top of its Git work tree, or else of its workspace."""
    if in_git := up_to_the_top(project):
        return in_git[1:]
    chain = list(project.parents)
    return next((chain[: at + 1] for at, folder in enumerate(chain) if _is_workspace(folder)), [])


def activation_variables(environment: Path) -> dict[str, str]:
    """What activating it sets, before conda's scripts run."""
    if not (environment / "conda-meta").is_dir():
        return {"VIRTUAL_ENV": str(environment)} if is_environment(environment) else {}
    variables = {"CONDA_PREFIX": str(environment), "CONDA_DEFAULT_ENV": environment.name}
    for file in sorted(environment.glob("etc/conda/env_vars.d/*")):
        variables |= _conda_settings(file)
    for file in environment.glob("conda-meta/state"):
        variables |= _conda_settings(file).get("env_vars", {})
    return {name: str(v) for name, v in variables.items() if name.isidentifier() and v != "***unset***"}


def _conda_settings(file: Path) -> dict[str, Any]:
    settings = parse_json(read_bytes(file, "conda settings", MIB), str(file))
    if not isinstance(settings, dict):
        raise InputError(f"{file} holds no JSON object; repair the conda environment")
    return settings


def _candidates(project: Path) -> Iterator[Path]:
    """An active environment may be only prc's, or conda's base, so the project's tools are asked first."""
    yield from (project / name for name in _NAMES)
    above = enclosing(project)
    for folder in (project, *above):
        for finder in (_uv, _poetry, _pdm, _hatch, _conda):
            yield from finder(folder)
    yield from (Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name))
    yield from (folder / name for folder in above for name in _NAMES)
    yield Path(shutil.which("python3") or sys.executable).parent.parent


def _uv(folder: Path) -> Iterator[Path]:
    if (folder / "uv.lock").is_file():
        yield folder / os.environ.get("UV_PROJECT_ENVIRONMENT", ".venv")


def _poetry(folder: Path) -> Iterator[Path]:
    """`NAME-HASH-pyX.Y`, the one that `poetry env use` chose or else the latest made."""
    config = _toml(_home("POETRY_CONFIG_DIR", "XDG_CONFIG_HOME", ".config", "pypoetry") / "config.toml")
    cache = _home("POETRY_CACHE_DIR", "XDG_CACHE_HOME", ".cache", "pypoetry")
    cache = Path(os.environ.get("POETRY_CACHE_DIR") or _at(config, "cache-dir") or cache)
    configured = os.environ.get("POETRY_VIRTUALENVS_PATH") or _at(config, "virtualenvs", "path")
    store = Path((configured or "{cache-dir}/virtualenvs").replace("{cache-dir}", str(cache))).expanduser()
    for found in _latest_first(store.glob(f"*-{_path_hash(folder)}-py*")):
        name = found.name.rpartition("-py")[0]
        if minor := _at(_toml(store / "envs.toml"), name, "minor"):
            yield store / f"{name}-py{minor}"
        yield found


def _pdm(folder: Path) -> Iterator[Path]:
    if python := _text(folder / ".pdm-python").strip():
        yield (folder / python).parent.parent


def _hatch(folder: Path) -> Iterator[Path]:
    """That of `hatch test`, else one named for tests, else the default one, which has the project's name."""
    store = _home("HATCH_DATA_DIR", "XDG_DATA_HOME", ".local/share", "hatch") / "env/virtual"
    for place in store.glob(f"*/{_path_hash(folder)}"):
        for pattern in ("hatch-test*", "test*", place.parent.name):
            yield from _latest_first(place.glob(pattern))


def _conda(folder: Path) -> Iterator[Path]:
    """The one that `environment.yml` names, among those that conda has registered."""
    text = _text(folder / "environment.yml") or _text(folder / "environment.yaml")
    if named := re.search(r"""^name:\s*["']?([\w.-]+)""", text, re.M):
        known = map(Path, _text(Path.home() / ".conda/environments.txt").splitlines())
        yield from (prefix for prefix in known if prefix.name == named[1])


def _is_workspace(folder: Path) -> bool:
    in_uv = _at(_toml(folder / "pyproject.toml"), "tool", "uv", "workspace") is not None
    return (
        in_uv
        or os.path.isfile(folder / "pnpm-workspace.yaml")
        or '"workspaces"' in _text(folder / "package.json")
    )


def _home(own: str, standard: str, usual: str, tool: str) -> Path:
    """A tool's folder: by its own variable, the XDG one, or the usual place."""
    return Path(os.environ.get(own) or Path(os.environ.get(standard) or Path.home() / usual, tool))


def _path_hash(folder: Path) -> str:
    """How Poetry and Hatch tell projects of one name apart."""
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(folder)).digest()).decode()[:8]


def _latest_first(folders: Iterator[Path]) -> list[Path]:
    return sorted(folders, key=lambda folder: -folder.lstat().st_mtime)


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig", "replace") if os.path.isfile(file) and os.access(file, os.R_OK) else ""


def _toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_text(file))
    except tomllib.TOMLDecodeError:  # then its own tool made no environment from it either
        return {}


def _at(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _followed(folder: Path) -> Path:
    return folder.resolve() if folder.is_symlink() else folder
