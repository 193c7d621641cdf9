"""The releases in the operator's offline folder. Their files are read, and nothing in them is run."""

import base64
import email
import functools
import hashlib
import json
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name

from prc.errors import InputError
from prc.paths import is_normal


class PythonRelease(NamedTuple):
    """A version of which the folder has a wheel."""

    name: str  # normalized
    version: str
    metadata: str
    files: list[Path]  # its wheels, and then any source archive


class NpmRelease(NamedTuple):
    """A tarball of `npm pack`."""

    name: str
    version: str
    manifest: dict[str, Any]
    file: Path
    integrity: str


def python_releases(folder: Path) -> list[PythonRelease]:
    """Those in the folder itself."""
    found: dict[tuple[str, str], PythonRelease] = {}
    for file in sorted(folder.glob("*.whl")):
        try:
            with zipfile.ZipFile(file) as wheel:
                [inner] = (
                    n for n in wheel.namelist() if n.endswith(".dist-info/METADATA") and n.count("/") == 1
                )
                text = wheel.read(inner).decode()
            fields = email.message_from_string(text)
            key = canonicalize_name(fields["Name"] or "", validate=True), fields["Version"] or ""
        except (OSError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(f"{file} is not a wheel ({error}); download it again, or remove it") from error
        found.setdefault(key, PythonRelease(*key, text, [])).files.append(file)
    for file in sorted(folder.glob("*.tar.gz")):
        name, _, version = file.name.removesuffix(".tar.gz").rpartition("-")
        if release := found.get((canonicalize_name(name), version)):
            release.files.append(file)
    return list(found.values())


def npm_releases(folder: Path) -> list[NpmRelease]:
    """Those in the folder itself."""
    return [_npm_release(file, file.stat().st_mtime_ns) for file in sorted(folder.glob("*.tgz"))]


@functools.lru_cache(maxsize=1024)
def _npm_release(file: Path, _modified: int) -> NpmRelease:
    try:
        manifest = json.loads(next((data for name, data in unpacked(file) if name == "package.json"), b""))
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(file.read_bytes()).digest()).decode()
        return NpmRelease(manifest["name"], manifest["version"], manifest, file, integrity)
    except (OSError, EOFError, ValueError, LookupError, TypeError, tarfile.TarError) as error:
        raise InputError(f"{file} is not an npm package ({error}); pack it again, or remove it") from error


def unpacked(tarball: Path) -> Iterator[tuple[str, bytes]]:
    """The regular files of an npm package. Like npm, it drops the first folder, whatever its name."""
    with tarfile.open(tarball) as archive:
        for member in archive:
            name = member.name.partition("/")[2]
            if member.isfile() and is_normal(name) and (file := archive.extractfile(member)):
                yield name, file.read()
