"""The lines that Java executed, from the JaCoCo of Maven's local repository."""

import posixpath
import re

from attrs import evolve

from prc.languages.base import line_coverage
from prc.languages.base.report import Report, SuiteRequest, probe
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Job
from prc.paths import parents_of

_REPORT = "jacoco.lcov"
_PACKAGE = re.compile(r"^\s*package\s+([\w.]+)\s*;", re.M)
_NOT_MEASURED = (
    "prc: executed lines are not known. They need JDK 11 or later, and a JaCoCo that reads its classes: "
    "run `mvn org.jacoco:jacoco-maven-plugin:prepare-agent` once to download it"
)


def arm(job: Job, request: SuiteRequest, repository: str) -> Job:
    """Measure the packages of the watched sources, in Maven's own JVM and in any that it starts."""
    packages = {path: "".join(_PACKAGE.findall(request.text(path))[:1]) for path in _watched(request)}
    if not packages:
        return job
    rows = (
        f"{path}\n{_module_of(request, path)}\n{name.replace('.', '/')}\n" for path, name in packages.items()
    )
    includes = {
        f"{name}.*" if name else posixpath.basename(path)[: -len(".java")] + "*"
        for path, name in packages.items()
    }
    inputs = {f"jacoco/{name}": probe("java", name) for name in ("jacoco.sh", "Lines.java")}
    inputs["jacoco/sources"] = "".join(rows).encode(errors="replace")
    script = ("sh", f"{INPUT_FOLDER}/jacoco/jacoco.sh", repository, ":".join(sorted(includes)))
    return evolve(
        job, argv=(*script, f"{OUTPUT_FOLDER}/{_REPORT}", *job.argv), inputs={**job.inputs, **inputs}
    )


def read(report: Report) -> None:
    """Add the lines, or say how to have them."""
    if _REPORT in report.result.outputs:
        line_coverage.add(report, report.result.outputs[_REPORT])
    elif _watched(report.request):
        report.log.append(_NOT_MEASURED)


def _watched(request: SuiteRequest) -> list[str]:
    return sorted(path for path in request.watch if path.endswith(".java") and path.isprintable())


def _module_of(request: SuiteRequest, path: str) -> str:
    has_file = request.tree.inventory.has_file
    return next((folder for folder in reversed(parents_of(path)) if has_file(f"{folder}/pom.xml")), ".")
