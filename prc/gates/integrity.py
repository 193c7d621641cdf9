"""The gates that ask what is really on the disk, and the clock."""

from collections.abc import Iterator

from prc.errors import InputError
from prc.model.contract import Case
from prc.model.finding import Location
from prc.model.tree import Tree
from prc.model.verdict import Verdict, combined, failed, passed
from prc.paths import parents_of
from prc.text import listing, plural
from prc.tree.overlay import NEW_FOLDER_MODE
from prc.tree.readers import Readers
from prc.tree.snapshot import HARD_LINKS, changes_since, differences
from prc.tree.walk import SPECIAL


def raw_tree(case: Case) -> Verdict:
    """Hashed afresh with nothing left out, the candidate differs only in the contracted files."""
    problems = [failed(code, f"{why}: {path}", Location(path)) for path, code, why in _irregularities(case)]
    count = plural(len(case.candidate.inventory.entries), "path")
    return combined(problems, f"of {count} read afresh, only the contracted files differ")


def _irregularities(case: Case) -> Iterator[tuple[str, str, str]]:
    before, after = case.base.inventory.entries, case.candidate.inventory.entries
    for path in case.candidate.inventory.omitted[SPECIAL]:
        yield path, "special_file", "holds something that is no file, folder or link"
    for path in case.candidate.inventory.omitted[HARD_LINKS]:
        yield path, "hard_link", "holds a hard link"
    edited = set(case.change.paths).intersection(case.contract.allowed_paths)
    new_folders = {parent for path in edited if path not in before for parent in parents_of(path)}
    deleted = edited.intersection(case.change.deleted)
    emptied = {parent for path in deleted for parent in parents_of(path)}
    for path in differences(before, after):
        old, new = before.get(path), after.get(path)
        if new is None:
            if path not in emptied and not (path in deleted and before[path].kind == "file"):
                yield path, "deletion", "lacks a path of the base"
        elif new.kind == "link" or (old and old.kind == "link"):
            yield path, "symlink", "has a new or changed link"
        elif old is None and path in new_folders and new[:2] == ("folder", NEW_FOLDER_MODE):
            continue
        elif path not in edited or new.kind != "file":
            code, why = (
                ("unlisted_change", "differs at another path") if old else ("addition", "has an extra path")
            )
            yield path, code, why


def candidate_unchanged(readers: Readers, case: Case) -> Verdict:
    """Nothing that ran on the candidate changed it."""
    return _unchanged(case.candidate, readers, "candidate", copy=True)


def source_unchanged(original: Tree, readers: Readers, _: Case | None = None) -> Verdict:
    """The original has the bytes and modes that it had at the start."""
    return _unchanged(original, readers, "original", copy=False)


def _unchanged(tree: Tree, readers: Readers, name: str, *, copy: bool) -> Verdict:
    code = "candidate_changed" if copy else "source_changed"
    try:
        changed = changes_since(tree, readers, copy=copy)
    except InputError as error:
        return failed(code, f"the {name} cannot be read again: {error}")
    if changed:
        why = f"the {name} changed during the run, at {listing(changed)}; run again when nothing writes to it"
        return failed(code, why, *map(Location, changed))
    return passed(f"the {name} is unchanged, byte for byte and mode for mode")


def deadline(case: Case) -> Verdict:
    """All of this happened in time."""
    if case.deadline.expired:
        return failed("deadline", f"finished after the deadline of {case.deadline.seconds:g} seconds")
    return passed("finished before the deadline")
