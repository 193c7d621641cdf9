import pytest

from prc.analysis.inline import InlineBodies


@pytest.mark.parametrize(
    ("path", "source", "hidden"),
    [
        ("a.js", "if (a) {\n} else if (HERE) {\n}", False),
        ("a.go", "package a\nfunc f() {\nif a {\n} else if HERE {\n}\n}", False),
        ("a.js", "if (a) {\n} else if (b) HERE();", True),
        ("a.js", "if (a) {\n} else if (b) c(); else if (HERE) {\n}", True),
        ("a.js", "if (a) b(); else if (HERE) {\n}", True),
    ],
)
def test_the_condition_of_an_else_if_that_starts_its_line_is_measured(path, source, hidden):
    assert InlineBodies(path, source.encode()).covers(source.index("HERE")) == hidden
