"""The JSON of `snyk test`."""

from collections import defaultdict
from typing import Any

from prc.detect.categories import cwes_in, severity_named
from prc.detect.imported.report import Claim, Report, at_lines
from prc.model.finding import Dependency, Finding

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


def read(projects: list[Any]) -> Report:
    """The vulnerabilities of one project, or of all that `--all-projects` found."""
    covered: list[str] = []
    report = Report("snyk", covered=covered)
    for project in projects:
        if "error" in project:
            report.gaps.append(f"snyk could not test a project: {str(project['error'])[:200]}")
            continue
        manager = str(project.get("packageManager", ""))
        path = str(project.get("displayTargetFile") or project.get("targetFile") or _USUAL_MANIFESTS[manager])
        covered.append(path)
        routes = defaultdict(list)  # Snyk repeats a vulnerability for each route to the package
        for item in project["vulnerabilities"]:
            routes[item["id"], item["packageName"], item["version"]].append(item)
        report.claims += [Claim(_finding(items, manager), path, at_lines(None)) for items in routes.values()]
    return report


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
