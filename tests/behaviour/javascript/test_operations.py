"""What the syntax alone shows. Each pair that is not the same differs on some real input."""

import pytest

from prc.languages.javascript.behaviour.operations.scopes import ScopedFile
from prc.languages.javascript.behaviour.operations.versions import Original
from prc.languages.javascript.behaviour.plan import ComparisonPlan, PlannedFix
from prc.languages.javascript.behaviour.project import NodeProject, parse
from prc.model.change import Splice
from tests.support import tree_of


def shown(tmp_path, old, new, path="a.js"):
    project = NodeProject(tree_of(tmp_path / "project", {path: old}))
    original = Original(
        project.root(path), ScopedFile(False, project.elides_imports(path)), project.mentioned_near(path)
    )
    start = next(
        (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    ends = zip(old[start:][::-1], new[start:][::-1], strict=False)
    kept = next((at for at, (a, b) in enumerate(ends) if a != b), min(len(old), len(new)) - start)
    splice = Splice(start, len(old) - kept, new[start : len(new) - kept].encode())
    same = original.compare(parse(path, new.encode()), [splice])
    return same and not same.once_loaded and same.evidence


def in_function(body):
    return f"export function f(a, b, c) {{ {body} }}"


SAME = [
    ("return /^[a-z]+\\d$/.test(a);", "return /^[a-z]+\\d$/u.test(a);"),
    ("var x = a(); return x;", "const x = a(); return x;"),
    ("var x, y = 1; x = a(y); return x;", "let x; const y = 1; x = a(y); return x;"),
    ("for (var i = 0; i < a; i++) b(i);", "for (let i = 0; i < a; i++) { b(i); }"),
    ("if (a) { return 1; } else { b(); }", "if (a) { return 1; } b();"),
    ("if (a) b(); else { if (c) a(); }", "if (a) b(); else if (c) a();"),
    ("if (!a) b(); else c();", "if (a) c(); else b();"),
    ("for (const x of a) { if (x) { b(x); } }", "for (const x of a) { if (!x) continue; b(x); }"),
    ("b(); return;", "b();"),
    ("return a ? true : false;", "return !!a;"),
    ("return a ? a : b;", "return a || b;"),
    ("if (Boolean(a)) b();", "if (a) b();"),
    ("return a == null;", "return a === null || a === undefined;"),
    ("return a === null || a === undefined ? undefined : a.b;", "return a?.b;"),
    ("return typeof a == 'string';", 'return "string" === typeof a;'),
    ("return 1 < a;", "return a > 1;"),
    ("a = a + 1; return a;", "a += 1; return a;"),
    ("a = a || b; return a;", "a ||= b; return a;"),
    ("a.n = a.n * b;", "a.n *= b;"),
    ("return a['b'];", "return a.b;"),
    ("const x = a.x; return x;", "const { x } = a; return x;"),
    ("return { a: a, ['b']: 1 };", "return { a, b: 1 };"),
    ("const text = 'no'; throw new Error(text);", "throw new Error('no');"),
    ("var unused = []; return a;", "return a;"),
    ("return 'n' + (a * 2);", "return `n${a * 2}`;"),
    ("return typeof a === 'string' ? 'x' + a : b;", "return typeof a === 'string' ? `x${a}` : b;"),
    ("return Math.pow(a, 2);", "return a ** 2;"),
    ("return parseInt('111', 2) + '\\d';", "return 0b111 + 'd';"),
    ("return /a  \\-\\x1b/.test(a);", "return /a {2}-\\u001B/.test(a);"),
    ("x: for (;;) { if (a()) break x; }", "for (;;) { if (a()) break; }"),
    ("try { a(); } catch (e) { b(e); }", "try { a(); } catch (error) { b(error); }"),
    ("try { a(); } catch (e) { b(); }", "try { a(); } catch { b(); }"),
    ("return a.map(function (x) { return this.y + x; }.bind(this));", "return a.map((x) => this.y + x);"),
]
DIFFERENT = [
    (
        "b((F) => F.prototype); return function () {}.bind(null);",
        "b((F) => F.prototype); return function () {};",
    ),
    ("const g = function () {}; b(g, (F) => new F());", "const g = () => {}; b(g, (F) => new F());"),
    ("const f = function g() {}.bind(a); return f.name;", "const f = function g() {}; return f.name;"),
    ("return /^.$/.test(a);", "return /^.$/u.test(a);"),
    ("return /^[^a]$/.test(a);", "return /^[^a]$/u.test(a);"),
    ("if (a) { var x = 1; } return x;", "if (a) { let x = 1; } return x;"),
    ("b(x); var x = 1;", "b(x); let x = 1;"),
    ("g(); var x = 1; function g() { b(x); }", "g(); let x = 1; function g() { b(x); }"),
    ("b(() => x); var x = 1;", "b(() => x); let x = 1;"),
    ("var x = a(() => x);", "const x = a(() => x);"),
    ("for (var i = 0; i < a; i++) b(() => i);", "for (let i = 0; i < a; i++) b(() => i);"),
    ("while (a()) { var x = c(); b(() => x); }", "while (a()) { let x = c(); b(() => x); }"),
    ("while (a()) { var x; b(x); x = 1; }", "while (a()) { let x; b(x); x = 1; }"),
    ("while (a()) { var x = undefined; b(x); x = 1; }", "while (a()) { var x; b(x); x = 1; }"),
    ("switch (a) { case 1: var x = 1; case 2: b(x); }", "switch (a) { case 1: let x = 1; case 2: b(x); }"),
    ("var a = 1; return a;", "let a = 1; return a;"),
    ("if (a) var x = 1;", "if (a) let x = 1;"),
    ("let x = 1; b(() => { x = 2; }); return x;", "const x = 1; b(() => { x = 2; }); return x;"),
    ("let x = 1; b(() => { x = 2; }); return x;", "let x = 1; b(() => { x = 2; }); return 1;"),
    (
        "let x = 1; try { x = 2; a(); x = 3; } catch {} return x;",
        "let x = 1; try { a(); x = 3; } catch {} return x;",
    ),
    ("let x = 1; for (const y of a) { b(x); x = y; }", "let x = 1; for (const y of a) { b(x); }"),
    ("if (a) { return 1; } else { let b = 2; c(b); } c(b);", "if (a) { return 1; } let b = 2; c(b); c(b);"),
    ("for (const x of a) { b(x); return; }", "for (const x of a) { b(x); }"),
    ("try { a(); } finally { return; }", "try { a(); } finally {}"),
    ("switch (a) { case 1: b(); return; case 2: c(); }", "switch (a) { case 1: b(); case 2: c(); }"),
    ("x: for (;;) { for (;;) { if (a()) break x; } }", "for (;;) { for (;;) { if (a()) break; } }"),
    ("return 'x' + a;", "return `x${a}`;"),
    ("return `${a}`;", "return String(a);"),
    ("return a + b + 'x';", "return `${a}${b}x`;"),
    ("return 1 + 2 + 'x';", "return `${1}${2}x`;"),
    ("return a == b;", "return a === b;"),
    ("return a == null;", "return a === null;"),
    ("return a === a;", "return true;"),
    ("return !(a < b);", "return a >= b;"),
    ("return a || b;", "return a ?? b;"),
    ("return a && a.b;", "return a?.b;"),
    ("return a?.b.c;", "return (a?.b).c;"),
    ("return a ? true : false;", "return a;"),
    ("return +a;", "return Number(a);"),
    ("return Math.pow(a, b);", "return a ** b;"),
    ("return !a.length;", "return a.length === 0;"),
    ("return (0, a.b)();", "return a.b();"),
    ("a().n = a().n + 1;", "a().n += 1;"),
    ("a.n = a.n || b;", "a.n ||= b;"),
    ("a = b + a; return a;", "a += b; return a;"),
    ("const x = a(), y = b(); return [x, y];", "const y = b(), x = a(); return [x, y];"),
    ("const x = []; return [x, x];", "return [[], []];"),
    ("const x = a(); return b;", "return b;"),
    ("return { ['__proto__']: a };", "return { __proto__: a };"),
    ("return { __proto__: __proto__ };", "return { __proto__ };"),
    ("return { x: a, y: b };", "return { y: b, x: a };"),
    ("return [a, , b];", "return [a, undefined, b];"),
    ("return b(a, undefined);", "return b(a);"),
    ("return b(function () { return this; });", "return b(() => this);"),
    ("return b(function () { return arguments[0]; });", "return b(() => arguments[0]);"),
    ("return b(function (x, y) { return x; });", "return b(function (x) { return x; });"),
    ("return b(async () => 1);", "return b(() => 1);"),
    ("return b(() => { c(); });", "return b(() => c());"),
    ("const g = function () {}; return new g();", "const g = () => {}; return new g();"),
    ("const Math = a; return Math.pow(b, 2);", "const Math = a; return b ** 2;"),
    ("return /[a\\-z]/.test(a);", "return /[a-z]/.test(a);"),
    ("return /a\\.b/.test(a);", "return /a.b/.test(a);"),
    ("return 0;", "return -0;"),
    ("return true;", "return 1;"),
    ("var x = 1; return eval(a);", "return eval(a);"),
]


@pytest.mark.parametrize(("old", "new"), SAME)
def test_a_rewrite_with_the_same_operations_is_shown_to_have_them(tmp_path, old, new):
    assert shown(tmp_path, in_function(old), in_function(new)).kind == "same_operations"


@pytest.mark.parametrize(("old", "new"), DIFFERENT)
def test_a_rewrite_that_differs_on_some_input_is_not(tmp_path, old, new):
    assert not shown(tmp_path / "there", in_function(old), in_function(new))
    assert not shown(tmp_path / "back", in_function(new), in_function(old))


def test_strict_mode_counts_only_where_it_changes_an_operation(tmp_path):
    for number, (body, same) in enumerate(
        [("a.x = 1", False), ("return this", False), ("return a + 1", True)]
    ):
        old = f"exports.f = function (a) {{ 'use strict'; {body} }};"
        assert bool(shown(tmp_path / str(number), old, old.replace("'use strict';", ""))) == same


def test_a_change_to_types_alone_assumes_nothing(tmp_path):
    old = "import { A } from './a';\nexport class B { private x: Array<A> = []; f(a: any) { return <A>a!; } }"
    new = "import type { A } from './a';\nexport class B { readonly x: A[] = []; f(a: unknown) { return a as A; } }"
    assert shown(tmp_path, old, new, "b.ts").assumes == ()


def test_a_parameter_property_is_no_mere_type(tmp_path):
    old = "export class B { constructor(private x: number) {} }"
    assert not shown(tmp_path, old, old.replace("private ", ""), "b.ts")


@pytest.mark.parametrize(
    ("path", "head"),
    [("a.ts", "export function f(a: string)"), ("a.js", "/** @param {string} a */\nexport function f(a)")],
)
def test_an_annotation_closes_the_gap_and_is_named(tmp_path, path, head):
    evidence = shown(tmp_path, head + " { return 'x' + a; }", head + " { return `x${a}`; }", path)
    assert evidence.assumes == ("`a` is string, as its annotation says",)


@pytest.mark.parametrize(
    ("use", "same"), [("g(1) + g(a - 1)", True), ("g(1) + g(a)", False), ("[g(1), g]", False)]
)
def test_the_calls_of_a_private_function_pin_its_parameters(tmp_path, use, same):
    old = f"function g(n) {{ return 'x' + n; }}\nexport const f = (a) => {use};"
    assert bool(shown(tmp_path, old, old.replace("'x' + n", "`x${n}`"))) == same


@pytest.mark.parametrize(("head", "unbound"), [("let a: Map<1, 1>;", []), ("let a: 1, Map;", ["Map"])])
def test_a_type_declares_no_name(head, unbound, tmp_path):
    project = NodeProject(tree_of(tmp_path / "project", {"a.ts": f"{head} f();"}))
    new = b"let a; f(Map);"
    fix = PlannedFix({"a.ts": [Splice(0, len(head) + 5, new)]}, {"a.ts": parse("a.ts", new)}, False)
    assert ComparisonPlan(project, [fix]).data(False)["fixes"][0]["unbound"] == unbound
