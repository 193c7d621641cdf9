import json
import os
from pathlib import Path

import pytest

from prc.languages.javascript.flags import overridden
from prc.model.deadline import Deadline
from prc.testing.not_passed import BlindSpots
from tests.sandbox.support import both, run_suite, suite_for
from tests.support import git, missing, write

CALC = """\
// 😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀
function double(n) {
  if (n > 3) {
    return 0;
  }
  return n * 2;
}
function unused() {
  return 1;
}
module.exports = { double, unused };
"""
CASES = """
describe("calc", () => {
  it("doubles", () => assert.equal(calc.double(1), 2));
  it("is wrong", () => assert.equal(calc.double(1), 3));
  it("crashes", () => calc.nothing());
  it("twice", () => {});
  it("twice", () => {});
  it.skip("later", () => {});
});
"""
HEAD = 'const assert = require("node:assert"), calc = require("../calc.js");\n'
NODE_TEST = 'const { describe, it } = require("node:test");\n'


def check(run, file):
    named = f"{file}::calc > ".__add__
    assert {test: outcome for test, outcome in run.tests.items() if "::" in test} == {
        **dict.fromkeys(map(named, ["doubles", "twice", "twice #2"]), "passed"),
        **dict.fromkeys(map(named, ["is wrong", "crashes"]), "failed"),
        named("later"): "skipped",
    }
    assert run.complete
    assert run.assertion_failures == {named("is wrong")}
    assert run.files[named("doubles")] == file
    assert {3, 6, 11} <= run.executed["calc.js"] <= {2, 3, 6, 8, 11}


def with_modules(tmp_path):
    modules = Path(os.environ.get("PRC_TEST_NODE_RUNNERS") or missing("mocha, jest, vitest and tape"))
    (tmp_path / "project").mkdir()
    (tmp_path / "project/node_modules").symlink_to(modules)


@both
def test_nodes_own_runner(runtime, tmp_path):
    files = {"calc.js": CALC, "tests/calc.spec.js": HEAD + NODE_TEST + CASES, "test/bad.js": "syntax error"}
    files |= {"empty.test.js": "", "exits.test.js": "process.exit(0)"}
    run = run_suite(tmp_path, files, "javascript", runtime, watch=["calc.js"])
    check(run, "tests/calc.spec.js")
    assert {test: outcome for test, outcome in run.tests.items() if "::" not in test} == {
        "test/bad.js": "error"
    }
    assert 6 in run.executed_by["tests/calc.spec.js::calc > is wrong"]["calc.js"]


@pytest.mark.parametrize(
    "command", [["sh", "-c", "node --test"], ["node", "--test", "--test-reporter", "tap"]]
)
def test_the_operators_command_keeps_ids_and_coverage(command, tmp_path):
    files = {"calc.js": "\ufeff" + CALC.replace("\n", "\r\n"), "test/a.js": HEAD + NODE_TEST + CASES}
    check(run_suite(tmp_path, files, "javascript", command=command, watch=["calc.js"]), "test/a.js")


def test_a_file_that_only_loads_is_no_test(tmp_path):
    run = run_suite(tmp_path, {"a.test.js": ""}, "javascript")
    assert (run.tests, run.complete, run.execution.exit_code) == ({}, False, 0)


def test_a_file_of_assertions_is_a_test_if_the_script_runs_it(tmp_path):
    files = {"calc.js": CALC, "test/index.js": HEAD + "assert(calc.double(1));", "test/helper.js": HEAD}
    run = run_suite(
        tmp_path, {**files, "package.json": manifest("node ./test")}, "javascript", watch=["calc.js"]
    )
    assert (run.tests, run.reaching("calc.js", [6])) == ({"test/index.js": "passed"}, ["test/index.js"])


