"""The postcondition for lock files: parse both sides, and find what moved. No fixer shares this code."""

import json
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name

from prc.model.change import Refusal
from prc.model.finding import Dependency
from prc.model.releases import release
from prc.paths import name_of
from prc.text import listing


class _Entry(NamedTuple):
    """One locked package."""

    name: str
    version: str
    requires: frozenset[str]
    origins: frozenset[str]  # its index, and the hosts of its files
    files: frozenset[str]  # each with its address and hash
    hashed: bool
    own: bool  # the project, or a member of its workspace
    data: Any  # all that the lock says of it


class _Lock(NamedTuple):
    """A parsed lock file."""

    settings: Mapping[str, Any]
    entries: list[_Entry]


def is_readable(path: str) -> bool:
    """Whether it is a lock file of uv, Poetry or npm."""
    return name_of(path) in _READERS


def moved(
    path: str, old: bytes, new: bytes, about: Collection[str] | None = None
) -> tuple[Dependency, ...] | Refusal:
    """The packages at a version that the old lock lacks, if they come from where the others do.

    With `about`, those packages must go up within their series, and only they and their requirements may differ.
    Without it, the manifest may have changed too, so any package may be added or go up.
    """
    ecosystem, read = _READERS[name_of(path)]
    try:
        before, after = read(old.decode("utf-8-sig")), read(new.decode("utf-8-sig"))
        for entry in (*before.entries, *after.entries):
            if not all(isinstance(text, str) for text in (entry.name, entry.version, *entry.origins)):
                raise TypeError
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        return Refusal("unparsable", "The lock file does not parse.", path)
    known = {(entry.name, entry.version) for entry in before.entries}
    fresh = [e for e in after.entries if (e.name, e.version) not in known and not e.own]
    faults = sorted(_of_origins(before, after, fresh), key=lambda fault: fault[0] != "other-files")
    names = {canonicalize_name(name) if ecosystem == "PyPI" else name for name in about or ()}
    if about is not None:
        faults += _of_others(before, after, names)
    faults += _of_versions(ecosystem, before, after, fresh, names)
    if faults:
        return Refusal(*faults[0], path)
    return tuple(
        dict.fromkeys(Dependency(ecosystem=ecosystem, name=e.name, version=e.version) for e in fresh)
    )


def unrelated(path: str, old: bytes, new: bytes) -> list[str]:
    """Of two locks that parse: the fewest moved packages whose requirements account for all that moved."""
    before, after = (_READERS[name_of(path)][1](data.decode("utf-8-sig")).entries for data in (old, new))
    known = {(entry.name, entry.version) for entry in before}
    roots: list[str] = []
    covered: set[str] = set()
    for name in sorted({e.name for e in after if (e.name, e.version) not in known and not e.own}):
        if name not in covered:
            below = _with_requirements({name}, [*before, *after])
            roots, covered = [*(root for root in roots if root not in below), name], covered | below
    return roots


def _with_requirements(names: Collection[str], entries: Collection[_Entry]) -> set[str]:
    found = set(names)
    while more := {name for entry in entries if entry.name in found for name in entry.requires} - found:
        found |= more
    return found


def _of_origins(before: _Lock, after: _Lock, fresh: Collection[_Entry]) -> Iterator[tuple[str, str]]:
    theirs = [entry for entry in before.entries if not entry.own]
    for entry in fresh:
        peers = [old for old in theirs if old.name == entry.name] or theirs or [entry]
        if others := entry.origins.difference(*(peer.origins for peer in peers)):
            yield (
                "other-source",
                f"{entry.name} {entry.version} comes from {listing(sorted(others))}, which is new.",
            )
        if not entry.hashed and any(peer.hashed for peer in peers):
            yield "hashes", f"{entry.name} {entry.version} is locked without a hash."
    files: dict[tuple[str, str], list[tuple[frozenset[str], frozenset[str]]]] = {}
    for entry in theirs:
        files.setdefault((entry.name, entry.version), []).append((entry.origins, entry.files))
    for entry in after.entries:
        had = files.get((entry.name, entry.version))
        # A release may gain wheels later, and a narrower `requires-python` drops some.
        if had and not any(entry.origins == o and _nested(entry.files, f) for o, f in had):
            yield "other-files", f"{entry.name} stays at {entry.version}, and gets other files or hashes."


def _nested(one: frozenset[str], other: frozenset[str]) -> bool:
    return bool(one) == bool(other) and (one <= other or other <= one)


