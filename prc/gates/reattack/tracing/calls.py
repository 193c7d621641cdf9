"""Follow calls: into the project's own functions, through well-known ones, or else as events."""

import abc
import ast
import re
from collections.abc import Sequence
from typing import Any

from attrs import evolve

from prc.gates.reattack.tracing import folding
from prc.gates.reattack.tracing.machine import MAX_DEPTH, Frame, PathEnd, TraceMachine
from prc.gates.reattack.tracing.sources import SELVES, TracedFunction
from prc.gates.reattack.tracing.values import (
    NONE,
    TracedValue,
    dotted,
    either,
    element,
    holes,
    is_op,
    list_of,
    make,
    many,
    options,
    within,
)


class CallTracer(TraceMachine, abc.ABC):
    """The layer of `Trace` that makes calls."""

    def _call(self, node: ast.Call) -> TracedValue:
        callee, args = self._value(node.func), self._items(node.args)
        for keyword in node.keywords:
            value = self._value(keyword.value)
            args += [make("pair", keyword.arg, value)] if keyword.arg else folding.pairs(value)
        self._line = getattr(node, "lineno", self._line)
        if all(method.kind == "attr" for method in options(callee)):
            self._mutate(getattr(node.func, "value", None), options(callee), args)
        written = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        return either(*(self._apply(option, args, written) for option in options(callee)))

    def _items(self, nodes: Sequence[ast.expr]) -> list[TracedValue]:
        """The values of arguments, or of a list's items, with `*` spread out."""
        items: list[TracedValue] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                items += folding.spread(self._value(node.value))
            else:
                items.append(self._value(node))
        return items

    def _mutate(self, holder: Any, methods: list[TracedValue], args: list[TracedValue]) -> None:
        """Change the object of a method that does so. `methods` has one for each thing that it may be."""
        owner, name = either(*(method.parts[0] for method in methods)), methods[0].name
        if grown := folding.appended(owner, name, args):
            self._change(holder, owner, grown)
            self._filters = self._state.facts
        elif changed := folding.mutated(owner, name, args):
            while isinstance(holder, ast.Call) and getattr(holder.func, "attr", "") == "append":
                holder = getattr(holder.func, "value", None)  # a string builder returns itself
            self._change(holder, owner, changed)
            if changed.kind == "text" and len(self._frames) > 1 and holes(list_of(*args)):
                self._emit("<unread>.append", NONE, *args)  # the builder may be the caller's

    def _apply(self, callee: TracedValue, args: list[TracedValue], written: str = "") -> TracedValue:
        """The result of a call, whose callee the source spells as `written`."""
        if callee.kind == "function":
            return self._enter(callee, args)
        name = dotted(callee)
        if result := self._apply_indirectly(callee, name, args):
            return result
        known = folding.method(callee.parts[0], callee.name, args) if callee.kind == "attr" else None
        if known := known or folding.function(name, args):
            return self._note_lookup(known)
        self._call_back(args)
        return self._emit(name, callee, *args, disguised=name.rpartition(".")[2] != written)

    def _call_back(self, args: list[TracedValue]) -> None:
        """Find what closures assign, since the unknown function that gets them may call them with anything."""
        before = self._state
        for value in within(*(arg for arg in args if arg.kind in ("function", "pair", "dict"))):
            if value.kind == "function" and self._definitions[value.name].closure:
                with self._quietly():
                    self._enter(value, None)
                self._state = before

    def _apply_indirectly(
        self, callee: TracedValue, name: str, args: list[TracedValue]
    ) -> TracedValue | None:
        """A call that stands for another call or for a store, or None."""
        if is_op(callee, "partial"):
            function, *bound = callee.parts
            return self._apply(function, sorted([*bound, *args], key=lambda arg: arg.kind == "pair"))
        if name == "map" and len(args) == 2:
            return list_of(many(self._apply(args[0], [element(args[1])])))
        if name == "setattr" and len(args) == 3:
            owner, key, value = args
            field = key.name if key.kind == "const" else "<computed>"
            return self._emit(f"{dotted(owner)}.{field}=", owner, value)
        indirect = re.fullmatch(r"(.+)\.(call|apply)", name)  # JavaScript's, which take `this` first
        if indirect and callee.kind == "name" and not self._frame.path.endswith(".py"):
            rest = list(folding.spread(args[1])) if indirect[2] == "apply" and args[1:] else args[1:]
            return self._apply(folding.named(indirect[1]), rest)
        return None

    def _note_lookup(self, value: TracedValue) -> TracedValue:
        """List the event `<lookup>` if data selected the value from a fixed table."""
        if value.kind == "pick":
            self._emit("<lookup>", NONE, value)
        return value

    def _enter(self, function: TracedValue, args: list[TracedValue] | None) -> TracedValue:
        """Follow a function with these arguments, or with None as anyone may call it."""
        path, prefix, node, closure, assigned, since = self._definitions[function.name]
        if any(frame.node is node for frame in self._frames):
            return make("op", "recursion", *args or [])
        if len(self._frames) > MAX_DEPTH:
            return self._emit(f"<unread>.{getattr(node, 'name', '')}", NONE, *args or [])
        if args is not None and not self._quiet:
            self.called.add(id(node))
        frame = Frame(path, prefix, node)
        self._spend(len(closure) // 8)
        start = self._after_any(evolve(self._state, names=closure), assigned[since:])
        around = {*start.names, *self._globals.get(path, ())}
        with self._inside(frame, start):
            self._bind(node.args, args)
            if not isinstance(node, TracedFunction):  # a lambda
                frame.endings.append(PathEnd(self._value(node.body), self._state))
            elif self._block(node.body):
                frame.endings.append(PathEnd(NONE, self._state))
        for name, value in _assigned_outside(frame, around):
            self._outer[name] = either(self._outer.get(name, value), value)
        return self._result(frame)

    def _result(self, frame: Frame) -> TracedValue:
        """What a function gave. The caller learns what holds however it returned."""
        if frame.yields:
            return list_of(many(*frame.yields))
        if not frame.endings:
            return make("call", "exit")
        shown = frozenset.intersection(*(ending.state.facts for ending in frame.endings))
        self._state = self._fork(shown - self._state.facts)
        return either(*(ending.value for ending in frame.endings))

    def _bind(self, spec: ast.arguments, args: list[TracedValue] | None) -> None:
        """Give each parameter its argument or its default. One that may get anything is an input."""
        names = self._state.names
        plain = [arg for arg in args or [] if arg.kind != "pair"]
        keywords = {arg.name: arg for arg in args or [] if arg.kind == "pair"}
        positional = [*spec.posonlyargs, *spec.args]
        defaults: list[Any] = [None] * (len(positional) - len(spec.defaults))
        defaults += [*spec.defaults, *spec.kw_defaults]
        for index, (parameter, node) in enumerate(zip(positional + spec.kwonlyargs, defaults, strict=True)):
            name, default = parameter.arg, [self._value(node)] if node else []
            if args is None or (index == 0 and name in SELVES):
                names[name] = make("input", name, *default)
            elif plain and index < len(positional):
                names[name] = plain.pop(0)
            elif name in keywords:
                names[name] = keywords.pop(name).parts[0]
            elif default and None not in keywords:  # the key None stands for an unknown `**`
                names[name] = default[0]
            else:
                names[name] = make("input", name, *default)
        leftovers = (spec.vararg, list_of(*plain)), (spec.kwarg, make("dict", "", *keywords.values()))
        for starred, rest in leftovers:
            if starred:
                names[starred.arg] = TracedValue("input", starred.arg) if args is None else rest


def _assigned_outside(frame: Frame, around: set[str]) -> list[tuple[str, TracedValue]]:
    """What a function gave to variables that are not its own. Only Python says which those are."""
    if frame.path.endswith(".py"):
        nodes = ast.walk(frame.node) if frame.assigned else ()
        around = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
    else:
        around = around - {parameter.arg for parameter in frame.node.args.args}
    return [(name, value) for name, value in frame.assigned if name in around]
