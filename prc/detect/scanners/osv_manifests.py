"""A project's manifests, laid out so that OSV-Scanner reads each of them, and each pin once.

On its own it skips pyproject.toml and `requirements/base.txt`, and reports an included file's pins again
in the file that includes it.
"""

import posixpath
import re
import tomllib
from pathlib import Path

from prc.detect.scanners.adapter import stage
from prc.model.tree import Tree
from prc.paths import name_of

_PYTHON = re.compile(r"(?:.*/)?(?:[^/]*requirements[^/]*\.txt|requirements/[^/]+\.txt|pyproject\.toml)")
_AS_IS = re.compile(
    r".*(?:[.-]lock(?:file|\.json|\.yaml)?|pom\.xml|go\.mod|shrinkwrap\.json|osv-scanner\.toml)"
)
_INCLUDE = re.compile(r"^[ \t]*(?:-r|--requirement)[ \t=]*(\S+).*", re.M)
_STAND_IN = "requirements.txt"  # in a folder that has the manifest's name
_IGNORES = "osv-scanner.toml"


def lay_out(tree: Tree, folder: Path) -> dict[str, str]:
    """Fill `folder`, and return why any manifest had to be left out."""
    files = tree.inventory.files()
    stage(tree, filter(_AS_IS.fullmatch, files), folder)
    pending, unreadable = list(filter(_PYTHON.fullmatch, files)), {}
    while pending:
        path = pending.pop()
        place = folder / path
        if place.exists():
            continue
        place.mkdir(parents=True)
        try:
            text = _requirements(path, tree.read(path).decode("utf-8-sig"))
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            unreadable[path] = f"not a valid manifest in UTF-8: {error}"
            continue
        included = (posixpath.normpath(posixpath.join(path, "..", name)) for name in _INCLUDE.findall(text))
        pending += filter(tree.inventory.has_file, included)
        (place / _STAND_IN).write_text(_INCLUDE.sub("", text), "utf-8")
        if place.with_name(_IGNORES).is_file():
            (place / _IGNORES).write_bytes(place.with_name(_IGNORES).read_bytes())
    return unreadable


def source_of(staged: str) -> str:
    """The project's file for a path in that folder."""
    return staged.removesuffix(f"/{_STAND_IN}")


def is_handwritten(path: str) -> bool:
    """Whether the file can name a dependency without pinning it, as a lock file cannot."""
    return path.endswith((".txt", ".in")) or lists_only_direct(path)


def lists_only_direct(path: str) -> bool:
    """Whether every dependency in the file is a direct one."""
    return name_of(path) in ("pom.xml", "pyproject.toml")


def _requirements(path: str, text: str) -> str:
    if name_of(path) != "pyproject.toml":
        return text
    document = tomllib.loads(text)
    project = document.get("project", {})
    groups = [project.get("dependencies", []), *project.get("optional-dependencies", {}).values()]
    groups += document.get("dependency-groups", {}).values()
    return "\n".join(entry for group in groups for entry in group if isinstance(entry, str))
