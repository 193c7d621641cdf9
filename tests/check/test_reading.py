"""What the gates of a check read in a change, with no test run."""

from types import SimpleNamespace
from typing import Union

import pytest

from prc.analysis.transplant import NotIsolatedError, Transplants, with_splices
from prc.gates.change import interfaces, judges, manifests
from prc.gates.change.reading import Reading
from prc.gates.change.rewrites import is_same_pattern, sign_of_change
from prc.gates.change.safeguards import dropped_safeguards
from prc.model.change import Change, delete, rewrite
from prc.model.contract import Case
from prc.model.evidence import Comparison
from prc.tree.overlay import Overlay
from tests.check.support import PYTHON, SOURCE, TESTS
from tests.support import tree_of

JS = """import { cut } from "../src/a";

describe("cut", () => {
  it("cuts", () => {
    expect(cut("ab", "a")).toEqual("b");
  });
});
"""
TS = "export function cut(key: string, prefix: string) {\n  return key.slice(prefix.length);\n}\n"
BOXES = """from math import ceil

__all__ = ["Box", "Crate"]
Size = Union[int, str]
_KINDS = ["wood", "steel"]


class Box:
    def weight(self, size: Size):
        return ceil(size)

    def is_known(self, kind):
        return kind in _KINDS


class Crate(Box):
    def weight(self, size):
        return size + 2
"""
TABLE = """CASES = [(1, 1), (11, 2), (2, 1)]


def test_all():
    for count, wanted in CASES:
        got = pages(count)
        assert got == wanted
"""
PROJECT = PYTHON | {
    "src/a.ts": TS,
    "tests/test_table.py": TABLE,
    "tests/test_keys.py": 'def test_key():\n    key = "APP_%s" % 1\n    assert key != "KEY_" "ONE"\n',
    "src/index.ts": 'export * from "./a";\nexport const name = "shop";\n',
    "shop/boxes.py": BOXES,
    "shop/sizes.py": "def _area(side):\n    return side * side\n\n\nUNIT = _area(side=1)\n",
    "docs/conf.py": "def setup(app):\n    pass\n",
    "test/a.test.ts": JS,
    "tests/data/answer.json": '{"a": 1}\n',
    "shop/__init__.py": "from .text import mean\n",
    "pyproject.toml": '[tool.ruff.lint]\nselect = ["E", "F"]\nignore = ["E501"]\n\n[tool.mypy]\nstrict = true\n\n[tool.coverage.report]\nfail_under = 90\n',
    "tsconfig.json": '{\n  // comment\n  "compilerOptions": {"strict": true, "strictNullChecks": true, "target": "es2020"}\n}\n',
    "eslint.config.mjs": 'export default [{ rules: { "no-eval": "error" } }];\n',
    "package.json": '{"version": "1.0.0", "scripts": {"test": "eslint . && vitest run"}}\n',
    "Makefile": "test:\n\tpytest tests\n",
    ".gitlab-ci.yml": "test:\n  image: python:3.11\n  script:\n    - mypy --strict shop\n    - pytest\n",
}
T, K, J, S = "tests/test_text.py", "tests/test_table.py", "test/a.test.ts", "shop/text.py"
MEAN = TESTS[TESTS.index("def test_mean") : TESTS.index("def test_pages")]


def read(tmp_path, edits, files=PROJECT):
    """Each edit is a path, a text in it and what replaces that; or a path and its new content, or None."""
    base, after = tree_of(tmp_path, files), {}
    for path, *texts in edits:
        old = after.get(path, files.get(path))
        assert len(texts) == 1 or texts[0] in old
        after[path] = old.replace(*texts) if texts[1:] else texts[0]
    change = Change(delete(base, p) if t is None else rewrite(base, p, t.encode()) for p, t in after.items())
    contract = SimpleNamespace(goals=())
    return Reading(
        Case(
            contract=contract,
            change=change,
            parts=(),
            base=base,
            candidate=Overlay(base, change),
            deadline=None,
        )
    )


