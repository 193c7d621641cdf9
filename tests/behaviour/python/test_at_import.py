"""Same at import, in the sandbox."""

import os

import pytest

from tests.behaviour.python.support import compared
from tests.support import missing, tree_of

LAZY = "from __future__ import annotations\n"
OTHERS = {
    "pyproject.toml": "[project]\nname = 'p'\nrequires-python = '>=3.8'\n",
    "registry.py": "HANDLERS = []\n",
    "plugin_a.py": "import registry\nregistry.HANDLERS.append('a')\n",
    "plugin_b.py": "import registry\nregistry.HANDLERS.append('b')\n",
    "quiet.py": "VALUE = 1\n",
    "noisy.py": "print('hello')\n",
    "taker.py": "from m_taken import VALUE\n",
    "ring.py": "import m_ring\nclass Child(m_ring.Base): ...\n",
    "base.py": "class Base: ...\n",
}
# The module, the text to replace and its replacement, and what is to be said.
CASES = {
    "sorted": ("import sys\nimport quiet\nimport os\n", "import sys\nimport quiet\nimport os", "import os\nimport sys\n\nimport quiet", "same"),
    "unused": ("import os, quiet\n", "import os, quiet", "", "same"),
    "exported": ("__all__ = ['b', 'a']\na = b = 1\n", "'b', 'a'", "'a', 'b'", "same"),
    "base": ("class A(object):\n    x = 1\n", "(object)", "", "same"),
    "spelling": ("from typing import Optional, Union\ndef f(a: Union[int, None]): ...\n", "Union[int, None]", "Optional[int]", "same"),
    "script": ("if __name__ == '__main__':\n    print('%s' % 1.5, sorted([2, 1])[0])\n", "sorted([2, 1])[0]", "min([2, 1])", "same"),
    "registers": ("import registry\nimport plugin_a\n", "import plugin_a\n", "", "HANDLERS was ['a'], and now is []"),
    "order": ("import plugin_b\nimport plugin_a\n", "import plugin_b\nimport plugin_a", "import plugin_a\nimport plugin_b", "HANDLERS was ['b', 'a']"),
    "ring": ("from base import Base\nimport ring\n", "from base import Base\nimport ring", "import ring\nfrom base import Base", "now raises AttributeError"),
    "submodule": ("import xml.dom\nimport xml.sax\ndef f():\n    return xml.sax.parse\n", "import xml.sax\n", "", "'xml.sax' in sys.modules"),
    "default": ("def f(xs=[]):\n    return xs\n", "xs=[]", "xs=None", "defaults or decorators"),
    "timeout": ("def f(timeout=10): ...\n", "10", "20", "__defaults__ was (10,), and now is (20,)"),
    "strings": ("import dataclasses\n@dataclasses.dataclass\nclass A:\n    n: int\n", "import dataclasses", LAZY + "import dataclasses", "__dataclass_fields__"),
    "constant": ("LIMIT = 2 ** 10\n", "2 ** 10", "1000", "LIMIT was 1024, and now is 1000"),
    "field": ("import dataclasses, typing\n@dataclasses.dataclass\nclass A:\n    n: int = 0\n", "n: int", "n: typing.ClassVar[int]", "annotations of m_field.A"),
    "docstring": ("def f():\n    'Adds.'\n", "Adds", "Subtracts", "__doc__"),
    "output": ("import noisy\n", "import noisy", "", "writes something else"),
    "taken": ("from quiet import VALUE\n", "from quiet import VALUE", "", "taken from this module by taker.py"),
    "listed": ("from quiet import VALUE\n__all__ = ['VALUE']\n", "from quiet import VALUE", "", "listed in __all__"),
    "marked": ("import quiet as quiet\n", "import quiet as quiet", "", "marked as a re-export"),
    "probing": ("try:\n    import quiet\nexcept ImportError:\n    pass\n", "import quiet", "pass", "whether the module is installed"),
    "generic": ("from typing import Callable\nF = Callable[[], int]\n", "typing", "collections.abc", "same"),
    "decorator": ("import functools\n@functools.lru_cache(8)\ndef f(): ...\n", "(8)", "(1)", "'maxsize': 8"),
    "parameters": ("import pytest\n@pytest.mark.parametrize('a,b', ([1, 2],))\ndef test(a, b): ...\n", "'a,b', ([1, 2],)", "('a', 'b'), [(1, 2)]", "same"),
    "rows": ("import pytest\n@pytest.mark.parametrize('a', [1, 2])\ndef test(a): ...\n", "[1, 2]", "[1]", "[[1], [2]]"),
    "fixture": ("import pytest\n@pytest.fixture(scope='module')\ndef a(): ...\n", "(scope='module')", "", "scope='module'"),
    "oldest": (LAZY + "from typing import Optional\ndef f(a: Optional[int]): ...\n", "Optional[int]", "int | None", "needs Python 3.10"),
    "machine": ("import os\nDEBUG = os.environ.get('D') is not None\n", "os.environ.get('D') is not None", "bool(os.environ.get('D'))", "depends on the machine"),
    "skipped": ("try:\n    import os\nexcept ImportError:\n    LIMIT = 1\n", "= 1", "= 2", "does not run every changed statement"),
    "large": ("TABLE = [*range(5000), 1]\n", ", 1]", ", 2]", "too large"),
    "lazy": ("PAIRS = zip('ab', 'cd')\n", "'ab'", "'a'", "PAIRS was"),
    "timed": ("import time\nimport quiet\nimport base\nSTART = time.time()\n", "quiet\nimport base", "base\nimport quiet", "same"),
    "tidied": ("import sys, os\nfrom typing import List\nimport not_installed\n", "sys, os\nfrom typing import List", "os, sys", "same"),
    "twice": ("from time import time\nfrom datetime import time\n", "time import time\nfrom datetime", "datetime import time\nfrom time", "m_twice.time"),
    "ending": ("import quiet\nimport base\nopen('missing')\n", "quiet\nimport base", "base\nimport quiet", "same"),
    "early": ("import plugin_b\nimport plugin_a\nopen('missing')\n", "b\nimport plugin_a", "a\nimport plugin_b", "differed"),
    "annotated": ("from typing import List\ndef f(a: List): ...\n", "from typing import List\n", "", "an annotation needs it"),
    "pattern": ("import re\nEND = re.compile(r'[^\\]]')\n", "\\]", "]", "same"),
    "lambda": ("KEYS = [lambda a: a < 1]\n", "<", "<=", "lambda"),
}  # fmt: skip
REJECTED = {
    "decorator",
    "lazy",
    "twice",
    "rows",
    "fixture",
    "registers",
    "order",
    "ring",
    "submodule",
    "timeout",
    "strings",
    "constant",
    "field",
    "docstring",
}


