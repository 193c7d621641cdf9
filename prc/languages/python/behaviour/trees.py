"""Comparing, searching and copying syntax trees."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

Function = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
Import = ast.Import | ast.ImportFrom
Block = Sequence[ast.stmt]
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
_IGNORED = frozenset({"annotation", "returns", "type_comment", "kind", "simple", "ctx"})


def key(node: Any) -> str:
    """Equal for equal code, apart from its annotations. A node keeps its key, so it must not change later."""
    if isinstance(node, list | tuple):
        return f"[{','.join(map(key, node))}]"
    if not isinstance(node, ast.AST):
        return hex(node) if type(node) is int else repr(node)
    held = vars(node)
    if "_key" not in held:
        parts = (key(held.get(name)) for name in node._fields if name not in _IGNORED)
        held["_key"] = f"{type(node).__name__}({','.join(parts)})"
    return str(held["_key"])


def header_key(node: ast.AST) -> str:
    """The key of a statement without the blocks in it."""
    skipped = {*_IGNORED, *BLOCKS}
    return type(node).__name__ + key([getattr(node, n, None) for n in node._fields if n not in skipped])


def blocks_of(node: ast.AST) -> dict[str, Block]:
    """The blocks directly in a statement, by a name that tells them apart."""
    found: dict[str, Block] = {}
    for name in BLOCKS:
        for at, part in enumerate(getattr(node, name, ())):
            if isinstance(part, ast.stmt):
                found[name] = getattr(node, name)
                break
            found[f"{at} {header_key(part)}"] = part.body
    return found


def walk(nodes: Iterable[ast.AST], stop: Any = ()) -> Iterator[ast.AST]:
    """Every node but annotations. One of the types `stop` is given, and not entered."""
    pending = list(nodes)
    for node in pending:
        yield node
        if not isinstance(node, stop):
            for name in node._fields:
                part = None if name in _IGNORED else getattr(node, name, None)
                if isinstance(part, ast.AST):
                    pending.append(part)
                elif isinstance(part, list):
                    pending += [item for item in part if isinstance(item, ast.AST)]


def read_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The variables whose values this code may need."""
    found = set()
    for node in walk(nodes):
        match node:
            case ast.Name(id=name, ctx=ast.Load() | ast.Del()) | ast.AugAssign(target=ast.Name(id=name)):
                found.add(name)
    return found


def bindings(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, ast.AST]]:
    """Each name that this code binds in its own scope, with the node that does."""
    for node in walk(nodes, Function | ast.ClassDef | ast.Lambda | Comprehension):
        match node:
            case ast.Name(id=name, ctx=ast.Store() | ast.Del()) | ast.MatchMapping(rest=str(name)):
                yield name, node
            case ast.alias():
                yield node.asname or node.name.partition(".")[0], node
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                yield from (
                    (part.target.id, part) for part in walk([node]) if isinstance(part, ast.NamedExpr)
                )
            case ast.AST() if isinstance(defined := getattr(node, "name", None), str):
                yield defined, node


def bound_names(nodes: Iterable[ast.AST]) -> set[str]:
    """Those names alone. A node keeps them, as it does its key."""
    found: set[str] = set()
    for node in nodes:
        if "_bound" not in vars(node):
            vars(node)["_bound"] = tuple(name for name, _ in bindings([node]))
        found.update(vars(node)["_bound"])
    return found


def parameters_of(function: Function | ast.Lambda) -> list[ast.arg]:
    """All of them, in the order of the function's variables."""
    args = function.args
    return [*args.posonlyargs, *args.args, *args.kwonlyargs, *filter(None, (args.vararg, args.kwarg))]


def is_private(name: str) -> bool:
    """By convention."""
    return name.startswith("_") and not name.endswith("__")


def rebuilt(node: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of one node, with `change` applied to each node directly in it."""

    def part(value: Any) -> Any:
        if isinstance(value, list):
            return [part(item) for item in value]
        return change(value) if isinstance(value, ast.AST) else value

    copy = type(node)(**{name: part(getattr(node, name, None)) for name in node._fields})
    return ast.copy_location(copy, node)
