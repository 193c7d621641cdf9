"""Whether a stored run is what its record says. Nothing in its folder is trusted."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from prc import inputs
from prc.deliver.commits import fixes_by_candidate, partly, sides_of
from prc.errors import InputError, VerificationError
from prc.model.delivery import Verified
from prc.model.options import PathLike
from prc.model.run import Candidate, Fix, Run, Span
from prc.model.tree import Entry, Inventory
from prc.paths import is_normal, parents_of
from prc.records import store
from prc.records.codec import to_json
from prc.records.ids import content_id, record_id
from prc.records.linkage import broken_links
from prc.report.summary import grouped
from prc.text import listing
from prc.tree.readers import Readers
from prc.tree.retention import saved_inventory
from prc.tree.snapshot import differences, digest_of, take_copy
from prc.tree.walk import SPECIAL

_FOLDER_GUESSES = 64
_KINDS = {
    (True, True): "modified",
    (False, True): "added",
    (True, False): "deleted",
}  # by the sides that exist

Entries = Mapping[str, Entry]


class Checked(NamedTuple):
    """A run that passed, and the entries of the project as it found them, if it changed any."""

    run: Run
    verified: Verified
    baseline: Entries


def check(folder: Path, public_key: PathLike | None) -> Checked:
    """Raises `VerificationError`. The record is read once, so what is checked is what is used."""
    record = store.read_record(folder / store.RECORD)
    receipt = _receipt(folder, record, public_key)
    try:
        data = inputs.parse_json(record, str(folder / store.RECORD))
        run = store.structured(data, folder)
        _raise_for(folder, [*_wrong_ids(data), *broken_links(run)])
        _raise_for(folder, list(_wrong_files(run)))
        baseline = _candidates(run)
    except (InputError, UnicodeError) as error:  # the latter for a path that no file can have
        raise VerificationError(str(error)) from error
    verified = Verified(
        run_id=run.run_id, folder=str(folder), candidates=len(run.candidates), receipt=receipt
    )
    return Checked(run, verified, baseline)


def _raise_for(folder: Path, complaints: list[str]) -> None:
    if complaints:
        raise VerificationError(f"the run in {folder} is not as recorded: {'; '.join(complaints[:10])}")


def _receipt(
    folder: Path, record: bytes, public_key: PathLike | None
) -> Literal["valid", "unchecked", "absent"]:
    file = folder / store.RECEIPT
    if public_key is None and not file.exists():
        return "absent"
    from prc.records import receipts

    key = None if public_key is None else receipts.load_public_key(public_key)
    if not file.is_file():
        raise VerificationError(f"the run in {folder} has no receipt. Make the run with --sign-key")
    receipt = inputs.read_bytes(file, "receipt", inputs.MIB)
    receipts.check(key or receipts.named_key(receipt), record, receipt)
    return "valid" if key else "unchecked"


def _wrong_ids(data: Any) -> Iterator[str]:
    candidates = data["candidates"]
    test_runs = [
        *data.get("testing", {}).get("baselines", ()),
        *(c["verification"] for c in candidates if "verification" in c),
        *(further for c in candidates for further in c.get("further_verifications", ())),
    ]
    for name, field, records in (
        ("the record", "run_id", [data]),
        ("the final assessment", "run_id", [data["final_run"]]),
        ("a candidate", "candidate_id", candidates),
        ("a test run", "execution_id", test_runs),
        ("a provider call", "execution_id", data["provider_executions"]),
        ("a provider failure", "failure_id", data["provider_failures"]),
    ):
        if any(record.get(field) != record_id(record, field) for record in records):
            yield f"the {field} of {name} is not the ID of its content"


def _wrong_files(run: Run) -> Iterator[str]:
    for fix in run.fixes:
        store.diff_of(run, fix)
    for candidate, fixes in fixes_by_candidate(run):
        yield from _wrong_changes(run, candidate, fixes)
    file = run.folder / store.CANDIDATE_RECORD
    expected = to_json(run.candidate) if run.command != "fix" and run.candidate else None
    if (store.read_record(file) if file.is_file() else None) != expected:
        yield f"{store.CANDIDATE_RECORD} is not the record's candidate"


def _wrong_changes(run: Run, candidate: Candidate, fixes: list[Fix]) -> Iterator[str]:
    changes = candidate.changes
    rows = [[c.path, c.before_sha256 or None, c.after_sha256, c.after_mode] for c in changes]
    if content_id(rows) != candidate.change_id or len({c.path for c in changes}) < len(changes):
        yield f"the change_id of attempt {candidate.contract.attempt} is not the ID of its changes"
    spans = grouped((span for fix in fixes for span in fix.spans), lambda span: span.path)
    named = {path for fix in fixes for path in fix.paths}
    named -= {span.path for fix in fixes for span in fix.spans if span.path not in fix.paths}
    for change in changes:
        if not is_normal(change.path) or change.kind != _KINDS.get(
            (bool(change.before_sha256), bool(change.after_sha256))
        ):
            yield f"{change.path} is not a change that prc accepts"
        elif change.before_sha256 != change.after_sha256:
            before, after = sides_of(run, change)
            adds_up = change.kind == "deleted" or _add_up(before, after, spans.get(change.path, []))
            if not (change.path in named and adds_up):
                yield f"the fixes of {change.path} do not add up to its change"


def _add_up(before: bytes, after: bytes, spans: list[Span]) -> bool:
    try:
        return partly(before, after, spans) == after
    except ValueError:
        return False


def _candidates(run: Run) -> Entries:
    """Hash each candidate, and check that the accepted ones differ from their bases only as recorded."""
    baseline: Entries = {}
    base: Entries | None = None
    with Readers() as readers:
        for candidate, _ in fixes_by_candidate(run):
            entries = _inventory(run, candidate, readers).entries
            if base is None:
                base = baseline = _baseline(candidate, entries)
            if _changes_between(base, entries) != _recorded(candidate):
                raise VerificationError(
                    f"the candidate of attempt {candidate.contract.attempt} holds other changes than recorded"
                )
            base = entries
        for candidate in run.candidates:
            changed = any(v.gate == "candidate_unchanged" and v.outcome != "pass" for v in candidate.verdicts)
            if not (candidate.accepted or changed):
                _inventory(run, candidate, readers)
    return baseline


def _inventory(run: Run, candidate: Candidate, readers: Readers) -> Inventory:
    folder = store.candidate_folder(run, candidate)
    if folder.is_dir() and not folder.is_symlink():
        inventory = take_copy(folder, None, readers).inventory
    else:
        inventory = saved_inventory(folder)
    if inventory.digest != candidate.candidate_inventory_digest or inventory.omitted.get(SPECIAL):
        now = {path: (entry.sha256, entry.mode) for path, entry in inventory.entries.items()}
        known = [
            c.path for c in candidate.changes if now.get(c.path, ("", 0)) != (c.after_sha256, c.after_mode)
        ]
        raise VerificationError(
            f"the candidate {folder} no longer has the bytes and modes that were proved"
            + (f", at {listing(known)}" if known else "")
            + ". If the run was moved, pack it with tar and unpack it with `tar -xp`, which keeps modes"
        )
    return inventory


def _recorded(candidate: Candidate) -> dict[str, list[tuple[str, int, str] | None]]:
    return {
        c.path: [
            ("file", c.before_mode, c.before_sha256) if c.before_sha256 else None,
            ("file", c.after_mode, c.after_sha256) if c.after_sha256 else None,
        ]
        for c in candidate.changes
    }


def _changes_between(base: Entries, after: Entries) -> dict[str, list[tuple[str, int, str] | None]]:
    """Everything that differs, but for the folders that came or went with files."""
    paths = differences(base, after)
    above = {parent for path in paths for parent in parents_of(path)}
    return {
        path: [(e.kind, e.mode, e.sha256) if e else None for e in (base.get(path), after.get(path))]
        for path in paths
        if path not in above or (path in base and path in after)
    }


def _baseline(candidate: Candidate, entries: Entries) -> Entries:
    """The first candidate with its changes taken back, which must be what the run started from."""
    base = dict(entries)
    for change in candidate.changes:
        if not change.before_sha256:
            base.pop(change.path, None)
        elif (change.before_sha256, change.before_mode) != (change.after_sha256, change.after_mode):
            base[change.path] = Entry("file", change.before_mode, 0, change.before_sha256)
        for folder, mode in (change.emptied_folders or {}).items():
            if folder in parents_of(change.path):
                base.setdefault(folder, Entry("folder", mode, 0, ""))
    for new in _new_folders(candidate, base):
        guess = {path: entry for path, entry in base.items() if path not in new}
        if digest_of(guess) == candidate.contract.baseline_inventory_digest:
            return guess
    raise VerificationError("the first accepted candidate holds other changes than recorded")


def _new_folders(candidate: Candidate, base: Entries) -> Iterator[set[str]]:
    """A folder that holds only new files is new, or was empty. The record does not say which."""
    above = {parent for c in candidate.changes if not c.before_sha256 for parent in parents_of(c.path)}
    if above:
        above -= {parent for path in base if path not in above for parent in parents_of(path)}
    were_empty = (kept for n in range(len(above)) for kept in itertools.combinations(sorted(above), n))
    yield from (above.difference(kept) for kept in itertools.islice(were_empty, _FOLDER_GUESSES))
    yield set()
