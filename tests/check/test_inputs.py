"""`prc check` and `prc hook` on odd, broken and random input, and when they are killed."""

import contextlib
import json
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

import prc
from prc.cli.hook import answer
from prc.engine.selection.existing import sides_of
from prc.errors import InputError
from prc.gates.change import interfaces
from prc.gates.change.settings import has_settings, loosened
from prc.model.options import CheckOptions
from prc.report.remarks import objections
from tests.check.support import SOURCE, TESTS, told
from tests.check.test_reading import PROJECT, codes, read
from tests.support import command, commit, git, picture, run_prc, write

PIECES = [
    b"\0",
    b"\xff",
    b"\r\n",
    b"\n",
    b'"',
    b"[",
    b"{",
    b"(",
    b"*a",
    b"&a ",
    b": ",
    b"=",
    b"../",
    b"@@",
    b"9" * 30,
]
NOTES = {"notes.md": "One\nTwo\n"}


def mangled(data, chance):
    for _ in range(chance.randint(1, 3)):
        at, other = chance.randint(0, len(data)), chance.randint(0, len(data))
        piece = chance.choice([b"", *PIECES, data[other : other + 30]])
        data = data[:at] + piece + data[at + chance.choice([0, 1, 5, 40]) :]
    return data


@pytest.fixture
def notes(tmp_path):
    return commit(write(tmp_path / "notes", NOTES))


@pytest.mark.parametrize("path", list(filter(has_settings, PROJECT)))
def test_settings_are_read_however_they_are_saved_or_broken(path):
    chance, data = random.Random(path), PROJECT[path].encode()
    assert not list(loosened({path: (data, b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))}))
    for broken in (mangled(data, chance) for _ in range(60)):
        assert not list(loosened({path: (broken, broken)}))
        assert {one.path for one in loosened({path: (data, broken)})} <= {path}


def test_broken_source_and_tests_are_read_and_other_line_endings_change_nothing(tmp_path):
    chance, paths = random.Random(1), [path for path in PROJECT if path.endswith((".py", ".ts"))]
    saved = read(tmp_path / "saved", [(p, "\ufeff" + PROJECT[p].replace("\n", "\r\n")) for p in paths])
    assert (codes(saved), saved.definitions.changed, list(interfaces.takeovers(saved.definitions))) == (
        [],
        [],
        [],
    )
    for number in range(25):
        edits = [(path, mangled(PROJECT[path].encode(), chance).decode("latin-1")) for path in paths]
        reading = read(tmp_path / str(number), edits)
        assert all(codes(reading)) and all(words for _, words in interfaces.takeovers(reading.definitions))


def test_a_mangled_event_is_refused_or_answered_and_never_blocks(notes):
    chance, event = random.Random(2), json.dumps({"cwd": str(notes), "session_id": "one"}).encode()
    odd = [json.dumps({"cwd": cwd}).encode() for cwd in (None, 1, [], "\0", "\ud800", f"{notes}/{'a' * 300}")]
    for given in (b"", b"[" * 100_000, *odd, *(mangled(event, chance) for _ in range(40))):
        with contextlib.suppress(InputError):
            assert "decision" not in answer(given, str(notes), {})
    assert answer(b"\xef\xbb\xbf" + event, None, {}) == {}


def test_a_mangled_patch_is_refused_or_read_and_writes_nothing(notes):
    chance, before = random.Random(3), picture(notes)
    patch = b"diff --git a/notes.md b/notes.md\n--- a/notes.md\n+++ b/notes.md\n@@ -1,2 +1,2 @@\n One\n-Two\n+Three\n"
    with sides_of(notes, CheckOptions(patch=b"\xef\xbb\xbf" + patch.replace(b"\n", b"\r\n"))) as sides:
        assert [edit.content for edit in sides.change.edits] == [b"One\nThree\n"]
    for given in (b"", patch.replace(b"/notes", b"/../notes"), *(mangled(patch, chance) for _ in range(40))):
        with contextlib.suppress(InputError), sides_of(notes, CheckOptions(patch=given)) as sides:
            assert not any(".." in path.split("/") for path in sides.change.paths)
    assert picture(notes) == before


def test_a_folder_with_no_history_to_compare_with_names_the_way_out(notes, tmp_path):
    git(write(tmp_path / "new", NOTES), "init", "--quiet")
    git(notes, "switch", "--quiet", "--create", "work")
    commit(write(notes, {"notes.md": "Three\n"}))
    git(tmp_path, "clone", "--quiet", "--depth=1", "--no-single-branch", notes.as_uri(), "shallow")
    for folder, words in (("new", "no Git commit"), ("shallow", "--unshallow"), ("nowhere", "not a folder")):
        with pytest.raises(InputError, match=words):
            prc.check(tmp_path / folder, base="origin/main")


def test_a_conflict_that_is_left_is_named(notes):
    git(notes, "switch", "--quiet", "--create", "work")
    commit(write(notes, {"notes.md": "Three\n"}))
    git(notes, "switch", "--quiet", "main")
    commit(write(notes, {"notes.md": "Four\n"}))
    with pytest.raises(AssertionError):
        git(notes, "merge", "work")
    (objection,) = objections(prc.check(notes))
    assert "A merge conflict is unresolved at notes.md:1" in objection.text


def test_binary_files_a_bom_and_crlf_do_not_hide_a_difference(shop):
    for path, text in {"shop/text.py": SOURCE, "tests/test_text.py": TESTS}.items():
        (shop / path).write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    (shop / "logo.png").write_bytes(bytes(range(256)))
    source = commit(shop) / "shop/text.py"
    (shop / "logo.png").write_bytes(bytes(range(255)))
    source.write_bytes(source.read_bytes().replace(b"key[len(prefix):]", b"key.replace(prefix, '')"))
    run = prc.check(shop)
    assert told(run) == ["behaviour_changed"] and objections(run)[0].example


def has_a_sandbox(process):
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if f"(bwrap) S {process.pid} " in status.read_text():
                return True
    return False


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_check_that_is_killed_leaves_the_project_and_the_next_check_alone(shop, number):
    slow = "import time\n\n\ndef test_slow():\n    time.sleep(600)\n"
    before = picture(write(shop, {"tests/test_slow.py": slow}))
    with subprocess.Popen(command("check", shop), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not has_a_sandbox(process):
            time.sleep(0.02)
        process.send_signal(number)
        _, errors = process.communicate()
    assert process.returncode not in (0, 8) and b"Traceback" not in errors
    assert picture(shop) == before
    (shop / "tests/test_slow.py").unlink()
    assert run_prc("check", shop).returncode == 0