def test_modules_are_measured(tmp_path):
    files = {
        "é x.mjs": "export function a() {\n  return 1;\n}\nexport function b() {\n  return 2;\n}\n",
        "a.test.mjs": 'import test from "node:test"; import { a } from "./é x.mjs"; test("a", () => a());',
    }
    run = run_suite(tmp_path, files, "javascript", watch=["é x.mjs"])
    assert run.tests == {"a.test.mjs::a": "passed"}
    assert run.executed["é x.mjs"] & {2, 5} == {2}


@pytest.mark.parametrize(
    "script", ["eslint . && mocha --bail -R spec spec/", "jest --coverage", "vitest run --globals"]
)
def test_the_runner_of_package_json(script, tmp_path):
    with_modules(tmp_path)
    head = 'import assert from "node:assert"; import calc from "../calc.js";' if "vitest" in script else HEAD
    files = {"calc.js": CALC, "spec/a.test.js": head + CASES}
    files["vitest.config.mjs"] = "export default { test: { bail: 1 } };"
    files["package.json"] = json.dumps({"scripts": {"test": script, "pretest": "exit 1"}})
    run = run_suite(tmp_path, files, "javascript", watch=["calc.js"])
    check(run, "spec/a.test.js")


@pytest.mark.parametrize("command", ["mocha spec", "node_modules/.bin/jest", "npx vitest run --globals"])
def test_the_operators_command_may_name_the_runner(command, tmp_path):
    with_modules(tmp_path)
    head = 'import assert from "node:assert"; import calc from "../calc.js";' if "vitest" in command else HEAD
    files = {"calc.js": CALC, "spec/a.test.js": head + CASES, "package.json": "{}"}
    refuses = "{ name: 'own', load(id) { if (id.startsWith('/prc/')) throw new Error(id); } }"
    files["vitest.config.mjs"] = f"export default {{ plugins: [{refuses}] }};"  # as Vite 6.4 does
    check(
        run_suite(tmp_path, files, "javascript", command=command.split(), watch=["calc.js"]), "spec/a.test.js"
    )


def test_an_old_vitest_gets_only_its_own_flags_and_a_file_that_does_not_load_is_an_error(tmp_path):
    old = """
const flags = Object.fromEntries(process.argv.slice(2).map((word) => word.slice(2).split("=")));
if (Object.keys(flags).some((name) => !/^(run|reporter|outputFile|no-coverage)$/.test(name))) process.exit(9);
const file = { name: `${process.cwd()}/test/a.js`, status: "passed", message: "no module", assertionResults: [] };
require("fs").writeFileSync(flags.outputFile, JSON.stringify({ testResults: [file] }));
"""
    assert run_suite(tmp_path, stand_in("vitest", "vitest", old), "javascript").tests == {
        "test/a.js": "error"
    }


@pytest.mark.parametrize("command", [None, ["node_modules/.bin/tape", "test/*.js"]])
def test_tape(command, tmp_path):
    with_modules(tmp_path)
    cases = """const test = require("tape");
test("good", (t) => { t.equal(calc.double(1), 2); t.end(); });
test("bad", (t) => { t.ok(true); t.ok(false); t.ok(true); t.end(); });
"""
    files = {"calc.js": CALC, "test/a.js": HEAD + cases}
    run = run_suite(tmp_path, files, "javascript", command=command, watch=["calc.js"])
    assert {t.rpartition("::")[2]: o for t, o in run.tests.items() if t != "test/a.js"} == {
        "good": "passed",
        "bad": "failed",
    }
    assert run.complete
    assert run.executed["calc.js"] & {4, 6} == {6}


@pytest.mark.parametrize(
    ("script", "head"),
    [
        ("MODE=test node -r ./setup.js --test", NODE_TEST),
        ("cross-env MODE=test NODE_OPTIONS='-r ./setup.js' node --test", NODE_TEST),
        ("MODE=test node -r ./setup.js node_modules/mocha/bin/_mocha", ""),
    ],
)
def test_the_scripts_variables_and_node_flags_reach_the_tests(script, head, tmp_path):
    with_modules(tmp_path)
    files = {"calc.js": CALC, "setup.js": "globalThis.ready = process.env.MODE;"}
    files["test/a.js"] = HEAD + head + 'assert.equal(ready, "test"); assert(!process.env.NO_COLOR);' + CASES
    files["package.json"] = json.dumps({"scripts": {"test": script}})
    check(run_suite(tmp_path, files, "javascript", watch=["calc.js"]), "test/a.js")


