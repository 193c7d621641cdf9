"""Fixes that must be run, in a real sandbox. One batch serves all the cases."""

import json
import os
import shutil
from typing import NamedTuple

import pytest

from tests.behaviour.javascript.comparing import compare, passes, splices_between
from tests.support import missing, tree_of


class Case(NamedTuple):
    old: str
    replaced: str
    by: str
    others: dict = {}  # noqa: RUF012
    name: str = "app.mjs"

    @property
    def new(self):
        assert self.replaced in self.old
        return self.old.replace(self.replaced, self.by)


WRONG = {
    "edge value": Case("export function best(xs) { return xs.sort()[0]; }", "xs.sort()[0]", "xs.reduce((a, b) => (a < b ? a : b))"),
    "boundary": Case("export const free = (total) => total >= 5000;", ">=", ">"),
    "valueOf": Case("export const link = (order) => '/pay/' + order.total;", "'/pay/' + order.total", "`/pay/${order.total}`"),
    "NaN": Case("export const has = (xs, x) => xs.indexOf(x) !== -1;", "xs.indexOf(x) !== -1", "xs.includes(x)"),
    "BigInt": Case("export const power = (a, b) => Math.pow(a, b);", "Math.pow(a, b)", "a ** b"),
    "stored constructor": Case('const kinds = new Map();\nfunction register(name, Kind) { kinds.set(name, Kind); }\nregister("empty", function () {});\nexport function create(name) { const Kind = kinds.get(name); return new Kind(); }', "function () {}", "() => {}"),
    "parsed key": Case("export const options = (text) => Object.assign({}, { n: 3 }, JSON.parse(text));", "Object.assign({}, { n: 3 }, JSON.parse(text))", "({ n: 3, ...JSON.parse(text) })"),
    "falsy": Case("export const size = (options) => options.size || 10;", "||", "??"),
    "zero in a text": Case("export function age(text) { const m = /^max-age=(\\d{3,9})$/.exec(text); if (!m) return -1; const n = Number(m[1]); return Number.isFinite(n) ? n : -1; }", "Number.isFinite(n)", "n"),
    "holes": Case("export function all(xs) { const out = []; xs.forEach((x) => { out.push(x); }); return out; }", "xs.forEach((x) => { out.push(x); });", "for (const x of xs) { out.push(x); }"),
    "changed argument": Case("export const sorted = (xs) => [...xs].sort().length;", "[...xs]", "xs"),
    "aliasing": Case("export const copy = (xs) => xs.slice();", ".slice()", ""),
    "loop closure": Case("export function make(n) { const out = []; for (var i = 0; i < n % 5; i++) out.push(() => i); return out; }", "var i", "let i"),
    "closure": Case("export function counter(step) { let n = 0; return () => (n += step); }", "n += step", "n + step"),
    "laziness": Case("export function* each(xs, f) { for (const x of xs) yield f(x); }", "for (const x of xs) yield f(x);", "yield* xs.map((x) => f(x));"),
    "await in try": Case("export async function safe(f) { try { return await f(); } catch { return 0; } }", "await f", "f"),
    "output": Case("export function tell(x) { console.log('got', x); }", "console.log", "console.error"),
    "order of calls": Case("export function both(open, close) { open(1); close(2); }", "open(1); close(2);", "close(2); open(1);"),
    "method": Case("export class Stack { #items = []; push(x) { this.#items.push(x); } top() { return this.#items[this.#items.length - 1]; } }", "this.#items.length - 1", "0"),
    "this": Case("export const timer = { n: 1, read: function () { return this.n; } };", "function () {", "() => {"),
    "strict mode": Case("'use strict';\nexports.rename = function (user) { user.name = 'x'; return user.id; };", "'use strict';\n", "", name="app.cjs"),
    "constant": Case("const LIMIT = 3;\nexport const fits = (text) => text.length <= LIMIT;", "3", "4"),
    "pattern": Case("const DIGITS = /^\\d+$/;\nexport const isCount = (text) => DIGITS.test(text);", "+", "*"),
    "sticky state": Case("export function isWord(text) { return /a/g.test(text); }", "export function isWord(text) { return /a/g.", "const A = /a/g;\nexport function isWord(text) { return A."),
    "export": Case("export const a = 1;\nexport const b = 2;", "export const b", "const b"),
    "import order": Case("import './b.mjs';\nimport './a.mjs';\nexport const x = 1;", "import './b.mjs';\nimport './a.mjs';", "import './a.mjs';\nimport './b.mjs';", {"a.mjs": "console.log('a');", "b.mjs": "console.log('b');"}),
    "import for effect": Case("import { table } from './a.mjs';\nimport { unused } from './b.mjs';\nexport const names = () => Object.keys(table);", "import { unused } from './b.mjs';\n", "", {"a.mjs": "export const table = {};", "b.mjs": "import { table } from './a.mjs';\ntable.b = 1;\nexport const unused = 1;"}),
    "too early at import": Case("export const first = read();\nvar late = 1;\nfunction read() { return late; }", "var late", "let late"),
    "endless": Case("export function digits(n) { let count = 0; for (n = Math.abs(n | 0); n > 0; n = Math.floor(n / 10)) count++; return count; }", "n > 0", "n >= 0"),
    "thrown, not rejected": Case("export async function id(x) { return Promise.resolve(x.id); }", "async ", ""),
    "inside a pattern": Case("export const isLink = (s) => /<a>[^]*<.a>/.test(s);", "[^]", "."),
    "field": Case("class B { constructor() { this.init(); } }\nexport class D extends B { init() { this.items = [1]; } }", "{ init", "{ items; init"),
    "local time": Case("export const day = (time) => new Date(Number(time)).getDate();", "getDate", "getUTCDate"),
    "environment": Case("export const prefix = () => process.env.APP_PREFIX || 'app';", "||", "??"),
    "environment at import": Case("export const PORT = process.env.APP_PORT || 80;", "||", "??"),
    "typescript": Case("interface Row { tags: string[] }\nexport const first = (row: Row): string => row.tags[0] ?? 'none';", "??", "||", name="app.ts"),
}  # fmt: skip
HARMLESS = {
    "includes": Case("export const has = (text) => String(text).indexOf(',') !== -1;", ".indexOf(',') !== -1", ".includes(',')"),
    "last": Case("/** @param {number[]} xs */\nexport const last = (xs) => xs[xs.length - 1];", "xs[xs.length - 1]", "xs.at(-1)"),
    "loop": Case("export function sum(n) { const xs = [1, 2, Number(n)]; let s = 0; for (let i = 0; i < xs.length; i++) { s += xs[i]; } return s; }", "let i = 0; i < xs.length; i++) { s += xs[i];", "const x of xs) { s += x;"),
    "private": Case("const same = (a, b) => a.id == b.id;\nexport const twins = (x, y) => same({ id: Number(x) }, { id: Number(y) });", "==", "==="),
    "closure called at once": Case("export function total(n) { let s = 0; for (var i = 0; i < 3; i++) [1, 2].forEach((x) => { s += x * i; }); return s + n; }", "var i", "let i"),
    "await": Case("export async function get(f) { return await f(); }", "await f", "f"),
    "method": Case("export class Box { constructor(n) { this.items = [n]; } copy() { return this.items.slice(); } }", "this.items.slice()", "[...this.items]"),
    "spread": Case("export const options = (n) => Object.assign({}, { a: 1 }, { n });", "Object.assign({}, { a: 1 }, { n })", "({ a: 1, n })"),
    "unused import": Case("import { b } from './b.mjs';\nimport os from 'node:os';\nexport const x = 1;", "import { b } from './b.mjs';\nimport os from 'node:os';\n", "", {"b.mjs": "export const b = 1;"}),
    "unused require": Case("const os = require('os');\nexports.x = 1;", "const os = require('os');\n", "", name="app.cjs"),
    "name of a built-in": Case("const { sep } = require('path');\nexports.x = sep;", "'path'", "'node:path'", name="app.cjs"),
    "import order": Case("import { b } from './b.mjs';\nimport { a } from './a.mjs';\nexport const x = a + b;", "import { b } from './b.mjs';\nimport { a } from './a.mjs';", "import { a } from './a.mjs';\nimport { b } from './b.mjs';", {"a.mjs": "export const a = 1;", "b.mjs": "export const b = 2;"}),
    "late variable": Case("exports.read = function () { return late; };\nvar late = 1;", "var late", "const late", name="app.cjs"),
    "dead store": Case("export function sign(n) { let s = ''; if (n < 0) { s = '-'; } else { s = '+'; } for (const x of [1]) s += x; return s; }", "let s = '';", "let s;"),
    "umd": Case("(function (root, make) { module.exports = make(); })(this, function () { function cut(t) { return String(t).substring(1); } return { cut: cut }; });", "substring", "slice", name="app.cjs"),
    "typescript": Case("type User = { name?: { first: string } };\nexport const first = (user: User) => user.name && user.name.first;", "user.name && user.name.first", "user.name?.first", name="app.ts"),
}  # fmt: skip
UNKNOWN = {
    "unreached": Case("export const f = (x) => (String(x).length === 977 ? [x].concat(1) : 0);", "[x].concat(1)", "[x, 2]"),
    "unsteady": Case("import { randomUUID } from 'node:crypto';\nexport const id = () => randomUUID().slice(1);", "slice(1)", "substring(1)"),
    "unloadable": Case("import 'not-installed';\nexport const f = (x) => x.slice(1);", "slice", "substring"),
    "dropped condition": Case("export const f = (x) => typeof x === 'string' && x !== '' && x.length !== 977 * 7;", " && x.length !== 977 * 7", ""),
    "stored in the module": Case("export class Clock { static all = []; #slot = Clock.all.push(this); constructor(zone) { this.zone = zone; } }", "#slot = Clock.all.push(this); ", ""),
    "long list": Case("export function fill(n) { const a = []; for (const x of String(n)) a.push(x); return a; }", "for (const x of String(n)) a.push(x);", "a.push(...String(n));"),
    "equal mutant": Case("export const f = (x) => typeof x === 'string' && x.length !== 977 * 7;", " && x.length !== 977 * 7", ""),
}  # fmt: skip
CASES = [*WRONG.values(), *HARMLESS.values(), *UNKNOWN.values()]


