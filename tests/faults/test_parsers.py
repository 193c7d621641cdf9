"""Each parser of our own, on damaged copies of a good input: it gives a value or its own refusal."""

import contextlib
import json
import os
import random
import re

import pytest

from prc import suppress
from prc.analysis import locks
from prc.detect.imported.load import load
from prc.detect.settings import Settings
from prc.errors import InputError
from prc.fixers.registry import Declined
from prc.fixers.upgrade import maven, python
from prc.gates.change.workflows import only_updates
from prc.model.change import Change, Edit, Refusal
from prc.model.deadline import Deadline
from prc.model.sandbox import Completed, JobResult
from prc.patch.unified import parse_patch
from prc.policy.config import load_config
from prc.policy.patterns import Patterns
from prc.records.codec import to_json
from prc.testing.suite import Suite
from prc.tree import snapshot
from prc.tree.overlay import Overlay
from tests.detect.checks.support import result_of
from tests.policy.test_config import FULL
from tests.support import FIXTURES, tree_of

ROUNDS = int(os.environ.get("PRC_TEST_FUZZ_ROUNDS", 300))
NOISE = [
    *(bytes([byte]) for byte in b"\0\r\n\t \\/\"'`[]{}()<>*?!^$#&%@:;,.=+-~|0\xff"),
    *(b"\xef\xbb\xbf", b"\xe2\x80\xa8", b"\xd9\xa3", b"**", b"..", b"[z-a]", b"[[:alpha:]", b"${", b"\\\n"),
    *(b"-1", b"9" * 30, b"9" * 5000, b"1e999", b".nan", b".inf", b"!!int ", b"!!bool ", b"!!binary "),
]
VALUES = [
    None,
    True,
    -1,
    -(10**30),
    0,
    1.5,
    10**30,
    float("inf"),
    float("nan"),
    "",
    "\ud800",
    "\0",
    [],
    {},
    [[]],
]
SCALAR = re.compile(rb'(?<=: )(?:"(?:[^"\\]|\\.)*"|[\w.]+)')


def damaged(good):
    chance = random.Random(0)
    for _ in range(ROUNDS):
        data = good
        for _ in range(chance.randint(1, 3)):
            values = list(SCALAR.finditer(data))
            start, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
            end = start + chance.choice([0, 0, 1, 5])
            text = chance.choice([*chance.sample(NOISE, 3), data[other : other + 20], b""])
            if values and (good.lstrip()[:1] in b"[{" or chance.random() < 0.5):
                start, end = chance.choice(values).span()
                text = json.dumps(chance.choice(VALUES)).encode() if good.lstrip()[:1] in b"[{" else text
            data = data[:start] + text + data[end:]
        yield data


@pytest.fixture
def base(tmp_path):
    return tree_of(
        tmp_path / "p", {"a.js": "a();\nb();\n", "a.go": "func A() {\n\tb()\n}\n", "go.mod": "module m\n"}
    )


def holding(base, path, data):
    return Overlay(base, Change((Edit(path=path, old_sha256="", content=data, mode=0o644),)))


def test_patches(base):
    good = (
        b"From " + b"a" * 40 + b" Mon\nSubject: x\n\n"
        b"diff --git a/a.js b/a.js\nindex 1234..5678 100644\n--- a/a.js\n+++ b/a.js\n@@ -1,2 +1,2 @@\n a();\n-b();\n+c();\n"
        b'diff --git "a/\\303\\251" "b/\\303\\251"\nnew file mode 100644\n--- /dev/null\n+++ "b/\\303\\251"\n@@ -0,0 +1 @@\n+x\n'
    )
    assert parse_patch(good, base).paths == ("a.js", "é")
    for data in damaged(good):
        parsed = parse_patch(data, base)
        assert parsed.edits if isinstance(parsed, Change) else parsed.reason


def test_config_files(tmp_path):
    for data in damaged(FULL.encode()):
        (tmp_path / "c.yaml").write_bytes(data)
        with contextlib.suppress(InputError):
            assert load_config(tmp_path / "c.yaml").digest