def _of_others(before: _Lock, after: _Lock, names: set[str]) -> Iterator[tuple[str, str]]:
    if before.settings != after.settings:
        yield (
            "other-change",
            "The lock's format or settings changed. Use the version of the tool that wrote it.",
        )
    allowed = _with_requirements(names, [*before.entries, *after.entries])
    old, new = (
        {(e.name, json.dumps(e.data, sort_keys=True, default=str)) for e in lock.entries}
        for lock in (before, after)
    )
    if others := {name for name, _ in old ^ new} - allowed:
        yield (
            "other-change",
            f"The change also moves {listing(sorted(others))}, which the upgrade does not require.",
        )


def _of_versions(
    ecosystem: str, before: _Lock, after: _Lock, fresh: Collection[_Entry], names: set[str]
) -> Iterator[tuple[str, str]]:
    staying = {(entry.name, entry.version) for entry in after.entries}
    for entry in fresh:
        left = (e for e in before.entries if e.name == entry.name and (e.name, e.version) not in staying)
        olds = list(filter(None, (release(ecosystem, e.version) for e in left)))
        new = release(ecosystem, entry.version)
        if names and not (new and new.stable):
            yield "pre-release", f"{entry.name} goes to {entry.version}, which is no stable release."
        elif new and olds and all(new.order < old.order for old in olds):
            yield "downgrade", f"{entry.name} goes down from {olds[0].text} to {new.text}."
        elif new and entry.name in names and olds and all(new.series != old.series for old in olds):
            yield "major-upgrade", f"{entry.name} goes from {olds[0].text} to {new.text}, in another series."
    if names and {(e.name, e.version) for e in before.entries if e.name in names} <= staying:
        yield "other-change", f"{listing(sorted(names))} did not move."
    if lost := names - {entry.name for entry in after.entries}:
        yield "other-change", f"{listing(sorted(lost))} is no longer locked."


def _host(address: str) -> str:
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.hostname}" if parts.hostname else address


def _names(names: Iterable[str]) -> frozenset[str]:
    return frozenset(map(canonicalize_name, names))


def _uv(text: str) -> _Lock:
    document, entries = tomllib.loads(text), []
    for package in document.pop("package"):
        groups = (package.get(key, {}).values() for key in ("optional-dependencies", "dev-dependencies"))
        needs = [
            *package.get("dependencies", ()),
            *(need for lists in groups for some in lists for need in some),
        ]
        for need in needs:  # these only tell which of a package's locked versions is meant
            need.pop("version", None)
            need.pop("source", None)
        files = [*package.get("wheels", ()), *([package["sdist"]] if "sdist" in package else ())]
        places = [file.get("url") or file.get("path") or file.get("filename", "") for file in files]
        source = package["source"]
        entries.append(
            _Entry(
                name=canonicalize_name(package["name"]),
                version=package.get("version", ""),
                requires=_names(need["name"] for need in needs),
                origins=frozenset(
                    [*(_host(v) if k == "git" else v for k, v in source.items()), *map(_host, places)]
                ),
                files=frozenset(
                    f"{place} {file.get('hash')}" for place, file in zip(places, files, strict=True)
                ),
                hashed=bool(files) and all("hash" in file for file in files),
                own="editable" in source or "virtual" in source,
                data=package,
            )
        )
    document.pop("revision", None)  # which older versions of uv can read
    return _Lock(document, entries)


def _poetry(text: str) -> _Lock:
    document = tomllib.loads(text)
    entries = [
        _Entry(
            name=canonicalize_name(package["name"]),
            version=package["version"],
            requires=_names(package.get("dependencies", ())),
            origins=frozenset([package.get("source", {}).get("url", "the default index")]),
            files=frozenset(f"{file['file']} {file['hash']}" for file in package.get("files", ())),
            hashed=bool(package.get("files")),
            own=package.get("source", {}).get("type") == "directory",
            data=package,
        )
        for package in document.pop("package")
    ]
    return _Lock(document, entries)


def _npm(text: str) -> _Lock:
    document, entries = json.loads(text), []
    document.pop("dependencies", None)  # the copy for npm 6 in a lock of version 2
    for place, package in document.pop("packages").items():
        kinds = ("dependencies", "optionalDependencies", "peerDependencies")
        address, own = package.get("resolved"), "node_modules/" not in place or bool(package.get("link"))
        entries.append(
            _Entry(
                name=f"./{place}" if own else package.get("name") or place.rpartition("node_modules/")[2],
                version=package.get("version", ""),
                requires=frozenset(name for kind in kinds for name in package.get(kind, ())),
                origins=frozenset([_host(address)] if address else ()),
                files=frozenset([f"{address} {package.get('integrity')}"]),
                hashed="integrity" in package or bool(package.get("inBundle")),
                own=own,
                data=[place, package],
            )
        )
    return _Lock(document, entries)


_READERS = {
    "uv.lock": ("PyPI", _uv),
    "poetry.lock": ("PyPI", _poetry),
    "package-lock.json": ("npm", _npm),
    "npm-shrinkwrap.json": ("npm", _npm),
}
