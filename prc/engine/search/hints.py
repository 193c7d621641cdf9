"""The culprits of recent runs, which spare the next one its search. Each is confirmed before it counts."""

import json
from pathlib import Path

from prc.errors import PrcError
from prc.model.verdict import Verdict
from prc.records import store

_RUNS = 5  # a run of one file, or of a chosen subset, says nothing of the other findings


def last_culprits(state_folder: Path, project: Path) -> dict[str, Verdict]:
    """By finding ID, the latest verdicts that named broken tests."""
    latest: dict[str, Verdict | None] = {}
    for run in store.listed(state_folder, project)[-_RUNS:]:
        latest |= _culprits(run)
    return {name: verdict for name, verdict in latest.items() if verdict}


def _culprits(run: Path) -> dict[str, Verdict | None]:
    """None for a fix that has passed. A record that cannot be read gives no hint."""
    try:
        return {
            name: None
            if was is None
            else Verdict(
                "fail", was["code"], was["reason"], (), tuple(was["tests"]), was["gate"], fails_alone=True
            )
            for fix in json.loads(store.read_record(run / store.RECORD))["fixes"]
            if (was := fix.get("verdict")) is None or (fix["status"] == "rejected" and was["tests"])
            for name in fix["finding_ids"]
        }
    except (PrcError, OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}
