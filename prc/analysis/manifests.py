"""The postcondition for upgrades: parse both manifests, and find that only some versions went up."""

import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import ElementTree
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from prc.analysis import locks
from prc.model.change import Refusal
from prc.model.finding import Dependency
from prc.model.releases import release
from prc.paths import name_of, suffix_of

_WORD = re.compile(rb"([\w.!+-]+)")


class _Stated(NamedTuple):
    """A place where a manifest states the version of a direct dependency."""

    name: str
    version: str
    requirement: Requirement | None = None


def upgraded(
    path: str, old: bytes, new: bytes, about: Collection[str] | None = None
) -> tuple[Dependency, ...] | Refusal:
    """The dependencies that moved, at their new versions, if each went up and nothing else changed.

    In a lock file, `about` are the packages that were to move.
    """
    if locks.is_readable(path):
        return locks.moved(path, old, new, about)
    read = _READERS.get(name_of(path)) or _READERS.get(suffix_of(path))
    if read is None:
        return Refusal("unsupported-manifest", "This is not a manifest that prc reads.", path)
    ecosystem = "Maven" if read is _pom else "PyPI"
    try:
        before, after = list(read(old)), list(read(new))
    except (ValueError, TypeError, AttributeError, LookupError, ParseError, RecursionError):
        return Refusal("unparsable", "The manifest does not parse.", path)
    if [one.name for one in before] != [one.name for one in after]:
        return Refusal("other-change", "A dependency was added, removed, renamed or moved.", path)
    moves = [(a, b) for a, b in zip(before, after, strict=True) if a.version != b.version]
    for a, b in moves:
        if fault := _fault(ecosystem, a, b):
            return Refusal(fault[0], f"{a.name} {fault[1]}.", path)
    if not moves or _changed_words(old, new) != Counter((a.version, b.version) for a, b in moves):
        return Refusal("other-change", "The change is not just to versions of direct dependencies.", path)
    if re.search(rb"(?m)^[^#\n]*--hash", old) and read is _requirements:
        return Refusal("hashes", "The file's hashes are for the old versions.", path)
    moved = (Dependency(ecosystem=ecosystem, name=b.name, version=b.version, direct=True) for _, b in moves)
    return tuple(dict.fromkeys(moved))


def _fault(ecosystem: str, a: _Stated, b: _Stated) -> tuple[str, str] | None:
    old, new = release(ecosystem, a.version), release(ecosystem, b.version)
    if old is None or new is None:
        return "not-pinned", "does not state one version both before and after"
    if new.order <= old.order:
        return "downgrade", f"goes from {old.text} to {new.text}, which is no higher"
    if new.series != old.series:
        return "major-upgrade", f"goes from {old.text} to {new.text}, in another series"
    if not new.stable:
        return "pre-release", f"goes to the pre-release {new.text}"
    if b.requirement and not b.requirement.specifier.contains(new.text):
        return "excluded-version", f"goes to {new.text}, which its own range excludes"
    if "~=" in str(b.requirement) and old.text.count(".") != new.text.count("."):
        return "other-change", "gets another upper limit"
    return None


def _changed_words(old: bytes, new: bytes) -> Counter[tuple[str, str]]:
    """What was swapped for what, comments and layout included. Empty if the files do not line up."""
    olds, news = _WORD.split(old), _WORD.split(new)
    pairs = zip(olds, news, strict=True) if len(olds) == len(news) else ()
    return Counter((a.decode("latin-1"), b.decode("latin-1")) for a, b in pairs if a != b)


def _stated(text: str) -> _Stated:
    try:
        requirement = Requirement(text.strip())
    except ValueError:
        return _Stated(text, "")  # an option, a path or an address, which has to stay as it is
    floors = [one.version for one in requirement.specifier if one.operator in ("==", ">=", "~=")]
    return _Stated(canonicalize_name(requirement.name), floors[0] if len(floors) == 1 else "", requirement)


def _requirements(data: bytes) -> Iterator[_Stated]:
    text = re.sub(r"(?<!\S)#[^\r\n]*", "", data.decode("utf-8-sig", "replace"))
    for line in re.sub(r"\\\r?\n", "", text).splitlines():
        if line.strip():
            yield _stated(line.split(" --")[0])


def _pyproject(data: bytes) -> Iterator[_Stated]:
    document: dict[str, Any] = tomllib.loads(data.decode("utf-8-sig"))
    project = document.get("project", {})
    tables = (project.get("optional-dependencies", {}), document.get("dependency-groups", {}))
    for group in (project.get("dependencies", []), *(group for table in tables for group in table.values())):
        yield from (_stated(entry) for entry in group if isinstance(entry, str))


def _pom(data: bytes) -> Iterator[_Stated]:
    """A property counts as a dependency's version only if that is its one use, and no parent can read it."""
    project: Element = ElementTree.fromstring(data)
    uses = Counter(key for text in project.itertext() for key in re.findall(r"\$\{[^}]*\}", text))
    properties = {
        "${" + element.tag.rpartition("}")[2] + "}": (element.text or "").strip()
        for element in project.findall("{*}properties/*")
        if project.find("{*}parent") is None
    }
    for owner in (project, *project.findall("{*}profiles/{*}profile")):
        for dependency in owner.findall("{*}dependencies/{*}dependency"):
            group, artifact, version = (
                dependency.findtext("{*}" + tag, "").strip() for tag in ("groupId", "artifactId", "version")
            )
            yield _Stated(
                f"{group}:{artifact}", properties.get(version, version) if uses[version] == 1 else version
            )


_READERS = {".txt": _requirements, "pyproject.toml": _pyproject, "pom.xml": _pom}
