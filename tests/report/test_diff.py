import os
import subprocess
from pathlib import Path

import pytest

from prc.errors import InputError, VerificationError
from prc.report.diff import for_terminal, run_diff
from prc.report.render import render
from tests.report.runs import BACKLOG, TOKEN
from tests.support import git, picture, write

NAMES = ["a b.py", "-rf.py", "it's $(x).py", 'q"\\.py', "new\nline.py", "\x1b[2J.py", "é.py", "\udcff.py"]


def test_the_diff_and_its_chmod_lines_rebuild_the_result(hygiene, tmp_path):
    files = dict.fromkeys(NAMES, ("x = 1", 438)) | {"crlf.py": "a = 1\r\nb = 2", "m.py": ("1\n", 0o777)}
    run = hygiene(files)
    diff = run_diff(run)
    copy = write(tmp_path / "copy", files)
    git(copy, "apply", stdin=diff)
    commands = [line[2:] for line in diff.split(b"\n") if line.startswith(b"# ")]
    assert len(commands) == len(NAMES) + 1
    subprocess.run(["bash", "-e"], input=b"\n".join(commands), cwd=copy, check=True)
    assert picture(copy) == picture(Path(run.result_workspace)) != picture(Path(run.target))


def test_the_diff_holds_only_verified_fixes(backlog, tmp_path):
    copy = write(tmp_path / "copy", BACKLOG)
    git(copy, "apply", stdin=render(backlog, "diff"))
    assert picture(copy) == picture(Path(backlog.result_workspace))
    assert "flag == False" in (copy / "shop.py").read_text()


def test_a_run_with_no_change_has_an_empty_diff(hygiene):
    assert render(hygiene({"a.py": "1\n"}), "diff") == b""


def test_a_stored_file_that_was_edited_is_not_exported(hygiene):
    run = hygiene({"a.py": "1"})
    (run.folder / "files" / run.changes[0].after_sha256).write_text("import os\n")
    with pytest.raises(VerificationError, match="digest"):
        run_diff(run)


def test_json_is_the_stored_record(backlog):
    assert render(backlog, "json") == (backlog.folder / "record.json").read_bytes()


def test_an_unknown_format_names_the_known_ones(backlog):
    with pytest.raises(InputError, match="markdown, sarif, html"):
        render(backlog, os.__name__)


def test_a_terminal_gets_no_escape_and_no_token():
    diff = b"@@ -1 +1 @@\n-\x1b[2J\xff\xe2\x80\xae\n+\t%s\n" % TOKEN.encode()
    assert for_terminal(diff, False) == "@@ -1 +1 @@\n-\\x1b[2J\\xff\\u202e\n+\t[redacted]\n"


def test_a_removed_line_that_looks_like_a_header_is_coloured_as_removed():
    lines = for_terminal(b"--- a/x\n+++ b/x\n@@ -1 +0,0 @@\n--- comment\n", True).splitlines()
    assert (lines[0], lines[-1]) == ("\x1b[1m--- a/x\x1b[0m", "\x1b[31m--- comment\x1b[0m")


def test_a_carriage_return_shows_only_where_it_differs():
    assert "\\r" not in for_terminal(b"@@ -1 +1 @@\n-a\r\n+b\r\n", False)
    assert "-a\\r\n+a\n" in for_terminal(b"@@ -1 +1 @@\n-a\r\n+a\n", False)


def test_a_key_that_a_hunk_cuts_short_hides_no_other_hunk():
    armor = b"-----BEGIN " + b"PRIVATE KEY-----"
    text = for_terminal(b"@@ -1,2 +1,2 @@\n %s\n %s\n@@ -9 +9 @@\n+seen\n" % (armor, b"QUJD" * 16), False)
    assert "QUJD" not in text
    assert "+seen" in text
