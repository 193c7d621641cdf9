"""Lines that a fix makes too long, with the real ruff."""

import pytest

from tests.engine.support import fates, project, result, ruff

VERIFIED, TOO_LONG = ("verified", "verified"), ("rejected", "new_finding")
TEXT = "x" * 62
TESTS = "import app\ndef test(): assert not app.f()"


def fixed(tmp_path, body, declared="3.9", rules="B028,E501", **options):
    files = {
        "app.py": f"import warnings\nUNTOUCHED = [1,2 ,3]\ndef f(**more):\n{body}",
        "test_app.py": TESTS,
        "setup.cfg": f"[options]\npython_requires = >={declared}\n",
    }
    return ruff(project(tmp_path, files), rules, unsafe_fixes=True, **options)


@pytest.mark.parametrize("indent", ["    ", "  "])
def test_only_that_statement_is_wrapped_and_keeps_its_quotes_and_indent(tmp_path, indent):
    run = fixed(tmp_path, f"{indent}warnings.warn('{TEXT}')\n{indent}return [ ]\n")
    assert fates(run) == {"B028@4": VERIFIED}
    assert result(run, "app.py").splitlines()[1:] == [
        "UNTOUCHED = [1,2 ,3]",
        "def f(**more):",
        f"{indent}warnings.warn(",
        f"{indent}    '{TEXT}', stacklevel=2",
        f"{indent})",
        f"{indent}return [ ]",
    ]
    assert [fix.rule for fix in run.fixes] == ["B028"]


def test_the_projects_line_length_and_line_endings_hold(tmp_path):
    source = "import warnings\r\ndef f():\r\n    warnings.warn('abcdefghijklmnopqrst')\r\n"
    root = project(tmp_path, {"test_app.py": TESTS, "ruff.toml": "line-length = 45\n"})
    (root / "app.py").write_bytes(source.encode())
    run = ruff(root, "B028,E501", unsafe_fixes=True)
    data = (run.folder / run.result_workspace / "app.py").read_bytes()
    assert data.endswith(b"warn(\r\n        'abcdefghijklmnopqrst', stacklevel=2\r\n    )\r\n")


def test_wrapping_does_not_make_a_lambda_that_never_runs_look_executed(tmp_path):
    body = f"    dict(name='{TEXT[:36]}', first=lambda rows: list(rows)[0])\n"
    assert fates(fixed(tmp_path, body, rules="RUF015,E501")) == {"RUF015@4": ("uncertain", "not_measured")}


def test_a_line_that_was_too_long_before_is_left(tmp_path):
    run = fixed(tmp_path, f"    warnings.warn('a')\n    print('{TEXT}', '{TEXT}')\n")
    assert f"    print('{TEXT}', '{TEXT}')\n" in result(run, "app.py")
    assert fates(run) == {"B028@4": VERIFIED, "E501@5": ("unfixed", "no_fix")}


def test_an_allowed_long_line_is_left(tmp_path):
    run = fixed(tmp_path, f"    warnings.warn('{TEXT}')\n", allow_new="E501")
    assert f"    warnings.warn('{TEXT}', stacklevel=2)\n" in result(run, "app.py")


@pytest.mark.parametrize("call", [f"warn(u'{TEXT}')", f"warn('{TEXT}')  # type: ignore"])
def test_no_prefix_is_dropped_and_no_comment_moves(tmp_path, call):
    assert fates(fixed(tmp_path, f"    warnings.{call}\n")) == {"B028@4": TOO_LONG}


@pytest.mark.parametrize(("declared", "fate"), [("2.7", TOO_LONG), ("3.6", VERIFIED)])
def test_no_comma_follows_a_star_before_python_3_6(tmp_path, declared, fate):
    body = f"    print(\n        '{TEXT}', '%s' % 1, *more\n    )\n".replace(TEXT, TEXT[1:])
    assert fates(fixed(tmp_path, body, declared, "UP031,E501")) == {"UP031@5": fate}


def test_a_comment_with_no_space_before_it_does_not_move_and_a_hash_in_a_string_is_none(tmp_path):
    body = f"    warnings.warn('{TEXT}')#noqa: X1\n    warnings.warn('a #{TEXT[3:]}')\n"
    assert fates(fixed(tmp_path, body)) == {"B028@4": TOO_LONG, "B028@5": VERIFIED}


def test_a_string_of_several_lines_costs_no_other_statement_its_wrapping(tmp_path):
    body = f"    warnings.warn('''a\n{TEXT}{TEXT[:16]}''')\n    warnings.warn('{TEXT}')\n"
    assert fates(fixed(tmp_path, body)) == {"B028@4": TOO_LONG, "B028@6": VERIFIED}


def test_a_file_indented_with_tabs_gets_no_spaces(tmp_path):
    run = fixed(tmp_path, f"\twarnings.warn('{TEXT}')\n")
    assert f"\twarnings.warn(\n\t\t'{TEXT}', stacklevel=2\n\t)\n" in result(run, "app.py")
