"""Evaluate expressions symbolically, following calls into the project's own functions."""

import abc
import ast
import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from prc.gates.reattack import folding
from prc.gates.reattack.events import Event
from prc.gates.reattack.program import TOP, Function, Program, TooComplexError
from prc.gates.reattack.values import (
    NONE,
    Value,
    const,
    dotted,
    either,
    element,
    implied,
    make,
    operate,
    options,
    text,
    truth,
)
from prc.model.finding import Location

_FUEL = 400_000
_DEPTH = 4
_COMPARISONS = {  # the operator that each reduces to, whether it swaps sides, and whether it is negated
    ast.Eq: ("==", 1, False),
    ast.Is: ("==", 1, False),
    ast.NotEq: ("==", 1, True),
    ast.IsNot: ("==", 1, True),
    ast.In: ("in", 1, False),
    ast.NotIn: ("in", 1, True),
    ast.Lt: ("<", 1, False),
    ast.GtE: ("<", 1, True),
    ast.Gt: ("<", -1, False),
    ast.LtE: ("<", -1, True),
}


class State(NamedTuple):
    """What is known on one path."""

    names: dict[str, Value]
    facts: frozenset[Value] = frozenset()
    valid: dict[Value, Value] | None = None


class Frame(NamedTuple):
    """A function that is being followed."""

    path: str
    prefix: str  # `Class.` in a method
    node: Any
    results: list[tuple[Value, State]]
    yields: list[Value]


