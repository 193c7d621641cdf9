"""One spelling for the marks and assertions that pytest and unittest take to mean the same."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any

from prc import pyast
from prc.languages.python.behaviour.changes import ModuleChange
from prc.languages.python.behaviour.files import File
from prc.languages.python.behaviour.names import ModuleNames, Scope
from prc.languages.python.behaviour.trees import Function, bound_names, key, read_names, rebuilt, walk
from prc.model.change import Splice
from prc.model.evidence import Evidence

# Not those such as `assertListEqual`, which also check a type.
_METHODS = {
    "assertTrue": "a",
    "assertFalse": "not a",
    "assertIsNone": "a is None",
    "assertIsNotNone": "a is not None",
    "assertEqual": "a == b",
    "assertNotEqual": "a != b",
    "assertIs": "a is b",
    "assertIsNot": "a is not b",
    "assertIn": "a in b",
    "assertNotIn": "a not in b",
    "assertLess": "a < b",
    "assertLessEqual": "a <= b",
    "assertGreater": "a > b",
    "assertGreaterEqual": "a >= b",
    "assertIsInstance": "isinstance(a, b)",
    "assertNotIsInstance": "not isinstance(a, b)",
}
_TESTS = {f"self.{name}": ast.parse(test, mode="eval").body for name, test in _METHODS.items()}
_ALIASES = {"assertEquals": "assertEqual", "assertNotEquals": "assertNotEqual", "assert_": "assertTrue"}
_FAILURES = ("pytest.fail", "self.fail")
_UNCAUGHT = ("pytest.fail", "pytest.raises")  # their failure gets past `except Exception`
_FIXTURES = ("pytest.fixture", "pytest_asyncio.fixture")
_DEFAULTS = ("keyword('scope',Constant('function'))", "keyword('autouse',Constant(False))")
_FORMATTING = ("str", "repr", "len", "type", "format", "join")
_LOOK_UP = (
    ast.Name | ast.Constant | ast.Attribute | ast.Tuple | ast.List | ast.Dict | ast.Starred | ast.keyword
)
_OF_A_LOOK_UP = re.compile(r"'(?:AttributeError|NameError|Exception|BaseException)'")
_LITERAL = ast.Constant | ast.List | ast.Tuple | ast.Dict | ast.UnaryOp | ast.USub | ast.Load
_Listed = ast.List | ast.Tuple


def respelled(
    change: ModuleChange, splices: Sequence[Splice], is_overridden: Callable[[str], bool]
) -> tuple[ModuleChange, list[Evidence]]:
    """The change that is left once both sides are spelled alike, and the evidence for what that took out."""
    modules = change.file.module, change.module
    shared = set.intersection(*(set(map(id, pyast.statements(module))) for module in modules))
    old, new = (_Speller(names, shared, is_overridden) for names in (change.file.names, change.names))
    before, after = old.module(modules[0]), new.module(modules[1])
    if old.met == new.met or new.uncaught < old.uncaught:
        return change, []
    if "pytest" not in change.file.names.bound:
        after.body = [node for node in after.body if key(node) != "Import([alias('pytest',None)])"]
    count = max(side.total() for side in (old.met - new.met, new.met - old.met))
    assumes = tuple(sorted(old.assumes ^ new.assumes))
    return ModuleChange(_Respelled(change.file, before, after), splices), [
        Evidence("same_assertions", count, assumes)
    ]


class _Respelled(File):
    def __init__(self, file: File, before: ast.Module, after: ast.Module) -> None:
        vars(self).update(vars(file))
        self.module, self._after = before, after

    def changed(self, splices: Sequence[Splice]) -> ast.Module:
        return self._after


class _Speller:
    """Copies one side, apart from the statements that the other shares."""

    def __init__(
        self, names: ModuleNames, shared: Collection[int], is_overridden: Callable[[str], bool]
    ) -> None:
        self.met: Counter[str] = Counter()  # what it spelled otherwise
        self.assumes: set[str] = set()
        self.uncaught = 0
        self._shared, self._is_overridden = shared, is_overridden
        self._scope = Scope(names, (), ())

    def module(self, module: ast.Module) -> ast.Module:
        return ast.Module(list(map(self._node, module.body)), [])

    def _node(self, node: Any) -> Any:
        if id(node) in self._shared:
            return node
        outer = self._scope
        if isinstance(node, Function):
            self._scope = Scope(outer.module, (), [*outer.functions, node])
        self.uncaught += self._called(node) in _UNCAUGHT
        node = rebuilt(node, self._node)
        self._scope = outer
        other = self._statement(node) if isinstance(node, ast.stmt) else self._expression(node)
        if other is None or key(other) == key(node):
            return node
        self.met[getattr(node, "name", "") or key(node)] += 1
        return ast.fix_missing_locations(ast.copy_location(other, node))

    def _called(self, node: ast.AST) -> str:
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id="self"), attr=name)):
                usual = _ALIASES.get(name, name)
                is_known = re.match("assert|fail$", name) and not any(map(self._is_overridden, {name, usual}))
                return f"self.{usual}" if is_known else ""
            case ast.Call(func=called):
                return self._scope.origin(called) or ""
        return ""

    def _statement(self, node: ast.stmt) -> ast.stmt | None:
        match node:
            case ast.Assert(test=ast.Constant(value=value), msg=message) if not value:
                return _failure([message] if message else [])
            case ast.Raise(exc=ast.Call(args=args, keywords=[]) as error, cause=None) if (
                self._called(error) == "builtins.AssertionError"
            ):
                return _failure(args)
            case ast.Raise(exc=ast.Name(id="AssertionError"), cause=None):
                return _failure([])
            case ast.Expr(value=ast.Call(args=args, keywords=[]) as call) if self._called(call) in _FAILURES:
                return _failure(args)
            case ast.Expr(value=ast.Call() as call):
                return self._assertion(call) or self._raising(call, None)
            case ast.Assign(targets=[ast.Name() as target], value=ast.Call() as call):
                return self._raising(call, target)
            case ast.FunctionDef(body=[*first, ast.Expr(value=ast.Yield(value=value))]):
                return self._returning(node, first, value)
        return None

    def _expression(self, node: ast.AST) -> ast.AST | None:
        if isinstance(node, ast.withitem):
            manager = self._expecting(node.context_expr, is_named=node.optional_vars is not None)
            return manager and ast.withitem(manager, node.optional_vars)
        if isinstance(node, ast.Compare):
            return _literal_last(node)
        if not isinstance(node, ast.Call):
            return None
        called, keywords = self._called(node), node.keywords
        if called in _FIXTURES:
            keywords = [keyword for keyword in keywords if key(keyword) not in _DEFAULTS]
        elif not re.fullmatch(r"pytest\.mark\.\w+", called):
            return None
        args = self._cases(node.args) if called.endswith(".parametrize") else node.args
        return ast.Call(node.func, args, keywords) if args or keywords else copy.copy(node.func)

    def _assertion(self, call: ast.Call) -> ast.stmt | None:
        """`assert` works out its message only when it fails, so that may do no more than make a string."""
        if (test := _TESTS.get(self._called(call))) is None or any(k.arg != "msg" for k in call.keywords):
            return None
        count = len(read_names([test]) & {"a", "b"})
        operands, message = call.args[:count], [*call.args[count:], *(k.value for k in call.keywords)]
        callees = (node.func for node in walk(message) if isinstance(node, ast.Call))
        if (
            len(operands) < count
            or message[1:]
            or any(isinstance(arg, ast.Starred) for arg in call.args)
            or any(getattr(one, "id", getattr(one, "attr", "")) not in _FORMATTING for one in callees)
        ):
            return None
        self.assumes.add("the methods that assert are unittest's own")
        return ast.Assert(_filled(test, dict(zip("ab", operands, strict=False))), next(iter(message), None))

    def _raising(self, call: ast.Call, target: ast.Name | None) -> ast.stmt | None:
        """In a `with` block the operands may raise too, so they must only be looked up."""
        called = self._called(call)
        if not (called == "pytest.raises" or (called == "self.assertRaises" and target is None)):
            return None
        operands = list(walk([*call.args[1:], *call.keywords], ast.Lambda))
        if not call.args[1:] or any(isinstance(arg, ast.Starred) for arg in call.args[:2]):
            return None
        if not all(isinstance(node, _LOOK_UP | ast.UnaryOp | ast.unaryop | ast.Lambda) for node in operands):
            return None
        expected, function, *args = call.args
        if any(isinstance(node, ast.Attribute) for node in operands) and _OF_A_LOOK_UP.search(key(expected)):
            return None
        self.assumes.add("what is expected to raise can be looked up and called")
        body = ast.Expr(ast.Call(function, args, call.keywords))
        return ast.With([ast.withitem(_raises([expected], []), target)], [body], None)

    def _expecting(self, node: ast.expr, *, is_named: bool) -> ast.expr | None:
        """What the two give to `as` is not alike."""
        match self._called(node), node:
            case "pytest.raises", ast.Call(args=args, keywords=keywords):
                return _raises(args, keywords)
            case "self.assertRaises", ast.Call(args=[expected], keywords=[]) if not is_named:
                return _raises([expected], [])
            case "self.assertRaisesRegex", ast.Call(args=[expected, pattern], keywords=[]) if not is_named:
                return _raises([expected], [ast.keyword("match", pattern)])
        return None

    def _returning(self, node: Any, first: list[ast.stmt], value: ast.expr | None) -> ast.stmt | None:
        """A fixture with nothing to tear down, and no variable that its generator would keep alive."""
        decorators = (self._scope.origin(getattr(one, "func", one)) for one in node.decorator_list)
        leaves = any(
            isinstance(part, ast.Yield | ast.YieldFrom | ast.Return) for part in walk(first, Function)
        )
        if leaves or list(decorators) != [_FIXTURES[0]] or bound_names(first) - {getattr(value, "id", "")}:
            return None
        other = rebuilt(node, lambda part: part)
        other.body[-1] = ast.copy_location(ast.Return(value), node.body[-1])
        return other  # type: ignore[no-any-return]

    def _cases(self, args: list[ast.expr]) -> list[ast.expr]:
        """A single name in a string takes each value whole. Any other names unpack each row."""
        match args:
            case [ast.Constant(value=str(text)), values, *rest] if text.rstrip(" ,") == text.rstrip():
                names = [name.strip() for name in text.split(",")]
                unpacks = len(names) > 1
            case [ast.List(elts=parts) | ast.Tuple(elts=parts), values, *rest] if all(
                isinstance(part, ast.Constant) for part in parts
            ):
                names, unpacks = [getattr(part, "value", "") for part in parts], True
            case _:
                return args
        if isinstance(values, _Listed):
            rows = values.elts
            if unpacks:
                rows = [ast.Tuple(row.elts, ast.Load()) if isinstance(row, ast.List) else row for row in rows]
            if unpacks and len(names) == 1 and all(singles := list(map(self._single, rows))):
                rows, unpacks = list(filter(None, singles)), False
            values = ast.List(rows, ast.Load())
        return [ast.Constant(repr((names, unpacks))), values, *rest]

    def _single(self, row: ast.expr) -> ast.expr | None:
        match row:
            case ast.Tuple(elts=[value]) if not isinstance(value, ast.Starred):
                return value
        return row if self._called(row) == "pytest.param" else None


def _literal_last(node: ast.Compare) -> ast.Compare | None:
    """A built-in value lets one of any other type decide what equals it, on whichever side that stands."""
    match node:
        case ast.Compare(
            left=ast.List() | ast.Tuple() | ast.Dict() as left,
            ops=[ast.Eq() | ast.NotEq()],
            comparators=[right],
        ) if all(isinstance(part, _LITERAL) for part in walk([left])):
            return ast.Compare(right, node.ops, [left])
    return None


def _failure(message: list[ast.expr]) -> ast.stmt:
    return ast.Raise(ast.Call(ast.Name("a failure", ast.Load()), message, []), None)


def _raises(args: list[ast.expr], keywords: list[ast.keyword]) -> ast.expr:
    return ast.Call(ast.Name("an expected exception", ast.Load()), args, keywords)


def _filled(template: Any, operands: dict[str, ast.expr]) -> Any:
    name = template.id if isinstance(template, ast.Name) else ""
    return operands.get(name) or rebuilt(template, lambda part: _filled(part, operands))
