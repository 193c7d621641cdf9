"""`go test`, through a stand-in for `go` on PATH that asks it for JSON and a coverage profile."""

import json
import os
import posixpath
import re
import shlex
import shutil
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from prc import process
from prc.errors import UnavailableError
from prc.inputs import MIB
from prc.languages.base.folders import in_folders
from prc.languages.base.report import Report, SuiteRequest
from prc.model.deadline import Deadline
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, CaseOutcome, Job, Sandbox
from prc.model.tree import Tree
from prc.paths import name_of
from prc.sandbox import toolchains

_OUTCOMES: dict[str, CaseOutcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_SHIM = f"""#!/bin/sh
PATH=$PRC_PATH
[ "$1" = test ] || exec go "$@"
shift
here=$(pwd -P); here=${{here#"$PRC_TOP"}}
printf %s "${{here#/}}" >{OUTPUT_FOLDER}/go-folder-$$
top=./$(printf %s "$here" | sed 's|/[^/]*|../|g')
exec go test -json -count=1 FLAGS "$@" >{OUTPUT_FOLDER}/go-test-$$
"""
_PREPARE = f"""cp -R {INPUT_FOLDER}/go-build /tmp 2>/dev/null
export PRC_TOP="$(pwd -P)" PRC_PATH="$PATH" PATH="{INPUT_FOLDER}/go:$PATH"; exec "$@\""""
# Before Go 1.20 the library comes compiled. `-exec true` builds each test program and starts none.
_COMPILE = f"""ls "$(go env GOROOT)"/pkg/*/testing.a || GOCACHE={OUTPUT_FOLDER}/go-build "$@\""""
_BUILD_ONLY = ("go", "test", "-cover", "-exec", "true", "./...")
_UNSEEN_BY_GO = re.compile(r"(?:^|/)(?:testdata/|vendor/|[._])")
OFFLINE = {"GOPROXY": "off", "GOTOOLCHAIN": "local"}
_MAX_CACHE_BYTES = 400 * MIB
_OUTPUT = re.compile(r"go-(?:test|cover)-(\d+)")
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.(\d+) \d+ [1-9]\d*$", re.M)
_TOO_OLD = re.compile(rb"(?:note: module requires Go|go\.mod requires go >=) (\d[\d.]*)")
_MESSAGE = re.compile(r"^\s+\S+\.go:\d+: (.*)", re.M)
_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.M)


def has_tests(tree: Tree) -> bool:
    """Whether there is a test file."""
    return any(path.endswith("_test.go") for path in tree.inventory.files())


def command(request: SuiteRequest) -> tuple[str, ...]:
    """All packages of each module, or those of `only` with just its functions."""
    if not request.only:
        return in_folders(dict.fromkeys(_tested_modules(request), ("go", "test", "./...")))
    roots, chosen = _roots(request), defaultdict(list)
    for test in request.only:
        place, _, name = test.partition("::")
        root, package = _package_of(posixpath.dirname(place) if place.endswith(".go") else place, roots)
        chosen[root].append((package, name))
    return in_folders({root: _command_for(tests) for root, tests in sorted(chosen.items())})


def _command_for(tests: list[tuple[str, str]]) -> tuple[str, ...]:
    """For packages, each with the name of a test or none. Vetting takes most of a short run."""
    packages, names = zip(*tests, strict=True)
    functions = "|".join(sorted({re.escape(name.partition("/")[0]) for name in names}))
    chosen = ["-run", f"^({functions})$"] if all(names) else []
    return ("go", "test", "-vet=off", *chosen, *sorted(set(packages)))


def hint(test: str, request: SuiteRequest | None) -> list[str]:
    """How a person runs one test."""
    folder, _, name = test.partition("::")
    root, package = _package_of(folder, _roots(request) if request else ())
    pattern = "/".join(f"^{re.escape(part)}$" for part in name.split("/"))
    return ["go", *(["-C", root] if root else []), "test", *(["-run", pattern] if name else []), package]