def path_of(case):
    return f"case{CASES.index(case)}/{case.name}"


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    files = {path_of(case): case.old for case in CASES}
    files |= {f"case{n}/{name}": text for n, case in enumerate(CASES) for name, text in case.others.items()}
    root = tmp_path_factory.mktemp("batch") / "project"
    root.mkdir()
    (root / "node_modules").symlink_to(os.environ.get("PRC_TEST_NODE_RUNNERS") or missing("esbuild"))
    tree = tree_of(root, files)
    fixes = [{path_of(case): splices_between(case.old, case.new)} for case in CASES]
    return root, compare(tree, fixes, tests=False)


@pytest.mark.parametrize("kind", WRONG)
def test_a_wrong_fix_is_rejected_with_an_input(batch, kind):
    result = batch[1][CASES.index(WRONG[kind])]
    assert result.difference, result
    assert "\n" not in result.difference.summary
    print(result.difference.summary)


@pytest.mark.parametrize("kind", HARMLESS)
def test_a_harmless_fix_gets_evidence_without_any_test(batch, kind):
    result = batch[1][CASES.index(HARMLESS[kind])]
    assert result.evidence, result


@pytest.mark.parametrize("kind", UNKNOWN)
def test_weak_inputs_are_no_evidence(batch, kind):
    assert batch[1][CASES.index(UNKNOWN[kind])].unknown


