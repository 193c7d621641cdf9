"""`node --test` (and tape under it), mocha, jest and vitest. No package script is ever run."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from attrs import evolve

from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, CaseOutcome, Job
from prc.model.tree import Tree
from prc.paths import is_test, language_of, name_of
from prc.sandbox import node_coverage
from prc.sandbox.report import Report, Request, events, probe

_JEST_REPORT = f"--outputFile={OUTPUT_FOLDER}/jest-report"
_FLAGS = {
    "mocha": ("--reporter", f"{INPUT_FOLDER}/mocha-reporter.cjs", "--no-bail", "--exit"),
    "jest": ("--ci", "--runInBand", "--json", _JEST_REPORT, "--cacheDirectory=/tmp/jest", "--watchman=false"),
    "vitest": ("--run", "--reporter=json", _JEST_REPORT, "--no-cache"),
}
_OURS_TO_SET = re.compile(
    r"--(?:bail|watch\w*|coverage.*|ci|json|run|runInBand|maxWorkers=.*|reporter=.*)|-[bi]"
)
_REPORTER = ("-R", "--reporter", "--test-reporter", "--test-reporter-destination", "--maxWorkers")
_NODES_OWN = re.compile(r"(?:.*/)?(?:test/.*|test|test-[^/]*|[^/]*[._-]test|[^/]*\.spec)\.[cm]?js")
_NAMES_A_HARNESS = re.compile(rb"""["'](?:node:test|tape)["']""")
_STATUSES: dict[str, CaseOutcome] = {"passed": "passed", "failed": "failed"}
_TAP_POINT = re.compile(r"(not )?ok \d+\b(.*)")


def has_tests(tree: Tree) -> bool:
    """Whether there are tests for Node, or test files of a package."""
    files = tree.inventory.files()
    packaged = "package.json" in files and any(is_test(path) and _is_script(path) for path in files)
    return packaged or bool(_test_files(tree))


def command(request: Request) -> tuple[str, ...]:
    """The runner that package.json names, with its arguments; else Node's own."""
    runner, arguments = _declared(request)
    only = [f"./{path}" for path in request.only_files()]
    if runner is None:
        return ("node", "--test", *(only or (f"./{path}" for path in _test_files(request.tree))))
    return (f"node_modules/.bin/{runner}", *arguments, *(only if runner != "mocha" else ()))


def hint(test: str, request: Request | None) -> list[str]:
    """How a person runs the file of one test."""
    runner = _declared(request)[0] if request else None
    start = ["npx", runner, *(["run"] if runner == "vitest" else [])] if runner else ["node", "--test"]
    return [*start, f"./{test.partition('::')[0]}"]


def arm(job: Job, request: Request) -> Job:
    """Have any `node --test` that the job starts report to us, and a runner that the command names."""
    if not any(map(_is_script, request.tree.inventory.files())):
        return job
    runner = next((name_of(word) for word in job.argv[:3] if name_of(word) in _FLAGS), None)
    watch = sorted(filter(_is_script, request.watch))
    env = {"PRC_OUT": OUTPUT_FOLDER, "NODE_OPTIONS": f"--test-reporter={INPUT_FOLDER}/node-reporter.mjs"}
    transformers = set(re.findall(r"\b(?:jest|vitest)\b", runner or _script(request)))
    if "vitest" in transformers:
        env["NODE_OPTIONS"] += f" --require={INPUT_FOLDER}/vite-preload.cjs"
    if watch and not transformers:
        env["NODE_V8_COVERAGE"] = f"{OUTPUT_FOLDER}/v8"
    argv = job.argv
    if runner or "--test" in argv:
        argv = tuple(_without_reporters(argv))
    if runner:
        argv += (*_FLAGS[runner], *_coverage_flags(runner, watch, request))
    inputs = {name: probe(name) for name in ("node-reporter.mjs", "mocha-reporter.cjs", "vite-preload.cjs")}
    return evolve(job, argv=argv, env={**job.env, **env}, inputs={**job.inputs, **inputs})


def read(report: Report) -> None:
    """Add each test, and the lines that ran."""
    for data in report.outputs("node-test-"):
        _read_node(report, data)
    for data in report.outputs("jest-report"):
        _read_jest(report, data)
    node_coverage.read_istanbul(report)
    node_coverage.read_v8(report)


def read_tap(report: Report, file: str | None, text: str) -> None:
    """Add the tests of flat TAP, as tape writes it: a comment names a test, and its assertions follow."""
    lines = text.split("\n")
    if not any(line.startswith("TAP version") for line in lines):
        return
    heading, points, prefix = None, 0, f"{file}::" if file else ""
    for line in lines:
        if line.startswith("# "):
            heading = line[2:]
        elif match := _TAP_POINT.match(line):
            points += 1
            excused = re.search(r"# (?:skip|todo)", match[2], re.I)
            outcome: CaseOutcome = "skipped" if excused else "failed" if match[1] else "passed"
            report.add(prefix + (heading or match[2].strip(" -")), outcome, file, assertion=True)
    if f"1..{points}" not in lines:
        report.whole = False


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
            read_tap(report, file, "".join(parts))
    report.whole &= ended


def _read_jest(report: Report, data: bytes) -> None:
    for result in json.loads(data)["testResults"]:
        file, cases = report.relative(result.get("name")), result["assertionResults"]
        if result.get("status") == "failed" and all(case["status"] != "failed" for case in cases):
            report.add(file or result["name"], "error", file)
            report.log.append(result.get("message", ""))
        for case in cases:
            test = f"{file or ''}::" + " > ".join(filter(None, [*case["ancestorTitles"], case["title"]]))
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


def _script(request: Request) -> str:
    """The test script, and after it the scripts that it names."""
    try:
        scripts = json.loads(request.text("package.json"))["scripts"]
        named = [scripts[word] for word in scripts["test"].split() if word in scripts and word not in _FLAGS]
        return " && ".join([scripts["test"], *named])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""


def _declared(request: Request) -> tuple[str | None, list[str]]:
    """The installed runner that the test script names, and the arguments that it gives it."""
    lexer = shlex.shlex(_script(request), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return None, []
    for at, word in enumerate(words):
        runner = name_of(word).lstrip("_").removesuffix(".js")
        if runner in _FLAGS and _installed(request, f".bin/{runner}"):
            rest = takewhile(lambda word: word.strip("&|;<>()"), words[at + 1 :])
            return runner, [word for word in rest if word not in ("run", "watch", "--")]
    return None, []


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
