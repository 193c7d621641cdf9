"""Fixing the terms of an attempt, before its candidate exists."""

from collections.abc import Sequence

from attrs import evolve, frozen

from prc.engine.attempt import Gates
from prc.engine.budget import Budget
from prc.model.assessment import Scan
from prc.model.change import Change
from prc.model.contract import Case, Contract, Goal, Part
from prc.model.deadline import Deadline
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.records.linkage import contract_id
from prc.sources.base import Terms
from prc.tree.overlay import Overlay

# No sound fix of a shell injection can avoid these notes, which every use of `subprocess` gets.
_SUBPROCESS_NOTES = ("B404", "B603", "B607", "S404", "S603", "S607")
_SHELL_INJECTION = 78


@frozen(kw_only=True)
class Contracts:
    """Makes the contracts and cases of one attempt, which may spend what is left of the budget."""

    terms: Terms
    gates: Gates
    budget: Budget
    base: Tree
    baseline: Scan
    allow_new: Sequence[str]
    deadline: Deadline

    def contract(self, targets: Sequence[Finding]) -> Contract:
        """The contract for fixing these findings, or with none for a change that no finding asked for."""
        terms, policy, left = self.terms, self.budget.policy, self.budget.left
        first = targets[0] if targets else None
        assertion, names = first.assertion_id if first else None, [target.id for target in targets]
        goal = "Clear the findings, and break nothing" if first else "Break nothing"
        goals: list[Goal] = ["clear_findings"] if first else []
        if any(target.keeps_behaviour for target in targets):
            goals.append("keep_behaviour")
        implied = _SUBPROCESS_NOTES if any(_SHELL_INJECTION in target.cwes for target in targets) else ()
        contract = Contract(
            baseline_run_id=self.baseline.run_id,
            baseline_inventory_digest=self.base.inventory.digest,
            finding_id=first.id if first else None,
            finding_fingerprint=first.fingerprint if first else None,
            finding_ids=tuple(names),
            configuration_digest=policy.config.digest,
            project_id=policy.config.project_id,
            assertion_id=assertion,
            control_ids=(first.control_ids if first else None) or (),
            goal=f"Make {assertion} pass" if assertion else goal,
            goals=tuple(dict.fromkeys([*goals, *terms.goals])),
            fixer_id=terms.fixer_id,
            remediation_class="R1" if terms.gate_set == "repair" else "R2",
            provider=terms.provider,
            allowed_paths=tuple(sorted({path for name in names or [""] for path in terms.allowed[name]})),
            protected_paths=policy.guards.listed,
            allowed_new_rules=None if assertion else tuple(sorted({*self.allow_new, *implied})) or None,
            max_changed_lines=left["max_changed_lines"],
            max_files=left["max_files"],
            attempt=self.budget.spent["max_attempts"] + 1,
            max_attempts=policy.limits.max_attempts,
            acceptance=tuple(gate.name for gate in self.gates.all),
            **terms.contract_fields,
        )
        return evolve(contract, task_id=contract_id(contract))

    def case(
        self, contract: Contract, change: Change, parts: Sequence[Part], targets: Sequence[Finding]
    ) -> Case:
        """A change as the gates see it before any folder exists."""
        return Case(
            contract=contract,
            change=change,
            parts=tuple(parts),
            targets=tuple(targets),
            base=self.base,
            candidate=Overlay(self.base, change),
            deadline=self.deadline,
        )
