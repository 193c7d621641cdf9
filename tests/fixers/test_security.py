import ast
import json
import subprocess
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prc.fixers.security.calls import ParsedFile
from prc.model.change import Change, Refusal, rewrite, spliced
from prc.tree.overlay import Overlay
from tests.fixers.fixing import SAVED_AS, answer, check, finding, fixed, sides
from tests.support import need, tree_of

HEAD = "import httpx, jinja2, requests, ssl, tarfile, yaml\nfrom flask import Flask\n"
NEW_PYTHON = {"pyproject.toml": '[project]\nrequires-python = ">=3.12"\n'}
RULES = ("113", "201", "202", "323", "501", "506", "701")

BANDIT_ONLY = [
    "x = 'é😀', yaml.«load→safe_load»(s), yaml.«load→safe_load»(t)",  # ruff's raw columns are not bytes
    "try:\n    import yaml\nexcept ImportError:\n    yaml = None\nyaml.«load→safe_load»(s)",
]
FIXES = [
    *BANDIT_ONLY,
    "import yaml as y\ny.«load→safe_load»(y.«load→safe_load»(s))",
    "yaml.load(\n    s,  # text\n    Loader=yaml.«FullLoader→SafeLoader»,\n)",
    "yaml.load(s, yaml.«CLoader→CSafeLoader»)",
    "yaml.«load→safe_load»(s)\nyaml.dump(s, Dumper=yaml.SafeDumper)",
    "requests.get(u«→, timeout=60»).json()",
    "from requests import post as send\nsend((u)«→, timeout=60»)",
    "requests.get(u,« → timeout=60, »)",
    "requests.get(requests.get(u«→, timeout=60»).text«→, timeout=60»)",
    "requests.get(u, timeout=«None→60», **more)",
    "requests.get(u, stream=False, verify=«False→True, timeout=60»)",
    "requests.get(\n    u,\n    verify=«False→True»,  # why, (not)\n«→    timeout=60,\n»)",
    "requests.get(u,\n             data=d«→,\n             timeout=60»)",
    "requests.get(u,\n             data=d«→, timeout=60»)  # stays here",
    "class A:\n    requests = 1\n    def f(self):\n        requests.get(u«→, timeout=60»)",
    "httpx.Client(timeout=«None→60», verify=«False→True»)",
    "ssl.«_create_unverified_context→create_default_context»()",
    "app = Flask(__name__)\napp.run(\n    port=1,\n    debug=«True→False»,\n)",
    "jinja2.Environment(«→autoescape=True»).get_template('a.html')",
    "e = jinja2.Environment(autoescape=«False→True»)\ne.get_template(f'{name}.xml.j2')",
    'with tarfile.open(p) as tar:\n    tar.extractall(d«→, filter="data"»)',
]


def run(root, *command):
    return json.loads(subprocess.run(command, cwd=root, capture_output=True).stdout)


def bandit(root):
    rules = ",".join(f"B{rule}" for rule in RULES)
    report = run(root, need("bandit"), "-q", "-r", ".", "-f", "json", "-t", rules)
    assert not report["errors"]
    return [
        finding(one["test_id"], one["filename"][2:], one["line_number"], one["col_offset"] + 1)
        for one in report["results"]
    ]


def ruff(root):
    rules = ",".join(f"S{rule}" for rule in RULES)
    options = ("--isolated", "--no-cache", "--output-format=json", f"--select={rules}")
    return [
        finding(one["code"], one["filename"].rpartition("/")[2], *map(one["location"].get, ("row", "column")))
        for one in run(root, need("ruff"), "check", *options, ".")
    ]


@pytest.mark.parametrize("scan", [bandit, ruff])
def test_real_findings_are_fixed_and_then_gone(tmp_path, scan):
    cases = {
        f"{style}_{number}.py": [save(HEAD + side + "\n") for side in sides(marked)]
        for style, save in SAVED_AS.items()
        for number, marked in enumerate(FIXES)
        if scan is bandit or marked not in BANDIT_ONLY
    }
    tree = tree_of(tmp_path, {path: old for path, (old, _) in cases.items()} | NEW_PYTHON)
    by_path = defaultdict(list)
    for found in scan(tree.root):
        by_path[found.path].append(found)
    results = {path: fixed(tree, *findings) for path, findings in by_path.items()}
    assert results == {path: new for path, (_, new) in cases.items()}

    after = tree_of(tmp_path, results)
    assert scan(after.root) == []
    for findings in by_path.values():
        assert all(isinstance(answer(found, after), Refusal) for found in findings)


