import os
import pickle
import sys

import pytest

from prc.detect.registry import NAMES, diagnose, open_scanners
from prc.errors import InputError, UnavailableError
from prc.model.scanning import ScannerOptions
from tests.detect.scanners.support import labels, no_sandbox, opened, scan
from tests.support import need, tree_of, write


class Own:
    name = "own"

    def scan(self, tree, paths, deadline):
        raise NotImplementedError


def test_options_take_words_or_lists_and_can_be_pickled():
    options = ScannerOptions(scanners="Ruff, bandit,ruff", findings="f", rescan_command="scan 'a b'")
    assert (options.scanners, options.rescan_command) == (("ruff", "bandit"), ("scan", "a b"))
    assert vars(pickle.loads(pickle.dumps(options))) == vars(options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scanners": [3]}, "--scanner takes a name"),
        ({"scanners": "ruf"}, "did you mean ruff"),
        ({"scanners": [Own(), Own()]}, "both named own"),
        ({"rules": "F"}, "--rules needs"),
        ({"scanners": "ruff", "rules": " "}, "--rules is empty"),
        ({"scanners": "ruff", "rules": ","}, "names no rule"),
        ({"scanners": "ruff,bandit", "rules": "F"}, "--rules NAME=F"),
        ({"scanners": "ruff", "rules": "bandit=B506"}, "needs --scanner bandit"),
        ({"rescan_command": "scan"}, "add --findings"),
        ({"findings": "f", "rescan_command": "'"}, "cannot be split"),
        (
            {"findings": "f", "rescan_command": "make && scan '|'"},
            "`&&` would be an argument; give: sh -c 'make &&",
        ),
        ({"findings": "f", "rescan_command": []}, "is empty"),
        ({"osv_database": "db"}, "add --scanner osv"),
    ],
)
def test_bad_options_name_their_flag(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        open_scanners(ScannerOptions(**options), tree_of(tmp_path, {}), no_sandbox)


def test_each_scanner_gets_its_own_rules(tmp_path):
    need("bandit")
    tree, own = tree_of(tmp_path, {"a.py": "import os\nassert eval('1')\n"}), Own()
    options = ScannerOptions(scanners=["ruff", own, "bandit"], rules=["bandit=B307", "ruff=F401"])
    ruff, middle, bandit = open_scanners(options, tree, no_sandbox)
    assert middle is own
    assert labels(scan(ruff, tree)) + labels(scan(bandit, tree)) == ["F401 at a.py:1", "B307 at a.py:2"]


def test_a_program_inside_the_project_never_runs(tmp_path, monkeypatch):
    planted = (f"#!/bin/sh\n: > {tmp_path}/ran\n", 0o755)
    tree = tree_of(tmp_path / "project", {"bin/ruff": planted, "ruff": planted, "a.py": "import os\n"})
    monkeypatch.chdir(tree.root)
    monkeypatch.setenv("PATH", os.pathsep.join([str(tree.root / "bin"), ".", "", os.environ["PATH"]]))
    assert labels(scan(opened(tree, "ruff", rules="F"), tree)) == ["F401 at a.py:1"]
    monkeypatch.setenv("PATH", str(tree.root / "bin"))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(UnavailableError, match="lies inside the project"):
        opened(tree, "ruff")
    assert not (tmp_path / "ran").exists()


def test_diagnosis_gives_a_version_or_the_way_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "ruff").symlink_to(os.path.join(os.path.dirname(sys.executable), "ruff"))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    ruff, *others = diagnose()
    assert (ruff.name, ruff.usable, ruff.detail[0]) == ("ruff", True, "0")
    assert [(d.name, d.usable, "Install it" in d.detail) for d in others] == [
        (n, False, True) for n in NAMES[1:]
    ]


@pytest.mark.parametrize(("output", "message"), [("{}", "not in the form"), ("crash", "gave no report")])
def test_an_unknown_report_is_an_error_and_not_a_clean_scan(tmp_path, monkeypatch, output, message):
    write(tmp_path / "bin", {"bandit": (f"#!/bin/sh\necho '{output}'\n", 0o755)})
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    tree = tree_of(tmp_path / "project", {"a.py": ""})
    with pytest.raises(UnavailableError, match=message):
        scan(opened(tree, "bandit"), tree)
