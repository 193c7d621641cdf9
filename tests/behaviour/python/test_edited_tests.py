"""Same assertions: an edit to a test is verified only if the test checks all that it did."""

import textwrap

import pytest

from tests.behaviour.python.support import compared
from tests.engine.support import project, result, ruff
from tests.support import tree_of

APP = """\
class Oops(Exception): ...
class Keyed(list):
    def keys(self): return ["a"]
def make_oops(): return Oops()
def table(): return {"a": 1}
def keyed(): return Keyed("a")
def names(): return ["a"]
def ready(): return True
def parse(text): raise ValueError("bad")
"""
HEAD = "import unittest\nimport pytest\nimport app\nfrom app import Oops, make_oops, parse\n"


def body(text):
    return "def test():\n" + textwrap.indent(text, "    ")


def method(text):
    return "class Test(unittest.TestCase):\n    def test(self):\n" + textwrap.indent(text, "        ")


def cases(arguments, parameters="a, b"):
    return f"@pytest.mark.parametrize({arguments})\ndef test({parameters}): assert a"


def fixture(text, arguments=""):
    return f"@pytest.fixture{arguments}\ndef a():\n{textwrap.indent(text, '    ')}\ndef test(a): assert a"


def both(form, old, new):
    return form(old), form(new)


SAME = {
    "names and rows in other brackets": both(cases, "'a, b', ([1, 2], [3, 4])", "('a', 'b'), [(1, 2), (3, 4)]"),
    "one name": (cases("('a',), [(1,), pytest.param(2)]", "a"), cases("'a', [1, pytest.param(2)]", "a")),
    "a literal among the cases": (cases("'a', (dict(k=1),)", "a"), cases("'a', [{'k': 1}]", "a")),
    "a default scope": (fixture("return 1", "(scope='function')"), fixture("return 1")),
    "no teardown": both(fixture, "made = app.table()\nyield made", "made = app.table()\nreturn made"),
    "raises as a block": both(body, "e = pytest.raises(ValueError, app.parse, 'x')\nassert e", "with pytest.raises(ValueError) as e:\n    app.parse('x')\nassert e"),
    "a plain assert": both(method, "self.assertIn('a', app.table(), 'gone')", "assert 'a' in app.table(), 'gone'"),
    "pytest's raises": both(method, "with self.assertRaisesRegex(ValueError, 'bad'):\n    parse(1)", "with pytest.raises(ValueError, match='bad'):\n    parse(1)"),
    "an outright failure": both(body, "if not app.ready():\n    assert False, 'no'", "if not app.ready():\n    pytest.fail('no')"),
    "the keys of a dict": both(body, "assert 'a' in app.table().keys()", "assert 'a' in app.table()"),
    "a literal on the other side": both(body, "assert {'a': 1} == app.table()", "assert app.table() == {'a': 1}"),
    "an unused flag": both(body, "ok = app.ready()\nassert app.names()", "app.ready()\nassert app.names()"),
    "joined lists": both(body, "assert app.names() + ['b'] == ['a', 'b']", "assert [*app.names(), 'b'] == ['a', 'b']"),
    "an imported class": both(body, "with pytest.raises(Oops):\n    raise Oops()", "with pytest.raises(Oops):\n    raise Oops"),
}  # fmt: skip
WEAKER = {
    "a case dropped": both(cases, "'a, b', ((1, 2), (1, 2))", "'a, b', [(1, 2)]"),
    "a value of another type": (cases("'a', ([1],)", "a"), cases("'a', [(1,)]", "a")),
    "rows no longer unpacked": (cases("('a',), list(zip('x'))", "a"), cases("'a', list(zip('x'))", "a")),
    "a case dropped from an iterator": both(cases, "'a, b', zip('xy', 'uv')", "'a, b', zip('x', 'uv')"),
    "names swapped": both(cases, "'a, b', [(1, 2)]", "('b', 'a'), [(1, 2)]"),
    "a fixture no longer automatic": (fixture("return 1", "(autouse=True)"), fixture("return 1")),
    "a teardown dropped": both(fixture, "yield 1\nassert app.ready()", "return 1"),
    "a variable let go": both(fixture, "held = app.keyed()\nyield 1", "held = app.keyed()\nreturn 1"),
    "an argument that may raise": both(body, "pytest.raises(ValueError, parse, int('1'))", "with pytest.raises(ValueError):\n    parse(int('1'))"),
    "a look-up that may raise": both(body, "pytest.raises(Exception, app.parse, 1)", "with pytest.raises(Exception):\n    app.parse(1)"),
    "a wider exception": both(body, "pytest.raises(ValueError, parse, 1)", "with pytest.raises(Exception):\n    parse(1)"),
    "no pattern": both(method, "with self.assertRaisesRegex(ValueError, 'bad'):\n    parse(1)", "with pytest.raises(ValueError):\n    parse(1)"),
    "calls in another order": both(body, "assert [app.names()[0]] == app.names()", "assert app.names() == [app.names()[0]]"),
    "an object let go": both(body, "held = app.keyed()\nassert app.names()", "app.keyed()\nassert app.names()"),
    "a looser comparison": both(method, "self.assertEqual(len(app.names()), 1)", "assert len(app.names()) >= 1"),
    "no check of the type": both(method, "self.assertListEqual(app.names(), ['a'])", "assert app.names() == ['a']"),
    "a message that does work": both(method, "self.assertTrue(1, app.table())", "assert 1, app.table()"),
    "a failure that can be caught": both(body, "if not app.ready():\n    pytest.fail('no')", "if not app.ready():\n    assert False, 'no'"),
    "true by its annotation": both(body, "ok: bool = app.ready()\nassert ok is True", "ok: bool = app.ready()\nassert ok"),
    "a length by its observed type": both(body, "t = app.table()\nassert 'a' in t.keys() and len(t) > 0", "t = app.table()\nassert 'a' in t and t"),
    "a conversion added": both(body, "name = app.names()[0]\nassert name == 'a'", "name = app.names()[0]\nassert str(name) == 'a'"),
    "the keys of another class": both(body, "assert 'a' in app.keyed().keys()", "assert 'a' in app.keyed()"),
    "a dict only at first": both(body, "for t in app.table(), app.keyed():\n    assert 'a' in t.keys()", "for t in app.table(), app.keyed():\n    assert 'a' in t"),
    "a line that does not run": both(body, "if not app.ready():\n    assert 'a' in app.table().keys()", "if not app.ready():\n    assert 'a' in app.table()"),
    "a function for a class": both(body, "with pytest.raises(Exception):\n    raise make_oops()", "with pytest.raises(Exception):\n    raise make_oops"),
    "a method of the project's": tuple(f"{method(line)}\n    def assertLess(self, a, b): assert a + 1 == b" for line in ("self.assertLess(1, 2)", "assert 1 < 2")),
}  # fmt: skip


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    edits = {f"test_{n}.py": edit for n, edit in enumerate([*SAME.values(), *WEAKER.values()])}
    files = {path: f"{HEAD}{old}\n" for path, (old, _) in edits.items()}
    tree = tree_of(tmp_path_factory.mktemp("project"), {"app.py": APP, **files})
    found = compared(tree, [{path: f"{HEAD}{new}\n"} for path, (_, new) in edits.items()])
    return dict(zip([*SAME, *WEAKER], found, strict=True))


