"""`go test`, through a stand-in for `go` on PATH that asks it for JSON and a coverage profile."""

import json
import os
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from attrs import evolve

from prc.inputs import MIB
from prc.model.deadline import Deadline
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, CaseOutcome, Job, Sandbox
from prc.model.tree import Tree
from prc.paths import name_of
from prc.sandbox import toolchains
from prc.sandbox.report import Report, Request

_OUTCOMES: dict[str, CaseOutcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_SHIM = f"""#!/bin/sh
PATH=$PRC_PATH
[ "$1" = test ] || exec go "$@"
shift
exec go test -json -count=1 FLAGS "$@" >{OUTPUT_FOLDER}/go-test-$$
"""
_PREPARE = f"""cp -R {INPUT_FOLDER}/go-build /tmp 2>/dev/null
export PRC_PATH="$PATH" PATH="{INPUT_FOLDER}/go:$PATH"; exec "$@\""""
# Before Go 1.20 the library comes compiled. `-exec true` builds each test program and starts none.
_COMPILE = f"""ls "$(go env GOROOT)"/pkg/*/testing.a ||
GOCACHE={OUTPUT_FOLDER}/go-build go test -cover -exec true ./..."""
_MAX_CACHE_BYTES = 400 * MIB
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_BLOCK = re.compile(r"^(.+):(\d+)\.\d+,(\d+)\.(\d+) \d+ [1-9]\d*$", re.M)
_TOO_OLD = re.compile(rb"(?:note: module requires Go|go\.mod requires go >=) (\d[\d.]*)")
_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.M)


def has_tests(tree: Tree) -> bool:
    """Whether there is a test file."""
    return any(path.endswith("_test.go") for path in tree.inventory.files())


def command(request: Request) -> tuple[str, ...]:
    """All packages, or those of `only` with just its functions. Vetting takes most of a short run."""
    if not request.only:
        return ("go", "test", "./...")
    places, _, names = zip(*(test.partition("::") for test in request.only), strict=True)
    folders = {posixpath.dirname(place) if place.endswith(".go") else place for place in places}
    functions = "|".join(sorted({re.escape(name.partition("/")[0]) for name in names}))
    chosen = ["-run", f"^({functions})$"] if all(names) else []
    return ("go", "test", "-vet=off", *chosen, *sorted(map(_package_argument, folders)))


def hint(test: str, request: Request | None) -> list[str]:
    """How a person runs one test."""
    folder, _, name = test.partition("::")
    pattern = "/".join(f"^{re.escape(part)}$" for part in name.split("/"))
    return ["go", "test", *(["-run", pattern] if name else []), _package_argument(folder)]


def arm(job: Job, request: Request) -> Job:
    """Have any `go test` that the job starts report to us."""
    if not has_tests(request.tree):
        return job
    modules = _modules(request)
    watched = {posixpath.dirname(path) for path in request.watch if path.endswith(".go")}
    packages = ",".join(sorted(_import_path(folder, modules) for folder in watched))
    flags = f"-coverprofile={OUTPUT_FOLDER}/go-cover-$$ -coverpkg={shlex.quote(packages)}" if watched else ""
    return evolve(
        _offline(job, request),
        argv=("sh", "-c", _PREPARE, "sh", *job.argv),
        inputs={**job.inputs, "go/go": _SHIM.replace("FLAGS", flags).encode(errors="surrogateescape")},
    )


def build_cache(sandbox: Sandbox, request: Request, deadline: Deadline) -> Mapping[str, bytes]:
    """Inputs that spare later runs the compiling of Go's library. No project code runs to make them."""
    job = _offline(Job(tree=request.tree, argv=("sh", "-c", _COMPILE)), request)
    built = sandbox.run(job, deadline).outputs
    return built if sum(map(len, built.values())) <= _MAX_CACHE_BYTES else {}


def _offline(job: Job, request: Request) -> Job:
    env = {"GOCACHE": "/tmp/go-build", "GOPROXY": "off", "GOTOOLCHAIN": "local"}
    downloads = (
        toolchains.package_cache("go/pkg/mod", os.environ.get("GOMODCACHE")) if request.on_host else ()
    )
    if downloads:
        env["GOMODCACHE"] = str(downloads[0])
    if not _modules(request):
        env["GO111MODULE"] = "off"
    return evolve(job, env={**job.env, **env}, mounts=(*job.mounts, *downloads))


def read(report: Report) -> None:
    """Add each test, each package that failed outside a test, and the lines that ran."""
    for data in report.outputs("go-test-"):
        packages: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        for event in _events(data):
            if "Package" in event:
                packages[event["Package"]].append(event)
            elif "Output" in event:
                report.log.append(event["Output"].rstrip("\n"))
        modules, files = _modules(report.request), _test_files(report.request)
        for package, found in packages.items():
            _read_package(report, _place_of(package, modules, report), found, files)
    for data in report.outputs("go-cover-"):
        _read_profile(report, data.decode(errors="replace"))
    if match := _TOO_OLD.search(report.result.process.stderr):
        report.log.append(
            f"prc: go.mod asks for Go {match[1].decode()}; put one that new on PATH, or in the image"
        )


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
        report.add(f"{folder}::{name}", outcome, file, assertion=not panicked)
    failures = [name for name, outcome in outcomes.items() if outcome in ("failed", "error")]
    if ending == "failed" and not failures:
        report.add(folder, "error")
    report.log += ("".join(printed[name]).rstrip("\n") for name in (*failures, ""))


def _read_profile(report: Report, profile: str) -> None:
    """A block starts at its header's brace; a line counts if its code starts before the block ends."""
    modules, texts = _modules(report.request), {}
    report.cover({})
    for name, first, last, end in set(_BLOCK.findall(profile)):
        path = _place_of(name, modules, report)
        if path in report.request.watch:
            if path not in texts:
                texts[path] = report.request.tree.read(path).split(b"\n")
            lines = texts[path][int(first) - 1 : int(last)]
            lines[-1] = lines[-1][: int(end) - 1]
            numbered = enumerate((line.strip(b" \t\r})") for line in lines), int(first))
            report.cover({path: [n for n, code in numbered if code and not code.startswith(b"//")]})


def _modules(request: Request) -> dict[str, str]:
    """Folder -> module path, the deepest first."""
    files = [path for path in request.tree.inventory.files() if name_of(path) == "go.mod"]
    found = ((p, re.search(r'^\s*module\s+"?([^\s"]+)', request.text(p), re.M)) for p in files)
    return dict(sorted(((posixpath.dirname(p), match[1]) for p, match in found if match), reverse=True))


def _import_path(folder: str, modules: dict[str, str]) -> str:
    for root, module in modules.items():
        if not root or f"{folder}/".startswith(f"{root}/"):
            return posixpath.normpath(f"{module}/{folder[len(root) :]}")
    return _package_argument(folder)


def _place_of(name: str, modules: dict[str, str], report: Report) -> str:
    """The path in the project of an import path. The top folder is `.`."""
    workspace = report.result.workspace
    for root, module in [*modules.items(), ("", f"_{workspace}"), ("", workspace)]:
        if f"{name}/".startswith(f"{module}/"):
            return posixpath.normpath(f"./{root}/{name[len(module) :]}")
    return posixpath.normpath(name)


def _test_files(request: Request) -> dict[str, str]:
    return {
        f"{posixpath.dirname(path) or '.'}::{function}": path
        for path in request.tree.inventory.files()
        if path.endswith("_test.go")
        for function in _FUNCTION.findall(request.text(path))
    }


def _package_argument(folder: str) -> str:
    return "." if folder in ("", ".") else f"./{folder}"
