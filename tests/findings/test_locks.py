"""Upgrades in lock files, with the real uv, Poetry, npm and osv-scanner. The locks are made from a loopback index."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import prc
from prc.analysis.locks import moved
from prc.fixers.registry import UPGRADES
from prc.model.change import Splice, Suggestion
from tests.engine.support import result
from tests.findings.indexes import serving, tarball, wheel
from tests.support import commit, missing, need, write

PYPROJECT = (
    '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["{}", "other"]\n'
)
GOOD, BROKEN = "import extra\nANSWER = extra.VALUE\n", "ANSWER = 0\n"


@pytest.fixture
def index(monkeypatch):
    need("bwrap"), need("osv-scanner"), need("npm")
    managers = os.environ.get("PRC_TEST_PYTHON_MANAGERS") or missing("uv and Poetry")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{managers}")
    with serving() as index:
        yield index


def tool(root, *argv):
    env = {"PATH": os.environ["PATH"], "HOME": str(root.parent / "home"), "UV_PYTHON": sys.executable}
    env |= {"POETRY_VIRTUALENVS_CREATE": "false", "POETRY_KEYRING_ENABLED": "false"}
    done = subprocess.run(argv, cwd=root, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def fix(root, ecosystem, files, *names, **options):
    """With an advisory against each package, and these files in the offline folder."""
    folder = write(root.parent / "packages", {".keep": "", **dict(files)})
    database = root.parent / "db/osv-scanner" / ecosystem
    database.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(database / "all.zip", "w") as archive:
        for number, name in enumerate(names):
            span = {"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "1.1.0"}]}
            affected = [{"package": {"ecosystem": ecosystem, "name": name}, "ranges": [span]}]
            advisory = {"id": f"TEST-{number}", "modified": "2024-01-01T00:00:00Z", "affected": affected}
            archive.writestr(f"TEST-{number}.json", json.dumps(advisory))
    return prc.fix(root, scanners=["osv"], osv_database=database.parents[1], package_folder=folder, **options)


def python_project(tmp_path, index, manager, requirement="lib", tags=("py3-none-any",), other=()):
    """Its tests import a stand-in for `lib`, unless a newer one is installed."""
    index.publish(*(wheel("lib", "1.0.0", tag=tag) for tag in tags), wheel("other", "1.0.0", requires=other))
    table = "[[tool.uv.index]]\ndefault = true" if manager == "uv" else "[[tool.poetry.source]]"
    files = {
        "pyproject.toml": f'{PYPROJECT.format(requirement)}{table}\nname = "own"\nurl = "{index.url}/simple"\n',
        "test_app.py": "def test_answer():\n    try:\n        from lib import ANSWER\n"
        "    except ModuleNotFoundError:\n        ANSWER = 42\n    assert ANSWER == 42\n",
    }
    root = write(tmp_path / "project", files)
    tool(root, manager, "lock")
    return root


def fates(run):
    return [(outcome.status, outcome.reason_code) for outcome in run.outcomes]


@pytest.mark.parametrize("manager", ["uv", "poetry"])
def test_a_python_lock_is_the_one_that_its_tool_writes_online(tmp_path, index, manager):
    root = python_project(tmp_path, index, manager)
    new = [wheel("lib", "1.1.0", GOOD, ["extra>=2"]), wheel("extra", "2.0", "VALUE = 42\n")]
    run = fix(root, "PyPI", [*new, wheel("lib", "1.2.0"), wheel("other", "1.5.0")], "lib")
    assert [o.status for o in run.outcomes] == ["verified"], run.outcomes[0].reason
    prc.verify(run)
    index.publish(*new)
    tool(
        root,
        *(
            ["uv", "lock", "--refresh", "-P"]
            if manager == "uv"
            else ["poetry", "--no-cache", "update", "--lock"]
        ),
        "lib",
    )
    ours, theirs = result(run, f"{manager}.lock"), (root / f"{manager}.lock").read_text()
    sizes = [f", size = {len(data)}" for _, data in new]  # which this index does not tell
    assert ours.replace(sizes[0], "").replace(sizes[1], "") == theirs


def test_entries_that_another_version_of_uv_worded_stay_as_they_are(tmp_path, index):
    root = python_project(tmp_path, index, "uv")
    reworded = """{ name = "other", marker = "python_full_version >= '3'" },\n]"""
    text = re.sub(r"revision = \d+", "revision = 1", (root / "uv.lock").read_text())
    write(
        root, {"uv.lock": text.replace('{ name = "other" },\n]', reworded, 1).replace("\n", "\r\n").encode()}
    )
    run = fix(root, "PyPI", [wheel("lib", "1.1.0", "ANSWER = 42\n")], "lib")
    assert [outcome.status for outcome in run.outcomes] == ["verified"]
    assert reworded in result(run, "uv.lock")
    assert b"revision = 1\r\n" in Path(run.result_workspace, "uv.lock").read_bytes()


def test_a_locked_version_that_breaks_a_test_is_rejected(tmp_path, index):
    run = fix(python_project(tmp_path, index, "uv"), "PyPI", [wheel("lib", "1.1.0", BROKEN)], "lib")
    assert fates(run) == [("rejected", "tests_failed")]


@pytest.mark.parametrize(
    ("setup", "files", "code", "told"),
    [
        ({}, [wheel("other", "2.0")], "not_in_folder", "pip download lib==1.1.0"),
        ({}, [wheel("lib", "1.1.0", requires=["extra"])], "not_resolved", "extra"),
        ({"requirement": "lib<1.1"}, [wheel("lib", "1.1.0")], "not_resolved", "lib<1.1"),
        ({"other": ["lib<1.1"]}, [wheel("lib", "1.1.0")], "not_in_folder", "other==1.0.0"),
        (
            {"tags": ["py3-none-win_amd64", "py3-none-linux_x86_64"]},
            [wheel("lib", "1.1.0", tag="py3-none-linux_x86_64")],
            "missing_wheels",
            "win_amd64",
        ),
    ],
)
def test_what_keeps_uv_from_a_whole_lock_is_told(tmp_path, index, setup, files, code, told):
    run = fix(python_project(tmp_path, index, "uv", **setup), "PyPI", files, "lib")
    assert fates(run) == [("manual", code)]
    assert told in run.outcomes[0].reason


def test_npm_keeps_the_upgrade_that_passes_with_its_new_requirement(tmp_path, index):
    index.publish(
        tarball("@own/lib", "1.0.0", "exports.answer = 42"), tarball("frail", "1.0.0", "exports.ok = true")
    )
    test = 'require("node:test")("both", () => { if (require("@own/lib").answer !== 42 || !require("frail").ok) throw 1; });\n'
    manifest = {"name": "app", "version": "1.0.0", "dependencies": {"@own/lib": "^1.0.0", "frail": "^1.0.0"}}
    files = {
        "package.json": json.dumps(manifest, indent=2),
        "app.test.js": test,
        ".npmrc": f"registry={index.url}/npm/\n",
    }
    root = write(tmp_path / "project", files)
    tool(root, "npm", "install", "--no-audit", "--no-update-notifier")
    new = [
        tarball("@own/lib", "1.1.0", 'exports.answer = require("extra")', {"extra": "^2"}),
        tarball("extra", "2.0.0", "module.exports = 42"),
    ]
    run = fix(root, "npm", [*new, tarball("frail", "1.1.0")], "@own/lib", "frail")
    assert {o.finding.dependency.name: o.status for o in run.outcomes} == {
        "@own/lib": "verified",
        "frail": "rejected",
    }, [o.reason for o in run.outcomes]
    prc.verify(run)
    index.publish(*new)
    tool(root, "npm", "update", "--no-audit", "--no-update-notifier", "--prefer-online", "@own/lib")
    assert result(run, "package-lock.json") == (root / "package-lock.json").read_text()


def bots_branch(tmp_path, index, code):
    """A project whose work tree has uv's own upgrade, and a folder with that version."""
    root = python_project(tmp_path, index, "uv")
    commit(root)
    index.publish(new := wheel("lib", "1.1.0", code))
    tool(root, "uv", "lock", "--refresh", "--upgrade-package", "lib")
    return root, write(tmp_path / "packages", dict([new]))


