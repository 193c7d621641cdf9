"""OSV-Scanner, for known vulnerabilities in dependencies."""

import os
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from prc import process, scratch
from prc.detect.categories import cwes_in, severity_named, severity_scored
from prc.detect.scanners.adapter import Adapter, Results, Setup
from prc.detect.scanners.osv_gaps import gaps
from prc.detect.scanners.osv_manifests import is_handwritten, lay_out, lists_only_direct, source_of
from prc.detect.scanners.program import relative_to, report_of
from prc.errors import InputError, UnavailableError
from prc.model.deadline import Deadline
from prc.model.finding import Dependency, Finding, Location
from prc.model.sandbox import Completed
from prc.model.tree import Tree

ONLINE = "online"

_OPTIONS = ("--format=json", "--all-packages", "--no-ignore", "--no-resolve", "--no-call-analysis=all")
_LAYOUTS = ("osv-scanner", "osv-scalibr")  # the second since version 2.5
_FAILED, _NO_PACKAGES = 127, 128
_EXITS = (0, 1, _FAILED, _NO_PACKAGES)


class _Listing(NamedTuple):
    packages: dict[str, list[Any]]  # by file
    unreadable: dict[str, str]
    unchecked: list[str]


class Osv(Adapter):
    """Always scans every manifest, since one may include another or be its parent."""

    name = "osv"
    executable = "osv-scanner"
    install = "brew install osv-scanner, or a release from github.com/google/osv-scanner (version 2)"

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if setup.rules:
            raise InputError("--rules does not apply to osv; ignore an advisory in osv-scanner.toml instead")
        self._database = _database(setup.osv_database)
        self._program = self.find()
        self._start: tuple[str, _Listing] | None = None

    def gather(self, tree: Tree, files: list[str], deadline: Deadline, results: Results) -> None:
        self._start = self._start or (self._program.version(deadline), self._list(self.baseline, deadline))
        results.version, before = self._start
        is_baseline = tree.inventory.digest == self.baseline.inventory.digest
        now = before if is_baseline else self._list(tree, deadline)
        results.examined |= now.packages.keys()
        for path in filter(is_handwritten, before.packages):
            if lost := _names(before.packages[path]) - _names(now.packages.get(path, [])):
                results.unreadable[path] = f"it no longer pins {min(lost)}, and osv checks only pins"
        results.unreadable |= now.unreadable
        results.unchecked += now.unchecked
        for path, packages in now.packages.items():
            results.findings += [finding for package in packages for finding in _findings(path, package)]

    def _list(self, tree: Tree, deadline: Deadline) -> _Listing:
        with scratch.folder() as folder:
            layout = lay_out(tree, project := folder / "project")
            env = self._link_database(folder / "database")
            done, packages = self._run(tree, project, env, deadline)
            if unchecked := self._without_database(packages):
                if unchecked.keys() == packages.keys():
                    raise UnavailableError(f"osv can check no manifest: {min(unchecked.values())}")
                for path in unchecked:  # one failed ecosystem may end the matching of the others
                    shutil.rmtree(project / path) if path in layout.unpinned else (project / path).unlink()
                done, packages = self._run(tree, project, env, deadline)
        said = done.stderr.decode(errors="replace")
        broken = re.findall(rf"\(extracting as \S+ /?{re.escape(str(project)[1:])}/(.+?): (.*)", said)
        if "could not load db" in said or (done.exit_code == _FAILED and not (self._database and broken)):
            raise UnavailableError(f"osv-scanner {process.complaint(done)}")
        unreadable = layout.unreadable | unchecked | {source_of(path): why[:200] for path, why in broken}
        checked = {path: _by_ecosystem(items) for path, items in packages.items()}
        return _Listing(packages, unreadable, list(gaps(tree, layout, checked, unreadable)))

    def _run(
        self, tree: Tree, project: Path, env: dict[str, str], deadline: Deadline
    ) -> tuple[Completed, dict[str, list[Any]]]:
        arguments = ["scan", "source", *_OPTIONS, *(["--offline"] if env else []), "--recursive", "."]
        done = self._program.run(arguments, deadline, cwd=project, exits=_EXITS, env=env)
        report = report_of("osv-scanner", done) if done.stdout.strip() else {}
        packages: dict[str, list[Any]] = {}
        for source in report.get("results") or ():
            path = source_of(relative_to(project, source["source"]["path"]))
            packages.setdefault(path, []).extend(source["packages"])
        return done, {path: items for path, items in packages.items() if tree.inventory.has_file(path)}

    def _link_database(self, folder: Path) -> dict[str, str]:
        """Offer the database under the folder name and the variable of every version."""
        if not self._database:
            return {}
        folder.mkdir()
        for name in _LAYOUTS:
            (folder / name).symlink_to(self._database)
        return {f"OSV_{name}_LOCAL_DB_CACHE_DIRECTORY": str(folder) for name in ("SCANNER", "SCALIBR")}

    def _without_database(self, packages: dict[str, list[Any]]) -> dict[str, str]:
        """Without the database of an ecosystem, OSV-Scanner lists its packages as clean."""
        return {
            path: f"{archive} is missing or damaged"
            for path, items in packages.items()
            for ecosystem in _by_ecosystem(items)
            if self._database
            and not zipfile.is_zipfile(archive := self._database / ecosystem.partition(":")[0] / "all.zip")
        }