def test_a_runner_that_is_not_installed_is_named(tmp_path):
    files = {"test/a.js": CASES, "package.json": json.dumps({"scripts": {"test": "ava"}})}
    run = run_suite(tmp_path, files, "javascript")
    assert not run.complete
    assert b"the tests need ava, which is not in node_modules; run `npm install`" in run.log


def stand_in(script, program, code, version="1.0.0"):
    return {
        "package.json": manifest(script),
        "test/a.js": "",
        f"node_modules/{program}/package.json": json.dumps({"version": version}),
        f"node_modules/.bin/{program}": (f"#!/usr/bin/env node\n{code}", 0o755),
    }


@pytest.mark.parametrize(("version", "flags"), [("3.5.3", ""), ("5.2.0", " --exit")])
def test_an_old_mocha_gets_only_its_own_flags(version, flags, tmp_path):
    files = stand_in("mocha -b -u tdd", "mocha", "console.log(...process.argv.slice(2))", version)
    printed = run_suite(tmp_path, files, "javascript").log.decode().partition("\n")[0]
    assert printed == f"-u tdd --reporter=/prc/in/mocha-reporter.cjs{flags}"


def test_a_program_around_jest_gets_its_flags(tmp_path):
    with_modules(tmp_path)
    code = 'process.argv[2] === "test" && require("jest").run([...process.argv.slice(3), "--testRegex=a.js"])'
    files = {"calc.js": CALC, "t/a.js": HEAD + CASES, "craco.js": code, "package.json": "{}"}
    run = run_suite(tmp_path, files, "javascript", command=["node", "craco.js", "test"], watch=["calc.js"])
    check(run, "t/a.js")


def test_nodes_harness_inside_another_runner_is_not_heard(tmp_path):
    with_modules(tmp_path)
    files = {"package.json": manifest("mocha"), "test/a.js": "it('a', () => {});"}
    files["test/b.js"] = "require('node:test')('never ends', () => new Promise(() => {}));"
    run = run_suite(tmp_path, files, "javascript")
    assert (run.tests, run.complete) == ({"test/a.js::a": "passed"}, True)


@pytest.mark.parametrize("total", [2, 3])
def test_uvus_marks_are_tests(total, tmp_path):
    printed = (
        "\x1b[1m\x1b[4m\x1b[37ma.js\x1b[22m\x1b[24m\x1b[39m\n\x1b[47m\x1b[1m\x1b[30m sum \x1b[39m\x1b[49m\x1b[22m "
        f"\x1b[90m• \x1b[39m\x1b[31m✘ \x1b[39m\x1b[31m  (1 / 2)\n\x1b[39m\n  Total:     {total}\x1b[31m\n"
    )
    run = run_suite(
        tmp_path, stand_in("uvu test", "uvu", f"console.log({json.dumps(printed)})"), "javascript"
    )
    assert run.tests == {"test/a.js::sum": "passed", "test/a.js::sum #2": "failed"}
    assert run.complete == (total == 2)


def test_jasmines_hooks_that_fail_count(tmp_path):
    code = """const reporter = new (require(process.argv[2].split("=")[1]))();
const of = (description, ...failedExpectations) => ({ description, failedExpectations, filename: "test/a.js" });
reporter.suiteStarted(of("group"));
reporter.specDone({ ...of("a"), status: "passed" });
reporter.suiteDone(of("group", { message: "afterAll" }));
reporter.jasmineDone(of());"""
    run = run_suite(tmp_path, stand_in("jasmine", "jasmine", code), "javascript")
    assert (run.tests, run.complete) == (
        {"test/a.js::group > a": "passed", "test/a.js::group": "failed"},
        True,
    )


