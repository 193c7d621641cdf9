"""npm resolves against a registry on the sandbox's loopback, which lists the locked versions and the folder's."""

import json
from typing import Any

from prc.fixers.registry import Declined
from prc.fixers.upgrade.request import LockRequest, probe
from prc.model.sandbox import INPUT_FOLDER
from prc.package_folder import NpmRelease, npm_releases

_OF_THE_TREE = ("resolved", "integrity", "dev", "optional", "devOptional", "peer")


def relock(request: LockRequest) -> str:
    """The lock after `npm update --package-lock-only`. npm copies each address from the registry's answer."""
    name, document = request.wanted.name, json.loads(request.text)
    if "packages" not in document:
        raise Declined("unparsable", "The lock is in the format of npm 6")
    registry: dict[str, dict[str, Any]] = {}
    for place, entry in document["packages"].items():
        if "node_modules/" in place and "version" in entry:
            own = entry.get("name") or place.rpartition("node_modules/")[2]
            dist = {"tarball": entry.get("resolved"), "integrity": entry.get("integrity")}
            fields = {key: value for key, value in entry.items() if key not in _OF_THE_TREE}
            registry.setdefault(own, {})[entry["version"]] = {**fields, "name": own, "dist": dist}
    homes = {own: _home_of(next(iter(versions.values()))) for own, versions in registry.items()}
    for release in npm_releases(request.folder):
        if release.name != name or release.version == request.wanted.version:
            home = homes.get(release.name) or _home_by_scope(homes, release.name) or homes[name]
            registry.setdefault(release.name, {}).setdefault(release.version, _published(release, home))
    addressed = bool(registry[name][request.current]["dist"]["tarball"])
    if addressed and not homes[name]:
        raise Declined("unknown-address", f"prc cannot tell where the registry keeps {name}")
    inputs = {
        request.lock_input: request.text.encode(),
        "registry.json": json.dumps(registry).encode(),
        "registry.cjs": probe("registry.cjs"),
    }
    argv = [
        *("node", f"{INPUT_FOLDER}/registry.cjs", f"{INPUT_FOLDER}/registry.json", "npm", "update"),
        *("--package-lock-only", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"),
        *("--loglevel=error", f"--omit-lockfile-registry-resolved={str(not addressed).lower()}", name),
    ]
    return request.run("npm", argv, inputs)["lock"].decode()


def _tail(name: str, version: str) -> str:
    return f"/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"


def _home_of(manifest: dict[str, Any]) -> str | None:
    """The registry that a locked version came from, if its address has the usual form."""
    address, tail = manifest["dist"]["tarball"] or "", _tail(manifest["name"], manifest["version"])
    return address.removesuffix(tail) if address.endswith(tail) else None


def _home_by_scope(homes: dict[str, str | None], name: str) -> str | None:
    """A scope may have a registry of its own."""
    scope = name.rpartition("/")[0]
    return next((home for other, home in homes.items() if home and other.rpartition("/")[0] == scope), None)


def _published(release: NpmRelease, home: str | None) -> dict[str, Any]:
    address = (home or "https://registry.invalid") + _tail(release.name, release.version)
    installs = any(
        step in release.manifest.get("scripts", ()) for step in ("preinstall", "install", "postinstall")
    )
    dist = {"tarball": address, "integrity": release.integrity}
    return {**release.manifest, "hasInstallScript": installs, "dist": dist}
