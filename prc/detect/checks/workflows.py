"""GitHub Actions workflows, and continuous integration in general."""

import re
from collections.abc import Callable, Iterator

from prc.detect.checks.assessed_tree import AssessedTree, OverLimitError, UnreadableError, sift
from prc.detect.checks.outcome import CheckOutcome, judge, not_applicable, offending
from prc.detect.checks.yamltree import Map, documents
from prc.detect.sources import words
from prc.model.finding import Location
from prc.paths import name_of
from prc.text import printable

_OTHER_CI = words(
    ".gitlab-ci.yml .circleci/config.yml .travis.yml jenkinsfile azure-pipelines.yml azure-pipelines.yaml "
    "bitbucket-pipelines.yml .drone.yml .cirrus.yml .woodpecker.yml .woodpecker.yaml appveyor.yml "
    ".appveyor.yml cloudbuild.yaml buildspec.yml .zuul.yaml .build.yml"
)
_OTHER_CI_FOLDERS = words(
    ".buildkite .woodpecker .forgejo/workflows .gitea/workflows .azure-pipelines .semaphore .tekton .builds"
)
_MAX_MINUTES = 360


def _in_folders(project: AssessedTree, *folders: str) -> list[str]:
    present = tuple(folder for folder in folders if folder in project.inventory.entries)
    files = project.with_extension("yml", "yaml") if present else ()
    return sorted(path for path in files if path.rpartition("/")[0] in present)


def workflow_files(project: AssessedTree) -> list[str]:
    """The files that GitHub runs: those directly in `.github/workflows` at the root."""
    return _in_folders(project, ".github/workflows")


def ci_files(project: AssessedTree) -> list[str]:
    """The configuration of any known CI service."""
    namesakes = project.named(*set(map(name_of, _OTHER_CI)))
    at_root = [path for path in namesakes if path.lower() in _OTHER_CI]
    return [*project.once(workflow_files), *sorted(at_root), *_in_folders(project, *_OTHER_CI_FOLDERS)]


def ci_present(project: AssessedTree) -> CheckOutcome:
    """CORE-009."""
    found = next(filter(project.has_content, project.once(ci_files)), None)
    if found:
        return CheckOutcome("pass", f"CI is set up in {printable(found)}.")
    return CheckOutcome(
        "fail", "No CI configuration was found; add a workflow that builds and tests each change."
    )


def _parse(data: bytes) -> Map:
    found = documents(data, unique_keys=True)
    if len(found) != 1 or not isinstance(found[0], Map):
        raise UnreadableError("it is not one YAML mapping")
    return found[0]


def _each(
    project: AssessedTree,
    rule: Callable[[Map], Iterator[int]],
    passed: str,
    failed: str,
    more: tuple[str, ...] = (),
) -> CheckOutcome:
    paths = [path for path in (*project.once(workflow_files), *more) if not project.excluded(path)]
    if not paths:
        return not_applicable("GitHub workflow")
    return judge(paths, lambda path: rule(project.parsed(path, _parse)), passed, failed)


def _jobs(workflow: Map) -> list[tuple[int, Map]]:
    jobs = workflow.child("jobs")
    return [(line, jobs.child(name)) for name, line in jobs.lines.items()]


def _triggers(workflow: Map) -> dict[str, int]:
    on = workflow.get("on")
    if isinstance(on, Map):
        return on.lines
    names = on if isinstance(on, list) else [on]
    return {name: workflow.lines["on"] for name in names if isinstance(name, str)}


def valid(project: AssessedTree) -> CheckOutcome:
    """CORE-017."""
    errors: dict[Location, str] = {}
    for path in project.once(workflow_files):
        try:
            project.parsed(path, _parse)
        except UnreadableError as error:
            if not isinstance(error, OverLimitError) and not project.excluded(path):
                errors[Location(path, error.line)] = printable(str(error))
    if errors:
        return offending(
            errors, f"GitHub cannot load {{}} ({next(iter(errors.values()))}); correct the YAML."
        )
    return _each(project, lambda workflow: iter(()), "Every workflow is valid YAML.", "")


