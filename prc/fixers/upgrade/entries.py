"""The `[[package]]` entries of a TOML lock file, as text."""

import re
import tomllib
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

from packaging.utils import canonicalize_name

Package = Mapping[str, Any]
_ENTRY = re.compile(r"(?m)^(?=\[\[package\]\]$|\[metadata\]$|\[extras\]$)")


def split(lock: str) -> list[tuple[str, Package | None]]:
    """The whole text in pieces, each with its package if it is an entry."""
    pieces = _ENTRY.split(lock)
    return [(text, tomllib.loads(text)["package"][0] if text.startswith("[[") else None) for text in pieces]


def restored(
    new: str,
    old: str,
    upgraded: str,
    requires: Callable[[Package], Iterable[str]],
    identity: Callable[[Package], Hashable],
) -> str:
    """The new lock, with the old text of each entry that the upgrade cannot affect.

    Another version of the tool words those differently. An entry stays only if its `identity` is the same.
    """
    before, after = split(old), split(new)
    needs = [(canonicalize_name(p["name"]), list(requires(p))) for _, p in (*before, *after) if p]
    below = {upgraded}
    while more := {canonicalize_name(n) for name, names in needs if name in below for n in names} - below:
        below |= more
    texts = {identity(p): text for text, p in before if p and canonicalize_name(p["name"]) not in below}
    kept = (texts.get(identity(package), text) if package else text for text, package in after)
    return "\n".join(text.rstrip("\n") + "\n" for text in kept if text)