def _database(given: str | Path | None) -> Path | None:
    """The folder that holds `ECOSYSTEM/all.zip`, or None for the online service."""
    wanted = "a folder that holds osv-scanner/ECOSYSTEM/all.zip or osv-scalibr/ECOSYSTEM/all.zip"
    if given is None:
        raise InputError(
            f"--scanner osv needs --osv-database: {wanted}, "
            f"or `{ONLINE}` to send the names and versions of the dependencies to osv.dev"
        )
    if given == ONLINE:
        return None
    path = Path(given).expanduser().resolve()
    archives = [archive for name in (*_LAYOUTS, "") for archive in (path / name).glob("*/all.zip")]
    if not archives:
        raise InputError(f"--osv-database {given} is not {wanted}")
    return max(archives, key=os.path.getmtime).parents[1]  # an upgrade leaves the older layout behind


def _by_ecosystem(items: list[Any]) -> dict[str, set[str]]:
    names: dict[str, set[str]] = {}
    for package in (item["package"] for item in items):
        if package.get("version") and package.get("ecosystem"):
            names.setdefault(package["ecosystem"], set()).add(_normal(package["name"]))
    return names


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _names(packages: list[Any]) -> set[str]:
    return {_normal(item["package"]["name"]) for item in packages if item["package"].get("version")}


def _findings(path: str, item: Any) -> Iterator[Finding]:
    """One for each group of advisories that are aliases of each other."""
    package = item["package"]
    for group in item.get("groups", ()):
        advisories = [advisory for advisory in item["vulnerabilities"] if advisory["id"] in group["ids"]]
        details = [advisory.get("database_specific") or {} for advisory in advisories]
        named = filter(None, (severity_named(detail.get("severity")) for detail in details))
        titles = filter(None, (advisory.get("summary") for advisory in advisories))
        yield Finding(
            scanner="osv",
            rule=min(group["ids"]),
            summary=f"{package['name']} {package['version']}: {next(titles, 'vulnerable')}",
            severity=severity_scored(group.get("max_severity")) or next(named, None) or "medium",
            category="dependency",
            cwes=cwes_in([detail.get("cwe_ids") for detail in details]),
            locations=(Location(path),),
            dependency=Dependency(
                ecosystem=package["ecosystem"],
                name=package["name"],
                version=package["version"],
                fixed_versions=tuple(dict.fromkeys(_fixed_versions(advisories, package))),
                direct=lists_only_direct(path) or None,
            ),
        )


def _fixed_versions(advisories: list[Any], package: Any) -> Iterator[str]:
    name = _normal(package["name"])
    for affected in (entry for advisory in advisories for entry in advisory.get("affected", ())):
        about = affected.get("package", {})
        if about.get("ecosystem") == package["ecosystem"] and _normal(about["name"]) == name:
            ranges = (span for span in affected.get("ranges", ()) if span["type"] != "GIT")
            yield from (event["fixed"] for span in ranges for event in span["events"] if "fixed" in event)
