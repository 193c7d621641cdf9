"""Old and new functions side by side, in the sandbox."""

import os
import subprocess
import sys
import textwrap

import pytest

from tests.behaviour.python.support import compared
from tests.support import missing, tree_of, write

# The module, the text to replace and its replacement, a call that a test makes, and what is to be said.
WRONG = {
    "empty": ("def f(xs):\n    return sorted(xs)[0]", "sorted(xs)[0]", "min(xs)", "f([2, 1])", "f([]) raised IndexError, and now raises ValueError"),
    "falsy": ("def f(n=None):\n    return 10 if n is None else n", "n is None", "not n", "f(3)", "f(0) returned 0, and now returns 10"),
    "boundary": ("class A:\n    def __init__(self, limit):\n        self.limit = limit\n    def fits(self, text):\n        return len(text) < self.limit", "<", "<=", "A(40).fits('abc')", "returned False, and now returns True"),
    "half": ("def f(user):\n    return bool(user['active'] and user['paid'])", "user['active'] and ", "", "f({'active': True, 'paid': True})", "returned False, and now returns True"),
    "strip": ("def f(text: str):\n    return text.strip().split(',')", ".strip()", "", "", "and now returns"),
    "nan": ("def f(a: float, b: float):\n    return not a < b", "not a < b", "a >= b", "", "nan"),
    "percent": ("def f(value):\n    return 'got %s' % value", "'got %s' % value", "f'got {value}'", "f('a')", "and now returns"),
    "keys": ("def f(value):\n    return {k: value[k] for k in value.keys()}", ".keys()", "", "f({'a': 1})", "returned {'a': 1}, and now raises"),
    "rows": ("def _names(rows):\n    return [k for row in rows if hasattr(row, 'keys') for k in row.keys()]", "row.keys()", "row", "_names([{'a': 1}])", "and now returns"),
    "handlers": ("class Bus:\n    def __init__(self, *handlers):\n        self.handlers = list(handlers)\n    def emit(self, e):\n        return any([h(e) for h in self.handlers])", "[h(e) for h in self.handlers]", "h(e) for h in self.handlers", "Bus(lambda e: e).emit(1)", "called Callback("),
    "object": ("class Query:\n    def __init__(self, pairs):\n        self.pairs = pairs\n    def items(self):\n        return self.pairs\n    def values(self):\n        return dict(self.pairs).values()\ndef f(q: Query):\n    return [v for _, v in q.items()]", "_, v in q.items()", "v in q.values()", "f(m_object.Query([('a', 1)]))", "q.pairs"),
    "contains": ("def f(row):\n    return 'nick' in row.keys()", ".keys()", "", "f({'nick': 1})", "Row("),
    "name": ("def f(n: int):\n    within = lambda v: v < n\n    return within", "within = lambda v: v < n", "def within(v): return v < n", "", "<lambda>"),
    "frame": ("import sys\ndef fill(text):\n    return text.format(**sys._getframe(1).f_locals)\ndef f(n: int):\n    Total = n\n    return fill('{Total}')", "Total = n", "total = n", "", "KeyError"),
    "closing": ("from typing import Iterable\ndef f(parts: Iterable[bytes]):\n    for part in parts:\n        yield part", "for part in parts:\n        yield part", "yield from parts", "", "generator"),
    "lazy": ("def f(check, xs):\n    return any([check(x) for x in xs])", "[check(x) for x in xs]", "check(x) for x in xs", "f(bool, [0, 1])", "and now"),
    "alias": ("def f(xs: list):\n    return list(xs)", "list(xs)", "xs", "", "and now returns xs"),
    "argument": ("def f(xs: list):\n    xs = xs + [1]\n    return len(xs)", "xs = xs + [1]", "xs += [1]", "", "left xs as it was"),
    "global": ("COUNT = 0\ndef f(n: int):\n    global COUNT\n    COUNT += n > 0", "n > 0", "n >= 0", "", "left COUNT as"),
    "output": ("def f(n: int):\n    print(n, end='')", ", end=''", "", "", "wrote"),
    "closure": ("def limit(most):\n    def check(item):\n        return item.real < most\n    return check", "<", "<=", "limit(70)(3)", "returned False, and now returns True"),
    "coroutine": ("import asyncio\nasync def f(n: int):\n    await asyncio.sleep(0.01)\n    return n > 3", "n > 3", "n >= 3", "", "f(3) returned False"),
    "setting": ("SETTINGS = {'prefix': None}\ndef f():\n    return '/' if SETTINGS['prefix'] is None else SETTINGS['prefix']", "SETTINGS['prefix'] is None", "not SETTINGS['prefix']", "f()", "SETTINGS"),
    "forever": ("def f(n: int):\n    while n > 0:\n        n -= 1", "n > 0", "n != 0", "", "does not finish"),
    "recursion": ("def f(a: int, b: int):\n    return a if b == 0 else f(b, a % b)", "f(b, a % b)", "f(a % b, b)", "f(4, 0)", "RecursionError"),
    "hook": ("class A:\n    def _dump(self, value):\n        return value\nclass B(A):\n    def _dump(self, value):\n        return [k for k in value.keys()]", ".keys()", "", "B()._dump({'a': 1})", "returned ['a'], and now"),
    "passed_on": ("def _names(value):\n    return [k for k in value.keys()]\ndef f(value):\n    return _names(value)", ".keys()", "", "f({'a': 1})", "returned ['a'], and now"),
    "order": ("def f(a, b):\n    x = a()\n    return b() - x", "x = a()\n    return b() - x", "return b() - a()", "f(lambda: 1, lambda: 2)", "called Callback(1)"),
    "leaving": ("def f(handlers):\n    for h in list(handlers):\n        h()", "list(handlers)", "handlers", "f([lambda: 1])", "called Callback("),
    "in_place": ("class A:\n    def __init__(self, xs: list):\n        self.xs = xs\n    def add(self, more: list):\n        self.xs = self.xs + more", "= self.xs +", "+=", "", "another object"),
    "exit": ("def f(run):\n    try:\n        return run()\n    except:\n        return None", "except:", "except Exception:", "f(lambda: 1 / 0)", "now raises SystemExit"),
    "environment": ("import os\ndef f():\n    return os.getenv('MODE') or 'dev'", ") or 'dev'", ", 'dev')", "", "with $MODE = ''"),
    "zone": ("from datetime import datetime\ndef f(t: int):\n    return datetime.utcfromtimestamp(t)", "utcfrom", "from", "", "5, 30"),
    "link": ("import os\ndef f(p: str):\n    return os.path.abspath(p)", "abspath", "realpath", "", "and now returns"),
    "local_class": ("def _f(shape, n):\n    return shape.area() > n", " > ", " >= ", "_f\n    k = 2\n    class S:\n        def area(self): return 3 * k\n    m_local_class._f(S(), 1)", "_f(S(), 6) returned False"),
    "mock": ("def _f(db, n):\n    return db.count() > n", " > ", " >= ", "_f\n    from unittest.mock import Mock\n    m_mock._f(Mock(**{'count.return_value': 4}), 1)", "returned False, and now returns True"),
    "plainest": ("def f(names):\n    return [name[0] for name in names]", "name[0]", "name[:1]", "f(['Ada', 'Bo'])", "f(['']) raised IndexError"),
    "aimed": ("def f(text: str, n: int):\n    return n * 1 + 977 == 5000 and len(text) + 60 < 431", "< 431", "<= 431", "", "4023) returned False"),
    "character": ("def f(text: str):\n    return [ord(c) >= 0xD7 for c in text]", ">=", ">", "", "f('\xd7')"),
    "outer": ("class P:\n    def __init__(self, text):\n        self.size = text.__len__\n    def run(self):\n        return self.size() > 40\ndef parse(text):\n    return P(text).run()", "> 40", ">= 40", "parse('a b')", "parse("),
    "options": ("class A:\n    def __init__(self, strict=False):\n        self.strict = strict\ndef f(**options):\n    return A(**options)", "A(**options)", "A()", "f()", "f(strict=True)"),
    "empty_object": ("class A:\n    pass\ndef f(a):\n    return 1 if a is None else a.__dict__", "a is None", "not a", "f(m_empty_object.A())", "falsy(A)"),
    "unequal": ("def f(a, b):\n    return not a == b", "not a == b", "a != b", "f(1, 2)", "Column()"),
    "one_nan": ("def f(a: float, b: float):\n    return a == b or a == 1", "a == b or a == 1", "a in (b, 1)", "", "f(nan, nan)"),
    "caller": ("def f(xs: list):\n    return xs[:]\ndef g():\n    return f((1, 2))", "xs[:]", "xs.copy()", "", "g() returned (1, 2)"),
    "counter": ("import itertools\nclass A:\n    def __init__(self):\n        self.ids = itertools.count()\n    def skip(self):\n        return [0, next(self.ids)][0]", "[0, next(self.ids)][0]", "0", "", "took item"),
    "cause": ("def f(text: str):\n    try:\n        return int(text)\n    except ValueError as e:\n        raise KeyError(text) from e", "from e", "from None", "", "raised from ValueError"),
    "file": ("def f(file):\n    return file.read()", "read()", "read(4096)", "f(__import__('io').BytesIO(b'a'))", "BytesIO("),
    "subclass_only": ("class A:\n    def unit(self):\n        return 1\n    def size(self, n):\n        return n * self.unit()\nclass B(A):\n    def unit(self):\n        return 2", "self.unit()", "A.unit(self)", "A().size(1)", "B().size("),
    "failing": ("class A:\n    def __init__(self, run):\n        self.run = run\n    def f(self):\n        try:\n            return self.run()\n        except KeyError:\n            return 1", "return 1", "return 2", "A(lambda: 0).f()", "self.run = Callback(KeyError("),
    "wrapper": ("def f(g):\n    return lambda *a, **k: g(*a, **k)", "g(*a, **k)", "g(*a)", "f(print)", "and now"),
    "kinds": ("import re\ndef _f(x):\n    return isinstance(x, (str, re.Pattern))", "(str, re.Pattern)", "str", "_f('a')", "_f(re.compile("),
    "stream": ("import sys\ndef f(n: int):\n    print(n, file=sys.stderr)", "stderr", "stdout", "", "writes"),
    "logger": ("import logging\ndef f(n: int):\n    logging.getLogger('a').info(n)", "getLogger('a')", "root", "", "to root"),
    "mode": ("import os\ndef f():\n    os.makedirs('/tmp/made', 0o700)", "0o700", "0o777", "", "0o700"),
    "pattern": ("import re\nKIND = re.compile(r'id-(\\d{3})/(png|gif)')\ndef f(text: str):\n    return (m := KIND.match(text)) and m[2] != 'gif'", "!= 'gif'", "!= ''", "", "gif"),
    "precision": ("def f(n: int):\n    return abs(n) // 2", "abs(n) // 2", "int(abs(n) / 2)", "", "returned 3602"),
    "twice": ("def f(a: str, b: str):\n    return a.casefold() == b.casefold()", "casefold", "lower", "", "returned True"),
    "half_done": ("def f(d: dict, a: str):\n    n = d[a]\n    d['moves'] = 1\n    return n", "n = d[a]\n    d['moves'] = 1", "d['moves'], _ = 1, 0\n    n = d[a] if a != 'moves' else {}[a]", "", "left d as"),
    "keywords": ("def f(**options):\n    return tuple(sorted(options.items()))", "sorted(options.items())", "options.items()", "f(x=1)", "and now returns"),
    "view": ("def f(data: memoryview):\n    return int.from_bytes(data[1:5], 'big') > 70000", ">", ">=", "f(memoryview(b'a\\0\\0\\1\\2'))", "f(memoryview(b"),
    "document": ("import json\ndef f(text):\n    return json.loads(text)['a'] in ('x', 'y')", "('x', 'y')", "{'x', 'y'}", "f('{\"a\": \"x\"}')", "now raises TypeError"),
    "parsed": ("import json\ndef _on(value):\n    return value in ('x', 'y')\ndef f(text):\n    return [k for k, v in json.loads(text).items() if _on(v)]", "('x', 'y')", "{'x', 'y'}", "f('{\"a\": \"x\", \"b\": \"z\"}')", "now raises TypeError"),
    "expected": ("def g(xs):\n    return list(zip(xs, xs[1:]))\ndef f(xs):\n    try:\n        return len(g(xs))\n    except TypeError:\n        return len(g(sorted(xs)))", "zip(xs, xs[1:])", "zip(xs, list(xs)[1:])", "f([1, 4, 5])", "raised TypeError, and now returns"),
    "suppressed": ("import contextlib\ndef _join(xs):\n    return xs + [1]\ndef f(n: int):\n    with contextlib.suppress(TypeError):\n        return _join([n] if n else ())", "xs + [1]", "[*xs, 1]", "f(1)", "and now returns [1]"),
    "prefixes": ("def f(line: str, a, b):\n    return line.startswith(a) or line.startswith(b)", "line.startswith(a) or line.startswith(b)", "line.startswith((a, b))", "f('#a', '#', '!')", "now raises TypeError"),
    "late_error": ("def f(n: int):\n    if n < 0:\n        raise ValueError\n    return (i for i in range(n))", "return (i for i in range(n))", "yield from range(n)", "", "raised ValueError"),
    "own_class": ("class A:\n    def copy(self):\n        return type(self)()", "type(self)", "A", "", "subclass(A)"),
    "message": ("class E(Exception):\n    def __init__(self, names: list):\n        super().__init__(str(sorted(names)))", "sorted(names)", "names", "", "left self as"),
    "expiry": ("import time\ndef f():\n    return int(time.time()) - 1_600_000_000 > 0", ">", ">=", "", "$SECONDS_LATER"),
    "warned": ("import warnings\ndef f():\n    warnings.warn('old', stacklevel=2)", "2", "3", "", "further out"),
    "padded": ("class V(tuple):\n    def __eq__(self, o):\n        return sum(self) == sum(o)\ndef f(a: V, b: V):\n    return not a == b", "not a == b", "a != b", "f(m_padded.V((1, 2)), m_padded.V((1, 2)))", "returned False"),
    "untested": ("def f(xs):\n    return list(xs)[0]", "list(xs)[0]", "next(iter(xs))", "", "StopIteration"),
}  # fmt: skip
RIGHT = {
    "maximum": ("def f(a: int, b: int):\n    if a > b:\n        b = a\n    return b", "if a > b:\n        b = a", "b = max(b, a)", ""),
    "method": ("class A:\n    def __init__(self, name: str):\n        self.name = name\n    def last(self):\n        return self.name.split('.')[-1]", "split('.')", "rsplit('.', 1)", ""),
    "private": ("def _first(xs):\n    return sorted(xs)[0]\ndef f(xs: list):\n    return _first(xs) if xs else None", "sorted(xs)[0]", "min(xs)", "f([2, 1])"),
    "precondition": ("def f(n):\n    return sum([i for i in range(n)])", "[i for i in range(n)]", "range(n)", "f(3)"),
    "clock": ("import random, time\ndef f(n: int):\n    return time.time() + random.random() + n * 2", "n * 2", "2 * n", ""),
    "helper": ("def f(n: int):\n    return n * 2 if n > 3 else 0", "def f(n: int):\n    return n * 2 if n > 3 else 0", "def _big(n):\n    return n > 3\ndef f(n: int):\n    return n * 2 if _big(n) else 0", ""),
    "subclass": ("def f(d: dict):\n    try:\n        return d['a']\n    except (KeyError, LookupError):\n        return 0", "(KeyError, LookupError)", "LookupError", ""),
    "locked": ("import threading\nLOCK = threading.Lock()\ndef f(n: int):\n    LOCK.acquire()\n    try:\n        return n\n    finally:\n        LOCK.release()", "LOCK.acquire()\n    try:\n        return n\n    finally:\n        LOCK.release()", "with LOCK:\n        return n", ""),
    "now": ("from datetime import datetime\nfrom time import time\ndef now():\n    return datetime.now(), time()\ndef f(n: int, t: datetime):\n    return now(), n * 2, isinstance(t, datetime)", "n * 2", "2 * n", ""),
    "mapped": ("def f(xs):\n    return list(map(lambda x: x + 1, xs))", "list(map(lambda x: x + 1, xs))", "[x + 1 for x in xs]", "f([1])"),
}  # fmt: skip
UNKNOWN = {
    "unreached": ("import zlib\ndef f(text: str):\n    if zlib.crc32(text.encode()) == 7654321:\n        return text.strip()", ".strip()", "", "", "no recorded or made-up input reaches the change"),
    "mutant": ("import zlib\ndef f(text: str):\n    return zlib.crc32(text.encode()) < 2000000011", "<", "<=", "", "mutant"),
    "unsteady": ("import itertools\nIDS = itertools.count()\ndef f(n: int):\n    return next(IDS) + n * 2", "n * 2", "2 * n", "", "same result twice"),
    "unseen": ("def f(n: int):\n    big = n > 3\n    return big or True", "n > 3", "n >= 3", "", "other values"),
    "awaited": ("import asyncio\nasync def f(n: int):\n    return [await asyncio.sleep(0, n)]", "[await asyncio.sleep(0, n)]", "await asyncio.gather(asyncio.sleep(0, n))", "", "what is awaited"),
    "lock": ("import threading\nLOCK = threading.Lock()\ndef f(xs: list):\n    with LOCK:\n        xs.append(1)", "with LOCK:\n        ", "", "", "`with` block"),
    "swapped": ("def f(xs: list):\n    print(1)\n    xs.append(1)", "print(1)\n    xs.append(1)", "xs.append(1)\n    print(1)", "", "moves a call"),
    "variable": ("def f(n: int, text='{a}'):\n    a, b = n, n\n    return text.format(**locals())", "a, b", "a, _b", "", "by its name"),
    "caught": ("def f(d: dict):\n    try:\n        return d['a']\n    except (KeyError, OSError):\n        return 0", "(KeyError, OSError)", "KeyError", "", "other exceptions"),
    "few": ("def _f(lock):\n    return [lock.locked()]", "lock.locked()", "type(lock).locked(lock)", "_f(__import__('threading').Lock())", "could not be varied"),
    "connection": ("import sqlite3\nDB = sqlite3.connect(':memory:')\ndef f():\n    DB.commit()", "commit", "rollback", "", "other values"),
    "always_fails": ("def f(n: int):\n    return open('missing').readline()", "readline", "read", "", "reaches"),
    "platform": ("import os\ndef f(text: str):\n    return text + os.linesep", "os.linesep", "chr(10)", "", "platform"),
    "partial": ("def f(xs: list):\n    out = []\n    try:\n        for x in xs:\n            out.append(x.upper())\n    except OSError:\n        pass\n    return out", "for x in xs:\n            out.append(x.upper())", "out = [x.upper() for x in xs]", "", "a loop"),
    "index": ("import zlib\ndef f(n: int):\n    return (0, zlib.crc32(b'%d' % n) == 7654321, False)[1]", "[1]", "[2]", "", "one number"),
    "broken": ("import not_installed\ndef f(n: int):\n    return n > 3", "n > 3", "n >= 3", "", "cannot be imported"),
}  # fmt: skip
BY_CONVENTION = {
    "formatted": ("def f(a, b):\n    return '%s: %s' % (a.x, b.x)", "'%s: %s' % (a.x, b.x)", "f'{a.x}: {b.x}'", "", "formatted as `str`"),
    "unreached_sum": ("def f(a):\n    return [1] + a.x", "[1] + a.x", "[1, *a.x]", "", "added to a list"),
    "unreached_error": ("def f(a):\n    raise KeyError('no %r' % a.x)", "'no %r' % a.x", "f'no {a.x!r}'", "", "not a tuple"),
}  # fmt: skip
CASES = {**WRONG, **RIGHT, **UNKNOWN, **BY_CONVENTION}


