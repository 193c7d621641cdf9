"""Files that only a package manager may write, and the command that upgrades a package in each."""

import re
import shlex

from prc.model.finding import Dependency
from prc.model.releases import release
from prc.paths import name_of

_LOCK = re.compile(
    r".*[.-]lock(?:ed|file|\.\w+)?|pylock\..*toml|lockfile\.json|npm-shrinkwrap\.json|verification-metadata\.xml",
    re.I,
)
RELOCKED = ("uv.lock", "poetry.lock", "package-lock.json", "npm-shrinkwrap.json")  # prc can run their tools
_COMMANDS = {
    "uv.lock": "uv lock --upgrade-package",
    "poetry.lock": "poetry update",
    "pdm.lock": "pdm update",
    "pipfile.lock": "pipenv update",
    "pixi.lock": "pixi update",
    "package-lock.json": "npm update",
    "npm-shrinkwrap.json": "npm update",
    "pnpm-lock.yaml": "pnpm update",
    "bun.lock": "bun update",
    "cargo.lock": "cargo update --package",
    "gemfile.lock": "bundle update",
    "gems.locked": "bundle update",
    "composer.lock": "composer update",
}


class Locked(Exception):
    """An edit by hand would be lost, or would leave `lock` out of date."""

    def __init__(self, lock: str, cause: str) -> None:
        self.lock, self.cause = lock, cause


def is_lock(path: str) -> bool:
    """Whether the name is that of a lock file."""
    return bool(_LOCK.fullmatch(name_of(path)))


def next_step(lock: str, dependency: Dependency) -> str:
    """What a person should do about the package."""
    name, ecosystem = dependency.name, dependency.ecosystem
    if not dependency.fixed_versions:
        return f"No version of {name} is known to fix it. Mitigate or replace it."
    current = release(ecosystem, dependency.version)
    fixes = filter(None, (release(ecosystem, text) for text in dependency.fixed_versions))
    later = sorted((fix for fix in fixes if current and fix.order > current.order), key=lambda fix: fix.order)
    target = later[0].text if later else " or ".join(dependency.fixed_versions)
    command = _COMMANDS.get(name_of(lock).lower())
    how = f"`{command} {shlex.quote(name)}`" if command else "the tool that writes the file"
    return f"Upgrade {name} from {dependency.version} to {target} with {how}."
