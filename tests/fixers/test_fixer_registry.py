import re
import subprocess
import sys

from prc.fixers.registry import FIXERS, promise_of
from tests.fixers.fixing import answer, finding
from tests.support import REPOSITORY

MANUAL = REPOSITORY / "docs/fixers.md"


def test_every_fixer_has_a_postcondition():
    assert all(promise_of(fixer.id) for fixer in FIXERS)
    assert promise_of("ruff") is None


def test_other_findings_are_answered_without_the_tree():
    assert answer(finding("F401", "a.py", 1), None) is None
    assert answer(finding("javascript:S1128", "a.js", 1), None) is None


def test_importing_the_registry_loads_no_parser():
    program = "import sys, prc.fixers.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=REPOSITORY, text=True).split()
    assert not {"tree_sitter", "packaging", "tomllib", "prc.fixers.security.calls"} & set(loaded)


def test_the_manual_lists_each_fixer_with_its_rules():
    rows = re.findall(r"^\| `(prc\.fixer\..*?)` \|(.*?)\|(.*?)\|", MANUAL.read_text(), re.M)
    listed = [(name, re.findall(r"`(.*?)`", rules), re.findall(r"\d+", cwes)) for name, rules, cwes in rows]
    assert listed == [(one.id, list(one.rules), list(map(str, one.cwes))) for one in FIXERS]


def test_the_manual_names_each_way_of_declining():
    files = [file for file in REPOSITORY.glob("prc/fixers/**/*.py") if "Declined" in file.read_text()]
    raised = re.findall(r'(?:Declined|Refusal)\(\s*"([\w-]+)"', "".join(file.read_text() for file in files))
    table = MANUAL.read_text().partition("| Declines |")[2].partition("\n\n")[0]
    assert set(re.findall(r"`([a-z-]+)`", table)) == set(raised)
