"""Proving edits to tests. That they still pass is no evidence, and neither are sampled inputs."""

import ast
import copy
import functools
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from prc.languages.base.comparison import ComparisonRequest
from prc.languages.python.behaviour.changes import (
    ChangedFunction,
    ModuleChange,
    StatementList,
    definitions_in,
)
from prc.languages.python.behaviour.operations.pinned import Pinned
from prc.languages.python.behaviour.operations.proof import prove_function, prove_statements
from prc.languages.python.behaviour.project import PythonProject
from prc.languages.python.behaviour.testcode.observed import Question, observed_types
from prc.languages.python.behaviour.testcode.spelling import respelled
from prc.languages.python.behaviour.trees import Function, header_key, key, rebuilt, walk
from prc.languages.python.behaviour.verdicts import NotComparedError, PieceVerdict
from prc.model.change import Splice
from prc.model.evidence import Evidence
from prc.paths import name_of

_OVERRIDE = re.compile(rb"\bdef (assert\w*|fail)\b|\b(assert\w+|fail) *=[^=]|\b(addTypeEqualityFunc)\b")
_IMPORT = re.compile(rb"^[ \t]*(?:from|import) .*", re.M)
_MIRRORED: dict[type, type] = {ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_CHANGED = "it changes what a test does"


class _Waiting(NamedTuple):
    verdict: PieceVerdict
    change: ModuleChange
    function: ChangedFunction
    question: Question


class EditedTests:
    """Those of one batch. An edit that rests on a type waits for one run of the tests, which shows them all."""

    def __init__(self, request: ComparisonRequest, project: PythonProject) -> None:
        self._request, self._project = request, project
        self._waiting: list[_Waiting] = []

    def plan(self, verdict: PieceVerdict, change: ModuleChange, splices: Sequence[Splice]) -> ModuleChange:
        """Judge the functions of a test file. Returns what is left of the change for the checks of modules."""
        file, (change, evidence) = change.file, respelled(change, splices, self._is_overridden)
        verdict.evidence += evidence
        change.headers = [one for one in change.headers if not self._only_decorators(verdict, change, one)]
        for function in change.functions:
            old, new = (side.node for side in function)
            if any(repr(name) in key(old.body) for name in self._project.frame_readers):
                raise NotComparedError(_CHANGED)
            proof = prove_function(change, function, self._project.oldest)
            # A type that is taken on trust is what `assert flag is True` checks, and `assert flag` does not.
            if (proof is None or any(one.assumes for one in proof)) and _checks(old) != _checks(new):
                raise NotComparedError("it changes what a test asserts")
            verdict.evidence += proof or []
            if proof is None:
                written = next(
                    one.node for one in definitions_in(file.module.body) if one.node.lineno == old.lineno
                )
                if not (operands := _replaced_operands(old, new)):
                    raise NotComparedError(_CHANGED)
                self._waiting.append(_Waiting(verdict, change, function, Question(file, written, operands)))
        return change

    def finish(self) -> None:
        """Judge the functions that waited."""
        if not (waiting := [one for one in self._waiting if one.verdict.gap is None]):
            return
        imported = {path for one in waiting if self._is_imported(path := one.question.file.path)}
        answers = observed_types(self._request, [one.question for one in waiting], imported)
        for (verdict, change, function, _), types in zip(waiting, answers, strict=True):
            proof = prove_function(_knowing(change, types), function, self._project.oldest) if types else None
            if proof is None:
                verdict.miss(NotComparedError(_CHANGED))
            verdict.evidence += (Evidence("same_assertions", 1, one.assumes) for one in proof or ())

    def _only_decorators(self, verdict: PieceVerdict, change: ModuleChange, header: StatementList) -> bool:
        """Decorators hold a test's cases, of which an import would not show all, so they must be proved."""
        sides: list[Any] = [*header.old, *header.new]
        if not sides or key(sides[0].decorator_list) == key(sides[1].decorator_list):
            return False
        old, new = (
            [ast.Expr(ast.Call(ast.Name("decorate", ast.Load()), one.decorator_list, []))] for one in sides
        )
        if not (proof := prove_statements(change, header._replace(old=old, new=new), self._project.oldest)):
            raise NotComparedError("it changes the decorators of a test")
        verdict.evidence.append(proof)
        alike = rebuilt(sides[1], lambda part: part)
        alike.decorator_list = sides[0].decorator_list
        return len({(header_key(one), ast.get_docstring(one, False)) for one in (sides[0], alike)}) == 1

    def _is_overridden(self, method: str) -> bool:
        found = self._overridden
        return method.encode() in found or (method == "assertEqual" and b"addTypeEqualityFunc" in found)

    def _is_imported(self, path: str) -> bool:
        return name_of(path).removesuffix(".py").encode() in self._imported_words

    @functools.cached_property
    def _overridden(self) -> set[bytes]:
        return {b"".join(names) for source in self._sources() for names in _OVERRIDE.findall(source)}

    @functools.cached_property
    def _imported_words(self) -> set[bytes]:
        lines = (line for source in self._sources() for line in _IMPORT.findall(source))
        return {b"conftest", b"__init__", *re.findall(rb"\w+", b" ".join(lines))}

    def _sources(self) -> Iterator[bytes]:
        base = self._request.base
        return (base.read(path) for path in base.inventory.files() if path.endswith(".py"))


def _knowing(change: ModuleChange, types: Mapping[str, Pinned]) -> ModuleChange:
    """A copy, since other fixes share the file and its names."""
    known = copy.copy(change)
    known.file = copy.copy(change.file)
    known.file.names, known.names = copy.copy(change.file.names), copy.copy(change.names)
    known.file.names.observed = known.names.observed = types
    return known


def _checks(function: Function) -> Counter[str]:
    """What each `assert` asks, without the expressions that it asks it of."""

    def asked(test: ast.expr) -> str:
        match test:
            case ast.BoolOp(op=operator, values=parts):
                return f"{key(operator)}({','.join(map(asked, parts))})"
            case ast.UnaryOp(op=ast.Not(), operand=part):
                return f"not {asked(part)}"
            case ast.Compare(left=left, ops=operators, comparators=others):
                signs = [_MIRRORED.get(type(sign), type(sign)).__name__ for sign in operators]
                return f"{signs}{sorted(key(part) for part in (left, *others) if isinstance(part, ast.Constant))}"
            case ast.Call(func=called):
                return str(getattr(called, "id", getattr(called, "attr", "")))
        return key(test) if isinstance(test, ast.Constant) else "true"

    return Counter(asked(node.test) for node in walk(function.body) if isinstance(node, ast.Assert))


def _replaced_operands(old: Function, new: Function) -> set[str]:
    """The operands of the operations and assignments that the edit replaces."""
    kept = Counter(map(key, walk(new.body)))
    gone = Counter(map(key, walk(old.body))) - kept
    found: list[ast.expr] = []
    for node in (node for node in walk(old.body) if key(node) in gone):
        match node:
            case ast.Call(func=ast.Attribute(value=owner)):
                found.append(owner)
            case ast.Raise(exc=ast.Call(func=called, args=[])):
                found.append(called)
            case ast.Assign(value=value):  # a variable may keep an object alive
                found.append(value)
            case ast.BinOp(left=left, right=right):
                found += [left, *(right.elts if isinstance(right, ast.Tuple) else [right])]
    readable = ast.Name | ast.Attribute | ast.Subscript | ast.Call | ast.BinOp
    return {key(node) for node in found if isinstance(node, readable) and key(node) in kept}
