"""Which postcondition judges each built-in fixer."""

import importlib
from collections.abc import Collection

from attrs import evolve

from prc.model.change import Refusal

_JUDGES = {
    "yaml-safe-load": "python",
    "http-timeout": "python",
    "tls-verify": "python",
    "flask-debug-off": "python",
    "jinja-autoescape": "python",
    "tar-data-filter": "python",
    "java-unused-import": "java",
    "dependency-upgrade": "manifests",
}
_KINDS = {f"prc.fixer.{kind}@0.1": kind for kind in _JUDGES}


def knows(author: str) -> bool:
    """Whether this author's fixes have an exact postcondition."""
    return author in _KINDS


def check(authors: Collection[str], path: str, old: bytes, new: bytes) -> Refusal | None:
    """Why `new` is not just `old` with one or more fixes of the kinds that these authors write."""
    kinds = {_KINDS.get(author, "") for author in authors}
    judges = {_JUDGES.get(kind) for kind in kinds}
    if len(judges) != 1 or None in judges:
        return Refusal("no-postcondition", "No one postcondition covers the authors of this change.", path)
    if old == new:
        return Refusal("unchanged", "The file did not change.", path)
    judge = importlib.import_module(f"prc.gates.exact.{judges.pop()}")
    refusal: Refusal | None = judge.check(kinds, path, old, new)
    return refusal and evolve(refusal, path=path)
