import os
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from attrs import evolve

from prc.analysis.changes import ChangedFile
from prc.languages.python import PYTHON
from prc.languages.registry import LANGUAGES
from prc.model.change import Change
from prc.model.deadline import Deadline
from prc.model.finding import Dependency
from prc.model.suite import Install, Verification
from prc.records.codec import from_data, to_data
from prc.records.ids import record_id
from prc.sandbox.choose import open_sandbox
from prc.sandbox.environments import python_environment
from prc.testing.suite import Suite, infer_kind
from prc.tree import snapshot
from prc.tree.copy import write_copy
from prc.tree.workbench import scratch_copy
from tests.sandbox.support import both, options_for, run_suite, suite_for
from tests.support import missing, tree_of, write

pytestmark = pytest.mark.plugins

PASSING = {"test_a.py": "def test_a(): pass\n"}
CALC = """\
LIMIT = 3
def double(n):
    if n > LIMIT:
        return 0
    return n * 2
def unused():
    return 1
def threaded():
    return 2
"""
MIXED = """\
import threading, unittest, pytest
import calc
def test_pass(): assert calc.double(1) == 2
def test_assertion(): assert calc.double(4) == 8
def test_crash(): calc.double(None)
def test_thread():
    thread = threading.Thread(target=calc.threaded)
    thread.start(), thread.join()
@pytest.mark.skip
def test_skip(): pass
@pytest.mark.xfail
def test_xfail(): assert False
@pytest.mark.xfail
def test_xpass(): pass
@pytest.fixture
def broken():
    yield
    raise OSError
def test_teardown(broken): pass
class TestUnit(unittest.TestCase):
    def test_equal(self): self.assertEqual(1, 2)
"""


@both
def test_each_test_has_its_outcome_and_lines(runtime, tmp_path):
    files = {"src/calc.py": CALC, "tests/test_calc.py": MIXED, "tests/test_bad.py": "import nowhere\n"}
    run = run_suite(
        tmp_path, {**files, "idle.py": "x = 1\n"}, runtime=runtime, watch=["src/calc.py", "idle.py"]
    )
    named = "tests/test_calc.py::".__add__
    assert run.tests == {
        "tests/test_bad.py": "error",
        named("test_teardown"): "error",
        **dict.fromkeys(map(named, ["test_pass", "test_thread"]), "passed"),
        **dict.fromkeys(map(named, ["test_assertion", "test_crash", "TestUnit::test_equal"]), "failed"),
        **dict.fromkeys(map(named, ["test_skip", "test_xfail", "test_xpass"]), "skipped"),
    }
    assert run.complete
    assert run.assertion_failures == {named("test_assertion"), named("TestUnit::test_equal")}
    assert run.files[named("test_pass")] == "tests/test_calc.py"
    assert run.executed == {"src/calc.py": {1, 2, 3, 5, 6, 8, 9}, "idle.py": set()}
    assert run.executed_by[named("test_assertion")] == {"src/calc.py": {3, 4}}
    record = run.execution
    assert (record.isolation, record.outcome, record.reason_code) == (runtime, "fail", "tests_failed")
    assert record.counts == {"passed": 2, "failed": 3, "error": 2, "skipped": 3}
    assert record.execution_id == record_id(record, "execution_id")
    assert from_data(to_data(record), Verification) == record


@pytest.mark.parametrize(
    "files",
    [
        {"test_0.py": "import os\nprint('1 passed')\nos._exit(0)\n"},
        {"test_0.py": "import os\ndef test_0(): os._exit(0)\n"},
        {"test_0.py": "import pytest\ndef test_0(): pytest.exit('done', returncode=0)\n"},
        {"pytest.ini": "[pytest]\naddopts = --collect-only\n"},
        {"pytest.ini": "[pytest]\ntestpaths = docs\n", "docs/index.txt": ""},
    ],
)
def test_a_run_that_stops_short_is_not_complete(files, tmp_path):
    run = run_suite(tmp_path, {**PASSING, **files})
    assert not run.complete
    assert run.execution.outcome == "fail"


