from tests.sandbox.support import both, run_suite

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
