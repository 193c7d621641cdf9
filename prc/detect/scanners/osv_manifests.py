"""A project's files, laid out so that OSV-Scanner reads each manifest that it can, and each pin once.

On its own it skips pyproject.toml, `requirements/base.txt` and ranges such as `>=3.1,<4`, and reports an
included file's pins again in the file that includes it.
"""

import posixpath
import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from prc.detect.checks.assessed_tree import text_of
from prc.detect.scanners.adapter import stage
from prc.languages.registry import language_of
from prc.model.tree import Tree
from prc.paths import name_of
from prc.tree.traits import BINARY

_PYTHON = re.compile(
    r"(?:.*/)?(?:[^/]*requirements[^/]*\.txt|requirements/[^/]+\.txt|constraints[^/]*\.txt"
    r"|pyproject\.toml|pylock(?:\.[^/.]+)?\.toml)",
    re.I,
)
_INCLUDE = re.compile(r"(?:-[rc]|--requirement|--constraint)[ \t=]*(\S+)")
_STAND_IN = "requirements.txt"  # in a folder that has the manifest's name
_IGNORES = "osv-scanner.toml"
_FLOORS = ("===", "==", "~=", ">=")


class Layout(NamedTuple):
    """What could not be given to OSV-Scanner, by file."""

    unreadable: dict[str, str]
    unpinned: dict[str, list[str]]  # has every Python manifest that was read
    missing: dict[str, list[str]]  # included files that the project does not have


def lay_out(tree: Tree, folder: Path) -> Layout:
    """Fill `folder`. It gets every text file but source code, so OSV-Scanner decides what is a manifest."""
    files, traits = tree.inventory.files(), tree.inventory.traits
    pending, layout = list(filter(_PYTHON.fullmatch, files)), Layout({}, {}, {})
    pins: dict[str, list[str]] = {}
    while pending:
        if (path := pending.pop()) in pins:
            continue
        pins[path] = []
        try:
            lines = _requirements(path, text_of(tree.read(path)))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            layout.unreadable[path] = f"not a valid manifest: {error}"
            continue
        layout.unpinned[path] = []
        for line in lines:
            if include := _INCLUDE.match(line):
                included = posixpath.normpath(posixpath.join(path, "..", include[1]))
                found = tree.inventory.has_file(included)
                (pending if found else layout.missing.setdefault(path, [])).append(included)
            elif line[:1].isalnum():
                name, version = _floor(line)
                pins[path] += [f"{name}=={version}"] if version else []
                layout.unpinned[path] += [] if version else [name]
    texts = (path for path in files if not language_of(path) and not traits.get(path, 0) & BINARY)
    stage(tree, (path for path in texts if path not in pins), folder)
    for path, lines in pins.items():
        (place := folder / path).mkdir(parents=True)
        (place / _STAND_IN).write_text("\n".join(lines), "utf-8")
        if place.with_name(_IGNORES).is_file():
            (place / _IGNORES).write_bytes(place.with_name(_IGNORES).read_bytes())
    return layout


def source_of(staged: str) -> str:
    """The project's file for a path in that folder."""
    return staged.removesuffix(f"/{_STAND_IN}")


def is_handwritten(path: str) -> bool:
    """Whether the file can name a dependency without pinning it, as a lock file cannot."""
    return path.endswith((".txt", ".in")) or lists_only_direct(path)


def lists_only_direct(path: str) -> bool:
    """Whether every dependency in the file is a direct one."""
    return name_of(path) in ("pom.xml", "pyproject.toml")


def _floor(line: str) -> tuple[str, str | None]:
    """The package, and the lowest version that the line names."""
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return line.split()[0], None
    floors = sorted(
        (_FLOORS.index(s.operator), s.version) for s in requirement.specifier if s.operator in _FLOORS
    )
    return requirement.name, floors[0][1].removesuffix(".*") if floors else None


def _requirements(path: str, text: str) -> list[str]:
    if not path.lower().endswith(".toml"):
        lines = text.replace("\\\n", " ").split("\n")
        return [re.split(r"\s(?:#|--)", line.strip(), maxsplit=1)[0].strip() for line in lines]
    document: dict[str, Any] = tomllib.loads(text)
    if name_of(path).lower().startswith("pylock"):
        remote = (entry for entry in document["packages"] if "directory" not in entry)
        return [f"{e['name']}=={e['version']}" if "version" in e else e["name"] for e in remote]
    project, poetry = document.get("project", {}), document.get("tool", {}).get("poetry", {})
    groups = [project.get("dependencies", []), *project.get("optional-dependencies", {}).values()]
    groups += document.get("dependency-groups", {}).values()
    for table in (poetry, *poetry.get("group", {}).values()):  # names only, which its lock file must pin
        groups.append([name for name in table.get("dependencies", {}) if name != "python"])
    entries = (entry.strip() for group in groups for entry in group if isinstance(entry, str))
    return [entry for entry in entries if _floor(entry)[0] != project.get("name")]