def test_no_file_of_the_project_stands_in_for_pytest(tmp_path):
    files = {
        "pytest.py": "",
        "sitecustomize.py": "import os; os._exit(0)",
        "test_a.py": "def test_a(): 1 / 0",
    }
    assert run_suite(tmp_path, files).tests == {"test_a.py::test_a": "failed"}


def test_ordinary_settings_do_not_stop_the_run(tmp_path):
    options = "-x --cov calc --cov-report=xml -n auto --flake8 --timeout 5 --mine --doctest-modules"
    files = {
        "setup.cfg": f"[tool:pytest]\naddopts = {options}\nfilterwarnings = error\n",
        "conftest.py": "def pytest_addoption(parser): parser.addoption('--mine', action='store_true')",
        "calc.py": '"""\n>>> 1\n2\n"""',
        "tests.py": "def test_mine(request): assert request.config.getoption('--mine')",
    }
    run = run_suite(tmp_path, files)
    assert run.tests == {"calc.py::calc": "failed", "tests.py::test_mine": "passed"}
    assert b"without its option --flake8" in run.log


def test_tests_that_write_get_a_throwaway_copy(tmp_path):
    run = run_suite(tmp_path, {"test_a.py": "def test_a(): open('out.txt', 'w').close()"})
    assert (run.execution.outcome, run.execution.policy.workspace) == ("pass", "throwaway_copy")
    assert not (tmp_path / "project/out.txt").exists()


def test_a_candidate_cannot_ask_for_a_tree_that_it_can_write(tmp_path):
    suite, tree = suite_for(tmp_path, PASSING)
    assert suite.run(tree, Deadline(60)).execution.policy.workspace == "read_only"
    candidate = snapshot.take_copy(write(tmp_path / "copy", {"test_a.py": "def test_a(): open('x', 'w')"}))
    assert suite.run(candidate, Deadline(60)).tests == {"test_a.py::test_a": "failed"}


@pytest.mark.parametrize("version", ["3.8", "3.13"])
def test_old_and_new_pythons_measure_the_same_lines(version, tmp_path):
    prefix = os.environ.get("PRC_TEST_PYTHONS") or missing("other versions of Python")
    again = "def test_again(): calc.double(1) / 0\ndef test_last(): assert not calc.double(9)\n"
    files = {"src/calc.py": CALC, "test_calc.py": MIXED + again}
    suite, tree = suite_for(tmp_path, files, verifier_env=prefix + version)
    run = suite.run(tree, Deadline(60), watch=["src/calc.py"])
    assert run.executed == {"src/calc.py": {1, 2, 3, 4, 5, 6, 8, 9}}  # 4 ran first in a test that failed
    only = ["test_calc.py::test_pass", "test_calc.py::test_again"]
    run = suite.run(tree, Deadline(60), watch=["src/calc.py"], only=only)
    assert run.executed == {"src/calc.py": {1, 2, 3, 5, 6, 8}}
    assert run.executed_by == {test: {"src/calc.py": {3, 5}} for test in only}
    assert (run.reaching("src/calc.py", [5]), run.reaching("src/calc.py", [4])) == (only[:1], [])
    assert run.seconds.keys() == set(only)


def test_only_selects_tests_and_files(tmp_path):
    two = "def test_a(): pass\ndef test_b(): pass\n"
    files = dict.fromkeys(["test_1.py", "test_2.py", "test_3.py"], two)
    run = run_suite(tmp_path, files, only=["test_1.py::test_b", "test_1.py::test_gone", "test_2.py"])
    assert run.complete
    assert list(run.tests) == ["test_1.py::test_b", "test_2.py::test_a", "test_2.py::test_b"]


