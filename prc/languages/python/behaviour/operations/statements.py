"""What Python does to run a statement, and every path through some statements."""

import ast
import builtins
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from attrs import evolve

from prc.languages.python.behaviour.names import Scope, body_of, is_generator
from prc.languages.python.behaviour.operations.calls import Calls
from prc.languages.python.behaviour.operations.machine import (
    NONE,
    Answers,
    Exit,
    Repeat,
    Setting,
    UnsupportedError,
    Value,
    constant,
)
from prc.languages.python.behaviour.operations.pinned import PLAIN, Types
from prc.languages.python.behaviour.trees import Block, Function, bound_names, key, read_names, walk

_MAX_PATHS = 300
_EXCEPTIONS = {
    ("global", f"builtins.{name}")
    for name, kind in vars(builtins).items()
    if isinstance(kind, type) and issubclass(kind, BaseException)
}
_JUMPS: dict[type, str] = {ast.Return: "return", ast.Break: "break", ast.Continue: "continue"}


def paths_through(block: Block, setting: Setting, live: Collection[str], is_last: bool) -> frozenset[Value]:
    """Each path's answers, log and end. Raises `UnsupportedError` if there are too many."""
    known = -1
    while known < len(setting.carried):
        known, found = len(setting.carried), set[Value]()
        pending: list[Answers] = [{}]
        for answers in pending:
            if len(pending) > _MAX_PATHS:
                raise UnsupportedError
            path = Statements(setting, answers, pending)
            end = path.finish(block, live, is_last)
            found.add((frozenset(answers.items()), tuple(path.log), end))
    return frozenset(found)


