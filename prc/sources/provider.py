"""Model-written fixes for scanner findings: asked for side by side, and asked for again with reasons."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from attrs import evolve

from prc.errors import PolicyError
from prc.model.agent import AgentFailure, Call, Task
from prc.model.change import Change, Refusal
from prc.model.contract import Part
from prc.model.deadline import Deadline
from prc.model.finding import Finding
from prc.model.options import RunOptions
from prc.model.tree import Tree
from prc.model.verdict import Verdict
from prc.providers import calls
from prc.providers.access import PARALLEL_CALLS, ProviderAccess
from prc.sources.base import Batch, Cost, Formatted, Left, Proposal, Source, Terms, whole_part
from prc.sources.patch import FIXER_ID, change_from, why_unusable
from prc.sources.planner.tasks import plan_finding
from prc.threads import side_by_side


class ProviderFixes(Source):
    """Up to `max_tries` answers for each finding. A provider failure is never retried."""

    activity = "asking the provider"
    in_batches = True

    def __init__(
        self,
        access: ProviderAccess,
        options: RunOptions,
        protected: Sequence[str],
        deadline: Deadline,
        before_paying: Callable[[Tree, Collection[str]], None],  # raises if those files cannot be judged
        formatted: Formatted,
    ) -> None:
        self._access, self._options, self._protected = access, options, protected
        self._deadline, self._before_paying, self._formatted = deadline, before_paying, formatted
        self._feedback: dict[str, list[str]] = {}
        self._unusable: list[str] = []

    def take(self, waiting: Sequence[Finding]) -> Sequence[Finding]:
        """One finding a file, as their fixes could overlap."""
        firsts = {finding.path: finding for finding in reversed(waiting)}
        return [finding for finding in waiting if firsts[finding.path] is finding][: self._options.batch_size]

    def least_cost(self, finding: Finding) -> Cost:
        return Counter(max_files=1, max_changed_lines=2)

    def likely_cost(self, base: Tree, findings: Sequence[Finding]) -> Cost:
        """Room for a small fix and a new test for each."""
        return Counter(max_files=2 * len(findings), max_changed_lines=30 * len(findings))

    def preview(self, base: Tree, finding: Finding) -> Task | Refusal:
        if self._access.withheld(finding.path or ""):
            why = f"a scanner found a secret in {finding.path}, so the file is sent to no provider"
            return Refusal("secret_in_input", why)
        try:
            return plan_finding(
                base, finding, self._protected, self._options, self._feedback.get(finding.id, ())
            )
        except PolicyError as error:
            return Refusal("secret_in_input", str(error))

    def propose(self, base: Tree, findings: Sequence[Finding]) -> Proposal:
        planned = [(finding, self.preview(base, finding)) for finding in findings]
        left = [Left(f, "manual", why.code, why.reason) for f, why in planned if isinstance(why, Refusal)]
        tasks = [(finding, task) for finding, task in planned if isinstance(task, Task)]
        if not tasks:
            return Proposal(left=left)
        self._before_paying(base, [finding.path or "" for finding, _ in tasks])
        made = side_by_side(
            [partial(self._call, finding, task) for finding, task in tasks], self._deadline, PARALLEL_CALLS
        )
        answers = [
            self._read(base, f, task, call) for (f, task), call in zip(tasks, made, strict=True) if call
        ]
        terms = Terms(
            gate_set="untrusted_fixes",
            fixer_id=FIXER_ID,
            allowed={finding.id: task.allowed_paths for finding, task in tasks},
            provider=self._access.provider.name,
        )
        batch = Batch(terms=terms, parts=[answer for answer in answers if isinstance(answer, Part)])
        return Proposal(batch, left + [answer for answer in answers if isinstance(answer, Left)])

    def retries(self, kept_out: Mapping[str, Verdict]) -> Sequence[str]:
        again, self._unusable = self._unusable, []
        for name, verdict in kept_out.items():
            refusal = f"The {verdict.gate} gate refused the fix: {verdict.reason}. {verdict.explanation}"
            self._feedback.setdefault(name, []).append(refusal.strip())
            if verdict.outcome == "fail" or verdict.answerable:
                again.append(name)
        return [name for name in again if len(self._feedback[name]) < self._options.max_tries]

    def _call(self, finding: Finding, task: Task) -> Call | None:
        """After a failure, the calls that have not begun are not made."""
        access, deadline = self._access, self._deadline
        if access.failures or deadline.cancelled or deadline.expired:
            return None
        call = calls.propose(access.provider, task, access.folder_for("author"), deadline)
        access.calls.append((finding, call))
        return call

    def _read(self, base: Tree, finding: Finding, task: Task, call: Call) -> Part | Left:
        if isinstance(call, AgentFailure):
            return Left(finding, "unfixed", f"provider_{call.reason_code}", call.complaint)
        if call.output is None or call.output.status != "candidate":
            why = f"the model answered {call.status}; its words are in {call.output_path}"
            return Left(finding, "manual", f"provider_{call.status}", why)
        if isinstance(change := change_from(call.output, base), Refusal):
            self._feedback.setdefault(finding.id, []).append(f"The answer {why_unusable(change)}")
            self._unusable.append(finding.id)
            return Left(finding, "rejected", change.code, f"the model's fix {why_unusable(change)}")
        if set(change.paths) <= set(
            task.allowed_paths
        ):  # else it is for the scope gate, and is written nowhere
            new = self._formatted(base, change)
            change = Change(evolve(edit, content=new.get(edit.path, edit.content)) for edit in change.edits)
        return whole_part(base, change, finding, self._access.provider.name, "proposed")
