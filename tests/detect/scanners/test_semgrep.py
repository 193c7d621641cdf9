import tempfile

import pytest

from prc.errors import InputError, UnavailableError
from tests.detect.scanners.support import fixed, labels, opened, scan
from tests.support import commit, need, picture, tree_of, write

RULES = """\
rules:
  - id: yaml-load
    languages: [python]
    severity: ERROR
    message: Unsafe load of $X
    pattern: yaml.load($X)
    fix: yaml.safe_load($X)
    metadata: {cwe: ["CWE-502: Deserialization"]}
"""
LOAD = "yaml.load(text)\n"


@pytest.fixture(autouse=True)
def installed():
    need("semgrep")


def test_findings_fixes_ignores_and_coverage(tmp_path, monkeypatch):
    source = '\ufeffx = 1\r\nd = "é😀" and yaml.load(x) or {}\r\n'
    files = {
        ".semgrep.yml": RULES,
        ".semgrepignore": "old/\n",
        "my app.py": source,
        "old/a.py": LOAD,
        "quiet.py": "yaml.load(text)  # nosemgrep\n",
        "broken.py": "def (\n",
        "a.js": LOAD,
    }
    tree = tree_of(tmp_path / "project", files)
    outer = commit(write(tmp_path / "outer", {".gitignore": "*.py\n", ".semgrepignore": "*.py\n"}))
    monkeypatch.setattr(tempfile, "tempdir", str(outer))
    before = picture(tree.root)
    report = scan(opened(tree, "semgrep"), tree)
    [finding] = report.findings
    assert labels(report) == ["yaml-load at my app.py:2"]
    assert (finding.severity, finding.category, finding.cwes) == ("high", "security", (502,))
    assert fixed(tree, finding).decode() == source.replace("load", "safe_load")
    assert finding.suggestion.safety == "unsafe"
    assert (report.scanned, set(report.unreadable)) == ({"my app.py", "quiet.py"}, {"broken.py"})
    assert picture(tree.root) == before


def test_a_broken_rule_fails_the_scan(tmp_path):
    tree = tree_of(tmp_path, {"rules/a.yml": RULES.replace("load($X)\n", "load($X\n", 1), "a.py": LOAD})
    with pytest.raises(UnavailableError, match="cannot use its rules"):
        scan(opened(tree, "semgrep", rules="rules"), tree)


@pytest.mark.parametrize(("rules", "message"), [((), "downloads none"), ("p/python", "no such file")])
def test_no_rules_are_fetched(tmp_path, rules, message):
    with pytest.raises(InputError, match=message):
        opened(tree_of(tmp_path, {"a.py": LOAD}), "semgrep", rules=rules)
