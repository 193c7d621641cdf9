"""Node's runner (also for tape and tap), mocha, jest, vitest, AVA, jasmine and uvu. No package script is ever run."""

import json
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from typing import NamedTuple

from attrs import evolve

from prc.languages.base.folders import in_folders, script_of
from prc.languages.base.report import Report, SuiteRequest, probe
from prc.languages.javascript import flags, installing, reports
from prc.languages.javascript.packages import (
    by_prefix,
    installed,
    is_script,
    major_version,
    start_on_disk,
    starts,
)
from prc.languages.javascript.script import Start, runner_at
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Job
from prc.model.suite import TimeLimits
from prc.model.tree import Tree
from prc.paths import innermost, is_test, name_of, parents_of

_PROBES = (
    *("progress.cjs", "cache-preload.cjs", "jasmine-reporter.cjs"),
    *("node-reporter.mjs", "mocha-reporter.cjs", "jest-reporter.cjs", flags.VITEST_REPORTER),
)
# As npm does, with the programs of each `node_modules` from here to the top.
_WITH_PROGRAMS = (
    'd=$PWD; p=; while [ -n "$d" ]; do p=$p$d/node_modules/.bin:; d=${d%/*}; done; PATH=$p$PATH; exec "$@"'
)
_LIMITS = "node-limits.json"
_NODES_OWN = re.compile(r"(?:.*/)?(?:test/.*|test|test-[^/]*|[^/]*[._-]test|[^/]*\.spec)\.[cm]?js")
_NAMES_A_HARNESS = re.compile(rb"""["'](?:node:test|tape)["']""")


def read(report: Report) -> None:
    """Add each test, the lines that ran, and the upgrades that they ran with."""
    reports.read(report)
    installing.read(report)


def has_tests(tree: Tree) -> bool:
    """Whether there are tests for Node, or test files of a package."""
    files = tree.inventory.files()
    packaged = any(is_test(path) and is_script(path) for path in files) and (
        "package.json" in files or len(starts(tree)) > 1
    )
    return packaged or bool(_test_files(tree))


class _TestCommand(NamedTuple):
    """One command that runs tests."""

    folder: str
    start: Start
    argv: tuple[str, ...]


def command(request: SuiteRequest) -> tuple[str, ...]:
    """The runners that each package.json names, with their arguments; else Node's own."""
    return in_folders(_by_folder(_steps(request)))


def _steps(request: SuiteRequest) -> list[_TestCommand]:
    """Those of each package that has something to run."""
    packages, only = starts(request.tree), request.only_files()
    owners = by_prefix(packages)
    files, chosen = defaultdict(list), {innermost(owners, path) for path in only}
    named = only if only and all(map(is_script, only)) else ()
    needs_files = not all(start.finds_files for start in packages.values())
    for path in named or (_test_files(request.tree) if needs_files else ()):
        folder = innermost(owners, path)
        # Which of several commands runs a file is not known, so each runs all of its own.
        if (named and not packages[folder].further) or not packages[folder].finds_files:
            files[folder].append(_inside(folder, path))
    busy = [folder for folder, start in packages.items() if start.finds_files or files[folder]]
    return [
        _TestCommand(folder, start, _command(request, folder, start, files[folder]))
        for folder in [folder for folder in busy if folder in chosen or not only] or [""]
        for start in (packages[folder], *packages[folder].further)
    ]


def _by_folder(steps: Sequence[_TestCommand]) -> dict[str, tuple[str, ...]]:
    """One command for each folder, which goes on after a step that fails."""
    commands = {}
    for folder, group in groupby(steps, lambda step: step.folder):
        argvs = [step.argv for step in group]
        script = "".join(f"{shlex.join(argv)} || status=$?; " for argv in argvs) + "exit ${status:-0}"
        commands[folder] = ("sh", "-c", script) if argvs[1:] else argvs[0]
    return commands


def _command(request: SuiteRequest, folder: str, start: Start, files: Sequence[str]) -> tuple[str, ...]:
    variables = ("env", *start.variables) if start.variables else ()
    arguments = [
        expanded
        for word in start.arguments
        for expanded in (word in start.globs and _matches(request.tree, folder, word)) or [word]
    ]
    if start.runner is None:
        arguments = arguments or [*start.node_flags, "--test"]
        return (*variables, "node", *(flags.node_options(arguments) if files else arguments), *files)
    name, *words = start.through or (start.runner,)
    own = installed(request, folder, f".bin/{name}") or name
    program = (*(("node", *start.node_flags, start.program) if start.node_flags else (own,)), *words)
    # Files come first, since some of jest's flags take every word that follows them.
    return (*variables, *program, *(files if start.runner in ("jest", "vitest") else ()), *arguments)


