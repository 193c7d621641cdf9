"""Real runs, and runs that a forger makes of them: any change at all, with every ID and link in order."""

import os
import shutil
import subprocess
import sys

from attrs import evolve

from prc import diffs, scratch
from prc.engine.api import fix
from prc.model.change import Change, Edit, content_of, delete, sha256
from prc.model.run import Span
from prc.records import store
from prc.records.codec import to_json
from prc.records.ids import change_id, sealed
from prc.records.linkage import contract_id, usage_of
from prc.tree import snapshot
from prc.tree.copy import write_copy
from prc.tree.measure import file_changes
from tests.support import REPOSITORY, write

UNTIDY = {
    "a.py": "a = 1",
    "pkg/b.py": ("b = 2", 0o755),
    "pkg/open.py": ("c = 3\n", 0o666),
    "fine.py": "d = 4\n",
}


def hygiene(root, files=UNTIDY, **options):
    """A real run, which ends lines and takes away write bits."""
    return fix(write(root, files), profile="prc/hygiene", **options)


def save(run):
    """Write the record with a fresh ID."""
    run = sealed(run, "run_id")
    (run.folder / store.RECORD).write_bytes(to_json(run))
    return run


def with_candidate(run, candidate):
    """The run with this as its only candidate, and everything that follows from that."""
    contract = evolve(
        candidate.contract, allowed_paths=tuple(c.path for c in candidate.changes), protected_paths=()
    )
    contract = evolve(contract, task_id=contract_id(contract))
    candidate = sealed(evolve(candidate, contract=contract), "candidate_id")
    before, after = contract.baseline_inventory_digest, candidate.candidate_inventory_digest
    attempt = evolve(
        run.attempts[0],
        task_id=contract.task_id,
        candidate_id=candidate.candidate_id,
        before_inventory_digest=before,
        after_inventory_digest=after,
    )
    final = evolve(run.final_run, inventory=evolve(run.final_run.inventory, digest=after))
    return evolve(
        run,
        protected_paths=(),
        attempts=(attempt,),
        candidates=(candidate,),
        usage=usage_of(1, (candidate,)),
        source_inventory_digest=before,
        final_inventory_digest=after,
        result_workspace=candidate.candidate_path,
        final_run=sealed(final, "run_id"),
    )


def forged(template, folder, source, files, base=None):
    """A run in `folder` that gives the project at `source` these files: {path: bytes, (bytes, mode) or None}."""
    base = base or snapshot.take(source)
    edits = []
    for path, value in files.items():
        old = base.inventory.entries.get(path)
        content, mode = value if isinstance(value, tuple) else (value, old.mode if old else 0o644)
        edits.append(delete(base, path) if value is None else Edit(path, old and old.sha256, content, mode))
    scratch.remove(folder)
    folder.mkdir()
    write_copy(base, Change(edits), folder / "attempt-001")
    after = snapshot.take_copy(folder / "attempt-001")
    changes = file_changes(base, after, sorted(files))
    fixes = []
    for number, change in enumerate(changes, 1):
        old, new = content_of(base, change.path), content_of(after, change.path)
        diff = diffs.between(change.path, old, new)
        write(
            folder, {f"files/{sha256(old)}": old, f"files/{sha256(new)}": new, f"diffs/{number}.diff": diff}
        )
        spans = (Span(change.path, 0, len(old), 0, len(new)),)
        named = {"number": number, "title": f"R{number} at {change.path}", "paths": (change.path,)}
        fixes.append(
            evolve(
                template.fixes[0],
                **named,
                spans=spans,
                diff_path=f"diffs/{number}.diff",
                diff_sha256=sha256(diff),
            )
        )
    first = template.candidates[0]
    candidate = evolve(
        first,
        candidate_path=str(after.root),
        changes=changes,
        change_id=change_id(Change(e for e in edits if e.path in {c.path for c in changes})),
        candidate_inventory_digest=after.inventory.digest,
        contract=evolve(first.contract, baseline_inventory_digest=base.inventory.digest),
    )
    run = evolve(template, folder=folder, candidate_root=str(folder), target=str(source), fixes=tuple(fixes))
    return save(with_candidate(run, candidate))


def moved(run, folder):
    """The run's folder somewhere else, and gone from where it was."""
    shutil.move(run.folder, folder)
    return folder


def python(code, *arguments, prefix=(), **options):
    """Start a program that can import prc and these tests."""
    argv = [*prefix, sys.executable, "-c", code, *map(str, arguments)]
    env = os.environ | {"PYTHONPATH": str(REPOSITORY)}
    return subprocess.Popen(
        argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )
