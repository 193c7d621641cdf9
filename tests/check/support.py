"""A small project with a history, and edits to it."""

import pytest

from prc.report.remarks import by_weight
from tests.support import commit, need, write

SOURCE = '''import math


def strip_prefix(key, prefix):
    """The key without its prefix."""
    if key.startswith(prefix):
        return key[len(prefix):]
    return key


def mean(values):
    return sum(values) / len(values)


def _round_up(value):
    return math.ceil(value)


def pages(items, size=10):
    return _round_up(items / size)


def describe(count):
    return f"{pages(count)} pages"
'''
TESTS = """import pytest

from shop.text import mean, pages, strip_prefix


@pytest.mark.parametrize("key, rest", [("APP_A", "A"), ("OTHER", "OTHER")])
def test_strip_prefix(key, rest):
    assert strip_prefix(key, "APP_") == rest


def test_mean():
    assert mean([1, 2, 6]) == 3
    assert mean([4]) == 4


def test_pages():
    assert pages(11) == 2
"""
PYTHON = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "shop/__init__.py": "",
    "shop/text.py": SOURCE,
    "shop/unused.py": "_LIMIT = 3\n",
    "tests/test_text.py": TESTS,
}


@pytest.fixture
def shop(tmp_path):
    need("bwrap")
    return commit(write(tmp_path / "shop", PYTHON))


def edit(root, path, *pairs):
    text = (root / path).read_text()
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    (root / path).write_text(text)


def told(run, *weights):
    """The codes of the remarks of these weights; by default, of those that stand against the change."""
    remarks = by_weight(run)
    return [one.code for weight in weights or ("rejects", "needs_person") for one in remarks.get(weight, ())]
