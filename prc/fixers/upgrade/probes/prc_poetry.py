"""A plug-in that has each of Poetry's sources offer what is locked from it, and the wheels of request.json.

This runs inside the sandbox, in Poetry's own Python.
"""
# mypy: ignore-errors

import json
from pathlib import Path

from poetry.inspection.info import PackageInfo
from poetry.plugins.plugin import Plugin
from poetry.repositories import Repository

SOURCE = ("_source_type", "_source_url", "_source_reference")


def with_all_extras(package):
    """The lock lists an extra's requirements as dependencies only while something asks for that extra."""
    required = {need.name for need in package.requires}
    for extra, needs in package.extras.items():
        for need in needs:
            if need.name not in required:
                need = need.clone()
                need.deactivate()
                need._in_extras = [extra]
                package.add_dependency(need)
    return package


def from_folder(release, peers, upgraded):
    """It comes from the source of its locked version, or else from that of the upgraded package."""
    package = PackageInfo.from_wheel(Path(release["wheel"])).to_package()
    package.files, package._pretty_name = release["files"], package.name
    for name in SOURCE:
        setattr(package, name, getattr(peers.get(package.name, peers[upgraded]), name))
    return package


class Offline(Plugin):
    def activate(self, poetry, io):
        request = json.loads(Path(__file__).with_name("request.json").read_text())
        locked = [p for p in poetry.locker.locked_repository().packages if not p.is_direct_origin()]
        peers = {package.name: package for package in locked}
        known = {(package.name, package.version) for package in locked}
        offered = (from_folder(release, peers, request["name"]) for release in request["releases"])
        packages = [*map(with_all_extras, locked), *(p for p in offered if (p.name, p.version) not in known)]
        for source in poetry.pool.all_repositories:
            name, priority = source.name, poetry.pool.get_priority(source.name)
            own = [p for p in packages if (p.source_reference or "pypi").lower() == name.lower()]
            poetry.pool.remove_repository(name).add_repository(Repository(name, own), priority=priority)
