"""`prc fix --scanner ruff` on real libraries, beside `ruff --fix && pytest` and a suite run for each fix."""

import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import prc
from benchmarks import inputs
from benchmarks.timing import BIN, PRC, call, row, side_by_side
from prc import scratch
from prc.model.change import spliced
from prc.paths import is_test
from prc.sources.fixes import is_well_formed

PROJECTS = ("cachetools==4.2.4", "tabulate==0.8.10", "parse==1.19.0")
RULES = "E,W,F,I,B,C4,SIM,UP,RET,PIE,PL,RUF,PERF,FURB"
# All three declare a Python older than 3.7, the oldest that ruff knows.
RUFF = (BIN / "ruff", "check", "--isolated", "--no-cache", "--target-version=py37", "--select", RULES)
OPTIONS = {"scanners": "ruff", "rules": RULES}


def sources(tree: Path) -> list[str]:
    return [name for file in tree.rglob("*.py") if not is_test(name := str(file.relative_to(tree)))]


def failures(tree: Path) -> int:
    """The project's own tests, run outside prc."""
    python = inputs.pytest_environment() / "bin/python"
    said = call(python, "-m", "pytest", "-q", cwd=tree, env=os.environ | {"PYTHONPATH": "src"}, ok=(0, 1, 2))
    return sum(map(int, re.findall(rb"(\d+) (?:failed|error)", said.splitlines()[-1])))


def findings(tree: Path) -> Counter[tuple[str, str]]:
    found = json.loads(call(*RUFF, "--output-format=json", *sources(tree), cwd=tree, ok=(0, 1)))
    return Counter((os.path.relpath(item["filename"], tree), item["code"]) for item in found)


def copy_of(tree: Path, new: Path) -> Path:
    return shutil.copytree(tree, new / "copy", ignore=shutil.ignore_patterns(".git"))


def all_at_once(tree: Path, new: Path) -> int:
    copy = copy_of(tree, new)
    call(*RUFF, "--fix", "--unsafe-fixes", *sources(copy), cwd=copy, ok=(0, 1))
    return failures(copy)


def one_at_a_time(tree: Path, new: Path) -> None:
    """Each fix by itself in one reused copy, with a rescan and a run of the suite, and no sandbox."""
    copy = copy_of(tree, new)
    for finding in prc.scan(tree, **OPTIONS).findings:
        before = (tree / finding.path).read_bytes()
        if (
            finding.suggestion
            and not is_test(finding.path)
            and is_well_formed(finding.suggestion, len(before))
        ):
            (copy / finding.path).write_bytes(spliced(before, finding.suggestion.splices))
            call(*RUFF, finding.path, cwd=copy, ok=(0, 1))
            failures(copy)
            (copy / finding.path).write_bytes(before)


def fix(tree: Path) -> prc.Run:
    return prc.fix(tree, unsafe_fixes=True, verifier_env=inputs.pytest_environment(), **OPTIONS)


def report_yield(name: str, tree: Path) -> None:
    with scratch.folder() as new:
        os.environ["PRC_STATE_DIR"] = str(new / "state")
        already = failures(copy_of(tree, new / "untouched"))
        broken = all_at_once(tree, new) - already
        before = findings(tree)
        cleared = (before - findings(new / "copy")).total()
        run = fix(tree)
        result = Path(run.result_workspace)
        ours = (before - findings(result)).total()
        left = Counter(
            f"{o.status}: {o.reason_code}"
            for o in run.open_findings
            if o.reason_code not in ("test_file", "no_fix")
        )
        share = f"{ours} ({ours / cleared:.0%})"
        row(name, cleared, broken, share, failures(result) - already, run.testing.full_runs, dict(left))


def report_time(name: str, tree: Path) -> None:
    flags = [
        "--scanner",
        "ruff",
        "--rules",
        RULES,
        "--unsafe-fixes",
        "--verifier-env",
        inputs.pytest_environment(),
    ]
    time = side_by_side(
        {
            "ruff": lambda new: all_at_once(tree, new),
            "prc": lambda new: call(PRC, "fix", tree, *flags, ok=(0, 1)),
            "library": lambda new: fix(tree),
        },
        5,
    )
    each = side_by_side({"each": lambda new: one_at_a_time(tree, new)}, 1, warm_up=False)["each"]
    row(name, *time.values(), each, time["prc"] / time["ruff"], each / time["prc"])


def main() -> None:
    trees = {name: inputs.sdist(name) for name in PROJECTS}
    row("Project", "ruff clears", "and breaks", "prc clears", "and breaks", "suite runs", "left")
    for name, tree in trees.items():
        report_yield(name, tree)
    row(
        "Project",
        "ruff && pytest",
        "prc fix",
        "library",
        "one at a time",
        "prc / ruff",
        "one at a time / prc",
    )
    for name, tree in trees.items():
        report_time(name, tree)
