"""A project whose fixes by ruff are verified, uncertain and rejected."""

from tests.engine.support import project

RULES = "W291,F401,UP025,E711,RUF015"
FILES = {
    "a.py": 'import json\n\nA = 1 \nB = u"b"\n',
    "lib/b.py": "C = 1 \nD = 2 \n",
    "lib/first.py": "def first(items):\n    return list(items)[0]\n",
    "lib/unseen.py": "import not_installed\n\n\ndef empty(x):\n    return not_installed.f(x) == None\n",
    "test_it.py": """\
        import pytest

        import a
        from lib.first import first


        def test_first():
            assert a.A == first([1])
            with pytest.raises(IndexError):
                first([])
        """,
}


def shop(tmp_path, **more):
    return project(tmp_path, FILES | more)
