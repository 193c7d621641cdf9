"""The state of the files themselves: line ends, modes, merge conflicts, keys and the commit."""

import re
from collections import Counter

from prc.detect.checks.assessed_tree import EXCLUDED, AssessedTree, sift, text_of
from prc.detect.checks.code import without_literals
from prc.detect.checks.outcome import CheckOutcome, not_applicable, offending
from prc.detect.sources import SOURCE_EXTENSIONS, words
from prc.model.finding import Location
from prc.model.tree import Entry
from prc.paths import is_test, name_of, suffix_of
from prc.text import plural
from prc.tree import traits

_SOURCE_SUFFIXES = frozenset(f".{extension}" for extension in SOURCE_EXTENSIONS)
# Formats in which an example stands unindented, so that it cannot be told from a real conflict.
_SHOWS_CONFLICTS = words(".txt .adoc .asciidoc .html .htm .tex .texi .org .po .patch .diff .rej .orig .1 .t")
_WIDE_WRITE = 0o022  # for the group, or for others
_NEARLY_ALL = 0.9
_TOO_FEW_TO_DIAGNOSE = 3


def _is_source(path: str) -> bool:
    return path[path.rfind(".") :].lower() in _SOURCE_SUFFIXES


def _odd_files(project: AssessedTree) -> list[tuple[str, Entry]]:
    """The files that are empty or too widely writable: one pass over a large tree serves two checks."""
    entries = project.inventory.entries
    odd = [(path, entry) for path, entry in entries.items() if entry.mode & _WIDE_WRITE or not entry.size]
    return [(path, entry) for path, entry in odd if entry.kind == "file"]


def final_newline(project: AssessedTree) -> CheckOutcome:
    """CORE-014. Only files without a final newline are looked at, so only those count as left out."""
    if not any(project.source_files()):
        return not_applicable("source files")
    suspects = project.inventory.with_trait(traits.UNTERMINATED | traits.BINARY)
    paths, left_out = sift(filter(_is_source, suspects), lambda path: _needs_no_newline(project, path))
    left_out += Counter(
        empty=sum(_is_source(path) for path, entry in project.once(_odd_files) if not entry.size)
    )
    if not paths:
        return CheckOutcome("pass", "Every source file ends in a newline.", (), left_out)
    summary = (
        f"The final newline is missing in {plural(len(paths), 'source file')} ({{}}); `prc fix` adds it."
    )
    return offending(map(Location, paths), summary)._replace(left_out=left_out)


def _needs_no_newline(project: AssessedTree, path: str) -> str | None:
    if project.excluded(path):
        return EXCLUDED
    if reason := project.sources.left_out(path):
        return reason
    if project.tree.read(path).endswith(b"\\"):  # a newline would turn it into a line continuation
        return "ends in a backslash"
    settings = project.sources.settings
    if not settings.wants_final_newline(path):
        return "opted out by .editorconfig"
    return "not text by .gitattributes" if settings.attributes(path).get("text") is False else None


def file_modes(project: AssessedTree) -> CheckOutcome:
    """CORE-022."""
    writable = {path: entry.mode for path, entry in project.once(_odd_files) if entry.mode & _WIDE_WRITE}
    paths, left_out = sift(writable, lambda path: EXCLUDED if project.excluded(path) else None)
    if not paths:
        return CheckOutcome("pass", "No file is writable by its group or by others.", (), left_out)
    cause = _common_cause(list(writable.values()), len(project.inventory.files()))
    advice = cause or "`prc fix` clears those bits, here only, as Git cannot carry the fix"
    summary = f"The group or others can write to {plural(len(paths), 'file')} ({{}}); {advice}."
    return offending(map(Location, paths), summary)._replace(left_out=left_out)


