"""What makes a run quicker changes no verdict."""

import os

import pytest
from attrs import evolve

import prc
from prc.model.deadline import Deadline
from prc.model.sandbox import Job
from prc.sandbox.choose import open_sandbox
from prc.testing import baselines
from prc.tree.workbench import Copies
from tests.engine.support import Rewriter, project
from tests.sandbox.support import options_for, run_suite, suite_for
from tests.support import missing, tree_of, write

RENAME = Rewriter(local=(r"old = 1; return old", "new = 1; return new"))
APP = "def f():\n    old = 1; return old\n\n\ndef g():\n    return 2\n"
SEES_IT = "'old' in app.f.__code__.co_varnames"


@pytest.mark.plugins
def test_the_projects_workers_are_kept_with_their_ids_and_lines(tmp_path):
    tests = "import os, app\n" + "".join(
        f"def test_{name}():\n    assert os.environ['PYTEST_XDIST_WORKER'] and app.{name}() == 1\n"
        for name in "fg"
    )
    files = {"app.py": APP, "test_app.py": tests, "pytest.ini": "[pytest]\naddopts = -n 2\n"}
    run = run_suite(tmp_path, files, watch=["app.py"])
    assert run.complete and run.tests == {"test_app.py::test_f": "passed", "test_app.py::test_g": "failed"}
    assert (run.executed, run.reaching("app.py", [2])) == ({"app.py": {1, 2, 5}}, ["test_app.py::test_f"])


@pytest.mark.plugins
def test_a_worker_that_dies_leaves_the_run_incomplete(tmp_path):
    files = {
        "test_a.py": "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\n",
        "pytest.ini": "[pytest]\naddopts = -n 1\n",
    }
    run = run_suite(tmp_path, files)
    assert (run.complete, run.unfinished) == (False, "test_a.py::test_b")


@pytest.fixture
def any_baseline_is_kept(monkeypatch):
    monkeypatch.setattr(baselines, "_WORTH_KEEPING_MS", 0)


def test_a_baseline_is_reused_until_the_tree_or_what_the_sandbox_shows_changes(
    tmp_path, any_baseline_is_kept
):
    root = project(tmp_path, {"app.py": APP, "test_app.py": "import app\ndef test():\n    assert app.f()\n"})
    lent = write(tmp_path / "lent", {"data": "1"})

    def full_runs(**options):
        run = prc.fix(root, scanners=[RENAME], verifier_mounts=[lent], **options)
        assert run.accepted
        return run.testing.full_runs

    assert [full_runs(), full_runs()] == [2, 1]
    write(lent, {"data": "2"})
    assert full_runs() == 2
    write(root, {"README.md": "Hello\n"})
    assert [full_runs(), full_runs(test_env=["MODE=other"])] == [2, 2]


def test_a_stale_baseline_does_not_excuse_a_test_that_would_pass_now(
    tmp_path, any_baseline_is_kept, monkeypatch
):
    """The environment changes in a way that the key does not show."""
    monkeypatch.setattr(baselines, "_status", lambda root: [])
    lent = write(tmp_path / "lent", {})
    tests = f"import os, app\ndef test_a(): pass\ndef test_b():\n    assert os.listdir({str(lent)!r}) and {SEES_IT}\n"
    root = project(tmp_path, {"app.py": APP, "test_app.py": tests})
    assert prc.fix(root, scanners=[RENAME], verifier_mounts=[lent]).accepted
    write(lent, {"service": "up"})
    (fix,) = prc.fix(root, scanners=[RENAME], verifier_mounts=[lent]).fixes
    assert fix.verdict.reason == "breaks test_b"


BRANCHES = '''\
"""A module."""
from __future__ import annotations

def pick(x):
    """A function."""
    try:
        return (
            "one"
            if x == 1
            else [
                str(n)
                for n in range(x)
            ]
        )
    except TypeError:
        return x and (
            x.upper()
        )
'''


