"""Offline `mvn verify` in a throwaway copy, with Surefire's and Failsafe's reports."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from attrs import evolve

from prc.languages.base import junit
from prc.languages.base.folders import in_folders
from prc.languages.base.report import Report, SuiteRequest
from prc.languages.java import coverage
from prc.model.sandbox import OUTPUT_FOLDER, Job
from prc.model.suite import InUse
from prc.model.tree import Tree
from prc.paths import is_test, name_of, parents_of
from prc.sandbox import toolchains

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
_FORKING = re.compile(
    r"argLine|forkCount|reuseForks|environmentVariables|workingDirectory|<modules>|<parent>"
)
_NONE_IS_FINE = ("-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false")
_REPORTS = "surefire/"
_FAILED_MODULE = re.compile(
    rb"^\[ERROR\] Failed to execute goal (?!\S*(?:surefire|failsafe)).*?on project ([\w.-]+):", re.M
)
_ENDED = re.compile(rb"\[INFO\] BUILD (?:SUCCESS|FAILURE)|The build could not read")


def has_tests(tree: Tree) -> bool:
    """Whether it has a Maven project with tests."""
    return bool(_builds(tree))


def _builds(tree: Tree) -> list[str]:
    """The folder of each outermost POM that has a test below it."""
    files = tree.inventory.files()
    poms = {posixpath.dirname(path) for path in files if name_of(path) == "pom.xml" and not is_test(path)}
    tests = (path for path in files if path.endswith(".java") and is_test(path)) if poms else ()
    return sorted(
        {folder for path in tests for folder in [p for p in ("", *parents_of(path)) if p in poms][:1]}
    )


def command(request: SuiteRequest) -> tuple[str, ...]:
    """One run for each build."""
    return in_folders({folder: _command(request, folder) for folder in _builds(request.tree) or [""]})


def _command(request: SuiteRequest, folder: str) -> tuple[str, ...]:
    """A failing test must not stop later modules. Tests share Maven's JVM unless the POM may need a fork."""
    argv = ["mvn", "-B", "-o", "--fail-at-end", "-Dmaven.test.failure.ignore=true"]
    if not _FORKING.search(request.text(posixpath.join(folder, "pom.xml"))):
        argv.append("-DforkCount=0")
    if request.only:
        classes = {name_of(test.partition("::")[0]).removesuffix(".java") for test in request.only}
        argv += [f"-Dtest={','.join(sorted(classes))}", *_NONE_IS_FINE]
    return (*argv, "verify")


def hint(test: str, request: SuiteRequest | None) -> list[str]:
    """How a person runs one test. Other modules of its build have none of that name."""
    source = "/" + re.split(r"\$|::", test)[0].replace(".", "/") + ".java"
    files, builds = (request.tree.inventory.files(), _builds(request.tree)) if request else ((), [])
    folders = [folder for path in files if path.endswith(source) for folder in parents_of(path)]
    poms = [folder for folder in folders if f"{folder}/pom.xml" in files]
    flags = ["-f", poms[0]] if poms and poms[0] in builds else []
    method = test.partition(" #")[0].replace("::", "#")
    return ["mvn", *flags, "test", f"-Dtest={method}", *(_NONE_IS_FINE if poms else ())]


def arm(job: Job, request: SuiteRequest) -> Job:
    """Give Maven a repository and a tree that it can write, and fetch its reports afterwards."""
    has_pom = "pom.xml" in map(name_of, request.tree.inventory.files())
    if not (has_pom and re.search(r"\bmvnw?\b", " ".join(job.argv))):
        return job
    job, install = coverage.arm(job, request, _REPOSITORY), request.install
    offline = (
        [install.folder]
        if install and install.folder and any(p.ecosystem == "Maven" for p in install.packages)
        else []
    )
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
    reports = sorted(name for name in report.result.outputs if name.startswith(_REPORTS))
    done = report.result.process
    if not done.ok and b"in offline mode" in done.stdout:
        report.log.append(_NOT_DOWNLOADED)
    if not reports and b"[ERROR] COMPILATION ERROR" not in done.stdout:
        return
    if done.stdout.count(b"[INFO] Scanning for projects") > len(_ENDED.findall(done.stdout)):
        report.whole = False  # a test ended Maven's own JVM
    paths = (path for path in report.request.tree.inventory.files() if path.endswith(".java"))
    sources = {path.rpartition("java/")[2].removesuffix(".java").replace("/", "."): path for path in paths}
    for name in reports:
        suite = junit.parse(report.result.outputs[name])
        for case in suite.iter("testcase"):
            junit.add_case(report, case, sources.get(case.get("classname", "").partition("$")[0]))
        for setting in suite.iterfind(".//property[@name='surefire.test.class.path']"):
            report.installed.update(
                _in_use(report.request, name.removeprefix(_REPORTS), setting.get("value", ""))
            )
    coverage.read(report)
    for module in _FAILED_MODULE.findall(done.stdout):
        report.add(f"the build of {module.decode(errors='replace')}", "error")
    if not done.ok and not {"failed", "error"} & set(report.tests.values()):
        report.add("pom.xml", "error", report.relative("pom.xml"))


def _in_use(request: SuiteRequest, place: str, class_path: str) -> Iterator[InUse]:
    """The versions of the upgraded packages on one class path."""
    for package in request.install.packages if request.install else ():
        group, _, artifact = package.name.partition(":")
        folder = re.escape(f"{_REPOSITORY}/{group.replace('.', '/')}/{artifact}/")
        yield from (
            InUse(package.name, version, place) for version in re.findall(f"{folder}([^/]+)/", class_path)
        )
