"""Projects whose environment has real type checkers and formatters."""

import os
from pathlib import Path

from tests.engine.support import project
from tests.support import missing, need


def installed(name):
    prefix = Path(os.environ.get("PRC_TOOLS", "/nonexistent"), name)
    return prefix if (prefix / ".installed").exists() else missing(name)


def python_project(tmp_path, files, tools="python-tools-1"):
    root = project(tmp_path, {".gitignore": ".venv\n", **files})
    return root, {"verifier_env": installed(tools)}


def node_project(tmp_path, files, tools="node-tools-1"):
    need("node")
    root = project(tmp_path, files)
    (root / "node_modules").symlink_to(installed(tools) / "node_modules")
    return root


def kept_out(run):
    """By rule: the gate, the place and the reason."""
    verdicts = {fix.rule: fix.verdict for fix in run.fixes if fix.status != "verified"}
    return {rule: (v.gate, *map(str, v.locations), v.reason) for rule, v in verdicts.items()}


def verified(run):
    return {fix.rule for fix in run.fixes if fix.status == "verified"}


def said_by_checks(run):
    return next(v.reason for v in run.candidates[-1].verdicts if v.gate == "checks")
