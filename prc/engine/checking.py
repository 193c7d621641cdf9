"""The gates for a change that no finding asked for, most important first."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from attrs import evolve

from prc.engine.attempt import Gates
from prc.engine.dynamic import DynamicGates
from prc.engine.project import Project
from prc.errors import BaselineError
from prc.gates import budget
from prc.gates.anti_gaming.judges import holds_tests
from prc.gates.change import advice, findings, judges
from prc.gates.change.behaviour import Behaviours
from prc.gates.change.locks import Locks
from prc.gates.change.reading import Reading
from prc.gates.change.suites import Suites
from prc.gates.syntax import syntax
from prc.languages.registry import language_of
from prc.model.change import Change
from prc.model.contract import Case, Check, Gate
from prc.model.suite import Install
from prc.model.verdict import Verdict, Weight, combined, inconclusive, remarked, remarks_of
from prc.versions import oldest_python

_FORMATTER_AS_A_RULE = "eslint:prettier/prettier"


class _Shared:
    """What the gates learn of the one candidate."""

    def __init__(self, project: Project, dynamic: DynamicGates) -> None:
        self._scans, self._dynamic = project.scans, dynamic

    def begin(self, case: Case) -> None:
        """Begin all that is slow, so that it overlaps."""
        self.reading = Reading(case)
        self.suites = Suites(self.reading, self._dynamic.runs)
        self.locks = Locks(case)
        if self.locks.packages:
            self._dynamic.runs.change_install = Install(self._dynamic.package_folder, self.locks.packages)
        self.suites.begin()
        self._dynamic.checkers.start(case.base, case.change)
        pool = self._dynamic.enter_context(ThreadPoolExecutor(4))
        self._dynamic.callback(case.deadline.cancel)  # on the way out, first end what still runs
        self.behaviours = Behaviours(self.reading, self.suites, pool)
        self.checks = pool.submit(self._checks, case)
        self.findings = pool.submit(findings.new_findings, self._scans, self.reading)
        self.advice = pool.submit(advice.judge, self.reading, self.suites, self.behaviours)

    def _checks(self, case: Case) -> Verdict:
        """Neither a formatter's objection nor a checker that does not run silences the rest."""
        try:
            first = self._dynamic.checks.judge(case)
            unformatted = [one for one in first.parts if one.code == "not_formatted"]
            errors = (e for e in self._dynamic.checks.new_errors(case) if e.rule != _FORMATTER_AS_A_RULE)
            return combined([*errors, *unformatted[:3]], first.reason)
        except BaselineError as error:
            return inconclusive("not_checked", "was not checked: " + str(error).partition(". It ")[0])


def gates_for_any_change(project: Project, dynamic: DynamicGates, around: Gates) -> Gates:
    """None stops the others, so that one check tells all. `around` has the user's gates and those of every run."""
    shared = _Shared(project, dynamic)
    own: list[Gate] = [
        _weighed("syntax", partial(_syntax, project), {"unparsed": "not_checked"}),
        Check("tests", lambda _: shared.suites.judge()),
        Check("locks", lambda _: shared.locks.judge(shared.reading, shared.suites)),
        Check("judges", lambda _: judges.judge(shared.reading, shared.suites)),
        Check("behaviour", lambda _: shared.behaviours.judge()),
        _weighed("checks", lambda _: shared.checks.result(), {"not_formatted": "advice"}),
        Check("no_regression", lambda _: shared.findings.result()),
        Check("scope", partial(findings.scope, project.policy)),
        _weighed("budget", budget.judge, {"over_budget": "needs_person"}),
        Check("advice", lambda _: shared.advice.result()),
    ]
    return around._replace(
        on_change=[], on_candidate=[*own, *around.on_candidate], head_start=shared.begin, tells_all=True
    )


def _weighed(name: str, judge: Callable[[Case], Verdict], weights: dict[str, Weight]) -> Gate:
    """One of the gates for fixes, with each of its problems as a remark, and some codes weighed otherwise."""

    def weighed(case: Case) -> Verdict:
        verdict = judge(case)
        remarks = (evolve(one, weight=weights.get(one.code, one.weight)) for one in remarks_of(verdict))
        return remarked(remarks, verdict.reason if verdict.outcome == "pass" else "nothing stands against it")

    return Check(name, weighed)


def _syntax(project: Project, case: Case) -> Verdict:
    """A test's data may be broken on purpose, and a new data file may be a template."""
    edits = (
        e for e in case.change.edits if not holds_tests(e.path) and (e.old_sha256 or language_of(e.path))
    )
    return syntax(oldest_python(case.candidate), evolve(case, change=Change(edits)))
