"""A change that deletes: in memory, on the disk, and under the raw-tree audit."""

from types import SimpleNamespace

import pytest

from prc.gates.anti_gaming.change import audit
from prc.gates.integrity import raw_tree
from prc.model.change import Change, Chmod, delete, rewrite
from prc.tree.copy import write_copy
from prc.tree.measure import cost_of, file_changes
from prc.tree.overlay import Overlay
from prc.tree.snapshot import take_copy
from prc.tree.workbench import Workbench
from tests.support import picture, tree_of

FILES = {"old/deep/a.py": "1\n2\n", "pkg/b.py": "", "pkg/c.py": "", "moved/d.py": "", "tests/test_a.py": ""}


@pytest.fixture
def base(tmp_path):
    return tree_of(tmp_path / "base", FILES)


def written(base, change):
    write_copy(base, change, base.root.parent / "copy")
    return take_copy(base.root.parent / "copy", base.inventory)


def test_the_overlay_and_the_copy_agree_and_no_emptied_folder_is_left(base):
    deletions = [delete(base, path) for path in ("old/deep/a.py", "pkg/b.py", "moved/d.py")]
    private = Chmod("pkg/c.py", base.inventory.entries["pkg/c.py"].sha256, 0o600)
    change = Change([*deletions, private, rewrite(base, "moved/e.py", b"")])
    copy = written(base, change)
    assert copy.inventory.entries == Overlay(base, change).inventory.entries
    assert set(picture(copy.root)) == {"pkg", "pkg/c.py", "moved", "moved/e.py", "tests", "tests/test_a.py"}
    assert cost_of(file_changes(base, copy, change.paths)) == {"max_files": 5, "max_changed_lines": 2}


def test_a_workbench_brings_a_deleted_file_back(base):
    with Workbench(base) as bench:
        assert not (bench.show(Change([delete(base, "pkg/b.py")])).root / "pkg/b.py").exists()
        assert picture(bench.show(Change(())).root) == picture(base.root)


@pytest.mark.parametrize(
    ("declared", "allowed", "outcome"),
    [("deletion", True, "pass"), ("deletion", False, "fail"), ("edit", True, "fail")],
)
def test_the_audit_passes_only_a_contracted_deletion(base, declared, allowed, outcome):
    path = "old/deep/a.py"
    case = SimpleNamespace(
        base=base,
        candidate=written(base, Change([delete(base, path)])),
        change=Change([delete(base, path) if declared == "deletion" else rewrite(base, path, b"")]),
        contract=SimpleNamespace(allowed_paths=[path] * allowed),
    )
    assert raw_tree(case).outcome == outcome


def test_a_fix_may_not_delete_a_test(base):
    assert [r.code for r in audit(base, Change([delete(base, "tests/test_a.py")]))] == [
        "existing_test_edited"
    ]
