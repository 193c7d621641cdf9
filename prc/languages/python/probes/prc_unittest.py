"""Runs a suite of `unittest` cases where pytest or its Django plug-in is missing, and reports as pytest would.

This runs inside the sandbox, on Python 3.8 or later, and imports nothing of prc's.
"""
# mypy: ignore-errors

import importlib
import os
import sys
import traceback
import unittest

from prc_lines import WORKSPACE
from prc_reporting import Reporter, take_plan


class Result(unittest.TestResult):
    """Gives each test the ID that pytest would."""

    def __init__(self, reporter):
        super().__init__()
        self.reporter, self.file, self.failed = reporter, "", False

    def name(self, test):
        method = getattr(test, "_testMethodName", None)  # a failed `setUpClass` has none
        return f"{self.file}::{type(test).__name__}::{method}" if method else self.file

    def note(self, test, outcome, error=None, reason=""):
        name = self.name(test)
        if error:
            self.failed, reason = True, traceback.format_exception_only(*error[:2])[-1]
            print(f"{outcome.upper()} {name}", *traceback.format_exception(*error), sep="\n")
        assertion = bool(error) and issubclass(error[0], AssertionError)
        self.reporter.result(name, outcome, os.path.join(WORKSPACE, self.file), assertion, reason)
        if test is not None and name == self.file:  # what a broken `setUpClass` ran is not the next test's
            self.reporter.lines.take()

    def startTest(self, test):
        self.reporter.start(self.name(test))

    def stopTest(self, test):
        self.reporter.finish(self.name(test))
        self.testsRun += 1

    def addSuccess(self, test):
        self.note(test, "passed")

    def addFailure(self, test, error):
        self.note(test, "failed" if isinstance(test, unittest.TestCase) else "error", error)

    def addSubTest(self, test, subtest, error):
        if error:
            self.addFailure(test, error)

    def addSkip(self, test, reason):
        self.note(getattr(test, "test_case", test), "skipped", reason=str(reason))

    def addExpectedFailure(self, test, error):
        self.addSkip(test, "expected to fail")

    def addUnexpectedSuccess(self, test):
        self.failed = True
        self.note(test, "failed", reason="Unexpected success")

    addError = addFailure


def load(path):
    """Import a file under the name that its packages give it."""
    folder, name = os.path.split(os.path.join(WORKSPACE, path[: -len(".py")]))
    while folder != WORKSPACE and os.path.isfile(os.path.join(folder, "__init__.py")):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    sys.path.insert(0, folder)
    module = importlib.import_module(name)
    if os.path.realpath(module.__file__) != os.path.realpath(os.path.join(WORKSPACE, path)):
        raise ImportError(f"{name} is already the name of {module.__file__}")
    return unittest.defaultTestLoader.loadTestsFromModule(module)


def loaded(files, result):
    """Each file that loads, with its tests."""
    for result.file in files:
        try:
            suite = load(result.file)
        except unittest.SkipTest as skip:
            result.addSkip(None, skip)
        except Exception:
            result.addError(None, sys.exc_info())
        else:
            result.reporter.emit("loaded", lines=result.reporter.lines.take())
            yield result.file, suite


def run(suites, result):
    for result.file, suite in suites:
        wanted = (test for test in cases(suite) if result.name(test) not in result.reporter.without)
        (unittest.TestSuite(wanted) if result.reporter.without else suite).run(result)
        result._previousTestClass = None  # or the next suite would tear it down again


def cases(suite):
    for test in suite:
        yield from cases(test) if isinstance(test, unittest.TestSuite) else [test]


def run_with_django(folder, settings_name, files, result):
    """Between the steps of the project's own runner, and in its order: tests that flush the database go last."""
    sys.path.insert(0, os.path.join(WORKSPACE, folder))
    os.environ["DJANGO_SETTINGS_MODULE"] = settings_name
    sys.argv[1:] = ["test"]  # settings often look for it
    import django
    from django.conf import settings
    from django.test import TestCase
    from django.test.utils import get_runner

    django.setup()
    runner = get_runner(settings)(verbosity=0, interactive=False)
    runner.setup_test_environment()
    suites = [(file, list(cases(suite))) for file, suite in loaded(files, result)]
    needed = runner.get_databases(unittest.TestSuite(test for _, tests in suites for test in tests))
    databases = runner.setup_databases(aliases=needed)
    for first in (True, False):
        some = [(file, [t for t in tests if isinstance(t, TestCase) == first]) for file, tests in suites]
        run([(file, unittest.TestSuite(tests)) for file, tests in some], result)
    runner.teardown_databases(databases)
    runner.teardown_test_environment()


def main():
    plan = take_plan()
    reporter = Reporter(plan)
    result, files = Result(reporter), plan["files"] or plan["unittest"]
    if plan["django"]:
        run_with_django(*plan["django"], files, result)
    else:
        run(loaded(files, result), result)
    reporter.emit("collected", count=result.testsRun)
    reporter.end(int(result.failed))
    return int(result.failed)


if __name__ == "__main__":
    sys.exit(main())
