"""`node --test` (and tape under it), mocha, jest, vitest and AVA. No package script is ever run."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence

from attrs import evolve

from prc.languages.base.folders import in_folders, script_of
from prc.languages.base.report import Request, probe
from prc.languages.javascript import reports
from prc.languages.javascript.packages import by_prefix, installed, is_script, start_on_disk, starts
from prc.languages.javascript.script import Start, runner_named
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Job
from prc.model.tree import Tree
from prc.paths import innermost, is_test, parents_of

# One word each: a config that reads the command line would take a second word for a test file.
_FLAGS = {
    "mocha": (f"--reporter={INPUT_FOLDER}/mocha-reporter.cjs", "--no-bail", "--exit"),
    "jest": ("--ci", "--runInBand", "--json", "--cacheDirectory=/tmp/jest", "--watchman=false"),
    "vitest": ("--run", "--reporter=json", "--no-cache"),
    "ava": ("--tap", "--no-fail-fast"),
}
_PROBES = ("node-reporter.mjs", "mocha-reporter.cjs", "cache-preload.cjs")
_OURS_TO_SET = re.compile(
    r"--(?:bail|watch\w*|coverage.*|ci|json|run|runInBand|maxWorkers=.*|reporter=.*)|-[bi]"
)
_REPORTER = ("-R", "--reporter", "--test-reporter", "--test-reporter-destination", "--maxWorkers")
_NODES_OWN = re.compile(r"(?:.*/)?(?:test/.*|test|test-[^/]*|[^/]*[._-]test|[^/]*\.spec)\.[cm]?js")
_NAMES_A_HARNESS = re.compile(rb"""["'](?:node:test|tape)["']""")

read = reports.read


def has_tests(tree: Tree) -> bool:
    """Whether there are tests for Node, or test files of a package."""
    files = tree.inventory.files()
    packaged = any(is_test(path) and is_script(path) for path in files) and (
        "package.json" in files or len(starts(tree)) > 1
    )
    return packaged or bool(_test_files(tree))


def command(request: Request) -> tuple[str, ...]:
    """The runner that each package.json names, with its arguments; else Node's own."""
    return in_folders(_commands(request))


def _commands(request: Request) -> dict[str, tuple[str, ...]]:
    """By the folder of each package that has something to run."""
    packages, only = starts(request.tree), request.only_files()
    owners = by_prefix(packages)
    files, chosen = defaultdict(list), {innermost(owners, path) for path in only}
    named = only if only and all(map(is_script, only)) else ()
    needs_files = any(start.runner is None for start in packages.values())
    for path in named or (_test_files(request.tree) if needs_files else ()):
        folder = innermost(owners, path)
        if named or packages[folder].runner is None:
            files[folder].append(_inside(folder, path))
    busy = [folder for folder, start in packages.items() if start.runner or files[folder]]
    folders = [folder for folder in busy if folder in chosen or not only] or [""]
    return {folder: _command(request, folder, packages[folder], files[folder]) for folder in folders}


def _command(request: Request, folder: str, start: Start, files: Sequence[str]) -> tuple[str, ...]:
    variables = ("env", *start.variables) if start.variables else ()
    if start.runner is None:
        return (*variables, "node", *start.node_flags, "--test", *files)
    own = installed(request, folder, f".bin/{start.runner}") or start.runner
    program = ("node", *start.node_flags, start.program) if start.node_flags else (own,)
    return (*variables, *program, *start.arguments, *(files if start.runner in ("jest", "vitest") else ()))


def _inside(folder: str, path: str) -> str:
    return "./" + path.removeprefix(f"{folder}/")


def hint(test: str, request: Request | None) -> list[str]:
    """How a person runs the file of one test."""
    file, _, title = test.partition("::")
    folder, start = start_on_disk(request, file) if request else ("", Start())
    if start.runner == "ava":
        argv = ["npx", "ava", "--match=" + (title if folder else test).rpartition(" \u203a ")[2]]
    elif start.runner:
        argv = ["npx", start.runner, *(["run"] if start.runner == "vitest" else []), _inside(folder, file)]
    else:
        argv = ["node", *start.node_flags, "--test", _inside(folder, file)]
    return ["env", "-C", folder, *argv] if folder else argv


def arm(job: Job, request: Request) -> Job:
    """Have any `node --test` that the job starts report to us, and a runner that the command names."""
    if not any(map(is_script, request.tree.inventory.files())):
        return job
    job = evolve(job, inputs={**job.inputs, **{name: probe("javascript", name) for name in _PROBES}})
    packages = starts(request.tree)
    commands = _commands(request) if len(packages) > 1 else {}
    if not any(commands) or job.argv != in_folders(commands):
        return _armed(job, request, "", packages[""], 0)
    for number, (folder, start) in enumerate(packages.items()):
        if folder in commands:
            step = _armed(evolve(job, argv=commands[folder]), request, folder, start, number)
            keep_output = ("sh", "-c", f'exec "$@" >{OUTPUT_FOLDER}/package-{number}', "sh")
            variables = ("env", "-u", "NO_COLOR", *map("=".join, step.env.items()))
            commands[folder] = (*keep_output, *variables, *step.argv)
    script = {"packages.sh": os.fsencode(script_of(commands))}  # it can be too long for an argument
    return evolve(job, argv=("sh", f"{INPUT_FOLDER}/packages.sh"), inputs={**job.inputs, **script})


def _armed(job: Job, request: Request, folder: str, start: Start, number: int) -> Job:
    """The job of one package, whose reports bear its number."""
    runner = _runner_of(job.argv)
    env = {"PRC_OUT": OUTPUT_FOLDER, "NODE_OPTIONS": f"--test-reporter={INPUT_FOLDER}/node-reporter.mjs"}
    transformers = {"jest", "vitest"} & {runner or start.runner}
    if "vitest" in transformers or runner == "ava":
        env["NODE_OPTIONS"] += f" --require={INPUT_FOLDER}/cache-preload.cjs"
    if any(map(is_script, request.watch)) and not transformers:
        env["NODE_V8_COVERAGE"] = f"{OUTPUT_FOLDER}/v8"
    argv = tuple(
        f"{word} {env['NODE_OPTIONS']}" if word.startswith("NODE_OPTIONS=") else word for word in job.argv
    )
    if runner or "--test" in argv:
        argv = (*_without_reporters(argv), *_FLAGS.get(runner or "", ()))
    if runner in ("jest", "vitest"):
        coverage = _coverage_flags(runner, request, folder, f"{OUTPUT_FOLDER}/istanbul-{number}")
        argv += (f"--outputFile={OUTPUT_FOLDER}/jest-report-of-{number}", *coverage)
    # Projects test their own handling of NO_COLOR, and without a terminal only vitest would add colour.
    plain = runner != "vitest" and (runner or "--test" in argv)
    kept = {name: value for name, value in job.env.items() if not (plain and name == "NO_COLOR")}
    return evolve(job, argv=argv, env={**kept, **env})


def _test_files(tree: Tree) -> list[str]:
    """What Node finds by itself, and what it would miss, as in `tests/`."""
    return [
        path
        for path in tree.inventory.files()
        if is_test(path)
        and re.search(r"\.[cm]?[jt]s$", path)
        and not re.search(r"(?:^|/)(?:fixtures|node_modules)/", path)
        and (_NODES_OWN.fullmatch(path) or _NAMES_A_HARNESS.search(tree.read(path)))
    ]


def _runner_of(argv: Sequence[str]) -> str | None:
    """The runner that a command starts, also through `env`, `npx` or `node`."""
    if "--test" in argv:
        return None
    words = [word for word in argv if word != "env" and "=" not in word and not word.startswith("-")]
    return next(filter(None, map(runner_named, words[:3] if "node" not in argv else words)), None)


def _without_reporters(argv: Sequence[str]) -> list[str]:
    return [
        word
        for before, word in zip(("", *argv), argv, strict=False)
        if not (_OURS_TO_SET.fullmatch(word) or word.partition("=")[0] in _REPORTER or before in _REPORTER)
    ]


def _coverage_flags(runner: str, request: Request, package: str, reports: str) -> list[str]:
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
        name for name in ("v8", "istanbul") if installed(request, package, f"@vitest/coverage-{name}")
    ]
    if runner == "vitest" and watch and providers:
        ours = ["enabled", f"provider={providers[0]}", "reporter=json", f"reportsDirectory={reports}"]
        return [f"--coverage.{flag}" for flag in (*ours, "reportOnFailure", *(f"include={g}" for g in globs))]
    return ["--coverage=false" if runner == "jest" else "--coverage.enabled=false"]
