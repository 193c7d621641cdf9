"""Bounding the state folder: an old run keeps the inventory of each candidate, and not its files.

That is all that `verify` and `apply` need of a candidate, since the changed files are stored by digest.
"""

import contextlib
import json
import re
import time
from pathlib import Path

from prc import inputs, scratch
from prc.errors import PrcError, VerificationError
from prc.model.tree import Entry, Inventory
from prc.records import store
from prc.records.state import write_whole
from prc.tree.readers import Readers
from prc.tree.snapshot import digest_of, take_copy

KEPT_RUNS, KEPT_DAYS = 3, 30
_CANDIDATE = re.compile(r"attempt-\d{3,}")
_INVENTORY, _DROPPED = ".inventory", ".dropped"


def drop_old_candidates(state: Path, project: Path, readers: Readers | None = None) -> None:
    """Leave those of the project's latest runs that have any, and of no project's runs from long ago.

    A run in a folder that the operator named is theirs. Whatever fails here is tried again after the next run.
    """
    oldest = time.strftime("%Y%m%d", time.gmtime(time.time() - KEPT_DAYS * 86_400))
    own = [run for run in store.listed(state, project) if _copies(run)]
    for run in {*own[:-KEPT_RUNS], *(run for run in store.entries(state) if run.name < oldest)}:
        with contextlib.suppress(OSError, PrcError), scratch.locked(run, wait=False):
            if store.is_finished(run):
                drop_candidates(run, readers)


def drop_candidates(run: Path, readers: Readers | None = None) -> None:
    """Replace each candidate in a run's folder with its inventory."""
    for folder in _copies(run):
        _drop(folder, readers)


def _copies(run: Path) -> list[Path]:
    folders = [] if run.is_symlink() else sorted(run.glob("attempt-*"))
    return [f for f in folders if f.suffix in ("", _DROPPED) and _CANDIDATE.fullmatch(f.stem)]


def _drop(folder: Path, readers: Readers | None) -> None:
    """It is renamed first, so that a kill cannot leave half a candidate under its name."""
    if not folder.suffix:
        entries = take_copy(folder, None, readers).inventory.entries
        write_whole(folder.with_suffix(_INVENTORY), json.dumps(entries).encode())
    scratch.remove(folder.rename(folder.with_suffix(_DROPPED)))


def saved_inventory(candidate: Path) -> Inventory:
    """What a dropped candidate held. The caller must compare its digest with the record's."""
    file = Path(f"{candidate}{_INVENTORY}")
    if not file.is_file():
        raise VerificationError(f"the candidate {candidate} is missing")
    rows = inputs.parse_json(store.read_record(file), str(file))
    try:
        entries = {path: Entry(*row) for path, row in rows.items()}
        return Inventory(digest_of(entries), entries, {})
    except (AttributeError, TypeError) as error:
        raise VerificationError(f"{file} is damaged") from error
