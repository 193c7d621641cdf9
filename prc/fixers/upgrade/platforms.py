"""A Python lock lists the wheels of every platform, and an offline folder may hold only this machine's."""

import re
from collections.abc import Collection, Iterable, Mapping

from packaging.utils import parse_wheel_filename

from prc.fixers.registry import Declined
from prc.text import listing

PlatformFiles = Mapping[tuple[str, str], Collection[str]]  # by name and version


def require_all(before: PlatformFiles, after: PlatformFiles) -> None:
    """Decline if a package that moved would lose its wheel for some platform."""
    for (name, version), files in after.items():
        have = _targets(files)
        if (name, version) in before or ("*", "any") in have:
            continue
        old = [file for key, some in before.items() if key[0] == name for file in some]
        had = _targets(old or (file for some in before.values() for file in some))
        lost = {
            f"{python} {system}" for python, system in had if not have & {(python, system), ("*", system)}
        }
        if not old:
            lost.discard("* any")
        if lost or not (old or had - {("*", "any")}):
            which = (
                listing(sorted(target.removeprefix("* ") for target in lost)) if lost else "other platforms"
            )
            raise Declined("missing-wheels", f"--package-folder has no wheel of {name} {version} for {which}")


def _targets(files: Iterable[str]) -> set[tuple[str, str]]:
    """Each Python and system, without the system's version."""
    tags = (tag for file in files if file.endswith(".whl") for tag in parse_wheel_filename(file)[3])
    return {
        (
            "*" if tag.abi in ("none", "abi3") else tag.abi,
            re.sub(r"(?<=linux|acosx)[\d_]*_", "_", tag.platform),
        )
        for tag in tags
    }
