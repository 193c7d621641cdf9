"""A pytest plug-in that reports each test and the lines that ran. As a script, it starts pytest.

This runs inside the sandbox, on Python 3.8 or later, and imports nothing of prc's. PYTEST_DONT_REWRITE
"""
# mypy: ignore-errors

import gc
import os
import sys
from importlib import import_module
from importlib.util import find_spec

from prc_lines import WORKSPACE
from prc_reporting import COMPILER, Reporter, take_plan

# For a suite that unittest can run whole, the variable names the package without which it does.
if __name__ == "__main__" and (needed := os.environ.get("PRC_UNITTEST_WITHOUT")) and not find_spec(needed):
    sys.exit(import_module("prc_unittest").main())
if not find_spec("pytest"):
    sys.exit(f"No module named 'pytest'\nprc: the Python environment is {sys.prefix}")

import pytest
from _pytest.assertion import rewrite

# Where their plug-in is not installed, these take a value even if it names a file.
TAKES_A_VALUE = {"--cov", "--cov-report", "--cov-config", "--cov-fail-under", "--cov-context", "-n"}
# Coverage would only cost time, and the rest would stop at a failure or change the order. Each is
# overridden only if a plug-in has it.
OVERRIDES = {"cov_source": [], "maxfail": 0, "maxworkerrestart": "0"}
OVERRIDES.update(stepwise=False, randomly_reorganize=False, continue_on_collection_errors=True)
OVERRIDES.update(benchmark_disable=True, benchmark_enable=False)  # each benchmark then runs once, as a test
ONE_PROCESS = {"numprocesses": 0, "dist": "no", "distload": False, "tx": []}


class Probe(Reporter):
    """The hooks."""

    controls = False  # xdist's workers

    def __init__(self, plan):
        super().__init__(plan)
        COMPILER.serve_pytest(rewrite)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config, parser, args):
        known = early_config.known_args_namespace
        known.cov_source = []
        if absent := [a for a in unknown(parser, args) if a.partition("=")[0] in TAKES_A_VALUE]:
            self.drop(args, absent)  # first, or their values would decide which conftest files are loaded
            known.file_or_dir = parser.parse_known_args(args).file_or_dir
        yield
        self.drop(args, unknown(parser, args))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config):
        options = vars(config.option)
        # A few tests are quicker without workers, and these two modes of xdist's change the IDs.
        shares = options.get("numprocesses") and options.get("dist") not in ("each", "loadgroup")
        self.controls = bool(shares and not self.plan["only"])
        overrides = OVERRIDES if self.controls else {**OVERRIDES, **ONE_PROCESS}
        options.update({name: value for name, value in overrides.items() if name in options})
        if self.controls:
            self.leave_to_workers()
        if options.get("randomly_seed") in ("default", "last"):
            config.option.randomly_seed = 0  # both sides get the same
        yield

    def leave_to_workers(self):
        """Each of xdist's workers loads this plug-in, and reports the tests that it runs."""
        os.environ.update(self.plan["environment"])
        os.environ.setdefault("PYTEST_XDIST_AUTO_NUM_WORKERS", str(len(os.sched_getaffinity(0))))
        self.stop_the_clock()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids):
        self.emit("collected", count=len(ids))

    def drop(self, args, options):
        for option in options:
            at = args.index(option)
            value = "=" not in option and args[at + 1 : at + 2] and not args[at + 1].startswith("-")
            if value and option not in TAKES_A_VALUE:
                value = option[:2] == "--" and not os.path.exists(args[at + 1].partition("::")[0])
            self.emit("dropped", option=option.partition("=")[0])
            del args[at : at + 1 + bool(value)]

    @pytest.hookimpl(trylast=True)
    def pytest_configure(self, config):
        if config.getini("python_files") == ["test_*.py", "*_test.py"]:
            for name in self.plan["python_files"]:
                config.addinivalue_line("python_files", name)
        if self.plan["files"]:
            config.args = [os.path.join(WORKSPACE, path) for path in self.plan["files"]]
        self.root = str(config.rootpath)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if item.nodeid not in self.without]
        if self.plan["files"]:
            only = set(self.plan["only"])
            renamed = only - {item.nodeid for item in items}  # an ID may hold a random value
            only.update(test.partition("[")[0] for test in renamed)
            items[:] = [
                item
                for item in items
                if only & {item.nodeid, *(item.nodeid.split(s)[0] for s in ("::", "["))}
            ]

    def pytest_collectreport(self, report):
        if not report.passed:
            self.note(report, "error" if report.failed else "skipped")

    def pytest_collection_finish(self, session):
        self.emit("collected", count=0 if self.is_worker else len(session.items), lines=self.lines.take())

    def pytest_runtest_logstart(self, nodeid):
        if not self.controls:
            self.start(nodeid)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        if call.excinfo and self.limits:  # explaining a failure can take longer than the test
            self.watchdog.allow(self.limits["other_test"] + self.limits["tests"].get(item.nodeid, 0))
        report = (yield).get_result()
        report.prc_assertion = bool(
            call.excinfo and call.excinfo.errisinstance((AssertionError, pytest.fail.Exception))
        )

    def pytest_runtest_logreport(self, report):
        if report.failed:
            outcome = "failed" if report.when == "call" else "error"
            self.note(report, outcome)
        elif report.skipped or hasattr(report, "wasxfail"):
            if not hasattr(report, "context"):  # a skipped subtest does not skip its test
                self.note(report, "skipped")
        elif report.when == "call" and report.passed:
            self.note(report, "passed")

    def note(self, report, outcome):
        if self.controls:
            return
        test, assertion = report.nodeid or ".", getattr(report, "prc_assertion", False)
        file = os.path.join(self.root, test.partition("::")[0])
        self.result(test, outcome, file, assertion and report.failed, reason_of(report))

    def pytest_runtest_logfinish(self, nodeid):
        if not self.controls:
            self.finish(nodeid)

    def pytest_sessionfinish(self, exitstatus):
        self.end(int(exitstatus))


def unknown(parser, args):
    """The options that no plug-in has declared so far."""
    return [a for a in parser.parse_known_and_unknown_args(args)[1] if a.startswith(("--", "-n"))]


def reason_of(report):
    if hasattr(report, "wasxfail"):
        return "expected to fail"
    if isinstance(report.longrepr, tuple):
        return report.longrepr[2].replace("Skipped: ", "", 1)
    if crash := getattr(report.longrepr, "reprcrash", None):
        return crash.message
    errors = [line[1:] for line in report.longreprtext.splitlines() if line.startswith("E ")]
    return errors[-1] if errors else report.longreprtext


def pytest_addoption(pluginmanager):
    plan = take_plan()
    if plan:
        pluginmanager.register(Probe(plan))


if __name__ == "__main__":
    sys.modules["prc_pytest"] = sys.modules[__name__]  # or `-p` would compile this file again
    status = pytest.main()
    gc.freeze()  # spares the interpreter a last collection
    sys.exit(status)
