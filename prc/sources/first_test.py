"""Asking a provider for a project's first test."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from attrs import frozen

from prc.detect.sources import Sources
from prc.errors import PolicyError
from prc.model.agent import AgentFailure, Task
from prc.model.change import Refusal
from prc.model.deadline import Deadline
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.policy.patterns import Guards
from prc.providers import calls
from prc.providers.access import ProviderAccess
from prc.sources.base import Cost, Left, NoChange, Proposal, Source, skipped
from prc.sources.patch import Patch
from prc.sources.planner.tasks import plan_test


@frozen
class FirstTest(Source):
    """One call, whose answer is then proved like any patch."""

    activity = "asking the provider for a test"

    access: ProviderAccess
    guards: Guards
    deadline: Deadline
    open_sandbox: Callable[[], object]
    original_unchanged: Callable[[], bool]

    def least_cost(self, finding: Finding) -> Cost:
        return Counter(max_attempts=1, max_files=1, max_changed_lines=1)

    def preview(self, base: Tree, finding: Finding) -> Task | Refusal:
        sources = Sources(base)

        def allowed(path: str) -> bool:
            barred = self.guards.protects(path) or self.access.withheld(path)
            return not barred and not (base.inventory.has_file(path) and sources.left_out(path))

        try:
            return plan_test(base, finding, allowed, self.guards.listed, self.access.options)
        except PolicyError as error:
            return Refusal("policy_stopped", str(error))

    def propose(self, base: Tree, findings: Sequence[Finding]) -> Proposal:
        (finding,), access = findings, self.access
        if isinstance(task := self.preview(base, finding), Refusal):
            if task.code == "policy_stopped":
                return Proposal(left=[skipped(finding, task.code, task.reason)])
            return Proposal(left=[Left(finding, "manual", "no_safe_agent_task", task.reason)])
        try:
            self.open_sandbox()  # before anything is paid for
        except PolicyError as error:
            return Proposal(left=[skipped(finding, "policy_stopped", str(error))])
        folder = access.folder_for(None)
        call = calls.propose(access.provider, task, folder, self.deadline, unchanged=self.original_unchanged)
        access.calls.append((finding, call))
        state: Literal["provider_failed", "provider_stopped"]
        if isinstance(call, AgentFailure):
            state, code, reason = "provider_failed", f"provider_{call.reason_code}", call.complaint
        elif call.output and call.output.status == "candidate":
            return Patch(call.output, call.output_sha256, access.provider.name, task, call).propose(
                base, findings
            )
        else:
            state, code = "provider_stopped", f"provider_{call.status}"
            reason = f"the provider answered {call.status}; its words are in {call.output_path}"
        nothing = NoChange(
            finding=finding,
            task_id=task.task_id,
            started_at=call.started_at,
            outcome=state,
            code=code,
            reason=reason,
            call=call,
        )
        return Proposal(nothing, [Left(finding, "unfixed", state, reason, (state, reason))])
