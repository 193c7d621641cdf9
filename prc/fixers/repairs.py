"""The two R1 fixers, for catalog assertions."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from prc.model.change import Change, Chmod, rewrite
from prc.model.contract import Contract
from prc.model.tree import Tree

_GROUP_AND_OTHER_WRITE = 0o022


class Repair(NamedTuple):
    """A fixer for the assertions of one implementation."""

    fixer_id: str
    lines_per_file: int
    terms: Callable[[Tree, Sequence[str]], Mapping[str, str] | None]  # the contract's `suffixes`
    change: Callable[[Tree, Contract], Change]


def line_endings(tree: Tree, paths: Sequence[str]) -> dict[str, str]:
    """CRLF for a file whose lines all end in CRLF, and else LF, which also completes a last lone CR."""
    endings = {path: set(re.findall(rb"\r?\n|\r\Z", tree.read(path))) for path in paths}
    return {path: "\r\n" if found == {b"\r\n"} else "\n" for path, found in endings.items()}


def append_line_endings(tree: Tree, contract: Contract) -> Change:
    """Append to each file what the contract names."""
    suffixes = contract.suffixes or {}
    return Change(rewrite(tree, path, tree.read(path) + suffix.encode()) for path, suffix in suffixes.items())


def clear_write_bits(tree: Tree, contract: Contract) -> Change:
    """Take write permission from group and others."""
    entries = ((path, tree.inventory.entries[path]) for path in contract.allowed_paths)
    return Change(Chmod(path, entry.sha256, entry.mode & ~_GROUP_AND_OTHER_WRITE) for path, entry in entries)


REPAIRS = {
    "prc.native.final-newline@0.1": Repair(
        "prc.fixer.final-newline@0.1", 1, line_endings, append_line_endings
    ),
    "prc.native.restrictive-file-modes@0.1": Repair(
        "prc.fixer.restrictive-file-modes@0.1", 0, lambda tree, paths: None, clear_write_bits
    ),
}
