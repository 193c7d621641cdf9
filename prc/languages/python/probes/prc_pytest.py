"""A pytest plug-in that reports each test and the lines that ran. As a script, it starts pytest.

This runs inside the sandbox, on Python 3.8 or later, and imports nothing of prc's. PYTEST_DONT_REWRITE
"""
# mypy: ignore-errors

import gc
import os
import sys
from importlib import import_module
from importlib.util import find_spec

from prc_tracing import WORKSPACE, Reporter, take_plan

# For a suite that unittest can run whole, the variable names the package without which it does.
if __name__ == "__main__" and (needed := os.environ.get("PRC_UNITTEST_WITHOUT")) and not find_spec(needed):
    sys.exit(import_module("prc_unittest").main())
if not find_spec("pytest"):
    sys.exit(f"No module named 'pytest'\nprc: the Python environment is {sys.prefix}")

import pytest

# Coverage would take the trace function, and workers would run tests where nothing is measured.
DROPPED = ("--cov", "--no-cov", "--numprocesses", "--maxprocesses", "--dist")
TAKES_A_VALUE = ("--cov", "--cov-report", "--cov-config", "--cov-fail-under", "--cov-context", "-n")
TAKES_A_VALUE += DROPPED[2:]


class Probe(Reporter):
    """The hooks."""

    def __init__(self, plan):
        super().__init__(plan)
        if plan["watch"]:
            self.spare_the_rewriter()

    def spare_the_rewriter(self):
        """Rewriting asserts is most of collection, and runs no project code."""
        from _pytest.assertion import rewrite

        if hasattr(rewrite, "_rewrite_test"):
            rewrite._rewrite_test = self.tracer.switched(False)(rewrite._rewrite_test)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config, parser, args):
        early_config.known_args_namespace.cov_source = []
        if early_config.pluginmanager.hasplugin("benchmark"):
            args.insert(0, "--benchmark-disable")  # each benchmark then runs once, as a test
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
            self.note(report.nodeid or ".", "error" if report.failed else "skipped", False)

    def pytest_collection_finish(self, session):
        self.emit("collected", count=len(session.items), lines=self.tracer.take())

    def pytest_runtest_logstart(self, nodeid):
        self.start(nodeid)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        report = (yield).get_result()
        report.prc_assertion = bool(
            call.excinfo and call.excinfo.errisinstance((AssertionError, pytest.fail.Exception))
        )

    def pytest_runtest_logreport(self, report):
        if report.failed:
            outcome = "failed" if report.when == "call" else "error"
            self.note(report.nodeid, outcome, getattr(report, "prc_assertion", False))
        elif report.skipped or hasattr(report, "wasxfail"):
            if not hasattr(report, "context"):  # a skipped subtest does not skip its test
                self.note(report.nodeid, "skipped", False)
        elif report.when == "call" and report.passed:
            self.note(report.nodeid, "passed", False)

    def note(self, test, outcome, assertion):
        self.result(test, outcome, os.path.join(self.root, test.partition("::")[0]), assertion)

    def pytest_runtest_logfinish(self, nodeid):
        self.finish(nodeid)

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
        self.end(int(exitstatus))


def pytest_addoption(pluginmanager):
    plan = take_plan()
    if plan:
        pluginmanager.register(Probe(plan))


if __name__ == "__main__":
    sys.modules["prc_pytest"] = sys.modules[__name__]  # or `-p` would compile this file again
    status = pytest.main()
    gc.freeze()  # spares the interpreter a last collection
    sys.exit(status)
