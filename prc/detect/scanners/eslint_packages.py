"""The folders in which a project runs ESLint, and the ESLint that each of them has."""

import re
from pathlib import Path

from prc.detect.scanners.pins import Pin, node_pins
from prc.detect.sources import Sources
from prc.inputs import MIB, parse_json, read_bytes
from prc.model.tree import Tree
from prc.paths import name_of, parents_of

SCRIPT = "node_modules/eslint/bin/eslint.js"

_FLAT = re.compile(r"eslint\.config\.[cm]?[jt]s")
_LEGACY = re.compile(r"\.eslintrc(?:\.\w+)?")
_FLAT_SINCE = 9  # the major version


def configured_folders(baseline: Tree) -> dict[str, bool]:
    """Each folder to run in, outermost first, and whether its config is flat. A folder ends in a slash."""
    inventory, sources = baseline.inventory, Sources(baseline)
    configs: dict[str, bool] = {}
    for path in inventory.files():
        name = name_of(path)
        is_flat = bool(_FLAT.fullmatch(name))
        in_manifest = name == "package.json" and b'"eslintConfig"' in baseline.read(path)
        if (is_flat or in_manifest or _LEGACY.fullmatch(name)) and not sources.by_place(path):
            folder = path.removesuffix(name)
            configs[folder] = is_flat or configs.get(folder, False)
    folders: dict[str, bool] = {}
    for folder, is_flat in sorted(configs.items()):
        packages = (step for step in _outwards(folder) if inventory.has_file(f"{step}package.json"))
        package = next(packages, "")
        if not folder.startswith(tuple(folders)):
            folders.setdefault(folder if is_flat else package, is_flat)
        elif package == folder and (is_flat or (baseline.root / folder / SCRIPT).is_file()):
            folders[folder] = is_flat
    return folders


def own_script(root: Path, folder: str) -> str | None:
    """The ESLint that Node would load from the folder."""
    return next((step + SCRIPT for step in _outwards(folder) if (root / step / SCRIPT).is_file()), None)


def pins_of(root: Path, folder: str) -> list[Pin]:
    """The versions of ESLint in the nearest lock file that has any."""
    return next(filter(None, (node_pins("eslint", root / step) for step in _outwards(folder))), [])


def version_of(script: Path) -> str:
    """The version of the ESLint with that script."""
    manifest = script.parents[1] / "package.json"
    return str(parse_json(read_bytes(manifest, "manifest", MIB), str(manifest)).get("version"))


def reads_flat_config(version: str) -> bool:
    """Whether that version looks for `eslint.config.js`, and not for `.eslintrc`."""
    major = version.partition(".")[0]
    return not major.isdecimal() or int(major) >= _FLAT_SINCE


def takes_flat_config(version: str) -> bool:
    """Whether it reads one when told to, as the last releases of ESLint 8 do."""
    return version.startswith("8.57.") or reads_flat_config(version)


def _outwards(folder: str) -> list[str]:
    return [*(f"{parent}/" for parent in reversed(parents_of(folder))), ""]
