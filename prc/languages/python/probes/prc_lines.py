"""Measuring which lines of the watched files run, test by test.

This runs inside the sandbox, on Python 3.8 or later, and imports nothing of prc's.
"""
# mypy: ignore-errors

import ast
import builtins
import functools
import itertools
import os
import sys
import warnings

WORKSPACE = os.environ.get("PRC_WORKSPACE") or os.getcwd()
UNRESERVED_TOOL = 4  # of sys.monitoring, which keeps others for debuggers, coverage and profilers
MARK = "__prc_ran__"
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
ANNOTATIONS = ("annotation", "returns")


class Lines:
    """Knows the watched files, and measures nothing."""

    marks = False

    def __init__(self, watch):
        self.by_name = {os.path.join(WORKSPACE, path): path for path in watch}
        self.ends = tuple({os.path.basename(path) for path in watch})
        self.path_of = functools.lru_cache(None)(self.find)

    def find(self, filename):
        """This runs amid tests, which may have mocked `os` or removed the working folder, so it asks little."""
        if filename in self.by_name or not filename.endswith(self.ends) or "-packages/" in filename:
            return self.by_name.get(filename)
        try:
            return self.by_name.get(os.path.realpath(filename))
        except Exception:
            return None

    def take(self):
        """By path, the lines that ran since the last call."""
        return {}

    def silent(self):
        """By path, the lines that can never be reported, such as `if (`, after those that stand for them."""
        return {}


class Monitor(Lines):
    """From Python 3.12, where a line that has been seen costs nothing."""

    def __init__(self, watch):
        super().__init__(watch)
        self.monitoring, self.seen, self.modules = sys.monitoring, [], {}
        events = sys.monitoring.events
        sys.monitoring.use_tool_id(UNRESERVED_TOOL, "prc")
        sys.monitoring.register_callback(UNRESERVED_TOOL, events.PY_START, self.started)
        sys.monitoring.register_callback(UNRESERVED_TOOL, events.LINE, self.line)
        sys.monitoring.set_events(UNRESERVED_TOOL, events.PY_START)

    def started(self, code, offset):
        if path := self.path_of(code.co_filename):
            self.monitoring.set_local_events(UNRESERVED_TOOL, code, self.monitoring.events.LINE)
            if code.co_name == "<module>":
                self.modules.setdefault(path, code)
        return self.monitoring.DISABLE

    def line(self, code, number):
        self.seen.append((code, number))
        return self.monitoring.DISABLE

    def take(self):
        seen, self.seen, taken = self.seen, [], {}
        for code, number in seen:
            taken.setdefault(self.path_of(code.co_filename), []).append(number)
        for code in {id(code): code for code, _ in seen}.values():  # `restart_events` would slow all code
            self.monitoring.set_local_events(UNRESERVED_TOOL, code, 0)
            self.monitoring.set_local_events(UNRESERVED_TOOL, code, self.monitoring.events.LINE)
        return taken

    def silent(self):
        return {path: list(silent_lines(path, code)) for path, code in self.modules.items()}


class Marks(Lines):
    """Before Python 3.12 a trace function slows all code, so each statement of a watched file gets a call."""

    marks = True

    def __init__(self, watch):
        super().__init__(watch)
        self.seen, self.meanings, self.numbers = set(), {}, itertools.count()
        setattr(builtins, MARK, self.seen.add)
        sys.dont_write_bytecode = True

    def marked(self, source, filename):
        """The tree of a watched file, with its marks."""
        module = source if isinstance(source, ast.AST) else ast.parse(source, filename)
        path = self.path_of(filename)
        for lines, node, attach in list(regions(module)):
            line, column = node.lineno, node.col_offset
            at = {"lineno": line, "end_lineno": line, "col_offset": column, "end_col_offset": column}
            number = next(self.numbers)
            self.meanings[number] = path, lines
            attach(ast.Call(ast.Name(MARK, ast.Load(), **at), [ast.Constant(number, **at)], [], **at), at)
        return module

    def take(self):
        taken = {}
        while self.seen:
            path, lines = self.meanings[self.seen.pop()]
            taken.setdefault(path, []).extend(lines)
        return taken


