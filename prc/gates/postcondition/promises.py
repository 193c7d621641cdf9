"""Holding a file to what its fixers promised. Each judge loads when a promise of its kind arrives."""

from collections.abc import Collection

from attrs import evolve

from prc.model.change import Refusal
from prc.model.promise import Promise


def check(
    promises: Collection[Promise], path: str, old: bytes, new: bytes, packages: Collection[str] = ()
) -> Refusal | None:
    """Why `new` is not just `old` with one or more of the promised changes. `packages` are to be upgraded."""
    if old == new:
        return Refusal("unchanged", "The file did not change.", path)
    refusal = _judge(set(promises), path, old, new, packages)
    return refusal and evolve(refusal, path=path)


def _judge(
    promises: set[Promise], path: str, old: bytes, new: bytes, packages: Collection[str]
) -> Refusal | None:
    if promises == {"unused-java-imports"}:
        from prc.gates.postcondition import java

        return java.check(old, new)
    if promises == {"raised-versions"}:
        from prc.analysis import manifests

        moved = manifests.upgraded(path, old, new, packages)
        return moved if isinstance(moved, Refusal) else None
    of_calls = [promise for promise in promises if isinstance(promise, tuple)]
    if promises and len(of_calls) == len(promises):
        from prc.gates.postcondition import python

        return python.check([edit for edits in of_calls for edit in edits], old, new)
    return Refusal("no-postcondition", "No one postcondition covers the authors of this change.")
