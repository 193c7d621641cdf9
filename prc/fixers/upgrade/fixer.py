"""Raise one direct dependency to the lowest version that fixes an advisory."""

import re

from prc.fixers.registry import Declined
from prc.fixers.upgrade import locks, maven, python
from prc.fixers.upgrade.pin import StatedVersion
from prc.model.change import Splice
from prc.model.finding import Dependency, Finding
from prc.model.releases import Release, release
from prc.model.tree import Tree
from prc.paths import name_of

PROMISE = "raised-versions"

_READERS = (
    ("PyPI", re.compile(r"\.txt$", re.I), python.listed),
    ("PyPI", re.compile(r"(?:^|/)pyproject\.toml$"), python.in_pyproject),
    ("Maven", re.compile(r"(?:^|/)pom\.xml$"), maven.declared),
)


def splices(finding: Finding, tree: Tree) -> list[Splice]:
    """Write the fixed version over the one that the manifest states now."""
    dependency, path = finding.dependency, finding.locations[0].path
    assert dependency is not None
    try:
        pins = _declarations(dependency, path, tree)
    except locks.Locked as locked:
        why = f"{locked.cause}. {locks.next_step(locked.lock, dependency)}"
        if name_of(path) in locks.RELOCKED and dependency.fixed_versions:
            why += " With that version in a --package-folder, prc does so and tests it."
        raise Declined("lock-file", why) from None
    current, raised = _affected(dependency, pins)
    target = lowest_fix(dependency, current).text
    if not all(pin.admits(target) for pin in raised):
        raise Declined("excluded-version", f"The stated range cannot take {target}. Rewrite it yourself.")
    return [Splice(pin.start, pin.start + len(pin.version), target.encode()) for pin in raised]


def _declarations(dependency: Dependency, path: str, tree: Tree) -> list[StatedVersion]:
    name = dependency.name
    if locks.is_lock(path):
        raise locks.Locked(path, f"{path} is a lock file")
    readers = [
        read for kind, pattern, read in _READERS if kind == dependency.ecosystem and pattern.search(path)
    ]
    if not readers:
        raise Declined("unsupported-manifest", f"prc does not edit {path}. Upgrade {name} yourself.")
    pins = [] if dependency.direct is False else readers[0](name, path, tree)
    if not pins:
        raise Declined("transitive", f"{path} does not ask for {name} itself. Upgrade what brings it in.")
    return pins


def _affected(dependency: Dependency, pins: list[StatedVersion]) -> tuple[Release, list[StatedVersion]]:
    """The pins at the reported version, or else at the only version, which an earlier fix may have raised."""
    stated = [(version, pin) for pin in pins if (version := release(dependency.ecosystem, pin.version))]
    if not stated:
        raise Declined("not-pinned", f"{dependency.name} states no single version to raise. Pin a fixed one.")
    reported = release(dependency.ecosystem, dependency.version)
    chosen = [pair for pair in stated if reported and pair[0].order == reported.order] or stated
    if len({version.order for version, _ in chosen}) > 1:
        raise Declined("ambiguous", f"{dependency.name} is stated at several versions. Raise each yourself.")
    return chosen[0][0], [pin for _, pin in chosen]


def lowest_fix(dependency: Dependency, current: Release) -> Release:
    """The first stable version in the current series that fixes the advisory."""
    name, ecosystem = dependency.name, dependency.ecosystem
    reported = release(ecosystem, dependency.version) or current
    parsed = filter(None, (release(ecosystem, text.strip()) for text in dependency.fixed_versions))
    fixes = [fix for fix in parsed if fix.stable and fix.order > reported.order]
    if not fixes:
        raise Declined(
            "no-fixed-version", f"No later stable {name} is known to fix it. Mitigate or replace it."
        )
    higher = sorted((fix for fix in fixes if fix.order > current.order), key=lambda fix: fix.order)
    if not higher or any(fix.order == current.order for fix in fixes):
        raise Declined("already-fixed", f"{name} is already at {current.text}. Scan again.")
    for fix in higher:
        if fix.series == current.series:
            return fix
    raise Declined(
        "major-upgrade",
        f"The fix takes {name} from {current.text} to {higher[0].text}, which may break its callers. "
        "Read its release notes and upgrade it yourself.",
    )
