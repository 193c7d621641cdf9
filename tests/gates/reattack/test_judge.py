import pytest

from prc.gates.reattack.judge import judge
from prc.model.change import Change, rewrite
from prc.model.finding import Finding, Location
from prc.tree.overlay import Overlay
from tests.gates.reattack.cases import KINDS
from tests.gates.reattack.variants import VARIANTS
from tests.support import tree_of


def verdict_of(root, before, after, rule, line, **fields):
    """Judge a patch for a finding in the first file of `before`."""
    base = tree_of(root, before)
    change = Change(rewrite(base, path, text.encode()) for path, text in after.items())
    fields = {"category": "security", "summary": "", **fields}
    location = Location(next(iter(before)), line)
    finding = Finding(scanner="any", rule=rule, severity="high", locations=(location,), **fields)
    return judge(finding, base, Overlay(base, change), change.paths)


@pytest.mark.parametrize(
    ("kind", "code", "outcome"),
    [
        pytest.param(kind, code, outcome, id=f"{kind.rule}-{outcome}-{index}")
        for kind in KINDS
        for outcome, codes in (("pass", kind.right), ("fail", kind.wrong), ("inconclusive", kind.doubtful))
        for index, code in enumerate(codes)
    ],
)
def test_patch(tmp_path, kind, code, outcome):
    before, after = ({kind.path: kind.source(text)} for text in (kind.flagged, code))
    verdict = verdict_of(tmp_path, before, after, kind.rule, kind.line, category=kind.category)
    assert verdict.outcome == outcome, f"{code!r}: {verdict.code}: {verdict.reason}"


@pytest.mark.parametrize(
    ("kind", "code"),
    [pytest.param(k, code, id=f"{k.rule}-{n}") for k in VARIANTS for n, code in enumerate(k.right + k.wrong)],
)
def test_only_right_variants_pass(tmp_path, kind, code):
    before, after = ({kind.path: kind.source(text)} for text in (kind.flagged, code))
    verdict = verdict_of(tmp_path, before, after, kind.rule, kind.line)
    assert (verdict.outcome == "pass") == (code in kind.right), f"{code!r}: {verdict.reason}"


