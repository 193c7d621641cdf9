"""What a project-relative path is, judged from its name alone."""

import re
import unicodedata
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

_PROSE = re.compile(r"(?i).*\.(?:md|rst|adoc)|(?:readme|licen[cs]e|copying|security|contributing)(?:\.txt)?")
_MAX_NAME_BYTES = 255
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|__tests__|specs?|testdata|__mocks__|__snapshots__)/", re.I)
_TEST_NAME = re.compile(
    r"(?i:test[_-].*|.*[_-]test\.\w+|.*_tests\.py|.*_spec\.rb|.*\.(?:test|spec)\..*|tests?\.\w+|conftest\.py)"
    r"|.*(?:Tests?|IT)\.(?:java|kt|scala|cs|php|swift)"
)


def name_of(path: str) -> str:
    """The last segment."""
    return path.rpartition("/")[2]


def parents_of(path: str) -> list[str]:
    """`a/b/c` gives `a` and `a/b`."""
    return [path[:i] for i, c in enumerate(path) if c == "/"]


def innermost(by_folder: Mapping[str, T], path: str) -> T:
    """The value of the innermost folder around `path` that has one. The top folder must."""
    folders = (f"{parent}/" for parent in reversed(parents_of(path)))
    return by_folder[next((folder for folder in folders if folder in by_folder), "")]


def suffix_of(path: str) -> str:
    """The extension in lower case with its dot, or an empty string."""
    stem, dot, extension = name_of(path).rpartition(".")
    return dot + extension.lower() if stem else ""


def is_test(path: str) -> bool:
    """Whether the path is a test, or lies among the files that tests use."""
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.fullmatch(name_of(path)))


def is_prose(path: str) -> bool:
    """Whether the file is only for people to read."""
    return bool(_PROSE.fullmatch(name_of(path)))


def is_normal(path: str) -> bool:
    """Whether the path is relative, normalized and stays inside the project."""
    return "\0" not in path and not {"", ".", ".."} & set(path.split("/"))


def is_too_long(name: str) -> bool:
    """Whether one segment of a path is longer than file systems allow."""
    return len(name.encode(errors="replace")) > _MAX_NAME_BYTES


def folded(path: str) -> str:
    """The form under which a case-insensitive, normalizing file system sees the path."""
    return unicodedata.normalize("NFC", path).casefold()


def is_within(path: str, place: str) -> bool:
    """Whether a path is that file, or lies in that folder. `.` is the whole project."""
    return place in (".", path) or path.startswith(place + "/")