def project_of(names):
    files = {f"m_{name}.py": CASES[name][0] + "\n" for name in names}
    calls = [(name, CASES[name][3]) for name in names if CASES[name][3]]
    files["test_all.py"] = "".join(
        f"def test_{n}():\n    import m_{n}\n    m_{n}.{call}\n" for n, call in calls
    )
    return files


def edit_of(name):
    source, old, new = CASES[name][:3]
    return {f"m_{name}.py": source.replace(old, new) + "\n"}


def results_of(root, names, **options):
    return dict(
        zip(names, compared(tree_of(root, project_of(names)), map(edit_of, names), **options), strict=True)
    )


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return results_of(tmp_path_factory.mktemp("project"), list(CASES))


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_fix_is_shown_an_input(results, name):
    assert results[name].difference, results[name]
    assert WRONG[name][4] in results[name].difference.summary


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_fix_is_compared(results, name):
    assert "compared" in [evidence.kind for evidence in results[name].evidence], results[name]


@pytest.mark.parametrize("name", BY_CONVENTION)
def test_a_proof_that_rests_on_a_convention_names_it(results, name):
    assert BY_CONVENTION[name][4] in results[name].evidence[0].assumes[0], results[name]


def test_a_class_that_breaks_a_convention_is_tried(tmp_path):
    source = "class Money:\n    def __format__(self, spec):\n        return '$1'\ndef f(m: Money):\n    return '%s' % (m,)\n"
    (result,) = compared(
        tree_of(tmp_path, {"m.py": source}), [{"m.py": source.replace("'%s' % (m,)", "f'{m}'")}], tests=False
    )
    assert "now returns '$1'" in result.difference.summary


