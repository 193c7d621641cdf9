"""The `postcondition` gate: the changed files are exactly what was contracted. It shares no code with a fixer."""

import re
import stat
from collections.abc import Iterator
from typing import TYPE_CHECKING

from prc.model.change import sha256
from prc.model.contract import Case
from prc.model.finding import Location
from prc.model.verdict import Verdict, combined, failed, refused
from prc.text import plural

if TYPE_CHECKING:
    from prc.model.promise import PromiseOf

_BARE_LF = re.compile(rb"(?<!\r)\n")
_AS_PROPOSED = "the files have exactly the proposed bytes"


def final_newline(case: Case) -> Verdict:
    """Each file is its old bytes and the one line ending that suits it, with the same mode."""
    problems = []
    for path in case.contract.allowed_paths:
        old, new = case.versions(path)
        all_crlf = b"\r\n" in old and not _BARE_LF.search(old) and not old.endswith(b"\r")
        ending = "\r\n" if all_crlf else "\n"
        contracted = (case.contract.suffixes or {}).get(path)
        if contracted != ending or old.endswith(b"\n") or new != old + ending.encode():
            problems.append(_wrong(path, "wrong_bytes", "is not its old bytes and one line ending"))
        elif case.candidate.inventory.entries[path].mode != case.base.inventory.entries[path].mode:
            problems.append(_wrong(path, "wrong_mode", "has another mode"))
    files = plural(len(case.contract.allowed_paths), "file")
    return combined(problems, f"{files} gained one line ending and nothing else")


def restrictive_modes(case: Case) -> Verdict:
    """Each file has its old bytes, and all twelve of its old mode bits but group and other write."""
    problems = []
    for path in case.contract.allowed_paths:
        old, new = case.base.inventory.entries[path], case.candidate.inventory.entries[path]
        if new.sha256 != old.sha256:
            problems.append(_wrong(path, "wrong_bytes", "has other bytes"))
        elif old.mode ^ new.mode != old.mode & (stat.S_IWGRP | stat.S_IWOTH):
            problems.append(_wrong(path, "wrong_mode", f"has the mode {new.mode:04o}, from {old.mode:04o}"))
    files = plural(len(case.contract.allowed_paths), "file")
    return combined(problems, f"{files} lost group and other write permission and nothing else")


def as_proposed(case: Case) -> Verdict:
    """Each file has the proposed bytes and keeps its mode."""
    return combined(list(_departures(case)), _AS_PROPOSED)


def as_promised(promise_of: "PromiseOf", case: Case) -> Verdict:
    """As proposed, and what a built-in fixer edited differs only as that fixer promises."""
    return combined([*_departures(case), *_broken_promises(promise_of, case)], _AS_PROPOSED)


def _departures(case: Case) -> Iterator[Verdict]:
    for edit in case.change.edits:
        old, new = case.base.inventory.entries.get(edit.path), case.candidate.inventory.entries.get(edit.path)
        if new is None or new.sha256 != sha256(edit.content):
            yield _wrong(edit.path, "wrong_bytes", "does not have the proposed bytes")
        elif new.mode != (old or edit).mode:
            yield _wrong(edit.path, "wrong_mode", "has another mode")
    for path in set(case.change.paths).difference(edit.path for edit in case.change.edits):
        if path in case.candidate.inventory.entries:
            yield _wrong(path, "wrong_bytes", "was neither written nor deleted")


def _broken_promises(promise_of: "PromiseOf", case: Case) -> Iterator[Verdict]:
    from prc.gates.postcondition.promises import check

    authors: dict[str, set[str]] = {}
    for part in case.parts:
        for path in part.splices:
            authors.setdefault(path, set()).update(part.authors)
    for path, names in authors.items():
        promises = [promise for promise in map(promise_of, names) if promise is not None]
        packages = [f.dependency.name for f in case.targets if f.dependency and f.path == path]
        if promises and (refusal := check(promises, path, *case.versions(path), packages)):
            yield refused(refusal)


def _wrong(path: str, code: str, why: str) -> Verdict:
    return failed(code, f"{path} {why}", Location(path))
