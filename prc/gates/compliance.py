"""The `compliance` gate: a fresh model finds a control failing on the base, and no longer after the fix.

It can only veto. What verifies such a fix is its regression test, in `strength`.
"""

from functools import partial

from attrs import evolve

from prc.gates.opinions import of_all_parts
from prc.model.contract import Case, Part
from prc.model.deadline import Deadline
from prc.model.finding import SEVERITIES, Finding
from prc.model.tree import Tree
from prc.model.verdict import Verdict, combined, failed, inconclusive, passed
from prc.providers import judges
from prc.providers.access import PARALLEL_CALLS, ProviderAccess
from prc.providers.judges import Reading
from prc.text import listing
from prc.threads import side_by_side


class Compliance:
    """The same bytes are read once against a chapter, so a retry cannot ask until it likes the answer."""

    name = "compliance"

    def __init__(self, access: ProviderAccess) -> None:
        self._access = access
        self._known: dict[judges.ComplianceInput, Reading | Verdict] = {}

    def judge(self, case: Case) -> Verdict:
        """Each part is judged on the files of its own findings."""
        jobs = [partial(self._of_part, case, part) for part in case.parts]
        controls = listing(dict.fromkeys(target.rule for target in case.targets if target.is_compliance))
        proved = f"a fresh model call found {controls} failing before, and another did not after"
        verdicts = side_by_side(jobs, case.deadline, PARALLEL_CALLS)
        return of_all_parts(case, verdicts, proved if controls else "no fix is for a control")

    def _of_part(self, case: Case, part: Part) -> Verdict:
        verdicts = [self._of_finding(case, finding) for finding in part.findings if finding.is_compliance]
        return combined([verdict for verdict in verdicts if verdict.outcome != "pass"], "")

    def _of_finding(self, case: Case, finding: Finding) -> Verdict:
        before = self._reading(finding, case.base, case.deadline)
        if isinstance(before, Verdict):
            return before
        if before[finding.rule].verdict != "fail":
            why = (
                f"cannot be judged, as a fresh model call did not find {finding.rule} failing before the fix"
            )
            return inconclusive("control_not_confirmed", why, *finding.locations)
        after = self._reading(finding, case.candidate, case.deadline)
        return after if isinstance(after, Verdict) else _compared(finding, before, after)

    def _reading(self, finding: Finding, tree: Tree, deadline: Deadline) -> Reading | Verdict:
        access, path = self._access, finding.path or ""
        if not (access.options.provider and finding.chapter):
            return inconclusive("no_judge", f"needs --provider and --standard to judge {finding.rule}")
        if access.withheld(path):
            return inconclusive("withheld", f"cannot be shown to a model, which may not see {path}")
        text = tree.read(path).decode(errors="replace") if tree.inventory.has_file(path) else ""
        question = judges.ComplianceInput(path, text, finding.chapter.text, tuple(finding.chapter.controls))
        if question not in self._known:
            folder = access.folder_for(self.name)
            answer, call = judges.compliance(access.provider, question, folder, deadline, access.options)
            self._known[question] = answer
            if call:
                access.calls.append((finding, call))
        return self._known[question]


def _compared(finding: Finding, before: Reading, after: Reading) -> Verdict:
    """A control that starts to fail, or fails worse, counts if it is as severe as the finding."""

    def serious(reading: Reading) -> list[str]:
        least = SEVERITIES.index(finding.severity)
        failing = {name: row for name, row in reading.items() if row.verdict == "fail"}
        return [name for name, row in failing.items() if SEVERITIES.index(row.severity) >= least]

    name, places = finding.rule, finding.locations
    if after[name].verdict == "fail":
        verdict = failed("control_fails", f"leaves {name} failing, as a fresh model call reads it", *places)
    elif new := [other for other in serious(after) if other not in serious(before)]:
        why = f"makes {listing(new)} fail, as a fresh model call reads it"
        name, verdict = new[0], failed("new_control_fails", why, *places)
    elif after[name].verdict == "unclear":
        why = f"left a fresh model call unable to tell whether {name} is met"
        verdict = inconclusive("compliance_unclear", why, *places)
    else:
        return passed("")
    return evolve(verdict, explanation=after[name].reason, answerable=True)