@pytest.mark.parametrize(
    "kind", ["boundary", "await in try", "method", "import order", "typescript", "local time", "environment"]
)
def test_the_counterexample_is_a_test_that_only_the_old_code_passes(batch, kind, tmp_path):
    case, root = WRONG[kind], shutil.copytree(batch[0], tmp_path / "project", symlinks=True)
    counterexample = batch[1][CASES.index(case)].difference
    assert passes(root, counterexample)
    (root / path_of(case)).write_text(case.new)
    assert not passes(root, counterexample)


def test_the_counterexample_is_shrunk_and_said_in_one_line(batch):
    summary = batch[1][CASES.index(WRONG["edge value"])].difference.summary
    assert summary == "best([]) returned undefined, and now throws TypeError"


SOURCE = """class Account { constructor(code) { this.code = code; } }
function isStaff(account) { return account instanceof Account && account.code.length > 3 && hash(account.code) === 1237; }
const hash = (text) => [...text].reduce((sum, letter) => sum + letter.charCodeAt(0), 0);
function greeting(account, name) { return isStaff(account) ? "Hi " + name.trim() : "Hello"; }
module.exports = { Account, greeting };
"""
TESTED = {
    "package.json": json.dumps({"main": "app.js", "scripts": {"test": "node --test"}}),
    "app.js": SOURCE,
    "test/app.test.js": """const { Account, greeting } = require("../app.js");
require("node:test")("staff", () => require("node:assert").equal(greeting(new Account("head-of-staff"), "Ann"), "Hi Ann"));
""",
}


