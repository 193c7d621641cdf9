"""The `scope` gate: which paths a change touches, judged before any folder exists."""

from collections.abc import Iterator

from prc.model.change import NEW_FILE_MODE, Chmod, Deletion, Edit, Operation, sha256
from prc.model.contract import Case
from prc.model.finding import Location
from prc.model.tree import Inventory
from prc.model.verdict import Verdict, combined, failed
from prc.paths import folded, is_normal, is_too_long, name_of, parents_of
from prc.policy.rules import Policy
from prc.text import plural
from prc.tree.walk import is_dependency_folder


def judge(policy: Policy, case: Case) -> Verdict:
    """Each edit is to a regular file that the contract allows and nothing protects."""
    if not case.change.operations:
        return failed("empty_change", "changes nothing")
    problems = [
        failed(code, f"{why}: {path}", Location(path)) for path, code, why in _violations(policy, case)
    ]
    return combined(problems, f"touches only {plural(len(case.change.paths), 'allowed file')}")


def _violations(policy: Policy, case: Case) -> Iterator[tuple[str, str, str]]:
    inventory, allowed = case.base.inventory, set(case.contract.allowed_paths)
    names: dict[str, str] = {}  # folded path -> path, of all that exists or has been added so far
    if any(edit.old_sha256 is None for edit in case.change.edits):
        names = {folded(path): path for path in inventory.entries}
    seen = set()
    for operation in case.change.operations:
        path = operation.path
        if not is_normal(path) or path in seen:
            yield path, "bad_path", "names a path twice, or one outside the project"
        elif policy.guards.protects(path) or policy.excluded.match(path):
            yield path, "protected_path", "touches a protected or excluded path"
        elif case.contract.remediation_class != "R1" and policy.sensitive.match(path):
            yield path, "sensitive_path", "touches a path that the config keeps for a human"
        elif path not in allowed:
            yield path, "outside_allowlist", "touches a path that the contract does not allow"
        elif isinstance(operation, Edit) and operation.old_sha256 is None:
            if problem := _new_problem(operation, case, names):
                yield path, *problem
        elif problem := _edit_problem(operation, inventory):
            yield path, *problem
        seen.add(path)


def _edit_problem(edit: Operation, inventory: Inventory) -> tuple[str, str] | None:
    entry = inventory.entries.get(edit.path)
    if entry is None or entry.kind != "file" or entry.sha256 != edit.old_sha256:
        return "stale_edit", "was written for other bytes than the base has"
    if isinstance(edit, Deletion):
        return None
    if edit.mode == entry.mode and (isinstance(edit, Chmod) or sha256(edit.content) == entry.sha256):
        return "empty_change", "leaves a file as it is"
    return None


def _new_problem(edit: Edit, case: Case, names: dict[str, str]) -> tuple[str, str] | None:
    inventory, parents = case.base.inventory, parents_of(edit.path)
    places = [*parents, edit.path]
    renamed = (
        inventory.entries[path].mode & 0o755 for path in case.change.deleted if path in inventory.entries
    )
    if edit.mode != NEW_FILE_MODE and edit.mode not in renamed:
        return "bad_new_file", "adds a file with another mode than 0644, or that of a file that it deletes"
    found = (tree.inventory.entries.get(parent) for tree in (case.base, case.candidate) for parent in parents)
    if edit.path in inventory.entries or any(entry and entry.kind != "folder" for entry in found):
        return "bad_path", "adds a file where something is, or below a link or a file"
    if any(is_too_long(name_of(place)) for place in places):
        return "bad_path", "adds a name that is too long for a file system"
    if any(names.setdefault(folded(place), place) != place for place in places):
        return "bad_path", "adds a name that differs from another only in letter case"
    left_out = {path for paths in inventory.omitted.values() for path in paths}
    if left_out.intersection(places) or any(is_dependency_folder(name_of(parent)) for parent in parents):
        return "excluded_path", "adds a file in a place that inventories leave out"
    return None
