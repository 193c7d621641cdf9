"""The dependencies that a project declares and OSV-Scanner did not check."""

import re
from collections.abc import Iterator, Mapping
from posixpath import dirname

from packaging.utils import canonicalize_name

from prc.detect.checks.assessed_tree import AssessedTree, UnreadableError
from prc.detect.checks.manifests import manifests, mentions
from prc.detect.scanners.osv_manifests import Layout
from prc.model.tree import Tree
from prc.paths import name_of, parents_of
from prc.text import listing

CheckedPackages = Mapping[str, Mapping[str, set[str]]]  # file -> ecosystem -> canonical names

_ECOSYSTEMS = {
    "node": "npm",
    "python": "PyPI",
    "go": "Go",
    "rust": "crates.io",
    "java": "Maven",
    "ruby": "RubyGems",
    "php": "Packagist",
}
_NOT_A_DEPENDENCY = re.compile(r"<!--.*?-->|<(dependencyManagement|build|profiles|exclusions)>.*?</\1>", re.S)
_DEPENDENCY = re.compile(r"<dependency>(.*?)</dependency>", re.S)
_GRADLE_DEPENDENCIES = r"^\s*+dependencies\b"


def gaps(
    tree: Tree, layout: Layout, checked: CheckedPackages, unreadable: Mapping[str, str]
) -> Iterator[str]:
    """A line for each manifest with dependencies whose version no file beside or above it gave."""
    project = AssessedTree(tree, None, None)
    for path, names in layout.missing.items():
        yield f"{path} includes {listing(names)}, which the project does not have"
    for path, names in layout.unpinned.items():
        known = _around(path, "PyPI", checked)
        if (
            open_names := [n for n in names if canonicalize_name(n) not in known]
        ) and not project.not_shipped(path):
            yield f"{path} gives no version of {listing(open_names)}. Pin them, or commit a lock file"
    for manifest in manifests(project)[0]:
        path = manifest.path
        if path in unreadable or path in layout.unpinned:
            continue
        known = _around(path, _ECOSYSTEMS[manifest.ecosystem], checked)
        if name_of(path) == "pom.xml":
            if names := [n for n in _in_pom(tree.read(path)) if canonicalize_name(n) not in known]:
                yield f"{path} leaves the version of {listing(names)} to another file. Scan an SBOM of the build"
            continue
        try:
            if ".gradle" in name_of(path):
                declares: object = project.parsed(path, mentions, _GRADLE_DEPENDENCIES)
            else:
                declares = project.parsed(path, manifest.needs_lock)
        except UnreadableError as error:
            yield f"{path} could not be read: {error}"
        else:
            if declares and not known:
                yield f"{path} has dependencies, and no lock file that osv reads. Commit one"


def _around(path: str, ecosystem: str, checked: CheckedPackages) -> set[str]:
    """A workspace keeps its lock file above its members, and Gradle and pip may keep theirs in a folder."""
    folders = {"", *parents_of(path)}
    places = {file: re.sub(r"(?:^|/)(?:gradle|requirements)$", "", dirname(file)) for file in checked}
    return {name for file in checked if places[file] in folders for name in checked[file].get(ecosystem, ())}


def _in_pom(data: bytes) -> Iterator[str]:
    for entry in _DEPENDENCY.findall(_NOT_A_DEPENDENCY.sub("", data.decode(errors="replace"))):
        fields = dict(re.findall(r"<(groupId|artifactId)>\s*+([^<\s]++)", entry))
        if "${project." not in (name := f"{fields.get('groupId')}:{fields.get('artifactId')}"):
            yield name