def test_a_title_that_is_no_text(tmp_path):
    case = {"ancestorTitles": ["a"], "title": [1, 2], "status": "passed"}
    report = json.dumps({"testResults": [{"name": "a.js", "assertionResults": [case]}]})
    command = ["sh", "-c", 'echo "$0" >"$PRC_OUT/jest-report"', report]
    assert run_suite(tmp_path, {"a.js": ""}, "javascript", command=command).tests == {
        "a.js::a > [1, 2]": "passed"
    }


def package(folder, script, head=HEAD):
    files = {"calc.js": CALC, "test/a.test.js": head + CASES, "package.json": manifest(script)}
    return {f"{folder}/{path}": text for path, text in files.items()}


def manifest(script, **fields):
    return json.dumps({"scripts": {"test": script}, **fields})


def test_each_package_of_a_workspace_is_tested_by_its_own_runner(tmp_path):
    with_modules(tmp_path)
    imports = 'import assert from "node:assert"; import calc from "../calc.js";'
    files = package("m", "mocha") | package("a/j", "jest") | package("n", "node --test", HEAD + NODE_TEST)
    files |= package("v", "vitest --globals", imports) | package("broken", "mocha", "syntax error")
    files |= {"examples/one/package.json": manifest("mocha")} | {"n/test/empty.js": ""}
    files["package.json"] = manifest("npm test --workspaces")
    working = ["a/j", "m", "n", "v"]
    suite, tree = suite_for(tmp_path, files, "javascript")
    run = suite.run(tree, Deadline(120), watch=[f"{folder}/calc.js" for folder in working])
    doubles = [f"{folder}/test/a.test.js::calc > doubles" for folder in working]
    assert (
        sorted(test for test in run.tests if test.endswith("doubles") and run.tests[test] == "passed")
        == doubles
    )
    assert {test: run.tests[test] for test in run.tests if "::" not in test} == {
        "broken/package.json": "error"
    }
    assert run.complete
    assert [run.executed[f"{folder}/calc.js"] & {4, 6, 9} for folder in working] == 4 * [{6}]
    again = suite.run(tree, Deadline(120), only=doubles[:1])
    assert set(again.files.values()) == {"a/j/test/a.test.js"}
    assert suite.rerun_hint(doubles[0]) == "env -C a/j npx jest ./test/a.test.js"


def test_lines_are_measured_below_the_root_that_jest_is_given(tmp_path):
    with_modules(tmp_path)
    files = {"src/calc.js": CALC, "src/a/a.test.js": HEAD + CASES}
    files["package.json"] = manifest("jest", jest={"rootDir": "src"})
    assert run_suite(tmp_path, files, "javascript", watch=["src/calc.js"]).executed["src/calc.js"] & {
        4,
        6,
    } == {6}


def test_a_second_run_that_refuses_coverage_gets_none(tmp_path):
    with_modules(tmp_path)
    test = "test('plain', () => { require('../calc'); expect(!!process.env.EDGE && !!global.__coverage__).toBe(false); });"
    files = {"calc.js": CALC, "test/a.test.js": test}
    files["package.json"] = manifest("jest && EDGE=1 jest --no-coverage")
    run = run_suite(tmp_path, files, "javascript", watch=["calc.js"])
    assert list(run.tests.values()) == ["passed", "passed"] and run.executed["calc.js"]


def test_the_flags_for_an_ignored_build_are_spelled_out(tmp_path):
    files = {"test/a.js": 'require("..")', "dist/a.js": "", "src/a.js": "", ".gitignore": "dist\n"}
    files["package.json"] = manifest("node --test", main="./dist/a.js", files=["src", "absent", "../project"])
    git(write(tmp_path / "project", files), "init")
    assert b"give: --verifier-mount=dist\n" in run_suite(tmp_path, {}, "javascript").log