def has_jobs(project: AssessedTree) -> CheckOutcome:
    """CORE-018."""

    def rule(workflow: Map) -> Iterator[int]:
        if not workflow.child("jobs"):
            yield workflow.child("jobs").line

    return _each(
        project, rule, "Every workflow has a job.", "There is no job in {}; add one or delete the file."
    )


def pinned_actions(project: AssessedTree) -> CheckOutcome:
    """CORE-008. The project's own composite actions run with the same token, so they count too."""

    def rule(file: Map) -> Iterator[int]:
        for job in (*(job for _, job in _jobs(file)), file.child("runs")):
            for user in (job, *job.children("steps")):
                if "uses" in user and not _is_pinned(user["uses"]):
                    yield user.lines["uses"]

    actions, _ = sift(project.named("action.yml", "action.yaml"), project.not_shipped)
    own = tuple(path for path in actions if "/" not in path or path.startswith(".github/"))
    failed = "An action can change under its tag or branch at {}; pin each `uses` to a full commit hash."
    return _each(project, rule, "Every action is pinned to a commit.", failed, own)


def _is_pinned(uses: object) -> bool:
    return isinstance(uses, str) and bool(re.fullmatch(r"(\./|docker://).*|.+@[0-9a-fA-F]{40}", uses.strip()))


def permissions(project: AssessedTree) -> CheckOutcome:
    """CORE-011. A workflow that is only ever called has the permissions of its caller."""

    def rule(workflow: Map) -> Iterator[int]:
        jobs = _jobs(workflow)
        for scope in (workflow, *(job for _, job in jobs)):
            if scope.get("permissions") == "write-all":
                yield scope.lines["permissions"]
        if workflow.get("permissions") is None and set(_triggers(workflow)) != {"workflow_call"}:
            yield from (line for line, job in jobs if job.get("permissions") is None)

    failed = "The token has default or write-all access at {}; set `permissions` to what the job needs."
    return _each(project, rule, "Every job has explicit token permissions.", failed)


def timeouts(project: AssessedTree) -> CheckOutcome:
    """CORE-019. A job that calls another workflow cannot set a timeout."""

    def rule(workflow: Map) -> Iterator[int]:
        for line, job in _jobs(workflow):
            if "runs-on" in job and not _is_timeout(job.get("timeout-minutes")):
                yield job.lines.get("timeout-minutes", line)

    failed = f"A job has no usable time limit at {{}}; set `timeout-minutes` to between 1 and {_MAX_MINUTES}."
    return _each(project, rule, "Every job has a time limit.", failed)


def _is_timeout(value: object) -> bool:
    text = value.strip() if isinstance(value, str) else ""
    is_number = re.fullmatch(r"[0-9]{1,3}(\.[0-9]+)?", text)
    return 1 <= float(text) <= _MAX_MINUTES if is_number else text.startswith("${{")


def privileged_trigger(project: AssessedTree) -> CheckOutcome:
    """CORE-020. The trigger has safe uses, and only a reader can tell them apart."""

    def rule(workflow: Map) -> Iterator[int]:
        if line := _triggers(workflow).get("pull_request_target"):
            yield line

    failed = "`pull_request_target` has secrets at {}; confirm that it runs no code from the pull request."
    outcome = _each(project, rule, "No workflow uses `pull_request_target`.", failed)
    return outcome._replace(assessment="manual_review") if outcome.assessment == "fail" else outcome


CHECKS = {
    "prc.native.pinned-actions@0.1": pinned_actions,
    "prc.native.ci-present@0.1": ci_present,
    "prc.native.workflow-permissions@0.1": permissions,
    "prc.native.workflow-syntax@0.1": valid,
    "prc.native.workflow-jobs@0.1": has_jobs,
    "prc.native.workflow-timeouts@0.1": timeouts,
    "prc.native.pull-request-target@0.1": privileged_trigger,
}