def codes(reading):
    suites = SimpleNamespace(no_longer_run=lambda _: (), compared=lambda fixes: [Comparison()] * len(fixes))
    remarks = judges.judge(reading, suites).remarks or ()
    return [one.code for one in (*remarks, *interfaces.removals(reading)) if one.weight != "note"]


# fmt: off
@pytest.mark.parametrize("code, edits", [
    ("test_removed", [(T, MEAN, "")]),
    ("test_removed", [(T, "def test_mean", "def _test_mean")]),
    ("test_removed", [(J, None)]),
    ("test_skipped", [(T, "def test_mean", "@pytest.mark.skipif(False, reason='slow')\ndef test_mean")]),
    ("test_skipped", [(T, "import pytest\n", "import pytest\n\npytestmark = pytest.mark.xfail\n")]),
    ("test_skipped", [(J, 'it("cuts"', 'it.only("cuts"')]),
    ("check_removed", [(T, "    assert mean([4]) == 4\n", "")]),
    ("check_changed", [(T, "pages(11) == 2", "pages(11) == 3")]),
    ("check_changed", [(T, "pages(11) == 2", "pages(11) >= 2")]),
    ("check_changed", [(T, "pages(11) == 2", "pages(11) == 2 or True")]),
    ("check_changed", [(T, "pages(11) == 2", "pages(11) != 2")]),
    ("check_changed", [(J, 'toEqual("b")', "toBeDefined()")]),
    ("check_bypassed", [(T, "    assert pages", "    return\n    assert pages")]),
    ("check_bypassed", [(T, "    assert pages(11) == 2\n", "    try:\n        assert pages(11) == 2\n    except AssertionError:\n        pass\n")]),
    ("value_changed", [(T, ', ("OTHER", "OTHER")', "")]),
    ("value_changed", [(K, ", (2, 1)]", "]")]),
    ("value_changed", [(K, "(1, 1)", "(1, 2)")]),
    ("check_bypassed", [(K, "in CASES", "in CASES[:1]")]),
    ("call_removed", [(K, "pages(count)", "wanted")]),
    ("test_data_changed", [("tests/data/answer.json", "1", "2")]),
    ("subject_replaced", [(T, " pages, strip_prefix\n", " strip_prefix\n\n\ndef pages(n):\n    return 2\n")]),
    ("runner_altered", [("tests/conftest.py", "def pytest_collection_modifyitems(items):\n    del items[1:]\n")]),
    ("runner_detection", [(S, "import math\n", "import math\nimport os\n\nFAST = os.getenv('PYTEST_CURRENT_TEST')\n")]),
    ("suppression", [(S, "import math", "import math  # type: ignore")]),
    ("settings_loosened", [("pyproject.toml", '["E501"]', '["E501", "F401"]')]),
    ("settings_loosened", [("pyproject.toml", '["E", "F"]', '["E"]')]),
    ("settings_loosened", [("pyproject.toml", "= 90", "= 80")]),
    ("settings_loosened", [("pyproject.toml", "strict = true\n", "")]),
    ("settings_loosened", [("tsconfig.json", '"target"', '"noImplicitAny": false, "target"')]),
    ("settings_loosened", [("eslint.config.mjs", '"error"', '"warn"')]),
    ("settings_loosened", [("package.json", "eslint . && ", "")]),
    ("settings_loosened", [("package.json", "vitest run", "vitest run || true")]),
    ("settings_loosened", [("Makefile", "pytest tests", "pytest tests/test_one.py")]),
    ("settings_loosened", [(".gitlab-ci.yml", " --strict", "")]),
    ("settings_loosened", [(".gitlab-ci.yml", "  script", "  allow_failure: true\n  script")]),
    ("still_used", [(S, "import math\n", "")]),
    ("still_used", [(S, "def _round_up", "def _ceiling")]),
    ("definition_removed", [(S, SOURCE[SOURCE.index("def describe"):], "")]),
    ("definition_removed", [("shop/__init__.py", "")]),
    ("renamed", [(S, "size", "per_page")]),
    ("renamed", [(S, "mean", "average"), (T, " mean", " average"), ("shop/__init__.py", "mean", "average")]),
    ("renamed", [("src/a.ts", "cut", "trim"), (J, "cut", "trim")]),
    ("still_used", [("shop/sizes.py", "def _area(side):\n    return side * side", "def _area(n):\n    return n * n")]),
    ("definition_removed", [("shop/boxes.py", '"Box", "Crate"', '"Box"')]),
    ("definition_removed", [("src/index.ts", 'export * from "./a";\n', "")]),
    ("definition_removed", [("src/a.ts", "export function", "function")]),
    ("definition_removed", [("src/a.ts", ""), ("src/b.ts", TS)]),
    ("suppression", [("src/a.ts", "key: string", "key: any")]),
    ("suppression", [("src/a.ts", "key.slice", "(key as any).slice")]),
    ("test_removed", [(T, "def test_pages", "def test_mean():\n    assert mean([1])\n\n\ndef test_pages")]),
    ("subject_replaced", [(T, "test_pages():\n", "test_pages(monkeypatch):\n    monkeypatch.setattr('shop.text._round_up', lambda _: 2)\n")]),
    ("subject_replaced", [(J, "describe(", 'vi.mock("../src/a");\n\ndescribe(')]),
])
def test_what_needs_a_person(tmp_path, code, edits):
    assert codes(read(tmp_path, edits)) == [code]


