"""prc's files and findings are those of the project's own `ruff check .`, in the version that it pins."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import prc
from prc.tree import snapshot
from tests.detect.scanners.support import candidate, opened, scan
from tests.findings.support import found, gaps, older
from tests.support import commit, need, run_prc, write

UNUSED = "import os\n"
TOP = """[tool.ruff]
extend-exclude = ["svc/gen"]
lint.select = ["F", "I"]
lint.per-file-ignores = {"svc/api.py" = ["F401"]}
"""
FILES = {
    "pyproject.toml": TOP,
    "svc/pyproject.toml": '[tool.ruff]\nextend = "../pyproject.toml"\n',
    ".ignore": "hidden.py\n",
    ".gitignore": "built/\n",
    **dict.fromkeys(
        ("a.py", "hidden.py", "svc/a.py", "svc/api.py", "svc/gen/a.py", "built/__init__.py"), UNUSED
    ),
    "sorted.py": "import yaml\n\nimport built\n\nprint(yaml, built)\n",
}
LOCK = '[[package]]\nname = "ruff"\nversion = "0.6.9"\n'
HOOK = "repos:\n- repo: https://example.com/ruff-pre-commit\n  rev: {}\n  hooks: [{{id: ruff}}]\n"


def own_command(root, program="ruff"):
    argv = [program, "check", "--no-cache", "--output-format=json", "."]
    items = json.loads(subprocess.run(argv, cwd=root, capture_output=True).stdout)
    return sorted((os.path.relpath(item["filename"], root), item["code"]) for item in items)


def install_older(environment):
    """A virtual environment with the real, older ruff."""
    need("bwrap")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    shutil.copy(older("ruff-0.6.9") / "bin/ruff", environment / "bin")
    (next(environment.glob("lib/*/site-packages")) / "ruff-0.6.9.dist-info").mkdir()


@pytest.mark.parametrize("folder", ["", "svc"])
def test_the_findings_are_those_of_the_projects_command_in_a_copy_too(tmp_path, folder):
    root = commit(write(tmp_path / "project", FILES)) / folder
    expected = own_command(root)
    assert ("a.py", "F401") in expected and len(expected) == (1 if folder else 2)
    assert found(prc.scan(root, scanners=["ruff"])) == expected
    tree = snapshot.take(root)
    copy = candidate(tree, tmp_path / "copy", {"pyproject.toml": "[tool.ruff]\nlint.select = []\n"})
    assert found(scan(opened(tree, "ruff"), copy)) == expected


def test_fix_names_a_file_that_ruff_could_not_read(tmp_path):
    done = run_prc(
        "fix", write(tmp_path, {"a.py": "", "broken.py": "def (\n"}), "--scanner=ruff", "--rules=F"
    )
    assert done.returncode == 2 and "broken.py" in done.stdout


def test_scanning_no_file_is_no_pass(tmp_path):
    done = run_prc("fix", write(tmp_path, {"a.txt": ""}), "--scanner=ruff")
    assert done.returncode == 2 and "no file to scan" in done.stdout


def test_a_folder_in_another_letter_case_gives_the_same_findings(tmp_path, monkeypatch):
    """A link that prc does not see as one stands in for a file system that folds case."""
    write(tmp_path / "project", {"a.py": UNUSED})
    (typed := tmp_path / "PROJECT").symlink_to("project")
    resolve = Path.resolve
    monkeypatch.setattr(Path, "resolve", lambda path, **k: path if path == typed else resolve(path, **k))
    assert found(prc.scan(typed, scanners=["ruff"], rules=["F"])) == [("a.py", "F401")]


def test_a_python_newer_than_ruff_knows(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{older('ruff-0.6.9') / 'bin'}:{os.environ['PATH']}")
    root = write(
        tmp_path, {"pyproject.toml": "[project]\nrequires-python = '>=3.14'\n", "a.py": "zip([], [])\n"}
    )
    result = prc.scan(root, scanners=["ruff"], rules=["B905"])
    assert (result.scanners[0].version, found(result)) == ("0.6.9", [("a.py", "B905")])


def test_the_projects_own_rules_judge_the_fixes_that_rules_selects(tmp_path):
    need("bwrap")
    files = {
        "ruff.toml": "lint.select = ['TID251', 'F401']\nlint.flake8-tidy-imports.banned-api.contextlib.msg = 'no'\n",
        "fine.py": "def f():\n    return f'a'\n",
        "banned.py": "def f(a):\n    try:\n        a.pop()\n    except IndexError:\n        pass\n",
        "other.py": UNUSED,
        "test_it.py": "import fine, banned\ndef test_it():\n    assert fine.f()\n    banned.f([])\n",
    }
    run = prc.fix(write(tmp_path, files), scanners=["ruff"], rules=["F541,SIM105"], unsafe_fixes=True)
    outcomes = {outcome.finding.rule: outcome for outcome in run.outcomes}
    assert {rule: o.status for rule, o in outcomes.items()} == {"F541": "verified", "SIM105": "rejected"}
    assert "TID251" in outcomes["SIM105"].reason


def test_a_fix_that_unsorts_the_imports_leaves_them_sorted(tmp_path):
    need("bwrap")
    files = {
        "ruff.toml": "lint.select = ['I']\ntarget-version = 'py311'\n",
        "a.py": "import os\nfrom typing import Any, Mapping\n\nKINDS = Any, Mapping.__name__, os\n",
        "test_it.py": "import a\n\n\ndef test_it():\n    assert a.KINDS\n",
    }
    run = prc.fix(write(tmp_path, files), scanners=["ruff"], rules=["UP035"])
    assert [outcome.finding.rule for outcome in run.outcomes] == ["UP035"]
    assert own_command(run.result_workspace) == []


def test_the_locked_ruff_of_the_projects_environment_runs_in_the_sandbox(tmp_path):
    root = commit(write(tmp_path / "project", {**FILES, "uv.lock": LOCK, ".gitignore": "built/\n.venv/\n"}))
    install_older(root / ".venv")
    expected = own_command(root, root / ".venv/bin/ruff")
    (root / ".venv/bin/ruff").rename(root / ".venv/bin/real")
    write(
        root,
        {".venv/bin/ruff": (f'#!/bin/sh\ntouch {tmp_path}/ran 2>&-\nexec "${{0%/*}}/real" "$@"\n', 0o755)},
    )
    result = prc.scan(root, scanners=["ruff"])
    [ruff] = result.scanners
    assert (ruff.version, found(result), result.gaps) == ("0.6.9", expected, ())
    assert "uv.lock" in ruff.origin and not (tmp_path / "ran").exists()


def test_an_environment_with_a_name_that_could_be_a_package_hides_no_file(tmp_path):
    root = commit(write(tmp_path / "project", {"a.py": UNUSED, "uv.lock": LOCK, ".gitignore": "venv/\n"}))
    install_older(root / "venv")
    result = prc.scan(root, scanners=["ruff"])
    assert (result.scanners[0].version, found(result), result.gaps) == ("0.6.9", [("a.py", "F401")], ())


@pytest.mark.parametrize("revision", ["v0.6.9", "0a1b2c  # frozen: v0.6.9"])
def test_the_ruff_that_pre_commit_installed_is_used(tmp_path, monkeypatch, revision):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    install_older(tmp_path / "cache/repoab/py_env-python3")
    root = write(tmp_path / "project", {".pre-commit-config.yaml": HOOK.format(revision), "a.py": UNUSED})
    result = prc.scan(root, scanners=["ruff"])
    assert (result.scanners[0].version, found(result), result.gaps) == ("0.6.9", [("a.py", "F401")], ())


@pytest.mark.parametrize(
    "files",
    [
        {"poetry.lock": LOCK},
        {"requirements/dev.txt": "# ruff==0.1.0\npytest-ruff==0.2.0\r\nruff==0.6.9\r\n"},
        {"pyproject.toml": "[dependency-groups]\ndev = ['ruff == 0.6.9']\n"},
        {".pre-commit-config.yaml": HOOK.format("v0.6.9")},
    ],
)
def test_a_pinned_version_that_is_missing_is_named(tmp_path, monkeypatch, files):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    result = prc.scan(write(tmp_path / "project", {**files, "a.py": UNUSED}), scanners=["ruff"], rules=["F"])
    assert found(result) == [("a.py", "F401")]
    assert f"{min(files)} has ruff 0.6.9" in gaps(result) and "ruff==0.6.9" in gaps(result)