def _common_cause(modes: list[int], file_count: int) -> str | None:
    if file_count < _TOO_FEW_TO_DIAGNOSE or len(modes) < file_count * _NEARLY_ALL:
        return None
    if len(modes) == file_count and all(mode & 0o777 == 0o777 for mode in modes):
        return (
            "every file is 0777, as on a Windows mount, and Git cannot carry the fix, "
            "so clone to a Linux file system or mount with the `metadata` option"
        )
    umask = "000" if sum(mode & 0o002 > 0 for mode in modes) > len(modes) / 2 else "002"
    return (
        f"they were probably created under umask {umask}, and Git cannot carry the fix, "
        "so set `umask 022` and run `chmod -R go-w .`"
    )


def has_commit(project: AssessedTree) -> CheckOutcome:
    """CORE-015."""
    if project.inventory.git_commit:
        return CheckOutcome("pass", "HEAD names a commit.")
    return CheckOutcome("fail", "The project is not at a Git commit; put it under Git and commit it.")


def merge_conflicts(project: AssessedTree) -> CheckOutcome:
    """CORE-021. Markers in a string or comment are meant if in a test; elsewhere a reader decides."""
    marked = project.inventory.with_trait(traits.CONFLICT)
    paths, left_out = sift(marked, lambda path: project.foreign(path) or _shows_conflicts(path))
    real: list[Location] = []
    quoted: list[Location] = []
    for path in paths:
        text, suffix = text_of(project.tree.read(path)), suffix_of(path)
        if lines := _conflict_lines(without_literals(text, suffix)):
            real += [Location(path, line) for line in lines]
        elif _is_source(path) and not is_test(path):
            quoted += [Location(path, line) for line in _conflict_lines(text)]
    if real:
        outcome = offending(real + quoted, "A merge conflict is unresolved at {}; resolve it.")
    elif quoted:
        summary = "A string or comment holds conflict markers at {}; confirm that they are meant."
        outcome = offending(quoted, summary, "manual_review")
    else:
        outcome = CheckOutcome("pass", "No file holds an unresolved merge conflict.")
    return outcome._replace(left_out=left_out)


def _shows_conflicts(path: str) -> str | None:
    is_build_file = re.match("requirements|constraints|cmakelists", name_of(path).lower())
    return "documentation or patch" if suffix_of(path) in _SHOWS_CONFLICTS and not is_build_file else None


def _conflict_lines(text: str) -> list[int]:
    starts, start, divided = [], 0, False
    for number, line in enumerate(text.split("\n"), 1):
        if line.startswith("<<<<<<< "):
            start, divided = number, False
        elif line == "=======":
            divided = True
        elif start and divided and line.startswith(">>>>>>> "):
            starts.append(start)
            start = 0
    return starts


def private_keys(project: AssessedTree) -> CheckOutcome:
    """CORE-031. Tests and examples often hold keys that guard nothing, which only their owner knows."""
    paths = [path for path in project.inventory.with_trait(traits.KEY_ARMOR) if not project.excluded(path)]
    keys = [
        Location(path, line) for path in paths if (line := project.parsed(path, _key_line, any_size=True))
    ]
    if not keys:
        return CheckOutcome("pass", "No file holds a private key.")
    if all(is_test(key.path) or project.not_shipped(key.path) for key in keys):
        summary = "A test, example or dependency holds a private key at {}; confirm that it guards nothing."
        return offending(keys, summary, "manual_review")
    return offending(
        keys, "A private key is stored at {}; revoke it, and keep its successor out of the project."
    )


def _key_line(data: bytes) -> int | None:
    from prc.secrets import has_private_key

    armor = has_private_key(data) and re.search(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY", data)
    return data.count(b"\n", 0, armor.start()) + 1 if armor else None


CHECKS = {
    "prc.native.final-newline@0.1": final_newline,
    "prc.native.git-commit@0.1": has_commit,
    "prc.native.merge-conflicts@0.1": merge_conflicts,
    "prc.native.restrictive-file-modes@0.1": file_modes,
    "prc.native.private-keys@0.1": private_keys,
}
