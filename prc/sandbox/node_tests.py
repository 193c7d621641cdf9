"""`node --test` (and tape under it), mocha, jest, vitest and AVA. No package script is ever run."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

from attrs import evolve

from prc.errors import InputError
from prc.inputs import MIB, read_bytes
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, CaseOutcome, Job
from prc.model.tree import Tree
from prc.paths import is_test, language_of
from prc.sandbox import node_coverage, tap
from prc.sandbox.node_script import Start, runner_named, start_of
from prc.sandbox.report import Report, Request, events, probe

_JEST_REPORT = f"--outputFile={OUTPUT_FOLDER}/jest-report"
_FLAGS = {
    "mocha": ("--reporter", f"{INPUT_FOLDER}/mocha-reporter.cjs", "--no-bail", "--exit"),
    "jest": ("--ci", "--runInBand", "--json", _JEST_REPORT, "--cacheDirectory=/tmp/jest", "--watchman=false"),
    "vitest": ("--run", "--reporter=json", _JEST_REPORT, "--no-cache"),
    "ava": ("--tap", "--no-fail-fast"),
}
_OURS_TO_SET = re.compile(
    r"--(?:bail|watch\w*|coverage.*|ci|json|run|runInBand|maxWorkers=.*|reporter=.*)|-[bi]"
)
_REPORTER = ("-R", "--reporter", "--test-reporter", "--test-reporter-destination", "--maxWorkers")
_NODES_OWN = re.compile(r"(?:.*/)?(?:test/.*|test|test-[^/]*|[^/]*[._-]test|[^/]*\.spec)\.[cm]?js")
_NAMES_A_HARNESS = re.compile(rb"""["'](?:node:test|tape)["']""")
_STATUSES: dict[str, CaseOutcome] = {"passed": "passed", "failed": "failed"}
_NOT_FOUND = 127  # an exit code


def has_tests(tree: Tree) -> bool:
    """Whether there are tests for Node, or test files of a package."""
    files = tree.inventory.files()
    packaged = "package.json" in files and any(is_test(path) and _is_script(path) for path in files)
    return packaged or bool(_test_files(tree))


def command(request: Request) -> tuple[str, ...]:
    """The runner that package.json names, with its arguments; else Node's own."""
    start, only = _declared(request), [f"./{path}" for path in request.only_files()]
    variables = ("env", *start.variables) if start.variables else ()
    if start.runner is None:
        files = only or [f"./{path}" for path in _test_files(request.tree)]
        return (*variables, "node", *start.node_flags, "--test", *files)
    own = f"node_modules/.bin/{start.runner}" if _installed(request, f".bin/{start.runner}") else start.runner
    program = ("node", *start.node_flags, start.program) if start.node_flags else (own,)
    return (*variables, *program, *start.arguments, *(only if start.runner in ("jest", "vitest") else ()))


def hint(test: str, request: Request | None) -> list[str]:
    """How a person runs the file of one test."""
    runner = _runner_on_disk(request) if request else None
    if runner == "ava":
        return ["npx", "ava", "--match=" + test.rpartition(" \u203a ")[2]]
    start = ["npx", runner, *(["run"] if runner == "vitest" else [])] if runner else ["node", "--test"]
    return [*start, f"./{test.partition('::')[0]}"]


def arm(job: Job, request: Request) -> Job:
    """Have any `node --test` that the job starts report to us, and a runner that the command names."""
    if not any(map(_is_script, request.tree.inventory.files())):
        return job
    runner = _runner_of(job.argv)
    watch = sorted(filter(_is_script, request.watch))
    env = {"PRC_OUT": OUTPUT_FOLDER, "NODE_OPTIONS": f"--test-reporter={INPUT_FOLDER}/node-reporter.mjs"}
    transformers = {"jest", "vitest"} & {runner or _declared(request).runner}
    if "vitest" in transformers or runner == "ava":
        env["NODE_OPTIONS"] += f" --require={INPUT_FOLDER}/cache-preload.cjs"
    if watch and not transformers:
        env["NODE_V8_COVERAGE"] = f"{OUTPUT_FOLDER}/v8"
    argv = tuple(
        f"{word} {env['NODE_OPTIONS']}" if word.startswith("NODE_OPTIONS=") else word for word in job.argv
    )
    if runner or "--test" in argv:
        argv = tuple(_without_reporters(argv))
    if runner:
        argv += (*_FLAGS[runner], *_coverage_flags(runner, watch, request))
    inputs = {name: probe(name) for name in ("node-reporter.mjs", "mocha-reporter.cjs", "cache-preload.cjs")}
    # Projects test their own handling of NO_COLOR, and without a terminal only vitest would add colour.
    plain = runner != "vitest" and (runner or "--test" in argv)
    kept = {name: value for name, value in job.env.items() if not (plain and name == "NO_COLOR")}
    return evolve(job, argv=argv, env={**kept, **env}, inputs={**job.inputs, **inputs})


def read(report: Report) -> None:
    """Add each test, and the lines that ran."""
    for data in report.outputs("node-test-"):
        _read_node(report, data)
    for data in report.outputs("jest-report"):
        _read_jest(report, data)
    done, runner = report.result.process, _declared(report.request).runner
    if runner == "ava" and not report.tests:
        _read_ava(report, done.stdout.decode(errors="replace"))
    if runner and done.exit_code == _NOT_FOUND and not _installed(report.request, f".bin/{runner}"):
        report.log.append(
            f"prc: the tests need {runner}, which is not in node_modules; run `npm install` first"
        )
    node_coverage.read_istanbul(report)
    node_coverage.read_v8(report)


def _read_node(report: Report, data: bytes) -> None:
    """Node counts a file that merely loads as a test that passed; here that is no test at all."""
    names: list[str] = []
    printed: defaultdict[str | None, list[str]] = defaultdict(list)
    ended = False
    for event in events(data):
        kind, file = event["event"], report.relative(event.get("file", "").removeprefix("file://"))
        ended = kind == "end"
        if kind == "stdout":
            printed[file].append(event["message"])
        elif kind == "start":
            names[event["nesting"] :] = [event["name"]]
        elif kind in ("pass", "fail"):
            whole_file = event["nesting"] == 0 and report.relative(event["name"].removeprefix("./"))
            test = f"{file or ''}::" + " > ".join([*names[: event["nesting"]], event["name"]])
            if whole_file and file in (None, whole_file):
                if kind == "fail":
                    report.add(whole_file, "error", whole_file)
            elif not event["suite"] or event.get("failure", "subtestsFailed") != "subtestsFailed":
                outcome: CaseOutcome = (
                    "skipped" if event["skipped"] else "passed" if kind == "pass" else "failed"
                )
                report.add_distinct(test, outcome, file, event["assertion"])
    for file, parts in printed.items():
        if file not in report.files.values() or report.tests.get(file or "") == "error":
            tap.read(report, file, "".join(parts))
    report.whole &= ended


def _read_ava(report: Report, text: str) -> None:
    """Each point is a whole test. Its comments are what the tests logged, and name nothing."""
    tap.read(report, None, re.sub(r"(?m)^# .*", "", text))


def _read_jest(report: Report, data: bytes) -> None:
    for result in json.loads(data)["testResults"]:
        file, cases = report.relative(result.get("name")), result["assertionResults"]
        if result.get("status") == "failed" and all(case["status"] != "failed" for case in cases):
            report.add(file or result["name"], "error", file)
            report.log.append(result.get("message", ""))
        for case in cases:
            titles = filter(None, [*case["ancestorTitles"], case["title"]])
            test = f"{file or ''}::" + " > ".join(
                map(str, titles)
            )  # older versions take any value as a title
            said = "\n".join(case.get("failureMessages") or ())
            assertion = bool(re.search(r"assert|expect\(", said.partition("\n")[0], re.I))
            report.add_distinct(test, _STATUSES.get(case["status"], "skipped"), file, assertion)
            report.log += [f"FAILED {test}\n{said}"] if said else []


def _is_script(path: str) -> bool:
    return language_of(path) in ("javascript", "typescript")


def _test_files(tree: Tree) -> list[str]:
    """What Node finds by itself, and what it would miss, as in `tests/`."""
    return [
        path
        for path in tree.inventory.files()
        if is_test(path)
        and path.endswith((".js", ".mjs", ".cjs"))
        and not re.search(r"(?:^|/)(?:fixtures|node_modules)/", path)
        and (_NODES_OWN.fullmatch(path) or _NAMES_A_HARNESS.search(tree.read(path)))
    ]


def _declared(request: Request) -> Start:
    return start_of(request.text("package.json"))


def _runner_on_disk(request: Request) -> str | None:
    """For after a run, when its tree may be a copy that is gone."""
    try:
        manifest = read_bytes((request.original or request.tree.root) / "package.json", "manifest", MIB)
    except InputError:
        return None
    return start_of(manifest.decode("utf-8-sig", "replace")).runner


def _runner_of(argv: Sequence[str]) -> str | None:
    """The runner that a command starts, also through `env`, `npx` or `node`."""
    if "--test" in argv:
        return None
    words = [word for word in argv if word != "env" and "=" not in word and not word.startswith("-")]
    return next(filter(None, map(runner_named, words[:3] if "node" not in argv else words)), None)


def _installed(request: Request, path: str) -> bool:
    return ((request.original or request.tree.root) / "node_modules" / path).exists()


def _without_reporters(argv: Sequence[str]) -> list[str]:
    return [
        word
        for before, word in zip(("", *argv), argv, strict=False)
        if not (_OURS_TO_SET.fullmatch(word) or word.partition("=")[0] in _REPORTER or before in _REPORTER)
    ]


def _coverage_flags(runner: str, watch: Sequence[str], request: Request) -> list[str]:
    """These two transform the code that they run, so only their own counts fit the source."""
    folder, globs = (
        f"{OUTPUT_FOLDER}/istanbul",
        [re.sub(r"[][(){}*?!+@]", r"\\\g<0>", path) for path in watch],
    )
    if runner == "jest" and watch:
        ours = ["--coverageReporters=json", f"--coverageDirectory={folder}", "--coverageThreshold={}"]
        return ["--coverage", *ours, *(f"--collectCoverageFrom={glob}" for glob in globs)]
    providers = [name for name in ("v8", "istanbul") if _installed(request, f"@vitest/coverage-{name}")]
    if runner == "vitest" and watch and providers:
        ours = ["enabled", f"provider={providers[0]}", "reporter=json", f"reportsDirectory={folder}"]
        return [f"--coverage.{flag}" for flag in (*ours, "reportOnFailure", *(f"include={g}" for g in globs))]
    return {"jest": ["--coverage=false"], "vitest": ["--coverage.enabled=false"]}.get(runner, [])
