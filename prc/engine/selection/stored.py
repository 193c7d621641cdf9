"""Selecting what a person chose of an earlier run.

A deterministic fix is made again from its finding, so that what followed from a skipped fix goes with that
fix. The stored bytes are offered only for a model's or a stranger's fix, and get the gates for untrusted ones.
"""

from collections.abc import Callable, Iterator, Sequence

from prc.diffs import compare, split_lines
from prc.engine.project import Project
from prc.engine.selection.base import Selection, Work
from prc.engine.subset import Item, items_of
from prc.errors import PolicyError
from prc.model.finding import Finding
from prc.model.run import IN_RESULT, Run
from prc.model.tree import Tree
from prc.records import store
from prc.sources.base import Left, Source
from prc.sources.stored import OnAPersonsWord, StoredFix
from prc.text import listing


def present(
    project: Project, run: Run, items: Sequence[Item], found: Sequence[Finding]
) -> dict[str, Finding]:
    """By an item's ID, its finding as it stands now. One whose line has changed since the run is left out."""
    failing = project.scans.catalog_findings(project.original)
    by_place = {(f.fingerprint, f.line, f.locations[0].column): f for f in found if f.locations}
    moves = dict(_moves(project.original, run))
    standing = {}
    for item in items:
        now = None if item.finding else failing.get(item.fix.rule)
        if (was := item.finding) and was.locations:
            move = moves.get(was.path or "") if was.line else None
            now = by_place.get(
                (was.fingerprint, move.get(was.line or 0) if move else was.line, was.locations[0].column)
            )
            now = now if move or (now and now.id == was.id) else None
        if now:
            standing[item.id] = now
    return standing


def _moves(tree: Tree, run: Run) -> Iterator[tuple[str, dict[int, int]]]:
    """For each file that has changed, if the run holds its old bytes: where its unchanged lines are now."""
    for change in run.changes:
        rewritten = change.before_sha256 not in ("", change.after_sha256)
        if (
            rewritten
            and tree.inventory.has_file(change.path)
            and tree.inventory.entries[change.path].sha256 != change.before_sha256
        ):
            old = split_lines(store.file_bytes(run, change.before_sha256))
            lines, done, shift = {-1: -1}, 0, 0
            for hunk in compare(old, split_lines(tree.read(change.path))):
                lines |= {at + 1: at + 1 + shift for at in range(done, hunk.start)}
                done, shift = hunk.end, shift + len(hunk.lines) - (hunk.end - hunk.start)
            yield change.path, lines | {at + 1: at + 1 + shift for at in range(done, len(old))}


def again(
    project: Project,
    run: Run,
    chosen: Sequence[Item],
    found: Sequence[Finding],
    deterministic: Callable[[Sequence[Finding]], Selection],
) -> Selection:
    """The fixes that a person vouches for come last, in attempts of their own."""
    _refuse_other_scanners(project, run)
    standing = present(project, run, items_of(run), found)
    chosen = _still_there(project, chosen, standing)
    made = {standing[item.id].id: item for item in chosen if item.fix.trust != "proposed"}
    fresh = deterministic([finding for finding in found if finding.id in made])
    work = [(job, made[job.finding.id]) for job in fresh.work if job.finding.id in made]
    stored = {item.fix.number: item for item in reversed(chosen) if item.fix.trust == "proposed"}
    for _, item in sorted(stored.items()):
        first = standing.get(item.fix.finding_ids[0], standing[item.id])
        source = StoredFix(store.diff_of(run, item.fix), item.fix.paths, ", ".join(item.fix.authors))
        work.append((Work(first, source), item))

    doubts = {item.fix.verdict.code for item in chosen if item.fix.verdict}
    vouched: dict[int, Source] = {id(job.source): OnAPersonsWord(job.source, doubts) for job, _ in work}
    jobs = [job for job, item in work if not item.fix.verdict]
    jobs += [job._replace(source=vouched[id(job.source)]) for job, item in work if item.fix.verdict]
    proved = {standing[i.id].id for i in items_of(run) if i.id in standing and i.fix.status in IN_RESULT}
    taken = {*made, *(job.finding.id for job in jobs)}
    left = [
        Left(f, "not_selected", "not_chosen" if f.id in proved else "not_selected", "it was not chosen")
        for f in found
        if f.id not in taken
    ]
    return Selection(jobs, [*left, *(each for each in fresh.left if each.finding.id in made)])


def _still_there(project: Project, chosen: Sequence[Item], standing: dict[str, Finding]) -> list[Item]:
    gone = [item for item in chosen if item.id not in standing]
    needed = [item for item in gone if item.fix.status == "uncertain"]
    if needed or len(gone) == len(chosen):
        labels = listing(item.label for item in needed or gone)
        raise PolicyError(f"fixed already, or edited since the run: {labels}. Make a new run")
    if gone:
        project.notes.append(
            f"Left out, as fixed already or edited since the run: {listing(i.label for i in gone)}."
        )
    return [item for item in chosen if item.id in standing]


def _refuse_other_scanners(project: Project, run: Run) -> None:
    """Another version may write other fixes than those that the person has read."""
    reports = project.scans.reports(project.original)
    for was in run.final_run.scanners:
        if was.name not in reports or reports[was.name].version != was.version:
            raise PolicyError(
                f"the run used {was.name} {was.version}, and this proof would not. Make a new run"
            )
