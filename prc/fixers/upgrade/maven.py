"""Where a pom.xml states a dependency's version."""

import functools
import re
from collections.abc import Iterator
from xml.parsers import expat

from attrs import Factory, define

from prc.fixers.registry import Declined
from prc.fixers.upgrade.pin import StatedVersion
from prc.model.tree import Tree
from prc.paths import name_of

_PROPERTY = re.compile(r"\$\{([^}]+)\}")
_MAX_TEXT = 4096  # no name or version is as long, and adding to a longer text takes quadratic time


@define
class _Element:
    tag: str
    text: str = ""
    start: int = 0  # of its first text that is not blank
    children: list["_Element"] = Factory(list)

    def find(self, path: str) -> Iterator["_Element"]:
        first, _, rest = path.partition("/")
        for child in self.children:
            if child.tag == first:
                yield from child.find(rest) if rest else [child]

    def anywhere(self, path: str) -> list["_Element"]:
        return [*self.find(path), *self.find(f"profiles/profile/{path}")]

    def is_artifact(self, name: str) -> bool:
        parts = (part.text.strip() for tag in ("groupId", "artifactId") for part in self.find(tag))
        return ":".join(parts) == name


def declared(name: str, path: str, tree: Tree) -> list[StatedVersion]:
    """The versions that the POM gives this direct dependency."""
    data = tree.read(path)
    project = _parsed(data)
    direct = [one for one in project.anywhere("dependencies/dependency") if one.is_artifact(name)]
    managers = [*project.anywhere("dependencyManagement/dependencies/dependency"), *project.find("parent")]
    versions = [next(one.find("version"), None) for one in direct]
    if None in versions or (not direct and any(one.is_artifact(name) for one in managers)):
        raise Declined(
            "managed-version", f"A parent, BOM or dependencyManagement sets {name}'s version. Raise it there."
        )
    holders = [_holder(version, project, path, tree) for version in versions if version]
    return [_pin(holder, data) for holder in holders]


def _holder(version: _Element, project: _Element, path: str, tree: Tree) -> _Element:
    """The element that holds the number: the version itself, or a property that nothing else can read."""
    if not (match := _PROPERTY.fullmatch(version.text.strip())):
        return version
    key = match[1]
    definitions = list(project.find(f"properties/{key}"))
    if not definitions:
        raise Declined(
            "managed-version", f"{match[0]} is defined outside this POM's properties. Raise it there."
        )
    poms = [tree.read(other) for other in tree.inventory.files() if name_of(other) == name_of(path)]
    mentions = sum(pom.count(match[0].encode()) + pom.count(f"</{key}>".encode()) for pom in poms)
    if mentions > 2 or any(project.find("parent")):
        raise Declined(
            "shared-property",
            f"{match[0]} may set other versions too, here or in a related POM. Upgrade them together.",
        )
    return definitions[0]


def _pin(holder: _Element, data: bytes) -> StatedVersion:
    version = holder.text.strip()
    return StatedVersion(version if data.startswith(version.encode(), holder.start) else "", holder.start)


@functools.lru_cache(maxsize=8)
def _parsed(data: bytes) -> _Element:
    parser = expat.ParserCreate()
    stack = [_Element("")]

    def start(tag: str, _: object) -> None:
        element = _Element(tag.rpartition(":")[2])
        stack[-1].children.append(element)
        stack.append(element)

    def text(chunk: str) -> None:
        if chunk.strip() and len(stack[-1].text) < _MAX_TEXT:
            stack[-1].start = stack[-1].start or parser.CurrentByteIndex + len(chunk) - len(chunk.lstrip())
            stack[-1].text += chunk

    def entity(*_: object) -> None:
        raise ValueError("it declares entities")

    parser.StartElementHandler, parser.CharacterDataHandler = start, text
    parser.EndElementHandler, parser.EntityDeclHandler = lambda _: stack.pop(), entity
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise Declined("unparsable", f"The POM cannot be read: {error}.") from None
    return stack[0].children[0]
