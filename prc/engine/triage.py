"""Sorting scanner findings: which are the work, who may fix each, and why the rest are left."""

import functools
from collections.abc import Callable, Sequence
from typing import Literal

from prc.detect.cache import findings_in
from prc.detect.categories import hard_stop
from prc.detect.sources import Sources
from prc.engine.search.regions import is_well_formed
from prc.engine.session import Session
from prc.engine.survey import Survey
from prc.errors import InputError
from prc.fixers.registry import FIXERS
from prc.gates.anti_gaming.judges import is_judge
from prc.model.change import Refusal, Suggestion
from prc.model.finding import Finding
from prc.model.run import FindingStatus
from prc.model.tree import Tree

# Who writes a fix. Each has batches of its own, since each has its own postcondition or proof.
Author = Literal["scanner", "fixer", "upgrade", "model"]
Leaving = tuple[FindingStatus, str, str]

# No sound fix of a shell injection can avoid these notes, which every use of `subprocess` gets.
_SUBPROCESS_NOTES = ("B404", "B603", "B607", "S404", "S603", "S607")
_SHELL_INJECTION = 78


def triage_all(session: Session) -> tuple[Finding, ...]:
    """Scan the base, and enter every finding in the ledger as one that was not reached."""
    session.progress("Scanning")
    found = tuple(f for f in findings_in(session.scans.reports(session.base)) if f.selected)
    for finding in found:
        session.ledger.settle(finding, "deferred", "not_attempted", "the run ended before its turn")
    return found


def pick(findings: Sequence[Finding], start: str) -> Finding:
    """The one finding whose ID starts like this."""
    matches = [finding for finding in findings if finding.id.startswith(start.lower())]
    if len(matches) != 1:
        how = "more than one finding has" if matches else "no finding has"
        raise InputError(
            f"--finding {start}: {how} such an ID. `prc scan` with the same scanner and rules lists them"
        )
    return matches[0]


def selector(survey: Survey, findings: Sequence[Finding]) -> Callable[[Finding], bool]:
    """Whether `--severity` and `--finding` select a finding."""
    severities = survey.options.severity
    named = {pick(findings, start).id for start in survey.options.finding_ids}
    return lambda finding: (
        (not severities or finding.severity in severities) and (not named or finding.id in named)
    )


def manual_only_reason(session: Session, finding: Finding) -> Refusal | None:
    """Why only a person may fix this finding, whoever offers to."""
    path = finding.path or ""
    if not session.original.inventory.has_file(path):
        return Refusal("no_location", "it names no file of the project")
    if is_judge(path) and finding.category not in ("dependency", "secret", "cryptography"):
        return Refusal("test_file", "tests and their configuration are the judge, so prc does not edit them")
    if session.policy.sensitive.match(path):
        return Refusal("sensitive_path", "the config marks this path as sensitive; fix and review it by hand")
    return hard_stop(finding)


def allowed_new(session: Session, targets: Sequence[Finding]) -> tuple[str, ...] | None:
    """The rules whose new findings do not count against these findings' fixes."""
    implied = _SUBPROCESS_NOTES if any(_SHELL_INJECTION in finding.cwes for finding in targets) else ()
    return tuple(sorted({*session.options.allow_new, *implied})) or None


class Triage:
    """Decides about findings. It writes nothing, so a dry run can use it."""

    def __init__(self, session: Session, findings: Sequence[Finding]) -> None:
        self._session = session
        self._selected = selector(session, findings)
        self._left_out = functools.cache(Sources(session.original).left_out)

    def route(self, finding: Finding, tree: Tree) -> tuple[Author, Suggestion | None] | Leaving:
        """Who is to fix a finding, with the fix if it is deterministic, or else why nobody is."""
        session, path = self._session, finding.path or ""
        if reason := session.policy.suppression_of(finding):
            return "suppressed", "suppressed", reason
        if not self._selected(finding):
            return "not_selected", "not_selected", "--severity or --finding leaves it out"
        if refusal := manual_only_reason(session, finding):
            return "skipped" if refusal.code == "test_file" else "manual", refusal.code, refusal.reason
        if finding.inapplicable:
            return "skipped", "inapplicable", finding.inapplicable
        if why := self._left_out(path):
            return "skipped", "not_own_source", f"the file is not the project's own source ({why})"
        author, offer = self.offer(finding, tree)
        if isinstance(offer, Suggestion) and offer.safety != "safe" and not session.options.unsafe_fixes:
            return "skipped", "unsafe_fix", "its fix may change behaviour; --unsafe-fixes would try it"
        if not isinstance(offer, Suggestion) and (finding.dependency or not session.options.provider):
            if offer:
                return "manual", offer.code.replace("-", "_"), offer.reason
            return "unfixed", "no_fix", "no deterministic fix exists; --provider would ask a model for one"
        if session.policy.guards.protects(path):
            return "skipped", "protected_path", f"its fix would touch the protected {path}"
        return (author, offer) if isinstance(offer, Suggestion) else ("model", None)

    def offer(self, finding: Finding, tree: Tree) -> tuple[Author, Suggestion | Refusal | None]:
        """The scanner's own fix, or else the first answer of a fixer."""
        author: Author = "upgrade" if finding.dependency else "fixer"
        offer: Suggestion | Refusal | None
        if finding.suggestion and not finding.dependency:
            author, offer = "scanner", finding.suggestion
        else:
            answers = (fixer.suggest(finding, tree) for fixer in (*self._session.options.fixers, *FIXERS))
            offer = next((answer for answer in answers if answer is not None), None)
        if isinstance(offer, Suggestion) and not is_well_formed(
            offer, tree.inventory.entries[finding.path or ""].size
        ):
            offer = Refusal("malformed_fix", f"the fix of {offer.author} overlaps itself or leaves the file")
        return author, offer

    def follow_on(self, finding: Finding, tree: Tree, author: Author) -> Suggestion | None:
        """The fix for a finding as it stands in a changed tree, if this author may write one."""
        if hard_stop(finding) or self._session.policy.suppression_of(finding):
            return None
        by, offer = self.offer(finding, tree)
        if by == author and isinstance(offer, Suggestion):
            return offer if offer.safety == "safe" or self._session.options.unsafe_fixes else None
        return None
