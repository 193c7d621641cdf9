"""Python 3.12 to 3.14 is read on any Python that runs prc."""

import ast
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prc import pyast
from prc.analysis.equivalence import same_program
from prc.analysis.parsing import parse_error
from tests.support import need, run_prc, write

# Each reads the name `here` once, and is followed by one more statement.
NEWER = [
    "type X = here",
    "type Pair[T: (int, str), *Ts, **P] = tuple[T, here]",
    "type X[\n\n    T = here,  # ]\n] = int",
    "if a: type X = here; type = 1",
    "def f[T: here](a: T) -> T: ...",
    "async def f[\n    T,\n](a=here): ...",
    "class A[T = here, *Ts = *tuple[int], **P = [int]]:\n    def m[U](self): ...",
    "@d\nclass A[T](here, metaclass=M): ...",
    'x = f"{a["k"]} é {here}"',
    'x = "a" f"{"\\n".join(here)!r:>{w}}" "b"',
    'x = f"{\n  here  # a "comment" }\n\n}"',
    'x = f"{f"{f"{here}"}"}"',
    'x = rf"\\{a["k"]}{{}}\\N{here}"',
    'x = f"\\N{DIGIT ONE}{a["k"] = }{a != here}{(lambda: 1)():{a["w"]}.2f}"',
    'x = f"{a:{"x"}}" f"{b:{here}}"',
    "x = t'{here!r} and {b}' Rt'''\n{c}'''",
    "try: ...\nexcept A, here: ...",
    "try: ...\nexcept* A, (here,\n B): ...",
]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("text", NEWER)
def test_names_and_places_are_read(text, ending):
    source = f"\ufeff{text}\nlast = 1\n".replace("\n", ending).encode()
    tree, lines = pyast.parse(source), text.encode().split(b"\n")
    (name,) = (node for node in ast.walk(tree) if getattr(node, "id", "") == "here")
    assert lines[name.lineno - 1][name.col_offset : name.end_col_offset] == b"here"
    assert tree.body[-1].lineno == len(lines) + 1
    assert parse_error("a.py", source, (3, 14)) is None
    assert same_program("a.py", source, source.replace(b"last = 1", b"last=1"))
    assert not same_program("a.py", source, source.replace(b"here", b"gone"))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("type X = int", "X: 0 = int"),
        ("def f[T: A](): ...", "def f[T= A](): ..."),
        ("t'{a}'", "f'{a}'"),
        ('f"{a["k"]!r}"', 'f"{a["k"]!s}"'),
    ],
)
def test_constructs_that_look_alike_differ(old, new):
    assert not same_program("a.py", old.encode(), new.encode())


@pytest.mark.parametrize(
    "text",
    [
        "type X[] = y",
        "def f[T: a: b](): ...",
        "def f[T(): ...",
        'f"{a["k"]"',
        "t'{}'",
        "t'}'",
        "try: ...\nexcept A, B as c: ...",
    ],
)
def test_what_no_python_reads_is_an_error(text):
    assert parse_error("a.py", text.encode()).code == "syntax_error"


def test_an_f_string_keeps_its_parts_in_order():
    newer = pyast.parse('"a" f"\\t{b["k"]!r:>{c}}{{" f"{d["k"]}" "e"').body[0].value
    assert ast.unparse(newer) == ast.unparse(ast.parse("""f"a\\t{b['k']!r:>{c}}{{{d['k']}e" """))


def test_the_oldest_version_of_the_project_holds():
    assert parse_error("a.py", b"\ntype X = int", (3, 11)).line == 2
    assert parse_error("a.py", b"t'{a}'", (3, 13))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(NEWER),
    st.integers(0, 60),
    st.integers(0, 2),
    st.text("{}[]()'\"\\\n:=,#t* é", max_size=2),
)
def test_damaged_source_gives_a_tree_or_a_syntax_error(text, at, length, typed):
    error = parse_error("a.py", (text[:at] + typed + text[at + length :]).encode())
    assert error is None or error.code == "syntax_error"


def test_a_file_of_newer_syntax_is_fixed(tmp_path):
    need("ruff"), need("bwrap")
    files = {
        "pyproject.toml": '[project]\nname = "a"\nversion = "1"\nrequires-python = ">=3.12"\n',
        "a.py": 'type X[T] = list[T]  \nname = f"{X.__dict__["a"]}"\n',
    }
    done = run_prc("fix", write(tmp_path, files), "--scanner=ruff", "--rules=W291", "--format=json")
    assert [fix["status"] for fix in json.loads(done.stdout)["fixes"]] == ["verified"]
