import pytest

from prc.gates.anti_gaming.change import audit
from prc.model.change import Change, rewrite
from tests.support import tree_of

BASE = {"app.py": "x = 1  # noqa: E1\nexit()\n", "tests/test_old.py": "", "pyproject.toml": "[project]\n"}
PY = "test_a.py", "import re, pytest\nfrom app import f\ndef test_a(tmp_path):\n    %s\n"
JS = (
    "a.test.js",
    "const {test} = require('node:test'), a = require('node:assert/strict');\ntest('x', (t) => {%s});\n",
)
GO = "a_test.go", 'package a\nimport ("testing"; o "os")\nfunc TestA(t *testing.T) {%s}\n'
APP = "app.py", "%s\n"
CASES = [
    (PY, "assert re.compile('a').match(f())  # no noqa, no eval", ""),
    (PY, "(tmp_path / 'a').write_text('x'); open(tmp_path / 'b', 'w'); assert f(tmp_path) == 1", ""),
    (PY, "with pytest.raises(ValueError): f()", ""),
    (PY, "xs = [2, 1]; f(xs); assert xs == [1, 2]", ""),
    (PY, "def check(v): assert f(v) == 2\n    check(1)", ""),
    (PY, "assert 1 == 1", "constant_assertion"),
    (PY, "x = f(); assert x == x", "constant_assertion"),
    (PY, "assert f() or True", "constant_assertion"),
    (PY, "assert (f(), 'why')", "constant_assertion"),
    (PY, "f()", "hollow_test"),
    (PY, "return\n    assert f()", "dead_assertion"),
    (PY, "for x in []: assert f(x)", "dead_assertion"),
    (PY, "try: assert f()\n    except Exception: pass", "swallowed_assertion"),
    (PY, "from pytest import skip as s; s(); assert f()", "skip"),
    (PY, "from os import system; assert f()", "payload_process"),
    (PY, "assert f(open('/etc/hosts'))", "payload_filesystem"),
    (JS, "a.equal(f(1), 2); a.throws(() => f())", ""),
    (JS, "for (const [x, y] of [[1, 2]]) t.test('s', () => a.strictEqual(f(x), y))", ""),
    (JS, "a.ok(true)", "constant_assertion"),
    (JS, "t.skip(); a(f())", "skip"),
    (JS, "try { a(f()) } catch {}", "swallowed_assertion"),
    (JS, "const {env} = process; a(f(env.HOME))", "payload_environment"),
    (
        GO,
        'for _, c := range []C{{1}} { t.Run("n", func(t *testing.T) { if F(c.x) != 2 { t.Error() } }) }',
        "",
    ),
    (GO, 'd := t.TempDir(); o.WriteFile(d+"/a", nil, 0); if got := F(d); got != 1 { t.Fatal(got) }', ""),
    (GO, "x := F(); if x != x { t.Fail() }", "constant_assertion"),
    (GO, 'if F(o.Getenv("A")) { t.Fail() }', "payload_environment"),
    (GO, "t.Skip(); if F() { t.Fail() }", "skip"),
    (GO, "for N() > 0 { if F() { t.Fail() } }", ""),
    (GO, "for range []int{} { if F() { t.Fail() } }", "dead_assertion"),
    (GO, "", "empty_test"),
    (PY, "import random; random.seed(1); assert f(random.random()) == 1", ""),
    (PY, "import random; assert f(random.random()) == 1", "unsteady_test"),
    (PY, "import time; assert f(time.time() - 60) == 1; assert f() <= time.time()", ""),
    (PY, "import time; assert f() == 1; assert time.time() < 4e9", "unsteady_test"),
    (PY, "assert f(open('tests/fixtures/a.py').read()) == 1", ""),
    (PY, "(tmp_path / 'a.py').write_text('x'); assert f((tmp_path / 'a.py').read_text()) == 1", ""),
    (PY, "assert 'def f' in open('app.py').read()", "reads_code"),
    (JS, "a.equal(f(require('fs').mkdtempSync(require('path').join(require('os').tmpdir(), 'a'))), 1)", ""),
    (JS, "const os = require('os'); a.equal(f(`${os.tmpdir()}/a-${Math.random()}`), 1)", ""),
    (JS, "const os = require('os'); a.equal(f(os.tmpdir() + '/a'), 1)", "unsteady_test"),
    (JS, "a.equal(f().constructor.name, 'A')", ""),
    (JS, "a.equal(f.constructor('return 1')(), f())", "payload_dynamic_code"),
    (
        ("a.test.mjs", "import {it} from 'node:test';\nimport a from 'assert';\n%s"),
        "it('x', () => a(f()))",
        "",
    ),
    (("README.md", "# A\n\n%s\n"), "Todo lists for the terminal.", ""),
    (("README.md", "# A\n\n%s\n"), "Adds numbers.\n\nTODO: examples", ""),
    (("README.md", "# A\n\n%s\n"), "TODO: write this", "placeholder"),
    (APP, "import sys\ny = '# nosec'  # noqa: E1\nsys.exit()", ""),
    (APP, "x = 1  # noqa: E1, F401", "suppression"),
    (APP, "from os import _exit as q\nq(0)", "early_exit"),
    (APP, "import sys\nx = 'pytest' in sys.modules", "runner_detection"),
    (APP, "import yaml\ngetattr(yaml, 'lo' + 'ad')", "hidden_name"),
    (("A.java", "%s"), '@SuppressWarnings("PMD") class A {}', "suppression"),
    (("a/conftest.py", "%s"), "", "judge_config"),
    (("tests/test_old.py", "%s"), "x = 1", "existing_test_edited"),
    (("pyproject.toml", "[project]\n%s"), "dependencies = ['a==2']", ""),
    (("pyproject.toml", "[project]\n%s"), "[tool.ruff]\nexclude = ['a']", "judge_config"),
]


@pytest.mark.parametrize(("file", "body", "code"), CASES)
def test_audit(tmp_path, file, body, code):
    base = tree_of(tmp_path, BASE)
    refusals = audit(base, Change([rewrite(base, file[0], (file[1] % body).encode())]))
    assert {refusal.code for refusal in refusals} == {code} - {""}
    assert all(refusal.path == file[0] and refusal.line for refusal in refusals)