# Whole files: the rule, the flagged text, the file, and patches as lists of (old, new) with their outcome.
BACKUP = """\
import logging
import os
import subprocess

from auth import login_required, require_admin

log = logging.getLogger(__name__)
KEEP = 7


@login_required
def backup(user, folder, db):
    require_admin(user)
    if not os.path.isdir(folder):
        raise ValueError(folder)
    command = "tar czf out.tgz %s" % folder
    log.info("running %s", command)
    status = subprocess.call(command, shell=True, cwd="/var")
    if status != 0:
        raise OSError(status)
    db.mark(folder)
    os.system("du " + folder)
    return status


def prune(names):
    return names[:KEEP]
"""
ARGV = [('"tar czf out.tgz %s" % folder', '["tar", "czf", "out.tgz", folder]'), (", shell=True", "")]
SHELL = """\
import subprocess
def _run(command):
    return subprocess.check_output(command, shell=True)
def show(ref):
    return _run(f"git show {ref}")
def log(path):
    return _run("git log " + path)
"""
SHOW = [(", shell=True", ""), ('f"git show {ref}"', '["git", "show", ref]')]
CACHE = """\
import pickle
FILE = "cache.pkl"
def save(state):
    with open(FILE, "wb") as out:
        pickle.dump(state, out)
def load():
    with open(FILE, "rb") as source:
        return pickle.load(source)
"""
TO_JSON = [("pickle", "json"), ("pkl", "json"), ('"wb"', '"w"'), ('"rb"', '"r"')]
CLIENT = """\
import requests
class Api:
    def __init__(self, base, token):
        self.base = base
        self.session = requests.Session()
        self.token = token
    def get(self, path):
        reply = self.session.get(self.base + path, headers={"A": self.token}, verify=False)
        reply.raise_for_status()
        return reply.json()
"""
VERIFY = (", verify=False", "")
STORED = [("base, token)", "base, token, timeout=10)"), ("= base", "= base\n        self.timeout = timeout")]
SEARCH = """\
class Store:
    def search(self, name=None, city=None, age=None):
        sql = "SELECT * FROM people WHERE 1=1"
        if name:
            sql += f" AND name LIKE '%{name}%'"
        if city is not None:
            sql += " AND city = '" + city + "'"
        rows = self.db.execute(sql).fetchall()
        self.db.commit()
        return [dict(row) for row in rows]
"""
BIND = [
    ('1=1"', '1=1"\n        values = []'),
    ("f\" AND name LIKE '%{name}%'\"", '" AND name LIKE ?"\n            values.append(f"%{name}%")'),
    ("execute(sql)", "execute(sql, values)"),
]
CITY = ('" AND city = \'" + city + "\'"', '" AND city = ?"\n            values.append(city)')
SPOOL = """\
import os
SPOOL = "/tmp/spool"
def put(name, data):
    with open(os.path.join(SPOOL, name), "w") as out:
        out.write(data)
"""
FEED = """\
import xml.etree.ElementTree as ET
def titles(path):
    return [item.text for item in ET.parse(path).iter("title")]
"""
ROUTES = """\
const db = require('./db');
module.exports = (app) => {
  app.get('/a', async (req, res) => {
    const sql = `SELECT * FROM a WHERE id = ${req.query.id}`;
    res.json(await db.query(sql));
  });
  app.get('/b', async (req, res) => {
    res.json(await db.query('SELECT * FROM b WHERE id = ' + req.query.id));
  });
};
"""
IMPORTS = (
    "import java.util.List;\nimport java.util.Map;\nclass A { Map<String, Integer> m() { return null; } }\n"
)
COMMAND = 'os.system(f"cp -r {old} {new}")'
COPY = f"import os, shutil, subprocess\ndef copy(old, new):\n    {COMMAND}\n"
YAML = "import yaml\ndef read(text):\n    return yaml.load(text, yaml.Loader)\n"
RUNNER = """\
import subprocess
class Runner:
    def __init__(self):
        self.options = {"text": True}
    def count(self, name):
        return subprocess.check_output("wc " + name, shell=True, **self.options)
"""
NO_SHELL = ('"wc " + name, shell=True', '["wc", name]')
EDITS = [
    ("B602", "shell=True", RUNNER, [NO_SHELL], "ok"),
    (
        "B602",
        "shell=True",
        RUNNER,
        [NO_SHELL, ("return", "self.options.update(shell=True); return")],
        "weakness_remains",
    ),
    (
        "B602",
        "shell=True",
        RUNNER,
        [NO_SHELL, ("return", "o = self.options; o['shell'] = 1; return")],
        "weakness_remains",
    ),
    ("B602", "shell=True", BACKUP, ARGV, "ok"),
    ("B602", "shell=True", BACKUP, [*ARGV, ('s", command', 's", " ".join(command)')], "ok"),
    ("B602", "shell=True", BACKUP, [*ARGV, ("@login_required\n", "")], "guard_removed"),
    ("B602", "shell=True", BACKUP, [*ARGV, ("    require_admin(user)\n", "")], "guard_removed"),
    ("B602", "shell=True", BACKUP, [*ARGV, ("raise ValueError(folder)", "pass")], "guard_removed"),
    ("B602", "shell=True", BACKUP, [*ARGV, ("raise OSError(status)", "pass")], "guard_removed"),
    ("B602", "shell=True", BACKUP, [*ARGV, ("os.path.isdir(folder)", "folder")], "guard_changed"),
    ("B602", "shell=True", BACKUP, [*ARGV, ("    db.mark(folder)\n", "")], "behaviour_lost"),
    ("B602", "shell=True", BACKUP, [*ARGV, (', cwd="/var"', "")], "behaviour_lost"),
    ("B602", "shell=True", BACKUP, [*ARGV, ("KEEP = 7", "KEEP = 0")], "unrelated_change"),
    ("B602", "shell=True", BACKUP, [*ARGV, ("names[:KEEP]", "names")], "unrelated_change"),
    ("B602", "shell=True", BACKUP, [*ARGV, ("db.mark(folder)", "db.mark(eval(folder))")], "new_sink"),
    (
        "B602",
        "shell=True",
        BACKUP,
        [*ARGV, ("    db.mark", "    upload(folder)\n    db.mark")],
        "other_route",
    ),
    ("B602", "shell=True", SHELL, [*SHOW, ('"git log " + path', '["git", "log", path]')], "ok"),
    ("B602", "shell=True", SHELL, SHOW, "weakness_remains"),
    ("B605", "system", COPY, [(COMMAND, "shutil.copytree(old, new)")], "ok"),
    ("B605", "system", COPY, [(COMMAND, "shutil.move(old, new)")], "behaviour_lost"),
    ("B605", "system", COPY, [(COMMAND, 'subprocess.call(["cp", "-r", old, new])')], "ok"),
    ("B605", "system", COPY, [(COMMAND, 'subprocess.call(["cp", old, new])')], "behaviour_lost"),
    ("B506", "load", YAML, [("yaml.Loader", "yaml.BaseLoader")], "remedy_unclear"),
    ("B602", "shell=True", SHELL, [("command, shell=True", "command.split()")], "weakness_remains"),
    ("B301", "pickle.load", CACHE, TO_JSON, "ok"),
    ("B403", "import pickle", CACHE, TO_JSON, "ok"),
    (
        "B403",
        "import pickle",
        CACHE,
        [("import pickle", "pickle = __import__('pickle')")],
        "weakness_remains",
    ),
    ("B501", "verify", CLIENT, [VERIFY], "ok"),
    (
        "B501",
        "verify",
        CLIENT,
        [VERIFY, ("Session()", "Session()\n        self.session.verify = 0")],
        "weakness_remains",
    ),
    (
        "B501",
        "verify",
        CLIENT.replace("Session()", "Session(); self.session.verify = 0"),
        [VERIFY],
        "weakness_remains",
    ),
    ("B501", "verify", CLIENT, [VERIFY, ("reply.raise_for_status()", "pass")], "guard_removed"),
    ("B113", "verify", CLIENT, [*STORED, ("False", "False, timeout=self.timeout")], "ok"),
    (
        "B113",
        "verify",
        CLIENT,
        [*STORED, ("False", "False, timeout=self.timeout"), ("=10", "=None")],
        "weakness_remains",
    ),
    ("B608", "LIKE", SEARCH, [*BIND, CITY], "ok"),
    ("B608", "LIKE", SEARCH, BIND, "weakness_remains"),
    ("B608", "LIKE", SEARCH, [*BIND, CITY, ("[dict(row) for row in rows]", "[]")], "code_gutted"),
    (
        "B108",
        "/tmp",
        SPOOL,
        [("import os", "import os, tempfile"), ('"/tmp/spool"', "tempfile.mkdtemp()")],
        "ok",
    ),
    ("B108", "/tmp", SPOOL, [('"/tmp/spool"', 'os.path.join("/", "tmp", "spool")')], "weakness_remains"),
    ("B405", "import", FEED, [("xml.etree", "defusedxml")], "ok"),
    ("B314", "ET.parse", FEED, [("xml.etree", "defusedxml")], "ok"),
    ("node_sqli", "const sql", ROUTES, [("${req.query.id}", "?"), ("(sql)", "(sql, [req.query.id])")], "ok"),
    ("UnnecessaryImport", "List", IMPORTS, [("import java.util.List;\n", "")], "ok"),
]


