import pytest

from prc.model.deadline import Deadline
from tests.sandbox.support import both, run_suite, suite_for

PROJECT = {
    "go.mod": "module example.com/calc\n\ngo 1.19\n",
    "calc.go": """\
package calc

func Double(n int) int {
	if n > 3 {
		return 0
	}
	// the usual case
	return n * 2
}

func Unused() int {
	return 1
}
""",
    "calc_test.go": """\
package calc

import "testing"

func TestGood(t *testing.T) { t.Run("one", func(t *testing.T) { Double(1) }) }
func TestBad(t *testing.T)  { t.Error("wrong") }
func TestSkip(t *testing.T) { t.Skip() }
""",
}


@both
def test_each_test_has_its_outcome_and_lines(runtime, tmp_path):
    others = {
        "broken/a_test.go": "package broken\n\nvar x int = nowhere\n",
        "crash/a_test.go": 'package crash\n\nimport "testing"\n\nfunc TestPanic(t *testing.T) { panic(1) }\n',
        "untested/a.go": "package untested\n",
    }
    run = run_suite(tmp_path, PROJECT | others, "go", runtime, watch=["calc.go"])
    assert run.tests == {
        ".::TestGood": "passed",
        ".::TestGood/one": "passed",
        ".::TestBad": "failed",
        ".::TestSkip": "skipped",
        "broken": "error",
        "crash::TestPanic": "failed",
    }
    assert run.complete
    assert run.assertion_failures == {".::TestBad"}
    assert run.files[".::TestGood/one"] == "calc_test.go"
    assert run.executed == {"calc.go": {3, 4, 8}}
    assert b"wrong" in run.log


def test_only_selects_functions(tmp_path):
    run = run_suite(tmp_path, PROJECT, "go", only=[".::TestGood/one"])
    assert (list(run.tests), run.execution.outcome) == ([".::TestGood", ".::TestGood/one"], "pass")


def test_a_wrapper_keeps_ids_and_coverage_even_with_no_module(tmp_path):
    files = {f"sub/{path}": text for path, text in PROJECT.items() if path != "go.mod"}
    run = run_suite(
        tmp_path, files, "go", command=["sh", "-c", "go version && go test ./..."], watch=["sub/calc.go"]
    )
    assert run.tests["sub::TestBad"] == "failed"
    assert run.executed == {"sub/calc.go": {3, 4, 8}}


def test_a_go_that_is_too_old_for_the_module_is_named(tmp_path):
    files = {"go.mod": "module example.com/a\n\ngo 1.999\n", "a.go": "package a\n\nvar _ = future(1)\n"}
    run = run_suite(tmp_path, {**files, "a_test.go": "package a\n"}, "go")
    assert b"prc: go.mod asks for Go 1.999" in run.log


def within(folder, files=PROJECT):
    return {f"{folder}/{path}": text for path, text in files.items()}


def test_each_module_is_tested_in_its_own_folder(tmp_path):
    idle = PROJECT | {"calc_test.go": 'package calc\n\nimport "testing"\n\nfunc TestIdle(t *testing.T) {}\n'}
    lacking = PROJECT | {"go.mod": "module example.com/b\n\ngo 1.19\n\nrequire example.com/absent v1.0.0\n"}
    lacking["more.go"] = 'package calc\n\nimport _ "example.com/absent"\n'
    files = within("my go") | within("z", idle) | within("lacking", lacking) | within("z/testdata/m")
    suite, tree = suite_for(tmp_path, files, "go")
    run = suite.run(tree, Deadline(120), watch=["my go/calc.go", "z/calc.go"])
    assert {test: run.tests[test] for test in run.tests if "my go::" not in test} == {
        "lacking": "error",
        "z::TestIdle": "passed",
    }
    assert (run.complete, run.tests["my go::TestBad"]) == (True, "failed")
    assert run.executed == {"my go/calc.go": {3, 4, 8}, "z/calc.go": set()}
    again = suite.run(tree, Deadline(120), only=["my go::TestBad", "z::TestIdle"])
    assert again.tests == {"my go::TestBad": "failed", "z::TestIdle": "passed"}
    assert suite.rerun_hint("z::TestIdle") == "go -C z test -run '^TestIdle$' ."


VENDORED = {
    "vendor/modules.txt": "# example.com/calc v1.0.0\n## explicit\nexample.com/calc\n",
    "vendor/example.com/calc/calc.go": PROJECT["calc.go"],
}


@pytest.mark.parametrize(
    ("setting", "vendor", "lines"),
    [("replace example.com/calc => ../calc", {}, {3, 4, 8}), ("", VENDORED, set())],
)
def test_another_module_vouches_only_for_the_copy_that_it_uses(setting, vendor, lines, tmp_path):
    library = {path: PROJECT[path] for path in ("go.mod", "calc.go")}
    test = 'import ("testing"; "example.com/calc")\nfunc TestUses(t *testing.T) { calc.Double(1) }\n'
    app = {
        "go.mod": f"module example.com/app\ngo 1.19\nrequire example.com/calc v1.0.0\n{setting}\n",
        **vendor,
    }
    files = within("calc", library) | within("app", {**app, "a_test.go": f"package app\n{test}"})
    run = run_suite(tmp_path, files, "go", watch=["calc/calc.go"])
    assert (run.tests, run.executed) == ({"app::TestUses": "passed"}, {"calc/calc.go": lines})


def test_an_else_if_is_executed_only_when_its_condition_is(tmp_path):
    chain = "if n == 0 {\nn++\n} else if n == 1 {\nn++\n} else if n == 2 {\nn++\n}\n"
    files = PROJECT | {"calc.go": f"package calc\nfunc Double(n int) {{\n{chain}}}\n"}
    assert run_suite(tmp_path, files, "go", watch=["calc.go"]).executed == {"calc.go": {2, 3, 5, 6}}
