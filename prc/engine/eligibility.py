"""Which findings may be fixed at all, whoever writes the fix, and which files a provider may see."""

import functools

from prc.detect.cache import ScanCache, findings_in
from prc.detect.sources import GENERATED, Sources
from prc.model.assessment import Result
from prc.model.change import Refusal
from prc.model.finding import Finding
from prc.model.tree import Tree
from prc.policy.rules import Policy
from prc.sources.base import Left, skipped
from prc.text import listing

_BY_CLASS = {
    "R0": Refusal("detect_explain_only", "prc only reports this: it is the owner's to decide and write"),
    "R1": Refusal("no_registered_fixer", "prc has no fixer for this assertion"),
    "R2": Refusal(
        "agent_proposal_required", "it takes judgement; prc remediate-proposal can prove a patch for it"
    ),
    "R3": Refusal("human_review_required", "a person must review any change for this"),
    "R4": Refusal("specialized_approval_required", "a specialist must approve any change for this"),
    "R5": Refusal("separate_operational_workflow_required", "this is done outside the repository"),
    "R6": Refusal("human_decision_required", "this is a decision for a person"),
}


class Eligibility:
    """The rules that hold for every source."""

    def __init__(self, policy: Policy, original: Tree, scans: ScanCache) -> None:
        self._policy, self._original, self._scans = policy, original, scans
        self._sources = Sources(original)
        self._left_out = functools.cache(self._sources.left_out)

    def suppressed(self, finding: Finding) -> Left | None:
        """The owner's reason for leaving a scanner finding alone."""
        reason = self._policy.suppression_of(finding)
        return Left(finding, "suppressed", "suppressed", reason) if reason else None

    def refusal(self, finding: Finding, *, by_scanner: bool = False) -> Left | None:
        """Why no automatic fix is wanted for a scanner finding.

        A scanner's own fix of style may be in a test or in authentication code: `behaviour` asks more of it there.
        """
        from prc.detect.categories import hard_stop
        from prc.gates.anti_gaming.judges import holds_fixtures, holds_tests, is_config

        path, is_harmless = finding.path or "", by_scanner and finding.keeps_behaviour
        if not self._original.inventory.has_file(path):
            return Left(finding, "manual", "no_location", "it names no file of the project")
        if finding.inapplicable:
            return Left(finding, "skipped", "inapplicable", finding.inapplicable)
        if finding.category not in ("dependency", "secret", "cryptography"):
            if is_config(path) and not holds_fixtures(path):
                why = "the test runner or a scanner would load this file, and they judge the fixes"
                return Left(finding, "skipped", "test_file", why)
            if holds_tests(path) and not is_harmless:
                why = "its scanner has no fix of style for it, and tests get no other"
                return Left(finding, "skipped", "test_file", why)
        if self._policy.sensitive.match(path):
            why = "the config marks this path as sensitive; fix and review it by hand"
            return Left(finding, "manual", "sensitive_path", why)
        if not is_harmless and (stop := hard_stop(finding)):
            return Left(finding, "manual", stop.code, stop.reason)
        if kind := self._left_out(path):
            return Left(
                finding, "skipped", "not_own_source", f"the file is not the project's own source ({kind})"
            )
        return None

    def is_own_place(self, path: str) -> bool:
        """Whether a file lies among the project's own, even if a program wrote it."""
        return self._sources.by_place(path) in (None, GENERATED)

    def allows_follow_on(self, finding: Finding) -> bool:
        """Whether a finding may be fixed along with others, in a file that is being changed anyway."""
        from prc.detect.categories import hard_stop
        from prc.gates.anti_gaming.judges import holds_tests

        is_guarded = hard_stop(finding) or holds_tests(finding.path or "")
        return (finding.keeps_behaviour or not is_guarded) and not self._policy.suppression_of(finding)

    def protected(self, finding: Finding) -> Left | None:
        """Why a fix in the finding's own files cannot be tried."""
        paths = dict.fromkeys(place.path for place in finding.locations)
        if not (protected := list(filter(self._policy.guards.protects, paths))):
            return None
        if finding.assertion_id:
            way_out = "Fix those by hand, or name them in components.exclude"
            return skipped(
                finding, "protected_path", f"it would touch the protected {listing(protected)}. {way_out}"
            )
        end = f"fixes in the protected {protected[0]} were skipped; components.exclude hides them"
        why = f"its fix would touch the protected {protected[0]}"
        return Left(finding, "skipped", "protected_path", why, ("stopped_by_policy_or_budget", end))

    def withheld(self, path: str) -> bool:
        """Whether no line of a file may be sent to a provider."""
        policy = self._policy
        return bool(path in self._with_secrets or policy.excluded.match(path) or policy.sensitive.match(path))

    @functools.cached_property
    def _with_secrets(self) -> frozenset[str]:
        from prc.detect.categories import files_with_secrets

        return files_with_secrets(findings_in(self._scans.reports(self._original)))


def why_no_source(result: Result, has_provider: bool) -> Refusal:
    """Why prc has no fix to try for an assertion that does not pass."""
    if result.assessment == "manual_review":
        return Refusal("human_evidence_required", "a person must look at this")
    if result.assessment != "fail":
        return Refusal("evidence_or_execution_required", "prc could not assess this")
    if result.remediation_class == "R2" and has_provider:
        why = "prc asks no model for this; prc remediate-proposal can prove a patch for it"
        return Refusal("no_safe_agent_task", why)
    return _BY_CLASS[result.remediation_class]