def test_a_mocha_config_that_reads_the_command_line_finds_no_file_of_ours(tmp_path):
    with_modules(tmp_path)
    config = 'const named = process.argv.slice(2).filter((word) => !word.startsWith("-"));\n'
    config += 'module.exports = { spec: named.length ? named : ["spec/*.js"] };'
    files = {
        "calc.js": CALC,
        "spec/a.js": HEAD + CASES,
        ".mocharc.cjs": config,
        "package.json": manifest("mocha"),
    }
    check(run_suite(tmp_path, files, "javascript", watch=["calc.js"]), "spec/a.js")


@pytest.mark.parametrize("script", ["mocha", "jest"])
def test_an_else_if_is_executed_only_when_its_condition_is(script, tmp_path):
    with_modules(tmp_path)
    chain = "exports.f = (n) => {\nif (n == 0) {\nn++;\n} else if (n == 1) {\nn++;\n} else if (n == 2) {\nn++;\n}\n};"
    files = {"a.js": chain, "test/a.test.js": 'it("a", () => require("../a.js").f(1));'}
    run = run_suite(tmp_path, {**files, "package.json": manifest(script)}, "javascript", watch=["a.js"])
    assert run.executed["a.js"] & {2, 3, 4, 5, 6, 7} == {2, 4, 5}


def test_code_that_a_comment_keeps_out_of_the_counts_has_not_run(tmp_path):
    with_modules(tmp_path)
    skipped = "/* istanbul ignore if */\nif (n) {\nn++;\n}\n/* istanbul ignore next */\nwhile (n)\nn--;\n"
    files = {
        "a.js": f"exports.f = (n) => {{\n{skipped}/* istanbul ignore else */\nif (!n)\nn++;\nelse\nn--;\n}};"
    }
    files |= {
        "test/a.test.js": 'it("a", () => { require("../a.js").f(0); });',
        "package.json": manifest("jest"),
    }
    run = run_suite(tmp_path, files, "javascript", watch=["a.js"])
    assert run.executed["a.js"] & {4, 8, 11, 13} == {11}


@pytest.mark.parametrize("script", ["node --test", "a-runner-that-prc-does-not-know"])
def test_a_change_is_not_judged_by_the_tests_of_other_packages_alone(script, tmp_path):
    files = package("good", "node --test", HEAD + NODE_TEST) | package("bad", script, "syntax error")
    suite, tree = suite_for(tmp_path, files, "javascript")
    spots = BlindSpots(tree, run := suite.run(tree, Deadline(60)))
    assert (run.complete, spots.of("bad/calc.js")) == (True, "no test of bad passes")


@pytest.mark.parametrize(("source_maps", "lines"), [("inline", {3, 6}), (False, None)])
def test_a_transformed_file_is_measured_through_its_source_map(source_maps, lines, tmp_path):
    with_modules(tmp_path)
    options = json.dumps({"compact": True, "sourceMaps": source_maps})
    loader = f"""const transform = (code) => require("@babel/core").transformSync(code, {options}).code;
require("pirates").addHook(transform, {{ matcher: (path) => path.endsWith("calc.js") }});"""
    files = {"calc.js": CALC, "loader.js": loader, "test/a.js": HEAD + CASES}
    files["package.json"] = manifest("mocha -r ./loader.js")
    run = run_suite(tmp_path, files, "javascript", watch=["calc.js"])
    assert run.complete
    assert (run.executed and run.executed["calc.js"] & {3, 4, 6, 9}) == lines


@pytest.mark.parametrize("given", ["--reporter spec", "--reporter=dot", "-R spec"])
def test_mocha_is_given_one_reporter_since_some_versions_refuse_two(given):
    words = overridden("mocha", ["-r", "setup.js", *given.split(), "test"], 6)
    assert words[:4] == ["-r", "setup.js", "test", "--reporter=/prc/in/mocha-reporter.cjs"]