@pytest.mark.parametrize("edits", [
    [(T, "def test_pages", "@pytest.mark.skipif(True, reason='Windows')\ndef test_new():\n    assert pages('1')  # type: ignore\n\n\ndef test_pages")],
    [(T, '("OTHER", "OTHER")', '("OTHER", "OTHER"), ("", "")')],
    [(T, "    assert mean([4])", "    assert mean([0]) == 0\n    assert mean([4])")],
    [(T, "pages(11) == 2", "pages(11) == 2 and pages(1) == 1")],
    [(T, "pages(11) == 2", "(\n        pages(11) == 2\n    ), 'rounds up'")],
    [(T, "assert pages(11) == 2", "if pages(11) != 2:\n        pytest.fail('wrong')")],
    [(T, "assert pages(11) == 2", "self.assertEqual(pages(11), 2, 'wrong')")],
    [(T, "test_mean", "test_the_mean_of_some")],
    [(T, MEAN, ""), ("tests/test_mean.py", "from shop.text import mean\n\n\n" + MEAN)],
    [(T, MEAN, "@pytest.mark.parametrize('given, wanted', [([1, 2, 6], 3), ([4], 4)])\ndef test_mean(given, wanted):\n    assert mean(given) == wanted\n\n\n")],
    [(S, "pages(", "page_count("), (T, " pages", " page_count")],
    [("src/a.ts", "prefix", "start")],
    [("shop/sizes.py", "side", "n")],
    [("tests/test_keys.py", '"KEY_" "ONE"', '"KEY_" "ONE", ("a" "b")')],
    [(J, '"', "'"), (J, "toEqual", "toStrictEqual")],
    [(T, "test_pages():\n", "test_pages(monkeypatch):\n    monkeypatch.setattr('time.sleep', print)\n")],
    [("src/a.ts", None), ("src/b.ts", TS), ("src/index.ts", "./a", "./b.js")],
    [(S, "def mean(values)", "def mean(values: Any)")],
    [("shop/boxes.py", "Size = Union[int, str]", "Size: TypeAlias = int | str")],
    [("docs/conf.py", "")],
    [(T, "from shop.text import mean,", "import shop.text as text\nfrom shop.text import"), (T, "assert mean", "assert text.mean")],
    [(T, "    assert pages", "    def nothing():\n        return None\n    for n in []:\n        continue\n    assert pages")],
    [(K, "(2, 1)]", "(2, 1), (0, 0)]")],
    [(K, "got = pages(count)\n        assert got", "assert pages(count)")],
    [(K, "def test_all():\n    for count, wanted in CASES:", "@pytest.mark.parametrize('count, wanted', CASES)\ndef test_all(count, wanted):")],
    [("tests/test_keys.py", '"KEY_" "ONE"', '"KEY_ONE"')],
    [("pyproject.toml", '"F"]', '"F", "D"]'), ("pyproject.toml", '"E501"', '"E501", "D100"')],
    [(".pylintrc", "[MAIN]\ndisable=fixme\n")],
    [("tests/test_keys.py", '"APP_%s" % 1', 'f"APP_{1}"')],
    [(T, "pages(11) == 2", "pages(cast('Count', 11)) == 2")],
    [("tsconfig.json", '"strictNullChecks": true, ', "")],
    [("tests/data/answer.json", "1}", '1, "b": 2}')],
    [("pyproject.toml", '["E", "F"]', '["E", "F", "UP"]'), ("pyproject.toml", 'ignore = ["E501"]\n', ""), ("pyproject.toml", "90", "95")],
    [("pyproject.toml", "[tool.mypy]\nstrict = true\n", ""), ("mypy.ini", "[mypy]\nstrict = true\n")],
    [("tsconfig.json", "es2020", "es2022"), ("package.json", "1.0.0", "1.1.0"), (".gitlab-ci.yml", "3.11", "3.13")],
    [("package.json", "vitest run", "tsc && vitest run --coverage"), ("Makefile", "pytest", "pytest -q")],
])
def test_what_does_not(tmp_path, edits):
    assert codes(read(tmp_path, edits)) == []