def measurer(watch):
    if not watch:
        return Lines(watch)
    is_free = hasattr(sys, "monitoring") and sys.monitoring.get_tool(UNRESERVED_TOOL) is None
    return Monitor(watch) if is_free else Marks(watch)


def regions(module):
    """The sets of lines that run together, each with its node and the way to put a call before it."""
    blocks = [module.body]
    for block in blocks:
        first = next((node for node in block if not must_be_first(node)), None)
        for node in block:
            blocks += filter(None, (getattr(node, name, None) for name in BLOCKS))
            head = getattr(node, "pattern", node)
            end = first_line(node.body[0]) - 1 if hasattr(node, "body") else node.end_lineno
            end = node.subject.end_lineno if hasattr(node, "cases") else end
            lines = set(range(first_line(head), max(end, head.lineno) + 1))
            if len(lines) > 1:
                yield from arms(node, lines, BLOCKS + ANNOTATIONS)
                lines.add(head.lineno)
            if not isinstance(node, ast.stmt):  # a handler or a case
                yield lines, head, functools.partial(insert, node.body, node.body[0])
            elif not must_be_first(node):
                yield lines, node, functools.partial(insert, block, node)
            elif not isinstance(node, ast.Expr):
                yield lines, node, functools.partial(insert, block, first)


def arms(node, lines, skip=ANNOTATIONS):
    """The regions of a node's parts that run only at times and have lines of their own, which leave `lines`."""
    always, sometimes = conditional_parts(node)
    shared = span(always) if always else set()
    if sometimes and not isinstance(node, (ast.IfExp, ast.comprehension)):
        shared.add(node.lineno)
    for name, value in ast.iter_fields(node):
        for part in () if name in skip else value if isinstance(value, list) else [value]:
            if part in sometimes and (own := span(part) - shared):
                lines -= own
                yield from arms(part, own)
                yield own, part, functools.partial(wrap, node, name, part)
            elif isinstance(part, ast.AST) and getattr(part, "lineno", 0) != getattr(part, "end_lineno", 1):
                yield from arms(part, lines)


def conditional_parts(node):
    """The part of a node that decides whether some others run, and those others."""
    if isinstance(node, ast.IfExp):
        return node.test, [node.body, node.orelse]
    if isinstance(node, ast.BoolOp):
        return node.values[0], node.values[1:]
    if isinstance(node, ast.Assert):
        return node.test, [node.msg] if node.msg else []
    if isinstance(node, ast.comprehension):
        return node.iter, node.ifs
    if isinstance(node, ast.DictComp):
        return node.generators[0].iter, [node.key, node.value]
    if isinstance(node, (ast.ListComp, ast.SetComp, ast.GeneratorExp)):
        return node.generators[0].iter, [node.elt]
    return None, [node.body] if isinstance(node, ast.Lambda) else ()


def insert(block, before, call, at):
    block.insert(block.index(before) if before else len(block), ast.Expr(call, **at))


def wrap(node, name, part, call, at):
    marked, value = ast.BoolOp(ast.Or(), [call, part], **at), getattr(node, name)
    setattr(node, name, marked if value is part else [marked if one is part else one for one in value])


def must_be_first(node):
    """A docstring, or an import from `__future__`."""
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or (isinstance(node, ast.ImportFrom) and node.module == "__future__")


def first_line(node):
    return (getattr(node, "decorator_list", None) or [node])[0].lineno


def span(node):
    return set(range(node.lineno, node.end_lineno + 1))


def silent_lines(path, module):
    reported, codes = set(), [module]
    for code in codes:
        reported.update(line for _, _, line in code.co_lines())
        codes += (constant for constant in code.co_consts if isinstance(constant, type(code)))
    try:
        with open(os.path.join(WORKSPACE, path), "rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = list(regions(ast.parse(file.read())))
    except Exception:
        return
    for lines, _, _ in found:
        if lines - reported and lines & reported:
            yield sorted(lines & reported), sorted(lines - reported)
