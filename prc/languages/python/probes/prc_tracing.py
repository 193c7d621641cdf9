"""What the probes for pytest and unittest share: the plan, the report, and the lines that ran.

This runs inside the sandbox, on Python 3.8 or later, and imports nothing of prc's.
"""
# mypy: ignore-errors

import ast
import dis
import functools
import json
import os
import sys
import threading
import warnings
from contextlib import contextmanager
from resource import RUSAGE_CHILDREN, getrusage
from time import CLOCK_MONOTONIC, clock_gettime  # a clock that tests which freeze time leave alone

from prc_watchdog import Watchdog

HERE = os.path.dirname(os.path.abspath(__file__))
WORKSPACE = os.environ.get("PRC_WORKSPACE") or os.getcwd()
UNRESERVED_TOOL = 4  # of sys.monitoring, which keeps others for debuggers, coverage and profilers


class Lines:
    """Collects the lines of the watched files. Each is measured only until the current test has run it."""

    def __init__(self, watch):
        self.lines = {path: set() for path in watch}  # those that ran since the last `take`
        self.by_name = {os.path.join(WORKSPACE, path): lines for path, lines in self.lines.items()}
        self.ends = tuple({os.path.basename(path) for path in watch})
        self.lines_of = functools.lru_cache(None)(self.find)

    def find(self, filename):
        """This runs amid tests, which may have mocked `os` or removed the working folder, so it asks little."""
        if filename in self.by_name or not filename.endswith(self.ends) or "-packages/" in filename:
            return self.by_name.get(filename)
        try:
            return self.by_name.get(os.path.realpath(filename))
        except Exception:
            return None

    def take(self):
        taken = {path: sorted(lines.copy()) for path, lines in self.lines.items() if lines}
        for path in taken:
            self.lines[path].clear()
        if taken:
            self.start_over()
        return taken

    def start_over(self):
        pass

    @contextmanager
    def switched(self, on):
        yield


class Monitor(Lines):
    """From Python 3.12, where a line that has been seen costs nothing."""

    def __init__(self, watch, tool):
        super().__init__(watch)
        events, self.tool = sys.monitoring.events, tool
        sys.monitoring.use_tool_id(tool, "prc")
        sys.monitoring.register_callback(tool, events.PY_START, self.started)
        sys.monitoring.register_callback(tool, events.LINE, self.line)
        sys.monitoring.set_events(tool, events.PY_START)

    def started(self, code, offset):
        if self.lines_of(code.co_filename) is not None:
            sys.monitoring.set_local_events(self.tool, code, sys.monitoring.events.LINE)
        return sys.monitoring.DISABLE

    def line(self, code, number):
        self.lines_of(code.co_filename).add(number)
        return sys.monitoring.DISABLE

    def start_over(self):
        sys.monitoring.restart_events()


class Tracer(Lines):
    """Before Python 3.12, where every call costs. The runner switches it on only for project code."""

    def __init__(self, watch):
        super().__init__(watch)
        self.functions = {}  # id of code -> (code, its lines); holding the code keeps its id its own
        self.tracers = tracers = {}  # id of code -> its trace function, or None if no line of it is wanted
        self.traced = []  # the ids of the watched code that the current test has called

        def call(frame, event, arg):
            try:
                return tracers[id(frame.f_code)]
            except KeyError:
                return self.tracer_for(frame.f_code)

        self.call = call
        threading.settrace(call)

    def tracer_for(self, code):
        key = id(code)
        if self.lines_of(code.co_filename) is None:
            self.functions[key], self.tracers[key] = (code, ()), None
            return None
        if key not in self.functions:
            starts = {line for _, line in dis.findlinestarts(code) if line}
            self.functions[key] = code, (starts - {code.co_firstlineno}) or starts
        pending, seen = set(self.functions[key][1]), self.lines_of(code.co_filename)

        def line(frame, event, arg):
            if event == "line":
                seen.add(frame.f_lineno)
                pending.discard(frame.f_lineno)
                if not pending:
                    frame.f_trace_lines = False
                    self.tracers[key] = None
            return line

        self.tracers[key] = line
        self.traced.append(key)
        return line

    def start_over(self):
        while self.traced:
            self.tracers.pop(self.traced.pop(), None)

    @contextmanager
    def switched(self, on):
        before = sys.gettrace()
        sys.settrace(self.call if on else None)
        try:
            yield
        finally:
            sys.settrace(before)


def measurer(watch):
    if not watch:
        return Lines(watch)
    if hasattr(sys, "monitoring") and sys.monitoring.get_tool(UNRESERVED_TOOL) is None:
        return Monitor(watch, UNRESERVED_TOOL)
    return Tracer(watch)


