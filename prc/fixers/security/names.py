"""What the names in a Python module stand for."""

import ast
from collections.abc import Iterator

from attrs import Factory, define

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_MAX_STEPS = 12  # attributes, calls and assignments followed from one expression


@define(eq=False)
class NameScope:
    """Every binding of each name: a dotted import, an assigned expression, or None for anything else."""

    parent: "NameScope | None" = None
    node: ast.AST | None = None
    bindings: dict[str, list[str | ast.expr | None]] = Factory(dict)

    def resolve(self, node: ast.AST | None, steps: int = _MAX_STEPS) -> str | None:
        """`yaml.load` or `flask.Flask().run`, if that is the only thing that the expression can be."""
        match node:
            case ast.Attribute(value=value, attr=attr) if steps:
                return (owner := self.resolve(value, steps - 1)) and f"{owner}.{attr}"
            case ast.Call(func=function) if steps:
                return (called := self.resolve(function, steps - 1)) and f"{called}()"
            case ast.Name(id=name) if steps:
                return self._meaning(name, steps - 1)
        return None

    def _meaning(self, name: str, steps: int) -> str | None:
        scope: NameScope | None = self
        while scope and (name not in scope.bindings or (scope is not self and scope._is_class())):
            scope = scope.parent
        if scope is None:
            return None
        meaning = None
        for binding in scope.bindings[name]:
            # Several assignments are followed one step less far each, which bounds the search.
            share = steps // len(scope.bindings[name])
            this = scope.resolve(binding, share) if isinstance(binding, ast.expr) else binding
            if this is None or meaning not in (None, this):
                return None
            meaning = this
        return meaning

    def _is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    def bind(self, name: str, value: str | ast.expr | None) -> None:
        """Record one binding."""
        known = self.bindings.setdefault(name, [])
        if not known or known[-1] != value:
            known.append(value)


def scoped_calls(module: ast.Module) -> list[tuple[ast.Call, NameScope]]:
    """Each call with its scope. Calls in f-strings are left out: Python 3.11 misplaces them."""
    calls = []
    pending: list[tuple[ast.AST, NameScope]] = [(module, NameScope())]
    while pending:
        node, scope = pending.pop()
        if isinstance(node, ast.Call):
            calls.append((node, scope))
        if not isinstance(node, ast.JoinedStr):
            _record(node, scope)
            pending += _children(node, scope)
    return calls


def _record(node: ast.AST, scope: NameScope) -> None:
    match node:
        case ast.Import(names=aliases):
            for alias in aliases:
                package = alias.name.partition(".")[0]
                scope.bind(alias.asname or package, alias.name if alias.asname else package)
        case ast.ImportFrom(module=module, names=aliases, level=level):
            for alias in aliases:
                scope.bind(alias.asname or alias.name, None if level else f"{module}.{alias.name}")
        case ast.Global(names=names) | ast.Nonlocal(names=names):
            outer: NameScope | None = scope
            while outer:
                for name in names:
                    outer.bind(name, None)
                outer = outer.parent
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.arg(arg=name):
            scope.bind(name, None)
        case ast.NamedExpr(target=ast.Name(id=name)):
            while isinstance(scope.node, _COMPREHENSIONS) and scope.parent:
                scope = scope.parent
            scope.bind(name, None)
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            scope.bind(node.name, None)
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
            scope.bind(name, None)
        case ast.MatchMapping(rest=str(name)):
            scope.bind(name, None)


def _children(node: ast.AST, scope: NameScope) -> Iterator[tuple[ast.AST, NameScope]]:
    match node:
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=None)):
            return  # `except ImportError: yaml = None` gives no other meaning to a call that works
        case (
            ast.Assign(targets=[ast.Name(id=name)], value=value)
            | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            | ast.withitem(optional_vars=ast.Name(id=name), context_expr=value)
        ):
            scope.bind(name, value)
            yield value, scope
            return
    if isinstance(node, (*_FUNCTIONS, *_COMPREHENSIONS, ast.ClassDef)):
        scope = NameScope(scope, node)
    for child in ast.iter_child_nodes(node):
        yield child, scope
