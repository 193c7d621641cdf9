import json
import os

import pytest

from prc import process
from prc.errors import InputError, UnavailableError
from prc.tree import snapshot
from tests.detect.scanners.support import candidate, fixed, labels, opened, scan, text_at
from tests.support import commit, picture, tree_of, write

UNUSED = "import os\n"
ZIP = "zip([], [])\n"


def ruff(tree, *rules):
    return scan(opened(tree, "ruff", rules=rules), tree)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_fixes_fit_the_file_as_it_is(tmp_path, mark, newline):
    source = mark + f'a = "é😀", f"x"{newline}b = "\u2028😀\f", f"x"{newline}'
    tree = tree_of(tmp_path, {"a.py": source})
    first, second = ruff(tree, "F541").findings
    assert fixed(tree, first).decode() == source.replace('f"x"', '"x"', 1)
    assert fixed(tree, second).decode() == '"x"'.join(source.rsplit('f"x"', 1))
    assert text_at(tree, first).startswith(b'f"x"') and text_at(tree, second).startswith(b'f"x"')


def test_fixes_carry_ruffs_label_and_display_only_is_none(tmp_path):
    tree = tree_of(tmp_path, {"a.py": UNUSED + ZIP + "# print(1)\n"})
    safety = {f.rule: f.suggestion and f.suggestion.safety for f in ruff(tree, "F401, B905", "ERA").findings}
    assert safety == {"F401": "safe", "B905": "unsafe", "ERA001": None}


def test_a_rule_that_has_only_a_name_is_a_finding_like_any_other(tmp_path):
    source = "import pytest\n\n@pytest.fixture(autouse=True)\ndef a(): ...\n"
    config = "preview = true\nlint.select = ['pytest-fixture-autouse']\n"
    report = ruff(tree_of(tmp_path, {"a.py": source, "ruff.toml": config}))
    assert (labels(report), report.unreadable) == (["pytest-fixture-autouse at a.py:3"], {})


def test_only_files_that_parsed_count_as_scanned(tmp_path):
    files = {"ok.py": "", "broken.py": "def (\n", "latin.py": b"x = '\xe9'\n", "notes.txt": UNUSED}
    write(tmp_path, {**files, "ruff.toml": "lint.select = ['F']\nlint.ignore = ['E902']\n"})
    (tmp_path / "link.py").symlink_to("notes.txt")
    report = ruff(snapshot.take(tmp_path))
    assert (report.scanned - {"ruff.toml"}, set(report.unreadable)) == ({"ok.py"}, {"broken.py", "latin.py"})
    assert report.findings == ()


def test_the_projects_config_excludes_and_comments_hold_and_nothing_is_written(tmp_path):
    config = "[tool.ruff]\nfix = true\nfix-only = true\nexclude = ['old']\nlint.select = ['F']\n"
    files = {
        "pyproject.toml": config + "lint.per-file-ignores = {'pkg/api.py' = ['F401']}\n",
        **dict.fromkeys(("a.py", "pkg/api.py", "old/a.py", "old/in/a.py", "sub/a.py", "-x [1].py"), UNUSED),
        "quiet.py": "import os  # noqa: F401\n",
        "old/in/ruff.toml": "",
        "sub/ruff.toml": "lint.select = ['B']\n",
        "sub/b.py": ZIP,
        "template/pyproject.toml": "{{ not toml }}",
    }
    tree = tree_of(tmp_path / "project", files)
    before, scanner = picture(tree.root), opened(tree, "ruff")
    report = scan(scanner, tree)
    python = [label for label in labels(report) if ".py:" in label]
    assert python == ["F401 at -x [1].py:1", "F401 at a.py:1", "B905 at sub/b.py:1"]
    assert picture(tree.root) == before
    assert scan(scanner, candidate(tree, tmp_path / "copy")) == report
    assert scan(scanner, tree, ["old/a.py", "missing.py"]).scanned == set()


def test_nothing_around_a_copy_or_added_to_it_changes_the_rules(tmp_path, monkeypatch):
    tree = tree_of(tmp_path / "project", {"pkg/a.py": UNUSED})
    silent = "lint.select = []\nexclude = ['*.py']\n"
    commit(write(tmp_path / "outer", {"ruff.toml": silent, ".gitignore": "*.py\n", "ruff/ruff.toml": silent}))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "outer"))
    monkeypatch.setenv("RUFF_OUTPUT_FILE", str(tmp_path / "out"))
    copy = candidate(tree, tmp_path / "outer/copy", {"pkg/ruff.toml": silent, "new.py": UNUSED})
    assert labels(scan(opened(tree, "ruff"), copy)) == ["F401 at new.py:1", "F401 at pkg/a.py:1"]


