"""uv resolves against local stand-ins for its indexes, which list the locked versions and the folder's.

The stand-ins hold only metadata. Their paths in uv's answer give way to the indexes' own addresses and files.
"""

import hashlib
import json
import re
import tomllib
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from packaging.utils import canonicalize_name

from prc.fixers.registry import Declined
from prc.fixers.upgrade import entries, platforms
from prc.fixers.upgrade.request import LockRequest, probe
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER
from prc.package_folder import PythonRelease, python_releases
from prc.text import listing

_Key = tuple[str, str]  # name and version
_INDEXES = "/tmp/prc-indexes"
_STAND_IN = re.compile(rf'"[^"\n]*{_INDEXES}/(\d+)/?"')
_REVISION = re.compile(r"(?m)^revision = \d+\n")
_FILES = re.compile(r"(?m)^sdist = .*\n(?:wheels = \[\n(?: .*\n)*\]\n)?|^wheels = \[\n(?: .*\n)*\]\n")
_BY_BLAKE2 = re.compile(r"(.*/)[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}")  # as PyPI and its mirrors store files


def relock(request: LockRequest) -> str:
    """The lock after `uv lock --upgrade-package`."""
    locked, name = _locked(request.text), request.wanted.name
    registries = sorted({package["source"]["registry"] for package in locked.values()})
    own = next((package for key, package in locked.items() if key[0] == name), None)
    if own is None or not all("://" in registry for registry in registries):
        raise Declined("unknown-address", f"{name}, or another package, does not come from an index")
    offered = {(one.name, one.version): one for one in python_releases(request.folder)}
    homes = {key[0]: registries.index(package["source"]["registry"]) for key, package in locked.items()}
    releases = [
        {
            "index": f"{_INDEXES}/{homes.get(key[0], homes[name])}",
            "name": key[0],
            "version": key[1],
            "metadata": offered[key].metadata if key in offered else None,
            "guess": "\n".join(_guessed_metadata(locked[key])) if key in locked else None,
        }
        for key in {**locked, **offered}
    ]
    settings = _settings(request)
    unnamed = [
        n
        for n, url in enumerate(registries)
        if not any(url.rstrip("/") in text for text in settings.values())
    ]
    flags = [f"--{'index' if at else 'default-index'}={_INDEXES}/{n}" for at, n in enumerate(unnamed)]
    files = {f"project/{file}": text for file, text in settings.items()} | {request.lock_input: request.text}
    inputs = {file: _with_stand_ins(text, registries).encode() for file, text in files.items()}
    inputs |= {"releases.json": json.dumps(releases).encode(), "prc_uv_index.py": probe("prc_uv_index.py")}
    argv = [
        *(
            "python3",
            "-I",
            f"{INPUT_FOLDER}/prc_uv_index.py",
            f"{INPUT_FOLDER}/releases.json",
            f"{OUTPUT_FOLDER}/guessed",
        ),
        *("uv", "lock", "--offline", "--quiet", "--python=python3", *flags),
        f"--upgrade-package={name}=={request.wanted.version}",
    ]
    outputs = request.run("uv", argv, inputs)
    answer = _STAND_IN.sub(lambda match: json.dumps(registries[int(match[1])]), outputs["lock"].decode())
    new = _as_before(_with_files(answer, request.text, offered, own), request.text, name)
    after = _locked(new)
    _require_known_ranges(locked, after, {(a, b) for a, b in json.loads(outputs["guessed"])})
    platforms.require_all(*({key: _file_names(p) for key, p in side.items()} for side in (locked, after)))
    return new


def _locked(text: str) -> dict[_Key, dict[str, Any]]:
    packages = tomllib.loads(text).get("package", ())
    return {(p["name"], p["version"]): p for p in packages if "registry" in p["source"]}


def _settings(request: LockRequest) -> dict[str, str]:
    """The files beside the lock and below it that may name an index."""
    prefix = request.path.removesuffix("uv.lock")
    paths = (p for p in request.tree.inventory.files() if re.search(r"(?:^|/)(?:pyproject|uv)\.toml$", p))
    texts = {
        p.removeprefix(prefix): request.tree.read(p).decode(errors="replace")
        for p in paths
        if p.startswith(prefix)
    }
    return {path: text for path, text in texts.items() if "index" in text}


def _with_stand_ins(text: str, registries: list[str]) -> str:
    for number, url in enumerate(registries):
        text = re.sub(rf"""(["']){re.escape(url.rstrip("/"))}/?\1""", f'"{_INDEXES}/{number}"', text)
    return text


def _needs(package: Mapping[str, Any]) -> Iterator[tuple[str | None, dict[str, Any]]]:
    """Each requirement, with the extra that it belongs to."""
    for extra, needs in {
        None: package.get("dependencies", ()),
        **package.get("optional-dependencies", {}),
    }.items():
        yield from ((extra, need) for need in needs)