class Statements(Calls):
    """Each `_run_X` method runs a node of the type X."""

    def finish(self, block: Block, live: Collection[str], is_last: bool) -> Value:
        """Run to the end, and say how it ended and with what in the `live` variables."""
        try:
            with self._flushing():
                self.run(block)
            kind, value = "return" if is_last else "end", NONE
        except Exit as leaving:
            kind, value = leaving.kind, leaving.value
        except Repeat:
            return ("repeat",)
        if kind in ("return", "raise") and not self.setting.guarded:
            return kind, value
        self.guards = 0  # what follows is no code, and cannot raise
        held = self.held() if kind not in ("return", "raise") else None
        return kind, value, held, *((name, self.read(name)) for name in sorted(live))

    def run(self, block: Block) -> None:
        """Run statements in order."""
        for node in block:
            if key(node) in self.setting.shared:
                self._run_whole(node)
            elif type(node) in _JUMPS:
                value = self.value(getattr(node, "value", None))
                raise Exit(
                    _JUMPS[type(node)], constant(self.truth(value)) if self.is_a(value, ["bool"]) else value
                )
            elif method := getattr(self, f"_run_{type(node).__name__}", None):
                method(node)
            elif not isinstance(node, ast.Pass | ast.Global | ast.Nonlocal):
                raise UnsupportedError

    @contextmanager
    def _flushing(self, guards: int = 0) -> Iterator[None]:
        self.flush()
        self.guards += guards
        try:
            try:
                yield
            except Exit:
                self.flush()
                raise
            self.flush()
        finally:
            self.guards -= guards

    def _run_whole(self, node: ast.stmt) -> None:
        """A statement that both sides have is one operation on the variables that it mentions."""
        assigned = bound_names([node])
        sure = bound_names(node.targets) if isinstance(node, ast.Assign) and not self.guards else set()
        mentioned = (read_names([node]) | (assigned - sure)) & {*self.scope.locals, *self.variables}
        given = [part for name in sorted(mentioned) for part in (name, self.read(name))]
        self.flush()
        self.forget(assigned, "assigned", len(self.log))
        result = self.do("statement", key(node), *given)
        ways = sorted(
            {_JUMPS[type(part)] for part in walk([node], Function | ast.Lambda) if type(part) in _JUMPS}
        )
        ways += [""] if _can_end([node]) else ["raise"]
        if kind := ways[self.ask(("ends", result), len(ways))]:
            raise Exit(kind, result)

    def _run_Expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _run_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        if self._distrusts_annotation(node.value):
            value = self.do("convert", value)
        for target in node.targets:
            self.assign(target, value)

    def _distrusts_annotation(self, node: ast.expr) -> bool:
        """Code that converts a value to the type that its annotation says expects others too."""
        match node:
            case ast.Call(func=ast.Name(id="str" | "int" as kind), args=[given]):
                pinned = self.setting.types.of(given)
                return bool(pinned and pinned.assumes and pinned.kinds == {kind})
        return False

    def _run_AnnAssign(self, node: ast.AnnAssign) -> None:
        if not self.scope.functions:  # it may declare a field
            self.do("annotate", key(node.target))
        if node.value:
            self.assign(node.target, self.value(node.value))

    def _run_AugAssign(self, node: ast.AugAssign) -> None:
        target, operator = node.target, type(node.op).__name__
        if isinstance(target, ast.Name):
            if self.is_a(
                self.value(ast.Name(target.id, ast.Load())), PLAIN
            ):  # which has no operator in place
                self.assign(
                    target, self.value(ast.BinOp(ast.Name(target.id, ast.Load()), node.op, node.value))
                )
            else:
                self.assign(
                    target, self.do("in place", operator, self.read(target.id), self.value(node.value))
                )
        elif isinstance(target, ast.Attribute | ast.Subscript):
            owner = self.value(target.value)
            part = self.value(target.slice) if isinstance(target, ast.Subscript) else target.attr
            before = self.do("read to update", owner, part)
            self.do("update", owner, part, self.do("in place", operator, before, self.value(node.value)))

    def _run_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                self.do("delete item", self.value(target.value), self.value(target.slice))
            else:
                self._run_whole(ast.Delete([target]))

    def _run_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        is_standard = not getattr(node, "level", 1) and getattr(node, "module", "") in sys.stdlib_module_names
        is_standard &= len(bound_names([node])) == len(node.names)
        for alias in sorted(node.names, key=key) if is_standard else node.names:
            source = [getattr(node, name, None) for name in ("module", "level")]
            self.write(
                alias.asname or alias.name.partition(".")[0],
                self.do("import", *source, alias.name, bool(alias.asname) and "." in alias.name),
            )

    _run_ImportFrom = _run_Import

    def _run_Raise(self, node: ast.Raise) -> None:
        parts = [self._exception(part) for part in (node.exc, node.cause) if part]
        raise Exit("raise", ("raised", *parts))

    def _exception(self, node: ast.expr) -> Value:
        """`raise` itself calls a class."""
        if not isinstance(node, ast.Call) or node.args or node.keywords:
            return self.value(node)
        called = self.value(node.func)
        is_class = called in _EXCEPTIONS or self.is_a(called, ["type"])
        return called if is_class else self._call(called, node)

    def _run_Assert(self, node: ast.Assert) -> None:
        if key(node.test) == "Constant(False)":
            error = ast.Call(ast.Name("AssertionError", ast.Load()), [node.msg] if node.msg else [], [])
            self._run_Raise(ast.Raise(error, None))
        if not self.ask(("optimised",)) and not self.test(node.test):
            raise Exit("raise", ("assertion", node.msg and self.value(node.msg)))

    def _run_If(self, node: ast.If) -> None:
        self.run(node.body if self.test(node.test) else node.orelse)

    def _run_For(self, node: ast.For) -> None:
        if not self.iterate(
            self.iterable(node.iter), node.target, lambda: self.run(node.body), bound_names(node.body)
        ):
            self.run(node.orelse)

    def _run_AsyncFor(self, node: ast.AsyncFor) -> None:
        source = "awaited", self.value(node.iter)
        if not self.iterate(source, node.target, lambda: self.run(node.body), bound_names(node.body)):
            self.run(node.orelse)

    def _run_While(self, node: ast.While) -> None:
        if not self.loop(
            bound_names([node.test, *node.body]), lambda: self.test(node.test), lambda: self.run(node.body)
        ):
            self.run(node.orelse)

    def _attempt(self, action: Callable[[], None]) -> Exit | None:
        """How the action ended, with each of its operations also made to raise."""
        self.flush()
        try:
            with self._flushing(guards=1):
                action()
        except Exit as leaving:
            return leaving
        return None

    def _run_With(self, node: ast.With | ast.AsyncWith) -> None:
        first, *others = node.items
        body: list[ast.stmt] = [type(node)(others, node.body)] if others else node.body
        match first:
            case ast.withitem(
                context_expr=ast.Call(func=called, args=kinds, keywords=[]), optional_vars=None
            ):
                if self.scope.origin(called) == "contextlib.suppress" and self._are_steady(kinds):
                    handler = ast.ExceptHandler(ast.Tuple(kinds, ast.Load()), None, [ast.Pass()])
                    self.setting.assumes.add("what is suppressed is not raised inside an exception group")
                    return self._run_Try(ast.Try(body, [handler], [], []))
        manager = self.value(first.context_expr)
        entered = self.do("enter", type(node).__name__, manager)

        def inside() -> None:
            if first.optional_vars:
                self.assign(first.optional_vars, entered)
            self.run(body)

        leaving = self._attempt(inside)
        error = leaving.value if leaving and leaving.kind == "raise" else None
        result = self.do("exit", manager, error)
        if leaving and not (error and self.ask(("suppresses", result))):
            raise leaving
        return None

    _run_AsyncWith = _run_With

    def _are_steady(self, kinds: list[ast.expr]) -> bool:
        """Whether it makes no difference that these are evaluated before the block, and always."""
        nodes = list(walk(kinds))
        names = [node.id for node in nodes if isinstance(node, ast.Name)]
        defined = all(name in self.scope.module.bound or self.scope.module.origin(name) for name in names)
        plain = all(isinstance(node, ast.Name | ast.Attribute) for node in nodes)
        return plain and defined and all(map(self.scope.is_global, names))

    def _run_Try(self, node: ast.Try) -> None:
        if node.finalbody:
            leaving = self._attempt(lambda: self._run_Try(ast.Try(node.body, node.handlers, node.orelse, [])))
            self.log.append(("finally", leaving and leaving.kind == "raise" and leaving.value))
            self.run(node.finalbody)
            self.flush()
            self.log.append(("finally ends",))
        else:
            leaving = self._attempt(lambda: self.run(node.body))
            if leaving is None:
                return self.run(node.orelse)
            for handler in node.handlers if leaving.kind == "raise" else ():
                if self._catches(handler, leaving.value):
                    return self._handle(handler, leaving.value)
        if leaving:
            raise leaving
        return None

    def _catches(self, handler: ast.ExceptHandler, error: Value) -> bool:
        given = self.value(handler.type) if handler.type else ("global", "builtins.BaseException")
        kinds = frozenset(given[1:] if given[0] == "tuple" else [given])
        return ("global", "builtins.BaseException") in kinds or bool(self.ask(("catches", error, kinds)))

    def _handle(self, handler: ast.ExceptHandler, error: Value) -> None:
        """Code can ask which exception is being handled, so the log shows where the handler ends."""
        self.log.append(("handler", error))
        if handler.name:
            self.write(handler.name, error)
        try:
            with self._flushing():
                self.run(handler.body)
        except Exit as leaving:
            if leaving.kind != "raise":
                self.log.append(("handler ends",))
            raise
        else:
            self.log.append(("handler ends",))
        finally:
            self.forget(filter(None, [handler.name]), "unbound", 0)

    def _run_FunctionDef(self, node: Function) -> None:
        decorators = [self.value(decorator) for decorator in node.decorator_list]
        callees = {id(call.func) for call in self.scope.nodes if isinstance(call, ast.Call)}
        uses = [n for n in self.scope.nodes if isinstance(n, ast.Name) and n.id == node.name]
        anonymous = self.scope.functions and not decorators and all(id(use) in callees for use in uses)
        value = self._function(node, "<lambda>" if anonymous else node.name)
        for decorator in reversed(decorators):
            value = self.do("call", decorator, value)
        self.write(node.name, value)

    _run_AsyncFunctionDef = _run_FunctionDef

    def _on_Lambda(self, node: ast.Lambda) -> Value:
        return self._function(node, "<lambda>")

    def _on_GeneratorExp(self, node: ast.GeneratorExp) -> Value:
        """A generator function, called at once with its first iterator."""
        first = node.generators[0]
        source = self.do("iterate", first.is_async, self.iterable(first.iter))
        body: ast.stmt = ast.Expr(ast.Yield(node.elt))
        for loop in reversed(node.generators):
            for condition in reversed(loop.ifs):
                body = ast.If(condition, [body], [])
            over = ast.Name("its source", ast.Load()) if loop is first else loop.iter
            body = (ast.AsyncFor if loop.is_async else ast.For)(loop.target, over, [body], [])
        arguments = ast.arguments([], [ast.arg("its source")], None, [], [], None, [])
        function = ast.FunctionDef(name="", args=arguments, body=[body], decorator_list=[])
        if any(isinstance(part, ast.NamedExpr) for part in walk([node])):
            raise UnsupportedError
        return *self._function(function, "<genexpr>"), source

    def _function(self, node: Function | ast.Lambda, name: str) -> Value:
        """It stands for every path through its body."""
        args = node.args
        defaults = tuple(
            self.value(default) if default else None for default in (*args.defaults, *args.kw_defaults)
        )
        shape = key([args.posonlyargs, args.args, args.vararg, args.kwonlyargs, args.kwarg])
        kind = (
            isinstance(node, ast.AsyncFunctionDef),
            is_generator(node),
            isinstance(node, Function) and ast.get_docstring(node),
        )
        scope = Scope(self.scope.module, self.scope.classes, [*self.scope.functions, node])
        scope.enclosing |= set(self.variables)
        if scope.sees_locals:
            raise UnsupportedError
        inner = evolve(
            self.setting,
            scope=scope,
            types=Types(scope),
            watched=scope.captured,
            guarded=False,
            carried=set(),
        )
        paths = paths_through(body_of(node), inner, (), True)
        return self.new("function", (name, shape, defaults, (*kind[:2], kind[2] or None), paths))


def _can_end(block: Block) -> bool:
    """False only if control never comes to the end of the statements."""
    match block[-1:]:
        case [ast.Return() | ast.Raise() | ast.Break() | ast.Continue()]:
            return False
        case [ast.If(body=body, orelse=orelse)]:
            return _can_end(body) or _can_end(orelse)
        case [ast.Try(body=body, handlers=handlers, orelse=orelse)]:
            return (_can_end(body) and _can_end(orelse)) or any(_can_end(h.body) for h in handlers)
    return True