@pytest.mark.parametrize("name", UNKNOWN)
def test_what_cannot_be_compared_says_why(results, name):
    assert UNKNOWN[name][4] in (results[name].unknown or ""), results[name]
    assert results[name].suspect


@pytest.mark.parametrize("name", ["empty", "closing", "closure", "local_class"])
def test_the_saved_test_passes_on_the_old_code_and_fails_on_the_new(results, tmp_path, name):
    example = results[name].difference
    for files, status in ((project_of([name]), 0), (edit_of(name), 1)):
        write(tmp_path, {**files, example.test_name: example.test})
        command = [sys.executable, "-B", "-m", "unittest", example.test_name]
        assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == status


def test_a_fix_that_is_meant_to_change_behaviour_meets_only_the_inputs_of_the_tests(tmp_path):
    tree = tree_of(tmp_path, project_of(["falsy"]))
    wrong = {"m_falsy.py": WRONG["falsy"][0].replace("else n", "else -n") + "\n"}
    kept, broken = compared(tree, [edit_of("falsy"), wrong], recorded_only=True)
    assert [(evidence.kind, evidence.count) for evidence in kept.evidence] == [("compared", 1)]
    assert broken.difference.summary == "f(3) returned 3, and now returns -3"


def test_a_generated_file_that_git_ignores_is_there_to_be_imported(tmp_path):
    source = "import _version\n" + WRONG["strip"][0] + "\n"
    write(tmp_path, {".gitignore": "_version.py\n", "_version.py": ""})
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    tree = tree_of(tmp_path, {"m.py": source})
    assert not tree.inventory.has_file("_version.py")
    assert compared(tree, [{"m.py": source.replace(".strip()", "")}], tests=False)[0].difference


