"""Which gates each kind of change must pass, in the order and with the numbers of SPEC section 4."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from prc.engine.session import Session
from prc.gates import assertions, integrity, terms
from prc.gates.postcondition import gate as postconditions
from prc.model.contract import Case, Check, Gate
from prc.model.verdict import Verdict

_EXACT = {
    "prc.fixer.final-newline@0.1": postconditions.final_newline,
    "prc.fixer.restrictive-file-modes@0.1": postconditions.restrictive_modes,
}
# The gates that a search asks about a draft, with no candidate and no run of the tests on it.
SEARCHED = ("postcondition", "syntax", "target_gone", "no_regression", "tests", "strength", "reattack")


class Gates(NamedTuple):
    """The gates of one contract, by phase."""

    on_change: Sequence[Gate]
    on_candidate: Sequence[Gate]
    last: Sequence[Gate]

    @property
    def all(self) -> list[Gate]:
        """In order."""
        return [*self.on_change, *self.on_candidate, *self.last]


def for_repair(session: Session, fixer_id: str) -> Gates:
    """An R1 fix. Its postcondition is exact, so no code runs."""
    return _around(session, _EXACT[fixer_id], _assertion_gates(session), runs_code=False)


def for_proposal(session: Session) -> Gates:
    """Someone's change for a catalog assertion."""
    middle = [_syntax(session), *_assertion_gates(session), session.tests, session.strength]
    return _around(session, postconditions.as_proposed, middle, runs_code=True)


def for_findings(session: Session, *, proposed: bool) -> Gates:
    """Fixes for scanner findings. Those of a model or a stranger climb two more rungs."""
    from prc.fixers.registry import promise_of
    from prc.gates.rescan import Rescan

    rescan = Rescan(session.scans, session.on_disk)

    def target_gone(case: Case) -> Verdict:
        if not (
            proposed or case.searching
        ):  # a search has rescanned these files, so the tests are likely to be needed
            session.tests.begin(case)
        return rescan.target_gone(case)

    middle: list[Gate] = [
        _syntax(session),  # 6
        Check("target_gone", target_gone),  # 7
        Check("no_regression", rescan.no_regression),  # 8
        session.tests,  # 9
        session.strength,  # 10
    ]
    if proposed:
        middle.append(Check("reattack", session.ladder.reattack))  # 11
        if session.provider:
            middle.append(Check("review", session.ladder.review))  # 12
    return _around(session, partial(postconditions.as_promised, promise_of), middle, runs_code=True)


def _around(
    session: Session, postcondition: Callable[[Case], Verdict], middle: Sequence[Gate], *, runs_code: bool
) -> Gates:
    on_change = [Check("scope", partial(terms.scope, session.policy)), Check("budget", terms.budget)]  # 1, 2
    if runs_code:
        on_change.append(Check("anti_gaming", terms.anti_gaming))  # 3
    on_candidate = [Check("raw_tree", integrity.raw_tree), Check("postcondition", postcondition)]  # 4, 5
    last = [
        Check(
            "source_unchanged", partial(integrity.source_unchanged, session.original, session.readers)
        ),  # 14
        Check("deadline", integrity.deadline),  # 15
    ]
    if runs_code or session.options.gates:  # else nothing has run since gate 4 hashed the candidate
        last.insert(
            0, Check("candidate_unchanged", partial(integrity.candidate_unchanged, session.readers))
        )  # 13
    return Gates(on_change, [*on_candidate, *middle, *session.options.gates], last)


def _assertion_gates(session: Session) -> list[Gate]:
    return [
        Check("target_gone", partial(assertions.target_passes, session.scans)),  # 7
        Check("no_regression", partial(assertions.no_regression, session.scans)),  # 8
    ]


def _syntax(session: Session) -> Gate:
    from prc.gates.syntax import syntax
    from prc.versions import oldest_python

    return Check("syntax", partial(syntax, oldest_python(session.original)))
