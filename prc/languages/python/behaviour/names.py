"""What the names in a module, and in a function of it, refer to."""

import ast
import builtins
import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from prc import pyast
from prc.languages.python.behaviour.trees import (
    Function,
    bindings,
    bound_names,
    parameters_of,
    read_names,
    walk,
)

_SEE_LOCALS = frozenset({"locals", "vars", "eval", "exec", "dir", "_getframe", "currentframe", "f_locals"})


def is_for_type_checkers(node: ast.AST) -> bool:
    """Whether it is `if TYPE_CHECKING:`."""
    test = node.test if isinstance(node, ast.If) else None
    return getattr(test, "id", getattr(test, "attr", "")) == "TYPE_CHECKING"


class ModuleNames:
    """The top level of one side of a module."""

    def __init__(self, module: ast.Module) -> None:
        self.module = module
        self.observed: Mapping[str, Any] = {}  # the types that a run has shown, by the key of an expression
        self.imports = [node for node in module.body if isinstance(node, ast.Import | ast.ImportFrom)]
        self.bound: dict[str, list[ast.stmt]] = defaultdict(list)  # by the statements that bind each name
        for statement in module.body:
            running = [statement]
            if isinstance(statement, ast.If) and is_for_type_checkers(statement):
                self.imports += [s for s in statement.body if isinstance(s, ast.Import | ast.ImportFrom)]
                running = statement.orelse
            for name in bound_names(running):
                self.bound[name].append(statement)
        self.bound = dict(self.bound)

    @functools.cached_property
    def rebound(self) -> set[str]:
        """The names that a function may bind."""
        return {
            n for node in pyast.statements(self.module) if isinstance(node, ast.Global) for n in node.names
        }

    @functools.cached_property
    def lazy_annotations(self) -> bool:
        """Whether annotations are kept as strings."""
        return self.origin("annotations") == "__future__.annotations"

    def origin(self, name: str) -> str | None:
        """The dotted name of a built-in, or of what only unconditional imports of one thing bind."""
        if name not in self.bound:
            if "*" in self.bound or not hasattr(builtins, name) or name.startswith("_"):
                return None
            return "builtins." + getattr(getattr(builtins, name), "__name__", name)
        found: set[str | None] = set()
        for statement in self.bound[name]:
            aliases = [a for bound, a in bindings([statement]) if bound == name and isinstance(a, ast.alias)]
            if isinstance(statement, ast.Import):
                found |= {alias.name if alias.asname else name for alias in aliases}
            elif isinstance(statement, ast.ImportFrom):
                found |= {
                    f"{'.' * statement.level}{statement.module or ''}.{alias.name}" for alias in aliases
                }
            else:
                found.add(None)
        return found.pop() if len(found) == 1 else None


class Scope:
    """The inside of a function, or with no `functions` code that runs at import."""

    def __init__(
        self, module: ModuleNames, classes: Sequence[ast.ClassDef], functions: Sequence[Function | ast.Lambda]
    ) -> None:
        self.module, self.classes, self.functions = module, classes, functions
        self.nodes = list(walk(body_of(functions[-1]))) if functions else []
        self.locals = _locals_of(functions[-1]) if functions else set()
        self.enclosing = {name for outer in functions[:-1] for name in _locals_of(outer)}
        self._members = bound_names(classes[-1].body) if classes and not functions else set()
        self.nonlocals = {
            name for node in self.nodes if isinstance(node, ast.Nonlocal) for name in node.names
        }
        deferred = [
            n for n in self.nodes if isinstance(n, Function | ast.ClassDef | ast.Lambda | ast.GeneratorExp)
        ]
        self.captured = {name for node in deferred for name in _free_in(node)} | self.nonlocals
        self.sees_locals = any(
            getattr(node, "id", getattr(node, "attr", "")) in _SEE_LOCALS
            and not _has_argument(node, self.nodes)
            for node in self.nodes
        )

    def is_global(self, name: str) -> bool:
        """Whether the name, where no comprehension binds it, is the module's or a built-in."""
        return not (name in self.locals or name in self.enclosing or name in self._members)

    def origin(self, node: ast.AST) -> str | None:
        """The dotted name of an imported or built-in thing, such as `os.path.join` or `builtins.len`."""
        match node:
            case ast.Name(id=name) if self.is_global(name) and name not in self.module.rebound:
                return self.module.origin(name)
            case ast.Attribute(value=owner, attr=name) if origin := self.origin(owner):
                return f"{origin}.{name}"
        return None


def body_of(function: Function | ast.Lambda) -> list[ast.stmt]:
    """A lambda's too, as a statement."""
    return [ast.Return(function.body)] if isinstance(function, ast.Lambda) else function.body


def is_generator(function: Function | ast.Lambda) -> bool:
    """Even if no `yield` of it can be reached."""
    return any(
        isinstance(n, ast.Yield | ast.YieldFrom) for n in walk(body_of(function), Function | ast.Lambda)
    )


def _locals_of(function: Function | ast.Lambda) -> set[str]:
    body = body_of(function)
    declared = (
        n.names for n in walk(body, Function | ast.ClassDef) if isinstance(n, ast.Global | ast.Nonlocal)
    )
    return (bound_names(body) | {arg.arg for arg in parameters_of(function)}).difference(*declared)


def _free_in(node: ast.AST) -> set[str]:
    """The outer variables that code which runs later may read."""
    if isinstance(node, ast.GeneratorExp):
        first, *others = node.generators
        return read_names([node.elt, *first.ifs, *others]) - bound_names(g.target for g in node.generators)
    if isinstance(node, Function | ast.Lambda):
        return read_names(body_of(node)) - _locals_of(node)
    return read_names([node])


def _has_argument(name: ast.AST, nodes: list[ast.AST]) -> bool:
    """`vars(x)` and `dir(x)` do not look at the caller."""
    is_harmless = getattr(name, "id", "") in ("vars", "dir")
    return is_harmless and any(isinstance(n, ast.Call) and n.func is name and n.args for n in nodes)