def fix_of(old, new):
    return {"app.js": splices_between(SOURCE, SOURCE.replace(old, new))}


@pytest.mark.parametrize("runtime", ["bwrap", "docker"])
def test_the_arguments_of_the_tests_reach_what_made_up_ones_cannot(tmp_path, runtime):
    fixes = [fix_of("name.trim()", "name"), fix_of("name.trim()", "name.trimStart().trimEnd()")]
    wrong, harmless = compare(tree_of(tmp_path / "project", TESTED), fixes, runtime=runtime)
    assert 'greeting(Account { code: "head-of-staff" }, "' in wrong.difference.summary
    assert [evidence.kind for evidence in harmless.evidence] == ["compared"]


def test_a_fix_that_is_meant_to_change_behaviour_is_held_only_to_the_inputs_of_the_tests(tmp_path):
    fixes = [fix_of("name.trim()", "name"), fix_of('"Hi "', '"Ho "')]
    kept, broken = compare(tree_of(tmp_path / "project", TESTED), fixes, recorded_only=True)
    assert kept.evidence
    assert broken.difference


def test_what_the_deadline_cuts_off_is_unknown(tmp_path):
    (result,) = compare(tree_of(tmp_path / "project", TESTED), [fix_of("name.trim()", "name")], seconds=0)
    assert result.unknown == "the time ran out"


@pytest.mark.parametrize("runner", ["jest", "mocha"])
def test_calls_are_recorded_under_other_runners_and_without_semicolons(tmp_path, runner):
    source = SOURCE.replace('"Hello"; }', '"Hello" // to anyone\n} // end')
    test = TESTED["test/app.test.js"].replace('require("node:test")', "it")
    (tmp_path / "project").mkdir()
    (tmp_path / "project/node_modules").symlink_to(os.environ.get("PRC_TEST_NODE_RUNNERS") or missing(runner))
    files = {
        "package.json": json.dumps({"scripts": {"test": runner}}),
        "app.js": source,
        "test/app.test.js": test,
    }
    fix = {"app.js": splices_between(source, source.replace('"Hi "', '"Ho "'))}
    (result,) = compare(tree_of(tmp_path / "project", files), [fix], recorded_only=True)
    assert "Hi " in result.difference.summary