def results_of(root, names, **options):
    tree = tree_of(root, OTHERS | {f"m_{name}.py": CASES[name][0] for name in names})
    edits = [{f"m_{name}.py": CASES[name][0].replace(*CASES[name][1:3])} for name in names]
    return dict(zip(names, compared(tree, edits, tests=False, **options), strict=True))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return results_of(tmp_path_factory.mktemp("project"), list(CASES))


@pytest.mark.parametrize("name", CASES)
def test_importing_both_sides_shows_what_a_fix_changes(results, name):
    result, said = results[name], CASES[name][3]
    if said == "same":
        assert [evidence.kind for evidence in result.evidence] == ["same_at_import"], result
    elif name in REJECTED:
        assert result.difference, result
        assert said in result.difference.summary
    else:
        assert said in (result.unknown or ""), result


def test_an_annotation_may_mean_something_else_only_if_the_project_reads_none(tmp_path):
    source = "def f(a: int = None): ...\n"
    edit = {"m.py": "from typing import Optional\n" + source.replace("int", "Optional[int]")}
    (unread,) = compared(tree_of(tmp_path / "a", {"m.py": source}), [edit], tests=False)
    reader = {"m.py": source, "cli.py": "import m\nKINDS = m.f.__annotations__\n"}
    (read,) = compared(tree_of(tmp_path / "b", reader), [edit], tests=False)
    assert "reads its annotations" in unread.evidence[0].assumes[0]
    assert "annotations of m.f" in read.difference.summary


def test_exports_are_not_sorted_where_the_project_goes_through_them(tmp_path):
    source = CASES["exported"][0]
    tree = tree_of(tmp_path, {"m.py": source, "user.py": "import m\nFIRST = m.__all__[0]\n"})
    (result,) = compared(tree, [{"m.py": source.replace("'b', 'a'", "'a', 'b'")}], tests=False)
    assert result.suspect
    assert "whose order" in result.unknown


def test_libraries_that_forks_share_hide_no_difference(tmp_path):
    source = "import json\nimport quiet\nimport xml.sax\ndef f():\n    return xml.sax.parse\n"
    files = {f"pack/m{number}.py": source for number in range(4)}
    files |= {"pack/__init__.py": "import xml.dom\nfrom . import m0\n", "quiet.py": ""}
    edits = [{"pack/m0.py": source.replace("import xml.sax", "import xml")}]
    edits += [{f"pack/m{number}.py": source.replace("import quiet\n", "")} for number in (1, 2, 3)]
    first, *others = compared(tree_of(tmp_path, files), edits, tests=False)
    assert "'xml.sax' in sys.modules" in first.difference.summary
    assert all(other.evidence for other in others), others


@pytest.mark.parametrize(("other", "worked"), [("int", True), ("Unknown", False)])
def test_a_name_may_leave_hints_that_could_never_be_read(tmp_path, other, worked):
    source = f"{LAZY}from decimal import Decimal\ndef f(a: Decimal, b: {other}): ...\n"
    tree = tree_of(tmp_path, {"m.py": source, "reader.py": "from typing import get_type_hints\n"})
    (result,) = compared(tree, [{"m.py": source.replace("from decimal import Decimal\n", "")}], tests=False)
    assert (bool(result.difference), bool(result.evidence)) == (worked, not worked), result


def test_the_oldest_python_gives_the_same_answers(tmp_path):
    environment = (os.environ.get("PRC_TEST_PYTHONS") or missing("other Pythons")) + "3.8"
    found = results_of(tmp_path, ["sorted", "base", "spelling", "order"], verifier_env=environment)
    assert [name for name, result in found.items() if not result.evidence] == ["order"], found
    assert found["order"].difference


def test_a_module_of_a_django_project_is_imported_with_its_settings(tmp_path):
    source = "import os\nfrom django.db import models\nclass Tag(models.Model):\n    name = models.CharField(max_length=9)\n"
    files = {
        "manage.py": "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')\n",
        "settings.py": "INSTALLED_APPS = ['shop']\n",
        "shop/__init__.py": "",
        "shop/models.py": source,
    }
    edits = [{"shop/models.py": source.replace(*edit)} for edit in (("import os\n", ""), ("9", "8"))]
    unused, shorter = compared(tree_of(tmp_path, files), edits, tests=False)
    assert unused.evidence, unused
    assert not shorter.evidence
    assert shorter.difference or shorter.suspect