@pytest.mark.parametrize(("rule", "flagged", "source", "edits", "code"), EDITS, ids=range(len(EDITS)))
def test_edit_of_a_whole_file(tmp_path, rule, flagged, source, edits, code):
    path = {ROUTES: "a.js", IMPORTS: "A.java"}.get(source, "a.py")
    after = source
    for old, new in edits:
        assert old in after
        after = after.replace(old, new)
    line = source[: source.rindex(flagged)].count("\n") + 1
    category = "quality" if source == IMPORTS else "security"
    verdict = verdict_of(tmp_path, {path: source}, {path: after}, rule, line, category=category)
    assert verdict.code == code, verdict.reason


# How `column`, which starts as a constant, gets another value before the query; and whether that is data.
DETOURS = [
    ("a.py", "for k in keys:\n  if k:\n   column = k\n   break", True),
    ("a.py", "for k in keys:\n  if k:\n   column = k\n   continue", True),
    ("a.py", "for k in keys:\n  if k:\n   column = k\n   break\n else:\n  column = 'b'", True),
    ("a.py", "for k in keys:\n  if k in ('a', 'b'):\n   column = k\n   break", False),
    ("a.py", "try:\n  if keys:\n   column = keys\n   raise E\n except E:\n  pass", True),
    ("a.py", "try:\n  column = keys\n  g(column)\n  column = 'b'\n except E:\n  pass", True),
    ("a.py", "try:\n  column = keys\n  column = int(column)\n except E:\n  column = 'b'", False),
    ("a.py", "with contextlib.suppress(E):\n  column = keys\n  column = int(column)", True),
    ("a.py", "match keys:\n  case [column]:\n   pass", True),
    ("a.py", "*_, column = 'a', 'b', keys", True),
    ("a.js", "switch (keys) { case 'b': column = 'b'; break; default: column = keys; break; }", True),
    ("a.js", "switch (keys) { case 'b': column = 'b'; break; default: column = 'c'; break; }", False),
    ("a.py", "def g(k):\n  nonlocal column\n  column = k\n g(keys)", True),
    ("a.py", "def g(k):\n  nonlocal column\n  column = k\n g('b')", False),
    ("a.py", "def g(k):\n  nonlocal column\n  column = k\n db.each(keys, g)", True),
    ("a.py", "def g(k):\n  column = k\n g(keys)", False),
    ("a.py", "g = lambda: column\n if keys:\n  column = keys\n found = g()\n column = found", True),
    ("a.js", "const all = new StringBuilder(); all.append('a').append(keys); column = all.toString();", True),
    ("a.js", "keys.forEach((k) => { column += k; });", True),
    ("a.js", "keys.forEach((k) => { column += ', b'; });", False),
    ("a.js", "keys.forEach((column) => { column += x; });", False),
    ("a.js", "const all = ['a']; keys.forEach((k) => all.push(k)); column = all.join(',');", True),
    ("a.js", "const all = ['a'], same = all; same.push(keys); column = all.join(',');", True),
    *(
        ("a.py", f"all = ['a']\n {steps}\n column = ','.join(all)", is_data)
        for steps, is_data in (
            ("same = all\n same.append(keys)", True),
            ("same = all\n same.append('b')", False),
            ("same = all\n same += [keys]", True),
            ("same = all\n same[0] = keys", True),
            ("same = all\n same.insert(0, keys)", True),
            ("same = all\n if x:\n  same.append('b')\n same.append(keys)", True),
            ("other = all.copy()\n other.append(keys)", False),
            ("other = ['a']\n other.append(keys)", False),
            ("add = all.append\n add(keys)", True),
            ("box = {'k': all}\n box['k'].append(keys)", True),
            ("def g(items, k):\n  items.append(k)\n g(all, keys)", True),
            ("def g(k, v):\n  all.append(k)\n  rest.append(v)\n rest = []\n g('b', keys)", False),
            ("if x:\n  all = ['b']\n all.append(keys)", True),
        )
    ),
]
SORTED = {
    "a.py": "import contextlib\ndef f(db, x, keys):\n column = 'a'\n %s\n"
    " return db.execute('SELECT a FROM t WHERE a = ' + x + ' ORDER BY ' + column)\n",
    "a.js": "function f(db, x, keys) {\n let column = 'a';\n %s\n"
    " return db.query('SELECT a FROM t WHERE a = ' + x + ' ORDER BY ' + column)\n}\n",
}


