"""Which config file and which Python version govern each folder for ruff, settled once from the baseline."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from attrs import frozen

from prc.errors import InputError
from prc.inputs import MIB, read_bytes
from prc.model.tree import Inventory, Tree
from prc.paths import innermost, name_of
from prc.tree.git import up_to_the_top
from prc.tree.snapshot import Snapshot
from prc.versions import Version, oldest_python

NAMES = (".ruff.toml", "ruff.toml", "pyproject.toml")  # in ruff's order of precedence
_DECLARATIONS = ("pyproject.toml", "setup.cfg", "setup.py")

# Rules whose remedy is an error, or means something else, before that version.
_NEEDS = {
    (2, 7): "UP030 UP031 C401 C402 C403 C404 C405 PLR1714 SIM117",
    (3, 0): "UP001 UP004 UP005 UP008 UP009 UP010 UP012 UP018 UP019 UP020 UP025 UP029 UP036 PLR0205 B904",
    (3, 3): "UP024 UP026 UP028 UP035 FURB132",
    (3, 4): "SIM105 FURB177 FURB180",
    (3, 5): "RUF005 FURB101 FURB103",
    (3, 6): "UP013 UP014 UP032 FLY002 FURB116 RUF027",
    (3, 7): "UP021 UP022 FA100 FA102",
}


@frozen
class RuffScope:
    """The config of a folder, then those that it extends. It is empty where ruff's defaults apply."""

    files: tuple[Path, ...] = ()
    names_target: bool = False
    error: str | None = None  # why the folder's config cannot be read


def scopes_of(baseline: Tree) -> dict[str, RuffScope]:
    """The scopes by folder, which is empty or ends in a slash, each after the one around it."""
    files = baseline.inventory.entries
    folders = {path.removesuffix(name) for path in files if (name := name_of(path)) in NAMES}
    above = map(_config_in, up_to_the_top(baseline.root) or [baseline.root])  # never outside a Git work tree
    scopes = {"": _scope(next(filter(None, above), None))}
    for folder in sorted(folders - {""}):
        try:
            if config := _config_in(baseline.root / folder):
                scopes[folder] = _scope(config)
        except InputError as error:  # such as a template, which the project may exclude
            if innermost(scopes, folder).files:
                scopes[folder] = RuffScope(error=str(error))
    return scopes


def targets_of(baseline: Tree) -> dict[str, Version | None]:
    """The oldest Python of the project, and of each package in it that declares one."""
    entries, targets = baseline.inventory.entries, dict[str, Version | None]({"": None})
    for folder in {path.removesuffix(name) for path in entries if (name := name_of(path)) in _DECLARATIONS}:
        own = {name: entries[folder + name] for name in _DECLARATIONS if folder + name in entries}
        if oldest := oldest_python(Snapshot(baseline.root / folder, Inventory("", own, {}))):
            targets[folder] = oldest
    return targets


def target_flags(oldest: Version | None, help_text: str) -> list[str]:
    """The flag for the nearest version that this ruff's `check --help` lists."""
    known = sorted((3, int(minor)) for minor in re.findall(r"\bpy3(\d+)\b", help_text))
    if not (oldest and known):
        return []
    return ["--target-version=py{}{}".format(*min(max(oldest, known[0]), known[-1]))]


def too_new(rule: str, oldest: Version | None) -> str | None:
    """Why a rule is not for a project that runs on a Python older than any that ruff knows."""
    needed = next((version for version, rules in _NEEDS.items() if rule in rules.split()), None)
    if not (oldest and needed and oldest < needed):
        return None
    return "its remedy needs Python {}.{}, and the project declares {}.{}".format(*needed, *oldest)


def _config_in(folder: Path) -> Path | None:
    present = (folder / name for name in NAMES if (folder / name).is_file())
    return next((path for path in present if _settings(path) is not None), None)


def _settings(path: Path) -> Any:
    try:
        table = tomllib.loads(read_bytes(path, "ruff config", 4 * MIB).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML, so ruff's settings are unknown: {error}") from error
    if path.name != "pyproject.toml":
        return table
    return tool.get("ruff") if isinstance(tool := table.get("tool"), dict) else None


def _scope(config: Path | None) -> RuffScope:
    files: list[Path] = []
    names_target = False
    while config and config not in files:
        files.append(config)
        settings = _settings(config)
        if not isinstance(settings, dict):
            break
        names_target |= "target-version" in settings
        if not isinstance(extended := settings.get("extend"), str):
            break
        config = Path(os.path.normpath(config.parent / os.path.expandvars(os.path.expanduser(extended))))
    return RuffScope(tuple(files), names_target)
