"""Wrapping the statements that fixes have made too long for a linter, the way ruff's formatter would."""

import io
import re
import tokenize
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from prc import pyast, scratch
from prc.analysis.equivalence import same_program
from prc.detect.scanners.program import find_program
from prc.detect.scanners.ruff import Ruff
from prc.diffs import SourceText, split_lines
from prc.errors import UnavailableError
from prc.languages.base.tools import Diagnostic
from prc.languages.python import PYTHON
from prc.model.change import Change, Splice, Suggestion, spliced
from prc.model.deadline import Deadline
from prc.model.finding import Finding, is_allowed
from prc.model.tree import Tree
from prc.versions import oldest_python

TOO_LONG = "E501"
_LIMIT = re.compile(r"[Ll]ine too long \(\d+ ?[>/] ?(\d+)")  # as ruff, flake8 and pylint say it
_MAX_LIMIT = 320  # of ruff's formatter
_MAX_LINES = 12  # laying out a longer statement anew would bury the fix
_LAYOUT = re.compile(rb"[\s(),\\]")
_LEVELS = re.compile(rb"^(?:    )+")
_STARRED = re.compile(rb"^\s*\*", re.M)  # it gets a trailing comma, which is an error before Python 3.6
Linted = Callable[[Tree, Change], Mapping[str, Sequence[Diagnostic]]]  # for the files that no formatter wraps


def wraps(
    original: Tree,
    allowed: Sequence[str],
    deadline: Deadline,
    linted: Linted,
    base: Tree,
    change: Change,
    new: Iterable[Finding],
) -> dict[str, list[tuple[str, Suggestion]]]:
    """For each file, a new layout of each statement that is newly too long, unless that rule is `allowed`."""
    edits = [edit for edit in change.edits if PYTHON.owns(edit.path)]
    errors = linted(base, Change(edits))
    sources = {edit.path: edit.content for edit in edits if edit.path in errors}
    said = [(f.path or "", f.line or 0, f.summary) for f in new if not is_allowed(f, allowed)]
    for path in filter(errors.get, sources):
        old = set(split_lines(base.read(path)))
        changed = {number for number, line in enumerate(split_lines(sources[path]), 1) if line not in old}
        said += [(path, error.line, error.message) for error in errors[path] if error.line in changed]
    too_long: dict[str, set[int]] = {}
    limits: dict[str, int] = {}
    for path, number, message in said:
        if path in sources and (limit := _LIMIT.search(message)):
            too_long.setdefault(path, set()).add(number)
            limits[path] = min(int(limit[1]), limits.get(path, _MAX_LIMIT))
    suggestions = {}
    for path, formatted in _formatted(original, deadline, sources, limits).items():
        lines = too_long[path]
        splices = list(_layouts(SourceText(sources[path]), SourceText(formatted), lines))
        if any(_STARRED.search(splice.text) for splice in splices) and _is_old(original):
            splices = [splice for splice in splices if not _STARRED.search(splice.text)]
        if splices and same_program(path, sources[path], spliced(sources[path], splices)):
            suggestions[path] = [(TOO_LONG, Suggestion((splice,), "safe", Ruff.name)) for splice in splices]
    return suggestions


def _is_old(project: Tree) -> bool:
    oldest = oldest_python(project)
    return oldest is not None and oldest < (3, 6)


def _formatted(
    original: Tree, deadline: Deadline, sources: Mapping[str, bytes], limits: Mapping[str, int]
) -> dict[str, bytes]:
    """Each file formatted whole. One that ruff cannot format stays as it is."""
    result: dict[str, bytes] = {}
    for limit in set(limits.values()):
        try:
            ruff = find_program(Ruff.executable, Ruff.install, original.root)
        except UnavailableError:  # the long lines stay, and their fixes are rejected
            break
        with scratch.folder() as folder:
            copies = {path: folder / f"{n}.py" for n, path in enumerate(limits) if limits[path] == limit}
            for path, copy in copies.items():
                copy.write_bytes(sources[path])
            settings = [
                f"--line-length={limit}",
                "--target-version=py37",
                "--config=format.quote-style='preserve'",
            ]
            arguments = ["format", "--isolated", "--no-cache", "--no-respect-gitignore", *settings, "."]
            ruff.run(arguments, deadline, cwd=folder, exits=(0, 2))
            result |= {path: copy.read_bytes() for path, copy in copies.items()}
    return result


def _layouts(source: SourceText, formatted: SourceText, lines: set[int]) -> Iterator[Splice]:
    """The statements on these lines as the formatter has them, where it changed nothing but their layout."""
    for old, new in zip(_statements(source), _statements(formatted), strict=False):
        if len(old) > _MAX_LINES or lines.isdisjoint(old):
            continue
        before = b"".join(source.lines[old.start - 1 : old.stop - 1])
        after = _indented_like(before, formatted.lines[new.start - 1 : new.stop - 1])
        if before != after and _LAYOUT.sub(b"", before) == _LAYOUT.sub(b"", after) and not _is_pinned(before):
            yield Splice(source.offset_of(old.start), source.offset_of(old.stop), after)


def _is_pinned(statement: bytes) -> bool:
    """Whether a comment such as `type: ignore` speaks for one of its lines, or a string holds a line break."""
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(statement.decode("latin-1")).readline))
    except (tokenize.TokenError, *pyast.UNPARSABLE):
        return True
    comments = (token for token in tokens if token.type == tokenize.COMMENT)
    follows_code = any(comment.line[: comment.start[1]].strip() for comment in comments)
    return follows_code or any(token.start[0] < token.end[0] for token in tokens)


def _statements(source: SourceText) -> list[range]:
    """The lines of each simple statement and each header, in an order that formatting keeps."""
    try:
        spans = filter(None, map(pyast.header_of, pyast.statements(pyast.parse(source.data))))
    except pyast.UNPARSABLE:
        return []
    return [range(first, last + 1) for first, last in spans]


def _indented_like(model: bytes, lines: list[bytes]) -> bytes:
    theirs, ours = (text[: len(text) - len(text.lstrip())] for text in (b"".join(lines), model))
    inner = [line.removeprefix(theirs) for line in lines]
    if b"\t" in ours:
        inner = [_LEVELS.sub(lambda spaces: spaces[0].replace(b"    ", b"\t"), line) for line in inner]
    return b"".join(ours + line if line.strip() else line for line in inner)
