"""Which gates each kind of change must pass, in the order of SPEC section 4."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from prc.detect.cache import findings_in
from prc.engine.attempt import Gates
from prc.engine.overruling import Overruled
from prc.engine.project import Project
from prc.gates import assertions, budget, integrity, scope
from prc.gates.postcondition.gate import as_promised, as_proposed, final_newline, restrictive_modes
from prc.model.change import Change
from prc.model.contract import Case, Check, Gate
from prc.model.options import RunOptions
from prc.model.tree import Tree
from prc.model.verdict import Verdict
from prc.providers.access import ProviderAccess
from prc.sources.base import Terms
from prc.tree.copy import write_copy
from prc.tree.workbench import Workbench

if TYPE_CHECKING:
    from prc.engine.dynamic import DynamicGates

_EXACT = {
    "prc.fixer.final-newline@0.1": final_newline,
    "prc.fixer.restrictive-file-modes@0.1": restrictive_modes,
}


class GateSets(contextlib.ExitStack):
    """The gates of a run. Those that are slow to import are made when first needed."""

    def __init__(self, project: Project, options: RunOptions, access: ProviderAccess) -> None:
        super().__init__()
        self._project, self._options, self._access = project, options, access
        self._workbench: Workbench | None = None
        self.used_dynamic: DynamicGates | None = None  # once any gate that runs the project's code was needed

    def of(self, terms: Terms) -> Gates:
        """The gates for a source's changes."""
        gates = self._of_kind(terms)
        if not terms.accepted_doubts:
            return gates

        def accepts(doubt: Verdict) -> bool:
            """The doubt that the person read, and the lack of evidence that later gates say again."""
            return doubt.code in (*terms.accepted_doubts, "no_tests") or doubt.gate in (
                "behaviour",
                "strength",
            )

        return gates._replace(on_candidate=[Overruled(gate, accepts) for gate in gates.on_candidate])

    def _of_kind(self, terms: Terms) -> Gates:
        match terms.gate_set:
            case "repair":  # its postcondition is exact, so no code runs
                return self._around(
                    [Check("postcondition", _EXACT[terms.fixer_id]), *self._assertion], runs_code=False
                )
            case "assertion_proposal":
                dynamic = self.dynamic()
                static = [Check("postcondition", as_proposed), self._syntax, *self._assertion]
                return self._around([*static, dynamic.checks, dynamic.tests, dynamic.strength])
            case "fixes" | "test_fixes":
                gates = self._around(
                    [*self._findings, *self._compliance], edits_tests=terms.gate_set == "test_fixes"
                )
                # A search has made the static checks, so the tests are likely to be needed.
                return gates._replace(head_start=self.dynamic().tests.begin)
            case "untrusted_fixes":
                return self._around([*self._findings, *self._untrusted, *self._compliance])
            case "any_change":
                from prc.engine.checking import gates_for_any_change

                return gates_for_any_change(self._project, self.dynamic(), self._around([]))

    def dynamic(self) -> "DynamicGates":
        """The gates that run the project's code, with the runs that they share."""
        from prc.engine.dynamic import DynamicGates

        self.used_dynamic = self.used_dynamic or self.enter_context(
            DynamicGates(self._project, self._options)
        )
        return self.used_dynamic

    def on_disk(self, base: Tree, change: Change) -> Tree:
        """A base with a change, in the one scratch copy that searches scan."""
        if self._workbench is None or self._workbench.base is not base:
            if self._workbench is not None:
                self._workbench.close()
            self._workbench = self.enter_context(Workbench(base))
        return self._workbench.show(change)

    def copy(self, base: Tree, change: Change, destination: Path) -> None:
        """Make a candidate's folder. The gates read all of it afresh, so the search's copy is as good as a new one."""
        if not (
            self._workbench and self._workbench.base is base and self._workbench.move(change, destination)
        ):
            write_copy(base, change, destination, self._project.readers)

    def _around(self, middle: Sequence[Gate], *, runs_code: bool = True, edits_tests: bool = False) -> Gates:
        project, added = self._project, self._options.gates
        on_change = [Check("scope", partial(scope.judge, project.policy)), Check("budget", budget.judge)]
        last = [
            Check("source_unchanged", partial(integrity.source_unchanged, project.original, project.readers)),
            Check("deadline", integrity.deadline),
        ]
        if runs_code:
            from prc.gates.anti_gaming.change import judge

            on_change.append(Check("anti_gaming", partial(judge, edits_tests=edits_tests)))
        if runs_code or added:  # else nothing has run since the copy was hashed
            last.insert(
                0, Check("candidate_unchanged", partial(integrity.candidate_unchanged, project.readers))
            )
        return Gates(on_change, [Check("raw_tree", integrity.raw_tree)], [*middle, *added], last)

    @property
    def _assertion(self) -> list[Gate]:
        scans = self._project.scans
        return [
            Check("target_gone", partial(assertions.target_passes, scans)),
            Check("no_regression", partial(assertions.no_regression, scans)),
        ]

    @functools.cached_property
    def _syntax(self) -> Gate:
        from prc.gates.syntax import syntax
        from prc.versions import oldest_python

        return _static("syntax", partial(syntax, oldest_python(self._project.original)))

    @functools.cached_property
    def _findings(self) -> list[Gate]:
        from prc.fixers.registry import promise_of
        from prc.gates.rescan import Rescans

        dynamic = self.dynamic()
        return [
            _static("postcondition", partial(as_promised, promise_of)),
            self._syntax,
            *Rescans(self._project.scans, self.on_disk).gates,
            dynamic.checks,
            dynamic.tests,
            dynamic.behaviour,
            dynamic.strength,
        ]

    @functools.cached_property
    def _untrusted(self) -> list[Gate]:
        from prc.gates.reattack.gate import Reattack
        from prc.gates.review import Review

        return [Reattack(self._access), *([Review(self._access)] if self._options.provider else [])]

    @functools.cached_property
    def _compliance(self) -> list[Gate]:
        if not any(f.is_compliance for f in findings_in(self._project.scans.reports(self._project.original))):
            return []
        from prc.gates.compliance import Compliance

        return [Compliance(self._access)]


def _static(name: str, judge: Callable[[Case], Verdict]) -> Gate:
    """A gate that reads only the changed files, and so is its own precheck."""
    return Check(name, judge, precheck=judge)