@pytest.fixture
def environment(tmp_path):
    """A virtual environment that borrows pytest from ours."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    site = next((tmp_path / "env").glob("lib/*/site-packages"))
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        subprocess.run(["cp", "-r", __import__(name).__path__[0], site], check=True)
    return write(site, {"py.py": (Path(pytest.__path__[0]).parent / "py.py").read_text()})


def test_an_editable_install_of_the_original_imports_the_copy(tmp_path, environment):
    files = {"odd/pkg/__init__.py": "V = 1\n", "test_a.py": "import pkg\ndef test_a(): assert pkg.V == 2\n"}
    suite, original = suite_for(tmp_path, files, verifier_env=tmp_path / "env")
    write(environment, {"pkg.pth": f"{original.root}/odd\n"})
    write_copy(original, Change(()), tmp_path / "copy")
    copy = snapshot.take_copy(write(tmp_path / "copy", {"odd/pkg/__init__.py": "V = 2\n"}))
    assert suite.run(copy, Deadline(60)).tests == {"test_a.py::test_a": "passed"}


@pytest.mark.parametrize(("folder", "complete"), [("src", True), ("odd", False)])
def test_an_installed_release_never_passes_for_the_project(folder, complete, tmp_path, environment):
    write(environment, {"pkg/__init__.py": ""})
    files = {f"{folder}/pkg/__init__.py": "", "test_a.py": "def test_a(): import pkg"}
    suite, tree = suite_for(tmp_path, files, verifier_env=tmp_path / "env")
    assert suite.run(tree, Deadline(60), watch=[f"{folder}/pkg/__init__.py"]).complete == complete


def test_a_wrapper_keeps_ids_and_coverage(tmp_path):
    files = {"app/calc.py": CALC, "app/test_a.py": "import calc\ndef test_a(): calc.unused()"}
    run = run_suite(
        tmp_path,
        files,
        command=["sh", "-c", "cd app && PYTHONPATH=. python3 -m pytest"],
        watch=["app/calc.py"],
    )
    assert run.files == {"test_a.py::test_a": "app/test_a.py"}
    assert 7 in run.executed["app/calc.py"]


@pytest.mark.parametrize(
    ("report", "tests"),
    [
        (
            '<a><testcase classname="c" name="t"/><testcase name="u"><failure/></testcase>'
            '<testcase name="u"/></a>',
            {"c::t": "passed", "u": "failed", "u #2": "passed"},
        ),
        ('<a><testcase name="t"/>', {}),
        ('<!DOCTYPE a [<!ENTITY e "x">]><a><testcase name="&e;"/></a>', {}),
        ("<a/>", {}),
    ],
)
def test_another_runner_reports_in_junit_xml(report, tests, tmp_path):
    run = run_suite(
        tmp_path, {"r.xml": report}, "command", command=["cp", "r.xml", "{junit}"], watch=["a.py"]
    )
    assert (run.tests, run.complete, run.executed) == (tests, bool(tests), None)


def test_exit_status_alone_proves_nothing(tmp_path):
    run = run_suite(tmp_path, PASSING, command=["true"])
    assert (run.complete, run.execution.reason_code) == (False, "report_incomplete")
    assert b"{junit}" in run.log


def wheel(folder, name, version, needs=""):
    with zipfile.ZipFile(write(folder, {}) / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{name}/__init__.py", f"VERSION = {version!r}")
        archive.writestr(f"{name}-{version}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n{needs}")


@both
def test_an_upgrade_is_installed_from_the_offline_folder(runtime, tmp_path):
    folder = tmp_path / "wheels"
    wheel(folder, "attrs", "1.1", "Requires-Dist: helper<3\n"), wheel(folder, "attrs", "1.2")
    wheel(folder, "helper", "2"), wheel(folder, "helper", "3")
    files = {
        "test_a.py": "import attrs, helper\ndef test_a(): assert attrs.VERSION + helper.VERSION == '1.12'"
    }
    suite, tree = suite_for(tmp_path, files, runtime=runtime)
    package = Dependency(ecosystem="PyPI", name="Attrs", version="1.1")
    run = suite.run(tree, Deadline(60), install=Install(folder, (package,)))
    assert (run.execution.outcome, run.installed) == ("pass", {("Attrs", "1.1", None, False)}), run.log
    run = suite.run(tree, Deadline(60), install=Install(folder, (evolve(package, version="9"),)))
    assert "9" not in {used.version for used in run.installed}
    assert b"no wheel of Attrs==9" in run.log


def test_a_users_own_sandbox_is_recorded_as_such_and_the_tree_is_hashed_again(tmp_path):
    tree = tree_of(tmp_path / "project", PASSING)

    class Careless:
        def run(self, job, deadline):
            result = open_sandbox(options_for("bwrap"), tree).run(job, deadline)
            write(tree.root, {"new": ""})
            return result

    record = Suite(Careless(), "python").run(tree, Deadline(60)).execution
    assert (record.isolation, record.policy, record.counts["passed"]) == ("custom", None, 1)
    assert (record.outcome, record.workspace_unchanged) == ("workspace_changed", False)


@pytest.mark.parametrize(
    ("files", "language", "kind"),
    [
        (["a.py", "tests.py"], "python", "python"),
        (["a.py", "test/a.js"], "python", None),
        (["package.json", "a.test.ts"], "javascript", "javascript"),
        (["a.js", "tests/static/page.js"], "javascript", None),
        (["a.go"], "go", None),
        (["a_test.go"], "go", "go"),
        (["src/test/java/ATest.java"], "java", None),
        (["pom.xml", "src/test/java/ATest.java"], "java", "maven"),
    ],
)
def test_the_runner_is_inferred_from_the_tests(files, language, kind, tmp_path):
    (named,) = (one for one in LANGUAGES if one.name == language)
    assert infer_kind(tree_of(tmp_path, dict.fromkeys(files, "")), named) == kind


def test_a_hint_is_quoted_for_the_shell():
    assert Suite(None, "python").rerun_hint("t.py::t[$(a) b]") == "python -m pytest 't.py::t[$(a) b]'"
    assert Suite(None, "go").rerun_hint("a/b::TestX/c") == "go test -run '^TestX$/^c$' ./a/b"


UNIT = """\
import unittest, calc
class Case(unittest.TestCase):
    def test_pass(self): self.assertEqual(calc.double(1), 2)
    def test_assertion(self): self.assertEqual(calc.double(4), 8)
    def test_crash(self): calc.double(None)
    @unittest.expectedFailure
    def test_expected(self): self.fail()
    @unittest.skip("")
    def test_skip(self): pass
