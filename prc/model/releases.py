"""How the versions of a PyPI, Maven or npm package compare."""

import re
from typing import Any, NamedTuple

_MAVEN = re.compile(r"(\d{1,18}(?:\.\d{1,18})*)(?:[.-]?([a-z][\w.-]{0,80})|-(\d{1,18}))?", re.I | re.A)
_QUALIFIERS = ("alpha a", "beta b", "milestone m", "rc cr", "snapshot", " ga final release", "sp")
_STAGES = {word: stage for stage, words in enumerate(_QUALIFIERS) for word in words.split(" ")}
_FINAL, _OTHER = 5, 7
_SEMVER = re.compile(r"(\d{1,18})\.(\d{1,18})\.(\d{1,18})(?:-([\w.-]{1,80}))?(?:\+[\w.-]+)?", re.A)


class Release(NamedTuple):
    """A parsed version."""

    order: Any  # comparable within one ecosystem
    series: tuple[int | str, ...]  # a move to another series is a major upgrade
    stable: bool
    text: str


def release(ecosystem: str, text: str) -> Release | None:
    """The version, or None if it is a range, a commit or otherwise not one version."""
    return {"Maven": _maven, "npm": _semver}.get(ecosystem, _pypi)(text)


def _series(numbers: tuple[int, ...]) -> tuple[int, ...]:
    return numbers[:1] if numbers[0] else (*numbers, 0)[:2]


def _pypi(text: str) -> Release | None:
    from packaging.version import Version

    try:
        version = Version(text)
    except ValueError:
        return None
    return Release(version, (version.epoch, *_series(version.release)), not version.is_prerelease, text)


def _semver(text: str) -> Release | None:
    if not (match := _SEMVER.fullmatch(text)):
        return None
    numbers, words = tuple(map(int, match.group(1, 2, 3))), match[4].split(".") if match[4] else []
    stage = [(0, int(word), "") if word.isdigit() else (1, 0, word) for word in words]
    return Release((numbers, not stage, stage), _series(numbers), not stage, text)


def _maven(text: str) -> Release | None:
    """Maven's order for `numbers[-qualifier]`. A flavour such as `jre` or `android` is part of the series."""
    if not (match := _MAVEN.fullmatch(text)):
        return None
    numbers = tuple(map(int, match[1].split(".")))
    qualifier = (match[2] or "").lower()
    word = re.findall(r"(?:jre|jdk|java)\d+|[a-z]*", qualifier)[0]
    stage = _STAGES.get(word, _OTHER)
    flavour = word if stage == _OTHER else ""
    significant = numbers[: max((i + 1 for i, number in enumerate(numbers) if number), default=0)]
    build = tuple(map(int, re.findall(r"\d+", qualifier or match[3] or "")))
    snapshot = qualifier.endswith("snapshot")
    order = (significant, bool(match[3]), stage, flavour, build, not snapshot)
    return Release(order, (flavour, *_series(numbers)), stage >= _FINAL and not snapshot, text)
