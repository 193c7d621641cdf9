import pytest

from tests.fixers.fixing import SAVED_AS, answer, finding, fixed, sides
from tests.support import tree_of


@pytest.mark.parametrize("save", SAVED_AS.values())
@pytest.mark.parametrize("rule", ["UnnecessaryImport", "java:S1128"])
@pytest.mark.parametrize(
    ("imports", "places"),
    [
        ("«import java.util.List;\n→»import java.util.Map;\n", [(2, 1)]),
        ("«import static a.B.max;\n  import a.b\n  .List;\n→»", [(2, None), (3, 3)]),
        ("«import a.List; →»// kept\n", [(2, 1)]),
        ("import a.Map; «import a.List;→»\n", [(2, 15)]),
    ],
)
def test_removes_an_unused_import(tmp_path, save, rule, imports, places):
    old, new = sides(f'package p;\n{imports}class A {{ Map m; String s = "List"; /* List */ }}\n')
    tree = tree_of(tmp_path, {"A.java": save(old)})
    assert fixed(tree, *(finding(rule, "A.java", *place) for place in places)) == save(new)


@pytest.mark.parametrize(
    ("code", "source"),
    [
        ("still-named", "import a.List;\n/** See {@link List#add}. */ class A {}"),
        ("still-named", "import a.List;\n/// See [List].\nclass A {}"),
        ("still-named", "import a.List;\nclass A { List<String> names; }"),
        ("still-named", "import a.Test;\nclass A { @Test void f() {} }"),
        ("still-named", "import static a.B.max;\nclass A { int n = max(1, 2); }"),
        ("unclear-import", "import a.*;\nclass A {}"),
        ("unclear-import", "import a./* why */List;\nclass A {}"),
        ("not-recognized", "class A {}"),
        ("unparsable", "import a.List;\nclass A {"),
    ],
)
def test_declines(tmp_path, code, source):
    assert (
        answer(finding("UnnecessaryImport", "A.java", 1), tree_of(tmp_path, {"A.java": source})).code == code
    )