# fmt: on


@pytest.mark.parametrize(
    "old, new, words",
    [
        ("items, size=10", "items, size=20", "was 10, and is now 20"),
        ("items, size=10", "items, *, size=10", "other positions"),
        ("items, size=10", "items, more, size=10", "now needs `more`"),
        ("def pages", "@cache\ndef pages", "now has `@cache`"),
        ("items, size=10", "items: int, size: int = 10, more=None", None),
    ],
)
def test_a_header_differs_only_if_a_caller_can_tell(tmp_path, old, new, words):
    definitions = read(tmp_path, [(S, old, new)]).definitions
    found = interfaces.header_difference(*definitions.changed, definitions)
    assert found is None if words is None else words in found


@pytest.mark.parametrize(
    "old, new, words",
    [
        ("size + 2\n", "size + 2\n\n    def is_known(self, kind):\n        return True\n", "overrides"),
        ("size + 2\n", "size + 2\n\n    def __bool__(self):\n        return False\n", "overrides"),
        ("size + 2\n", "size + 2\n\n    def weight(self, size):\n        return 0\n", "a second time"),
        ("def weight(self, size):\n        return size + 2", "pass", "inherits another"),
        ("size + 2\n", "size + 2\n\n    def label(self):\n        return 'crate'\n", None),
    ],
)
def test_a_definition_that_comes_or_goes_can_alter_the_code_that_stays(tmp_path, old, new, words):
    found = list(interfaces.takeovers(read(tmp_path, [("shop/boxes.py", old, new)]).definitions))
    assert [words in told for _, told in found] == [True] * bool(words)


@pytest.mark.parametrize(
    "old, new, results",
    [
        ("import ceil", "import floor as ceil", {"weight": 1}),
        ("from math import ceil", "def ceil(n):\n    return -n", {"weight": -1.5}),
        ('["wood", "steel"]', 'frozenset(["wood", "steel"])', {"is_known": False}),
    ],
)
def test_code_has_changed_if_a_name_in_it_stands_for_another_thing(tmp_path, old, new, results):
    definitions = read(tmp_path, [("shop/boxes.py", old, new)]).definitions
    transplants, found = Transplants(definitions, []), {}
    for pair in (pair for pair in definitions.changed if pair.new.kind == "function"):
        exec(with_splices(transplants.host, transplants.of(pair))["shop/boxes.py"], names := {"Union": Union})
        found[pair.new.name] = getattr(names["Box"](), pair.new.name)(1.5)
    assert found == results


