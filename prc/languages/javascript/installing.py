"""Showing upgraded packages in place of the installed ones. No install script runs."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import evolve

from prc.languages.base.report import Report, SuiteRequest
from prc.model.sandbox import OUTPUT_FOLDER, Job
from prc.model.suite import InUse
from prc.paths import is_normal, name_of

_LOCKS = ("package-lock.json", "npm-shrinkwrap.json")
_NESTED = "/node_modules/"
_NOTE_VERSIONS = f"""n=0
while [ "$1" != -- ]; do n=$((n + 1)); cp "./$1/package.json" {OUTPUT_FOLDER}/npm-installed-$n; shift; done
shift; exec "$@"
"""


def installing(job: Job, request: SuiteRequest) -> Job:
    """The job with each package that the lock moved, taken from the operator's folder.

    One that is not installed yet goes into the `node_modules` of each one that is replaced.
    """
    places = dict(_upgraded(request))
    original = request.original
    present = [place for place in places if original and os.path.isdir(original / place)]
    if not (original and present):
        return job
    from prc.package_folder import unpacked

    contents = {place: dict(unpacked(file)) for place, file in places.items()}
    replaced = {place: _nested_packages(original / place) | contents[place] for place in present}
    shown = list(present)
    for place in places.keys() - replaced.keys():
        for outer, files in replaced.items():
            modules = place[: place.index(_NESTED[1:]) + len(_NESTED) - 1]
            owner = place.rpartition(_NESTED)[0]
            if place.startswith(outer + _NESTED):
                inner = place.removeprefix(f"{outer}/")
            elif outer.startswith(modules) and (_NESTED[1:] not in owner or owner not in places):
                inner = _NESTED[1:] + place.rpartition(_NESTED[1:])[2]
            else:
                continue
            files |= {f"{inner}/{name}": data for name, data in contents[place].items()}
            shown.append(f"{outer}/{inner}")
    argv = ("sh", "-c", _NOTE_VERSIONS, "sh", *shown, "--", *job.argv)
    return evolve(job, argv=argv, replaced=replaced)


def read(report: Report) -> None:
    """Add the versions that the job saw."""
    for manifest in map(json.loads, report.outputs("npm-installed-")):
        report.installed.add(InUse(manifest["name"], manifest["version"]))


def _upgraded(request: SuiteRequest) -> Iterator[tuple[str, Path]]:
    """Each place of a lock that holds an upgraded version, and the tarball that has the lock's hash."""
    install = request.install
    if not install or not (wanted := {(p.name, p.version) for p in install.packages if p.ecosystem == "npm"}):
        return
    from prc.package_folder import npm_releases

    offered = [
        release for release in npm_releases(install.folder) if (release.name, release.version) in wanted
    ]
    for path in (path for path in request.tree.inventory.files() if name_of(path) in _LOCKS):
        for place, entry in _entries(request.text(path)).items():
            for release in offered:
                if (
                    release.integrity in entry.get("integrity", "").split()
                    and is_normal(place)
                    and _NESTED in f"/{place}"
                ):
                    yield path.removesuffix(name_of(path)) + place, release.file


def _entries(lock: str) -> Mapping[str, Mapping[str, str]]:
    try:
        return {place: dict(entry) for place, entry in json.loads(lock)["packages"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}  # such as a fixture of the project's tests


def _nested_packages(package: Path) -> dict[str, bytes]:
    files = (Path(folder, name) for folder, _, names in os.walk(package / "node_modules") for name in names)
    return {
        str(file.relative_to(package)): file.read_bytes()
        for file in files
        if file.is_file() and not file.is_symlink()
    }
