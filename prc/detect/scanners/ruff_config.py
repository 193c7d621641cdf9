"""Which config file and which Python version govern each folder for ruff, settled once from the baseline."""

import contextlib
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attrs import frozen

from prc import scratch
from prc.errors import InputError
from prc.inputs import MIB, read_bytes
from prc.model.tree import Inventory, Tree
from prc.paths import name_of
from prc.tree.git import up_to_the_top
from prc.tree.snapshot import Snapshot
from prc.versions import Version, oldest_python

_NAMES = (".ruff.toml", "ruff.toml", "pyproject.toml")  # in ruff's order of precedence
_MAX_EXTENDS = 20
_DECLARATIONS = ("pyproject.toml", "setup.cfg", "setup.py")
_OLDEST_TARGET, _NEWEST_TARGET = (3, 7), (3, 14)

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
class Scope:
    """A folder of the project and its config file, which for the top folder may lie above it."""

    folder: str  # empty, or ending in a slash
    config: Path | None
    names_target: bool = False
    descent: tuple[str, ...] = ()  # the folders from a config above the project down to the project

    @contextlib.contextmanager
    def view(self, tree: Tree) -> Iterator[tuple[Path, str]]:
        """A working folder in which the config's patterns fit `tree`, and the way from it to our folder."""
        if not (self.config and self.descent):
            yield tree.root / self.folder, ""
            return
        with scratch.folder() as top:
            real, mirror = self.config.parent, top
            for name in self.descent:
                mirror.mkdir(exist_ok=True)
                for sibling in set(os.listdir(real)) - {name}:  # import sorting looks for these
                    (mirror / sibling).symlink_to(real / sibling)
                real, mirror = real / name, mirror / name
            mirror.symlink_to(tree.root)
            yield top, "/".join(self.descent) + "/"


def scopes_of(baseline: Tree) -> dict[str, Scope]:
    """The scopes by folder, each after the one around it."""
    files = baseline.inventory.entries
    folders = {path.removesuffix(name) for path in files if (name := name_of(path)) in _NAMES}
    scopes = {"": _top_scope(baseline.root)}
    for folder in sorted(folders - {""}):
        with contextlib.suppress(InputError):  # such as a template, which ruff would not have to read
            if config := _config_in(baseline.root / folder):
                scopes[folder] = Scope(folder, config, _names_target(config))
    return scopes


def targets_of(baseline: Tree) -> dict[str, Version | None]:
    """The oldest Python of the project, and of each package in it that declares one."""
    entries, targets = baseline.inventory.entries, dict[str, Version | None]({"": None})
    for folder in {path.removesuffix(name) for path in entries if (name := name_of(path)) in _DECLARATIONS}:
        own = {name: entries[folder + name] for name in _DECLARATIONS if folder + name in entries}
        if oldest := oldest_python(Snapshot(baseline.root / folder, Inventory("", own, {}))):
            targets[folder] = oldest
    return targets


def target_flag(oldest: Version) -> str:
    """The nearest version that ruff knows."""
    major, minor = min(max(oldest, _OLDEST_TARGET), _NEWEST_TARGET)
    return f"--target-version=py{major}{minor}"


def too_new(rule: str, oldest: Version | None) -> str | None:
    """Why a rule is not for a project that runs on a Python older than any that ruff knows."""
    needed = next((version for version, rules in _NEEDS.items() if rule in rules.split()), None)
    if not (oldest and needed and oldest < needed):
        return None
    return "its remedy needs Python {}.{}, and the project declares {}.{}".format(*needed, *oldest)


def _top_scope(root: Path) -> Scope:
    """Looks upwards as far as the top of the project's Git work tree, and never outside one."""
    for folder in up_to_the_top(root) or [root]:
        if config := _config_in(folder):
            return Scope("", config, _names_target(config), root.relative_to(folder).parts)
    return Scope("", None)


def _config_in(folder: Path) -> Path | None:
    present = (folder / name for name in _NAMES if (folder / name).is_file())
    return next((path for path in present if _settings(path) is not None), None)


def _settings(path: Path) -> Any:
    try:
        table = tomllib.loads(read_bytes(path, "ruff config", 4 * MIB).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML, so ruff's settings are unknown: {error}") from error
    if path.name != "pyproject.toml":
        return table
    return tool.get("ruff") if isinstance(tool := table.get("tool"), dict) else None


def _names_target(config: Path) -> bool:
    for _ in range(_MAX_EXTENDS):
        settings = _settings(config)
        if not isinstance(settings, dict):
            break
        if "target-version" in settings or not isinstance(settings.get("extend"), str):
            return "target-version" in settings
        config = config.parent / os.path.expandvars(os.path.expanduser(settings["extend"]))
    return False
