"""The pinned verdicts. A garbage patch is refused too, so a case must be refused for its own reason."""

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
