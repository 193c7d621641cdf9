"""List small wrong edits to executed lines that the tests of those lines do not notice.

It runs in the project's own Python, 3.9 or later, as `python survivors.py OUTPUT LIMIT FILE...`. One run of the suite
shows which tests reach each line. Then each edit gets a fork, with the new code swapped into its function.
"""

import ast
import copy
import gc
import json
import os
import random
import signal
import sys
import types
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol

BOUNDARIES = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
CLEANERS = {"strip", "lstrip", "rstrip", "lower", "upper", "copy", "replace"}
WRAPPERS = {"list", "tuple", "abs", "int", "str", "sorted", "bytes", "bool", "float", "set", "dict"}
MOST_IN_A_FUNCTION = 4


def changed(node, **fields):
    node = copy.copy(node)
    vars(node).update(fields)
    return node


def comparisons(node):
    operator, right = type(node.ops[0]), node.comparators[0]
    if operator in BOUNDARIES:
        yield "boundary", changed(node, ops=[BOUNDARIES[operator]()])
    elif operator in (ast.Is, ast.IsNot) and ast.unparse(right) == "None":
        falsy = ast.UnaryOp(ast.Not(), node.left)
        yield "None as falsy", falsy if operator is ast.Is else node.left
    elif operator is ast.Eq and isinstance(getattr(right, "value", None), int):
        yield "boundary", changed(node, ops=[ast.GtE() if right.value else ast.LtE()])


def calls(node):
    if isinstance(node.func, ast.Attribute) and node.func.attr in CLEANERS:
        yield "dropped call", node.func.value
    if isinstance(node.func, ast.Name) and node.func.id in WRAPPERS and len(node.args) == 1:
        yield "dropped call", node.args[0]
    if len(node.args) >= 2 and not any(isinstance(argument, ast.Starred) for argument in node.args):
        yield "swapped arguments", changed(node, args=[node.args[1], node.args[0], *node.args[2:]])
    if node.keywords:
        yield "dropped keyword", changed(node, keywords=node.keywords[:-1])


def replacements(node):
    """Each kind of slip that fits an expression, and what it leaves."""
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        yield from comparisons(node)
    elif isinstance(node, ast.Call):
        yield from calls(node)
    elif isinstance(node, ast.BoolOp):
        for dropped in node.values:
            kept = [value for value in node.values if value is not dropped]
            yield "dropped operand", changed(node, values=kept) if len(kept) > 1 else kept[0]
    elif isinstance(node, ast.Constant) and type(node.value) is int:
        yield "off by one", ast.Constant(node.value + 1)
    elif isinstance(node, ast.Tuple) and len(node.elts) > 1 and isinstance(node.ctx, ast.Load):
        yield "dropped element", changed(node, elts=node.elts[:-1])


def functions(body):
    """The outermost functions, among them methods."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            yield from functions(node.body)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield node


def expressions(node):
    """All but annotations, and the messages of errors."""
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            skipped = field in ("annotation", "returns") or isinstance(
                child, (ast.Raise, ast.Assert, ast.JoinedStr)
            )
            if isinstance(child, ast.AST) and not skipped:
                yield child
                yield from expressions(child)


def edits(path):
    lines = Path(path).read_bytes().splitlines(keepends=True)
    for function in functions(ast.parse(b"".join(lines)).body):
        first = min(node.lineno for node in (function, *function.decorator_list))
        for node in expressions(ast.Module(function.body, [])):
            for kind, new in replacements(node):
                if node.lineno == node.end_lineno:
                    old = lines[node.lineno - 1]
                    text = old[: node.col_offset] + ast.unparse(new).encode() + old[node.end_col_offset :]
                    edit = {"path": path, "line": node.lineno, "old": old.decode(), "new": text.decode()}
                    yield {"kind": kind, "function": f"{path}:{first}", "edit": edit}


def code_at(code, line):
    """The code of the outermost function that starts at a line."""
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            found = (
                inner if inner.co_firstlineno == line and inner.co_name[0] != "<" else code_at(inner, line)
            )
            if found:
                return found
    return None


def passes(item):
    return not any(report.failed for report in runtestprotocol(item, log=False))


class Search:
    """A pytest plug-in that takes over the run."""

    def __init__(self, limit, paths):
        self.limit, self.paths = limit, {os.path.abspath(path): path for path in paths}
        self.reaching = defaultdict(dict)  # (path, line) -> tests, in order
        self.survivors = []

    def trace(self, frame, event, argument):
        path = self.paths.get(frame.f_code.co_filename)
        if path:
            self.reaching[path, frame.f_lineno][self.item] = None
        return self.trace if path else None

    def pytest_runtestloop(self, session):
        for self.item in session.items:
            sys.settrace(self.trace)
            passes(self.item)
            sys.settrace(None)
        loaded = defaultdict(list)
        for thing in gc.get_objects():
            if type(thing) is types.FunctionType:
                loaded[
                    f"{self.paths.get(thing.__code__.co_filename)}:{thing.__code__.co_firstlineno}"
                ].append(thing)
        candidates = [found for path in self.paths.values() for found in edits(path)]
        random.Random(0).shuffle(candidates)
        taken = Counter()
        for found in candidates:
            wanted = len(self.survivors) < self.limit and taken[found["function"]] < MOST_IN_A_FUNCTION
            if wanted and self.survives(found["edit"], loaded[found["function"]]):
                self.survivors.append(found)
                taken[found["function"]] += 1
        return True

    def survives(self, edit, targets):
        tests = self.reaching.get((edit["path"], edit["line"]))
        if not tests or not targets or edit["old"] == edit["new"]:
            return False
        if child := os.fork():
            return os.waitpid(child, 0)[1] == 0
        try:
            signal.setitimer(signal.ITIMER_PROF, 3)
            lines = Path(edit["path"]).read_bytes().splitlines(keepends=True)
            lines[edit["line"] - 1] = edit["new"].encode()
            module = compile(b"".join(lines), os.path.abspath(edit["path"]), "exec")
            for target in targets:
                target.__code__ = code_at(module, target.__code__.co_firstlineno)
            os._exit(not all(map(passes, tests)))
        finally:
            os._exit(1)


if __name__ == "__main__":
    search = Search(int(sys.argv[2]), sys.argv[3:])
    sys.path[0] = os.getcwd()
    pytest.main(["-q", "--tb=no", "-p", "no:cacheprovider"], plugins=[search])
    Path(sys.argv[1]).write_text(json.dumps(search.survivors))
