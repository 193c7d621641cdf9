import os
import socket
import stat
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prc.errors import InputError, SourceChangedError, UnavailableError
from prc.model.change import Change
from prc.tree import files, snapshot, walk
from prc.tree.copy import write_copy
from tests.support import commit, git, picture, run_prc, tree_of, write


def paths(root):
    return set(snapshot.take(root).inventory.entries)


def copied(root, destination):
    tree = snapshot.take(root)
    write_copy(tree, Change(()), destination)
    assert snapshot.take_copy(destination, tree.inventory).inventory.digest == tree.inventory.digest
    return destination


def test_git_ignored_files_stay_out_and_tracked_ones_are_always_in(tmp_path):
    root = commit(write(tmp_path / "p", {"kept.log": "", "node_modules/pinned/a.js": "", "a.py": ""}))
    write(root, {".gitignore": "*.log\n.env\nout/\n", ".env": "KEY=1", "new.log": "", "out/a": ""})
    write(root, {"node_modules/other/b.js": "", "new/deep/.env": "", "new/deep/work.py": ""})
    (root / "empty/inner").mkdir(parents=True)
    assert paths(root) == {
        *("kept.log", "a.py", ".gitignore", "empty", "empty/inner", "new", "new/deep", "new/deep/work.py"),
        *("node_modules", "node_modules/pinned", "node_modules/pinned/a.js"),
    }


