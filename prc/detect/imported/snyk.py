"""The JSON of `snyk test`, `snyk container test` and `snyk iac test`."""

from collections import defaultdict
from typing import Any

from prc.detect.categories import cwes_in, severity_named
from prc.detect.imported.report import Claim, ImportedReport, at_lines
from prc.model.finding import Dependency, Finding

IAC = "infrastructureAsCodeIssues"

_ECOSYSTEMS = {
    **dict.fromkeys(("pip", "pipenv", "poetry", "uv"), "PyPI"),
    **dict.fromkeys(("maven", "gradle", "sbt"), "Maven"),
    **dict.fromkeys(("npm", "yarn", "pnpm"), "npm"),
    "gomodules": "Go",
    "nuget": "NuGet",
    "rubygems": "RubyGems",
    "composer": "Packagist",
}
_USUAL_MANIFESTS = {"pip": "requirements.txt", "maven": "pom.xml", "npm": "package.json"}


def read(projects: list[Any]) -> ImportedReport:
    """The results of one project, or of several, whether they are packages, an image or infrastructure."""
    covered: list[str] = []
    report = ImportedReport("snyk", covered=covered)
    for project in projects:
        if "error" in project:
            report.gaps.append(f"snyk could not test a project: {str(project['error'])[:200]}")
        elif IAC in project:
            covered.append(path := str(project.get("targetFilePath") or project["targetFile"]))
            report.claims += [_issue(item, path) for item in project[IAC] or () if not item.get("isIgnored")]
        else:
            manifest = _manifest(project)
            covered += [manifest] if manifest else []
            report.claims += _packages(project, manifest)
            for application in project.get("applications") or ():  # their files lie in the image
                report.claims += _packages(application, None)
    return report


def _manifest(project: Any) -> str | None:
    """An image that was tested without its Dockerfile has none."""
    usual = _USUAL_MANIFESTS.get(str(project.get("packageManager")))
    path = project.get("displayTargetFile") or project.get("targetFile") or usual
    return str(path) if path else None


def _packages(project: Any, path: str | None) -> list[Claim]:
    manager = str(project.get("packageManager", ""))
    routes = defaultdict(list)  # Snyk repeats a vulnerability for each route to the package
    for item in project["vulnerabilities"]:
        routes[item["id"], item["packageName"], item["version"]].append(item)
    return [Claim(_finding(items, manager), path, at_lines(None)) for items in routes.values()]


def _issue(item: Any, path: str) -> Claim:
    finding = Finding(
        scanner="snyk",
        rule=str(item.get("publicId") or item["id"]),
        summary=str(item["title"]),
        severity=severity_named(item.get("severity")) or "medium",
        category="security",
    )
    return Claim(finding, path, at_lines(item.get("lineNumber")))


def _finding(items: list[Any], manager: str) -> Finding:
    item = items[0]
    name, version = str(item["packageName"]), str(item["version"])
    lengths = [len(each["from"]) for each in items if each.get("from")]  # the project itself comes first
    return Finding(
        scanner="snyk",
        rule=str(item["id"]),
        summary=f"{name} {version}: {item.get('title') or 'vulnerable'}",
        severity=severity_named(item.get("severity")) or "medium",
        category="dependency",
        cwes=cwes_in((item.get("identifiers") or {}).get("CWE")),
        dependency=Dependency(
            ecosystem=_ECOSYSTEMS.get(manager, manager),
            name=name,
            version=version,
            fixed_versions=tuple(map(str, item.get("fixedIn") or ())),
            direct=2 in lengths if lengths else None,
        ),
    )