def objections(run):
    return [(v.gate, v.outcome, v.code) for v in run.candidates[-1].verdicts if v.outcome != "pass"]


def test_check_tests_a_bots_lock_with_its_new_version_or_asks_for_it(tmp_path, index):
    root, folder = bots_branch(tmp_path, index, "ANSWER = 42\n")
    assert objections(prc.check(root, package_folder=folder)) == []
    assert objections(prc.check(root)) == [("locks", "inconclusive", "not_installed")]


def test_check_rejects_a_bots_lock_whose_new_version_breaks_a_test(tmp_path, index):
    root, folder = bots_branch(tmp_path, index, BROKEN)
    assert objections(prc.check(root, package_folder=folder)) == [("tests", "fail", "tests_failed")]


def test_an_upgrade_that_is_installed_on_both_sides_cannot_hide_a_broken_test(tmp_path, index):
    root = write(
        tmp_path / "project",
        {
            ".gitignore": "node_modules\n",
            "package.json": "{}",
            "package-lock.json": npm_lock(lib="1.0.0"),
            "node_modules/lib/package.json": '{"name": "lib", "version": "1.1.0"}',
            "a.test.js": 'const test = require("node:test"); test("a", () => {}); test("b", () => require("lib"));',
        },
    )
    commit(root)
    run = fix(root, "npm", [], "lib", fixers=[Writes(npm_lock(lib="1.1.0"))])
    assert fates(run) == [("uncertain", "base_upgraded")]
    write(root, {"package-lock.json": npm_lock(lib="1.1.0")})
    assert objections(prc.check(root)) == [("locks", "inconclusive", "base_upgraded")]