"""


def bare_environment(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    return tmp_path / "bare"


def test_without_pytest_a_unittest_suite_gives_the_same_results(tmp_path):
    files = {"calc.py": CALC, "tests/__init__.py": "", "tests/test_a.py": UNIT, "test_b.py": "import nowhere"}
    suite, tree = suite_for(tmp_path / "a", files, verifier_env=bare_environment(tmp_path))
    bare = suite.run(tree, Deadline(60), watch=["calc.py"])
    usual = run_suite(tmp_path / "b", files, watch=["calc.py"])
    assert bare.complete, bare.log.decode()
    assert len(bare.tests) == 6
    for part in ("tests", "files", "assertion_failures", "executed"):
        assert getattr(bare, part) == getattr(usual, part)


@pytest.mark.parametrize("other", [PASSING, {"test_c.py": "class TestC:\n  def test(self): pass"}])
def test_unittest_never_runs_only_a_part_of_a_suite(other, tmp_path):
    files = {"calc.py": CALC, "test_b.py": UNIT, **other}
    suite, tree = suite_for(tmp_path, files, verifier_env=bare_environment(tmp_path))
    run = suite.run(tree, Deadline(60))
    assert not run.complete
    assert b"install pytest" in run.log
    assert f"environment is {tmp_path}/bare".encode() in run.log


@both
def test_built_files_that_git_ignores_are_there_but_nothing_else(runtime, tmp_path):
    shown = ["pkg/_version.py", "pkg.egg-info/PKG-INFO"]
    hidden = ["pkg/secrets.py", "pkg/slow.abi3.so", "pkg/link.so"]
    (shown if runtime == "bwrap" else hidden).insert(0, "pkg/fast.abi3.so")
    test = f"import os\ndef test_a(): assert list(filter(os.path.exists, {shown + hidden})) == {shown}"
    files = {
        ".gitignore": "_version.py\nsecrets.py\n*.so\n*.egg-info\n",
        "pkg/slow.py": "",
        "test_a.py": test,
    }
    root = write(tmp_path / "project", files | dict.fromkeys(shown + hidden[:-1], ""))
    (root / "pkg/link.so").symlink_to("secrets.py")
    subprocess.run(["git", "init", "-q", root], check=True)
    tree = snapshot.take(root)
    run = Suite(open_sandbox(options_for(runtime), tree), "python").run(tree, Deadline(60))
    assert run.tests == {"test_a.py::test_a": "passed"}, run.log


def test_the_log_has_no_colours(tmp_path):
    run = run_suite(tmp_path, {**PASSING, "pytest.ini": "[pytest]\naddopts = --color=yes\n"})
    assert run.complete
    assert b"\x1b" not in run.log


@pytest.mark.parametrize(
    ("place", "found"),
    [("repo/pkg/env", True), ("repo/.venv", True), (".venv", False), ("repo/other/.venv", False)],
)
def test_the_environment_is_looked_for_as_far_as_the_top_of_the_repository(
    place, found, tmp_path, monkeypatch
):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    write(
        tmp_path,
        dict.fromkeys(["repo/.git", "repo/pkg/a.py", f"{place}/pyvenv.cfg", f"{place}/bin/python3"], ""),
    )
    assert (python_environment(None, tmp_path / "repo/pkg") == tmp_path / place) == found


DJANGO = {
    "manage.py": "import os\nos.environ.setdefault(\n    'DJANGO_SETTINGS_MODULE', 'conf'\n)\n",
    "conf.py": "INSTALLED_APPS = ['shop']\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
    "shop/__init__.py": "",
    "shop/models.py": """\
