"""Terraform and OpenTofu."""

import posixpath
import re

from prc.detect.checks.assessed_tree import AssessedTree, sift, text_of
from prc.detect.checks.manifests import mentions
from prc.detect.checks.outcome import CheckOutcome, not_applicable, offending
from prc.model.finding import Location

_ROOT = r'^[ \t]*+(?:provider +"|backend +"|cloud *\{)'
_LOCAL_SOURCE = r'(?m)^[^#\n]*?\bsource[ \t]*+=[ \t]*+"(\.\.?(?:/[^"\n]*+)?)"'


def providers_locked(project: AssessedTree) -> CheckOutcome:
    """CORE-028. Terraform reads only the lock file of a root module, so others need none."""
    files = list(project.with_extension("tf", "tofu"))
    called = {
        posixpath.normpath(posixpath.join(path, "..", source))
        for path in files
        if project.shows(path, _local_sources)
        for source in project.parsed(path, _local_sources)
    }

    # In a repository that is itself a module, a root module is one that sets up a provider or a backend.
    inner = {path for path in files if "." in called and project.lacks(path, mentions, _ROOT)}
    roots = {posixpath.dirname(path) for path in files if path not in inner}

    def reason_for(path: str) -> str | None:
        folder = posixpath.dirname(path)
        reusable = (folder or ".") in called or "modules" in folder.split("/") or folder not in roots
        return project.not_shipped(path) or ("reusable module" if reusable else None)

    paths, left_out = sift(files, reason_for)
    if not paths:
        return not_applicable("Terraform root module", left_out)
    first_files = {posixpath.dirname(path): path for path in reversed(paths)}
    unlocked = [
        Location(path)
        for folder, path in first_files.items()
        if not project.has_content(posixpath.join(folder, ".terraform.lock.hcl"))
    ]
    if not unlocked:
        return CheckOutcome("pass", "Every Terraform root module has a lock file.", (), left_out)
    summary = "There is no .terraform.lock.hcl beside {}; run `terraform init` and commit the file."
    return offending(unlocked, summary)._replace(left_out=left_out)


def _local_sources(data: bytes) -> list[str]:
    return re.findall(_LOCAL_SOURCE, text_of(data))


CHECKS = {"prc.native.terraform-lock@0.1": providers_locked}