@pytest.mark.parametrize("name", SAME)
def test_another_spelling_makes_the_same_assertions(answers, name):
    assert "same_assertions" in {evidence.kind for evidence in answers[name].evidence}, answers[name]


@pytest.mark.parametrize("name", WEAKER)
def test_a_test_that_checks_less_or_something_else_has_no_evidence(answers, name):
    assert not answers[name].evidence


def test_it_alone_keeps_out_the_scanners_fix_that_changes_a_passing_test(tmp_path):
    tests = """\
import unittest

import app


class Test(unittest.TestCase):
    def test_table(self):
        self.assertEqual(app.table(), {"a": 1})
        with self.assertRaises(ValueError):
            app.parse("x")


def test_keys(table):
    assert "a" in table.keys()
    assert "a" in app.keyed().keys()
"""
    fixtures = "import pytest\n\n\n@pytest.fixture()\ndef table():\n    return {'a': 1}\n"
    root = project(tmp_path, {"app.py": APP, "test_app.py": tests, "conftest.py": fixtures})
    run = ruff(root, "PT001,PT009,PT027,SIM118", unsafe_fixes=True)
    kept_out = [(o.finding.line, o.status) for o in run.outcomes if o.status != "verified"]
    assert sorted(kept_out) == [(15, "uncertain")]
    assert {fix.verdict.gate for fix in run.fixes if fix.status != "verified"} == {"behaviour"}
    assert [fix.proof for fix in run.fixes if fix.status == "verified"] == ["same_assertions"] * 4
    assumed = [words for fix in run.fixes for each in fix.evidence or () for words in each.assumes]
    assert "`table` is of the type dict, as when the tests ran" in assumed
    assert "@pytest.fixture\n" in result(run, "conftest.py")