class Evaluator(abc.ABC):
    """Gives each expression a value, and lists the calls and stores on the way."""

    def __init__(self, program: Program) -> None:
        self.events: list[Event] = []
        self.reached: set[int] = set()
        self.called: set[int] = set()
        self._program, self._fuel, self._entry, self._quiet = program, _FUEL, ("", TOP), 0
        self._globals: dict[str, dict[str, Value]] = {}
        self._functions: dict[str, tuple[str, str, Any, dict[str, Value]]] = {}
        self._pending: list[Value] = []
        self._frames: list[Frame] = []
        self._state, self._line = State({}), 0
        self._filters: frozenset[Value] = frozenset()

    @contextlib.contextmanager
    def _inside(self, frame: Frame, state: State, quiet: bool = False) -> Iterator[None]:
        outer, line = self._state, self._line
        self._frames.append(frame)
        self._state, self._quiet = state, self._quiet + quiet
        yield
        self._frames.pop()
        self._state, self._line, self._quiet = outer, line, self._quiet - quiet

    def _load(self, path: str, quiet: bool = False) -> None:
        module = self._program.module(path)
        self._globals[path] = {n: self._define(path, "", f, {}) for n, f in module.functions.items()}
        with self._inside(Frame(path, "", None, [], []), State({}), quiet):
            self._block(module.body)
            self._globals[path] |= self._state.names | {name: Value("input", name) for name in module.rebound}

    def _global(self, path: str, name: str) -> Value | None:
        if path not in self._globals:
            self._load(path, quiet=True)
        return self._globals[path].get(name)

    def _define(self, path: str, prefix: str, node: Any, closure: dict[str, Value]) -> Value:
        owner = self._owner(path, node)
        key = f"{path}:{owner or id(node)}"
        self._functions[key] = (path, prefix or "".join(owner.rpartition(".")[:2]), node, closure)
        return Value("function", key)

    def _owner(self, path: str, node: Any) -> str:
        return self._program.module(path).owners.get(id(node), "")

    def _emit(self, name: str, *parts: Value, disguised: bool = False) -> Value:
        value = Value("call", name, parts, 1 + sum(part.size for part in parts))
        if not self._quiet:
            place = Location(self._frames[-1].path, self._line)
            self.events.append(
                Event(name, value, self._state.facts, self._filters, place, self._entry, disguised)
            )
        return make("call", name, *parts)

    def _spend(self, fuel: int) -> None:
        self._fuel -= fuel
        if self._fuel < 0:
            raise TooComplexError

    def _assuming(self, facts: frozenset[Value]) -> State:
        names, known, valid = self._state
        self._spend((len(names) + len(known)) // 8)
        return State(dict(names), known | facts, (valid or {}) | folding.validated(facts))

    @abc.abstractmethod
    def _block(self, body: Sequence[ast.stmt]) -> bool:
        """Follow statements, and return whether the one after them can run."""

    def _assign(self, target: Any, value: Value) -> None:
        names = self._state.names
        match target:
            case ast.Name():
                names[target.id] = value
                if self._frames[-1].node is None:
                    self._emit(target.id + "=", NONE, value)
            case ast.Tuple() | ast.List():
                for index, part in enumerate(target.elts):
                    self._assign(part, folding.item(value, const(index)))
            case ast.Dict():
                for key, part in zip(target.keys, target.values, strict=True):
                    self._assign(part, folding.item(value, self._value(key)))
            case ast.Attribute() | ast.Subscript():
                owner = self._value(target.value)
                field = const(target.attr) if isinstance(target, ast.Attribute) else self._value(target.slice)
                name = field.name if field.kind == "const" else None
                if owner.kind == "dict" and isinstance(target.value, ast.Name):
                    names[target.value.id] = make("dict", "", *owner.parts, make("pair", name, value))
                elif owner.kind == "list" and isinstance(target.value, ast.Name):
                    names[target.value.id] = make("op", "changed", owner, value)
                elif dotted(owner) == "self":
                    names[f"self.{name}"] = value
                self._emit(f"{dotted(owner)}.{name or '<computed>'}=", owner, value)

    def _value(self, node: Any) -> Value:
        self._spend(1)
        value = self._leaf(node) or self._operation(node) or self._collection(node)
        return self._state.valid.get(value, value) if self._state.valid else value

    def _leaf(self, node: Any) -> Value | None:
        frame = self._frames[-1]
        match node:
            case None:
                return NONE
            case ast.Constant(value=known):
                known = known.decode("latin-1") if isinstance(known, bytes) else known
                return const(1e60 if isinstance(known, int) and known.bit_length() > 200 else known)
            case ast.Name():
                found = self._state.names.get(node.id) or self._global(frame.path, node.id)
                return (
                    self._imported(found.name)
                    if found and found.kind == "name"
                    else found or folding.named(node.id)
                )
            case ast.Attribute():
                return self._attribute(self._value(node.value), node.attr)
            case ast.Lambda() | ast.FunctionDef() | ast.AsyncFunctionDef():
                value = self._define(frame.path, frame.prefix, node, self._state.names)
                if not self._quiet:
                    self._pending.append(value)
                return value
            case ast.Call():
                return self._call(node)
            case ast.Await() | ast.FormattedValue():
                return self._value(node.value)
            case ast.NamedExpr():
                self._assign(node.target, value := self._value(node.value))
                return value
            case ast.Yield():
                frame.yields.append(self._value(node.value))
                self._filters = self._state.facts
                return NONE
        return None

    def _imported(self, name: str) -> Value:
        place = self._program.locate(name, self._frames[-1].path) if len(self._frames) <= _DEPTH else None
        return (place and self._global(*place)) or folding.named(name)

    def _attribute(self, owner: Value, name: str) -> Value:
        if owner.kind == "input" and owner.name in ("self", "cls"):
            return self._state.names.get(f"self.{name}") or self._field(name) or folding.member(owner, name)
        if owner.kind in ("name", "call"):
            full = f"{owner.name}.{name}"
            own = self._state.names.get(full) or self._global(self._frames[-1].path, full)
            if own or owner.kind == "name":
                return own or self._imported(full)
        return folding.member(owner, name)

    def _field(self, name: str) -> Value | None:
        """What the class and its methods assign to `self.name`, if all of that is known."""
        frame = self._frames[-1]
        found = [value] if (value := self._global(frame.path, frame.prefix + name)) else []
        stores = self._program.module(frame.path).fields.get(frame.prefix + name, [])
        if len(self._frames) > _DEPTH or sum(other is frame for other in self._frames) > 1:
            return None if stores else next(iter(found), None)
        for method, stored in stores:
            with self._inside(frame, State({}), quiet=True):
                self._bind(method, None)
                found.append(self._value(stored))
        is_known = all(
            v.parts if v.kind in ("input", "list", "dict") else v.kind in ("const", "call", "function")
            for v in found
        )
        return either(*found) if found and is_known and NONE not in found else None

    def _operation(self, node: Any) -> Value | None:
        match node:
            case ast.BinOp():
                return folding.binary(node.op, self._value(node.left), self._value(node.right))
            case ast.BoolOp():
                return operate(
                    "and" if isinstance(node.op, ast.And) else "or", *map(self._value, node.values)
                )
            case ast.UnaryOp(op=ast.Not()):
                return operate("not", self._value(node.operand))
            case ast.Compare():
                sides, tests = [self._value(side) for side in (node.left, *node.comparators)], []
                for index, op in enumerate(node.ops):
                    name, order, negated = _COMPARISONS[type(op)]
                    test = operate(name, *sides[index : index + 2][::order])
                    tests.append(operate("not", test) if negated else test)
                return tests[0] if len(tests) == 1 else operate("and", *tests)
            case ast.IfExp():
                test, before, found = self._value(node.test), self._state, []
                for outcome, branch in ((True, node.body), (False, node.orelse)):
                    if truth(test) != (not outcome):
                        self._state = self._assuming(implied(test, outcome))
                        found.append(self._value(branch))
                        self._state = before
                return make("pick", "if", either(*found), test)
            case ast.Subscript():
                value = folding.item(self._value(node.value), self._value(node.slice))
                if value.kind == "pick":
                    self._emit("<lookup>", NONE, value)
                return value
        return None

    def _collection(self, node: Any) -> Value:
        match node:
            case ast.JoinedStr():
                return text(*map(self._value, node.values), const(""))
            case ast.List() | ast.Tuple() | ast.Set():
                return make("list", "", *self._items(node.elts))
            case ast.Dict():
                found: list[Value] = []
                for key, part in zip(node.keys, map(self._value, node.values), strict=True):
                    name = self._value(key)
                    found += (
                        [make("pair", name.name if name.kind == "const" else None, part)]
                        if key
                        else folding.pairs(part)
                    )
                return make("dict", "", *found)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp():
                before = self._state
                for loop in node.generators:
                    self._state = self._assuming(frozenset())
                    self._assign(loop.target, element(self._value(loop.iter)))
                    for test in loop.ifs:
                        self._state = self._assuming(implied(self._value(test), True))
                value, self._filters, self._state = self._value(node.elt), self._state.facts, before
                return make("list", "", make("many", "", value))
        children = (n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr | ast.comprehension))
        return make("op", type(node).__name__, *map(self._value, children))

    def _items(self, nodes: Sequence[ast.expr]) -> list[Value]:
        starred = (
            (isinstance(n, ast.Starred), self._value(n.value if isinstance(n, ast.Starred) else n))
            for n in nodes
        )
        return [item for star, value in starred for item in (folding.spread(value) if star else [value])]

    def _call(self, node: ast.Call) -> Value:
        callee, args = self._value(node.func), self._items(node.args)
        for keyword in node.keywords:
            value = self._value(keyword.value)
            args += [make("pair", keyword.arg, value)] if keyword.arg else folding.pairs(value)
        self._line = getattr(node, "lineno", self._line)
        if (
            isinstance(node.func, ast.Attribute)
            and isinstance(node.func.value, ast.Name)
            and callee.kind == "attr"
        ):
            self._mutate(node.func.value.id, callee.parts[0], callee.name, args)
        written = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        return either(*(self._apply(option, args, written) for option in options(callee)))

    def _mutate(self, name: str, owner: Value, verb: str, args: list[Value]) -> None:
        kind, names = options(owner)[0].kind, self._state.names
        if (
            owner.kind == "list"
            and verb == "insert"
            and len(args) == 2
            and isinstance(at := args[0].name, int)
        ):
            names[name] = make("list", "", *owner.parts[:at], args[1], *owner.parts[at:])
        elif kind == "list" and verb in ("insert", "unshift", "splice", "reverse", "set"):
            names[name] = make("op", verb, owner, *args)
        elif kind == "list" and verb in ("append", "push", "add", "extend") and args:
            added = folding.spread(args[0]) if verb == "extend" else args
            names[name], self._filters = make("list", "", *folding.spread(owner), *added), self._state.facts
        elif kind == "dict" and verb == "update":
            names[name] = folding.function("dict", [owner, *args]) or owner
        elif kind == "dict" and verb == "setdefault" and len(args) == 2:
            names[name] = make("dict", "", make("pair", args[0].name, args[1]), *folding.pairs(owner))
        elif kind in ("const", "text") and verb == "append":
            names[name] = text(owner, *args)

    def _apply(self, callee: Value, args: list[Value], written: str) -> Value:
        name = dotted(callee)
        if callee.kind == "function":
            return self._enter(callee, args)
        if callee.kind == "op" and callee.name == "partial":
            bound = sorted([*callee.parts[1:], *args], key=lambda arg: arg.kind == "pair")
            return self._apply(callee.parts[0], bound, "")
        if name == "map" and len(args) == 2:
            return make("list", "", make("many", "", self._apply(args[0], [element(args[1])], "")))
        if name == "setattr" and len(args) == 3:
            return self._emit(
                f"{dotted(args[0])}.{args[1].name if args[1].kind == 'const' else '<computed>'}=",
                args[0],
                args[2],
            )
        if (
            callee.kind == "name"
            and (indirect := re.fullmatch(r"(.+)\.(call|apply)", name))
            and not self._frames[-1].path.endswith(".py")
        ):
            rest = list(folding.spread(args[1])) if indirect[2] == "apply" and args[1:] else args[1:]
            return self._apply(folding.named(indirect[1]), rest, "")
        known = folding.method(callee.parts[0], callee.name, args) if callee.kind == "attr" else None
        known = known or folding.function(name, args)
        if known and known.kind == "pick":
            self._emit("<lookup>", NONE, known)
        return known or self._emit(name, callee, *args, disguised=name.rpartition(".")[2] != written)

    def _enter(self, function: Value, args: list[Value] | None) -> Value:
        """Follow a function with these arguments, or with None as anyone may call it."""
        path, prefix, node, closure = self._functions[function.name]
        if any(frame.node is node for frame in self._frames):
            return make("op", "recursion", *args or [])
        if len(self._frames) > _DEPTH:
            return self._emit(f"<unread>.{getattr(node, 'name', '')}", NONE, *args or [])
        if args is not None and not self._quiet:
            self.called.add(id(node))
        frame = Frame(path, prefix, node, [], [])
        self._spend(len(closure) // 8)
        with self._inside(frame, self._state._replace(names=dict(closure))):
            self._bind(node, args)
            if not isinstance(node, Function):
                frame.results.append((self._value(node.body), self._state))
            elif self._block(node.body):
                frame.results.append((NONE, self._state))
        if frame.yields:
            return make("list", "", make("many", "", *frame.yields))
        if not frame.results:
            return make("call", "exit")
        self._state = self._assuming(
            frozenset.intersection(*(s.facts for _, s in frame.results)) - self._state.facts
        )
        return either(*(value for value, _ in frame.results))

    def _bind(self, node: Any, args: list[Value] | None) -> None:
        spec, names = node.args, self._state.names
        plain = [arg for arg in args or [] if arg.kind != "pair"]
        keywords = {arg.name: arg for arg in args or [] if arg.kind == "pair"}
        ordered = [*spec.posonlyargs, *spec.args]
        defaults = [None] * (len(ordered) - len(spec.defaults)) + spec.defaults + spec.kw_defaults
        for index, (parameter, default) in enumerate(zip(ordered + spec.kwonlyargs, defaults, strict=True)):
            name, fallback = parameter.arg, [self._value(default)] if default else []
            if args is None or (index == 0 and name in ("self", "cls")):
                names[name] = make("input", name, *fallback)
            elif plain and index < len(ordered):
                names[name] = plain.pop(0)
            elif name in keywords:
                names[name] = keywords.pop(name).parts[0]
            else:
                names[name] = (
                    fallback[0] if fallback and None not in keywords else make("input", name, *fallback)
                )
        for rest, kind, parts in (
            (spec.vararg, "list", plain),
            (spec.kwarg, "dict", list(keywords.values())),
        ):
            if rest:
                names[rest.arg] = Value("input", rest.arg) if args is None else make(kind, "", *parts)
