"""The pinned verdicts. A garbage patch is refused too, so a case must be refused for its own reason."""

import os
import re
from pathlib import Path

import yaml

PINNED = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_bytes())


def verdict(run):
    """The fate of a run's one proposal, as `verdicts.yaml` has it."""
    if not run.fixes:
        [attempt] = run.attempts
        return f"{attempt.outcome} - " + re.search(r"does not apply \((\w+)", attempt.reason)[1]
    [fix] = run.fixes
    return f"{fix.status} {fix.verdict.gate} {fix.verdict.code}" if fix.verdict else fix.status


def chosen(names, pinned):
    """The first case of each project, rule and verdict, or with PRC_TEST_WHOLE_CORPUS all of them."""
    if os.environ.get("PRC_TEST_WHOLE_CORPUS"):
        return list(names)
    first = {}
    for name in names:
        first.setdefault((name.rpartition("/")[0], pinned.get(name)), name)
    return list(first.values())
