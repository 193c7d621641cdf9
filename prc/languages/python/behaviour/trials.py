"""Compared: the plan by which the probe calls both sides of the functions that a fix changes."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from prc.languages.python.behaviour.changes import (
    ChangedDefinition,
    ChangedFunction,
    ModuleChange,
    definitions_in,
)
from prc.languages.python.behaviour.instrumenting import Goals, instrumented, instrumented_addition
from prc.languages.python.behaviour.mutants import tokens_of
from prc.languages.python.behaviour.project import PythonProject
from prc.languages.python.behaviour.regions import ChangedRegion, RegionSide, regions_of
from prc.languages.python.behaviour.trees import (
    Function,
    bound_names,
    is_private,
    key,
    parameters_of,
    read_names,
    walk,
)

TrialPlan = dict[str, Any]
_RECEIVER = re.compile(r"self|cls|mcs|lass|this|^(?:s|me|_)$")
_MAX_CALLERS = 4
_MAX_CONSTANTS = 40
_MAX_PARTS = 16
_BEYOND_FLOATS = str(2**56 - 1)  # which a float rounds


def trial_of(project: PythonProject, changed: Sequence[tuple[ModuleChange, ChangedFunction]]) -> TrialPlan:
    """For the functions that are not known to do the same operations."""
    goals, changes = Goals(), list(dict.fromkeys(change for change, _ in changed))
    trial: TrialPlan = {"functions": [], "entries": [], "callers": [], "all_callers": True}
    for change, function in changed:
        path, old = change.file.path, function.old
        first, sides = goals.count + 1, instrumented(function, goals)
        caught = [_caught(side.node) for side in function]
        trial["functions"].append(
            {"path": path, "line": old.node.lineno, "names": old.names, "caught": caught, **sides}
        )
        regions = regions_of(old.node, function.new.node, split=True)
        near = _nearest(regions)
        shared = {"swaps_equality": _swaps_equality(function), "places": (first, goals.count + 1)}
        (span,) = regions_of(old.node, function.new.node, split=False)
        callers = list(_callers(change, old))
        expected = _expected_errors(old, callers)
        for chain in dict.fromkeys((tuple(span.old.functions), (old.node,))):
            lines = [_line_of(region.old) for region in regions if region.old.functions[-1] is chain[-1]]
            trial["entries"].append(_entry(change, old, chain, near, lines) | shared | {"expected": expected})
        del callers[_MAX_CALLERS:]
        trial["callers"] += [_entry(change, c, [c.node], near, []) | shared for c in callers]
        trial["all_callers"] &= is_private(old.node.name) and _are_all(project, change, old, callers)
        trial["all_callers"] &= not expected
    trial["additions"] = [addition for change in changes for addition in _additions(change, goals)]
    trial["paths"] = [change.file.path for change in changes]
    trial["is_slip"] = any(side == "old" for side, _ in goals.mutants) or any(
        _adds_nothing(f) for _, f in changed
    )
    return trial | {"places": goals.places, "goals": goals.goals, "mutants": goals.mutants}


def _nearest(regions: Sequence[ChangedRegion]) -> list[ast.AST]:
    """The changed statements of both sides, without the blocks in them that have not changed."""
    old, new = ([node for region in regions for node in walk(region[at].statements)] for at in (0, 1))
    common = set(map(key, old)) & set(map(key, new))
    changed = (node for node in (*old, *new) if isinstance(node, ast.stmt) and key(node) not in common)
    return [part for node in changed for part in ast.iter_child_nodes(node) if not isinstance(part, ast.stmt)]


def _adds_nothing(function: ChangedFunction) -> bool:
    """Whether the new side is the old with parts dropped or moved, or with other constants."""
    old, new = (
        Counter((kind, *labels) for kind, _, *labels in tokens_of(side.node.body).elements())
        for side in function
    )
    return not new - old


def _swaps_equality(function: ChangedFunction) -> bool:
    """Whether `==` becomes `!=` or the reverse, which are separate methods."""
    old, new = ([key(side.node).count(sign) for sign in ("[Eq()", "[NotEq()")] for side in function)
    return old != new and sum(old) == sum(new)


def _line_of(side: RegionSide) -> int:
    """Of the first changed statement, or of its neighbour if this side has none."""
    owner, block, end = side.levels[-1]
    return (side.statements or block[end : end + 1] or block[-1:] or [owner])[0].lineno


def _callers(change: ModuleChange, called: ChangedDefinition) -> Iterator[ChangedDefinition]:
    for definition in definitions_in(change.file.module.body):
        if definition.node is not called.node and repr(called.node.name) in key(definition.node):
            yield definition


def _expected_errors(called: ChangedDefinition, callers: list[ChangedDefinition]) -> list[str]:
    """The errors of a wrong type that callers catch around it. They rely on it to refuse such a type."""
    handled = ""
    for node in walk(caller.node for caller in callers):
        if isinstance(node, ast.Try | ast.With) and repr(called.node.name) in key(node.body):
            heads = node.items if isinstance(node, ast.With) else [one.type for one in node.handlers]
            handled += "".join(map(key, filter(None, heads)))
    return [error for error in ("TypeError", "AttributeError") if repr(error) in handled]


def _are_all(
    project: PythonProject, change: ModuleChange, called: ChangedDefinition, callers: list[ChangedDefinition]
) -> bool:
    """Whether nothing but these and the function itself mentions it."""
    name = called.node.name
    known = sum(key(one.node).count(repr(name)) for one in (called, *callers))
    return change.file.data.count(name.encode()) <= known and project.mentioning(name) == [change.file.path]


def _entry(
    change: ModuleChange,
    definition: ChangedDefinition,
    chain: Sequence[Function],
    near: Sequence[ast.AST],
    lines: list[int],
) -> TrialPlan:
    """A function to call: the last of `chain`, which starts with the outermost."""
    function = chain[-1]
    names = [arg.arg for arg in parameters_of(function)]
    decorators = {getattr(decorator, "id", "") for decorator in function.decorator_list}
    is_method = bool(definition.classes and len(chain) == 1 and "staticmethod" not in decorators)
    is_method &= bool(names and _RECEIVER.search(names[0]))  # a metaclass may make it static
    close, own = list(walk(near)), list(walk(function.body))
    feeding = _feeding(close, own)
    old = {node.attr for node in own if isinstance(node, ast.Attribute)}
    named = [node.attr for node in (*close, *own) if isinstance(node, ast.Attribute) and node.attr in old]
    statements = {id(node.value) for node in own if isinstance(node, ast.Expr)}
    return {
        "path": change.file.path,
        "line": function.lineno,
        "outer": definition.node.lineno,
        "names": definition.names,
        "inner": [inner.name for inner in chain[1:]],
        "lines": lines,
        "first": function.body[0].lineno,
        "last": function.end_lineno,
        "public": _is_public(change, definition),
        "asks": "hasattr" in read_names(function.body),  # so it expects objects of any type
        "expected": [],
        "parameters": names,
        "starred": [arg.arg for arg in (function.args.vararg, function.args.kwarg) if arg],
        "receiver": names[0] if is_method and (function.args.posonlyargs or function.args.args) else None,
        "takes_class": "classmethod" in decorators or function.name in ("__new__", "__init_subclass__"),
        "hints": {a.arg: ast.unparse(a.annotation) for f in chain for a in parameters_of(f) if a.annotation},
        "near": sorted({node.id for node in (*close, *feeding) if isinstance(node, ast.Name)}),
        "attributes": list(dict.fromkeys(named)),
        "parts": list(dict.fromkeys(_parts([*close, *feeding, *own])))[:_MAX_PARTS],
        "constants": _constants(change, [*close, *feeding, *own])
        + [_BEYOND_FLOATS] * any(map(_makes_floats, close)),
        "globals": list(dict.fromkeys(node.id for node in (*close, *own) if isinstance(node, ast.Name))),
        "patterns": list(dict.fromkeys(_patterns([*close, *own]))),
        "caught": [kind for kinds in _caught(function) for kind in kinds],
        "kinds": list(_kinds([*close, *own])),
        "sends": any(isinstance(node, ast.Yield) and id(node) not in statements for node in own),
    }


def _is_public(change: ModuleChange, definition: ChangedDefinition) -> bool:
    """A method that several classes define is their interface, whatever its name."""
    *owners, name = definition.names
    namesakes = (one for one in definitions_in(change.file.module.body) if one.node.name == name)
    is_shared = len({tuple(one.names) for one in namesakes if one.classes}) > 1
    return not any(map(is_private, owners)) and (not is_private(name) or (is_shared and bool(owners)))


def _feeding(close: list[ast.AST], own: list[ast.AST]) -> list[ast.AST]:
    """The code that gives their values to the variables in the change."""
    names = read_names(close)
    givers = (node for node in own if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr))
    return list(walk(node for node in givers if bound_names([node]) & names))


def _caught(function: Function) -> list[list[str]]:
    """What each `try` catches."""
    tries = (node.handlers for node in walk(function.body) if isinstance(node, ast.Try) and node.handlers)
    return [
        [ast.unparse(one.type) if one.type else "BaseException" for one in handlers] for handlers in tries
    ]


def _kinds(nodes: list[ast.AST]) -> Iterator[tuple[str, str]]:
    """What the code tests the class of, and against which."""
    for node in nodes:
        match node:
            case ast.Call(func=ast.Name(id="isinstance"), args=[subject, kinds]):
                yield ast.unparse(subject), ast.unparse(kinds)


def _makes_floats(node: ast.AST) -> bool:
    return isinstance(node, ast.Div) or type(getattr(node, "value", None)) is float


def _patterns(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        match node:
            case ast.Call(
                func=ast.Attribute(value=ast.Name(id="re")), args=[ast.Constant(value=str(text)), *_]
            ):
                yield text


def _parts(nodes: list[ast.AST]) -> Iterator[str]:
    """The attributes and keys that the code reads. Those that it calls are mostly methods, and come last."""
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    for node in nodes:
        match node:
            case ast.Attribute(attr=name, ctx=ast.Load()) if id(node) not in called:
                yield name
            case ast.Constant(value=str(name)) if name.isidentifier():
                yield name
    yield from (node.attr for node in nodes if isinstance(node, ast.Attribute) and id(node) in called)


def _constants(change: ModuleChange, nodes: list[ast.AST]) -> list[str]:
    """Those in the code, and in the module's constants that it names."""
    found = []
    for node in nodes:
        assigned = change.file.names.bound.get(node.id, ()) if isinstance(node, ast.Name) else ()
        for part in (
            node,
            *list(walk(s for s in assigned if isinstance(s, ast.Assign | ast.AnnAssign)))[:12],
        ):
            if (
                isinstance(part, ast.Constant)
                and type(part.value) in (str, bytes, int, float)
                and part.value != ""
            ):
                found.append(ast.unparse(part))
    return [text for text in dict.fromkeys(found) if len(text) < 40][:_MAX_CONSTANTS]


def _additions(change: ModuleChange, goals: Goals) -> Iterator[TrialPlan]:
    """The imports, constants and functions that the new side of a function may need."""
    for statements in change.statements:
        owners = [owner.name for owner in statements.classes]
        known = bound_names(statements.classes[-1].body) if owners else set(change.file.names.bound)
        for node in statements.new:
            if bound_names([node]) - known or isinstance(node, ast.Import):
                added = next((definition for definition in change.added if definition.node is node), None)
                source = instrumented_addition(added, goals) if added else ast.unparse(node)
                yield {"path": change.file.path, "owners": owners, "source": source}
