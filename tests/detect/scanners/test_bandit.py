import pytest

from prc.errors import InputError
from tests.detect.scanners.support import candidate, labels, opened, scan, text_at
from tests.support import need, picture, tree_of

LOAD = "import yaml\nyaml.load(text)\n"


@pytest.fixture(autouse=True)
def installed():
    need("bandit")


def test_findings_secrets_and_unparsed_files(tmp_path):
    source = '\ufeffimport yaml\r\ns = "é😀"; yaml.load(s)\r\npassword = "hunter2"\r\n'
    tree = tree_of(tmp_path, {"-a.py": source, "broken.py": LOAD + "(", "clean.py": "", "a.txt": LOAD})
    scanner = opened(tree, "bandit")
    report = scan(scanner, tree)
    load, secret = report.findings
    assert (load.label, load.severity, load.category, load.cwes) == (
        "B506 at -a.py:2",
        "medium",
        "security",
        (20,),
    )
    assert text_at(tree, load).startswith(b"yaml.load")
    assert secret.category == "secret" and "hunter2" not in repr(report)
    assert (report.scanned, set(report.unreadable)) == ({"-a.py", "clean.py"}, {"broken.py"})
    assert scan(scanner, tree, ["clean.py"]).scanned == {"clean.py"}


def test_only_the_top_folders_settings_count_and_none_can_write(tmp_path):
    files = {
        "pyproject.toml": "[tool.bandit]\nskips = ['B101']\n",
        ".bandit": "[bandit]\nexclude = /old\noutput = written.txt\n",
        "sub/.bandit": "[bandit]\nskips = B506\n",
        "sub/a.py": LOAD + "assert 1\nyaml.load(text)  # nosec\n",
        "old/a.py": LOAD,
    }
    tree = tree_of(tmp_path / "project", files)
    before, scanner = picture(tree.root), opened(tree, "bandit")
    report = scan(scanner, tree)
    assert (labels(report), report.scanned) == (["B506 at sub/a.py:2"], {"sub/a.py"})
    assert picture(tree.root) == before
    assert (
        scan(scanner, candidate(tree, tmp_path / "copy", {".bandit": "[bandit]\nskips = B506\n"})) == report
    )
    assert labels(scan(opened(tree, "bandit", rules="b101"), tree)) == ["B101 at sub/a.py:3"]


@pytest.mark.parametrize("rules", ["B999", "B506,B999"])
def test_an_unknown_rule_is_refused(tmp_path, rules):
    tree = tree_of(tmp_path, {"a.py": LOAD})
    with pytest.raises(InputError, match="no rule B999"):
        scan(opened(tree, "bandit", rules=rules), tree)


@pytest.mark.parametrize(
    "files",
    [{"bandit.yaml": "["}, {"bandit.yaml": "skips: 5\n"}, {".bandit": "[bandit]\nconfigfile = gone.yml\n"}],
)
def test_broken_settings_are_named(tmp_path, files):
    with pytest.raises(InputError, match="bandit's settings"):
        opened(tree_of(tmp_path, files), "bandit")


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "[[tool]]\n"},
        {".bandit": "configfile: 1\n"},
        {"bandit.yaml": "2024-01-01: reviewed\n"},
        {"bandit.yaml": "skips: &again [*again]\n"},
    ],
)
def test_settings_of_an_odd_shape_are_bad_input(tmp_path, files):
    with pytest.raises(InputError, match="bandit's settings"):
        opened(tree_of(tmp_path, files), "bandit")
