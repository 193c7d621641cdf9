"""pytest, through a plug-in that is handed to it in the sandbox, or unittest where that is enough."""

import contextlib
import json
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from attrs import asdict, evolve

from prc.errors import SourceChangedError
from prc.languages.base.report import Report, SuiteRequest, events, probe
from prc.languages.python import layout
from prc.languages.python.layout import (
    django_of,
    is_set,
    other_names,
    source_roots,
    top_packages,
    unittest_files_of,
)
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Job
from prc.model.suite import InUse
from prc.model.tree import Tree
from prc.tree.snapshot import Snapshot
from prc.tree.walk import IGNORED

_PROBES = [f"prc_{name}.py" for name in ("compiling", "lines", "pytest", "reporting", "unittest", "watchdog")]
_Silent = list[
    tuple[str, list[int], list[int]]
]  # a path, some lines that can be reported, and some that cannot
# What installing or building a project leaves among its sources.
_BUILT = re.compile(r"(?:_\w*version\w*|version)\.py|.*\.(?:so|mo|egg-info)")
_SITE = "/tmp/prc-site"
# An operator's wrapper may set PYTHONPATH, which would lose the plug-in and the upgrades.
_SHIM = f"""#!/bin/sh
export PATH="$PRC_PYTHON_PATH" PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}{INPUT_FOLDER}:{_SITE}"
exec "${{0##*/}}" "$@"
"""
_PUT_SHIMS_FIRST = f'export PRC_PYTHON_PATH="$PATH" PATH="{INPUT_FOLDER}/python:$PATH"; exec "$@"'
_NOT_AS_INIT = ("sh", "-c", '"$@"; exit $?', "sh")  # the watchdog could not kill a container's first process
_RAN_TO_THE_END = (0, 1, 5)  # of pytest's exit codes


has_tests = layout.has_tests


def command(request: SuiteRequest) -> tuple[str, ...]:
    """Not `-m pytest`, which would run a `pytest.py` of the project."""
    return ("python3", f"{INPUT_FOLDER}/prc_pytest.py", "-q", "--tb=short")


def hint(test: str, request: SuiteRequest | None) -> list[str]:
    """How a person runs one test. The request's copy may be gone by now, so this reads the original."""
    without_pytest = None
    if request and request.original:
        with contextlib.suppress(SourceChangedError):  # the change brought a test of its own
            without_pytest = _unittest_hint(test, Snapshot(request.original, request.tree.inventory))
    return without_pytest or ["python", "-m", "pytest", f"./{test}" if test.startswith("-") else test]


def _unittest_hint(test: str, tree: Tree) -> list[str] | None:
    path, *names = test.split("::")
    if path.startswith("-") or is_set(tree, rb"pytest") or path not in (files := unittest_files_of(tree)):
        return None
    if django := django_of(tree, files):
        dotted = path.removeprefix(f"{django.folder}/").removesuffix(".py").replace("/", ".")
        places = [f"--settings={django.settings}", f"--pythonpath={django.folder}"]
        return ["python", "-m", "django", "test", *places, ".".join([dotted, *names])]
    return ["python", "-m", "unittest", path, *(["-k", "*." + ".".join(names)] if names else [])]


def arm(job: Job, request: SuiteRequest) -> Job:
    """Have any pytest that the job starts report to us."""
    files = frozenset(request.tree.inventory.files())
    unittest_files = unittest_files_of(request.tree)
    django = django_of(request.tree, unittest_files)
    plan = {
        "out": OUTPUT_FOLDER,
        "roots": source_roots(files),
        "packages": top_packages(request.watch, files),
        "watch": sorted(path for path in request.watch if path.endswith(".py")),
        "only": request.only,
        "without": sorted(request.without),
        "limits": request.limits and asdict(request.limits),
        "python": sys.version_info[:2],
        "saves_cache": request.saves_cache,
        "files": request.only_files(),
        "python_files": sorted(other_names(request.tree)),
        "unittest": unittest_files,
        "django": django,
    }
    env = {
        "PRC_PYTEST": "1",
        "PRC_UNITTEST_WITHOUT": "pytest_django" if django else "pytest" if unittest_files else "",
        "PYTEST_ADDOPTS": "-p prc_pytest -o cache_dir=/tmp/.pytest_cache --rootdir=. --color=no",
        "PYTHONPATH": f"{INPUT_FOLDER}:{_SITE}",
        "PYTHONHASHSEED": "0",  # a test ID may come from the order of a set
        "HYPOTHESIS_STORAGE_DIRECTORY": "/tmp/.hypothesis",
        "COVERAGE_FILE": "/tmp/.coverage",
    }
    inputs = {name: probe("python", name) for name in _PROBES} | {"pytest.json": json.dumps(plan).encode()}
    if job.argv != command(request):
        inputs |= dict.fromkeys(
            (f"python/{name}" for name in ("python", "python3", "pytest")), _SHIM.encode()
        )
        job = evolve(job, argv=("sh", "-c", _PUT_SHIMS_FIRST, "sh", *job.argv))
    job = evolve(job, argv=(*_NOT_AS_INIT, *job.argv))
    mounts = (*job.mounts, *built_files(request.tree, request.original, request.on_host))
    job = evolve(job, env={**job.env, **env}, inputs={**job.inputs, **inputs}, mounts=mounts)
    return _installing(job, request)


