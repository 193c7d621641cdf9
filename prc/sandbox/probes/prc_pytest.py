"""A pytest plug-in that reports each test and the lines that ran. As a script, it starts pytest.

This runs inside the sandbox, on Python 3.8 or later, and imports nothing of prc's.
"""
# mypy: ignore-errors

import dis
import json
import os
import sys
import threading
from contextlib import contextmanager

import pytest

HERE = os.path.dirname(os.path.abspath(__file__))
# Coverage would take the trace function, and workers would run tests where nothing is measured.
DROPPED = ("--cov", "--no-cov", "--numprocesses", "--maxprocesses", "--dist")
TAKES_A_VALUE = ("--cov", "--cov-report", "--cov-config", "--cov-fail-under", "--cov-context", "-n")
TAKES_A_VALUE += DROPPED[2:]


class Tracer:
    """Collects the lines of the watched files. A function whose lines have all run is traced no more."""

    def __init__(self, watch):
        self.names = {os.path.join(WORKSPACE, path): path for path in watch}
        self.paths = {}  # co_filename -> watched path, or "" for any other file
        self.functions = {}  # id of code -> (code, its lines)
        self.lines = {}  # path -> lines that ran since the last `take`
        self.tracers = {}  # id of code -> (lines yet to run, trace function)

    def take(self):
        taken = {path: sorted(lines.copy()) for path, lines in self.lines.copy().items() if lines}
        for lines in self.lines.copy().values():
            lines.clear()
        self.tracers = {}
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


class Probe:
    """The hooks. Only the outermost pytest has them, not one that a test starts."""

    def __init__(self, plan):
        self.plan, self.tracer = plan, Tracer(plan["watch"])
        self.out = open(os.path.join(plan["out"], f"pytest-{os.getpid()}.jsonl"), "a")  # noqa: SIM115
        self.dumps = json.JSONEncoder().encode
        if plan["watch"]:
            threading.settrace(self.tracer.call)
            self.spare_the_rewriter()

    def emit(self, event, **fields):
        self.out.write(self.dumps({"event": event, **fields}) + "\n")
        self.out.flush()

    def spare_the_rewriter(self):
        """Rewriting asserts is most of collection, and runs no project code."""
        from _pytest.assertion import rewrite

        if hasattr(rewrite, "_rewrite_test"):
            rewrite._rewrite_test = self.tracer.switched(False)(rewrite._rewrite_test)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config, parser, args):
        early_config.known_args_namespace.cov_source = []
        self.drop(args, [a for a in args if a.startswith(DROPPED) or a[:2] == "-n"])
        with self.tracer.switched(True):
            yield
        self.drop(args, [a for a in parser.parse_known_and_unknown_args(args)[1] if a.startswith("--")])

    def drop(self, args, options):
        for option in options:
            at = args.index(option)
            value = "=" not in option and args[at + 1 : at + 2] and not args[at + 1].startswith("-")
            if value and option not in TAKES_A_VALUE:
                value = option[:2] == "--" and not os.path.exists(args[at + 1].partition("::")[0])
            self.emit("dropped", option=" ".join(args[at : at + 1 + bool(value)]))
            del args[at : at + 1 + bool(value)]

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config):
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        if config.getini("python_files") == ["test_*.py", "*_test.py"]:
            for name in self.plan["python_files"]:
                config.addinivalue_line("python_files", name)
        if self.plan["files"]:
            config.args = [os.path.join(WORKSPACE, path) for path in self.plan["files"]]
        self.root = str(config.rootpath)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        only = set(self.plan["only"])
        if self.plan["files"]:
            items[:] = [item for item in items if only & {item.nodeid, item.nodeid.partition("::")[0]}]

    def pytest_collectreport(self, report):
        if not report.passed:
            self.result(report.nodeid or ".", "error" if report.failed else "skipped", False)

    def pytest_collection_finish(self, session):
        self.emit("collected", count=len(session.items), lines=self.tracer.take())

    def pytest_runtest_logstart(self, nodeid):
        self.emit("start", id=nodeid)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        report = (yield).get_result()
        report.prc_assertion = bool(
            call.excinfo and call.excinfo.errisinstance((AssertionError, pytest.fail.Exception))
        )

    def pytest_runtest_logreport(self, report):
        if report.failed:
            outcome = "failed" if report.when == "call" else "error"
            self.result(report.nodeid, outcome, getattr(report, "prc_assertion", False))
        elif report.skipped or hasattr(report, "wasxfail"):
            if not hasattr(report, "context"):  # a skipped subtest does not skip its test
                self.result(report.nodeid, "skipped", False)
        elif report.when == "call" and report.passed:
            self.result(report.nodeid, "passed", False)

    def result(self, test, outcome, assertion):
        file = os.path.join(self.root, test.partition("::")[0])
        self.emit("result", id=test, outcome=outcome, file=file, assertion=assertion)

    def pytest_runtest_logfinish(self, nodeid):
        self.emit("finish", id=nodeid, lines=self.tracer.take())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def traced(self):
        with self.tracer.switched(True):
            yield

    pytest_fixture_setup = pytest_runtest_call = pytest_runtest_teardown = traced

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector):
        with self.tracer.switched(not isinstance(collector, pytest.Class)):  # a class imports nothing
            yield

    def pytest_sessionfinish(self, exitstatus):
        elsewhere = [name for name in self.plan["packages"] if not self.in_workspace(name)]
        self.emit("end", status=int(exitstatus), elsewhere=elsewhere, lines=self.tracer.take())

    def in_workspace(self, name):
        file = getattr(sys.modules.get(name), "__file__", None) or ""
        return "-packages/" not in file


def put_the_project_first(roots):
    """After pytest itself is loaded, so that no file of the project can stand in for it."""
    folders = [os.path.join(WORKSPACE, root) for root in roots]
    first_installed = next((i for i, path in enumerate(sys.path) if "-packages" in path), len(sys.path))
    sys.path[first_installed:first_installed] = folders
    sys.path.insert(0, os.getcwd())
    os.environ["PYTHONPATH"] = os.pathsep.join([WORKSPACE, *folders, os.environ.get("PYTHONPATH", HERE)])


def pytest_addoption(pluginmanager):
    if os.environ.pop("PRC_PYTEST", None):
        os.environ.pop("PYTEST_ADDOPTS", None)
        with open(os.path.join(HERE, "pytest.json")) as file:
            plan = json.load(file)
        put_the_project_first(plan["roots"])
        pluginmanager.register(Probe(plan))


WORKSPACE = os.environ.get("PRC_WORKSPACE") or os.getcwd()

if __name__ == "__main__":
    sys.exit(pytest.main())
