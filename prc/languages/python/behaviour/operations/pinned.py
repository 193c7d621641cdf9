"""The built-in types that the code or its annotations fix for an expression."""

import ast
import functools
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from prc import pyast
from prc.languages.python.behaviour.names import Scope, body_of, is_generator
from prc.languages.python.behaviour.trees import Comprehension, Function, bindings, key, parameters_of, walk

NUMBERS = frozenset({"int", "bool", "float"})
PLAIN = NUMBERS | {
    "str",
    "bytes",
    "NoneType",
}  # immutable, and with no code of the project in their operators
BUILT_IN = PLAIN | {"list", "dict", "set", "frozenset", "tuple", "type", "Match", "Exception"}
_DISPLAYS: dict[type, str] = {
    **dict.fromkeys((ast.List, ast.ListComp), "list"),
    **dict.fromkeys((ast.Dict, ast.DictComp), "dict"),
    **dict.fromkeys((ast.Set, ast.SetComp), "set"),
    ast.Tuple: "tuple",
    ast.JoinedStr: "str",
}
_FUNCTIONS = {
    "str": "builtins.repr builtins.ascii builtins.chr builtins.format builtins.hex os.getcwd json.dumps",
    "int": "builtins.len builtins.ord builtins.id builtins.hash math.floor math.ceil",
    "bool": "builtins.isinstance builtins.issubclass builtins.hasattr builtins.callable builtins.any builtins.all",
    "list": "builtins.sorted builtins.dir os.listdir re.findall re.split",
    "Match NoneType": "re.match re.search re.fullmatch",
}
_STRING_METHODS = {
    "str": "join format strip lstrip rstrip lower upper title replace removeprefix removesuffix ljust rjust center",
    "bool": "startswith endswith isdigit isalpha isalnum isspace isupper islower isidentifier",
    "list": "split rsplit splitlines",
    "int": "find rfind index rindex count",
    "tuple": "partition rpartition",
    "bytes": "encode",
}
_RESULTS = {name: kinds for kinds, names in _FUNCTIONS.items() for name in names.split()}
_RESULTS |= {f"builtins.{name}": name for name in BUILT_IN}
_RESULTS |= {f"str.{name}": kind for kind, names in _STRING_METHODS.items() for name in names.split()}
_RESULTS |= {"bytes.decode": "str", "list.copy": "list", "dict.copy": "dict"}


class Pinned(NamedTuple):
    """The types that a value can have, and the annotations that this rests on."""

    kinds: frozenset[str]
    assumes: frozenset[str] = frozenset()


_ITSELF = Pinned(frozenset())  # a variable, while its own bindings are being read


