"""Kubernetes workloads."""

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator

from prc.detect.checks.assessed_tree import AssessedTree, OverLimitError, UnreadableError, sift
from prc.detect.checks.outcome import CheckOutcome, judge, not_applicable, offending
from prc.detect.checks.yamltree import Map, documents
from prc.model.finding import Location
from prc.tree import traits

_TEMPLATE = ("spec", "template", "spec")
_POD_AT = {
    "Pod": ("spec",),
    "CronJob": ("spec", "jobTemplate", *_TEMPLATE),
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job"), _TEMPLATE),
    "ReplicationController": _TEMPLATE,
}
_GROUPS = ("", "apps", "batch", "extensions")  # another group's `Job` is a custom resource
_WORKLOAD = rf"""(?m)^(?:\xef\xbb\xbf)?kind:[ \t]*+['"]?(?:{"|".join(_POD_AT)}|\w*List)\b""".encode()


def _pods(data: bytes) -> list[Map] | None:
    """The pod specification of each workload, or None for a template, which is not YAML until rendered."""
    if not re.search(_WORKLOAD, data):
        return []
    try:
        tops = [document for document in documents(data) if isinstance(document, Map)]
    except UnreadableError as error:
        if (b"{{" in data or b"{%" in data) and not isinstance(error, OverLimitError):
            return None
        raise
    return [
        item.child(*_POD_AT[kind])
        for top in tops
        for item in (top, *top.children("items"))
        if (kind := _text(item, "kind")) in _POD_AT
        and _text(item, "apiVersion").rpartition("/")[0] in _GROUPS
    ]


def _text(parent: Map, key: str) -> str:
    value = parent.get(key)
    return value if isinstance(value, str) else ""


def _patch_names(data: bytes) -> list[str]:
    names = []
    for top in (document for document in documents(data) if isinstance(document, Map)):
        for entries in (top.get("patches"), top.get("patchesStrategicMerge")):
            for entry in entries if isinstance(entries, list) else ():
                names.append(entry.get("path") if isinstance(entry, Map) else entry)
    return [name for name in names if isinstance(name, str)]


def _workload_files(project: AssessedTree) -> tuple[list[str], list[str], Counter[str]]:
    """The files with whole workloads, the templates of workloads, and a count of the others by reason."""
    patches = {
        posixpath.normpath(posixpath.join(path, "..", name))
        for path in project.named("kustomization.yaml", "kustomization.yml")
        if project.shows(path, _patch_names)
        for name in project.parsed(path, _patch_names)
    }
    marked = project.inventory.with_trait(traits.KUBERNETES)
    paths, left_out = sift(marked, lambda p: "Kustomize patch" if p in patches else project.not_shipped(p))
    whole, templates = [], []
    for path in paths:
        try:
            pods = project.parsed(path, _pods)
        except UnreadableError:
            whole.append(path)  # judging it says why it cannot be read
            continue
        if pods is None:
            templates.append(path)
        elif pods:
            whole.append(path)
    return whole, templates, left_out + Counter({"template": len(templates)})


def _each(
    project: AssessedTree, rule: Callable[[Map], Iterator[int]], passed: str, failed: str
) -> CheckOutcome:
    paths, templates, left_out = project.once(_workload_files)
    if not paths and not templates:
        return not_applicable("Kubernetes workload", left_out)

    def lines_of(path: str) -> Iterator[int]:
        for pod in project.parsed(path, _pods) or ():
            yield from rule(pod) if pod.children("containers") else [pod.line]

    outcome = judge(paths, lines_of, passed, failed)
    if templates and outcome.assessment == "pass":
        summary = "A workload is a template ({}); render it, as with `helm template`, and scan the output."
        outcome = offending(map(Location, templates), summary, "manual_review")
    return outcome._replace(left_out=left_out)


def non_root(project: AssessedTree) -> CheckOutcome:
    """CORE-029. A container's settings override those of its pod."""

    def rule(pod: Map) -> Iterator[int]:
        for kind in ("containers", "initContainers", "ephemeralContainers"):
            for container in pod.children(kind):
                context = Map()
                context.update({**pod.child("securityContext"), **container.child("securityContext")})
                user, flag = _text(context, "runAsUser"), _text(context, "runAsNonRoot")
                if not (user.strip("0") if user.isdigit() else flag.lower() in ("true", "yes", "on")):
                    yield container.line

    failed = "A container may run as root at {}; set `runAsNonRoot: true`, and no `runAsUser: 0`."
    return _each(project, rule, "Every container runs as a user that is not root.", failed)


def resources(project: AssessedTree) -> CheckOutcome:
    """CORE-030. Resources may also be set once, for the whole pod."""

    def rule(pod: Map) -> Iterator[int]:
        for container in pod.children("containers") + pod.children("initContainers"):
            kinds = ("requests", "limits")
            if not all(container.child("resources", kind) or pod.child("resources", kind) for kind in kinds):
                yield container.line

    failed = "A container lacks resource requests or limits at {}; set both under `resources`."
    return _each(project, rule, "Every container has resource requests and limits.", failed)


CHECKS = {
    "prc.native.kubernetes-non-root@0.1": non_root,
    "prc.native.kubernetes-resources@0.1": resources,
}
