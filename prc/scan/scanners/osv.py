"""OSV-Scanner, for known vulnerabilities in dependencies."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from prc import process, scratch
from prc.errors import InputError, UnavailableError
from prc.model.deadline import Deadline
from prc.model.finding import Dependency, Finding, Location
from prc.model.tree import Tree
from prc.paths import name_of
from prc.scan.categories import cwes_in, severity_named, severity_scored
from prc.scan.scanners.adapter import Adapter, Results, Setup, stage
from prc.scan.scanners.program import report_of

ONLINE = "online"

_DIRECT = ("pom.xml", "pyproject.toml")  # these list only direct dependencies
_MANIFEST = re.compile(
    r"(?:.*/)?(?:[^/]*requirements[^/]*\.txt|requirements/[^/]+\.txt|pom\.xml|pyproject\.toml)"
)
_OTHER_INPUT = re.compile(
    r".*(?:[.-]lock(?:file|\.json|\.yaml)?|go\.mod|shrinkwrap\.json|pylock\.toml|osv-scanner\.toml)"
)
_AS_REQUIREMENTS = "/requirements.txt"
_OPTIONS = (
    "scan",
    "source",
    "--format=json",
    "--all-packages",
    "--no-ignore",
    "--no-resolve",
    "--no-call-analysis=all",
)
_PARTLY, _NO_PACKAGES = 127, 128  # exit codes


class _Listing(NamedTuple):
    packages: dict[str, list[Any]]  # by file
    unreadable: dict[str, str]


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
        now = (
            before if tree.inventory.digest == self.baseline.inventory.digest else self._list(tree, deadline)
        )
        results.examined |= now.packages.keys()
        for path in filter(_MANIFEST.fullmatch, before.packages):
            if lost := _names(before.packages[path]) - _names(now.packages.get(path, [])):
                results.unreadable[path] = (
                    f"it no longer pins {min(lost)}, and osv checks only pinned versions"
                )
        results.unreadable |= now.unreadable
        for path, packages in now.packages.items():
            results.findings += [finding for package in packages for finding in _findings(path, package)]

    def _list(self, tree: Tree, deadline: Deadline) -> _Listing:
        with scratch.folder() as folder:
            listing = _Listing({}, _stage(tree, folder))
            env = {"OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY": str(self._database)} if self._database else {}
            arguments = [*_OPTIONS, *(["--offline"] if env else []), "--recursive", "."]
            done = self._program.run(
                arguments, deadline, cwd=folder, exits=(0, 1, _PARTLY, _NO_PACKAGES), env=env
            )
        said = done.stderr.decode(errors="replace")
        broken = re.findall(rf"\(extracting as \S+ /?{re.escape(str(folder)[1:])}/(.+?): (.*)", said)
        listing.unreadable.update({_source(tree, path): why[:200] for path, why in broken})
        sources = report_of("osv-scanner", done)["results"] or () if done.stdout.strip() else ()
        for source in sources:
            path = _source(tree, os.path.relpath(source["source"]["path"], folder))
            if tree.inventory.has_file(path):
                listing.packages.setdefault(path, []).extend(source["packages"])
        unchecked = self._without_database(listing, said)
        if (done.exit_code == _PARTLY and not broken) or unchecked:
            advice = f"; add {self._database}/osv-scanner/{min(unchecked)}/all.zip" if unchecked else ""
            raise UnavailableError(f"osv-scanner {process.complaint(done, 500)}{advice}")
        return listing

    def _without_database(self, listing: _Listing, said: str) -> set[str]:
        used = {item["package"]["ecosystem"] for items in listing.packages.values() for item in items}
        return {name for name in used if self._database and f"Loaded {name} local db" not in said}


def _database(given: str | Path | None) -> Path | None:
    """The folder that holds `osv-scanner/`, or None for the online service."""
    if given is None:
        raise InputError(
            "--scanner osv needs --osv-database: a folder that holds osv-scanner/ECOSYSTEM/all.zip, "
            f"or `{ONLINE}` to send the names and versions of the dependencies to osv.dev"
        )
    if given == ONLINE:
        return None
    path = Path(given).expanduser().resolve()
    for folder in (path, path.parent):
        if any(folder.glob("osv-scanner/*/all.zip")) and path in (folder, folder / "osv-scanner"):
            return folder
    raise InputError(f"--osv-database {given} is not a folder that holds osv-scanner/ECOSYSTEM/all.zip")


def _stage(tree: Tree, folder: Path) -> dict[str, str]:
    """Lay out the manifests, and return why any could not be. OSV-Scanner itself reads no pyproject.toml."""
    files = [
        path for path in tree.inventory.files() if _MANIFEST.fullmatch(path) or _OTHER_INPUT.fullmatch(path)
    ]
    projects = {path for path in files if name_of(path) == "pyproject.toml"}
    stage(tree, set(files) - projects, folder)
    unreadable = {}
    for path in projects:
        (folder / path).mkdir(parents=True)
        try:
            (folder / f"{path}{_AS_REQUIREMENTS}").write_text(
                "\n".join(_requirements(tree.read(path))), "utf-8"
            )
        except (ValueError, TypeError, AttributeError) as error:
            unreadable[path] = f"not a valid pyproject.toml: {error}"
        if (ignores := (folder / path).with_name("osv-scanner.toml")).is_file():
            (folder / path / ignores.name).write_bytes(ignores.read_bytes())
    return unreadable


def _requirements(data: bytes) -> Iterator[str]:
    document = tomllib.loads(data.decode("utf-8-sig"))
    project = document.get("project", {})
    extras = [
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
    ]
    for group in (project.get("dependencies", []), *extras):
        yield from (requirement for requirement in group if isinstance(requirement, str))


def _source(tree: Tree, staged: str) -> str:
    return staged if tree.inventory.has_file(staged) else staged.removesuffix(_AS_REQUIREMENTS)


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
        stated = (severity_named(detail.get("severity")) for detail in details)
        title = next(
            (advisory["summary"] for advisory in advisories if advisory.get("summary")), "vulnerable"
        )
        yield Finding(
            scanner="osv",
            rule=min(group["ids"]),
            summary=f"{package['name']} {package['version']}: {title}",
            severity=severity_scored(group.get("max_severity"))
            or next(filter(None, stated), None)
            or "medium",
            category="dependency",
            cwes=cwes_in([detail.get("cwe_ids") for detail in details]),
            locations=(Location(path),),
            dependency=Dependency(
                ecosystem=package["ecosystem"],
                name=package["name"],
                version=package["version"],
                fixed_versions=tuple(dict.fromkeys(_fixed_versions(advisories, package))),
                direct=name_of(path) in _DIRECT or None,
            ),
        )


def _fixed_versions(advisories: list[Any], package: Any) -> Iterator[str]:
    for affected in (entry for advisory in advisories for entry in advisory.get("affected", ())):
        about = affected.get("package", {})
        if about.get("ecosystem") == package["ecosystem"] and _normal(about["name"]) == _normal(
            package["name"]
        ):
            ranges = (span for span in affected.get("ranges", ()) if span["type"] != "GIT")
            yield from (event["fixed"] for span in ranges for event in span["events"] if "fixed" in event)