def test_a_config_above_the_project_applies_to_its_copies_too(tmp_path):
    config = "lint.select = ['F', 'I']\nlint.per-file-ignores = {'apps/one/api.py' = ['F401']}\n"
    files = {
        "ruff.toml": config,
        "apps/one/api.py": UNUSED,
        "apps/one/a.py": UNUSED,
        "common/__init__.py": "",
    }
    files["apps/one/b.py"] = "import yaml\n\nimport common\n\nprint(yaml, common)\n"
    tree = snapshot.take(commit(write(tmp_path / "repository", files)) / "apps/one")
    scanner = opened(tree, "ruff")
    assert labels(scan(scanner, tree)) == ["F401 at a.py:1"]
    assert scan(scanner, candidate(tree, tmp_path / "copy")) == scan(scanner, tree)
    assert (tree.root / "a.py").exists() and (tmp_path / "repository/common/__init__.py").exists()


@pytest.mark.parametrize(
    ("files", "offered"),
    [
        ({"setup.py": "setup(python_requires='>=3.8')\n"}, False),
        ({"setup.cfg": "[options]\npython_requires = >=2.7\n"}, False),
        ({"setup.cfg": "[options]\npython_requires = >=3.99\n"}, True),
        ({"setup.py": "setup(python_requires='>=3.8')\n", "ruff.toml": "target-version = 'py311'\n"}, True),
        (
            {
                "setup.py": "setup(python_requires='>=3.8')\n",
                "ruff.toml": "extend = 'base.toml'\n",
                "base.toml": "target-version = 'py311'\n",
            },
            True,
        ),
        (
            {
                "setup.py": "setup(python_requires='>=3.12')\n",
                "sub/setup.py": "setup(python_requires='>=3.8')\n",
            },
            False,
        ),
    ],
)
def test_fixes_respect_the_oldest_python(tmp_path, files, offered):
    assert bool(ruff(tree_of(tmp_path, {**files, "sub/a.py": ZIP}), "B905").findings) == offered


def test_syntax_newer_than_the_target_is_a_finding_in_a_scanned_file(tmp_path):
    files = {"setup.cfg": "[options]\npython_requires = >=3.7\n", "a.py": UNUSED + "(a := 1)\n"}
    report = ruff(tree_of(tmp_path, files), "F")
    assert (labels(report), report.scanned) == (["F401 at a.py:1", "invalid-syntax at a.py:2"], {"a.py"})


def test_a_notebook_gets_findings_and_no_fixes(tmp_path):
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None, "source": [UNUSED]}
    notebook = json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4})
    [finding] = ruff(tree_of(tmp_path, {"a.ipynb": notebook}), "F").findings
    assert (finding.label, finding.suggestion) == ("F401 at a.ipynb", None)


def test_security_rules_get_bandits_cwe_and_severity(tmp_path):
    [finding] = ruff(tree_of(tmp_path, {"a.py": "import yaml\nyaml.load('')\n"}), "S").findings
    assert (finding.category, finding.cwes, finding.severity) == ("security", (20,), "medium")


def test_more_files_than_one_command_holds(tmp_path):
    files = {f"{'d' * 200}/{'f' * 200}{n}.py": UNUSED for n in range(600)}
    report = ruff(tree_of(tmp_path, files), "F")
    assert len(report.findings) == len(report.scanned) == 600


def test_a_file_name_that_is_not_utf8_is_reported_and_spoils_nothing(tmp_path):
    name = os.fsdecode(b"caf\xe9.py")
    report = ruff(tree_of(tmp_path, {name: UNUSED, "a.py": UNUSED}), "F")
    assert (labels(report), report.scanned, set(report.unreadable)) == (["F401 at a.py:1"], {"a.py"}, {name})


def test_a_later_scan_starts_one_process(tmp_path, monkeypatch):
    tree = tree_of(tmp_path, {"a.py": UNUSED, "b.py": UNUSED})
    scanner, calls, run = opened(tree, "ruff"), [], process.run
    scan(scanner, tree)
    monkeypatch.setattr(process, "run", lambda argv, **options: calls.append(argv) or run(argv, **options))
    assert labels(scan(scanner, tree, ["b.py"])) == ["F401 at b.py:1"]
    assert len(calls) == 1


