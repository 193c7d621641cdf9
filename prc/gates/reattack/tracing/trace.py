"""Follow every path through a function, and list what it does."""

import ast
from collections.abc import Sequence

from attrs import evolve

from prc.gates.reattack.tracing import aliases, folding
from prc.gates.reattack.tracing.expressions import ExpressionTracer
from prc.gates.reattack.tracing.facts import implied, outcomes, validated
from prc.gates.reattack.tracing.machine import PathEnd, PathState
from prc.gates.reattack.tracing.sources import TOP, CodeUnit
from prc.gates.reattack.tracing.values import (
    NONE,
    TracedValue,
    const,
    either,
    element,
    is_call,
    list_of,
    make,
    truth,
)

_STOPS = r"(flask\.)?abort|(sys\.|os\._)?exit|panic|process\.exit"
_ANY_ERROR = TracedValue("name", "BaseException")
_HANDLER_EVENTS = 50  # how many of a handler's events are searched for its calls


class Trace(ExpressionTracer):
    """The events of the functions that it is asked to follow, and the statements that they can reach."""

    def follow(self, unit: CodeUnit) -> None:
        """Trace a function or a file's top level, and the closures in it that it does not call itself."""
        self._entry, self._state, self._filters, self._outer = unit, PathState(), frozenset(), {}
        if unit.owner == TOP:
            self._load(unit.path)
        else:
            node = self._sources.module(unit.path).functions[unit.owner]
            self._enter(self._define(unit.path, node), None)
        while self._closures:
            closure = self._closures.pop()
            if id(self._definitions[closure.name].node) not in self.called:
                self._state = PathState()
                self._enter(closure, None)

    def _merge(self, states: Sequence[PathState]) -> bool:
        """Go on where these paths meet, and return whether there is any."""
        if len(states) == 1:
            self._state = states[0]
        elif states:
            facts = frozenset.intersection(*(state.facts for state in states))
            self._state = PathState(self._merged_names(states), facts, validated(facts))
        return bool(states)

    def _merged_names(self, states: Sequence[PathState]) -> dict[str, TracedValue]:
        """A name that the paths disagree on holds any of its values, each as its own path validated it."""
        first = states[0].names
        agreed = {name for name in first if all(state.names.get(name) is first[name] for state in states)}
        names: dict[str, TracedValue] = {}
        for state in states:
            self._spend(len(state.names) // 2)
            for name, value in state.names.items():
                if name not in agreed:
                    value = state.valid.get(value, value)
                names[name] = value if names.get(name, value) is value else either(names[name], value)
        return names

    def _branch(self, state: PathState, body: Sequence[ast.stmt]) -> list[PathState]:
        """Follow a block from a state. The result is the state at its end, if that can be reached."""
        self._state = state
        return [self._state] if self._block(body) else []

    # Statements. Each returns whether the next one can run.

    def _block(self, body: Sequence[ast.stmt]) -> bool:
        for node in body:
            self._spend(4)
            self.reached.add(id(node))
            self._line = node.lineno
            if not self._statement(node):
                return False
        return True

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.If():
                return self._if(node)
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node)
            case ast.Try() | ast.TryStar():
                return self._try(node)
            case ast.With() | ast.AsyncWith():
                return self._with(node)
            case ast.Match():
                return self._match(node)
            case ast.Return():
                value = self._value(node.value)
                self._frame.endings.append(PathEnd(value, self._state))
                if len(self._frames) == 1:
                    self._emit("<return>", NONE, value)
                return False
            case ast.Raise():
                self._value(node.exc)
                return False
            case ast.Break() | ast.Continue():
                self._frame.jumps.append(self._state)
                return False
            case ast.Expr():
                value = self._value(node.value)
                if is_call(value, r".*\.relative_to"):  # it raises unless it holds
                    self._state = self._fork(frozenset({value}))
                return not is_call(value, _STOPS)
            case ast.Assert():
                self._emit("<assert>", NONE, *implied(self._value(node.test), True))
            case _:
                self._declare(node)
        return True

    def _declare(self, node: ast.stmt) -> None:
        path = self._frame.path
        match node:
            case ast.Import() | ast.ImportFrom():
                for name, value in _imports(node).items():
                    self._set(name, value)
            case ast.Assign() | ast.AnnAssign() if node.value:
                value = self._value(node.value)
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self._assign(target, value)
            case ast.AugAssign():
                old = self._value(node.target)
                new = folding.binary(node.op, old, self._value(node.value))
                self._assign(node.target, aliases.changed(old, new, self._variable(node.target)))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                is_closure = not self._sources.module(path).owner_of(node)
                self._set(node.name, self._value(node) if is_closure else self._define(path, node))
            case ast.ClassDef():
                self._class(node)

    def _class(self, node: ast.ClassDef) -> None:
        """What its body defines is known outside as `Class.name`."""
        outer = self._state.names
        self._branch(self._fork(), node.body)
        own = {f"{node.name}.{k}": v for k, v in self._state.names.items() if outer.get(k) is not v}
        self._state = evolve(self._state, names=outer | own | {node.name: TracedValue("name", node.name)})
        self._line = node.lineno
        self._emit("<class>", NONE, *map(self._value, node.bases))

    def _if(self, node: ast.If) -> bool:
        test, line = self._value(node.test), self._line
        bodies = {True: node.body, False: node.orelse}
        starts = {outcome: self._fork(implied(test, outcome)) for outcome in outcomes(test)}
        ends = {outcome: self._branch(start, bodies[outcome]) for outcome, start in starts.items()}
        alive = self._merge([state for found in ends.values() for state in found])
        for outcome, found in ends.items():
            if len(ends) == 2 and not found:
                self._line = line
                self._emit("<guard>", const(_raises(bodies[outcome])), *implied(test, not outcome))
        return alive

    def _match(self, node: ast.Match) -> bool:
        subject = self._value(node.subject)
        unmatched, ends = self._state, []
        for case in node.cases:
            self._state = unmatched
            self._state = self._fork()
            for name in _captures(case.pattern):
                self._set(name, make("op", "item", subject))
            ends += self._branch(self._state, case.body)
        return self._merge([unmatched, *ends])

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> bool:
        if isinstance(node, ast.While):
            subject = self._value(node.test)
            never_runs = truth(subject) is False
        else:
            subject = self._value(node.iter)
            never_runs = getattr(node.iter, "elts", None) == []
        if never_runs:
            return self._block(node.orelse)
        jumps, first = self._frame.jumps, len(self._frame.jumps)
        with self._quietly():  # the first round finds what one item leaves for the next
            self._round(node, subject)
        facts = self._round(node, subject)
        inner = [n for statement in node.body for n in ast.walk(statement)]
        self._spend(len(inner) // 8)
        if facts is not None and not any(isinstance(n, ast.Continue | ast.Break) for n in inner):
            self._state = self._fork(facts)  # they were checked for every item
        own, jumps[first:] = jumps[first:], []
        if node.orelse:
            self._block(node.orelse)
            self._merge([self._state, *own])  # `break` skips that block
        return True

    def _round(
        self, node: ast.For | ast.AsyncFor | ast.While, items: TracedValue
    ) -> frozenset[TracedValue] | None:
        """Follow a loop's body, which may also not run. Return the facts at its end, if that is reached."""
        before, first = self._state, len(self._frame.jumps)
        self._state = self._fork()
        self._assign(getattr(node, "target", None), element(items))
        facts = self._state.facts if self._block(node.body) else None
        self._merge([before, self._state, *self._frame.jumps[first:]])
        return facts

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        before, first = self._state, len(self._frame.assigned)
        ends = self._branch(self._fork(), [*node.body, *node.orelse])
        self._merge([before, self._state])
        caught = self._after_any(self._state, self._frame.assigned[first:])
        for handler in node.handlers:
            self._state = caught
            ends += self._handler(handler)
        alive = self._merge(ends)
        if node.finalbody and isinstance(node.finalbody[-1], ast.Return | ast.Break | ast.Continue):
            self._emit("<except>", const(False), _ANY_ERROR)  # such a jump drops the error
        return self._block(node.finalbody) and alive

    def _handler(self, handler: ast.ExceptHandler) -> list[PathState]:
        start = len(self.events)
        types = self._value(handler.type) if handler.type else _ANY_ERROR
        self.reached.add(id(handler))
        ends = self._branch(self._fork(), handler.body)
        names = [event.name for event in self.events[start : start + _HANDLER_EVENTS]]
        calls = [const(name) for name in names if name and not name.endswith((">", "="))]
        self._line = handler.lineno
        self._emit("<except>", const(not ends and _raises(handler.body)), types, *calls)
        return ends

    def _with(self, node: ast.With | ast.AsyncWith) -> bool:
        suppressed = []
        for part in node.items:
            value = self._value(part.context_expr)
            if is_call(value, r"contextlib\.suppress"):
                self._emit("<except>", const(False), list_of(*value.parts[1:]))
                suppressed = [self._fork()]
            self._emit("<with>", NONE, value)
            self._assign(part.optional_vars, value)
        first = len(self._frame.assigned)
        ends = self._branch(self._state, node.body)
        return self._merge(
            [*(self._after_any(state, self._frame.assigned[first:]) for state in suppressed), *ends]
        )


def _raises(body: Sequence[ast.stmt]) -> bool:
    """Whether a block that goes no further ends in an error: by `raise`, or by a call such as `abort`."""
    return isinstance(body[-1], ast.Raise | ast.Expr)


def _captures(pattern: ast.pattern) -> list[str]:
    """The names that a `case` binds."""
    names = (getattr(part, "name", None) or getattr(part, "rest", None) for part in ast.walk(pattern))
    return list(filter(None, names))


def _imports(node: ast.Import | ast.ImportFrom) -> dict[str, TracedValue]:
    """The names that the statement binds. What is relative starts with one dot, whatever its level."""
    found = {}
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            source = "." * bool(node.level) + f"{node.module or ''}.{alias.name}".lstrip(".")
            found[alias.asname or alias.name] = folding.named(source)
        else:
            source = alias.name if alias.asname else alias.name.partition(".")[0]
            found[alias.asname or source] = folding.named(source)
    return found
