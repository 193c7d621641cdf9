"""What a change does to the packages that a project needs, which tests in a ready environment cannot show."""

import json
import re
import tomllib
from collections.abc import Iterator

from prc.gates.change.reading import Reading, is_product, remark
from prc.model.verdict import Remark
from prc.paths import name_of
from prc.text import listing

_RUN_ON_INSTALL = ("preinstall", "install", "postinstall")
_UNREAD_LOCKS = {"pnpm-lock.yaml", "yarn.lock", "bun.lock", "pdm.lock", "Pipfile.lock"}


def remarks(reading: Reading) -> Iterator[Remark]:
    """Only the packages that the project's users get, and not those for its development."""
    for path in filter(is_product, reading.case.change.paths):
        if name_of(path) in _UNREAD_LOCKS:
            yield remark(
                "not_checked", "not_installed", "prc cannot read this lock, or test its versions", path
            )
        (old, ran), (new, runs) = (_needs(path, data) for data in reading.case.versions(path))
        if scripts := [f"`{name}`" for name in runs if runs[name] != ran.get(name)]:
            why = f"sets {listing(scripts)}, which runs on each machine that installs the package"
            yield remark("needs_person", "install_script", why, path)
        if not (old or new) or not all(reading.case.versions(path)):
            continue
        if lost := [name for name in old if name not in new and _is_imported(name, path, reading)]:
            why = f"no longer requires {listing(lost)}, which the source still imports"
            yield remark("needs_person", "dependency_removed", why, path)
        if unseen := [name for name in new if name not in old and not _is_imported(name, path, reading)]:
            why = f"adds {listing(unseen)}, which no module imports when it loads, so no test vouches for it"
            yield remark("needs_person", "dependency_added", why, path)
        if moved := [name for name in new if old.get(name, new[name]) != new[name]]:
            why = f"asks for other versions of {listing(moved)}; the tests ran with those that are installed"
            yield remark("not_checked", "not_installed", why, path)


def _needs(path: str, data: bytes) -> tuple[dict[str, str], dict[str, str]]:
    """The required packages with their versions, and the scripts that run on installation."""
    try:
        if name_of(path) == "pyproject.toml":
            lines = tomllib.loads(data.decode("utf-8-sig")).get("project", {}).get("dependencies", ())
            return {re.split(r"[^\w.-]", line)[0].lower().replace("_", "-"): line for line in lines}, {}
        if name_of(path) == "package.json":
            package = json.loads(data)
            scripts = {
                name: text for name, text in package.get("scripts", {}).items() if name in _RUN_ON_INSTALL
            }
            return {**package.get("peerDependencies", {}), **package.get("dependencies", {})}, scripts
    except (ValueError, TypeError, AttributeError, RecursionError):  # the syntax gate tells of that
        pass
    return {}, {}


def _is_imported(name: str, manifest: str, reading: Reading) -> bool:
    """A Python package is known by its usual module names: `python-dateutil` is `dateutil`."""
    side, is_python = reading.definitions.after, manifest.endswith(".toml")
    module = name.replace("-", "_")
    names = {module, re.sub(r"^py(?:thon_)?|_?py(?:thon)?$", "", module)} - {""} if is_python else {name}
    like = "a.py" if is_python else "a.js"
    paths = (path for word in names for path in side.mentioning(word.rpartition("/")[2], like))
    return any(one.package.lower() in names for path in paths if is_product(path) for one in side.of(path))