def test_without_git_only_dependencies_and_caches_stay_out(tmp_path):
    layout = [".env", "__pycache__/a.pyc", "venv/pyvenv.cfg", "lib/venv/__init__.py", "build/make.py"]
    root = write(tmp_path / "p", dict.fromkeys([*layout, "x/pom.xml", "x/target/A.class"], ""))
    found = set(snapshot.take(root).inventory.files())
    assert found == {".env", "lib/venv/__init__.py", "build/make.py", "x/pom.xml"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_without_git_an_ignored_file_never_reaches_the_state_folder(tmp_path, encoding):
    root = write(
        tmp_path / "p", {".gitignore": ".env\r\n".encode(encoding), ".env": "KEY=1", "a.py": "a = 1"}
    )
    run_prc("fix", "--profile", "prc/hygiene", cwd=root)
    kept = {file.name for file in Path(os.environ["PRC_STATE_DIR"]).rglob("*")}
    assert "a.py" in kept and ".env" not in kept


def test_without_git_the_same_files_are_ignored_as_with_it(tmp_path):
    files = dict.fromkeys(
        [".env", "a.log", "d/.env", "d/a.log", "d/e/f/k1", "out/a", "d/out", "#x", "s "], ""
    )
    plain, tracked = write(tmp_path / "plain", files), write(commit(write(tmp_path / "git", {})), files)
    rules = [
        ".env",
        "/.env",
        "*.log",
        "!a.log",
        "out/",
        "e/",
        "d/**",
        "!d/e",
        "**/f",
        "k[[:digit:]]",
        "*",
        "!*/",
    ]
    lines = st.lists(st.sampled_from([*rules, "#x", "\\#x", "s\\ ", "out  ", "d/*/f", ".ENV"]), max_size=4)

    @settings(max_examples=60)
    @given(lines, lines)
    def agree(top, inner):
        for root in (plain, tracked):
            write(root, {".gitignore": "\n".join(top), "d/.gitignore": "\n".join(inner)})
        kept = git(tracked, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
        assert set(snapshot.take(plain).inventory.files()) == set(kept)

    agree()


def test_worktrees_and_submodules_bring_their_own_ignore_rules_and_no_git_pointer(tmp_path):
    library = commit(write(tmp_path / "library", {"l.py": "", ".gitignore": "secret\n"}))
    main = commit(write(tmp_path / "main", {"a.py": ""}))
    git(main, "worktree", "add", "--quiet", str(tmp_path / "work"))
    root = tmp_path / "work"
    git(root, "submodule", "--quiet", "add", str(library), "sub")
    write(root, {"sub/secret": "", "stray/.git": "gitdir: /nowhere\n", "stray/s.py": ""})
    assert paths(root) == {"a.py", ".gitmodules", "sub", "sub/l.py", "sub/.gitignore", "stray", "stray/s.py"}
    assert snapshot.take(root).inventory.git_commit == git(main, "rev-parse", "HEAD").strip()


def test_a_subfolder_follows_its_repository_unless_that_ignores_it(tmp_path):
    root = commit(write(tmp_path / "r", {".gitignore": "*.log\n/apart/\n", "pkg/a.py": ""}))
    write(root, {"pkg/x.log": "", "apart/b.py": "", "apart/y.log": ""})
    assert paths(root / "pkg") == {"a.py"}
    assert paths(root / "apart") == {"b.py", "y.log"}


def test_no_program_named_in_the_git_config_runs(tmp_path, monkeypatch):
    root = commit(write(tmp_path / "p", {"a.py": "", ".gitattributes": "* filter=x\n"}))
    hook = write(tmp_path, {"hook": (f"#!/bin/sh\ntouch {tmp_path}/ran\n", 0o755)}) / "hook"
    for key in ("core.fsmonitor", "core.pager", "filter.x.clean", "core.sshCommand"):
        git(root, "config", key, str(hook))
    write(root, {"a.py": "changed"})
    (root / "empty").mkdir()
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    assert paths(root) == {"a.py", ".gitattributes", "empty"}
    assert not (tmp_path / "ran").exists()


def test_a_broken_repository_is_an_error_rather_than_a_copy_of_its_secrets(tmp_path):
    with pytest.raises(UnavailableError, match="cannot tell which are ignored"):
        snapshot.take(write(tmp_path / "p", {".git": "gitdir: /nowhere\n", ".env": ""}))


def test_links_special_files_and_odd_names(tmp_path, monkeypatch):
    root = write(tmp_path / "p", {"README.md": "x", "docs/-a b\n\x1b[0m.py": "", "é.py": ""})
    for name, text in (("self", "."), ("gone", "missing"), ("docs/r", "../README.md"), ("out", "/etc")):
        (root / name).symlink_to(text)
    os.link(root / "README.md", root / "twin.md")
    expected = picture(root)
    os.mkfifo(root / "events")
    monkeypatch.chdir(root)
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("agent")
    assert snapshot.take(root).inventory.omitted == {walk.SPECIAL: ("agent", "events")}
    assert picture(copied(root, tmp_path / "copy")) == expected
    assert (tmp_path / "copy/twin.md").stat().st_nlink == 1


@pytest.mark.parametrize("umask", [0o000, 0o077, 0o777])
def test_a_copy_has_all_twelve_mode_bits_whatever_the_umask_and_the_parent(tmp_path, umask):
    root = write(tmp_path / "p", {"run.sh": ("", 0o2775), "d/a": ("", 0o666), "d/b": ("", 0o400)})
    parent = write(tmp_path / "parent", {})
    parent.chmod(0o2775)
    os.umask(umask)
    assert picture(copied(root, parent / "copy")) == picture(root)
    assert stat.S_IMODE((parent / "copy").stat().st_mode) == 0o700


def test_large_trees_go_through_reader_processes_with_the_same_result(tmp_path, monkeypatch):
    root = write(tmp_path / "p", {f"d{n % 7}/f{n}.py": str(n) + "\n" * (n % 2) for n in range(1000)})
    shared = snapshot.take(root).inventory
    assert picture(copied(root, tmp_path / "copy")) == picture(root)
    monkeypatch.setattr("prc.tree.readers._IN_PROCESS_BATCHES", 10**6)
    assert snapshot.take(root).inventory == shared


def test_a_file_read_in_pieces_has_the_same_digest(tmp_path, monkeypatch):
    whole = tree_of(tmp_path / "p", {"big": b"0123456789\n" * 100})
    monkeypatch.setattr(files, "WHOLE_FILE_BYTES", 64)
    assert snapshot.take(whole.root).inventory.digest == whole.inventory.digest
    assert picture(copied(whole.root, tmp_path / "copy")) == picture(whole.root)


def test_changes_are_found_from_bytes_and_not_from_times_or_sizes(tmp_path):
    root = commit(write(tmp_path / "p", {"a.py": "V=1\n", "b.py": "", ".gitignore": "*.swp\n"}))
    tree, before = snapshot.take(root), (root / "a.py").stat()
    write(root, {".a.py.swp": "", "__pycache__/a.pyc": ""})
    assert snapshot.changes_since(tree) == []
    write(root, {"a.py": "V=2\n", "c.py": ""})
    os.utime(root / "a.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    (root / "b.py").unlink()
    assert snapshot.changes_since(tree) == ["a.py", "b.py", "c.py"]
    with pytest.raises(SourceChangedError):
        tree.read("a.py")


def test_too_many_entries_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(walk, "MAX_ENTRIES", 2)
    with pytest.raises(InputError, match="point prc at one project"):
        tree_of(tmp_path / "p", dict.fromkeys("abc", ""))


def test_read_only_files_and_folders_without_privileges(tmp_path):
    root = write(tmp_path / "p", {"pkg/sub/bad.py": ("x = 1", 0o444), "pkg/ok.py": ("", 0o444)})
    for folder in ("pkg/sub", "pkg"):
        (root / folder).chmod(0o555)
    done = run_prc("remediate", root, "--candidate-dir", tmp_path / "c", unprivileged=True)
    assert done.returncode == 0, done.stderr
    assert picture(tmp_path / "c") == picture(root) | {"pkg/sub/bad.py": (stat.S_IFREG | 0o444, b"x = 1\n")}


def test_an_unreadable_file_is_named(tmp_path):
    done = run_prc("fix", write(tmp_path / "p", {"locked.py": ("x", 0o000)}), unprivileged=True)
    assert done.returncode == 3
    assert "locked.py: Permission denied. Make it readable" in done.stderr
