import json

import pytest

from tests.detect.checks.support import verdict


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("pkg/tests/test_a.py", "\ufeffasync def test_a():\r\n  pass\r\n", "pass"),
        ("app/tests.py", "class T:\n    def testA(self): ...\n", "pass"),
        ("tests/test_a.py", '"""\ndef test_a():\n"""\n# def test_b():\n', "fail"),
        ("tests/conftest.py", "def test_client(): ...\n", "fail"),
        ("app.py", "def test_connection(): ...\n", "fail"),
        ("vendor/a/test_a.py", "def test_a(): ...\n", "fail"),
        ("examples/test_a.py", "def test_a(): ...\n", "fail"),
        ("a/src/test/java/com/example/A.java", "@org.junit.Test void a() {}", "pass"),
        ("a_test.go", "func TestA(t *testing.T) {}\n", "pass"),
        ("a_test.go", "func TestMain(m *testing.M) {}\nfunc Testing(t *testing.T) {}\n", "fail"),
        ("src/a.spec.ts", "it.each([1])('a', () => {})", "pass"),
        ("test/a.js", "/a/.test(x); // it('a')\n`test(`", "fail"),
        ("src/lib.rs", "fn f<'a>() {}\n#[tokio::test]\nasync fn a() {}", "pass"),
        ("spec/a_spec.rb", "  it 'works' do\n  end\n", "pass"),
        ("Shop.Tests/A.cs", "[Fact] void A() {}", "pass"),
        ("CMakeLists.txt", "add_test(NAME a COMMAND a)\n", "pass"),
    ],
)
def test_declarations(tmp_path, path, text, expected):
    assert verdict(10, tmp_path, {"main.c": "int x;\n", path: text}) == expected


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("jest", "pass"),
        ("echo start && node --test", "pass"),
        ('echo "Error: no test specified" && exit 1', "fail"),
        ("echo 'none; sorry'", "fail"),
        (" ", "fail"),
        (3, "fail"),
    ],
)
def test_scripts(tmp_path, script, expected):
    files = {"a.js": "f()\n", "package.json": json.dumps({"scripts": {"test": script}})}
    assert verdict(10, tmp_path, files) == expected


def test_prose_needs_no_tests(tmp_path):
    assert verdict(10, tmp_path, {"README.md": "x"}) == "not_applicable"