def arm(job: Job, request: SuiteRequest) -> Job:
    """Have any `go test` that the job starts report to us."""
    if not has_tests(request.tree):
        return job
    watched = sorted({posixpath.dirname(path) for path in request.watch if path.endswith(".go")})
    # By folder: an import path would also match a release of the package that another module depends on.
    packages = ",".join(f'"$top"{shlex.quote(folder)}' for folder in watched)
    flags = f"-coverprofile={OUTPUT_FOLDER}/go-cover-$$ -coverpkg={packages}" if watched else ""
    return evolve(
        _offline(job, request),
        argv=("sh", "-c", _PREPARE, "sh", *job.argv),
        inputs={**job.inputs, "go/go": _SHIM.replace("FLAGS", flags).encode(errors="surrogateescape")},
    )


def build_cache(sandbox: Sandbox, request: SuiteRequest, deadline: Deadline) -> Mapping[str, bytes]:
    """Inputs that spare later runs the compiling of Go's library. No project code runs to make them."""
    argv = in_folders(dict.fromkeys(_tested_modules(request), _BUILD_ONLY))
    job = _offline(Job(tree=request.tree, argv=("sh", "-c", _COMPILE, "sh", *argv)), request)
    built = sandbox.run(job, deadline).outputs
    return built if sum(map(len, built.values())) <= _MAX_CACHE_BYTES else {}


def _offline(job: Job, request: SuiteRequest) -> Job:
    env = {"GOCACHE": "/tmp/go-build", **OFFLINE}
    downloads = module_cache() if request.on_host else ()
    if downloads:
        env["GOMODCACHE"] = str(downloads[0])
    if not _modules(request):
        env["GO111MODULE"] = "off"
    return evolve(job, env={**job.env, **env}, mounts=(*job.mounts, *downloads))


def module_cache() -> tuple[Path, ...]:
    """Where Go says that it keeps modules: its variables and its own settings file both move that."""
    if not shutil.which("go"):
        return ()
    env = {**os.environ, "GOTOOLCHAIN": "local"}
    done = process.run(["go", "env", "GOMODCACHE"], cwd=Path("/"), env=env, deadline=Deadline(30))
    if not done.ok:
        raise UnavailableError(f"`go env GOMODCACHE` {process.complaint(done)}")
    return toolchains.package_cache("go/pkg/mod", os.fsdecode(done.stdout).strip())


def read(report: Report) -> None:
    """Add each test, each package that failed outside a test, and the lines that ran."""
    outputs = report.result.outputs
    runs = sorted({match[1] for match in map(_OUTPUT.fullmatch, outputs) if match})
    modules, files = (_modules(report.request), _test_files(report.request)) if runs else ({}, {})
    for run in runs:
        folder = os.fsdecode(outputs.get(f"go-folder-{run}", b""))
        places = _places(modules, folder, report.result.workspace)
        packages = _by_package(report, outputs.get(f"go-test-{run}", b""))
        for package, found in packages.items():
            _read_package(report, _place_of(package, places), found, files)
        if not packages and len(runs) > 1:  # as when the module lacks a dependency
            report.add(folder or ".", "error")
        if profile := outputs.get(f"go-cover-{run}"):
            _read_profile(report, profile.decode(errors="replace"), places)
    if match := _TOO_OLD.search(report.result.process.stderr):
        report.log.append(
            f"prc: go.mod asks for Go {match[1].decode()}; put one that new on PATH, or in the image"
        )


def _by_package(report: Report, data: bytes) -> dict[str, list[dict[str, Any]]]:
    packages = defaultdict(list)
    for event in _events(data):
        if "Package" in event:
            packages[event["Package"]].append(event)
        elif "Output" in event:
            report.log.append(event["Output"].rstrip("\n"))
    return packages


def _events(data: bytes) -> Iterator[dict[str, Any]]:
    """Before Go 1.24, a package that does not build gets a line of plain text."""
    for line in data.decode(errors="replace").split("\n"):
        if line.startswith("{"):
            yield json.loads(line)
        elif match := _NOT_BUILT.match(line):
            yield {"Action": "fail", "Package": match[1]}


