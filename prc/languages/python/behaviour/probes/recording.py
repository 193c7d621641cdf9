"""Noting the functions that fixes change as they are defined, and the calls that the tests make to them."""

from __future__ import annotations

import ast
import builtins
import collections
import contextvars
import functools
import itertools
import os
import sys
import types
from typing import Any, Callable, NamedTuple

from .callers import entry_for, outermost_caller
from .describing import SCALARS
from .processes import Compiler, compile_cached, compile_with
from .state import Snapshot

# Calls kept for each changed place: of one kind, from a test that was chosen for it, and from all others.
_PER_KIND, _PER_TEST, _OTHERS = 2, 4, 12
_EARLY_SNAPSHOTS = 3  # after which one is taken only on reaching the change
_OBJECTS = 150
_SAMPLED = (1, 2, 4, 8, 16, 32, 64)  # the times that a test reaches a change at which its caller is noted
_CALLERS, _PER_CALLER = 2, 12  # of each changed function


class Call(NamedTuple):
    """The parameters and free variables of a call, and the state that they were in."""

    arguments: dict[str, Any]
    snapshot: Snapshot | None
    context: contextvars.Context
    test: str  # if it is one that was chosen for this function


class Recorder:
    """The built-in name `__prc_recorder__`, which the project's modules are made to call."""

    def __init__(self, plan: Any) -> None:
        self._plan = plan
        self.functions: dict[tuple[str, int], Any] = {}  # undecorated, by path and line
        self._calls: dict[tuple[str, int], dict[int, list[Call]]] = {}  # and by the line reached, or 0
        self._callers: dict[tuple[str, int], dict[Any, list[Call]]] = {}  # by which tests came to a change
        self._counts: collections.Counter[Any] = collections.Counter()
        self._running: dict[int, tuple[tuple[str, int], Call]] = {}  # by the id of a frame
        self.recording = True
        vars(builtins)["__prc_recorder__"] = self
        compile_with(self._compiler_for)

    def define(self, path: str, line: int) -> Callable[[Any], Any]:
        """The innermost decorator."""

        def note(function: Any) -> Any:
            os.environ.pop("PRC_BEHAVIOUR", None)  # a process that a test starts is not to compare as well
            self.functions[path, line] = function
            return function

        return note

    def enter(self, path: str, line: int) -> None:
        """The first statement of a function."""
        if not self.recording:
            return
        frame, place = sys._getframe(1), (path, line)
        arguments = dict(frame.f_locals)
        test = os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]
        test = test if test in self._plan["hooks"][path]["tests"].get(str(line), ()) else ""
        self._counts[place, test] += 1
        early = self._counts[place, test] <= _EARLY_SNAPSHOTS
        call = Call(
            arguments,
            Snapshot(arguments, limit=_OBJECTS) if early else None,
            contextvars.copy_context(),
            test,
        )
        self._running[id(frame)] = place, call
        self._keep(place, 0, call)

    def reach(self, line: int) -> None:
        """Just before a changed statement."""
        frame = sys._getframe(1)
        if self.recording and id(frame) in self._running:
            place, call = self._running[id(frame)]
            self._keep(place, line, call)
            self._counts["reached", place, call.test] += 1
            if self._counts["reached", place, call.test] in _SAMPLED:
                self._keep_caller(place, call, frame)

    def calls_of(self, entry: Any) -> list[Call]:
        """In turn from those that reached each changed line, and from a few others."""
        by_line = self._calls.get((entry["path"], entry["line"]), {})
        groups = [by_line[line] for line in entry["lines"] if line in by_line]
        groups.append(by_line.get(0, [])[: 6 if entry["lines"] else None])
        mixed = (call for row in itertools.zip_longest(*groups) for call in row if call)
        return list({id(call.arguments): call for call in mixed}.values())

    def entries_above(self, entries: list[Any]) -> list[Any]:
        """The functions through which the tests came to these, whose calls then count as recorded."""
        found = {}
        for changed in entries:
            for function, calls in self._callers.get((changed["path"], changed["line"]), {}).items():
                entry = found[function] = entry_for(function, changed)
                place = entry["path"], entry["line"]
                self.functions[place], self._calls[place] = function, {0: calls}
        return list(found.values())

    def _keep_caller(self, place: tuple[str, int], call: Call, frame: types.FrameType) -> None:
        self.recording = False  # finding it may run the project's code
        function, arguments = outermost_caller(frame) or (None, {})
        self.recording = True
        known = self._callers.setdefault(place, {})
        if function and (function in known or len(known) < _CALLERS):
            kept = known.setdefault(function, [])
            is_new = not kept or any(kept[-1].arguments[name] is not arguments[name] for name in arguments)
            if is_new and len(kept) < _PER_CALLER:
                kept.append(call._replace(arguments=arguments, snapshot=Snapshot(arguments, limit=_OBJECTS)))

    def _keep(self, place: tuple[str, int], line: int, call: Call) -> None:
        kept = self._calls.setdefault(place, {}).setdefault(line, [])
        own = place, line, call.test
        if self._counts[own] == (_PER_TEST if call.test else _OTHERS) or (
            kept and kept[-1].arguments is call.arguments
        ):
            return
        kind = (own, *map(_kind_of, call.arguments.values()))
        self._counts[kind] += 1
        if self._counts[kind] <= _PER_KIND:
            self._counts[own] += 1
            kept.append(call._replace(snapshot=call.snapshot or Snapshot(call.arguments, limit=_OBJECTS)))

    def _compiler_for(self, path: str) -> Compiler | None:
        if path in self._plan["hooks"]:
            return functools.partial(self._compile, path)
        return None if self.recording else compile_cached

    def _compile(self, path: str, filename: str, source: bytes) -> types.CodeType:
        hooks = self._plan["hooks"][path]
        pending: list[Any] = [ast.parse(source, filename)]
        for node in pending:
            for name in ("body", "orelse", "finalbody", "handlers", "cases"):
                block = getattr(node, name, [])
                pending += block
                for at in reversed(range(len(block))):
                    if isinstance(block[at], ast.stmt) and block[at].lineno in hooks["changed"]:
                        block.insert(at, _hook(f"reach({block[at].lineno})", block[at]))
            if (
                isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
                and node.lineno in hooks["functions"]
            ):
                node.decorator_list.append(_hook(f"define({path!r}, {node.lineno})", node).value)
                start = int(ast.get_docstring(node, clean=False) is not None)
                node.body.insert(start, _hook(f"enter({path!r}, {node.lineno})", node))
        return compile(pending[0], filename, "exec", dont_inherit=True)


def _hook(call: str, place: Any) -> Any:
    statement = ast.parse(f"__prc_recorder__.{call}").body[0]
    return ast.increment_lineno(statement, place.lineno - 1)


def _kind_of(value: Any) -> Any:
    kind = type(value)
    if kind in (str, bytes, list, tuple, dict, set):
        return kind, min(len(value), 3)
    return (kind, bool(value)) if kind in SCALARS else kind
