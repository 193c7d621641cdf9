"""Whether a project has a test. The search stops at the first."""

import re
from collections.abc import Iterator

from prc.detect.checks.assessed_tree import AssessedTree, text_of
from prc.detect.checks.code import without_literals
from prc.detect.checks.manifests import json_table
from prc.detect.checks.outcome import CheckOutcome, not_applicable
from prc.paths import is_test, suffix_of
from prc.text import printable

_CALL = r"(?:(?<![\w.$])|\b(?:Deno|QUnit|t|tap)\.)(?:it|test)(?:\.(?:each|concurrent|serial|only))?\s*+\("
_DECLARATIONS = {
    "py": r"^[ \t]*+(?:async +)?def +test\w*\(",
    "go": r"^func +Test(?![a-z])\w*\(\s*+\w+ +\*\w+\.T,?\s*\)\s*\{",
    "js jsx mjs cjs ts tsx mts cts": _CALL,
    "java kt groovy": r"@(?:\w+\.)*+(?:Parameterized|Repeated)?Test\b|\bvoid +test\w*\("
    r"|(?:extends|:) *\w*Spec(?:ification)? *[({]",
    "rs": r"#\[(?:\w+::)?(?:rs)?test\b",
    "rb": r"^[ \t]*+(?:def +test_|(?:it|test|specify)\b *[(\"{d])",
    "cs": r"\[(?:Test|TestCase|Fact|Theory|TestMethod)\b",
    "php": r"#\[Test\]|\bfunction +test\w*\(|" + _CALL,
    "swift": r"\bfunc +test\w*\(|@Test\b",
    "scala dart": r'@Test\b|"" +in *\{|' + _CALL,
    "c cc cpp cxx": r"\b(?:TEST(?:_F|_P|_CASE)?|SCENARIO|BOOST_AUTO_TEST_CASE|(?:START|RUN)_TEST"
    r"|KUNIT_CASE) *\(",
    "bats sh bash": r"^[ \t]*+(?:@test |test_expect_success |test\w+ *\(\))",
}
# Build files that register tests written without a framework.
_REGISTRATIONS = {
    "cmakelists.txt": r"(?i)^[ \t]*+add_test *\(",
    "meson.build": r"^[ \t]*+test *\(",
    "makefile.am": r"^TESTS *\+?=",
}


def has_tests(project: AssessedTree) -> CheckOutcome:
    """CORE-010."""
    if not any(_is_own(project, path) and not project.excluded(path) for path in project.source_files()):
        return not_applicable("source files")
    found = next((path for path in _tests(project) if _is_own(project, path)), None)
    if found:
        return CheckOutcome("pass", f"Tests are declared in {printable(found)}.")
    return CheckOutcome("fail", "No test was found; add one where the language's test runner looks for it.")


def _is_own(project: AssessedTree, path: str) -> bool:
    return not project.sources.by_place(path) and not path.lower().startswith(("example/", "examples/"))


def _tests(project: AssessedTree) -> Iterator[str]:
    for path in project.named("package.json"):
        if project.shows(path, _has_test_script):
            yield path
    for extensions, pattern in _DECLARATIONS.items():
        for path in filter(_may_hold_tests, project.with_extension(*extensions.split())):
            if project.shows(path, _declares, pattern, suffix_of(path)):
                yield path
    for name, pattern in _REGISTRATIONS.items():
        yield from (path for path in project.named(name) if project.shows(path, _declares, pattern, ""))


def _may_hold_tests(path: str) -> bool:
    if path.endswith("conftest.py"):  # its `test_client` is a fixture
        return False
    if path.endswith(".go"):
        return path.endswith("_test.go")
    if path.endswith((".rs", ".bats")) or path.startswith("t/") or ".cy." in path:
        return True
    lower = path.lower()
    # `Shop.Tests/` and `src/androidTest/` are test folders too.
    return ("test" in lower or "spec" in lower) and (is_test(path) or "Test/" in path or "Tests/" in path)


def _declares(data: bytes, pattern: str, suffix: str) -> bool:
    return bool(re.search(pattern, without_literals(text_of(data), suffix), re.M))


def _has_test_script(data: bytes) -> bool:
    """A script that only prints or exits, as the one from `npm init` does, is a placeholder."""
    scripts = json_table(data).get("scripts")
    script = scripts.get("test") if isinstance(scripts, dict) else None
    if not isinstance(script, str):
        return False
    commands = [command.split() for command in re.split(r"[&|;\n]", without_literals(script, ".sh"))]
    return any(words and words[0] not in ("echo", "exit", "true", "false", ":", '""') for words in commands)


CHECKS = {"prc.native.test-suite@0.2": has_tests}
