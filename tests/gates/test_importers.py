"""A name that some other file takes, or may take, is not removed or made unloadable."""

import json

import pytest

from prc.languages.python.importers import Importers
from prc.tree import snapshot
from tests.engine.support import ruff
from tests.support import commit, git, need, tree_of, write

PROJECT = {
    "money.py": "from decimal import Decimal\n\n\ndef one():\n    return 1\n",
    "test_money.py": "import money\n\n\ndef test_one():\n    assert money.one() == 1\n",
}
TAKES = "from money import Decimal\n"


def notebook(*lines):
    return json.dumps({"nbformat": 4, "cells": [{"cell_type": "code", "source": lines}]})


def outcome(root, rule, path, **options):
    need("bwrap")
    (found,) = (one for one in ruff(root, rule, **options).outcomes if one.finding.path == path)
    return found


@pytest.mark.parametrize(
    "others",
    [
        {"lib/report.py": TAKES + "type X = Decimal\n"},
        {"lib/report.ipynb": notebook("%time 1\n", TAKES, "Decimal")},
        {"app/report.py": TAKES},
        {"sparse/report.py": TAKES},
        {},
    ],
    ids=["newer syntax", "notebook", "sibling", "sparse checkout", "nobody"],
)
def test_an_import_goes_only_if_nobody_takes_it(tmp_path, others):
    top = write(tmp_path / "top", {f"lib/{path}": text for path, text in PROJECT.items()} | others)
    git(commit(top), "sparse-checkout", "set", "lib", "app")
    assert not (top / "sparse").exists()
    found = outcome(top / "lib", "F401", "money.py")
    assert (found.status == "verified") == (not others)
    assert all(path.rpartition("/")[2] in found.reason for path in others)


@pytest.mark.parametrize(
    ("others", "said"),
    [
        ({"a.py": TAKES + "print 'old'\n"}, "a.py, which prc cannot parse"),
        ({"a.ipynb": notebook("import money\n", "money.Decimal")}, "is taken from this module by a.ipynb"),
        ({"a.ipynb": notebook("x\n" + TAKES)[:-3]}, "a.ipynb, which prc cannot parse"),
        ({"bin/report": "#!/usr/bin/env python3\n" + TAKES}, "by bin/report"),
        ({"a.pyx": "cdef int n\n" + TAKES}, "a.pyx"),
        ({"pyproject.toml": "[project.scripts]\nd = 'money:Decimal'\n"}, "by pyproject.toml"),
        ({"a.py": "m = importlib.import_module('money')\nm.Decimal\n"}, "by a.py"),
        ({"a.py": "from money import *\n", "b.py": "from a import Decimal\n"}, "by b.py"),
        ({"a.py": "from money import *\nDecimal\n"}, "may reach a.py"),
        ({"a.py": "import decimal, money\ndecimal.Decimal\n", "b.py": "print 'old'\n"}, None),
    ],
)
def test_who_takes_a_name(tmp_path, others, said):
    takers = list(Importers(tree_of(tmp_path, PROJECT | others)).takers("money.py", "Decimal"))
    assert [said in taker for taker in takers] == ([True] if said else [])


def test_a_file_that_a_partial_clone_lacks_may_take_anything(tmp_path):
    origin = commit(write(tmp_path / "origin", PROJECT | {"far/report.py": "x = 1\n"}))
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "--quiet", "--sparse", "--filter=blob:none", origin.as_uri(), "clone")
    (taker,) = Importers(snapshot.take(tmp_path / "clone")).takers("money.py", "Decimal")
    assert "far/report.py, which prc cannot read" in taker


@pytest.mark.parametrize(
    ("writer", "declined"),
    [
        ("import yaml\n\n\ndef save(x):\n    return yaml.dump((x, 1))\n", True),
        ("from yaml import dump as save\n\nWRITERS = [save]\n", True),
        ("import yaml\n\n\ndef save(x):\n    return yaml.dump(x, Dumper=yaml.SafeDumper)\n", False),
    ],
)
def test_yaml_is_not_loaded_safely_if_another_file_writes_objects(tmp_path, writer, declined):
    reader = "import yaml\n\n\ndef load(text):\n    return yaml.load(text, Loader=yaml.Loader)\n"
    found = outcome(
        write(tmp_path / "project", {"read.py": reader, "save.py": writer}),
        "S506",
        "read.py",
        unsafe_fixes=True,
    )
    assert ("save.py may write Python tags" in found.reason) == declined
