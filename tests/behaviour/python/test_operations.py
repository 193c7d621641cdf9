"""Same operations, which needs no sandbox."""

import ast
import itertools
import random
import textwrap

import pytest

from prc.languages.python.behaviour.changes import ModuleChange
from prc.languages.python.behaviour.files import File
from prc.languages.python.behaviour.operations.proof import prove_function
from prc.languages.python.behaviour.trees import key
from prc.model.change import Splice, spliced
from tests.behaviour.python.support import splices_between

HEAD = "import contextlib, sys\nfrom errors import E\ndef g(*args): return E(*args)\ndef name(v): return repr(v)\ndef f(a, b, s: str, n: int, x: float, d: dict, xs: list):\n"


def proof_of(old, new, head=HEAD):
    before, after = ((head + textwrap.indent(body, "    ") + "\n").encode() for body in (old, new))
    change = ModuleChange(File("m.py", before), splices_between(before, after))
    (function,) = change.functions
    return prove_function(change, function, (3, 9))


SAME = {
    "prefixes": ("return s.startswith('a') or s.startswith('b')", "return s.startswith(('a', 'b'))"),
    "a copy that is sorted": ("return sorted(list(a))", "return sorted(a)"),
    "a failing assertion": ("assert False, a", "raise AssertionError(a)"),
    "a class that is raised": ("raise KeyError()", "raise KeyError"),
    "a method of a local class": ("class K:\n    def m(self):\n        r = g(a)\n        return r", "class K:\n    def m(self):\n        return g(a)"),
    "a named message": ("raise E(f'no {a}')", "msg = f'no {a}'\nraise E(msg)"),
    "a named message in a handler": ("try:\n    g()\nexcept E:\n    raise E('no')", "try:\n    g()\nexcept E:\n    msg = 'no'\n    raise E(msg)"),
    "a named result": ("r = g(a)\nreturn r", "return g(a)"),
    "else after return": ("if a:\n    return 1\nelse:\n    for i in b:\n        g(i)", "if a:\n    return 1\nfor i in b:\n    g(i)"),
    "nested conditions": ("if a:\n    if b:\n        g()", "if a and b:\n    g()"),
    "a conditional expression": ("if a:\n    r = a\nelse:\n    r = b\ng(r)", "r = a or b\ng(r)"),
    "a loop and a comprehension": ("r = []\nfor i in a:\n    if i:\n        r.append(g(i))\nreturn r", "r = [g(i) for i in a if i]\nreturn r"),
    "nested with": ("with a as p:\n    with b:\n        g(p)", "with a as p, b:\n    g(p)"),
    "nested async with": ("async with a as p:\n    async with b:\n        g(p)", "async with a as p, b:\n    g(p)"),
    "a suppressed error": ("try:\n    g()\nexcept OSError:\n    pass", "with contextlib.suppress(OSError):\n    g()"),
    "an unused loop variable": ("for i in a:\n    g()\nfor i in b:\n    g(i)", "for _ in a:\n    g()\nfor i in b:\n    g(i)"),
    "a template": ("return '{} {k!r}'.format(a.p, k=b.q)", "return f'{a.p} {b.q!r}'"),
    "percent on known types": ("return '%s: %d %r' % (s, n, a)", "return f'{s}: {n} {a!r}'"),
    "the keys of a dict": ("return a in d.keys()", "return a in d"),
    "a negated comparison of integers": ("return not n < 3", "return n >= 3"),
    "a lambda that is only called": ("h = lambda v: v + a\nreturn h(b)", "def h(v):\n    return v + a\nreturn h(b)"),
    "a version that is not supported": ("if sys.version_info < (3, 8):\n    g(1)\nelse:\n    g(2)", "g(2)"),
    "a change inside a generator": ("return (not v in a for v in b)", "return (v not in a for v in b)"),
    "what a function of the module returns": ("return '%s' % name(a)", "return f'{name(a)}'"),
    "a result that is not kept": ("r = g()\nreturn a", "g()\nreturn a"),
    "lists that are joined": ("return xs + [a]", "return [*xs, a]"),
}  # fmt: skip
DIFFERENT = {
    "a list of prefixes": ("return s.startswith(('a', 'b'))", "return s.startswith(['a', 'b'])"),
    "a dropped prefix": ("return s.startswith(('a', 'b'))", "return s.startswith('a')"),
    "len is not pure": ("return '{1} {0}'.format(a.pop(), len(a))", "return f'{len(a)} {a.pop()}'"),
    "an attribute is read once less": ("return a.p if a.p else b", "return a.p or b"),
    "formatting comes before a call": ("return '{} {}'.format(xs, xs.pop())", "return f'{xs} {xs.pop()}'"),
    "aliasing": ("p = q = []\nreturn p, q", "p = []\nq = []\nreturn p, q"),
    "a copy": ("return list(xs)", "return xs"),
    "in place": ("xs = xs + [a]\nreturn xs", "xs += [a]\nreturn xs"),
    "laziness": ("return any([g(i) for i in a])", "return any(g(i) for i in a)"),
    "delegation": ("for i in a:\n    yield i", "yield from a"),
    "lifetime": ("r = g()\ng(1)", "g()\ng(1)"),
    "a tuple under percent": ("return '%s' % a", "return f'{a}'"),
    "str is not format": ("return '%s %s' % (a, b)", "return f'{a} {b}'"),
    "NaN": ("return not x < 3", "return x >= 3"),
    "overloaded equality": ("return a == None", "return a is None"),
    "the keys of anything": ("return a in b.keys()", "return a in b"),
    "a loop variable that is read later": ("for i in a:\n    pass\nreturn i", "for _ in a:\n    pass\nreturn i"),
    "a list that a handler sees": ("try:\n    r = []\n    for i in a:\n        r.append(g(i))\nexcept E:\n    pass\nreturn r", "try:\n    r = [g(i) for i in a]\nexcept E:\n    pass\nreturn r"),
    "a variable that finally reads": ("try:\n    a = g()\n    return a\nfinally:\n    g(a)", "try:\n    return g()\nfinally:\n    g(a)"),
    "a variable that a closure reads": ("g(lambda: a)\na = g()\nreturn a", "g(lambda: a)\nreturn g()"),
    "a variable that locals() shows": ("r = 1\nreturn g(locals())", "return g(locals())"),
    "a new local that hides a global": ("g()\nraise E('no')", "g()\ng = 'no'\nraise E(g)"),
    "a variable that a later round reads": ("for i in a:\n    g(b)\n    b = i", "for i in a:\n    g(b)"),
    "a statement that leaves its try": ("try:\n    g(1)\n    g(2)\nexcept E:\n    pass", "try:\n    g(1)\nexcept E:\n    pass\nelse:\n    g(2)"),
    "an unreachable yield": ("return\nyield", "return"),
    "a parameter that changes type": ("s = g(s)\nreturn '%s' % s", "s = g(s)\nreturn f'{s}'"),
    "a version that is supported": ("if sys.version_info < (3, 10):\n    g(1)\nelse:\n    g(2)", "g(2)"),
    "a conversion to the annotated type": ("s = str(s)\nreturn s", "return s"),
    "true is not one": ("return g(1)", "return g(True)"),
    "late binding": ("return lambda v: a.p(v)", "return a.p"),
}  # fmt: skip


