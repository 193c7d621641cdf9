"""The file names in a diff's headers."""

import codecs
import os
import re
from typing import NamedTuple

from prc.patch.draft import RefusedError

_QUOTED = rb'"(?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*+"'
# `diff -N` dates an absent file at the epoch, in local time.
_EPOCH = re.compile(rb"(?:1970-01-01|1969-12-31) (\d\d):(\d\d):00(?:\.0+)? ([+-])(\d\d):?(\d\d)")
_BACKUP = re.compile(r"(?:\.(?:orig|old|bak|new|fixed)|~)\Z")


class DiffSide(NamedTuple):
    """What a `---` or `+++` line says."""

    name: str | None  # None for /dev/null
    absent: bool


def side(text: bytes) -> DiffSide:
    """Read what follows `--- ` or `+++ `."""
    name, _, stamp = text.partition(b"\t")
    return DiffSide(None, True) if name == b"/dev/null" else DiffSide(_unquoted(name), _is_epoch(stamp))


def git_names(text: bytes) -> tuple[str, str]:
    """The two names after `diff --git `. Bare names may hold spaces, but those of one file are as long."""
    middle = len(text) // 2
    if text[middle : middle + 1] != b" ":
        raise _two_files()
    return _unquoted(text[:middle]), _unquoted(text[middle + 1 :])


def git_path(old: str, new: str) -> str:
    """The one path that both names mean: as they stand, or without their first folder."""
    if old == new:
        return new.removeprefix("./")
    (old_top, _, old_rest), (new_top, _, new_rest) = old.partition("/"), new.partition("/")
    if not (old_top and new_top and old_rest and old_rest == new_rest):
        raise _two_files()
    return new_rest


def plain_path(old: str | None, new: str) -> str:
    """The path that `diff -u` means. It may also compare a file with /dev/null or with a backup copy."""
    if old is None:
        return new.removeprefix("b/").removeprefix("./")
    shorter, longer = sorted((old, new), key=len)
    return shorter.removeprefix("./") if _BACKUP.sub("", longer) == shorter else git_path(old, new)


def _two_files() -> RefusedError:
    reason = "the header names two different files; renames are refused, so write a/PATH and b/PATH"
    return RefusedError("rename", reason)


def _unquoted(name: bytes) -> str:
    if name.startswith(b'"'):
        if not re.fullmatch(_QUOTED, name):
            raise RefusedError("malformed_header", "the quoted file name is not well formed")
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)


def _is_epoch(stamp: bytes) -> bool:
    if not (match := _EPOCH.fullmatch(stamp)):
        return False
    minutes = int(match[1]) * 60 + int(match[2]) - 24 * 60 * stamp.startswith(b"1969")
    return minutes == (int(match[4]) * 60 + int(match[5])) * (-1 if match[3] == b"-" else 1)
