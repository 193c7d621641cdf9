import pytest

from prc.errors import InputError
from tests.detect.scanners.support import labels, opened, scan, text_at
from tests.support import need, picture, tree_of

SOURCE = '\ufeffimport java.util.List;\r\nclass A { String s = "é😀";\tvoid f() { int unread; } }\r\n'
RULESET = """\
<ruleset name="own" xmlns="http://pmd.sourceforge.net/ruleset/2.0.0">
  <description>Own</description><exclude-pattern>.*/generated/.*</exclude-pattern><rule ref="%s"/>
</ruleset>"""
POM = "<project><!-- <ruleset>old.xml</ruleset> --><ruleset>${basedir}/%s</ruleset></project>"


@pytest.fixture(autouse=True)
def installed():
    need("pmd")


def test_the_ruleset_that_the_pom_names(tmp_path):
    files = {
        "pom.xml": POM % "qa/checks.xml",
        "qa/checks.xml": RULESET % "qa/more.xml",
        "qa/more.xml": RULESET % "category/java/bestpractices.xml/UnusedLocalVariable",
        "src/é, x/A.java": SOURCE,
        "src/generated/A.java": SOURCE,
        "src/B.java": "class {",
    }
    tree = tree_of(tmp_path, files)
    before = picture(tmp_path)
    report = scan(opened(tree, "pmd"), tree)
    assert labels(report) == ["UnusedLocalVariable at src/é, x/A.java:2"]
    assert text_at(tree, report.findings[0]).startswith(b"unread")
    assert "src/é, x/A.java" in report.scanned and set(report.unreadable) == {"src/B.java"}
    assert picture(tmp_path) == before


def test_without_a_ruleset_the_quickstart_rules_run(tmp_path):
    tree = tree_of(tmp_path, {"A.java": SOURCE})
    assert "UnnecessaryImport at A.java:1" in labels(scan(opened(tree, "pmd"), tree))


def test_an_unknown_rule_fails_the_scan(tmp_path):
    tree = tree_of(tmp_path, {"A.java": SOURCE})
    with pytest.raises(InputError, match="finds no rule"):
        scan(opened(tree, "pmd", rules="category/java/codestyle.xml/Nope"), tree)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"pmd.xml": RULESET % "https://example.invalid/rules.xml"}, "download"),
        ({"pom.xml": POM % "../shared.xml"}, "not in the project"),
    ],
)
def test_a_project_cannot_take_rules_from_elsewhere(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        opened(tree_of(tmp_path, files), "pmd")


def test_a_long_chain_of_calls_does_not_end_the_scan(tmp_path):
    chain = "class B { String f() { return new StringBuilder()" + ".append(1)" * 800 + ".toString(); } }"
    tree = tree_of(tmp_path, {"B.java": chain})
    assert scan(opened(tree, "pmd"), tree).scanned == {"B.java"}


def test_a_wildcard_that_brings_in_a_class_of_the_project_is_not_unused(tmp_path):
    files = {
        "src/a/Used.java": "package a; public class Used {}",
        "src/b/Idle.java": "package b; public class Idle {}",
        "src/c/C.java": "package c;\nimport a.*;\nimport b.*;\nclass C { Used used; }",
    }
    tree = tree_of(tmp_path, files)
    found = labels(scan(opened(tree, "pmd"), tree))
    assert [label for label in found if "Import" in label] == ["UnnecessaryImport at src/c/C.java:3"]