def test_config_patterns():
    for data in damaged(b"!/src/**/[a-c]?*.py"):
        assert Patterns([data.decode(errors="replace")]).match("src/lib/ab.py") in (True, False)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "good"),
    [
        (".editorconfig", b"root=true\n[{src/**/{1..9}[!x]?.py,*.{js,ts}}]\ninsert_final_newline=false\n"),
        (".gitattributes", b'[attr]made -text\n"src/**/[0-9]?*.py" made\n/src/** !linguist-vendored\n'),
    ],
)
def test_settings_files(base, name, good):
    def read(data):
        settings = Settings(holding(base, name, data))
        return settings.wants_final_newline("src/a/1ab.py") and settings.attributes("src/a/1ab.py").get(
            "text", True
        )

    assert read(good) is False
    assert {True, False} <= set(map(read, damaged(good)))


def test_dockerfiles(tmp_path):
    good = b'# escape=\\\nARG V=3\nFROM --platform=x python:${V:-2} AS a\nRUN <<E\nx\nE\nENV U="me" \\\n W=$U\nFROM a\nUSER ${W:+me}\n'
    for data in damaged(good):
        tree = tree_of(tmp_path, {"Dockerfile": data})
        for number in (26, 27):
            assert result_of(number, tree).assessment in ("pass", "fail", "unknown", "not_applicable")


@pytest.mark.parametrize(
    ("read", "name", "path", "good"),
    [
        (
            python.listed,
            "lib",
            "requirements.txt",
            b"# a\n-r b.txt\nLib[x] >= 1.2, <2 \\\n ; os_name=='a' # c\n",
        ),
        (
            python.in_pyproject,
            "lib",
            "pyproject.toml",
            b'[project]\na="""b"""\ndependencies=["lib~=1.2,!=1.4"] # c\n',
        ),
        (
            maven.declared,
            "g:a",
            "pom.xml",
            b'<?xml version="1.0" encoding="UTF-8"?><project><properties><v> 1.2<!-- c --></v></properties>'
            b"<dependencies><dependency><groupId>g</groupId><artifactId>a</artifactId><version>${v}</version>"
            b"</dependency></dependencies></project>",
        ),
    ],
    ids=["requirements", "pyproject", "pom"],
)
def test_a_version_is_where_its_reader_says(base, read, name, path, good):
    assert [pin.version for pin in read(name, path, holding(base, path, good))] == ["1.2"]
    for data in damaged(good):
        with contextlib.suppress(Declined):
            for pin in read(name, path, holding(base, path, data)):
                assert data.startswith(pin.version.encode(), pin.start)
                assert pin.admits("1.3") in (True, False)


LOCKS = {
    "uv.lock": b'version = 1\n[[package]]\nname = "lib"\nversion = "1.2"\nsource = { registry = "https://a.example" }\n'
    b'dependencies = [{ name = "b" }]\nwheels = [{ url = "https://a.example/lib-1.2.whl", hash = "sha256:1" }]\n',
    "poetry.lock": b'[[package]]\nname = "lib"\nversion = "1.2"\nfiles = [{file = "lib-1.2.whl", hash = "sha256:1"}]\n',
    "package-lock.json": b'{"packages": {"node_modules/lib": {"name": "lib", "version": "1.2.0", "integrity": "a", '
    b'"resolved": "https://a.example/lib-1.2.tgz", "dependencies": {"b": "1"}}}}',
}


@pytest.mark.parametrize("path", LOCKS)
def test_lock_files(path):
    old, good = LOCKS[path], LOCKS[path].replace(b"1.2", b"1.3")
    saved = b"\xef\xbb\xbf" + good.replace(b"\n", b"\r\n")
    assert [one.name for one in locks.moved(path, old, saved, ["lib"])] == ["lib"]
    retyped = (
        text.join([good[: found.start()], good[found.end() :]])
        for found in re.finditer(rb'"[^"]*"', good)
        for text in (b"1", b"true", b"[]", b"{}", b'""')
    )
    for data in (*damaged(good), *retyped):
        for sides, about in (((old, data), ["lib"]), ((data, old), None)):
            if not isinstance(found := locks.moved(path, *sides, about), Refusal):
                assert all(type(one.name) is type(one.version) is str for one in found)
                assert bool(locks.unrelated(path, *sides)) == bool(found)


