"""Where runs are kept, and reading them back.

A run's folder holds `record.json`, `diffs/`, `files/` (the bytes of changed files, by digest),
`logs/` and, unless they were put elsewhere, its candidates. It can be moved as a whole.
"""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from prc import inputs
from prc.errors import InputError, VerificationError
from prc.model.change import Change, content_of, sha256
from prc.model.run import Candidate, Fix, Run
from prc.model.tree import Tree
from prc.paths import is_normal
from prc.records.codec import from_data

RECORD = "record.json"
CANDIDATE_RECORD = "candidate.json"
RECEIPT = "receipt.cose"
DIFFS = "diffs"
EXAMPLES = "examples"
FILES = "files"
LOGS = "logs"
MAX_RECORD_BYTES = 1024 * inputs.MIB
_ENTRY = r"\d{8}T\d{6}\.\d{6}-[0-9a-f]{4}"
_SCHEMA = "remediation-run"

RunReference = Run | str | os.PathLike[str] | None


def name_of_project(project: Path) -> str:
    """What a project is called in the state folder."""
    readable = re.sub(r"[^A-Za-z0-9_.]+", "-", project.name)[:40]
    return f"{readable}-{sha256(bytes(project))[:10]}"


def runs_folder(state: Path, project: Path) -> Path:
    """The folder that lists a project's runs, each as a folder or as a link to one."""
    return state / "runs" / name_of_project(project)


def options_file(state: Path, run_id: str) -> Path:
    """Where the options of one of this user's runs are kept."""
    return state / "options" / f"{run_id}.json"


def baselines_folder(state: Path, project: Path | None) -> Path:
    """Where the last test runs on the files of a project, or of all, are kept."""
    return state / "baselines" / (name_of_project(project) if project else "")


def new_entry(state: Path, project: Path) -> Path:
    """The path for a new run in that list. Names sort by time."""
    seconds, fraction = divmod(time.time_ns() // 1000, 10**6)
    stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(seconds))
    return runs_folder(state, project) / f"{stamp}.{fraction:06}-{os.urandom(2).hex()}"


def entries(state: Path, project: Path | None = None) -> list[Path]:
    """All that `new_entry` named for a project, or for any: finished, in progress, or left by a kill."""
    return sorted(entry for entry in _everything(state, project) if re.fullmatch(_ENTRY, entry.name))


def listed(state: Path, project: Path | None = None) -> list[Path]:
    """The finished runs of a project, or of all, oldest first."""
    return sorted(filter(is_finished, _everything(state, project)), key=lambda entry: entry.name)


def _everything(state: Path, project: Path | None) -> Iterator[Path]:
    return runs_folder(state, project).glob("*") if project else (state / "runs").glob("*/*")


def is_finished(folder: Path) -> bool:
    """Whether a folder holds a run's record, which is written last."""
    return (folder / RECORD).is_file()


def looks_like_id(word: str) -> bool:
    """Whether a word could be a run's ID, or enough of its start."""
    return bool(re.fullmatch(r"[0-9a-fA-F]{4,64}", word))


def locate(state: Path, reference: RunReference, project: Path) -> Path:
    """The folder of a run, given the run, its ID or the start of that, its folder or a JSON record.

    With no reference it is the latest run of `project`, or of the nearest folder above it that has one.
    """
    if isinstance(reference, Run):
        return reference.folder
    if reference is None:
        project = project.resolve()
        for folder in (project, *project.parents):
            if runs := listed(state, folder):
                return runs[-1].resolve()
        raise InputError(f"{project} has no run yet. Make one with `prc fix`, or name a run's ID or folder")
    path = Path(reference)
    if is_finished(path):
        return path.resolve()
    if path.name in (RECORD, CANDIDATE_RECORD) and is_finished(path.parent):
        return path.parent.resolve()
    if path.is_file():
        return _folder_of_copy(state, path)
    if not looks_like_id(str(reference)):
        raise InputError(f"{reference} is not a run's ID, folder or record. `prc runs` lists the runs")
    return _folder_of_id(state, str(reference).lower())


