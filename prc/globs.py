"""The patterns of `.gitignore`, `.gitattributes`, `.editorconfig` and prc's config.

A pattern comes from the project under scan, so it is never turned into a regular expression, which could
backtrack without end. Matching carries the set of positions in the path that the pattern so far can reach.
"""

import fnmatch
import re
from collections.abc import Iterable

_FOLDERS, _ANYTHING, _SEGMENT, _OPEN, _OR, _CLOSE, _TEXT, _CLASS, _RANGE = range(9)
_TOKEN = r"\\.|\*+/?|\[[!^]?+\]?+[^\]/]{0,255}+\]|\{-?\d{1,9}\.\.-?\d{1,9}\}|[^\\*?\[{},]+|."
_NAMED_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "digit": "0-9",
    "xdigit": "0-9a-fA-F",
    "lower": "a-z",
    "upper": "A-Z",
    "blank": " \t",
    "space": " \t-\r",
}


class IgnoreRules:
    """The lines of one `.gitignore`."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._rules: list[tuple[Glob, bool, bool]] = []  # the last line first
        for line in reversed(list(lines)):
            text = line.rstrip(" ")
            text += " " * (text.endswith("\\") and text != line)
            if not text.startswith("#") and (pattern := text.removeprefix("!").removesuffix("/")):
                self._rules.append((Glob(pattern, editorconfig=False), text[0] != "!", text[-1] == "/"))

    def ignores(self, path: str, *, is_folder: bool) -> bool | None:
        """What the last line that matches says, or None if none does. The folders above are not tried."""
        for glob, ignores, folders_only in self._rules:
            if (is_folder or not folders_only) and glob.matches(path):
                return ignores
        return None


class Glob:
    """A pattern for paths below the file that holds it. Without a slash, it matches at any depth."""

    def __init__(self, pattern: str, *, editorconfig: bool) -> None:
        pattern = re.sub(r"\[:([a-z]+):\]", lambda named: _NAMED_CLASSES.get(named[1], named[0]), pattern)
        parts = re.findall(_TOKEN, pattern.removeprefix("/"))
        braces = _alternations(parts) if editorconfig else {}
        self._steps = [] if "/" in pattern else [(_FOLDERS, "")]
        for i, part in enumerate(parts):
            if part[0] == "*":
                starts_segment = i == 0 or parts[i - 1].endswith("/")
                self._steps += _stars(part, starts_segment, i == len(parts) - 1, editorconfig)
            else:
                self._steps.append((braces[i], "") if i in braces else _step(part, editorconfig))
        self._ending = self._steps[-1][1] if self._steps and self._steps[-1][0] == _TEXT else ""
        self._needed = max(
            (s for kind, s in self._steps if kind == _TEXT and not braces), key=len, default=""
        )

    def matches(self, path: str) -> bool:
        """Whether the pattern covers the whole of `path`."""
        if self._needed not in path or not path.endswith(self._ending):
            return False
        reached = {0}
        groups: list[tuple[set[int], set[int]]] = []  # where each open group starts, and where it may end
        for kind, text in self._steps:
            if kind == _OPEN:
                groups.append((reached, set()))
            elif kind == _OR:
                groups[-1][1].update(reached)
                reached = groups[-1][0]
            elif kind == _CLOSE:
                reached = reached | groups.pop()[1]
            elif reached:
                reached = _advance(kind, text, path, reached)
        return len(path) in reached


def _alternations(parts: list[str]) -> dict[int, int]:
    """The braces and commas that form `{a,b}`, by index. Any other is plain text."""
    found: dict[int, int] = {}
    groups: list[list[int]] = []
    for i, part in enumerate(parts):
        if part == "{":
            groups.append([i])
        elif part == "," and groups:
            groups[-1].append(i)
        elif part == "}" and groups and len(group := groups.pop()) > 1:
            found.update({**dict.fromkeys(group, _OR), group[0]: _OPEN, i: _CLOSE})
    return found


def _stars(part: str, starts_segment: bool, last: bool, editorconfig: bool) -> list[tuple[int, str]]:
    double, slash = part.startswith("**"), part.endswith("/")
    if double and slash and starts_segment:
        return [(_FOLDERS, "")]
    crosses = double and (editorconfig or (starts_segment and last))
    return [(_ANYTHING if crosses else _SEGMENT, ""), *[(_TEXT, "/")] * slash]


def _step(part: str, editorconfig: bool) -> tuple[int, str]:
    if part == "?" or (part[0] == "[" and len(part) > 1):
        return _CLASS, "[!" + part[2:] if part.startswith("[^") else part
    if editorconfig and part[0] == "{" and len(part) > 1:
        return _RANGE, part[1:-1]
    return _TEXT, part.removeprefix("\\") or "\\"


def _advance(kind: int, text: str, path: str, starts: set[int]) -> set[int]:
    if kind == _TEXT:
        return {i + len(text) for i in starts if path.startswith(text, i)}
    if kind == _CLASS:
        in_names = (i for i in starts if i < len(path) and path[i] != "/")
        return {i + 1 for i in in_names if fnmatch.fnmatchcase(path[i], text)}
    if kind == _RANGE:
        low, high = map(int, text.split(".."))
        spans = ((i + n, path[i : i + n]) for i in starts for n in range(1, min(11, len(path) - i + 1)))
        return {end for end, s in spans if re.fullmatch("0|-?[1-9][0-9]*", s) and low <= int(s) <= high}
    ends = set(starts)
    for i in range(min(starts), len(path)):
        slash = path[i] == "/"
        if kind == _ANYTHING or (slash if kind == _FOLDERS else i in ends and not slash):
            ends.add(i + 1)
    return ends
