"""A change that someone else wrote: a bare patch, or a provider's answer to a task."""

from collections.abc import Sequence

from attrs import evolve, frozen

from prc.analysis.changes import is_code
from prc.detect.categories import hard_stop
from prc.model.agent import AgentExecution, AgentOutput, Task
from prc.model.change import Change, Refusal
from prc.model.finding import Finding, Location
from prc.model.tree import Tree
from prc.patch.replace import from_edits
from prc.patch.unified import parse_patch
from prc.paths import is_test
from prc.records.clock import now
from prc.sources.base import NoChange, Proposal, Single, Source, Terms, not_accepted
from prc.sources.repairs import offenders

FIXER_ID = "prc.provider-proposal@0.1"


def change_from(output: AgentOutput, base: Tree) -> Change | Refusal:
    """The change that a provider's answer describes, which must be to the files that it names."""
    if output.patch:
        change = parse_patch(output.patch.encode(errors="surrogatepass"), base)
    else:
        replacements = [(edit.path, edit.search, edit.replace) for edit in output.replacements]
        change = from_edits(base, replacements, [(file.path, file.content) for file in output.new_files])
    if isinstance(change, Change) and change.paths != output.changed_files:
        return Refusal("undeclared_files", "it does not change exactly the files that the answer lists")
    return change


def why_unusable(refusal: Refusal) -> str:
    """Why a proposal could not be read, with the place."""
    line = f", line {refusal.line}" if refusal.line else ""
    return f"does not apply ({refusal.code}{line}): {refusal.reason}"


@frozen
class Patch(Source):
    """One given change, for one finding."""

    text: bytes | AgentOutput
    digest: str
    author: str
    task: Task | None = None
    call: AgentExecution | None = None  # if this run asked for it

    def propose(self, base: Tree, findings: Sequence[Finding]) -> Proposal:
        (finding,), task_id = findings, self.task.task_id if self.task else None
        change = (
            parse_patch(self.text, base) if isinstance(self.text, bytes) else change_from(self.text, base)
        )
        if isinstance(change, Refusal):
            reason = f"the proposal {why_unusable(change)}"
            nothing = NoChange(
                finding=finding,
                task_id=task_id or self.digest,
                started_at=now(),
                code="policy_rejected",
                reason=reason,
                call=self.call,
            )
            code = "candidate_rejected" if finding.assertion_id else change.code
            return Proposal(nothing, [not_accepted(finding, code, reason)])
        terms = Terms(
            gate_set="assertion_proposal" if finding.assertion_id else "untrusted_fixes",
            fixer_id=FIXER_ID,
            allowed={finding.id: [path for path in change.paths if self._allows(finding, path)]},
            provider=self.author,
            contract_fields={
                "proposal_finding_id": finding.id,
                "proposal_task_id": task_id,
                "proposal_sha256": self.digest,
            },
            call=self.call,
        )
        return Proposal(
            Single(terms=terms, finding=finding, write=lambda _: change, author=self.author, trust="proposed")
        )

    def _allows(self, finding: Finding, path: str) -> bool:
        """A bare patch has no task to bound it. For an assertion, it may change no code but the offenders."""
        if self.task:
            return path in self.task.allowed_paths
        if finding.assertion_id is None:
            return is_test(path) or not hard_stop(evolve(finding, locations=(Location(path),)))
        return not is_code(path) or is_test(path) or path in offenders(finding)