from django.db import models
class Item(models.Model):
    def price(self):
        return 1
    def unused(self):
        return 2
""",
    "shop/test_a.py": """\
from django.test import TransactionTestCase
from shop import tests
class Flushing(TransactionTestCase):
    def test_goes_last(self): assert tests.RAN
""",
    "shop/tests.py": """\
from django.test import TestCase
from shop.models import Item
RAN = []
class Items(TestCase):
    def test_price(self): RAN.append(Item.objects.create().price())
    def test_wrong(self): self.assertTrue(Item.objects.exists())
""",
}


@pytest.mark.parametrize("folder", ["", "web/"])
def test_a_django_suite_gets_its_settings_database_and_order_and_the_hint_works(folder, tmp_path):
    suite, tree = suite_for(tmp_path, {folder + path: text for path, text in DJANGO.items()})
    run = suite.run(tree, Deadline(60), watch=[f"{folder}shop/models.py"])
    assert run.complete, run.log.decode()
    assert run.tests == {
        f"{folder}shop/test_a.py::Flushing::test_goes_last": "passed",
        f"{folder}shop/tests.py::Items::test_price": "passed",
        f"{folder}shop/tests.py::Items::test_wrong": "failed",
    }
    assert run.executed == {f"{folder}shop/models.py": {1, 2, 3, 4, 5}}
    assert "Ran 1 test" in rerun(suite, tree, f"{folder}shop/tests.py::Items::test_price")


def test_django_runs_every_name_that_it_would_find_and_a_broken_set_up_vouches_for_nothing(tmp_path):
    more = """\
from django.test import TestCase
from shop.models import Item
class Broken(TestCase):
    @classmethod
    def setUpTestData(cls): Item().unused() / 0
    def test_a(self): pass
class Fine(TestCase):
    def test_b(self): pass
