"""Running the probe in the sandbox. Project code can write anything into its answers."""

import functools
import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve

from prc.languages.base.comparison import ComparisonRequest
from prc.languages.base.report import events
from prc.languages.python.behaviour.project import PythonProject
from prc.languages.python.behaviour.trials import TrialPlan
from prc.languages.python.runner import built_files
from prc.model.sandbox import INPUT_FOLDER, OUTPUT_FOLDER, Job
from prc.model.suite import SuiteRun
from prc.sandbox.local import LocalSandbox

_FOLDER = "behaviour"
_MAIN = "from prc_behaviour.tasks import main; main()"
_WATCH = b"""import os
if os.environ.get("PRC_BEHAVIOUR"):
    from prc_behaviour.tasks import watch_tests
    watch_tests()
"""
_SHARE_OF_TIME = 0.8  # of what is left, after which the probe starts nothing more
_QUICK, _SLOWER = 0.2, 3  # a test is chosen if it takes those seconds, or that multiple of the quickest
_WAYS, _OTHER_TESTS = 6, 3  # tests for each changed place


class Jobs:
    """Each method is one job for all fixes, and returns the probe's answers."""

    def __init__(self, request: ComparisonRequest, project: PythonProject) -> None:
        self._request, self._project = request, project

    def modules(self, trials: list[TrialPlan], annotations: list[TrialPlan]) -> list[TrialPlan]:
        """Import both sides."""
        paths = {one["path"] for one in (*annotations, *(c for trial in trials for c in trial["changes"]))}
        plan = {"trials": trials, "annotations": annotations, "reads": self._project.reads}
        return self._run("modules", plan, paths - {None}) if paths else []

    def functions(self, trials: list[TrialPlan]) -> list[TrialPlan]:
        """Call both sides: at the end of the tests that reach them, or else with no tests."""
        request, answers = self._request, list[TrialPlan]()
        baseline = request.baseline() if trials and request.run_tests else None
        for entry in (entry for trial in trials for entry in trial["entries"]):
            entry["tests"] = _tests_for(baseline, entry) if baseline else []
        tests = sorted({test for trial in trials for entry in trial["entries"] for test in entry["tests"]})
        if tests and request.run_tests and not request.deadline.expired:
            watching = functools.partial(self._with_probe, *self._plan_for(trials), True)
            answers = _answers(request.run_tests(request.base, tests, watching).outputs)
        answered = {answer.get("fix") for answer in answers if isinstance(answer.get("fix"), int)}
        left = [trial for trial in trials if trial["fix"] not in answered]
        if request.recorded_only:
            return answers + [{"fix": trial["fix"], "unknown": "no_input"} for trial in left]
        return answers + (self._run("functions", *self._plan_for(left)) if left else [])

    def confirm(self, trials: list[TrialPlan]) -> list[TrialPlan]:
        """Run the tests of differences on both sides."""
        paths = {path for trial in trials for path in trial["edits"]}
        return self._run("confirm", {"trials": trials}, paths) if trials else []

    def _plan_for(self, trials: list[TrialPlan]) -> tuple[TrialPlan, set[str]]:
        hooks: TrialPlan = {}
        for entry in (entry for trial in trials for entry in (*trial["entries"], *trial["callers"])):
            own = hooks.setdefault(entry["path"], {"functions": [], "changed": [], "tests": {}})
            own["functions"] += [entry["line"], entry["outer"]]
            own["tests"].setdefault(entry["line"], []).extend(entry.get("tests", ()))
            own["changed"] += entry["lines"]
        return {"trials": trials, "hooks": hooks, "recorded_only": self._request.recorded_only}, set(hooks)

    def _run(self, task: str, plan: TrialPlan, paths: Collection[str]) -> list[TrialPlan]:
        if self._request.deadline.expired:
            return []
        base, sandbox = self._request.base, self._request.sandbox
        job = Job(tree=base, argv=("python3", "-c", _MAIN, task), runs_tests=True)
        if isinstance(sandbox, LocalSandbox):
            job = evolve(
                job, mounts=tuple(built_files(base, sandbox.original, sandbox.runtime.isolation == "bwrap"))
            )
        return _answers(
            sandbox.run(self._with_probe(plan, paths, False, job), self._request.deadline).outputs
        )

    def _with_probe(self, plan: TrialPlan, paths: Collection[str], in_tests: bool, job: Job) -> Job:
        project = self._project
        modules = {path: project.module_of(path) for path in sorted(paths)}
        plan = plan | {
            "out": OUTPUT_FOLDER,
            "seconds": self._request.deadline.remaining * _SHARE_OF_TIME,
            "django": project.django,
            "roots": project.roots,
            "modules": modules,
            "imports": {name: project.imports(path) for path, (_, name) in modules.items()},
        }
        inputs = {f"{_FOLDER}/prc_behaviour/{name}": data for name, data in _probe().items()}
        inputs[f"{_FOLDER}/prc_behaviour/plan.json"] = json.dumps(plan).encode()
        path = ":".join(filter(None, [f"{INPUT_FOLDER}/{_FOLDER}", job.env.get("PYTHONPATH")]))
        env = {**job.env, "PYTHONPATH": path, "PYTHONHASHSEED": "0"}
        if in_tests:
            inputs[f"{_FOLDER}/sitecustomize.py"], env["PRC_BEHAVIOUR"] = _WATCH, "1"
        return evolve(job, inputs={**job.inputs, **inputs}, env=env)


@functools.cache
def _probe() -> Mapping[str, bytes]:
    return {file.name: file.read_bytes() for file in (Path(__file__).parent / "probes").glob("*.py")}


def _answers(outputs: Mapping[str, bytes]) -> list[TrialPlan]:
    found: Iterable[Any] = events(outputs.get("behaviour.jsonl", b""))
    return [answer for answer in found if isinstance(answer, dict)]


def _tests_for(baseline: SuiteRun, entry: TrialPlan) -> list[str]:
    """Quick tests that reach the change, or else its function, each by a way of its own through the function."""
    path, lines = entry["path"], frozenset(range(entry["first"], entry["last"] + 1))
    chosen: list[str] = []
    run: set[int] = set()
    for reached in [[line] for line in entry["lines"] if baseline.reaching(path, [line])] or [list(lines)]:
        tests = baseline.reaching(path, reached)
        if not baseline.executed_by.keys() & tests:  # nothing tells which of them do
            return tests
        limit = max(_QUICK, _SLOWER * baseline.seconds.get(tests[0], 0))  # the quickest comes first
        tests = [test for test in tests if baseline.seconds.get(test, 0) <= limit]
        ways = {
            baseline.executed_by.get(test, {}).get(path, frozenset()) & lines: test
            for test in reversed(tests)
        }
        for _ in range(min(len(ways), _WAYS)):  # those with most lines that no chosen test has run
            best = max(ways, key=lambda way: len(way - run))
            chosen.append(ways.pop(best))
            run.update(best)
        chosen += tests[: len(tests) * 9 // 10 + 1 : len(tests) // _OTHER_TESTS + 1]
    return chosen
