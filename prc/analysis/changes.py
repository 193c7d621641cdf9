"""What a change means for tests: which files are code, which parts alter the program, which lines ran."""

import functools
import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from attrs import evolve

from prc.analysis.equivalence import same_program
from prc.analysis.statements import statements_by_line
from prc.detect.sources import SOURCE_EXTENSIONS
from prc.diffs import SourceText, compare
from prc.languages.python import PYTHON
from prc.languages.registry import language_of
from prc.model.change import Refusal, spliced
from prc.model.contract import Case, Part, Placed, placements
from prc.model.finding import Dependency
from prc.paths import is_prose, is_test, suffix_of

if TYPE_CHECKING:
    from prc.analysis.inline import InlineBodies

IMPORT = re.compile(rb"\s*(?:import|from|package)\b|.*\brequire\(")
_TOKEN = re.compile(rb"\w+|\S")
_LAYOUT = frozenset(b"( ) { } , ;".split())
_WORD = re.compile(rb"\w")
# The settings of services, deployments and package managers, which no test suite loads.
_SETTINGS = re.compile(
    r"(?i)\.github/.*|(?:.*/)?(?:[^/]*\.(?:lock|lock\.txt|tf|hcl|dockerfile)|dockerfile[^/]*"
    r"|codeowners|runtime\.txt|renovate\.json5?"
    r"|\.(?:renovaterc.*|\w+-version|nvmrc|tool-versions|sdkmanrc)|package-lock\.json|pnpm-lock\.yaml)"
)

_SINGLY_AT_MOST = 20
_FEW = 5  # with more splices that look like real changes, the whole file is not worth comparing


def is_code(path: str) -> bool:
    """Whether the file is a program's source."""
    return language_of(path) is not None or suffix_of(path)[1:] in SOURCE_EXTENSIONS


def _needs_no_tests(case: Case, path: str) -> bool:
    """Prose never does. Settings do not when an assertion is what judges them."""
    for_assertion = case.contract.assertion_id is not None
    return is_prose(path) or (for_assertion and not is_code(path) and bool(_SETTINGS.fullmatch(path)))


def _new_tests(case: Case) -> list[str]:
    """The test files that the change adds. An empty package marker is none."""
    added = (edit for edit in case.change.edits if edit.old_sha256 is None and (edit.content or b"").strip())
    return [edit.path for edit in added if is_test(edit.path) and is_code(edit.path)]


