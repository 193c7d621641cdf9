"""A scanner that offers given edits as safe fixes, so that prc judges them as it would any scanner's."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import prc
from prc.model.change import Splice, Suggestion
from prc.model.deadline import Deadline
from prc.model.finding import Finding, Location, ScanReport
from prc.model.run import Fix
from prc.model.tree import Tree


@dataclass(frozen=True)
class Edit:
    """Replace the whole lines `old`, which start at `line`, with `new`."""

    path: str
    line: int
    old: str
    new: str

    def splice(self, content: bytes) -> Splice | None:
        """None if the old lines are not there."""
        start = sum(map(len, content.splitlines(keepends=True)[: self.line - 1]))
        old = self.old.encode()
        return Splice(start, start + len(old), self.new.encode()) if content.startswith(old, start) else None

    def applied(self, content: bytes) -> bytes:
        splice = self.splice(content)
        assert splice, self
        return content[: splice.start] + splice.text + content[splice.end :]


def between(path: str, before: str, after: str) -> Edit:
    """The edit from the first line that differs to the last. It replaces at least one line."""
    old, new, line = before.splitlines(keepends=True), after.splitlines(keepends=True), 1
    while len(old) > 1 and new and old[0] == new[0]:
        old, new, line = old[1:], new[1:], line + 1
    while len(old) > 1 and new and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    return Edit(path, line, "".join(old), "".join(new))


@dataclass
class Offered:
    edits: Sequence[Edit]
    name: str = "offered"

    def scan(self, tree: Tree, paths: Sequence[str] | None, deadline: Deadline) -> ScanReport:
        findings = tuple(
            Finding(
                scanner=self.name,
                rule="EDIT",
                summary=f"rewrite {edit.old.strip().splitlines()[0]}",
                severity="low",
                locations=(Location(edit.path, edit.line),),
                suggestion=Suggestion((splice,), "safe", self.name),
            )
            for edit in self.edits
            if (splice := edit.splice(tree.read(edit.path)))
        )
        return ScanReport(findings=findings, scanned=frozenset(tree.inventory.files()))


@dataclass
class Judged:
    """What became of an edit."""

    status: str
    reason: str
    example: Path | None  # the test that prc wrote to show a difference


def explain(fix: Fix) -> str:
    """Why a fix is not verified, or its evidence."""
    if fix.verdict:
        return f"{fix.verdict.gate}/{fix.verdict.code}: {fix.verdict.reason}"
    return "; ".join(f"{e.kind} {e.count} {', '.join(e.assumes)}".strip() for e in fix.evidence or ()) or str(
        fix.proof
    )


def judge(project: Path, edits: Sequence[Edit]) -> dict[Edit, Judged]:
    """Offer all the edits in one `prc.fix`. Each must start on a line of its own."""
    run = prc.fix(project, scanners=[Offered(edits)])
    fixes = {fix.number: fix for fix in run.fixes}
    judged = {}
    for outcome in run.outcomes:
        fix = fixes.get(outcome.fix)
        example = run.folder / fix.example if fix and fix.example else None
        place = outcome.finding.path, outcome.finding.line
        judged[place] = Judged(outcome.status, explain(fix) if fix else outcome.reason, example)
    missing = Judged(run.terminal_state, "; ".join(run.stop_reasons), None)
    return {edit: judged.get((edit.path, edit.line), missing) for edit in edits}