@pytest.mark.parametrize("name", SAME)
def test_rewrites_that_do_the_same_operations_are_proved(name):
    assert proof_of(*SAME[name])


@pytest.mark.parametrize("name", DIFFERENT)
def test_rewrites_that_some_input_tells_apart_are_not(name):
    assert proof_of(*DIFFERENT[name]) is None


def test_a_proof_says_which_annotation_it_rests_on():
    (evidence,) = proof_of("return '%s' % s", "return f'{s}'")
    assert evidence.assumes == ("`s` is of the type that its annotation says",)


def test_a_shadowed_built_in_is_not_taken_for_the_built_in():
    assert proof_of("return dict()", "return {}")
    assert proof_of("return dict()", "return {}", "from ordered import dict\n" + HEAD) is None


def _program(chance, depth=2):
    def expression():
        one, other = chance.choices(["a", "b", "r", "g(a)", "g(r)", "1"], k=2)
        return chance.choice([one, one, f"{one} and {other}", f"not {one}", f"{one} if {other} else b"])

    lines = []
    for _ in range(chance.randint(1, 3)):
        forms = [f"r = {expression()}", f"b = {expression()}", f"g({expression()})", f"return {expression()}"]
        if depth:
            one, other = (textwrap.indent(_program(chance, depth - 1), "    ") for _ in range(2))
            forms += [f"if {expression()}:\n{one}\nelse:\n{other}", f"for r in (a, b):\n{one}"]
            forms += [f"try:\n{one}\nexcept KeyError:\n{other}", f"try:\n{one}\nfinally:\n{other}"]
        lines.append(chance.choice(forms))
    return "\n".join(lines)


