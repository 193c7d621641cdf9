"""Where a requirements file or pyproject.toml states a package's version."""

import codecs
import functools
import re
import tomllib
from collections import defaultdict
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from prc.fixers.registry import Declined
from prc.fixers.upgrade.locks import Locked
from prc.fixers.upgrade.pin import StatedVersion
from prc.model.tree import Tree
from prc.paths import name_of, parents_of

_Pins = dict[str, list[StatedVersion]]

_COMMENT = re.compile(rb"(?<!\S)#[^\r\n]*")
_CONTINUATION = re.compile(rb"\\\r?\n")
_REQUIREMENT = re.compile(rb"\s*([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*\(?((?:[<>=!~][^;)]*)?)")
_FLOOR = re.compile(rb"(?<![<>=!~])(==|>=|~=)\s*([\w.!+-]++)(?!\*)")
_GENERATED = re.compile(rb"^[ \t]*+#.*(?:auto-?generated|pip-compile|uv (?:pip compile|export))", re.I | re.M)
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "pixi.lock", "requirements.lock")
_TOML_TOKEN = re.compile(
    rb"#[^\n]*|\"{3}(?:\\.|[^\\])*?\"{3,5}|'{3}.*?'{3,5}|(\"(?:\\.|[^\"\\\n])*\"|'[^'\n]*')", re.S
)


def listed(name: str, path: str, tree: Tree) -> list[StatedVersion]:
    """The package's lines in a requirements file."""
    if tree.inventory.has_file(source := path[:-3] + "in"):
        raise Locked(path, f"{path} is compiled from {source}")
    return _requirements(tree.read(path)).get(canonicalize_name(name), [])


def in_pyproject(name: str, path: str, tree: Tree) -> list[StatedVersion]:
    """The package's entries in the standard dependency lists of pyproject.toml."""
    if lock := _lock_of(path, tree):
        raise Locked(lock, f"{lock} would go stale")
    return _pyproject(tree.read(path)).get(canonicalize_name(name), [])


def _lock_of(path: str, tree: Tree) -> str | None:
    """A workspace keeps one lock file above its members."""
    folders = ["", *(parent + "/" for parent in parents_of(path))]
    locks = [folder + lock for folder in folders for lock in _LOCKS]
    compiled = path.removesuffix(name_of(path)) + "requirements.txt"
    if tree.inventory.has_file(compiled) and _GENERATED.search(tree.read(compiled)):
        locks.append(compiled)
    return next(filter(tree.inventory.has_file, locks), None)


def _blank(match: re.Match[bytes]) -> bytes:
    return b" " * len(match[0])


@functools.lru_cache(maxsize=8)
def _requirements(data: bytes) -> _Pins:
    if b"\0" in data:
        raise Declined("unparsable", "The file seems to be UTF-16. Save it as UTF-8.")
    # Blanks keep every offset as it is.
    plain = _CONTINUATION.sub(_blank, _COMMENT.sub(_blank, data.replace(codecs.BOM_UTF8, b"   ", 1)))
    if b"--hash" in plain:
        raise Declined("hashes", "The file's hashes would go stale. Upgrade with the tool that writes them.")
    if _GENERATED.search(data.removeprefix(codecs.BOM_UTF8)):
        raise Locked("", "The file is generated")
    pins: _Pins = defaultdict(list)
    for line in re.finditer(rb"[^\r\n]+", plain):
        _add(pins, line[0].partition(b" --")[0], line.start())
    return pins


@functools.lru_cache(maxsize=8)
def _pyproject(data: bytes) -> _Pins:
    """tomllib gives no positions, so each string that is a value is swapped for its own span."""

    def span(token: re.Match[bytes]) -> bytes:
        is_requirement = token[1] and re.search(rb"[<>=~]", token[1])
        return b'"@%d:%d"' % (token.start() + 1, token.end() - 1) if is_requirement else token[0]

    pins: _Pins = defaultdict(list)
    try:
        tomllib.loads(data.decode("utf-8-sig"))
        document = tomllib.loads(_TOML_TOKEN.sub(span, data).decode("utf-8-sig"))
        for entry in _entries(document):
            if place := re.fullmatch(r"@(\d+):(\d+)", entry):
                _add(pins, data[int(place[1]) : int(place[2])], int(place[1]))
            elif name := _REQUIREMENT.match(entry.encode()):
                pins[canonicalize_name(name[1].decode())].append(StatedVersion("", 0))
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise Declined("unparsable", "The file is not a valid pyproject.toml in UTF-8.") from None
    return pins


def _entries(document: dict[str, Any]) -> list[str]:
    project = document.get("project", {})
    lists = [
        project.get("dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
        document.get("tool", {}).get("poetry", {}).get("dependencies", {}),  # names only: never raised
    ]
    return [entry for entries in lists for entry in entries if isinstance(entry, str)]


def _add(pins: _Pins, text: bytes, offset: int) -> None:
    if not (match := _REQUIREMENT.match(text)):
        return
    floors = list(_FLOOR.finditer(text, *match.span(2)))
    pin = StatedVersion("", 0)
    if len(floors) == 1:
        floor = floors[0]
        others = text[match.start(2) : floor.start()] + text[floor.end() : match.end(2)]
        admits = functools.partial(_admits, floor, others.decode(errors="replace"))
        pin = StatedVersion(floor[2].decode(), offset + floor.start(2), admits)
    pins[canonicalize_name(match[1].decode())].append(pin)


def _admits(floor: re.Match[bytes], others: str, version: str) -> bool:
    """The number of parts after `~=` sets the upper limit, so it has to stay. So does a build like `+cpu`."""
    if b"+" in floor[2] or (floor[1] == b"~=" and floor[2].count(b".") != version.count(".")):
        return False
    try:
        return SpecifierSet(others).contains(version)
    except ValueError:
        return False
