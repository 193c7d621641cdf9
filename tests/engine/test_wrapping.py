"""Lines that a fix makes too long, with the real ruff."""

import pytest

from tests.engine.support import fates, project, result, ruff

VERIFIED, TOO_LONG = ("verified", "verified"), ("rejected", "new_finding")
TEXT = "x" * 60
CALL = f"print('{TEXT}', more != None)"  # it just fits, and its fix makes it four characters longer
WRAPPED = f"'{TEXT}', more is not None"
TESTS = "import app\ndef test(): assert not app.f()"


def fixed(tmp_path, body, declared="3.9", rules="E711,E501", **options):
    files = {
        "app.py": f"'A module.'\nUNTOUCHED = [1,2 ,3]\ndef f(**more):\n{body}",
        "test_app.py": TESTS,
        "setup.cfg": f"[options]\npython_requires = >={declared}\n",
    }
    return ruff(project(tmp_path, files), rules, unsafe_fixes=True, **options)


@pytest.mark.parametrize("indent", ["    ", "  "])
def test_only_that_statement_is_wrapped_and_keeps_its_quotes_and_indent(tmp_path, indent):
    run = fixed(tmp_path, f"{indent}{CALL}\n{indent}return [ ]\n")
    assert fates(run) == {"E711@4": VERIFIED}
    assert result(run, "app.py").splitlines()[1:] == [
        "UNTOUCHED = [1,2 ,3]",
        "def f(**more):",
        f"{indent}print(",
        f"{indent}    {WRAPPED}",
        f"{indent})",
        f"{indent}return [ ]",
    ]
    assert [fix.rule for fix in run.fixes] == ["E711"]


def test_the_projects_line_length_and_line_endings_hold(tmp_path):
    source = "def f(*more):\r\n    print('abcdefghijklmnopq', more != None)\r\n"
    root = project(tmp_path, {"test_app.py": TESTS, "ruff.toml": "line-length = 45\n"})
    (root / "app.py").write_bytes(source.encode())
    run = ruff(root, "E711,E501", unsafe_fixes=True)
    data = (run.folder / run.result_workspace / "app.py").read_bytes()
    assert data.endswith(b"print(\r\n        'abcdefghijklmnopq', more is not None\r\n    )\r\n")


def test_wrapping_does_not_hide_what_a_lambda_that_never_runs_would_do(tmp_path):
    body = f"    more.update(name='{TEXT[:29]}', first=lambda rows: list(rows)[0])\n"
    assert fates(fixed(tmp_path, body, rules="RUF015,E501"))["RUF015@4"] != VERIFIED


def test_a_line_that_was_too_long_before_is_left(tmp_path):
    run = fixed(tmp_path, f"    print(more != None)\n    print('{TEXT}', '{TEXT}')\n")
    assert f"    print('{TEXT}', '{TEXT}')\n" in result(run, "app.py")
    assert fates(run) == {"E711@4": VERIFIED, "E501@5": ("unfixed", "no_fix")}


def test_an_allowed_long_line_is_left(tmp_path):
    run = fixed(tmp_path, f"    {CALL}\n", allow_new="E501")
    assert f"    print({WRAPPED})\n" in result(run, "app.py")


@pytest.mark.parametrize("call", [CALL.replace("'x", "u'"), CALL + "  # type: ignore"])
def test_no_prefix_is_dropped_and_no_comment_moves(tmp_path, call):
    assert fates(fixed(tmp_path, f"    {call}\n")) == {"E711@4": TOO_LONG}


@pytest.mark.parametrize(("declared", "fate"), [("2.7", TOO_LONG), ("3.6", VERIFIED)])
def test_no_comma_follows_a_star_before_python_3_6(tmp_path, declared, fate):
    body = f"    print(\n        '{TEXT}', '%s' % 1, *more\n    )\n".replace(TEXT, TEXT + "x")
    assert fates(fixed(tmp_path, body, declared, "UP031,E501")) == {"UP031@5": fate}


def test_a_comment_with_no_space_before_it_does_not_move_and_a_hash_in_a_string_is_none(tmp_path):
    body = f"    {CALL.replace(TEXT, TEXT[5:])}#note\n    {CALL.replace('xxx', 'a #', 1)}\n"
    assert fates(fixed(tmp_path, body)) == {"E711@4": TOO_LONG, "E711@5": VERIFIED}


def test_a_string_of_several_lines_costs_no_other_statement_its_wrapping(tmp_path):
    body = f"    print('''a\n{TEXT}{TEXT[:9]}''', more != None)\n    {CALL}\n"
    assert fates(fixed(tmp_path, body)) == {"E711@5": TOO_LONG, "E711@6": VERIFIED}


def test_a_file_indented_with_tabs_gets_no_spaces(tmp_path):
    run = fixed(tmp_path, f"\t{CALL}\n")
    assert f"\tprint(\n\t\t{WRAPPED}\n\t)\n" in result(run, "app.py")
