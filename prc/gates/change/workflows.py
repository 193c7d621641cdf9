"""Whether an edit to a CI workflow only brings its versions up to date."""

import re

import yaml

from prc.gates.change.settings import read_yaml

_VERSION = re.compile(
    r"((?:[\w.-]+/[\w./-]+@)?[a-z-]*)(\d{1,4}(?:\.\d{1,4}){0,2})(\.x|t|-dev|)"
)  # `3.13`, `pypy3.10` or `actions/checkout@v4`. A commit's hash is none: it may be that of a fork


def only_updates(old: bytes, new: bytes) -> bool:
    """It runs the same commands with the same rights: tags and versions go up, and a matrix gains versions."""
    try:
        before, after = (read_yaml(data.decode("utf-8-sig")) for data in (old, new))
        return isinstance(before, dict) and _is_update(before, after, ())
    except (ValueError, RecursionError, yaml.YAMLError):
        return False


def _is_update(old: object, new: object, keys: tuple[str, ...]) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_is_update(old[k], new[k], (*keys, k)) for k in old)
    if isinstance(old, list) and isinstance(new, list):
        if keys[-3:-1] == ("strategy", "matrix") and keys[-1] not in ("include", "exclude"):
            return all(one in new for one in old) and all(one in old or _version(one) for one in new)
        return len(old) == len(new) and all(_is_update(a, b, keys) for a, b in zip(old, new, strict=True))
    is_pin = re.fullmatch(r"jobs/[^/]+/(?:steps/)?(?:uses|runs-on|with/[\w-]*version)", "/".join(keys))
    if is_pin and (was := _version(old)) and (now := _version(new)):
        return was[0] == now[0] and was[1] <= now[1]
    return old == new


def _version(value: object) -> tuple[str, list[int]] | None:
    """What it is a version of, and its numbers."""
    found = _VERSION.fullmatch(value) if isinstance(value, str) else None
    return (found[1], list(map(int, found[2].split(".")))) if found else None
