"""Poetry resolves with a plug-in that answers for its sources, from the lock and the folder."""

import hashlib
import json
import tomllib
from operator import itemgetter

from packaging.utils import canonicalize_name

from prc.fixers.upgrade import entries, platforms
from prc.fixers.upgrade.request import LockRequest, probe
from prc.model.sandbox import INPUT_FOLDER
from prc.package_folder import python_releases

_DISTRIBUTION = "plugin/prc_poetry-1.dist-info"


def relock(request: LockRequest) -> str:
    """The lock after `poetry update --lock`."""
    name, version = request.wanted.name, request.wanted.version
    releases = [
        {
            "wheel": str(release.files[0]),
            "files": [
                {"file": file.name, "hash": f"sha256:{hashlib.sha256(file.read_bytes()).hexdigest()}"}
                for file in release.files
            ],
        }
        for release in python_releases(request.folder)
        if release.name != name or release.version == version
    ]
    inputs = {
        request.lock_input: request.text.encode(),
        "plugin/prc_poetry.py": probe("prc_poetry.py"),
        "plugin/request.json": json.dumps({"name": name, "releases": releases}).encode(),
        f"{_DISTRIBUTION}/METADATA": b"Metadata-Version: 2.1\nName: prc-poetry\nVersion: 1\n",
        f"{_DISTRIBUTION}/entry_points.txt": b"[poetry.plugin]\nprc = prc_poetry:Offline\n",
    }
    argv = [
        *(
            "env",
            f"PYTHONPATH={INPUT_FOLDER}/plugin",
            "POETRY_VIRTUALENVS_CREATE=false",
            "POETRY_KEYRING_ENABLED=false",
        ),
        *("poetry", "update", "--lock", "--no-interaction", "--no-ansi", "--", name),
    ]
    new = request.run("poetry", argv, inputs)["lock"].decode()
    before, after = _files(request.text), _files(new)
    platforms.require_all(before, after)
    if before.keys() == after.keys():
        return request.text
    return entries.restored(
        new, request.text, name, lambda p: p.get("dependencies", ()), itemgetter("name", "version")
    )


def _files(text: str) -> platforms.PlatformFiles:
    packages = tomllib.loads(text)["package"]
    return {
        (canonicalize_name(p["name"]), p["version"]): [f["file"] for f in p.get("files", ())]
        for p in packages
    }
