"""Offline `mvn verify` in a throwaway copy, with Surefire's and Failsafe's reports."""

import re
import shlex

from attrs import evolve

from prc.model.sandbox import OUTPUT_FOLDER, Job
from prc.model.tree import Tree
from prc.paths import is_test, name_of
from prc.sandbox import junit, toolchains
from prc.sandbox.report import Report, Request

_REPOSITORY = "/tmp/prc-m2"
_IN_THE_SANDBOX = ("/usr/share/maven/ref/repository", "/root/.m2/repository", "/usr/share/maven-repo")
# Maven has one local repository, and writes to it: ours is links into each source, the first one winning.
_SCRIPT = f"""mkdir -p {_REPOSITORY} {OUTPUT_FOLDER}/surefire
for source in SOURCES; do cp -Rsn --no-preserve=mode "$source/." {_REPOSITORY} 2>/dev/null; done
reports() {{ find . -path '*/*-reports/TEST-*.xml' "$@"; }}
reports -delete
"$@"; status=$?
reports -exec cp --parents -t {OUTPUT_FOLDER}/surefire {{}} +
exit $status"""
_NOT_DOWNLOADED = (
    "prc: Maven runs offline, and its local repository lacks a plug-in or a dependency. "
    "Run `mvn verify` once yourself, or when you build the image, to download them"
)
_FORKING = re.compile(r"argLine|forkCount|reuseForks|environmentVariables|workingDirectory|<modules>")


def has_tests(tree: Tree) -> bool:
    """Whether it is a Maven project with tests."""
    files = tree.inventory.files()
    return "pom.xml" in files and any(is_test(path) and path.endswith(".java") for path in files)


def command(request: Request) -> tuple[str, ...]:
    """A failing test must not stop later modules. Tests share Maven's JVM unless the POM needs a fork."""
    argv = ["mvn", "-B", "-o", "--fail-at-end", "-Dmaven.test.failure.ignore=true"]
    if not _FORKING.search(request.text("pom.xml")):
        argv.append("-DforkCount=0")
    if request.only:
        classes = {name_of(test.partition("::")[0]).removesuffix(".java") for test in request.only}
        argv += [f"-Dtest={','.join(sorted(classes))}", "-DfailIfNoTests=false"]
        argv.append("-Dsurefire.failIfNoSpecifiedTests=false")
    return (*argv, "verify")


def hint(test: str, request: Request | None) -> list[str]:
    """How a person runs one test."""
    return ["mvn", "test", f"-Dtest={test.replace('::', '#')}"]


def arm(job: Job, request: Request) -> Job:
    """Give Maven a repository and a tree that it can write, and fetch its reports afterwards."""
    if not (request.tree.inventory.has_file("pom.xml") and re.search(r"\bmvnw?\b", " ".join(job.argv))):
        return job
    install = request.install
    offline = [install.folder] if install and any(p.ecosystem == "Maven" for p in install.packages) else []
    mounts = [*offline, *(toolchains.package_cache(".m2/repository") if request.on_host else ())]
    sources = shlex.join([*(str(path.absolute()) for path in mounts), *_IN_THE_SANDBOX])
    settings = f"-Dmaven.repo.local={_REPOSITORY} -Daether.enhancedLocalRepository.trackingFilename=_prc"
    return evolve(
        job,
        argv=("sh", "-c", _SCRIPT.replace("SOURCES", sources), "sh", *job.argv),
        env={
            **job.env,
            "MAVEN_OPTS": f"{settings} -XX:TieredStopAtLevel=1",
            "JAVA_TOOL_OPTIONS": "-Duser.home=/tmp -XX:+UseSerialGC -Xms32m",
        },
        mounts=(*job.mounts, *mounts),
        writable=True,
    )


def read(report: Report) -> None:
    """Add each test, and the versions that were on the tests' class path."""
    reports, done = report.outputs("surefire/"), report.result.process
    if not done.ok and b"in offline mode" in done.stdout:
        report.log.append(_NOT_DOWNLOADED)
    if not reports and b"[ERROR] COMPILATION ERROR" not in done.stdout:
        return
    if b"[INFO] Scanning" in done.stdout and not re.search(
        rb"\[INFO\] BUILD (?:SUCCESS|FAILURE)", done.stdout
    ):
        report.whole = False  # a test ended Maven's own JVM
    paths = (path for path in report.request.tree.inventory.files() if path.endswith(".java"))
    sources = {path.rpartition("java/")[2].removesuffix(".java").replace("/", "."): path for path in paths}
    class_path = ""
    for suite in map(junit.parse, reports):
        for case in suite.iter("testcase"):
            junit.add_case(report, case, sources.get(case.get("classname", "").partition("$")[0]))
        for setting in suite.iterfind(".//property[@name='surefire.test.class.path']"):
            class_path += setting.get("value", "")
    if not done.ok and not {"failed", "error"} & set(report.tests.values()):
        report.add("pom.xml", "error", "pom.xml")
    for package in report.request.install.packages if report.request.install else ():
        group, _, artifact = package.name.partition(":")
        folder = re.escape(f"{_REPOSITORY}/{group.replace('.', '/')}/{artifact}/")
        if versions := set(re.findall(f"{folder}([^/]+)/", class_path)):
            report.installed[package.name] = ", ".join(sorted(versions))
