import pytest

from prc.analysis.equivalence import same_program
from prc.analysis.parsing import parse_error
from prc.analysis.statements import statements_by_line
from prc.analysis.targets import targets
from prc.languages.python.reexports import Reexports
from prc.testing.mutants import mutants
from prc.versions import oldest_python
from tests.support import tree_of


@pytest.mark.parametrize("suffix", ["py", "js", "ts", "go", "java", "json", "toml", "yaml", "xml"])
def test_broken_files(suffix):
    assert parse_error(f"a.{suffix}", b"{[(").code == "syntax_error"


def test_oldest_python(tmp_path):
    oldest = oldest_python(tree_of(tmp_path, {"setup.py": "setup(python_requires='>=3.6,!=3.6.*,<4')"}))
    assert oldest == (3, 7)
    assert parse_error("a.py", b"(x := 1)", oldest).line == 1


def test_a_package_declares_its_own_python_even_in_a_file_that_does_not_parse(tmp_path):
    files = {
        "pyproject.toml": "[project]\nrequires-python = '>=3.12'",
        "old/setup.py": "print 1; python_requires='>=3.6'",
    }
    tree = tree_of(tmp_path, files)
    assert [oldest_python(tree, path) for path in ("old/p/a.py", "new/a.py")] == [(3, 6), (3, 12)]


def test_same_program():
    assert same_program("a.py", b"x=1 # a", b"x = 1\n")
    assert same_program("a.py", b"def f(): g()", b"def f(): g(); return None")
    assert not same_program("a.py", b"def f(): g(); h()", b"def f(): g(); return None; h()")
    assert not same_program("a.py", b"def f():\n for x in y: g()", b"def f():\n for x in y: g(); return")
    assert same_program("a.js", b"f(1) // a", b"f( 1 );")
    assert not same_program("a.js", b"function f(){return 1}", b"function f(){return\n1}")
    assert not same_program("a.go", b"package a\n", b"//go:build x\n\npackage a\n")


def test_statement_lines():
    source = b'def f(x):\n    "doc"\n    if x:\n        g(1,\n          x)\n    else:\n        h()\n'
    table = statements_by_line("a.py", source)
    assert [table.get(line) for line in (2, 3, 5, 6)] == [None, [{3}], [{4, 5}], None]
    script = statements_by_line("a.js", b"function f() {\n  // note\n  return g(1,\n    2)\n}\n")
    assert script == {1: [{1}], 3: [{3, 4}], 4: [{3, 4}]}


def test_risky_removals(tmp_path):
    files = {"p/m.py": "import os\nimport re\nimport plugin\n", "p/n.py": "from .m import re\n"}
    found = Reexports(tree_of(tmp_path, files)).risky_removals("p/m.py", b"")
    assert [(r.code, r.line) for r in found] == [("reexport", 2), ("side_effect_import", 3)]


def test_targets(tmp_path):
    files = {
        "src/p/__init__.py": "",
        "src/p/m.py": "",
        "test_m.py": "from p import m",
        "a.go": "",
        "x.js": "",
    }
    tree = tree_of(tmp_path, files | {"a_test.go": "package a", "test/x.js": "require('../x')"})
    found = [targets(tree, test) for test in ("test_m.py", "a_test.go", "test/x.js")]
    assert found == [["src/p/m.py"], ["a.go"], ["x.js"]]


def test_mutants_change_values_and_keep_types():
    values = []
    for mutant in mutants("a.py", b"def f(a):\n    return a * 2\n"):
        exec(mutant.source, names := {})
        values.append(names["f"](5))
    assert values == [11, 7, 15]
    assert b"(a) + 1" in next(mutants("a.go", b"package a\nfunc F(a int) int { return a }\n")).source
    assert b"a - b" in list(mutants("a.js", b"const f = (a, b) => a + b"))[1].source


def test_a_control_means_the_same_and_is_spelled_otherwise():
    source = b"def f(a):\n    if a < 0.5:\n        raise ValueError('low')\n"
    source += b"    return {'n': a * 2, 's': f'{a % 3:02d}'}\n"
    controls = [mutant.control for mutant in mutants("a.py", source)]
    assert len(controls) > 5 and source not in controls
    for control in controls:
        exec(control, names := {})
        assert names["f"](5) == {"n": 10, "s": "02"}


def test_no_go_mutant_switches_an_error_on():
    source = b"package a\nfunc F(s string) error {\n\tif s == other {\n\t\treturn bad\n\t}\n\treturn nil\n}\n"
    [mutant] = mutants("a.go", source)
    assert b"return map[bool]error{false: bad}[true]" in mutant.source
