"""The source of a changed function, with calls that report what its inputs reach, and with its mutants."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import Factory, define

from prc.languages.python.behaviour.changes import ChangedDefinition, ChangedFunction
from prc.languages.python.behaviour.mutants import is_literal, mutants_of, tokens_of
from prc.languages.python.behaviour.regions import Loop, RegionSide, regions_of
from prc.languages.python.behaviour.trees import Block, blocks_of, bound_names, key, rebuilt, walk

_MAX_MUTANTS = 16
_ARRANGE = ("sorted", "set", "frozenset")  # which do more than give another type
_SINGLE = ast.Starred | ast.Slice | ast.FormattedValue  # what cannot be the argument of a call


@define
class Goals:
    """What the inputs for one fix must do. Places are numbered across its functions and sides."""

    places: list[int] = Factory(list)  # where the old side comes to a change
    goals: list[tuple[int, bool | None]] = Factory(list)  # to be reached, or to be seen with that truth
    mutants: list[tuple[str, int]] = Factory(list)  # the side and the place of each
    count: int = 0

    def place(self, *truths: bool | None) -> int:
        """A new one, with its goals."""
        self.count += 1
        self.goals += [(self.count, truth) for truth in truths]
        return self.count


def instrumented(function: ChangedFunction, goals: Goals) -> dict[str, str]:
    """Each side, inside its classes so that it compiles as it does in its module."""
    regions = regions_of(function.old.node, function.new.node, split=True)
    (span,) = regions_of(function.old.node, function.new.node, split=False)
    old, new = ([node for region in regions for node in region[at].statements] for at in (0, 1))
    expressions = _differing_expressions(list(span.old.statements), list(span.new.statements))
    live = sorted(
        (span.old.live() | span.new.live()) & bound_names([*span.old.statements, *span.new.statements])
    )
    sources = {}
    for at, (side, own, other) in enumerate((("old", old, new), ("new", new, old))):
        marker = _Marker(function[at], side, own, other, goals)
        for region in regions if side == "old" else ():
            goals.places.append(goals.place())
            marker.put(region.old, _statement("at", goals.count), at_end=False)
        marker.same = {id(pair[at]) for pair in expressions}
        if not (span.old.is_last or span.new.is_last):
            marker.put(
                span[at], _statement("leave", ast.parse("locals()", mode="eval").body, *live), at_end=True
            )
        sources[side] = _in_classes(marker.function(), function[at].classes)
    return sources


def instrumented_addition(definition: ChangedDefinition, goals: Goals) -> str:
    """A function that only the new side has. The inputs must reach all of it."""
    marker = _Marker(definition, "new", definition.node.body, (), goals)
    return _in_classes(marker.visit(definition.node), ())


class _Marker:
    """Copies one side, putting in the calls."""

    def __init__(
        self, definition: ChangedDefinition, side: str, own: Block, other: Block, goals: Goals
    ) -> None:
        self._node, self._side, self._goals = definition.node, side, goals
        self._tokens = (tokens_of(own), tokens_of(other)) if other or side == "old" else None
        common = set(map(key, walk(other)))
        self._changed = {id(node) for node in walk(own) if key(node) not in common}
        self._conditions = set(_conditions(self._node))
        self._needed = {
            id(part) for node in walk(own) if id(node) in self._changed for part in self._parts(node)
        }
        self._operands = {  # with the place of their comparison, their position, and whether it has changed
            id(part): (place, at, id(node) in self._changed)
            for node in walk([self._node])
            if isinstance(node, ast.Compare) and not isinstance(node.ops[0], ast.Is | ast.IsNot)
            for place in [goals.place()]
            for at, part in enumerate((node.left, *node.comparators))
        }
        self._before: dict[int, list[ast.stmt]] = defaultdict(list)
        self._after: dict[int, list[ast.stmt]] = defaultdict(list)
        self.same: set[int] = set()

    def put(self, side: RegionSide, statement: ast.stmt, at_end: bool) -> None:
        """Add a statement before or after the changed ones, or where they would be."""
        _, block, end = side.levels[-1]
        position = end if at_end else end - len(side.statements)
        if position < len(block):
            self._before[id(block[position])].insert(0 if at_end else len(block), statement)
        else:
            self._after[id((block or self._node.body)[-1])].append(statement)

    def function(self) -> Any:
        """The whole copy."""
        copy = self.visit(self._node)
        copy.decorator_list, copy.type_params = [], []
        return copy

    def visit(self, node: Any) -> Any:
        """The copy of one node."""
        if isinstance(node, ast.pattern):
            return node
        if isinstance(node, ast.JoinedStr):
            return self._expression(node, rebuilt(node, self._field))
        copy = rebuilt(node, lambda part: part if isinstance(part, ast.stmt) else self.visit(part))
        for name in ("body", "orelse", "finalbody"):
            if isinstance(block := getattr(node, name, None), list) and block:
                setattr(copy, name, [_statement("at", self._goals.place()), *self._block(block)])
        if id(node) in self._changed and isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            copy.func.value = _call("receiver", copy.func.value, node.func.attr)
        is_value = isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        is_index = isinstance(node, ast.Tuple) and any(isinstance(part, ast.Slice) for part in node.elts)
        return (
            self._expression(node, copy) if is_value and not (isinstance(node, _SINGLE) or is_index) else copy
        )

    def _field(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.FormattedValue):
            return ast.FormattedValue(self.visit(node.value), node.conversion, node.format_spec)
        return node

    def _parts(self, node: ast.AST) -> Iterator[ast.AST]:
        """Those of a changed node that may or may not run, and so must be seen to."""
        if isinstance(node, ast.stmt):
            yield node
            yield from (block[0] for block in blocks_of(node).values())
        if (
            isinstance(node, ast.For | ast.AsyncFor) and id(node.iter) in self._changed
        ):  # it may be less lazy now
            yield from (part for part in walk(node.body, Loop) if isinstance(part, ast.Break | ast.Return))
        if isinstance(node, ast.expr):
            optional = [getattr(node, name, None) for name in ("body", "orelse", "elt", "value")]
            parts = (*optional, *getattr(node, "values", ())) if not isinstance(node, ast.JoinedStr) else ()
            if isinstance(node, ast.Lambda | ast.IfExp | ast.BoolOp) or hasattr(node, "generators"):
                yield from (part for part in parts if part and id(part) in self._changed)

    def _block(self, block: Block) -> Iterator[ast.stmt]:
        for node in block:
            yield from self._before[id(node)]
            if id(node) in self._needed:
                yield _statement("at", self._goals.place(None))
            copy = self.visit(node)
            if not isinstance(getattr(node, "value", None), ast.Constant) or not isinstance(node, ast.Expr):
                for _, switch, _ in self._mutants(node):
                    copy = ast.If(switch, [ast.Pass()], [copy])
            yield copy
            yield from self._after[id(node)]

    def _expression(self, node: ast.expr, copy: ast.expr) -> ast.expr:
        mutants = self._mutants(node)
        for _, switch, mutant in mutants:
            copy = ast.IfExp(switch, mutant, copy)
        both = (True, False) if id(node) in self._changed and not isinstance(node, ast.Constant) else ()
        if id(node) in self._conditions:
            if mutants and isinstance(node, ast.Call):  # it may only convert, as `len` does
                copy = _call("see_type", mutants[0][0], copy)
            copy = _call("test", self._goals.place(*both), copy)
        elif both and isinstance(node, ast.Compare):
            copy = _call("at", self._goals.place(*both), copy)
        if id(node) in self._needed:
            copy = _call("at", self._goals.place(None), copy)
        is_arranged = isinstance(node, ast.Call) and getattr(node.func, "id", "") in _ARRANGE
        copy = _call("see", mutants[0][0], copy, is_arranged) if mutants else copy
        copy = _call("operand", *self._operands[id(node)], copy) if id(node) in self._operands else copy
        return _call("same", copy) if id(node) in self.same else copy

    def _mutants(self, node: ast.AST) -> list[tuple[int, ast.Call, Any]]:
        """The place of each, the test of whether it is switched on, and the mutant itself."""
        if id(node) not in self._changed or self._tokens is None:
            return []
        found, place = [], self._goals.place()
        for mutant in mutants_of(node, *self._tokens)[: max(_MAX_MUTANTS - len(self._goals.mutants), 0)]:
            found.append((place, _call("is_on", place, len(self._goals.mutants)), mutant))
            self._goals.mutants.append((self._side, place))
        return found


def _conditions(function: ast.AST) -> Iterator[int]:
    """The ids of the expressions of which only the truth matters."""
    pending: list[ast.AST] = []
    for node in walk([function]):
        match node:
            case (
                ast.If(test=test) | ast.While(test=test) | ast.IfExp(test=test) | ast.UnaryOp(ast.Not(), test)
            ):
                pending.append(test)
            case ast.comprehension(ifs=tests):
                pending += tests
    for node in pending:
        yield id(node)
        pending += node.values if isinstance(node, ast.BoolOp) else []


def _differing_expressions(old: Any, new: Any, whole: bool = True) -> list[tuple[ast.AST, ast.AST]]:
    """The smallest expressions that hold the changes, and whose values are used as a whole."""
    is_pair = whole and all(isinstance(one, ast.expr) and not isinstance(one, _SINGLE) for one in (old, new))
    own = [(old, new)] if is_pair else []
    if type(old) is not type(new) or not isinstance(old, list | ast.AST):
        return own
    before, after = (dict(enumerate(s) if isinstance(s, list) else ast.iter_fields(s)) for s in (old, new))
    if isinstance(old, ast.JoinedStr) or is_literal(old) or len(before) != len(after):
        return own
    differing = {
        name: (before[name], after[name]) for name in before if key(before[name]) != key(after[name])
    }
    parts = [_differing_expressions(*pair, _is_whole(old, name)) for name, pair in differing.items()]
    was, now = ({key(pair[at]) for part in parts for pair in part} for at in (0, 1))
    is_parallel = all(parts) and was.isdisjoint(now) and (not parts[1:] or len(set(map(_shape, parts))) == 1)
    return [pair for part in parts for pair in part] if is_parallel else own


def _is_whole(owner: object, field: object) -> bool:
    return not isinstance(owner, ast.Attribute | ast.Subscript | ast.Starred) and field != "func"


def _shape(pairs: list[tuple[ast.AST, ast.AST]]) -> frozenset[object]:
    """What an edit drops and adds. Edits that differ in this may make up for one another."""
    old, new = (tokens_of(pair[at] for pair in pairs) for at in (0, 1))
    return frozenset((old - new) + (new - old))


def _call(method: str, *args: Any) -> ast.Call:
    given = [arg if isinstance(arg, ast.expr) else ast.Constant(arg) for arg in args]
    return ast.Call(ast.Attribute(ast.Name("__prc__", ast.Load()), method, ast.Load()), given, [])


def _statement(method: str, *args: Any) -> ast.stmt:
    return ast.Expr(_call(method, *args))


def _in_classes(node: ast.stmt, classes: Sequence[ast.ClassDef]) -> str:
    for owner in reversed(classes):
        node = ast.ClassDef(name=owner.name, bases=[], keywords=[], body=[node], decorator_list=[])
    return "from __future__ import annotations\n" + ast.unparse(ast.fix_missing_locations(node))