def _guessed_metadata(package: Mapping[str, Any]) -> Iterator[str]:
    """The lock has the names and markers of a package's requirements, and not their ranges."""
    yield from ("Metadata-Version: 2.1", f"Name: {package['name']}", f"Version: {package['version']}")
    yield from (f"Provides-Extra: {extra}" for extra in package.get("optional-dependencies", ()))
    for extra, need in _needs(package):
        markers = [
            f"({marker})" for marker in (need.get("marker"), extra and f"extra == '{extra}'") if marker
        ]
        extras, pin = ",".join(need.get("extra", ())), "==" + need["version"] if "version" in need else ""
        yield f"Requires-Dist: {need['name']}[{extras}]{pin}" + (
            " ; " + " and ".join(markers) if markers else ""
        )


def _require_known_ranges(before: Mapping[_Key, Any], after: Mapping[_Key, Any], guessed: set[_Key]) -> None:
    """A guess cannot tell whether a package admits a new version, or what another extra of it requires."""
    fresh = after.keys() - before.keys()
    names = {name for name, _ in fresh}
    with_extras = {need["name"] for key in fresh for _, need in _needs(after[key]) if "extra" in need}
    unknown = [
        "==".join(key)
        for key in sorted(guessed & after.keys())
        if key[0] in with_extras or any(need["name"] in names for _, need in _needs(after[key]))
    ]
    if unknown:
        why = f"prc cannot tell what {listing(unknown)} requires. Install it, or add its wheel to --package-folder"
        raise Declined("not-in-folder", why)


def _with_files(
    answer: str, old: str, offered: Mapping[_Key, PythonRelease], upgraded: Mapping[str, Any]
) -> str:
    """Each package keeps the files that it had, or gets those of the folder."""
    kept = {key: "".join(_FILES.findall(text)) for text, _ in entries.split(old) for key in _locked(text)}
    examples = {key[0]: package for key, package in _locked(old).items()}
    texts = [text for text, _ in entries.split(answer)]
    for at, text in enumerate(texts):
        for key in _locked(text):
            files = kept[key] if key in kept else _listed(offered[key], examples.get(key[0], upgraded))
            texts[at] = _FILES.sub(files.replace("\\", r"\\"), text, count=1)
    return "".join(texts)


def _as_before(new: str, old: str, upgraded: str) -> str:
    """Other forks or settings would give the old markers another meaning."""
    old_head, head = (entries.split(text)[0][0] for text in (old, new))
    if _REVISION.sub("", head) != _REVISION.sub("", old_head):
        return new
    new = old_head + new.removeprefix(head)
    return entries.restored(new, old, upgraded, lambda p: (need["name"] for _, need in _needs(p)), _outline)


def _outline(package: Mapping[str, Any]) -> Hashable:
    """A package, and the locked versions that it leads to."""
    groups = package.get("dev-dependencies", {}).values()
    needs = [*(need for _, need in _needs(package)), *(need for group in groups for need in group)]
    return package["name"], package.get("version"), frozenset((n["name"], n.get("version")) for n in needs)


def _listed(release: PythonRelease, example: Mapping[str, Any]) -> str:
    def table(file: Path) -> str:
        data = file.read_bytes()
        url = f"{_folder_of(release, data, example)}/{quote(file.name)}"
        return f'{{ url = {json.dumps(url)}, hash = "sha256:{hashlib.sha256(data).hexdigest()}", size = {len(data)} }}'

    sources = [f"sdist = {table(file)}\n" for file in release.files if file.suffix != ".whl"]
    wheels = [f"    {table(file)},\n" for file in release.files if file.suffix == ".whl"]
    return "".join([*sources[:1], "wheels = [\n", *wheels, "]\n"])


def _folder_of(release: PythonRelease, data: bytes, example: Mapping[str, Any]) -> str:
    """Where the index keeps a file, going by where it keeps another."""
    folder: str = _urls(example)[0].rpartition("/")[0]
    if match := _BY_BLAKE2.fullmatch(folder):
        digest = hashlib.blake2b(data, digest_size=32).hexdigest()
        return f"{match[1]}{digest[:2]}/{digest[2:4]}/{digest[4:]}"
    *above, last = folder.split("/")
    tail = [release.version] if last == example["version"] else []
    *above, last = above if tail else [*above, last]
    if canonicalize_name(last) != example["name"] or any(
        re.fullmatch(r"[0-9a-f-]{32,}", part) for part in above
    ):
        raise Declined(
            "unknown-address", f"prc cannot tell where the index keeps {release.name} {release.version}"
        )
    return "/".join([*above, last if release.name == example["name"] else release.name, *tail])


def _urls(package: Mapping[str, Any]) -> list[str]:
    return [file["url"] for file in (*package.get("wheels", ()), package.get("sdist")) if file]


def _file_names(package: Mapping[str, Any]) -> list[str]:
    return [unquote(url.rpartition("/")[2]) for url in _urls(package)]