def lines_with_code(code):
    inner = (lines_with_code(constant) for constant in code.co_consts if isinstance(constant, type(code)))
    return {line for _, line in dis.findlinestarts(code)}.union(*inner)


def silent_lines(path):
    """Each line that this Python cannot report, such as `if (`, after those that can stand for it."""
    try:
        with open(os.path.join(WORKSPACE, path), "rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            module = ast.parse(file.read())
            reported = lines_with_code(compile(module, path, "exec", dont_inherit=True))
    except Exception:
        return
    for node in ast.walk(module):
        if isinstance(node, ast.stmt) and not hasattr(node, "cases"):
            body = getattr(node, "body", [])[:1]
            below = [part.lineno for first in body for part in (first, *getattr(first, "decorator_list", ()))]
            own = set(range(node.lineno, min(below, default=node.end_lineno + 1)))
            if own & reported and own - reported:
                parts = (part for part in ast.walk(node) if isinstance(part, ast.expr) and part.lineno in own)
                spans = [own, *(set(range(part.lineno, part.end_lineno + 1)) for part in parts)]
                for line in own - reported:
                    innermost = min((span for span in spans if line in span and span & reported), key=len)
                    yield sorted(innermost & reported), line


class Reporter:
    """Writes events as they happen, so that a run that dies still tells where."""

    def __init__(self, plan):
        self.plan, self.tracer = plan, measurer(plan["watch"])
        self.out = open(os.path.join(plan["out"], f"pytest-{os.getpid()}.jsonl"), "a")  # noqa: SIM115
        self.is_worker = "PYTEST_XDIST_WORKER" in os.environ
        self.dumps = json.JSONEncoder().encode
        self.without, self.limits = set(plan["without"]), plan["limits"]
        self.watchdog = self.limits and Watchdog(lambda: self.emit("timeout"))
        self.allow(None)

    def allow(self, test):
        """Start the clock for a test, or for what comes between tests."""
        if self.is_worker and not test:  # it may wait for the others
            self.stop_the_clock()
        elif self.limits:
            limits = self.limits
            self.watchdog.allow(
                limits["tests"].get(test, limits["other_test"]) if test else limits["between"]
            )

    def stop_the_clock(self):
        if self.limits:
            self.watchdog.allow(86400)

    def emit(self, event, **fields):
        self.out.write(self.dumps({"event": event, **fields}) + "\n")
        self.out.flush()

    def start(self, test):
        self.began, self.children = clock_gettime(CLOCK_MONOTONIC), getrusage(RUSAGE_CHILDREN)
        self.emit("start", id=test)
        self.allow(test)

    def finish(self, test):
        self.allow(None)
        seconds, children = (
            clock_gettime(CLOCK_MONOTONIC) - self.began,
            getrusage(RUSAGE_CHILDREN) != self.children,
        )
        self.emit("finish", id=test, seconds=seconds, children=children, lines=self.tracer.take())

    def result(self, test, outcome, file, assertion, reason):
        reason = "an assertion fails" if assertion else reason  # its message would quote the source
        self.emit("result", id=test, outcome=outcome, file=file, assertion=assertion, reason=reason[:1000])

    def end(self, status):
        files = {name: getattr(sys.modules.get(name), "__file__", None) for name in self.plan["packages"]}
        elsewhere = [name for name, file in files.items() if "-packages/" in (file or "")]
        if status:
            print(f"prc: the Python environment is {sys.prefix}", file=sys.stderr)
        if self.plan["python"] != list(sys.version_info[:2]) and not (self.plan["only"] or self.is_worker):
            self.emit("silent", files={path: list(silent_lines(path)) for path in self.plan["watch"]})
        self.emit("end", status=status, elsewhere=elsewhere, lines=self.tracer.take())


def take_plan():
    """The plan, for the outermost runner alone, not one that a test starts."""
    if not os.environ.pop("PRC_PYTEST", None):
        return None
    options = os.environ.pop("PYTEST_ADDOPTS", "")
    with open(os.path.join(HERE, "pytest.json")) as file:
        plan = json.load(file)
    plan["environment"] = {"PRC_PYTEST": "1", "PYTEST_ADDOPTS": options}
    put_the_project_first(plan["roots"])
    return plan


def put_the_project_first(roots):
    """After the runner is loaded, so that no file of the project can stand in for it."""
    folders = [os.path.join(WORKSPACE, root) for root in roots]
    first_installed = next((i for i, path in enumerate(sys.path) if "-packages" in path), len(sys.path))
    sys.path[first_installed:first_installed] = folders
    sys.path.insert(0, os.getcwd())
    os.environ["PYTHONPATH"] = os.pathsep.join([WORKSPACE, *folders, os.environ.get("PYTHONPATH", HERE)])