def _read_package(report: Report, folder: str, found: list[dict[str, Any]], files: dict[str, str]) -> None:
    printed: defaultdict[str, list[str]] = defaultdict(list)
    outcomes: dict[str, CaseOutcome] = {}
    seconds = {event.get("Test"): event["Elapsed"] for event in found if "Elapsed" in event}
    for event in found:
        name, action = event.get("Test", ""), event["Action"]
        if action == "output":
            printed[name].append(event["Output"])
        elif action == "run" or action in _OUTCOMES:
            outcomes[name] = _OUTCOMES.get(action, "error")  # until its end is seen
    ending = outcomes.pop("", None)
    report.whole &= ending is not None
    panicked = any(line.startswith("panic: ") for lines in printed.values() for line in lines)
    for name, outcome in outcomes.items():
        file = files.get(f"{folder}::{name.partition('/')[0]}")
        said = "".join(_MESSAGE.findall("".join(printed[name]))[-1:])
        report.add(f"{folder}::{name}", outcome, file, not panicked, seconds=seconds.get(name), reason=said)
    if unfinished := [name for name, outcome in outcomes.items() if outcome == "error"]:
        report.unfinished = f"{folder}::{unfinished[-1]}"
    failures = [name for name, outcome in outcomes.items() if outcome in ("failed", "error")]
    if ending == "failed" and not failures:
        report.add(folder, "error")
    report.log += ("".join(printed[name]).rstrip("\n") for name in (*failures, ""))


def _read_profile(report: Report, profile: str, places: dict[str, str]) -> None:
    """A block starts at its header's brace; a line counts if its code starts before the block ends."""
    texts = {}
    report.cover({})
    for name, first, last, end in set(_BLOCK.findall(profile)):
        path = _place_of(name, places)
        if path in report.request.watch:
            if path not in texts:
                texts[path] = report.request.tree.read(path).split(b"\n")
            lines = texts[path][int(first) - 1 : int(last)]
            lines[-1] = lines[-1][: int(end) - 1]
            numbered = enumerate((line.strip(b" \t\r})") for line in lines), int(first))
            report.cover({path: [n for n, code in numbered if code and not code.startswith(b"//")]})


def _roots(request: SuiteRequest) -> list[str]:
    """The folders of the modules."""
    return [posixpath.dirname(path) for path in request.tree.inventory.files() if name_of(path) == "go.mod"]


def _modules(request: SuiteRequest) -> dict[str, str]:
    """Folder -> module path."""
    texts = ((root, request.text(posixpath.join(root, "go.mod"))) for root in _roots(request))
    found = ((root, re.search(r'^\s*module\s+"?([^\s"]+)', text, re.M)) for root, text in texts)
    return {root: match[1] for root, match in found if match}


def _tested_modules(request: SuiteRequest) -> list[str]:
    """The folders of those that have a test, or else the top."""
    roots, files = _roots(request), request.tree.inventory.files()
    tests = (path for path in files if path.endswith("_test.go") and not _UNSEEN_BY_GO.search(path))
    owners = {_package_of(folder, roots)[0] for folder in set(map(posixpath.dirname, tests))}
    return sorted(owners.intersection(roots)) or [""]


def _package_of(folder: str, roots: Collection[str]) -> tuple[str, str]:
    """The folder of the module that holds a folder, and the name by which `go` knows it there."""
    root = max((root for root in roots if f"{folder}/".startswith(f"{root}/")), key=len, default="")
    inside = folder.removeprefix(root).lstrip("/")
    return root, "." if inside in ("", ".") else f"./{inside}"


def _places(modules: dict[str, str], folder: str, workspace: str) -> dict[str, str]:
    """Import path -> folder, for a run in `folder`. A name that modules share stands only for its own."""
    own, namesakes = _package_of(folder, modules)[0], Counter(modules.values())
    roots = (root for root, module in modules.items() if root == own or namesakes[module] == 1)
    return {workspace: "", f"_{workspace}": "", **{modules[root]: root for root in roots}}


def _place_of(name: str, places: dict[str, str]) -> str:
    """The path in the project of an import path. The top folder is `.`."""
    module = max((module for module in places if f"{name}/".startswith(f"{module}/")), key=len, default=None)
    return posixpath.normpath(name if module is None else f"./{places[module]}/{name[len(module) :]}")


def _test_files(request: SuiteRequest) -> dict[str, str]:
    return {
        f"{posixpath.dirname(path) or '.'}::{function}": path
        for path in request.tree.inventory.files()
        if path.endswith("_test.go")
        for function in _FUNCTION.findall(request.text(path))
    }
