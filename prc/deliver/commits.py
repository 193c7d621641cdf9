"""A run as a series of commits, each with its evidence."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from prc.deliver.objects import Commit, Content
from prc.model.change import Splice, spliced
from prc.model.run import Candidate, FileChange, Fix, Run, Span
from prc.records import store
from prc.report import evidence, summary
from prc.report.fixes import Effects, total
from prc.report.redaction import clipped, shown
from prc.text import listing, plural

CommitPer = Literal["rule", "finding"]
_LISTED = 30
# Where a forge would see a mention, a reference, a link or a command such as `[skip ci]`.
_FORGE_SYNTAX = re.compile(
    r"(?<=@)(?=\w)|(?<=[#!])(?=\d)|(?<=GH-)(?=\d)|(?<=:)(?=//)|(?<=\[)(?=skip|no |ci |actions )", re.I
)


def partly(before: bytes, after: bytes, spans: Sequence[Span]) -> bytes:
    """A file with only some of an attempt's fixes in it. Raises `ValueError` if their spans overlap."""
    ordered = sorted(spans, key=lambda span: span.new_start)
    return spliced(before, [Splice(s.start, s.end, after[s.new_start : s.new_end]) for s in ordered])


def fixes_by_candidate(run: Run) -> Iterator[tuple[Candidate, list[Fix]]]:
    """Each accepted candidate in order, with its verified fixes."""
    fixes = summary.grouped(summary.included(run), lambda fix: fix.attempt)
    candidates = {candidate.candidate_id: candidate for candidate in run.candidates}
    for attempt in run.attempts:
        if attempt.outcome == "accepted":
            yield candidates[attempt.candidate_id or ""], fixes[attempt.attempt]


def commits_of(run: Run, per: CommitPer) -> Iterator[Commit]:
    """The commits of a verified run. A change of mode alone makes none."""
    effects = Effects(run)
    for candidate, fixes in fixes_by_candidate(run):
        sides = {
            change.path: sides_of(run, change)
            for change in candidate.changes
            if change.before_sha256 != change.after_sha256
        }
        deleted = {change.path for change in candidate.changes if change.kind == "deleted"}
        done: dict[str, list[Span]] = {path: [] for path in sides}
        ending = _ending(run, candidate)
        for group in _groups(fixes, per):
            for span in (span for fix in group for span in fix.spans if span.path in sides):
                done[span.path].append(span)
            files: dict[str, Content | None] = {
                path: functools.partial(_version, sides[path], done[path], len(done[path]))
                if path not in deleted
                else None
                for fix in group
                for path in fix.paths
                if path in sides
            }
            if files:
                yield Commit("\n\n".join([*_paragraphs(group, len(files), effects), ending]), files)


def sides_of(run: Run, change: FileChange) -> tuple[bytes, bytes]:
    """The stored bytes of a file before and after a change."""
    return store.file_bytes(run, change.before_sha256), store.file_bytes(run, change.after_sha256)


def _ending(run: Run, candidate: Candidate) -> str:
    """The end of each message of a candidate's commits."""
    tests = evidence.test_counts(run.testing, [candidate])
    return "\n".join(
        [
            f"These gates {'ran' if candidate.overruled else 'passed'}, on all the fixes of its attempt together:",
            *(_line(f"- {verdict.gate}: {evidence.said(verdict)}") for verdict in candidate.verdicts),
            *(f"Of the tests, {counts}." for _, counts in tests if candidate.verification),
            f"\nPrc-Run: {run.run_id}\nPrc-Candidate: {candidate.candidate_id}\n",
        ]
    )


def _version(sides: tuple[bytes, bytes], spans: list[Span], count: int) -> bytes:
    return partly(*sides, spans[:count])


def _groups(fixes: list[Fix], per: CommitPer) -> list[list[Fix]]:
    """A fix with no finding tidies up after the others, and so comes last."""
    ordered = sorted(fixes, key=lambda fix: not fix.finding_ids)
    groups = summary.grouped(
        ordered, lambda fix: (fix.rule, bool(fix.finding_ids), per == "rule" or fix.number)
    )
    return list(groups.values())


def _paragraphs(fixes: list[Fix], files: int, effects: Effects) -> Iterator[str]:
    rules, first = effects.by_rule(fixes), next(effects.of(fixes[0]))
    what = effects.title(fixes[0]) if len(fixes) == 1 else f"{listing(rules, 3)} in {plural(files, 'file')}"
    yield _line(f"{'Tidy up:' if first.kind == 'follow-on edit' else 'Fix'} {what}", 100)
    yield "\n".join(_line(f"Rule {rule}: {total(some)}") for rule, some in rules.items())
    lines = [_line(f"- {effects.title(fix)}: {next(effects.of(fix)).words}") for fix in fixes[:_LISTED]]
    yield "\n".join([*lines, f"- and {len(fixes) - _LISTED:,} more"] if len(fixes) > _LISTED else lines)
    authors = ", ".join(sorted({author for fix in fixes for author in fix.authors}))
    proof = (f"{label}: {words}." for label, words in evidence.of_fixes(effects, fixes, _LISTED))
    yield "\n".join(map(_line, [f"Written by {authors}.", *proof]))


def _line(text: str, limit: int = 300) -> str:
    return _FORGE_SYNTAX.sub(r"\\", clipped(shown(text), limit))
