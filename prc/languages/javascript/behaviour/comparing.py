"""From the cheapest evidence to the dearest: same operations, same at import, and compared on inputs."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve

from prc.languages.base.comparison import ComparisonRequest, Splices
from prc.languages.base.report import events
from prc.languages.javascript.behaviour.nodes import NotLoweredError
from prc.languages.javascript.behaviour.operations.scopes import ScopedFile
from prc.languages.javascript.behaviour.operations.versions import Original
from prc.languages.javascript.behaviour.plan import ComparisonPlan, PlannedFix
from prc.languages.javascript.behaviour.project import NodeProject, parse
from prc.languages.javascript.packages import is_script
from prc.model.change import content_of, spliced
from prc.model.evidence import Comparison, Counterexample, Evidence
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Job
from prc.model.tree import Tree
from prc.tree.workbench import scratch_copy

_PROBES = Path(__file__).parent / "probes"
_OUT_OF_TIME = Comparison(unknown="the time ran out")
_WORD = re.compile(rb"[\w$]+")
_TEST_FILES = 6  # that are recorded for each changed place
_SPARE_SECONDS = 3  # for the sandbox to hand back what is known


def compare(request: ComparisonRequest) -> Sequence[Comparison]:
    """Compare each fix with the base. All that must be run takes one test run and one more job."""
    project = NodeProject(request.base)
    originals: dict[str, Original] = {}
    results, open_fixes = [], {}
    for number, splices in enumerate(request.fixes):
        result, rest = (
            (_OUT_OF_TIME, None) if request.deadline.expired else _by_syntax(project, originals, splices)
        )
        results.append(result)
        if rest:
            open_fixes[number] = rest
    if open_fixes:
        for number, ran in zip(
            open_fixes, _by_running(request, project, [*open_fixes.values()]), strict=True
        ):
            results[number] = (
                evolve(ran, evidence=results[number].evidence + ran.evidence) if ran.evidence else ran
            )
    return [
        evolve(result, suspect=True) if result.unknown and _drops_a_word(request.base, splices) else result
        for result, splices in zip(results, request.fixes, strict=True)
    ]


def _drops_a_word(base: Tree, fix: Splices) -> bool:
    """No mutant of what is left can show that a name or a constant is missed, so tests may not vouch for that."""
    for path, splices in fix.items():
        old = content_of(base, path)
        written = {word for splice in splices for word in _WORD.findall(splice.text)}
        if any(not written.issuperset(_WORD.findall(old, splice.start, splice.end)) for splice in splices):
            return True
    return False


def _by_syntax(
    project: NodeProject, originals: dict[str, Original], splices: Splices
) -> tuple[Comparison, PlannedFix | None]:
    """What the syntax shows, and the files that are left to be run."""
    evidence, roots, only_import = [], {}, True
    for path, own in splices.items():
        if not is_script(path) or not project.tree.inventory.has_file(path):
            return Comparison(unknown=f"{path} is not a script that was there before"), None
        new = parse(path, spliced(project.tree.read(path), own))
        if path not in originals:
            file = ScopedFile(path in project.dependents([path]), project.elides_imports(path))
            originals[path] = Original(project.root(path), file, project.mentioned_near(path))
        if same := originals[path].compare(new, own):
            evidence.append(same.evidence)
        elif new.has_error:
            return Comparison(unknown=f"prc cannot parse {path}"), None
        if not same or same.once_loaded:
            roots[path], only_import = new, only_import and bool(same)
    return Comparison(tuple(evidence)), PlannedFix(splices, roots, only_import) if roots else None


def _by_running(
    request: ComparisonRequest, project: NodeProject, fixes: Sequence[PlannedFix]
) -> Iterator[Comparison]:
    try:
        plan = ComparisonPlan(project, fixes)
        data = plan.data(request.recorded_only)
    except (NotLoweredError, RecursionError, ValueError, OverflowError):
        yield from [Comparison(unknown="prc cannot follow its syntax")] * len(fixes)
        return
    inputs = {probe.name: probe.read_bytes() for probe in _PROBES.glob("*.cjs")}
    recordings = _recordings(request, plan, inputs["recorder.cjs"])
    if request.recorded_only and not recordings:
        yield from [Comparison(unknown="no test reaches it")] * len(fixes)
        return
    inputs |= recordings
    inputs["plan.json"] = json.dumps(data).encode()
    seconds = str(request.deadline.remaining - _SPARE_SECONDS)
    argv = ("node", f"{INPUT_FOLDER}/main.cjs", f"{OUTPUT_FOLDER}/results", seconds)
    job = Job(tree=request.base, argv=argv, inputs=inputs, runs_tests=True)
    result = None if request.deadline.expired else request.sandbox.run(job, request.deadline)
    lines = events(result.outputs.get("results", b"")) if result else ()
    answers = {line.get("fix"): line for line in lines if isinstance(line, dict)}
    failed = result and result.process.ending == "exited" and not result.process.ok
    missing = Comparison(unknown="Node could not run prc's probe in the sandbox") if failed else _OUT_OF_TIME
    yield from (_read(answers[number]) if number in answers else missing for number in range(len(fixes)))


def _recordings(request: ComparisonRequest, plan: ComparisonPlan, recorder: bytes) -> Mapping[str, bytes]:
    """The calls that the tests make on the way to a change. The host only hands these bytes on."""
    places = plan.places()
    baseline = request.baseline() if request.run_tests and places and not request.deadline.expired else None
    if baseline is None or request.run_tests is None:
        return {}
    only: set[str] = set()
    if baseline.executed is not None and all(path in baseline.executed for path, _ in places):
        for path, lines in places:
            tests = baseline.reaching(path, lines)
            files = list(dict.fromkeys(map(baseline.files.get, tests)))
            kept = files[:_TEST_FILES] if baseline.executed_by else files
            only |= {test for test in tests if baseline.files.get(test) in kept}
        if not only:
            return {}
    everything = only >= {test for test, outcome in baseline.tests.items() if outcome == "passed"}
    with scratch_copy(request.base, plan.recording(recorder)) as tree:
        run = request.run_tests(tree, () if everything else sorted(only), lambda job: job)
    return {name: data for name, data in run.outputs.items() if name.startswith("calls-")}


def _read(answer: Mapping[str, Any]) -> Comparison:
    """Project code ran in the process that wrote the answer, so nothing in it is taken on trust."""
    match answer:
        case {"difference": {"summary": str(summary), "name": str(name), "test": str(test)}}:
            stem = "".join(filter(str.isalnum, name))[:40]
            found = Counterexample(summary[:400], f"{stem}-behaviour.test.cjs", test.encode(errors="replace"))
            return Comparison(difference=found)
        case {"unknown": str(reason)}:
            suspect, differed = (answer.get(sign) is True for sign in ("suspect", "differed"))
            return Comparison(unknown=reason[:300], suspect=suspect, differed=differed)
        case {"modules": int(modules), "inputs": int(inputs)} if modules or inputs:
            private = ("its private function is only called as the inputs call it",) * ("private" in answer)
            imported = (Evidence("same_at_import", modules),) * bool(modules)
            return Comparison(imported + (Evidence("compared", inputs, private),) * bool(inputs))
    return Comparison(unknown="the probe's answer cannot be read")
