"""The options of a run, kept so that some of its fixes can be proved again on the same terms.

Options name commands and grant access. So they stay in the user's state folder, and are never in a run's
folder or record, which may come from elsewhere. Secrets, consent and objects are not kept: only their names are.
"""

import contextlib
import json
import os
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from attrs import Attribute, fields, fields_dict

from prc import inputs
from prc.engine.subset import Subset
from prc.errors import InputError
from prc.model.flags import flag_of
from prc.model.options import FixOptions
from prc.model.run import Run
from prc.records import store
from prc.records.state import state_folder, write_whole
from prc.secrets import redact
from prc.text import listing

_OF_ONE_CALL = ("progress", "cancel", "state_dir", "candidate_root", "sign_key")
_PLACES = ("FILE", "DIR", "VENV")


def save(state: Path, run_id: str, options: FixOptions) -> None:
    """The run is whole without them, so a failure to write is no error."""
    given = {f: getattr(options, f.name) for f in fields(FixOptions) if f.name not in _OF_ONE_CALL}
    given = {
        field: value for field, value in given.items() if (value or field.default) and value != field.default
    }
    kept = {field.name: _storable(field, value) for field, value in given.items()}
    with contextlib.suppress(OSError):
        write_whole(store.options_file(state, run_id), json.dumps(kept).encode())


def restored(run: Run, subset: Subset, given: Mapping[str, Any], unused: Collection[str]) -> dict[str, Any]:
    """The run's options under those that are given now. Raises unless that is all that the proof needs."""
    file = store.options_file(state_folder(given.get("state_dir")), run.run_id)
    command = shlex.join(["prc", "prove", run.run_id[:12], *subset.arguments])
    if not file.is_file():
        if given.keys() <= {*_OF_ONE_CALL} and run.work != "profile":
            raise InputError(
                f"your state folder does not have this run's options. Add them to `{command}`, and apply that run"
            )
        return dict(given)
    kept = inputs.parse_json(store.read_record(file), str(file))
    if not isinstance(kept, dict) or not kept.keys() <= fields_dict(FixOptions).keys():
        raise InputError(f"{file} is damaged, or from another version of prc; make a new run")
    kept = {name: value for name, value in kept.items() if name not in unused}
    if missing := [flag_of(name) for name, value in kept.items() if value is None and name not in given]:
        raise InputError(
            f"the run had {listing(missing, 9)}, which prc does not keep. Add that to `{command}`, and apply that run"
        )
    return kept | dict(given)


def _storable(field: "Attribute[Any]", value: Any) -> Any:
    """The value as JSON data that means the same in any folder, or None if it is not to be kept."""
    metavar = field.metadata["flag"].metavar if "flag" in field.metadata else None
    if metavar is None or field.name == "allow_remote_source_processing":
        return None
    if isinstance(value, bool | int | float):
        return value
    words = [
        os.fspath(w) if isinstance(w, os.PathLike) else shlex.join(w) if isinstance(w, tuple) else w
        for w in (value if isinstance(value, tuple) else [value])
    ]
    if not all(isinstance(word, str) for word in words) or redact(" ".join(words)) != " ".join(words):
        return None
    if metavar.startswith("NAME[=VALUE]") and any(word.partition("=")[2] for word in words):
        return None
    if metavar in _PLACES or field.name == "rules":
        words = list(map(_absolute, words))
    return words if isinstance(value, tuple) else words[0]


def _absolute(word: str) -> str:
    """A path that exists, alone or after `NAME=`. Any other word is a name."""
    name, equals, path = ("", "", word) if os.path.exists(word) else word.partition("=")
    return name + equals + os.path.abspath(path) if os.path.exists(path) else word