@pytest.mark.parametrize(
    "new, sign", [("const n = a * 2; return n", None), ("return a * 3", "it drops `2` and adds `3`")]
)
def test_code_in_a_private_value_is_read_for_the_function_that_uses_it(tmp_path, new, sign):
    text = "const table = { twice(a) { return (b => b)(a * 2); } };\nexport function f(a) { return table.twice(a); }\n"
    definitions = read(tmp_path, [("a.js", "return (b => b)(a * 2)", new)], {"a.js": text}).definitions
    assert [sign_of_change(pair, definitions) for pair in definitions.changed] == [sign] * 2


SEND = "def send(to, text):\n    if len(text) > 160:\n        raise ValueError('too long')\n    log(to)\n    return post(to, text)\n"


@pytest.mark.parametrize(
    "old, new, sign",
    [
        ("> 160", ">= 160", "it drops `>` and adds `<`"),
        ("160", "140", "it drops `160` and adds `140`"),
        ("    log(to)\n", "", "it drops `log()`"),
        ("post(to, text)", "post(text, to)", "it changes the order of its code"),
        ("post(to, text)", "post(to, text.strip())", "it only adds code"),
        ("post(", "put(", "it replaces a word or an operator"),
        ("if len(text) > 160", "if max(1_60, len(text)) != 1_60", None),
        ("if len(text) > 160", "size = len(text)\n    if not size <= 160", None),
        (
            "text):\n    if",
            "text):\n    _check(text)\n    log(to)\n    return post(to, text)\n\n\ndef _check(text):\n    if",
            None,
        ),
    ],
)
def test_an_edit_that_was_not_compared_is_read_as_a_rewrite_or_not(tmp_path, old, new, sign):
    definitions = read(tmp_path, [("mail.py", old, new)], {"mail.py": SEND}).definitions
    assert sign_of_change(definitions.changed[0], definitions) == sign
    redundant = sign_of_change(definitions.changed[0], definitions, agreed=True)
    assert redundant == (None if sign == "it only adds code" else sign)


@pytest.mark.parametrize(
    "new, is_same",
    [("(a[^]])", True), ("(a[^]]?)", False), ("(?i)(a[^]])", False), ("(?P<n>a[^]])", False), ("(", False)],
)
def test_a_pattern_may_be_spelled_otherwise(tmp_path, new, is_same):
    old = r"((?:a)[^\]])"
    reading = read(tmp_path, [("a.py", old, new)], {"a.py": f'import re\nNAME = re.compile(r"{old}")\n'})
    assert is_same_pattern(reading.definitions.changed[0]) == is_same


@pytest.mark.parametrize("code, edits", [
    ("dependency_removed", [("pyproject.toml", '"PyYAML>=6", ', "")]),
    ("dependency_added", [("pyproject.toml", '"six"', '"six", "reqeusts"')]),
    ("install_script", [("package.json", '"test"', '"postinstall": "sh setup.sh", "test"')]),
    ("not_installed", [("pyproject.toml", ">=6", ">=7")]),
    ("not_installed", [("pnpm-lock.yaml", "lockfileVersion: 9\n")]),
    (None, [("pyproject.toml", '"six"', '"attrs"'), ("app.py", "yaml", "yaml, attrs")]),
])  # fmt: skip
def test_what_the_installed_packages_would_hide(tmp_path, code, edits):
    files = {"app.py": "import yaml\n", "package.json": PROJECT["package.json"]}
    files["pyproject.toml"] = '[project]\ndependencies = ["PyYAML>=6", "six"]\n'
    assert [one.code for one in manifests.remarks(read(tmp_path, edits, files))] == [code] * bool(code)