"""
    run = run_suite(tmp_path, DJANGO | {"shop/tests_views.py": more}, watch=["shop/models.py"])
    assert run.tests["shop/tests_views.py::Fine::test_b"] == "passed"
    assert 6 not in run.executed["shop/models.py"]


def rerun(suite, tree, test):
    command = [sys.executable, *shlex.split(suite.rerun_hint(test))[1:]]
    return subprocess.run(command, cwd=tree.root, capture_output=True, text=True, check=True).stderr


@pytest.mark.parametrize("has_pytest", [True, False])
def test_files_of_other_names_count_if_they_have_tests(has_pytest, tmp_path):
    files = {"calc.py": CALC, "unit/calc_tests.py": UNIT, "run_tests.py": "1 / 0"}
    options = {} if has_pytest else {"verifier_env": bare_environment(tmp_path)}
    suite, tree = suite_for(tmp_path, files, **options)
    assert infer_kind(tree, PYTHON) == "python"
    assert set(suite.run(tree, Deadline(60)).files.values()) == {"unit/calc_tests.py"}
    assert "Ran 1 test" in rerun(suite, tree, "unit/calc_tests.py::Case::test_pass")


@pytest.mark.parametrize("version", ["3.8", "3.13"])
def test_measuring_does_not_disturb_a_test_that_mocks_or_removes_what_it_might_use(version, tmp_path):
    prefix = os.environ.get("PRC_TEST_PYTHONS") or missing("other versions of Python")
    tests = """\
import os
from unittest import mock
def test_mock():
    with mock.patch("os.path.realpath") as realpath:
        import calc
    assert not realpath.called
def test_gone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.rmdir(tmp_path)
    exec(compile("", "calc.py", "exec"))
"""
    suite, tree = suite_for(tmp_path, {"calc.py": CALC, "test_a.py": tests}, verifier_env=prefix + version)
    run = suite.run(tree, Deadline(60), watch=["calc.py"])
    assert (set(run.tests.values()), run.executed) == ({"passed"}, {"calc.py": {1, 2, 6, 8}}), run.log


@pytest.mark.parametrize("version", ["3.8", "3.13"])
def test_a_line_that_only_our_python_would_report_runs_with_its_statement(version, tmp_path):
    prefix = os.environ.get("PRC_TEST_PYTHONS") or missing("other versions of Python")
    source = """\
def f(
    a, b=None,
):
    if (
        a
        or b
    ):
        return 1
    if (
        b
    ):
        return 2
"""
    files = {"calc.py": source, "test_a.py": "import calc\ndef test_a(): calc.f(1)"}
    suite, tree = suite_for(tmp_path, files, verifier_env=prefix + version)
    executed = suite.run(tree, Deadline(60), watch=["calc.py"]).executed["calc.py"]
    changed = ChangedFile("calc.py", source.encode(), b"", [])
    ran = {line for line in (1, 2, 4, 5, 6, 8, 9, 10, 12) if changed.ran(0, [line], executed) == [True]}
    assert ran == {1, 2, 4, 5, 8}


def test_a_project_that_runs_unittest_may_have_a_helper_named_like_a_test(tmp_path):
    files = {
        "calc.py": CALC,
        "test_a.py": UNIT + "def testing_server(): pass\n",
        "tox.ini": "[testenv]\ncommands = python -m unittest\n",
    }
    suite, tree = suite_for(tmp_path, files, verifier_env=bare_environment(tmp_path))
    assert suite.run(tree, Deadline(60)).complete


@pytest.mark.parametrize(
    "line",
    ["commands = django-admin test --settings=conf {posargs}", "setenv = DJANGO_SETTINGS_MODULE = conf"],
)
def test_the_settings_that_tox_names_come_before_those_of_manage_py(line, tmp_path):
    files = {**DJANGO, "manage.py": DJANGO["manage.py"].replace("conf", "live"), "tox.ini": line}
    assert run_suite(tmp_path, files).execution.counts["passed"] == 2


def test_a_hint_outlives_the_copy_that_was_tested(tmp_path):
    suite, tree = suite_for(tmp_path, {"calc.py": CALC, "test_a.py": UNIT, "setup.cfg": ""})
    with scratch_copy(tree, Change(())) as copy:
        suite.run(copy, Deadline(60))
    assert "Ran 1 test" in rerun(suite, tree, "test_a.py::Case::test_pass")