def _matches(tree: Tree, folder: str, glob: str) -> list[str]:
    """What `sh` expands the glob to. For it, `**` is `*`."""
    patterns, prefix = glob.removeprefix("./").split("/"), folder and f"{folder}/"
    paths = (path.removeprefix(prefix) for path in tree.inventory.entries if path.startswith(prefix))

    def fits(name: str, pattern: str) -> bool:
        return fnmatchcase(name, pattern) and (pattern.startswith(".") or not name.startswith("."))

    found = (p for p in paths if p.count("/") + 1 == len(patterns) and all(map(fits, p.split("/"), patterns)))
    return sorted(f"./{path}" if path.startswith("-") or glob.startswith("./") else path for path in found)


def _inside(folder: str, path: str) -> str:
    return "./" + path.removeprefix(f"{folder}/")


def hint(test: str, request: SuiteRequest | None) -> list[str]:
    """How a person runs the file of one test."""
    file, _, title = test.partition("::")
    folder, start = start_on_disk(request, file) if request else ("", Start())
    if start.runner == "ava":
        argv = ["npx", "ava", "--match=" + (title if folder else test).rpartition(" \u203a ")[2]]
    elif start.runner == "uvu":
        argv = ["npx", "uvu", *start.arguments]
    elif start.runner:
        argv = [
            "npx",
            *(start.through or [start.runner]),
            *(["run"] if start.runner == "vitest" else []),
            _inside(folder, file),
        ]
    else:
        options = flags.node_options(start.arguments) or [*start.node_flags, "--test"]
        argv = ["node", *options, _inside(folder, file)]
    return ["env", "-C", folder, *argv] if folder else argv


def arm(job: Job, request: SuiteRequest) -> Job:
    """Have any `node --test` that the job starts report to us, and a runner that the command names."""
    return installing.installing(_reporting(job, request), request)


def _reporting(job: Job, request: SuiteRequest) -> Job:
    if not any(map(is_script, request.tree.inventory.files())):
        return job
    job = evolve(job, inputs={**job.inputs, **{name: probe("javascript", name_of(name)) for name in _PROBES}})
    if request.limits and request.limits.tests:
        job = evolve(job, inputs={**job.inputs, _LIMITS: _limits_file(request.limits)})
    packages, steps = starts(request.tree), _steps(request)
    if (len(steps) == 1 and not steps[0].folder) or job.argv != in_folders(_by_folder(steps)):
        return _armed(job, request, "", packages[""], 0)
    armed = []
    for number, (folder, start, argv) in enumerate(steps):
        # A second run that refuses coverage may be in an environment that cannot take its code.
        refuses = start != packages[folder] and {"--no-coverage", "--coverage=false"} & set(argv)
        own = evolve(request, watch=frozenset()) if refuses else request
        step = _armed(evolve(job, argv=argv, env={}), own, folder, start, number)
        name = f"{OUTPUT_FOLDER}/package-{list(packages).index(folder)}-{start.runner or 'node'}-{number}"
        step_env = ("env", "-u", "NO_COLOR", *map("=".join, step.env.items()))
        armed.append(
            _TestCommand(folder, start, ("sh", "-c", f'exec "$@" >{name}', "sh", *step_env, *step.argv))
        )
    script = {"packages.sh": os.fsencode(script_of(_by_folder(armed)))}  # it can be too long for an argument
    return evolve(job, argv=("sh", f"{INPUT_FOLDER}/packages.sh"), inputs={**job.inputs, **script})


