"""The culprits of the last run, which spare the next one its search. Each is confirmed before it counts."""

import json
from pathlib import Path

from prc.errors import PrcError
from prc.model.verdict import Verdict
from prc.records import store


def last_culprits(state_folder: Path, project: Path) -> dict[str, Verdict]:
    """By finding ID, the verdicts that named broken tests. A record that cannot be read gives no hint."""
    try:
        fixes = json.loads(store.read_record(store.listed(state_folder, project)[-1] / store.RECORD))["fixes"]
        return {
            name: Verdict(
                "fail", was["code"], was["reason"], (), tuple(was["tests"]), was["gate"], fails_alone=True
            )
            for fix in fixes
            if fix["status"] == "rejected" and (was := fix["verdict"])["tests"]
            for name in fix["finding_ids"]
        }
    except (PrcError, OSError, ValueError, LookupError, TypeError):
        return {}