@pytest.mark.parametrize("version", ["3.8", "3.13"])
def test_each_test_has_its_own_lines_down_to_the_arms_of_an_expression(tmp_path, version):
    tests = "import app, unittest\nclass T(unittest.TestCase):\n" + "".join(
        f"    def test_{name}(self): app.pick({x}); assert app.pick.__doc__ == 'A function.'\n"
        for name, x in {"a": 1, "b": 0, "c": None, "d": 1, "e": 2}.items()
    )
    python = (os.environ.get("PRC_TEST_PYTHONS") or missing("other versions of Python")) + version
    suite, tree = suite_for(tmp_path, {"app.py": BRANCHES, "test_app.py": tests}, verifier_env=python)
    run = suite.run(tree, Deadline(60), watch=["app.py"])
    reaching = {
        line: sorted(test[-1] for test in run.reaching("app.py", [line])) for line in (8, 11, 12, 16, 17)
    }
    assert reaching == {8: ["a", "d"], 11: ["e"], 12: ["b", "c", "e"], 16: ["c"], 17: []}


def test_a_test_that_notices_being_measured_is_not_excused(tmp_path):
    looks = "not app.f.__code__.co_names"
    tests = f"import app\ndef test_a(): pass\ndef test_b():\n    assert app.f() and {looks} and {SEES_IT}\n"
    run = prc.fix(project(tmp_path, {"app.py": APP, "test_app.py": tests}), scanners=[RENAME])
    assert (run.fixes[0].verdict.reason, run.testing.already_failing) == ("breaks test_b", ())


def test_later_runs_compile_only_what_has_changed(tmp_path):
    """Python warns of `is 1` only when it compiles a file."""
    files = {"app.py": "def f(x): return x is 1\n"}
    files["test_app.py"] = "import app\ndef test(): assert app.f(1)\nprint(len('') is 1)\n"
    suite, tree = suite_for(tmp_path, files)
    first, again = suite.run(tree, Deadline(60), saves_cache=True), suite.run(tree, Deadline(60))
    assert [run.log.count(b"SyntaxWarning") for run in (first, again)] == [2, 0]
    changed = tree_of(tmp_path / "changed", files | {"app.py": files["app.py"].replace("1", "2")})
    assert suite.run(changed, Deadline(60)).tests == {"test_app.py::test": "failed"}


def test_comparisons_are_reused_only_with_their_baseline(tmp_path, any_baseline_is_kept):
    source = "def f(items: list[int]) -> int:\n    return sum([n for n in items])\n"
    root = project(
        tmp_path, {"app.py": source, "test_app.py": "import app\ndef test(): assert app.f([1, 2]) == 3\n"}
    )
    lent = write(tmp_path / "lent", {"data": "1"})

    def runs():
        scanner = Rewriter(copy=(r"\[n for n in items\]", "reversed(items)"))
        run = prc.fix(root, scanners=[scanner], verifier_mounts=[lent])
        return run.fixes[0].evidence, run.testing.full_runs, bool(run.testing.partial_runs)

    first = runs()
    assert first[1:] == (2, True) and runs() == (first[0], 1, False)
    write(lent, {"data": "2"})
    assert runs() == first


def test_a_fix_that_never_comes_to_rest_costs_few_scans_and_no_other_fix(tmp_path):
    scanner = Rewriter(local=(r"old = 1; return old", "new = 1; return new"), grow=(r"\(2\)", "((2))"))
    steps, root = [], project(tmp_path, {"app.py": APP.replace("2", "(2)")})
    scan = scanner.scan
    scanner.scan = lambda *arguments: steps.append(1) or scan(*arguments)
    run = prc.fix(root, scanners=[scanner])
    assert sorted(fix.status for fix in run.fixes) == ["rejected", "verified"] and len(steps) < 20


def test_a_kept_copy_shows_each_job_its_own_tree_and_nothing_of_an_earlier_job(tmp_path):
    tree = tree_of(tmp_path / "project", {".gitignore": "build/\n", "build/old": "", "a": "1"})
    other = tree_of(tmp_path / "other", {".gitignore": "build/\n", "a": "2"})
    with Copies() as copies:
        sandbox = evolve(open_sandbox(options_for("bwrap"), tree), copies=copies)

        def said(tree, script="", **how):
            argv = ("sh", "-c", f"stat -c %w .; cat a; ls -A build; {script}")
            done = sandbox.run(Job(tree=tree, argv=argv, runs_tests=True, **how), Deadline(60)).process
            return done.stdout.decode().split("\n")

        made, *first = said(tree)
        assert first == ["1"] and said(other, "touch build/left") == [made, "2"]
        assert said(tree) == [made, "1"]
        assert said(tree, "echo 3 >a", writable=True)[1:] == said(tree)[1:] == ["1"]