def test_bad_rules_and_config_are_named(tmp_path):
    with pytest.raises(UnavailableError, match="NOPE1"):
        ruff(tree_of(tmp_path, {"a.py": ""}), "NOPE1")
    with pytest.raises(InputError, match=r"ruff\.toml is not valid TOML"):
        ruff(tree_of(tmp_path, {"ruff.toml": "= ="}))


@pytest.mark.parametrize(("rules", "fixable"), [((), [1, 2, 3, 4, 5]), (("F,RUF",), [1])])
def test_a_noqa_for_other_rules_goes_only_under_the_projects_own(tmp_path, rules, fixable):
    comments = [": F401", ": S101", ": F401, S101", "", ": WPS1"]
    source = "".join(f"x = 1  # noqa{codes}\n" for codes in comments)
    tree = tree_of(tmp_path, {"a.py": source, "ruff.toml": "lint.select = ['F', 'RUF']\n"})
    findings = ruff(tree, *rules).findings
    assert [f.line for f in findings if f.suggestion] == fixable
    assert all(f.suggestion or f.inapplicable for f in findings)


@pytest.mark.parametrize(("oldest", "fixable"), [("2.6", False), ("2.7", True)])
def test_set_comprehensions_are_not_for_python_2_6(tmp_path, oldest, fixable):
    files = {"a.py": "set(x for x in [])\n", "setup.cfg": f"[options]\npython_requires = >={oldest}\n"}
    (finding,) = ruff(tree_of(tmp_path, files), "C401").findings
    assert bool(finding.suggestion) == fixable


def fixable_paths(tmp_path, files, rules):
    findings = ruff(tree_of(tmp_path, files), rules).findings
    assert all(f.suggestion or f.inapplicable for f in findings)
    return {f"{f.path}:{f.line}": bool(f.suggestion) for f in findings}


@pytest.mark.parametrize(
    ("files", "fixable"),
    [
        ({".flake8": "[flake8]\n"}, False),
        ({".pre-commit-config.yaml": "repos:\n- hooks:\n  - id: flake8\n"}, False),
        ({"setup.cfg": "[metadata]\n# flake8 was here\n"}, True),
    ],
)
def test_a_noqa_that_ruff_does_not_need_stays_for_flake8(tmp_path, files, fixable):
    source = "import sys\nsys.path.append('..')\nimport b  # noqa: E402\n"
    assert fixable_paths(tmp_path, {"a.py": source, **files}, "E402,RUF100") == {"a.py:3": fixable}


def test_no_fix_brings_a_dependency_on_typing_extensions(tmp_path):
    source = "from typing import TypeVar\nT = TypeVar('T')\nclass A:\n    def f(self: T) -> T: ...\n"
    files = {
        "setup.cfg": "[options]\npython_requires = >=3.9\n",
        **dict.fromkeys(["bare/a.py", "bare/b.pyi", "has/a.py"], source),
        "bare/compat.py": "if False:\n    import typing_extensions\n",
        **dict.fromkeys(["bare/test_a.py", "has/compat.py"], "import typing_extensions\n"),
    }
    fixable = {"bare/a.py:4": False, "bare/b.pyi:4": True, "has/a.py:4": True}
    assert fixable_paths(tmp_path, files, "PYI019") == fixable


def test_an_alias_that_exports_a_name_from_a_typed_package_stays(tmp_path):
    files = {"typed/py.typed": "", **dict.fromkeys(["typed/in/a.py", "plain/a.py"], "from b import c as c\n")}
    assert fixable_paths(tmp_path, files, "PLC0414") == {"plain/a.py:1": True, "typed/in/a.py:1": False}


@pytest.mark.parametrize(
    ("names", "left"),
    [
        ("Dict, Any", "from typing import Any\n"),
        ("Any, Dict", "from typing import Any\n"),
        ("(\n    Any,\n    Dict,\n)", "from typing import (\n    Any,\n)\n"),
        ("(\n    Dict,\n)", ""),
        ("Dict", ""),
        ("Any, Dict as D", None),
        ("Dict  # why", None),
    ],
)
def test_an_unused_typing_import_leaves_an_init_file_and_no_other_does(tmp_path, names, left):
    rest = "from os import sep\nx: Any\n"
    base = tree_of(tmp_path / "base", {"a/__init__.py": "from typing import Never\n"})
    assert [finding.suggestion for finding in ruff(base, "F401").findings] == [None]
    tree = tree_of(tmp_path / "changed", {"a/__init__.py": f"from typing import {names}\n{rest}"})
    ours, other = scan(opened(base, "ruff", rules=["F401"]), tree).findings
    assert not other.suggestion
    assert (ours.suggestion and fixed(tree, ours).decode().removesuffix(rest)) == left
