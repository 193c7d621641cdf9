"""The implementation IDs that a catalog can name."""

from collections.abc import Callable

from prc.detect.checks import (
    containers,
    dependencies,
    documents,
    hygiene,
    kubernetes,
    suite,
    terraform,
    workflows,
)
from prc.detect.checks.outcome import Outcome
from prc.detect.checks.project import Project
from prc.model.assessment import Assertion
from prc.text import printable

FILE_PRESENT = "prc.native.file-present@0.1"  # the only one with parameters; its schema requires `paths`

CHECKS: dict[str, Callable[[Project], Outcome]] = {
    "prc.native.readme@0.1": documents.readme,
    "prc.native.license@0.1": documents.licence,
    "prc.native.contributing@0.1": documents.contributing,
    "prc.native.security-policy@0.1": documents.security_policy,
    "prc.native.code-of-conduct@0.1": documents.code_of_conduct,
    "prc.native.code-owners@0.1": documents.code_owners,
    "prc.native.dependency-lock@0.1": dependencies.locked,
    "prc.native.pinned-actions@0.1": workflows.pinned_actions,
    "prc.native.ci-present@0.1": workflows.ci_present,
    "prc.native.test-suite@0.2": suite.has_tests,
    "prc.native.workflow-permissions@0.1": workflows.permissions,
    "prc.native.final-newline@0.1": hygiene.final_newline,
    "prc.native.git-commit@0.1": hygiene.has_commit,
    "prc.native.dependency-updates@0.1": dependencies.updates,
    "prc.native.workflow-syntax@0.1": workflows.valid,
    "prc.native.workflow-jobs@0.1": workflows.has_jobs,
    "prc.native.workflow-timeouts@0.1": workflows.timeouts,
    "prc.native.pull-request-target@0.1": workflows.privileged_trigger,
    "prc.native.merge-conflicts@0.1": hygiene.merge_conflicts,
    "prc.native.restrictive-file-modes@0.1": hygiene.file_modes,
    "prc.native.manifest-content@0.1": dependencies.manifests_have_content,
    "prc.native.lock-content@0.1": dependencies.locks_have_content,
    "prc.native.runtime-version@0.1": dependencies.runtime_versions,
    "prc.native.pinned-images@0.1": containers.pinned_images,
    "prc.native.container-user@0.1": containers.non_root_user,
    "prc.native.terraform-lock@0.1": terraform.providers_locked,
    "prc.native.kubernetes-non-root@0.1": kubernetes.non_root,
    "prc.native.kubernetes-resources@0.1": kubernetes.resources,
    "prc.native.private-keys@0.1": hygiene.private_keys,
}


def run(assertion: Assertion, project: Project) -> Outcome:
    """What the assertion's implementation concludes."""
    name = assertion.implementation_id
    if name == FILE_PRESENT:
        return documents.file_present(project, assertion.parameters["paths"])
    if name in CHECKS:
        return CHECKS[name](project)
    summary = f"prc has no implementation {printable(name)}; name one of those in docs/checks.md."
    return Outcome("unknown", summary, execution="blocked")