def test_a_config_that_gets_a_suppression(tmp_path):
    file = tmp_path / "production-readiness.yaml"
    for data in damaged(
        b'# ours\nsuppressions:\n  - {finding: "12345678", reason: "a"}\nproject: {id: shop}\n'
    ):
        file.write_bytes(data)
        try:
            assert "why" in [
                one.reason for one in load_config(suppress({"a" * 16: "why"}, tmp_path)).suppressions
            ]
        except InputError:
            assert file.read_bytes() == data


def test_workflows():
    good = b"on: push\njobs:\n  a:\n    steps:\n      - uses: a/b@v1\n      - run: pytest\n"
    for data in damaged(good):
        assert not only_updates(good, data) or b"pytest" in data


@pytest.mark.parametrize("name", ["example.sarif", "sonar.json", "snyk.json", "gitleaks.json"])
def test_findings(name):
    tree = snapshot.take(FIXTURES / "findings" / "project")
    good = json.dumps(json.loads((FIXTURES / "findings" / name).read_bytes())).encode()
    for data in damaged(good):
        with contextlib.suppress(InputError):
            findings = load(data, name, tree, tree.root).scan.findings
            for place in (place for found in json.loads(to_json(findings)) for place in found["locations"]):
                assert all(type(n) is int and n > 0 for key, n in place.items() if key != "path")


class Replay:
    """A sandbox whose job left one file."""

    def __init__(self, name, data):
        self.name, self.data = name, data

    def run(self, job, deadline):
        stdout = self.data if self.name == "stdout" else b""
        done = Completed(ending="exited", exit_code=0, stdout=stdout, stderr=b"", seconds=0)
        return JobResult(process=done, outputs={self.name: self.data}, workspace="/w")


SPAN = {"start": {"line": 1, "column": 0}, "end": {"line": 2, "column": 4}}
ISTANBUL = {"statementMap": {"0": SPAN}, "s": {"0": 1}, "fnMap": {}, "f": {}, "branchMap": {}, "b": {}}
V8 = {"url": "file:///w/a.js", "functions": [{"ranges": [{"startOffset": 0, "endOffset": 10, "count": 1}]}]}
JEST = {"name": "/w/a.js", "assertionResults": [{"ancestorTitles": [], "title": "t", "status": "passed"}]}
REPORTS = {
    "junit.xml": '<?xml version="1.0" encoding="UTF-8"?><s><testcase name="a"><failure m="b">c</failure></testcase></s>',
    "stdout": "TAP version 13\n# one\nok 1 a\nnot ok 2 b # TODO\n1..2\n",
    "pytest-1": '{"event": "result", "id": "a", "outcome": "passed", "file": "a.js", "assertion": false, "reason": ""}\n',
    "go-test-1": '{"Action": "pass", "Package": "m", "Test": "TestA"}\n{"Action": "output", "Package": "m", "Output": "x"}',
    "go-cover-1": "mode: set\nm/a.go:1.10,3.2 1 1\n",
    "jest-report": json.dumps({"testResults": [JEST]}),
    "istanbul/coverage-final.json": json.dumps({"/w/a.js": ISTANBUL}),
    "v8/coverage-1-1-0.json": json.dumps({"result": [V8]}),
}


@pytest.mark.parametrize("name", REPORTS)
def test_reports_of_test_runners(base, name):
    def run(data):
        return Suite(Replay(name, data), "command", ["tests"]).run(base, Deadline(60), watch=["a.js", "a.go"])

    good = run(REPORTS[name].encode())
    assert good.tests or any(good.executed.values())
    for data in damaged(REPORTS[name].encode()):
        assert all(type(test) is str for test in run(data).tests)


@pytest.mark.parametrize(("name", "is_known"), [("a", True), ("b", False)])
def test_counts_for_a_compilers_output_are_not_taken_for_the_sources(base, name, is_known):
    counts = ISTANBUL | {"fnMap": {"0": {"name": name, "decl": SPAN, "loc": SPAN}}}
    sandbox = Replay("istanbul/coverage-final.json", json.dumps({"/w/a.js": counts}).encode())
    run = Suite(sandbox, "command", ["tests"]).run(base, Deadline(60), watch=["a.js"])
    assert (run.executed is not None) == is_known
