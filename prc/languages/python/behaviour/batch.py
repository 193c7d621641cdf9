"""From fixes to comparisons: the cheapest evidence for each part of a fix, in a few jobs for them all."""

import ast
import functools
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from prc import pyast
from prc.languages.base.comparison import ComparisonRequest, Splices
from prc.languages.python.behaviour import annotations
from prc.languages.python.behaviour.at_import import check_removals, import_plan
from prc.languages.python.behaviour.changes import ChangedFunction, ModuleChange
from prc.languages.python.behaviour.inert import added_standard_imports, only_tidies
from prc.languages.python.behaviour.jobs import Jobs
from prc.languages.python.behaviour.names import Scope
from prc.languages.python.behaviour.operations.machine import TYPE_CONVENTIONS
from prc.languages.python.behaviour.operations.proof import prove_function, prove_statements
from prc.languages.python.behaviour.project import PythonProject
from prc.languages.python.behaviour.risks import risk_in
from prc.languages.python.behaviour.testcode.proving import EditedTests
from prc.languages.python.behaviour.trees import Import, key
from prc.languages.python.behaviour.trials import TrialPlan, trial_of
from prc.languages.python.behaviour.verdicts import NotComparedError, PieceVerdict
from prc.model.evidence import Comparison, Counterexample, Evidence
from prc.paths import is_test

_UNKNOWN = {
    "no_import": "its module cannot be imported alone in the sandbox",
    "not_run": "importing its module does not run every changed statement",
    "large": "it changes a value that is too large to compare",
    "signature": "it changes the parameters of a private function",
    "unsteady": "the old code does not give the same result twice",
    "no_input": "no recorded or made-up input reaches the change",
    "stopped": "the comparison crashed or ran out of time",
}
_DOUBTS = {
    "import": "importing the new module crashes or does not finish",
    "output": "importing the new module writes something else",
    "signature": "it changes a function's defaults or decorators",
    "inside": "the changed statements give other values, though no result showed it",
    "branch": "no input reaches one of the changed branches",
    "mutant": "the inputs do not tell the changed code from a mutant of it",
    "few": "the arguments that the change uses could not be varied",
    "caught": "it catches other exceptions, though no input raised one of them",
    "guessed": "the two sides differ on a guessed input that no caller may pass",
    "unwritable": "the two sides differ on an input that cannot be written down as a test",
}
_DIFFERED = {"import", "output", "signature", "caught", "guessed", "unwritable"}
_AGREED = {"inside", "mutant"}
_BY_CALLERS = "the private function is called only from its own module"
_MAX_SUMMARY = 500
_UNTRIED = ("no_import", "no_input", "branch", "mutant", "few")  # the answers that say nothing against a fix
_Proof = list[Evidence] | None


def compare(request: ComparisonRequest) -> Sequence[Comparison]:
    """For each fix, evidence that it keeps behaviour, an input on which it does not, or why there is neither."""
    return _Batch(request).run()


def _is_example(answer: object) -> bool:
    return isinstance(answer, list) and list(map(type, answer)) == [str, str]


def _name_of(change: ModuleChange, function: ChangedFunction) -> tuple[str, str, str]:
    return f"{change.file.path}:{function.old.node.lineno}", key(function.old.node), key(function.new.node)


