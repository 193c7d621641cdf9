"""Follow every path through a function, and list what it does."""

import ast
from collections.abc import Sequence

from prc.gates.reattack import folding
from prc.gates.reattack.evaluate import Evaluator, State
from prc.gates.reattack.program import TOP
from prc.gates.reattack.values import (
    NONE,
    Value,
    const,
    either,
    element,
    implied,
    is_call,
    make,
    truth,
)

_STOPS = r"(flask\.)?abort|(sys\.|os\._)?exit|panic|process\.exit"


class Trace(Evaluator):
    """The events of the functions that it is asked to follow, and the statements that they can reach."""

    def follow(self, path: str, owner: str) -> None:
        """Trace a function or a file's top level, and the closures in it that it does not call itself."""
        self._entry, self._state, self._filters = (path, owner), State({}), frozenset()
        if owner == TOP:
            self._load(path)
        else:
            node = self._program.module(path).functions[owner]
            self._enter(self._define(path, "", node, {}), None)
        while self._pending:
            if id(self._functions[(closure := self._pending.pop()).name][2]) not in self.called:
                self._state = State({})
                self._enter(closure, None)

    def _merge(self, states: Sequence[State]) -> bool:
        if len(states) == 1:
            self._state = states[0]
        elif states:
            names: dict[str, Value] = {}
            for state in states:
                self._spend(len(state.names) // 2)
                for name, value in state.names.items():
                    if not all(other.names.get(name) is value for other in states):
                        value = (state.valid or {}).get(value, value)
                    names[name] = value if names.get(name, value) is value else either(names[name], value)
            facts = frozenset.intersection(*(state.facts for state in states))
            self._state = State(names, facts, folding.validated(facts))
        return bool(states)

    def _branch(self, state: State, body: Sequence[ast.stmt]) -> list[State]:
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
                self._value(node.subject)
                starts = [(self._assuming(frozenset()), case.body) for case in node.cases]
                return self._merge([self._state, *(s for start in starts for s in self._branch(*start))])
            case ast.Return():
                value = self._value(node.value)
                self._frames[-1].results.append((value, self._state))
                if len(self._frames) == 1:
                    self._emit("<return>", NONE, value)
                return False
            case ast.Raise() | ast.Break() | ast.Continue():
                self._value(getattr(node, "exc", None))
                return False
            case ast.Expr():
                value = self._value(node.value)
                if is_call(value, r".*\.relative_to"):
                    self._state = self._assuming(frozenset({value}))
                return not is_call(value, _STOPS)
            case ast.Assert():
                self._emit("<assert>", NONE, *implied(self._value(node.test), True))
            case _:
                self._declare(node)
        return True

    def _declare(self, node: ast.stmt) -> None:
        names, frame = self._state.names, self._frames[-1]
        match node:
            case ast.Import():
                for alias in node.names:
                    name = alias.name if alias.asname else alias.name.partition(".")[0]
                    names[alias.asname or name] = folding.named(name)
            case ast.ImportFrom():
                for alias in node.names:
                    names[alias.asname or alias.name] = folding.named(
                        "." * bool(node.level) + f"{node.module or ''}.{alias.name}".lstrip(".")
                    )
            case ast.Assign() | ast.AnnAssign() if node.value:
                value = self._value(node.value)
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self._assign(target, value)
            case ast.AugAssign():
                self._assign(
                    node.target, folding.binary(node.op, self._value(node.target), self._value(node.value))
                )
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                is_local = not self._owner(frame.path, node)
                names[node.name] = self._value(node) if is_local else self._define(frame.path, "", node, {})
            case ast.ClassDef():
                self._state = self._assuming(frozenset())
                self._block(node.body)
                own = {f"{node.name}.{k}": v for k, v in self._state.names.items() if names.get(k) is not v}
                self._state = self._state._replace(names=names | own | {node.name: Value("name", node.name)})
                self._line = node.lineno
                self._emit("<class>", NONE, *map(self._value, node.bases))

    def _if(self, node: ast.If) -> bool:
        test, line = self._value(node.test), self._line
        starts = {o: self._assuming(implied(test, o)) for o in (True, False) if truth(test) != (not o)}
        ends = {o: self._branch(start, node.body if o else node.orelse) for o, start in starts.items()}
        alive = self._merge([state for found in ends.values() for state in found])
        for outcome, body in ((True, node.body), (False, node.orelse)):
            if len(ends) == 2 and not ends[outcome]:
                self._line, raises = line, isinstance(body[-1], ast.Raise | ast.Expr)
                self._emit("<guard>", const(raises), *implied(test, not outcome))
        return alive

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> bool:
        head = node.test if isinstance(node, ast.While) else node.iter
        subject = self._value(head)
        if truth(subject) is False if isinstance(node, ast.While) else getattr(head, "elts", None) == []:
            return self._block(node.orelse)
        for quiet in (1, 0):  # the first round finds what one item leaves for the next
            before, self._state = self._state, self._assuming(frozenset())
            self._quiet += quiet
            self._assign(getattr(node, "target", None), element(subject))
            finished, facts = self._block(node.body), self._state.facts
            self._quiet -= quiet
            self._merge([before, self._state])
        inner = [n for statement in node.body for n in ast.walk(statement)]
        self._spend(len(inner) // 8)
        if finished and not any(isinstance(n, ast.Continue | ast.Break) for n in inner):
            self._state = self._assuming(facts)  # they were checked for every item
        self._block(node.orelse)
        return True

    def _try(self, node: ast.Try | ast.TryStar) -> bool:
        before = self._state
        ends = self._branch(self._assuming(frozenset()), [*node.body, *node.orelse])
        self._merge([before, self._state])
        caught = self._state
        for handler in node.handlers:
            self._state, start = caught, len(self.events)
            types = self._value(handler.type) if handler.type else Value("name", "BaseException")
            self.reached.add(id(handler))
            survived = self._branch(self._assuming(frozenset()), handler.body)
            raises = not survived and isinstance(handler.body[-1], ast.Raise | ast.Expr)
            actions = [
                const(event.name) for event in self.events[start : start + 50] if event.name[-1:] not in ">="
            ]
            ends, self._line = ends + survived, handler.lineno
            self._emit("<except>", const(raises), types, *actions)
        alive = self._merge(ends)
        if node.finalbody and isinstance(node.finalbody[-1], ast.Return | ast.Break | ast.Continue):
            self._emit("<except>", const(False), Value("name", "BaseException"))
        return self._block(node.finalbody) and alive

    def _with(self, node: ast.With | ast.AsyncWith) -> bool:
        before = []
        for part in node.items:
            value = self._value(part.context_expr)
            if is_call(value, r"contextlib\.suppress"):
                self._emit("<except>", const(False), make("list", "", *value.parts[1:]))
                before = [self._assuming(frozenset())]
            self._emit("<with>", NONE, value)
            self._assign(part.optional_vars, value)
        return self._merge(before + self._branch(self._state, node.body))
