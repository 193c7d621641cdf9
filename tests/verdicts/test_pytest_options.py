"""prc runs the tests that the project's own pytest runs."""

import re
import subprocess
import sys

import pytest

from prc.records.ids import content_id
from tests.verdicts.support import SEES_IT, fix, rejection

CONFTEST = """\
def pytest_addoption(parser):
    parser.addoption("--distro", default="none")
    parser.addoption("--coverage-of", action="append", default=[])
def pytest_generate_tests(metafunc):
    if "distro" in metafunc.fixturenames:
        metafunc.parametrize("distro", [metafunc.config.option.distro, *metafunc.config.option.coverage_of])
"""
# Stands in for pytest-randomly, under its entry point's name.
PLUGIN = {
    "randomly_stub.py": "",
    "pytest_randomly-1.0.dist-info/METADATA": "Name: pytest-randomly\nVersion: 1.0\n",
    "pytest_randomly-1.0.dist-info/entry_points.txt": "[pytest11]\nrandomly = randomly_stub\n",
}


@pytest.mark.plugins
def test_the_projects_own_options_and_required_plugins_hold(tmp_path):
    files = PLUGIN | {
        "conftest.py": CONFTEST,
        "pytest.ini": "[pytest]\naddopts = --distro=debian --coverage-of=arch -n 2 --dist loadfile -x\n"
        "required_plugins = pytest-xdist pytest-randomly\n",
        "test_more.py": f"import app\ndef test_it(distro): assert distro == 'none' or {SEES_IT}\n",
    }
    run = fix(tmp_path, files)
    assert rejection(run).endswith("breaks test_it[debian], test_it[arch]")
    argv = [sys.executable, "-B", "-m", "pytest", "-q", "--collect-only", "-p", "no:cacheprovider"]
    own = subprocess.run(argv, cwd=tmp_path / "project", capture_output=True, text=True, check=True).stdout
    ids = dict.fromkeys(re.findall(r"^\S+::\S+$", own, re.M), "passed")
    assert run.testing.baselines[0].results_digest == content_id(ids)
