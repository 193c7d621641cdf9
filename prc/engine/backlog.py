"""The loop over scanner findings: the scanners' own fixes, then prc's fixers, upgrades, and a model's."""

import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from attrs import evolve

from prc.analysis.changes import is_code
from prc.detect.cache import findings_in
from prc.detect.pairing import pair_up
from prc.diffs import Diffs
from prc.engine.attempt import Trial
from prc.engine.batch import Batch, Drafts
from prc.engine.budgeting import Fitter
from prc.engine.drafts import Drafter, Offering
from prc.engine.outcome import conclude, note_attempt
from prc.engine.session import Session
from prc.engine.triage import Author, Triage, triage_all
from prc.engine.worklist import work_on
from prc.languages.registry import tested_as
from prc.model.contract import Part, placements, splices_of
from prc.model.finding import Finding
from prc.text import plural

_FIXER_IDS: dict[Author, str] = {
    "scanner": "prc.scanner-fixes@0.1",
    "fixer": "prc.built-in-fixes@0.1",
    "upgrade": "prc.dependency-upgrades@0.1",
}


class Backlog:
    """The findings of the first scan. Each keeps its ID as accepted candidates move it about."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.standing = {finding.id: finding for finding in findings_in(session.scans.reports(session.base))}
        self.halted = False

    def prove(
        self, drafts: Drafts, findings: Sequence[Finding], fixer_id: str, provider: str | None = None
    ) -> Batch:
        """One attempt on these findings. Those that are neither cleared nor dropped did not fit the budget."""
        session, batch = self.session, Batch(self.session, drafts, fixer_id, provider)
        mode = "agent" if provider else "deterministic"
        trial = batch.prove(findings) if session.left()["max_attempts"] else None
        if trial and trial.accepted:
            self.adopt(trial, mode=mode)
        elif trial:
            conclude(session, trial, mode=mode)
            self.halted = True
            for finding in trial.case.targets:  # no gate found fault with its fix
                session.ledger.settle(finding, "deferred", trial.objection.code, trial.objection.reason)
            if not session.out_of_time():
                session.ledger.stop("candidate_rejected", session.ledger.attempts[-1].reason)
        elif batch.dropped:
            reason = f"none of {plural(len(batch.dropped), 'fix')} could be proved"
            first = self.standing[next(iter(batch.dropped))]
            note_attempt(
                session,
                first,
                batch.task_id,
                batch.started_at,
                "rejected",
                "verification_rejected",
                reason,
                mode=mode,
            )
        return batch

    def adopt(self, trial: Trial, **links: Any) -> None:
        """Go on from an accepted candidate, crediting each finding that it cleared to one of its parts."""
        session, case = self.session, trial.case
        splices = splices_of(case.parts)
        reports, targets = session.scans.reports(case.candidate), {finding.id for finding in case.targets}
        pairing = pair_up(self.standing.values(), reports, (case.base, case.candidate), splices, targets)
        gone = [finding for finding in pairing.gone if finding.path in splices or finding.id in targets]
        parts = _credited(Diffs(case.base), case.parts, gone)
        standing = session.scans.carry_over(case.candidate, pairing.kept)
        with session.atomically():
            for part, fix in zip(parts, conclude(session, trial, parts, **links), strict=True):
                for finding in part.findings:
                    session.ledger.settle(finding, "verified", "verified", "its fix passed every gate", fix)
        session.runs.base_install = session.tests.install(case)
        self.standing = {finding.id: finding for finding in standing}

    def defer(self, findings: Sequence[Finding], cost: dict[str, int]) -> None:
        """Leave findings that the budget does not hold, and say what would admit them."""
        session = self.session
        if not findings or self.halted or session.out_of_time():
            return
        way = session.shortfall(cost) or session.policy.way_to_raise(
            {"max_changed_lines": 2 * session.policy.limits.max_changed_lines}
        )
        for finding in findings:
            session.ledger.settle(
                finding, "deferred", "budget_exhausted", f"over the budget; {way} would admit it"
            )
        count = plural(len(findings), "fix")
        session.ledger.stop(
            "stopped_by_policy_or_budget", f"the budget has no room for {count}; {way} would admit them"
        )


def clear_backlog(session: Session) -> None:
    """Give every finding a status and a reason."""
    found = triage_all(session)
    triage, backlog = Triage(session, found), Backlog(session)
    work = work_on(session, triage, found)
    _start_baselines(session, {job.finding.path or "" for job in work})
    for author in _FIXER_IDS:
        _work_through(backlog, triage, author, [job.finding.id for job in work if job.author == author])
    if asks := [job.finding.id for job in work if job.author == "model"]:
        from prc.engine.authoring import ask_model

        ask_model(backlog, asks)
    for finding in (job.finding for job in work):
        if finding.id not in backlog.standing and session.ledger.outcomes[finding.id].status == "deferred":
            why = "its report does not speak for the project after other fixes; add --rescan-command"
            session.ledger.settle(finding, "unfixed", "not_rescanned", why)


def _start_baselines(session: Session, paths: set[str]) -> None:
    """The tests run on the base while the fixes are composed."""
    runs = session.runs
    runs.watch.update(filter(is_code, paths))
    if runs.watch:
        for kind in filter(None, {runs.kind(session.base, tested_as(path)) for path in paths}):
            runs.start(session.base, kind)


def _work_through(backlog: Backlog, triage: Triage, author: Author, names: list[str]) -> None:
    session, size = backlog.session, backlog.session.options.batch_size or len(names) or 1
    offer = partial(triage.follow_on, author=author)
    unfit: list[Finding] = []
    needed: Counter[str] = Counter()
    for start in range(0, len(names), size):
        if backlog.halted or session.out_of_time():
            return
        findings = list(_with_fixes(backlog, names[start : start + size], offer))
        drafter = Drafter(session, backlog.standing.values(), offer)
        fitter = Fitter(session, drafter.alone)  # holds the base that these fixes were written for
        dropped = backlog.prove(drafter, findings, _FIXER_IDS[author]).dropped
        left = [f for f in findings if f.id in backlog.standing and f.id not in dropped]
        if left and not backlog.halted:
            unfit += left
            needed.update(fitter.cost(left), max_attempts=1)
    backlog.defer([finding for finding in unfit if finding.id in backlog.standing], needed)


def _with_fixes(backlog: Backlog, names: list[str], offer: Offering) -> Iterator[Finding]:
    """Those of the findings that still stand, each with its fix for the current base."""
    session = backlog.session
    for finding in filter(None, map(backlog.standing.get, names)):
        if suggestion := offer(finding, session.base):
            yield evolve(finding, suggestion=suggestion)
        else:
            why = "after other fixes, it no longer has one of its own"
            session.ledger.settle(finding, "unfixed", "no_fix", why)


def _credited(diffs: Diffs, parts: Sequence[Part], gone: Sequence[Finding]) -> list[Part]:
    """A finding that went with another's fix is credited to the nearest part in its file."""
    placed, credited = placements(parts), {finding.id for part in parts for finding in part.findings}
    extra: dict[int, list[Finding]] = {}
    for finding in gone:
        if finding.id not in credited:
            part = parts[0]
            if items := placed.get(finding.path or ""):
                offset = diffs.source(finding.path or "").offset_of(finding.line or 1)
                part = items[
                    min(bisect.bisect_left(items, offset, key=lambda i: i.splice.end), len(items) - 1)
                ].part
            extra.setdefault(id(part), []).append(finding)
    return [evolve(part, findings=(*part.findings, *extra.get(id(part), ()))) for part in parts]
