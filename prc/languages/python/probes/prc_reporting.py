"""What the probes for pytest and unittest share: the plan and the report.

This runs inside the sandbox, on Python 3.8 or later, and imports nothing of prc's.
"""
# mypy: ignore-errors

import json
import os
import sys
from resource import RUSAGE_CHILDREN, getrusage
from time import CLOCK_MONOTONIC, clock_gettime  # a clock that tests which freeze time leave alone

from prc_compiling import Compiler
from prc_lines import WORKSPACE, measurer
from prc_watchdog import Watchdog

HERE = os.path.dirname(os.path.abspath(__file__))
COMPILER = Compiler(os.path.join(HERE, "cache"))  # now, as the runner itself may have no bytecode


class Reporter:
    """Writes events as they happen, so that a run that dies still tells where."""

    def __init__(self, plan):
        self.plan, self.lines = plan, measurer(plan["watch"])
        COMPILER.lines = self.lines
        self.out = open(os.path.join(plan["out"], f"pytest-{os.getpid()}.jsonl"), "a")  # noqa: SIM115
        self.is_worker = "PYTEST_XDIST_WORKER" in os.environ
        self.dumps = json.JSONEncoder().encode
        self.without, self.limits = set(plan["without"]), plan["limits"]
        self.watchdog = self.limits and Watchdog(lambda: self.emit("timeout"))
        self.allow(None)
        self.emit("began", marks=self.lines.marks)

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
        self.emit("finish", id=test, seconds=seconds, children=children, lines=self.lines.take())

    def result(self, test, outcome, file, assertion, reason):
        reason = "an assertion fails" if assertion else reason  # its message would quote the source
        self.emit("result", id=test, outcome=outcome, file=file, assertion=assertion, reason=reason[:1000])

    def end(self, status):
        files = {name: getattr(sys.modules.get(name), "__file__", None) for name in self.plan["packages"]}
        elsewhere = [name for name, file in files.items() if "-packages/" in (file or "")]
        if status:
            print(f"prc: the Python environment is {sys.prefix}", file=sys.stderr)
        if self.plan["python"] != list(sys.version_info[:2]):
            self.emit("silent", files=self.lines.silent())
        if self.plan["saves_cache"]:
            COMPILER.save(os.path.join(self.plan["out"], f"cache-{os.getpid()}"))
        self.emit("end", status=status, elsewhere=elsewhere, lines=self.lines.take())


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