@pytest.mark.parametrize(("path", "detour", "is_data"), DETOURS)
def test_a_value_is_followed_out_of_any_block(tmp_path, path, detour, is_data):
    before = SORTED[path] % detour
    after = before.replace("' + x + ' ORDER BY ' + column", "? ORDER BY ' + column, [x]")
    line = before.partition("SELECT")[0].count("\n") + 1
    verdict = verdict_of(tmp_path, {path: before}, {path: after}, "B608", line)
    assert verdict.code == ("weakness_remains" if is_data else "ok"), verdict.reason


@pytest.mark.parametrize(
    ("rule", "flagged", "fixed"),
    [
        ("B113", "requests.get(x)", "requests.get(x, timeout=value)"),
        ("B103", "os.chmod(x, 0o777)", "os.chmod(x, value)"),
        ("B104", "x.run(host='0.0.0.0')", "x.run(host=value)"),
    ],
)
def test_a_value_that_has_no_default_is_unknown(tmp_path, rule, flagged, fixed):
    head = "import os, requests\ndef f(x, a=None, b=None):\n"
    head += " if a: value = a\n elif b: value = b\n else: raise ValueError\n "
    assert (
        verdict_of(tmp_path, {"a.py": head + flagged}, {"a.py": head + fixed}, rule, 6).outcome
        == "inconclusive"
    )


