"""`--codemod`, with the real pyupgrade, django-upgrade and ast-grep."""

import random

import pytest

import prc
from prc.detect.edits import independent_edits
from prc.errors import InputError, UnavailableError
from prc.model.change import spliced
from tests.engine.support import project, result
from tests.findings.support import gaps
from tests.support import need, picture


def statuses(run):
    return [(o.finding.line, o.status, o.reason_code) for o in run.outcomes if o.reason_code != "test_file"]


def test_pyupgrade_has_its_good_edit_kept_and_its_wrong_one_rejected(tmp_path):
    need("pyupgrade")
    files = {
        "shop.py": """\
            def tags():
                return set(["a", "b"])


            def label(size):
                return "size %s" % (size,)


            def point(pair):
                return "{} {}".format(pair, pair.pop())


            class Base:
                def name(self):
                    return "base"


            class Item(Base):
                def name(self):
                    return super(Item, self).name()


            Old, Item = Item, type("Item", (Item,), {"name": lambda self: "new"})
            """,
        "test_shop.py": """\
            import shop

            def test_all():
                assert shop.tags() == set(["a", "b"]) and shop.label(2) == "size 2"
            """,
    }
    root = project(tmp_path, files)
    before = picture(root)
    run = prc.fix(root, codemod="pyupgrade --py39-plus", codemod_files="*.py")
    prc.verify(run)
    assert (10, "rejected", "behaviour_changed") in statuses(run)
    assert 'return {"a", "b"}' in result(run, "shop.py")
    assert "super(Item, self)" in result(run, "shop.py")
    assert picture(root) == before


def test_ast_grep_finds_its_own_files_and_a_difference_rejects_one_edit(tmp_path):
    need("ast-grep")
    files = {
        "sizes.py": """\
            def no_names(names: list[str]):
                if len(names) == 0:
                    return "none"
                return "some"


            def no_stock(stock: list[int] | None):
                try:
                    if len(stock) == 0:
                        return "sold out"
                except TypeError:
                    return "unknown"
                return "in stock"
            """,
        "test_sizes.py": """\
            from sizes import *

            def test_both():
                assert [no_names([]), no_names(["a"])] == ["none", "some"]
                assert [no_stock([]), no_stock([1])] == ["sold out", "in stock"]
            """,
    }
    command = "ast-grep run --lang python --pattern 'len($A) == 0' --rewrite 'not $A' --update-all"
    run = prc.fix(project(tmp_path, files), codemod=command)
    assert [status for _, status, _ in statuses(run)] == ["verified", "rejected"]
    assert statuses(run)[1] == (9, "rejected", "behaviour_changed")
    assert "if not names:" in result(run, "sizes.py")


def test_django_upgrade_has_an_import_and_its_uses_in_one_fix(tmp_path):
    need("django-upgrade")
    source = """\
        from django.utils.encoding import force_text

        def title(value):
            return force_text(value).title()

        def agent(request):
            return request.META["HTTP_USER_AGENT"]

        def upper(value):
            return force_text(value).upper()
        """
    root = project(tmp_path, {"views.py": source})
    scan = prc.scan(root, codemod="django-upgrade --target-version 4.2", codemod_files="*.py")
    assert [(f.line, len(f.suggestion.splices)) for f in scan.findings] == [(1, 3), (7, 1)]


def scan_with(tmp_path, script, **options):
    root = project(tmp_path, {"a.py": "x = 1\n", "b.py": "y = 2\n", "vendor/c.py": "z = 3\n"})
    return prc.scan(root, codemod=["sh", "-c", script, "sh"], **options)


def test_added_and_deleted_files_are_told_and_caches_are_not(tmp_path):
    said = gaps(scan_with(tmp_path, "mv a.py new.py; mkdir .cache; touch .cache/x"))
    assert "adds new.py, and" in said
    assert "deletes a.py, and" in said


def test_only_the_projects_own_files_are_named_to_it(tmp_path):
    scan = scan_with(tmp_path, 'sed -i "s/$/  # $#/" "$@"; exit 1', codemod_files="*.py")
    assert [f.suggestion.splices[0].text for f in scan.findings] == [b"x = 1  # 2\n", b"y = 2  # 2\n"]


@pytest.mark.parametrize(
    ("script", "told"), [("true", "--codemod-files"), ("echo bad option >&2; exit 1", "bad option")]
)
def test_a_codemod_that_changes_nothing_is_not_a_clean_result(tmp_path, script, told):
    assert told in gaps(scan_with(tmp_path, script))


@pytest.mark.parametrize(
    ("script", "told"),
    [("no-such-program", "Install it"), ("exit 2", "2"), ("echo >a.py; python3 -c 1/0", "ZeroDivisionError")],
)
def test_a_codemod_that_fails_is_an_error(tmp_path, script, told):
    with pytest.raises(UnavailableError, match=told):
        scan_with(tmp_path, script)


def test_files_that_match_nothing_or_have_no_codemod_are_refused(tmp_path):
    with pytest.raises(InputError, match="matches none"):
        scan_with(tmp_path, "true", codemod_files="*.rb")
    with pytest.raises(InputError, match="without --codemod"):
        prc.scan(tmp_path, codemod_files="*.py")


@pytest.mark.parametrize(
    ("old", "new", "sizes"),
    [
        ("a = set([1])\nb = set([2])\n", "a = {1}\nb = {2}\n", [1, 1]),
        ("import os\n\nf(os.sep)\n\ng(1)\n", "import os\nimport re\n\nf(re.I)\n\ng(2)\n", [2, 1]),
        ("def f(a):\n    g()\n    return a\n", "def f(b):\n    g()\n    return b\n", [2]),
        ("const a = 1;\ng();\nf(a);\n", "const b = 1;\ng();\nf(b);\n", [2]),
        ("x = set([\n    1,\n])\n", "x = {\n    1,\n}\n", [2]),
        ("import b\nimport c\nimport d\nimport a\n", "import a\nimport b\nimport c\nimport d\n", [2]),
        (
            "def f(a: List): pass\n\ndef g(a: List): pass\n",
            "def f(a: list): pass\n\ndef g(a: list): pass\n",
            [1, 1],
        ),
        ("a = 1\r\nb = 2\r\nc = 3\r\n", "a = 1\nb = 2\nc = 4\n", [1]),
    ],
)
def test_edits_that_need_each_other_stay_together(old, new, sizes):
    assert list(map(len, independent_edits(old.encode(), new.encode()))) == sizes


def test_the_fixes_always_add_up_to_the_rewrite():
    chance, lines = (
        random.Random(0),
        [b"import a\n", b"a = f(\n", b")\n", b"  b\n", b"'''\n", b"\n", b"if a:\n", b"b"],
    )
    for _ in range(500):
        old, new = (b"".join(chance.choices(lines, k=chance.randrange(9))) for _ in range(2))
        assert spliced(old, [splice for fix in independent_edits(old, new) for splice in fix]) == new


def test_a_codemod_that_never_settles_has_its_edit_rejected(tmp_path):
    root = project(tmp_path, {"a.py": "x = 1\n", "tools/grow.sh": 'sed -i "s/$/ # more/" a.py\n'})
    run = prc.fix(root, codemod="sh tools/grow.sh")
    assert statuses(run) == [(1, "rejected", "target_remains")]
