"""Whether the tests that a change adds ask for a difference in behaviour, and for all of it."""

import itertools
import re
from collections.abc import Iterator, Sequence

from prc.analysis.definitions import Definitions, Pair, bound_in
from prc.analysis.equivalence import same_program
from prc.analysis.parsing import parse_error
from prc.analysis.program import Program, is_readable
from prc.analysis.transplant import NotIsolatedError, Transplants, with_splices
from prc.diffs import SourceText, compare
from prc.gates.change.reading import Reading
from prc.gates.change.suites import Suites
from prc.languages.base.outline import Definition, literals
from prc.model.change import Change, Operation, Splice, delete, rewrite, spliced
from prc.model.sandbox import SuiteKind
from prc.tree.overlay import Overlay

_TESTS_AT_MOST = 60  # that are tried as the explanation of one difference
_HUNKS_AT_MOST = 4  # of a function, for each to be tried alone
_TOKEN = re.compile(rb"\w+|[^\w\s()\[\]{},;:]")


class Explanations:
    """A test explains an edit if it passes on the candidate, and fails once that edit is undone."""

    def __init__(self, reading: Reading, suites: Suites, backwards: Transplants) -> None:
        self._reading, self._suites, self._backwards, self._case = reading, suites, backwards, reading.case

    def tests_for(self, pair: Pair, *, is_in_body: bool) -> list[str]:
        """The new tests that execute a definition, and fail once it is as in the base."""
        new = pair.new
        for kind in [] if self._reading.keeps_behaviour else self._suites.kinds_for(new.path):
            run, tests = self._suites.after(kind), self._suites.fresh(kind)
            is_there = new.kind == "function" and new not in self._reading.definitions.removed
            if is_there and run.executed is not None and new.path in run.executed:
                reaching = set(run.reaching(new.path, new.lines[1:] or new.lines))
                tests = [test for test in tests if test in reaching]
            undoing = self._undoing(pair, is_in_body) if tests else []
            if tests and (failed := self._suites.failing_with(kind, tests[-_TESTS_AT_MOST:], undoing)):
                return failed
        return []

    def _undoing(self, pair: Pair, is_in_body: bool) -> list[Operation]:
        """Only that definition if it can be taken back alone, and else all the source."""
        case, path = self._case, pair.new.path
        try:
            if is_in_body:
                files = with_splices(self._backwards.host, self._backwards.of(pair))
                return [rewrite(case.candidate, path, data) for path, data in files.items()]
        except NotIsolatedError:
            pass
        hunks = self._hunks(pair)
        if hunks and not parse_error(path, data := spliced(case.candidate.read(path), hunks)):
            return [rewrite(case.candidate, path, data)]
        return [
            rewrite(case.candidate, path, case.base.read(path))
            if case.base.inventory.has_file(path)
            else delete(case.candidate, path)
            for path in self._reading.sources
        ]

    def _hunks(self, pair: Pair) -> list[Splice]:
        """What undoes the edits to a definition in the candidate's file, line by line where that can be."""
        (old, new), definitions = pair, self._reading.definitions
        if old.path != new.path or definitions.renames.get(old.name):
            return []
        before, after = map(SourceText, self._case.versions(new.path))
        if old in definitions.removed:
            at = [hunk for hunk in after.splices(before.data) if _text(before, old).strip() in hunk.text]
            return at[:1]
        start, own = after.offset_of(new.lines[0]), SourceText(_text(after, new))
        found = []
        for hunk in own.splices(b"" if new in definitions.added else _text(before, old)):
            come, gone = SourceText(own.data[hunk.start : hunk.end]), SourceText(hunk.text).lines
            spans = zip(come.starts, come.starts[1:], gone, strict=False)
            for first, last, text in (
                spans if len(come.lines) == len(gone) else [(0, len(come.data), hunk.text)]
            ):
                found.append(Splice(start + hunk.start + first, start + hunk.start + last, text))
        return found

    def unasked(self, pair: Pair, tests: Sequence[str]) -> tuple[Definitions, Pair, bool] | None:
        """The function with only those of its edits that the tests do not need, and whether all are in one line."""
        path, candidate = pair.new.path, self._case.candidate
        source, kind = candidate.read(path), self._kind(path, tests)
        hunks = [one for one in self._hunks(pair) if not same_program(path, source, spliced(source, [one]))]
        if is_one_line := len(hunks) == 1 and _is_one_line(source, hunks[0]):
            hunks = _by_token(source, hunks[0])
        if pair.new.kind != "function" or not 1 < len(hunks) <= _HUNKS_AT_MOST:
            return None

        def undoing(some: Sequence[Splice]) -> list[Operation]:
            return [rewrite(candidate, path, spliced(source, some))]

        def added(hunk: Splice) -> set[bytes]:
            return set(_TOKEN.findall(source, hunk.start, hunk.end)) - set(_TOKEN.findall(hunk.text))

        own = {name.encode() for name in bound_in(pair.new.node) - bound_in(pair.old.node)}
        alone = [h for h in hunks if own.isdisjoint(added(h)) and not parse_error(path, spliced(source, [h]))]
        gone = {name.encode() for name in bound_in(pair.old.node) - bound_in(pair.new.node)}
        dropped = {hunk: gone.intersection(_TOKEN.findall(hunk.text)) for hunk in hunks}
        alone = [h for h in alone if all(dropped[h].isdisjoint(dropped[o]) for o in hunks if o is not h)]
        spare = [hunk for hunk in alone if not self._suites.failing_with(kind, tests, undoing([hunk]))]
        needed = [hunk for hunk in hunks if hunk not in spare]
        repeated = set[bytes]().union(*map(added, needed))  # the same edit in another branch is the same fix
        spare = [hunk for hunk in spare if is_one_line or not (added(hunk) and added(hunk) <= repeated)]
        if not (needed and spare):
            return None
        rest = Overlay(candidate, Change(undoing([hunk for hunk in hunks if hunk not in spare])))
        definitions = Definitions(self._case.base, rest, self._reading.sources)
        same = (one for one in definitions.changed if (one.old.path, one.old.code) == (path, pair.old.code))
        return next(((definitions, one, is_one_line) for one in same), None)

    def special_cases(self, pair: Pair, tests: Sequence[str]) -> Iterator[tuple[str, int]]:
        """Each input of the tests that a new branch looks for, only to return at once; and its line."""
        (old, new), case = pair, self._case
        run = self._suites.after(self._kind(new.path, tests))
        files = filter(case.candidate.inventory.has_file, {run.files.get(test, "") for test in tests})
        tested = b"".join(map(case.candidate.read, files)).decode(errors="replace")
        known = case.base.read(old.path).decode(errors="replace")

        def of_tests(values: list[str]) -> list[str]:
            return [value for value in values if len(value) > 1 and value in tested and value not in known]

        for node in Program(new.path, case.candidate.read(new.path)).nodes if is_readable(new.path) else ():
            condition, body = node["condition"], node["consequence"]
            if not (condition and body and node.line in new.lines and re.match(r"[{\s]*return\b", body.text)):
                continue
            for test in (one for one in condition.walk() if one.operator in ("==", "===")):
                for value in of_tests(literals(test.raw)):
                    is_peculiar = (
                        len(value) > 5 and re.search(r"\d", value) and re.search(r"[^\w.]|[a-z]", value)
                    )
                    if is_peculiar or (len(value) > 2 and set(of_tests(literals(body.raw))) - {value}):
                        yield value, node.line

    def _kind(self, path: str, tests: Sequence[str]) -> SuiteKind:
        return next(k for k in self._suites.kinds_for(path) if tests[0] in self._suites.after(k).tests)


def _is_one_line(source: bytes, hunk: Splice) -> bool:
    return hunk.text.count(b"\n") == source.count(b"\n", hunk.start, hunk.end) == 1


def _by_token(source: bytes, hunk: Splice) -> list[Splice]:
    now, before = (re.findall(rb"\w+|\W", text) for text in (source[hunk.start : hunk.end], hunk.text))
    starts = list(itertools.accumulate(map(len, now), initial=hunk.start))
    return [Splice(starts[one.start], starts[one.end], b"".join(one.lines)) for one in compare(now, before)]


def _text(file: SourceText, definition: Definition) -> bytes:
    return b"".join(file.lines[definition.lines.start - 1 : definition.lines.stop - 1])