class Types:
    """A variable has a type if every binding of it in the function gives it that type."""

    def __init__(self, scope: Scope) -> None:
        self._scope, self._is_called = scope, False
        self._known: dict[str, Pinned | None] = {}

    def of(self, node: ast.AST) -> Pinned | None:
        """None if the expression could be of any type."""
        if observed := self._scope.module.observed.get(key(node)):
            return observed  # type: ignore[no-any-return]
        match node:
            case ast.Constant(value=value):
                return _just(type(value).__name__)
            case ast.Name(id=name):
                return self._variable(name)
            case ast.ClassDef(decorator_list=[]):
                return _just("type")
            case ast.Attribute():
                return self._attribute(node)
            case ast.Call():
                return self._result(node)
            case ast.BinOp():
                return self._arithmetic(node)
            case ast.IfExp(body=one, orelse=other):
                return _any_of(map(self.of, (one, other)))
            case ast.BoolOp(values=values):
                return _any_of(map(self.of, values))
            case (
                ast.UnaryOp(op=ast.Not()) | ast.Compare(ops=[ast.Is() | ast.IsNot() | ast.In() | ast.NotIn()])
            ):
                return _just("bool")
            case ast.Compare(left=left, comparators=others):
                return _given(_any_of(map(self.of, (left, *others))), PLAIN, "bool")
            case ast.UnaryOp(op=ast.USub(), operand=part) | ast.Subscript(value=part, slice=ast.Slice()):
                return (
                    found if (found := self.of(part)) and not found.kinds & {"bool", "dict", "type"} else None
                )
        return _just(_DISPLAYS[type(node)]) if type(node) in _DISPLAYS else None

    @functools.cached_property
    def _sources(self) -> dict[str, list[ast.AST]]:
        """For each name in the function, what gives it a value: an expression, or a node that binds it."""
        found: dict[str, list[ast.AST]] = defaultdict(list)
        given: dict[int, ast.AST] = {}
        for node in self._scope.nodes:
            match node:
                case ast.Assign(targets=[target], value=value):
                    given[id(target)] = value
                case ast.AugAssign(target=ast.Name(id=name) as target, op=op, value=value):
                    given[id(target)] = ast.BinOp(ast.Name(name, ast.Load()), op, value)
                case ast.AnnAssign(target=ast.Name(id=name) as target, annotation=annotation):
                    given[id(target)] = ast.arg(name, annotation)
                case ast.For(target=target, iter=source) | ast.comprehension(target=target, iter=source):
                    given.update(self._loop_sources(target, source))
            if isinstance(node, ast.arg):  # of a nested function, so that the name means two things
                found[node.arg].append(ast.Pass())
            elif isinstance(
                node, ast.Name | ast.alias | ast.ExceptHandler | ast.pattern | Function | ast.ClassDef
            ):
                for name, binder in bindings([node]):
                    found[name] += [
                        given.get(id(node), ast.Pass() if isinstance(node, ast.Name) else node)
                    ] * (binder is node)
        return found

    def _loop_sources(self, target: ast.expr, source: ast.expr) -> dict[int, ast.AST]:
        called = self._scope.origin(source.func) if isinstance(source, ast.Call) else None
        if called == "builtins.enumerate" and isinstance(target, ast.Tuple):
            return {id(target.elts[0]): ast.Constant(0)}
        return {id(target): ast.Constant(0)} if called == "builtins.range" else {}

    def _variable(self, name: str) -> Pinned | None:
        if name not in self._known:
            before, self._known = self._known, {**self._known, name: _ITSELF}
            first = _any_of(filter(None, map(self._bound_by, self._bindings(name))))
            self._known = {**before, name: first}  # a guess, which every binding must now bear out
            second = _any_of(map(self._bound_by, self._bindings(name))) if first and first.kinds else None
            self._known = {
                **before,
                name: second if first and second and second.kinds <= first.kinds else None,
            }
        return self._known[name]

    def _bindings(self, name: str) -> list[ast.AST]:
        scope = self._scope
        if name in scope.nonlocals or name in scope.module.rebound:
            return []
        found = list(self._sources.get(name, ()))
        if name in scope.locals:
            args = scope.functions[-1].args
            starred = {args.vararg: ast.Tuple([], ast.Load()), args.kwarg: ast.Dict([], [])}
            found += [starred.get(arg, arg) for arg in parameters_of(scope.functions[-1]) if arg.arg == name]
            positional = zip(reversed([*args.posonlyargs, *args.args]), reversed(args.defaults), strict=False)
            defaults = (*positional, *zip(args.kwonlyargs, args.kw_defaults, strict=True))
            return found + [
                value for arg, value in defaults if arg.arg == name and isinstance(value, ast.Constant)
            ]
        if not scope.is_global(name) or (found and name in scope.module.bound):
            return []
        match scope.module.bound.get(name):
            case [ast.Assign(targets=[ast.Name()], value=value) | ast.AnnAssign(value=ast.expr() as value)]:
                is_set = isinstance(value, ast.Constant) and value.value is not None
                return [value] if is_set or type(value) in _DISPLAYS else []
            case [ast.ClassDef() as definition]:
                return [definition]
        return found if not scope.module.bound.get(name) else []

    def _bound_by(self, source: ast.AST) -> Pinned | None:
        if isinstance(source, ast.arg):
            return self._annotated(source.arg, source.annotation)
        return _just("Exception") if isinstance(source, ast.ExceptHandler) else self.of(source)

    def _annotated(self, name: str, annotation: ast.expr | None) -> Pinned | None:
        kinds = self._kinds(annotation)
        if not (annotation and kinds):
            return None
        return Pinned(kinds, frozenset({f"`{name}` is of the type that its annotation says"}))

    def _kinds(self, node: ast.expr | None) -> frozenset[str] | None:
        match node:
            case ast.Constant(value=None):
                return frozenset({"NoneType"})
            case ast.Constant(value=str(text)) if text.replace("[", "").replace("]", "").isidentifier():
                return self._kinds(getattr(pyast.parse(text).body[0], "value", None))
            case ast.BinOp(left=left, right=right):
                return _union(map(self._kinds, (left, right)))
            case ast.Subscript(value=outer, slice=inner):
                origin = self._scope.origin(outer)
                if origin not in ("typing.Optional", "typing.Union"):
                    return self._kinds(outer)
                parts = inner.elts if isinstance(inner, ast.Tuple) else [inner, ast.Constant(None)]
                return _union(map(self._kinds, parts))
        module, _, name = ((node and self._scope.origin(node)) or "").partition(".")
        name = name.lower() if module == "typing" else name
        if module not in ("builtins", "typing") or name not in BUILT_IN:
            return None
        return frozenset({"float", "int"} if name == "float" else {name})

    def _own_class(self, node: ast.expr) -> ast.ClassDef | None:
        """The class of `self`."""
        scope = self._scope
        first = parameters_of(scope.functions[0])[:1] if scope.classes and scope.functions else []
        is_self = isinstance(node, ast.Name) and node.id == "self" and "self" not in self._sources
        is_self &= all(arg.arg != "self" for inner in scope.functions[1:] for arg in parameters_of(inner))
        return scope.classes[-1] if is_self and first and first[0].arg == "self" else None

    def _attribute(self, node: ast.Attribute) -> Pinned | None:
        if node.attr in ("__name__", "__qualname__"):
            return _just("str")
        if node.attr == "__class__":
            return _just("type")
        owner, name = self._own_class(node.value), f"self.{node.attr}"
        if owner is None or name in self._known:
            return self._known.get(name)
        self._known[name] = None
        for member in owner.body:
            if isinstance(member, ast.AnnAssign) and getattr(member.target, "id", "") == node.attr:
                self._known[name] = self._annotated(name, member.annotation)
                return self._known[name]
        stores = list(self._stores(owner, node.attr))
        found = None if node.attr in dict(bindings(owner.body)) else _any_of(stores)
        found = None if found and found.kinds == {"NoneType"} else found  # so it is set from outside
        said = f"`{name}` keeps the type that its class gives it"
        self._known[name] = found and Pinned(found.kinds, frozenset({said}))
        return self._known[name]

    def _stores(self, owner: ast.ClassDef, attribute: str) -> Iterable[Pinned | None]:
        for method in (member for member in owner.body if isinstance(member, Function)):
            nodes = list(walk(body_of(method), Comprehension)) if f"'{attribute}'" in key(method) else []
            targets = [n for n in nodes if isinstance(n, ast.Attribute) and n.attr == attribute]
            for target in (target for target in targets if isinstance(target.ctx, ast.Store)):
                types = Types(Scope(self._scope.module, (), [method]))
                source = next(
                    (n for n in nodes if target in getattr(n, "targets", [getattr(n, "target", None)])), None
                )
                if isinstance(source, ast.AnnAssign):
                    yield types._annotated(attribute, source.annotation)
                else:
                    yield types.of(source.value) if isinstance(source, ast.Assign) else None

    def _result(self, node: ast.Call) -> Pinned | None:
        called = node.func
        origin = self._scope.origin(called) or ""
        if origin == "builtins.round" and len(node.args) == 1 and not node.keywords:
            return _just("int")
        if origin in _RESULTS:
            return _just(*_RESULTS[origin].split())
        definitions: list[ast.stmt] = []
        if isinstance(called, ast.Attribute):
            receiver, owner = self.of(called.value), self._own_class(called.value)
            if (
                receiver
                and len(receiver.kinds) == 1
                and (kind := _RESULTS.get(f"{min(receiver.kinds)}.{called.attr}"))
            ):
                return Pinned(frozenset({kind}), receiver.assumes)
            definitions = [m for m in owner.body if getattr(m, "name", "") == called.attr] if owner else []
        elif isinstance(called, ast.Name) and self._scope.is_global(called.id):
            definitions = self._scope.module.bound.get(called.id, [])
        match definitions:
            case [ast.FunctionDef(returns=None, decorator_list=[]) as function] if isinstance(
                called, ast.Name
            ):
                return self._returned(function)
            case [ast.FunctionDef(name=name, returns=annotation, decorator_list=[])]:
                return self._annotated(f"{name}()", annotation)
        return None

    def _returned(self, function: ast.FunctionDef) -> Pinned | None:
        """By a function of the module. One that it calls in turn is not entered."""
        if self._is_called or is_generator(function) or function.name in self._scope.module.rebound:
            return None
        types = Types(Scope(self._scope.module, (), [function]))
        types._is_called = True
        returns = [node.value for node in walk(function.body, Function) if isinstance(node, ast.Return)]
        returns += [] if isinstance(function.body[-1], ast.Return | ast.Raise) else [None]
        return _any_of(types.of(value or ast.Constant(None)) for value in returns)

    def _arithmetic(self, node: ast.BinOp) -> Pinned | None:
        left = self.of(node.left)
        if isinstance(node.op, ast.Mod) and left and left.kinds == {"str"}:
            return left
        both = _any_of((left, self.of(node.right)))
        if (
            both
            and isinstance(node.op, ast.Add)
            and len(both.kinds) == 1
            and both.kinds <= {"str", "list", "tuple"}
        ):
            return both
        if isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.FloorDiv | ast.Mod):
            return _given(both, frozenset({"int", "bool"}), "int") or _given(both, NUMBERS, "int", "float")
        return _given(both, NUMBERS, "float") if isinstance(node.op, ast.Div) else None


def _just(*kinds: str) -> Pinned:
    return Pinned(frozenset(kinds))


def _given(operands: Pinned | None, allowed: frozenset[str], *kinds: str) -> Pinned | None:
    return Pinned(frozenset(kinds), operands.assumes) if operands and operands.kinds <= allowed else None


def _union(parts: Iterable[frozenset[str] | None]) -> frozenset[str] | None:
    found = _any_of(Pinned(part) if part else None for part in parts)
    return found.kinds if found else None


def _any_of(parts: Iterable[Pinned | None]) -> Pinned | None:
    listed = list(parts)
    known = [part for part in listed if part is not None]
    if not listed or len(known) < len(listed):
        return None
    return Pinned(
        frozenset().union(*(p.kinds for p in known)), frozenset().union(*(p.assumes for p in known))
    )