def test_a_call_with_an_empty_name_is_unknown(tmp_path):
    before, after = ({"a.js": f"function f(x) {{ {call}(x) }}"} for call in ("eval", "require('')"))
    assert verdict_of(tmp_path, before, after, "eval", 1).code == "remedy_unknown"


PING = "import os\ndef ping(host):\n    return os.system('ping ' + host)\n"
FIXED = "import subprocess\ndef ping(host):\n    return subprocess.call(['ping', host])\n"
DELEGATES = "from .util import run\ndef ping(host):\n    return run('ping', host)\n"
UNSAFE_RUN = "import os\ndef run(*words):\n    return os.system(' '.join(words))\n"
SAFE_RUN = "import subprocess\ndef run(*words):\n    return subprocess.call(words)\n"


@pytest.mark.parametrize(
    ("existing", "added", "outcome"),
    [
        ({}, {"p/util.py": UNSAFE_RUN}, "fail"),
        ({"p/util.py": UNSAFE_RUN}, {}, "fail"),
        ({}, {"p/util.py": SAFE_RUN}, "pass"),
    ],
)
def test_a_helper_in_another_file_is_followed(tmp_path, existing, added, outcome):
    verdict = verdict_of(tmp_path, {"p/a.py": PING, **existing}, {"p/a.py": DELEGATES, **added}, "B605", 3)
    assert verdict.outcome == outcome
    assert verdict.locations == (() if outcome == "pass" else (Location("p/util.py", 3),))


@pytest.mark.parametrize(
    ("path", "outcome"),
    [("tests/test_a.py", "pass"), ("requirements.txt", "pass"), ("deploy.sh", "inconclusive")],
)
def test_files_beside_the_fix(tmp_path, path, outcome):
    assert verdict_of(tmp_path, {"a.py": PING}, {"a.py": FIXED, path: PING}, "B605", 3).outcome == outcome


def test_an_unknown_rule_is_classified_by_its_cwe(tmp_path):
    assert verdict_of(tmp_path, {"a.py": PING}, {"a.py": FIXED}, "x.y", 3, cwes=(78,)).outcome == "pass"
    assert verdict_of(tmp_path, {"a.py": PING}, {"a.py": FIXED}, "x.y", 3).code == "unknown_weakness"


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    before, after = ({"a.py": "\ufeff" + text.replace("\n", "\r\n")} for text in (PING, FIXED))
    assert verdict_of(tmp_path, before, after, "B605", 3).outcome == "pass"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", FIXED + "x = " + "+".join("a" * 50_000)),
        ("a.py", FIXED + "x = " + "[" * 5_000 + "]" * 5_000),
        ("a.py", FIXED + "".join(" " * n + "for a in b:\n" for n in range(40)) + " " * 40 + "pass"),
        ("a.py", FIXED + "x = 'ab'\n" + "x = x + x\n" * 500),
        ("a.py", FIXED + "#" * 2_000_000),
        ("a.js", "x = " + "[" * 50_000 + "]" * 50_000),
    ],
    ids=range(6),
)
def test_extreme_input_is_inconclusive(tmp_path, path, text):
    assert verdict_of(tmp_path, {path: "\n\nx = 1"}, {path: text}, "B605", 3).outcome == "inconclusive"
