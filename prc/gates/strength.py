"""The `strength` gate: whether the evidence for each part is enough for what it should do."""

from collections import Counter
from collections.abc import Collection

from attrs import evolve

from prc.gates.execution import ExecutedLines
from prc.gates.new_tests import NewTests
from prc.gates.reexports import RemovedImports
from prc.gates.tests import Tests
from prc.model.contract import Case, Trust
from prc.model.evidence import Evidence, EvidenceKind
from prc.model.verdict import Proof, Verdict, about, combined, inconclusive
from prc.text import plural

# Together they cover a part's changed statements, so its proof is the weakest that it has.
_OF_KEPT_BEHAVIOUR: tuple[EvidenceKind, ...] = (
    "noticed",
    "compared",
    "same_assertions",
    "same_at_import",
    "same_operations",
)


def proof_of(kinds: Collection[Proof], *, keeps_behaviour: bool, trust: Trust) -> Proof | None:
    """The strength rule of SPEC section 4: what verifies a part that has this evidence, if anything does."""
    enough: list[Proof] = ["exact", *(_OF_KEPT_BEHAVIOUR if keeps_behaviour else ()), "regression_test"]
    if not keeps_behaviour:
        enough += ["mutants", "executed"]
        if trust == "safe":
            enough += ["not_executed", "not_measured"]
    return next((kind for kind in enough if kind in kinds), None)


class Strength:
    """Adds what the tests say to the evidence of earlier gates, and applies the rule."""

    name = "strength"

    def __init__(self, tests: Tests) -> None:
        self._tests, self._execution = tests, ExecutedLines(tests)
        self._removed = RemovedImports()

    def precheck(self, case: Case) -> Verdict:
        """A forecast from the baseline's executed lines, for the parts that have only those to go by."""
        changed, problems = self._tests.changed(case), self._removed.doubts(case)
        for part in case.parts:
            if not (part.trust == "safe" or case.keeps_behaviour(part) or changed.tests_of(part)):
                problems += self._execution.forecast(case, part).doubts
        return combined(problems, "")

    def judge(self, case: Case) -> Verdict:
        """A new test must be fit, whether or not its part needs it."""
        changed, new_tests = self._tests.changed(case), NewTests(self._tests)
        problems, proofs, added = self._removed.doubts(case), list[Proof](), dict[int, tuple[Evidence, ...]]()
        for index, part in enumerate(case.parts):
            keeps, kinds = (
                case.keeps_behaviour(part),
                list[Proof](e.kind for e in case.evidence.get(index, ())),
            )
            tested = new_tests.judge(case, part, own) if (own := changed.tests_of(part)) else None
            if isinstance(tested, Verdict):
                problems.append(about(tested, part.findings))
                continue
            if tested != "regression_test" and any(finding.is_compliance for finding in part.findings):
                problems.append(about(_NO_REGRESSION_TEST, part.findings))
                continue
            doubts = [about(_NO_EVIDENCE, part.findings)]
            if tested is None and not changed.alterations(part):
                tested = "exact"
            elif tested is None and not keeps:
                tested, doubts = self._execution.measured(case, part)
            if proof := proof_of([*kinds, *filter(None, [tested])], keeps_behaviour=keeps, trust=part.trust):
                proofs.append(proof)
            elif doubts:
                problems += doubts
            else:  # no code, and an assertion judges it
                proofs.append("not_measured")
            if tested and tested != "not_executed" and tested != "not_measured":
                added[index] = (Evidence(tested),)
        counts = (f"{count:,} {proof.replace('_', ' ')}" for proof, count in Counter(proofs).most_common())
        kills = (f"{m.test} killed {m.killed} of {plural(m.tried, 'mutant')}" for m in new_tests.mutations)
        verdict = combined(problems, "; ".join([", ".join(counts), *kills]))
        return evolve(verdict, proofs=tuple(proofs), evidence=added, mutations=tuple(new_tests.mutations))


_NO_REGRESSION_TEST = evolve(
    inconclusive("no_regression_test", "brings no test that fails without it, as a control's fix must"),
    answerable=True,
)
_NO_EVIDENCE = evolve(
    inconclusive(
        "no_evidence",
        "may change behaviour: it could not be compared, and brings no test that fails without it",
    ),
    answerable=True,
)
