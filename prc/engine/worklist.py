"""Which findings a run works on, in what order, once the policy and the person have had their say."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from prc.diffs import Diffs
from prc.engine.session import Session
from prc.engine.triage import Author, Triage
from prc.errors import InputError
from prc.model.change import Suggestion
from prc.model.finding import SEVERITIES, Finding
from prc.model.plan import Choice, Offer
from prc.text import listing


class Work(NamedTuple):
    """A finding, who is to fix it, and the fix if it is deterministic."""

    finding: Finding
    author: Author
    suggestion: Suggestion | None


def work_on(session: Session, triage: Triage, found: Sequence[Finding]) -> list[Work]:
    """The work, most severe first. Every other finding is settled in the ledger."""
    work = _routed(session, triage, found)
    if session.options.choose:
        _ask(session, work, session.options.choose)
    _hold_shared_edits(session, _still_open(session, work))
    return _still_open(session, work)


def _routed(session: Session, triage: Triage, found: Sequence[Finding]) -> list[Work]:
    work, protected = [], []
    for finding in found:
        match triage.route(finding, session.base):
            case (author, suggestion):
                work.append(Work(finding, author, suggestion))
            case (status, code, reason):
                session.ledger.settle(finding, status, code, reason)
                if code == "protected_path":
                    protected.append(finding.path or "")
    if protected:
        why = f"fixes in the protected {listing(dict.fromkeys(protected))} were skipped; components.exclude hides them"
        session.ledger.stop("stopped_by_policy_or_budget", why)
    return sorted(work, key=lambda job: -SEVERITIES.index(job.finding.severity))


def _ask(session: Session, work: list[Work], choose: Callable[[Offer], Choice]) -> None:
    diffs, choice = Diffs(session.base), None
    for number, (finding, _, suggestion) in enumerate(work, 1):
        if choice is None or choice.action != "quit":
            diff = diffs.of({finding.path or "": suggestion.splices}) if suggestion else b""
            asked = time.monotonic()
            choice = choose(Offer(finding, diff, number, len(work)))
            session.deadline.extend(time.monotonic() - asked)
        _follow(session, finding, choice)


def _follow(session: Session, finding: Finding, choice: Choice) -> None:
    ledger = session.ledger
    if choice.action == "suppress":
        if not (reason := choice.reason.strip()):
            raise InputError("a suppression needs a reason")
        ledger.suppressions[finding.id] = reason
        ledger.settle(finding, "suppressed", "suppressed", reason)
    elif choice.action != "fix":
        ledger.settle(finding, "skipped", "not_chosen", "it was skipped when prc asked")


def _hold_shared_edits(session: Session, work: list[Work]) -> None:
    """Leave out a fix whose edit would also fix a finding that is to stay."""
    outcomes = session.ledger.outcomes.values()
    held = [outcome.finding for outcome in outcomes if outcome.reason_code in ("suppressed", "not_chosen")]
    by_edit = {(f.path, f.suggestion.splices): f for f in held if f.suggestion}
    for finding, _, suggestion in work:
        if suggestion and (other := by_edit.get((finding.path, suggestion.splices))):
            why = f"its one edit would also fix {other.label}, which is to stay"
            session.ledger.settle(finding, "skipped", "shared_edit", why)


def _still_open(session: Session, work: list[Work]) -> list[Work]:
    return [job for job in work if session.ledger.outcomes[job.finding.id].status == "deferred"]