def read(report: Report) -> None:
    """Add what each pytest reported."""
    for data in report.outputs("wheels.json"):
        report.installed.update(InUse(name, version, None, was) for name, version, was in json.loads(data))
    silent: _Silent = []
    unfinished = sum(_read_session(report, data, silent) for data in report.outputs("pytest-"))
    report.whole &= unfinished == 0
    report.caveats[:] = dict.fromkeys(report.caveats)
    _cover_silent_lines(report, silent)


def _read_session(report: Report, data: bytes, silent: _Silent) -> int:
    """The tests that it collected, less those that it finished. With xdist, other processes finish them."""
    running, expected, finished, ended = None, None, 0, False
    for event in events(data):
        kind = event["event"]
        if kind == "result":
            file = report.relative(event["file"])
            report.add(event["id"], event["outcome"], file, event["assertion"], reason=event["reason"])
        elif kind == "start":
            running = event["id"]
        elif kind == "finish":
            running, finished = None, finished + 1
            report.seconds[event["id"]] = float(event["seconds"])
            report.start_processes.update([event["id"]] if event["children"] else ())
        elif kind == "timeout":
            report.timed_out = True
        elif kind == "collected":
            expected = event["count"]
        elif kind == "dropped":
            report.caveats.append(f"pytest ran without its option {event['option']}, which no plug-in knows")
        elif kind == "silent":
            silent += ((path, *pair) for path, pairs in event["files"].items() for pair in pairs)
        elif kind == "began":
            report.rewritten |= bool(event["marks"])
        elif kind == "end":
            ended = event["status"] in _RAN_TO_THE_END and not event["elsewhere"]
            report.log += (
                f"prc: the tests imported an installed {name}, not the project's; use `pip install -e`"
                for name in event["elsewhere"]
            )
        if "lines" in event and any(path.endswith(".py") for path in report.request.watch):
            report.cover(event["lines"], event.get("id"))
    if running is not None:
        report.add(running, "error", report.relative(running.partition("::")[0]))
        report.unfinished = running
    report.whole &= ended and expected is not None
    return (expected or 0) - finished


def _cover_silent_lines(report: Report, silent: _Silent) -> None:
    """Our Python may expect a line that the tests' Python never reports. It runs with the expression around it."""
    for path, reported, unreported in silent:
        if (ran := (report.executed or {}).get(path)) and not ran.isdisjoint(reported):
            ran.update(unreported)


def built_files(tree: Tree, original: Path | None, on_host: bool) -> Iterator[Path]:
    """Ignored files without which the original would not import.

    None may stand in for a source file, and what was compiled here does not fit an image.
    """
    inventory = tree.inventory
    if not original:
        return
    for path in inventory.omitted.get(IGNORED, ()):
        folder, slash, name = path.rpartition("/")
        module = f"{folder}{slash}{name.partition('.')[0]}.py"
        unfit = name.endswith(".so") and (module in inventory.entries or not on_host)
        file = original / path
        if (
            _BUILT.fullmatch(name)
            and not (unfit or path in inventory.entries)
            and file.exists()
            and not file.is_symlink()
        ):
            yield file


def _installing(job: Job, request: SuiteRequest) -> Job:
    install = request.install
    pins = [f"{p.name}=={p.version}" for p in install.packages if p.ecosystem == "PyPI"] if install else []
    if not (install and pins):
        return job
    places = [str(install.folder.absolute() if install.folder else ""), _SITE, f"{OUTPUT_FOLDER}/wheels.json"]
    unpack = shlex.join(["python3", f"{INPUT_FOLDER}/prc_wheels.py", *places, *pins])
    return evolve(
        job,
        argv=("sh", "-c", f'{unpack} && exec "$@"', "sh", *job.argv),
        inputs={**job.inputs, "prc_wheels.py": probe("python", "prc_wheels.py")},
        mounts=(*job.mounts, *filter(None, [install.folder])),
    )