class ChangedFile:
    """One changed file, with its splices."""

    def __init__(self, path: str, old: bytes, new: bytes, placed: list[Placed]) -> None:
        self.path, self.placed, self.new = path, placed, new
        self._counts_cr = PYTHON.owns(path)
        self.sources = SourceText(self._as_run(old)), SourceText(self._as_run(new))

    def _as_run(self, data: bytes) -> bytes:
        """With the same offsets, and the lines that the runtime counts: Python ends one at a lone CR too."""
        return re.sub(rb"\r(?!\n)", b"\n", data) if self._counts_cr else data

    def lines(self, item: Placed) -> tuple[list[int], list[int]]:
        """The lines that a splice really changes, in the old file and in the new."""
        old, new = self.sources
        shift = new.line_at(item.start) - old.line_at(item.splice.start)
        before: list[int] = []
        after: list[int] = []
        for hunk in old.hunks([evolve(item.splice, text=new.data[item.start : item.end])]):
            before += range(hunk.start + 1, hunk.end + 1)
            after += range(hunk.start + shift + 1, hunk.start + shift + 1 + len(hunk.lines))
            shift += len(hunk.lines) - (hunk.end - hunk.start)
        return before, after

    def ran(self, side: int, lines: Iterable[int], executed: Collection[int]) -> list[bool]:
        """For each statement on these lines of the old (0) or new (1) file, whether those lines of it ran."""
        table = self._new_statements if side else self._old_statements
        answers: dict[frozenset[int], bool] = {}
        for line in lines:
            for statement in table.get(line, ()):
                traced = line in statement and _WORD.search(self.sources[side].lines[line - 1])
                ran = line in executed if traced else any(other in executed for other in statement)
                answers[statement] = answers.get(statement, True) and ran
        return list(answers.values())

    def statement_starts(self, lines: Iterable[int]) -> set[int]:
        """The first lines of the statements on these lines of the new file."""
        return {min(statement) for line in lines for statement in self._new_statements.get(line, ())}

    def shares_a_line(self, item: Placed) -> bool:
        """Whether a splice is in a body on its header's line, such as a lambda's. That line runs without it."""
        old = self.sources[0].data[item.splice.start : item.splice.end]
        return any(self._bodies.covers(item.start + offset) for offset in _differences(old, item.splice.text))

    @functools.cached_property
    def _bodies(self) -> "InlineBodies":
        from prc.analysis.inline import InlineBodies

        return InlineBodies(self.path, self.sources[1].data)

    @functools.cached_property
    def _old_statements(self) -> dict[int, list[frozenset[int]]]:
        return statements_by_line(self.path, self.sources[0].data)

    @functools.cached_property
    def _new_statements(self) -> dict[int, list[frozenset[int]]]:
        return statements_by_line(self.path, self.sources[1].data)

    @functools.cached_property
    def cosmetic(self) -> set[int]:
        """By `id`, the placements that leave the program as it is."""
        old, new = (source.data for source in self.sources)
        if not old or not language_of(self.path):
            return set()
        others = [item for item in self.placed if not self._edits_import(item)]
        likely = list(filter(self._looks_cosmetic, others))
        if others == self.placed and len(others) - len(likely) < _FEW and same_program(self.path, old, new):
            return set(map(id, self.placed))
        return set(map(id, self._confirmed(likely, _SINGLY_AT_MOST)))

    def _edits_import(self, item: Placed) -> bool:
        """The commonest real change, which takes no parse to tell."""
        splice, source = item.splice, self.sources[0]
        old = source.data[splice.start : splice.end]
        is_whole = splice.start == source.offset_of(source.line_at(splice.start))
        return is_whole and bool(IMPORT.match(old)) and _bare(old) != _bare(splice.text)

    def _looks_cosmetic(self, item: Placed) -> bool:
        splice = item.splice
        return _bare(self.sources[0].data[splice.start : splice.end]) == _bare(splice.text) or not (
            self.ran(0, self.lines(item)[0], ()) or self.ran(1, self.lines(item)[1], ())
        )

    def _confirmed(self, items: list[Placed], tries: int) -> list[Placed]:
        """Halve until the parts parse to the same tree. The number of parses is bounded."""
        old = self.sources[0].data
        if not items or same_program(self.path, old, spliced(old, [item.splice for item in items])):
            return items
        if len(items) == 1 or tries < 2:
            return []
        half = len(items) // 2
        return self._confirmed(items[:half], tries // 2) + self._confirmed(items[half:], tries // 2)


class Changed:
    """The files of a case that tests are to judge: all but its new tests and what no test loads."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.new_tests = _new_tests(case)
        self.upgrades = _upgrades(case)  # manifest -> the dependencies that moved, at their new versions
        skipped = {edit.path for edit in case.change.edits if edit.old_sha256 is None and is_test(edit.path)}
        self.files = {
            path: ChangedFile(path, *case.versions(path), placed)
            for path, placed in placements(case.parts).items()
            if path not in skipped and not _needs_no_tests(case, path)
        }
        self._altering = {
            (path, item.splice): (file, item)
            for path, file in self.files.items()
            for item in file.placed
            if id(item) not in file.cosmetic
        }

    def tests_of(self, part: Part) -> list[str]:
        """The test files that the part adds."""
        return [path for path in self.new_tests if path in part.splices]

    def alterations(self, part: Part) -> list[tuple[ChangedFile, Placed]]:
        """The part's splices that may change what the program does. With none, its proof is exact."""
        keys = ((path, splice) for path, splices in part.splices.items() for splice in sorted(splices))
        return [self._altering[key] for key in keys if key in self._altering]


def _bare(text: bytes) -> bytes:
    return re.sub(rb"(?:#|//).*|return None|[\s(),;'\"\\]", b"", text)


def _differences(old: bytes, new: bytes) -> list[int]:
    """The offsets in `new` of the tokens that differ. Brackets and commas count only if nothing else differs."""
    before, tokens = _TOKEN.findall(old), list(_TOKEN.finditer(new))
    starts = [*(token.start() for token in tokens), len(new)]
    every, telling, shift = [], [], 0
    for hunk in compare(before, [token[0] for token in tokens]):
        first = hunk.start + shift
        shift += len(hunk.lines) - (hunk.end - hunk.start)
        every.append(starts[first])
        written = [first + n for n, token in enumerate(hunk.lines) if token not in _LAYOUT]
        if written or not _LAYOUT.issuperset(before[hunk.start : hunk.end]):
            telling += [starts[index] for index in written or [first]]
    return telling or every


def _upgrades(case: Case) -> dict[str, tuple[Dependency, ...]]:
    manifests = sorted(
        {f.path for f in case.targets if f.dependency and f.path in case.change.paths and f.path}
    )
    if not manifests:
        return {}
    from prc.analysis.manifests import upgraded

    moved = {path: upgraded(path, *case.versions(path)) for path in manifests}
    return {path: packages for path, packages in moved.items() if not isinstance(packages, Refusal)}