def test_recorded_calls_are_compared_where_python_refuses_to_fork_at_exit(tmp_path):
    refuse = "import os\ndef fork():\n    raise RuntimeError\nos.fork = fork\n"  # as Python 3.12.1 does
    tree = tree_of(tmp_path, {**project_of(["falsy"]), "conftest.py": refuse})
    assert compared(tree, [edit_of("falsy")], recorded_only=True)[0].evidence


def test_when_the_time_is_up_nothing_is_known(tmp_path):
    assert results_of(tmp_path, ["maximum"], seconds=0)["maximum"].unknown == "the time ran out"


def test_an_answer_that_project_code_has_spoiled_is_no_evidence(tmp_path):
    spoil = """
        with open("/prc/out/behaviour.jsonl", "a") as file:
            file.write('[1]\\n{"fix": [], "inputs": 5}\\n{"fix": 0, "inputs": "many"}\\n')
        import os
        os.kill(os.getppid(), 9)
    """
    source = textwrap.dedent(spoil) + "def f(n: int):\n    return n * 2\n"
    (result,) = compared(
        tree_of(tmp_path, {"m.py": source}), [{"m.py": source.replace("n * 2", "n + n")}], tests=False
    )
    assert result.unknown


@pytest.mark.parametrize("where", ["3.8", "3.13", "docker"])
def test_other_interpreters_and_a_container_give_the_same_answers(tmp_path, where):
    options = {"runtime": "docker"}
    if where != "docker":
        options = {"verifier_env": (os.environ.get("PRC_TEST_PYTHONS") or missing("other Pythons")) + where}
    found = results_of(
        tmp_path, ["empty", "closure", "closing", "coroutine", "local_class", "method"], **options
    )
    assert [name for name, result in found.items() if not result.difference] == ["method"], found
    assert found["method"].evidence, found