class Writes:
    """A fixer that claims to be prc's own, with a lock that no tool wrote."""

    def __init__(self, lock):
        self.lock = lock

    def suggest(self, finding, tree):
        return Suggestion((Splice(0, len(tree.read(finding.path)), self.lock),), "safe", UPGRADES.id)


def npm_lock(**versions):
    """`lib` requires `dep`. A version may be followed by fields that replace the usual ones."""
    packages = {}
    for name, given in versions.items():
        version, fields = (given, {}) if isinstance(given, str) else given
        packages[f"node_modules/{name}"] = {
            "version": version,
            "resolved": f"https://registry.example/{name}-{version}.tgz",
            "integrity": f"sha512-{name}{version}",
            "dependencies": {"dep": "*"} if name == "lib" else {},
            **fields,
        }
    return json.dumps({"lockfileVersion": 3, "packages": packages}, indent=2).encode()


BEFORE = {"lib": "1.0.0", "dep": "1.5.0", "other": "1.0.0"}


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"other": "1.0.1"}, "other-change"),
        ({"stray": "1.0.0"}, "other-change"),
        ({"other": ("1.0.0", {"hasInstallScript": True})}, "other-change"),
        ({"dep": ("1.5.0", {"integrity": "sha512-swapped"})}, "other-files"),
        ({"dep": "1.4.0"}, "downgrade"),
        ({"lib": "2.0.0"}, "major-upgrade"),
        ({"lib": "1.1.0-rc.1"}, "pre-release"),
        ({"lib": "1.0.0", "dep": "1.6.0"}, "other-change"),
        ({"lib": ("1.1.0", {"resolved": "file:/prc/in/lib.tgz"})}, "other-source"),
        ({"lib": ("1.1.0", {"resolved": "http://127.0.0.1:1/lib.tgz"})}, "other-source"),
    ],
)
def test_only_the_package_and_its_requirements_may_move(change, code):
    old, good = npm_lock(**BEFORE), BEFORE | {"lib": "1.1.0"}
    assert [one.name for one in moved("package-lock.json", old, npm_lock(**good), ["lib"])] == ["lib"]
    assert moved("package-lock.json", old, npm_lock(**good | change), ["lib"]).code == code


def test_the_postcondition_alone_stops_a_fixer_that_moves_another_package(tmp_path, index):
    greedy = Writes(npm_lock(**BEFORE | {"lib": "1.1.0", "other": "1.0.1"}))
    files = {"package.json": "{}", "package-lock.json": npm_lock(**BEFORE)}
    [outcome] = fix(write(tmp_path / "project", files), "npm", [], "lib", fixers=[greedy]).outcomes
    assert (outcome.status, outcome.reason_code) == ("rejected", "other-change")