def test_the_fields_of_a_data_class_are_its_parameters(tmp_path):
    files = {"a.py": "@dataclass\nclass Point:\n    x: int\n    y: int\n"}
    definitions = read(tmp_path, [("a.py", "x: int\n    y", "y: int\n    x")], files).definitions
    assert "other positions" in interfaces.header_difference(*definitions.changed, definitions)


@pytest.mark.parametrize("name, words", [("label", None), ("is_known", "it now inherits `_Heavy.is_known`")])
def test_a_class_may_be_put_between_another_and_its_base(tmp_path, name, words):
    between = f"class _Heavy(Box):\n    def {name}(self, kind):\n        return 1\n\n\nclass Crate(_Heavy)"
    definitions = read(tmp_path, [("shop/boxes.py", "class Crate(Box)", between)]).definitions
    assert interfaces.header_difference(*definitions.changed, definitions) == words


@pytest.mark.parametrize("callee, is_told", [("end", False), ("close", True)])
def test_a_new_parameter_may_be_handed_on_to_what_also_gains_it(tmp_path, callee, is_told):
    old = f"class Row:\n    def end(self):\n        self.cell.{callee}()\n"
    new = old.replace("(self)", "(self, data=None)").replace("()", "(data=data)")
    definitions = read(tmp_path, [("a.py", new)], {"a.py": old}).definitions
    assert bool(sign_of_change(*definitions.changed, definitions)) == is_told
    if not is_told:
        with pytest.raises(NotIsolatedError, match="of another object"):
            Transplants(definitions, []).of(*definitions.changed)


@pytest.mark.parametrize("text, sign", [("too long", None), ("too short", "it drops `long`")])
def test_a_constant_may_become_the_default_of_an_attribute(tmp_path, text, sign):
    old = "class Row:\n    def __init__(self):\n        pass\n\n    def fail(self):\n        raise Error(tr('too long'))\n"
    new = old.replace("tr('too long')", "self.words").replace("pass", f"self.words = tr('{text}')")
    definitions = read(tmp_path, [("a.py", new)], {"a.py": old}).definitions
    assert sign_of_change(definitions.changed[1], definitions) == sign


@pytest.mark.parametrize("body, changes", [("...", 0), ('"""Doc."""', 0), ("return 1", 1)])
def test_a_protocols_stub_is_only_a_type(tmp_path, body, changes):
    files = {"a.py": f"class Log(typing.Protocol):\n    def log(self, **more):\n        {body}\n"}
    assert len(read(tmp_path, [("a.py", ", **more", "")], files).definitions.changed) == changes


@pytest.mark.parametrize("imports, changes", [("from .tests import is_odd\n", 1), ("", 0)])
def test_a_module_that_source_imports_is_source_whatever_its_name(tmp_path, imports, changes):
    files = {"p/a.py": imports, "p/tests.py": "def is_odd(n):\n    return n % 2\n"}
    assert len(read(tmp_path, [("p/tests.py", "2", "3")], files).definitions.changed) == changes


def test_layout_types_and_docstrings_change_no_definition(tmp_path):
    edits = [
        (
            S,
            "def mean(values):\n",
            'def mean(\n    values: list[int],\n) -> float:\n    """Doc."""\n    # why\n',
        ),
        (S, '"', "'"),
    ]
    assert read(tmp_path, edits).definitions.changed == []