def _folder_of_id(state: Path, start: str) -> Path:
    found = [entry for entry in listed(state) if id_at(entry).startswith(start)]
    if len(found) != 1:
        how = "more than one run has" if found else "no run has"
        raise InputError(f"{how} an ID that starts with {start}. `prc runs` lists the runs")
    return found[0].resolve()


def id_at(folder: Path) -> str:
    """The ID that the record in a folder claims, without loading it."""
    with (folder / RECORD).open("rb") as file:
        claim = re.search(rb'"run_id": "([0-9a-f]{64})"', file.read(200))
    return claim[1].decode() if claim else ""


def _folder_of_copy(state: Path, path: Path) -> Path:
    """Find the run whose record `--format json` printed into this file."""
    data = _read_json(path)
    if isinstance(data, dict):
        name = CANDIDATE_RECORD if "candidate_id" in data else RECORD
        for folder in (path.parent, Path(str(data.get("candidate_root"))), *reversed(listed(state))):
            fits = (folder / name).is_file() and (name != RECORD or id_at(folder) == data.get("run_id"))
            if fits and _read_json(folder / name) == data:
                return folder.resolve()
    raise VerificationError(
        f"{path} is not the record of any stored run: it was edited, or the run was moved or cleaned. "
        "Name the run's folder instead"
    )


def read_record(file: Path) -> bytes:
    """The bytes of a record."""
    return inputs.read_bytes(file, "record", MAX_RECORD_BYTES)


def _read_json(path: Path) -> object:
    return inputs.parse_json(read_record(path), str(path))


def load(folder: Path) -> Run:
    """The run in a folder, checked against its schema. `prc.verify` checks the rest."""
    return structured(_read_json(folder / RECORD), folder)


def structured(data: object, folder: Path) -> Run:
    """The run whose record holds this JSON data."""
    if not _plainly_valid(data) and (violation := inputs.violation(data, _SCHEMA)):
        raise VerificationError(
            f"{folder / RECORD} is not a record that this version of prc reads: {violation}"
        )
    return evolve(from_data(data, Run), folder=folder)


def _plainly_valid(data: object) -> bool:
    """Ask a compiled validator first: the one that words the errors takes seconds on a large record."""
    import jsonschema_rs

    try:
        return jsonschema_rs.Draft202012Validator(inputs.schema(_SCHEMA)).is_valid(data)
    except ValueError:  # it cannot read a key that is not Unicode, such as a Latin-1 file name
        return False


def candidate_folder(run: Run, candidate: Candidate) -> Path:
    """Where a candidate lies now: in the run's folder, wherever that is, unless it was put elsewhere."""
    path = Path(candidate.candidate_path)
    return run.folder / path.name if path.parent == Path(run.candidate_root) else path


def files_of(base: Tree, change: Change) -> dict[str, bytes]:
    """What a run's folder must hold to deliver an accepted change: both sides of its files, by name."""
    old = [*(edit.path for edit in change.edits if edit.old_sha256), *change.deleted]
    sides = [*(edit.content for edit in change.edits), *(content_of(base, path) for path in old)]
    return {f"{FILES}/{sha256(data)}": data for data in sides}


def file_bytes(run: Run, digest: str) -> bytes:
    """One side of a file whose bytes an accepted candidate changed. An absent side is empty."""
    return _stored(run, f"{FILES}/{digest}", digest) if digest else b""


def diff_of(run: Run, fix: Fix) -> bytes:
    """The diff of one fix against the base of its attempt."""
    return _stored(run, fix.diff_path, fix.diff_sha256)


def _stored(run: Run, path: str, digest: str) -> bytes:
    file = run.folder / path
    if not is_normal(path) or not file.is_file():
        raise VerificationError(f"{file} is missing from the run's folder")
    data = inputs.read_bytes(file, "stored file", MAX_RECORD_BYTES)
    if sha256(data) != digest:
        raise VerificationError(f"{file} does not have the digest that the record gives it")
    return data
