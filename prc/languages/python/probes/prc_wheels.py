"""Unpacks wheels ahead of the environment's packages: `prc_wheels.py FOLDER TARGET REPORT NAME==VERSION...`.

This runs inside the sandbox, on Python 3.8 or later. It needs `packaging`, as pytest does, and no pip.
"""
# mypy: ignore-errors

import json
import os
import shutil
import sys
import zipfile
from importlib import invalidate_caches, metadata

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import sys_tags
from packaging.utils import canonicalize_name, parse_wheel_filename


def best_wheel(folder, requirement):
    rank = {tag: -number for number, tag in enumerate(sys_tags())}
    fitting = []
    for file in os.listdir(folder) if folder else ():
        if file.endswith(".whl"):
            name, version, _, tags = parse_wheel_filename(file)
            ranks = [rank[tag] for tag in tags if tag in rank]
            if ranks and name == canonicalize_name(requirement.name) and admits(requirement, version):
                fitting.append((version, max(ranks), file))
    if not fitting:
        print(
            f"prc: no wheel of {requirement} for this Python; `pip download` it to --package-folder",
            file=sys.stderr,
        )
        return None
    return os.path.join(folder, max(fitting)[2])


def admits(requirement, version):
    return requirement.specifier.contains(version, prereleases=True)


def installed(name):
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def satisfied(requirement):
    version = installed(requirement.name)
    return version is not None and admits(requirement, version)


def unpack(wheel, target):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(target)
    data = os.path.join(target, "-".join(os.path.basename(wheel).split("-")[:2]) + ".data")
    for part in ("purelib", "platlib"):
        if os.path.isdir(os.path.join(data, part)):
            shutil.copytree(os.path.join(data, part), target, dirs_exist_ok=True)
    os.utime(target, (0, len(os.listdir(target))))  # listings are cached by the time of the folder
    invalidate_caches()


def needs_of(name):
    python = metadata.metadata(name).get("Requires-Python") or ""
    if not SpecifierSet(python).contains("{}.{}.{}".format(*sys.version_info)):
        sys.exit(f"prc: {name} {metadata.version(name)} needs Python {python}")
    needs = map(Requirement, metadata.requires(name) or ())
    return [need for need in needs if need.marker is None or need.marker.evaluate({"extra": ""})]


def main(folder, target, report, *pins):
    os.makedirs(target, exist_ok=True)
    sys.path_importer_cache.pop(target, None)
    asked = [Requirement(pin) for pin in pins]
    before = {requirement.name: installed(requirement.name) for requirement in asked}
    wheels = [
        (requirement, best_wheel(folder, requirement)) for requirement in asked if not satisfied(requirement)
    ]
    wanted = [requirement for requirement, wheel in wheels if wheel]
    for _, wheel in wheels:
        if wheel:
            unpack(wheel, target)
    done = {canonicalize_name(requirement.name) for requirement in wanted}
    pending = [need for requirement in wanted for need in needs_of(requirement.name)]
    for need in pending:
        if not satisfied(need):
            if canonicalize_name(need.name) in done:
                sys.exit(f"prc: the new versions also need {need}, which conflicts with one of them")
            done.add(canonicalize_name(need.name))
            unpack(best_wheel(folder, need) or sys.exit(1), target)
            pending += needs_of(need.name)
    with open(report, "w") as file:
        now = {name: installed(name) for name in before}
        json.dump(
            [[name, version, version == before[name]] for name, version in now.items() if version], file
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
