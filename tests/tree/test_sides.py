"""Finding the change in a work tree."""

from prc.model.change import Chmod
from prc.tree.sides import since_commit, with_patch
from tests.support import commit, git, write

FILES = {"app/a.txt": "one\ntwo\n", "app/run.sh": "true\n", "app/gone/b.txt": "b\n", "other.txt": "x\n"}


def test_only_the_projects_own_folder_counts(tmp_path):
    root = commit(write(tmp_path, FILES | {".gitignore": "*.log\n"}))
    write(root, {"app/new.txt": "n\n", "app/x.log": "", "other.txt": "y\n", "app/run.sh": ("true\n", 0o755)})
    (root / "app/gone/b.txt").unlink()
    (root / "app/a.txt").chmod(0o664)
    with since_commit(root / "app", None) as sides:
        assert sides.change.paths == ("gone/b.txt", "new.txt", "run.sh")
        assert isinstance(sides.change.operations[2], Chmod)
        assert sides.base.read("gone/b.txt") == b"b\n" and not sides.base.inventory.has_file("new.txt")


def test_line_endings_that_git_converts_are_no_change(tmp_path):
    root = commit(write(tmp_path, FILES))
    write(root, {"app/a.txt": "one\r\nthree\r\n", "other.txt": "x\r\n"})
    with since_commit(root, None) as sides:
        assert sides.change.paths == ("app/a.txt", "other.txt")
    git(root, "config", "core.autocrlf", "true")
    with since_commit(root, None) as sides:
        assert sides.change.paths == ("app/a.txt",)
        assert sides.base.read("app/a.txt") == b"one\r\ntwo\r\n"


def test_a_sparse_checkout_deletes_nothing(tmp_path):
    root = commit(write(tmp_path, FILES))
    git(root, "sparse-checkout", "set", "elsewhere")
    with since_commit(root, None) as sides:
        assert not sides.change.operations and not (root / "app").exists()


def test_links_and_swaps_are_named_and_not_judged(tmp_path):
    (write(tmp_path, FILES) / "same").symlink_to("./app/")
    root = commit(tmp_path)
    (root / "link").symlink_to("other.txt")
    (root / "other.txt").unlink()
    write(root, {"other.txt/inner": "i\n"})
    with since_commit(root, None) as sides:
        assert (sides.change.paths, sides.unjudged) == ((), ("link", "other.txt", "other.txt/inner"))


def test_a_patch_needs_no_repository_and_may_be_binary(tmp_path):
    root = commit(write(tmp_path / "made", FILES))
    git(write(root, {"picture": b"\0\1"}), "add", "picture")
    patch = git(root, "diff", "--binary", "HEAD").encode()
    with with_patch(write(tmp_path / "plain", FILES), patch) as sides:
        assert [(edit.path, edit.content) for edit in sides.change.edits] == [("picture", b"\0\1")]