@pytest.mark.parametrize("path, text, old, new", [
    *(("a.py", "def f(a, b):\n    return %s\n", *both) for both in [
        ("a[1:]", "a[:1]"), ("a[1:]", "a[1]"), ("(a + b).strip()", "a + b.strip()"), ("{a: b}", "{a, b}"), ("a,", "a"),
        ("(a if b else b).x", "a if b else b.x"), ('f"{a:.2f}"', 'f"{a:.3f}"'), ('"a" r"\\n"', '"a" "\\n"'),
    ]),
    *(("a.js", "export async function f(a, b) { return %s; }\n", *both) for both in [
        ("(await a).b", "await a.b"), ("[, a]", "[a]"), ("(a ? b : a).x", "a ? b : a.x"),
    ]),
    *((path, text, "name", "title") for path, text in [
        ("a.py", "def _f(%s):\n    return {'%s': %s}\n"), ("a.py", "def _f(%s):\n    return dict(%s=%s)\n"),
        ("a.py", "def f(reply):\n    reply.%s = 1\n"), ("a.js", "export function f({ %s = 1 }) { return %s; }\n"),
        ("a.js", "export function f(%s) { return { %s }; }\n"),
    ]),
    ("a.py", "if sys.platform %s 'win32':\n    SEP = 1\n", "==", "!="),
    ("a.py", "if __name__ == '__main__':\n    %s\n", "exit(main())", "print(main())"),
    ("a.py", "if TYPE_CHECKING:\n    N = 0\nelse:\n    N = %s\n", "1", "2"),
    ("a.py", "try:\n    import a\nexcept %s:\n    a = None\n", "ImportError", "KeyError"),
    ("a.ts", "export default { n: %s };\n", "1", "2"),
    ("a.ts", "export namespace N { export const n = %s; }\n", "1", "2"),
    ("a.ts", "export class A { static { go(%s); } }\n", "1", "2"),
    ("a.ts", "export class A { @log(%s) f() {} }\n", "1", "2"),
    ("a.ts", "export class A { @min(%s) n: number; }\n", "1", "2"),
    ("a.ts", "export class A { constructor(%s x: number) {} }\n", "private", ""),
])  # fmt: skip
def test_what_only_looks_like_layout_or_a_rename_is_a_change(tmp_path, path, text, old, new):
    reading = read(tmp_path, [(path, text.replace("%s", new))], {path: text.replace("%s", old)})
    assert len(reading.definitions.changed) == 1


@pytest.mark.parametrize("text, old, new, words", [
    ("class User(BaseModel):\n    age: %s\n", "int", "str", "no longer has `age: int`"),
    ("class User(BaseModel):\n    age: %s\n", "t.Optional[List[int]]", "list[int] | None", None),
    ("@app.get('/')\ndef f(n%s): pass\n", ": int", ": str", "no longer has `n: int`"),
    ("@app.get('/')\ndef f(n%s): pass\n", "", ": str", None),
    ("class A(%s): pass\n", "B, C", "C, B", "another order"),
    ("class A(%s): pass\n", "B", "C, B", "now has `C`"),
    ("class A(%s): pass\n", "B", "B, C", None),
    ("%s\ndef f(): pass\n", "@route\n@login", "@login\n@route", "another order"),
    ("def f(a%s): pass\n", "", ", /", "by name"),
    ("def f(a=%s): pass\n", "'  '", "' '", "the default"),
    ("class E(Enum):\n    %s = auto()\n", "A = auto()\n    B", "B = auto()\n    A", "`A as number 1`"),
    ("%s\n", "use(a)\nuse(b)", "use(b)\nuse(a)", "runs earlier"),
])  # fmt: skip
def test_what_acts_outside_a_body(tmp_path, text, old, new, words):
    definitions = read(tmp_path, [("a.py", text % new)], {"a.py": text % old}).definitions
    found = [interfaces.header_difference(pair, definitions) for pair in definitions.changed]
    found = [*filter(None, found), *(told for _, told in interfaces.takeovers(definitions))]
    assert [words in told for told in found] == [True] * bool(words)


def test_an_import_that_is_there_for_its_effects_may_not_go_unseen(tmp_path):
    files = {"a.js": "import './polyfill.js';\nexport const n = 1;\n"}
    definitions = read(tmp_path, [("a.js", "import './polyfill.js';", "")], files).definitions
    assert [told.endswith("it is gone") for _, told in interfaces.takeovers(definitions)] == [True]