def _armed(job: Job, request: SuiteRequest, folder: str, start: Start, number: int) -> Job:
    """The job of one step, whose reports bear its number."""
    runner, at = _runner_of(job.argv)
    # What a test of another runner does with `node:test` counts for nothing there, and may be cut short.
    options = "" if runner else f"--test-reporter={INPUT_FOLDER}/node-reporter.mjs"
    env = {"PRC_OUT": OUTPUT_FOLDER, "PRC_STEP": str(number)}
    if request.limits and request.limits.tests:
        env["PRC_LIMITS"] = f"{INPUT_FOLDER}/{_LIMITS}"
    transformers = {"jest", "vitest"} & {runner or start.runner}
    if "vitest" in transformers or runner == "ava":
        options += f" --require={INPUT_FOLDER}/cache-preload.cjs"
    if any(map(is_script, request.watch)) and not transformers:
        env["NODE_V8_COVERAGE"] = f"{OUTPUT_FOLDER}/v8"
    argv = [f"{word} {options}" if word.startswith("NODE_OPTIONS=") else word for word in job.argv]
    if at:
        argv[at:] = flags.overridden(
            runner, argv[at:], major_version(request, folder, runner) if runner else None
        )
    if runner in ("jest", "vitest"):
        coverage = _coverage_flags(runner, request, folder, f"{OUTPUT_FOLDER}/istanbul-{number}")
        argv += [f"--outputFile={OUTPUT_FOLDER}/jest-report-of-{number}", *coverage]
    # Projects test their own handling of NO_COLOR, and without a terminal only vitest would add colour.
    plain = at and runner != "vitest"
    kept = {name: value for name, value in job.env.items() if not (plain and name == "NO_COLOR")}
    argv = ["sh", "-c", _WITH_PROGRAMS, "sh", *argv] if at else argv
    return evolve(job, argv=tuple(argv), env={**kept, **env, "NODE_OPTIONS": options})


def _limits_file(limits: TimeLimits) -> bytes:
    """Each test's limit by its titles, and the longest silence of a runner that tells of a file's tests at once."""
    grace, by_file = min(limits.tests.values()), defaultdict(list)
    by_titles: defaultdict[str, float] = defaultdict(float)
    for test, seconds in limits.tests.items():
        file, _, titles = re.sub(r" #\d+$", "", test).partition("::")
        by_file[file].append(seconds - grace)
        by_titles[titles] = max(by_titles[titles], seconds)
    silence = max(limits.between, grace) + max(map(sum, by_file.values()))
    return json.dumps({"tests": list(by_titles.items()), "silence": silence}).encode()


def _test_files(tree: Tree) -> list[str]:
    """What Node finds by itself, and what it would miss, as in `tests/`."""
    named = starts(tree)[""].whole_tests
    return [
        path
        for path in tree.inventory.files()
        if is_test(path)
        and re.search(r"\.[cm]?[jt]s$", path)
        and not re.search(r"(?:^|/)(?:fixtures|node_modules)/", path)
        and (path in named or _NODES_OWN.fullmatch(path) or _NAMES_A_HARNESS.search(tree.read(path)))
    ]


def _runner_of(argv: Sequence[str]) -> tuple[str | None, int]:
    """The runner that a command starts, also through `env`, `npx` or `node`, and where its arguments begin.

    Node's own is None. They begin at 0 if the command starts none.
    """
    if "--test" in argv:
        return None, argv.index("node") + 1 if "node" in argv else argv.index("--test")
    first = 0
    while [*argv[first : first + 2], *argv[first + 3 : first + 4]] == [
        "sh",
        "-c",
        "sh",
    ]:  # another runner's wrapper
        first += 4
    words = enumerate(argv[first:], first)
    places = [at for at, word in words if word != "env" and "=" not in word and word[:1] != "-"]
    found = (runner_at(argv, at) for at in (places if "node" in argv else places[:3]))
    return next((pair for pair in found if pair[0]), (None, 0))


def _coverage_flags(runner: str, request: SuiteRequest, package: str, reports: str) -> list[str]:
    """These two transform the code that they run, so only their own counts fit the source."""
    prefix = package and f"{package}/"
    watch = [
        path.removeprefix(prefix) for path in request.watch if is_script(path) and path.startswith(prefix)
    ]
    # Their globs start at a root that the config may put in any folder, as with `rootDir: "src"`.
    tails = {path[at:] for path in watch for at in (0, *(len(parent) + 1 for parent in parents_of(path)))}
    globs = [re.sub(r"[][(){}*?!+@]", r"\\\g<0>", path) for path in sorted(tails)]
    if runner == "jest" and watch:
        ours = ["--coverageReporters=json", f"--coverageDirectory={reports}", "--coverageThreshold={}"]
        return ["--coverage", *ours, *(f"--collectCoverageFrom={glob}" for glob in globs)]
    providers = [
        name for name in ("v8", "istanbul", "c8") if installed(request, package, f"@vitest/coverage-{name}")
    ]
    if runner == "vitest" and watch and providers:
        ours = ["enabled", f"provider={providers[0]}", "reporter=json", f"reportsDirectory={reports}"]
        return [f"--coverage.{flag}" for flag in (*ours, "reportOnFailure", *(f"include={g}" for g in globs))]
    return ["--coverage=false" if runner == "jest" else "--no-coverage"]