@pytest.mark.parametrize(
    ("rule", "code", "source"),
    [
        ("B506", "hidden-arguments", "yaml.load(s, **options)"),
        ("B506", "custom-loader", "yaml.load(s, Loader=Mine)"),
        ("B506", "already-safe", "yaml.load(s, yaml.BaseLoader)"),
        ("B506", "needs-import", "from yaml import load\nload(s)"),
        ("B506", "yaml-tags", "yaml.add_constructor('!x', f)\nyaml.load(s)"),
        ("B506", "yaml-tags", "yaml.dump((1, 2))\nyaml.load(s)"),
        ("B506", "not-recognized", "def f(yaml):\n    yaml.load(s)"),
        ("B506", "not-recognized", "from ruamel import yaml\nyaml.load(s)"),
        ("B506", "not-recognized", "from . import yaml\nyaml.load(s)"),
        ("B506", "not-recognized", "def f():\n    global yaml\n    yaml = g()\nyaml.load(s)"),
        ("B506", "not-recognized", "[yaml.load(s) for yaml in parsers]"),
        ("B506", "not-recognized", "a = b\nb = a\na.load(s)"),
        ("B506", "ambiguous", "yaml.load(s), yaml.load(t)"),
        ("B506", "unparsable", "print 1\nyaml.load(s)"),
        ("B113", "hidden-arguments", "requests.get(*where)"),
        ("B113", "hidden-arguments", "requests.get(u for u in us)"),
        ("B113", "streaming", "requests.get(u, stream=True)"),
        ("B113", "already-safe", "httpx.get(u)"),
        ("B501", "private-host", "requests.get('https://10.0.0.1/x', verify=False)"),
        ("B501", "not-recognized", "requests.get(u, verify=flag)"),
        ("B323", "custom-context", "ssl._create_unverified_context(certfile=f)"),
        ("B201", "not-recognized", "import asyncio\nasyncio.run(main(), debug=True)"),
        ("B701", "not-html", "jinja2.Environment().get_template('nginx.conf')"),
        ("B701", "not-html", "e.get_template('a.html'), e.get_template(name)\njinja2.Environment()"),
        ("B701", "not-html", "jinja2.Environment()"),
        ("B701", "hidden-arguments", "jinja2.Environment(**options).get_template('a.html')"),
        ("B202", "old-python", "tarfile.open(p).extractall(d)"),
    ],
)
def test_declines_when_unsure(tmp_path, rule, code, source):
    line = (HEAD + source).count("\n") + 1
    refusal = answer(finding(rule, "a.py", line), tree_of(tmp_path, {"a.py": HEAD + source}))
    assert (refusal.code, refusal.path, refusal.line) == (code, "a.py", line)


def test_python_tags_anywhere_in_the_project_decline(tmp_path):
    tree = tree_of(tmp_path, {"a.py": HEAD + "yaml.load(s)", "conf/x.yml": "a: !!python/tuple [1]"})
    assert "conf/x.yml" in answer(finding("B506", "a.py", 3), tree).reason


def test_other_encodings_are_named(tmp_path):
    tree = tree_of(tmp_path, {"a.py": b"# coding: latin-1\nimport yaml\nyaml.load('\xe9')"})
    assert "UTF-8" in answer(finding("B506", "a.py", 3), tree).reason


def test_other_scanners_match_by_suffix_or_by_cwe_and_code(tmp_path):
    tree = tree_of(tmp_path, {"a.py": HEAD + "yaml.unsafe_load_all(s)\npickle.loads(s)\n"})
    assert b"yaml.safe_load_all(s)" in fixed(tree, finding("python.lang.avoid-pyyaml-load", "a.py", 3))
    assert b"yaml.safe_load_all(s)" in fixed(tree, finding("house/rule-7", "a.py", 3, cwes=(502,)))
    assert answer(finding("house/rule-7", "a.py", 4, cwes=(502,)), tree) is None
    assert answer(finding("B301", "a.py", 3, cwes=(502,)), tree) is None


def test_fixes_follow_one_another_on_an_overlay(tmp_path):
    tree = tree_of(tmp_path, {"a.py": HEAD + "requests.get(u, verify=False)"})
    for rule in ("B113", "B501"):
        tree = Overlay(tree, Change([rewrite(tree, "a.py", fixed(tree, finding(rule, "a.py", 3)))]))
    assert tree.read("a.py").endswith(b"requests.get(u, verify=True, timeout=60)")


def test_many_findings_take_one_parse_and_the_postcondition_two(tmp_path, monkeypatch):
    tree = tree_of(tmp_path, {"a.py": HEAD + "requests.get(many)\n" * 1000})
    parse, parses = ast.parse, []
    monkeypatch.setattr(ast, "parse", lambda *given, **named: parses.append(1) or parse(*given, **named))
    new = fixed(tree, *(finding("B113", "a.py", line) for line in range(3, 1003)))
    monkeypatch.undo()
    assert (new.count(b"timeout=60"), len(parses)) == (1000, 3)


GAPS = st.sampled_from(["", " ", "\n  ", "  # a, (b)\n\t", " \\\n "])
VALUES = st.sampled_from(["u", "(u)", "( u # c\n)", "'#é)'", "f(a,)", "(a, b)", "'''x\n'''", "lambda: 1"])


@given(st.lists(st.tuples(GAPS, VALUES, GAPS), min_size=1, max_size=3), st.booleans(), GAPS, st.booleans())
def test_an_argument_can_be_added_in_any_layout(arguments, comma, gap, windows):
    source = "import requests\nrequests.get(" + ",".join(map("".join, arguments)) + "," * comma + gap + ")\n"
    old = SAVED_AS["bom-crlf" if windows else "plain"](source)
    (call,) = (call for call in ParsedFile(old).calls if call.name == "requests.get")
    assert (
        check(["prc.fixer.http-timeout@0.1"], "a.py", old, spliced(old, [call.append("timeout=60")])) is None
    )
