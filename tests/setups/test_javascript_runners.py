"""prc runs the tests that `npm test` runs, and learns of each as it ends."""

import json
import subprocess

import pytest

import prc
from prc.model.deadline import Deadline
from prc.model.suite import TimeLimits
from tests.engine.support import Rewriter
from tests.sandbox.support import run_suite, suite_for
from tests.sandbox.test_node import manifest, with_modules
from tests.support import need, write

NODE_TEST = 'const { beforeEach, it } = require("node:test");\n'


def marking(head, *titles):
    """Each test leaves a mark where the variable MARKS says."""
    mark = "process.env.MARKS && process.getBuiltinModule('fs').appendFileSync(process.env.MARKS, '{}\\n')"
    return head + "".join(f"it('{title}', () => {{ {mark.format(title)} }});\n" for title in titles)


@pytest.mark.parametrize(
    ("script", "count"),
    [
        ("mocha --grep slow -i -R dot -b", 3),
        ("mocha test/**/*.js", 1),
        ("npm run unit -- --grep run", 1),
        ("mocha test/a.test.js 2>&1 && mocha 'test/**/c.*' >/dev/null", 3),
        ("jest --coverage --coverageReporters text", 5),
        ("jest -w 2 --bail --outputFile out.json -t quick", 1),
        ("vitest run --globals --bail 1 --reporter dot --coverage.reporter text test/deep", 1),
        ("node --test --test-reporter spec --test-name-pattern slow test/*.js", 1),
    ],
)
def test_the_tests_are_those_of_npm_test(script, count, tmp_path, monkeypatch):
    with_modules(tmp_path)
    head = NODE_TEST if script.startswith("node") else ""
    files = {
        "package.json": json.dumps({"scripts": {"test": script, "unit": "mocha"}}),
        "test/a.test.js": marking(head, "quick", "slow"),
        "test/b.test.js": marking(head, "runs", "other"),
        "test/deep/c.test.js": marking(head, "deep"),
        "vitest.config.mjs": "export default { cacheDir: '.cache' };",
        "lib.js": "",
    }
    run = run_suite(tmp_path, files, "javascript", watch=["lib.js"])
    monkeypatch.setenv("MARKS", str(tmp_path / "marks"))
    monkeypatch.setenv("HOME", str(tmp_path))
    subprocess.run([need("npm"), "test", "--offline"], cwd=tmp_path / "project", check=True)
    passed = sorted(test.rpartition("::")[2] for test, outcome in run.tests.items() if outcome == "passed")
    assert passed == sorted((tmp_path / "marks").read_text().split())
    assert (len(passed), run.execution.outcome) == (count, "pass")


@pytest.mark.parametrize("script", ["mocha", "jest", "node --test"])
def test_lines_are_known_for_each_test_file(script, tmp_path):
    with_modules(tmp_path)
    head = NODE_TEST * script.startswith("node") + 'const lib = require("../lib.js");\n'
    files = {f"test/{name}.test.js": f"{head}it('t', () => {{ lib.{name}(); }});" for name in "ab"}
    files["lib.js"] = "/*\r\u2028\r*/" + "".join(
        f"exports.{name} = () => {{\n  return 1;\n}};\n" for name in "abc"
    )
    run = run_suite(tmp_path, {**files, "package.json": manifest(script)}, "javascript", watch=["lib.js"])
    reaching = [run.reaching("lib.js", [line]) for line in (2, 5, 8)]
    assert reaching == [["test/a.test.js::t"], ["test/b.test.js::t"], []]
    assert run.seconds.keys() == run.tests.keys()


@pytest.mark.parametrize("script", ["mocha", "jest", "vitest --globals", "node --test"])
def test_results_from_before_a_crash_are_kept(script, tmp_path):
    """The second test waits for the runner to hear of it, and then kills the runner."""
    with_modules(tmp_path)
    kill = "process.getBuiltinModule('child_process').execSync(`kill -KILL ${process.ppid} ${process.pid}`)"
    heard = "process.getBuiltinModule('child_process').spawnSync('grep', ['-rq', '\"dies\"', '/prc/out']).status == 0"
    wait = f"while (!({heard})) await new Promise((go) => setTimeout(go, 20));"
    tests = f"it('first', () => {{}}); it('dies', async () => {{ {wait} {kill} }}); it('never', () => {{}});"
    # Vitest may hold back an event that comes within 100 ms of another until the next one, here the end of this hook.
    pause = "beforeEach(() => new Promise((go) => setTimeout(go, 150)));"
    files = {
        "test/a.test.js": NODE_TEST * script.startswith("node") + pause + tests,
        "package.json": manifest(script),
    }
    suite, tree = suite_for(tmp_path, files, "javascript")
    run = suite.run(tree, Deadline(60))
    assert run.tests == {"test/a.test.js::first": "passed", "test/a.test.js::dies": "error"}
    assert not run.complete


@pytest.mark.parametrize("script", ["mocha", "jest", "node --test"])
def test_a_test_that_loops_ends_the_run(script, tmp_path):
    with_modules(tmp_path)
    test = NODE_TEST * script.startswith("node") + "it('loops', () => { for (;;); });"
    suite, tree = suite_for(
        tmp_path, {"test/a.test.js": test, "package.json": manifest(script)}, "javascript"
    )
    names_tests = script != "node --test"
    limits = TimeLimits({"test/a.test.js::loops": 0.5}, 0.5, between=600 if names_tests else 0.5)
    run = suite.run(tree, Deadline(120), limits=limits)
    assert (run.execution.outcome, run.execution.exit_code) == ("timeout", 137)
    assert run.unfinished == "test/a.test.js" + names_tests * "::loops"


def test_a_workspace_member_has_the_modules_above_it_and_its_linked_sibling(tmp_path):
    files = {"package.json": '{"workspaces": ["*"]}', "node_modules/hoisted/index.js": ""}
    write(tmp_path, {**files, "lib/package.json": "{}", "lib/index.js": ""})
    (tmp_path / "node_modules/lib").symlink_to("../lib")
    test = NODE_TEST + "it('loads', () => { require('hoisted'); require('lib'); });"
    run = run_suite(tmp_path, {"package.json": manifest("node --test"), "a.test.js": test}, "javascript")
    assert run.tests == {"a.test.js::loads": "passed"}


def test_a_check_after_the_runner_counts_and_other_commands_are_named(tmp_path):
    files = {
        "package.json": manifest("tsc && node --test test/a.js && node check.js"),
        "test/a.js": NODE_TEST + "it('a', () => {});",
        "check.js": "process.exit(3)",
    }
    run = run_suite(tmp_path, files, "javascript")
    assert (run.tests, run.execution.exit_code) == ({"test/a.js::a": "passed"}, 3)
    assert run.caveats == ("the `test` script also runs tsc, which the tests ran without",)


def test_a_fix_that_only_the_scripts_own_flags_reach_is_rejected(tmp_path):
    with_modules(tmp_path)
    check = "require('assert').match(`${require('../lib.js').size}`, /old/)"
    files = {
        "package.json": manifest("mocha --grep slow -i"),
        "lib.js": "exports.size = (old) => old;\n",
    }
    files["test/a.js"] = f"it('quick', () => {check}); it('slow', () => require('../lib.js').size());"
    run = prc.fix(
        write(tmp_path / "project", files), scanners=[Rewriter(one=(r"\(old\) => old", "(n) => n"))]
    )
    assert [outcome.reason_code for outcome in run.outcomes] == ["tests_failed"]
