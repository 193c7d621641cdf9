"""How two trees differ, file by file, and what that costs."""

from collections.abc import Iterable

from prc.diffs import changed_lines
from prc.model.change import content_of
from prc.model.run import FileChange
from prc.model.tree import Entry, Tree
from prc.paths import parents_of

_ABSENT = Entry("file", 0, 0, "")


def file_changes(base: Tree, after: Tree, paths: Iterable[str]) -> tuple[FileChange, ...]:
    """The changes at these paths, leaving out folders."""
    changes = []
    for path in paths:
        old, new = (tree.inventory.entries.get(path, _ABSENT) for tree in (base, after))
        if old == new or {old.kind, new.kind} & {"folder"}:
            continue
        same = old.sha256 == new.sha256
        added, removed = (0, 0) if same else changed_lines(content_of(base, path), content_of(after, path))
        emptied = [parent for parent in parents_of(path) if parent not in after.inventory.entries]
        changes.append(
            FileChange(
                path=path,
                kind="added" if old is _ABSENT else "deleted" if new is _ABSENT else "modified",
                before_sha256=old.sha256,
                after_sha256=new.sha256,
                before_mode=old.mode,
                after_mode=new.mode,
                added_lines=added,
                removed_lines=removed,
                emptied_folders={folder: base.inventory.entries[folder].mode for folder in emptied} or None,
            )
        )
    return tuple(changes)


def cost_of(changes: Iterable[FileChange]) -> dict[str, int]:
    """What changes spend of each limit, by its name."""
    lines = [change.added_lines + change.removed_lines for change in changes]
    return {"max_files": len(lines), "max_changed_lines": sum(lines)}
