"""Give each expression a symbolic value, and assign values to names, fields and items."""

import abc
import ast
import itertools
from typing import Any

from prc.gates.reattack.tracing import aliases, folding
from prc.gates.reattack.tracing.calls import CallTracer
from prc.gates.reattack.tracing.facts import implied, outcomes
from prc.gates.reattack.tracing.machine import MAX_DEPTH, PathState
from prc.gates.reattack.tracing.sources import SELVES
from prc.gates.reattack.tracing.values import (
    NONE,
    TracedValue,
    const,
    dotted,
    either,
    element,
    list_of,
    make,
    many,
    operate,
    options,
    text,
)


class ExpressionTracer(CallTracer, abc.ABC):
    """The layer of `Trace` that evaluates."""

    def _value(self, node: Any) -> TracedValue:
        self._spend(1)
        value = self._leaf(node) or self._operation(node) or self._collection(node) or self._opaque(node)
        value = aliases.current(value, self._variable(node))
        return self._state.valid.get(value, value) if self._state.valid else value

    def _leaf(self, node: Any) -> TracedValue | None:
        match node:
            case None:
                return NONE
            case ast.Constant():
                return folding.literal(node.value)
            case ast.Name():
                return self._name(node.id)
            case ast.Attribute():
                return self._attribute(self._value(node.value), node.attr)
            case ast.Lambda() | ast.FunctionDef() | ast.AsyncFunctionDef():
                value = self._define(self._frame.path, node, self._frame.prefix, self._state.names)
                if not self._quiet:
                    self._closures.append(value)
                return value
            case ast.Call():
                return self._call(node)
            case ast.Await() | ast.FormattedValue():
                return self._value(node.value)
            case ast.NamedExpr():
                self._assign(node.target, value := self._value(node.value))
                return value
            case ast.Yield():
                self._frame.yields.append(self._value(node.value))
                self._filters = self._state.facts
                return NONE
        return None

    def _name(self, name: str) -> TracedValue:
        found = self._state.names.get(name) or self._global(self._frame.path, name)
        if found is None:
            return folding.named(name)
        if name in self._outer:
            return either(found, self._outer[name])
        return self._imported(found.name) if found.kind == "name" else found

    def _attribute(self, owner: TracedValue, name: str) -> TracedValue:
        if owner.kind == "input" and owner.name in SELVES:
            return self._state.names.get(f"self.{name}") or self._field(name) or folding.member(owner, name)
        if owner.kind in ("name", "call"):  # perhaps a class of this file, or an instance of one
            full = f"{owner.name}.{name}"
            if own := self._state.names.get(full) or self._global(self._frame.path, full):
                return own
            if owner.kind == "name":
                return self._imported(full)
        return folding.member(owner, name)

    def _field(self, name: str) -> TracedValue | None:
        """What the class and its methods assign to `self.name`, if all of that is known."""
        frame = self._frame
        in_class = self._global(frame.path, frame.prefix + name)
        stores = self._sources.module(frame.path).fields.get(frame.prefix + name, [])
        is_nested = sum(other is frame for other in self._frames) > 1  # in the search for another field
        if is_nested or len(self._frames) > MAX_DEPTH:
            return None if stores else in_class
        found = [in_class] if in_class else []
        for method, stored in stores:
            with self._quietly(), self._inside(frame, PathState()):
                self._bind(method.args, None)
                value = self._value(stored)
            found.append(
                self._fields.setdefault(id(stored), value) if value.kind in ("list", "dict") else value
            )
        return either(*found) if found and all(map(_is_settled, found)) else None

    def _operation(self, node: Any) -> TracedValue | None:
        match node:
            case ast.BinOp():
                return folding.binary(node.op, self._value(node.left), self._value(node.right))
            case ast.BoolOp():
                name = "and" if isinstance(node.op, ast.And) else "or"
                return operate(name, *map(self._value, node.values))
            case ast.UnaryOp(op=ast.Not()):
                return operate("not", self._value(node.operand))
            case ast.Compare():
                sides = itertools.pairwise([self._value(side) for side in (node.left, *node.comparators)])
                tests = [folding.compared(op, *pair) for op, pair in zip(node.ops, sides, strict=True)]
                return tests[0] if len(tests) == 1 else operate("and", *tests)
            case ast.IfExp():
                return self._conditional(node)
            case ast.Subscript():
                return self._note_lookup(folding.item(self._value(node.value), self._value(node.slice)))
        return None

    def _conditional(self, node: ast.IfExp) -> TracedValue:
        test = self._value(node.test)
        before, found = self._state, []
        for outcome in outcomes(test):
            self._state = self._fork(implied(test, outcome))
            found.append(self._value(node.body if outcome else node.orelse))
            self._state = before
        return make("pick", "if", either(*found), test)

    def _collection(self, node: Any) -> TracedValue | None:
        match node:
            case ast.JoinedStr():
                return text(*map(self._value, node.values), const(""))
            case ast.List() | ast.Tuple() | ast.Set():
                return list_of(*self._items(node.elts))
            case ast.Dict():
                return self._dict(node)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                return self._comprehension(node)
        return None

    def _dict(self, node: ast.Dict) -> TracedValue:
        pairs: list[TracedValue] = []
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            value, key = self._value(value_node), self._value(key_node)
            pairs += [make("pair", _known(key), value)] if key_node else folding.pairs(value)
        return make("dict", "", *pairs)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp) -> TracedValue:
        before = self._state
        for loop in node.generators:
            self._state = self._fork()
            self._assign(loop.target, element(self._value(loop.iter)))
            for test in loop.ifs:
                self._state = self._fork(implied(self._value(test), True))
        item = self._value(node.elt)
        self._filters, self._state = self._state.facts, before
        return list_of(many(item))

    def _opaque(self, node: ast.AST) -> TracedValue:
        """Of any other expression, only what it is made of is known."""
        children = (n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr | ast.comprehension))
        return make("op", type(node).__name__, *map(self._value, children))

    def _assign(self, target: Any, value: TracedValue) -> None:
        match target:
            case ast.Name():
                self._set(target.id, value)
                if self._frame.node is None:  # a global may be a setting, as `DEBUG` is
                    self._emit(target.id + "=", NONE, value)
            case ast.Tuple() | ast.List():
                self._unpack(target.elts, value)
            case ast.Dict():  # JavaScript's `{key: part} = value`
                for key, part in zip(target.keys, target.values, strict=True):
                    self._assign(part, folding.item(value, self._value(key)))
            case ast.Attribute() | ast.Subscript():
                self._store(target, value)

    def _unpack(self, targets: list[ast.expr], value: TracedValue) -> None:
        past_star = False  # from there on, a target may get any item
        for index, target in enumerate(targets):
            if isinstance(target, ast.Starred):
                self._assign(target.value, list_of(many(element(value))))
                past_star = True
            else:
                self._assign(target, element(value) if past_star else folding.item(value, const(index)))

    def _store(self, target: ast.Attribute | ast.Subscript, value: TracedValue) -> None:
        owner = self._value(target.value)
        key = target.attr if isinstance(target, ast.Attribute) else _known(self._value(target.slice))
        if (kind := options(owner)[0].kind) == "dict":
            pairs = owner.parts if owner.kind == "dict" else folding.pairs(owner)
            self._change(target.value, owner, make("dict", "", *pairs, make("pair", key, value)))
        elif kind == "list":
            self._change(target.value, owner, make("op", "changed", owner, value))
        elif dotted(owner) == "self":
            self._set(f"self.{key}", value)
        self._emit(f"{dotted(owner)}.{key or '<computed>'}=", owner, value)


def _known(key: TracedValue) -> object:
    return key.name if key.kind == "const" else None


def _is_settled(stored: TracedValue) -> bool:
    """Whether a field's value tells what it holds later. None and an empty container are placeholders."""
    if stored.kind in ("input", "list", "dict"):
        return bool(stored.parts)
    return stored.kind in ("const", "call", "function") and stored != NONE
