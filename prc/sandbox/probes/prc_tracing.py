"""What the probes for pytest and unittest share: the plan, the report, and the lines that ran.

This runs inside the sandbox, on Python 3.8 or later, and imports nothing of prc's.
"""
# mypy: ignore-errors

import dis
import json
import os
import sys
import threading
from contextlib import contextmanager

HERE = os.path.dirname(os.path.abspath(__file__))
WORKSPACE = os.environ.get("PRC_WORKSPACE") or os.getcwd()


class Tracer:
    """Collects the lines of the watched files. A function whose lines have all run is traced no more."""

    def __init__(self, watch, each_test):
        self.each_test = each_test  # else a line is traced only until a passing test has run it
        self.spoiled = False  # the running test has not passed, so its lines do not count
        self.names = {os.path.join(WORKSPACE, path): path for path in watch}
        self.paths = {}  # co_filename -> watched path, or "" for any other file
        self.functions = {}  # id of code -> (code, its lines)
        self.lines = {}  # path -> lines that ran since the last `take`
        self.tracers = {}  # id of code -> (lines yet to run, trace function)

    def take(self):
        taken = {path: sorted(lines.copy()) for path, lines in self.lines.copy().items() if lines}
        for lines in self.lines.copy().values():
            lines.clear()
        if self.each_test or self.spoiled:
            self.tracers, self.spoiled = {}, False
        return taken

    def call(self, frame, event, arg):
        code = frame.f_code
        path = self.paths.get(code.co_filename)
        if path is None:
            path = self.paths[code.co_filename] = self.names.get(os.path.realpath(code.co_filename), "")
        if not path:
            return None
        known = self.tracers.get(id(code))
        if known is None:
            known = self.tracers[id(code)] = self.tracer_for(code, path)
        return known[1] if known[0] else None

    def tracer_for(self, code, path):
        if id(code) not in self.functions:
            starts = {line for _, line in dis.findlinestarts(code) if line}
            self.functions[id(code)] = code, (starts - {code.co_firstlineno}) or starts
        pending, seen = set(self.functions[id(code)][1]), self.lines.setdefault(path, set())

        def line(frame, event, arg):
            if event == "line":
                seen.add(frame.f_lineno)
                pending.discard(frame.f_lineno)
                if not pending:
                    frame.f_trace_lines = False
            return line

        return pending, line

    @contextmanager
    def switched(self, on):
        before = sys.gettrace()
        if self.names:
            sys.settrace(self.call if on else None)
        try:
            yield
        finally:
            if self.names:
                sys.settrace(before)


class Reporter:
    """Writes events as they happen, so that a run that dies still tells where."""

    def __init__(self, plan):
        self.plan, self.tracer = plan, Tracer(plan["watch"], each_test=bool(plan["only"]))
        self.out = open(os.path.join(plan["out"], f"pytest-{os.getpid()}.jsonl"), "a")  # noqa: SIM115
        self.dumps = json.JSONEncoder().encode
        if plan["watch"]:
            threading.settrace(self.tracer.call)

    def emit(self, event, **fields):
        self.out.write(self.dumps({"event": event, **fields}) + "\n")
        self.out.flush()

    def result(self, test, outcome, file, assertion):
        self.tracer.spoiled |= outcome != "passed"
        self.emit("result", id=test, outcome=outcome, file=file, assertion=assertion)

    def end(self, status):
        files = {name: getattr(sys.modules.get(name), "__file__", None) for name in self.plan["packages"]}
        elsewhere = [name for name, file in files.items() if "-packages/" in (file or "")]
        if status:
            print(f"prc: the Python environment is {sys.prefix}", file=sys.stderr)
        self.emit("end", status=status, elsewhere=elsewhere, lines=self.tracer.take())


def take_plan():
    """The plan, for the outermost runner alone, not one that a test starts."""
    if not os.environ.pop("PRC_PYTEST", None):
        return None
    os.environ.pop("PYTEST_ADDOPTS", None)
    with open(os.path.join(HERE, "pytest.json")) as file:
        plan = json.load(file)
    put_the_project_first(plan["roots"])
    return plan


def put_the_project_first(roots):
    """After the runner is loaded, so that no file of the project can stand in for it."""
    folders = [os.path.join(WORKSPACE, root) for root in roots]
    first_installed = next((i for i, path in enumerate(sys.path) if "-packages" in path), len(sys.path))
    sys.path[first_installed:first_installed] = folders
    sys.path.insert(0, os.getcwd())
    os.environ["PYTHONPATH"] = os.pathsep.join([WORKSPACE, *folders, os.environ.get("PYTHONPATH", HERE)])
