"""Showing upgraded packages in place of the installed ones. No install script runs."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import evolve

from prc.languages.base.report import Report, SuiteRequest
from prc.model.sandbox import OUTPUT_FOLDER, Job
from prc.model.suite import Install, InUse
from prc.paths import is_normal, name_of

_Files = dict[str, bytes]
_LOCKS = ("package-lock.json", "npm-shrinkwrap.json")
_MODULES = "node_modules/"
_NOTE_VERSIONS = f"""n=0
while [ "$1" != -- ]; do
  n=$((n + 1))
  [ ! -f "./$2/package.json" ] || cp "./$2/package.json" "{OUTPUT_FOLDER}/npm-$1-$n"
  shift 2
done
shift; exec "$@"
"""


def installing(job: Job, request: SuiteRequest) -> Job:
    """The job with each package that a lock moved, taken from the operator's folder."""
    install, original = request.install, request.original
    if not (install and original and any(package.ecosystem == "npm" for package in install.packages)):
        return job
    from prc.package_folder import npm_releases, unpacked

    tarballs = {one.integrity: one.file for one in npm_releases(install.folder)} if install.folder else {}
    entries = dict(_upgraded(request, install))
    contents = {
        place: dict(unpacked(tarballs[entry["integrity"]]))
        for place, entry in entries.items()
        if entry.get("integrity") in tarballs and _version_in(original / place) != entry["version"]
    }
    replaced = {p: _nested_in(original / p) | own for p, own in contents.items() if (original / p).is_dir()}
    shown = list(replaced)
    for place in sorted(contents.keys() - replaced.keys()):
        for outer, inner in _homes(place, replaced):
            replaced[outer] |= {f"{inner}/{name}": data for name, data in contents[place].items()}
            shown.append(f"{outer}/{inner}")
    noted = [*(("new", place) for place in shown), *(("old", p) for p in entries if p not in contents)]
    words = (word for pair in noted for word in pair)
    return evolve(job, argv=("sh", "-c", _NOTE_VERSIONS, "sh", *words, "--", *job.argv), replaced=replaced)


def read(report: Report) -> None:
    """Add the versions that the job saw."""
    for kind in ("new", "old"):
        for manifest in map(json.loads, report.outputs(f"npm-{kind}-")):
            report.installed.add(InUse(manifest["name"], manifest["version"], None, kind == "old"))


def _homes(place: str, replaced: Mapping[str, _Files]) -> Iterator[tuple[str, str]]:
    """A package that is not installed has no folder to replace. It goes inside each replaced one that can see it."""
    above, _, name = place.rpartition(_MODULES)
    for outer in replaced:
        if place.startswith(f"{outer}/"):
            yield outer, place.removeprefix(f"{outer}/")
        elif outer.startswith(above) and f"{_MODULES}{name}/package.json" not in replaced[outer]:
            yield outer, _MODULES + name


def _upgraded(request: SuiteRequest, install: Install) -> Iterator[tuple[str, Mapping[str, str]]]:
    """Each place at which a lock has an upgraded version."""
    wanted = {(package.name, package.version) for package in install.packages}
    for path in (path for path in request.tree.inventory.files() if name_of(path) in _LOCKS):
        for place, entry in _entries(request.text(path)).items():
            name = entry.get("name") or place.rpartition(_MODULES)[2]
            if (name, entry.get("version")) in wanted and is_normal(place) and _MODULES in place:
                yield path.removesuffix(name_of(path)) + place, entry


def _entries(lock: str) -> dict[str, dict[str, str]]:
    try:
        packages = json.loads(lock)["packages"].items()
        return {place: {k: v for k, v in entry.items() if isinstance(v, str)} for place, entry in packages}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}  # such as a fixture of the project's tests


def _version_in(package: Path) -> object:
    try:
        return json.loads((package / "package.json").read_bytes())["version"]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _nested_in(package: Path) -> _Files:
    """The packages inside an installed one. No link is followed, since the project chooses where it leads."""
    modules = package / _MODULES
    walked = os.walk(modules) if modules.resolve() == modules else ()
    files = (Path(folder, name) for folder, _, names in walked for name in names)
    return {str(f.relative_to(package)): f.read_bytes() for f in files if f.is_file() and not f.is_symlink()}
