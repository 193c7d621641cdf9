"""The loop over scanner findings: the scanners' own fixes, then prc's fixers, upgrades, and a model's."""

import bisect
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from attrs import evolve

from prc.detect.observer import findings_in
from prc.detect.pairing import pair_up
from prc.diffs import Diffs
from prc.engine.attempt import Trial
from prc.engine.batch import Batch, Drafts
from prc.engine.budgeting import Fitter
from prc.engine.drafts import Drafter
from prc.engine.outcome import conclude, note_attempt
from prc.engine.session import Session
from prc.engine.triage import Author, Triage, triage_all
from prc.errors import InputError
from prc.gates.code import is_code, tested_as
from prc.model.change import Suggestion
from prc.model.contract import Part, placements, splices_of
from prc.model.finding import SEVERITIES, Finding
from prc.model.plan import Offer
from prc.text import listing, plural

_FIXER_IDS: dict[Author, str] = {
    "scanner": "prc.scanner-fixes@0.1",
    "fixer": "prc.built-in-fixes@0.1",
    "upgrade": "prc.dependency-upgrades@0.1",
}


class Backlog:
    """The findings of the first scan. Each keeps its ID as accepted candidates move it about."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.standing = {
            finding.id: finding for finding in findings_in(session.observer.reports(session.base))
        }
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
        reports, targets = session.observer.reports(case.candidate), {finding.id for finding in case.targets}
        pairing = pair_up(self.standing.values(), reports, (case.base, case.candidate), splices, targets)
        gone = [finding for finding in pairing.gone if finding.path in splices or finding.id in targets]
        parts = _credited(Diffs(case.base), case.parts, gone)
        standing = session.observer.carry_over(case.candidate, pairing.kept)
        with session.atomically():
            for part, fix in zip(parts, conclude(session, trial, parts, **links), strict=True):
                for finding in part.findings:
                    session.ledger.settle(finding, "verified", "verified", "its fix passed every gate", fix)
        session.examiner.base_install = session.tests.install(case)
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
    work = _chosen(session, _routed(session, triage, found))
    paths = {finding.path or "" for finding, _, _ in work}
    session.examiner.watch.update(filter(is_code, paths))
    for kind in {session.examiner.kind(session.base, tested_as(path)) for path in paths}:
        if kind and any(is_code(path) for path in paths):
            session.examiner.start(session.base, kind)  # runs while the fixes are composed
    for author in _FIXER_IDS:
        _work_through(backlog, triage, author, [finding.id for finding, by, _ in work if by == author])
    if asks := [finding.id for finding, by, _ in work if by == "model"]:
        from prc.engine.authoring import ask_model

        ask_model(backlog, asks)
    for finding, _, _ in work:
        if finding.id not in backlog.standing and session.ledger.outcomes[finding.id].status == "deferred":
            why = "its report does not speak for the project after other fixes; add --rescan-command"
            session.ledger.settle(finding, "unfixed", "not_rescanned", why)


def _routed(
    session: Session, triage: Triage, found: Sequence[Finding]
) -> list[tuple[Finding, Author, Suggestion | None]]:
    work, protected = [], []
    for finding in found:
        route = triage.route(finding, session.base)
        if len(route) == 2:
            work.append((finding, *route))
        else:
            session.ledger.settle(finding, *route)
            protected += [finding.path or ""] * (route[1] == "protected_path")
    if protected:
        why = f"fixes in the protected {listing(dict.fromkeys(protected))} were skipped; components.exclude hides them"
        session.ledger.stop("stopped_by_policy_or_budget", why)
    return sorted(work, key=lambda item: -SEVERITIES.index(item[0].severity))


def _chosen(
    session: Session, work: list[tuple[Finding, Author, Suggestion | None]]
) -> list[tuple[Finding, Author, Suggestion | None]]:
    """Ask about each fix, then leave out any whose edit would also fix a finding that is to stay."""
    ledger, diffs, action, reason = session.ledger, Diffs(session.base), "fix", ""
    for number, (finding, _, suggestion) in enumerate(work if session.options.choose else (), 1):
        if action != "quit" and session.options.choose:
            diff = diffs.of({finding.path or "": suggestion.splices}) if suggestion else b""
            asked = time.monotonic()
            choice = session.options.choose(Offer(finding, diff, number, len(work)))
            session.deadline.extend(time.monotonic() - asked)
            action, reason = choice.action, choice.reason.strip()
        if action == "suppress":
            if not reason:
                raise InputError("a suppression needs a reason")
            ledger.suppressions[finding.id] = reason
            ledger.settle(finding, "suppressed", "suppressed", reason)
        elif action != "fix":
            ledger.settle(finding, "skipped", "not_chosen", "it was skipped when prc asked")
    held = [o.finding for o in ledger.outcomes.values() if o.reason_code in ("suppressed", "not_chosen")]
    shared = {(f.path, f.suggestion.splices): f for f in held if f.suggestion}
    for finding, _, suggestion in work:
        other = shared.get((finding.path, suggestion.splices)) if suggestion else None
        if other and ledger.outcomes[finding.id].status == "deferred":
            ledger.settle(
                finding,
                "skipped",
                "shared_edit",
                f"its one edit would also fix {other.label}, which is to stay",
            )
    return [item for item in work if ledger.outcomes[item[0].id].status == "deferred"]


def _work_through(backlog: Backlog, triage: Triage, author: Author, names: list[str]) -> None:
    session, size = backlog.session, backlog.session.options.batch_size or len(names) or 1
    offer = partial(triage.follow_on, author=author)
    unfit: list[Finding] = []
    needed = {"max_attempts": 0, "max_files": 0, "max_changed_lines": 0}
    for start in range(0, len(names), size):
        if backlog.halted or session.out_of_time():
            return
        findings = []
        for finding in (
            backlog.standing[name] for name in names[start : start + size] if name in backlog.standing
        ):
            if suggestion := offer(finding, session.base):
                findings.append(evolve(finding, suggestion=suggestion))
            else:
                session.ledger.settle(
                    finding, "unfixed", "no_fix", "after other fixes, it no longer has one of its own"
                )
        drafter = Drafter(session, backlog.standing.values(), offer)
        fitter = Fitter(session, drafter.alone)  # holds the base that these fixes were written for
        dropped = backlog.prove(drafter, findings, _FIXER_IDS[author]).dropped
        left = [f for f in findings if f.id in backlog.standing and f.id not in dropped]
        if left and not backlog.halted:
            unfit += left
            needed = {
                name: needed[name] + amount
                for name, amount in {"max_attempts": 1, **fitter.cost(left)}.items()
            }
    backlog.defer([finding for finding in unfit if finding.id in backlog.standing], needed)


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