class _Batch:
    def __init__(self, request: ComparisonRequest) -> None:
        if PythonProject not in request.memory:
            request.memory[PythonProject] = PythonProject(request.base)
        self._request = request
        self._project: PythonProject = request.memory[PythonProject]
        self._tests = EditedTests(request, self._project)
        self._verdicts = [PieceVerdict() for _ in request.fixes]
        self._alone: dict[int, tuple[str, str, str]] = {}  # by fix, the one function that it changes
        self._imports: list[TrialPlan] = []
        self._calls: list[TrialPlan] = []
        self._pairs: list[tuple[int, annotations.AnnotationPair | None, TrialPlan]] = []

    def run(self) -> list[Comparison]:
        for number, fix in sorted(enumerate(self._request.fixes), key=lambda pair: list(pair[1])):
            with self._about(number):
                self._plan(number, fix)
        jobs = Jobs(self._request, self._project)
        with ThreadPoolExecutor(1) as pool:
            importing = pool.submit(jobs.modules, self._imports, [plan for *_, plan in self._pairs])
            try:
                self._tests.finish()
                called, imported = jobs.functions(self._calls), importing.result()
            except KeyboardInterrupt:  # or else the pool would wait for its job
                self._request.deadline.cancel()
                raise
        self._read_annotations(next((a["annotations"] for a in imported if "annotations" in a), None))
        self._read(self._imports, imported)
        self._read(self._calls, called)
        self._confirm(jobs)
        answers = [verdict.comparison() for verdict in self._verdicts]
        for number, function in self._alone.items():
            if compared := [one for one in answers[number].evidence if one.kind == "compared"]:
                self._project.compared[function] = compared
        return answers

    @contextmanager
    def _about(self, number: int) -> Iterator[PieceVerdict]:
        verdict = self._verdicts[number]
        try:
            yield verdict
        except NotComparedError as gap:
            verdict.miss(gap)

    def _plan(self, number: int, fix: Splices) -> None:
        if self._request.deadline.expired:
            raise NotComparedError("the time ran out")
        paths = [path for path in fix if not path.endswith(".pyi")]  # a stub never runs
        if not all(path.endswith(".py") and self._request.base.inventory.has_file(path) for path in paths):
            raise NotComparedError("it adds a file, or changes one that is not a module")
        try:
            changes = [ModuleChange(self._project.file(path), fix[path]) for path in paths]
            changes = [
                self._tests.plan(self._verdicts[number], change, fix[path]) if is_test(path) else change
                for path, change in zip(paths, changes, strict=True)
            ]
            self._plan_functions(number, changes)
            if self._request.recorded_only and any(c.statements or c.headers for c in changes):
                raise NotComparedError("what its module binds at import may change on purpose")
            if not (self._request.calls_only and any(change.functions for change in changes)):
                self._plan_modules(number, changes)
        except pyast.UNPARSABLE as error:
            raise NotComparedError("prc cannot read one of its files") from error

    def _plan_functions(self, number: int, changes: list[ModuleChange]) -> None:
        left, fallbacks = [], []
        for change in changes:
            for function in () if is_test(change.file.path) else change.functions:
                is_watched = any(
                    repr(name) in key(function.old.node.body) for name in self._project.frame_readers
                )
                proof, lenient = (None, None) if is_watched else self._proofs(change, function)
                self._verdicts[number].evidence += proof or []
                if proof is None:
                    left.append((change, function))
                    fallbacks.append(lenient)
                    scope = Scope(change.file.names, function.old.classes, (function.old.node,))
                    if risk := risk_in(function, is_watched or scope.sees_locals):
                        self._verdicts[number].miss(NotComparedError(risk, suspect=True))
        if left:
            self._calls.append({"fix": number, "by_type": all(fallbacks), **trial_of(self._project, left)})
            (change, function), *others = left
            statements = [node for one in change.statements for node in (*one.old, *one.new)]
            is_alone = not (others or change.headers or changes[1:] or self._request.recorded_only)
            if is_alone and all(isinstance(node, Import) for node in statements):
                self._alone[number] = _name_of(change, function)
            if all(fallbacks):
                self._verdicts[number].fallback = [one for proof in fallbacks for one in proof or ()]

    def _proofs(self, change: ModuleChange, function: ChangedFunction) -> tuple[_Proof, _Proof]:
        """One that needs no calls, or else one that rests on conventions, which calls may yet disprove."""
        prove = functools.partial(prove_function, change, function, self._project.oldest)
        if proof := self._project.compared.get(_name_of(change, function)) or prove():
            return proof, None
        proof = prove(lenient=True)
        assumed = {assumption for evidence in proof or () for assumption in evidence.assumes}
        is_safe = assumed.isdisjoint(TYPE_CONVENTIONS) and self._project.formats_as_str
        return (proof, None) if is_safe else (None, proof)

    def _plan_modules(self, number: int, changes: list[ModuleChange]) -> None:
        project, verdict, plans = self._project, self._verdicts[number], []
        for change in changes:
            proofs = [
                prove_statements(change, statements, project.oldest) for statements in change.statements
            ]
            verdict.evidence += filter(None, proofs)
            left = [
                statements for statements, proof in zip(change.statements, proofs, strict=True) if not proof
            ]
            check_removals(project, change)
            added = added_standard_imports(change, left)
            if added is None or change.headers:
                plan = import_plan(project, change, left)  # which also checks the names that are removed
                plans += [plan] if change.headers or not only_tidies(project, change, left) else []
                self._assume(verdict, annotations.judge_names(project, change, verdict))
            elif added:
                self._pairs.append((number, None, {"path": None, "imports": added}))
            new = (node for statements in change.statements for node in statements.new)
            imports = "\n".join(ast.unparse(node) for node in new if isinstance(node, Import))
            self._pairs += [
                (number, pair, pair.plan(imports)) for pair in annotations.pairs_of(project, change)
            ]
        if plans:
            self._imports.append({"fix": number, "changes": plans, "edits": self._edits(number)})

    def _edits(self, number: int) -> dict[str, list[tuple[int, int, str]]]:
        """Each byte is given as one character."""
        return {
            path: [(one.start, one.end, one.text.decode("latin-1")) for one in sorted(splices)]
            for path, splices in self._request.fixes[number].items()
            if path.endswith(".py")
        }

    def _assume(self, verdict: PieceVerdict, assumptions: Iterator[str]) -> None:
        verdict.evidence.append(Evidence("same_at_import", 0, tuple(assumptions)))

    def _read_annotations(self, answers: Any) -> None:
        whole = isinstance(answers, list) and len(answers) == len(self._pairs)
        for (number, pair, _), answer in zip(
            self._pairs, answers if whole else [None] * len(self._pairs), strict=True
        ):
            with self._about(number) as verdict:
                match pair, answer:
                    case None, True:
                        self._assume(verdict, iter(()))
                    case None, _:
                        raise NotComparedError("an import that it adds fails in the sandbox", suspect=whole)
                    case annotations.AnnotationPair(), [dict(old), dict(new)]:
                        self._assume(verdict, annotations.judge_pair(self._project, pair, old, new, verdict))
                    case _:
                        raise NotComparedError(_UNKNOWN["no_import"])

    def _read(self, trials: list[TrialPlan], answers: list[TrialPlan]) -> None:
        by_fix = {answer["fix"]: answer for answer in answers if isinstance(answer.get("fix"), int)}
        for trial in trials:
            # If the fix is like a mutant of the old code, tests that pass on both have missed a mutant.
            is_call, is_mutation = "is_slip" in trial, trial.get("is_slip", False)
            with self._about(trial["fix"]) as verdict:
                match by_fix.get(trial["fix"]):
                    case {"examples": [_, *_] as examples} if all(map(_is_example, examples)):
                        verdict.claim = [(summary, test) for summary, test in examples]
                    case {"inputs": int(count), **rest}:
                        verdict.evidence.append(
                            Evidence("compared", count, (_BY_CALLERS,) * ("by_callers" in rest))
                        )
                    case {"modules": int(count)}:
                        verdict.evidence.append(Evidence("same_at_import", count))
                    case {"doubt": code} | {"unknown": code} if (
                        is_call and code in _UNTRIED and verdict.fallback
                    ):
                        verdict.evidence += verdict.fallback
                    case {"doubt": str(code)} if code in _DOUBTS:
                        raise NotComparedError(
                            _DOUBTS[code],
                            suspect=True,
                            differed=code in _DIFFERED,
                            agreed=code in _AGREED,
                        )
                    case {"unknown": str(code)} if code in _UNKNOWN:
                        raise NotComparedError(_UNKNOWN[code], suspect=is_mutation)
                    case _:
                        raise NotComparedError(_UNKNOWN["stopped"], suspect=is_mutation)

    def _confirm(self, jobs: Jobs) -> None:
        claims = {number: verdict.claim for number, verdict in enumerate(self._verdicts) if verdict.claim}
        trials = [
            {"fix": number, "tests": [test for _, test in claim], "edits": self._edits(number)}
            for number, claim in claims.items()
        ]
        for answer in jobs.confirm(trials):
            match answer:
                case {"fix": int(number), "void": True} if number in claims:
                    self._verdicts[number].drop_claim(Evidence("same_at_import", 0, (annotations.UNREAD,)))
                case {"fix": int(number), "test": int(at)} if 0 <= at < len(claims.get(number, ())):
                    summary, test = claims[number][at]
                    name = re.search(r"def (test_[A-Za-z0-9_]{0,60})", test)
                    self._verdicts[number].difference = Counterexample(
                        " ".join(summary[:_MAX_SUMMARY].splitlines()),
                        f"{name[1] if name else 'test'}_behaviour.py",
                        test.encode(errors="backslashreplace"),
                    )
