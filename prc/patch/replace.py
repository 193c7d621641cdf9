"""Search/replace edits and whole new files, reduced to a change."""

import itertools
from collections import defaultdict
from collections.abc import Iterable

from prc.model.change import Change, Refusal, Splice, spliced
from prc.model.tree import Tree
from prc.patch.draft import Draft, RefusedError, ending_of


def from_edits(
    base: Tree, replacements: Iterable[tuple[str, str, str]], new_files: Iterable[tuple[str, str]]
) -> Change | Refusal:
    """Each (path, search, replace) must match once in the file as `base` has it, and overlap no other."""
    draft = Draft(base)
    by_path = defaultdict(list)
    for path, search, replace in replacements:
        by_path[path].append((search, replace))
    try:
        for path, pairs in by_path.items():
            old = draft.read(path)
            draft.modify(path, old, spliced(old, _splices(path, old, pairs)))
        for path, content in new_files:
            _encoded(path, path)  # refuses a name that is not valid Unicode
            draft.add(path, _encoded(path, content))
        return draft.change()
    except RefusedError as error:
        return error.refusal


def _splices(path: str, old: bytes, pairs: list[tuple[str, str]]) -> list[Splice]:
    ending = ending_of(old)
    splices = sorted(
        _locate(path, old, _encoded(path, search, ending), _encoded(path, replace, ending))
        for search, replace in pairs
    )
    for first, second in itertools.pairwise(splices):
        if second.start < first.end:
            reason = "two search texts overlap; join them into one edit"
            raise RefusedError("overlapping_edits", reason, path, _line_at(old, second.start))
    return splices


def _locate(path: str, old: bytes, search: bytes, replace: bytes) -> Splice:
    if not search:
        raise RefusedError("empty_search", "the search text is empty; quote the lines to change", path)
    start = old.find(search)
    if start < 0:
        shown = search.decode().strip().partition("\n")[0][:60]
        reason = f"the search text that starts {shown!r} is not in the file; it must match exactly"
        raise RefusedError("search_not_found", reason, path)
    if (again := old.find(search, start + 1)) >= 0:
        reason = f"the search text also matches at line {_line_at(old, again)}; quote more lines"
        raise RefusedError("search_ambiguous", reason, path, _line_at(old, start))
    return Splice(start, start + len(search), replace)


def _encoded(path: str, text: str, ending: bytes | None = None) -> bytes:
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise RefusedError("encoding", "the text holds half of a UTF-16 surrogate pair", path) from None
    return data.replace(b"\r\n", b"\n").replace(b"\n", ending) if ending else data


def _line_at(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1