def _runs(source):
    found = []
    for a, b, failing in itertools.product((0, 2), (0, 3), range(5)):
        log = []

        def g(value, log=log, failing=failing):
            log.append(value)
            if len(log) == failing:
                raise KeyError
            return len(log) % 2 * 7

        variables = {"g": g}
        exec(source, variables)
        try:
            found.append((variables["f"](a, b, 5), log))
        except KeyError:
            found.append(("raised", log))
    return found


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_whatever_is_proved_behaves_the_same_when_run():
    chance, head, proved = random.Random(0), "def g(v): ...\ndef f(a, b, r):\n", 0
    for _ in range(400):
        old = _program(chance).splitlines()
        new, at = list(old), chance.randrange(len(old))
        if not old[at].endswith(":"):
            new[at] = old[at][: -len(old[at].lstrip())] + chance.choice(
                ["pass", _program(chance, 0).split("\n")[0]]
            )
        if new != old and proof_of("\n".join(old), "\n".join(new), head):
            proved += 1
            sides = ("def f(a, b, r):\n" + textwrap.indent("\n".join(lines), "    ") for lines in (old, new))
            assert _runs(next(sides)) == _runs(next(sides)), (old, new)
    assert proved > 10


def test_parsing_only_the_touched_statements_gives_the_tree_of_the_whole_file():
    source = b"\xef\xbb\xbfimport a; import b\r\n@d\r\nclass A:\r\n    x = 1\r\n    def f(s):\r\n        return '''\r\ny\r\n'''\r\n    z = 2\r\nw = 3\r\n"
    chance, compared = random.Random(0), 0
    for data in (source, source.replace(b"; import b", b"")):
        for _ in range(1500):
            start = chance.randrange(3, len(data))
            text = chance.choice([b"", b" ", b"\r\n", b"    q = 1\r\n", b"q = 1\r\n", b"    ", b"#", b"\\"])
            splices = [Splice(start, min(start + chance.choice([0, 1, 4, 11]), len(data)), text)]
            try:
                whole = ast.parse(spliced(data, splices))
            except SyntaxError:
                continue
            compared += 1
            assert key(File("m.py", data).changed(splices).body) == key(whole.body), splices
    assert compared > 500


def test_a_variable_that_one_side_of_a_handler_lacks_stops_nothing():
    body = "try:\n    g()\nexcept E:\n    {}\nfinally:\n    g(r)"
    assert proof_of(body.format("r = g(a)\n    return r"), body.format("return g(a)")) is None
    body = "try:\n    g()\nexcept:\n    {}"
    assert proof_of(body.format("r = g(a)\n    return r"), body.format("return g(b)")) is None