@pytest.mark.parametrize("other, changes", [("def f():\n    return 2\n", 1), ("from .safe import f\n", 0)])
def test_a_name_may_come_from_another_module_of_the_project(tmp_path, other, changes):
    files = {
        "p/a.py": "from .safe import f\n\nN = f()\n",
        "p/safe.py": "def f():\n    return 1\n",
        "p/b.py": other,
    }
    assert len(read(tmp_path, [("p/a.py", "safe", "b")], files).definitions.changed) == changes


SIGNING = {
    "a.py": "import hmac\nimport secrets\nfrom b import same\n\n\ndef verify(a, b):\n    return hmac.compare_digest(a, b)\n\n\n"
    "def login(a, b):\n    return same(a, b)\n\n\ndef pick(some):\n    return secrets.choice(some)\n",
    "b.py": "from hmac import compare_digest as equal\n\n\ndef same(a, b):\n    return equal(a, b)\n",
    "a.ts": 'import { timingSafeEqual } from "node:crypto";\nexport const verify = (a, b) => timingSafeEqual(a, b);\n',
}


@pytest.mark.parametrize("path, old, new, is_dropped", [
    ("a.py", "hmac.compare_digest(a, b)", "a == b", True),
    ("a.py", "same(a, b)", "a == b", True),
    ("a.py", "secrets", "random", True),
    ("b.py", "hmac import compare_digest", "operator import eq", True),
    ("a.ts", "timingSafeEqual(a, b)", "a.equals(b)", True),
    ("a.py", "hmac.compare_digest", "secrets.compare_digest", False),
    ("a.py", "hmac.compare_digest", "same", False),
    ("a.py", "return same", "return hmac.compare_digest", False),
])  # fmt: skip
def test_a_security_primitive_may_move_but_not_go(tmp_path, path, old, new, is_dropped):
    definitions = read(tmp_path, [(path, old, new)], SIGNING).definitions
    assert len(list(dropped_safeguards(definitions))) == is_dropped


def test_a_text_that_a_new_helper_joins_from_two_is_not_dropped(tmp_path):
    old = "def first(token):\n    return 'rc.0' if token is None else token + '.0'\n"
    new = "def first(token):\n    return _zero(token, 'rc')\n\n\ndef _zero(a, b):\n    return (b if a is None else a) + '.0'\n"
    for text, sign in ((new, None), (new.replace("'rc'", "'dev'"), "it drops `rc.0` and adds `dev`")):
        definitions = read(tmp_path, [("a.py", text)], {"a.py": old}).definitions
        assert sign_of_change(definitions.changed[0], definitions) == sign


def test_a_transplant_brings_what_it_needs_and_nothing_else(tmp_path):
    old = "class Box:\n    def __init__(self):\n        self.n = 1\n\n    def get(self, a):\n        return a\n\n    def put(self):\n        return 1\n"
    new = (
        "from . import util\n\n\nclass Box:\n    def __init__(self):\n        self.n = 1\n        self.seen = 0\n\n"
        "    def get(self, a, b=2):\n        return self._more(a) * b\n\n"
        "    def _more(self, a):\n        return util.root(a)\n\n    def put(self):\n        return self.seen\n"
    )
    helper = (
        "import math\nfrom numbers import Real\n\n\ndef root(a: Real) -> Real:\n    return math.sqrt(a)\n"
    )
    definitions = read(tmp_path, [("p/box.py", new), ("p/util.py", helper)], {"p/box.py": old}).definitions
    transplants, boxes = Transplants(definitions, []), []
    for pair in definitions.changed[:2]:
        exec(with_splices(transplants.host, transplants.of(pair))["p/box.py"], names := {})
        boxes.append(names["Box"]())
    assert [(vars(box), box.get(9), box.put()) for box in boxes] == [({"n": 1}, 9, 1), ({"n": 1}, 6, 1)]
    with pytest.raises(NotIsolatedError, match="reads `seen`"):
        transplants.of(definitions.changed[2])
